"""Pairing the rows of several tables, by id or by position. No row is ever left out.

Each table is read once, into a table of the database. In a join, `row0`, `row1` and so on say which row of
each table a row came from.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

from fmeasure.core.errors import InputError, counted, listed, on_command_line, option, quoted
from fmeasure.files.table import Table
from fmeasure.inputs.ids import NO_IDS, Repeat, Unmatched, id_sql, one_row_each, unmatched_ids
from fmeasure.inputs.names import loose
from fmeasure.tables.plan import Field, Plan

Load: TypeAlias = Callable[[int, Sequence[int], Sequence[str]], str]
"""Stores the planned fields of a numbered table, and some more expressions of its columns at some places."""

_PROBED_ROWS = 200


def cell(table: int, place: int) -> str:
    """The SQL name of a table's column."""
    return f"t{table}_{place}"


def select(table: Table, number: int, places: Sequence[int]) -> str:
    """SQL for some columns of one table, under the names that `cell` gives."""
    return f"({table.select(places)}) AS cells({', '.join(cell(number, place) for place in places)})"


def join_by_id(tables: Sequence[Table], plan: Plan, load: Load, *, in_order: bool) -> str:
    """Store the tables side by side, if wanted in the order of the first, and return the name of the result.

    Where a row is a document, a file of predictions may lack it; the task counts that as all misses.
    """
    database = tables[0].database
    stored = [load(n, ids.places, [f"{key_sql(ids)} AS id{n}"]) for n, ids in enumerate(plan.ids)]
    sizes = _sizes(tables, stored)
    for number, name in enumerate(stored):
        _require_unique_ids(tables[number], name, f"id{number}", plan.title(plan.ids[number]))
    pairing = " ".join(f"LEFT JOIN {name} ON id{n} = id0" for n, name in enumerate(stored) if n)
    rows = f"FROM (SELECT {_side_by_side(stored)} FROM {stored[0]} {pairing})"
    ids = ", ".join(f"id{n}" for n in range(len(tables)))
    joined = database.store(f"SELECT * EXCLUDE ({ids}) {rows}" + " ORDER BY row0" * in_order)
    counts = ", ".join(f"count(row{n})" for n in range(len(tables)))
    (matched,) = database.rows(f"SELECT {counts} FROM {joined}")
    may_lack = plan.form == "nested" and not plan.shared_truth
    if list(matched) != sizes or (len(set(sizes)) > 1 and not may_lack):
        raise _unmatched(tables, stored)
    for name in stored:
        database.rows(f"DROP TABLE {name}")
    return joined


def _side_by_side(stored: Sequence[str]) -> str:
    return ", ".join(f"{name}.*, {name}.rowid AS row{number}" for number, name in enumerate(stored))


def _sizes(tables: Sequence[Table], stored: Sequence[str]) -> list[int]:
    sizes = list(map(tables[0].database.count, stored))
    if 0 in sizes:
        raise InputError(f"There is nothing to score: {tables[sizes.index(0)].header.name} has no rows.")
    return sizes


def key_sql(ids: Field) -> str:
    """SQL for the spelling of an id of one column or several."""
    return " || chr(31) || ".join(id_sql(cell(ids.table, place)) for place in ids.places)


def _shown(key: str) -> str:
    return key.replace("\x1f", ", ")


def first_repeat(table: Table, stored: str, key: str) -> Repeat | None:
    """The first repeat in the column `key` of a table's stored rows."""
    present = f"FROM {stored} WHERE {key} IS NOT NULL"
    if table.database.value(f"SELECT count(*) = count(DISTINCT {key}) {present}"):
        return None
    ((text, (first, second)),) = table.database.rows(
        f"SELECT {key}, min(rowid, 2) AS places {present} GROUP BY {key} "
        "HAVING count(*) > 1 ORDER BY places[2] LIMIT 1"
    )
    return Repeat(_shown(text), table.place(second), table.place(first))


def _require_unique_ids(table: Table, stored: str, key: str, title: str) -> None:
    ((first, empty),) = table.database.rows(f"SELECT min(rowid), count(*) FROM {stored} WHERE {key} IS NULL")
    if empty:
        raise InputError(
            f"{table.place(first)}: {title} is empty ({counted(empty, 'such row')}).\nGive every row an id."
        )
    if repeat := first_repeat(table, stored, key):
        raise repeat.refusal(title, one_row_each())


def _unmatched(tables: Sequence[Table], stored: Sequence[str]) -> InputError:
    faults = []
    for other in range(1, len(tables)):
        for has, lacks, word in ((0, other, "missing"), (other, 0, "extra")):
            found = tables[0].database.rows(
                f"SELECT id{has}, {stored[has]}.rowid AS place, count(*) OVER () FROM {stored[has]} "
                f"ANTI JOIN {stored[lacks]} ON id{has} = id{lacks} ORDER BY place LIMIT 5"
            )
            if found:
                _, row, number = found[0]
                ids = Unmatched(word, number, [_shown(key) for key, *_ in found], tables[has].place(row))
                faults.append(ids.sentence(tables[0].header.name, tables[other].header.name))
    return unmatched_ids(faults)


class _Suspects(NamedTuple):
    """The unused columns that may show the first table and another to be in different orders.

    Attributes:
        namesakes: The places of the columns that both have, in the first table and in the other.
        ours: The first table's other columns that could be ids.
        theirs: Those of the other table.
    """

    namesakes: dict[int, int]
    ours: list[int]
    theirs: list[int]


def join_by_position(tables: Sequence[Table], plan: Plan, load: Load, *, by_request: bool) -> str:
    """SQL for the tables side by side, unless their unused columns show that their orders differ.

    If the user has asked for this join, only columns of the same name are compared.
    """
    suspects = {n: _suspects(tables, plan, n, only_namesakes=by_request) for n in range(1, len(tables))}
    spare = [{place for own in suspects.values() for place in (*own.namesakes, *own.ours)}]
    spare += [{*own.namesakes.values(), *own.theirs} for own in suspects.values()]
    stored = [load(n, list(places), [cell(n, place) for place in places]) for n, places in enumerate(spare)]
    sizes = _sizes(tables, stored)
    for table, size in zip(tables, sizes, strict=True):
        if size != sizes[0]:
            raise InputError(
                f"{tables[0].header.name} has {counted(sizes[0], 'row')}, but {table.header.name} has "
                f"{size:,}.\nWithout ids, rows are paired by position. "
                f"Add the missing rows, or name an id with {option('ids')}."
            )
    joined = f"(SELECT {_side_by_side(stored)} FROM {' POSITIONAL JOIN '.join(stored)})"
    for other, own in suspects.items():
        _require_same_order(tables, joined, other, own)
    return joined


def _suspects(tables: Sequence[Table], plan: Plan, other: int, *, only_namesakes: bool) -> _Suspects:
    def unused_by_name(number: int) -> dict[str, int]:
        header = plan.headers[number]
        return {"" if header.is_index(p) else loose(header.columns[p]): p for p in plan.unused(number)}

    first, second = unused_by_name(0), unused_by_name(other)
    namesakes = {first[name]: second[name] for name in second if name in first}
    if only_namesakes:
        return _Suspects(namesakes, [], [])
    ours = _mostly_distinct(tables[0], [p for p in plan.unused(0) if p not in namesakes])
    theirs = _mostly_distinct(tables[other], [p for p in plan.unused(other) if p not in namesakes.values()])
    return _Suspects(namesakes, ours, theirs)


def _mostly_distinct(table: Table, places: Sequence[int]) -> list[int]:
    """The columns whose first rows hardly repeat, and hold no fraction, which is a measurement and no id."""
    if not places:
        return []
    test = f"count(DISTINCT COLUMNS(*)) > count(*) / 2 AND NOT bool_or({_is_fraction('COLUMNS(*)::VARCHAR')})"
    (found,) = table.rows(places, f"SELECT {test}", first=_PROBED_ROWS)
    return [place for place, distinct in zip(places, found, strict=True) if distinct]


def _is_fraction(text: str) -> str:
    return f"coalesce(try_cast(replace({text}, ',', '.') AS DOUBLE) % 1 <> 0, false)"


def _require_same_order(tables: Sequence[Table], joined: str, other: int, suspects: _Suspects) -> None:
    """Refuse two columns that disagree, though they are ids by another name.

    Any two are ids if they hold the same, mostly distinct values. Namesakes are also ids if those of the
    first table are unique. Where no two hold the same values, an index column may still show a shuffle.
    """
    database, aligned = tables[0].database, False
    for ours, theirs in (*suspects.namesakes.items(), *product(suspects.ours, suspects.theirs)):
        one, two = id_sql(cell(0, ours)), id_sql(cell(other, theirs))
        are_ids = f"sum(hash({one})) = sum(hash({two}))"
        if namesakes := ours in suspects.namesakes:
            unique = f"count(DISTINCT {one}) = count(*) AND NOT bool_or({_is_fraction(one)})"
            are_ids = f"{unique} OR count(DISTINCT {one}) > count(*) / 2 AND {are_ids}"
        differing = database.rows(
            f"SELECT row0, {one}, {two} FROM {joined} WHERE {one} IS DISTINCT FROM {two} LIMIT 1"
        )
        if differing and database.value(f"SELECT {are_ids} FROM {joined}"):
            raise _other_order(tables[0], ours, tables[other], theirs, differing[0])
        aligned = aligned or not (differing or namesakes)
    for number, places in () if aligned else ((0, suspects.ours), (other, suspects.theirs)):
        for place in filter(tables[number].header.is_index, places):
            _refuse_shuffled_index(tables[number], number, joined, place)


def _other_order(
    first: Table, ours: int, other: Table, theirs: int, found: tuple[int, str, str]
) -> InputError:
    row, our_id, their_id = found
    names = [first.header.shown(ours), other.header.shown(theirs)]
    if loose(names[0]) == loose(names[1]):
        ids = option("ids", names[0])
    elif on_command_line.get():
        ids = " ".join(option("ids", name) for name in names)
    else:
        ids = f"ids=[{listed(names)}]"
    return InputError(
        f"{other.place(row)}: column {quoted(names[1])} holds {quoted(their_id)}, but {first.place(row)} "
        f"holds {quoted(our_id)}, so the rows are not in the same order.\n"
        f"Pass {ids} to join the files by that column."
    )


def _refuse_shuffled_index(table: Table, number: int, joined: str, place: int) -> None:
    """pandas writes no index that counts from 0 to Parquet, so often only the shuffled table has one.

    The truth's index is out of order after any random split, and is in doubt only if it skips no number.
    """
    index = f"try_cast({cell(number, place)} AS BIGINT)"
    ((disordered, gapless),) = table.database.rows(
        "SELECT bool_or(i < before), max(i) - min(i) + 1 = count(*) "
        f"FROM (SELECT {index} AS i, lag({index}) OVER (ORDER BY row0) AS before FROM {joined})"
    )
    if disordered and (number > 0 or gapless):
        raise InputError(
            f"In {table.header.name}, the index column {quoted(table.header.shown(place))} is out of order, "
            "and the other file has no index to join it by.\nSort the rows by it, or give both files an id "
            f"column. If the rows are in the same order already, pass {option('ids', NO_IDS)}."
        )
