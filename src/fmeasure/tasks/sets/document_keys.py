"""Noticing a key that identifies the documents, among records that are about to be paired by position."""

import re
from collections.abc import Collection, Mapping, Sequence

from fmeasure.arrays.column import Column
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.inputs.ids import NO_IDS, id_text
from fmeasure.inputs.names import loose
from fmeasure.inputs.rows import Rows
from fmeasure.tasks.cells import cells
from fmeasure.tasks.sets.field_names import field_key, field_keys, is_scored

_DOCUMENT_KEY = re.compile("(doc|document|file|record|image)(id|key)|docno|file(name|path)")
_ANY_KEY = re.compile(r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:id|key|no|number|file|path|url)$")
_DOCUMENTS = 1000
"""How many of the first documents are searched."""


def refuse_unnamed_ids(rows: Rows, ruled: Collection[str], settings: Settings, *, in_order: bool) -> None:
    """Refuse a key that seems to be an id. With `in_order`, the user has vouched for the records' order.

    A key such as "doc_id" may be copied from the model's input, and so be a free hit, or be extracted.
    """
    records = (record for record in cells(rows.truth)[:_DOCUMENTS] if isinstance(record, Mapping) and record)
    keys = [key for key in next(records, ()) if isinstance(key, str)]
    decided = {*ruled, *(field_key(name, settings) for name in settings.labels or ())}
    for key, field in zip(keys, field_keys(keys, settings), strict=True):
        if _DOCUMENT_KEY.fullmatch(loose(key)) and field not in decided and is_scored(field, settings):
            raise InputError(
                f"The key {quoted(key)} of {rows.truth.name} looks like each document's id.\n"
                f"To pair the records by it, pass {option('ids', key)}. To pair them by position, leave it "
                f"unscored with {option('exclude', field)}, or score it by giving it a rule with "
                f'{option("fields")}, such as "exact".'
            )
        for model in rows.predictions if _ANY_KEY.search(key) and not in_order else ():
            if _in_other_order(rows.truth, model, key):
                raise InputError(
                    f"By the key {quoted(key)}, {model.name} has the documents of {rows.truth.name} in "
                    f"another order.\nTo pair the records by it, pass {option('ids', key)}. If the order is "
                    f"right, pass {option('ids', NO_IDS)}."
                )


def _in_other_order(truth: Column, model: Column, key: str) -> bool:
    """Whether a key such as "invoice_no" tells the documents apart, and most predictions have another's."""
    pairs = zip(*(_values(cells(side)[:_DOCUMENTS], key) for side in (truth, model)), strict=False)
    given = [(true, pred) for true, pred in pairs if pred is not None]
    others = [pred for true, pred in given if pred != true]
    if 2 * len(others) <= len(given):
        return False
    every = _values(cells(truth), key)
    known = set(every) - {None}
    return len(known) == len(every) and 2 * len(known.intersection(others)) > len(given)


def _values(records: Sequence[object], key: str) -> list[str | None]:
    found = (record.get(key) if isinstance(record, Mapping) else None for record in records)
    return [id_text(value) if isinstance(value, str | int | float) else None for value in found]
