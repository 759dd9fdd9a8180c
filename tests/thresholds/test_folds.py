"""Cross-fitting: the folds, and the held-out figures that they give."""

import numpy as np
import pytest
from scipy.stats import norm

import fmeasure as fm
from fmeasure.results.operating_point import NoThresholdError
from fmeasure.thresholds import folds as folding
from fmeasure.thresholds import search
from fmeasure.thresholds.scales import search_rows


def sample(seed, n=120, labels=()):
    random = np.random.default_rng(seed)
    y = random.random((n, *labels)) < 0.3
    return y, (random.normal(size=y.shape) + 1.5 * y).round(1), random


def counts(report):
    stem = "" if report.evidence.positive is not None else "micro_"
    return [report[stem + name].value for name in ("tp", "fp", "fn")]


def parts(y, scores, folds, **more):
    evidence = fm.evaluate(y, y_score=scores, **more).evidence
    rows = search_rows(evidence)
    return [fold.of(rows) for fold in folding.Folds(rows, folds, more.get("seed", 0))]


def nearest(*arguments, **keywords):
    try:
        return fm.choose_threshold(*arguments, **keywords)
    except NoThresholdError as error:
        return error.nearest


def by_hand(folds, alerts=None, **asked):
    """Choose on all folds but one, flag that one's rows, and add up."""
    total, everything = np.zeros(3), sum(part.units.weight.sum() for part in folds)
    for held in folds:
        rest = held.concat([part for part in folds if part is not held])
        units, more = rest.units, dict(asked)
        if alerts:
            more["require"] = f"alerts <= {alerts * units.weight.sum() / everything}"
        if units.prices:
            more["cost"] = fm.Cost(miss=units.prices["miss"], alert=1)
        if units.cluster is not None:
            more["cluster"] = units.cluster.codes
        if units.weighted:
            more["sample_weight"] = units.weight / units.n
        point = nearest(rest.truth.squeeze(), rest.scores, count=units.n, folds=0, **more)
        truth, flags = held.truth, point.apply(held.scores).reshape(held.truth.shape)
        total += [
            (held.units.weight @ cells).sum() for cells in (truth & flags, ~truth & flags, truth & ~flags)
        ]
    return pytest.approx(total.tolist())


@pytest.mark.parametrize("seed", range(12))
def test_held_out_counts_are_those_of_choosing_fold_by_fold(seed, monkeypatch):
    monkeypatch.setattr(search, "_FIRST_CELLS", 0)
    monkeypatch.setattr(folding, "_LONGEST_SEQUENCE", 50)
    y, scores, random = sample(seed)
    columns = {
        "count": random.integers(1, 4, len(y)),
        "sample_weight": random.choice([0, 0.1, 0.3, 2], len(y)),
        "cluster": random.integers(0, 40, len(y)),
        "cost": fm.Cost(miss=random.integers(0, 9, len(y)), alert=1),
    }
    more = {name: column for i, (name, column) in enumerate(columns.items()) if seed * 3 % 16 >> i & 1}
    folds = parts(y, scores, 4, seed=seed, **more)

    def held_out(**asked):
        return counts(nearest(y, scores, folds=4, seed=seed, **more, **asked).held_out)

    assert held_out() == by_hand(folds)
    assert held_out(maximize="recall", require="alerts <= 20.5") == by_hand(folds, 20.5, maximize="recall")
    bounded = {"maximize": "recall", "require": "precision.low >= 0.3"}
    assert held_out(**bounded) == by_hand(folds, **bounded)


@pytest.mark.parametrize("measure", ["macro_f1", "micro_f1"])
@pytest.mark.parametrize("per_label", [True, False])
def test_multilabel_folds(measure, per_label):
    y, scores, _ = sample(0, labels=[3])
    asked = {"maximize": measure, "per_label": per_label}
    assert counts(fm.choose_threshold(y, scores, folds=3, **asked).held_out) == by_hand(
        parts(y, scores, 3), **asked
    )


def test_folds_are_stratified_and_seeded():
    y, scores, _ = sample(0)
    folds = parts(y, scores, 7)
    for sizes in ([part.truth.sum() for part in folds], [len(part.truth) for part in folds]):
        assert max(sizes) - min(sizes) <= 1
    results = [counts(fm.choose_threshold(y, scores, seed=seed).held_out) for seed in (0, 0, 1, 2, 3)]
    assert results[0] == results[1]
    assert any(other != results[0] for other in results[2:])


def test_a_cluster_stays_in_one_fold():
    y, scores, random = sample(0)
    folds = parts(y, scores, 5, cluster=random.integers(0, 20, len(y)))
    assert [len(set(part.units.cluster.codes)) for part in folds] == [4] * 5


@pytest.mark.parametrize("labels", [(), (3,)])
@pytest.mark.parametrize("keyword", [None, "sample_weight", "cluster"])
def test_row_order_groups_and_counting_change_nothing(keyword, labels):
    y, scores, random = sample(1, labels=labels)
    column, by, count = (
        random.integers(1, 30, len(y)),
        random.integers(0, 3, len(y)),
        random.integers(1, 4, len(y)),
    )

    def held_out(rows, **more):
        if keyword:
            more[keyword] = column[rows].astype(str) if keyword == "cluster" else column[rows] / 10
        return fm.choose_threshold(y[rows], scores[rows], folds=4, **more).held_out

    rows = np.arange(len(y))
    repeated = random.permutation(rows.repeat(count))
    counted, grouped = held_out(rows, count=count, by=by), held_out(repeated, by=by[repeated])
    assert counts(counted) == pytest.approx(counts(held_out(repeated)))
    for name, group in counted.groups.items():
        assert counts(group) == pytest.approx(counts(grouped.groups[name]))


@pytest.mark.parametrize("by", [None, [0, 0, 1, 1]])
def test_trillions_of_counted_rows(by):
    count = np.array([9, 1, 1, 9]) * 10**12
    point = fm.choose_threshold([1, 0, 1, 0], [0.8, 0.8, 0.2, 0.2], count=count, by=by)
    assert counts(point.held_out) == [9e12, 1e12, 1e12]


def test_a_held_out_interval_takes_in_the_tuned_one():
    y, scores, random = sample(0)
    point = fm.choose_threshold(y, scores, by=random.integers(0, 2, len(y)))
    stored = point.to_dict()["held_out"]["measures"]
    for name in ("precision", "recall", "f1"):
        assert stored[name] == point.held_out[name].to_dict()
        for held_out, tuned in (
            (point.held_out, point.tuned),
            (point.held_out.groups[1], point.tuned.groups[1]),
        ):
            assert held_out[name].low <= tuned[name].low < tuned[name].high <= held_out[name].high


def test_too_few_rows_for_the_folds():
    assert "there are 3 folds" in fm.choose_threshold([1, 0, 1], [0.9, 0.1, 0.8]).notes[0]
    assert fm.choose_threshold([1, 0, 1], [0.9, 0.1, 0.8], cluster=[7, 7, 7]).held_out is None


def test_the_cross_fitted_f1_is_honest():
    """300 rows with 30 positives, from two normal distributions whose F1 at any threshold is known."""
    random, y, found = np.random.default_rng(0), np.arange(300) < 30, []
    for seed in range(600):
        point = fm.choose_threshold(y, random.normal(size=300) + 1.5 * y, seed=seed)
        found.append([point.threshold, point.held_out["f1"].value, point.tuned["f1"].value])
    threshold, held_out, tuned = np.array(found).T
    tp, fp = 30 * norm.sf(threshold - 1.5), 270 * norm.sf(threshold)
    true = 2 * tp / (tp + fp + 30)
    print(f"true {true.mean():.4f}, held out {held_out.mean():.4f}, tuned {tuned.mean():.4f}")
    assert abs(np.mean(held_out - true)) < 0.015
    assert np.mean(tuned - true) > 0.03


@pytest.mark.parametrize("more", [{}, {"count": np.full(600, 3)}, {"cluster": np.arange(600) // 2}])
def test_every_fold_gets_an_equal_part_of_each_stratum(more):
    random = np.random.default_rng(0)
    stratum = np.repeat([0, 1, 2], [20, 80, 500])
    y, scores = random.random(600) < 0.3, random.random(600)
    design = {"strata": stratum, "sample_weight": np.array([1.0, 10, 400])[stratum]}
    held = [np.bincount(p.units.stratum.codes, p.units.n) for p in parts(y, scores, 10, **design, **more)]
    assert np.ptp(held, axis=0).tolist() == [0, 0, 0]


def test_a_search_on_a_stratified_sample_is_that_of_its_weights_whatever_the_order_of_rows():
    random = np.random.default_rng(1)
    scores = random.random(300).round(2)
    y, stratum = random.random(300) < scores, np.digitize(scores, [0.3, 0.7])
    weight = np.array([50.0, 5, 1])[stratum]
    point = fm.choose_threshold(y, scores, sample_weight=weight, strata=stratum)
    assert point.threshold == fm.choose_threshold(y, scores, sample_weight=weight).threshold
    rows = random.permutation(300)
    shuffled = fm.choose_threshold(y[rows], scores[rows], sample_weight=weight[rows], strata=stratum[rows])
    assert counts(shuffled.held_out) == pytest.approx(counts(point.held_out))
    assert counts(point.held_out) == by_hand(parts(y, scores, 10, sample_weight=weight, strata=stratum))


def test_labels_that_are_alike_share_a_threshold_whatever_the_seed():
    for data_set in range(6):
        random = np.random.default_rng(data_set)
        y = random.random((300, 4)) < 0.3
        scores = random.normal(size=y.shape) + 1.5 * y
        assert all(isinstance(fm.choose_threshold(y, scores, seed=s).threshold, float) for s in range(3))
        apart = scores + np.array([0, 2, 4, 6])
        assert isinstance(fm.choose_threshold(y, apart).threshold, dict)
