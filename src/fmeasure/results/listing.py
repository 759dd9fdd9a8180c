"""The mistakes that the page of a report holds.

A page is passed on, so it holds none of the user's other columns unless they are named.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fmeasure.core.errors import InputError, counted, listed, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.rankings import ordinals
from fmeasure.core.types import Ints
from fmeasure.kernels.grouping import distinct, in_runs
from fmeasure.render.interactive import Listing
from fmeasure.results.mistakes import Mistakes
from fmeasure.results.page_cells import page_cells

_MOST = 2_000
_IMPERSONAL = ("row", "true", "pred", "outcome", "count", "score")

Relisting = Callable[..., Mistakes]
"""Reads a result's rows again and lists their mistakes. It takes further keywords of `errors`."""

SlicesOf = Callable[[Ints], Sequence[Sequence[str]]]
"""Gives the slices that each of some rows lies in."""


def report_listing(
    relist: Relisting | None, evidence: Evidence, show: Sequence[str], slices: SlicesOf | None = None
) -> Listing | None:
    """The mistakes behind some evidence, with only the named ones of the user's columns."""
    mistakes = _read_again(relist, evidence) if relist and evidence.tally is not None else None
    if mistakes is None:
        why = "This page holds no rows, because they could not be read again as they were scored."
        return Listing((), (), {}, why) if relist and evidence.tally is not None else None
    held = mistakes.some(_spread(mistakes))
    every = held.columns if show else held.own_columns(slice(None))
    if unknown := [name for name in show if name not in every]:
        raise InputError(
            f"{option('show')} names {listed(unknown)}, but the columns are {listed(every, 30)}."
        )
    own = [name for name in _IMPERSONAL if name in held.own_columns(slice(0))]
    columns = page_cells(every, list(dict.fromkeys([*own, *show])))
    total = counted(mistakes.total, "mistake")
    some = f"all {total}" if mistakes.total > 1 else "the one mistake"
    if len(held) < mistakes.total:
        first = "first" if held.scores is None else "most confident"
        some = f"{len(held):,} of {total}: the {first} of each kind and group"
    names = [*columns, *["group"] * (held.cells.units.group is not None), *["slice"] * bool(slices)]
    statement = f"This page holds {some}. Of each, only: {', '.join(names)}. Rows are numbered from 0."
    listing = held.listing(columns, statement if mistakes.total else "There are none.")
    if slices is None:
        return listing
    rows = held.cells.units.positions[held.cells.kind]
    return replace(listing, facets={"slice": slices(rows), **listing.facets})


def _read_again(relist: Relisting, evidence: Evidence) -> Mistakes | None:
    """The mistakes, unless the input is gone or no longer gives the same counts."""
    try:
        mistakes = relist()
    except (InputError, OSError):
        return None
    then, now = (np.array(own.counts[:3]) for own in (evidence, mistakes.evidence))
    same = mistakes.evidence.classes == evidence.classes and then.shape == now.shape
    return mistakes if same and np.allclose(then, now, rtol=1e-9, atol=0) else None


def _spread(mistakes: Mistakes) -> Ints:
    """Take turns among the confusions and groups, so that a rare one is not crowded out."""
    cells = mistakes.cells
    if len(mistakes) <= _MOST:
        return np.arange(len(mistakes))
    kinds, kind = distinct([cells.true, cells.pred, cells.units.group_codes[cells.kind]])
    order = in_runs(kind, len(kinds[0]))
    turn = ordinals(kind[order])
    early = np.flatnonzero(turn <= _MOST)
    return np.sort(order[early[np.lexsort((order[early], turn[early]))[:_MOST]]])
