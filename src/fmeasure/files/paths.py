"""Files to be scored, and how to read them."""

import codecs
import glob
import os
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal, TypeAlias

from fmeasure.core.errors import InputError, option, printable, quoted
from fmeasure.core.settings import require_choice

Place: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
"""One table: a file, "-" for standard input, a folder or pattern of shards, or a list of shards."""

STANDARD_INPUT = "-"

_VERSIONED_TABLES = {
    "_delta_log": ("a Delta Lake", "polars.scan_delta(path)"),
    "metadata/*.metadata.json": ("an Iceberg", "polars.scan_iceberg(table)"),
    ".hoodie": ("a Hudi", 'spark.read.format("hudi").load(path)'),
}
"""By a pattern that marks its folder: the kind of table, and a reader for it."""


@dataclass(frozen=True, init=False)
class Files:
    """One table, or the truth and then a table of predictions for each model, to be passed as `data=`.

    Tables are joined by id, or by position when none has one. `separator` stands between the labels in a
    cell. With `shared_truth`, every table holds a model's predictions beside the same truth.

    >>> Files("gold.csv", "run.csv", delimiter=";").paths
    ('gold.csv', 'run.csv')
    """

    paths: tuple[Place, ...]
    delimiter: str | None
    encoding: str | None
    header: bool
    label_type: Literal["text", "number"] | None
    separator: str | None
    sheet: str | None
    shared_truth: bool

    def __init__(
        self,
        truth: Place,
        *predictions: Place,
        delimiter: str | None = None,
        encoding: str | None = None,
        header: bool = True,
        label_type: Literal["text", "number"] | None = None,
        separator: str | None = None,
        sheet: str | None = None,
        shared_truth: bool = False,
    ) -> None:
        if label_type is not None:
            require_choice("label_type", label_type, ("text", "number"))
        if separator == "":
            raise InputError(f"{option('separator')} is empty. Give what stands between two labels.")
        if (truth, *predictions).count(STANDARD_INPUT) > 1:
            raise InputError('Standard input ("-") can stand for one file only.')
        self.__dict__.update(
            paths=(truth, *predictions),
            delimiter=delimiter if delimiter is None else _delimiter(delimiter),
            encoding=encoding if encoding is None else _encoding(encoding),
            header=header,
            label_type=label_type,
            separator=separator,
            sheet=sheet,
            shared_truth=shared_truth,
        )

    def with_paths(self, *paths: Place) -> "Files":
        """Other files that are read in the same way: one table, or the truth and then predictions."""
        other = copy(self)
        other.__dict__.update(paths=paths, shared_truth=False)
        return other

    def inputs(self) -> list[Path]:
        """Every file on disk that will be read."""
        return [Path(file) for place in self.paths for file in shards(place) if file != STANDARD_INPUT]


def shown(path: str) -> str:
    """How messages speak of a file."""
    return "standard input" if path == STANDARD_INPUT else printable(path)


def shards(place: Place) -> list[str]:
    """The files of one table, in a fixed order. A name that exists is never taken for a pattern."""
    if not isinstance(place, str | os.PathLike):
        found = [file for part in place for file in shards(part)]
        if len({os.path.realpath(file) for file in found}) < len(found):
            raise InputError("A file stands twice in the list of shards, so its rows would count twice.")
    elif (name := os.fspath(place)) == STANDARD_INPUT:
        found = [name]
    elif os.path.isdir(name):
        found = _files_under(name)
        _refuse_versioned_tables(found)
    elif os.path.exists(name):
        found = [name]
    else:
        found = sorted(filter(os.path.isfile, glob.glob(name, recursive=True)), key=_natural)
        if not found:
            raise InputError(f"There is no file {quoted(name, most=300)}.")
        _refuse_versioned_tables(found)
    if not found:
        raise InputError(f"There are no files in {quoted(place, most=300)}.")
    return found


def _files_under(folder: str) -> list[str]:
    """Spark and Dask leave markers such as _SUCCESS and .crc files beside their shards."""
    found = []
    for entry in sorted(os.listdir(folder), key=_natural):
        if not entry.startswith((".", "_")):
            path = os.path.join(folder, entry)
            found += _files_under(path) if os.path.isdir(path) else [path]
    return found


def _refuse_versioned_tables(files: Sequence[str]) -> None:
    """Such a table keeps the files of rows that were deleted or overwritten. Only its log tells which."""
    folders = {Path(os.path.abspath(file)).parent for file in files}
    for folder in sorted(folders.union(*(folder.parents for folder in folders))):
        for marker, (kind, reader) in _VERSIONED_TABLES.items():
            if glob.glob(marker, root_dir=folder):
                raise InputError(
                    f"{quoted(str(folder), most=300)} is {kind} table, whose files may hold deleted rows.\n"
                    f"In Python, pass the table as its own reader gives it: data={reader}. For the "
                    "command, export it to Parquet first."
                )


def _natural(name: str) -> list[str]:
    """Sorts part-2 before part-10."""
    return ["".join(run).zfill(30 * digits) for digits, run in groupby(name, str.isdigit)]


def _delimiter(given: str) -> str:
    delimiter = {"\\t": "\t", "tab": "\t", "space": " "}.get(given, given)
    if len(delimiter) != 1 or delimiter in '"\r\n\0':
        raise InputError(
            f'{option("delimiter")} is {quoted(given)}. Give one character, such as ";", or "tab".'
        )
    return delimiter


def _encoding(given: str) -> str:
    try:
        b"".decode(name := codecs.lookup(given).name) or "a".encode(name)
    except (LookupError, ValueError):
        message = (
            f"{option('encoding')} is {quoted(given)}, which is not a text encoding. Try cp1252 or utf-16."
        )
        raise InputError(message) from None
    return name
