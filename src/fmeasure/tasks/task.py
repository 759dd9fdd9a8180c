"""What every task declares and does: its options and wording, and how it reads and counts its rows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import ClassVar, NamedTuple, TypeVar

from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.settings import Settings
from fmeasure.core.tally import Tally
from fmeasure.core.types import Label
from fmeasure.inputs.rows import Form, Request, Rows
from fmeasure.tables.gather import gather
from fmeasure.tasks import missing
from fmeasure.tasks.classes.decisions import decide, refuse_unread_keys, with_own_thresholds
from fmeasure.tasks.classes.resolve_classes import settle

T = TypeVar("T")

BUILT_IN = ("labels", "multilabel", "entities", "spans", "sets", "retrieval", "answers", "values")
"""The folders of this package that hold a task. Each is imported when its task is first asked for."""

DEFINED: "dict[str, type[Task]]" = {}
"""Every task whose class has been defined so far, by name."""


class TaskOption(NamedTuple):
    """How the command presents an option: its help, and the type that its text is read as."""

    help: str
    command_line: object


class Sighting(NamedTuple):
    """Checksums of a unit's truth and, if it was answered, of its prediction."""

    truth: int
    prediction: int | None


def task_option(default: T, help: str, command_line: object = str, *, names_column: bool = False) -> T:
    """Declare a field of a task as an option that the command takes too.

    Args:
        help: One or two sentences for `--help`.
        command_line: The type that the option's text is read as, such as `float`, `bool` or `list[str]`.
        names_column: Whether the option only says where the data is. It then stays out of a report's
            signature, and batches may differ in it.
    """
    metadata = {TaskOption: TaskOption(help, command_line)}
    return field(default=default, metadata=metadata, repr=not names_column, compare=not names_column)


@dataclass(frozen=True)
class Task(ABC):
    """A kind of prediction, such as labels or entities.

    A subclass is a frozen dataclass that sets `name`, `traits` and `form`, and implements `observe`. Defining
    it registers it under its name. Its fields are keywords of every verb and stand in a report's signature;
    those made with `task_option` are options of the command too.

    Attributes:
        name: What `task=` and `--task` call it.
        traits: All that measures, intervals and reports know of it: its wording and its default measures.
        form: What a cell of the truth or of a prediction holds.
        ignores: Whether `observe` follows `ignore=`. If not, that keyword is refused.
        keeps_ids: Whether what it observes names each unit, so that it can tell by itself which ones come in
            more than one batch. Such a task implements `new_sightings` and `without_repeats`.
    """

    name: ClassVar[str]
    traits: ClassVar[Traits]
    form: ClassVar[Form]
    ignores: ClassVar[bool] = False
    keeps_ids: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            return
        if cls.name in BUILT_IN and not cls.__module__.startswith("fmeasure."):
            raise TypeError(f"There is already a task named {cls.name!r}. Give {cls.__name__} another name.")
        DEFINED[cls.name] = cls

    @classmethod
    def keywords(cls) -> list[str]:
        """The names of the task's options."""
        return [own.name for own in fields(cls)]

    @classmethod
    def command_line_options(cls) -> dict[str, TaskOption]:
        """The options that were declared with `task_option`."""
        return {own.name: own.metadata[TaskOption] for own in fields(cls) if TaskOption in own.metadata}

    def check(self, settings: Settings) -> None:
        """Refuse the settings that have no meaning for this task."""
        for name in ("prevalence", "scores") if not self.traits.exclusive else ():
            if getattr(settings, name) is not None:
                raise InputError(
                    f"{option(name)} needs one true class a row, which the task {self.name} does not have. "
                    "Leave it out."
                )
        if settings.ignore and not self.ignores:
            advice = f"To leave out a {self.traits.class_noun}, pass {option('exclude')}."
            raise InputError(
                f"{option('ignore')} has no meaning for the task {self.name}. "
                + (advice if self.traits.has_classes else "Leave it out.")
            )

    def refuse_class_settings(self, settings: Settings) -> None:
        """For a task without classes or decisions: refuse the settings that are about those."""
        for name in ("labels", "exclude", "pos_label", "case", "prices", "rename", "threshold", "logits"):
            if getattr(settings, name) not in (None, ()) and (name != "logits" or settings.logits):
                given = "A cost" if name == "prices" else option(name)
                raise InputError(f"{given} has no meaning for the task {self.name}. Leave it out.")

    def check_batches(self, settings: Settings) -> None:  # noqa: B027
        """Refuse what would make the result depend on how the rows are split into batches."""

    def gather(self, request: Request, settings: Settings) -> Rows:
        """Read the columns that a request names."""
        return gather(request, self.form, settings)

    @abstractmethod
    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        """Count the rows, and return one result for each model. All models must have the same units."""

    def settle(self, observed: Sequence[Observed], settings: Settings) -> list[Evidence]:
        """Decide the classes, once all batches are in."""
        return settle(observed, self.traits, settings)

    def new_sightings(self, observed: Observed, seen: Mapping[Label, Sighting]) -> dict[Label, Sighting]:
        """Return what a batch adds to the units seen so far, and refuse one that contradicts them."""
        return {}

    def without_repeats(self, observed: Observed) -> Observed:
        """Return joined batches with each unit once."""
        return observed

    def decide(self, evidence: Sequence[Evidence], models: Sequence[str]) -> list[Evidence]:
        """Turn settled scores into predictions, unless there are predictions already."""
        if evidence[0].tally is None:
            return decide(with_own_thresholds(evidence, models))
        refuse_unread_keys(evidence[0].units)
        return list(evidence)

    def require_scores(self, evidence: Evidence) -> None:  # noqa: B027
        """Refuse scores that can make predictions but cannot be searched for a threshold."""

    def listed(self, evidence: Evidence) -> Tally:
        """The cells of itemized evidence as `errors` lists them."""
        return evidence.outcomes

    def notes(self, facts: Mapping[str, int]) -> list[str]:
        """What a reader should know of the facts that `observe` counted."""
        return missing.notes(facts, self.traits.unit)
