"""Which kind of rule `choose_threshold` was asked for, and the combinations that have no clear meaning."""

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.settings import require_choice
from fmeasure.measures.costs import prices_deferring
from fmeasure.measures.measure import Measure
from fmeasure.measures.requirement import Requirement
from fmeasure.tasks.classes.decisions import require_every_row

_OF_DEFERRING = ("defer_rate", "decided_accuracy")


class RuleRequest(NamedTuple):
    """The capacity of each period, whether to rank by expected loss, and whether to defer."""

    capacity: int | None
    by_loss: bool
    defer: bool

    @staticmethod
    def of(
        evidence: Evidence,
        measure: Measure | None,
        requirements: Sequence[Requirement],
        capacity: object,
        rank: str,
        defer: object,
    ) -> "RuleRequest":
        """Check the keywords against each other and against the data."""
        require_choice("rank", rank, ("score", "expected_loss"))
        if defer not in (None, True, False):
            raise InputError(
                f"defer is {quoted(defer)}. Pass True or False. A price goes in Cost(defer=...), and a "
                "budget in "
                'require="defer_rate <= 0.1".'
            )
        names = {own.name for own in (measure, *(requirement.measure for requirement in requirements)) if own}
        named = not names.isdisjoint(_OF_DEFERRING)
        deferring = named or prices_deferring(evidence) if defer is None else bool(defer)
        request = RuleRequest(_capacity(capacity, evidence), rank == "expected_loss", deferring)
        request._refuse_combination(evidence)
        if request.by_loss and not evidence.units.prices.keys() - {"defer"}:
            raise InputError(
                f"{option('rank', rank)} needs a price that differs by row, such as a column of amounts for "
                "a miss. With the same prices for all rows, it is the order of the scores."
            )
        if deferring:
            _require_trade_off(evidence, measure, requirements)
        return request

    def _refuse_combination(self, evidence: Evidence) -> None:
        asked = {
            option("per"): evidence.units.segment is not None,
            option("capacity"): self.capacity is not None,
            option("rank", "expected_loss"): self.by_loss,
            option("defer", True): self.defer,
        }
        given = [name for name, wanted in asked.items() if wanted]
        if given and not evidence.traits.exclusive:
            raise InputError(f"{given[0]} is for rows with one label each, and these rows may have several.")
        if len(given) > 1 and not (len(given) == 2 and self.capacity and self.by_loss):
            raise InputError(
                f"{given[0]} and {given[-1]} do not combine into one rule. Keep one of them. To choose a "
                "rule for each part of the data, call this on each part."
            )
        if given and evidence.positive is None and not self.defer:
            raise InputError(
                f"{given[0]} is for two classes, one of them positive. For one class against the rest, pass "
                "whether each row has that class, and its score."
            )

    def default_measure(self, evidence: Evidence, requirements: Sequence[Requirement]) -> Measure:
        """Return the goal for a user who named none."""
        priced = evidence.settings.prices is not None
        if not self.defer:
            averaged = evidence.positive is None and evidence.items is None
            return Measure.parse("cost" if priced else "macro_f1" if averaged else "f1")
        budget = any(requirement.measure.name == "defer_rate" for requirement in requirements)
        if prices_deferring(evidence) or (priced and budget):
            return Measure.parse("cost")
        return Measure.parse("decided_accuracy" if budget else "defer_rate")


def _capacity(capacity: object, evidence: Evidence) -> int | None:
    if (capacity is None) != (evidence.units.period is None):
        raise InputError(
            f"{option('capacity')} and {option('period')} go together: the most rows to flag, and the column "
            f"that gives each row's day or shift. For a limit on all rows together, pass "
            f"{option('require', 'alerts<=200')}."
        )
    if capacity is None:
        return None
    if isinstance(capacity, bool) or not (isinstance(capacity, Integral) and int(capacity) >= 1):
        raise InputError(f"{option('capacity')} is {quoted(capacity)}. Pass a whole number of 1 or more.")
    require_every_row(evidence)
    return int(capacity)


def _require_trade_off(
    evidence: Evidence, measure: Measure | None, requirements: Sequence[Requirement]
) -> None:
    """A deferred row counts as right, so something must speak against deferring, and something for it."""
    names = [own.name for own in (measure, *(requirement.measure for requirement in requirements)) if own]
    by_price = prices_deferring(evidence) and (measure is None or not {"cost", "mean_cost"}.isdisjoint(names))
    limited = by_price or "defer_rate" in names or (measure is None and requirements)
    if not limited or (measure is not None and measure.name == "defer_rate" and not requirements):
        raise InputError(
            "Nothing here weighs deferring against errors, so the best rule would defer all rows or none.\n"
            f"Give deferring a price, or pass {option('require', 'defer_rate<=0.1')} or, for the fewest "
            f"deferrals, {option('require', 'decided_accuracy.low>=0.95')} alone."
        )
