"""From a verb's arguments to rows that a task can count."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import column_name, common_length
from fmeasure.arrays.labels import encode, refuse_missing
from fmeasure.arrays.numbers import read_counts, read_weights
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError
from fmeasure.core.types import Array
from fmeasure.core.units import Units
from fmeasure.inputs.rows import ROW_KEYWORDS, Request, Rows, Source, is_key
from fmeasure.kernels.grouping import distinct


def gather_containers(request: Request) -> Rows:
    """The rows of a request without `data=`, whose arguments are lists, arrays or columns."""
    if request.y_true is None or not (request.y_pred or request.y_score):
        raise InputError("There is nothing to score: pass y_true, and y_pred or y_score.")
    truth = Column(request.y_true, "y_true")
    predictions = model_columns(request.y_pred, "y_pred", request.models)
    scores = model_columns(request.y_score, "y_score", request.models)
    by = grouping_columns(request.by)
    named = {
        keyword: Column(data, keyword if keyword in ROW_KEYWORDS else f"the {keyword} cost")
        for keyword, data in request.per_row.items()
    }
    ids = None if request.ids is None else Column(request.ids, "ids")
    size = common_length([truth, *predictions, *scores, *by.values(), *named.values(), *filter(None, [ids])])
    units = read_units(size, named, list(by.values()), itemize=request.itemize)
    names = tuple(filter(None, map(column_name, request.y_score)))
    source = Source(columns={"score": names} if names else {}, by=tuple(by), models=request.models)
    return Rows(truth, predictions, scores, units, source, ids)


def model_columns(containers: Sequence[Any], argument: str, models: Sequence[str]) -> tuple[Column, ...]:
    """A column for each model, named as the user would index it."""
    names = [f'{argument}["{model}"]' for model in models] if models else [argument]
    return tuple(map(Column, containers, names))


def grouping_columns(by: Any) -> dict[str, Column]:
    """One column, or several: in a mapping, a frame, or a list of columns."""
    if by is None:
        return {}
    if isinstance(by, Mapping):
        columns = dict(by)
    elif hasattr(by, "columns"):
        columns = {name: by[name] for name in getattr(by, "column_names", by.columns)}
    elif isinstance(by, list | tuple) and by and _is_column(by[0]):
        names = [getattr(data, "name", None) for data in by]
        if not all(names) or len(set(names)) < len(names):
            names = [f"group{place + 1}" for place in range(len(by))]
        columns = dict(zip(names, by, strict=True))
    else:
        return {str(getattr(by, "name", None) or "group"): Column(by, "by")}
    return {str(name): Column(data, f'by["{name}"]') for name, data in columns.items()}


def _is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | tuple)


def read_units(size: int, named: Mapping[str, Column], by: Sequence[Column], *, itemize: bool) -> Units:
    """A unit for each row. `named` has a column for each entry of `Request.per_row`."""
    weight, count = named.get("sample_weight"), named.get("count")
    units = Units.of(size, read_weights(weight) if weight else None, read_counts(count) if count else None)
    return with_keys(units, named, by, itemize=itemize)


def with_keys(units: Units, named: Mapping[str, Column], by: Sequence[Column], *, itemize: bool) -> Units:
    """Give units their groups, and the keys and prices in `named`. Rows without a group form their own."""
    if not (named or by or itemize):
        return units
    keys = {ROW_KEYWORDS[name].role: _key(column, name) for name, column in named.items() if is_key(name)}
    if by:
        keys["group"] = _groups(by)
    prices = {
        name: read_weights(column).astype(np.float64)
        for name, column in named.items()
        if name not in ROW_KEYWORDS
    }
    row: Array | None = (
        np.arange(len(units), dtype=np.int32 if len(units) < 2**31 else np.int64) if itemize else None
    )
    return replace(units.with_keys(keys), prices=prices, row=row)


def _key(column: Column, keyword: str) -> Coded:
    coded = encode(column)
    refuse_missing(column, coded, ROW_KEYWORDS[keyword].if_missing)
    return coded


def _groups(by: Sequence[Column]) -> Coded:
    coded = [encode(column) for column in by]
    if len(coded) == 1:
        return coded[0]
    found, place = distinct([column.codes for column in coded])
    names = [Coded(codes, column.values).tolist() for codes, column in zip(found, coded, strict=True)]
    return Coded(place, list(zip(*names, strict=True)))
