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
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array
from fmeasure.core.units import Units
from fmeasure.inputs.rows import Form, Request, Rows, Source
from fmeasure.kernels.grouping import distinct


def gather(request: Request, form: Form, settings: Settings) -> Rows:
    """Read a request's columns from its table, or take its containers as they are."""
    if request.data is not None:
        from fmeasure.tables.reading import read_rows

        return read_rows(request, form, settings)
    if request.y_true is None or not (request.y_pred or request.y_score):
        raise InputError("There is nothing to score: pass y_true, and y_pred or y_score.")
    truth = Column(request.y_true, "y_true")
    predictions = model_columns(request.y_pred, "y_pred", request.models)
    scores = model_columns(request.y_score, "y_score", request.models)
    by = grouping_columns(request.by)
    given = {name: getattr(request, name) for name in ("sample_weight", "count", "cluster", "strata", "ids")}
    named = {name: Column(data, name) for name, data in given.items() if data is not None}
    named |= {name: Column(data, f"the {name} cost") for name, data in request.costs.items()}
    size = common_length([truth, *predictions, *scores, *by.values(), *named.values()])
    ids = named.pop("ids", None)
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
    """Units from the columns "sample_weight", "count", "cluster" and "strata"; any other is a cost."""
    columns = dict(named)
    weight, count = columns.pop("sample_weight", None), columns.pop("count", None)
    units = Units.of(size, read_weights(weight) if weight else None, read_counts(count) if count else None)
    if (strata := columns.pop("strata", None)) is not None:
        units = replace(units, stratum=encode(strata))
        refuse_missing(strata, units.keys["stratum"], "Give every row the stratum that it was drawn from.")
    return with_keys(units, columns.pop("cluster", None), by, columns, itemize=itemize)


def with_keys(
    units: Units, cluster: Column | None, by: Sequence[Column], costs: Mapping[str, Column], *, itemize: bool
) -> Units:
    """Give units their clusters, groups and costs. Rows without a group form a group of their own."""
    if not (cluster or by or costs or itemize):
        return units
    prices = {name: read_weights(column).astype(np.float64) for name, column in costs.items()}
    row: Array | None = (
        np.arange(len(units), dtype=np.int32 if len(units) < 2**31 else np.int64) if itemize else None
    )
    return replace(
        units, group=_groups(by), cluster=_clusters(cluster) if cluster else None, prices=prices, row=row
    )


def refuse_repeated(ids: Column) -> None:
    """Rows that came twice would count twice."""
    coded = encode(ids)
    place = coded.numbered()
    if place.max(initial=-1) + 1 < len(place):
        again = np.ones(len(place), dtype=bool)
        again[np.unique(place, return_index=True)[1]] = False
        raise ids.fault(again, lambda row: f"repeats {quoted(coded.label(row))}", keep_once())


def keep_once() -> str:
    """What to do about repeated ids."""
    return f"Keep each row once. If the ids name customers or documents, pass them as {option('cluster')}."


def _clusters(column: Column) -> Coded:
    coded = encode(column)
    refuse_missing(column, coded, "Every row needs a cluster. Give a row that stands alone one of its own.")
    return coded


def _groups(by: Sequence[Column]) -> Coded | None:
    coded = [encode(column) for column in by]
    if len(coded) < 2:
        return coded[0] if coded else None
    found, place = distinct([column.codes for column in coded])
    names = [Coded(codes, column.values).tolist() for codes, column in zip(found, coded, strict=True)]
    return Coded(place, list(zip(*names, strict=True)))
