"""The effects of draws on a ratio of two sums: a mean over units, or a class's share or amount."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.core.units import Units, is_ones
from fmeasure.inference.draws import Draws, draws_of, is_held, sum_at
from fmeasure.inference.effects import Effects, carriers, denoised, doubt, over, spread_over, unseen_rows
from fmeasure.inference.entries import Entries
from fmeasure.inference.shares import ONE_OF_EACH, outcome_weights, typical
from fmeasure.kernels.runtime import blockwise
from fmeasure.measures.costs import priced_counts, prices_of, unit_costs
from fmeasure.measures.counts import ClassFormula, Share
from fmeasure.measures.statistics import ClassStatistic, MeanStatistic


def mean_effects(statistic: MeanStatistic, evidence: Evidence) -> Effects:
    units, values = statistic.per_unit(evidence)
    draws = draws_of(units, evidence)
    share = mean_share(draws, values)
    if statistic.total:
        share = Share(share.part, draws.size)
    effects, whole = _ratio_effects(draws.group, draws.n, share, (draws.groups, 1))
    rows = (draws.per_group(draws.weight) / draws.unit_weight)[:, None]
    fall, rise = unseen_rows(effects.value, rows, statistic.bounds)
    if statistic.per_unit is unit_costs:
        dear = evidence.keep("dear mistake", lambda: _dear_mistake(evidence))
        rise = over(dear * rows / (rows + 1), whole)
    elif statistic.bounds[1] == np.inf:
        rise = np.maximum(rise, _wrong_certainty(units, values) / (rows + 1))
    value = effects.value if statistic.total else np.where(whole > 0, effects.value, np.nan)
    effects = replace(effects, value=value, fall=fall, rise=rise, heavy=statistic.bounds[1] == np.inf)
    if effects.heavy:
        effects = _with_clumps(effects, draws)
    return _total(effects, whole, draws) if statistic.total else effects


def _with_clumps(effects: Effects, draws: Draws) -> Effects:
    """Where few clusters make up a value without an upper limit, each row of the next may add to it."""
    rows = over(draws.per_group(draws.weight) / draws.unit_weight, draws.per_group(is_held(draws.weight)))[
        :, None
    ]
    unsure = doubt(carriers(effects.value, effects.variance, effects.draws))
    return replace(effects, rise=effects.rise * np.maximum(unsure * rows, 1))


def _total(effects: Effects, size: Floats, draws: Draws) -> Effects:
    """From the effects on a total over the size of the test set, to those on the total."""
    equal = np.minimum(effects.draws, draws.holding(draws.weight)[1][:, None])
    change = effects.change * spread_over(effects.slot, size)
    value, fall, rise = effects.value * size, effects.fall * size, effects.rise * size
    return replace(effects, change=change, value=value, draws=equal, fall=fall, rise=rise)


def mean_share(draws: Draws, values: Floats) -> Share:
    """What one draw of each kind adds to the two sums of a mean."""
    known = np.isfinite(values)
    if known.all():
        return Share(draws.gather(values if is_ones(draws.mass) else draws.mass * values), draws.weight)
    return Share(draws.gather(draws.mass * np.where(known, values, 0)), draws.gather(draws.mass * known))


def _wrong_certainty(units: Units, losses: Floats) -> Floats:
    """The log loss of a wrong probability of 0 or 1, in each group where the model gives such."""
    certain = np.flatnonzero(losses < 2 * np.finfo(np.float32).eps)
    certain = certain[(losses[certain] > 0) & (units.weight[certain] > 0)]
    worst = np.zeros((len(units.groups), 1))
    np.maximum.at(worst[:, 0], units.group_codes[certain], -np.log(losses[certain]))
    return worst


def _dear_mistake(evidence: Evidence) -> Floats:
    """What one more miss or false alarm may cost. Rows that went well have prices too, so many are known."""
    units, counts = evidence.units, priced_counts(evidence)
    prices = prices_of(evidence, units)
    sizes = []
    for price, items in (
        (prices["miss"], counts.tp + counts.fn),
        (prices["false_alarm"] + prices["alert"], counts.fp + counts.tn),
    ):
        total, square = units.weight * items * price, units.square * items * price**2
        sizes.append(typical(units.per_group(total), units.per_group(square), 0.0))
    return np.maximum(sizes[0], sizes[1])[:, None]


def class_effects(statistic: ClassStatistic, models: Sequence[Evidence]) -> list[Effects]:
    entries, formula = Entries.of(models), statistic.formula
    work = _amount_effects if formula.share is None else _share_effects
    return [work(formula, entries, own, model) for own, model in zip(entries.counts, models, strict=True)]


def square_counts(evidence: Evidence) -> Counts | None:
    """The counts with each weight squared, if there are weights."""
    tally = evidence.tally
    assert tally is not None
    if not tally.units.weighted:
        return None
    squared = tally.with_units(replace(tally.units, weight=tally.units.square))
    return evidence.keep("square counts", squared.counts)


def item_weights(evidence: Evidence) -> Counts:
    """The weight of one more item with each outcome, for each group and class."""
    counts, squares = evidence.counts, square_counts(evidence)
    return Counts(*[np.ones(counts.tp.shape)] * 4) if squares is None else outcome_weights(counts, squares)


def _amount_effects(formula: ClassFormula, entries: Entries, own: Counts, evidence: Evidence) -> Effects:
    """An amount is a ratio to the size of the test set, times that size."""
    value = formula(evidence.counts)
    slot, n, own = _with_bystanders(entries, own, evidence)
    size = own.tp + own.fp + own.fn + own.tn if entries.draws.place is None else 1.0 * (n > 0)
    effects, whole = _ratio_effects(slot, n, Share(formula(own), size), value.shape)
    each = zip(formula(ONE_OF_EACH), item_weights(evidence), strict=True)
    one = np.max([coefficient * weight for coefficient, weight in each], axis=0)
    effects = replace(_total(effects, whole, entries.draws), value=value, fall=one, rise=one)
    return _with_clumps(effects, entries.draws)


def _share_effects(formula: ClassFormula, entries: Entries, own: Counts, evidence: Evidence) -> Effects:
    assert formula.share is not None
    value, coefficients = formula(evidence.counts), formula.share(ONE_OF_EACH)
    slot, n = entries.slot, entries.n
    if formula.negatives:
        slot, n, own = _with_bystanders(entries, own, evidence)
    effects, whole = _ratio_effects(slot, n, formula.share(own), value.shape)
    moves = [
        over(weight * (in_part - value * in_whole), whole + weight * in_whole)
        for weight, in_part, in_whole in zip(item_weights(evidence), *coefficients, strict=True)
    ]
    holders = effects.holders
    if Counts(*coefficients.whole).fn and not formula.negatives:
        # False alarms all over say nothing of how the draws differ in what they find.
        holders = np.minimum(holders, effects.total(own.tp + own.fn > 0))
    return replace(
        effects, value=value, holders=holders, fall=-np.min(moves, axis=0), rise=np.max(moves, axis=0)
    )


def _with_bystanders(entries: Entries, own: Counts, evidence: Evidence) -> tuple[Ints, Floats, Counts]:
    """Add an entry to each slot that stands for all the draws which hold only true negatives of it."""

    def work() -> tuple[Ints, Floats, Counts]:
        draws, classes = entries.draws, len(evidence.classes)
        size, sums = draws.groups * classes, []
        for power in (1, 2):
            everyone = np.repeat(draws.per_group(draws.weight**power), classes)
            sums.append(denoised(everyone - entries.per_class(entries.weight**power).ravel(), everyone))
        each, none = typical(sums[0], sums[1], 0.0), np.zeros(size)
        slot, n = np.append(entries.slot, np.arange(size)), np.append(entries.n, over(sums[0], each))
        return slot, n, Counts(*map(np.append, own, (none, none, none, each)))

    return evidence.keep(("bystanders", entries), work)


def _ratio_effects(slot: Ints, n: Numbers, share: Share, shape: tuple[int, ...]) -> tuple[Effects, Floats]:
    """How each slot's ratio changes when a draw is left out, and the whole of each."""
    part, whole, square, holders = (
        sum_at(slot, shape[0] * shape[1], n, *factors).reshape(shape)
        for factors in ([share.part], [share.whole], [share.whole] * 2, [is_held(share.whole)])
    )
    value, own = over(part, whole), share.whole[:1] if is_ones(share.whole) else share.whole
    change = blockwise(_left_out, share.part, own, spread_over(slot, value), spread_over(slot, whole))
    return Effects(slot, n, change, value, holders, over(whole * whole, square), 0 * value, 0 * value), whole


def _left_out(part: Numbers, whole: Numbers, value: Floats, total: Floats) -> Floats:
    return over(denoised(part - value * whole, np.abs(part)), denoised(total - whole, total))
