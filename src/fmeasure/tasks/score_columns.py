"""Which class each column of a score matrix belongs to."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from fmeasure.core.coded import places
from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.settings import Settings
from fmeasure.core.types import Floats, Label
from fmeasure.inputs.column import Column
from fmeasure.inputs.containers import headers_of
from fmeasure.inputs.numbers import read_scores
from fmeasure.inputs.tables.names import without_affixes
from fmeasure.tasks.spelling import named_classes


def model_scores(
    columns: Sequence[Column], *, allow_nan: bool = False
) -> list[tuple[Floats, tuple[Label, ...] | None]]:
    """Each model's scores and headers. Columns with the same names are put in the first model's order."""
    found = []
    for column in columns:
        scores, headers = read_scores(column, allow_nan=allow_nan)
        numbered = headers is None and scores.shape[1] > 1 and headers_of(column)
        found.append((scores, tuple(range(scores.shape[1])) if numbered else headers))
    first = found[0][1] if found else None
    return [
        (scores[:, places(first, headers)], first)
        if first and headers and headers != first and Counter(headers) == Counter(set(first))
        else (scores, headers)
        for scores, headers in found
    ]


def match_columns(
    headers: tuple[Label, ...] | None, width: int, classes: Sequence[Label], settings: Settings
) -> tuple[Label, ...]:
    """By name; else in the order of `labels`; else by position, if the classes are 0 to width - 1."""
    wanted = tuple(dict.fromkeys((*(settings.labels or ()), *classes)))
    partly_named = False
    for names in () if headers is None else (headers, without_affixes(list(map(str, headers)))):
        found = named_classes(names, wanted, replace(settings, labels=None))
        if len(set(found)) == width and (set(wanted) <= set(found) or set(found) <= set(wanted)):
            return found
        partly_named |= any(isinstance(name, str) for name in headers or ()) and not set(found).isdisjoint(
            wanted
        )
    # p2, p0, p1 are numbered; but Class1, Class2 over the classes 0 and 1 are only in order.
    numbers = [re.fullmatch(r"\D+([0-9]{1,9})\D*", str(header)) for header in headers or ()]
    numbered = tuple(int(found[1]) for found in numbers if found)
    if (
        len(set(numbered)) == width
        and set(wanted) <= set(numbered)
        and set(numbered) in (set(wanted), set(range(width)))
    ):
        return named_classes(numbered, wanted, settings)
    if not partly_named:
        if settings.labels is not None and len(settings.labels) == width:
            return named_classes(settings.labels, wanted, settings)
        if all(isinstance(label, int) and 0 <= label < width for label in wanted):
            return named_classes(range(width), wanted, settings)
    columns = f"The score columns {listed(headers)}" if headers else f"The {width} score columns"
    raise InputError(
        f"{columns} cannot be matched with the classes {listed(wanted)}.\n"
        f"Name each column after its class, or give the columns' order with {option('labels')}."
    )
