"""What a task observed, as plain arrays and JSON: for an accumulator's file, or to leave a worker."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from math import isfinite
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.decision_rule import DecisionRule, rule_from
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.evidence import Observed
from fmeasure.core.rankings import Placed, Rankings
from fmeasure.core.rules.base import RowRule
from fmeasure.core.rules.stored import rule_json, rule_of_json
from fmeasure.core.scored import ScoredRows
from fmeasure.core.scored_items import ScoredItems
from fmeasure.core.tally import Outcome, Tally
from fmeasure.core.types import Array
from fmeasure.core.units import KEYS, Units

Json: TypeAlias = Any
"""A part of a file's header. Nothing is known of its type before it has been read."""

_OUTCOMES = ("HIT", "MISSED", "SPURIOUS", "WRONG_TYPE", "WRONG_VALUE", "WRONG_BOUNDARY")
"""An outcome is stored as its place here."""


@dataclass(frozen=True)
class Arrays:
    """The arrays of a file, by name."""

    named: dict[str, Array]

    def put(self, name: str, array: Array) -> None:
        self.named[name] = array

    def take(
        self, name: str, kinds: str, size: int | None = None, low: float = 0, end: float = np.inf
    ) -> Array:
        """Take an array of one of some dtype kinds, with `size` rows and values from `low` to below `end`.

        Each array is handed out once, so that one which nothing asked for is left over and noticed.
        """
        array = self.named.pop(name)
        fits = array.dtype.kind in kinds and size in (None, len(array))
        if not fits or (array.size and not (array.min() >= low and (end == np.inf or array.max() < end))):
            raise ValueError(name)
        return array.astype(array.dtype.newbyteorder("="), copy=False)


def write_rows(observed: Observed, arrays: Arrays) -> Json:
    """Put the rows' arrays in place, and return the rest for the header."""
    return {
        "facts": dict(observed.facts),
        "tally": observed.tally and _write_tally(observed.tally, arrays),
        "scores": observed.scored and _write_scores(observed.scored, arrays),
        "rankings": observed.rankings and _write_rankings(observed.rankings, arrays),
        "items": observed.items and _write_items(observed.items, arrays),
    }


def read_rows(stored: Json, arrays: Arrays) -> Observed:
    return Observed(
        stored["tally"] and _read_tally(stored["tally"], arrays),
        stored["scores"] and _read_scores(stored["scores"], arrays),
        stored["rankings"] and _read_rankings(stored["rankings"], arrays),
        {name: int(n) for name, n in stored["facts"].items()},
        stored.get("items") and _read_items(stored["items"], arrays),
    )


def _write_labels(column: Coded, name: str, arrays: Arrays) -> Json:
    codes, values = column.dense()
    arrays.put(name, codes.astype(np.min_scalar_type(-len(values) - 1)))
    return {"values": to_json(values)}


def _read_labels(stored: Json, name: str, size: int, arrays: Arrays) -> Coded:
    values = from_json(stored["values"])
    return Coded(arrays.take(name, "i", size, end=len(values)).astype(np.int64), values)


def _write_units(units: Units, part: str, arrays: Arrays) -> Json:
    each: dict[str, Array] = {**units.prices, **({} if units.row is None else {"row": units.row})}
    columns = {"count": units.n} | {f"each.{name}": values for name, values in each.items()}
    if units.weighted:
        columns |= {"weight": units.weight, "squared_weight": units.square}
    for name, column in columns.items():
        arrays.put(f"{part}.units.{name}", column)
    return {
        "weighted": units.weighted,
        "each": list(each),
        **{name: _write_labels(key, f"{part}.units.{name}", arrays) for name, key in units.keys.items()},
    }


def _read_units(stored: Json, part: str, arrays: Arrays) -> Units:
    n = weight = square = arrays.take(f"{part}.units.count", "i")
    if stored["weighted"]:
        weight, square = (arrays.take(f"{part}.units.{k}", "f", len(n)) for k in ("weight", "squared_weight"))
    keys = {
        name: _read_labels(stored[name], f"{part}.units.{name}", len(n), arrays)
        for name in KEYS
        if stored.get(name)
    }
    each = {name: arrays.take(f"{part}.units.each.{name}", "if", len(n)) for name in stored["each"]}
    row = each.pop("row", None)
    return Units(n, weight, square, prices=each, row=row).with_keys(keys)


def _write_tally(tally: Tally, arrays: Arrays) -> Json:
    outcome = np.array([_OUTCOMES.index(outcome.name) for outcome in Outcome], np.int8)[tally.outcome]
    cells = {"unit": tally.kind, "true": tally.true, "pred": tally.pred, "amount": tally.amount}
    for name, column in cells.items():
        arrays.put(f"tally.{name}", column.astype(np.int64))
    arrays.put("tally.outcome", outcome)
    return {"classes": to_json(tally.classes), "units": _write_units(tally.units, "tally", arrays)}


def _read_tally(stored: Json, arrays: Arrays) -> Tally:
    units, classes = _read_units(stored["units"], "tally", arrays), from_json(stored["classes"])
    kind = arrays.take("tally.unit", "i", end=len(units))
    true, pred = (arrays.take(f"tally.{side}", "i", len(kind), -1, len(classes)) for side in ("true", "pred"))
    outcomes = np.array([Outcome[name] for name in _OUTCOMES], np.int8)
    outcome = outcomes[arrays.take("tally.outcome", "i", len(kind))]
    return Tally(units, classes, kind, true, pred, outcome, arrays.take("tally.amount", "i", len(kind)))


def _write_scores(rows: ScoredRows, arrays: Arrays) -> Json:
    arrays.put("scores.values", rows.scores)
    if not isinstance(rows.truth, Coded):
        arrays.put("scores.truth", rows.truth)
    return {
        "columns": to_json(rows.columns),
        "truth": _write_labels(rows.truth, "scores.truth", arrays) if isinstance(rows.truth, Coded) else None,
        "units": _write_units(rows.units, "scores", arrays),
    }


def _read_scores(stored: Json, arrays: Arrays) -> ScoredRows:
    units = _read_units(stored["units"], "scores", arrays)
    scores = arrays.take("scores.values", "f", len(units), -np.inf)
    if stored["truth"] is None:
        truth: Coded | Array = arrays.take("scores.truth", "b").reshape(scores.shape)
    else:
        truth = _read_labels(stored["truth"], "scores.truth", len(units), arrays)
    return ScoredRows(units, truth, scores, from_json(stored["columns"]))


def _write_items(items: ScoredItems, arrays: Arrays) -> Json:
    columns = {"unit": items.kind, "label": items.label, "real": items.real, "score": items.score}
    for name, column in columns.items():
        arrays.put(f"items.{name}", column)
    return {"classes": to_json(items.classes), "units": _write_units(items.units, "items", arrays)}


def _read_items(stored: Json, arrays: Arrays) -> ScoredItems:
    units, classes = _read_units(stored["units"], "items", arrays), from_json(stored["classes"])
    kind = arrays.take("items.unit", "i", end=len(units))
    label, real = (
        arrays.take("items.label", "i", len(kind), -1, len(classes)),
        arrays.take("items.real", "b", len(kind)),
    )
    return ScoredItems(units, classes, kind, label, real, arrays.take("items.score", "f", len(kind), -np.inf))


def _write_rankings(rankings: Rankings, arrays: Arrays) -> Json:
    arrays.put("rankings.answered", rankings.answered)
    for name, placed in (("found", rankings.found), ("ideal", rankings.ideal)):
        arrays.put(f"rankings.{name}.unit", placed.query)
        arrays.put(f"rankings.{name}.rank", placed.rank)
        arrays.put(f"rankings.{name}.relevance", placed.relevance)
    return {
        "relevance_level": rankings.level,
        "queries": _write_labels(rankings.queries, "rankings.queries", arrays),
        "units": _write_units(rankings.units, "rankings", arrays),
    }


def _read_rankings(stored: Json, arrays: Arrays) -> Rankings:
    units = _read_units(stored["units"], "rankings", arrays)

    def placed(name: str) -> Placed:
        query = arrays.take(f"rankings.{name}.unit", "i", end=len(units))
        rank = arrays.take(f"rankings.{name}.rank", "i", len(query), low=1)
        return Placed(query, rank, arrays.take(f"rankings.{name}.relevance", "if", len(query), -np.inf))

    queries = _read_labels(stored["queries"], "rankings.queries", len(units), arrays)
    answered = arrays.take("rankings.answered", "b", len(units))
    return Rankings(units, queries, answered, placed("found"), placed("ideal"), stored["relevance_level"])


def to_json(value: object) -> Json:
    """Spell a label or a setting as JSON that gives the same value back: 1, 1.0, True and "1" stay apart.

    A tuple is an array. Any other type that JSON lacks is an object, whose one key names the type.
    """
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


def from_json(stored: Json) -> Json:
    """The inverse of `to_json`."""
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


_TYPES: dict[str, tuple[type, Callable[[Json], Json], Callable[[Json], object]]] = {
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
    "row_rule": (RowRule, rule_json, rule_of_json),
    "rule": (DecisionRule, lambda rule: to_json(rule.plain), lambda plain: rule_from(from_json(plain))),
}
"""For the name of each type in a file: the type, how to write a value, and how to read one."""
