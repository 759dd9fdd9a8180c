"""Finding an id that stands twice in a file.

Ids are compared by their hashes, since sorting those takes far less time and memory than grouping text.
Only where two hashes agree are the ids themselves compared.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from fmeasure.core.types import Array
from fmeasure.files.table import Table
from fmeasure.inputs.ids import Repeat, id_sql
from fmeasure.tables.joining import cell, first_repeat, key_sql, select
from fmeasure.tables.plan import Field

ID_TOTALS = {"id_number": "min", "id_number_hash": "bit_xor", "id_hash": "list"}
"""How the columns that a check adds to a scan are combined when rows are merged."""

_HASHES_IN_SCAN = 12_000_000
"""DuckDB takes 40 bytes for each hash that it carries through a group-by."""

_HASHES_AT_ONCE = 128_000_000
"""So many hashes take 1 GB. A file with more ids is read several times, for a share of them each."""


@dataclass(frozen=True, eq=False)
class IdCheck:
    """The search for a repeat among the `ids` of a table that is joined with no other.

    Reading text takes most of the time, so the scan of the other columns does the work where it can.

    Attributes:
        numbered: The ids seem to be consecutive integers. The scan shows that they are, in any order, by the
            XOR of their hashes, which other ids match with a chance of about 2**-64.
        hashed: The scan keeps the hash of every id.
    """

    table: Table
    ids: Field
    numbered: bool
    hashed: bool

    @classmethod
    def of(cls, table: Table, ids: Field) -> "IdCheck":
        first = [str(text) for (text,) in table.rows(ids.places[:1], "SELECT c0::VARCHAR", first=100)]
        integers = [int(text) for text in first if text.isdecimal() and len(text) < 19]
        # Consecutive ids span as many numbers as there are rows: the first ones, or all if they are shuffled.
        span = len(first) if integers == sorted(integers) else 1.2 * table.rough_rows
        consecutive = integers and max(integers) - min(integers) < span
        hashed = table.shards[0].is_text and table.rough_rows <= _HASHES_IN_SCAN and not consecutive
        return cls(table, ids, numbered=bool(integers) and not hashed, hashed=hashed)

    def columns(self) -> list[str]:
        """SQL for what the scan is to add to each row."""
        if self.numbered:
            number = f"try_cast({cell(0, self.ids.places[0])} AS BIGINT) AS id_number"
            return [number, "hash(id_number) AS id_number_hash"]
        return [f"{self._hash_sql()} AS id_hash"] if self.hashed else []

    def first_repeat(self, scanned: str, rows: int, *, merged: bool) -> Repeat | None:
        """The first repeat, given the stored result of the scan and the number of rows that it read."""
        table, database = self.table, self.table.database
        if self.numbered and self._are_consecutive(scanned, rows):
            return None
        if table.attempt(lambda: all(map(_all_differ, self._hashes(scanned, rows, merged=merged)))):
            return None
        query = f"SELECT {key_sql(self.ids)} AS id FROM "
        stored = table.attempt(lambda: database.store(query + select(table, 0, self.ids.places)))
        repeat = first_repeat(table, stored, "id")
        database.rows(f"DROP TABLE {stored}")
        return repeat

    def _are_consecutive(self, scanned: str, rows: int) -> bool:
        database = self.table.database
        ((first, xor),) = database.rows(f"SELECT min(id_number), bit_xor(id_number_hash) FROM {scanned}")
        if first is None or first + rows >= 2**63:
            return False
        return bool(xor == database.value(f"SELECT bit_xor(hash(range)) FROM range({first}, {first + rows})"))

    def _hashes(self, scanned: str, rows: int, *, merged: bool) -> Iterator[Array]:
        """The hashes of all ids, in parts that have none in common."""
        database = self.table.database
        if self.hashed:
            yield database.array(scanned, "unnest(id_hash)" if merged else "id_hash")
            return
        hashes = f"(SELECT {self._hash_sql()} AS h FROM {select(self.table, 0, self.ids.places)})"
        passes = rows // _HASHES_AT_ONCE + 1
        for part in range(passes):
            yield database.array(hashes + f" WHERE h % {passes} = {part}" * (passes > 1), "h")

    def _hash_sql(self) -> str:
        parts = (  # Integers have one spelling each, and need not become text.
            f"if(typeof({name}) IN ('INTEGER', 'BIGINT'), hash({name}), hash({id_sql(name)}))"
            for name in (cell(0, place) for place in self.ids.places)
        )
        return f"hash({', '.join(parts)})"


def _all_differ(hashes: Array) -> bool:
    hashes.sort()
    return not (hashes[1:] == hashes[:-1]).any()
