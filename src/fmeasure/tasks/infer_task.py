"""The task of data that came without one; or a refusal, where it looks like that of another task."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import family, head, to_list
from fmeasure.arrays.indicators import is_matrix
from fmeasure.arrays.numbers import read_numbers
from fmeasure.core.errors import InputError, option
from fmeasure.inputs.rows import Request

_TELLING = 10
"""This many rows do not all sum to 1 by chance."""
_TAG = re.compile(r"[BIELSUM]-.|[BI]_.")


def evident_task(request: Request) -> str:
    truth = request.y_true
    if request.data is not None or truth is None:
        return "multilabel" if isinstance(truth, list | tuple) and len(truth) > 1 else "labels"
    if isinstance(truth, Mapping):
        raise InputError(
            f"y_true is a mapping. Pass {option('task', 'retrieval')} for queries, {option('task', 'sets')} "
            "for documents, or a list of labels."
        )
    matrix = is_matrix(Column(truth, "y_true"))
    listed = isinstance(truth, list | tuple) and len(truth) > 0 and isinstance(truth[0], list)
    if listed or (matrix and len(getattr(truth, "shape", (0,))) == 1):
        _refuse_other_tasks(head(truth, 1000))
    elif matrix and request.y_score and not request.y_pred:
        _refuse_one_hot(truth, request.y_score[0])
    return "multilabel" if matrix else "labels"


def _refuse_one_hot(truth: Any, scores: Any) -> None:
    """Cut at a threshold, competing scores would leave rows without a class."""
    sides = Column(scores, "y_score"), Column(truth, "y_true")
    if all(_sum_to_one(side, rows) for rows in (_TELLING, None) for side in sides):
        raise InputError(
            "y_true is one-hot and the scores of each row sum to 1, so the classes seem to compete.\n"
            f"Pass y_true.argmax(1), or {option('task', 'multilabel')} to judge each column by itself."
        )


def _sum_to_one(column: Column, rows: int | None) -> bool:
    """Whether the first rows of a dense matrix do, as nearly as those of bfloat16 can."""
    if not _is_dense(column.data) or len(column.data) < _TELLING:
        return False
    numbers = read_numbers(replace(column, data=head(column.data, rows)))
    with np.errstate(all="ignore"):  # Logits may be infinite.
        return bool(abs(numbers.sum(axis=1) - 1).max() < 0.01)


def _is_dense(data: Any) -> bool:
    if family(data) == "sparse" or (family(data) == "torch" and "sparse" in str(data.layout)):
        return False
    return isinstance(data, list) or len(getattr(data, "shape", ())) == 2


def _refuse_other_tasks(rows: Any) -> None:
    """Scored as sets of labels, tags and spans would give a number that looks right and is not."""
    rows = [row for row in to_list(rows) if hasattr(row, "__iter__")]
    items = list(chain.from_iterable(rows))
    plain = dict.fromkeys(items) if set(map(type, items)) <= {str, int, bool, float} else {}
    for item in plain or items:
        if isinstance(item, str) and _TAG.match(item):
            other = option("task", "entities")
        elif isinstance(item, tuple | list | Mapping):
            other = f"{option('task', 'spans')} or {option('task', 'sets')}"
        else:
            continue
        raise InputError(
            f"y_true holds lists with items such as {item!r}. Say what they are: pass {other}, or "
            f"{option('task', 'multilabel')} for plain labels."
        )
    if plain.keys() - {0, 1} and sum(map(len, map(set, rows))) < 0.95 * len(items):
        raise InputError(
            "The lists in y_true repeat their labels, as those of a sentence's tokens do. To score each "
            f"position, flatten them; or pass {option('task', 'multilabel')} to score each list as a set."
        )
