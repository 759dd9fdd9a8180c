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
