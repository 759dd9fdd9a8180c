"""The task of data that came without one; or a refusal, where it looks like that of another task."""

import re
from collections.abc import Mapping
from itertools import chain, islice

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import head, is_row, to_list
from fmeasure.arrays.indicators import is_matrix
from fmeasure.core.errors import InputError, option
from fmeasure.inputs.rows import Request

_TAG = re.compile(r"[BIELSUM]-.|[BI]_.")


def evident_task(request: Request) -> str:
    """Return "multilabel" for a matrix, several columns or lists of labels, and otherwise "labels"."""
    truth = request.y_true
    if request.data is not None or truth is None:
        return "multilabel" if isinstance(truth, list | tuple) and len(truth) > 1 else "labels"
    if isinstance(truth, Mapping):
        sides = (side for side in (truth, *request.y_pred) if isinstance(side, Mapping))
        cells = (cell for side in sides for cell in islice(side.values(), 1000))
        if not any(is_row(cell) or isinstance(cell, Mapping) for cell in cells):
            return "labels"
        raise InputError(
            f"y_true is a mapping. Pass {option('task', 'retrieval')} for queries, {option('task', 'sets')} "
            "for documents, or a list of labels."
        )
    matrix = is_matrix(Column(truth, "y_true"))
    listed = isinstance(truth, list | tuple) and len(truth) > 0 and isinstance(truth[0], list)
    if listed or (matrix and len(getattr(truth, "shape", (0,))) == 1):
        _refuse_other_tasks(head(truth, 1000))
    return "multilabel" if matrix else "labels"


def _refuse_other_tasks(rows: Container) -> None:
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
    labels = {label for label in plain if label == label} - {0, 1}  # NaN is a missing cell of a matrix.
    if labels and sum(map(len, map(set, rows))) < 0.95 * len(items):
        raise InputError(
            "The lists in y_true repeat their labels, as those of a sentence's tokens do. To score each "
            f"position, pass {option('task', 'labels')}. To score each list as a set, pass "
            f"{option('task', 'multilabel')}."
        )
