"""What a result is about: its task, its source and its signature."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from zlib import crc32

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, listed, printable
from fmeasure.core.evidence import Evidence
from fmeasure.core.rules.base import RowRule
from fmeasure.core.types import Label
from fmeasure.core.version import __version__
from fmeasure.inputs.rows import Source
from fmeasure.results.schema import Heading
from fmeasure.tasks.registry import task_named
from fmeasure.tasks.task import Task


@dataclass(frozen=True)
class Provenance:
    """The task that counted a result's rows, and where they came from."""

    task: Task
    source: Source

    def heading(self, evidence: Evidence) -> Heading:
        """The keys that open the JSON of every result."""
        units = evidence.units
        return {
            "rows": units.rows,
            "clusters": _distinct(units.cluster),
            **({} if units.stratum is None else {"strata": _distinct(units.stratum)}),  # type: ignore[typeddict-item]
            "task": self.task.name,
            "unit": evidence.traits.unit,
            "level": evidence.settings.level,
            "source": self.source.name,
            "columns": {role: list(names) for role, names in self.source.columns.items() if names},
        }

    def by(self, group: Label) -> dict[str, Label]:
        """A group's value in each grouping column. With several columns, its name is the tuple of those."""
        columns = self.source.by
        return dict(
            zip(columns, group if len(columns) > 1 and isinstance(group, tuple) else (group,), strict=True)
        )

    def notes(self, evidence: Evidence) -> list[str]:
        """What the readers and the task have to say of the input."""
        notes = [*self.source.notes, *self.task.notes(evidence.facts), *evidence.notes]
        # Each task counts what it ignores under a name of its own, such as "ignored_tokens".
        ignored = sum(number for fact, number in evidence.facts.items() if fact.startswith("ignored"))
        if evidence.settings.ignore and not ignored:
            names = listed(np.nan if name is None else name for name in evidence.settings.ignore)
            notes.append(f"Nothing was ignored, because the truth never holds {names}.")
        return notes

    def signature(self, evidence: Evidence, measure: str, method: str) -> str:
        """All that must be the same for two results to be comparable."""
        settings, classes = evidence.settings, evidence.classes
        positive = evidence.positive
        parts = {
            "fmeasure": __version__,
            "task": self.task.name,
            **{field.name: getattr(self.task, field.name) for field in fields(self.task) if field.repr},
            "measure": measure,
            "classes": [label for label, kept in zip(classes, evidence.included, strict=True) if kept],
            "excluded": [label for label, kept in zip(classes, evidence.included, strict=True) if not kept],
            "positive": None if positive is None else classes[positive],
            "threshold": settings.plain_threshold,
            "rule": settings.threshold if isinstance(settings.threshold, RowRule) else None,
            "logits": settings.logits or None,
            "scores": f"rounded to {self.source.rounded} bits" if self.source.rounded else None,
            "missing": None if settings.missing == "error" else settings.missing,
            "case": settings.case,
            "rename": settings.rename,
            "ignore": ["nan" if name is None else name for name in settings.ignore],
            "confidences": settings.scores == "confidence" or None,
            "weighted": evidence.units.weighted or None,
            "strata": _distinct(evidence.units.stratum),
            "folds": None if evidence.units.fold is None else evidence.runs[0].fold_numbers.max() + 1,
            "sampled_by": settings.sampled_by,
            "prevalence": settings.prevalence,
            "prices": _prices(evidence),
            "interval": f"{method or 'none'}@{settings.level:g}",
            "unit": evidence.traits.unit if evidence.units.cluster is None else "cluster",
            "seed": settings.seed,
        }
        shown = {name: _short(value) for name, value in parts.items() if value is not None}
        return "|".join(f"{name}:{text}" for name, text in shown.items() if text)


def with_parts(signature: str, **parts: str) -> str:
    """A signature in which some parts have other values."""
    own = (part.partition(":") for part in signature.split("|"))
    return "|".join(name + colon + parts.get(name, value) for name, colon, value in own)


def default_options(task: str) -> dict[str, str]:
    """The parts that a task's options give a signature when none is set, if that task is installed."""
    try:
        options = fields(task_named(task))
    except InputError:
        return {}
    defaults = {own.name: own.default for own in options if own.repr and own.default not in (None, MISSING)}
    return {name: text for name, value in defaults.items() if (text := _short(value))}


def _prices(evidence: Evidence) -> dict[str, object]:
    """The prices that are not zero, in a fixed order."""
    settings = evidence.settings
    prices: dict[str, object] = {
        name: f"{price:.15g}" for name, price in (settings.prices or {}).items() if price
    }
    prices |= {
        f"{true}>{pred}": f"{price:.15g}" for (true, pred), price in (settings.cost_matrix or {}).items()
    }
    return dict(sorted((prices | dict.fromkeys(evidence.units.prices, "by row")).items()))


def _distinct(key: Coded | None) -> int | None:
    """How many clusters or strata occur, if any were given."""
    return None if key is None else int(np.count_nonzero(np.bincount(key.codes)))


def _short(value: object) -> str:
    """A setting in a few characters: a long list stands as its length and a checksum."""
    if callable(value):
        return str(getattr(value, "__name__", type(value).__name__))
    if isinstance(value, Mapping):
        value = [f"{key}={_short(item) if callable(item) else item}" for key, item in value.items()]
    if not isinstance(value, list | tuple):
        return printable(str(value))
    text = printable(",".join(map(str, value)))
    return text if len(text) <= 40 else f"{len(value)}#{crc32(text.encode()):08x}"
