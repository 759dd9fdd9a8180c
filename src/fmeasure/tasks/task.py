"""What every task does: read its rows, count them, and settle the classes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from fmeasure.core.errors import counted
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.settings import Settings
from fmeasure.inputs.rows import Form, Request, Rows
from fmeasure.tables.reading import gather
from fmeasure.tasks.classes.resolve_classes import settle


@dataclass(frozen=True)
class Task(ABC):
    """A kind of prediction. A subclass's fields are its options, and stand in a report's signature."""

    name: ClassVar[str]
    traits: ClassVar[Traits]
    form: ClassVar[Form]

    def gather(self, request: Request, settings: Settings) -> Rows:
        """Read the columns that a request names."""
        return gather(request, self.form, settings)

    @abstractmethod
    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        """Count the rows, for each model. The models' parts share their units, kind for kind."""

    def settle(self, observed: Sequence[Observed], settings: Settings) -> list[Evidence]:
        """Decide the classes, once all batches are in."""
        return settle(observed, self.traits, settings)

    def notes(self, facts: Mapping[str, int]) -> list[str]:
        """What a reader should know of the facts that `observe` counted."""
        texts = {
            "dropped": "Dropped for a missing value: {}.",
            "unanswered": "Counted as a miss for lack of a prediction: {}.",
        }
        return [
            text.format(counted(facts[name], self.traits.unit))
            for name, text in texts.items()
            if name in facts
        ]
