"""`id2label=` and `normalize=`: from the ids and the free text that models give to the classes they mean."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.encoding import plain_label
from fmeasure.core.classes import is_binary, name_key
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Bools, Label
from fmeasure.tasks.classes.renaming import as_number, renamed
from fmeasure.tasks.labels.mentions import Mentions
from fmeasure.tasks.normalizers import NORMALIZERS

Normalize: TypeAlias = str | Callable[[str], Label]
NORMALIZE_CHOICES = (*NORMALIZERS, "find")


def id_names(names: Mapping[int, str]) -> dict[Label, Label]:
    """The name of each id under all its spellings: 1, a file's "1" or "1.0", and a pipeline's "LABEL_1"."""
    spellings: dict[Label, Label] = {
        key: name for id_, name in names.items() for key in (id_, str(id_), f"{id_}.0", f"LABEL_{id_}")
    }
    return spellings | {name: name for name in names.values()}


def with_names(column: Column, labels: Coded, names: Mapping[int, str], skipped: Bools | None) -> Coded:
    """Put names in place of ids, and refuse an id without one, unless its row is skipped."""
    codes, values = labels.dense()
    known = id_names(names)
    unnamed = np.array([isinstance(value, int) and value not in known for value in values], bool)
    if unnamed.any() and (bad := unnamed[codes] & (True if skipped is None else ~skipped)).any():
        first = values[codes[bad.argmax()]]
        fix = f"Pass the id2label of this model; or {option('ignore', first)}, if that means no true label."
        raise column.fault(bad, lambda row: f"holds {values[codes[row]]}, which id2label does not name", fix)
    return Coded(codes, [known.get(value, value) for value in values])


def named_settings(settings: Settings, names: Mapping[int, str]) -> Settings:
    """Make the names the classes, in the order of their ids. As without names, 1 is positive beside 0.

    Classes may be given to other keywords by their ids.
    """
    known = id_names(names)
    if settings.rename:
        # The truth no longer holds ids. So renaming "POSITIVE" to 1 means giving it the name of 1.
        rename = {
            known.get(old, old): new if old in names.values() else known.get(new, new)
            for old, new in settings.rename.items()
        }
        settings = replace(settings, rename=rename)
    fold = settings.case == "fold"
    ignored = {name_key(known.get(value, value), fold=fold) for value in settings.ignore}
    scored = {id_: name for id_, name in names.items() if name_key(name, fold=fold) not in ignored}
    classes = tuple(dict.fromkeys(renamed(scored.values(), settings)))

    def by_name(labels: Iterable[Label]) -> tuple[Label, ...]:
        return tuple(
            label if label in classes or label not in known else renamed([known[label]], settings)[0]
            for label in labels
        )

    (pos_label,) = by_name([settings.pos_label])
    if pos_label is None and scored.keys() == {0, 1} and len(classes) == 2 and not is_binary(classes):
        pos_label = classes[1]
    if isinstance(shares := settings.prevalence, Mapping):
        settings = replace(settings, prevalence=dict(zip(by_name(shares), shares.values(), strict=True)))
    labels = by_name(settings.labels) if settings.labels else classes
    return replace(settings, labels=labels, exclude=by_name(settings.exclude), pos_label=pos_label)


def normalized(
    truth: Coded, predictions: Sequence[Coded], normalize: Normalize, settings: Settings
) -> list[Coded]:
    """Read the text of the truth, which comes first, and of the predictions.

    An answer that means no class stays as it is where `labels` makes it a miss, and otherwise becomes None.
    """
    clean = normalize if callable(normalize) else NORMALIZERS["loose" if normalize == "find" else normalize]
    # The old names in `rename` are known answers too, as "yes" is for the class 1.
    known = [*(settings.labels or ()), *(settings.rename or ())]
    codes, values = truth.dense()
    if normalize == "find" and not settings.labels:
        known += [value for value in values if value is not None]
    meaning = _meaning(known, clean)
    true = [value if (found := meaning(value)) is None else found for value in values]
    if normalize == "find":
        meaning = _finder(known, meaning, settings)
    present = [label for label in renamed(true, settings) if label is not None]
    numbers = bool(present) and not any(isinstance(as_number(label), str) for label in present)
    if numbers and not settings.labels:
        true = list(map(as_number, true))

    def answer(value: Label) -> Label:
        found = meaning(value)
        if found is None:
            return value if settings.labels and not numbers and normalize == "find" else None
        if numbers and isinstance(as_number(renamed([found], settings)[0]), str):
            return None
        return as_number(found) if numbers and not settings.labels else found

    dense = [column.dense() for column in predictions]
    return [Coded(codes, true), *(Coded(own, list(map(answer, answers))) for own, answers in dense)]


def _meaning(known: Sequence[Label], clean: Callable[[str], Label]) -> Callable[[Label], Label]:
    """A function from a value to the known class that it equals once cleaned, or else to its cleaned text."""

    def cleaned(text: str) -> Label:
        found = plain_label(clean(text))
        if not isinstance(found, str | int | None):
            raise InputError(
                f"normalize turned {quoted(text)} into {quoted(found)}. Return a label, or None."
            )
        return found

    exact = {str(label): label for label in known}
    forms: dict[Label, list[Label]] = {}
    for text, label in exact.items():
        forms.setdefault(cleaned(text) if isinstance(label, str) else text.lower(), []).append(label)

    def meaning(value: Label) -> Label:
        if not isinstance(value, str) or value in exact:
            return exact.get(str(value), value)
        if (found := cleaned(value)) is None:
            return None
        if str(found) in exact and clean not in NORMALIZERS.values():  # The function has named it.
            return exact[str(found)]
        if len(fitting := forms.get(found, [found])) > 1:
            raise InputError(
                f"With {option('normalize')}, {quoted(value)} could be any of {listed(fitting)}.\n"
                f"Merge those classes with {option('rename')}, or leave out {option('normalize')}."
            )
        return fitting[0]

    return meaning


def _finder(
    known: Sequence[Label], meaning: Callable[[Label], Label], settings: Settings
) -> Callable[[Label], Label]:
    """A function from an answer to the one class that it affirms, or else to None."""
    mentions, is_class = Mentions(known), set(known).__contains__

    def find(value: Label) -> Label:
        if is_class(whole := meaning(value)) or not isinstance(value, str):
            return whole
        named = mentions.affirmed(value)
        return named.pop() if len(set(renamed(named, settings))) == 1 else None

    return find
