"""A largest matching that stays largest when the last predictions are taken away.

Predictions take their turns one at a time. Each looks for an *augmenting path*: it takes a free true item, or
one whose partner can move on to another (Kuhn's algorithm). A prediction that has a partner never loses it,
so after every turn the matching is a largest one for the predictions so far. If they come by falling score,
one pass therefore gives the number of hits at every threshold.
"""

from collections import defaultdict, deque

import numpy as np

from fmeasure.core.types import Ints


def matched_in_turn(true: Ints, turn: Ints) -> tuple[Ints, Ints]:
    """Choose pairs one to one among the allowed pairs of `true[i]` with the prediction `turn[i]`.

    Predictions are numbered in the order of their turns. Here the first moves on to make room for the second:

    >>> matched_in_turn(np.array([0, 1, 0, 0]), np.array([0, 0, 1, 2]))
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
