"""May this model be released?"""

import os
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fmeasure.core.errors import InputError, option, quoted
from fmeasure.measures.binding import bind
from fmeasure.measures.measure import EVERY_CLASS, Measure
from fmeasure.measures.requirement import Requirement, parse_requirements
from fmeasure.reports.check import Check, Finding
from fmeasure.reports.comparison import Comparison, Difference
from fmeasure.reports.report import Report
from fmeasure.reports.saved import SavedReport


def check(
    result: Report | SavedReport | Comparison,
    requirements: str | os.PathLike[str] | Iterable[str | Requirement],
) -> Check:
    """Hold a report, or each new model of a comparison, to requirements: as a whole and in every group.

    An undefined value or a withheld bound fails. An unknown measure or class is an `InputError`.
    `requirements` is one text, several, or the path of a TOML file with a list named `require`.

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
    refuse_none(wanted)
    if isinstance(result, Comparison):
        models = [(difference.report, difference) for difference in result.values()]
        findings = [found for model in models for one in wanted for found in _findings(one, *model)]
    elif isinstance(result, Report | SavedReport):
        findings = [found for one in wanted for found in _findings(one, result, None)]
    else:
        raise InputError(f"check takes the result of evaluate or compare, not a {type(result).__name__}.")
    return Check(result, tuple(findings))


def refuse_none(requirements: Sequence[Requirement]) -> None:
    if not requirements:
        raise InputError(
            'There are no requirements, so nothing would be checked. Give one such as "f1 >= 0.8".'
        )


def read_requirements(path: str | os.PathLike[str]) -> tuple[Requirement, ...]:
    """The list `require`, at the top of a TOML file or under `[tool.fmeasure]`."""
    name = os.fspath(path)
    try:
        table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{name} is not TOML in UTF-8: {error}.") from None
    if "require" not in table and isinstance(table.get("tool"), dict):
        table = table["tool"].get("fmeasure", {})
    # A mistyped key would silently switch its requirements off.
    if not isinstance(table, dict) or table.keys() != {"require"} or not isinstance(table["require"], list):
        unknown = [key for key in table if key != "require"] if isinstance(table, dict) else []
        found = f", not {quoted(unknown[0])}" if unknown else ""
        raise InputError(f'{name} must hold one list, as in require = ["macro_f1 >= 0.8"]{found}.')
    try:
        return parse_requirements(table["require"])
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _findings(
    requirement: Requirement, report: Report | SavedReport, difference: Difference | None
) -> Iterator[Finding]:
    if requirement.change and difference is None:
        how = "--baseline" if "--" in option("baseline") else "the result of compare"
        raise InputError(f"{quoted(str(requirement))} needs a model to compare with: pass {how}.")
    model = None if difference is None else str(difference.name)
    parts: list[tuple[Any, Report | SavedReport]] = [(None, report), *report.groups.items()]
    for name, part in parts:
        values: Any = part
        if difference is not None and requirement.change:
            values = difference.changes if part is report else difference.groups[name]
        for measure in _measures(requirement.measure, part, whole=part is report):
            if part is report and isinstance(report, Report):
                requirement.check_range(bind(measure, report.evidence).statistic.bounds)
            yield Finding(replace(requirement, measure=measure), values[measure], part.by, model)


def _measures(measure: Measure, report: Report | SavedReport, *, whole: bool) -> list[Measure]:
    """For `[*]`, the measure of every class that is not excluded; in a group, of those that it has."""
    if measure.label != EVERY_CLASS:
        return [measure]
    excluded = set(report.excluded)
    classes = [label for label in (report.classes if whole else report.present) if label not in excluded]
    if whole and not classes:
        raise InputError(f"{measure} is about every class, and there is none.")
    return [replace(measure, label=str(label)) for label in classes]
