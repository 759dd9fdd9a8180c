"""How cells become labels, numbers and lists."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

import fmeasure as fm
from fmeasure.core.settings import Settings
from fmeasure.inputs.cell_syntax import MAX_DEPTH, parse_cell
from fmeasure.inputs.rows import Request
from fmeasure.tables import file_source as from_files
from fmeasure.tables.gather import gather


@pytest.fixture
def table(write):
    """A CSV file from its columns, each given as cells between slashes."""

    def make(delimiter=",", **columns):
        frame = pd.DataFrame({name: cells.split("/") for name, cells in columns.items()})
        return write("a.csv", frame.to_csv(index=False, sep=delimiter))

    return make


@pytest.mark.parametrize(
    ("true", "pred", "label_type", "classes"),
    [
        ("1/0/1/0", "1.0/FALSE/ 1/0", None, (0, 1)),
        ("TRUE/FALSE", "true/False", None, (False, True)),
        ("1/-1", "1.000000e+00/-1.000000e+00", None, (-1, 1)),
        ("1/2", "1,0/2,0", None, (1, 2)),
        ("007/012", "7/12", None, (7, 12)),
        ("9007199254740993/9007199254740992", "9007199254740993/9007199254740992", None, (2**53, 2**53 + 1)),
        ("NA/None/007/x", "NA/None/007/x", None, ("007", "NA", "None", "x")),
        ("250.1/401.9/42", "250.10/401.9/42.0", None, ("250.1", "401.9", "42")),
        ("7/007", "7/007", "text", ("007", "7")),
        ("7/007/8", "007/7/8", "number", (7, 8)),
        ("250.1/250.10/3", "250.10/250.1/3", "number", ("250.1", "3")),
    ],
)
def test_spellings_of_one_label(table, true, pred, label_type, classes):
    report = fm.evaluate(data=fm.Files(table(y_true=true, y_pred=pred), label_type=label_type))
    assert repr(report.classes) == repr(classes)
    assert report["accuracy"].value == 1


@pytest.mark.parametrize(
    ("true", "pred", "message"),
    [
        ("250.1/250.10", "250.1/250.1", 'line 3: column "y_true" holds "250.10".*"250.1".*\n.*label_type'),
        ("7/7", "7/007", '"y_pred" holds "007".*"7".*\n.*label_type'),
        ("1/0/1", "1/NA/0", 'line 3: column "y_pred" is .*missing'),
        ("1/0/1", "1.0/0.0/error", '"0.0", but the truth spells it "0".*\n.*"error"'),
        ("1/0", "1/0.3", 'line 3: column "y_pred" holds "0.3".*\n.*y_score'),
        ("2.5/-1.25", "1/0", "swapped"),
        ("['a']/['a', 'b']", "['a']/[]", "multilabel"),
    ],
)
def test_doubtful_labels(table, true, pred, message):
    with pytest.raises(fm.InputError, match=message):
        fm.evaluate(data=table(y_true=true, y_pred=pred))


def test_labels_are_typed_over_all_files(write):
    files = fm.Files(
        write("a.parquet", pd.DataFrame({"label": [True, False]}).to_parquet()), write("b.json", "[1.0, 1]")
    )
    assert fm.evaluate(data=files)["precision"].value == 0.5


def test_free_text_answers_are_misses(table):
    path = table(y_true="1/0/1/0", y_pred="1/0/I cannot say/")
    report = fm.evaluate(data=path, labels=[0, 1], missing="miss")
    assert report["accuracy"].value == 0.5
    assert report.to_dict()["strays"] == [{"answer": "I cannot say", "count": 1}]


def test_ids_as_labels_stop_at_the_limit(table, monkeypatch):
    monkeypatch.setattr(from_files, "MAX_CLASSES", 3)
    with pytest.raises(fm.InputError, match='"y_pred" holds 4 different values'):
        fm.evaluate(data=table(y_true="a/a/b/b", y_pred="w/x/y/z"))


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        ("1/2.0/2/NA", [1, 2, None]),
        ("NA/BR/ BR/", ["BR", "NA", None]),
        ("1.1/1.10/07/7", ["07", "1.1", "1.10", "7"]),
    ],
)
def test_groups_keep_their_codes(table, cells, groups):
    assert list(fm.evaluate(data=table(y_true="1/0/1/0", y_pred="1/1/0/0", g=cells), by="g").groups) == groups


def test_groups_that_differ_in_case_are_noted(table):
    report = fm.evaluate(data=table(y_true="1/0", y_pred="1/1", g="BR/br"), by="g")
    assert any('"BR", "br" differ only' in note for note in report.notes)


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("scores", ["0,5/1,234/-3e-1/inf", " .5/1.234/\u22120.3/1e999"])
def test_spellings_of_numbers(table, scores, delimiter):
    curve = fm.evaluate(data=table(delimiter, y_true="0/1/0/1", y_score=scores)).thresholds()
    assert {-0.3, 0.5, 1.234} <= set(curve["threshold"])


@pytest.mark.parametrize(
    ("keyword", "cells", "message"),
    [
        ("count", "1/1,000/3", 'line 3: column "n" holds "1,000".*\n.*thousands'),
        ("sample_weight", "0,5/1.000/3", 'line 3: column "n" holds "1.000"'),
        ("count", "1/2/2.5", 'line 4: column "n" holds 2.5'),
        ("sample_weight", "1/-2/-1", r'line 3: column "n" holds -2.0 \(2 such rows'),
        ("sample_weight", "1/1/inf", "line 4.*holds inf"),
        ("sample_weight", "1//1", 'line 3: column "n" is empty'),
        ("y_score", "1/5%/nan", r'line 3: column "n" holds "5%".*\(2 such rows'),
    ],
)
def test_bad_numbers(table, keyword, cells, message):
    with pytest.raises(fm.InputError, match=message):
        fm.evaluate(None, "y_pred", data=table(y_true="1/1/1", y_pred="1/1/1", n=cells), **{keyword: "n"})


def test_only_missing_scores_are_dropped(table):
    assert fm.evaluate(data=table(y_true="1/0/1/1", y_score="0.9/0.1/NA/"), missing="drop").rows == 2
    with pytest.raises(fm.InputError, match='"high"'):
        fm.evaluate(data=table(y_true="1/0/1", y_score="0.9/NA/high"), missing="drop")


SCORES = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6], [0.2, 0.2, 0.6], [0.3, 0.4, 0.3]])
CELLS = {
    "list": SCORES.tolist(),
    "array": list(SCORES),
    "mapping": [{"2": c, "0": a, "1": b} for a, b, c in SCORES.tolist()],
}


@pytest.mark.parametrize("cells", CELLS)
@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_score_for_each_class_in_one_cell(write, cells, suffix):
    frame = pd.DataFrame({"label": [0, 1, 2, 1], "scores": CELLS[cells]})
    path = write(f"a.{suffix}", getattr(frame, f"to_{suffix}")())
    assert fm.evaluate(data=path)["macro_roc_auc"].value == pytest.approx(
        roc_auc_score(frame.label, SCORES, multi_class="ovr")
    )


def test_score_lists_of_unequal_length(table):
    with pytest.raises(fm.InputError, match=r"line 3.*not a list of 2 numbers"):
        fm.evaluate(data=table(y_true="0/1", y_score="[0.5, 0.5]/[0.2, 0.3, 0.5]"))


def test_bad_cells_of_a_score_matrix(table):
    with pytest.raises(fm.InputError, match=r'line 3: column "b" holds "x"'):
        fm.evaluate(data=table(y_true="a/b", a="1/0", b="0/x"))
    with pytest.raises(fm.InputError, match=r"line 3.*not a mapping"):
        fm.evaluate(data=table(y_true="a/b", y_score="{'a': 1, 'b': 0}/{'a': 0, 'c': 1}"))
    assert fm.evaluate(data=table(y_true="0/1/1", y_score="[1, 0]//[0, 1]"), missing="drop").rows == 2


TRUE, PRED = [[1, 1, 0], [0, 0, 0], [0, 0, 1], [0, 1, 0]], [[1, 0, 0], [0, 0, 0], [0, 1, 1], [0, 0, 0]]


@pytest.mark.parametrize(
    ("true", "pred", "separator"),
    [
        ('["a", "b"]/[]/["c"]/["b"]', "['a']/set()/['b' 'c']/()", None),
        ("a|b//c/b", "a// b | c /", None),
        ("a b//c/b", "[a]/[]/[b, c]/[]", " "),
        ("[1, 2]/[]/[3]/[2]", "1.0//2;3/", None),
        ("/".join(map(str, TRUE)), "/".join(map(str, np.array(PRED))), None),
    ],
)
def test_multilabel_cells(table, true, pred, separator):
    report = fm.evaluate(
        data=fm.Files(table(y_true=true, y_pred=pred), separator=separator), task="multilabel"
    )
    assert report.rows == 4
    assert report["macro_f1"].value == pytest.approx(f1_score(TRUE, PRED, average="macro"))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("a b/c", "separator"),
        ("a|b/c,d", "separator"),
        ("['a']/['a', 'b'", "line 3.*never closed"),
        ("[New York]/[]", "need quotes"),
        ("[1 2 ... 9]/[]", "left out"),
        ("[[1]]/[]", "not a flat list"),
        ("[7]/[1, 007]", 'line 3.*"007"'),
    ],
)
def test_doubtful_cells(table, cells, message):
    with pytest.raises(fm.InputError, match=message):
        fm.evaluate(data=table(y_true=cells, y_pred="[]/[]"), task="multilabel")


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(VALUES, max_size=3))
def test_cells_read_back_what_json_and_python_print(value):
    assert repr(parse_cell(json.dumps(value))) == repr(parse_cell(repr(value))) == repr(value)


@given(
    st.lists(st.text("ab' \"", min_size=1), min_size=1, max_size=30)
    | st.lists(st.integers(-99, 99), min_size=1)
)
def test_cells_read_back_what_numpy_prints(items):
    array = np.array(items)
    assert parse_cell(str(array)) == parse_cell(repr(array)) == parse_cell(repr(list(array))) == items


@given(st.lists(st.sampled_from([*"[](){},:'\" \\a1.-", "np.str_(", "set(", "None", "\\x"])).map("".join))
def test_any_cell_is_read_or_refused(text):
    try:
        value = parse_cell(text)
    except fm.InputError:
        return
    assert isinstance(json.dumps(value), str)


@pytest.mark.parametrize("brackets", ["[]", "()"])
@pytest.mark.parametrize("depth", [MAX_DEPTH + 2, 100_000])
def test_nesting_limit(brackets, depth):
    with pytest.raises(fm.InputError, match="nested"):
        parse_cell(brackets[0] * depth + brackets[1] * depth)


@pytest.mark.parametrize(
    "cells",
    [
        [["a", "b"], [], None, ["b", None, " é"]],
        [[1, 2], [3]],
        [[], []],
        [["a"]] * 30 + [["a", 1], [1.5], [True], [-1], "a b", {"a": 1}, [["a"]]],
        [["1"], [1]],
        [["a", 1]],
        [[1, 1.0]],
    ],
)
def test_nested_cells_keep_their_values(write, cells):
    path = write("a.jsonl", "\n".join(json.dumps({"y_true": cell, "y_pred": []}) for cell in cells))
    found = gather(Request(data=path), "nested", Settings()).truth.data
    assert repr(list(found)) == repr(cells)


def test_a_point_among_semicolons_may_stand_between_thousands(table):
    columns = {"y_true": "1/0/1", "y_pred": "1/0/0", "n": "12.000/300/80.000"}
    with pytest.raises(fm.InputError, match="mark between thousands"):
        fm.evaluate(data=table(";", **columns), count="n")
    assert fm.evaluate(data=table(";", **columns, share="0.5/0.25/1"), count="n").rows == 392


def test_a_multilabel_row_without_a_score_can_be_dropped(table):
    path = table(a="1/0/1", b="0/1/1", p_a="0.9//0.8", p_b="0.1/0.7/0.6")
    report = fm.evaluate(["a", "b"], y_score="p_*", data=path, missing="drop")
    assert (report.rows, report["micro_f1"].value) == (2, 1)
