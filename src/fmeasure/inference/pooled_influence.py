"""The jackknife for a statistic of all classes, such as macro F1 or MCC.

Such a statistic is a function of a few sums over the classes. Leaving a sampling unit out changes only the
terms of the classes that it touches, so the cost does not grow with the number of classes.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Numbers
from fmeasure.inference.contributions import Contributions
from fmeasure.inference.design import ROUNDING, Design, at_slots, denoised
from fmeasure.inference.influence import Effects, Influence, Support, share_of_rare_classes
from fmeasure.inference.unseen import sampled_by_truth, unseen_items
from fmeasure.kernels.runtime import blockwise
from fmeasure.measures.counts import ratio_or_zero
from fmeasure.measures.pooled import Terms
from fmeasure.measures.statistics import PooledStatistic


def pooled_influence(statistic: PooledStatistic, models: Sequence[Evidence]) -> list[Influence]:
    table = Contributions.of(models)
    return [_influence(statistic, table, own, model) for own, model in zip(table.counts, models, strict=True)]


def _influence(
    statistic: PooledStatistic, table: Contributions, own: Counts, evidence: Evidence
) -> Influence:
    design, counts, value = table.design, evidence.counts, statistic.values(evidence)
    leave_out = partial(_without, counts, own, table)
    left = evidence.keep(("left out", table), leave_out) if table.worth_keeping else leave_out()
    here, is_amount = at_slots(design.group, value), statistic.bounds[1] == np.inf
    without = values_after(statistic, table, counts, left, removed=True)
    effect = denoised(here - without, np.abs(here) if is_amount else 1.0)
    total = design.per_group(effect)
    effect -= design.size_share * at_slots(design.group, total)

    support = evidence.keep(
        ("support", table, statistic.classes.tobytes(), statistic.average == "weighted"),
        lambda: _support(statistic, table, own, counts),
    )
    # Quenouille's estimate of the bias is (n - 1) times the mean value without a unit, less the value.
    # An amount grows with the sample, which is no bias. A bias outweighs the noise only if it adds up over
    # many classes, and with two the score interval already allows for the curve that causes it.
    is_biased, n = not is_amount and table.classes > 2, support.effective
    bias = -total[:, None] * ratio_or_zero(np.maximum(n - 1, 0), n) * is_biased
    rare: Floats = np.zeros(design.groups)
    if statistic.average in ("macro", None) and statistic.bounds == (0, 1):  # Each class weighs the same.
        true_rows = evidence.keep(("true rows", table), lambda: table.per_class(own.tp + own.fn > 0))
        counted = counts.present & statistic.classes & (statistic.pooling.terms(counts)[-1] > 0)
        rare = share_of_rare_classes(true_rows, counted, axis=1)
        if not design.clustered:
            effect *= evidence.keep(("factor", table), lambda: _jackknife_factor(table, own, counts))
    weights_alone = design.units.weighted and not design.clustered and design.cells.stratum is None
    if weights_alone and evidence.traits.exclusive:
        effect *= _factor_for_light_errors(design, evidence)
    fall, rise = _unseen(statistic, value, evidence)
    return Influence(value, Effects.of_units(design, effect), support, fall, rise, bias, rare[:, None])


def _support(statistic: PooledStatistic, table: Contributions, own: Counts, counts: Counts) -> Support:
    """A cluster counts by its share of each class's true items, since small classes matter too."""
    design, true_items = table.design, (own.tp + own.fn) * statistic.classes[table.label]
    if design.clustered and statistic.average != "weighted":
        true_items = ratio_or_zero(true_items, (counts.tp + counts.fn).ravel()[table.slot])
    return Support.of(design.column_per_group, table.per_unit(true_items), design)


def values_after(
    statistic: PooledStatistic, table: Contributions, counts: Counts, after: Counts, *, removed: bool = False
) -> Floats:
    """For each sampling unit, the value if the classes of its entries had the counts `after`.

    The other classes keep their `counts`; but if the unit is `removed`, they lose it as a true negative.
    """
    design, before = table.design, _terms(statistic, counts)
    changes = [
        new - old.take(table.slot) for old, new in zip(before, statistic.pooling.terms(after), strict=True)
    ]
    if not statistic.classes.all():
        changes = [change * statistic.classes[table.label] for change in changes]
    sums = [at_slots(design.group, term.sum(axis=1)) for term in before]
    if removed and statistic.formula is not None and statistic.formula.negatives:
        step = 1e-6 * counts.tn  # The loss of true negatives is taken to first order, by a finite difference.
        for i, stepped in enumerate(_terms(statistic, counts._replace(tn=counts.tn + step))):
            slope = ratio_or_zero(stepped - before[i], step)
            sums[i] = sums[i] - design.weight * slope.sum(axis=1)[design.group]
            changes[i] = changes[i] + table.weight * slope.ravel()[table.slot]
    moved = (
        denoised(total + table.per_unit(change), np.abs(total))
        for total, change in zip(sums, changes, strict=True)
    )
    return statistic.pooling.finish(*moved)


def _terms(statistic: PooledStatistic, counts: Counts) -> Terms:
    terms = statistic.pooling.terms(counts)
    return terms if statistic.classes.all() else tuple(term * statistic.classes for term in terms)


def _without(counts: Counts, own: Counts, table: Contributions) -> Counts:
    """For each entry, the counts of its class without it."""

    def left(total: Numbers, mine: Numbers) -> Floats:
        return np.asarray((rest := total - mine) * (rest > ROUNDING * total))

    totals = (count.astype(np.float64).take(table.slot) for count in counts)
    return Counts(*(blockwise(left, total, mine, out=total) for total, mine in zip(totals, own, strict=True)))


def _jackknife_factor(table: Contributions, own: Counts, counts: Counts) -> Floats:
    """√((m - 1) / m), the jackknife's own factor, where m is the number of rows in the unit's class.

    Each class of a macro average is a small sample of its own. A unit that is over half of its class keeps
    its whole effect, since nothing else shows how that class varies.
    """
    items, of_class = (each.tp + (each.fp + each.fn) / 2 for each in (own, counts))
    shares = items * ratio_or_zero(items, of_class.ravel()[table.slot])
    others = 1 - ratio_or_zero(table.per_unit(shares), table.per_unit(items))
    return np.sqrt(np.where(others < 0.5 - 1e-9, 1, others))


def _factor_for_light_errors(design: Design, evidence: Evidence) -> Floats:
    """As in `variance_of_rows`, light errors count at the geometric mean of their weight and their peers'."""
    tally, factor = evidence.outcomes, np.ones(len(design.n))
    wrong = ~tally.hits & (tally.pred >= 0)
    kinds = tally.kind[wrong]
    least = unseen_items(evidence).fp[design.group[kinds], tally.pred[wrong]]
    least *= ~sampled_by_truth(evidence)[design.group[kinds]]  # Each class then has one known weight.
    factor[kinds] = np.maximum(ratio_or_zero(least, design.weight[kinds]), 1) ** 0.25
    return factor


def _unseen(statistic: PooledStatistic, value: Floats, evidence: Evidence) -> tuple[Floats, Floats]:
    """How far one more item could lower and raise the value, in the class where it matters most."""
    counts = evidence.counts
    before, grown = _terms(statistic, counts), evidence.keep("grown", lambda: _grown(evidence))
    changes = [new - old for old, new in zip(before, _terms(statistic, grown), strict=True)]
    if evidence.traits.exclusive:
        changes = _with_other_class(changes, evidence)
    sums = (old.sum(axis=1, keepdims=True) + change for old, change in zip(before, changes, strict=True))
    moves = denoised(statistic.pooling.finish(*sums) - value, np.abs(value))
    # A class that is not in the average stays out of it. Its first true row would be no error of the model's.
    moves *= (counts.tp + counts.fn > 0) | (before[-1] > 0)
    fall, rise = (side.max(axis=1, initial=0, keepdims=True) for side in (-moves.min(0), moves.max(0)))
    # These are finite changes. A share that falls by f from p has the first-order change f / (1 - f / p).
    rooms = value - statistic.bounds[0], statistic.bounds[1] - value
    fall, rise = (
        move / np.maximum(1 - ratio_or_zero(move, room), 1e-9)
        for move, room in zip((fall, rise), rooms, strict=True)
    )
    return fall, rise


def _with_other_class(changes: Sequence[Numbers], evidence: Evidence) -> list[Floats]:
    """Add what the same row does to each term in another class: one class's miss is another's false alarm.

    The other class is taken in proportion to how often each is true.
    """
    counts, weights = evidence.counts, np.array(unseen_items(evidence)[1:3])
    support = counts.tp + counts.fn
    support_per_weight = ratio_or_zero(support, weights)
    weight_per_support = ratio_or_zero(weights, support.sum(axis=1, keepdims=True) - support)
    joined: list[Floats] = [change.astype(np.float64, copy=False) for change in changes]
    for change in joined:
        own = change[1:3] * support_per_weight
        change[1:3] += weight_per_support * (own.sum(axis=2, keepdims=True) - own)[::-1]
    return joined


def _grown(evidence: Evidence) -> Counts:
    """The counts with one more tp, fp, fn and tn in turn, along a new first axis."""
    counts = evidence.counts
    turns = np.eye(4)[:, :, None, None] * counts.present
    steps = zip(counts, turns, unseen_items(evidence), strict=True)
    return Counts(*(count + turn * weight for count, turn, weight in steps))
