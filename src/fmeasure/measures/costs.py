"""What a model's decisions cost."""

from collections.abc import Mapping

import numpy as np

from fmeasure.core.classes import find_class
from fmeasure.core.cost import PRICES
from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError, listed, on_command_line, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.row_decisions import deferred_kinds
from fmeasure.core.types import Bools, Floats
from fmeasure.core.units import Units
from fmeasure.kernels.grouping import add_at
from fmeasure.measures.counts import ratio_or_zero
from fmeasure.measures.statistics import MistakeSizes, weighted_mean, weighted_total
from fmeasure.measures.unit_values import every_class, unanswered


def cost(counts: Counts, prices: Mapping[str, float | Floats]) -> Floats:
    """A price for each miss, for each false alarm, and for each alert, right or wrong."""
    alerts = counts.tp + counts.fp
    return np.asarray(
        prices["miss"] * counts.fn + prices["false_alarm"] * counts.fp + prices["alert"] * alerts
    )


def prices_of(evidence: Evidence, units: Units) -> dict[str, float | Floats]:
    """Each price, as a number or with a value for each kind of unit."""
    fixed = fixed_prices(evidence)
    return {name: units.prices.get(name, fixed.get(name, 0.0)) for name in PRICES}


def fixed_prices(evidence: Evidence) -> Mapping[str, float]:
    """The prices that are the same for every row. A matrix of two classes is a miss and a false alarm."""
    fixed, positive = evidence.settings.prices or {}, evidence.positive
    if evidence.settings.cost_matrix is None or positive is None:
        return fixed
    matrix = cost_matrix(evidence)
    return {**fixed, "miss": matrix[positive, 1 - positive], "false_alarm": matrix[1 - positive, positive]}


def prices_deferring(evidence: Evidence) -> bool:
    """Whether the user gave deferring a price."""
    return "defer" in (evidence.settings.prices or {}) or "defer" in evidence.units.prices


def measures_against_deferring(evidence: Evidence | None) -> set[str]:
    """The measures that a rule cannot improve just by deferring more. A saved report has no evidence."""
    priced = evidence is not None and prices_deferring(evidence)
    return {"defer_rate", "cost", "mean_cost"} if priced else {"defer_rate"}


def cost_matrix(evidence: Evidence) -> Floats:
    """The price of predicting class j for a row of class i. A last column prices a row without an answer."""
    classes, named = evidence.classes, set()
    matrix = 1 - np.eye(len(classes), len(classes) + 1)
    for pair, price in (evidence.settings.cost_matrix or {}).items():
        true, predicted = (find_class(name, classes, "The class in the cost matrix") for name in pair)
        if (true == predicted and price) or (true, predicted) in named:
            why = "a right answer, which costs nothing" if true == predicted else "an error twice"
            raise InputError(f"With ({listed(pair)}), the cost matrix prices {why}. Leave that pair out.")
        matrix[true, predicted] = price
        named.add((true, predicted))
    matrix[:, -1] = matrix[:, :-1].max(axis=1)
    return matrix


def _by_matrix(evidence: Evidence) -> bool:
    return evidence.settings.cost_matrix is not None and evidence.positive is None


def _per_kind(evidence: Evidence, of_cells: Floats) -> Floats:
    tally = evidence.outcomes
    return add_at(tally.kind, of_cells * tally.amount, len(tally.units))


def priced_classes(evidence: Evidence) -> Bools:
    """The classes whose misses and alerts cost something: the positive one, or else those averaged."""
    if evidence.positive is None:
        return every_class(evidence) if _by_matrix(evidence) else evidence.included
    return np.asarray(np.arange(len(evidence.classes)) == evidence.positive)


def priced_counts(evidence: Evidence) -> Counts:
    """The counts of the priced classes in one unit of each kind.

    A unit without an answer pays for the worst answer that it could have had, so silence is never cheaper.
    """

    def count() -> Counts:
        tp, fp, fn, tn = evidence.outcomes.unit_counts(priced_classes(evidence))
        if not evidence.traits.negatives:
            return Counts(tp, fp, fn, tn)
        charged = unanswered(evidence) * (np.minimum(tn, 1) if evidence.traits.exclusive else tn)
        return Counts(tp, fp + charged, fn, tn - charged)

    return evidence.keep("priced counts", count)


def unit_costs(evidence: Evidence) -> tuple[Units, Floats]:
    """The cost of one unit of each kind. One that is deferred costs the price of that, and nothing else."""
    tally = evidence.outcomes

    def work() -> Floats:
        prices = prices_of(evidence, tally.units)
        if _by_matrix(evidence):
            costs = _per_kind(evidence, cost_matrix(evidence)[tally.true, tally.pred])
        else:
            costs = cost(priced_counts(evidence), prices)
        deferred = deferred_kinds(tally)
        return np.where(deferred, prices["defer"], costs) if deferred.any() else costs

    return tally.units, evidence.keep("costs", work)


def mistake_prices(evidence: Evidence) -> MistakeSizes:
    """What one more miss or false alarm may cost. Rows that went well have prices too, so many are known.

    Dear mistakes make most of a cost, so the typical price is the root mean square of the prices, each
    counted in proportion to itself: √(Σ price³ / Σ price).
    """
    units, counts = evidence.units, priced_counts(evidence)
    prices = prices_of(evidence, units)
    if _by_matrix(evidence):  # Any row may meet the dearest error of its class.
        prices["miss"] = _per_kind(evidence, cost_matrix(evidence)[evidence.outcomes.true, -1])
    positives, negatives = counts.tp + counts.fn, counts.fp + counts.tn
    if evidence.traits.exclusive:
        negatives = np.minimum(negatives, 1)  # A row can be taken for only one other class.
    elif not evidence.traits.negatives:
        negatives = np.maximum(counts.fp, np.maximum(positives, 1))
    sides = (prices["miss"], positives), (prices["false_alarm"] + prices["alert"], negatives)
    miss, false_alarm = (
        np.sqrt(ratio_or_zero(weighted_total(units, items * price**3), weighted_total(units, items * price)))
        for price, items in sides
    )
    all_wrong = weighted_mean(units, sides[0][0] * positives + sides[1][0] * negatives)
    return MistakeSizes(miss, false_alarm, all_wrong, priced_classes(evidence))


def require_prices(name: str, evidence: Evidence) -> None:
    """Refuse a cost without prices, or without the class that they are about."""
    if evidence.settings.prices is None:
        how = "--miss-cost, --false-alarm-cost or --alert-cost" if on_command_line.get() else "cost=Cost(...)"
        raise InputError(f"{name} needs prices: pass {how}.")
    if evidence.settings.cost_matrix is not None:
        if not evidence.traits.exclusive:
            raise InputError(
                "A cost matrix is for rows with one label. Here, price a miss and a false alarm."
            )
        cost_matrix(evidence)
        return
    binary = len(evidence.classes) <= 2 or evidence.settings.pos_label is not None
    if evidence.traits.exclusive and evidence.positive is None and binary and evidence.included.sum() > 1:
        raise InputError(
            f"A miss and an alert are those of the positive one of two classes, and the classes are "
            f"{listed(evidence.classes)}.\n"
            f"Name it with {option('pos_label')}, and both with {option('labels')}."
        )
