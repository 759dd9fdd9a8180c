"""Evidence whose decisions were made by thresholds that were tuned on other folds."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Self

from fmeasure.core.evidence import Evidence
from fmeasure.core.tally import Tally
from fmeasure.core.types import Array
from fmeasure.core.units import Units


@dataclass(frozen=True, eq=False, kw_only=True)
class CrossFitted(Evidence):
    """Held-out decisions, with the `tuned` ones of the final threshold on the same rows.

    The folds' thresholds are not the final one, so an interval of their decisions alone holds what that
    will do too seldom. It is joined with the interval of the tuned decisions.
    """

    tuned: Evidence

    @staticmethod
    def of(held_out: Tally, tuned: Evidence) -> "CrossFitted":
        shared = {field.name: getattr(tuned, field.name) for field in fields(Evidence) if field.init}
        return replace(CrossFitted(**shared, tuned=tuned), tally=held_out)

    def with_units(self, change: Callable[[Units], Units]) -> Self:
        return replace(super().with_units(change), tuned=self.tuned.with_units(change))

    def where(self, chosen: Callable[[Units], Array]) -> Self:
        return replace(super().where(chosen), tuned=self.tuned.where(chosen))
