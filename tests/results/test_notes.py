"""Each note speaks when the data calls for it, and only then."""

import numpy as np
import pytest
from scipy.special import expit

import fmeasure as fm


def from_table(table):
    """A report on a confusion matrix with the truth down."""
    truth, predicted = np.indices(np.shape(table)).reshape(2, -1)
    return fm.evaluate(truth, predicted, count=np.ravel(table))


def from_scores(distort=lambda logits: logits, rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 3, rows)
    return fm.evaluate(rng.random(rows) < expit(logits), y_score=expit(distort(logits)))


def from_matrix(sharpness):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (3000, 4))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return fm.evaluate(truth, y_score=logits * sharpness, logits=True)


CASES = {
    "flagging everything": (lambda: from_table([[5, 15], [10, 70]]), lambda: from_table([[18, 2], [3, 77]])),
    "always answering": (
        lambda: from_table([[60, 10, 10], [10, 3, 2], [10, 2, 3]]),
        lambda: from_table([[76, 2, 2], [2, 12, 1], [1, 2, 12]]),
    ),
    "mostly because": (lambda: from_table([[970, 10], [15, 5]]), lambda: from_table([[978, 2], [2, 18]])),
    "F1 hides": (lambda: from_table([[99, 1], [50, 50]]), lambda: from_table([[80, 20], [25, 75]])),
    "Macro F1 (": (
        lambda: from_table([[900, 5, 5], [20, 10, 0], [20, 0, 10]]),
        lambda: from_table([[900, 2, 2], [2, 28, 0], [2, 0, 28]]),
    ),
    "Too small": (lambda: from_table([[90, 1], [1, 8]]), lambda: from_table([[90, 1], [1, 9]])),
    "A threshold of": (lambda: from_scores(lambda logits: logits - 3), from_scores),
    "recalibrating": (lambda: from_scores(lambda logits: logits * 0.2), from_scores),
    "they claim": (lambda: from_matrix(4), lambda: from_matrix(1)),
}


@pytest.mark.parametrize("words", CASES)
def test_a_note_speaks_only_when_called_for(words):
    called_for, not_called_for = CASES[words]
    assert any(words in note for note in called_for().notes)
    assert not any(words in note for note in not_called_for().notes)


def test_a_healthy_model_gets_no_note():
    assert from_table([[450, 30], [35, 485]]).notes == []
    assert from_table([[180, 10, 10], [12, 90, 8], [5, 5, 70]]).notes == []
    assert from_matrix(1).notes == []
    assert [from_scores(rows=rows, seed=seed).notes for rows in (200, 5000) for seed in range(20)] == [
        []
    ] * 40


def test_a_withheld_interval_says_why():
    report = fm.evaluate([1, 0] * 30, [1, 0, 0, 0, 1, 1] * 10, cluster=[0, 0, 1, 1] * 15)
    assert np.isnan(report["f1"].low)
    assert any(report["f1"].reason in note for note in report.notes if note.startswith("No interval"))


def test_a_positive_class_among_three_says_why_it_is_not_used():
    for predicted, expected in ((["a", "huh"], True), (["a", "a"], False)):
        notes = fm.evaluate(["a", "b"], predicted, pos_label="a").notes
        assert any("needs two classes" in note for note in notes) == expected


def note_with(report, words):
    (note,) = (note for note in report.notes if words in note)
    return note


@pytest.mark.parametrize("answers", ["top class", "another rule", "some missing"])
def test_calibration_is_judged_by_the_top_class_whatever_was_predicted(answers):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (3000, 4))
    truth, top = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), logits.argmax(axis=1)
    predicted = {
        "top class": top,
        "another rule": np.add(logits, [4, 0, 0, 0]).argmax(axis=1),
        "some missing": np.where(np.arange(3000) % 3, top, None),
    }[answers]
    calibrated, sharpened = (
        fm.evaluate(truth, predicted, y_score=logits * sharpness, logits=True, missing="miss")
        for sharpness in (1, 4)
    )
    assert not any("miscalibrated" in note for note in calibrated.notes)
    assert f"right {(top == truth).mean():.0%} of the time" in note_with(sharpened, "miscalibrated")


def from_label_counts(*labels):
    """A multilabel report, from each label's hits, false alarms and misses among 1,000 rows."""
    sizes = [[*counts, 1000 - sum(counts)] for counts in labels]
    sides = ([1, 0, 1, 0], [1, 1, 0, 0])
    return fm.evaluate(*(np.column_stack([np.repeat(side, own) for own in sizes]) for side in sides))


def test_most_errors_are_said_to_be_misses_only_if_they_are():
    rarely_found = [(4, 0, 16)] * 3
    assert "most errors are misses" in note_with(from_label_counts(*rarely_found, (500, 40, 0)), "F1 hides")
    assert "most errors" not in note_with(from_label_counts(*rarely_found, (500, 200, 0)), "F1 hides")
    assert "most errors are misses" in note_with(from_table([[99, 1], [50, 50]]), "F1 hides")
    assert "most errors are false alarms" in note_with(from_table([[50, 50], [1, 29]]), "F1 hides")
    # With one class a row, each error is both a miss and a false alarm.
    assert "most errors" not in note_with(from_table([[900, 0, 0], [40, 10, 0], [40, 0, 10]]), "F1 hides")


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([(500, 0, 0), (2, 0, 18)], "the rare classes do worse"),
        ([(50, 0, 450), (20, 0, 0)], "the common classes do worse"),
        ([(200, 0, 0), (200, 0, 0), (20, 880, 0)], "predicted much more or less often"),
        ([(100, 0, 0), (100, 900, 0)], "predicted much more or less often"),
    ],
)
def test_the_gap_between_macro_and_micro_is_given_its_true_cause(labels, cause):
    assert cause in note_with(from_label_counts(*labels), "Macro F1 (")


def test_a_true_class_outside_the_labels_is_no_answer_with_a_label():
    report = fm.evaluate(list("abaz"), list("abxz"), labels=["a", "b"], count=[1, 2, 3, 4])
    assert note_with(report, "answered with").startswith("30.0% of rows")
