"""From columns to the conditions that the search tries, and which columns it leaves alone."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from fmeasure.core.types import Array, Floats, Ints, Label
from fmeasure.inputs.names import Header, is_usual, role_in_name
from fmeasure.inputs.sheet import STRATUM
from fmeasure.slicing.cells import Cells
from fmeasure.slicing.rule import MISSING, PRESENT, Condition

MOST_VALUES = 100
"""So many of a column's values, the most frequent, are tried one by one."""

_QUANTILES = np.array([1, 2, 3, *range(5, 100, 5), 97, 98, 99]) / 100
_ID_WORDS = frozenset({"id", "uid", "uuid", "guid", "idx"})
_OUTPUT_WORDS = frozenset(
    {"prob", "probs", "proba", "probability", "logit", "logits", "logprob", "confidence"}
)
_OUTPUT_NAMES = re.compile(r"(is)?(correct|incorrect|wrong|error)|loss|conf|margin|entropy|residual")


@dataclass(frozen=True, eq=False)
class Feature:
    """A column cut into bins, such that each of its conditions holds for some whole bins.

    Attributes:
        bins: The bin of each row.
        members: For each condition and bin, 1 if the condition holds there and otherwise 0.
    """

    bins: Array
    conditions: Sequence[Condition]
    members: Floats


def features_of(name: str, cells: Cells, weight: Floats) -> Iterator[Feature]:
    """Numbers and times are cut at quantiles, categories tried by value, and texts and lists by length."""
    if cells.is_numeric and not _is_named_as_id(name):
        yield _ordered(name, cells.numbers, float)
    elif cells.is_temporal:
        yield _ordered(name, cells.times, _iso_time)
    elif cells.has_lists:
        yield _ordered(name, cells.lengths, float, of_length=True)
    else:
        yield _categories(name, cells, weight)
        if _is_free_text(cells):
            yield _ordered(name, cells.lengths, float, of_length=True)


def _categories(name: str, cells: Cells, weight: Floats) -> Feature:
    codes, texts = cells.texts
    sizes = np.bincount(codes, weight * ~cells.missing, len(texts))
    frequent = [code for code in np.argsort(-sizes, kind="stable")[:MOST_VALUES] if sizes[code] > 0]
    bin_of = np.full(len(texts), len(frequent))
    bin_of[frequent] = np.arange(len(frequent))
    each = np.eye(len(frequent), len(frequent) + 1)
    conditions = [Condition(name, relation, texts[code]) for relation in ("=", "!=") for code in frequent]
    return _feature(name, np.where(cells.missing, -1, bin_of[codes]), conditions, [*each, *(1 - each)])


def _ordered(
    name: str, values: Floats, spelled: Callable[[float], float | str], *, of_length: bool = False
) -> Feature:
    ordered = np.sort(values[np.isfinite(values)])
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    # A few whole numbers may be counts, which have an order, or codes, which have none.
    countable = spelled is float and len(distinct) <= MOST_VALUES and bool((distinct % 1 == 0).all())
    if countable:
        cuts = distinct[1:].tolist()
    else:
        rounded = _rounded_numbers if spelled is float else _rounded_times
        cuts = sorted({_roundest(ordered, share, rounded) for share in _QUANTILES if len(ordered)})
    bins = np.zeros(len(values), np.int16)
    for cut in cuts:
        bins += values >= cut
    bins[np.isnan(values)] = -1
    below = np.tri(len(cuts), len(cuts) + 1)
    conditions = [Condition(name, side, spelled(cut), of_length) for side in ("<", ">=") for cut in cuts]
    members = [*below, *(1 - below)]
    if countable and cuts and not (of_length or np.isinf(values).any()):
        conditions = [*(Condition(name, "=", value) for value in distinct.tolist()), *conditions]
        members = [*np.eye(len(distinct)), *members]
    return _feature(name, bins, conditions, members)


def _feature(name: str, bins: Array, conditions: list[Condition], members: list[Floats]) -> Feature:
    """Give the rows in bin -1 a last bin of their own, and keep the conditions that tell rows apart."""
    size = len(members[0]) if members else 1
    table = np.pad(np.reshape(members, (-1, size)), ((0, 0), (0, 1)))
    if (missing := bins < 0).any():
        last = np.arange(size + 1) == size
        conditions = [Condition(name, MISSING), Condition(name, PRESENT), *conditions]
        table = np.vstack([last, ~last, table])
    bins = np.where(missing, size, bins).astype(np.int16)
    # Of conditions that hold for the same rows, the first reads best.
    first: dict[bytes, int] = {}
    for place, held in enumerate(table[:, np.bincount(bins, minlength=size + 1) > 0] > 0):
        if held.any() and not held.all():
            first.setdefault(held.tobytes(), place)
    return Feature(bins, [conditions[place] for place in first.values()], table[list(first.values())])


def _roundest(ordered: Floats, share: float, rounded: Callable[[float], list[float]]) -> float:
    """The roundest value that has nearly as many rows below it as the quantile has."""
    quantile = float(ordered[int(share * len(ordered))])
    options = [*rounded(quantile), quantile]
    below = np.searchsorted(ordered, options)
    near = np.abs(below - below[-1]) <= len(ordered) * min(0.01, 0.15 * share, 0.15 * (1 - share))
    return options[int(near.argmax())]


def _rounded_numbers(value: float) -> list[float]:
    return [0.0, *(float(f"{value:.{digits}g}") for digits in range(1, 9))]


def _rounded_times(seconds: float) -> list[float]:
    return [seconds // step * step for step in (86_400, 3_600, 60, 1)]


def _iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None).isoformat().removesuffix("T00:00:00")


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _is_named_as_id(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(_words(name)[-1:])


def _is_free_text(cells: Cells) -> bool:
    """Categories are few, and ids have no spaces and few lengths."""
    texts = cells.texts[1]
    varied = len(set(map(len, texts))) >= 10 or any(" " in text for text in texts)
    return varied and len(texts) > min(MOST_VALUES, len(cells) / 2)


def is_id(name: str, cells: Cells, table_rows: int) -> bool:
    """Whether a column names the rows: by its header, or because nearly each has a value of its own."""
    if is_usual(name, "ids") or Header("", (name,)).is_index(0):
        return True
    if cells.is_numeric and not _is_named_as_id(name):
        numbers = cells.numbers
        is_dense = bool(np.ptp(numbers) < 2 * table_rows and (numbers == np.floor(numbers)).all())
        return is_dense and len(np.unique(numbers)) == len(numbers) > MOST_VALUES
    if cells.is_temporal or cells.has_lists or _is_free_text(cells):
        return False
    return len(cells.texts[1]) == len(cells) > MOST_VALUES


def is_named_as_output(name: str) -> bool:
    """Whether a header is that of a prediction, a score, the truth, or something worked out from them.

    >>> [is_named_as_output(name) for name in ("prob_cat", "is_correct", "old_pred", "credit_score")]
    [True, True, True, False]
    """
    words = _words(name)
    if name == STRATUM or any(is_usual(name, role) for role in ("y_true", "y_pred", "y_score")):
        return True
    return bool(
        role_in_name(name) or _OUTPUT_WORDS.intersection(words) or _OUTPUT_NAMES.fullmatch("".join(words))
    )


def class_probabilities(table: Mapping[str, Cells], classes: Sequence[Label]) -> list[str]:
    """The columns that are named after the classes, as "p_cat" and "p_dog" are, and add up to 1."""
    first, found = str(classes[0]) if len(classes) > 1 else "", []
    for name in (name for name in table if first and first in name):
        start, _, end = name.rpartition(first)
        names = [f"{start}{label}{end}" for label in classes]
        if all(own in table and table[own].is_numeric for own in names):
            total = np.sum([table[own].numbers for own in names], axis=0)
            found += names if np.allclose(total, 1, atol=0.01 * len(names)) else []
    return found


def restates(cells: Cells, labels: Ints) -> bool:
    """Whether a column is some labels under other names or, if they are two, a score that decides them."""
    if not len(labels) or labels.min() == labels.max():
        return False
    values = cells.numbers if cells.is_numeric else cells.times if cells.is_temporal else 1.0 * cells.texts[0]
    is_first = labels == labels[0]
    first, others = values[is_first], values[~is_first]
    if cells.is_numeric and np.ptp(labels[~is_first]) == 0:
        return bool(first.max() < others.min() or others.max() < first.min())
    if np.ptp(first) != 0:
        return False
    pairs = np.unique(np.stack([values, labels]), axis=1)
    return bool(pairs.shape[1] == len(set(pairs[0])) == len(set(pairs[1])) < len(labels) / 2)
