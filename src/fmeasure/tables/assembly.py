"""From a plan and its columns to the rows that a task counts, wherever the columns came from."""

from collections.abc import Mapping

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.units import Units
from fmeasure.inputs.gather import read_units, with_keys
from fmeasure.inputs.rows import Request, Rows
from fmeasure.tables.plan import Field, Plan


def can_group(plan: Plan, request: Request) -> bool:
    """Whether equal rows may be merged before they are fetched."""
    return not (request.itemize or request.costs) and plan.form == "label"


def can_round(plan: Plan) -> bool:
    """Whether the scores are one model's single column, and no row's own score is needed again."""
    return len(plan.scores) == 1 and len(plan.scores[0].places) == 1 and "cluster" not in plan.named


def assemble(
    plan: Plan,
    request: Request,
    columns: Mapping[Field, Column],
    size: int,
    grouped: Units | None = None,
    *,
    rounded: int = 0,
) -> Rows:
    """`grouped` are the units of rows that an engine has merged, with their weights and counts."""
    by = [columns[field] for field in plan.by]
    if grouped is None:
        named = {keyword: columns[field] for keyword, field in plan.named.items()}
        units = read_units(size, named, by, itemize=request.itemize)
    else:
        keys = {keyword: columns[field] for keyword, field in plan.named.items() if field.kind == "key"}
        units = with_keys(grouped, keys, by, itemize=False)
    for field in set(plan.unsure) & set(plan.scores):
        if (np.abs(columns[field].data.sum(axis=1) - 1) > 0.01 * len(field.places)).any():
            raise InputError(
                f"In {plan.headers[field.table].name}, the columns {listed(plan.names(field))} are named "
                "after the classes, but do not add up to 1.\n"
                f"Name every class's score column with {option('y_score')}."
            )
    predictions, scores = (
        tuple(columns[field] for field in side) for side in (plan.predictions, plan.scores)
    )
    return Rows(columns[plan.truth], predictions, scores, units, plan.source(request.models, rounded=rounded))
