"""The effects of draws on a ratio of two sums: a mean over units, or a class's share or amount."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats, Ints, Numbers
from fmeasure.inference.draws import Draws, Entries, draws_of, sum_at
from fmeasure.inference.effects import Effects, denoised, over, unseen_rows
from fmeasure.inference.shares import ONE_OF_EACH, row_weights, typical
from fmeasure.measures.counts import ClassFormula, Share
from fmeasure.measures.statistics import ClassStatistic, MeanStatistic


def mean_effects(statistic: MeanStatistic, models: Sequence[Evidence]) -> list[Effects]:
    found = []
    for model in models:
        draws, share = mean_shares(statistic, model)
        effects, whole = _ratio_effects(draws.group, draws.n, share, (draws.groups, 1))
        fall, rise = unseen_rows(effects.value, whole / draws.unit_weight[:, None], statistic.bounds)
        effects = replace(effects, value=np.where(whole > 0, effects.value, np.nan), fall=fall, rise=rise)
        found.append(effects.times(whole) if statistic.total else effects)
    return found


def mean_shares(statistic: MeanStatistic, evidence: Evidence) -> tuple[Draws, Share]:
    """What one draw of each kind adds to the two sums of a mean."""
    units, values = statistic.per_unit(evidence)
    draws = draws_of(units, evidence)
    known = np.isfinite(values)
    part, whole = draws.mass * np.where(known, values, 0), draws.mass * known
    return draws, Share(draws.gather(part), draws.gather(whole))


def class_effects(statistic: ClassStatistic, models: Sequence[Evidence]) -> list[Effects]:
    entries = Entries.of(models)
    return [
        _class_effects(statistic.formula, entries, own, model)
        for own, model in zip(entries.counts, models, strict=True)
    ]


def square_counts(evidence: Evidence) -> Counts | None:
    """The counts with each weight squared, if there are weights."""
    tally = evidence.tally
    assert tally is not None
    if not tally.units.weighted:
        return None
    squared = replace(tally, units=replace(tally.units, weight=tally.units.square))
    return evidence.keep("square counts", squared.counts)


def item_weights(evidence: Evidence) -> Counts:
    """The weight of one more item with each outcome, for each group and class."""
    counts, squares = evidence.counts, square_counts(evidence)
    return Counts(*[np.ones(counts.tp.shape)] * 4) if squares is None else row_weights(counts, squares)


def _class_effects(formula: ClassFormula, entries: Entries, own: Counts, evidence: Evidence) -> Effects:
    counts, weights = evidence.counts, item_weights(evidence)
    slot, n, shape = entries.slot, entries.n, counts.tp.shape
    if formula.negatives or formula.share is None:
        slot, n, own = _with_bystanders(entries, own, shape)
    if formula.share is None:
        effects, whole = _ratio_effects(slot, n, Share(formula(own), sum(own[1:], own.tp)), shape)
        one = np.maximum.reduce([each * w for each, w in zip(formula(ONE_OF_EACH), weights, strict=True)])
        return replace(effects.times(whole), value=formula(counts), fall=one, rise=one)
    effects, whole = _ratio_effects(slot, n, formula.share(own), shape)
    value = formula(counts)
    moves = [
        over(weight * (in_part - value * in_whole), whole + weight * in_whole)
        for weight, in_part, in_whole in zip(weights, *formula.share(ONE_OF_EACH), strict=True)
    ]
    holders = effects.holders
    if formula.share(ONE_OF_EACH).whole[2] and not formula.negatives:
        # False alarms all over say nothing of how the draws differ in what they find.
        finders = effects.total(own.tp + own.fn > 0)
        holders = np.minimum(holders, finders)
    fall, rise = -np.minimum.reduce(moves), np.maximum.reduce(moves)
    return replace(effects, value=value, holders=holders, fall=fall, rise=rise)


def _with_bystanders(entries: Entries, own: Counts, shape: tuple[int, ...]) -> tuple[Ints, Floats, Counts]:
    """Add an entry for each group and class that stands for all the draws which are only its true negatives."""
    draws, size = entries.draws, shape[0] * shape[1]
    weight = draws.weight[entries.draw]
    sums = []
    for power in (1, 2):
        everyone = np.repeat(draws.per_group(draws.weight**power), shape[1])
        sums.append(denoised(everyone - sum_at(entries.slot, entries.n * weight**power, size), everyone))
    each = typical(sums[0], sums[1], 0.0)
    more = Counts(*[np.zeros(size)] * 3, each)
    slot, n = np.append(entries.slot, np.arange(size)), np.append(entries.n, over(sums[0], each))
    return slot, n, Counts(*map(np.append, own, more))


def _ratio_effects(slot: Ints, n: Numbers, share: Share, shape: tuple[int, ...]) -> tuple[Effects, Floats]:
    """The jackknife of each slot's ratio, and the whole of each."""
    size = shape[0] * shape[1]
    wholes = n * share.whole
    part, whole, square, holders = (
        sum_at(slot, values, size)
        for values in (n * share.part, wholes, wholes * share.whole, n * (share.whole > 0))
    )
    value, draws = over(part, whole), over(whole * whole, square)
    at = slice(None) if size == 1 else slot
    others = denoised(whole[at] - share.whole, whole[at])
    change = over(denoised(share.part - value[at] * share.whole, share.part), others)
    change *= np.sqrt(over(np.maximum(draws - 1, 0), draws))[at]
    value, holders, draws, nothing = (array.reshape(shape) for array in (value, holders, draws, 0 * value))
    return Effects(slot, n, change, value, holders, draws, nothing, nothing), whole.reshape(shape)
