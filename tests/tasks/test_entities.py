import pickle
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fmeasure as fm
from tests.laws.test_routes import leaves, nearly

TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
TRUE = [["B-PER", "I-PER", "O", "B-LOC"], [], ["B-LOC", "I-LOC"], ["O", "B-PER", "O"]]
PRED = [["B-PER", "I-PER", "O", "B-PER"], [], ["B-LOC", "O"], ["B-LOC", "O", "O"]]
COUNTS = (1, 3, 3)


def score(true, pred, *task, **options):
    return fm.evaluate(true, pred, task=fm.Entities(*task), **options)


def counts(report):
    return tuple(report[name].value for name in ("tp", "fp", "fn"))


def facts(report):
    return report.to_dict()["facts"]


def test_the_repair_decides_the_score_and_is_stated():
    true, pred = [["O", "B-DRUG", "I-DRUG", "O", "B-DOSE"]], [["O", "I-DRUG", "I-DRUG", "O", "B-DOSE"]]
    for scheme in ("IOB2", None):
        for repair, f1 in (("conlleval", 1), ("discard", 2 / 3)):
            report = score(true, pred, scheme, repair)
            assert report["f1"].value == pytest.approx(f1)
            assert (facts(report)["repairs_in_truth"], facts(report)["repairs_in_prediction"]) == (0, 1)
            assert "1 predicted entity with tags that are not valid IOB2" in report.notes[0]
            assert f"repair:{repair}" in report.signature
        with pytest.raises(
            fm.InputError, match=r'sentence 0, token 1: y_pred holds "I-DRUG".*not valid IOB2'
        ):
            score(true, pred, scheme, "error")


def test_an_end_tag_is_a_boundary():
    true, pred = (
        [["B-GENE", "E-GENE", "B-GENE", "E-GENE", "S-CELL"]],
        [["B-GENE", "I-GENE", "I-GENE", "E-GENE", "S-CELL"]],
    )
    assert score(true, pred, "IOBES")["f1"].value == pytest.approx(0.4)


def test_tags_without_a_prefix_are_read_only_as_io():
    true, pred = [["CAT", "O", "DOG"]], [["RAT", "O", "HOG"]]
    with pytest.raises(fm.InputError, match=r'sentence 0, token 0: y_true holds "CAT".*prefix[\s\S]*"IO"'):
        score(true, pred)
    assert score(true, pred, "IO")["f1"].value == 0
    assert counts(score([["CAT", "CAT", "DOG"]], [["I-CAT", "I-CAT", "O"]], "IO")) == (1, 0, 1)


def encode(entities, size, scheme):
    """Write (start, end, type) entities in a scheme, by its definition."""
    tags = ["O"] * size
    for start, end, name in entities:
        follows = any(e == start and n == name for _, e, n in entities)
        precedes = any(s == end and n == name for s, _, n in entities)
        letters = ["M" if scheme == "BMES" else "I"] * (end - start)
        if scheme in ("IOB2", "IOBES", "BILOU", "BMES") or (scheme == "IOB1" and follows):
            letters[0] = "B"
        if scheme in ("IOE2", "IOBES", "BILOU", "BMES") or (scheme == "IOE1" and precedes):
            single = letters == ["B"]
            letters[-1] = ("LU" if scheme == "BILOU" else "ES")[single]
        tags[start:end] = [f"{letter}-{name}" for letter in letters]
    return tags


SCHEMES = ("IOB1", "IOB2", "IOE1", "IOE2", "IOBES", "BILOU", "BMES")


@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from("AAB ")), min_size=1), st.sampled_from(SCHEMES))
def test_valid_tags_of_any_scheme_give_their_entities_without_repairs(runs, scheme):
    ends = np.cumsum([size for size, _ in runs]).tolist()
    entities = [(end - size, end, name) for (size, name), end in zip(runs, ends, strict=True) if name != " "]
    tags = [encode(entities, ends[-1], scheme)]
    for task in (fm.Entities(), fm.Entities(scheme, "error"), fm.Entities(repair="discard")):
        missed = fm.errors(tags, [["O"] * ends[-1]], task=task)
        assert list(zip(missed["true_start"], missed["true_end"], missed["true"], strict=True)) == entities
        assert missed.evidence.facts["repairs_in_truth"] == 0


@given(
    st.lists(st.sampled_from(["O", *(f"{p}-{n}" for p in "BIES" for n in "AB")]), max_size=5),
    st.sampled_from(SCHEMES[:5]),
)
def test_valid_means_that_the_scheme_would_write_these_tags(tags, scheme):
    missed = fm.errors([tags], [["O"] * len(tags)], task="entities")
    entities = list(zip(missed["true_start"], missed["true_end"], missed["true"], strict=True))
    accepted = False
    with suppress(fm.InputError):
        accepted = score([tags], [tags], scheme, "error").rows == 1
    assert accepted == (encode(entities, len(tags), scheme) == tags)


def test_entities_stop_at_the_end_of_a_sentence():
    assert counts(score([["B-A"], ["I-A"]], [["I-A"], ["I-A"]])) == (2, 0, 0)


def test_errors_are_named_and_listed():
    report = score(TRUE, PRED)
    kinds = {"missed": 1, "spurious": 1, "wrong_type": 1, "wrong_value": 0, "wrong_boundary": 1}
    assert report.to_dict()["errors"] == kinds
    assert report.confusion["LOC", "PER"] == 1
    assert (facts(report)["tokens"], facts(report)["correct_tokens"]) == (9, 5)
    found = fm.errors(TRUE, PRED, task="entities")
    assert found["row"] == [0, 2, 3, 3]
    assert found["outcome"] == ["wrong type", "wrong boundary", "spurious", "missed"]
    assert (found["true_end"], found["pred_end"]) == ([4, 2, None, 2], [4, 1, 1, None])


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        pd.Series,
        pl.Series,
        pa.array,
        lambda rows: pd.DataFrame({"tags": rows}),
        lambda rows: [np.array(row, dtype=str) for row in rows],
        lambda rows: [" ".join(row) for row in rows],
        lambda rows: [[f" {tag.lower()}" for tag in row] for row in rows],
        lambda rows: [[TAGS.index(tag) for tag in row] for row in rows],
        lambda rows: [[-100, *(TAGS.index(tag) for tag in row)] for row in rows],
        lambda rows: [np.eye(5)[[TAGS.index(tag) for tag in row]] for row in rows],
    ],
)
def test_containers(container):
    assert counts(score(TRUE, container(PRED), None, "conlleval", TAGS)) == COUNTS


def padded():
    true, pred = np.full((4, 9), -100), np.full((4, 9), 1)
    for ids, rows in ((true, TRUE), (pred, PRED)):
        for place, row in enumerate(rows):
            ids[place, 1 : 2 * len(row) : 2] = [TAGS.index(tag) for tag in row]
    return true, pred, np.eye(5, dtype=np.float32)[pred]


@pytest.mark.parametrize(
    "id2label", [TAGS, dict(enumerate(TAGS)), {str(i): tag for i, tag in enumerate(TAGS)}]
)
def test_padded_ids_and_logits(id2label):
    true, pred, logits = padded()
    task = pickle.loads(pickle.dumps(fm.Entities(id2label=id2label)))
    logits[true == -100] = np.nan
    for output in (
        {"y_pred": pred},
        {"y_pred": logits},
        {"y_score": logits},
        {"y_pred": pred.tolist()},
        {"y_pred": PRED},
    ):
        report = fm.evaluate(true, task=task, **output)
        assert (counts(report), report.classes) == (COUNTS, ("LOC", "PER"))


@pytest.mark.integration
def test_tensors():
    import torch

    true, _, logits = map(torch.tensor, padded())
    logits = logits.bfloat16().requires_grad_()
    for pair in ((true, logits), (list(true), list(logits))):
        assert counts(score(*pair, None, "conlleval", TAGS)) == COUNTS


@pytest.mark.parametrize(
    ("true", "pred", "task", "message"),
    [
        ([["O"], ["O", "O"]], [["O"], ["O"]], {}, "sentence 1: y_true has 2 tokens, but y_pred has 1"),
        ([["O"], ["O"]], [["O"]], {}, "2 rows"),
        ([], [], {}, "nothing to score"),
        (["B-A", "I-A"], ["B-A", "I-A"], {}, "single tags"),
        ([["O"], ["O", "B-"]], [["O"], ["O", "O"]], {}, 'sentence 1, token 1: y_true holds "B-"'),
        ([["O", "O"]], [["O", None]], {}, "token 1: y_pred holds None"),
        ([["O", "O"]], [["O", {"a": 1}]], {}, "token 1: y_pred"),
        ([["O"]], [None], {}, "sentence 0: y_pred is missing"),
        ([["B-A", "I"]], [["O", "O"]], {}, "no type"),
        ([["S-A"]], [["O"]], {"scheme": "IOB2"}, "IOB2 has only the prefixes"),
        ([["B-A"]], [["O"]], {"scheme": "IO"}, "IO has only the prefixes"),
        ([["B-A", "O", "I-A"]], [["O"] * 3], {"repair": "discard"}, "valid in no scheme"),
        ([[0, 1]], [[0, 1]], {}, "id2label"),
        ([[0, 1]], [[0, 7]], {"id2label": TAGS}, "holds 7, an id without a tag"),
        ([[0, 1]], [[0, -1]], {"id2label": TAGS}, "holds -1, an id without a tag"),
        ([[0, 1]], [[0, -100]], {"id2label": TAGS}, "where the truth has a tag"),
        ([[0, 1]], [[0.2, 0.8]], {"id2label": TAGS}, "logits of shape"),
        ([[0, 1]], np.ones((1, 2, 4)), {"id2label": TAGS}, "4 scores for each token"),
        ([[0, 1]], np.full((1, 2, 5), np.nan), {"id2label": TAGS}, "NaN"),
        (np.ones((1, 2, 5)), [[0, 1]], {"id2label": TAGS}, "logits second"),
        (TRUE, PRED, {"id2label": {"O": 0}}, "id2label= must"),
        (TRUE, PRED, {"scheme": "IOB"}, "Choose one of"),
        (TRUE, PRED, {"repair": "strict"}, "Choose one of"),
    ],
)
def test_bad_input(true, pred, task, message):
    with pytest.raises(fm.InputError, match=message):
        fm.evaluate(true, pred, task=fm.Entities(**task))


def test_missing_predictions():
    pred = [None, *PRED[1:]]
    missed, dropped = (score(TRUE, pred, missing=missing) for missing in ("miss", "drop"))
    assert (counts(missed), missed.rows) == ((0, 2, 4), 4)
    assert (counts(dropped), dropped.rows) == ((0, 2, 2), 3)
    assert "1 sentence" in missed.notes[0]
    assert "1 sentence" in dropped.notes[0]


def test_letter_case_is_folded_before_tags_are_read():
    true, pred = [["B-PER", "I-PER"]], [["B-PER", "I-per"]]
    assert counts(score(true, pred, case="fold")) == (1, 0, 0)
    assert counts(score(true, pred, case="keep")) == (0, 2, 1)
    with pytest.raises(fm.InputError, match="letter case"):
        score(true, pred)


def test_weights_counts_and_groups():
    times = [2, 1, 0, 3]
    repeated = score(
        *([row for row, n in zip(rows, times, strict=True) for _ in range(n)] for rows in (TRUE, PRED))
    )
    assert counts(score(TRUE, PRED, sample_weight=times)) == counts(repeated) == (2, 5, 5)
    assert leaves(score(TRUE, PRED, count=times).to_dict()) == nearly(leaves(repeated.to_dict()))
    assert counts(score(TRUE, PRED, by=list("abba")).groups["b"]) == (0, 1, 1)


def test_batches_count_repairs_under_the_scheme_of_the_whole_truth():
    true = [["O", "O"], ["I-A", "E-A"], ["E-A", "O"]]
    pred = [["I-A", "O"], ["I-A", "E-A"], ["E-A", "O"]]
    total = fm.Accumulator(task="entities")
    for batch in zip(true, pred, strict=True):
        total.update(*([tags] for tags in batch))

    assert facts(total.report()) == facts(score(true, pred))
    assert "1 predicted entity with tags that are not valid IOE2" in total.report().notes[0]


def test_batches_must_discard_by_one_scheme():
    total = fm.Accumulator(task=fm.Entities(repair="discard"))
    total.update([["O"]], [["I-A"]])
    total.update([["B-A"]], [["B-A"]])
    assert counts(total.report()) == (1, 0, 0)
    with pytest.raises(fm.InputError, match="batches fit different tag schemes"):
        (total.update([["S-A"]], [["B-A"]]), total.report())


ANYTHING = st.recursive(
    st.sampled_from([*TAGS, -100, 0, 1, None, True])
    | st.text("BIOES- a\n", max_size=4)
    | st.floats()
    | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=1), inner, max_size=1),
    max_leaves=8,
)


@given(
    st.lists(ANYTHING, max_size=2),
    st.data(),
    st.sampled_from([None, "IO", "IOB1"]),
    st.sampled_from([None, TAGS]),
)
def test_any_tags_are_scored_or_refused(true, data, scheme, id2label):
    pred = data.draw(st.just(true) | st.lists(ANYTHING, min_size=len(true), max_size=len(true)))
    with suppress(fm.InputError):
        _, fp, fn = counts(score(true, pred, scheme, "conlleval", id2label, missing="miss"))
        assert pred is not true or fp == fn == 0


@pytest.mark.parametrize("spelling", ["LABEL_{}", "{}"])
def test_id2label_names_ids_that_are_written_as_text(spelling):
    true, predicted = ([[spelling.format(id_) for id_ in ids]] for ids in ([1, 2, 0, 1], [1, 0, 0, 1]))
    for truth in (true, [[1, 2, 0, 1]]):
        report = fm.evaluate(truth, predicted, task="entities", id2label=["O", "B-PER", "I-PER"])
        assert report["f1[PER]"].value == 0.5


def test_id2label_names_the_ids_of_a_conll_file(tmp_path):
    (path := tmp_path / "ids.conll").write_text("New 1 1\n##er -100 0\nYork 2 2\n\nAnn 1 0\nran 0 0\n")
    report = fm.evaluate(data=path, task="entities", id2label=["O", "B-X", "I-X"])
    assert (report["precision"].value, report["recall"].value) == (1, 0.5)
