"""Pairing true items with predicted ones, one to one and whatever their order."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from heapq import heappop, heappush

import numpy as np

from fmeasure.arrays.containers import ranges
from fmeasure.core.errors import InputError
from fmeasure.core.tally import NONE, Outcome
from fmeasure.core.types import Bools, Floats, Ints
from fmeasure.kernels.dense import pack, size_of
from fmeasure.kernels.grouping import distinct, value_range

MAX_OVERLAPS = 20_000_000
"""Scores and a least overlap need a list of all pairs that overlap, which takes about 100 bytes for each."""


class Pairing:
    """Items, numbered with the true ones first, that are paired off in stages.

    The stage that finds hits comes first and alone decides the counts; later ones only name the errors.
    Where the predicted items have `scores`, the higher ones are served first in that stage. The hits that
    reach any threshold are then as many as if only the items that reach it had been paired.
    """

    def __init__(self, true_items: int, items: int, scores: Floats | None = None) -> None:
        self._true_items, self._scores = true_items, scores
        self._left: Ints = np.arange(items)
        """The items that have no partner yet."""
        if scores is not None:
            self._left[true_items:] = true_items + np.argsort(-scores)
        self._pairs: list[tuple[Outcome, Ints, Ints]] = []

    def pair_equal(self, outcome: Outcome, columns: Sequence[Ints]) -> None:
        """Pair items that agree in every column, as often as both sides have them."""
        # The lowest bit says whether an item is predicted, so sorting puts equal items side by side.
        keys = _packed(self._of_left(columns))
        keys <<= 1
        keys |= self._left >= self._true_items
        order = keys.argsort(kind="stable")
        keys, self._left = keys[order], self._left[order]
        # A run of equal true items stands right before its run of predicted ones.
        change = keys[1:] ^ keys[:-1]
        (last,) = (change == 1).nonzero()
        if np.count_nonzero(change) < len(change):  # Some item repeats: pair outwards from each border.
            before = last + 1 - np.searchsorted(keys, keys[last])
            repeats = np.minimum(before, np.searchsorted(keys, keys[last + 1], "right") - last - 1)
            steps, last = ranges(0 * repeats, repeats), last.repeat(repeats)
            self._pair(outcome, last - steps, last + 1 + steps)
        else:
            self._pair(outcome, last, last + 1)

    def pair_overlapping(
        self,
        outcome: Outcome,
        within: Sequence[Ints],
        start: Ints,
        end: Ints,
        key: Ints,
        enough: Callable[[Ints, Ints], Bools] | None = None,
    ) -> None:
        """Pair as many overlapping spans as can be, among those that agree in the columns `within`.

        If any overlap is not `enough`, that function says which true and predicted items may be paired.
        """
        *groups, start, end, key = self._of_left([*within, start, end, key])
        # All groups on one line, so that spans of different groups lie apart.
        line = _packed([np.concatenate(two) for two in (*((group, group) for group in groups), (start, end))])
        start, end = line.reshape(2, -1)
        order = _packed([start, end, key]).argsort(kind="stable")
        self._left, start, end = self._left[order], start[order], end[order]
        predicted = self._left >= self._true_items
        if enough is not None or (outcome == Outcome.HIT and self._scores is not None):
            true, pred = _overlapping_pairs(start, end, predicted)
            allowed = slice(None) if enough is None else enough(self._left[true], self._left[pred])
            self._pair_in_turn(outcome, true[allowed], pred[allowed])
            return
        # Spans that overlap form clumps, and nearly all clumps hold one span or two.
        opens = np.ones(len(start) + 1, bool)
        opens[1:-1] = start[1:] >= np.maximum.accumulate(end)[:-1]
        (bounds,) = opens.nonzero()
        sizes = bounds[1:] - bounds[:-1]
        couples = bounds[:-1][sizes == 2]
        couples = couples[predicted[couples] != predicted[couples + 1]]
        (crowded,) = (sizes > 2).repeat(sizes).nonzero()
        swept = crowded[_sweep(start[crowded], end[crowded], predicted[crowded])]
        one, other = np.concatenate([couples, swept[:, 0]]), np.concatenate([couples + 1, swept[:, 1]])
        self._pair(outcome, np.where(predicted[one], other, one), np.where(predicted[one], one, other))

    def cells(self) -> tuple[Ints, Ints, Ints]:
        """Each cell's true item, predicted item and outcome. An item that is still alone meets NONE."""
        missed = self._left[self._left < self._true_items]
        spurious = self._left[self._left >= self._true_items]
        outcomes, true, pred = zip(
            *self._pairs,
            (Outcome.MISSED, missed, np.full(len(missed), NONE)),
            (Outcome.SPURIOUS, np.full(len(spurious), NONE), spurious),
            strict=True,
        )
        outcome = np.repeat(np.array(outcomes, np.int8), list(map(len, true)))
        return np.concatenate(true), np.concatenate(pred), outcome

    def _of_left(self, columns: Sequence[Ints]) -> list[Ints]:
        untouched = not self._pairs and self._scores is None
        return list(columns) if untouched else [column.take(self._left) for column in columns]

    def _pair_in_turn(self, outcome: Outcome, true: Ints, pred: Ints) -> None:
        """Choose among the allowed pairs, which are given as places among the items that are left."""
        (queue,) = (self._left >= self._true_items).nonzero()
        if self._scores is not None:
            queue = queue[np.argsort(-self._scores[self._left[queue] - self._true_items], kind="stable")]
        turn = np.empty(len(self._left), np.int64)
        turn[queue] = np.arange(len(queue))
        true, chosen = _matched_in_turn(true, turn[pred])
        self._pair(outcome, true, queue[chosen])

    def _pair(self, outcome: Outcome, true: Ints, pred: Ints) -> None:
        self._pairs.append((outcome, self._left[true], self._left[pred]))
        alone = np.ones(len(self._left), bool)
        alone[true] = alone[pred] = False
        self._left = self._left[alone]


def pair_spans(pairing: Pairing, within: list[Ints], key: Ints, start: Ints, end: Ints) -> None:
    """A hit has the right type and the right boundaries.

    Two spans that are wrong in both type and boundaries stay apart, as a miss and an invention.
    """
    pairing.pair_equal(Outcome.HIT, [*within, start, end, key])
    pairing.pair_equal(Outcome.WRONG_TYPE, [*within, start, end])
    pairing.pair_overlapping(Outcome.WRONG_BOUNDARY, [*within, key], start, end, key)


def _overlapping_pairs(start: Ints, end: Ints, predicted: Bools) -> tuple[Ints, Ints]:
    """Every true span with every predicted one that it overlaps. The spans come sorted by start."""
    # A span overlaps those of the later ones that start before it ends.
    reach = np.searchsorted(start, end)
    (true,), (pred,) = (~predicted).nonzero(), predicted.nonzero()
    pairs = []
    for own, others in ((true, pred), (pred, true)):
        first = np.searchsorted(others, own)
        sizes = np.searchsorted(others, reach[own]) - first
        if sizes.sum() > MAX_OVERLAPS:
            raise InputError(
                f"Over {MAX_OVERLAPS:,} pairs of spans overlap, which is the limit for spans with scores or "
                "a least overlap.\nCut the documents into parts, or give an Accumulator a few at a time."
            )
        pairs.append((own.repeat(sizes), others[ranges(first, sizes)]))
    return np.concatenate([pairs[0][0], pairs[1][1]]), np.concatenate([pairs[0][1], pairs[1][0]])


def _packed(columns: Sequence[Ints]) -> Ints:
    """One number for each row of columns of zero or more, that sorts as the rows do and can be doubled."""
    box = [range(value_range(column).stop if len(column) else 1) for column in columns]
    return pack(columns, box) if size_of(box) < 1 << 62 else distinct(columns)[1]


def _sweep(start: Ints, end: Ints, predicted: Bools) -> Ints:
    """A maximum matching of overlapping spans, which come sorted by start, as rows of two indexes.

    The span that ends first takes the partner that ends first: any other partner reaches at least as far,
    and so serves every later span at least as well.
    """
    by_end = end.argsort(kind="stable")
    ranks, sides = by_end.argsort().tolist(), predicted[by_end].tolist()
    begun = np.searchsorted(start, end[by_end]).tolist()
    waiting: tuple[list[int], list[int]] = ([], [])
    taken, pairs, seen = [False] * len(ranks), [], 0
    for span, side in enumerate(sides):
        if taken[span]:
            continue
        for rank in ranks[seen : begun[span]]:
            heappush(waiting[sides[rank]], rank)
        seen, others = begun[span], waiting[not side]
        while others and others[0] < span:
            heappop(others)
        if others:
            partner = heappop(others)
            taken[partner] = True
            pairs.append((span, partner))
    return by_end[np.array(pairs, dtype=np.int64).reshape(-1, 2)]


def _matched_in_turn(true: Ints, turn: Ints) -> tuple[Ints, Ints]:
    """Choose pairs one to one among the allowed pairs of `true[i]` with the prediction `turn[i]`.

    Predictions take their turns in the order of their numbers. Each looks for an *augmenting path*: it takes
    a free true item, or one whose partner can move on to another (Kuhn's algorithm). None ever loses its
    partner, so after every turn the matching is a largest one for the predictions so far.

    Here the first moves on to make room for the second:

    >>> _matched_in_turn(np.array([0, 1, 0, 0]), np.array([0, 0, 1, 2]))
    (array([0, 1]), array([1, 0]))
    """
    order = np.lexsort((turn, true))
    true, turn = true[order], turn[order]
    # Nearly always, none of a true item's candidates has another choice, and the first simply takes it.
    has_choice = np.bincount(turn)[turn] > 1
    contested = np.bincount(true, has_choice)[true] > 0
    first = ~contested & (np.diff(true, prepend=-1) != 0)
    partner = _augmented(true[contested].tolist(), turn[contested].tolist())
    found = np.array(list(partner.items()), np.int64).reshape(-1, 2)
    return np.concatenate([true[first], found[:, 0]]), np.concatenate([turn[first], found[:, 1]])


def _augmented(true: list[int], turn: list[int]) -> dict[int, int]:
    """Return the prediction that each matched true item ends up with."""
    choices = defaultdict(list)
    for item, prediction in zip(true, turn, strict=True):
        choices[prediction].append(item)
    partner: dict[int, int] = {}
    held: dict[int, int] = {}
    dead_ends: set[int] = set()
    for newcomer in sorted(choices):
        reached_from, queue, free = dict[int, int](), deque([newcomer]), None
        while queue and free is None:
            prediction = queue.popleft()
            for item in choices[prediction]:
                if item not in reached_from and item not in dead_ends:
                    reached_from[item] = prediction
                    if item not in partner:
                        free = item
                        break
                    queue.append(partner[item])
        if free is None:
            # No path leads out of these items, and none ever will, so later searches can skip them.
            dead_ends.update(reached_from)
        while free is not None:
            prediction = partner[free] = reached_from[free]
            held[prediction], free = free, held.get(prediction)
    return partner
