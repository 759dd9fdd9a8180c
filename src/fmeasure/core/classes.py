"""Finding the class that a user means."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress

from fmeasure.core.errors import InputError, listed, quoted, suggestion
from fmeasure.core.types import Label

BOOLEAN_WORDS = {"true": True, "false": False}

SPACES = " \t\r\n\xa0\u200b\u202f\u3000\ufeff"
"""What is ignored around a label, a group or an id."""


def trimmed(label: Label) -> Label:
    """A label without the spaces around it, and with each accent in its composed form."""
    return unicodedata.normalize("NFC", label.strip(SPACES)) if isinstance(label, str) else label


def folded(label: Label) -> Label:
    """A label without regard to letter case, or to the spaces around it."""
    return trimmed(label.casefold()) if isinstance(label, str) else label


def name_key(name: Label, *, fold: bool) -> str:
    """What a name in `rename` or `ignore` shares with the labels that it means.

    That is its text, because a file or the command line may hold 0 as "0", or as "0.0".

    >>> [name_key(name, fold=True) for name in (-1, "-1.0", "1.10", " Skip")]
    ['-1', '-1', '1.10', 'skip']
    """
    text = str(folded(str(name)) if fold else trimmed(str(name)))
    return text[:-2] if text.endswith(".0") and re.fullmatch(r"-?(0|[1-9][0-9]*)\.0", text) else text


def is_binary(classes: Iterable[Label]) -> bool:
    """Whether 1 or true is plainly the positive class: among {0, 1}, {-1, 1} or booleans."""
    found = set(classes)
    return found <= {0, 1} or found <= {-1, 1}


def readings(name: Label) -> list[Label]:
    """The labels that a typed name may stand for, the most literal first: "7" may be the number 7."""
    if not isinstance(name, str):
        return [name]
    text = unicodedata.normalize("NFC", name.strip())
    found: list[Label] = [name, text]
    if text.lower() in BOOLEAN_WORDS:
        found.append(BOOLEAN_WORDS[text.lower()])
    for number in (int, float) if "_" not in text else ():
        with suppress(ValueError):
            found.append(number(text))
    return found


class ClassFinder:
    """Looks up many names among the same classes."""

    def __init__(self, classes: Sequence[Label], *, fold: bool = True) -> None:
        self._exact = {label: place for place, label in enumerate(classes)}
        self._loose: dict[Label, int | None] = {}
        for place, label in enumerate(classes):
            key = folded(str(label)) if fold else trimmed(str(label))
            self._loose[key] = None if key in self._loose else place
        self._fold = fold

    def __call__(self, name: Label) -> int | None:
        """The index of the class, if the name fits exactly one."""
        for reading in readings(name):
            if reading in self._exact:
                return self._exact[reading]
        return self._loose.get(folded(str(name)) if self._fold else trimmed(str(name)))


def find_class(name: Label, classes: Sequence[Label], what: str, finder: ClassFinder | None = None) -> int:
    """The index of a named class, or an InputError that offers the nearest."""
    place = (finder or ClassFinder(classes))(name)
    if place is None:
        raise InputError(
            f"{what}, {quoted(name)}, is not among the classes found: {listed(classes)}."
            + suggestion(str(name), classes)
        )
    return place
