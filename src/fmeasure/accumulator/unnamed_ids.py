"""Repeats across batches in a column that is taken for the ids because of its name."""

from dataclasses import dataclass

import numpy as np

from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.types import Ints, Label
from fmeasure.inputs.ids import Fingerprints, repeats_unnamed_id
from fmeasure.inputs.rows import Rows

_NO_HASH = 2**40
"""A fingerprint below this is all but sure to be a whole number, and so is the id itself."""


@dataclass(frozen=True, eq=False)
class UnnamedIds:
    """The name of the column, and a fingerprint of each of its ids.

    Attributes:
        runs: The fingerprints, as sorted arrays. Each is over twice as long as the next, so there are few to
            search, and a fingerprint is seldom copied.
        spelled: The ids of a batch that was just read, by which a repeat is named.
    """

    column: str = ""
    runs: tuple[Ints, ...] = ()
    spelled: Fingerprints | None = None

    @classmethod
    def of(cls, rows: Rows) -> "UnnamedIds":
        """The ids of a batch, if it has such a column."""
        if not (parts := rows.id_columns()):
            return cls()
        ids = Fingerprints.of(*parts)
        return cls(parts[0].name, (np.sort(ids.numbers),), ids)

    def joined(self, new: "UnnamedIds") -> "UnnamedIds":
        """The ids of both. Refuses one that both have."""
        runs = list(self.runs)
        for run in filter(len, new.runs):
            for earlier in filter(len, self.runs):
                if len(repeated := run[earlier.take(earlier.searchsorted(run), mode="clip") == run]):
                    raise new._refusal(int(repeated[0]))
            while runs and len(runs[-1]) <= 2 * len(run):
                run = np.sort(np.concatenate([runs.pop(), run]), kind="stable")
            runs.append(run)
        return UnnamedIds(self.column or new.column, tuple(runs))

    def _refusal(self, fingerprint: int) -> InputError:
        name: Label = fingerprint if abs(fingerprint) < _NO_HASH else None
        if self.spelled is not None:
            name = self.spelled.label(int((self.spelled.numbers == fingerprint).argmax()))
        which = "an id" if name is None else f"the id {quoted(str(name))}"
        return InputError(
            f"{quoted(self.column)} repeats {which} from an earlier batch.\n"
            f"{repeats_unnamed_id(self.column)} To count each id once, pass {option('ids', self.column)}."
        )
