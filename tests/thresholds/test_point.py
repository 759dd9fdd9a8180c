"""`choose_threshold` as users meet it: published cases, scales, refusals and the stored point."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import precision_recall_curve

import fmeasure as fm
from fmeasure.results.operating_point import NoThresholdError

SAMPLES = Path(__file__).parents[1] / "samples"
Y, SCORES = [1, 1, 0, 0, 0], [0.9, 0.6, 0.6, 0.6, 0.2]


def sample(n=300, labels=()):
    random = np.random.default_rng(0)
    y = random.random((n, *labels)) < 0.3
    return y, random.normal(size=y.shape) + 2 * y


def test_tied_scores_are_one_step_and_the_highest_of_equals_wins():
    point = fm.choose_threshold(Y, SCORES)
    assert (point.threshold, point.tuned["f1"].value) == (0.9, pytest.approx(2 / 3))


def test_published_best_f1(reference_data, published):
    path = reference_data / "messy_scores_only" / "predictions_validation.csv"
    point, expected = fm.choose_threshold("target", "prediction", data=path), published("messy_scores_only")
    assert point.threshold == expected["best_f1_threshold (>=)"]
    assert point.tuned["f1"].value == expected["best_f1_all_thresholds"]
    table = pd.read_csv(path)
    assert point.held_out["f1"] == fm.choose_threshold(table["target"], table["prediction"]).held_out["f1"]


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize(
    ("scale", "shift"), [(1, 0), (1, 3), (1, -5), (10, 80), (3, 30), (10, -900), (1e-18, 0)]
)
def test_logits_are_reproduced_even_where_the_sigmoid_saturates(scale, shift, columns, tmp_path):
    y, logits = sample()
    logits = logits * scale + shift
    scores = logits if columns == 1 else np.stack([-logits / 2, logits / 2], axis=1)
    point = fm.choose_threshold(y, scores, logits=True)
    point.save(tmp_path / "point.json")
    flags, f1 = fm.OperatingPoint.load(tmp_path / "point.json").apply(scores), point.tuned["f1"].value
    assert fm.f1_score(y, flags) == f1
    assert fm.evaluate(y, y_score=scores, threshold=point)["f1"].value == f1
    assert fm.evaluate(y, y_score=scores, threshold=point.threshold, logits=True)["f1"].value == f1
    if scale >= 1:
        precision, recall, _ = precision_recall_curve(y, logits)
        assert f1 == pytest.approx(np.max(2 * precision * recall / (precision + recall + 1e-30)))
    if scale == 1:
        assert point.threshold == pytest.approx(expit(logits[flags].min()))


@pytest.mark.parametrize("per_label", [True, False])
def test_multilabel_logits(per_label):
    y, logits = sample(labels=[3])
    logits += [2, 2, 90] if per_label else 2
    point = fm.choose_threshold(y, logits, logits=True, per_label=per_label)
    assert (point.apply(logits) == fm.choose_threshold(y, logits, per_label=per_label).apply(logits)).all()
    assert point.tuned["macro_f1"].value == pytest.approx(
        fm.f1_score(y, point.apply(logits), average="macro")
    )


def test_flagging_nothing_is_stored_in_strict_json(tmp_path):
    point = fm.choose_threshold(Y, SCORES, cost=fm.Cost(miss=1, alert=2))
    point.save(tmp_path / "point.json")
    assert json.loads((tmp_path / "point.json").read_text(), parse_constant=pytest.fail)["threshold"] == "inf"
    loaded = fm.OperatingPoint.load(tmp_path / "point.json")
    assert (loaded.threshold, loaded.held_out["cost"].value) == (np.inf, 2)
    assert not loaded.apply([1e308]).any()


def test_an_infinite_score_is_always_flagged():
    with pytest.raises(NoThresholdError, match="alerts is 1, not <= 0"):
        fm.choose_threshold([0, 1], [np.inf, 0.5], require="alerts <= 0")


def test_the_held_out_result_chooses_between_shared_and_per_label():
    y, scores = sample(labels=[8])
    for shift, kind in ((0, float), (np.arange(8), dict)):
        one, own, chosen = (
            fm.choose_threshold(y, scores + shift, per_label=way) for way in (False, True, None)
        )
        assert own.tuned["macro_f1"].value > one.tuned["macro_f1"].value
        assert chosen.held_out["macro_f1"].value == max(p.held_out["macro_f1"].value for p in (one, own))
        assert isinstance(chosen.threshold, kind)


def test_rare_labels_take_the_shared_threshold():
    y, scores = sample(labels=[3])
    y[20:, 2] = False
    shared = fm.choose_threshold(y, scores, per_label=False).threshold
    point = fm.choose_threshold(y, scores, per_label=True)
    assert point.threshold[2] == shared != fm.choose_threshold(y[:, 2], scores[:, 2]).threshold
    assert point.threshold[0] == fm.choose_threshold(y[:, 0], scores[:, 0]).threshold


@pytest.mark.parametrize("named", [True, False])
def test_apply_matches_columns_by_name(named):
    y, scores = sample(labels=[3])
    table = pd.DataFrame(scores + np.arange(3), columns=["a", "b", "c"])
    point = fm.choose_threshold(pd.DataFrame(y, columns=table.columns) if named else y, table, per_label=True)
    flags = table.to_numpy() >= list(point.threshold.values())
    assert (point.apply(table.to_numpy()) == flags).all()
    assert point.apply(table[["c", "a", "b"]]).equals(
        pd.DataFrame(flags[:, [2, 0, 1]], columns=["c", "a", "b"])
    )
    with pytest.raises(fm.InputError, match="cannot be matched"):
        point.apply(table.rename(columns={"a": "z"}))
    with pytest.raises(fm.InputError, match="a column for each"):
        point.apply(table["a"])


def test_apply_for_a_named_positive_class():
    point = fm.choose_threshold(["fraud", "ok", "ok"], [0.3, 0.2, 0.1], pos_label="fraud")
    assert point.apply(pd.DataFrame({"ok": [0.7, 0.8], "fraud": [0.3, 0.2]})).tolist() == [True, False]
    assert point.apply([]).tolist() == []
    with pytest.raises(fm.InputError, match="cannot be matched"):
        point.apply([[0.7, 0.3]])
    with pytest.raises(fm.InputError, match=r"row 1.*NaN"):
        point.apply([0.5, np.nan])


def test_one_threshold_is_reported_for_each_group():
    y, scores = sample()
    by = np.arange(len(y)) % 2
    point = fm.choose_threshold(y, scores, by=by)
    assert point.tuned.groups[1]["f1"].value == fm.f1_score(y[1::2], scores[1::2] >= point.threshold)
    assert sum(group["tp"].value for group in point.held_out.groups.values()) == point.held_out["tp"].value


@pytest.mark.parametrize("labels", [(), (2,)])
def test_a_point_reopens_and_shows_itself_alike(labels, tmp_path):
    y, scores = sample(labels=labels)
    more = {"per_label": True, "require": "recall[*] >= 0.5"} if labels else {"require": "recall.low > 0.5"}
    point = fm.choose_threshold(y, scores, by=np.arange(len(y)) % 2, cost=fm.Cost(miss=3, alert=1), **more)
    point.save(tmp_path / "point.json")
    for other in (fm.OperatingPoint.load(tmp_path / "point.json"), pickle.loads(pickle.dumps(point))):
        assert (other.threshold, other.held_out["cost"]) == (point.threshold, point.held_out["cost"])
        assert (str(other), other.to_markdown(), other.to_csv()) == (
            str(point),
            point.to_markdown(),
            point.to_csv(),
        )
    again = fm.evaluate(y, y_score=scores, threshold=tmp_path / "point.json")
    assert again["micro_f1"] == point.tuned["micro_f1"]
    assert set(point.to_frame()["estimate"]) == {"held_out", "tuned"}


def test_format_1_still_opens():
    point = fm.OperatingPoint.load(SAMPLES / "operating-point-format-1.json")
    assert point.apply([0.39, 0.4]).tolist() == [False, True]
    assert (point.pos_label, point.tuned["precision"].value) == ("fraud", pytest.approx(2 / 3))
    assert 'flag "fraud" when its score is at least 0.4' in str(point)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"format": 3}, "Upgrade"), ({"threshold": None}, "damaged"), ({"threshold": "nan"}, "damaged"),
     ({"logits": "no"}, "damaged"), ({"scored": 3}, "damaged"), ({"tuned": {}}, "damaged")],
)  # fmt: skip
def test_other_files_are_refused(change, words, tmp_path):
    stored = json.loads((SAMPLES / "operating-point-format-1.json").read_text())
    (tmp_path / "point.json").write_text(json.dumps(stored | change))
    with pytest.raises(fm.InputError, match=words):
        fm.OperatingPoint.load(tmp_path / "point.json")
    with pytest.raises(fm.InputError, match="not an operating point"):
        fm.OperatingPoint.load(SAMPLES / "report-format-1.json")


MATRIX = {"task": "multilabel", "y_true": [[1, 0], [0, 1]], "y_score": [[0.9, 0.1], [0.2, 0.8]]}


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"y_score": [0.9, np.nan, 0.1, 0.1, 0.1]}, "NaN"),
        ({"y_score": None}, "pass y_true and y_score"),
        ({"y_true": list("aabbb")}, "pos_label"),
        ({"y_true": [0, 1, 2], "y_score": np.eye(3), "pos_label": 2}, "needs two classes"),
        ({"y_true": [0] * 5}, "No row is truly positive"),
        ({"task": "entities"}, "no scores to cut"),
        ({"threshold": 0.5}, "leave it out"),
        ({"maximize": "roc_auc"}, "same at every threshold"),
        ({"maximize": "precision@10"}, "alerts <= N"),
        ({"minimize": "cost"}, "needs prices"),
        ({"maximize": "f1[*]"}, "several measures"),
        ({"require": "precision >= 90"}, "outside the measure's range"),
        ({"require": "f1.change >= 0"}, "baseline"),
        ({"require": "cost.high < 9", "cost": fm.Cost(miss=[1] * 5)}, "Leave out .high"),
        ({"cost": fm.Cost(miss=[1, -1, 1, 1, 1])}, "row 1"),
        ({"cost": fm.Cost()}, "nothing costs"),
        ({"folds": 1}, "2 to 100"),
        ({"min_support": 0}, "1 or more"),
        ({"per_label": True}, "for multilabel data"),
        ({"test": "test.csv"}, "like data="),
        (MATRIX | {"maximize": "f1"}, "macro_f1"),
        (MATRIX | {"maximize": "samples_f1"}, "whole rows"),
        (MATRIX | {"require": "macro_f1.low > 0.5"}, "Leave out .low"),
        (MATRIX | {"require": "macro_f1 > 0.5", "per_label": True}, "single labels"),
    ],
)
def test_refusals(keywords, words):
    with pytest.raises(fm.InputError, match=words):
        fm.choose_threshold(**{"y_true": Y, "y_score": SCORES} | keywords)


def test_every_printed_threshold_decides_as_the_chosen_one():
    truth = np.array([[1, 1], [1, 0], [0, 1], [0, 0]])
    scores = np.array([[0.9, 0.62325263], [0.12345678, 0.1], [0.1, 0.9], [0.05, 0.2]])
    each = fm.choose_threshold(truth, scores, per_label=True, min_support=1)
    one = fm.choose_threshold(truth[:, 1], scores[:, 1])
    compared = fm.compare(truth[:, 1], y_score={"a": scores[:, 1], "b": scores[:, 1]}, threshold=one)
    for result in (each, one, one.tuned, compared):
        for text in (str(result), result.to_markdown(), result.to_html()):
            assert "0.62325263" in text
            assert "0.623253" not in text


def test_the_tuning_rows_are_called_optimistic_only_if_they_do_better():
    said = set()
    for seed in range(12):
        random = np.random.default_rng(seed)
        truth = random.random(60) < 0.5
        point = fm.choose_threshold(
            truth, random.normal(size=60) + 2 * truth, maximize="recall", require="precision >= 0.85"
        )
        better = round(point.tuned["recall"].value, 3) > round(point.held_out["recall"].value, 3)
        assert ("optimistic" in str(point)) == better
        said.add(better)
    assert said == {True, False}
