"""A report that 0.1.0 saved is a baseline only for the figures that the same rows would give today."""

import json
from pathlib import Path

import numpy as np
import pytest

import fmeasure as fm
from fmeasure.cli.main import run as command

SAMPLE = Path(__file__).parents[1] / "samples" / "baselines-format-1.json"
"""The JSON that 0.1.0 gave for each of `CALLS`."""

TRUE = [1] * 6 + [0] * 4
SCORES = [0.9, 0.9, 0.9, 0.7, 0.7, 0.2, 0.1, 0.1, 0.8, 0.1]
PRED = [1, 1, 1, 0, 0, 1, 0, 0, 1, 0]
FILES = {
    "scores.csv": "label,score\n" + "".join(f"{a},{b}\n" for a, b in zip(TRUE, SCORES, strict=True)),
    "printed.csv": "label,pred\n1,tensor(1)\n0,tensor(0)\n1,[1]\n0,0\n1,1\n",
    "lists.csv": 'label,pred\n"[""a""]","[""a""]"\n"[""b""]",\n"[""b""]","[""b""]"\n',
    "mood.csv": "mood,predicted_mood,score\n1,1,.2\n0,0,.1\n1,1,.9\n",
    "q.qrels": "q 0 7 1\nq 0 8 1\n",
    "r.run": "q Q0 7.0 1 3 x\nq Q0 8 2 2 x\n",
}
CALLS = {
    "plain": lambda: fm.evaluate(TRUE, PRED),
    "weighted": lambda: fm.evaluate(TRUE * 5, PRED * 5, sample_weight=([1] * 6 + [9] * 4) * 5),
    "clustered": lambda: fm.evaluate(TRUE * 6, PRED * 6, cluster=np.arange(60) // 2),
    "float32": lambda: fm.evaluate(TRUE, y_score=np.float32(SCORES), threshold=0.7),
    "float32 at a half": lambda: fm.evaluate(TRUE, y_score=np.float32(SCORES)),
    "float32 rounded up": lambda: fm.evaluate(TRUE, y_score=np.float32(SCORES), threshold=0.3),
    "float16": lambda: fm.evaluate(TRUE, y_score=np.float16(SCORES), threshold=0.2),
    "scores as text": lambda: fm.evaluate(data="scores.csv", threshold=0.7),
    "unanswered": lambda: fm.evaluate(TRUE, [*PRED[:-1], None], missing="miss", measures=["fpr", "npv"]),
    "no labels given": lambda: fm.evaluate([["a"], []], [["a"], None], missing="miss", task="multilabel"),
    "strays": lambda: fm.evaluate(list("aabb"), list("axbb"), labels=list("ab"), measures="macro_fpr"),
    "dropped": lambda: fm.evaluate(list("aabbc"), [*"abbb", None], missing="drop"),
    "spaces": lambda: fm.evaluate(list("aabb"), ["a ", "a", "b", "a"]),
    "spaces in strays": lambda: fm.evaluate(list("aabb"), ["a ", "a", "b", "a"], labels=list("ab")),
    "spaces in groups": lambda: fm.evaluate(TRUE, PRED, by=["US", "US "] * 5),
    "empty text": lambda: fm.evaluate(list("aabb"), ["", "a", "b", "a"], missing="miss"),
    "printed": lambda: fm.evaluate(data="printed.csv"),
    "empty cell dropped": lambda: fm.evaluate(data="lists.csv", missing="drop", task="multilabel"),
    "empty cell missed": lambda: fm.evaluate(
        data="lists.csv", missing="miss", task="multilabel", measures="macro_specificity"
    ),
    "mood": lambda: fm.evaluate("mood", data="mood.csv"),
    "ids": lambda: fm.evaluate([{"id": 1, "v": "x", "w": "x"}], [{"id": 1, "v": "x"}], task="sets"),
    "booleans": lambda: fm.evaluate([{"v": True, "w": "x"}], [{"v": "True", "w": "x"}], task="sets"),
    "missed fields": lambda: fm.evaluate([{"v": "x", "w": "y"}], [{"v": "x"}], task="sets"),
    "entities": lambda: fm.evaluate([["B-A", "B-B"]], [["B-A", "O"]], task="entities"),
    "documents": lambda: fm.evaluate(data=fm.Files("q.qrels", "r.run"), task="retrieval"),
}


def floor(case):
    """A check allows dropped rows only beside a floor on what is left."""
    return ["micro_support >= 1"] if "dropped" in case else []


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)

    def load(case):
        Path("old.json").write_text(json.dumps(json.loads(SAMPLE.read_text())[case]))
        return fm.Report.load("old.json")

    return load


@pytest.mark.parametrize("case", CALLS)
def test_the_same_model_never_shows_a_change(case, saved):
    old, new = saved(case), CALLS[case]()
    assert old.to_dict() == json.loads(SAMPLE.read_text())[case]
    for name in old.measures:
        for reports in ({"a": old, "b": new}, {"a": new, "b": old}):
            try:
                result = fm.compare(reports, measure=name)["b"].to_dict()
            except fm.InputError:
                continue
            for part in (result, *result["classes"], *result["groups"]):
                assert part["difference"]["value"] in (None, pytest.approx(0)), name


@pytest.mark.parametrize(
    ("case", "measure"),
    [
        *((case, "f1") for case in ("plain", "weighted", "clustered", "unanswered", "scores as text")),
        *((case, "f1") for case in ("float32 at a half", "float32 rounded up", "missed fields", "entities")),
        *((case, "macro_f1") for case in ("strays", "dropped", "empty cell missed", "no labels given")),
        ("float32", "roc_auc"),
        ("mood", "roc_auc"),
    ],
)
def test_what_no_change_can_have_touched_is_still_a_baseline(case, measure, saved):
    verdict = fm.check(CALLS[case](), [f"{measure}.gain >= -1e-9", *floor(case)], baseline=saved(case))
    assert verdict.passed
    assert str(verdict)


@pytest.mark.parametrize(
    ("case", "measure"),
    [
        *((case, "f1") for case in ("float32", "float16", "spaces in groups", "mood", "ids", "booleans")),
        *((case, "micro_f1") for case in ("spaces", "empty text", "printed", "empty cell dropped")),
        ("unanswered", "fpr"),
        ("documents", "ndcg@10"),
    ],
)
def test_a_baseline_that_is_made_again_shows_no_gain(case, measure, saved):
    with pytest.raises(fm.InputError, match="Make the baseline again"):
        fm.check(CALLS[case](), f"{measure}.gain >= 0", baseline=saved(case))
    CALLS[case]().save("old.json")
    verdict = fm.check(
        CALLS[case](), [f"{measure}.gain >= 0", *floor(case)], baseline=fm.Report.load("old.json")
    )
    assert verdict.findings[0].value == 0


@pytest.mark.parametrize("case", ["weighted", "clustered"])
def test_earlier_bounds_of_a_complex_sample_pass_nothing(case, saved):
    verdict = fm.check(CALLS[case](), "f1.gain.high >= 0", baseline=saved(case))
    assert not verdict.passed
    assert "make the baseline again" in str(verdict)
    assert fm.check(CALLS[case](), "f1.gain.high >= 0", baseline=CALLS[case]()).passed


def test_an_option_that_the_baseline_did_not_have_is_refused(saved):
    lenient = fm.evaluate([{"v": "x", "w": "y"}], [{"v": "x", "w": "Y"}], task="sets", normalize="loose")
    with pytest.raises(fm.InputError, match="normalize"):
        fm.check(lenient, "f1.gain >= 0", baseline=saved("missed fields"))


def test_the_command_refuses_only_the_measures_that_changed(saved):
    saved("float32")
    line = "check scores.csv --threshold 0.7 --baseline old.json --require"
    assert command([*line.split(), "f1.gain >= 0"]) == 2
    assert command([*line.split(), "roc_auc.gain >= 0"]) == 0


def test_the_report_of_an_accumulator_that_scored_ids_shows_no_gain():
    inflated = fm.Accumulator.load(SAMPLE.with_name("accumulator-1-scored-id.npz")).report()
    true, pred = [{"id": 1, "v": "x"}, {"id": 2, "v": "x"}], [{"id": 1, "v": "x"}, {"id": 2, "v": "y"}]
    baseline, again = fm.evaluate(true, pred, task="sets"), fm.Accumulator(task="sets")
    with pytest.raises(fm.InputError, match="Count its records again"):
        fm.check(inflated, "f1.gain > 0", baseline=baseline)
    again.update(true, pred)
    assert fm.check(again.report(), "f1.change == 0", baseline=baseline)
