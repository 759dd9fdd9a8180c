"""Finding the column that a user means, or that has a usual name."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import takewhile

from fmeasure.core.errors import InputError, listed, option, quoted, suggestion

_EITHER = "label labels target targets y tags ner_tags spans entities fields triples"
_USUAL = {
    "y_true": f"{_EITHER} y_true gold truth true actual obs observed reference references expected "
    "ground_truth true_label true_labels true_class true_tags label_true gold_label gold_labels gold_tags",
    "y_pred": "y_pred prediction predictions pred preds predicted y_hat label_pred predicted_label "
    "predicted_labels predicted_class predicted_tags pred_label pred_labels pred_class pred_tags",
    "y_score": "y_score score scores probability probabilities prob probs proba y_prob y_proba",
    "ids": "id uid guid uuid example_id sample_id row_id instance_id",
    "either": _EITHER,  # Names of the truth that files of predictions also give to their answers.
    "lists": "label labels tags y_true",  # Names of the truth that no indicator column would have.
}
ROLES = {"y_true": "the truth", "y_pred": "the prediction", "y_score": "the score", "ids": "the id"}


def loose(name: object) -> str:
    """A name without regard to letter case, spaces, dashes and underscores.

    >>> loose(" Y Pred") == loose("y_pred")
    True
    """
    return _loose(str(name))


@lru_cache(maxsize=4096)
def _loose(name: str) -> str:
    return re.sub(r"[\s_\ufeff]+|(?<=\w)-", "", unicodedata.normalize("NFC", name).casefold())


@cache
def _usual(keyword: str) -> frozenset[str]:
    return frozenset(map(loose, _USUAL[keyword].split()))


@dataclass(frozen=True)
class Header:
    """A table's name and its columns' names. Without a header line, `numbered` is true."""

    name: str
    columns: tuple[object, ...]
    numbered: bool = False
    from_file: bool = True

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, column in enumerate(self.columns):
            places.setdefault(loose(column), []).append(place)
        return places

    def shown(self, place: int) -> str:
        """A column's name, or its number if it has none."""
        return str(self.columns[place]) or str(place + 1)

    def find(self, name: object) -> int | None:
        """The place of a column. A column without a name answers to its number."""
        near = self._places.get(loose(name), [])
        found = [place for place in near if str(self.columns[place]) == str(name)] or near
        if len(found) > 1:
            names = listed(self.columns[place] for place in found)
            raise InputError(
                f"{self.name} has more than one column {quoted(name)}: {names}.\nRename one of them."
            )
        unnamed = (place for place in self._places.get("", []) if str(place + 1) == str(name))
        return found[0] if found else next(unnamed, None)

    def require(self, name: object, keyword: str) -> int:
        """The place of the column that a setting names."""
        place = self.find(name)
        if place is None:
            raise InputError(
                f"{self.name} has no column {quoted(name)}, which {option(keyword)} names."
                f"{suggestion(str(name), self.columns)}\n{self.describe()}"
            )
        return place

    def usual(self, keyword: str) -> list[int]:
        """The columns with a usual name for "y_true", "y_pred", "y_score" or "ids"."""
        return sorted(place for name in self._places.keys() & _usual(keyword) for place in self._places[name])

    def recognise(self, keyword: str, among: Sequence[int] | None = None) -> int | None:
        """The one column with a usual name. Refuses to choose among several."""
        found = [place for place in self.usual(keyword) if among is None or place in among]
        if len(found) > 1:
            raise InputError(
                f"In {self.name}, each of {listed(map(self.shown, found))} could be {ROLES[keyword]}.\n"
                f"Name the column with {option(keyword)}."
            )
        return found[0] if found else None

    def is_index(self, place: int) -> bool:
        """Whether a column is what pandas or R writes for a frame's index."""
        return re.fullmatch(r"|unnamed:\d+|indexlevel\d+|index", loose(self.columns[place])) is not None

    def describe(self) -> str:
        """The columns, for an error's second line."""
        if self.numbered:
            return f"Its columns are numbered from 1 to {len(self.columns)}."
        names = listed(map(self.shown, range(len(self.columns))), most=20)
        hint = f" If that line is not a header, pass {option('header', False)}." if self.from_file else ""
        return f"Its columns are {names}.{hint}"


def without_affixes(headers: Sequence[str]) -> tuple[str, ...]:
    """Names less the words that all share.

    >>> without_affixes(["true_cat", "true_cow"]), without_affixes(["P(a)", "P(b)"])
    (('cat', 'cow'), ('a', 'b'))
    """
    start = len(re.sub(r"(?:[^\W_]|(?<=[_ (])-)*$", "", shared_start(headers)))
    end = len(re.sub(r"[^\W_]*$", "", shared_start([name[start:][::-1] for name in headers])))
    return tuple(name[start : len(name) - end] for name in headers)


def shared_start(names: Sequence[str]) -> str:
    columns = zip(*names, strict=False)
    return "".join(same[0] for same in takewhile(lambda letters: len(set(letters)) == 1, columns))
