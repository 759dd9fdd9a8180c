"""What a verb is given for each row beside its labels: groups, clusters, strata, weights and prices."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.labels import refuse_missing
from fmeasure.arrays.numbers import read_counts, read_weights
from fmeasure.core.classes import folded
from fmeasure.core.coded import Coded
from fmeasure.core.errors import listed
from fmeasure.core.types import Array, Label
from fmeasure.core.units import Units
from fmeasure.inputs.ids import read_key
from fmeasure.inputs.rows import ROW_KEYWORDS, is_key
from fmeasure.kernels.grouping import distinct


def model_columns(containers: Sequence[object], argument: str, models: Sequence[str]) -> tuple[Column, ...]:
    """A column for each model, named as the user would index it."""
    names = [f'{argument}["{model}"]' for model in models] if models else [argument]
    return tuple(map(Column, containers, names))


def grouping_columns(by: Container) -> dict[str, Column]:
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


def _is_column(value: object) -> bool:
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
    coded = read_key(column)
    refuse_missing(column, coded, ROW_KEYWORDS[keyword].if_missing)
    return coded


def _groups(by: Sequence[Column]) -> Coded:
    coded = [read_key(column) for column in by]
    if len(coded) == 1:
        return coded[0]
    found, place = distinct([column.codes for column in coded])
    names = [Coded(codes, column.values).tolist() for codes, column in zip(found, coded, strict=True)]
    return Coded(place, list(zip(*names, strict=True)))


def group_notes(groups: Sequence[Label]) -> list[str]:
    """A note if two groups differ only in letter case, since they may be meant as one."""
    seen: dict[tuple[int, Label], Label] = {}
    for group in groups:
        for column, name in enumerate(group if isinstance(group, tuple) else (group,)):
            if isinstance(name, str) and (first := seen.setdefault((column, folded(name)), name)) != name:
                return [f"The groups {listed([first, name])} differ only in letter case, and are kept apart."]
    return []
