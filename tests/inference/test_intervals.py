from math import isnan

import numpy as np
import pytest

import fmeasure as fm
from fmeasure.inference import intervals

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SHARES = [
    "f2[1]",
    "precision[0]",
    "specificity[1]",
    "accuracy",
    "micro_jaccard",
    "macro_f1",
    "weighted_precision",
    "macro_npv",
]
SCORES = [
    "roc_auc[1]",
    "roc_auc@0.3[1]",
    "macro_average_precision",
    "weighted_roc_auc",
    "micro_roc_auc",
    "roc_auc_ovo",
]
RANGES = {
    **dict.fromkeys([*SHARES, *SCORES, "balanced_accuracy", "f1_of_macro", "weighted_brier"], (0, 1)),
    **dict.fromkeys(["mcc", "kappa"], (-1, 1)),
    **dict.fromkeys(["tp[1]", "tn[1]", "micro_fp", "cost", "log_loss"], (0, np.inf)),
    "brier": (0, 2),
    "uncertainty[1]": (0, 0.25),
}
DESIGNS = ["plain", "weights", "counts", "clusters", "weighted clusters"]


def sample(rows, design, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=rows)
    scores = np.exp(rng.normal(rng.choice([0, 2, 9]) * (truth[:, None] == np.arange(3)))).round(1) + 0.1
    columns = {"y_true": truth, "y_score": scores / scores.sum(axis=1, keepdims=True)}
    if "weight" in design:
        columns["sample_weight"] = rng.lognormal(size=rows) * (np.arange(rows) % 7 < 6)
    if design == "counts":
        columns["count"] = rng.integers(1, 4, rows)
    if "clusters" in design:
        columns["cluster"] = rng.integers(rows // 3 + 1, size=rows)
    return columns


def report_of(columns, rows=slice(None), **options):
    chosen = {name: column[rows] for name, column in columns.items()}
    return fm.evaluate(**chosen, labels=[0, 1, 2], cost=fm.Cost(miss=7, alert=1), **options)


def assert_same(one, other, measures=RANGES):
    for measure in measures:
        ours, theirs = one[measure], other[measure]
        assert ours.interval[:2] == pytest.approx(theirs.interval[:2], rel=1e-7, nan_ok=True), measure
        assert ours.reason == theirs.reason, measure


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seed", range(3))
def test_bounds_hold_the_value_and_stay_in_range_in_groups_of_any_size(design, seed):
    sizes = [1, 1, 2, 2, 3, 3, 5, 8, 15, 40, 150]
    report = report_of(sample(sum(sizes), design, seed), by=np.repeat(np.arange(len(sizes)), sizes))
    for group in report.groups.values():
        for measure, (least, most) in RANGES.items():
            found = group[measure]
            if isnan(found.value) or found.reason:
                assert isnan(found.low), measure
                assert isnan(found.high), measure
                assert not (isnan(found.value) and found.reason), measure
            else:
                assert least <= found.low <= found.value <= found.high <= most, measure
                assert found.low < found.high or group.evidence.units.weight.sum() == 0, measure


@pytest.mark.parametrize("design", DESIGNS)
def test_a_group_has_the_intervals_of_the_filtered_call(design):
    columns, by = sample(300, design, 1), np.repeat([0, 1, 2], [6, 44, 250])
    for name, group in report_of(columns, by=by).groups.items():
        assert_same(group, report_of(columns, by == name))


@pytest.mark.parametrize("design", DESIGNS)
def test_row_order_changes_nothing(design):
    columns = sample(120, design, 1)
    assert_same(report_of(columns), report_of(columns, np.random.default_rng(0).permutation(120)))


@pytest.mark.parametrize("design", ["weights", "weighted clusters"])
def test_rows_without_weight_are_no_evidence(design):
    columns = sample(120, design, 1)
    assert_same(report_of(columns), report_of(columns, columns["sample_weight"] > 0))


def test_a_count_is_that_many_rows_but_a_weight_is_one():
    columns = sample(120, "counts", 1)
    count = columns.pop("count")
    counted = report_of(columns, count=count)
    assert_same(counted, report_of(columns, np.repeat(np.arange(120), count)))
    weighed = report_of(columns, sample_weight=count)
    assert weighed["macro_f1"].value == pytest.approx(counted["macro_f1"].value)
    assert weighed["macro_f1"].low < counted["macro_f1"].low


@pytest.mark.parametrize("weight", [1e-9, 1.0, 1e9])
def test_equal_weights_are_no_weights(weight):
    columns = sample(120, "plain", 1)
    assert_same(
        report_of(columns), report_of(columns, sample_weight=np.full(120, weight)), [*SHARES, *SCORES]
    )


def test_copies_within_a_cluster_add_no_evidence():
    columns = sample(90, "plain", 1) | {"cluster": np.arange(90)}
    copies = report_of(columns, np.repeat(np.arange(90), 20))
    for measure in ("accuracy", "macro_f1", "roc_auc[1]", "brier"):
        assert copies[measure].interval[:2] == pytest.approx(
            report_of(columns)[measure].interval[:2], abs=0.01
        )


@pytest.mark.parametrize("cluster", [None, np.arange(20)])
def test_a_perfect_score_leaves_room_for_errors(cluster):
    report = fm.evaluate([0, 1] * 10, y_score=[0.0, 1.0] * 10, cluster=cluster, cost=fm.Cost(miss=3))
    for measure in ("f1", "accuracy", "macro_f1", "mcc", "roc_auc", "average_precision"):
        assert report[measure].value == report[measure].high == 1
        assert 0.2 < report[measure].low < 0.9
    for measure in ("brier", "log_loss", "cost", "fp"):
        assert report[measure].high > 0.1


def test_a_higher_level_is_wider():
    columns = sample(120, "plain", 1)
    narrow, wide = report_of(columns, level=0.5), report_of(columns, level=0.999)
    for measure in (*SHARES, *SCORES, "cost"):
        assert wide[measure].low < narrow[measure].low < narrow[measure].high < wide[measure].high


def test_positives_from_five_customers_give_no_interval():
    customer = np.repeat(np.arange(50), 20)
    truth = customer < 5
    report = fm.evaluate(truth, y_score=np.where(np.arange(1000) % 9, truth, ~truth) * 1.0, cluster=customer)
    for measure in ("recall", "f1", "roc_auc", "average_precision"):
        assert isnan(report[measure].low)
        assert report[measure].reason == intervals.FEW_CLUSTERS
    assert report["specificity"].low > 0.8


def test_one_huge_cluster_gives_no_interval():
    rows = np.arange(1000)
    report = fm.evaluate(rows % 2, (rows + (rows % 7 == 0)) % 2, cluster=np.minimum(rows, 30))
    assert report["accuracy"].reason == intervals.UNEVEN_CLUSTERS


def test_a_long_tail_withholds_only_the_macro_averages():
    truth = [0] * 50 + [1] * 30 + list(range(2, 12))
    report = fm.evaluate(truth, [1] * 5 + truth[5:])
    assert report["macro_f1"].reason == report["balanced_accuracy"].reason == intervals.THIN_CLASSES
    assert 0.8 < report["weighted_f1"].low < report["weighted_f1"].value


def test_counts_too_large_for_the_jackknife_give_no_interval():
    report = fm.evaluate([1, 1, 0, 0], [1, 0, 1, 0], count=[10**12] * 4)
    assert report["macro_f1"].reason == intervals.TOO_MANY
    assert 0.49999 < report["f1"].low < 0.5


def test_a_value_that_no_row_moves_is_not_certain():
    found = fm.evaluate([1] * 9, [1] * 9)["mcc"]
    assert isnan(found.low)
    assert found.reason == intervals.NO_SPREAD


@pytest.mark.parametrize("measure", ["precision[1]", "micro_precision", "macro_precision"])
@pytest.mark.parametrize("cluster", [None, np.arange(40)])
def test_flagging_nothing_gives_no_bound_to_pass_a_requirement(measure, cluster):
    truth = np.tile([[1, 0], [0, 1]], (20, 1))
    result = fm.compare(truth, {"old": truth, "new": 0 * truth}, cluster=cluster)
    for found in (result.reports["new"][measure], result["new"].changes[measure]):
        assert isnan(found.high)
        assert found.reason == intervals.NO_ROWS


def test_biased_measures_of_calibration_say_why_they_have_no_interval():
    report = report_of(sample(120, "plain", 1))
    assert {report[name].reason for name in ("ece", "miscalibration[1]")} == {intervals.NO_METHOD}


def test_prices_by_row_move_no_other_interval_or_test():
    random = np.random.default_rng(3)
    truth, (old, new), weight = random.random(25) < 0.4, random.random((2, 25)), random.choice([0.5, 3], 25)
    plain, priced = (
        fm.compare(truth, y_score={"old": old, "new": new}, measure="mcc", sample_weight=weight, cost=cost)[
            "new"
        ]
        for cost in (None, fm.Cost(miss=random.integers(1, 30, 25), alert=3))
    )
    assert priced.report["mcc"].to_dict() == pytest.approx(plain.report["mcc"].to_dict())
    assert priced.p_value == pytest.approx(plain.p_value)
