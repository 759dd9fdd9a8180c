"""A model's raw output as a document: JSON, perhaps in a code fence. Nothing is repaired."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.inputs.cell_syntax import is_structured, json_object, parse_cell
from fmeasure.tables.label_types import MISSING_WORDS
from fmeasure.tasks.cells import cells, where
from fmeasure.tasks.sets.values import is_model, unpacked

_FENCE = re.compile(
    r"```[^\S\n]*(?:json[lc5]?)?\s*(.*?)\s*```(?=[^\S\n]*(?:\n|\Z))", re.DOTALL | re.IGNORECASE
)
_MEANT_AS_JSON = re.compile(r"""(?:\[\s*)?\{\s*(?:"[^"']*"|[^\W\d]\w*)\s*:""")
"""Python prints keys in single quotes, and its printed lists and mappings are read too."""

_decode = json.JSONDecoder(object_pairs_hook=json_object).decode


class Unparsed(float):
    """Stands for an output that is not JSON. As a NaN, it is a missing prediction."""


UNPARSED = Unparsed("nan")


def with_models_unpacked(column: Column) -> Column:
    """A list of documents, with Pydantic models and dataclasses as mappings."""
    documents = cells(column)
    has_models = any(map(is_model, set(map(type, documents))))
    return replace(column, data=list(map(unpacked, documents)) if has_models else documents)


def read_outputs(column: Column, settings: Settings, *, only_records: bool = False) -> Column:
    """Parse the predictions that are text. One that fails is refused, or under missing="miss" `UNPARSED`.

    It is never dropped, because that would reward a model for failing on the hard documents.
    """
    column = with_models_unpacked(column)
    if not only_records and not any(issubclass(kind, str) for kind in set(map(type, column.data))):
        return column
    documents, reasons = list(column.data), {}
    for row, output in enumerate(column.data):
        try:
            documents[row] = _document(output.strip()) if isinstance(output, str) else output
            if only_records and not isinstance(documents[row], Mapping | None):
                raise InputError("it is not a record, as each true document is")
        except (ValueError, RecursionError) as error:
            documents[row], reasons[row] = UNPARSED, str(error)
    if reasons and settings.missing != "miss":
        row, place = where(column, np.array(list(reasons)), "document")
        raise InputError(
            f"{place}: {column.name} holds {quoted(column.data[row])}, which cannot be read: {reasons[row]} "
            f"({counted(len(reasons), 'such document')}).\n"
            'Write a list as ["a", "b"], and a mapping as {"a": 1}. If the model wrote this, pass '
            f"{option('missing', 'miss')} to count such documents as unanswered."
        )
    return replace(column, data=documents)


def _document(text: str) -> Container:
    if not text or text.lower() in MISSING_WORDS:
        return None
    if "```" in text and not text.startswith(("{", "[")):
        blocks = _FENCE.findall(text)
        if len(blocks) != 1:
            raise InputError("it has several code fences" if blocks else "its code fence is never closed")
        document = _decode(blocks[0])
    else:
        document = _decode(text) if _MEANT_AS_JSON.match(text) else is_structured(text) and parse_cell(text)
    if not isinstance(document, list | dict):
        raise InputError("it is not a list or a mapping")
    return document
