"""The cells of a page's mistakes, with each entity or span marked in the text that it stands in."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import isfinite
from numbers import Real

from fmeasure.render.interactive import Cell, Marked


def page_cells(columns: Mapping[str, Sequence[object]], names: Sequence[str]) -> dict[str, list[Cell]]:
    """Some columns as cells, in which each mistake's items are marked where a cell is their text."""
    records = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    return {name: [_cell(name, record) for record in records] for name in names}


def _cell(name: str, record: Mapping[str, object]) -> Cell:
    value = record[name]
    if isinstance(value, float) and isfinite(value):
        return value
    if value is None or (isinstance(value, Real) and value != value):
        return None
    if isinstance(value, int) or name.startswith(("true", "pred", "outcome")) or "true_start" not in record:
        return str(value)
    words = isinstance(value, list | tuple) and all(isinstance(word, str) for word in value)
    text = " ".join(value) if words and isinstance(value, list | tuple) else str(value)
    true, pred = (_place(text, side, record) for side in ("true", "pred"))
    if not (true or pred):
        return text
    edges = sorted({0, len(text), true.start, true.stop, pred.start, pred.stop})
    return [Marked(text[start:end], start in true, start in pred) for start, end in pairwise(edges)]


def _place(text: str, side: str, record: Mapping[str, object]) -> range:
    """The characters of an item, if its offsets find its words in the text, as tokens or as characters."""
    start, end, words = (record.get(f"{side}_{part}") for part in ("start", "end", "text"))
    if not (isinstance(start, int) and isinstance(end, int) and words):
        return range(0)
    tokens = list(re.finditer(r"\S+", text))[start:end]
    if " ".join(token[0] for token in tokens) == words:
        return range(tokens[0].start(), tokens[-1].end())
    return range(start, end) if text[start:end] == words else range(0)
