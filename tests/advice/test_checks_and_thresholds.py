"""Each refusal of a check or a threshold is met, and then its advice is followed to the right value."""

import ast
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import fmeasure as fm
from fmeasure.cli.main import run
from fmeasure.integrations.sklearn import ThresholdClassifier

RANDOM = np.random.default_rng(0)
Y = (RANDOM.random(400) < 0.3).astype(int)
LOGITS = (RANDOM.normal(size=400) + 2 * Y - 1).round(2)
SCORES = expit(LOGITS)
GOOD, BAD = (SCORES >= 0.5).astype(int), RANDOM.integers(0, 2, 400)
WORDS = np.array(["ok", "fraud"])[Y]
LABELS = RANDOM.random((400, 2)) < 0.4
LABEL_SCORES = expit(RANDOM.normal(size=(400, 2)) + 2 * LABELS - 1)
X = LOGITS[:, None]
PRICES = fm.Cost(miss=10, false_alarm=1)


def refusal(call, *arguments, **keywords):
    with pytest.raises(fm.InputError) as caught:
        call(*arguments, **keywords)
    return str(caught.value)


def advised(message):
    return re.search(r'require "(.*?)"', message)[1]


def best(value, allowed=lambda flags: True, scores=SCORES):
    """The highest of the best thresholds, by trying each."""
    candidates = [t for t in [np.inf, *np.unique(scores)[::-1]] if allowed(scores >= t)]
    return max(candidates, key=lambda t: round(value(scores >= t), 10))


def f1(flags, truth=Y):
    return 2 * (truth * flags).sum() / (truth.sum() + flags.sum())


def recall(flags):
    return flags[Y == 1].mean()


def cost(flags):
    return 10 * (Y * (1 - flags)).sum() + ((1 - Y) * flags).sum()


BEST_F1 = best(f1)


@pytest.mark.parametrize(
    "gate",
    [
        "cost.change.high >= 0",
        "cost.change > -5",
        "fpr.change >= -0.01",
        "fp.change.low >= -5",
        "f1.change <= 0.01",
        "recall[*].change.low < 0",
        "mean_cost.gain.high <= 0.5",
    ],
)
def test_a_change_limited_on_its_good_side_becomes_a_gate_that_stops_the_worse_model(gate):
    worse = fm.compare(Y, {"old": GOOD, "new": BAD}, cost=PRICES)
    better = fm.compare(Y, {"old": BAD, "new": GOOD}, cost=PRICES)
    meant = advised(refusal(fm.check, worse, gate))
    assert ".gain" in meant
    assert (fm.check(worse, meant).passed, fm.check(better, meant).passed) == (False, True)


@pytest.mark.parametrize("gate", ["fpr >= 0.3", "f1.high <= 0.65", "cost > 600"])
def test_a_value_limited_on_its_good_side_is_turned_round(gate):
    good, bad = (fm.evaluate(Y, answers, cost=PRICES) for answers in (GOOD, BAD))
    meant = advised(refusal(fm.check, bad, gate))
    assert (fm.check(bad, meant).passed, fm.check(good, meant).passed) == (False, True)
    assert not fm.check(bad, [gate, meant]).passed


def test_a_limit_at_the_end_of_the_range_was_meant_as_a_percentage():
    worse = fm.compare(Y, {"old": GOOD, "new": BAD})
    for gate, written in (("fpr <= 1", "1%"), ("f1.change >= -1", "-1%")):
        assert f"write {written}" in refusal(fm.check, worse, gate)
        assert not fm.check(worse, gate + "%").passed
    assert not fm.check(worse, advised(refusal(fm.check, worse, "f1 >= 0"))).passed
    assert "as 90%" in refusal(fm.check, worse, "recall >= 90")
    assert fm.check(worse, "recall >= 90%").findings[0].value == pytest.approx(recall(BAD))


def test_the_support_is_checked_without_a_change():
    result = fm.compare(Y, {"old": GOOD, "new": BAD})
    assert "Leave out .change" in refusal(fm.check, result, "support.change >= 0")
    assert fm.check(result, "support >= 100").findings[0].value == Y.sum()


@pytest.mark.parametrize("budget", ["alerts <= 20%", "alerts <= 0.2"])
def test_a_share_of_alerts_is_the_alert_rate(budget):
    meant = advised(refusal(fm.choose_threshold, Y, SCORES, maximize="recall", require=budget))
    assert meant == "alert_rate <= 0.2"
    point = fm.choose_threshold(Y, SCORES, maximize="recall", require=meant)
    assert point.threshold == best(recall, lambda flags: flags.mean() <= 0.2)


@pytest.mark.parametrize(
    ("gate", "expected"),
    [("tp >= 50%", recall(GOOD)), ("fp <= 50%", GOOD[Y == 0].mean()), ("tn >= 50%", 1 - GOOD[Y == 0].mean())],
)
def test_a_percentage_of_a_count_names_the_share(gate, expected):
    report = fm.evaluate(Y, GOOD)
    assert fm.check(report, advised(refusal(fm.check, report, gate))).findings[0].value == pytest.approx(
        expected
    )


@pytest.mark.parametrize("subject", ["cost", "mean_cost", "cost.change", "log_loss", "fn", "micro_support"])
def test_no_amount_takes_a_percentage(subject):
    assert "no percentage" in refusal(fm.check, fm.evaluate(Y, GOOD), f"{subject} <= 5%")


def test_a_change_needs_a_baseline(tmp_path):
    fm.evaluate(Y, GOOD).save(tmp_path / "report.json")
    for report in (fm.evaluate(Y, GOOD), fm.Report.load(tmp_path / "report.json")):
        assert "the result of compare" in refusal(fm.check, report, "f1.gain >= 0")
    (finding,) = fm.check(fm.compare(Y, {"old": BAD, "new": GOOD}), "f1.gain >= 0").findings
    assert finding.value == pytest.approx(f1(GOOD) - f1(BAD))


def test_a_class_is_left_out_on_purpose():
    truth, answers = ["a", "b"] * 10 + ["c"], ["a", "b"] * 10 + ["a"]
    assert "exclude=" in refusal(
        fm.check, fm.evaluate(truth, answers, labels=["a", "b", "zzz"]), "macro_f1 > 0.9"
    )
    (finding,) = fm.check(fm.evaluate(truth, answers, exclude="c"), "macro_f1 > 0.9").findings
    assert finding.value == pytest.approx(
        metrics.f1_score(truth, answers, labels=["a", "b"], average="macro")
    )


def test_the_direction_is_named_by_its_own_keyword():
    for measure in ("alerts", "fpr", "cost", "fn", "alert_rate"):
        assert f'minimize="{measure}"' in refusal(
            fm.choose_threshold, Y, SCORES, maximize=measure, cost=PRICES
        )
    point = fm.choose_threshold(Y, SCORES, minimize="alerts", require="recall >= 0.9")
    assert point.threshold == best(lambda flags: -flags.sum(), lambda flags: recall(flags) >= 0.9)
    assert 'maximize="f1"' in refusal(fm.choose_threshold, Y, SCORES, minimize="f1")
    assert fm.choose_threshold(Y, SCORES, maximize="f1").threshold == BEST_F1
    assert "require=" in refusal(fm.choose_threshold, Y, SCORES, maximize="recall", minimize="alerts")


def test_the_command_and_the_classifier_minimise_too(tmp_path, capsys):
    pd.DataFrame({"label": Y, "score": SCORES}).to_csv(path := str(tmp_path / "s.csv"), index=False)
    asked = ["threshold", path, "--require", "recall >= 0.9", "--format", "json"]
    assert run([*asked, "--maximize", "fpr"]) == 2
    assert "--minimize fpr" in capsys.readouterr().err
    assert run([*asked, "--minimize", "fpr"]) == 0
    expected = best(lambda flags: -flags[Y == 0].sum(), lambda flags: recall(flags) >= 0.9)
    assert json.loads(capsys.readouterr().out)["threshold"] == expected
    assert "minimize" in refusal(ThresholdClassifier(LogisticRegression(), maximize="fpr").fit, X, Y)
    model = ThresholdClassifier(LogisticRegression(), minimize="fpr", require="recall >= 1").fit(X, Y)
    assert model.operating_point_.tuned["recall"].value == 1


def test_thresholds_that_fit_models_and_labels_are_named():
    models = {"old": LABEL_SCORES, "new": LABEL_SCORES}
    message = refusal(fm.compare, LABELS, y_score=models, task="multilabel", threshold=[0.5, 0.95])
    by_model, by_label = map(ast.literal_eval, re.findall(r"threshold=(\{.*?\})", message))
    for named, cuts in ((by_model, 0.95), (by_label, [0.5, 0.95])):
        result = fm.compare(LABELS, y_score=models, task="multilabel", threshold=named)
        expected = metrics.f1_score(LABELS, cuts <= LABEL_SCORES, average="macro")
        assert result.reports["new"]["macro_f1"].value == pytest.approx(expected)


def test_thresholds_are_named_on_the_command_line_too(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(LABELS.astype(int), columns=["a", "b"]).to_csv("truth.csv", index_label="id")
    for name in ("old.csv", "new.csv"):
        pd.DataFrame(LABEL_SCORES, columns=["a", "b"]).to_csv(name, index_label="id")
    asked = shlex.split(
        "check truth.csv new.csv --baseline old.csv --task multilabel --require macro_f1.gain>=0"
        " --format json"
    )
    assert run([*asked, "--threshold", "0.5", "--threshold", "0.95"]) == 2
    named = re.search(r"models, as in (.*), or the labels", " ".join(capsys.readouterr().err.split()))[1]
    assert run([*asked, *named.split()]) == 1
    old, new = (metrics.f1_score(LABELS, cut <= LABEL_SCORES, average="macro") for cut in (0.5, 0.95))
    assert json.loads(capsys.readouterr().out)["requirements"][0]["value"] == pytest.approx(new - old)


def test_each_multilabel_model_takes_its_own_operating_point():
    points = [fm.choose_threshold(LABELS, LABEL_SCORES, per_label=each, folds=0) for each in (False, True)]
    assert "alone" in refusal(fm.evaluate, LABELS, y_score=LABEL_SCORES, threshold=points)
    result = fm.compare(LABELS, y_score={"old": LABEL_SCORES, "new": LABEL_SCORES}, threshold=points)
    for report, point in zip(result.reports.values(), points, strict=True):
        expected = pytest.approx(metrics.f1_score(LABELS, point.apply(LABEL_SCORES), average="macro"))
        assert report["macro_f1"].value == expected
        assert fm.evaluate(LABELS, y_score=LABEL_SCORES, threshold=point)["macro_f1"].value == expected


def test_a_list_of_thresholds_in_an_unclear_order_becomes_a_mapping():
    truth, scores = (pd.DataFrame(matrix, columns=["a", "b"]) for matrix in (LABELS, LABEL_SCORES))
    asked = {"y_score": scores, "labels": ["b", "a"]}
    assert "mapping" in refusal(fm.evaluate, truth, threshold=[0.2, 0.8], **asked)
    report = fm.evaluate(truth, threshold={"b": 0.2, "a": 0.8}, **asked)
    assert report["f1[b]"].value == pytest.approx(f1(LABEL_SCORES[:, 1] >= 0.2, LABELS[:, 1]))


def test_a_logit_of_zero_is_a_half():
    assert "pass 0.5" in refusal(fm.evaluate, Y, y_score=LOGITS, logits=True, threshold=0)
    assert "pass 0.5" in refusal(fm.evaluate, LABELS, y_score=LABEL_SCORES, logits=True, threshold=[0, 0.5])
    assert fm.evaluate(Y, y_score=LOGITS, logits=True, threshold=0.5)["f1"].value == f1(LOGITS >= 0)


def test_a_scorer_s_margin_of_zero_is_a_half_with_logits():
    model = LogisticRegression().fit(X, Y)
    assert "threshold=0.5 with logits=True" in refusal(fm.scorer("recall", threshold=0), model, X, Y)
    assert fm.scorer("recall", threshold=0.5, logits=True)(model, X, Y) == recall(
        model.decision_function(X) >= 0
    )
    margins_only = SVC().fit(X, Y)
    assert fm.scorer("recall", threshold=0)(margins_only, X, Y) == recall(margins_only.predict(X))


def test_a_scorer_names_its_prices():
    assert "cost=Cost" in refusal(fm.scorer, "cost")
    assert 'Cost(miss="amount")' in refusal(fm.scorer, "cost", cost=fm.Cost(miss=np.full(400, 10)))
    table = pd.DataFrame({"x": LOGITS, "amount": 10})
    model = LogisticRegression().fit(table, Y)
    scorer = fm.scorer("cost", cost=fm.Cost(miss="amount", false_alarm=1))
    assert scorer(model, table, Y) == -cost(model.predict(table))


def test_a_threshold_classifier_is_scored_at_its_own_threshold_and_told_its_positive_class():
    assert "pos_label=" in refusal(ThresholdClassifier(LogisticRegression(), cost=PRICES).fit, X, WORDS)
    model = ThresholdClassifier(LogisticRegression(), cost=PRICES, pos_label="fraud").fit(X, WORDS)
    assert "Leave out threshold=" in refusal(
        fm.scorer("f1", pos_label="fraud", threshold=0.3), model, X, WORDS
    )
    assert fm.scorer("f1", pos_label="fraud")(model, X, WORDS) == pytest.approx(
        f1(model.predict(X) == "fraud")
    )


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        ({"threshold": 0.5}, "leave it out"),
        ({"folds": 1}, "or 0 for no cross-fitting"),
        ({"per_label": True}, "Two classes have one threshold"),
        ({"maximize": "roc_auc"}, "such as f1"),
        ({"min_support": 0}, "1 or more"),
    ],
)
def test_a_search_without_the_setting_that_does_not_fit(mistake, advice):
    assert advice in refusal(fm.choose_threshold, Y, SCORES, **mistake)
    assert fm.choose_threshold(Y, SCORES, maximize="f1", folds=0, min_support=1).threshold == BEST_F1


def test_the_positive_class_is_named():
    assert "pos_label=" in refusal(fm.choose_threshold, WORDS, SCORES)
    assert fm.choose_threshold(WORDS, SCORES, pos_label="fraud").threshold == BEST_F1
    assert "pos_label=" in refusal(fm.evaluate, WORDS, y_score=SCORES)
    assert fm.evaluate(WORDS, y_score=SCORES, pos_label="fraud")["f1"].value == f1(GOOD)


def test_several_classes_take_the_largest_score_or_one_class_against_the_rest():
    truth, scores = np.arange(400) % 3, np.random.default_rng(1).dirichlet([1, 1, 1], 400)
    assert "Leave it out" in refusal(fm.evaluate, truth, y_score=scores, threshold=0.5)
    assert fm.evaluate(truth, y_score=scores)["accuracy"].value == (scores.argmax(axis=1) == truth).mean()
    assert "against the rest" in refusal(fm.choose_threshold, truth, scores, pos_label=2)
    expected = best(lambda flags: f1(flags, truth == 2), scores=scores[:, 2])
    assert fm.choose_threshold(truth == 2, scores[:, 2]).threshold == expected


def test_a_budget_stands_in_for_a_rank():
    assert "require alerts <= N" in refusal(fm.choose_threshold, Y, SCORES, maximize="recall@50")
    point = fm.choose_threshold(Y, SCORES, maximize="recall", require="alerts <= 50")
    assert point.threshold == best(recall, lambda flags: flags.sum() <= 50)


def test_multilabel_goals_that_have_no_search_name_one_that_has():
    def macro_f1(flags):
        return np.mean([f1(flags[:, label], LABELS[:, label]) for label in range(2)])

    asked = {"y_true": LABELS, "y_score": LABEL_SCORES, "per_label": False}
    assert "macro_f1" in refusal(fm.choose_threshold, maximize="f1[*]", **asked)
    assert "macro_f1" in refusal(fm.choose_threshold, maximize="samples_f1", **asked)
    assert "Leave out .low" in refusal(fm.choose_threshold, require="macro_f1.low >= 0.5", **asked)
    point = fm.choose_threshold(maximize="macro_f1", require="macro_f1 >= 0.5", **asked)
    assert point.threshold == best(macro_f1, scores=LABEL_SCORES)
    assert "per_label=True" in " ".join(fm.choose_threshold(LABELS, LABEL_SCORES, folds=0).notes)
    each = fm.choose_threshold(LABELS, LABEL_SCORES, folds=0, per_label=True).threshold
    assert each[1] == best(lambda flags: f1(flags, LABELS[:, 1]), scores=LABEL_SCORES[:, 1])


def test_prices_and_test_arrays():
    assert "Price a miss" in refusal(fm.choose_threshold, Y, SCORES, cost=fm.Cost())
    assert "evaluate as threshold=" in refusal(fm.choose_threshold, Y, SCORES, test=(Y, SCORES))
    point = fm.choose_threshold(Y, SCORES, cost=PRICES)
    assert point.threshold == best(lambda flags: -cost(flags))
    assert fm.evaluate(Y, y_score=SCORES, threshold=point)["f1"].value == f1(point.threshold <= SCORES)


def test_a_point_on_another_scale_is_passed_as_a_number():
    point = fm.choose_threshold(Y, LOGITS, logits=True)
    assert "as a number" in refusal(fm.evaluate, Y, y_score=SCORES, threshold=point, logits=False)
    assert fm.evaluate(Y, y_score=SCORES, threshold=point.threshold)["f1"].value == f1(SCORES >= BEST_F1)


def test_mistakes_need_a_threshold_and_a_baseline():
    assert "threshold=" in refusal(fm.errors, Y, y_score=LOGITS)
    assert len(fm.errors(Y, y_score=LOGITS, threshold=0)) == ((LOGITS >= 0) != Y).sum()
    assert "baseline=" in refusal(fm.errors, Y, GOOD, change="fixed")
    assert len(fm.errors(Y, GOOD, change="fixed", baseline=BAD)) == ((GOOD == Y) & (BAD != Y)).sum()


def test_models_are_named_and_are_at_least_two():
    assert '{"old": a, "new": b}' in refusal(fm.compare, Y, [BAD, GOOD])
    assert "two or more" in refusal(fm.compare, Y, {"new": GOOD})
    assert fm.compare(Y, {"old": BAD, "new": GOOD})["new"].difference.value == pytest.approx(
        f1(GOOD) - f1(BAD)
    )


def test_the_columns_to_check_are_named(tmp_path):
    paths = [tmp_path / "truth.csv", tmp_path / "new.csv"]
    pd.DataFrame({"a": Y, "b": Y, "c": BAD}).to_csv(paths[0], index_label="id")
    pd.DataFrame({"a": GOOD, "b": GOOD}).to_csv(paths[1], index_label="id")
    asked = {"data": fm.Files(*paths), "task": "multilabel"}
    assert "y_true=" in refusal(lambda: fm.check(fm.evaluate(**asked), "macro_f1 >= 0.5"))
    (finding,) = fm.check(fm.evaluate(["a", "b"], ["a", "b"], **asked), "macro_f1 >= 0.5").findings
    assert finding.value == pytest.approx(f1(GOOD))


def test_points_from_columns_in_different_orders_are_passed_as_numbers():
    matrix = np.column_stack([1 - SCORES, SCORES])
    old, new = fm.choose_threshold(Y, matrix), fm.choose_threshold(Y, matrix[:, ::-1], labels=[1, 0])
    models = {"old": matrix, "new": matrix[:, ::-1]}
    assert "as a number" in refusal(fm.compare, Y, y_score=models, threshold=[old, new])
    result = fm.compare(Y, y_score={"old": SCORES, "new": SCORES}, threshold=[old.threshold, new.threshold])
    assert result.reports["new"]["f1"].value == f1(SCORES >= BEST_F1)


def test_a_requirement_that_fails_held_out_gets_a_margin():
    notes = (
        note
        for floor in np.arange(70, 90) / 100
        for note in fm.choose_threshold(Y, SCORES, maximize="precision", require=f"recall >= {floor}").notes
        if "For a margin" in note
    )
    meant = re.search(r"require (.*)\.$", next(notes))[1]
    point = fm.choose_threshold(Y, SCORES, maximize="precision", require=meant)
    assert fm.check(fm.evaluate(Y, y_score=SCORES, threshold=point), meant).passed
    assert fm.check(point.held_out, meant.replace(".low", "")).passed


def test_a_scorer_of_three_classes_takes_a_column_for_each():
    truth = np.digitize(LOGITS + RANDOM.normal(size=400), [-1, 1])
    scorer = fm.scorer("macro_roc_auc")
    assert '"ovr"' in refusal(scorer, SVC(decision_function_shape="ovo").fit(X, truth), X, truth)
    model = SVC(decision_function_shape="ovr").fit(X, truth)
    expected = metrics.roc_auc_score(np.eye(3)[truth], model.decision_function(X))
    assert scorer(model, X, truth) == pytest.approx(expected)


def test_the_command_chooses_from_the_score_column(tmp_path, capsys):
    pd.DataFrame({"label": Y, "risk": SCORES}).to_csv(path := str(tmp_path / "s.csv"), index=False)
    assert run(["threshold", path, "--pred", "risk"]) == 2
    assert "--score" in capsys.readouterr().err
    assert run(["threshold", path, "--score", "risk", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["threshold"] == BEST_F1
