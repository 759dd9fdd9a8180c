"""Flat records, one for each document, such as {"id": 1, "vendor": "Acme", "total": 3}.

Every key of a record is a field to score, except its id and the keys that settings name. A model copies the
id from its input, so scoring it would hand every document a free hit. Instead the id pairs the records.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import common_length, joined
from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import encode
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.inputs.ids import NO_IDS, Unpaired, as_text, id_text, pair_by_id
from fmeasure.inputs.names import Header, loose
from fmeasure.inputs.per_row import Keys, first_at
from fmeasure.inputs.rows import ROW_KEYWORDS, Request, Rows, Source, is_key
from fmeasure.tables.assembly import RoleColumns, build_rows
from fmeasure.tables.label_types import as_number, type_keys
from fmeasure.tasks.sets.outputs import UNPARSED, read_outputs
from fmeasure.tasks.sets.values import is_record

_OUTPUT_NAMES = frozenset({"output", "rawoutput", "response", "completion", "prediction", "pred", "ypred"})
"""Beside true records that lack it, a key with such a name holds the model's whole output."""


@dataclass(frozen=True, eq=False)
class Records:
    """The records of the truth or of one model.

    Attributes:
        column: Lists the records, with None for a missing one.
        from_file: Whether they were read from a file, so that a setting's values are typed as a table's are.
        untyped: The format of that file, "csv" or "xlsx", if all its cells arrived as text.
    """

    column: Column
    from_file: bool = False
    untyped: str = ""

    @cached_property
    def header(self) -> Header:
        """Every key that some record has."""
        documents, kinds = self.column.data, set(map(type, self.column.data))
        mappings = {kind for kind in kinds if issubclass(kind, Mapping)}
        records = documents if mappings == kinds else [cell for cell in documents if type(cell) in mappings]
        # Mostly the first record has them all, and a set shows that sooner than the keys can be put in order.
        keys = joined(records[:1] if records and len(set().union(*records)) == len(records[0]) else records)
        return Header(self.column.name, tuple(dict.fromkeys(keys)), from_file=False)

    def values(self, name: object, keyword: str) -> Column:
        """Each record's value for the key that a setting names."""
        key = self.header.columns[self.header.require(name, keyword)]
        found = [record.get(key) if is_record(record) else None for record in self.column.data]
        column = replace(self.column, data=found, name=f"the key {quoted(key)}")
        if not self.from_file:
            return column
        if keyword in ("by", "ids") or is_key(keyword):
            coded = encode(column)
            return replace(column, data=coded if coded.values is None else type_keys(coded))
        numbers = [as_number(as_text(cell)) if isinstance(cell, str) else None for cell in found]
        return replace(
            column, data=[cell if n is None else n for n, cell in zip(numbers, found, strict=True)]
        )

    def without(self, names: Collection[object]) -> Column:
        """Copies of the records that lack some keys."""
        copies = [{**record} if is_record(record) else record for record in self.column.data]
        for key in {self.header.columns[at] for at in map(self.header.find, names) if at is not None}:
            for copy in copies:
                if type(copy) is dict:
                    copy.pop(key, None)
        return replace(self.column, data=copies)

    def in_order_of(self, true_ids: Column, truth: str, key: object, left_out: Collection[object]) -> Column:
        """A model's records in the order of the truth's ids, with None where it has none."""
        documents, name = self.column.data, self.column.name
        present = np.flatnonzero([is_record(cell) or plain_label(cell) is not None for cell in documents])

        def place(row: int) -> str:
            return self.column.locate(np.array([row]))[1] if row >= 0 else name

        ids = Column([], name)
        try:
            if len(present):
                ids = self.values(key, "ids")
                ids = Column(
                    encode(ids).take(present), ids.name, locate=first_at(lambda n: place(present[n]))
                )
            found = pair_by_id(true_ids, ids, [truth, name], may_lack=True)
        except InputError as error:
            raise Unpaired(
                f"{error}\nThe key {quoted(key)} is taken for each document's id. To pair the documents by "
                f"position, pass {option('ids', NO_IDS)}. To score it as a field, rename it."
            ) from None
        rows, records = np.append(present, -1)[found], [*self.without(left_out).data, None]
        ordered = [records[row] for row in rows.tolist()]
        # An output that does not parse shows no id. It belongs to one of the documents that have none.
        for row in np.flatnonzero(rows < 0)[: sum(cell is UNPARSED for cell in documents)].tolist():
            ordered[row] = UNPARSED
        return Column(ordered, name, locate=first_at(lambda row: place(rows[row])))


def has_other_ids(request: Request) -> bool:
    """Whether `ids=` gives the ids themselves, or several columns, and so names no key of the records."""
    return request.names_ids and request.id_name is None


def id_key_of(header: Header, request: Request) -> object:
    """The key that `ids=` names, or else the one with a usual name for an id, or None."""
    if request.id_name is not None:
        return request.id_name
    place = header.recognise("ids")
    return None if place is None else header.columns[place]


def _grouping_keys(header: Header, request: Request) -> Sequence[str]:
    """The keys that `by=` names. Beside records in memory, a list of texts may be each document's group."""
    names = request.by_names
    are_keys = all(isinstance(name, str) and header.find(name) is not None for name in names)
    return names if are_keys or isinstance(request.by, str) or request.data is not None else []


def setting_keys(header: Header, request: Request) -> list[object]:
    """The keys that are no fields: the id, and those that settings name."""
    given = [id_key_of(header, request), *_grouping_keys(header, request), *request.per_row.values()]
    return [name for name in given if isinstance(name, str)]


def output_key(truth: Header, model: Header, named: Sequence[object]) -> object:
    """The key of a model's records that holds its whole output, as in {"id": 1, "output": "..."}, or None."""
    usual = (key for key in model.columns if loose(key) in _OUTPUT_NAMES)
    keys = [key for key in named or usual if isinstance(key, str) and truth.find(key) is None]
    return keys[0] if len(keys) == 1 and model.find(keys[0]) is not None else None


def with_output_opened(model: Records, key: object, id_key: object, settings: Settings) -> Records:
    """Turn each row that holds a model's whole output into the record that it spells, with the row's id."""
    as_written = Records(model.column)
    outputs = read_outputs(as_written.values(key, "y_pred"), settings, only_records=True).data
    if id_key is not None:
        ids = zip(outputs, as_written.values(id_key, "ids").data, strict=True)
        outputs = [{**output, id_key: own} if is_record(output) else output for output, own in ids]
    return Records(replace(model.column, data=outputs), model.from_file)


def rows_of_records(sides: Sequence[Records], request: Request, settings: Settings) -> Rows:
    """Pair the truth's records with each model's, and read the keys that settings name."""
    truth = sides[0]
    ids, true, *predictions = _paired(sides, setting_keys(truth.header, request), request)
    every = range(len(true.data)) if ids is None else encode(ids).tolist()

    def read(value: Container, keyword: str) -> Container:
        return truth.values(value, keyword).data if isinstance(value, str) else value

    named = {keyword: read(getattr(request, keyword), keyword) for keyword in ROW_KEYWORDS}
    costs = {keyword: read(value, keyword) for keyword, value in request.costs.items()}
    by = {name: encode(truth.values(name, "by")).tolist() for name in _grouping_keys(truth.header, request)}
    keys = Keys("document", every, every, positions=True)
    per_row, groupings = keys.columns(replace(request, by=by or request.by, costs=costs, **named))
    names = {own.role: getattr(request, keyword) for keyword, own in ROW_KEYWORDS.items()}
    names["id"] = ids and ids.name
    columns = {role: (name,) for role, name in names.items() if isinstance(name, str)}
    source = Source("", columns, tuple(groupings), request.models)
    roles = RoleColumns(len(every), true, predictions, (), list(groupings.values()), per_row)
    return _identified(build_rows(roles, source, request, "nested", settings), ids)


def without_ids_in_cells(
    rows: Rows, sides: Sequence[Records], keys: Sequence[object], request: Request
) -> Rows:
    """Take the id keys out of documents that came in the cells of a table, or that have other ids besides.

    Where the documents have other ids, a key such as "id" is a field, unless it only repeats them.
    """
    if rows.ids is None:
        ids, truth, *predictions = _paired(sides, keys, request)
        return _identified(replace(rows, truth=truth, predictions=tuple(predictions)), ids)
    outer = list(map(id_text, encode(rows.ids).tolist()))

    def repeats(key: object) -> bool:
        inner = next(side for side in sides if side.header.find(key) is not None).values(key, "ids")
        return all(id_text(own) in (None, id_) for own, id_ in zip(inner.data, outer, strict=True))

    truth, *predictions = (side.without(list(filter(repeats, keys))) for side in sides)
    return replace(rows, truth=truth, predictions=tuple(predictions))


def _paired(
    sides: Sequence[Records], left_out: Sequence[object], request: Request
) -> tuple[Column | None, Column, *tuple[Column, ...]]:
    """Return the ids, if they pair the records, under their key's name; and then each side's fields."""
    truth, *models = sides
    key = id_key_of(truth.header, request)
    if key is not None and not request.declines_ids:
        ids = truth.values(key, "ids")
        ordered = (model.in_order_of(ids, truth.column.name, key, left_out) for model in models)
        return replace(ids, name=str(key)), truth.without(left_out), *ordered
    common_length([side.column for side in sides])
    for model in models:
        for key in (model.header.columns[place] for place in model.header.usual("ids")):
            if not request.declines_ids:
                raise InputError(
                    f"{model.column.name} has the id {quoted(key)}, but {truth.column.name} does not.\n"
                    f"Give the truth its ids, or pass {option('ids', NO_IDS)} if the order is the same."
                )
            left_out = [*left_out, key]
    return None, truth.without(left_out), *(model.without(left_out) for model in models)


def _identified(rows: Rows, ids: Column | None) -> Rows:
    """Rows whose ids were under a key of their documents."""
    if ids is None:
        return rows
    return replace(rows, ids=replace(ids, name=f"the key {quoted(ids.name)}"), id_columns=lambda: [ids])
