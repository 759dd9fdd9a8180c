"""One scenario's runs, and what they show."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal
from zlib import crc32

import numpy as np

import fmeasure as fm
from fmeasure.core.counts import Counts
from fmeasure.inference.paired import p_values
from fmeasure.inference.ratio_influence import ONE_OF_EACH
from fmeasure.measures.binding import bind, class_formula
from fmeasure.measures.measure import Measure
from fmeasure.measures.statistics import ClassStatistic
from studies.designs import Audit, ClassAudit
from studies.worlds import World

TOTALS = ("tp", "fp", "fn", "tn", "alerts", "support", "cost")


@dataclass(frozen=True)
class Scenario:
    """A population, the measures to try on it, and what to try.

    `value` tries one model's intervals, `difference` those of new minus old, and `null` the test and the
    release gate on two equally good models. `held out` tunes a threshold for the first measure in each run.
    `chosen` picks a threshold under each of the requirements in `measures`, and holds it to the population.
    """

    name: str
    world: World | Audit | ClassAudit
    measures: str
    kind: Literal["value", "difference", "null", "held out", "chosen"] = "value"


@dataclass(frozen=True)
class Finding:
    """What the runs show for one measure. Rates are shares of the runs that gave an interval or a p-value.

    `width` is the mean width over the central 95% of the estimates. `rare` says that some class expects fewer
    than five rows, and `ample` that ten or more hits and errors are expected. `flatters` is the share of runs
    in which the lower bound, or for a chosen threshold the number required, lies above the true value.
    """

    measure: str
    withheld: float
    coverage: float
    width: float
    rare: bool
    ample: bool
    rejected: float = np.nan
    gate: float = np.nan
    flatters: float = np.nan
    stratified: bool = False
    clustered: bool = False

    @property
    def misses(self) -> list[str]:
        missed = {
            "coverage": self.coverage < (0.90 if self.rare else 0.93),
            "width": self.ample and self.width > 1.3 and not self.clustered,
            "rejections": self.rejected > 0.055,
            "gate": self.gate > 0.05,
            "withheld": self.stratified and self.withheld > 0.1,
            "requirement": " " in self.measure and self.flatters > 0.05,
        }
        return [name for name, is_so in missed.items() if is_so]


def run(scenario: Scenario, runs: int) -> list[Finding]:
    """All runs are the groups of one call. The true value is that of all their rows together."""
    sample = scenario.world.draw(np.random.default_rng(crc32(scenario.name.encode())), runs)
    if scenario.kind == "held out":
        return _held_out(sample, scenario.measures.split(), runs)
    if scenario.kind == "chosen":
        return [_chosen(sample, requirement, runs) for requirement in scenario.measures.split(", ")]
    if scenario.kind == "value":
        report = whole = fm.evaluate(sample.truth, **{sample.keyword: sample.old}, **sample.options)
        groups, reports = report.groups, [report]
    else:
        models = {sample.keyword: {"old": sample.old, "new": sample.new}}
        comparison = fm.compare(sample.truth, **models, **sample.options)
        reports = comparison.reports.values()
        report, whole, groups = comparison.reports["old"], comparison["new"].changes, comparison["new"].groups
    findings = []
    for measure in scenario.measures.split():
        estimates = [group[measure] for group in groups.values()]
        value, low, high = np.array([(each.value, each.low, each.high) for each in estimates]).T
        truth = whole[measure].value * (_sizes(sample.options) if measure.split("[")[0] in TOTALS else 1)
        tested = {}
        if scenario.kind == "null":
            truth, tested = 0, {"rejected": _rejected(comparison, measure), "gate": _rate(high < 0, high)}
        expected = _expected(report, measure, runs) | {"clustered": "cluster" in sample.options}
        if isinstance(scenario.world, Audit | ClassAudit):
            ample = all(
                _ample_in_heavy_rows(each, measure, runs, scenario.world.by == "truth") for each in reports
            )
            expected |= {"ample": ample, "stratified": scenario.world.strata}
        findings.append(summary(measure, value, low, high, truth, **expected, **tested))
    return findings


def _each_run(sample, runs: int):
    """The truth, the scores and the keywords of each run."""
    options = {name: column for name, column in sample.options.items() if name != "threshold"}
    edges = np.searchsorted(options.pop("by"), np.arange(runs + 1))
    for rows in map(slice, edges[:-1], edges[1:]):
        yield sample.truth[rows], sample.old[rows], {name: column[rows] for name, column in options.items()}


def _counts_at(truth, scores, thresholds) -> Counts:
    negatives, positives = (np.sort(scores[truth == label]) for label in (0, 1))
    tn, fn = (np.searchsorted(own, thresholds) for own in (negatives, positives))
    return Counts(len(positives) - fn, len(negatives) - tn, fn, tn)


def _chosen(sample, requirement: str, runs: int) -> Finding:
    """The other of precision and recall is maximised, which drives the threshold right up to the bound."""
    name, least = requirement.split(".")[0], float(requirement.split()[-1])
    goal = {"maximize": "precision" if name == "recall" else "recall", "require": requirement, "folds": 0}
    thresholds = []
    for truth, scores, options in _each_run(sample, runs):
        with suppress(fm.NoThresholdError):
            thresholds.append(fm.choose_threshold(truth, scores, **goal, **options).threshold)
    reached = class_formula(Measure.parse(name))(_counts_at(*sample.population, thresholds))
    missed, refused = np.count_nonzero(reached < least) / runs, 1 - len(thresholds) / runs
    return Finding(requirement, refused, np.nan, np.nan, rare=False, ample=False, flatters=missed)


def _held_out(sample, measures: list[str], runs: int) -> list[Finding]:
    """The true value is that of the run's own threshold, on the rows of all runs."""
    thresholds, estimates = [], []
    for truth, scores, options in _each_run(sample, runs):
        if truth.sum() > 1:
            point = fm.choose_threshold(truth, scores, maximize=measures[0], **options)
            thresholds.append(point.threshold)
            estimates.append(
                [(each.value, each.low, each.high) for each in map(point.held_out.__getitem__, measures)]
            )
    counts = _counts_at(sample.truth, sample.old, thresholds).map(lambda count: count / runs)
    findings = []
    for measure, columns in zip(measures, np.transpose(estimates, (1, 2, 0)), strict=True):
        formula = class_formula(Measure.parse(measure))
        expected = {"rare": sample.truth.sum() < 5 * runs, "ample": _ample(formula, counts.map(np.mean))}
        findings.append(summary(measure, *columns, formula(counts), **expected))
    return findings


def _ample(formula, counts: Counts) -> bool:
    """Whether a share's part and the rest of it each hold ten rows. An amount has no rest."""
    if formula.share is None:
        return formula(counts) >= 10
    part, whole = formula.share(ONE_OF_EACH)
    return min(np.dot(part > 0, counts), np.dot(whole > part, counts)) >= 10


def summary(measure, value, low, high, truth, **more) -> Finding:
    # A handful of intervals says nothing of a rate.
    given = (low == low) & (np.mean(low == low) >= 0.05)
    central = np.diff(np.nanquantile(value - truth, (0.025, 0.975)))[0]
    width = np.mean((high - low)[given]) / central if given.any() and central else np.nan
    coverage = ((low <= truth) & (truth <= high))[given].mean() if given.any() else np.nan
    return Finding(measure, np.isnan(low).mean(), coverage, width, flatters=np.mean(low > truth), **more)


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
    if not evidence.traits.has_truth:
        return {"rare": False, "ample": report.rows >= 100 * runs}
    tally = evidence.with_units(lambda units: type(units)(units.n, units.n, units.n)).tally
    counts = tally.counts().map(lambda count: count[0] / runs)
    bound = bind(Measure.parse(measure), evidence)
    if isinstance(bound.statistic, ClassStatistic):
        ample = _ample(bound.statistic.formula, counts.of(bound.column))
    elif evidence.traits.unit == "question" or measure == "exact_match":
        ample = report.rows / runs * min(report[measure].value, 1 - report[measure].value) >= 10
    elif evidence.rankings is not None:
        ample = (counts.tp + counts.fn).sum() * min(report[measure].value, 1 - report[measure].value) >= 10
    elif evidence.positive is not None and measure != "accuracy":
        ample = min(counts.tp[evidence.positive], counts.fn.sum()) >= 10
    else:
        ample = min(counts.tp.sum(), max(counts.fn.sum(), counts.fp.sum())) >= 10
    return {"rare": (counts.tp + counts.fn).min() < 4.9, "ample": ample}


def _ample_in_heavy_rows(report, measure: str, runs: int, by_truth: bool) -> bool:
    """Whether hits and errors each add up to ten of the heaviest rows among which such outcomes are drawn."""
    evidence = report.evidence
    tally, statistic, column = evidence.tally, *bind(Measure.parse(measure), evidence)[1:]
    weight, square = (
        np.array(tally.with_units(replace(tally.units, weight=each)).counts())[:, 0]
        for each in (tally.units.weight, tally.units.square)
    )
    drawn_with = [2, 3, 0, 1] if by_truth else [1, 0, 3, 2]
    heaviest = (square + square[drawn_with]) / (weight + weight[drawn_with])
    sides, classes = ([0], [1, 2]), slice(None) if evidence.positive is None else [evidence.positive]
    if isinstance(statistic, ClassStatistic):
        formula, classes = statistic.formula, [column]
        part, whole = formula.share(ONE_OF_EACH) if formula.share else [formula(ONE_OF_EACH)] * 2
        sides = [side for side in (part > 0, whole > part) if side.any()]
    rows = [weight[side][:, classes].sum(axis=0) / heaviest[side][:, classes].max(axis=0) for side in sides]
    return np.min(rows) / runs >= 10
