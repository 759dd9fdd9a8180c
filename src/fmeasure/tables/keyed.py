"""A truth and predictions that are mappings from the ids of their examples, which pair them."""

from collections.abc import Mapping
from dataclasses import replace

from fmeasure.arrays.column import Column, Container
from fmeasure.core.errors import InputError, option, plural, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.inputs.ids import pair_by_id
from fmeasure.inputs.per_row import Keys, first_at, model_columns
from fmeasure.inputs.rows import Form, Request, Rows, Source
from fmeasure.tables.assembly import RoleColumns, build_rows


def read_keyed(request: Request, form: Form, settings: Settings) -> Rows:
    """The rows of a request in which the truth or an output is a mapping. Then all of them must be."""
    truth, noun = request.y_true, "document" if form == "nested" else "example"
    if not all(isinstance(side, Mapping) for side in (truth, *request.y_pred, *request.y_score)):
        raise InputError(
            "One of y_true and y_pred is a mapping, and the other is not.\n"
            f"Key both by {noun} id, or pass both as lists in the same order."
        )
    if request.names_ids:
        raise InputError(f"The keys of y_true are the ids of its {plural(noun)}. Leave out {option('ids')}.")
    ids = list(truth)
    locate = first_at(lambda row: f"{noun} {quoted(ids[row])}")

    def in_order(outputs: tuple[Container, ...], keyword: str) -> list[Column]:
        return [
            replace(output, data=_in_order(output, truth, may_lack=form == "nested"), locate=locate)
            for output in model_columns(outputs, keyword, request.models)
        ]

    per_row, by = Keys(noun, ids, ids).columns(request)
    true = Column(list(truth.values()), "y_true", locate=locate)
    outputs = in_order(request.y_pred, "y_pred"), in_order(request.y_score, "y_score")
    columns = RoleColumns(len(ids), true, *outputs, list(by.values()), per_row)
    rows = build_rows(columns, Source(by=tuple(by), models=request.models), request, form, settings)
    return replace(rows, ids=Column(ids, "ids"))


def _in_order(output: Column, truth: Mapping[Label, Container], *, may_lack: bool) -> list[Container]:
    """A model's values in the order of the truth's. If it may lack some, those become None."""
    if output.data.keys() <= truth.keys() and (may_lack or len(output.data) == len(truth)):
        return list(map(output.data.get, truth))
    rows = pair_by_id(
        _keys(truth, "y_true"), _keys(output.data, output.name), ["y_true", output.name], may_lack=may_lack
    )
    values = [*output.data.values(), None]
    return [values[row] for row in rows.tolist()]


def _keys(values: Mapping[Label, Container], name: str) -> Column:
    return Column(list(values), "the key", locate=first_at(lambda row: f"{name}, entry {row}"))
