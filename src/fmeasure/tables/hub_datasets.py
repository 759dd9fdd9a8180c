"""A `datasets.Dataset`: its columns as the Arrow arrays that it holds, and the names of its class ids."""

from dataclasses import replace

from fmeasure.arrays.column import Container
from fmeasure.core.errors import InputError, listed, quoted
from fmeasure.inputs.names import Header
from fmeasure.inputs.rows import Request


def _is_a(data: object, name: str) -> bool:
    return type(data).__name__ == name and type(data).__module__.startswith("datasets.")


def true_class_names(request: Request) -> list[str] | None:
    """The names that a `ClassLabel` gives to the ids in the truth, if it has one."""
    data, truth = request.data, request.y_true
    if _is_a(truth, "Column"):
        return _feature_names(truth.features)
    if not (_is_a(data, "Dataset") and isinstance(truth, str | None)):
        return None
    header = Header("the table", tuple(data.column_names), from_file=False)
    places = header.usual("y_true") if truth is None else [header.find(truth)]
    features = [data.features[header.columns[place]] for place in places if place is not None]
    return _feature_names(features[0]) if len(features) == 1 else None


def in_arrow(request: Request) -> Request:
    """The request with Arrow in place of a dataset or its columns, which would decode each row in Python."""
    data = request.data
    if _is_a(data, "DatasetDict"):
        first = quoted(next(iter(data), "test"))
        raise InputError(f"data holds the splits {listed(data)}. Pass one of them, as in data[{first}].")
    if _is_a(data, "Dataset"):
        return replace(request, data=data.with_format("arrow")[:])
    if not _is_a(request.y_true, "Column"):
        return request
    y_pred, y_score = tuple(map(_column, request.y_pred)), tuple(map(_column, request.y_score))
    return replace(request, y_true=_column(request.y_true), y_pred=y_pred, y_score=y_score)


def _column(column: Container) -> Container:
    if not (_is_a(column, "Column") and _is_a(column.source, "Dataset")):
        return column
    return column.source.with_format("arrow")[column.column_name]


def _feature_names(feature: object) -> list[str] | None:
    """The names of a `datasets` feature that is a `ClassLabel` or a list of them, unless they are its ids."""
    feature = getattr(feature, "feature", feature)
    names: list[str] = getattr(feature, "names", []) if type(feature).__name__ == "ClassLabel" else []
    return None if names == list(map(str, range(len(names)))) else names
