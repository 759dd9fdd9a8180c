"""Columns with a list or a mapping for each document, and matching them by id."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import family, has_list_type, is_frame, only_column, to_list
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.inputs.cell_syntax import first_cell, is_structured, parse_cell
from fmeasure.inputs.ids import as_text, pair_by_id
from fmeasure.inputs.per_row import Keys, first_at, model_columns
from fmeasure.inputs.rows import Request, Rows, Source
from fmeasure.tables.assembly import RoleColumns, build_rows
from fmeasure.tables.gather import gather
from fmeasure.tables.lists import FlatLists


def gather_documents(request: Request, settings: Settings) -> Rows:
    """As `gather`, but documents may be written as text, and may stand in mappings from their ids."""
    rows = _gathered(request, settings)
    if request.verbatim is None:
        rows = replace(rows, predictions=tuple(map(with_text_parsed, rows.predictions)))
    return rows if request.verbatim == "all" else replace(rows, truth=with_text_parsed(rows.truth))


def _gathered(request: Request, settings: Settings) -> Rows:
    truth = request.y_true
    if request.data is not None or truth is None:
        return gather(request, "nested", settings)
    if any(isinstance(output, Mapping) != isinstance(truth, Mapping) for output in request.y_pred):
        raise InputError(
            "One of y_true and y_pred is a mapping, and the other is not.\n"
            "Key both by document id, or pass both as lists in the same order."
        )
    if not isinstance(truth, Mapping):
        return gather(request, "nested", settings)
    if request.names_ids:
        raise InputError(f"The keys of y_true are the ids of its documents. Leave out {option('ids')}.")
    if not request.y_pred:
        raise InputError(f"There is nothing to score: pass the documents' predictions as {option('y_pred')}.")
    ids, outputs = list(truth), model_columns(request.y_pred, "y_pred", request.models)
    predictions = [replace(output, data=_in_order(output, truth)) for output in outputs]
    per_row, by = Keys("document", ids, ids).columns(request)
    true = Column(list(truth.values()), "y_true")
    columns = RoleColumns(len(ids), true, predictions, (), list(by.values()), per_row)
    rows = build_rows(columns, Source(by=tuple(by), models=request.models), request, "nested", settings)
    return replace(rows, ids=Column(ids, "ids"))


def _in_order(output: Column, truth: Mapping[Label, Container]) -> list[Container]:
    """A model's documents in the order of the truth's. One that it lacks becomes None."""
    if output.data.keys() <= truth.keys():
        return list(map(output.data.get, truth))
    rows = pair_by_id(
        _keys(truth, "y_true"), _keys(output.data, output.name), ["y_true", output.name], may_lack=True
    )
    documents = [*output.data.values(), None]
    return [documents[row] for row in rows.tolist()]


def _keys(documents: Mapping[Label, Container], name: str) -> Column:
    return Column(list(documents), "the key", locate=first_at(lambda row: f"{name}, entry {row}"))


def with_text_parsed(column: Column) -> Column:
    """Read the cells that hold a list or a mapping as text, such as a model's JSON. Empty text is missing."""
    data = only_column(column.data)
    if isinstance(data, FlatLists) or has_list_type(data) or is_frame(data) or getattr(data, "ndim", 1) > 1:
        return column
    if family(data) in ("polars", "arrow") and isinstance(first_cell(data), Mapping):
        return column  # A column of structs holds no text.
    documents = to_list(data)
    if not any(issubclass(kind, str) for kind in set(map(type, documents))):
        return column
    parsed = list(documents)
    for row, cell in enumerate(documents):
        if isinstance(cell, str):
            try:
                parsed[row] = parse_cell(text) if is_structured(text := as_text(cell)) else text or None
            except InputError as error:
                place = column.locate(np.array([row]))[1]
                raise InputError(
                    f"{place}: {column.name} holds {quoted(cell)}, which cannot be read: {error}.\n"
                    'Write a list as ["a", "b"], and a mapping as {"a": 1}.'
                ) from None
    # Among tags that are parted by spaces, empty text is a sentence without tokens.
    only_text = all(isinstance(cell, str | None) for cell in parsed)
    return column if only_text else replace(column, data=parsed)
