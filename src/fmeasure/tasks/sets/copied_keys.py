"""Noticing the keys that a model copies from its input: each document's id, and its source text.

Scored as a field, such a key is a free hit where the model copies it, and an error where one side lacks it.
The same key could be a field that the model extracts, so it is refused until the user says which it is.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from numbers import Real

import numpy as np

from fmeasure.arrays.containers import is_row
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.inputs.ids import NO_IDS, id_text
from fmeasure.inputs.names import loose
from fmeasure.inputs.rows import Request, Rows
from fmeasure.tasks.cells import cells
from fmeasure.tasks.sets.field_column import FieldColumn
from fmeasure.tasks.sets.field_names import field_key, field_keys, is_scored
from fmeasure.tasks.sets.values import is_record

_DOCUMENT_KEY = re.compile(
    "(doc|document|file|record|image)(id|key)|docno|file(name|path)|qid|idx|(row|example)(idx|index|number)"
)
"""Names, without case or separators, that only a data set gives to its documents."""
_SOURCE_NAME = re.compile(r"(doc|document|source|page|file)?(url|uri|path|hash)|file|sha\d*|md5")
"""Names for where a document came from, in the same spelling."""
_EXAMPLE_NAME = re.compile(
    "(article|case|input|item|paper|query|question|task|pm)id|doc|example|index|row|sample"
)
"""Names that mostly stand for one of a data set's examples, but may also be extracted."""
_LAST_WORD = r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:{})$"
_ID_NAME = re.compile(_LAST_WORD.format("id|idx|index|key"))
_NUMBER_NAME = re.compile(_LAST_WORD.format("no|nr|num|number"))
"""An invoice's or an order's number is printed on the document, and is among the commonest fields."""
_FILE = re.compile(r"[^@]*\.(?i:pdf|png|jpe?g|tiff?|txt|docx?|json|xml|html?|eml|wav|mp3)")
_CODE = re.compile(r"(?=.*\d)(?:#|[^\W\d])[\w#./:\\-]*|(?=.*[a-f])[0-9a-f-]{8,}")
"""One word that starts with a letter and has digits, such as INV-17; or a hash."""
_FEWEST_RECORDS = 3
"""Fewer records than this show nothing by the shape of their values."""
_FEWEST_IN_SERIES = 10
"""Fewer whole numbers than this, such as years or quantities, may follow one another by chance."""
_NEARLY_ALL = 0.9
"""A model that copies a key may still leave it out of a few answers."""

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
        # The first records clear most keys, so that few are read in all.
        values = _distinct_values(truth[:_FIRST_DOCUMENTS], key)
        values = _distinct_values(truth, key) if _may_identify(key, values, key == keys[0]) else []
        is_id = bool(values) and (
            _name_sources(key, values) or (by_position and _are_ids(key, values, key == keys[0]))
        )
        if _is_undecided(field, ruled, settings) and (
            _DOCUMENT_KEY.fullmatch(loose(key)) or (is_id and _is_copied(rows, key, values, settings))
        ):
            pair = f"To pair the records by it, pass {option('ids', key)}. " * (not has_ids)
            raise InputError(
                f"The key {quoted(key)} of {rows.truth.name} looks like each document's id, which a model "
                f"only copies.\n{pair}To leave it unscored, pass {option('exclude', field)}. If the model "
                f'extracts it, give it a rule with {option("fields")}, such as "exact".'
            )
        may_order = values or _is_named(key) or (key == keys[0] and len(truth) >= _FEWEST_RECORDS)
        for model in rows.predictions if by_position and may_order else ():
            if _in_other_order(truth, cells(model), key, is_id=bool(values)):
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


def _all_are(form: re.Pattern[str], values: Sequence[str]) -> bool:
    return len(values) >= _FEWEST_RECORDS and all(map(form.fullmatch, values))


def _is_named(key: str) -> bool:
    """Whether a key's name suggests that it tells documents apart."""
    by_last_word = _ID_NAME.search(key) or _NUMBER_NAME.search(key)
    return bool(by_last_word or _SOURCE_NAME.fullmatch(loose(key)) or _EXAMPLE_NAME.fullmatch(loose(key)))


def _may_identify(key: str, values: Sequence[str], stands_first: bool) -> bool:
    """Whether distinct values may stand for their documents, be they copied or extracted."""
    is_numbered = _is_named(key) or (stands_first and all(map(str.isdecimal, values)))
    return len(values) >= _FEWEST_RECORDS and (
        is_numbered or _all_are(_CODE, values) or _all_are(_FILE, values)
    )


def _name_sources(key: str, values: Sequence[str]) -> bool:
    """Whether distinct values say where their documents came from."""
    return bool(_SOURCE_NAME.fullmatch(loose(key))) or _all_are(_FILE, values)


def _are_ids(key: str, values: Sequence[str], stands_first: bool) -> bool:
    """Whether distinct values are likelier to be a data set's own ids than something its documents say.

    They are under a name such as "case_id". Under the first key, where an id usually stands, so are codes,
    running numbers and any "order_id", but not an "invoice_number".
    """
    if _EXAMPLE_NAME.fullmatch(loose(key)) or (stands_first and _ID_NAME.search(key)):
        return True
    if not stands_first or _NUMBER_NAME.search(key):
        return False
    if not all(map(str.isdecimal, values)):
        return _all_are(_CODE, values)
    low, high = min(map(float, values)), max(map(float, values))
    return high - low < 2 * len(values) and (low == 0 or len(values) >= _FEWEST_IN_SERIES)


def _is_copied(rows: Rows, key: str, values: Sequence[str], settings: Settings) -> bool:
    """Whether no model errs in a key: nearly all its answers have different true values, or none has any.

    A model that repeats the whole truth scores 1 on either reading, and so is let through.
    """
    known, models = set(values), list(map(cells, rows.predictions))
    for documents in models:
        answers = [record for record in documents if is_record(record) and record]
        given = list(filter(None, _values(answers, key)))
        copies_it = len(known.intersection(given)) == len(given) >= _NEARLY_ALL * len(answers)
        lacks_it = not settings.rename and not any(key in record for record in answers)
        if not (answers and (copies_it or lacks_it)):
            return False
    # Records may hold arrays, whose == is no truth value.
    pairs = (pair for documents in models for pair in zip(cells(rows.truth), documents, strict=True))
    return any(repr(ours) != repr(theirs) for ours, theirs in pairs)


def _in_other_order(truth: Sequence[object], model: Sequence[object], key: str, *, is_id: bool) -> bool:
    """Whether most predictions hold another document's value of a key that tells the documents apart.

    Under a key that `is_id`, it is enough that some have changed places, if the others all hold their own.
    """
    size = len(truth) if is_id else _FIRST_ITEMS
    pairs = zip(_values(truth[:size], key), _values(model[:size], key), strict=True)
    given = [(true, pred) for true, pred in pairs if true and pred]
    others = {true: pred for true, pred in given if pred != true}
    if is_id and others and others.keys() == set(others.values()):
        return True
    most = len(given) / 2
    return len(others) > most and len(set(others.values()).intersection(_distinct_values(truth, key))) > most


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
    # A full address contains its street and its city, and is a field all the same.
    suspects += [item for item in _quoting_others(found) if "address" not in loose(keys[codes[item]])]
    for item in suspects:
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
