"""The effects of draws on a statistic of all classes. A draw changes only the classes that it touches."""

from collections.abc import Sequence

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Numbers
from fmeasure.inference.effects import ROUNDING, Effects, denoised, doubt, over, spread_over, thin_share
from fmeasure.inference.entries import Entries
from fmeasure.inference.ratios import item_weights
from fmeasure.measures.pooled import Terms
from fmeasure.measures.statistics import PooledStatistic


def pooled_effects(statistic: PooledStatistic, models: Sequence[Evidence]) -> list[Effects]:
    entries = Entries.of(models)
    return [
        _effects(statistic, entries, own, model) for own, model in zip(entries.counts, models, strict=True)
    ]


def values_after(
    statistic: PooledStatistic, entries: Entries, counts: Counts, after: Counts, *, removed: bool = False
) -> Floats:
    """For each draw, the value if the classes of its entries had the counts `after`, and the rest `counts`.

    If the draw is `removed`, the rest lose it as a true negative.
    """
    draws, before = entries.draws, _terms(statistic, counts)
    changes = [
        new - old.ravel()[entries.slot]
        for old, new in zip(before, statistic.pooling.terms(after), strict=True)
    ]
    if not statistic.classes.all():
        changes = [change * statistic.classes[entries.label] for change in changes]
    sums = [spread_over(draws.group, term.sum(axis=1)) for term in before]
    if removed and statistic.formula is not None and statistic.formula.negatives:
        step = 1e-3 * draws.unit_weight[:, None]
        for i, stepped in enumerate(_terms(statistic, counts._replace(tn=counts.tn + step))):
            slope = np.where(counts.tn > 0, (stepped - before[i]) / step, 0)
            sums[i] = sums[i] - draws.weight * slope.sum(axis=1)[draws.group]
            changes[i] = changes[i] + entries.weight * slope.ravel()[entries.slot]
    moved = (
        denoised(total + entries.per_draw(change), np.abs(total))
        for total, change in zip(sums, changes, strict=True)
    )
    return statistic.pooling.finish(*moved)


def _terms(statistic: PooledStatistic, counts: Counts) -> Terms:
    return tuple(term * statistic.classes for term in statistic.pooling.terms(counts))


def _effects(statistic: PooledStatistic, entries: Entries, own: Counts, evidence: Evidence) -> Effects:
    draws, counts, value = entries.draws, evidence.counts, statistic.values(evidence)
    left = evidence.keep(("left out", entries), lambda: _without(counts, own, entries))
    here = spread_over(draws.group, value)
    scale = np.abs(here) if statistic.bounds[1] == np.inf else 1.0
    change = denoised(here - values_after(statistic, entries, counts, left, removed=True), scale)
    drift = draws.per_group(change)
    change -= draws.size * spread_over(draws.group, over(drift, draws.per_group(draws.size)))

    key = "holders", entries, statistic.classes.tobytes()
    held = evidence.keep(
        key, lambda: draws.holding(entries.per_draw(_items(own) * statistic.classes[entries.label]))
    )
    holders, equal = (number[:, None] for number in held)
    # An amount grows with the sample, which is no bias.
    bias = -drift[:, None] * over(np.maximum(equal - 1, 0), equal) * (statistic.bounds[1] < np.inf)
    thin: Floats = np.zeros(draws.groups)
    if statistic.average in ("macro", None) and statistic.bounds == (0, 1):  # Each class weighs the same.
        true_rows = evidence.keep(("true rows", entries), lambda: entries.per_class(own.tp + own.fn > 0))
        thin = thin_share(true_rows, counts.present & statistic.classes, axis=1)
        if draws.place is None:
            change *= evidence.keep(("shrinkage", entries), lambda: _shrinkage(entries, own, counts))
    fall, rise = _unseen(statistic, entries, own, evidence)
    return Effects(draws.group, draws.n, change, value, holders, equal, fall, rise, bias, thin[:, None])


def _without(counts: Counts, own: Counts, entries: Entries) -> Counts:
    """For each entry, the counts of its class without it."""
    totals = (count.astype(np.float64).ravel()[entries.slot] for count in counts)
    pairs = ((total - mine, total) for total, mine in zip(totals, own, strict=True))
    return Counts(*(left * (left > ROUNDING * total) for left, total in pairs))


def _items(counts: Counts) -> Numbers:
    """A wrong answer is one item, but counts in two classes."""
    items: Numbers = counts.tp + (counts.fp + counts.fn) / 2
    return items


def _shrinkage(entries: Entries, own: Counts, counts: Counts) -> Floats:
    """Leaving one out overstates the variance of a mean of m rows by m / (m - 1), and a class is such a mean.

    A draw that is most of its class keeps its effect, for nothing else shows how that class varies.
    """
    items = _items(own)
    shares = items * over(items, _items(counts).ravel()[entries.slot])
    others = 1 - over(entries.per_draw(shares), entries.per_draw(items))
    return np.sqrt(np.where(others < 0.41, 1, others))


def _unseen(
    statistic: PooledStatistic, entries: Entries, own: Counts, evidence: Evidence
) -> tuple[Floats, Floats]:
    """How far one more item could lower and raise the value, in the class where it matters most."""
    counts, value = evidence.counts, statistic.values(evidence)
    grown = evidence.keep(("grown", entries), lambda: _grown(entries, own, evidence))
    before, after = _terms(statistic, counts), _terms(statistic, grown)
    sums = (old.sum(axis=1, keepdims=True) - old + new for old, new in zip(before, after, strict=True))
    moves = denoised(statistic.pooling.finish(*sums) - value, np.abs(value))
    if evidence.traits.exclusive:
        # One class's miss is another's false alarm, most likely a common one's.
        support = counts.tp + counts.fn
        common = over(support, support.sum(axis=1, keepdims=True))
        moves[1:3] += (moves[2:0:-1] * common).sum(axis=2, keepdims=True) * counts.present
    return -moves.min(axis=(0, 2), initial=0)[:, None], moves.max(axis=(0, 2), initial=0)[:, None]


def _grown(entries: Entries, own: Counts, evidence: Evidence) -> Counts:
    """The counts with one more tp, fp, fn and tn in turn, along a new first axis.

    Where few draws show a class's hits, or its misses, the next may bring as many as a draw has true items.
    """
    counts, weights, support = evidence.counts, item_weights(evidence), own.tp + own.fn
    if not (evidence.traits.negatives and entries.draws.place is None):
        extra = np.maximum(
            over(entries.per_class(support * support), entries.per_class(support)) - weights.tp, 0
        )
        hit, miss = (weights.tp + doubt(entries.per_class(count > 0)) * extra for count in (own.tp, own.fn))
        weights = weights._replace(tp=hit, fn=miss)
    turns = np.eye(4)[:, :, None, None] * counts.present
    return Counts(
        *(count + turn * weight for count, turn, weight in zip(counts, turns, weights, strict=True))
    )
