"""Ranked results: what a retrieval measure reads."""

from collections.abc import Sequence
from dataclasses import dataclass

from fmeasure.core.types import Array
from fmeasure.core.units import Units


@dataclass(frozen=True, eq=False)
class Rankings:
    """A kind for each query."""

    units: Units

    def take(self, kinds: Array) -> "Rankings":
        return Rankings(self.units.take(kinds))

    @staticmethod
    def concat(parts: "Sequence[Rankings]") -> "Rankings":
        return Rankings(Units.concat([part.units for part in parts]))
