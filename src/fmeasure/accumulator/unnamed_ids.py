"""Repeats across batches in a column that is taken for the ids because of its name."""

from dataclasses import dataclass, field
from zlib import crc32

from fmeasure.core.errors import InputError, option, quoted
from fmeasure.inputs.ids import MAX_CHECKED_IDS, repeats_unnamed_id, spelled_ids
from fmeasure.inputs.rows import Rows


@dataclass
class UnnamedIds:
    """The name of the column, and the spellings of its ids: all while they are few, and then a sample."""

    column: str = ""
    ids: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, rows: Rows) -> "UnnamedIds":
        """The first ids of a batch, if it has such a column."""
        if rows.leading_ids is None or (found := rows.leading_ids()) is None:
            return cls()
        return cls(found.name, {str(id_) for id_ in spelled_ids(found).tolist() if id_ is not None})

    def refuse_repeats(self, new: "UnnamedIds") -> None:
        if repeated := self.ids & new.ids:
            raise InputError(
                f"{quoted(new.column)} repeats the id {quoted(min(repeated))} from an earlier batch.\n"
                f"{repeats_unnamed_id(new.column)} To count each id once, pass {option('ids', new.column)}."
            )

    def add(self, new: "UnnamedIds") -> None:
        """The sample is chosen by a hash, so that two accumulators keep the same ones of their ids."""
        self.column = self.column or new.column
        self.ids |= new.ids
        if len(self.ids) > 2 * MAX_CHECKED_IDS:
            in_hash_order = sorted(self.ids, key=lambda id_: crc32(id_.encode(errors="replace")))
            self.ids = set(in_hash_order[:MAX_CHECKED_IDS])
