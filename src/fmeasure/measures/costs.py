"""What a model's decisions cost."""

from collections.abc import Mapping

import numpy as np

from fmeasure.core.counts import Counts
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Floats
from fmeasure.core.units import Units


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


def priced_counts(evidence: Evidence) -> Counts:
    """The counts in one unit of each kind: of the positive class if there is one, else of those averaged."""
    tally, classes = evidence.tally, evidence.included
    assert tally is not None
    if evidence.positive is not None:
        classes = np.arange(len(classes)) == evidence.positive
    return evidence.keep("priced counts", lambda: tally.unit_counts(classes))


def unit_costs(evidence: Evidence) -> tuple[Units, Floats]:
    """The cost of one unit of each kind."""
    units = evidence.units
    return units, evidence.keep("costs", lambda: cost(priced_counts(evidence), prices_of(evidence, units)))
