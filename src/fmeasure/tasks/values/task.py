"""Any number for each example, such as a judge's score or a latency, whose mean is the measure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.numbers import read_scores
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings
from fmeasure.core.tally import Tally
from fmeasure.core.types import Floats
from fmeasure.inputs.rows import Form, Request, Rows
from fmeasure.tasks.missing import Lacking, screen, without_traces
from fmeasure.tasks.task import Task

MAX_VALUE = 1e50
"""Intervals take fourth powers of the values, which must stay within a float."""


@dataclass(frozen=True)
class Values(Task):
    """Each example has a number, passed as `y_score`, and there is no truth.

    The measure is their `mean`, of which it is not known whether more is better. Under the names
    `mean_score` (more is better) and `mean_loss` (less is better) it has a direction.

    >>> from fmeasure import evaluate
    >>> evaluate(y_score=[0.5, 2, 3.5], task="values")["mean"].value
    2.0
    """

    name: ClassVar[str] = "values"
    traits: ClassVar[Traits] = Traits(
        "example", None, item="value", has_classes=False, has_truth=False, headline="mean",
        measures=("mean",), graded=True,
    )  # fmt: skip
    form: ClassVar[Form] = "nested"

    def check(self, settings: Settings) -> None:
        super().check(settings)
        self.refuse_class_settings(settings)
        if settings.missing == "miss":
            raise InputError(
                f"{option('missing', 'miss')} needs a worst value, which numbers without limits lack.\n"
                f"Fill in what a missing example should count as, or pass {option('missing', 'drop')}."
            )

    def gather(self, request: Request, settings: Settings) -> Rows:
        if request.y_true is not None or request.y_pred or not (request.y_score or request.data is not None):
            raise InputError(
                f"The task values has no truth or prediction. Pass its numbers as {option('y_score')}."
            )
        stand_in = request.y_score[0] if request.data is None else None
        return super().gather(
            replace(request, y_true=stand_in, needs=request.needs or "scores", has_truth=False), settings
        )

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        models = [_numbers(column, settings) for column in rows.scores]
        gaps = screen(Lacking(rows.truth, None), [], models, settings, self.traits.unit)
        units, kept = gaps.emptied(rows.units.owned()), gaps.kept(rows.units)
        no_truth = Coded(np.zeros(len(units), np.int8), ("value",))
        scored = [ScoredRows(units, no_truth, np.nan_to_num(values)) for values in models]
        facts = gaps.facts(0, rows.units)
        return [Observed(scored=own if kept is None else own.take(kept), facts=facts) for own in scored]

    def settle(self, observed: Sequence[Observed], settings: Settings) -> list[Evidence]:
        """Settle the units as those of a tally without cells, since the numbers score no class."""
        none, first = np.empty(0, np.int64), observed[0]
        empty = Observed(Tally.of_pairs(first.units, (), none, none, none), facts=first.facts)
        (settled,) = super().settle([empty], settings)
        return [
            replace(settled, tally=None, scored=model.scored_rows.with_units(settled.units))
            for model in without_traces(observed)
        ]

    def decide(self, evidence: Sequence[Evidence], models: Sequence[str]) -> list[Evidence]:
        return list(evidence)

    def require_scores(self, evidence: Evidence) -> None:
        raise InputError("The task values has no truth, so no threshold is better than another.")

    def listed(self, evidence: Evidence) -> Tally:
        raise InputError("The task values has no truth, and so no mistakes to list. Sort the rows by value.")


def _numbers(column: Column, settings: Settings) -> Floats:
    """A column of shape (rows, 1), with NaN for what is to be dropped."""
    numbers = read_scores(column, allow_nan=settings.missing == "drop", droppable=True)[0].astype(np.float64)
    if numbers.shape[1] != 1:
        raise InputError(f"{column.name} has {numbers.shape[1]} columns. Pass one number for each example.")
    if (large := np.abs(numbers[:, 0]) > MAX_VALUE).any():
        fix = f"A mean needs finite numbers, up to {MAX_VALUE:g} in size. Cap them, or correct those rows."
        raise column.fault(large, lambda row: f"holds {numbers[row, 0]}", fix)
    return numbers
