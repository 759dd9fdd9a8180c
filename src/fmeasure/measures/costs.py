"""What a model's decisions cost."""

from collections.abc import Mapping

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.errors import InputError, listed, on_command_line, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Bools, Floats
from fmeasure.core.units import Units
from fmeasure.measures.counts import ratio_or_zero
from fmeasure.measures.statistics import MistakeSizes, unanswered, weighted_mean, weighted_total


def cost(counts: Counts, prices: Mapping[str, float | Floats]) -> Floats:
    """A price for each miss, for each false alarm, and for each alert, right or wrong."""
    alerts = counts.tp + counts.fp
    return np.asarray(
        prices["miss"] * counts.fn + prices["false_alarm"] * counts.fp + prices["alert"] * alerts
    )


def prices_of(evidence: Evidence, units: Units) -> dict[str, float | Floats]:
    """Each price, as a number or with a value for each kind of unit."""
    fixed = evidence.settings.prices or {}
    return {name: units.prices.get(name, fixed.get(name, 0.0)) for name in ("miss", "false_alarm", "alert")}


def priced_classes(evidence: Evidence) -> Bools:
    """The classes whose misses and alerts cost something: the positive one, or else those averaged."""
    if evidence.positive is None:
        return evidence.included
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
    """The cost of one unit of each kind."""
    units = evidence.units
    return units, evidence.keep("costs", lambda: cost(priced_counts(evidence), prices_of(evidence, units)))


def mistake_prices(evidence: Evidence) -> MistakeSizes:
    """What one more miss or false alarm may cost. Rows that went well have prices too, so many are known.

    Dear mistakes make most of a cost, so the typical price is the root mean square of the prices, each
    counted in proportion to itself: √(Σ price³ / Σ price).
    """
    units, counts = evidence.units, priced_counts(evidence)
    prices = prices_of(evidence, units)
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
    binary = len(evidence.classes) <= 2 or evidence.settings.pos_label is not None
    if evidence.traits.exclusive and evidence.positive is None and binary and evidence.included.sum() > 1:
        raise InputError(
            f"A miss and an alert are those of the positive one of two classes, and the classes are "
            f"{listed(evidence.classes)}.\n"
            f"Name it with {option('pos_label')}, and both with {option('labels')}."
        )
