"""Which columns of some CoNLL files hold the truth, and which the predictions."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.inputs.model_names import model_sources
from fmeasure.inputs.rows import Request
from fmeasure.tasks.entities.conll_file import ConllFile
from fmeasure.tasks.entities.conll_header import column_for


class Place(NamedTuple):
    """A file and a column of it, both counted from 0."""

    file: int
    column: int


def tag_columns(
    files: Sequence[ConllFile], request: Request, *, shared_truth: bool
) -> tuple[list[Place], list[Place]]:
    """The columns of the truth, which are several if each file repeats it, and those of the predictions."""
    shared = shared_truth or len(files) == 1
    names = request.y_pred or ((-2, -1) if request.needs == "models" and len(files) == 1 else (None,))
    if not request.y_pred and files[0].width < len(names):
        raise _too_narrow(files[0])
    sources = model_sources(range(0 if shared else 1, len(files)), names, "y_pred")
    predictions = [Place(n, _prediction(files[n], name)) for n, name in sources]
    truths = [
        Place(n, _truth(file, request.y_true, [place.column for place in predictions if place.file == n]))
        for n, file in enumerate(files if shared else files[:1])
    ]
    if set(truths) & set(predictions):
        raise InputError(f"{option('y_true')} and {option('y_pred')} are the same column. Name both.")
    return truths, predictions


def is_number(name: Any) -> bool:
    return re.fullmatch(r"-?[0-9]{1,9}", str(name)) is not None


def named_column(file: ConllFile, name: Any, keyword: str) -> int:
    """The column with some number or, under a header, some name."""
    if file.header is not None and not is_number(name):
        return file.header.require(name, keyword)
    number = int(name) if is_number(name) else 0
    if not number or abs(number) > file.width:
        raise InputError(
            f"{option(keyword)} is {quoted(name)}, but {file.name} is a CoNLL file of "
            f"{counted(file.width, 'column')}.\nGive a column's number, from 1, or from -1 for the last."
        )
    return number - 1 if number > 0 else file.width + number


def _prediction(file: ConllFile, name: Any) -> int:
    if name is not None:
        return named_column(file, name, "y_pred")
    found = column_for(file.header, "y_pred")
    return file.width - 1 if found is None else found


def _truth(file: ConllFile, name: Any, predictions: Sequence[int]) -> int:
    if name is not None:
        return named_column(file, name, "y_true")
    if (found := column_for(file.header, "y_true")) is not None:
        return found
    before = min(predictions, default=file.width) - 1
    if before < 0:
        raise _too_narrow(file)
    if predictions and before:
        _refuse_rival_truth(file, before)
    return before


def _refuse_rival_truth(file: ConllFile, truth: int) -> None:
    """In `word gold old new`, the column before the last is a model. Chunk tags never agree with names."""
    tags = file.column(truth)
    entities = np.flatnonzero((tags.sizes > 1) & ~file.marks)
    agreeing = tags.take(entities).hashes() == file.column(truth - 1).take(entities).hashes()
    if agreeing.sum() > len(entities) / 10:
        raise InputError(
            f"{file.name} has tags of the same types in columns {truth} and {truth + 1}, so either may "
            f"be the truth.\nGive its number with {option('y_true')}."
        )


def _too_narrow(file: ConllFile) -> InputError:
    return InputError(
        f"{file.name} has {counted(file.width, 'column')} parted by spaces or tabs, and no column of true "
        "tags before its predictions.\nPass the truth first, as a file of its own, "
        f"or name the columns with {option('y_true')} and {option('y_pred')}."
    )
