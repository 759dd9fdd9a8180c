"""Noticing the model's input among the fields of a record.

Scored as a field, the input is a free hit where the model copies it, and an error where one side lacks it.
"""

from collections.abc import Collection

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Ints
from fmeasure.inputs.names import loose
from fmeasure.tasks.cells import where
from fmeasure.tasks.sets.field_names import field_key, field_keys, is_scored
from fmeasure.tasks.sets.items import FieldColumn

_ALWAYS_INPUT = frozenset({"text", "input", "prompt", "inputtext", "sourcetext", "rawtext", "ocrtext"})
INPUT_NAMES = _ALWAYS_INPUT | {"question", "document", "content", "source", "context", "sentence", "passage"}
"""The usual names for a model's input. The later ones are also names of true fields with short values."""

_FEWEST_WORDS = 5
_FEWEST_CHARACTERS = 40
_DOCUMENTS = 20
"""How many of the first documents are searched for a field that quotes the others."""


def refuse_source_text(
    column: Column, found: FieldColumn, ruled: Collection[str], settings: Settings
) -> None:
    """Refuse a key that seems to hold the input, unless the user has said whether to score it."""
    keys = field_keys(found.fields.values or (), settings)
    named = {field_key(name, settings) for name in (*ruled, *(settings.labels or ()))}
    undecided = np.array([key not in named and is_scored(key, settings) for key in keys], bool)
    codes = found.fields.codes
    suspects = [
        item
        for code in np.flatnonzero(undecided).tolist()
        if (name := loose(keys[code])) in INPUT_NAMES
        for item in np.flatnonzero(codes == code).tolist()
        if len(str(found.heads[item]).split()) >= (1 if name in _ALWAYS_INPUT else _FEWEST_WORDS)
    ]
    for item in suspects + [item for item in _quoting_others(found) if undecided[codes[item]]]:
        name, record = str(found.fields.label(item)), found.record[item]
        contents = found.tree.contents[record]
        if (
            not found.tree.depth[record]
            and isinstance(contents, dict)
            and isinstance(contents.get(name), str)
        ):
            key = keys[codes[item]]
            raise InputError(
                f"{where(column, found.record[item : item + 1], 'document')[1]}: the key {quoted(name)} of "
                f"{column.name} holds {quoted(found.heads[item])}, which looks like the model's input.\n"
                f"To leave it unscored, pass {option('exclude', key)}. To score it, give it a rule "
                f'with {option("fields")}, such as "exact".'
            )


def _quoting_others(found: FieldColumn) -> list[int]:
    """Long values that contain most of their document's other values, as its source text does."""
    first: Ints = np.flatnonzero(found.document < _DOCUMENTS)
    texts: dict[int, dict[int, str]] = {}
    for item, document in zip(first.tolist(), found.document[first].tolist(), strict=True):
        if isinstance(value := found.heads[item], str) and len(value) > 2:
            texts.setdefault(document, {})[item] = value.casefold()
    quoting = []
    for own in texts.values():
        item = max(own, key=lambda item: len(own[item]))
        quoted_values = sum(text in own[item] for text in own.values() if text != own[item])
        if len(own[item]) >= _FEWEST_CHARACTERS and quoted_values >= max(2, (len(own) - 1) / 2):
            quoting.append(item)
    return quoting if 2 * len(quoting) > len(texts) else []
