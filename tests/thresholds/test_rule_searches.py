"""Each search for a rule beyond a threshold, against trying every rule by its definition."""

from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import f1_score, matthews_corrcoef

import fmeasure as fm
from studies import rules as study
from studies.rule_peers import classes as biased_classes

SEEDS = range(12)


def sample(seed, rows=30, levels=7):
    """Tied scores, and for odd seeds weights of which some are 0."""
    random = np.random.default_rng(seed)
    scores = random.integers(0, levels, rows) / (levels - 1)
    truth = random.random(rows) < 0.15 + 0.7 * scores
    weight = random.choice([0, 0.5, 1, 2.25], rows, p=[0.1, 0.3, 0.3, 0.3]) if seed % 2 else np.ones(rows)
    return random, truth, scores, weight, {"sample_weight": weight} if seed % 2 else {}


def figures(truth, flags, weight, deferred=False, miss=0, false_alarm=0, alert=0, defer=0):
    deferred = np.broadcast_to(deferred, truth.shape)
    settled = np.where(deferred, truth, flags)
    tp, fp, fn, tn = (weight @ ((truth == a) & (settled == b)) for a, b in ((1, 1), (0, 1), (1, 0), (0, 0)))
    prices = miss * (truth & ~flags) + false_alarm * (flags & ~truth) + alert * flags
    decided = weight @ ~deferred
    f1, other = (2 * hits / (2 * hits + fp + fn) if hits else 0 for hits in (tp, tn))
    spread = np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    return {
        "f1": f1,
        "macro_f1": (f1 + other) / 2,
        "mcc": (tp * tn - fp * fn) / spread if spread else 0,
        "precision": tp / (tp + fp) if tp else 0,
        "recall": tp / (tp + fn),
        "cost": weight @ np.where(deferred, defer, prices),
        "defer_rate": weight @ deferred / weight.sum(),
        "decided_accuracy": weight @ (~deferred & (flags == truth)) / decided if decided else np.nan,
    }


def assert_best(search, every, measure, require=None):
    """`require` is a measure, an operator and a number."""
    name, operator, limit = require or (measure, ">=", -np.inf)
    sign = 1 if operator == ">=" else -1
    allowed = [one[measure] for one in every if sign * (one[name] - limit) >= -1e-12]
    least = measure in ("cost", "defer_rate")
    keywords = {
        "minimize" if least else "maximize": measure,
        "require": [" ".join(map(str, require))] if require else [],
    }
    if not allowed:
        with pytest.raises(fm.NoThresholdError):
            search(**keywords)
        return
    assert search(**keywords) == pytest.approx(np.nanmin(allowed) if least else np.nanmax(allowed))


def tuned_value(truth, scores, **fixed):
    def search(**keywords):
        point = fm.choose_threshold(truth, scores, folds=0, **fixed, **keywords)
        return point.tuned[point.measure].value

    return search


def cuts(scores):
    return [*np.unique(scores), np.inf]


@pytest.mark.parametrize("seed", SEEDS)
def test_thresholds_by_segment(seed, monkeypatch):
    # On so few rows the shared threshold would nearly always ship.
    monkeypatch.setattr("fmeasure.thresholds.tuning.Tuning.simplest_first", lambda self, *both: both[::-1])
    random, truth, scores, weight, weighted = sample(seed, 45, 5)
    segment, miss = np.arange(45) % 3, random.integers(1, 9, 45) if seed % 4 < 2 else 4
    truth[:6], weight[:6] = np.arange(6) < 3, 1
    every = [
        figures(truth, scores >= np.array(own)[segment], weight, miss=miss, alert=2)
        for own in product(cuts(scores), repeat=3)
    ]
    search = tuned_value(truth, scores, per=segment, min_support=1, **weighted)
    for measure in ("f1", "mcc", "macro_f1"):
        assert_best(search, every, measure)
    assert_best(search, every, "recall", ("precision", ">=", 0.7))
    assert_best(search, every, "precision", ("recall", ">=", 0.7))
    priced = tuned_value(truth, scores, per=segment, min_support=1, cost=fm.Cost(miss, alert=2), **weighted)
    assert_best(priced, every, "cost")


def in_capacity(rank, period, weight, most):
    return np.array(
        [weight[(period == day) & (rank >= own)].sum() <= most for own, day in zip(rank, period, strict=True)]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_capacity_and_expected_loss(seed):
    random, truth, scores, weight, weighted = sample(seed, 40, 12)
    day, miss = random.integers(0, 4, 40), random.integers(1, 9, 40)
    cost, saving = fm.Cost(miss, 1, 0.5), scores * miss - (1 - scores) * 1 - 0.5
    for rank, name in ((scores, "score"), (saving, "expected_loss")):
        for within, capped in (
            (True, {}),
            (in_capacity(rank, day, weight, 4), {"capacity": 4, "period": day}),
        ):
            every = [
                figures(truth, within & (rank >= cut), weight, False, miss, 1, 0.5) for cut in cuts(rank)
            ]
            search = tuned_value(truth, scores, rank=name, cost=cost, **capped, **weighted)
            assert_best(search, every, "cost")
            assert_best(search, every, "recall", ("precision", ">=", 0.7))
    every = [
        figures(truth, in_capacity(scores, day, weight, 4) & (scores >= cut), weight) for cut in cuts(scores)
    ]
    assert_best(tuned_value(truth, scores, capacity=4, period=day, **weighted), every, "f1")


@pytest.mark.parametrize("seed", SEEDS)
def test_review_band(seed):
    random, truth, scores, weight, weighted = sample(seed, *((120, 60) if seed < 4 else (30, 7)))
    miss, defer = (
        (random.integers(1, 20, len(truth)), random.integers(0, 4, len(truth))) if seed % 4 < 2 else (9, 2)
    )
    every = [
        figures(truth, scores >= high, weight, (scores >= low) & (scores < high), miss, 6, 0.5, defer)
        for low, high in combinations_with_replacement(cuts(scores), 2)
    ]
    search = tuned_value(truth, scores, cost=fm.Cost(miss, 6, 0.5, defer), **weighted)
    assert_best(search, every, "cost")
    for measure in ("cost", "decided_accuracy", "f1", "mcc"):
        assert_best(search, every, measure, ("defer_rate", "<=", 0.25))
    assert_best(search, every, "defer_rate", ("decided_accuracy", ">=", 0.85))
    assert_best(search, every, "cost", ("recall", ">=", 0.95))


def classes(seed, rows=80):
    random = np.random.default_rng(seed)
    scores = random.multinomial(40, [0.45, 0.33, 0.22], rows) / 40
    truth = (scores**2 * random.exponential(size=scores.shape)).argmax(axis=1)
    weight = random.choice([0, 0.5, 1, 2.25], rows) if seed % 2 else np.ones(rows)
    return truth, scores, weight, {"sample_weight": weight} if seed % 2 else {}


COSTS = np.array([[0, 1, 1], [3, 0, 1], [7, 0.5, 0]])
MATRIX = {(1, 0): 3, (2, 0): 7, (2, 1): 0.5}


@pytest.mark.parametrize("seed", SEEDS[:6])
def test_confidence_floor(seed):
    truth, scores, weight, weighted = classes(seed)
    top, every = scores.argmax(axis=1), []
    for floor in cuts(scores.max(axis=1)):
        deferred = scores.max(axis=1) < floor
        own = figures(np.ones(len(top), bool), top == truth, weight, deferred, miss=5, defer=2)
        every.append(
            own
            | {
                "macro_f1": f1_score(
                    truth, np.where(deferred, truth, top), average="macro", sample_weight=weight
                )
            }
        )
    search = tuned_value(truth, scores, cost=fm.Cost(miss=5, defer=2), **weighted)
    assert_best(search, every, "cost")
    assert_best(search, every, "defer_rate", ("decided_accuracy", ">=", 0.75))
    assert_best(search, every, "macro_f1", ("defer_rate", "<=", 0.3))


@pytest.mark.parametrize("seed", SEEDS[:4])
def test_least_expected_cost(seed):
    truth, _, weight, weighted = classes(seed)
    scores = np.random.default_rng(seed).dirichlet([1, 1, 1], len(truth))
    expected = scores @ COSTS
    paid = COSTS[truth, expected.argmin(axis=1)]
    point = fm.choose_threshold(truth, scores, cost=fm.Cost(matrix=MATRIX), folds=0, **weighted)
    assert point.apply(scores).tolist() == expected.argmin(axis=1).tolist()
    assert point.tuned["cost"].value == pytest.approx(weight @ paid)
    least = min(
        weight @ np.where(expected.min(axis=1) > cut, 0.9, paid) for cut in [-1, *expected.min(axis=1)]
    )
    assert tuned_value(truth, scores, cost=fm.Cost(matrix=MATRIX, defer=0.9), **weighted)() == pytest.approx(
        least
    )


@pytest.mark.parametrize(("seed", "measure"), [(0, "macro_f1"), (1, "macro_f1"), (3, "mcc")])
def test_no_one_offset_can_be_improved_without_smoothing(seed, measure, monkeypatch):
    monkeypatch.setattr("fmeasure.thresholds.classes._smoothed", lambda values, rows, radius: values)
    monkeypatch.setattr("fmeasure.thresholds.classes._GROWTH", 100)
    truth, scores, weight, weighted = classes(seed, 50)
    oracle = (
        matthews_corrcoef
        if measure == "mcc"
        else lambda *pair, **own: f1_score(*pair, average="macro", **own)
    )
    point = fm.choose_threshold(truth, scores, maximize=measure, folds=0, min_support=1, **weighted)
    with np.errstate(divide="ignore"):
        merits = np.log(scores) + list(point.threshold.values())
    best = oracle(truth, merits.argmax(axis=1), sample_weight=weight)
    assert point.tuned[measure].value == pytest.approx(best)
    assert best >= oracle(truth, scores.argmax(axis=1), sample_weight=weight)
    assert "local search" in " ".join(point.notes)
    for column in range(3):
        for step in np.unique((np.delete(merits, column, 1).max(axis=1) - merits[:, column]).round(7)):
            moved = merits + (np.clip(step, -99, 99) + 1e-6) * (np.arange(3) == column)
            assert oracle(truth, moved.argmax(axis=1), sample_weight=weight) <= best + 1e-9


def test_offsets_undo_a_bias_on_new_rows():
    random = np.random.default_rng(0)
    (truth, scores), (new_truth, new) = (biased_classes(random, rows, 5, blur=2) for rows in (2_000, 20_000))
    unbiased = (np.log(new) - 2 * np.sin(np.arange(5) * 2.0)).argmax(axis=1)
    ours, ideal, plain = (
        f1_score(new_truth, predicted, average="macro")
        for predicted in (
            fm.choose_threshold(truth, scores, folds=0).apply(new),
            unbiased,
            new.argmax(axis=1),
        )
    )
    assert ours > ideal - 0.01 > plain + 0.05


def test_calibrated_scores_are_the_isotonic_fit():
    _, truth, scores, weight, weighted = sample(1, 200, 30)
    new = np.linspace(-0.2, 1.2, 50)
    fitted = IsotonicRegression(out_of_bounds="clip").fit(scores, truth, sample_weight=weight)
    assert fm.choose_threshold(truth, scores, **weighted).calibrated(new) == pytest.approx(
        fitted.predict(new)
    )


def test_the_reliability_of_the_top_class():
    truth, scores, *_ = classes(0, 300)
    report = fm.evaluate(truth, y_score=scores)
    curve = report.reliability()
    fitted = IsotonicRegression().fit(scores.max(axis=1), scores.argmax(axis=1) == truth)
    assert curve.observed == pytest.approx(fitted.predict(curve.predicted))
    assert "Reliability of the top class" in report.plots()["reliability"].describe().title


def test_a_slice_of_the_study():
    _, true, held_out, tuned = study.held_out_figures(study.HELD_OUT["20 segments"], 4)
    assert abs(held_out - true) < 0.03 < tuned - true
    shipped, broken = study.failures(study.BOUNDS["band"], 20)
    assert shipped == 20
    assert broken <= 2


def test_a_bound_that_only_luck_meets_ships_no_floor():
    """The most confident 40 rows are right, as one of so many runs of rows will be at an accuracy of 0.89."""
    confidence = np.linspace(0.99, 0.4, 2000)
    scores = np.column_stack([confidence, (1 - confidence) / 2, (1 - confidence) / 2])
    truth = np.where((np.arange(2000) >= 40) & (np.arange(2000) % 8 == 0), 1 + np.arange(2000) % 16 // 8, 0)
    assert fm.evaluate(truth[:40], truth[:40])["accuracy"].low >= 0.9
    with pytest.raises(fm.NoThresholdError, match="luck"):
        fm.choose_threshold(truth, scores, require="decided_accuracy.low >= 0.9", folds=0)


@pytest.mark.parametrize("seed", SEEDS)
def test_thresholds_by_segment_under_a_budget(seed, monkeypatch):
    monkeypatch.setattr("fmeasure.thresholds.tuning.Tuning.simplest_first", lambda self, *both: both[::-1])
    _, truth, scores, weight, weighted = sample(seed, 45, 9)
    segment = np.arange(45) % 3
    truth[:6], weight[:6] = np.arange(6) < 3, 1
    flags = [scores >= np.array(own)[segment] for own in product(cuts(scores), repeat=3)]
    every = [figures(truth, own, weight) | {"alerts": weight @ own} for own in flags]
    search = tuned_value(truth, scores, per=segment, min_support=1, **weighted)
    for budget in (7, 11, 15):
        assert_best(search, every, "f1", ("alerts", "<=", budget))


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("kind", ["segments", "capacity", "band"])
def test_logits_that_the_sigmoid_ties_are_decided_as_their_order_allows(kind, columns, monkeypatch):
    monkeypatch.setattr("fmeasure.thresholds.tuning.Tuning.simplest_first", lambda self, *both: both[::-1])
    random, truth, scores, _, _ = sample(0, 200, 40)
    part, logits = random.integers(0, 3, 200), 200 * scores + 40
    read = {"segments": {"per": part}, "capacity": {"period": part}, "band": {}}[kind]
    own = {"segments": {}, "capacity": {"capacity": 60}, "band": {"require": "defer_rate <= 0.2"}}[kind]
    given = logits if columns == 1 else np.column_stack([-logits / 2, logits / 2])
    point = fm.choose_threshold(truth, given, logits=True, **read, **own)
    by_order = fm.choose_threshold(truth, scores, **read, **own)
    assert point.apply(given, **read).tolist() == by_order.apply(scores, **read).tolist()
    assert "is a logit" in " ".join(str(point).split())


@pytest.mark.parametrize("seed", SEEDS)
def test_of_equally_good_bands_the_highest_wins(seed):
    _, truth, scores, _, _ = sample(seed, 400, 300)
    allowed = [cut for cut in cuts(scores) if (~truth & (scores >= cut)).sum() <= 60]
    highest = max(allowed, key=lambda cut: (((scores >= cut) == truth).sum(), cut))
    point = fm.choose_threshold(truth, scores, defer=True, require="fp <= 60", folds=0)
    assert point.threshold == (highest, highest)
