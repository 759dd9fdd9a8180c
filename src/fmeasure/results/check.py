"""The answer of `check`."""

from collections.abc import Mapping
from dataclasses import dataclass

from fmeasure.core.errors import counted, printable
from fmeasure.core.estimate import Estimate, defined
from fmeasure.core.types import Label
from fmeasure.measures.requirement import Requirement
from fmeasure.render.blocks import Block, Paragraph, Table, figure
from fmeasure.render.long_table import GroupCells, flattened
from fmeasure.render.plots import Slider
from fmeasure.results.comparison import Comparison
from fmeasure.results.report import Report
from fmeasure.results.report_layout import MOST_ROWS, footer, group_name, title
from fmeasure.results.result import PlotKind, Result
from fmeasure.results.saved import SavedReport
from fmeasure.results.schema import CheckJson, FindingJson, json_group

FORMAT = 1


@dataclass(frozen=True)
class Finding:
    """One requirement on one measure, for the whole (`by` is empty) or for one group."""

    requirement: Requirement
    estimate: Estimate
    by: Mapping[str, Label]
    model: str | None = None

    @property
    def value(self) -> float:
        """The figure that was held to the requirement: the value, or one of its bounds."""
        found: float = getattr(self.estimate, self.requirement.bound)
        return found

    @property
    def passed(self) -> bool:
        return bool(self.requirement.holds(self.value))

    @property
    def found(self) -> str:
        """The figure, with enough digits to tell it from the requirement's number; or why there is none."""
        value, number = self.value, self.requirement.number
        if value != value:
            withheld = self.estimate.value == self.estimate.value and self.estimate.reason
            return f"no interval: {withheld}" if withheld else "undefined"
        signed = self.requirement.change
        close = 1e-12 < abs(value - number) < 1e-3
        return f"{value:{'+' * signed}.10g}" if close else figure(value, signed=signed)


@dataclass(frozen=True, eq=False, repr=False)
class Check(Result):
    """Whether every requirement was met. It is true when it passed, so `assert check(...)` works."""

    result: Report | SavedReport | Comparison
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
        findings: list[FindingJson] = [
            {
                "requirement": str(found.requirement),
                "model": found.model,
                "by": json_group(found.by),
                "value": defined(found.value),
                "passed": found.passed,
            }
            for found in self.findings
        ]
        result = self.result
        return {
            "format": FORMAT,
            "signature": result.signature,
            **result.heading,
            "passed": self.passed,
            "requirements": findings,
            "notes": list(result.notes),
        }

    def records(self) -> list[dict[str, object]]:
        records = [dict(finding) for finding in self.to_dict()["requirements"]]
        for record, finding in zip(records, self.findings, strict=True):
            del record["by"]
            record["group"] = GroupCells(json_group(finding.by))
        return flattened(records)

    def plots(self) -> Mapping[str, PlotKind]:
        return self.result.plots()

    def slider(self) -> Slider | None:
        return self.result.slider()

    def blocks(self) -> list[Block]:
        data, failed, total = self.to_dict(), len(self.failures), counted(len(self.findings), "requirement")
        ordered = sorted(self.findings, key=lambda finding: finding.passed)[:MOST_ROWS]
        rows = [["pass" if found.passed else "FAIL", self._name(found), found.found] for found in ordered]
        caption = f"The first {MOST_ROWS}, failures first:" if len(self.findings) > MOST_ROWS else ""
        return [
            title(data),
            Paragraph(
                f"Failed: {failed:,} of {total} not met." if failed else f"Passed: {total} met.", "answer"
            ),
            Table(["result", "requirement", "found"], rows, names=2, caption=caption),
            *footer(data),
        ]

    def to_junit(self) -> str:
        """JUnit XML with a test case for each finding."""
        from xml.etree.ElementTree import Element, SubElement, indent, tostring

        totals = {"tests": str(len(self.findings)), "failures": str(len(self.failures)), "errors": "0"}
        root = Element("testsuites", totals)
        suite = SubElement(root, "testsuite", totals, name="fmeasure")
        for finding in self.findings:
            case = SubElement(
                suite, "testcase", classname="fmeasure.check", name=printable(self._name(finding))
            )
            if not finding.passed:
                SubElement(case, "failure", message=f"found {finding.found}")
        indent(root)
        return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode")

    def _name(self, finding: Finding) -> str:
        several = isinstance(self.result, Comparison) and len(self.result) > 1
        where = f" where {', '.join(finding.by)} = {group_name(finding.by)}" if finding.by else ""
        return f"{finding.model}: " * several + f"{finding.requirement}{where}"
