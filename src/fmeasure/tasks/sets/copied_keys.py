"""Noticing the keys that a model copies from its input: each document's id, and its source text.

Scored as a field, such a key is a free hit where the model copies it, and an error where one side lacks it.
The same key could be a field that the model extracts, so it is refused until the user says which it is.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from numbers import Real

import numpy as np

from fmeasure.arrays.containers import is_row
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.inputs.ids import NO_IDS, id_text
from fmeasure.inputs.names import loose
from fmeasure.inputs.rows import Request, Rows
from fmeasure.tasks.cells import cells
from fmeasure.tasks.sets.field_names import field_key, field_keys, is_scored
from fmeasure.tasks.sets.items import FieldColumn
from fmeasure.tasks.sets.values import is_record

_DOCUMENT_KEY = re.compile("(doc|document|file|record|image)(id|key)|docno|file(name|path)")
_ANY_KEY = re.compile(r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:id|idx|index|key|no|nr|number|row|file|path|url)$")
_FILE = re.compile(r"[^@]*\.(?i:pdf|png|jpe?g|tiff?|txt|docx?|json|xml|html?|eml|wav|mp3)")
_CODE = re.compile(r"(?!\d{4}-\d\d-\d\d|\d\d?-\w{2,3}-\d+$)(?=.*\d)(?=.*[^\W\d]|\d+-)[\w#][\w#./:\\-]*")
"""One word with digits and a letter or a dash, such as INV-17, 2024-0017 or a hash, that is no date."""
_FEWEST_RECORDS = 3
"""Fewer records than this show nothing by the shape of their values."""

_ALWAYS_INPUT = frozenset({"text", "input", "prompt", "inputtext", "sourcetext", "rawtext", "ocrtext"})
INPUT_NAMES = _ALWAYS_INPUT | {"question", "document", "content", "source", "context", "sentence", "passage"}
"""The usual names for a model's input. The later ones are also names of true fields with short values."""
_FEWEST_WORDS = 5
_FEWEST_CHARACTERS = 40
_FIRST_DOCUMENTS = 20
_FIRST_ITEMS = 2000
"""How many documents get a close look, and how many documents or values a quick one."""


def refuse_unnamed_ids(rows: Rows, request: Request, ruled: Collection[str], settings: Settings) -> None:
    """Refuse a key that seems to identify the records, by its name or by its values.

    Where the documents have other ids, or the user has said that they have none, an invoice's number is a
    field like any other. Only what names the document itself is then refused, such as its file.
    """
    has_ids = rows.ids is not None or "id" in rows.source.columns or isinstance(request.y_true, Mapping)
    by_position = not (has_ids or request.names_ids or request.declines_ids)
    truth = cells(rows.truth)
    first_record = next(filter(None, filter(is_record, truth[:_FIRST_ITEMS])), {})
    keys = [key for key in first_record if isinstance(key, str)]
    for key, field in zip(keys, field_keys(keys, settings), strict=True):
        are_ids = partial(_are_ids, key, key == keys[0]) if by_position else _are_files
        # The first records clear most keys, so that few are read in all.
        has_shape = are_ids(_distinct_values(truth[:_FIRST_DOCUMENTS], key))
        has_shape = has_shape and are_ids(_distinct_values(truth, key))
        if _is_undecided(field, ruled, settings) and (
            _DOCUMENT_KEY.fullmatch(loose(key)) or (has_shape and _is_copied(rows, key, settings))
        ):
            pair = f"To pair the records by it, pass {option('ids', key)}. " * (not has_ids)
            raise InputError(
                f"The key {quoted(key)} of {rows.truth.name} looks like each document's id, which a model "
                f"only copies.\n{pair}To leave it unscored, pass {option('exclude', field)}. If the model "
                f'extracts it, give it a rule with {option("fields")}, such as "exact".'
            )
        may_order = has_shape or _ANY_KEY.search(key) or (key == keys[0] and len(truth) >= _FEWEST_RECORDS)
        for model in rows.predictions if by_position and may_order else ():
            if _in_other_order(truth, cells(model), key, is_id=has_shape):
                raise InputError(
                    f"By the key {quoted(key)}, {model.name} has the documents of {rows.truth.name} in "
                    f"another order.\nTo pair the records by it, pass {option('ids', key)}. If the order is "
                    f"right, pass {option('ids', NO_IDS)}."
                )


def _values(records: Sequence[object], key: str) -> list[str | None]:
    """What each record holds under a key, as text, if that is a text or a number."""
    found = [record.get(key) if is_record(record) else None for record in records]
    return [
        value if type(value) is str else id_text(value) if isinstance(value, Real) else None
        for value in found
    ]


def _distinct_values(documents: Sequence[object], key: str) -> list[str]:
    """The values of a key that tells all records apart, and none for any other key."""
    records = list(filter(is_record, documents))
    values = list(filter(None, _values(records, key)))
    return values if len(set(values)) == len(records) else []


def _are_files(values: Sequence[str]) -> bool:
    return len(values) >= _FEWEST_RECORDS and all(map(_FILE.fullmatch, values))


def _are_ids(key: str, stands_first: bool, values: Sequence[str]) -> bool:
    """Whether distinct values are codes, names of files, or serial numbers.

    Whole numbers may be amounts. They count as serial under a name such as "invoice_no"; and under the first
    key, if they are all of one length or leave few gaps.
    """
    if len(values) < _FEWEST_RECORDS:
        return False
    if not all(map(str.isdecimal, values)):
        return _are_files(values) or all(map(_CODE.fullmatch, values))
    numbers = list(map(float, values))
    in_series = len(set(map(len, values))) == 1 or max(numbers) - min(numbers) < 2 * len(values)
    return bool(_ANY_KEY.search(key)) or (stands_first and in_series)


def _is_copied(rows: Rows, key: str, settings: Settings) -> bool:
    """Whether no model errs in a key: each gives one of its true values in every answer, or never has it.

    A model that repeats the whole truth scores 1 on either reading, and so is let through.
    """
    known, models = set(_distinct_values(cells(rows.truth), key)), list(map(cells, rows.predictions))
    for documents in models:
        answers = [record for record in documents if is_record(record) and record]
        lacks_it = answers and not settings.rename and not any(key in record for record in answers)
        if not (lacks_it or (answers and known.issuperset(_values(answers, key)))):
            return False
    # Records may hold arrays, whose == is no truth value.
    pairs = (pair for documents in models for pair in zip(cells(rows.truth), documents, strict=True))
    return any(repr(ours) != repr(theirs) for ours, theirs in pairs)


def _in_other_order(truth: Sequence[object], model: Sequence[object], key: str, *, is_id: bool) -> bool:
    """Whether most predictions hold another document's value of a key that tells the documents apart.

    Under a key that `is_id`, two are enough, if the others all hold their own.
    """
    size = len(truth) if is_id else _FIRST_ITEMS
    pairs = zip(_values(truth[:size], key), _values(model[:size], key), strict=True)
    given = [(true, pred) for true, pred in pairs if true and pred]
    others = [pred for true, pred in given if pred != true]
    if not (is_id or 2 * len(others) > len(given)):
        return False
    misplaced = len(set(others).intersection(_distinct_values(truth, key)))
    return 2 * misplaced > len(given) or 1 < misplaced == len(others)


def _is_undecided(field: str, ruled: Collection[str], settings: Settings) -> bool:
    """Whether the user has neither left a field out nor asked for it by name."""
    named = {*ruled, *(field_key(name, settings) for name in settings.labels or ())}
    return field not in named and is_scored(field, settings)


def refuse_source_text(found: FieldColumn, ruled: Collection[str], settings: Settings) -> None:
    """Refuse a key that seems to hold the model's input."""
    keys, codes = field_keys(found.fields.values or (), settings), found.fields.codes
    suspects = [
        item
        for code, key in enumerate(keys)
        if (name := loose(key)) in INPUT_NAMES and _is_undecided(key, ruled, settings)
        for item in np.flatnonzero(codes == code).tolist()
        if len(str(found.value(item)).split()) >= (1 if name in _ALWAYS_INPUT else _FEWEST_WORDS)
    ]
    for item in suspects + _quoting_others(found):
        name, key, record = str(found.fields.label(item)), keys[codes[item]], found.record[item]
        contents = found.tree.contents[record]
        is_key = isinstance(contents, dict) and name in contents and not is_row(contents[name])
        is_text = isinstance(found.table.values[found.given[0][item]], str)
        if is_key and is_text and not found.tree.depth[record] and _is_undecided(key, ruled, settings):
            raise InputError(
                f"{found.place(item)}: the key {quoted(name)} of {found.column.name} holds "
                f"{quoted(found.value(item))}, which looks like the model's input.\n"
                f"To leave it unscored, pass {option('exclude', key)}. To score it, give it a rule "
                f'with {option("fields")}, such as "exact".'
            )


def _quoting_others(found: FieldColumn) -> list[int]:
    """Long values that contain most of their document's other values, as its source text does."""
    texts: dict[int, dict[int, str]] = {}
    first, values = np.flatnonzero(found.document < _FIRST_DOCUMENTS)[:_FIRST_ITEMS], found.table.values
    for item, document, head in np.c_[first, found.document[first], found.head[first]].tolist():
        if isinstance(value := values[head], str) and len(value) > 2:
            texts.setdefault(document, {})[item] = value.casefold()
    quoting = []
    for own in texts.values():
        item = max(own, key=lambda item: len(own[item]))
        quoted_values = sum(text in own[item] for text in own.values() if text != own[item])
        if len(own[item]) >= _FEWEST_CHARACTERS and quoted_values >= max(2, (len(own) - 1) / 2):
            quoting.append(item)
    return quoting if 2 * len(quoting) > len(texts) else []
