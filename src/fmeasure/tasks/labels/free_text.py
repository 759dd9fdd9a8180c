"""`normalize=`: from the free text that models give to the classes that it means."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.encoding import plain_label
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, listed, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Ints, Label
from fmeasure.tasks.classes.names import as_number, renamed
from fmeasure.tasks.normalizers import NORMALIZERS

Normalize: TypeAlias = str | Callable[[str], Label]
NORMALIZE_CHOICES = (*NORMALIZERS, "find")

_READ = "read: "
"""With a wording and a class, the fact that `find` took that class from answers with that wording."""
_FOREIGN = "answers_not_understood"
_WORDINGS_SHOWN = 12


class Answers(NamedTuple):
    """One model's answers as classes, and the facts that say how `find` read them."""

    labels: Coded
    facts: dict[str, int]


class TextReader:
    """Reads the truth, and then each model's answers, as classes.

    An answer that means no class stays as it is where `labels` makes it a miss, and otherwise becomes None.
    """

    def __init__(self, truth: Coded, normalize: Normalize, settings: Settings) -> None:
        from fmeasure.tasks.labels.mentions import Mentions  # Its patterns are slow to compile.

        finds = normalize == "find"
        clean = normalize if callable(normalize) else NORMALIZERS["loose" if finds else normalize]
        codes, values = truth.dense()
        # The old names in `rename` are known answers too, as "yes" is for the class 1.
        known = [*(settings.labels or ()), *(settings.rename or ())]
        if finds and not settings.labels:
            known += [value for value in values if value is not None]
        self._settings, self._known, self._meaning = settings, set(known), _meaning(known, clean)
        self._mentions = Mentions(known) if finds else None
        true = [value if (found := self._meaning(value)) is None else found for value in values]
        present = [label for label in renamed(true, settings) if label is not None]
        self._numbers = bool(present) and not any(isinstance(as_number(label), str) for label in present)
        self.truth = Coded(codes, list(map(self._typed, true)))

    def answers(self, column: Column, texts: Coded, repeats: Ints) -> Answers:
        """Read a model's answers. `repeats` says how many rows each one stands for."""
        codes, values = texts.dense()
        found = list(map(self._meaning, values))
        times, facts = np.bincount(codes, repeats, len(values)), Counter[str]()
        foreign = np.zeros(len(values), bool)
        for place, value in enumerate(values):
            if self._mentions and isinstance(value, str) and found[place] not in self._known:
                reading = self._mentions.read(value)
                classes = set(renamed(reading.affirmed, self._settings))
                found[place], foreign[place] = None, reading.foreign and len(classes) == 1
                if len(classes) == 1 and not reading.foreign and times[place]:
                    found[place], wording = next(iter(reading.affirmed.items()))
                    facts[f"{_READ}{quoted(wording)} as {quoted(classes.pop())}"] += int(times[place])
        if times[foreign].any():
            facts[_FOREIGN] = int(times[foreign].sum())
        if self._settings.missing != "miss" and (bad := foreign[codes] & (repeats > 0)).any():
            problem = "which may affirm or deny the class that it names"
            fix = (
                f"{option('normalize', 'find')} knows negation only in English and Chinese, and these "
                f"answers are not plainly in either. Give each one its class with {option('rename')}, pass a "
                f"function as normalize in Python, or count them as misses with {option('missing', 'miss')}."
            )
            raise column.fault(bad, lambda row: f"holds {quoted(texts.label(row))}, {problem}", fix)
        return Answers(Coded(codes, list(map(self._answer, values, found))), facts)

    def _answer(self, text: Label, found: Label) -> Label:
        if found is None:
            return text if self._mentions and self._settings.labels and not self._numbers else None
        if self._numbers and isinstance(as_number(renamed([found], self._settings)[0]), str):
            return None
        return self._typed(found)

    def _typed(self, label: Label) -> Label:
        """Where all true classes are numbers, "1" is 1, unless `labels` says how they are spelled."""
        return as_number(label) if self._numbers and not self._settings.labels else label


def reading_notes(facts: Mapping[str, int]) -> list[str]:
    """Say how `find` read the answers, and how many it could not read."""
    if not facts.get(_FOREIGN):
        return _wording_notes(facts)
    note = (
        "Counted as misses although they name one class, since their other words are not plainly English or "
        f"Chinese: {counted(facts[_FOREIGN], 'answer')}. If they mean that class, the figures are too low."
    )
    return [*_wording_notes(facts), note]


def _wording_notes(facts: Mapping[str, int]) -> list[str]:
    """Say what `find` read as what, since no list of negations is complete."""
    wordings = sorted(
        (name for name in facts if name.startswith(_READ)), key=lambda name: (-facts[name], name)
    )
    if not wordings:
        return []
    shown = "; ".join(name.removeprefix(_READ) for name in wordings[:_WORDINGS_SHOWN])
    rest = len(wordings) - _WORDINGS_SHOWN
    more = f'; and {counted(rest, "rarer wording")}, listed under "facts" in the JSON' if rest > 0 else ""
    return [f"Found within longer answers, the commonest first: {shown}{more}. Check that each is meant so."]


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
