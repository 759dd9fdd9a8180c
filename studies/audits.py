"""Audits on populations whose truth is known: coverage, labels saved, judges, and the power of a plan.

python -m studies.audits [populations] [real] [pairs] [judges] [power]
"""

import sys
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np
from scipy.special import expit, logit, softmax

import fmeasure as fm
from fmeasure.audits.census import Census
from fmeasure.audits.outputs import decided
from fmeasure.inference.paired import p_values
from fmeasure.measures.binding import bind
from fmeasure.measures.measure import Measure
from fmeasure.results.estimates import intervals_of
from fmeasure.verbs.sample import planned

DATA = Path(__file__).parents[2] / "shared" / "data"
THREE = ("precision", "recall", "f1")


@dataclass(frozen=True)
class Binary:
    """Normal evidence, that of the positives `apart` higher, but for the share `hidden` of them.

    The model flags a calibrated probability of 0.3 or more. Overconfident scores have three times its log-
    odds, and flat ones a tenth of its distance from the threshold in log-odds.
    """

    prevalence: float
    scores: str = "calibrated"
    apart: float = 2.5
    hidden: float = 0.0

    def __str__(self):
        kind = f"{self.hidden:.0%} look negative" if self.hidden else self.scores
        return f"{self.prevalence:.1%}, {kind}, {self.apart:g} apart"

    def rows(self, rng, size):
        truth = rng.random(size) < self.prevalence
        evidence = self.apart * (truth & (rng.random(size) >= self.hidden)) + rng.standard_normal(size)
        odds = self.apart * (evidence - self.apart / 2) + logit(self.prevalence)
        cut = logit(0.3)
        odds, cut = {"overconfident": (3 * odds, 3 * cut), "flat": ((odds - cut) / 10, 0.0)}.get(
            self.scores, (odds, cut)
        )
        return truth.astype(np.int8), {"y_score": expit(odds)}, {"threshold": float(expit(cut))}


@dataclass(frozen=True)
class Classes:
    """Classes whose shares fall as 1 / rank, with calibrated scores that are then raised to a `power`."""

    classes: int
    power: float = 1.0

    def __str__(self):
        return f"{self.classes} classes, {'calibrated' if self.power == 1 else 'overconfident'}"

    def rows(self, rng, size):
        size, shares = size // 5, 1 / np.arange(1, self.classes + 1)
        truth = rng.choice(self.classes, size, p=shares / shares.sum())
        evidence = rng.standard_normal((size, self.classes)) + 2.5 * np.eye(self.classes)[truth]
        return truth, {"y_score": softmax(self.power * (2.5 * evidence + np.log(shares)), axis=1)}, {}


POPULATIONS = [
    *(
        Binary(share, kind)
        for kind in ("calibrated", "overconfident", "flat")
        for share in (0.001, 0.01, 0.05, 0.2)
    ),
    *(Binary(share, apart=apart) for apart in (2.0, 3.5) for share in (0.002, 0.01)),
    *(Binary(share, hidden=0.3) for share in (0.002, 0.01, 0.05)),
    *(Classes(classes) for classes in (3, 8, 20)),
    *(Classes(classes, 3.0) for classes in (5, 20)),
]


def bounds(report, measure):
    """The lower and the upper bound in each group of a report."""
    bound = bind(Measure.parse(measure), report.grouped)
    found = intervals_of(bound, report.grouped)
    return found.low[:, bound.column], found.high[:, bound.column]


def covered(low, high, truth):
    """The share of runs whose interval holds the truth. One that is withheld does not."""
    return float(np.mean((low <= truth + 1e-12) & (truth - 1e-12 <= high)))


def drawn_runs(outputs, options, n, runs, rng):
    """The rows of many samples of one design, and the keywords that describe them as groups of one call.

    The design does not depend on the seed, so it is planned once.
    """
    found = planned(outputs.get("y_pred"), outputs.get("y_score"), n, None, options)
    pieces, plan = found.pieces, found.allocation

    def strata_of_rows(_, rows):
        census, cell = Census.of(decided(pieces.job.task, rows, pieces.job.settings), None)
        return found.strata.of_cells(census)[cell]

    stratum = np.concatenate(list(pieces.map(strata_of_rows).values()))
    members = [np.flatnonzero(stratum == own) for own in range(len(plan.drawn))]
    pairs = list(zip(members, plan.drawn, strict=True))
    rows = np.concatenate([rng.choice(own, size, replace=False) for _ in range(runs) for own, size in pairs])
    weight = np.repeat([len(own) / size for own, size in pairs], plan.drawn)
    run = np.repeat(np.arange(runs), n)
    strata = np.tile(np.repeat(np.arange(len(pairs)), plan.drawn), runs) + len(pairs) * run
    return rows, {"by": run, "sample_weight": np.tile(weight, runs), "strata": strata}, plan


def uniform_width(truth, predicted, measure, n, rng, runs=200, **options):
    """The mean width from n uniform rows. A withheld interval counts as the whole range."""
    table, counts = _pairs(truth, predicted)
    drawn = rng.multinomial(n, counts / counts.sum(), runs)
    run, kind = np.nonzero(drawn)
    true, pred = table[kind].T
    low, high = bounds(fm.evaluate(true, pred, count=drawn[run, kind], by=run, **options), measure)
    return float(np.nan_to_num(high - low, nan=1).mean())


def _pairs(truth, predicted):
    size = int(max(truth.max(), predicted.max())) + 1
    counts = np.bincount(truth.astype(np.int64) * size + predicted)
    return np.column_stack(np.divmod(np.flatnonzero(counts), size)), counts[counts > 0]


def audit(name, truth, outputs, options, n=500, runs=1000):
    """Coverage of the three measures, F1's mean and expected width, and the uniform labels for that width."""
    rng = np.random.default_rng(crc32(name.encode()))
    rows, design, plan = drawn_runs(outputs, options, n, runs, rng)
    scores, task = outputs.get("y_score"), {key: options[key] for key in options.keys() & {"task"}}
    if scores is None:
        predicted = outputs["y_pred"]
    else:
        predicted = 1 * (scores >= options["threshold"]) if "threshold" in options else scores.argmax(axis=1)
    whole = fm.evaluate(truth, predicted, **task)
    report = fm.evaluate(truth[rows], predicted[rows], sampled_by="prediction", **design, **task)
    measures = [whole.headline.removesuffix("f1") + name for name in THREE]
    coverage = [covered(*bounds(report, measure), whole[measure].value) for measure in measures]
    low, high = bounds(report, whole.headline)
    width, uniform = float(np.nan_to_num(high - low, nan=1).mean()), float(n)
    for _ in range(5):  # A width falls about as the root of the rows, or more slowly.
        uniform *= (uniform_width(truth, predicted, whole.headline, round(uniform), rng, **task) / width) ** 2
    return {
        "f1": whole[whole.headline].value,
        "coverage": coverage,
        "width": width,
        "expected": plan.width,
        "saving": uniform / n,
    }


def _show(name, found):
    coverage = " | ".join(f"{share:.1%}" for share in found["coverage"])
    figures = f"{found['width']:.2f} | {found['expected']:.2f} | {found['saving']:.1f}x"
    print(f"| {name} | {found['f1']:.2f} | {coverage} | {figures} |", flush=True)


def populations():
    for world in POPULATIONS:
        rows = world.rows(np.random.default_rng(crc32(str(world).encode())), 1_000_000)
        _show(world, audit(str(world), *rows))


def real():
    """Published predictions, with their labels hidden from the draw."""
    import pandas as pd

    gold, scores = (
        pd.read_csv(DATA / "ecg_multilabel" / f"{name}.csv") for name in ("gold_standard", "dnn_scores")
    )
    truth, scores = gold.to_numpy()[:, -6:].ravel(), scores.to_numpy()[:, -6:].ravel()
    _show(
        "ECG findings, scores, 200 of 4,962",
        audit("ecg", truth, {"y_score": scores}, {"threshold": 0.3}, 200),
    )
    for system in ("florian", "hammerton"):
        tags = [
            (DATA / "conll2003_systems" / name).read_text().splitlines()
            for name in ("gold.iob1", f"{system}.tags")
        ]
        truth, predicted = (
            np.array([tag.endswith("MISC") for tag in own if tag.strip()]) * 1 for own in tags
        )
        _show(
            f"CoNLL MISC tokens, {system}, 500 of {len(truth):,}",
            audit(system, truth, {"y_pred": predicted}, {}),
        )


def pair(prevalence, runs=300, size=200_000):
    """Coverage and width of a difference in F1 from real sheets, and the width from as many uniform rows."""
    rng = np.random.default_rng(1)
    truth, shared = (rng.random(size) < prevalence) * 1, rng.standard_normal(size)
    models = {}
    for name, apart in (("old", 2.5), ("new", 2.7)):
        evidence = apart * truth + 0.95 * shared + 0.31 * rng.standard_normal(size)
        models[name] = 1 * (apart * (evidence - apart / 2) + logit(prevalence) >= logit(0.3))

    def change(rows, **design):
        return fm.compare(truth[rows], {name: own[rows] for name, own in models.items()}, **design)[
            "new"
        ].difference

    sheets = (fm.sample(models, n=500, seed=seed) for seed in range(runs))
    found = [change(own.rows, sample_weight=own.weight, strata=own.stratum) for own in sheets]
    low, high = np.array([(own.low, own.high) for own in found]).T
    uniform = [change(rng.choice(size, 500)) for _ in range(50)]
    width = np.nanmean([own.high - own.low for own in uniform])
    return covered(low, high, change(slice(None)).value), float(np.mean(high - low)), float(width)


def pairs():
    for prevalence in (0.01, 0.05, 0.2):
        print("| {:.0%} | {:.1%} | {:.3f} | {:.3f} |".format(prevalence, *pair(prevalence)), flush=True)


def judged(right, prevalence=0.3, labels=200, classes=2, runs=1000, size=5000):
    """The coverage of `missing="estimate"` beside a judge, and its width over that of the labels alone.

    The model is right on 85% of the rows. Each run has new rows, and the truth is that of their source.
    """
    rng = np.random.default_rng(2)
    shares = [1 - prevalence, prevalence] if classes == 2 else np.full(classes, 1 / classes)
    truth = rng.choice(classes, runs * size, p=shares).astype(np.int8)

    def answers(chance):
        wrong = (truth + rng.integers(1, classes, len(truth), dtype=np.int8)) % classes
        return np.where(rng.random(len(truth), np.float32) < chance, truth, wrong)

    predicted, verdict = answers(0.85), answers(right)
    run, place = np.divmod(np.arange(len(truth)), size)
    keys = np.ravel_multi_index(
        (run, np.where(place < labels, truth, classes), predicted, verdict),
        shape := (runs, classes + 1, classes, classes),
    )
    counts = np.bincount(keys)
    group, human, said, judge = np.unravel_index(np.flatnonzero(counts), shape)
    columns, whole = {"count": counts[counts > 0], "by": group}, fm.evaluate(truth, predicted)
    human = np.where(human < classes, human, np.nan)
    report = fm.evaluate(human, said, missing="estimate", strata=judge, **columns)
    alone = fm.evaluate(human, said, missing="drop", **columns)
    measures = [whole.headline.removesuffix("f1") + name for name in THREE]
    widths = [np.mean(np.diff(bounds(own, whole.headline), axis=0)) for own in (report, alone)]
    return [covered(*bounds(report, own), whole[own].value) for own in measures], float(widths[0] / widths[1])


def judges():
    cases = [(right, share, 200, 2) for share in (0.5, 0.3, 0.1) for right in (0.95, 0.85, 0.5)]
    for right, share, labels, classes in [
        *cases,
        (0.95, 0.3, 2500, 2),
        (0.95, 0.2, 200, 5),
        (1 / 3, 1 / 3, 200, 3),
    ]:
        coverage, ratio = judged(right, share, labels, classes)
        shares = " | ".join(f"{own:.1%}" for own in coverage)
        print(
            f"| {right:.0%} | {classes} classes, {share:.0%} | {labels} | {shares} | {ratio:.2f}x |",
            flush=True,
        )


def _kinds(rng, chances, n, runs):
    """The kinds of row in many samples of n, and the keywords that make each sample a group."""
    drawn = rng.multinomial(n, chances, runs)
    run, kind = np.nonzero(drawn)
    return kind, {"count": drawn[run, kind], "by": run}


def power_of_bound(measure, margin, runs=2000):
    """The rows planned from a pilot of a worse model, and how often so many then meet the bound."""
    rng = np.random.default_rng(3)

    def world(error):
        if measure == "entity f1":  # Sentences of up to four entities, a fifth of them five times as hard.
            size = 20_000
            sizes, rate = rng.integers(0, 5, size), np.where(rng.random(size) < 0.2, 5, 1) * error / 1.8
            missed = rng.binomial(sizes, rate)
            table, counts = np.unique([sizes, missed, rng.binomial(missed, 0.6)], axis=1, return_counts=True)
            truth = [["B-A"] * n + ["O"] for n, _, _ in table.T]
            said = [
                ["B-B"] * typed + ["O"] * (lost - typed) + ["B-A"] * (n - lost) + ["O"]
                for n, lost, typed in table.T
            ]
            return np.array(truth, object), np.array(said, object), counts / size, {"task": "entities"}
        shares = np.array([0.5, 0.25, 0.15, 0.1] if measure == "macro_f1" else [0.8, 0.2])
        truth, said = np.divmod(np.arange(len(shares) ** 2), len(shares))
        chances = shares[truth] * np.where(truth == said, 1 - error, error / (len(shares) - 1))
        return truth, said, chances, {}

    name = measure.split()[-1]
    truth, said, chances, task = world(0.1)
    pilot = fm.evaluate(truth.tolist(), said.tolist(), count=np.rint(2000 * chances).astype(int), **task)
    truth, said, chances, task = world(0.07)
    value = fm.evaluate(truth.tolist(), said.tolist(), sample_weight=chances, **task)[name].value
    n = pilot.rows_needed(f"{name}.low >= {value - margin}", assume=value)
    kind, groups = _kinds(rng, chances, n, runs)
    report = fm.evaluate(truth[kind].tolist(), said[kind].tolist(), **groups, **task)
    return n, float(np.mean(bounds(report, name)[0] >= value - margin))


def power_of_test(measure, shift, runs=2000):
    """The same for a difference. The pilot's models are equally good, and disagree on 8% of the rows."""
    truth, old, new = np.indices((2, 2, 2)).reshape(3, -1)

    def chances(shift):
        both_ways = np.array([[0.06, 0.04 + shift], [0.04 - shift, 0.86]])
        return np.where(truth, 0.3, 0.7) * both_ways[1 * (old == truth), 1 * (new == truth)]

    def compared(kind=slice(None), **design):
        return fm.compare(truth[kind], {"old": old[kind], "new": new[kind]}, measure=measure, **design)

    gap = compared(sample_weight=chances(shift))["new"].difference.value
    n = compared(count=np.rint(2000 * chances(0)).astype(int))["new"].rows_needed(gap)
    kind, groups = _kinds(np.random.default_rng(4), chances(shift), n, runs)
    before, after = (report.grouped for report in compared(kind, **groups).reports.values())
    bound = bind(Measure.parse(measure), after)
    return n, float(np.mean(p_values(bound.statistic, before, after)[0][:, bound.column] < 0.05))


def power():
    for measure in ("recall", "f1", "macro_f1", "entity f1"):
        for margin in (0.06, 0.03, 0.01):
            print(
                "| {} | {} | {:,} | {:.1%} |".format(measure, margin, *power_of_bound(measure, margin)),
                flush=True,
            )
    for measure in ("f1", "recall", "macro_f1"):
        for shift in (0.02, 0.005):
            print(
                "| difference in {} | {} | {:,} | {:.1%} |".format(
                    measure, shift, *power_of_test(measure, shift)
                ),
                flush=True,
            )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (populations, real, pairs, judges, power)}
    for chosen in sys.argv[1:] or studies:
        print(f"\n{chosen}")
        studies[chosen]()
