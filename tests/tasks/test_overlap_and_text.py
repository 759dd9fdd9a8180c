"""A least overlap, tags against spans of characters, spans in their context, and removing a type."""

import json
from fractions import Fraction
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import fmeasure as fm
from fmeasure.cli.main import run

TEXT = "Ann Lee  flew to New York, then Rome."
TOKENS = ["Ann", "Lee", "flew", "to", "New", "York", ",", "then", "Rome", "."]
TAGS = ["B-PER", "I-PER", "O", "O", "B-LOC", "I-LOC", "O", "O", "B-LOC", "O"]
GOLD = {"text": TEXT, "tokens": TOKENS, "ner_tags": TAGS}
FOUND = [
    {"entity_group": "PER", "score": 0.99, "word": "Ann Lee", "start": 0, "end": 7},
    {"entity_group": "LOC", "score": 0.75, "word": "York", "start": 21, "end": 25},
    {"entity_group": "ORG", "score": 0.5, "word": "flew", "start": 9, "end": 13},
]


def counts(report):
    return tuple(report[name].value for name in ("tp", "fp", "fn"))


def most_hits(true, pred, least):
    def fits(a, b):
        shared = min(a[1], b[1]) - max(a[0], b[0])
        return a[2] == b[2] and Fraction(shared, max(a[1], b[1]) - min(a[0], b[0])) >= Fraction(least)

    few, many = sorted((true, pred), key=len)
    return max(sum(map(fits, few, order)) for order in permutations(many, len(few)))


@pytest.mark.parametrize("least", ["0.1", "0.3", "0.5", "0.75", "1"])
def test_a_least_overlap_equals_the_best_of_all_pairings(least):
    rng = np.random.default_rng(0)

    def document():
        starts = rng.integers(0, 6, rng.integers(0, 6)).tolist()
        return [(start, start + int(rng.integers(1, 8)), "AAB"[rng.integers(3)]) for start in starts]

    true, pred = ([document() for _ in range(60)] for _ in range(2))
    report = fm.evaluate(true, pred, task="spans", match=f"overlap:{least}", by=range(60))
    expected = [most_hits(*pair, least) for pair in zip(true, pred, strict=True)]
    assert [group["tp"].value for group in report.groups.values()] == expected


def test_one_span_over_the_whole_text_is_no_longer_a_hit():
    true, pred = [[(40, 45, "PER")]], [[(0, 500, "PER")]]
    assert counts(fm.evaluate(true, pred, task=fm.Spans("overlap"))) == (1, 0, 0)
    (mistake,) = fm.errors(true, pred, task=fm.Spans("overlap:0.5"))
    assert mistake["outcome"] == "wrong boundary"


def test_a_least_overlap_measures_times_by_their_lengths():
    true = [[(0.1, 0.3, "speech")], [(0.0, 1.0, "speech")]]
    pred = [[(0.1, 0.5, "speech")], [(0.0, 2.5, "speech")]]
    report = fm.evaluate(true, pred, task=fm.Spans("overlap:0.5"), by=["half", "less"])
    assert [group["tp"].value for group in report.groups.values()] == [1, 0]


def test_a_least_overlap_has_one_spelling():
    assert fm.Spans("overlap:.50") == fm.Spans("overlap:0.5")


@pytest.mark.parametrize("match", ["overlap:50", "overlap:0", "overlap:", "overlap:nan", "overlap:half"])
def test_a_least_overlap_is_a_share(match):
    with pytest.raises(fm.InputError, match=r"not above 0 and at most 1"):
        fm.Spans(match)


def test_tags_become_spans_of_the_text():
    spans = [(0, 7, "PER"), (17, 25, "LOC"), (32, 36, "LOC")]
    assert [TEXT[start:end] for start, end, _ in spans] == ["Ann Lee", "New York", "Rome"]
    empty = {"text": "", "tokens": [], "ner_tags": []}
    assert counts(fm.evaluate([empty, GOLD, GOLD], [[], spans, spans], task="spans")) == (6, 0, 0)


def test_tag_ids_take_their_names():
    names = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    gold = GOLD | {"ner_tags": list(map(names.index, TAGS))}
    assert counts(fm.evaluate([gold], [FOUND], task="spans", id2label=names)) == (1, 2, 2)


def test_tags_and_text_come_from_a_table_or_from_files(tmp_path, capsys):
    frame = pd.DataFrame([GOLD | {"pred": FOUND}] * 2)
    assert counts(fm.evaluate("ner_tags", "pred", data=frame, task="spans")) == (2, 4, 4)
    for name, record in {"gold": GOLD, "run": {"entities": FOUND}}.items():
        (tmp_path / f"{name}.jsonl").write_text(
            "".join(json.dumps({"id": n} | record) + "\n" for n in (1, 2))
        )
    paths = [str(tmp_path / name) for name in ("gold.jsonl", "run.jsonl")]
    assert run(["report", "--task", "spans", "--threshold", "0.6", "--format", "json", *paths]) == 0
    measures = json.loads(capsys.readouterr().out)["measures"]
    assert [measures[name]["value"] for name in ("tp", "fp", "fn")] == [2, 2, 4]
    assert run(["errors", "--task", "spans", *paths]) == 0
    assert "flew to New [York], then Rome." in capsys.readouterr().out


def test_mistakes_show_their_text_score_and_context():
    found = fm.errors([GOLD], [FOUND], task="spans")
    names = ("outcome", "true_text", "pred_text", "score", "context")
    assert [tuple(mistake[name] for name in names) for mistake in found] == [
        ("wrong boundary", "New York", "York", 0.75, "Lee flew to New [York], then Rome."),
        ("spurious", None, "flew", 0.5, "Ann Lee [flew] to New York, then"),
        ("missed", "Rome", None, None, "to New York, then [Rome]."),
    ]


def test_without_a_text_mistakes_show_the_words_that_spans_hold():
    found = fm.errors([[(0, 7, "PER")]], [FOUND], task="spans")
    assert found["pred_text"] == ["York", "flew"]


@pytest.mark.parametrize("task", ["entities", "spans"])
def test_renaming_a_type_to_o_removes_it_from_both_sides(task):
    true = [["B-MISC", "I-MISC", "B-PER", "O", "B-LOC"]]
    pred = [["B-PER", "O", "B-PER", "B-MISC", "B-MISC"]]
    if task == "spans":
        true = [[(0, 2, "MISC"), (2, 3, "PER"), (4, 5, "LOC")]]
        pred = [[(0, 1, "PER"), (2, 3, "PER"), (3, 4, "MISC"), (4, 5, "MISC")]]
    report = fm.evaluate(true, pred, task=task, rename={"MISC": "O"})
    assert (report.classes, counts(report)) == (("LOC", "PER"), (1, 1, 1))


def test_a_removed_type_counts_as_o_in_token_accuracy_and_under_boundary_matching():
    report = fm.evaluate([["O", "B-PER"]], [["I-MISC", "B-PER"]], task="entities", rename={"MISC": "O"})
    facts = report.to_dict()["facts"]
    assert (facts["correct_tokens"], facts["repairs_in_prediction"]) == (2, 0)
    pred = [[(0, 1, "MISC"), (1, 2, "ORG")]]
    report = fm.evaluate([[(1, 2, "PER")]], pred, task=fm.Spans("boundary"), rename={"MISC": "O"})
    assert counts(report) == (1, 0, 0)
