"""The answer of `check`: a verdict, and a row for each requirement with the figures behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isnan

from fmeasure.core.errors import counted, printable
from fmeasure.core.estimate import Change, Estimate, defined
from fmeasure.core.types import Label
from fmeasure.measures.requirement import Requirement
from fmeasure.render.blocks import Block, Judged, Paragraph, Table, figure, span
from fmeasure.render.flat_metrics import Metric
from fmeasure.render.interactive import PageExtras
from fmeasure.render.long_table import GroupCells, flattened
from fmeasure.results.comparison import Comparison
from fmeasure.results.difference import Changes
from fmeasure.results.paired import PairedChanges
from fmeasure.results.report import AnyReport, Report
from fmeasure.results.report_layout import MOST_ROWS, footer, group_name, interval_name, title
from fmeasure.results.result import PlotKind, Result
from fmeasure.results.rows_needed import advice_on_bound
from fmeasure.results.schema import CheckJson, FindingJson, ResultJson, json_group

FORMAT = 1

_MOST_ADVICE = 3
_BOUND_NAMES = {"value": "", "low": "lower bound", "high": "upper bound"}


@dataclass(frozen=True)
class Finding:
    """How one requirement fares, on all rows or in one group.

    Attributes:
        requirement: The requirement, with `[*]` replaced by one class.
        measured: The checked model's own value of the measure.
        by: The group, or nothing for all rows.
        model: The checked model's name, in a comparison.
        baseline: The old model's value and the change from it, in a comparison.
        part: What the figures were read from: a report or its changes, of all rows or of the group.
    """

    requirement: Requirement
    measured: Estimate
    by: Mapping[str, Label]
    model: str | None = None
    baseline: Change | None = None
    part: AnyReport | Changes | None = field(default=None, repr=False, compare=False)

    @property
    def estimate(self) -> Estimate:
        """What the requirement is about: the model's own value, the change or the gain."""
        if self.baseline is None or not self.requirement.contrast:
            return self.measured
        change = self.baseline.difference
        if self.requirement.contrast == "change" or self.requirement.measure.higher_is_better:
            return change
        # Subtracting from 0, unlike negating, gives no -0.0.
        return Estimate(
            0 - change.value, lambda: change.interval._replace(low=0 - change.high, high=0 - change.low)
        )

    @property
    def value(self) -> float:
        """The figure that was held to the requirement: the estimate's value, or one of its bounds."""
        tested: float = getattr(self.estimate, self.requirement.bound)
        return tested

    @cached_property
    def passed(self) -> bool:
        return bool(self.requirement.holds(self.value))

    @property
    def found(self) -> str:
        """The tested figure, with enough digits to tell it from the limit; or why there is none."""
        value, signed = self.value, bool(self.requirement.contrast)
        if isnan(value):
            reason = "" if isnan(self.estimate.value) else self.estimate.reason
            return f"no interval: {reason}" if reason else "undefined"
        near_limit = 1e-12 < abs(value - self.requirement.number) < 1e-3
        return f"{value:{'+' * signed}.10g}" if near_limit else figure(value, signed=signed)

    @property
    def tested(self) -> str:
        """The tested figure under its name, as in "upper bound of change +0.055"."""
        if isnan(self.value):
            return self.found
        names = _BOUND_NAMES[self.requirement.bound], self.requirement.contrast
        return f"{' of '.join(filter(None, names)) or 'value'} {self.found}"

    def cells(self) -> list[str]:
        """Return the value and its interval, or with a baseline: old, new, the change and its interval."""
        measured = self.measured
        if self.baseline is None:
            return [figure(measured.value), span(measured.low, measured.high)]
        old, _, change = self.baseline
        signed = figure(change.value, signed=True), span(change.low, change.high, signed=True)
        return [figure(old), figure(measured.value), *signed]

    def to_dict(self) -> FindingJson:
        entry: FindingJson = {
            "passed": self.passed,
            "requirement": str(self.requirement),
            "model": self.model,
            "by": json_group(self.by),
            "value": defined(self.value),
            "measured": self.measured.to_dict(),
        }
        if self.baseline is not None:
            entry["old"], entry["new"] = defined(self.baseline.old), defined(self.measured.value)
            entry["change"] = self.baseline.difference.to_dict()
        return entry

    def record(self) -> dict[str, object]:
        """Return the JSON as a row of the long table, with a column for each bound."""
        record: dict[str, object] = {}
        for name, value in self.to_dict().items():
            if name == "by":
                record[name] = GroupCells(json_group(self.by))
            elif isinstance(value, dict):
                record |= {name: value["value"], f"{name}_low": value["low"], f"{name}_high": value["high"]}
            else:
                record[name] = value
        return record


@dataclass(frozen=True, eq=False, repr=False)
class Check(Result):
    """Whether every requirement was met. It is true when it passed, so `assert check(...)` works."""

    result: AnyReport | Comparison
    findings: tuple[Finding, ...]

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.passed]

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        failed = "; ".join(f"{self._name(finding)}: {finding.found}" for finding in self.failures[:10])
        return f"<Check failed: {failed}>" if failed else "<Check passed>"

    def to_dict(self) -> CheckJson:
        findings = [finding.to_dict() for finding in self.findings]
        return {"passed": self.passed, **self._description, "requirements": findings}

    def records(self) -> list[dict[str, object]]:
        return flattened([finding.record() for finding in self.findings])

    def metrics(self) -> list[Metric]:
        verdict = [Metric(("passed",), self.passed), Metric(("failures",), len(self.failures))]
        return [*verdict, *self.result.metrics()]

    def plots(self) -> Mapping[str, PlotKind]:
        return self.result.plots()

    def page_extras(self, show: Sequence[str]) -> PageExtras:
        extras = self.result.page_extras(show)
        return replace(extras, lead=[self._verdict, *extras.lead])

    @property
    def _verdict(self) -> Judged:
        failed, total = len(self.failures), counted(len(self.findings), "requirement")
        return Judged(
            f"Failed: {failed:,} of {total} not met." if failed else f"Passed: {total} met.", not failed
        )

    def blocks(self) -> list[Block]:
        description = self._description
        # The verdict is the heading, since it is all that most readers of a pull request want.
        return [
            Paragraph(self._verdict, "title"),
            self._table(),
            *(Paragraph(line) for line in map(self._advice, self.failures[:_MOST_ADVICE]) if line),
            replace(title(description), role="text"),
            *footer(description),
        ]

    def to_junit(self) -> str:
        """Return JUnit XML with a test case for each finding, which holds its figures, and with the notes."""
        from xml.etree.ElementTree import Element, SubElement, indent, tostring

        totals = {"tests": str(len(self.findings)), "failures": str(len(self.failures)), "errors": "0"}
        root = Element("testsuites", totals)
        suite = SubElement(root, "testsuite", totals, name="fmeasure")
        header = self._figure_names
        for finding in self.findings:
            name = printable(self._name(finding))
            case = SubElement(suite, "testcase", classname="fmeasure.check", name=name)
            cells = zip(header, finding.cells(), strict=True)
            figures = ", ".join(f"{what} {cell}" for what, cell in cells if cell)
            if finding.passed:
                SubElement(case, "system-out").text = figures
            else:
                # Some readers show only the attribute, and others only the element's text.
                failure = SubElement(case, "failure", message=f"found {finding.found}")
                failure.text = f"{name} is not met: found {finding.found}\n{figures}"
        if notes := self.result.notes:
            SubElement(suite, "system-out").text = "\n".join(map(printable, notes))
        indent(root)
        return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode")

    @property
    def _description(self) -> ResultJson:
        """What was checked, in the keys that every result's JSON has."""
        result = self.result
        return {
            "format": FORMAT,
            "signature": result.signature,
            **result.heading,
            "notes": list(result.notes),
        }

    @property
    def _figure_names(self) -> list[str]:
        """The header over `Finding.cells`."""
        names = ["old", "new", "change"] if isinstance(self.result, Comparison) else ["value"]
        return [*names, interval_name(self.result.heading["level"])]

    def _table(self) -> Table:
        shown = sorted(self.findings, key=lambda finding: finding.passed)[:MOST_ROWS]
        header = ["result", "requirement", *self._figure_names]
        rows = [
            [Judged("pass" if one.passed else "FAIL", one.passed), self._name(one), *one.cells()]
            for one in shown
        ]
        if any(map(_needs_explaining, shown)):
            header.append("tested")
            rows = [[*row, finding.tested] for row, finding in zip(rows, shown, strict=True)]
        captions = []
        if isinstance(self.result, Comparison):
            models = ", ".join(map(str, self.result))
            captions.append(f"{models} against {self.result.baseline}. Each interval is that of the change.")
        if len(self.findings) > MOST_ROWS:
            captions.append(f"The first {MOST_ROWS}, failures first:")
        return Table(header, rows, names=2, caption=" ".join(captions))

    def _advice(self, finding: Finding) -> str:
        """What would settle a failed bound, where the rows behind it are at hand."""
        part = finding.part
        if isinstance(part, PairedChanges) and (pair := part.fixed_pair):
            old, new = pair
        elif isinstance(part, Report) and len(part.evidence.runs) == 1:
            old, new = None, part.evidence
        else:
            return ""
        advice = advice_on_bound(finding.requirement, finding.estimate.value, new, old)
        return advice and f"{self._name(finding)}: {advice}"

    def _name(self, finding: Finding) -> str:
        several = isinstance(self.result, Comparison) and len(self.result) > 1
        where = f" where {', '.join(finding.by)} = {group_name(finding.by)}" if finding.by else ""
        return f"{finding.model}: " * several + f"{finding.requirement}{where}"


def _needs_explaining(finding: Finding) -> bool:
    """Whether the tested figure is not plainly in the row: a bound, a gain, a near miss or none at all."""
    requirement = finding.requirement
    return (
        requirement.bound != "value" or requirement.contrast == "gain" or finding.found not in finding.cells()
    )
