"""May this model be released?"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import nan

from fmeasure.core.coded import in_order
from fmeasure.core.errors import InputError, listed, on_command_line, option, quoted
from fmeasure.core.toml_file import read_own_table
from fmeasure.core.types import Label
from fmeasure.measures.costs import measures_against_deferring
from fmeasure.measures.counts import ShareFormula
from fmeasure.measures.measure import EVERY_CLASS, Measure
from fmeasure.measures.requirement import Requirement, parse_requirements, refuse_idle_gates
from fmeasure.results.check import Baseline, Check, Finding
from fmeasure.results.comparison import Comparison, UnpairedComparison
from fmeasure.results.difference import Difference, defer_rate
from fmeasure.results.report import Report
from fmeasure.results.saved import SavedReport
from fmeasure.results.unpaired import UNDEFINED, EitherReport, has_true_rows, of_class


def check(
    result: Report | SavedReport | Comparison,
    requirements: str | os.PathLike[str] | Iterable[str | Requirement],
    *,
    baseline: Report | SavedReport | None = None,
) -> Check:
    """Hold a report, or each new model of a comparison, to requirements: as a whole and in every group.

    An undefined value or a withheld bound fails. An unknown measure or class is an `InputError`, and so is a
    requirement that the worst model would meet, such as "cost.change >= 0".
    `requirements` is one text, several, or the path of a TOML file with a list named `require`.
    `baseline` is an earlier report on other rows, for `.change` and `.gain` to be measured from.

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
    if not isinstance(result, Report | SavedReport | Comparison):
        raise InputError(f"check takes the result of evaluate or compare, not a {type(result).__name__}.")
    if baseline is not None:
        if isinstance(result, Comparison) or not isinstance(baseline, Report | SavedReport):
            raise InputError("baseline is a report to hold another report against. Pass one in both places.")
        result = UnpairedComparison({"baseline": baseline, "new": result}, None)
    findings: list[Finding] = []
    reports = []
    # A paired comparison settles its models' classes together, so one's stray answer is a class of all.
    together = result.reports.values() if isinstance(result, Comparison) and result.paired else ()
    of_others = {label for report in together for label in report.present}
    for model in result.values() if isinstance(result, Comparison) else [result]:
        report, difference = (model.report, model) if isinstance(model, Difference) else (model, None)
        _refuse_lost_classes(report)
        reports.append(report)
        findings += [found for one in wanted for found in _findings(one, report, difference, of_others)]
    verdict = Check(result, tuple(findings))
    if verdict.passed:
        # Even "f1 <= 1" fails where F1 is undefined, and then that failure is the more useful answer.
        refuse_idle_gates(wanted, with_baseline=isinstance(result, Comparison))
        for report in reports:
            _refuse_free_deferring(report, wanted)
    return verdict


def _refuse_free_deferring(report: Report | SavedReport, requirements: Sequence[Requirement]) -> None:
    """A deferred row counts as right, so without a limit on them, deferring every row would pass."""
    limiting = measures_against_deferring(report.evidence if isinstance(report, Report) else None)
    limited = any(own.measure.name in limiting and own.limits_bad_side for own in requirements)
    if defer_rate(report) > 0 and not limited:
        raise InputError(
            f"The rule defers {defer_rate(report):.1%} of the rows, which count as settled rightly, so "
            'deferring more would pass this check too.\nAdd a limit such as "defer_rate <= 0.2".'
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


def _findings(
    requirement: Requirement,
    report: EitherReport,
    difference: Difference[EitherReport] | None,
    of_others: set[Label],
) -> Iterator[Finding]:
    if requirement.contrast and difference is None:
        how = "--baseline" if on_command_line.get() else "the result of compare"
        raise InputError(f"{quoted(str(requirement))} needs a model to compare with: pass {how}.")
    model = None if difference is None else str(difference.name)
    if requirement.measure.gap:  # It is one figure of all groups, and the baseline's has no bearing on it.
        difference = None
    for name, part in [(None, report), *(() if requirement.measure.gap else report.groups.items())]:
        measures = [requirement.measure]
        if requirement.measure.label == EVERY_CLASS:
            classes = _every_class(part, of_others)
            measures = [replace(requirement.measure, label=str(label)) for label in classes]
        for measure in measures:
            baseline = None if difference is None else _baseline(difference, measure, part is report, name)
            yield Finding(replace(requirement, measure=measure), part[measure], part.by, model, baseline)


def _baseline(difference: Difference[EitherReport], measure: Measure, whole: bool, group: Label) -> Baseline:
    """Return the old value and the change, on all rows or else in one group."""
    old = difference.baseline
    if not (whole or group in old.groups):
        return Baseline(nan, UNDEFINED)
    old, changes = (old, difference.changes) if whole else (old.groups[group], difference.groups[group])
    formula, before = measure.definition.formula, of_class(old, measure).value
    of_positives = isinstance(formula, ShareFormula) and not formula.negatives
    if of_positives and measure.reads == "predictions" and not has_true_rows(old, measure):
        # Without true rows a perfect model has no value, and fails. So must one with false alarms.
        return Baseline(before, UNDEFINED)
    return Baseline(before, changes[measure])


def _every_class(report: EitherReport, of_others: set[Label]) -> list[Label]:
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


def _refuse_lost_classes(report: Report | SavedReport) -> None:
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
