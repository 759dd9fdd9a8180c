"""May this model be released?"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import nan

from fmeasure.core.coded import in_order
from fmeasure.core.errors import InputError, counted, listed, on_command_line, option, plural, quoted
from fmeasure.core.estimate import UNDEFINED, Change, Estimate, Interval
from fmeasure.core.toml_file import read_own_table
from fmeasure.core.types import Label
from fmeasure.measures.counts import ShareFormula
from fmeasure.measures.measure import EVERY_CLASS, Measure
from fmeasure.measures.requirement import Requirement, parse_requirements, refuse_idle_gates
from fmeasure.results.check import Check, Finding
from fmeasure.results.comparison import Comparison
from fmeasure.results.difference import Changes, Difference
from fmeasure.results.paired import PairedChanges
from fmeasure.results.report import AnyReport, Report
from fmeasure.results.unpaired import lost_groups

_OF_TRAINING = re.compile(r"\b(runs|folds)\b")
"""In the name of an interval's method, these words say that it allows for retraining."""
_UNSTEADY = 5
"""An unsteady recipe's interval is this many times as wide as the baseline's, and as 1% of its value."""


def check(
    result: AnyReport | Comparison,
    requirements: str | os.PathLike[str] | Iterable[str | Requirement],
    *,
    baseline: AnyReport | str | os.PathLike[str] | None = None,
) -> Check:
    """Hold a report, or each new model of a comparison, to requirements: as a whole and in every group.

    An undefined value or a withheld bound fails, and so does a group or class that only the baseline has.
    An unknown measure or class is an `InputError`, and so is a requirement that the worst model would meet,
    such as "cost.change >= 0".
    `requirements` is one text, several, or the path of a TOML file with a list named `require`.
    `baseline` is an earlier report on other rows, or its path, for `.change` and `.gain` to be measured from.

    >>> from fmeasure import evaluate
    >>> report = evaluate([1, 1, 0, 0], [1, 0, 0, 0])
    >>> check(report, ["precision >= 0.9"]).passed, check(report, ["recall[*] >= 0.9"]).passed
    (True, False)
    """
    if isinstance(requirements, os.PathLike) or (
        isinstance(requirements, str) and requirements.endswith(".toml")
    ):
        requirements = read_requirements(requirements)
    wanted = parse_requirements(requirements)
    refuse_unguarded(wanted)
    if not isinstance(result, AnyReport | Comparison):
        raise InputError(f"check takes the result of evaluate or compare, not a {type(result).__name__}.")
    if baseline is not None:
        baseline = Report.load(baseline) if isinstance(baseline, str | os.PathLike) else baseline
        if isinstance(result, Comparison) or not isinstance(baseline, AnyReport):
            raise InputError("baseline is a report to hold another report against. Pass one in both places.")
        result = Comparison({"baseline": baseline, "new": result}, compared_measure(wanted), paired=False)
    if isinstance(result, Comparison):
        reports = [difference.report for difference in result.values()]
    else:
        reports = [result]
    for report in reports:
        _refuse_lost_classes(report)
    findings = (
        _of_comparison(result, wanted) if isinstance(result, Comparison) else _of_report(result, wanted)
    )
    verdict = Check(result, tuple(findings))
    if verdict.passed:
        # Even "f1 <= 1" fails where F1 is undefined, and then that failure is the more useful answer.
        refuse_idle_gates(wanted, with_baseline=isinstance(result, Comparison))
        for report in reports:
            _refuse_free_deferring(report, wanted)
            _refuse_free_dropping(report, wanted)
    return verdict


def compared_measure(requirements: Sequence[Requirement]) -> str | None:
    """What to compare two reports by: the first measure whose change is required, if it is one figure.

    Else it is None, for their headline. But a macro average is refused once a class has come or gone, which
    a requirement on every class is there to show, so then it is micro F1.
    """
    changes = (own.measure for own in requirements if own.contrast and not own.measure.gap)
    of_classes = any(
        r.measure.label == EVERY_CLASS and r.measure.reads == "predictions" for r in requirements
    )
    return next((str(own) for own in changes if own.label != EVERY_CLASS), "micro_f1" if of_classes else None)


def _refuse_free_deferring(report: AnyReport, requirements: Sequence[Requirement]) -> None:
    """A deferred row counts as right, so without a limit on them, deferring every row would pass."""
    limited = (own.measure.name in report.limits_on_deferring and own.limits_bad_side for own in requirements)
    if report.defer_rate > 0 and not any(limited):
        raise InputError(
            f"The rule defers {report.defer_rate:.1%} of the rows, which count as settled rightly, so "
            'deferring more would pass this check too.\nAdd a limit such as "defer_rate <= 0.2".'
        )


def _refuse_free_dropping(report: AnyReport, requirements: Sequence[Requirement]) -> None:
    """Without a floor on what is left, a model that gave no output on its hard rows would pass."""
    facts = report.evidence.facts if isinstance(report, Report) else report.data["facts"]
    dropped = facts.get("dropped", 0) - facts.get("unlabelled", 0)
    floors = (own for own in requirements if not own.contrast and "<" not in own.operator and own.number > 0)
    if dropped <= 0 or any(str(own.measure) == "micro_support" for own in floors):
        return
    unit = report.heading["unit"]
    advice = (
        f"Fill in the outputs, pass {option('missing', 'miss')} to count missing predictions as misses, or "
        'require how much must be left, as in "micro_support >= 5000".'
        if report.heading["task"] != "values"
        else "Give them the value that a failure deserves, or remove them from the input."
    )
    raise InputError(
        f"{option('missing', 'drop')} left out {counted(dropped, unit)} for lack of a model's output, so a "
        f"model that fails on the hard {plural(unit)} would pass this check too.\n{advice}"
    )


def refuse_unguarded(requirements: Sequence[Requirement]) -> None:
    """Refuse, before any data is read, an empty list and a limit on a change that stops no worse model."""
    if not requirements:
        raise InputError(
            'There are no requirements, so nothing would be checked. Give one such as "f1 >= 0.8".'
        )
    on_changes = [requirement for requirement in requirements if requirement.contrast]
    refuse_idle_gates(on_changes, with_baseline=True)


def read_requirements(path: str | os.PathLike[str]) -> tuple[Requirement, ...]:
    """Read the list `require`, at the top of a TOML file or under `[tool.fmeasure]`."""
    name, table = os.fspath(path), read_own_table(path)
    # A mistyped key would silently switch its requirements off, and a setting would silently not apply.
    if table.keys() != {"require"} or not isinstance(texts := table["require"], list):
        other = next((key for key in table if key != "require"), None)
        found = f", not {quoted(other)}.\nA file of settings is for the command's --config" if other else ""
        raise InputError(f'{name} must hold one list, as in require = ["macro_f1 >= 0.8"]{found}.')
    try:
        return parse_requirements(texts)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _of_report(report: AnyReport, requirements: Sequence[Requirement]) -> Iterator[Finding]:
    for requirement in requirements:
        if requirement.contrast:
            how = "--baseline" if on_command_line.get() else "the result of compare"
            raise InputError(f"{quoted(str(requirement))} needs a model to compare with: pass {how}.")
        for part in [report, *(() if requirement.measure.gap else report.groups.values())]:
            for own in _for_each_class(requirement, partial(_every_class, part, set())):
                yield Finding(own, part[own.measure], part.by, part=part)


def _of_comparison(comparison: Comparison, requirements: Sequence[Requirement]) -> Iterator[Finding]:
    # A paired comparison settles its models' classes together, so one's stray answer is a class of all.
    together = comparison.reports.values() if comparison.paired else ()
    of_others = {label for report in together for label in report.present}
    for difference in comparison.values():
        for requirement in requirements:
            yield from _of_difference(difference, requirement, of_others)


def _of_difference(
    difference: Difference, requirement: Requirement, of_others: set[Label]
) -> Iterator[Finding]:
    """The findings for all rows, for each group, and for each group that only the baseline has.

    Rows that the baseline had and the new report lacks may have been the hard ones, so their absence fails.
    """
    model, report = str(difference.name), difference.report
    lost = lost_groups(difference.baseline, report).values()
    if requirement.measure.gap:  # It is one figure of all groups, and the baseline's has no bearing on it.
        for own in _for_each_class(requirement, partial(_every_class, report, of_others)):
            yield Finding(own, UNDEFINED if lost else report[own.measure], {}, model)
        return
    for changes in [difference.changes, *difference.groups.values()]:
        new, is_every = changes.new, requirement.measure.label == EVERY_CLASS
        for own in _for_each_class(requirement, partial(_classes_of_both, changes, of_others)):
            measured = new.of_class(own.measure) if is_every else new[own.measure]
            finding = Finding(own, measured, new.by, model, _change(changes, own), changes)
            yield _withheld_if_unsteady(finding, changes)
    for old in lost:
        measure = requirement.measure
        before = nan if measure.label == EVERY_CLASS or measure.is_total else old.of_class(measure).value
        yield Finding(requirement, UNDEFINED, old.by, model, Change(before, nan, UNDEFINED))


def _withheld_if_unsteady(finding: Finding, changes: Changes) -> Finding:
    """Withhold a bound such as `f1.gain.high` if it passes only because some runs or folds collapsed.

    Those widen the interval by more than they lower the mean, so a worse recipe would pass more easily.
    """
    requirement, old, new, change = finding.requirement, changes.old, finding.measured, finding.baseline
    if not (requirement.contrast and old and change and finding.passed):
        return finding
    # The signature works out a group's headline interval, so it is read only where the mean misses the limit.
    shortfall = requirement.shortfall(finding.estimate.value)
    if shortfall <= 0 or not _OF_TRAINING.search(changes.new.definition["interval"]):
        return finding
    before = old.of_class(requirement.measure)
    width = max(before.high - before.low, 0.01 * abs(before.value))
    if shortfall > width / 2 and new.high - new.low > _UNSTEADY * width:
        reason = "the runs or folds differ far more than the baseline does, so some may have failed"
        withheld = Estimate(change.difference.value, Interval(reason=reason))
        return replace(finding, baseline=change._replace(difference=withheld))
    return finding


def _change(changes: Changes, requirement: Requirement) -> Change:
    measure = requirement.measure
    if measure.is_total and not requirement.contrast and not isinstance(changes, PairedChanges):
        # Totals of different rows have no change, but the new one can still be held to a limit.
        return Change(nan, changes.new.of_class(measure).value, UNDEFINED)
    change, formula, old = changes.of(measure), measure.definition.formula, changes.old
    of_positives = isinstance(formula, ShareFormula) and not formula.negatives
    if of_positives and measure.reads == "predictions" and old and not _has_true_rows(old, measure):
        # Without true rows a perfect model has no value, and fails. So must one with false alarms.
        return change._replace(difference=UNDEFINED)
    return change


def _has_true_rows(report: AnyReport, measure: Measure) -> bool:
    """Whether the class that a measure is about, or any of those that it averages, has a true row."""
    if isinstance(report, Report):
        support = Measure("support", average=measure.average and "micro", label=measure.label)
        return report.of_class(support).value > 0
    label = None if measure.average else measure.label or report.definition.get("positive")
    if label is None or not report.has_class_table:
        return bool(report.true_classes)
    return report.of_class(Measure("support", label=label)).value > 0


def _for_each_class(requirement: Requirement, classes: Callable[[], Iterable[Label]]) -> list[Requirement]:
    """The requirement itself, or for `[*]` one for each class."""
    if requirement.measure.label != EVERY_CLASS:
        return [requirement]
    return [requirement.of_class(str(own)) for own in classes()]


def _classes_of_both(changes: Changes, of_others: set[Label]) -> list[str]:
    """The classes that `[*]` stands for in the new report, and then those of the baseline alone."""
    new, old = changes.new, changes.old
    own = list(map(str, _every_class(new, of_others)))
    if old is None or isinstance(changes, PairedChanges):
        return own
    on_purpose = set(map(str, set(new.excluded) - set(new.unlisted)))
    return own + sorted(old.true_classes - set(own) - on_purpose)


def _every_class(report: AnyReport, of_others: set[Label]) -> list[Label]:
    """Return the classes that `[*]` stands for.

    Left out are those that the user excluded, and those that occur only in other groups or other models.
    """
    skipped, present = set(report.excluded) - set(report.unlisted), set(report.present)
    if report.by and present - skipped:
        skipped |= set(report.classes) - present
    elif not report.by:
        skipped |= of_others - present
    classes = [label for label in report.classes if label not in skipped]
    if not classes:
        raise InputError("A requirement is about every class, and there is none.")
    return classes


def _refuse_lost_classes(report: AnyReport) -> None:
    """A missing column or a mistyped label would leave a true class out of every average."""
    if unmatched := report.heading["columns"].get("unmatched"):
        raise InputError(
            f"The predictions lack the truth's columns {listed(unmatched)}, so those would not be checked.\n"
            f"Add them, or name the columns to check with {option('y_true')}."
        )
    unused = in_order(set(report.classes) - set(report.excluded) - set(report.present))
    if unused and report.unlisted:
        raise InputError(
            f"{option('labels')} names {listed(unused)}, with nothing to score, and lacks "
            f"{listed(report.unlisted)}.\n"
            f"Correct the labels, or leave a class out on purpose with {option('exclude')}."
        )
