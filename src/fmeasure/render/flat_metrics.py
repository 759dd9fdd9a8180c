"""A result's figures as one flat dict, under names that experiment trackers such as MLflow accept."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import nan
from typing import NamedTuple
from zlib import crc32

from fmeasure.core.estimate import EstimateJson, Figure

_LONGEST = 230
"""MLflow allows 250 characters, and a checksum may follow."""
_REFUSED = re.compile(r"[^\w.\- ]+")
"""MLflow also allows "/" and ":". But its file store makes folders of one, and Windows bars the other."""


class Metric(NamedTuple):
    """A figure, and the parts of its name from the outside in, as ("by_region=north", "f1[cat]", "low")."""

    path: tuple[str, ...]
    value: Figure


def estimate_metrics(path: tuple[str, ...], estimate: EstimateJson) -> Iterator[Metric]:
    """The value of an estimate, and those of its bounds that are not withheld."""
    yield Metric(path, estimate["value"])
    for bound, figure in (("low", estimate["low"]), ("high", estimate["high"])):
        if figure is not None:
            yield Metric((*path, bound), figure)


def group_path(by: Mapping[str, object]) -> tuple[str, ...]:
    """The parts of a name that say which group a figure is about."""
    return tuple(f"by_{column}={value}" for column, value in by.items())


def as_metrics(metrics: Sequence[Metric]) -> dict[str, float]:
    """Name each figure, with NaN for an undefined one.

    A name that loses characters, or that two figures would share, ends in a checksum of its full spelling.
    So the classes C++ and C# stay apart, and each has the same name in every run.

    >>> as_metrics([Metric(("f1[cat]", "low"), 0.5), Metric(("recall@5",), 1), Metric(("f1[C++]",), None)])
    {'f1_cat.low': 0.5, 'recall_at_5': 1.0, 'f1_C__...': nan}
    """
    figures = dict(metrics)
    names = {path: ".".join(map(_spelled, path)) for path in figures}
    times = Counter(names.values())
    flat = {}
    for path, name in names.items():
        allowed = _REFUSED.sub("_", name).lstrip(".")[:_LONGEST]
        if allowed != name or times[name] > 1:
            allowed += f"_{crc32(ascii(path).encode()):08x}"
        flat[allowed] = nan if (figure := figures[path]) is None else float(figure)
    return flat


def _spelled(part: str) -> str:
    """Write the marks of our own grammar in letters, and leave the user's text as it is."""
    if part.startswith("by_"):
        return part.replace("=", "_", 1)
    measure, bracket, label = part.partition("[")
    return measure.replace("@", "_at_") + (f"_{label.removesuffix(']')}" if bracket else "")
