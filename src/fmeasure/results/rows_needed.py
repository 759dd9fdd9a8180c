"""`rows_needed`, and the line that says what would settle a failed bound or an inconclusive verdict."""

from contextlib import suppress
from math import floor, inf, isfinite, isnan, log10
from numbers import Real

from fmeasure.core.errors import InputError, counted, option, plural, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.inference.sample_size import Pilot, units_for_bound, units_for_test
from fmeasure.measures.binding import bind
from fmeasure.measures.measure import Measure
from fmeasure.measures.requirement import Requirement, parse_requirements
from fmeasure.measures.statistics import CountStatistic, MeanStatistic
from fmeasure.render.blocks import figure

POWER = 0.8


def for_requirement(
    text: str | Requirement, assume: float | None, power: float, new: Evidence, old: Evidence | None = None
) -> int:
    """The rows with which a bound meets a requirement. `old` is the baseline, if there is one."""
    (requirement,) = parse_requirements([text])
    shown, floor_wanted = quoted(str(requirement), 200), ">" in requirement.operator
    if requirement.contrast and old is None:
        raise InputError(f"{shown} needs a model to compare with: ask the result of compare.")
    if requirement.operator == "==" or requirement.bound != ("low" if floor_wanted else "high"):
        raise InputError(
            f"More rows narrow an interval, and do not make {shown} more likely to hold.\nAsk for a floor on "
            'the lower bound or a cap on the upper, as in "recall.low >= 0.9" or "fpr.high <= 0.01".'
        )
    pilot = _pilot(requirement.measure, new, old if requirement.contrast else None, power)
    sign = -1 if requirement.contrast == "gain" and not requirement.measure.higher_is_better else 1
    truth = sign * pilot.own(pilot.influence.value) if assume is None else assume
    least, most = requirement.possible_range
    if not (isinstance(truth, Real) and isfinite(truth) and least <= truth <= most):
        raise InputError(
            f"assume is {quoted(truth)}. Pass the true value to plan for, from {least:g} to {most:g}."
        )
    reachable = truth > requirement.number if floor_wanted else truth < requirement.number
    rows = units_for_bound(pilot, sign * requirement.number, sign * truth, power) if reachable else None
    if rows is None:
        raise InputError(
            f"No number of {plural(new.traits.unit)} meets {shown} if the true value is {truth:g}"
            f"{', as it is here' * (assume is None)}.\nImprove the model, or pass a value "
            f"{'above' if floor_wanted else 'below'} {requirement.number:g} as assume."
        )
    return rows


def for_difference(
    gap: float, power: float, measure: str, old: Evidence, new: Evidence, tests: int = 1
) -> int:
    """The rows with which a true difference gets a verdict, with Holm's correction for so many `tests`."""
    least, most = Measure.parse(measure).bounds
    if not (isinstance(gap, Real) and 0 < abs(gap) <= most - least and isfinite(gap)):
        raise InputError(
            f"No number of {plural(new.traits.unit)} detects a difference of {quoted(gap)} in {measure}.\n"
            "Pass the least difference that matters, such as 0.01."
        )
    level = 1 - (1 - new.settings.level) / tests
    rows = units_for_test(_pilot(Measure.parse(measure), new, old, power), abs(gap), power, level)
    if rows is None:
        raise InputError(
            f"No test set that could be scored detects a difference of {gap:g} in {measure}. Pass a larger "
            "one."
        )
    return rows


def _pilot(measure: Measure, new: Evidence, old: Evidence | None, power: float) -> Pilot:
    if not (isinstance(power, Real) and 0.5 <= power < 1):
        raise InputError(f"{option('power', power)} is not from 0.5 to below 1. For 80%, pass 0.8.")
    if len(new.runs) > 1:
        raise InputError(
            "More rows do not lessen how runs of training vary. Plan from the report of one run."
        )
    bound = bind(measure, new)
    statistic = bound.statistic
    is_count = isinstance(statistic, CountStatistic) and statistic.bounds[1] == inf
    if is_count or (isinstance(statistic, MeanStatistic) and statistic.total):
        raise InputError(
            f"{measure} is a total, which grows with the rows. Plan for a share, or for mean_cost."
        )
    pilot = Pilot.of(bound, new, old)
    if pilot is None:
        raise InputError(f"{measure} has no interval, however many {plural(new.traits.unit)} there are.")
    if isnan(pilot.own(pilot.influence.value)) or not pilot.own(pilot.influence.support.effective):
        raise InputError(
            f"None of these {plural(new.traits.unit)} bears on {measure}, so they cannot show how many more "
            "are needed. Label some that do."
        )
    return pilot


def advice_on_bound(requirement: Requirement, value: float, new: Evidence, old: Evidence | None) -> str:
    """What would settle a failed bound, of which `value` is the estimate; or nothing if that cannot be told.

    A change that was seen is mostly noise, so the plan is for no change wherever that would pass.
    """
    if requirement.bound != ("low" if ">" in requirement.operator else "high") or isnan(value):
        return ""
    if requirement.shortfall(value) >= 0:
        units = plural(new.traits.unit)
        return f"the value, {figure(value)}, does not clear the limit, so more {units} are unlikely to help."
    no_change = requirement.contrast and requirement.shortfall(0) < 0
    assumed = "the models are equally good" if no_change else f"the true value is {figure(value)}"
    with suppress(InputError):
        rows = for_requirement(requirement, 0 if no_change else value, POWER, new, old)
        return f"if {assumed}, {_about(rows, new)} would meet it {POWER:.0%} of the time."
    return ""


def advice_on_verdict(measure: str, old: Evidence, new: Evidence, tests: int) -> str:
    """What would settle an inconclusive verdict, at a round difference that these rows are too few for.

    Power at the difference that was seen would only restate the p-value.
    """
    bound = bind(Measure.parse(measure), old)
    size = 1.0 if bound.statistic.bounds[1] < inf else float(bound.statistic.values(old)[0, bound.column])
    with suppress(InputError):
        for share in (0.01, 0.001, 0.0001) if 0 < size < inf else ():
            gap = share * 10 ** floor(log10(size))
            if (rows := for_difference(gap, POWER, measure, old, new, tests)) > new.units.rows:
                return (
                    f"If the models disagree as often as here, {_about(rows, new)} would detect a true "
                    f"difference of {gap:g} {POWER:.0%} of the time."
                )
    return ""


def _about(rows: int, evidence: Evidence) -> str:
    """A number of units to two digits, rounded up."""
    step = 10 ** max(len(str(rows)) - 2, 0)
    return f"about {counted(-(-rows // step) * step, evidence.traits.unit)} in all"
