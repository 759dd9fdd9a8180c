"""Each message of the tasks that advises an option: the advice, once followed, gives the right value."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fmeasure as fm
from fmeasure.cli.main import run

TAGS = [["B-PER", "I-PER", "O", "B-LOC"]]
STRAY_I = [["I-PER", "I-PER", "O", "B-LOC"]]
BIG = [f"c{i}" for i in range(300)]
MATRIX = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.5, 0.1, 0.4]])
ENTITIES, SPANS = {"task": "entities"}, {"task": "spans"}
QUERIES = {"y_true": {"q": {"a": 1, "b": 1}}, "y_score": {"q": {"a": 0.9, "c": 0.2}}, "task": "retrieval"}


def call(y_true, y_pred=None, **options):
    return {"y_true": y_true, "y_pred": y_pred, **options}


# The refused call, words of its advice, what following it changes, and a measure with its value by counting.
CASES = [
    (call([1, 1, 0], [1, None, 0]), 'missing="miss"', {"missing": "miss"}, "recall", 1 / 2),
    (call([1, 1, 0], [1, None, 0]), 'missing="drop"', {"missing": "drop"}, "recall", 1),
    (
        call([["a", "b"], ["a"]], [["a", "b"], None]),
        'missing="miss"',
        {"missing": "miss"},
        "micro_recall",
        2 / 3,
    ),
    (call(TAGS * 2, [*TAGS, None], **ENTITIES), 'missing="miss"', {"missing": "miss"}, "recall", 1 / 2),
    (call([[1, np.nan], [1, 1]], [[1, 1], [1, 0]]), "ignore=nan", {"ignore": np.nan}, "micro_f1", 4 / 5),
    (call([[1, np.nan], [1, 1]], [[1, 1], [1, 0]]), 'missing="drop"', {"missing": "drop"}, "micro_f1", 2 / 3),
    (
        call([["a", "x"], ["a"]], [["a"], ["a", "b"]], ignore="x"),
        "exclude=",
        {"ignore": None, "exclude": "x"},
        "micro_recall",
        1,
    ),
    (call(TAGS, STRAY_I, ignore="LOC", **ENTITIES), "exclude=", {"ignore": None, "exclude": "LOC"}, "tp", 1),
    (
        call([[(0, 1, "a"), (2, 3, "x")]], [[(0, 1, "a")]], ignore="x", **SPANS),
        "exclude=",
        {"ignore": None, "exclude": "x"},
        "f1",
        1,
    ),
    (call([0, 1, 1], ["NEG", "POS", "NEG"]), "rename=", {"rename": {"NEG": 0, "POS": 1}}, "recall", 1 / 2),
    (
        call(["n", "p", "p"] * 4, ["NEG", "POS", "NEG"] * 4),
        "rename=",
        {"rename": {"NEG": "n", "POS": "p"}},
        "accuracy",
        2 / 3,
    ),
    (call(["n", "p"] * 5, ["x", "y"] * 5), "labels=", {"labels": ["n", "p", "x", "y"]}, "accuracy", 0),
    (
        call(["n", "p"] * 5, ["x", "y"] * 5, labels=["n", "p"]),
        "rename=",
        {"rename": {"x": "n", "y": "p"}},
        "accuracy",
        1,
    ),
    (call([{"a"}] * 10, [{"x", "y"}] * 10), "rename=", {"rename": {"x": "a", "y": "a"}}, "micro_f1", 1),
    (
        call([["B-PER", "I-PER"]] * 10, [["B-person", "I-person"]] * 10, **ENTITIES),
        "rename=",
        {"rename": {"person": "PER"}},
        "f1",
        1,
    ),
    (
        call([[(0, 1, "PER")]] * 10, [[(0, 1, "person")]] * 10, **SPANS),
        "rename=",
        {"rename": {"person": "PER"}},
        "f1",
        1,
    ),
    (
        call([{"sum": 1}] * 10, [{"total": 1}] * 10, task="sets"),
        "rename=",
        {"rename": {"total": "sum"}},
        "f1",
        1,
    ),
    (
        call([0, 1, 2], y_score=MATRIX, rename={2: 0}),
        "sum of their",
        {"y_score": MATRIX @ [[1, 0], [0, 1], [1, 0]]},
        "accuracy",
        1,
    ),
    (call(["a", "A", "b"], ["a", "a", "b"]), 'case="fold"', {"case": "fold"}, "accuracy", 1),
    (call(["a", "A", "b"], ["a", "a", "b"]), 'case="keep"', {"case": "keep"}, "accuracy", 2 / 3),
    (
        call(["cats", "dog"], ["cats", "dog"], labels=["cat", "dog"]),
        "exclude=",
        {"labels": ["cat", "cats", "dog"], "exclude": "cat"},
        "macro_f1",
        1,
    ),
    (call(["c0", "c1"] * 150, BIG), "labels=", {"labels": ["c0", "c1"]}, "accuracy", 2 / 300),
    (call([*"cba"], y_score=MATRIX), "labels=", {"labels": [*"cba"]}, "accuracy", 2 / 3),
    (
        call(["ok", "bad", "bad"], y_score=[0.1, 0.9, 0.2]),
        "pos_label=",
        {"pos_label": "bad"},
        "recall",
        1 / 2,
    ),
    (call([0, 1], y_score=pd.Series([0.9, 0.1], name="p_0")), "pos_label=", {"pos_label": 0}, "f1", 1),
    (call([0, 1, 2], y_score=MATRIX, threshold=0.5), "Leave it out", {"threshold": None}, "accuracy", 2 / 3),
    (call([0, 1], [1, 1], y_score=[0.2, 0.9], threshold=0.5), "leave out y_pred=", {"y_pred": None}, "f1", 1),
    (
        call([0, 1], [0, 1], y_score=[90, 80], scores="confidence"),
        "Divide",
        {"y_score": [0.9, 0.8]},
        "roc_auc",
        1,
    ),
    (
        call([0, 1], [0, 1], y_score=[3, 2], scores="confidence"),
        "logits=True",
        {"logits": True},
        "roc_auc",
        1,
    ),
    (call([*"aab"], [*"abb"], prevalence=0.5), "pos_label=", {"pos_label": "b"}, "precision", 2 / 3),
    (call([{"a", "b"}], [{"a"}], pos_label="b"), r"f1\[b\]", {"pos_label": None}, "f1[b]", 0),
    (call(TAGS, STRAY_I), 'task="entities"', ENTITIES, "tp", 2),
    (call([["B_PER", "I_PER"], ["O"]], [["B_PER", "O"], ["O"]]), 'task="entities"', ENTITIES, "f1", 0),
    (call([[(0, 1, "a"), (2, 3, "a")]], [[(0, 1, "a")]]), 'task="spans"', SPANS, "recall", 1 / 2),
    (call([["a", "b", "a"]], [["a"]]), 'task="multilabel"', {"task": "multilabel"}, "micro_recall", 1 / 2),
    (QUERIES | {"task": None}, 'task="retrieval"', {"task": "retrieval"}, "recall", 1 / 2),
    (QUERIES | {"missing": "drop"}, 'missing="miss"', {"missing": "miss"}, "recall", 1 / 2),
    (call(TAGS, STRAY_I, scheme="IOB2"), "task=", ENTITIES, "tp", 2),
    (
        call(TAGS, STRAY_I, repair="error", **ENTITIES),
        'repair="discard"',
        {"repair": "discard"},
        "recall",
        1 / 2,
    ),
    (
        call(TAGS, STRAY_I, repair="error", **ENTITIES),
        'repair="conlleval"',
        {"repair": "conlleval"},
        "recall",
        1,
    ),
    (
        call([["B-a", "O", "I-a"]], [["B-a", "O", "O"]], repair="discard", **ENTITIES),
        "scheme=",
        {"scheme": "IOB2"},
        "recall",
        1,
    ),
    (
        call([["a", "a", "O", "a"]], [["a", "O", "O", "a"]], **ENTITIES),
        'scheme="IO"',
        {"scheme": "IO"},
        "f1",
        1 / 2,
    ),
    (
        call([["B_u", "I_u"]], [["B_u", "B_u"]], scheme="IO", **ENTITIES),
        "Leave out scheme=",
        {"scheme": None},
        "fp",
        2,
    ),
    (
        call([["PER-B", "PER-I"]], [["PER-B", "PER-I"]], **ENTITIES),
        "Spell the tags",
        call([["B-u", "I-u"]], [["B-u", "I-u"]]),
        "tp",
        1,
    ),
    (call([[1, 0]], [[1, 1]], **ENTITIES), "id2label", {"id2label": ["O", "B-a"]}, "precision", 1 / 2),
    (call([[(0, 1, "a")]], [[(0, 1)]], **SPANS), 'match="boundary"', {"match": "boundary"}, "f1", 1),
]


@pytest.mark.parametrize(("refused", "advice", "change", "measure", "value"), CASES)
def test_advice_leads_to_the_right_value(refused, advice, change, measure, value):
    with pytest.raises(fm.InputError, match=advice):
        fm.evaluate(**refused)
    assert fm.evaluate(**refused | change)[measure].value == pytest.approx(value)


@pytest.fixture
def command(tmp_path, capsys):
    """Runs `fmeasure report` on some columns, and returns the values of its measures, or its message."""

    def report(columns, options=""):
        pd.DataFrame(columns).to_csv(path := tmp_path / "rows.csv", index=False)
        status = run(["report", str(path), *options.split(), "--format", "json"])
        out, err = capsys.readouterr()
        return err if status else {name: one["value"] for name, one in json.loads(out)["measures"].items()}

    return report


def test_a_partly_labelled_table():
    # All 100 flagged rows are labelled, and a tenth of the 900 others: 80 hits, and 9 misses for 90.
    truth, pred = [1] * 80 + [0] * 20 + [1] * 9 + [0] * 81 + [None] * 810, np.repeat([1, 0], [100, 900])
    with pytest.raises(fm.InputError, match='missing="estimate"'):
        fm.evaluate(truth, pred)
    assert fm.evaluate(truth, pred, missing="estimate")["recall"].value == pytest.approx(80 / 170)
    report = fm.evaluate(truth, pred, missing="drop", strata=pred, sample_weight=np.where(pred, 1, 900 / 90))
    assert report["recall"].value == pytest.approx(80 / 170)


def test_renaming_and_ignoring_on_the_command_line(command):
    columns = {"label": [0, 1, 1], "pred": ["NEGATIVE", "POSITIVE", "NEGATIVE"]}
    assert '--rename "NEGATIVE=NAME"' in command(columns)
    assert command(columns, "--rename NEGATIVE=0 --rename POSITIVE=1")["recall"] == 1 / 2
    assert "NAME=VALUE" in command(columns, "--rename NEGATIVE")
    for mark, option in ((255, "255"), ("unsure", "unsure"), (None, "nan")):
        assert command({"label": [1, mark, 1, 0], "pred": [1, 1, 0, 0]}, f"--ignore {option}")["f1"] == 2 / 3


@pytest.mark.parametrize("scores", [MATRIX, pd.DataFrame(MATRIX, columns=["p_0", "p_1", "p_2"])])
@pytest.mark.parametrize("rename", [{0: 1, 1: 0}, {0: "z", 1: "y", 2: "x"}])
def test_score_columns_follow_their_classes_to_new_names(scores, rename):
    assert fm.evaluate([0, 1, 2], y_score=scores, rename=rename)["accuracy"].value == pytest.approx(2 / 3)


def test_a_first_batch_may_share_no_class():
    total = fm.Accumulator()
    total.update(["a", "b"] * 5, ["c", "d"] * 5)
    total.update(["c", "d"] * 5, ["c", "d"] * 5)
    assert total.report()["accuracy"].value == 1 / 2


RNG = np.random.default_rng(0)
CLASS = RNG.integers(0, 3, 50)
LOGITS = RNG.normal(size=(50, 3)) + np.eye(3)[CLASS]


@pytest.mark.parametrize("rows", [2, 50])
@pytest.mark.parametrize("scores", [LOGITS, 1 / (1 + np.exp(-LOGITS))])
def test_one_hot_truth(rows, scores, command):
    truth, scores, settings = np.eye(3, dtype=int)[CLASS[:rows]], scores[:rows], {"logits": scores is LOGITS}
    table = pd.DataFrame(np.hstack([truth, scores]), columns=["t_a", "t_b", "t_c", "s_a", "s_b", "s_c"])
    total = fm.Accumulator(keep_scores=False, **settings)
    for row in range(rows):
        total.update(truth[[row]], y_score=scores[[row]])
    routes = [
        lambda: fm.evaluate(truth, y_score=scores, **settings),
        lambda: fm.evaluate([*table.columns[:3]], y_score=[*table.columns[3:]], data=table, **settings),
        total.report,
        lambda: fm.choose_threshold(truth, scores, **settings),
        lambda: fm.errors(truth, y_score=scores, **settings),
    ]
    for route in routes:
        with pytest.raises(fm.InputError, match=r'argmax\(1\).*task="multilabel"'):
            route()
    assert "--task multilabel" in command(table, "--true t_a --true t_b --true t_c --score s_*")
    expected = metrics.accuracy_score(CLASS[:rows], scores.argmax(1))
    assert fm.evaluate(truth.argmax(1), y_score=scores, **settings)["accuracy"].value == expected
    report = fm.evaluate(truth, y_score=scores, task="multilabel", **settings)
    assert report["micro_f1"].value == pytest.approx(
        metrics.f1_score(truth, LOGITS[:rows] >= 0, average="micro")
    )


def test_a_first_batch_may_be_one_hot():
    total = fm.Accumulator()
    for truth in ([[1, 0]], [[1, 1]]):
        total.update(np.array(truth), y_score=np.array([[0.9, 0.1]]))
    assert total.report()["micro_recall"].value == 2 / 3


TRUE = RNG.integers(0, 2, 200)
POSITIVE = 0.3 * TRUE + RNG.uniform(0, 0.7, 200)
PRED, CONFIDENCE = (POSITIVE >= 0.5) * 1, np.maximum(POSITIVE, 1 - POSITIVE)


@pytest.mark.parametrize("scores", [CONFIDENCE, 100 * CONFIDENCE, np.append(0.4, CONFIDENCE[1:])])
def test_confidences_alone_are_refused(scores):
    total = fm.Accumulator()
    for rows in np.split(np.arange(200), 20):
        total.update(TRUE[rows], y_score=scores[rows])
    for route in (
        total.report,
        lambda: fm.evaluate(TRUE, y_score=scores),
        lambda: fm.choose_threshold(TRUE, scores),
    ):
        with pytest.raises(fm.InputError, match=r'take 1 - score.*scores="positive"'):
            route()
    insisted = fm.evaluate(TRUE, y_score=scores, scores="positive")
    assert insisted["roc_auc"].value == pytest.approx(metrics.roc_auc_score(TRUE, scores))


def test_confidences_beside_predictions(command):
    expected, names = pytest.approx(metrics.brier_score_loss(TRUE, POSITIVE)), np.array(["ok", "bad"])
    with pytest.raises(fm.InputError, match='scores="confidence"'):
        fm.evaluate(TRUE, PRED, y_score=CONFIDENCE)["brier"]
    assert fm.evaluate(TRUE, PRED, y_score=CONFIDENCE, scores="confidence")["brier"].value == expected
    columns = {"label": names[TRUE], "pred": names[PRED], "score": CONFIDENCE}
    assert command(columns, "--scores confidence --positive bad")["brier"] == expected
    total = fm.Accumulator(scores="confidence")
    for row in range(200):
        total.update(TRUE[[row]], PRED[[row]], CONFIDENCE[[row]])
    assert total.report()["brier"].value == expected


def test_spans_that_are_measured_differently():
    truth = [[(0, 5, "a"), (12, 20, "a")]]
    for pred, words in (([[(0, 4, "a"), (12, 19, "a")]], "add 1"), ([[(0, 1, "a"), (2, 4, "a")]], "tokens")):
        assert any(words in note for note in fm.evaluate(truth, pred, **SPANS).notes)
    assert not any("exact" in note for note in fm.evaluate(truth, truth, **SPANS).notes)


def test_cut_offs_for_spans_keep_the_truth_that_was_never_proposed():
    truth, candidates = [[(0, 1, "a"), (2, 3, "a"), (4, 5, "a")]], {(0, 1, "a"): 0.9, (2, 3, "a"): 0.4}
    with pytest.raises(fm.InputError, match="a list of spans"):
        fm.choose_threshold(truth, [candidates], **SPANS)
    scored = [{"start": a, "end": b, "type": kind, "score": p} for (a, b, kind), p in candidates.items()]
    point = fm.choose_threshold(truth, [scored], folds=0, **SPANS)
    assert (point.threshold, point.tuned["recall"].value) == pytest.approx((0.4, 2 / 3))
    outputs = {str(cut): [[span for span, score in candidates.items() if score >= cut]] for cut in (0.5, 0.3)}
    reports = fm.compare(truth, outputs, **SPANS).reports
    assert [report["recall"].value for report in reports.values()] == pytest.approx([1 / 3, 2 / 3])
