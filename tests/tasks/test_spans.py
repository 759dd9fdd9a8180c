import json
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import fmeasure as fm

MATCHES = ("exact", "overlap", "boundary")
SPAN = st.builds(
    lambda s, n, name: (s, s + n, name), st.integers(0, 9), st.integers(1, 5), st.sampled_from("AB")
)
DOCUMENTS = st.lists(st.tuples(*[st.lists(SPAN, max_size=9)] * 2), min_size=1, max_size=3)


def score(true, pred, match="exact", **options):
    return fm.evaluate(true, pred, task=fm.Spans(match), **options)


def counts(report):
    return {name: tuple(report[f"{c}[{name}]"].value for c in ("tp", "fp", "fn")) for name in report.classes}


def by_definition(documents, match):
    tp, true, pred = Counter(), Counter(), Counter()
    for gold, found in documents:
        if match == "boundary":
            gold, found = ([(start, end, "span") for start, end, _ in side] for side in (gold, found))
        fits = np.zeros((len(gold), len(found)))
        for i, j in np.ndindex(fits.shape):
            (s, e, name), (start, end, other) = gold[i], found[j]
            fits[i, j] = (
                (name == other and s < end and start < e) if match == "overlap" else gold[i] == found[j]
            )
        tp.update(gold[i][2] for i, j in zip(*linear_sum_assignment(-fits), strict=True) if fits[i, j])
        true.update(span[2] for span in gold)
        pred.update(span[2] for span in found)
    return {name: (tp[name], pred[name] - tp[name], true[name] - tp[name]) for name in true | pred}


@pytest.mark.parametrize("match", MATCHES)
@given(DOCUMENTS, st.randoms(use_true_random=False))
def test_counts_are_those_of_a_maximum_matching_in_any_order(match, documents, random):
    true, pred = zip(*documents, strict=True)
    report = score(true, pred, match)
    assert counts(report) == by_definition(documents, match)
    shuffled = [[random.sample(spans, len(spans)) for spans in side] for side in (true, pred)]
    assert score(*shuffled, match).confusion.records() == report.confusion.records()


@pytest.mark.parametrize("change", [lambda x: x / 4, lambda x: x * 10**17], ids=["fractions", "huge"])
@given(DOCUMENTS)
def test_only_the_order_of_offsets_matters(change, documents):
    moved = [
        [[(change(s), change(e), n) for s, e, n in spans] for spans in side]
        for side in zip(*documents, strict=True)
    ]
    for match in MATCHES[:2]:
        assert counts(score(*moved, match)) == by_definition(documents, match)


@given(DOCUMENTS, st.sampled_from(MATCHES[:2]))
def test_letter_case_is_folded_before_matching(documents, match):
    true, pred = zip(*documents, strict=True)
    mixed = [[(s, e, name.lower() if s % 2 else name) for s, e, name in spans] for spans in pred]
    found = counts(score(true, mixed, match, case="fold"))
    assert {name.upper(): three for name, three in found.items()} == by_definition(documents, match)


def test_a_prediction_takes_the_overlapping_span_of_its_own_type():
    true = [[0, 2, "DOSE"], [3, 6, "DRUG"]]
    for spans in (true, true[::-1]):
        assert score([spans], [[[1, 6, "DRUG"]]], "overlap")["f1"].value == pytest.approx(2 / 3)


def test_errors_are_named():
    true = [[(0, 2, "A"), (4, 6, "A"), (8, 10, "A"), (12, 14, "A")]]
    pred = [[(0, 2, "A"), (0, 2, "A"), (4, 6, "B"), (9, 11, "A"), (13, 15, "B")]]
    found = fm.errors(true, pred, task="spans")
    assert found["outcome"] == ["spurious", "wrong type", "wrong boundary", "missed", "spurious"]
    assert (found["true_start"], found["pred_start"]) == ([None, 4, 8, 12, None], [0, 4, 9, None, 13])
    assert fm.errors(true, pred, task=fm.Spans("overlap"))["outcome"] == [
        "spurious",
        "wrong type",
        "wrong type",
    ]


@pytest.mark.parametrize(
    "spans",
    [
        [[{"start": 0, "end": 2, "label": "A", "text": "ab"}], []],
        [[{"start": np.int32(0), "end": 2.0, "type": "A "}], ()],
        [[{"start": 0, "end": 2, "entity_group": "A", "score": 0.9}], None],
        [{(0, 2, "A")}, set()],
        pl.Series([[{"start": 0, "end": 2, "label": "A"}], []]),
    ],
)
def test_forms(spans):
    assert counts(score([[(0, 2, "A")], [(0, 1, "A")]], spans)) == {"A": (1, 0, 1)}


def test_spans_without_types_are_one_class():
    assert counts(score([[(0, 2)]], [np.array([[0, 2], [3, 4]])])) == {"span": (1, 1, 0)}
    assert counts(score([[(0, 2, "A")]], [[(0, 2)]], "boundary")) == {"span": (1, 0, 0)}


@pytest.mark.parametrize(
    ("span", "message"),
    [
        ((5, 2, "A"), r"document 1: y_pred holds \(5, 2, 'A'\), which is reversed"),
        ((2, 2, "A"), "is empty"),
        ((-1, 2, "A"), "zero or more"),
        ((0, float("nan"), "A"), "zero or more"),
        ((0, 10**30, "A"), "zero or more"),
        (("A", 0, 2), "not both numbers"),
        (("0", "2", "A"), "not both numbers"),
        ((0, 2, "ab", "A"), "not a span"),
        ({"begin": 0, "end": 2, "label": "A"}, "not a span"),
        ("B-A", "not a span"),
        ((0, 2), "no type"),
        ((0, 2, ["A"]), "type is not a name"),
        ((0, 2, 1), "mix numbers and text"),
    ],
)
def test_bad_spans(span, message):
    with pytest.raises(fm.InputError, match=message):
        score([[(0, 2, "A")], []], [[], [span]])


def test_boundary_matching_has_no_types_to_choose_among():
    with pytest.raises(fm.InputError, match="ignores types"):
        score([[(0, 2, "A")]], [[]], "boundary", labels=["A"])


def test_two_files_are_joined_by_id(tmp_path):
    def write(name, documents):
        lines = [json.dumps({"id": key, "spans": spans}) for key, spans in documents.items()]
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    truth = write("truth.jsonl", {"a": [[0, 2, "A"]], "b": [[1, 3, "A"]], "c": [[4, 5, "B"]]})
    report = fm.evaluate(
        data=fm.Files(truth, write("run.jsonl", {"c": [[4, 5, "B"]], "a": []})), task="spans"
    )
    assert counts(report) == {"A": (0, 0, 2), "B": (1, 0, 0)}
    assert "lack of a prediction: 1 document" in " ".join(report.notes)
    with pytest.raises(fm.InputError, match='"z"'):
        fm.evaluate(data=fm.Files(truth, write("extra.jsonl", {"a": [], "z": []})), task="spans")
    with pytest.raises(fm.InputError, match=r"bad.jsonl, line 2.*reversed"):
        fm.evaluate(data=fm.Files(truth, write("bad.jsonl", {"c": [], "a": [[3, 1, "A"]]})), task="spans")
