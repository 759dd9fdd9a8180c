"""One scenario's runs, and what they show."""

from dataclasses import dataclass
from typing import Literal
from zlib import crc32

import numpy as np

import fmeasure as fm
from fmeasure.core.counts import Counts
from fmeasure.inference.paired import p_values
from fmeasure.measures.binding import bind, class_formula
from fmeasure.measures.measure import Measure
from fmeasure.measures.statistics import ClassStatistic
from studies.worlds import World

TOTALS = ("tp", "fp", "fn", "tn", "alerts", "support", "cost")


@dataclass(frozen=True)
class Scenario:
    """A population, the measures to try on it, and what to try.

    `value` tries one model's intervals, `difference` those of new minus old, and `null` the test and the
    release gate on two equally good models. `held out` tunes a threshold for the first measure in each run.
    """

    name: str
    world: World
    measures: str
    kind: Literal["value", "difference", "null", "held out"] = "value"


@dataclass(frozen=True)
class Finding:
    """What the runs show for one measure. Rates are shares of the runs that gave an interval or a p-value.

    `width` is the mean width over the central 95% of the estimates. `rare` says that some class expects fewer
    than five rows, and `ample` that ten or more hits and errors are expected.
    """

    measure: str
    withheld: float
    coverage: float
    width: float
    rare: bool
    ample: bool
    rejected: float = np.nan
    gate: float = np.nan

    @property
    def misses(self) -> list[str]:
        missed = {
            "coverage": self.coverage < (0.90 if self.rare else 0.93),
            "width": self.ample and self.width > 1.3,
            "rejections": self.rejected > 0.055,
            "gate": self.gate > 0.05,
        }
        return [name for name, is_so in missed.items() if is_so]


def run(scenario: Scenario, runs: int) -> list[Finding]:
    """All runs are the groups of one call. The true value is that of all their rows together."""
    sample = scenario.world.draw(np.random.default_rng(crc32(scenario.name.encode())), runs)
    if scenario.kind == "held out":
        return _held_out(sample, scenario.measures.split(), runs)
    if scenario.kind == "value":
        report = whole = fm.evaluate(sample.truth, **{sample.keyword: sample.old}, **sample.options)
        groups = report.groups
    else:
        models = {sample.keyword: {"old": sample.old, "new": sample.new}}
        comparison = fm.compare(sample.truth, **models, **sample.options)
        report, whole, groups = comparison.reports["old"], comparison["new"].changes, comparison["new"].groups
    findings = []
    for measure in scenario.measures.split():
        estimates = [group[measure] for group in groups.values()]
        value, low, high = np.array([(each.value, each.low, each.high) for each in estimates]).T
        truth = whole[measure].value * (_sizes(sample.options) if measure.split("[")[0] in TOTALS else 1)
        tested = {}
        if scenario.kind == "null":
            truth, tested = 0, {"rejected": _rejected(comparison, measure), "gate": _rate(high < 0, high)}
        findings.append(
            summary(measure, value, low, high, truth, **_expected(report, measure, runs), **tested)
        )
    return findings


def _held_out(sample, measures: list[str], runs: int) -> list[Finding]:
    """The true value is that of the run's own threshold, on the rows of all runs."""
    options = dict(sample.options)
    edges = np.searchsorted(options.pop("by"), np.arange(runs + 1))
    thresholds, estimates = [], []
    for rows in map(slice, edges[:-1], edges[1:]):
        if sample.truth[rows].sum() > 1:
            own = {name: column[rows] for name, column in options.items()}
            point = fm.choose_threshold(sample.truth[rows], sample.old[rows], maximize=measures[0], **own)
            thresholds.append(point.threshold)
            estimates.append(
                [(each.value, each.low, each.high) for each in map(point.held_out.__getitem__, measures)]
            )
    negatives, positives = (np.sort(sample.old[sample.truth == label]) for label in (0, 1))
    tn, fn = (np.searchsorted(scores, thresholds) for scores in (negatives, positives))
    counts = Counts(len(positives) - fn, len(negatives) - tn, fn, tn).map(lambda count: count / runs)
    findings = []
    for measure, columns in zip(measures, np.transpose(estimates, (1, 2, 0)), strict=True):
        formula = class_formula(Measure.parse(measure))
        expected = {"rare": len(positives) < 5 * runs, "ample": _ample(formula, counts.map(np.mean))}
        findings.append(summary(measure, *columns, formula(counts), **expected))
    return findings


def _ample(formula, counts: Counts) -> bool:
    """Whether a share's part and the rest of it each hold ten rows. An amount has no rest."""
    if formula.share is None:
        return formula(counts) >= 10
    part, whole = formula.share(Counts(*np.eye(4)))
    return min(np.dot(part > 0, counts), np.dot(whole > part, counts)) >= 10


def summary(measure, value, low, high, truth, **more) -> Finding:
    # A handful of intervals says nothing of a rate.
    given = (low == low) & (np.mean(low == low) >= 0.05)
    central = np.diff(np.nanquantile(value - truth, (0.025, 0.975)))[0]
    width = np.mean((high - low)[given]) / central if given.any() and central else np.nan
    coverage = ((low <= truth) & (truth <= high))[given].mean() if given.any() else np.nan
    return Finding(measure, np.isnan(low).mean(), coverage, width, **more)


def _sizes(options):
    """Each run's share of a total: that of its clusters or, without any, of its weight."""
    sizes = np.bincount(options["by"], options.get("sample_weight"))
    return 1 / len(sizes) if "cluster" in options else sizes / sizes.sum()


def _rate(happened, known) -> float:
    return happened[known == known].mean() if (known == known).any() else np.nan


def _rejected(comparison, measure: str) -> float:
    """`compare` tests all groups as one, so this calls its test on the groups."""
    old, new = (report.grouped for report in comparison.reports.values())
    bound = bind(Measure.parse(measure), new)
    p = p_values(bound.statistic, old, new)[0][:, bound.column]
    return _rate(p <= 0.05, p)


def _expected(report, measure: str, runs: int) -> dict[str, bool]:
    """Whether a class is rare, and whether the hits and errors that the measure reads are ample, in rows."""
    evidence = report.evidence
    tally = evidence.with_units(lambda units: type(units)(units.n, units.n, units.n)).tally
    counts = tally.counts().map(lambda count: count[0] / runs)
    bound = bind(Measure.parse(measure), evidence)
    if isinstance(bound.statistic, ClassStatistic):
        ample = _ample(bound.statistic.formula, counts.of(bound.column))
    elif evidence.rankings is not None:
        ample = (counts.tp + counts.fn).sum() * min(report[measure].value, 1 - report[measure].value) >= 10
    elif evidence.positive is not None and measure != "accuracy":
        ample = min(counts.tp[evidence.positive], counts.fn.sum()) >= 10
    else:
        ample = min(counts.tp.sum(), max(counts.fn.sum(), counts.fp.sum())) >= 10
    return {"rare": (counts.tp + counts.fn).min() < 4.9, "ample": ample}
