"""From columns to the rows that a task counts. Arrays, frames, files and engines all pass through here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import has_list_type, to_list
from fmeasure.arrays.labels import encode
from fmeasure.arrays.precision import as_float32, raw_cuts
from fmeasure.core.classes import folded
from fmeasure.core.coded import Coded, shared_codes
from fmeasure.core.errors import option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Bools
from fmeasure.core.units import Units
from fmeasure.inputs.binning import binned
from fmeasure.inputs.cell_syntax import first_cell, is_structured
from fmeasure.inputs.per_row import counted_units, with_keys
from fmeasure.inputs.rows import Form, Request, Rows, Source
from fmeasure.tables.label_types import LabelType, type_labels
from fmeasure.tables.lists import read_lists, read_score_cells, refuse_lists
from fmeasure.tables.pipeline_output import unpacked
from fmeasure.tables.printed_cells import read_flag_cells, unwrapped


@dataclass(frozen=True)
class CellText:
    """What the user has said of a file's cells: what stands between labels, and what type labels have."""

    separator: str | None = None
    label_type: LabelType | None = None


@dataclass(frozen=True, eq=False)
class RoleColumns:
    """Columns of one length, sorted by their role but not yet read.

    Attributes:
        per_row: A column for each entry of `Request.per_row`. With `merged`, only for the keys.
        truth_copies: The truth as other tables hold it. They must agree with the one named `truth_table`.
        merged: If equal rows have been merged, how many rows each stands for, and their weight.
        cell_text: Given if labels are the `Coded` text of a file, and so have no types yet.
    """

    size: int
    truth: Column
    predictions: Sequence[Column]
    scores: Sequence[Column]
    by: Sequence[Column] = ()
    per_row: Mapping[str, Column] = field(default_factory=dict)
    truth_copies: Sequence[Column] = ()
    truth_table: str = ""
    merged: Units | None = None
    cell_text: CellText | None = None


def build_rows(
    columns: RoleColumns, source: Source, request: Request, form: Form, settings: Settings
) -> Rows:
    """Give cells their types, refuse what cannot be meant, and make a unit of each row."""
    if form == "one_label":
        predictions, own = unpacked(columns.predictions, columns.scores, settings)
        columns = replace(columns, predictions=predictions, scores=own)
    answers = [columns.truth, *columns.predictions, *columns.truth_copies]
    if form == "one_label":
        answers = _single_labels(answers, columns.cell_text, settings)
    else:
        places = {"predictions": range(1, 1 + len(columns.predictions)), "all": range(len(answers))}
        kept = places[request.verbatim] if request.verbatim else range(0)
        answers, notes = _list_cells(answers, form, columns.cell_text, kept, request.data is not None)
        source = replace(source, notes=source.notes + notes)
    truth, models = answers[0], len(columns.predictions)
    for copy in answers[1 + models :]:
        _require_same_truth(columns.truth_table, truth, copy, form, settings)
    scores = columns.scores if form == "nested" else map(read_score_cells, map(_plain_scores, columns.scores))
    scores = [as_float32(column, raw_cuts(settings)) for column in scores]
    units = counted_units(columns.size, columns.per_row) if columns.merged is None else columns.merged
    by = binned(columns.by, source.by, request.binnings, units.n)
    units = with_keys(units, columns.per_row, by, itemize=request.itemize)
    return Rows(truth, tuple(answers[1 : 1 + models]), tuple(scores), units, source)


def _single_labels(answers: list[Column], cell_text: CellText | None, settings: Settings) -> list[Column]:
    """Type the labels of files, and refuse lists that were written as text, which would each be a class."""
    if not (cell_text and cell_text.label_type == "text") and not _names_lists(settings):
        answers = list(map(unwrapped, answers))
    if cell_text is not None:
        for column in answers if cell_text.label_type is None else ():
            refuse_lists(column, option("label_type", "text"))
        return type_labels(answers, cell_text.label_type)
    # With `labels`, a prediction may be any text, and the truth a list only if they name one.
    named = any(isinstance(name, str) and is_structured(name) for name in settings.labels or ())
    for column in answers if settings.labels is None else () if named else answers[:1]:
        if _starts_structured(column):
            refuse_lists(replace(column, data=encode(column)), option("labels"))
    return answers


def _plain_scores(column: Column) -> Column:
    plain = unwrapped(column)
    return column if plain is column else replace(plain, data=plain.data.tolist())


def _names_lists(settings: Settings) -> bool:
    """Whether the user has named classes such as "[1]", which then stand as they are written."""
    names = (*(settings.labels or ()), *(settings.rename or ()), settings.pos_label)
    return any(
        isinstance(name, str) and name.endswith(("]", ")")) and name.startswith(("[", "tensor"))
        for name in names
    )


def _list_cells(
    answers: list[Column], form: Form, cell_text: CellText | None, verbatim: range, in_table: bool
) -> tuple[list[Column], tuple[str, ...]]:
    """Parse the columns whose lists and mappings are written as text, and give notes on how that went.

    A frame that was read from CSV holds them so. Outside a table, plain text such as "a;b" is not a list.
    The columns at the places `verbatim` keep their text.
    """
    if form == "label_set":
        answers = list(map(read_flag_cells, answers))
    if cell_text is not None:
        texts = {n: column for n, column in enumerate(answers) if isinstance(column.data, Coded)}
    else:
        is_written = _holds_only_text if in_table else _starts_structured
        texts = {n: replace(c, data=encode(c)) for n, c in enumerate(answers) if is_written(c)}
    for place in texts.keys() & verbatim:
        answers[place] = replace(answers[place], data=texts.pop(place).data.tolist())
    if not texts:
        return answers, ()
    cell_text = cell_text or CellText()
    parsed, notes = read_lists(list(texts.values()), form, cell_text.separator, cell_text.label_type)
    by_place = dict(zip(texts, parsed, strict=True))
    return [by_place.get(place, column) for place, column in enumerate(answers)], notes


def _starts_structured(column: Column) -> bool:
    first = first_cell(column.data)
    return isinstance(first, str) and is_structured(first.strip())


def _holds_only_text(column: Column) -> bool:
    if has_list_type(column.data):
        return False
    if getattr(column.data, "ndim", 1) != 1 or not isinstance(column.data, Iterable):
        return False
    types = set(map(type, to_list(column.data)))
    return any(issubclass(t, str) for t in types) and not any(issubclass(t, list | dict) for t in types)


def _require_same_truth(table: str, truth: Column, copy: Column, form: Form, settings: Settings) -> None:
    """Refuse the first row in which another file's copy of the truth differs from that in `table`."""
    differs = _differences(truth, copy, form, settings)
    if differs.any():

        def problem(row: int) -> str:
            theirs, ours = (c.data.label(row) if form == "one_label" else c.data[row] for c in (copy, truth))
            return f"holds {quoted(theirs)}, but the truth in {table} is {quoted(ours)}"

        fix = "The files must agree on the truth. Check that they are of one test set."
        raise copy.fault(differs, problem, fix)


def _differences(truth: Column, copy: Column, form: Form, settings: Settings) -> Bools:
    ours, theirs = truth.data, copy.data
    if isinstance(ours, np.ndarray):
        return np.asarray((ours != theirs).any(axis=1))
    if isinstance(ours, Coded):
        if settings.case != "keep":
            ours, theirs = (Coded(c.codes, list(map(folded, c.values or ()))) for c in (ours, theirs))
        one, other = shared_codes([ours, theirs])[1]
        return np.asarray(one != other)
    if form == "label_set":
        ours, theirs = ([labels and set(labels) for labels in column] for column in (ours, theirs))
    return np.array([one != other and other is not None for one, other in zip(ours, theirs, strict=True)])
