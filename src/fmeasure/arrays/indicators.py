"""Columns with any number of labels a row, as 0/1 matrices over the same classes."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import (
    all_headers,
    family,
    flattened,
    has_list_type,
    headers_of,
    is_row,
    only_column,
)
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import blank_as_missing, read_labels, refuse_missing
from fmeasure.arrays.numbers import read_numbers
from fmeasure.core.coded import Coded, in_order, places
from fmeasure.core.errors import InputError, counted, listed, option, quoted
from fmeasure.core.types import Array, Bools, Ints, Label
from fmeasure.kernels.flags import as_flags


class _Matrix(NamedTuple):
    """An array or a CSR matrix. `listed` says that its columns are just the labels that its rows named."""

    cells: Container
    headers: tuple[Label, ...] | None
    listed: bool = False


class _Lists(NamedTuple):
    """A list of labels for each row: the length of each, and all the labels end to end."""

    lengths: Ints
    items: Coded
    rectangular: bool
    """Whether the rows are ordered and of one length, of two or more."""


def is_matrix(column: Column) -> bool:
    """Whether rows have any number of labels: a matrix of several columns, or rows that are lists or sets."""
    data = column.data
    if isinstance(data, Coded) or (
        isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype.kind != "O"
    ):
        return False
    data = only_column(data)
    if has_list_type(data):
        return True
    shape = getattr(data, "shape", None)
    if shape is not None and len(shape) != 1:
        return len(shape) == 2 and shape[1] != 1
    if not len(rows := _python_rows(data)):
        return False
    first = next((row for row in rows if row is not None), None)
    # Lists that all hold one label are a column of shape (n, 1).
    return is_row(first) and (
        isinstance(first, set | frozenset) or any(is_row(r) and len(r) != 1 for r in rows)
    )


def _python_rows(data: Container) -> Container:
    """The cells of a container of Python objects, and nothing for any other."""
    if isinstance(data, list | tuple):
        return data
    if not hasattr(data, "dtype"):
        return data if isinstance(data, Sequence) else ()
    if family(data) == "polars":
        return data if data.dtype.is_object() else ()
    return data if getattr(data.dtype, "type", None) in (list, np.object_) else ()


def read_indicators(
    columns: Sequence[Column], labels: tuple[Label, ...] | None
) -> tuple[tuple[Label, ...], list[Container], bool]:
    """The classes, a matrix over them for each column, and whether the classes are more than positions.

    The matrices are all boolean arrays, or all boolean CSR arrays with sorted indices and no stored zeros.
    `labels` chooses no columns, but names those of a bare matrix if it cannot be a list of their positions.
    """
    classes, matrices, named = align_indicators(columns, labels)
    return classes, [checked_flags(*pair) for pair in zip(columns, matrices, strict=True)], named


def align_indicators(
    columns: Sequence[Column], labels: tuple[Label, ...] | None
) -> tuple[tuple[Label, ...], list[Container], bool]:
    """As `read_indicators`, but arrays keep their type, and their values are for the caller to check."""
    read = [_read(column) for column in columns]
    lists = [part for part in read if isinstance(part, _Lists)]
    as_grid = all(map(_is_grid, lists))
    matrices = [
        part if isinstance(part, _Matrix) else _grid(part) if as_grid else _listed(column, part)
        for column, part in zip(columns, read, strict=True)
    ]
    if all(m.listed or _is_unnamed(c, m) for c, m in zip(columns, matrices, strict=True)):
        # Beside a frame with other names, or with these in another order, automatic names still must match.
        matrices = [m if m.listed else m._replace(headers=None) for m in matrices]
    names = _column_names(columns, matrices, labels)
    found = [matrix.headers for matrix in matrices if matrix.listed]
    extra = in_order({label for headers in found for label in headers or ()}.difference(names))
    named = names != tuple(range(len(names))) or len(found) == len(matrices)
    if extra and not named:
        raise InputError(
            f"The lists hold {listed(extra)}, but the columns of the matrix beside them have no names.\n"
            f"Name the columns, in order, with {option('labels')}."
        )
    if found or any(family(matrix.cells) == "sparse" for matrix in matrices):
        matrices = [m._replace(cells=_sparse(c, m.cells)) for c, m in zip(columns, matrices, strict=True)]
    return names + extra, [_arranged(matrix, names + extra) for matrix in matrices], named


def ordered_like(truth: Column, scores: Column) -> Column:
    """Scores with their columns in the truth's order, if one side has the other's automatic names reordered.

    Automatic names are otherwise ignored, and the columns would be paired by position.
    """
    ours, theirs = all_headers(truth), all_headers(scores)
    if not (ours and theirs) or ours == theirs or Counter(ours) != Counter(theirs):
        return scores
    if headers_of(truth) and headers_of(scores):
        return scores
    return replace(scores, data=read_numbers(scores)[:, places(ours, theirs)], headers=headers_of(truth))


def _is_unnamed(column: Column, matrix: _Matrix) -> bool:
    return headers_of(column) is None or matrix.headers == tuple(range(matrix.cells.shape[1]))


def checked_flags(column: Column, matrix: Container) -> Container:
    """An aligned matrix as booleans, or an InputError for a value that is neither 0 nor 1."""
    if not isinstance(matrix, np.ndarray):
        return matrix
    flags = as_flags(matrix)
    if flags is None:
        bad = (matrix != 0) & (matrix != 1)
        raise _not_flags(column, bad.any(axis=1), lambda row: matrix[row])
    return flags


def _not_flags(column: Column, bad: Bools, values: Callable[[int], Array]) -> InputError:
    def problem(row: int) -> str:
        value = next(value for value in values(row) if value not in (0, 1))
        return "has a missing value" if value != value else f"holds {value}, which is neither 0 nor 1"

    fix = (
        f"A matrix of labels holds 0 and 1. Pass probabilities as {option('y_score')}, with "
        f"{option('threshold', 0.5)} to cut them. If this is the truth, the arguments may be swapped."
    )
    return column.fault(bad, problem, fix)


def _read(column: Column) -> _Matrix | _Lists:
    data, headers = only_column(column.data), all_headers(column)
    headers = None if headers is None else tuple(map(plain_label, headers))
    if family(data) == "sparse" and data.ndim == 2:
        return _Matrix(data, headers)
    flat = len(getattr(data, "shape", (0,))) == 1
    if not (has_list_type(data) or (flat and len(_python_rows(data)))):
        if flat and headers is None and len(data):
            raise _one_label(column)
        return _Matrix(read_numbers(column), headers)
    rows = _python_rows(data)
    if len(rows) and not any(map(is_row, rows)):
        raise _one_label(column)
    lengths, items = flattened(replace(column, data=data))
    ends = np.cumsum(lengths)

    def locate(found: Ints) -> tuple[int, str]:
        owners = np.searchsorted(ends, found, side="right")
        row, place = column.locate(np.unique(owners))
        return int(found[np.searchsorted(owners, row)]), place

    inner = Column(items, column.name, locate=locate)
    coded = blank_as_missing(read_labels(inner, free_text=True))
    refuse_missing(inner, coded, "Take the missing values and empty texts out of the lists.")
    even = len(lengths) > 0 and lengths[0] > 1 and (lengths == lengths[0]).all()
    return _Lists(lengths, coded, bool(even) and not {set, frozenset} & set(map(type, rows)))


def _one_label(column: Column) -> InputError:
    return InputError(
        f"{column.name} has one value a row, where a 0/1 matrix or a list of labels a row is needed.\n"
        "Give the truth and the prediction the same form."
    )


def _zeros_and_ones(items: Coded) -> Array | None:
    if items.values is None:
        return items.codes if items.codes.min(initial=0) >= 0 and items.codes.max(initial=0) <= 1 else None
    return np.array(items.values, dtype=np.uint8)[items.codes] if set(items.values) <= {0, 1} else None


def _is_grid(lists: _Lists) -> bool:
    """Whether lists are the rows of a 0/1 matrix."""
    return lists.rectangular and _zeros_and_ones(lists.items) is not None


def _grid(lists: _Lists) -> _Matrix:
    return _Matrix(np.reshape(np.asarray(_zeros_and_ones(lists.items)), (len(lists.lengths), -1)), None)


def _listed(column: Column, lists: _Lists) -> _Matrix:
    """Lists of labels as a sparse matrix with a column for each label that they name."""
    from scipy.sparse import csr_array

    codes, classes = lists.items.dense()
    starts = np.concatenate([[0], np.cumsum(lists.lengths)])
    cells = csr_array((np.ones(len(codes), bool), codes, starts), shape=(len(lists.lengths), len(classes)))
    cells.sum_duplicates()
    repeats = np.diff(cells.indptr) < lists.lengths
    signs = lists.rectangular and classes in ((-1, 1), (-1, 0, 1))
    if signs or (0 in classes and (lists.rectangular or set(classes) <= {0, 1}) and repeats.any()):
        raise column.fault(
            repeats | signs,
            lambda row: "is neither a list of different labels nor a row of a 0/1 matrix",
            "In a matrix, every row of the truth and the prediction has one length, and holds only 0 and 1.",
        )
    return _Matrix(cells, classes, listed=True)


def _column_names(
    columns: Sequence[Column], matrices: Sequence[_Matrix], labels: tuple[Label, ...] | None
) -> tuple[Label, ...]:
    """What the columns of the matrices stand for. Those with names must agree, and the rest follow them."""
    fixed = [
        (column.name, matrix) for column, matrix in zip(columns, matrices, strict=True) if not matrix.listed
    ]
    if not fixed:
        return ()
    first, model = next((pair for pair in fixed if pair[1].headers is not None), fixed[0])
    width, names = model.cells.shape[1], model.headers
    for name, (cells, headers, _) in fixed:
        if headers is not None and names is not None:
            if repeated := [header for header, times in Counter(headers).items() if times > 1]:
                raise InputError(f"{name} has several columns named {quoted(repeated[0])}. Rename them.")
            sides = (first, set(names) - set(headers)), (name, set(headers) - set(names))
            if only := [f"only {side} has {listed(in_order(own))}" for side, own in sides if own]:
                raise InputError(f"The columns differ: {'; '.join(only)}.\nPass the same columns in both.")
        if cells.shape[1] != width:
            raise InputError(
                f"{first} has {counted(width, 'column')}, but {name} has {cells.shape[1]:,}.\n"
                "Pass one column for each label in both."
            )
    if not width:
        raise InputError(f"There is nothing to score: {first} has no columns.")
    if names is not None:
        return names
    positions = tuple(range(width))
    return labels if labels and len(labels) == width and not set(labels) <= set(positions) else positions


def _sparse(column: Column, cells: Container) -> Container:
    from scipy.sparse import csr_array

    if isinstance(cells, np.ndarray):
        return csr_array(checked_flags(column, cells))
    # SciPy tidies a matrix in place, and notes on it that it is tidy; the user's own is left alone.
    matrix = csr_array(cells)
    if not (matrix.has_canonical_format and (matrix.data == 1).all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        if (matrix.data != 1).any():
            bad = np.zeros(matrix.shape[0], dtype=bool)
            bad[matrix.tocoo().row[matrix.data != 1]] = True
            raise _not_flags(column, bad, lambda row: matrix.data[matrix.indptr[row] :])
    matrix.data = np.ones(len(matrix.data), bool)
    return matrix


def _arranged(matrix: _Matrix, classes: tuple[Label, ...]) -> Container:
    """A matrix with a column for each class, in their order."""
    cells = matrix.cells
    headers = classes[: cells.shape[1]] if matrix.headers is None else matrix.headers
    if headers == classes:
        return cells
    if isinstance(cells, np.ndarray):
        return cells[:, places(classes, headers)]
    parts = cells.data, places(headers, classes)[cells.indices], cells.indptr
    return type(cells)(parts, shape=(cells.shape[0], len(classes))).sorted_indices()
