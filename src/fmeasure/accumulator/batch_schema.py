"""What all batches of an accumulator must have in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from fmeasure.core.errors import InputError, counted, listed, quoted
from fmeasure.core.types import Label
from fmeasure.tasks.task import Task


@dataclass(frozen=True)
class Layout:
    """Which columns a batch came with.

    `width` is the number of score columns and `headers` their names. `indicators` holds the columns of a
    0/1 matrix of labels, and is None for lists of labels. `prices` is None for a cost that differs by row.
    `documents` says that the clusters are the documents of a file, which each file numbers for itself.
    """

    task: Task
    predictions: bool
    width: int
    headers: tuple[Label, ...] | None
    indicators: tuple[Label, ...] | None
    weighted: bool
    by: tuple[str, ...]
    clustered: bool
    documents: bool
    identified: bool
    prices: Mapping[str, float | None] | None

    def require_like(self, earlier: "Layout") -> None:
        """Refuse a batch that one call could not have held together with the earlier ones."""
        if self.task != earlier.task:
            raise InputError(
                f"Earlier batches were read as {earlier.task}, but this one as {self.task}.\n"
                "Give every accumulator the same task, as in Accumulator(task=...)."
            )
        for name, describe in _DESCRIPTIONS.items():
            ours, theirs = getattr(self, name), getattr(earlier, name)
            named = name in ("headers", "indicators") and ours and theirs
            if ours != theirs and not (named and set(ours) == set(theirs)):
                raise InputError(
                    f"Earlier batches came with {describe(theirs)}, but this one with {describe(ours)}.\n"
                    "Pass the same columns with every batch."
                )


def _presence(argument: str) -> Callable[[Any], str]:
    return lambda given: argument if given else f"no {argument}"


_DESCRIPTIONS: dict[str, Callable[[Any], str]] = {
    "predictions": _presence("y_pred"),
    "width": lambda width: f"a y_score of {counted(width, 'column')}" if width else "no y_score",
    "indicators": lambda names: f"a 0/1 matrix of {listed(names)}" if names else "lists of labels",
    "headers": lambda names: f"the score columns {listed(names)}" if names else "unnamed score columns",
    "weighted": _presence("sample_weight"),
    "by": lambda names: f"by={listed(names)}" if names else "no by",
    "clustered": _presence("cluster"),
    "documents": _presence("document marks"),
    "identified": _presence("ids"),
    "prices": lambda prices: f"the cost {dict(prices)}".replace("None", "a column") if prices else "no cost",
}


def named_fields(value: Any) -> dict[str, Any]:
    """The settings that a dataclass was made with."""
    return {field.name: getattr(value, field.name) for field in fields(value) if field.init}


def require_same_settings(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> None:
    """Refuse to merge accumulators that judge their rows differently."""
    for name in ours:
        if ours[name] != theirs[name]:
            one, other = (quoted(settings[name], most=200) for settings in (ours, theirs))
            raise InputError(
                f"These accumulators differ in {'cost' if name == 'prices' else name}: {one} and {other}.\n"
                "Only accumulators with the same settings can be merged."
            )
