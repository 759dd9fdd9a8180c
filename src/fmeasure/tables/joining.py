"""Pairing the rows of several tables, by id or by position. No row is ever left out."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from fmeasure.core.errors import InputError, counted, listed, on_command_line, option, quoted
from fmeasure.files.table import Table, attempt
from fmeasure.inputs.ids import NO_IDS, Repeat, Unmatched, id_sql, one_row_each, unmatched_ids
from fmeasure.inputs.names import loose
from fmeasure.tables.plan import Field, Plan

_HASHES_AT_ONCE = 128_000_000
"""So many hashes of ids take 1 GB. A file with more is read several times, for a share of them each."""

_PROBED_ROWS = 200


class _ColumnPair(NamedTuple):
    """An unused column of the first table, at the place `ours`, and one of the table numbered `other`."""

    other: int
    ours: int
    theirs: int


def cell(table: int, place: int) -> str:
    """The SQL name of a table's column."""
    return f"t{table}_{place}"


def select(table: Table, number: int, places: Sequence[int]) -> str:
    """SQL for some columns of one table, under the names that they have in a join."""
    names = ", ".join(f"c{n} AS {cell(number, place)}" for n, place in enumerate(places))
    return f"SELECT {names} FROM ({table.select(places)})"


def stays_out(plan: Plan, field: Field) -> bool:
    """Whether a field is a matrix, which is read beside a join: its text takes far longer to move."""
    return len(plan.headers) > 1 and len(field.places) > 1 and field.kind != "key" and plan.form != "nested"


def join(tables: Sequence[Table], plan: Plan, *, by_request: bool) -> str:
    """Store the planned columns of all tables side by side, with their row numbers as row0, row1 and so on.

    Without ids, rows are paired by position, and unused columns are searched for signs of another order.
    If that is `by_request`, only columns of one name are. Where a row is a document, a file of predictions
    may lack it; the task counts that as all misses.
    """
    shared = [] if plan.ids else _shared_unused(plan)
    lone = [[] for _ in tables] if plan.ids or by_request else _lone_keys(tables, plan, shared)
    stored = [_load(table, number, plan, shared, lone[number]) for number, table in enumerate(tables)]
    database = tables[0].database
    sizes = [database.count(name) for name in stored]
    if 0 in sizes:
        raise InputError(f"There is nothing to score: {tables[sizes.index(0)].header.name} has no rows.")
    columns = ", ".join(f"{name}.*, {name}.rowid AS row{number}" for number, name in enumerate(stored))
    if plan.ids:
        for number, name in enumerate(stored):
            _require_unique_ids(tables[number], name, f"id{number}", plan.title(plan.ids[number]))
        pairing = " ".join(
            f"LEFT JOIN {name} ON id{number} = id0" for number, name in enumerate(stored) if number
        )
    else:
        _require_equal_sizes(tables, sizes)
        pairing = " ".join(f"POSITIONAL JOIN {name}" for name in stored[1:])
    joined = database.store(f"SELECT {columns} FROM {stored[0]} {pairing}")
    (matched,) = database.rows(
        f"SELECT {', '.join(f'count(row{n})' for n in range(len(tables)))} FROM {joined}"
    )
    may_lack = plan.form == "nested" and not plan.shared_truth
    if list(matched) != sizes or (len(set(sizes)) > 1 and not may_lack):
        raise _unmatched(tables, stored)
    for pair in shared:
        _require_same_order(tables, joined, pair)
    _refuse_reordered_keys(tables, joined, lone)
    for name in stored:
        database.rows(f"DROP TABLE {name}")
    return joined


def _load(table: Table, number: int, plan: Plan, shared: Sequence[_ColumnPair], lone: Sequence[int]) -> str:
    fields = [field for field in (*plan.fields(), *plan.ids) if field.table == number]
    places = [place for f in fields for place in (f.places[-1:] if stays_out(plan, f) else f.places)]
    spare = [theirs if number else ours for other, ours, theirs in shared if number in (0, other)]
    key = f", {_key_sql(plan.ids[number])} AS id{number}" if plan.ids else ""
    every = list(dict.fromkeys([*places, *spare, *lone]))
    stored = attempt(
        [table], lambda: table.database.store(f"SELECT *{key} FROM ({select(table, number, every)})")
    )
    table.require_sound(places)
    return stored


def _key_sql(ids: Field) -> str:
    return " || chr(31) || ".join(id_sql(cell(ids.table, place)) for place in ids.places)


def repeated_id(table: Table, ids: Field, rows: int) -> Repeat | None:
    """The first repeat among the ids of a table of so many rows that is joined with no other."""
    query = f"SELECT {_key_sql(ids)} AS id FROM "
    if attempt([table], lambda: _hashes_differ(table, f"{query}({select(table, 0, ids.places)})", rows)):
        return None
    stored = attempt([table], lambda: table.database.store(f"{query}({select(table, 0, ids.places)})"))
    repeat = _first_repeat(table, stored, "id")
    table.database.rows(f"DROP TABLE {stored}")
    return repeat


def _hashes_differ(table: Table, query: str, rows: int) -> bool:
    """Whether no two ids share a hash. Sorting hashes takes far less time and memory than grouping text."""
    passes = rows // _HASHES_AT_ONCE + 1
    for part in range(passes):
        hashes = f"(SELECT hash(id) AS h FROM ({query}) WHERE id IS NOT NULL AND h % {passes} = {part})"
        found = table.database.array(hashes, "h")
        found.sort()
        if (found[1:] == found[:-1]).any():
            return False
    return True


def _first_repeat(table: Table, stored: str, key: str) -> Repeat | None:
    rows = table.database.rows
    if not rows(f"SELECT count({key}) - count(DISTINCT {key}) FROM {stored}")[0][0]:
        return None
    ((text, (first, second)),) = rows(
        f"SELECT {key}, min(rowid, 2) AS places FROM {stored} WHERE {key} IS NOT NULL GROUP BY {key} "
        "HAVING count(*) > 1 ORDER BY places[2] LIMIT 1"
    )
    return Repeat(_shown(text), table.place(second), table.place(first))


def _require_unique_ids(table: Table, stored: str, key: str, title: str) -> None:
    ((first, empty),) = table.database.rows(f"SELECT min(rowid), count(*) FROM {stored} WHERE {key} IS NULL")
    if empty:
        raise InputError(
            f"{table.place(first)}: {title} is empty ({counted(empty, 'such row')}).\nGive every row an id."
        )
    if repeat := _first_repeat(table, stored, key):
        raise repeat.refusal(title, one_row_each())


def _shown(key: str) -> str:
    return key.replace("\x1f", ", ")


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


def _require_equal_sizes(tables: Sequence[Table], sizes: Sequence[int]) -> None:
    for table, size in zip(tables, sizes, strict=True):
        if size != sizes[0]:
            raise InputError(
                f"{tables[0].header.name} has {counted(sizes[0], 'row')}, but {table.header.name} has "
                f"{size:,}.\nWithout ids, rows are paired by position. "
                f"Add the missing rows, or name an id with {option('ids')}."
            )


def _shared_unused(plan: Plan) -> list[_ColumnPair]:
    """The unused columns of the first table that another has under the same name."""
    first, *others = (
        {
            "" if header.is_index(place) else loose(header.columns[place]): place
            for place in plan.unused(table)
        }
        for table, header in enumerate(plan.headers)
    )
    return [
        _ColumnPair(n, first[name], other[name])
        for n, other in enumerate(others, 1)
        for name in other
        if name in first
    ]


def _require_same_order(tables: Sequence[Table], joined: str, pair: _ColumnPair) -> None:
    """A shared column of unique values is an id by another name. Fractions are measurements, not names.

    So is one whose values mostly differ, and are all found in the other table.
    """
    other, ours, theirs = pair
    one, two = id_sql(cell(0, ours)), id_sql(cell(other, theirs))
    rows = tables[0].database.rows
    differing = rows(f"SELECT row0, {one}, {two} FROM {joined} WHERE {one} IS DISTINCT FROM {two} LIMIT 1")
    if not differing:
        return
    unique = f"count(DISTINCT {one}) = count(*) AND NOT bool_or({_is_fraction(one)})"
    shuffled = f"count(DISTINCT {one}) > count(*) / 2 AND sum(hash({one})) = sum(hash({two}))"
    ((named,),) = rows(f"SELECT {unique} OR {shuffled} FROM {joined}")
    if named:
        raise _other_order(tables, pair, *differing[0])


def _other_order(tables: Sequence[Table], pair: _ColumnPair, row: int, ours: str, theirs: str) -> InputError:
    first, other = tables[0], tables[pair.other]
    names = [first.header.shown(pair.ours), other.header.shown(pair.theirs)]
    if loose(names[0]) == loose(names[1]):
        ids = option("ids", names[0])
    elif on_command_line.get():
        ids = " ".join(option("ids", name) for name in names)
    else:
        ids = f"ids=[{listed(names)}]"
    return InputError(
        f"{other.place(row)}: column {quoted(names[1])} holds {quoted(theirs)}, but {first.place(row)} holds "
        f"{quoted(ours)}, so the rows are not in the same order.\n"
        f"Pass {ids} to join the files by that column."
    )


def _lone_keys(tables: Sequence[Table], plan: Plan, shared: Sequence[_ColumnPair]) -> list[list[int]]:
    """For each table, the unused columns that could be ids, and that have no namesake in the other table."""
    keys = []
    for number, table in enumerate(tables):
        paired = {p.theirs for p in shared if p.other == number}
        if number == 0:  # A column that one file of predictions shares may have another name in the next.
            uses = [pair.ours for pair in shared]
            paired = {place for place in uses if uses.count(place) == len(tables) - 1}
        keys.append(_mostly_distinct(table, [p for p in plan.unused(number) if p not in paired]))
    return keys


def _mostly_distinct(table: Table, places: Sequence[int]) -> list[int]:
    """The columns whose first rows hardly repeat, and hold no fraction."""
    if not places:
        return []
    tests = ", ".join(
        f"count(DISTINCT c{n}) > count(*) / 2 AND NOT bool_or({_is_fraction(f'c{n}::VARCHAR')})"
        for n in range(len(places))
    )
    query = f"SELECT {tests} FROM (FROM ({{}}) LIMIT {_PROBED_ROWS})"
    (found,) = attempt([table], lambda: table.database.rows(query.format(table.select(places))))
    return [place for place, distinct in zip(places, found, strict=True) if distinct]


def _is_fraction(text: str) -> str:
    return f"coalesce(try_cast(replace({text}, ',', '.') AS DOUBLE) % 1 <> 0, false)"


def _refuse_reordered_keys(tables: Sequence[Table], joined: str, lone: Sequence[Sequence[int]]) -> None:
    """Refuse two columns of different names that hold the same ids in another order, or a shuffled index."""
    rows = tables[0].database.rows
    for other in range(1, len(tables)):
        aligned = False
        for ours, theirs in product(lone[0], lone[other]):
            one, two = id_sql(cell(0, ours)), id_sql(cell(other, theirs))
            if rows(f"SELECT sum(hash({one})) = sum(hash({two})) FROM {joined}")[0][0]:
                differing = f"SELECT row0, {one}, {two} FROM {joined} WHERE {one} <> {two} LIMIT 1"
                for found in rows(differing):
                    raise _other_order(tables, _ColumnPair(other, ours, theirs), *found)
                aligned = True
        for number in () if aligned else (0, other):
            for place in filter(tables[number].header.is_index, lone[number]):
                _refuse_shuffled_index(tables[number], number, joined, place)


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
