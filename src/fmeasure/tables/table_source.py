"""What a kind of table must provide, and the one way from any table to rows.

A source only fetches columns. Which columns to use is decided in `planning`, and what they may hold in
`assembly`, alike for all sources. So a new format is a small source, and has every guard from the start.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, NoRows, listed, option
from fmeasure.core.settings import Settings
from fmeasure.core.units import Units
from fmeasure.inputs.ids import Repeat, keep_once, repeats_unnamed_id
from fmeasure.inputs.names import Header
from fmeasure.inputs.rows import Context, Form, Request, Rows, no_context
from fmeasure.inputs.sheet import with_sheet_columns
from fmeasure.tables.assembly import CellText, RoleColumns, build_rows
from fmeasure.tables.plan import Field, FirstCells, Plan
from fmeasure.tables.planning import make_plan
from fmeasure.tables.summaries import confusion_matrix_refusal, has_confusion_layout, refuse_unused_counts


@dataclass(frozen=True, eq=False)
class Fetched:
    """The columns of a plan, as a source has read them.

    Attributes:
        columns: A column for each of the plan's fields. Weights and counts are absent if rows were merged.
        size: The length of each column.
        merged: If the source has merged equal rows, how many rows each stands for, and their weight.
        rounded: The bits of the grid that scores were rounded down to, or 0 if they are exact.
        cell_text: How to read the cells, if they are text whose types are yet to be decided.
        ids: The id of each row, if the request is itemized and the plan has one.
        context: Fetches the unused columns for some rows of an itemized request.
        repeat: A repeat among the ids in `Plan.unique`, if the source found one.
        first_cells: Reads other columns than the plan's, unless the rows are only a part of the table.
    """

    columns: Mapping[Field, Column]
    size: int
    merged: Units | None = None
    rounded: int = 0
    cell_text: CellText | None = None
    ids: Column | None = None
    context: Context = no_context
    repeat: Repeat | None = None
    first_cells: FirstCells | None = None

    @property
    def rows(self) -> int:
        """How many rows the table has, before any were merged."""
        repeats = next((column.repeats for column in self.columns.values()), None)
        return self.size if repeats is None else int(repeats.sum())


class TableSource(Protocol):
    """One table, or the truth's table and then one for each model: in memory, in files or in an engine."""

    @property
    def headers(self) -> Sequence[Header]:
        """The name and the columns of each table."""

    @property
    def shared_truth(self) -> bool:
        """Whether each of several tables holds the truth beside a model's output."""

    def distinct_values(self, field: Field) -> Sequence[object]:
        """The values in a column of classes, by which score columns are recognised."""

    def fetch(self, plan: Plan, request: Request, settings: Settings) -> Fetched:
        """Read the columns of a plan, with the rows of several tables paired."""


def read_table(source: TableSource, request: Request, form: Form, settings: Settings) -> Rows:
    """Read the columns that a request names, and those that have usual names."""
    request = with_sheet_columns(request, source.headers)
    plan = make_plan(
        request, form, settings, source.headers, source.distinct_values, shared_truth=source.shared_truth
    )
    fetched = source.fetch(plan, request, settings)
    if not fetched.size:
        raise NoRows.of(plan.headers[0].name)
    refuse_repeat(fetched.repeat, plan, request)
    column = fetched.columns
    truth = column[plan.truth] if plan.truth.places else _no_truth(fetched.size)
    if fetched.first_cells is not None:
        refuse_unused_counts(plan, request, fetched.first_cells, truth)
    square = fetched.rows == len(plan.headers[0].columns) - 1 and plan.truth.places == (0,)
    unnamed = plan.scores and not (request.y_score or plan.predictions)
    if square and unnamed and has_confusion_layout(plan, source.distinct_values):
        raise confusion_matrix_refusal(plan)
    for field in set(plan.unsure) & set(plan.scores):
        _require_probabilities(plan, field, column[field])
    roles = RoleColumns(
        size=fetched.size,
        truth=truth,
        predictions=[column[field] for field in plan.predictions],
        scores=[_scores(plan, field, column[field]) for field in plan.scores],
        by=[column[field] for field in plan.by],
        per_row={keyword: column[field] for keyword, field in plan.named.items() if field in column},
        truth_copies=[column[field] for field in plan.copies],
        truth_table=plan.headers[0].name,
        merged=fetched.merged,
        cell_text=fetched.cell_text,
    )
    rows = build_rows(roles, plan.source(request.models, rounded=fetched.rounded), request, form, settings)
    return replace(
        rows, ids=fetched.ids, context=fetched.context, id_columns=partial(_id_columns, plan, fetched)
    )


def _id_columns(plan: Plan, fetched: Fetched) -> list[Column]:
    field = plan.unique or next(iter(plan.ids), None)
    if field is None or fetched.first_cells is None:
        return []
    parts = fetched.first_cells(field.places, fetched.rows)
    return [] if any(part is None for part in parts) else list(map(Column, parts, plan.names(field)))


def _scores(plan: Plan, field: Field, scores: Column) -> Column:
    """Without a header, the numbers of a matrix's columns are positions, and not classes."""
    by_position = plan.headers[field.table].numbered and len(field.places) > 1 == len(plan.truth.places)
    return replace(scores, headers=None) if by_position else scores


def _no_truth(size: int) -> Column:
    return Column(Coded(np.zeros(size, np.int8), [None]), "the truth")


def refuse_repeat(repeat: Repeat | None, plan: Plan, request: Request) -> None:
    """Refuse a repeat that a source found among the ids in `Plan.unique`."""
    if repeat and plan.unique:
        fix = keep_once() if request.names_ids else repeats_unnamed_id(plan.names(plan.unique)[0])
        raise repeat.refusal(plan.title(plan.unique), fix)


def _require_probabilities(plan: Plan, field: Field, scores: Column) -> None:
    """Columns that were taken for the classes' scores by their names alone must add up to 1 in each row."""
    if (np.abs(scores.data.sum(axis=1) - 1) > 0.01 * len(field.places)).any():
        raise InputError(
            f"In {plan.headers[field.table].name}, the columns {listed(plan.names(field))} are named "
            "after the classes, but do not add up to 1.\n"
            f"Name every class's score column with {option('y_score')}."
        )
