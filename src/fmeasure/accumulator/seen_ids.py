"""Ids, and leaving out the rows whose id has been seen before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.labels import encode, refuse_missing
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, quoted
from fmeasure.core.evidence import Observed
from fmeasure.core.types import Bools, Ints, Label
from fmeasure.core.units import Units
from fmeasure.inputs.ids import id_text
from fmeasure.kernels.grouping import add_at
from fmeasure.tasks.missing import LEFT_OUT

_DROPPED = -1
"""The checksum of a row that was dropped, whose truth is therefore unknown."""


@dataclass(frozen=True, eq=False)
class SeenIds:
    """The id of each row, even of one that was dropped, and each row's share of the facts.

    A unit's place here is its `Units.row`.
    """

    ids: Sequence[Label]
    facts: Mapping[str, Ints] = field(default_factory=dict)

    @staticmethod
    def concat(parts: "Sequence[SeenIds]") -> "SeenIds":
        names = dict.fromkeys(name for part in parts for name in part.facts)
        facts = {
            name: np.concatenate([part.facts.get(name, np.zeros(len(part.ids), np.int64)) for part in parts])
            for name in names
        }
        return SeenIds([name for part in parts for name in part.ids], facts)


def split_off_ids(column: Column, read: Units, observed: Observed) -> tuple[Observed, SeenIds]:
    """Move each row's share of the facts from its unit to its id, where it outlasts a dropped row.

    `read` holds the units as they were read, before the task dropped any.
    """
    ids = encode(column)
    refuse_missing(column, ids, "Give every row an id.")
    units, size = observed.units, len(ids)
    row = units.positions
    shares: dict[str, Ints] = {
        name: (read.n[row] if name in LEFT_OUT else units.n) * n for name, n in units.facts.items()
    }
    if "unanswered" in observed.facts.keys() - shares.keys() and observed.tally is not None:
        shares["unanswered"] = units.n * (observed.tally.pred < 0)
    facts = {name: add_at(row, share, size) for name, share in shares.items()}
    return observed.with_units(lambda units: replace(units, facts={})), SeenIds(ids.tolist(), facts)


def first_sightings(
    observed: Observed, seen_ids: SeenIds, seen: Mapping[Label, int]
) -> tuple[Observed, SeenIds, dict[Label, int]]:
    """Leave out the rows whose ids have come before, and refuse an id that comes with another truth.

    `seen` maps the spelling of each earlier id to a checksum of its truth. The result holds the new rows,
    numbered on from the earlier ones, their ids, and their entries for `seen`.
    """
    checksums = _checksums(observed, len(seen_ids.ids)).tolist()
    new: dict[Label, int] = {}
    fresh = np.ones(len(checksums), dtype=bool)
    clashes = []
    for row, (name, checksum) in enumerate(zip(seen_ids.ids, checksums, strict=True)):
        spelling = str(name) if type(name) is int else id_text(name)
        earlier = seen.get(spelling, new.get(spelling))
        if earlier is None:
            new[spelling] = checksum
        else:
            fresh[row] = False
            if earlier != checksum and _DROPPED not in (earlier, checksum):
                clashes.append(name)
    if clashes:
        raise InputError(
            f"The id {quoted(clashes[0])} comes twice, with different truths "
            f"({counted(len(clashes), 'such row')}).\n"
            "An id names one row of the whole data set, not a place in a batch."
        )
    if not fresh.all():
        observed, seen_ids = _only(fresh, observed, seen_ids)
    place = np.cumsum(fresh) + (len(seen) - 1)
    observed = observed.with_units(lambda u: replace(u, row=place[u.positions]))
    return observed, seen_ids, new


def _only(fresh: Bools, observed: Observed, seen_ids: SeenIds) -> tuple[Observed, SeenIds]:
    """Keep some rows, and count the facts again over those."""
    facts = dict(observed.facts)
    for name, shares in seen_ids.facts.items():
        facts[name] = int(shares[fresh].sum())
        if not facts[name] and name in (*LEFT_OUT, "unanswered"):
            del facts[name]
    observed = replace(observed, facts=facts)
    ids = [name for name, kept in zip(seen_ids.ids, fresh.tolist(), strict=True) if kept]
    seen_ids = SeenIds(ids, {name: shares[fresh] for name, shares in seen_ids.facts.items()})
    return observed.where(lambda units: fresh[units.positions]), seen_ids


def _checksums(observed: Observed, size: int) -> Ints:
    """A number for the truth of each row. It holds within this process only, so it is never stored."""
    if (tally := observed.tally) is not None:
        hashes = np.append(_hashes(tally.classes), 0)
        sums = add_at(tally.kind, hashes[tally.true] * tally.amount, len(tally.units))
    else:
        scored = observed.scored_rows
        if isinstance(scored.truth, Coded):
            codes, labels = scored.truth.dense()
            sums = _hashes(labels)[codes]
        else:
            sums = scored.truth @ _hashes(scored.columns or ())
    checksums = np.full(size, _DROPPED)
    checksums[observed.units.positions] = np.where(observed.units.n > 0, sums, _DROPPED)
    return checksums


def _hashes(labels: Sequence[Label]) -> Ints:
    # A small integer is its own hash, so {1, 4} and {2, 3} would have one sum.
    texts = (hex(label) if isinstance(label, int) else label for label in labels)
    return np.fromiter(map(hash, texts), np.int64, len(labels))
