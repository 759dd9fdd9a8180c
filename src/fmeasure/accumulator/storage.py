"""An accumulator's file: an .npz archive of plain arrays, one of which holds a JSON header.

The header stores the settings, the task, the schema and the source field by field, under the fields' own
names. A new field is therefore saved without a change here, and older files get its default. Any other change
takes a new format number and a step in `_migrated`. The samples in tests/samples catch a renamed field.
"""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import TypeAlias, TypeVar

import numpy as np

from fmeasure.accumulator.batch import Batch, BatchSchema, keywords_of
from fmeasure.accumulator.seen_ids import BatchIds
from fmeasure.arrays.column import Column
from fmeasure.core.atomic import write_atomically
from fmeasure.core.classes import trimmed
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError
from fmeasure.core.settings import Settings
from fmeasure.core.stored_rows import Arrays, Json, from_json, read_rows, to_json, write_rows
from fmeasure.core.types import Label
from fmeasure.core.units import Units
from fmeasure.core.version import __version__
from fmeasure.inputs.ids import Fingerprints
from fmeasure.inputs.names import is_usual
from fmeasure.inputs.rows import Source
from fmeasure.tasks.registry import task_named
from fmeasure.tasks.task import Task

FORMAT = 2
KIND = "fmeasure accumulator"

State: TypeAlias = tuple[Task | None, Settings, bool, Batch | None]
"""All of an accumulator: the task if one was named, the settings, `keep_scores`, and the rows if any."""

Record: TypeAlias = Settings | Task | BatchSchema | Source
R = TypeVar("R", bound=Record)

_FIRST_SETTINGS = frozenset(
    ("labels", "exclude", "pos_label", "threshold", "missing", "case", "logits", "level", "seed", "prices")
)
"""The settings that every format has. A file that lacks one is damaged, and must not get the default."""


def write(path: str | os.PathLike[str], state: State) -> None:
    """Write a file in the current format. If that fails, what stood at the path stays."""
    task, settings, keep_scores, batch = state
    arrays = Arrays({})
    header = {
        "kind": KIND,
        "format": FORMAT,
        "written_by": __version__,
        "task": task and _task_json(task),
        "settings": _record_json(settings),
        "keep_scores": keep_scores,
        "batches": batch
        and {
            "task": _task_json(batch.schema.task),
            "layout": _record_json(batch.schema, but="task"),
            "source": _record_json(batch.source),
            "rows": write_rows(batch.observed, arrays) | {"ids": batch.ids and _write_ids(batch.ids, arrays)},
        },
    }
    arrays.put("header", np.frombuffer(json.dumps(header, allow_nan=False).encode(), np.uint8))
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays.named)
    write_atomically(path, content.getvalue())


def read(path: str | os.PathLike[str]) -> State:
    """Read a file of any format so far. Call it within `reading`, which words its failures."""
    with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        # NumPy stops where an array's own header says that it ends, which may be short of the checksum.
        if archive.zip is None or archive.zip.testzip() is not None:
            raise ValueError("A checksum is wrong.")
        header = _migrated(json.loads(archive["header"].tobytes()))
        arrays = Arrays({name: archive[name] for name in archive if name != "header"})
    batch = None
    if stored := header["batches"]:
        schema = _record_from(BatchSchema, stored["layout"], task=_task_from(stored["task"]))
        observed, ids = read_rows(stored["rows"], arrays), stored["rows"]["ids"]
        if header["format"] == 1:
            observed = observed.with_units(_with_trimmed_keys)
            scored = observed.outcomes.classes if schema.task.name == "sets" else ()
            schema = replace(schema, scored_id=next((str(key) for key in scored if is_usual(key, "ids")), ""))
        source = _record_from(Source, stored["source"])
        batch = Batch(schema, source, observed, None if ids is None else _read_ids(ids, arrays))
    settings, keep_scores = header["settings"], header["keep_scores"]
    if arrays.named or not _FIRST_SETTINGS.issubset(settings) or not isinstance(keep_scores, bool):
        raise ValueError("The header is incomplete.")
    if batch is not None and not _fits_schema(batch, keep_scores=keep_scores):
        raise ValueError("The header describes other rows.")
    return header["task"] and _task_from(header["task"]), _record_from(Settings, settings), keep_scores, batch


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever a damaged or foreign file leads to into one error that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{os.fspath(path)} cannot be loaded. {error}") from error
    except (FileNotFoundError, IsADirectoryError, PermissionError, MemoryError):
        raise
    except Exception as error:  # Between them, zipfile, NumPy and json raise a dozen kinds for bad bytes.
        raise InputError(
            f"{os.fspath(path)} is damaged, or is not a file from Accumulator.save. Save it again."
        ) from error


def _write_ids(ids: BatchIds, arrays: Arrays) -> Json:
    arrays.put("ids.fingerprints", ids.numbers)
    for name, shares in ids.facts.items():
        arrays.put(f"ids.facts.{name}", shares)
    return {"column": ids.column, "facts": list(ids.facts)}


def _read_ids(stored: Json, arrays: Arrays) -> BatchIds:
    if "values" in stored:  # Format 1 held the ids themselves. It allowed one blank id.
        ids = Fingerprints.of(Column(list(from_json(stored["values"])), "the ids"))
        numbers = np.full(len(ids.present), np.iinfo(np.int64).min)
        numbers[ids.present] = ids.numbers
    else:
        numbers = arrays.take("ids.fingerprints", "i", low=-np.inf)
    facts = {name: arrays.take(f"ids.facts.{name}", "i", len(numbers)) for name in stored["facts"]}
    return BatchIds(numbers, facts, str(stored.get("column", "")))


def _migrated(header: Json) -> Json:
    """Bring a header of any earlier format to the current one."""
    if header["kind"] != KIND:
        raise ValueError(header["kind"])
    if header["format"] not in range(1, FORMAT + 1):
        raise InputError(
            f"It has format {header['format']}, and this release reads up to {FORMAT}. Upgrade fmeasure."
        )
    if header["format"] == 1:
        # Format 1 held a threshold as bare numbers, and had a flag for each of its two per-row keywords.
        if (threshold := header["settings"]["threshold"]) is not None:
            header["settings"]["threshold"] = {"rule": threshold}
        if header["batches"]:
            layout = header["batches"]["layout"]
            flags = {"sample_weight": layout.pop("weighted"), "cluster": layout.pop("clustered")}
            layout["keywords"] = [keyword for keyword, given in flags.items() if given]
    return header


def _with_trimmed_keys(units: Units) -> Units:
    """Spell the groups and clusters of format 1 as a new batch does, so that "US " and "US" stay one."""

    def group(name: Label) -> Label:
        if isinstance(name, tuple):
            return tuple(map(group, name))
        return trimmed(name) or None if isinstance(name, str) else name

    keys = {
        name: Coded(key.codes, list(map(group if name == "group" else trimmed, key.values or ())))
        for name, key in units.keys.items()
    }
    return units.with_keys(keys)


def _fits_schema(batch: Batch, *, keep_scores: bool) -> bool:
    """Whether the stored rows have the columns that the header promises."""
    schema, observed = batch.schema, batch.observed
    parts = [part.units for part in observed.parts.values()]
    width = observed.scored.width if observed.scored else 0
    return (
        bool(parts)
        and all(set(keywords_of(units)) == set(schema.keywords) for units in parts)
        and all((units.group is not None) == bool(schema.by) for units in parts)
        and len({units.rows for units in parts}) == 1
        and schema.identified == (batch.ids is not None and not batch.ids.column)
        and (width == schema.width or not keep_scores)
        and (observed.tally is not None or not schema.predictions)
    )


def named_fields(record: Record) -> dict[str, object]:
    """The values that a dataclass was made with, by name."""
    return {field.name: getattr(record, field.name) for field in fields(record) if field.init}


def _record_json(record: Record, but: str = "") -> Json:
    return {name: to_json(value) for name, value in named_fields(record).items() if name != but}


def _record_from(kind: type[R], stored: Json, **more: object) -> R:
    values: dict[str, Json] = {name: from_json(value) for name, value in stored.items()} | more
    return kind(**values)


def _task_json(task: Task) -> Json:
    """A task by the name and the keywords that users give it."""
    return {"name": task.name, "options": _record_json(task)}


def _task_from(stored: Json) -> Task:
    return _record_from(task_named(stored["name"]), stored["options"])
