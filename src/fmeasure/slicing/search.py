"""The search for rules whose rows pull a measure down.

Each row has a *harm*: how much the measure would improve, to first order, without it. Harms add up to zero.
A slice is scored by z² = (Σ harm)² / Σ variance, and sums over any condition, or pair of conditions, follow
from one `bincount` over the bins of its columns.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fmeasure.core.types import Bools, Floats, Ints, Numbers
from fmeasure.slicing.features import Feature
from fmeasure.slicing.rule import Rule

MOST_CANDIDATES = 10
"""Each candidate raises the bar for confirming the others."""
MOST_PAIRED = 32
"""In a wider table, only the features that score best alone are tried in pairs."""
PENALTIES = {1: 5.0, 2: 13.0}
"""The z² that a rule of so many conditions must pass. Among the many more pairs, chance gives higher ones."""
BROAD_SHARE = 0.9
"""A rule that holds for more of the weight says where the model is good, and not where it fails."""


@dataclass(frozen=True, eq=False)
class Harms:
    """Each row's harm, the variance that chance alone would give it, its weight, and its cluster if any."""

    harm: Floats
    variance: Floats
    weight: Floats
    cluster: Ints | None


class _Candidate(NamedTuple):
    """Candidates sort with the best first. Each of `parts` is a feature's place and that of its condition."""

    negated_score: float
    parts: tuple[tuple[int, int], ...]


def search(features: Sequence[Feature], harms: Harms) -> list[Rule]:
    """The most promising rules, each judged on the rows that no better one holds.

    Rules about one column alone do not overlap. But if a rule holds nearly everywhere, the search goes on
    within it.
    """
    queue = [candidate for candidate in _candidates(features, harms) if candidate.negated_score < 0]
    heapq.heapify(queue)
    rules: list[Rule] = []
    free, harm = np.ones(len(harms.harm), bool), harms.harm
    taken: dict[int, Bools] = {}  # For each feature, the bins that rules about it alone hold.
    # Taking rows away seldom raises a score, so only the candidate at the head needs to be scored again.
    while queue and len(rules) < MOST_CANDIDATES:
        parts = heapq.heappop(queue).parts
        own, bins = parts[0][0], _bins_of(parts, features)
        if bins is not None and (bins & taken.get(own, False)).any():
            continue
        inside = _rows_of(parts, features)
        rows = np.flatnonzero(free & inside)
        score = _score_of_rows(rows, harm, harms) - PENALTIES[len(parts)]
        if score <= 0:
            continue
        if queue and -score > queue[0].negated_score:
            heapq.heappush(queue, _Candidate(-score, parts))
            continue
        ordered = sorted(parts, key=lambda part: (part[0], -part[1]))  # A range reads from its lower end.
        rules.append(Rule(tuple(features[feature].conditions[place] for feature, place in ordered)))
        if is_broad(inside, harms.weight):
            free &= inside
        else:
            free[rows] = False
            if bins is not None:
                taken[own] = bins | taken.get(own, False)
        if not (weight := harms.weight[free].sum()):
            break
        harm = harm - harms.weight * (harm[free].sum() / weight)
    return rules


def is_broad(inside: Bools, weight: Numbers) -> bool:
    """Whether some rows are nearly the whole table."""
    return bool(weight.sum(where=inside) > BROAD_SHARE * weight.sum())


def _bins_of(parts: Sequence[tuple[int, int]], features: Sequence[Feature]) -> Bools | None:
    """The bins that a rule holds, if it is about one feature."""
    (own, first), (other, last) = parts[0], parts[-1]
    return np.asarray(features[own].members[[first, last]].all(axis=0)) if own == other else None


def _rows_of(parts: Sequence[tuple[int, int]], features: Sequence[Feature]) -> Bools:
    each = [(features[own].members[place] > 0).take(features[own].bins) for own, place in parts]
    return np.asarray(each[0] & each[-1])


def _score_of_rows(rows: Ints, harm: Floats, harms: Harms) -> float:
    variance = harms.variance[rows].sum()
    if harms.cluster is not None:
        variance = max(variance, np.square(np.bincount(harms.cluster[rows], harm[rows])).sum())
    return float(_scores(harm[rows].sum(), variance))


def _scores(harm: Numbers, variance: Numbers) -> Floats:
    return np.asarray(np.square(np.maximum(harm, 0)) / np.maximum(variance, 1e-300))


def _candidates(features: Sequence[Feature], harms: Harms) -> Iterator[_Candidate]:
    """Every single condition, the best range of each feature, and the best pair of each two features."""
    best_alone = []
    for place, feature in enumerate(features):
        members = feature.members
        sums = [np.bincount(feature.bins, each, members.shape[1]) for each in (harms.harm, harms.variance)]
        scores = _scores(*(members @ each for each in sums))
        best_alone.append(scores.max())
        for condition in np.flatnonzero(scores > PENALTIES[1]).tolist():
            yield _Candidate(PENALTIES[1] - scores[condition], ((place, condition),))
        yield _best_pair(place, place, _scores(*((members * each) @ members.T for each in sums)))
    paired = sorted(np.argsort(best_alone)[::-1][:MOST_PAIRED].tolist())
    for first, second in combinations(paired, 2):
        one, other = features[first], features[second]
        height, width = one.members.shape[1], other.members.shape[1]
        cell = (one.bins * width + other.bins).astype(np.intp)
        tables = (np.bincount(cell, each, height * width) for each in (harms.harm, harms.variance))
        sums = [one.members @ table.reshape(height, width) @ other.members.T for table in tables]
        yield _best_pair(first, second, _scores(*sums))


def _best_pair(first: int, second: int, scores: Floats) -> _Candidate:
    one, other = divmod(int(scores.argmax()), scores.shape[1])
    return _Candidate(PENALTIES[2] - scores[one, other], ((first, one), (second, other)))
