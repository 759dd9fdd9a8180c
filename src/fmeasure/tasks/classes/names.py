"""The names of classes: `rename=`, which spellings are one class, and which classes the user named.

Labels are renamed on both sides before anything is counted. Their spellings are unified once, after the last
batch. The verbs and the plain functions both ask here which class is the positive one.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import compress
from operator import add
from typing import NamedTuple

from fmeasure.arrays.labels import refuse_mixed
from fmeasure.core.classes import ClassFinder, find_class, folded, is_binary, name_key, readings, trimmed
from fmeasure.core.coded import Coded, in_order, naturally
from fmeasure.core.errors import InputError, counted, listed, on_command_line, option, quoted, suggestion
from fmeasure.core.settings import Settings
from fmeasure.core.types import Ints, Label

Spellings = Mapping[Label, int]
"""How often each label stands in one column."""


def renamed(labels: Iterable[Label], settings: Settings) -> tuple[Label, ...]:
    """Return each label under its new name. A label is renamed once, so two names can be swapped."""
    if not settings.rename:
        return tuple(labels)
    key = partial(name_key, fold=settings.case == "fold")
    new = {key(old): name for old, name in settings.rename.items()}
    exact = {str(old): name for old, name in settings.rename.items()}  # "1" and "1.0" may both be named.
    return tuple(
        label if label is None else exact.get(str(label), new.get(key(label), label)) for label in labels
    )


def renamed_columns(columns: Sequence[Coded], settings: Settings) -> list[Coded]:
    """Rename the labels of the truth, which comes first, and of the predictions."""
    if not settings.rename:
        return list(columns)
    dense = [column.dense() for column in columns]
    labels = of_one_type([renamed(values, settings) for _, values in dense])
    return [Coded(codes, values) for (codes, _), values in zip(dense, labels, strict=True)]


def of_one_type(columns: Sequence[tuple[Label, ...]]) -> Sequence[tuple[Label, ...]]:
    """Where renaming has put 0 beside "0": make numbers of all if the first column allows, and else text."""
    if len({isinstance(label, str) for column in columns for label in column if label is not None}) < 2:
        return columns
    numbers = [tuple(map(as_number, column)) for column in columns]
    if not any(isinstance(label, str) for label in numbers[0]):
        return numbers
    texts = {as_number(label): label for label in columns[0] if isinstance(label, str)}
    return [
        tuple(label if isinstance(label, str | None) else texts.get(label, str(label)) for label in column)
        for column in columns
    ]


def as_number(label: Label) -> Label:
    """Return the integer or boolean that a text spells, as "7" and "7.0" do and "007" does not."""
    if not isinstance(label, str):
        return label
    text = name_key(label, fold=True)
    spelled = (value for value in readings(text) if isinstance(value, int))
    return next((value for value in spelled if str(value).lower() == text), label)


def rename_advice(predicted: Label) -> str:
    """Which true name a predicted one stands for is not guessed, since the wrong one would invert a score."""
    if on_command_line.get():
        example = f"--rename {quoted(f'{predicted}=NAME')}"
    else:
        example = f"rename={{{quoted(predicted)}: ...}}"
    return f"Map each predicted name to its true one, as in {example}."


class Seen(NamedTuple):
    """Distinct labels as they were spelled, and how often each stands in the truth and in each prediction."""

    labels: tuple[Label, ...]
    times: list[Ints]

    def spellings(self, column: int) -> Spellings:
        """The labels of one column: 0 is the truth, and the others are the models."""
        times = self.times[column].tolist()
        return dict(compress(zip(self.labels, times, strict=True), times))

    def classes(self, columns: slice, respelled: Mapping[Label, Label]) -> tuple[Label, ...]:
        """What some columns hold, in natural order."""
        times = reduce(add, self.times[columns])
        found = self.labels if times.all() else tuple(compress(self.labels, times.tolist()))
        return in_order(spelled(found, respelled)) if respelled else naturally(found)


def unify(seen: Seen, settings: Settings) -> dict[Label, Label]:
    """The spellings that stand for another class, which is spelled as the truth most often spells it."""
    keys = {class_key(label, settings) for label in seen.labels}
    if len(keys) == len(seen.labels) and len(set(map(type, keys))) == 1:
        return {}
    truth, *predictions = columns = [seen.spellings(column) for column in range(len(seen.times))]
    answers = [label for column in predictions for label in column if not _is_prose(label, settings)]
    try:
        refuse_mixed({"y_true": truth, "y_pred": answers})
    except InputError as error:
        if not answers or not set(map(str, truth)).isdisjoint(map(str, answers)):
            raise
        raise InputError(f"{str(error).splitlines()[0]}\n{rename_advice(answers[0])}") from None
    # With labels, an answer that is no class is a miss however it is spelled.
    known = None if settings.labels is None else {folded(label) for label in (*truth, *settings.labels)}
    classes: dict[Label, Label] = {}
    respelled = {}
    for place, column in enumerate(columns):
        commonest: dict[Label, Label] = {}
        for label in sorted(column, key=lambda label: (-column[label], str(label))):
            key = class_key(label, settings)
            first = commonest.setdefault(key, label)
            if trimmed(first) != trimmed(label) and settings.case is None and (known is None or key in known):
                raise _ambiguous(first, label, column, place)
            if classes.setdefault(key, label) != label:
                respelled[label] = classes[key]
    return respelled


def class_key(label: Label, settings: Settings) -> Label:
    """What the spellings of one class share. The spaces around a label never count, as in a file."""
    return trimmed(label) if settings.case == "keep" else folded(label)


def spelled(labels: Iterable[Label], respelled: Mapping[Label, Label]) -> tuple[Label, ...]:
    """The class of each spelling."""
    return tuple((respelled.get(label, label) for label in labels) if respelled else labels)


def _is_prose(answer: Label, settings: Settings) -> bool:
    """With labels, "not sure" among numbers is simply a wrong answer, while "1" is a mistake of type."""
    return bool(settings.labels) and isinstance(answer, str) and len(readings(answer)) == 2


class CaseClash(InputError):
    """Two spellings within one column: the truth, which is column 0, or a model's predictions."""

    column = 0


def _ambiguous(common: Label, rare: Label, spellings: Spellings, column: int) -> CaseClash:
    one, other = (f"{quoted(label)} ({counted(spellings[label], 'time')})" for label in (common, rare))
    error = CaseClash(
        f"{'y_pred' if column else 'y_true'} holds both {one} and {other}, which differ only in "
        f"letter case.\nPass {option('case', 'fold')} if they are one class, "
        f"or {option('case', 'keep')} if they are two."
    )
    error.column = column
    return error


def named_classes(names: Sequence[Label], found: Sequence[Label], settings: Settings) -> tuple[Label, ...]:
    """The classes that some names stand for. A name that fits none is a class that does not occur."""
    if not names:  # Spares indexing many classes.
        return ()
    find = ClassFinder(found, fold=settings.case != "keep")
    exact = set(names) & set(found)
    numeric = bool(found) and not any(isinstance(label, str) for label in found)
    classes = []
    for name in names:
        place = find(name)
        if place is not None and (name in exact or found[place] not in exact):
            classes.append(found[place])
        else:
            classes.append(next(iter(readings(name)[2:]), name) if numeric else name)
    return tuple(classes)


def checked_labels(found: Sequence[Label], truth: Sequence[Label], settings: Settings) -> tuple[Label, ...]:
    """The classes that `labels` names, of which at least one must truly occur."""
    labels = named_classes(settings.labels or (), found, settings)
    if len(set(labels)) < len(labels):
        twice = next(label for place, label in enumerate(labels) if label in labels[:place])
        raise InputError(f"{option('labels')} names {quoted(twice)} twice. Name each class once.")
    if len(truth) > 1 and not set(labels) & set(truth):
        raise InputError(
            f"{option('labels')} names {listed(labels)}, but the truth holds only {listed(truth)}."
            + "\nName each class apart, as the truth spells it."
        )
    outside = set(truth).difference(labels, named_classes(settings.exclude, found, settings))
    # Names that end in a number, as class_7 and class_17 do, are alike without being typos.
    unused = in_order(set(labels).difference(truth)) if outside else ()
    words = [label for label in unused if isinstance(label, str) and not label[-1:].isdigit()]
    for label in words[:100]:
        if near := suggestion(label, outside, likeness=0.8):
            raise InputError(
                f"{option('labels')} names {quoted(label)}, which is never true, and lacks a true class "
                f"like it.{near}\nIf they are two classes, name both, and pass one as {option('exclude')}."
            )
    return labels


def absent_class(only: Label, settings: Settings) -> Label:
    """The other class of a binary problem whose rows all hold the class `only`, or None if it is unknown.

    >>> absent_class("ok", Settings(pos_label="fraud")), absent_class(0, Settings())
    ('fraud', 1)
    """
    if settings.pos_label is not None:
        (named,) = named_classes([settings.pos_label], [only], settings)
        if named != only:
            return named
    if not is_binary([only]):
        return None
    return only is False if isinstance(only, bool) else int(only != 1)


def positive_index(classes: Sequence[Label], pos_label: Label) -> int | None:
    """The index of the class that `pos_label` names, or else of 1 among {0, 1}, {-1, 1} or booleans.

    For other classes it is None, since any choice would be a guess. A `pos_label` that names none of the
    classes is an InputError.

    >>> positive_index(["fraud", "ok"], "fraud"), positive_index([-1, 1], None), positive_index([1, 2], None)
    (0, 1, None)
    """
    if pos_label is None:
        return classes.index(1) if is_binary(classes) and 1 in classes else None
    if pos_label in classes:
        return classes.index(pos_label)
    return find_class(pos_label, classes, "The positive class")
