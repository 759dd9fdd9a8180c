"""Labels, numbers and indicators come out of every container the same."""

import datetime
import enum
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from fmeasure.arrays import encoding
from fmeasure.arrays.column import Column
from fmeasure.arrays.indicators import is_matrix, read_indicators
from fmeasure.arrays.labels import encode, read_labels
from fmeasure.arrays.numbers import read_counts, read_scores, read_weights
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError

DAY = datetime.datetime(2024, 2, 29)
TYPED = [
    pd.Series,
    pd.array,
    pd.Index,
    pd.Categorical,
    lambda items: pd.DataFrame({"y": items}),
    lambda items: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(items))),
    pl.Series,
    lambda items: pl.DataFrame({"y": items}),
    pa.array,
    lambda items: pa.array([items[0], *items]).slice(1),
    lambda items: pa.table({"y": pa.chunked_array([items[:3], items[3:]], pa.array(items).type)}),
    lambda items: pa.array(items).dictionary_encode(),
]
UNTYPED = [list, tuple, lambda items: np.array(items, dtype=object), lambda items: [[item] for item in items]]
TEXT = [
    np.array,
    lambda items: np.array(items, dtype=np.dtypes.StringDType()),
    lambda items: np.strings.encode(items),
    lambda items: np.repeat(np.array(items, ">U9"), 2)[::2],
    lambda items: pl.Series(items, dtype=pl.Categorical),
    lambda items: pl.Series(items, dtype=pl.Enum(["unused", *sorted(set(items))])),
    lambda items: pa.array(items, pa.string_view()),
]


def column(data, **more):
    return Column(data, "y", **more)


@pytest.mark.parametrize("copies", [1, 700])
@pytest.mark.parametrize(
    "labels", [[300, -2, 0], [True, False, True], ["b", "NA", ""], [DAY, DAY.replace(day=1), DAY]]
)
@pytest.mark.parametrize("gap", [[], [None]])
def test_labels_come_back_as_plain_values(labels, gap, copies):
    items = (labels + gap + labels) * copies
    for make in TYPED + UNTYPED:
        found = encode(column(make(items))).tolist()
        assert found == items
        assert all(
            isinstance(a, type(b)) and not isinstance(a, np.generic)
            for a, b in zip(found, items, strict=True)
        )


@pytest.mark.parametrize("make", TEXT)
@pytest.mark.parametrize("copies", [1, 5])
def test_text(both_paths, make, copies):
    items = [f"é{number}" for number in range(700)] * copies
    assert encode(column(make(items))).tolist() == items


@pytest.mark.parametrize("make", TYPED + TEXT[2:] + TEXT[:1])
def test_typed_containers_make_no_object_for_each_row(make, monkeypatch):
    data, made = make(["cat", "dog"] * 2000), []
    monkeypatch.setattr(encoding, "_from_list", made.append)
    assert encode(column(data)).tolist() == ["cat", "dog"] * 2000
    assert not made


class Colour(enum.IntEnum):
    RED = 7


@pytest.mark.parametrize(
    ("data", "labels"),
    [
        (["a", float("nan"), pd.NA, pd.NaT, np.ma.masked, np.float32("nan")], ["a"] + [None] * 5),
        ([np.str_("a"), np.int8(1), 2.0, Decimal(3), Colour.RED, np.True_], ["a", 1, 2, 3, 7, 1]),
        ([1, 2**70, -1], [1, 2**70, -1]),
        ([np.array(1), np.array(2)], [1, 2]),
        (np.ma.array([5, 6, 7], mask=[0, 1, 0]), [5, None, 7]),
        (np.ma.array(["a", "b"], mask=True), [None, None]),
        (np.array([2**64 - 1, 3], np.uint64), [2**64 - 1, 3]),
        (np.array([-0.0, 0.0, np.nan, 1e12]), [0, 0, None, 10**12]),
        (np.array([1.0] * 99 + [128.0, -128.0], np.float16), [1] * 99 + [128, -128]),
        (np.array([1.0] * 99 + [2.0**31], np.float32), [1] * 99 + [2**31]),
        (pd.Series([2**60 + 1, None], dtype="Int64"), [2**60 + 1, None]),
        (pl.Series([None, None]), [None, None]),
        (pa.array([None, None]), [None, None]),
        ({"a": 1, "b": 2}.values(), [1, 2]),
        (range(255, 258), [255, 256, 257]),
        (np.array([]), []),
    ],
)
def test_odd_labels(both_paths, data, labels):
    assert read_labels(column(data)).tolist() == labels


def test_probabilities_are_refused_only_where_a_row_holds_one():
    assert read_labels(column(Coded(np.array([0, 0]), [1, 0.5]))).tolist() == [1, 1]
    with pytest.raises(InputError, match=r"row 1: y holds 0\.5"):
        read_labels(column(Coded(np.array([0, 1]), [1, 0.5])))


@pytest.mark.parametrize("spell", [np.asarray, lambda ids: ids.astype("U6").tolist()])
def test_ids_are_refused_unless_the_text_is_free(spell):
    ids = column(spell(np.arange(200_001)))
    with pytest.raises(InputError, match="more than 200,000 different values"):
        read_labels(ids)
    assert len(read_labels(ids, free_text=True)) == 200_001


def test_scores_keep_their_precision_and_their_names():
    rows = [[0.25, -np.inf], [0.5, 3.0]]
    named = {"a": [0.25, 0.5], "b": [-np.inf, 3.0]}
    fixed = pl.Series(rows, dtype=pl.Array(pl.Float64, 2))
    for data in (
        rows,
        pd.Series(rows),
        pl.Series(rows),
        fixed,
        pa.array(rows),
        pd.DataFrame(rows),
        np.array(rows, ">f8"),
    ):
        scores, headers = read_scores(column(data))
        assert (scores.tolist(), scores.dtype, headers) == (rows, np.float64, None)
    for data in (pd.DataFrame(named).astype("Float64"), pl.DataFrame(named), pa.table(named)):
        scores, headers = read_scores(column(data))
        assert (scores.tolist(), headers) == (rows, ("a", "b"))
    assert read_scores(column(np.ones(2, np.float32)))[0].dtype == np.float32
    assert read_scores(column([2**60, 2**61]))[0].ravel().tolist() == [2**60, 2**61]
    assert read_scores(column([1, 0.5]))[0].ravel().tolist() == [1, 0.5]


@pytest.mark.parametrize("make", TYPED + UNTYPED)
def test_a_missing_number_is_refused_with_its_row(make):
    assert read_counts(column(make([1, 2, 0, 4]))).tolist() == [1, 2, 0, 4]
    for read in (read_scores, read_weights, read_counts):
        with pytest.raises(InputError, match="row 2: y"):
            read(column(make([1, 2, None, 4])))


@pytest.mark.parametrize(
    ("read", "data", "message"),
    [
        (read_scores, [0.1, "0.2"], 'row 1: y holds "0.2", which is not a number'),
        (read_scores, [[0.1, 0.2], [0.3]], "row 1: y has length 1"),
        (read_scores, np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (read_scores, np.array([2**60, 2**60 + 1]), "row 1: y holds 1152921504606846977"),
        (read_scores, np.ma.array([0.1, 0.2], mask=[0, 1]), "row 1: y is missing"),
        (read_scores, [1j], "not a number"),
        (read_weights, np.ones((2, 2)), "2 columns"),
        (read_counts, [1, 1.5], "row 1: y holds 1.5"),
    ],
)
def test_bad_numbers(read, data, message):
    with pytest.raises(InputError, match=message):
        read(column(data))


def indicators(*containers, labels=None):
    columns = [Column(data, name) for data, name in zip(containers, ("y_true", "y_pred"), strict=False)]
    classes, matrices, named, _ = read_indicators(columns, labels)
    assert len({sparse.issparse(matrix) for matrix in matrices}) == 1
    rows = [sparse.csr_array(matrix).tolil().rows for matrix in matrices]
    return classes, [[{classes[place] for place in row} for row in side] for side in rows], named


@pytest.mark.parametrize("make", [list, pd.Series, pl.Series, pa.array, lambda rows: list(map(set, rows))])
def test_lists_of_labels(make):
    true, pred = [["b", "a"], [], ["A"]], [["c"], ["a", "a"], []]
    assert is_matrix(column(make(true)))
    expected = [list(map(set, side)) for side in (true, pred)]
    assert indicators(make(true), make(pred)) == (("A", "a", "b", "c"), expected, True)
    assert indicators(make([[0, 1], [1]]), make([[], []]))[1] == [[{0, 1}, {1}], [set(), set()]]


def test_frames_are_matched_by_name_and_bare_matrices_by_position():
    true, pred = {"a": [1, 0], "b": [0, 0]}, {"b": [True, True], "a": [False, False]}
    expected = (("a", "b"), [[{"a"}, set()], [{"b"}, {"b"}]], True)
    bare = np.array([[0, 1], [0, 1]])
    assert indicators(pd.DataFrame(true), pl.DataFrame(pred)) == expected
    assert indicators(pa.table(true), sparse.csc_matrix(bare)) == expected
    assert indicators(pd.DataFrame(true), [["b"], ["b"]]) == expected
    assert indicators([["a"], []], bare, labels=("a", "b")) == expected
    assert indicators([[1, 0], [0, 0]], pd.DataFrame(bare), labels=("a", "b")) == expected
    assert indicators([[0], []], bare, labels=(1, 0)) == ((0, 1), [[{0}, set()], [{1}, {1}]], False)


def test_a_sparse_matrix_is_tidied_in_a_copy():
    untidy = sparse.csr_array(([1, 0, 1], [2, 1, 0], [0, 3]), shape=(1, 3))
    assert indicators(untidy)[1] == [[{0, 2}]]
    assert (untidy.data.tolist(), untidy.indices.tolist()) == ([1, 0, 1], [2, 1, 0])


@pytest.mark.integration
def test_tensors():
    import torch

    scores = torch.tensor([0.25, 0.5], dtype=torch.bfloat16, requires_grad=True)
    for data in (scores, list(scores)):
        assert read_scores(column(data))[0].tolist() == [[0.25], [0.5]]
    labels = torch.tensor([1.0, 0.0], requires_grad=True)
    for data in (labels, labels.bfloat16(), labels.bool(), labels[:, None], list(labels.long())):
        assert read_labels(column(data)).tolist() == [1, 0]
    assert indicators(torch.eye(2).to_sparse(), list(torch.eye(2)))[1] == [[{0}, {1}]] * 2
