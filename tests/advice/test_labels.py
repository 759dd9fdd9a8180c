"""The advice about ids, free text, pipelines and shapes leads to the right value."""

import numpy as np
import pytest

import fmeasure as fm

TRUTH, CHANCES = [1, 1, 1, 0] * 10, [0.9, 0.6, 0.2, 0.1] * 10


def refused(advice, *columns, **options):
    with pytest.raises(fm.InputError, match=advice):
        fm.evaluate(*columns, **options)


def test_a_pipeline_with_other_names_than_the_truth():
    output = [{"label": "P" if p >= 0.5 else "N", "score": max(p, 1 - p)} for p in CHANCES]
    refused("say which with rename", TRUTH, output, id2label=["neg", "pos"])
    report = fm.evaluate(TRUTH, output, id2label=["neg", "pos"], rename={"P": "pos", "N": "neg"})
    assert (report["recall"].value, report["roc_auc"].value) == (2 / 3, 1)


def test_a_pipeline_of_a_model_with_one_output():
    output = [{"label": "LABEL_0", "score": chance} for chance in CHANCES]
    refused("Pass only the scores", TRUTH, output)
    assert fm.evaluate(TRUTH, y_score=[row["score"] for row in output])["recall"] == 2 / 3


def test_a_one_hot_truth_and_masks_without_a_task():
    truth, scores = np.eye(3)[[0, 1, 2, 2]], np.eye(3)[[0, 1, 2, 0]]
    refused(r"argmax\(1\).*ravel", truth, y_score=scores, task="labels")
    assert fm.evaluate(truth.argmax(1), y_score=scores)["accuracy"] == 3 / 4
    assert fm.evaluate(truth.ravel(), y_score=scores.ravel())["accuracy"] == 10 / 12
    masks = truth.reshape(2, 2, 3), scores.reshape(2, 2, 3)
    refused('task="labels"', *masks)
    assert fm.evaluate(*masks, task="labels")["accuracy"] == 10 / 12


def test_lists_that_repeat_their_labels():
    truth, tags = [["N", "N", "V"], ["V", "V"]], [["N", "V", "V"], ["V", "V"]]
    refused('task="labels"', truth, tags)
    assert fm.evaluate(truth, tags, task="labels")["accuracy"] == 4 / 5


def test_one_name_for_two_ids():
    refused("merge them with rename", [0, 1, 2], [1, 0, 2], id2label=["crane", "crane", "dog"])
    names = ["crane", "crane (bird)", "dog"]
    assert fm.evaluate([0, 1, 2], [1, 0, 2], id2label=names)["accuracy"] == 1 / 3
    assert (
        fm.evaluate([0, 1, 2], [1, 0, 2], id2label=names, rename={"crane (bird)": "crane"})["accuracy"] == 1
    )


def test_classes_that_normalize_cannot_tell_apart():
    options = {"normalize": "loose", "labels": ["c", "C"], "case": "keep"}
    refused("leave out normalize", ["c", "C"], ["c.", "C"], **options)
    assert fm.evaluate(["c", "C"], ["c.", "C"], **options | {"normalize": None})["accuracy"] == 0.5
