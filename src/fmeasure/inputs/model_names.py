"""Which file and column each model's output stands in, and what the model is then called."""

import os
from collections.abc import Sequence
from itertools import product
from typing import TypeVar

from fmeasure.core.errors import InputError, counted, option, printable

File = TypeVar("File")
Name = TypeVar("Name")


def model_sources(files: Sequence[File], names: Sequence[Name], keyword: str) -> list[tuple[File, Name]]:
    """Several columns of one file, one column of several files, or a column for each file.

    >>> model_sources(["old.txt", "new.txt"], ["score"], "y_score")
    [('old.txt', 'score'), ('new.txt', 'score')]
    """
    if len(files) == len(names):
        return list(zip(files, names, strict=True))
    if len(files) > 1 and len(names) > 1:
        raise InputError(
            f"{option(keyword)} names {counted(len(names), 'column')} for {len(files)} files of "
            "predictions. Name one for all the files, or one for each."
        )
    return list(product(files, names))


def model_names(paths: Sequence[str], columns: Sequence[str]) -> tuple[str, ...]:
    """The shortest names that tell the models apart: their files' stems or paths, or their columns.

    Each has an entry for each model, but `paths` is empty if there is only one table.

    >>> model_names(["runs/old.txt.gz", "new.txt"], ["3", "3"]), model_names(["a.txt", "a.txt"], ["3", "3"])
    (('old', 'new'), ('a 1', 'a 2'))
    """
    stems = [os.path.splitext(os.path.basename(path.rstrip("/").removesuffix(".gz")))[0] for path in paths]
    for names in (stems, paths, columns):
        if names and all(names) and len(set(names)) == len(names):
            return tuple(map(printable, names))
    return tuple(f"{printable(name) or 'model'} {n}" for n, name in enumerate(stems or columns, 1))
