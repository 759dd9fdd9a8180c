"""Sheets: written, filled in, saved again, and read back without options."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

import fmeasure as fm
from fmeasure.cli.main import run
from studies.audits import Binary

TRUTH, OUTPUTS, _ = Binary(0.1).rows(np.random.default_rng(0), 4000)
SCORE = OUTPUTS["y_score"]
CHOSEN = fm.sample(y_score=SCORE, threshold=0.3, n=200)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def filled(chosen=CHOSEN, truth=TRUTH):
    return chosen.to_frame("pandas").assign(label=truth[chosen.rows])


def f1_by_hand(sheet, weight):
    true, flagged = sheet.label == 1, sheet.score >= 0.3
    return 2 * weight[true & flagged].sum() / (weight[true].sum() + weight[flagged].sum())


def test_a_sheet_is_read_at_its_own_threshold_on_every_route():
    sheet = filled()
    sheet.to_csv("plain.csv", index=False)
    sheet.to_excel("book.xlsx", index=False)
    resaved = sheet.assign(audit_weight=sheet.audit_weight.round(2)).sort_values("score")
    resaved.to_csv("resaved.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    columns = {"y_score": sheet.score, "sample_weight": CHOSEN.weight, "strata": CHOSEN.stratum}
    batches = fm.Accumulator()
    for start in range(0, 200, 7):
        batches.update(data=sheet[start : start + 7])
    batches.save("saved.npz")
    reports = [fm.evaluate(data=data) for data in (sheet, "plain.csv", "book.xlsx", "resaved.csv")]
    reports += [
        fm.evaluate(sheet.label, sampled_by="prediction", **columns),
        fm.Accumulator.load("saved.npz").report(),
    ]
    plain = fm.evaluate(
        sheet.label, threshold=0.3, sampled_by="prediction", **columns | {"strata": CHOSEN.stratum_of_row}
    )["f1"]
    assert plain.value == pytest.approx(f1_by_hand(sheet, sheet.audit_weight))
    for report in reports:
        assert report["f1"].to_dict() == pytest.approx(plain.to_dict())


def test_a_partly_filled_sheet_is_reweighted_within_its_strata():
    sheet = filled()
    sheet.loc[120:, "label"] = np.nan
    kept = sheet[:120]
    weight = kept.audit_weight * kept.audit_stratum.map(
        sheet.audit_stratum.value_counts() / kept.audit_stratum.value_counts()
    )
    for missing in (None, "drop", "miss", "estimate"):
        report = fm.evaluate(data=sheet, missing=missing)
        assert report["f1"].value == pytest.approx(f1_by_hand(kept, weight))
        assert "120 of 200 rows" in report.notes[0]
    wrong = kept[(kept.score >= 0.3) != kept.label]
    assert (
        dict(zip(*map(fm.errors(data=sheet).__getitem__, ("row", "score")), strict=True))
        == wrong.score.to_dict()
    )
    assert fm.choose_threshold(data=sheet).tuned["f1"].value >= report["f1"].value


def test_other_outputs_are_not_taken_for_those_that_were_drawn_for():
    sheet = filled()
    sheet["new"] = np.roll(sheet.score, 1)

    def design(**keywords):
        return fm.evaluate(data=sheet, **keywords).evidence.settings.sampled_by

    assert (design(), design(threshold=0.6)) == ("prediction", "prediction")
    assert design(y_score="new") == design(threshold=0.299) == design(y_score="new", threshold=0.6) == "other"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s.assign(audit_weight=1), "audit_weight was changed"),
        (lambda s: s.assign(audit_weight=s.audit_weight.mask(s.index == 3, 99)), "it holds 99"),
        (lambda s: s.assign(audit_weight=s.audit_weight.mask(s.index == 3)), "audit_weight"),
        (lambda s: s.drop(columns="audit_weight"), 'no "audit_weight"'),
        (lambda s: s.drop(columns="audit_stratum"), 'no "audit_stratum"'),
        (lambda s: s.assign(audit_stratum=s.audit_stratum.mask(s.index == 3, "x")), "was not drawn"),
        (lambda s: s[5:], "lacks 5 rows"),
        (lambda s: s[s.score >= 0.3], "of the strata"),
        (lambda s: pd.concat([s, s]), "Keep each row once"),
        (lambda s: s.assign(label=s.label.where(s.score >= 0.3)), "none has a truth"),
        (lambda s: s.assign(label=None), "none of the 200 rows"),
    ],
)
def test_a_changed_sheet_is_refused(change, message):
    with pytest.raises(fm.InputError, match=message):
        fm.evaluate(data=change(filled()))


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_the_command_writes_a_sheet_once(name, capsys):
    names = np.array(["-", "=fraud"])
    table = pd.DataFrame({"text": "=1+1", "amount": -2.5, "label": names[1 * (SCORE >= 0.3)]})
    table.rename_axis("id").to_csv("scored.csv")
    command = ["sample", "scored.csv", "--pred", "label", "--positive", "=fraud", "-n", "100", "-o", name]
    assert (run(command), run(command)) == (0, 2)
    assert "exists" in capsys.readouterr().err
    if name.endswith("xlsx"):
        assert {cell.data_type for row in openpyxl.load_workbook(name).active for cell in row} <= {"s", "n"}
    sheet = pd.read_csv(name) if name.endswith("csv") else pd.read_excel(name)
    assert (set(sheet.amount), sheet.label.count()) == ({-2.5}, 0)
    rows = sheet.id.to_numpy()
    sheet.assign(label=names[TRUTH[rows]]).to_csv("filled.csv", index=False)
    assert run(["report", "filled.csv", "--format", "json"]) == 0
    expected = f1_by_hand(pd.DataFrame({"label": TRUTH[rows], "score": SCORE[rows]}), sheet.audit_weight)
    assert json.loads(capsys.readouterr().out)["measures"]["f1"]["value"] == pytest.approx(expected)


def test_a_sheet_for_two_models_is_compared_without_options(capsys):
    new = np.clip(SCORE + np.random.default_rng(1).normal(0, 0.05, 4000), 0, 1)
    chosen = fm.sample(y_score={"old": SCORE, "new": new}, threshold=0.3, n=200)
    filled(chosen).to_csv("sheet.csv", index=False)
    assert run(["compare", "sheet.csv", "--format", "json"]) == 0
    found = json.loads(capsys.readouterr().out)["comparisons"]["new"]["difference"]
    unaware = fm.compare(data="sheet.csv", sampled_by="other")["new"].difference
    truth = fm.compare(TRUTH, y_score={"old": SCORE, "new": new}, threshold=0.3)["new"].difference.value
    assert unaware.low < found["low"] < truth < found["high"] < unaware.high


def test_a_multilabel_sheet_tells_no_label_from_no_answer():
    rng = np.random.default_rng(2)
    scores = pd.DataFrame(rng.beta(0.2, 1.5, (3000, 3)), columns=["a", "b", "c"])
    truth = rng.random(scores.shape) < scores
    chosen = fm.sample(y_score=scores, task="multilabel", n=150)
    lists = [json.dumps(list(scores.columns[row])) for row in truth.to_numpy()[chosen.rows]]
    sheet = chosen.to_frame("pandas").assign(label=lists)
    expected = fm.evaluate(
        truth.iloc[chosen.rows], scores.iloc[chosen.rows] >= 0.5, sample_weight=chosen.weight
    )
    sheet.to_csv("sheet.csv", index=False)
    report = fm.evaluate(data="sheet.csv", task="multilabel")
    assert report["macro_f1"].value == pytest.approx(expected["macro_f1"].value)
    assert "sampled_by:prediction" in report.signature
    sheet.assign(label=sheet.label.mask(sheet.index >= 100)).to_csv("partly.csv", index=False)
    assert fm.evaluate(data="partly.csv", task="multilabel").rows == 100
    sheet.assign(label=sheet.label.replace("[]", "")).to_csv("blank.csv", index=False)
    with pytest.raises(fm.InputError, match=r"Write \[\]"):
        fm.evaluate(data="blank.csv", task="multilabel")


def test_a_model_that_decides_the_drawn_rows_alike_is_still_another_model():
    flagged = SCORE >= 0.3
    sheet = filled(fm.sample("old", data=pd.DataFrame({"old": flagged, "pred": flagged}), n=200))
    sheet["new"] = sheet.old
    own, named, new, usual = (
        fm.evaluate(data=sheet, y_pred=column)["precision"] for column in (None, "old", "new", "pred (input)")
    )
    wide = fm.evaluate(data=sheet, sampled_by="other")["precision"]
    assert own.low == named.low > wide.low == new.low == usual.low


def test_scores_that_were_written_over_are_told_by_their_order():
    sheet = filled()
    changed = sheet.assign(score=np.where(sheet.score >= 0.3, sheet.score, 0.299 * (1 - sheet.score)))
    reports = [fm.evaluate(data=own) for own in (sheet, changed)]
    assert [report.evidence.settings.sampled_by for report in reports] == ["prediction", "other"]


@pytest.mark.parametrize("keyword", ["y_pred", "y_score"])
def test_arrays_that_agree_on_every_drawn_row_may_be_another_models(keyword):
    """The new model also flags 40 negatives, of which none was drawn."""
    old = SCORE if keyword == "y_score" else SCORE >= 0.3
    options = {"threshold": 0.3} if keyword == "y_score" else {}
    chosen = fm.sample(**{keyword: old}, n=600, measure="precision", **options)
    new, rows = old.copy(), chosen.rows
    new[np.setdiff1d(np.flatnonzero((SCORE < 0.01) & (TRUTH == 0)), rows)[:40]] = 1
    true = fm.evaluate(TRUTH, **{keyword: new}, **options)["precision"].value
    audit = {keyword: new[rows], "sample_weight": chosen.weight, "strata": chosen.stratum}
    unknown, stated = (fm.evaluate(TRUTH[rows], **audit, sampled_by=by) for by in (None, "prediction"))
    assert unknown["precision"].low < true < stated["precision"].low
    assert 'sampled_by="prediction"' in unknown.notes[0]
    assert stated["precision"] == fm.evaluate(data=filled(chosen))["precision"]


def test_arrays_that_are_said_to_be_the_drawn_pair_give_the_sheets_difference():
    models = {"old": SCORE, "new": np.clip(SCORE + np.random.default_rng(1).normal(0, 0.05, 4000), 0, 1)}
    chosen = fm.sample(y_score=models, threshold=0.3, n=200)
    drawn = {name: scores[chosen.rows] for name, scores in models.items()}
    audit = {"y_score": drawn, "sample_weight": chosen.weight, "strata": chosen.stratum}
    unknown, stated = (
        fm.compare(TRUTH[chosen.rows], **audit, sampled_by=by)["new"].difference
        for by in (None, "prediction")
    )
    assert stated.to_dict() == pytest.approx(fm.compare(data=filled(chosen))["new"].difference.to_dict())
    assert unknown.low < stated.low


@pytest.mark.parametrize("classes", [("a", "b", "c"), (1, 2, 3)])
def test_an_answer_outside_the_labels_is_a_miss_and_no_class(classes):
    random = np.random.default_rng(0)
    truth = random.choice(classes, 2000)
    stray = "unsure" if classes[0] == "a" else 9
    chosen = fm.sample(np.where(random.random(2000) < 0.8, truth, stray), labels=classes, n=200)
    sheet = filled(chosen, truth)
    sheet.to_csv("sheet.csv", index=False)
    right = sheet.prediction != "(no class)"
    for data, missing in ((sheet, None), ("sheet.csv", None), ("sheet.csv", "drop")):
        report = fm.evaluate(data=data, missing=missing)
        assert list(map(str, report.classes)) == list(map(str, classes))
        assert report["accuracy"].value == pytest.approx(np.average(right, weights=sheet.audit_weight))
        assert report["macro_precision"].value == 1


def test_a_sheet_marks_deferred_rows_and_is_read_with_their_rule():
    point = fm.choose_threshold(TRUTH, SCORE, cost=fm.Cost(miss=40, false_alarm=10, defer=2), folds=0)
    deferred = np.array([decision is None for decision in point.apply(SCORE)])
    chosen = fm.sample(y_score=SCORE, threshold=point, n=200)
    sheet = filled(chosen)
    assert (sheet.prediction == "(deferred)").tolist() == deferred[chosen.rows].tolist()
    sheet.to_csv("sheet.csv", index=False)
    with pytest.raises(fm.InputError, match="Pass that rule as threshold"):
        fm.evaluate(data="sheet.csv")
    report = fm.evaluate(data="sheet.csv", threshold=point)
    decided = sheet[~deferred[chosen.rows]]
    right = (decided.score >= point.threshold[1]) == decided.label
    assert report["defer_rate"].value == pytest.approx(deferred.mean())
    assert report["decided_accuracy"].value == pytest.approx(np.average(right, weights=decided.audit_weight))
