"""An accumulator's file: an .npz archive of plain arrays, one of which holds a JSON header.

Every name in the file is spelled out here or in `stored_rows`, so that renaming a field elsewhere cannot
change the format. A change takes a new number, and the old ones must still be read.
"""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias
from zipfile import BadZipFile

import numpy as np

from fmeasure.accumulator.batch import Batch
from fmeasure.accumulator.batch_schema import Layout, named_fields
from fmeasure.accumulator.stored_rows import Arrays, read_rows, write_rows
from fmeasure.accumulator.stored_values import from_json, to_json
from fmeasure.core.atomic import write_atomically
from fmeasure.core.decision_rule import rule_from
from fmeasure.core.errors import InputError
from fmeasure.core.settings import Settings
from fmeasure.core.version import __version__
from fmeasure.inputs.rows import Source
from fmeasure.tasks.registry import task_named
from fmeasure.tasks.task import Task

FORMAT = 2
KIND = "fmeasure accumulator"

State: TypeAlias = tuple[Task | None, Settings, bool, Batch | None]

FIELDS: dict[type, tuple[str, ...]] = {
    Settings: (
        "labels", "exclude", "pos_label", "threshold", "missing", "case", "logits", "level", "seed", "prices",
        "prevalence", "sampled_by",
    ),
    Layout: (
        "predictions", "width", "headers", "indicators", "weighted", "by", "clustered", "documents",
        "identified", "prices",
    ),
    Source: ("name", "columns", "by", "models", "notes", "rounded"),
}  # fmt: skip


def write(path: str | os.PathLike[str], state: State) -> None:
    task, settings, keep_scores, batch = state
    arrays = Arrays({})
    header = {
        "kind": KIND,
        "format": FORMAT,
        "written_by": __version__,
        "task": task and _task_json(task),
        "settings": _fields_json(settings, threshold=settings.plain_threshold),
        "keep_scores": keep_scores,
        "batches": batch
        and {
            "task": _task_json(batch.layout.task),
            "layout": _fields_json(batch.layout),
            "source": _fields_json(batch.source),
            "rows": write_rows(batch.observed, batch.seen_ids, arrays),
        },
    }
    arrays.put("header", np.frombuffer(json.dumps(header, allow_nan=False).encode(), np.uint8))
    content = io.BytesIO()
    np.savez(content, **arrays.named)  # type: ignore[arg-type]
    write_atomically(path, content.getvalue())


def read(path: str | os.PathLike[str]) -> State:
    """To be called within `reading`."""
    with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        header = json.loads(archive["header"].tobytes())
        if header["kind"] != KIND:
            raise ValueError(header["kind"])
        if header["format"] not in range(1, FORMAT + 1):
            raise InputError(
                f"It has format {header['format']}, and this release reads up to {FORMAT}. Upgrade fmeasure."
            )
        arrays = Arrays({name: archive[name] for name in archive})
    batch = None
    if stored := header["batches"]:
        layout = Layout(_task_from(stored["task"]), **_fields_from(Layout, stored["layout"]))
        source = Source(**_fields_from(Source, stored["source"]))
        batch = Batch(layout, source, *read_rows(stored["rows"], arrays))
    given = _fields_from(Settings, header["settings"])
    rule = None if given["threshold"] is None else rule_from(given["threshold"])
    settings = Settings(**given | {"threshold": rule})
    return header["task"] and _task_from(header["task"]), settings, header["keep_scores"], batch


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever a damaged or foreign file leads to into one error that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{os.fspath(path)} cannot be loaded. {error}") from error
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        raise
    except (
        AssertionError, AttributeError, BadZipFile, EOFError, LookupError, OSError, RuntimeError, TypeError,
        ValueError,
    ) as error:  # fmt: skip
        raise InputError(
            f"{os.fspath(path)} is damaged, or is not a file from Accumulator.save. Save it again."
        ) from error


def _fields_json(value: Any, **plain: object) -> dict[str, Any]:
    return {name: to_json(plain.get(name, getattr(value, name))) for name in FIELDS[type(value)]}


def _fields_from(kind: type, stored: dict[str, Any]) -> dict[str, Any]:
    return {name: from_json(stored[name]) for name in FIELDS[kind] if name in stored}


def _task_json(task: Task) -> dict[str, Any]:
    """A task by the name and the keywords that users give it."""
    return {"name": task.name, "options": {name: to_json(v) for name, v in named_fields(task).items()}}


def _task_from(stored: dict[str, Any]) -> Task:
    return task_named(stored["name"])(**{name: from_json(v) for name, v in stored["options"].items()})
