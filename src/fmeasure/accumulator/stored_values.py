"""Labels and settings as JSON that gives the same values back: 1, 1.0, True and "1" all stay as they are."""

from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from math import isfinite
from typing import Any
from uuid import UUID

import numpy as np

from fmeasure.core.errors import InputError, quoted


def to_json(value: Any) -> Any:
    """A tuple is an array. What else JSON lacks is an object, whose one key names the type."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and isfinite(value)):
        return value
    if isinstance(value, tuple):
        return [to_json(item) for item in value]
    for name, (kind, write, _) in _TYPES.items():
        if isinstance(value, kind):
            return {name: write(value)}
    raise InputError(
        f"{quoted(value)}, a {type(value).__name__}, cannot be saved.\n"
        "Labels, groups, ids and settings must be text, numbers or times. Convert it, or use pickle."
    )


def from_json(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(map(from_json, stored))
    if not isinstance(stored, dict):
        return stored
    ((name, content),) = stored.items()
    return _TYPES[name][2](content)


def _datetime(value: datetime) -> str:
    if getattr(value, "nanosecond", 0):
        raise InputError(f"{value} cannot be saved with its nanoseconds. Round it, or pass it as text.")
    return value.isoformat()


_TYPES: dict[str, tuple[Any, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (float, repr, float),
    "list": (list, lambda items: to_json(tuple(items)), lambda items: list(from_json(items))),
    "set": (frozenset, lambda items: to_json(tuple(items)), lambda items: frozenset(from_json(items))),
    "mapping": (Mapping, lambda pairs: to_json(tuple(pairs.items())), lambda pairs: dict(from_json(pairs))),
    "datetime": (datetime, _datetime, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "microseconds": (
        timedelta,
        lambda span: span // timedelta.resolution,
        lambda n: timedelta.resolution * n,
    ),
    "uuid": (UUID, str, UUID),
}
