"""The effects of draws on a statistic of all classes. A draw changes only the classes that it touches."""

from collections.abc import Sequence

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats
from fmeasure.inference.draws import Entries, sum_at
from fmeasure.inference.effects import ROUNDING, Effects, denoised, doubt, over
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
    draws, chosen = entries.draws, statistic.classes
    before = _terms(statistic, counts)
    changes = [
        new - old.ravel()[entries.slot]
        for old, new in zip(before, statistic.pooling.terms(after), strict=True)
    ]
    if not chosen.all():
        changes = [change * chosen[entries.label] for change in changes]
    sums = [term.sum(axis=1)[draws.group] for term in before]
    if removed and statistic.formula is not None and statistic.formula.negatives:
        step = 1e-6 * draws.unit_weight[:, None]
        for i, stepped in enumerate(_terms(statistic, counts._replace(tn=counts.tn + step))):
            slope = np.where(counts.tn > 0, (stepped - before[i]) / step, 0)
            sums[i] = sums[i] - draws.weight * slope.sum(axis=1)[draws.group]
            changes[i] = changes[i] + draws.weight[entries.draw] * slope.ravel()[entries.slot]
    moved = (
        denoised(total + sum_at(entries.draw, change, len(total)), np.abs(total))
        for total, change in zip(sums, changes, strict=True)
    )
    return statistic.pooling.finish(*moved)


def _terms(statistic: PooledStatistic, counts: Counts) -> Terms:
    return tuple(term * statistic.classes for term in statistic.pooling.terms(counts))


def _effects(statistic: PooledStatistic, entries: Entries, own: Counts, evidence: Evidence) -> Effects:
    draws, counts = entries.draws, evidence.counts
    value = statistic.values(evidence)
    left = evidence.keep(("left out", entries), lambda: _without(counts, own, entries))
    here = value[draws.group, 0]
    change = denoised(here - values_after(statistic, entries, counts, left, removed=True), 1 + np.abs(here))

    key = "held", entries, statistic.classes.tobytes()
    holders, equal = evidence.keep(key, lambda: _holders(statistic, entries, own))
    shrink = over(np.maximum(equal - 1, 0), equal)
    drift = draws.per_group(change)
    change -= draws.weight * over(drift, draws.per_group(draws.weight))[draws.group]
    change *= np.sqrt(shrink)[draws.group]
    # An amount grows with the sample, which is no bias.
    bias = 0.0 if statistic.bounds[1] == np.inf else -(shrink * drift)[:, None]
    fall, rise = _unseen(statistic, entries, own, evidence)
    return Effects(draws.group, draws.n, change, value, holders[:, None], equal[:, None], fall, rise, bias)


def _without(counts: Counts, own: Counts, entries: Entries) -> Counts:
    totals = (count.ravel()[entries.slot] for count in counts)
    pairs = ((total - mine, total) for total, mine in zip(totals, own, strict=True))
    return Counts(*(left * (left > ROUNDING * total) for left, total in pairs))


def _holders(statistic: PooledStatistic, entries: Entries, own: Counts) -> tuple[Floats, Floats]:
    """How many draws hold items of the chosen classes, and how many equal ones they are worth."""
    draws = entries.draws
    items = (own.tp + (own.fp + own.fn) / 2) * statistic.classes[entries.label]
    held = sum_at(entries.draw, items, len(draws.n))
    return draws.per_group(held > 0), over(draws.per_group(held) ** 2, draws.per_group(held * held))


def _unseen(
    statistic: PooledStatistic, entries: Entries, own: Counts, evidence: Evidence
) -> tuple[Floats, Floats]:
    """How far one more item could lower and raise the value, if it fell in the class where it matters most."""
    counts, value = evidence.counts, statistic.values(evidence)
    sizes = evidence.keep(("item sizes", entries), lambda: _item_sizes(entries, own, evidence))
    before = _terms(statistic, counts)
    sums = [term.sum(axis=1, keepdims=True) for term in before]

    def move(outcome: str) -> Floats:
        more = counts._replace(
            **{outcome: getattr(counts, outcome) + getattr(sizes, outcome) * counts.present}
        )
        moved = (
            total + new - old for total, old, new in zip(sums, before, _terms(statistic, more), strict=True)
        )
        return denoised(statistic.pooling.finish(*moved) - value, 1.0)

    hit, alarm, miss, other = map(move, Counts._fields)
    if evidence.traits.exclusive:
        # One class's miss is another's false alarm, most likely a common one's.
        support = counts.tp + counts.fn
        common = over(support, support.sum(axis=1, keepdims=True))
        alarm, miss = (
            one + (two * common).sum(axis=1, keepdims=True) * counts.present
            for one, two in ((alarm, miss), (miss, alarm))
        )
    moves = np.concatenate([hit, alarm, miss, other], axis=1)
    return -moves.min(axis=1, keepdims=True, initial=0), moves.max(axis=1, keepdims=True, initial=0)


def _item_sizes(entries: Entries, own: Counts, evidence: Evidence) -> Counts:
    """One more item weighs what one does; but where few draws show hits or misses, what a draw holds does."""
    weights = item_weights(evidence)

    def per_class(values: Floats) -> Floats:
        return sum_at(entries.slot, entries.n * values, weights.tp.size).reshape(weights.tp.shape)

    support = own.tp + own.fn
    extra = np.maximum(over(per_class(support * support), per_class(support)) - weights.tp, 0)
    hit, miss = (weights.tp + doubt(per_class(1.0 * (count > 0))) * extra for count in (own.tp, own.fn))
    return weights._replace(tp=hit, fn=miss)
