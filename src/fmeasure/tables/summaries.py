"""Tables whose rows are counts and not examples. Scored row by row, they would give a plausible number."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.labels import encode
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.inputs.ids import NO_IDS, id_text
from fmeasure.inputs.names import loose, without_affixes
from fmeasure.inputs.rows import Request
from fmeasure.tables.plan import Field, Plan

_MOST_GROUPS = 100
"""A table of counts that is broken down by another column has a pair of classes at most this often."""


def refuse_unused_counts(plan: Plan, request: Request, columns: Mapping[Field, Column]) -> None:
    """Refuse a table with a row for each pair of classes and a column of counts, as R and SQL write one.

    Its pairs all stand equally often, or it has little else. A table with an id has a row for each example.
    """
    header, spare = plan.headers[0], plan.spare(0)
    counts = [place for place in header.usual("count") if place in spare]
    named = request.ids is not None or plan.ids or plan.named.keys() & {"count", "sample_weight"}
    if named or not counts or len(plan.headers) > 1 or plan.form != "one_label" or not plan.predictions:
        return
    sides = [columns[field] for field in (plan.truth, *plan.predictions)]
    _, pair = np.unique([encode(side).numbered() for side in sides], axis=1, return_inverse=True)
    times = np.bincount(pair.ravel(), sides[0].repeats)
    if len(times) > 2 and (times.min() == times.max() or (len(spare) <= 3 and times.max() <= _MOST_GROUPS)):
        name = header.shown(counts[0])
        raise InputError(
            f"{header.name} looks like a table of counts: it has a column {quoted(name)}, and few rows for "
            f"each pair of classes.\nPass {option('count', name)} if that is how many examples a row stands "
            f"for. If each row is one example, pass {option('ids', NO_IDS)}."
        )


def has_confusion_layout(plan: Plan, classes: Callable[[Field], Sequence[object]]) -> bool:
    """Whether the first column of a lone table lists the classes that the other columns are named after."""
    header = plan.headers[0]
    if (
        len(plan.headers) > 1
        or plan.form != "one_label"
        or header.numbered
        or not 2 < len(header.columns) < 2000
    ):
        return False
    down = [str(id_text(value)) for value in classes(Field(0, (0,), "label"))]
    across = [str(id_text(name)) for name in header.columns[1:]]
    return len(down) == len(across) and _stems(down) == _stems(across)


def _stems(names: Sequence[str]) -> set[str]:
    return set(map(loose, without_affixes(names)))


def confusion_matrix_refusal(plan: Plan) -> InputError:
    """Which way a matrix runs is not guessed, since that would swap precision and recall."""
    return InputError(
        f"{plan.headers[0].name} looks like a confusion matrix, with a row and a column for each class.\n"
        "To score one, write a row for each cell under the header true,pred,count, and pass "
        f"{option('count', 'count')}. Use the counts, not shares. If the rows are examples with a score for "
        f"each class, name those columns with {option('y_score')}."
    )
