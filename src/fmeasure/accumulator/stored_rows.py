"""The rows in an accumulator's file: which arrays hold them, and what each array may contain."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fmeasure.accumulator.seen_ids import SeenIds
from fmeasure.accumulator.stored_values import from_json, to_json
from fmeasure.core.coded import Coded
from fmeasure.core.evidence import Observed
from fmeasure.core.rankings import Placed, Rankings
from fmeasure.core.scored import ScoredRows
from fmeasure.core.tally import Outcome, Tally
from fmeasure.core.types import Array
from fmeasure.core.units import Units

Json = dict[str, Any]

_OUTCOMES = ("HIT", "MISSED", "SPURIOUS", "WRONG_TYPE", "WRONG_VALUE", "WRONG_BOUNDARY")
"""An outcome is stored as its place here."""


@dataclass(frozen=True)
class Arrays:
    """The arrays of a file, by name."""

    named: dict[str, Array]

    def put(self, name: str, array: Array) -> None:
        self.named[name] = array

    def get(
        self, name: str, kinds: str, size: int | None = None, low: float = 0, end: float = np.inf
    ) -> Array:
        """An array of one of some dtype kinds, with `size` rows and values from `low` to below `end`."""
        array = self.named[name]
        fits = array.dtype.kind in kinds and size in (None, len(array))
        if not fits or (array.size and not (array.min() >= low and (end == np.inf or array.max() < end))):
            raise ValueError(name)
        return array.astype(array.dtype.newbyteorder("="), copy=False)


def write_rows(observed: Observed, seen_ids: SeenIds | None, arrays: Arrays) -> Json:
    """Put the rows' arrays in place, and return the rest for the header."""
    for name, shares in seen_ids.facts.items() if seen_ids else ():
        arrays.put(f"ids.facts.{name}", shares)
    return {
        "facts": dict(observed.facts),
        "tally": observed.tally and _write_tally(observed.tally, arrays),
        "scores": observed.scored and _write_scores(observed.scored, arrays),
        "rankings": observed.rankings and _write_rankings(observed.rankings, arrays),
        "ids": seen_ids and {"values": to_json(tuple(seen_ids.ids)), "facts": list(seen_ids.facts)},
    }


def read_rows(stored: Json, arrays: Arrays) -> tuple[Observed, SeenIds | None]:
    observed = Observed(
        stored["tally"] and _read_tally(stored["tally"], arrays),
        stored["scores"] and _read_scores(stored["scores"], arrays),
        stored["rankings"] and _read_rankings(stored["rankings"], arrays),
        {name: int(n) for name, n in stored["facts"].items()},
    )
    if stored["ids"] is None:
        return observed, None
    ids = from_json(stored["ids"]["values"])
    facts = {name: arrays.get(f"ids.facts.{name}", "i", len(ids)) for name in stored["ids"]["facts"]}
    return observed, SeenIds(ids, facts)


def _write_labels(column: Coded, name: str, arrays: Arrays) -> Json:
    codes, values = column.dense()
    arrays.put(name, codes.astype(np.min_scalar_type(-len(values) - 1)))
    return {"values": to_json(values)}


def _read_labels(stored: Json, name: str, size: int, arrays: Arrays) -> Coded:
    values = from_json(stored["values"])
    return Coded(arrays.get(name, "i", size, end=len(values)).astype(np.int64), values)


def _write_units(units: Units, part: str, arrays: Arrays) -> Json:
    each: dict[str, Array] = {**units.prices, **({} if units.row is None else {"row": units.row})}
    columns = {"count": units.n} | {f"each.{name}": values for name, values in each.items()}
    if units.weighted:
        columns |= {"weight": units.weight, "squared_weight": units.square}
    for name, column in columns.items():
        arrays.put(f"{part}.units.{name}", column)
    keys = {"group": units.group, "cluster": units.cluster}
    return {
        "weighted": units.weighted,
        "each": list(each),
        **{k: None if v is None else _write_labels(v, f"{part}.units.{k}", arrays) for k, v in keys.items()},
    }


def _read_units(stored: Json, part: str, arrays: Arrays) -> Units:
    n = weight = square = arrays.get(f"{part}.units.count", "i")
    if stored["weighted"]:
        weight, square = (arrays.get(f"{part}.units.{k}", "f", len(n)) for k in ("weight", "squared_weight"))
    group, cluster = (
        stored[key] and _read_labels(stored[key], f"{part}.units.{key}", len(n), arrays)
        for key in ("group", "cluster")
    )
    each = {name: arrays.get(f"{part}.units.each.{name}", "if", len(n)) for name in stored["each"]}
    row = each.pop("row", None)
    return Units(n, weight, square, group, cluster, prices=each, row=row)


def _write_tally(tally: Tally, arrays: Arrays) -> Json:
    outcome = np.array([_OUTCOMES.index(outcome.name) for outcome in Outcome], np.int8)[tally.outcome]
    cells = {"unit": tally.kind, "true": tally.true, "pred": tally.pred, "amount": tally.amount}
    for name, column in cells.items():
        arrays.put(f"tally.{name}", column.astype(np.int64))
    arrays.put("tally.outcome", outcome)
    return {"classes": to_json(tally.classes), "units": _write_units(tally.units, "tally", arrays)}


def _read_tally(stored: Json, arrays: Arrays) -> Tally:
    units, classes = _read_units(stored["units"], "tally", arrays), from_json(stored["classes"])
    kind = arrays.get("tally.unit", "i", end=len(units))
    true, pred = (arrays.get(f"tally.{side}", "i", len(kind), -1, len(classes)) for side in ("true", "pred"))
    outcomes = np.array([Outcome[name] for name in _OUTCOMES], np.int8)
    outcome = outcomes[arrays.get("tally.outcome", "i", len(kind))]
    return Tally(units, classes, kind, true, pred, outcome, arrays.get("tally.amount", "i", len(kind)))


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
    scores = arrays.get("scores.values", "f", len(units), -np.inf)
    if stored["truth"] is None:
        truth: Any = arrays.get("scores.truth", "b").reshape(scores.shape)
    else:
        truth = _read_labels(stored["truth"], "scores.truth", len(units), arrays)
    return ScoredRows(units, truth, scores, from_json(stored["columns"]))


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
        query = arrays.get(f"rankings.{name}.unit", "i", end=len(units))
        rank = arrays.get(f"rankings.{name}.rank", "i", len(query), low=1)
        return Placed(query, rank, arrays.get(f"rankings.{name}.relevance", "if", len(query), -np.inf))

    queries = _read_labels(stored["queries"], "rankings.queries", len(units), arrays)
    answered = arrays.get("rankings.answered", "b", len(units))
    return Rankings(units, queries, answered, placed("found"), placed("ideal"), stored["relevance_level"])
