"""Which kind of rule `choose_threshold` was asked for, and the combinations that have no clear meaning."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from numbers import Integral

from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.settings import require_choice
from fmeasure.measures.costs import prices_deferring
from fmeasure.measures.measure import EVERY_CLASS, Measure
from fmeasure.measures.requirement import Requirement, share_advice
from fmeasure.tasks.classes.decisions import require_every_row
from fmeasure.thresholds.tuning import ThresholdSpec

_OF_DEFERRING = ("defer_rate", "decided_accuracy")


def threshold_spec(
    evidence: Evidence,
    measure: Measure | None,
    requirements: Sequence[Requirement],
    folds: int,
    per_label: bool | None,
    min_support: int,
    capacity: object,
    rank: str,
    defer: object,
) -> ThresholdSpec:
    """Check the keywords against each other and against the data, and fill in the defaults."""
    if per_label and evidence.traits.exclusive:
        raise InputError(
            f"{option('per_label', True)} is for multilabel data. Two classes have one threshold, and more "
            "have offsets."
        )
    require_choice("rank", rank, ("score", "expected_loss"))
    if defer not in (None, True, False):
        raise InputError(
            f"defer is {quoted(defer)}. Pass True or False. A price goes in Cost(defer=...), and a "
            'budget in require="defer_rate <= 0.1".'
        )
    names = {own.name for own in (measure, *(requirement.measure for requirement in requirements)) if own}
    named = not names.isdisjoint(_OF_DEFERRING)
    deferring = named or prices_deferring(evidence) if defer is None else bool(defer)
    goal = measure or _default_measure(evidence, requirements, defer=deferring)
    spec = ThresholdSpec(
        goal, _for_each_class(requirements, evidence), int(folds), per_label, int(min_support),
        _capacity(capacity, evidence), rank == "expected_loss", deferring,
    )  # fmt: skip
    _refuse_combination(spec, evidence)
    if spec.by_loss and not evidence.units.prices.keys() - {"defer"}:
        raise InputError(
            f"{option('rank', rank)} needs a price that differs by row, such as a column of amounts for "
            "a miss. With the same prices for all rows, it is the order of the scores."
        )
    if deferring:
        _require_trade_off(evidence, measure, requirements)
    if goal.label == EVERY_CLASS:
        raise InputError(f"{goal} is several measures. Name one, such as macro_{replace(goal, label=None)}.")
    _refuse_fraction_of_an_alert(requirements, evidence)
    return spec


def _refuse_combination(spec: ThresholdSpec, evidence: Evidence) -> None:
    asked = {
        option("per"): evidence.units.segment is not None,
        option("capacity"): spec.capacity is not None,
        option("rank", "expected_loss"): spec.by_loss,
        option("defer", True): spec.defer,
    }
    given = [name for name, wanted in asked.items() if wanted]
    if given and not evidence.traits.exclusive:
        raise InputError(f"{given[0]} is for rows with one label each, and these rows may have several.")
    if len(given) > 1 and not (len(given) == 2 and spec.capacity and spec.by_loss):
        raise InputError(
            f"{given[0]} and {given[-1]} do not combine into one rule. Keep one of them. To choose a "
            "rule for each part of the data, call this on each part."
        )
    if given and evidence.positive is None and not spec.defer:
        raise InputError(
            f"{given[0]} is for two classes, one of them positive. For one class against the rest, pass "
            "whether each row has that class, and its score."
        )


def _default_measure(evidence: Evidence, requirements: Sequence[Requirement], *, defer: bool) -> Measure:
    """Return the goal for a user who named none."""
    priced = evidence.settings.prices is not None
    if not defer:
        averaged = evidence.positive is None and evidence.items is None
        return Measure.parse("cost" if priced else "macro_f1" if averaged else "f1")
    budget = any(requirement.measure.name == "defer_rate" for requirement in requirements)
    if prices_deferring(evidence) or (priced and budget):
        return Measure.parse("cost")
    return Measure.parse("decided_accuracy" if budget else "defer_rate")


def _refuse_fraction_of_an_alert(requirements: Iterable[Requirement], evidence: Evidence) -> None:
    """Without weights, a budget between 0 and 1 alerts can only mean a share of the rows."""
    for requirement in requirements:
        whole_rows = requirement.measure.average in (None, "micro") and not evidence.units.weighted
        if requirement.measure.name == "alerts" and whole_rows and 0 < requirement.number < 1:
            raise InputError(
                f"In {quoted(str(requirement))}, the limit is less than one alert.\n"
                + share_advice(requirement)
            )


def _for_each_class(requirements: Iterable[Requirement], evidence: Evidence) -> tuple[Requirement, ...]:
    labels = [str(label) for label in compress(evidence.classes, evidence.included)]
    each: list[Requirement] = []
    for requirement in requirements:
        of_every = requirement.measure.label == EVERY_CLASS
        each += map(requirement.of_class, labels) if of_every else [requirement]
    return tuple(each)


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
