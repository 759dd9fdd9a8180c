"""Output that could be misread is scored rightly, or refused with advice that leads to the right value."""

import pickle

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

import fmeasure as fm

KINDS, YES_NO, LETTERS = ["bug", "feature"], ["yes", "no"], ["A", "B", "I"]


@pytest.mark.parametrize(
    ("labels", "answer", "meant"),
    [
        (KINDS, "not a bug", None),
        (KINDS, "This isn't really a **bug**.", None),
        (KINDS, "I don\u2019t think that it is a bug", None),
        (KINDS, "Neither a bug nor a feature", None),
        (KINDS, "Not a bug or a feature", None),
        (KINDS, "There is no bug", None),
        (KINDS, "Bug? No.", None),
        (KINDS, "A bug. Well, not a bug.", None),
        (KINDS, "bug: no, feature: yes", "feature"),
        (KINDS, "It's not a bug, it's a feature", "feature"),
        (KINDS, "A feature rather than a bug", "feature"),
        (KINDS, "It does not start, so it is a bug", "bug"),
        (KINDS, "This bug is not reproducible", "bug"),
        (KINDS, "No doubt a bug", "bug"),
        (["spam", "not spam"], "This is not spam.", "not spam"),
        (YES_NO, "No, it is not.", "no"),
        (YES_NO, "No it is not", "no"),
        (YES_NO, "The answer: no", "no"),
        (YES_NO, "I have no idea", None),
        (YES_NO, "Yes, no doubt", "yes"),
        (LETTERS, "A tough one; I cannot say", None),
        (LETTERS, "I think it is B", "B"),
        (LETTERS, "A is correct", "A"),
        (LETTERS, "Option A fits best", "A"),
        (LETTERS, "The answer is I.", "I"),
    ],
)
def test_an_answer_counts_only_as_a_class_that_it_affirms(labels, answer, meant):
    report = fm.evaluate(labels, [answer] * len(labels), labels=labels, normalize="find")
    assert [label for label in labels if report[f"recall[{label}]"].value] == [meant] * (meant is not None)


def test_a_denial_can_be_given_a_class():
    options = {"normalize": "find", "rename": {"not spam": "ham"}}
    assert fm.evaluate(["ham", "spam"], ["It is not spam", "Spam!"], **options)["accuracy"].value == 1


def output(*pairs):
    return [{"label": label, "score": score} for label, score in pairs]


@pytest.mark.parametrize(
    ("third", "rename"),
    [
        (("neutral", 0.9), {"neg": 0, "pos": 1, "neutral": 0}),
        (("neg", 0.4), {"neg": 0, "pos": 1}),
    ],
)
def test_confidences_among_three_classes_are_no_scores_of_the_positive_one(third, rename):
    truth, rows = [0, 1, 1, 0], output(("neg", 0.9), ("pos", 0.8), third, ("neg", 0.7))
    batches = fm.Accumulator(rename=rename)
    for half in (slice(2), slice(2, 4)):
        batches.update(truth[half], rows[half])
    for report in (fm.evaluate(truth, rows, rename=rename), batches.report()):
        assert report["recall"].value == 0.5
        with pytest.raises(fm.InputError, match="more than two classes"):
            report["roc_auc"]
    with pytest.raises(fm.InputError, match="top_k=None"):
        fm.evaluate(truth, rows, rename=rename, threshold=0.3)


def test_a_threshold_never_cuts_the_confidence_in_a_third_class():
    rows = output(("neg", 0.9), ("pos", 0.8), ("neutral", 0.9))
    with pytest.raises(fm.InputError, match="more than two classes"):
        fm.evaluate(["neg", "pos", "neg"], rows, pos_label="pos", threshold=0.5)
    total = fm.Accumulator(pos_label="pos", threshold=0.5, keep_scores=False)
    total.update(["neg", "pos"], rows[:2])
    with pytest.raises(fm.InputError, match="more than two classes"):
        total.update(["neg"], rows[2:])
    rows = output(("LABEL_0", 0.9), ("LABEL_2", 0.8))
    with pytest.raises(fm.InputError, match="more than two classes"):
        fm.evaluate([0, 1], rows, rename={"LABEL_0": 0, "LABEL_2": 1}, threshold=0.3)


def test_a_threshold_decides_from_confidences(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=200)
    chance = 0.3 * truth + 0.7 * rng.random(200)
    frame = pd.DataFrame(
        {"label": truth, "pred": (chance > 0.5) * 1, "score": np.maximum(chance, 1 - chance)}
    )
    frame.to_csv(path := tmp_path / "run.csv", index=False)
    options = {"scores": "confidence", "threshold": 0.3}
    total = fm.Accumulator(keep_scores=False, **options)
    total.update(truth, frame.pred, frame.score)
    reports = [fm.evaluate(truth, frame.pred, y_score=frame.score, **options), total.report()]
    reports += [fm.evaluate(data=data, **options) for data in (frame, path)]
    assert [one["f1"].value for one in reports] == pytest.approx([metrics.f1_score(truth, chance >= 0.3)] * 4)


@pytest.mark.parametrize(
    "naming",
    [
        {"rename": {"LABEL_0": 0, "LABEL_1": 1}},
        {"rename": {"0": "LABEL_0", "1": "LABEL_1"}, "pos_label": "LABEL_1"},
        {"id2label": ["ham", "spam"]},
    ],
)
@pytest.mark.parametrize("ignore", [-1, "-1", "-1.0"])
def test_a_truth_that_is_written_as_floats(tmp_path, naming, ignore):
    (path := tmp_path / "run.csv").write_text(
        "label,pred\n1.0,LABEL_1\n1.0,LABEL_0\n0.0,LABEL_0\n-1.0,LABEL_1\n"
    )
    report = fm.evaluate(data=path, ignore=ignore, **naming)
    assert (report.rows, report["precision"].value, report["recall"].value) == (3, 1, 0.5)


def test_ignore_follows_case_and_says_when_it_finds_nothing():
    columns = ["a", "b", "SKIP"], ["a", "b", "a"]
    folded, exact = (fm.evaluate(*columns, ignore="skip", case=case) for case in ("fold", "keep"))
    assert (folded.rows, exact.rows) == (2, 3)
    note = 'Nothing was ignored, because the truth never holds "skip".'
    assert (note in folded.notes, note in exact.notes) == (False, True)


def test_a_prefix_on_one_side_is_refused_however_few_the_rows():
    columns = ["ham", "spam"], ["__label__ham", "__label__spam"]
    with pytest.raises(fm.InputError, match="rename="):
        fm.evaluate(*columns)
    assert fm.evaluate(*columns, rename=dict(zip(*columns[::-1], strict=True)))["accuracy"].value == 1


@pytest.mark.parametrize("blank", ["", " "])
def test_empty_text_in_a_list_is_no_label(blank):
    with pytest.raises(fm.InputError, match="empty texts out"):
        fm.evaluate([["a", "b"], [blank]], [["a"], [blank]])
    assert fm.evaluate([["a", "b"], []], [["a"], []])["micro_recall"].value == 0.5


@pytest.mark.parametrize("kind", ["dict", "records", "pandas", "lazyframe", "relation", "csv"])
def test_an_id_column_may_not_repeat_across_batches(tmp_path, kind):
    def batch(*ids):
        frame = pd.DataFrame({"id": ids, "label": 1, "pred": 1})
        frame.to_csv(path := tmp_path / f"{ids[0]}.csv", index=False)
        tables = {"dict": frame.to_dict("list"), "records": frame.to_dict("records"), "pandas": frame}
        return (tables | {"lazyframe": pl.LazyFrame(frame), "relation": duckdb.from_df(frame), "csv": path})[
            kind
        ]

    total, other = fm.Accumulator(), fm.Accumulator()
    total.update(data=batch(1, 2))
    total.update(data=batch(3, 4))
    other.update(data=batch(2, 5))
    total.save(tmp_path / "total.npz")
    for twin in (total, fm.Accumulator.load(tmp_path / "total.npz"), pickle.loads(pickle.dumps(total))):
        with pytest.raises(fm.InputError, match='repeats the id "2"'):
            twin.update(data=batch(2, 5))
        with pytest.raises(fm.InputError, match='repeats the id "2"'):
            twin + other
    total.update(data=batch(5, 6))
    assert total.report().rows == 6
    for advice, rows in (({"ids": "id"}, 3), ({"ids": "none"}, 4), ({"cluster": "id"}, 4)):
        total = fm.Accumulator()
        total.update(data=batch(1, 2), **advice)
        total.update(data=batch(2, 5), **advice)
        assert total.report().rows == rows


def test_a_repeated_batch_is_found_among_many_ids():
    total = fm.Accumulator()
    batches = [pd.DataFrame({"id": range(n, n + 15_000), "label": 1, "pred": 1}) for n in (0, 15_000, 30_000)]
    for batch in batches:
        total.update(data=batch)
    with pytest.raises(fm.InputError, match="earlier batch"):
        total.update(data=batches[0][:100])


def test_the_ids_of_records_may_not_repeat_across_batches():
    total, records = fm.Accumulator(task="sets"), [{"id": 1, "vendor": "Acme"}]
    total.update(records, records)
    with pytest.raises(fm.InputError, match="earlier batch"):
        total.update(records, records)


def test_renamed_ids_and_labels_that_order_the_columns_differently():
    truth, scores = [0, 1, 2, 2], np.eye(3)[[0, 1, 2, 1]]
    names = {0: "cat", 1: "ant", 2: "bee"}
    with pytest.raises(fm.InputError, match="If they stand by id, give labels= in that order"):
        fm.evaluate(truth, y_score=scores, rename=names, labels=["ant", "bee", "cat"])
    by_id = fm.evaluate(truth, y_score=scores, rename=names, labels=["cat", "ant", "bee"])
    named = [dict(zip(names.values(), row, strict=True)) for row in scores]
    by_name = fm.evaluate(truth, y_score=named, rename=names, labels=["ant", "bee", "cat"])
    assert by_id["recall[bee]"].value == by_name["recall[bee]"].value == 0.5
