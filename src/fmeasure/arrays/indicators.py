"""Columns with any number of labels a row, as 0/1 matrices over the same classes."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import (
    all_headers,
    family,
    has_list_type,
    headers_of,
    is_row,
    only_column,
)
from fmeasure.arrays.encoding import flat_labels, plain_label
from fmeasure.arrays.labels import blank_as_missing, read_labels, refuse_missing
from fmeasure.arrays.numbers import read_numbers
from fmeasure.core.coded import Coded, in_order, places
from fmeasure.core.errors import InputError, counted, listed, option, quoted
from fmeasure.core.types import Array, Bools, Ints, Label
from fmeasure.kernels.flags import as_flags
from fmeasure.kernels.grouping import sum_by

_DENSE_WIDTH = 32
"""Lists of at most so many labels become an array, which needs no sorting as a sparse matrix does."""


class Indicators(NamedTuple):
    """Some columns as matrices over the same classes.

    Attributes:
        matrices: All arrays, or all boolean CSR arrays with sorted indices and no stored zeros.
        named: Whether the classes are more than the positions of columns.
        listed: For each column, whether it came as lists of labels.
    """

    classes: tuple[Label, ...]
    matrices: list[Container]
    named: bool
    listed: list[bool]

    @property
    def from_arrays(self) -> bool:
        """Whether every column came as a dense matrix, so that the order of the classes is the user's own."""
        return isinstance(self.matrices[0], np.ndarray) and not any(self.listed)


class _Matrix(NamedTuple):
    """An array or a SciPy matrix, and the names of its columns."""

    cells: Container
    headers: tuple[Label, ...] | None


class _Lists(NamedTuple):
    """A list for each row: the length of each, all their items end to end, and the distinct labels."""

    lengths: Ints
    items: Coded
    labels: tuple[Label, ...]
    rectangular: bool
    """Whether the rows are ordered and of one length, of two or more."""


def is_matrix(column: Column) -> bool:
    """Whether rows have any number of labels: a matrix of several columns, or rows that are lists or sets."""
    data = only_column(column.data)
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


def read_indicators(columns: Sequence[Column], labels: tuple[Label, ...] | None) -> Indicators:
    """Read matrices, frames or lists of labels as boolean matrices.

    `labels` chooses no columns, but names those of a bare matrix if it cannot be a list of their positions.
    """
    found = align_indicators(columns, labels)
    return found._replace(matrices=list(map(checked_flags, columns, found.matrices)))


def align_indicators(columns: Sequence[Column], labels: tuple[Label, ...] | None) -> Indicators:
    """As `read_indicators`, but arrays keep their type, and their values are for the caller to check."""
    read = {column: _read(column) for column in columns}
    lists = {column: part for column, part in read.items() if isinstance(part, _Lists)}
    matrices = {column: part for column, part in read.items() if isinstance(part, _Matrix)}
    if all(part.rectangular and set(part.labels) <= {0, 1} for part in lists.values()):
        matrices = {c: part if isinstance(part, _Matrix) else _grid(part) for c, part in read.items()}
        lists = {}
    if all(_is_unnamed(*pair) for pair in matrices.items()):
        # Beside a frame with other names, or with these in another order, automatic names still must match.
        matrices = {column: _Matrix(matrix.cells, None) for column, matrix in matrices.items()}
    names = _column_names(matrices, labels) if matrices else ()
    extra = in_order({label for part in lists.values() for label in part.labels}.difference(names))
    classes, named = names + extra, names != tuple(range(len(names))) or not matrices
    sparse = any(family(m.cells) == "sparse" for m in matrices.values()) or (
        bool(lists) and (bool(matrices) or len(classes) > _DENSE_WIDTH)
    )
    aligned = {column: _from_lists(column, part, classes, sparse=sparse) for column, part in lists.items()}
    if extra and not named:
        raise InputError(
            f"The lists hold {listed(extra)}, but the columns of the matrix beside them have no names.\n"
            f"Name the columns, in order, with {option('labels')}."
        )
    for column, (cells, headers) in matrices.items():
        cells = _sparse(column, cells) if sparse else cells
        place = np.arange(len(names)) if headers is None else places(headers, classes)
        aligned[column] = moved_columns(cells, place, len(classes))
    return Indicators(classes, [aligned[column] for column in columns], named, [c in lists for c in columns])


def moved_columns(matrix: Container, place: Ints, width: int) -> Container:
    """Move column j of a matrix to `place[j]`, or drop it for -1. Flags that meet are united."""
    if np.array_equal(place, np.arange(width)):
        return matrix
    if isinstance(matrix, np.ndarray) and np.array_equal(np.sort(place), np.arange(width)):
        return matrix[:, place.argsort()]
    from scipy.sparse import csr_array

    (kept,) = np.nonzero(place >= 0)
    moved = matrix @ csr_array((np.ones(len(kept), bool), (kept, place[kept])), shape=(len(place), width))
    return np.ascontiguousarray(moved) if isinstance(moved, np.ndarray) else moved.sorted_indices()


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
    lengths, items = flat_labels(replace(column, data=data))

    def locate(found: Ints) -> tuple[int, str]:
        owners = np.searchsorted(lengths.cumsum(), found, side="right")
        row, place = column.locate(np.unique(owners))
        return int(found[np.searchsorted(owners, row)]), place

    inner = Column(items, column.name, locate=locate)
    coded = blank_as_missing(read_labels(inner, free_text=True))
    refuse_missing(inner, coded, "Take the missing values and empty texts out of the lists.")
    even = len(lengths) > 0 and lengths[0] > 1 and (lengths == lengths[0]).all()
    (used,), _, _ = sum_by([coded.codes])
    labels = in_order(Coded(used, coded.values).tolist())
    return _Lists(lengths, coded, labels, bool(even) and not {set, frozenset} & set(map(type, rows)))


def _one_label(column: Column) -> InputError:
    return InputError(
        f"{column.name} has one value a row, where a 0/1 matrix or a list of labels a row is needed.\n"
        "Give the truth and the prediction the same form."
    )


def _grid(lists: _Lists) -> _Matrix:
    """Lists that are the rows of a 0/1 matrix."""
    return _Matrix((lists.items.over((0, 1)).codes == 1).reshape(len(lists.lengths), -1), None)


def _from_lists(column: Column, lists: _Lists, classes: tuple[Label, ...], *, sparse: bool) -> Container:
    """Lists of labels as a matrix with a column for each class."""
    lengths, items, labels, rectangular = lists
    place, ends, shape = items.over(classes).codes, lengths.cumsum(), (len(lengths), len(classes))
    if sparse:
        from scipy.sparse import csr_array

        cells = csr_array((np.ones(len(place), bool), place, np.append(0, ends)), shape, copy=True)
        cells.sum_duplicates()
    else:
        cells = np.zeros(shape, bool)
        row = np.bincount(ends)[:-1].cumsum()  # An item's row is the number of rows that end before it.
        cells.ravel()[row * len(classes) + place] = True
    signs = rectangular and labels in ((-1, 1), (-1, 0, 1))
    like_matrix = signs or (0 in labels and (rectangular or set(labels) <= {0, 1}))
    if like_matrix and (bad := (cells.sum(axis=1) < lengths) | signs).any():
        raise column.fault(
            bad,
            lambda row: "is neither a list of different labels nor a row of a 0/1 matrix",
            "In a matrix, every row of the truth and the prediction has one length, and holds only 0 and 1.",
        )
    return cells


def _column_names(matrices: Mapping[Column, _Matrix], labels: tuple[Label, ...] | None) -> tuple[Label, ...]:
    """What the columns of the matrices stand for. Those with names must agree, and the rest follow them."""
    fixed = [(column.name, matrix) for column, matrix in matrices.items()]
    first, model = next((pair for pair in fixed if pair[1].headers is not None), fixed[0])
    width, names = model.cells.shape[1], model.headers
    for name, (cells, headers) in fixed:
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
