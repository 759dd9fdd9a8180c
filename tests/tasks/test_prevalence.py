"""`prevalence` gives the values of rows that were reweighted by hand."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fmeasure as fm
from fmeasure.cli.main import run

RNG = np.random.default_rng(0)
TRUE, WEIGHT, GROUP = RNG.integers(0, 2, 400), RNG.uniform(1, 3, 400), RNG.integers(0, 2, 400)
SCORE = 0.3 * TRUE + RNG.uniform(0, 0.7, 400)
PRED = (SCORE >= 0.5) * 1


def by_hand(truth, shares, weight):
    factor = {label: share * weight.sum() / weight[truth == label].sum() for label, share in shares.items()}
    return weight * [factor[label] for label in truth]


AT_2_PERCENT = by_hand(TRUE, {0: 0.98, 1: 0.02}, WEIGHT)
PRECISION = metrics.precision_score(TRUE, PRED, sample_weight=AT_2_PERCENT)


@pytest.mark.parametrize("pred", [None, PRED])
def test_values_equal_those_of_weights_made_by_hand(pred):
    report = fm.evaluate(TRUE, pred, y_score=SCORE, sample_weight=WEIGHT, by=GROUP, prevalence=0.02)
    assert report["precision"].value == pytest.approx(PRECISION)
    expected = metrics.average_precision_score(TRUE, SCORE, sample_weight=AT_2_PERCENT)
    assert report["average_precision"].value == pytest.approx(expected)
    in_group = metrics.precision_score(TRUE, PRED, sample_weight=AT_2_PERCENT * GROUP)
    assert report.groups[1]["precision"].value == pytest.approx(in_group)
    assert report.evidence.units.weight.sum() == pytest.approx(WEIGHT.sum())
    assert report.evidence.units.square.sum() == pytest.approx(AT_2_PERCENT @ AT_2_PERCENT)
    assert "prevalence:0.02" in report.signature
    assert any("look the same" in note for note in report.notes)


def test_the_true_classes_are_the_strata_unless_there_are_clusters():
    assert fm.evaluate(TRUE, PRED, prevalence=0.02).evidence.units.stratum.values == (0, 1)
    clustered = fm.evaluate(TRUE, PRED, prevalence=0.02, cluster=np.arange(400) // 4)
    assert clustered.evidence.units.stratum is None


def test_classes_left_out_split_the_rest():
    truth, pred = np.array([*"aaabbbbbbcc"]), np.array([*"abcbbbbaacb"])
    weight = by_hand(truth, {"a": 0.2, "b": 0.6, "c": 0.2}, np.ones(11))
    expected = metrics.f1_score(truth, pred, sample_weight=weight, average="macro")
    assert fm.evaluate(truth, pred, prevalence={"a": 0.2})["macro_f1"].value == pytest.approx(expected)


def test_the_other_verbs():
    settings = {"sample_weight": WEIGHT, "prevalence": 0.02}
    result = fm.compare(TRUE, {"old": TRUE, "new": PRED}, measure="precision", **settings)
    assert result["new"].difference.value == pytest.approx(PRECISION - 1)
    assert len(fm.errors(TRUE, PRED, **settings)) == (TRUE != PRED).sum()
    best = max(
        metrics.f1_score(TRUE, cut <= SCORE, sample_weight=AT_2_PERCENT) for cut in np.sort(SCORE)[200:]
    )
    assert fm.choose_threshold(TRUE, SCORE, **settings).tuned["f1"].value == pytest.approx(best)


@pytest.mark.parametrize("keep_scores", [True, False])
def test_batches_that_each_hold_one_class(keep_scores, tmp_path):
    total = fm.Accumulator(prevalence={1: 0.02}, keep_scores=keep_scores)
    for rows in (TRUE == 0, TRUE == 1):
        total.update(TRUE[rows], y_score=SCORE[rows], sample_weight=WEIGHT[rows])
    total.save(tmp_path / "total")
    assert fm.Accumulator.load(tmp_path / "total").report()["precision"].value == pytest.approx(PRECISION)


@pytest.mark.parametrize("shares", [["0.02"], ["1=0.02"], ["0=0.98", "1=0.02"]])
def test_the_command(shares, tmp_path, capsys):
    pd.DataFrame({"label": TRUE, "pred": PRED, "w": WEIGHT}).to_csv(path := tmp_path / "t.csv", index=False)
    options = [f"--prevalence={share}" for share in shares]
    assert (
        run(["report", str(path), "--weight", "w", "--sampled-by", "truth", *options, "--format=json"]) == 0
    )
    assert json.loads(capsys.readouterr().out)["measures"]["precision"]["value"] == pytest.approx(PRECISION)


@pytest.mark.parametrize(
    ("truth", "prevalence", "words"),
    [
        *(([0, 1], share, "not a share") for share in (0, 1, 2, -0.1, np.nan, "2%", True, {}, {1: 0})),
        ([0, 1], {0: 0.7, 1: 0.7}, "over 1"),
        ([0, 1], {0: 0.3, 1: 0.3}, "add up to 0.6"),
        ([0, 1, 2], {0: 0.5, 1: 0.5}, "leaves nothing"),
        ([0, 1], {1: 0.1, "1": 0.2}, "twice"),
        ([0, 1], {7: 0.1}, "not among the classes"),
        ([0, 0], 0.1, "no row is truly"),
        ([1, 1], 0.1, "no other class"),
        (["a", "b"], 0.1, "pos_label"),
        ([["a", "b"], ["a"]], 0.1, "one true class a row"),
    ],
)
def test_refusals(truth, prevalence, words):
    with pytest.raises(fm.InputError, match=words):
        fm.evaluate(truth, truth, prevalence=prevalence)


def test_a_point_that_was_chosen_at_a_prevalence_is_not_judged_on_a_richer_mix(tmp_path):
    rng = np.random.default_rng(0)
    rich, natural = (np.where(rng.random(4000) < share, "fraud", "fine") for share in (0.4, 0.02))
    scores, natural_scores = (rng.normal(2.0 * (truth == "fraud")) for truth in (rich, natural))
    point = fm.choose_threshold(rich, scores, pos_label="fraud", prevalence=0.02)
    point.save(path := tmp_path / "point.json")
    batches = fm.Accumulator(threshold=point)
    batches.update(rich, y_score=scores)
    batches.save(tmp_path / "batches.npz")
    for route in (
        lambda: fm.evaluate(rich, y_score=scores, threshold=path),
        lambda: fm.compare(rich, y_score={"a": scores, "b": scores}, threshold=point),
        fm.Accumulator.load(tmp_path / "batches.npz").report,
    ):
        with pytest.raises(fm.InputError, match=r'"fraud" is 2% of the rows(.|\n)*Pass prevalence='):
            route()
    flagged = scores >= point.threshold
    hits, false_alarms = 0.02 * flagged[rich == "fraud"].mean(), 0.98 * flagged[rich == "fine"].mean()
    again = fm.evaluate(rich, y_score=scores, threshold=path, prevalence=0.02)
    assert again["precision"].value == pytest.approx(hits / (hits + false_alarms))
    as_it_is = fm.evaluate(natural, y_score=natural_scores, threshold=path)["precision"].value
    assert as_it_is == pytest.approx((natural[natural_scores >= point.threshold] == "fraud").mean())
