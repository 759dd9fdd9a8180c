"""Pairing the rows of several tables, by id or by position. No row is ever left out."""

from collections.abc import Sequence

from fmeasure.core.errors import InputError, counted, listed, option, quoted
from fmeasure.files.table import Table, attempt
from fmeasure.inputs.ids import id_sql
from fmeasure.inputs.names import loose
from fmeasure.tables.plan import Field, Plan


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


def join(tables: Sequence[Table], plan: Plan) -> str:
    """Store the planned columns of all tables side by side, with their row numbers as row0, row1 and so on.

    Where a row is a document, a file of predictions may lack it; the task counts that as all misses.
    """
    shared = [] if plan.ids else _shared_unused(plan)
    stored = [_load(table, number, plan, shared) for number, table in enumerate(tables)]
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
        _require_same_order(tables, joined, *pair)
    for name in stored:
        database.rows(f"DROP TABLE {name}")
    return joined


def _load(table: Table, number: int, plan: Plan, shared: Sequence[tuple[int, int, int]]) -> str:
    fields = [field for field in (*plan.fields(), *plan.ids) if field.table == number]
    places = [place for f in fields for place in (f.places[-1:] if stays_out(plan, f) else f.places)]
    spare = [theirs if number else ours for other, ours, theirs in shared if number in (0, other)]
    key = ""
    if plan.ids:
        parts = " || chr(31) || ".join(id_sql(cell(number, place)) for place in plan.ids[number].places)
        key = f", {parts} AS id{number}"
    every = list(dict.fromkeys(places + spare))
    stored = attempt(
        [table], lambda: table.database.store(f"SELECT *{key} FROM ({select(table, number, every)})")
    )
    table.require_sound(places)
    return stored


def require_distinct_ids(table: Table, plan: Plan) -> None:
    """Refuse repeated and empty ids in a table that is joined with no other."""
    stored = _load(table, 0, Plan(plan.headers, plan.form, False, {}, ids=plan.ids), [])
    _require_unique_ids(table, stored, "id0", plan.title(plan.ids[0]))
    table.database.rows(f"DROP TABLE {stored}")


def _require_unique_ids(table: Table, stored: str, key: str, title: str) -> None:
    rows = table.database.rows
    ((first, empty, repeats),) = rows(
        f"SELECT min(rowid) FILTER ({key} IS NULL), count(*) - count({key}), "
        f"count({key}) - count(DISTINCT {key}) FROM {stored}"
    )
    if empty:
        raise InputError(
            f"{table.place(first)}: {title} is empty ({counted(empty, 'such row')}).\nGive every row an id."
        )
    if repeats:
        found = rows(
            f"SELECT {key}, min(rowid, 2) AS places FROM {stored} GROUP BY {key} "
            "HAVING count(*) > 1 ORDER BY places[2] LIMIT 5"
        )
        ids, (one, other) = [_shown(text) for text, _ in found], found[0][1]
        raise InputError(
            f"{table.place(other)}: the id {quoted(ids[0])} is repeated from {table.place(one)} "
            f"({counted(repeats, 'repeated row')}, such as {listed(ids)}).\n"
            f"Keep one row for each id, or name the columns that identify a row with {option('ids')}."
        )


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
                faults.append(
                    f"{tables[other].header.name} has {counted(number, f'{word} id')} against "
                    f"{tables[0].header.name}, such as {listed(_shown(key) for key, *_ in found)} "
                    f"(the first is in {tables[has].place(row)})."
                )
    return InputError(
        "\n".join([*faults, "Both files need the same ids: leaving rows out would change the score."])
    )


def _require_equal_sizes(tables: Sequence[Table], sizes: Sequence[int]) -> None:
    for table, size in zip(tables, sizes, strict=True):
        if size != sizes[0]:
            raise InputError(
                f"{tables[0].header.name} has {counted(sizes[0], 'row')}, but {table.header.name} has "
                f"{size:,}.\nWithout ids, rows are paired by position. "
                f"Add the missing rows, or name an id with {option('ids')}."
            )


def _shared_unused(plan: Plan) -> list[tuple[int, int, int]]:
    """For each spare column that another table shares with the first: that table, and its place in both."""
    first, *others = (
        {
            "" if header.is_index(place) else loose(header.columns[place]): place
            for place in plan.unused(table)
        }
        for table, header in enumerate(plan.headers)
    )
    return [
        (n, first[name], other[name]) for n, other in enumerate(others, 1) for name in other if name in first
    ]


def _require_same_order(tables: Sequence[Table], joined: str, other: int, ours: int, theirs: int) -> None:
    """A shared column of unique values is an id by another name. Fractions are measurements, not names.

    So is one whose values mostly differ, and are all found in the other table.
    """
    one, two = id_sql(cell(0, ours)), id_sql(cell(other, theirs))
    rows = tables[0].database.rows
    differing = rows(f"SELECT row0, {one}, {two} FROM {joined} WHERE {one} IS DISTINCT FROM {two} LIMIT 1")
    if not differing:
        return
    fraction = f"coalesce(try_cast(replace({one}, ',', '.') AS DOUBLE) % 1 <> 0, false)"
    unique = f"count(DISTINCT {one}) = count(*) AND NOT bool_or({fraction})"
    shuffled = f"count(DISTINCT {one}) > count(*) / 2 AND sum(hash({one})) = sum(hash({two}))"
    ((named,),) = rows(f"SELECT {unique} OR {shuffled} FROM {joined}")
    if named:
        (row, expected, found), name = differing[0], tables[0].header.shown(ours)
        raise InputError(
            f"{tables[other].place(row)}: column {quoted(name)} holds {quoted(found)}, but "
            f"{tables[0].place(row)} holds {quoted(expected)}, so the rows are not in the same order.\n"
            f"Pass {option('ids', name)} to join the files by that column."
        )
