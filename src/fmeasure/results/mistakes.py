"""The answer of `errors`, and the list of mistakes on a page.

A report's page is passed on, so it holds none of the user's other columns unless they are named.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import isfinite
from numbers import Real

import numpy as np

from fmeasure.arrays.labels import values_at
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, listed, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.rankings import ordinals
from fmeasure.core.tally import Outcome, Tally
from fmeasure.core.types import Floats, Ints
from fmeasure.inputs.rows import Rows
from fmeasure.kernels.grouping import distinct, in_runs
from fmeasure.render.blocks import Block, Paragraph, Table
from fmeasure.render.interactive import Cell, Listing, Marked, PageExtras
from fmeasure.render.long_table import as_csv, free_headers
from fmeasure.results.provenance import Provenance
from fmeasure.results.report_layout import class_name, group_name, title
from fmeasure.results.result import Result
from fmeasure.results.schema import json_value

FORMAT = 1
_CHANGES = {None: "", "broken": " that the new model broke", "fixed": " that the new model fixed"}
_OUTCOMES = [outcome.name.lower().replace("_", " ") for outcome in Outcome]
_SHOWN, _CELL_WIDTH = 50, 60
_MOST_ON_A_PAGE, _MOST_ON_A_REPORT = 10_000, 2_000
_PIECE = 200_000
"""So many mistakes are turned into CSV at a time."""
_IMPERSONAL = ("row", "true", "pred", "outcome", "count", "score")

Relisting = Callable[..., "Mistakes"]
"""Reads a result's rows again and lists their mistakes. It takes further keywords of `errors`."""

SlicesOf = Callable[[Ints], Sequence[Sequence[str]]]
"""Gives the slices that each of some rows lies in."""


@dataclass(frozen=True, eq=False, repr=False)
class Mistakes(Result):
    """A record for each mistake: its row from 0, its classes, its score and the user's other columns.

    `mistakes["row"]` is one column as a list, and iterating gives the records. `total` counts them before
    any limit. `change` is "broken" or "fixed" where they are those that a baseline does not share.
    """

    provenance: Provenance
    evidence: Evidence
    rows: Rows
    cells: Tally
    scores: Floats | None
    total: int
    change: str | None
    limit: int | None
    occurrences: int | None
    """If rows came with counts: the sum of those of all mistakes, before any limit."""

    def __len__(self) -> int:
        return len(self.cells.kind)

    def __iter__(self) -> Iterator[dict[str, object]]:
        return iter(self.records())

    def __getitem__(self, name: str) -> list[object]:
        return self.columns[name]

    @property
    def notes(self) -> list[str]:
        """What happened to the input, such as rows that were dropped."""
        return self.provenance.notes(self.evidence)

    @cached_property
    def columns(self) -> dict[str, list[object]]:
        return self._columns(slice(None))

    def some(self, chosen: Ints) -> "Mistakes":
        """Only the mistakes at these places."""
        scores = None if self.scores is None else self.scores[chosen]
        return replace(self, cells=self.cells.cells(chosen), scores=scores)

    def own_columns(self, part: slice) -> dict[str, list[object]]:
        """Some of the mistakes, without the user's other columns."""
        cells, traits = self.cells.cells(part), self.evidence.traits
        rows, classes = cells.units.positions[cells.kind], (*cells.classes, None)
        columns: dict[str, list[object]] = {"row": rows.tolist()}
        if self.rows.ids is not None:
            columns["id"] = values_at(self.rows.ids, rows)
        if traits.has_classes:
            columns |= {side: Coded(getattr(cells, side), classes).tolist() for side in ("true", "pred")}
        read = getattr(self.provenance.task, "normalize", None) and self.rows.predictions
        if (self.evidence.strays or read) and traits.exclusive:
            answers = self.rows.predictions[0 if self.change == "fixed" else -1]
            columns["answer"] = values_at(answers, rows)
        if not traits.exclusive:
            columns["outcome"] = Coded(cells.outcome, _OUTCOMES).tolist()
        if self.occurrences is not None:
            columns["count"] = cells.units.n[cells.kind].tolist()
        if self.scores is not None and "score" not in cells.detail:
            columns["score"] = self.scores[part].tolist()
        return columns | {name: values.tolist() for name, values in cells.detail.items()}

    def _columns(self, part: slice, *, drops_copies: bool = True) -> dict[str, list[object]]:
        """Some of the mistakes: our own columns, and then the user's, but for those that only copy ours."""
        cells, columns = self.cells.cells(part), self.own_columns(part)
        theirs = self.rows.other_cells(cells.units.positions[cells.kind])
        by = self.provenance.source.by
        if cells.units.group is not None and len(by) == 1:
            theirs = {by[0]: cells.units.group.take(cells.kind).tolist()} | theirs
        if drops_copies:
            theirs = {name: values for name, values in theirs.items() if columns.get(name) != values}
        headers = free_headers(theirs, columns, "{} (input)")
        return columns | {headers[name]: values for name, values in theirs.items()}

    def records(self) -> list[dict[str, object]]:
        return [
            dict(zip(self.columns, values, strict=True))
            for values in zip(*self.columns.values(), strict=True)
        ]

    def table(self) -> dict[str, list[object]]:
        return self.columns

    def csv_pieces(self) -> Iterator[str]:
        # A file's other columns are read again for each piece, so there are few pieces.
        size = max(_PIECE, len(self) // 16 + 1)
        for start in range(0, max(len(self), 1), size):
            # Whether a column is a copy cannot be told from one piece of several.
            columns = self._columns(slice(start, start + size), drops_copies=len(self) <= size)
            yield as_csv(columns, header=not start)

    def to_dict(self) -> dict[str, object]:
        records = json_value(self.records())
        heading = self.provenance.heading(self.evidence)
        return {"format": FORMAT, **heading, "total": self.total, "errors": records, "notes": self.notes}

    def blocks(self) -> list[Block]:
        shown = min(len(self), self.limit or _SHOWN)
        text = self.in_words + ", the most confident first" * self.by_confidence
        text += f"; these are the first {shown:,}" * (shown < self.total)
        columns = self._columns(slice(shown)) if shown else {}
        rows = [list(map(_short, values)) for values in zip(*columns.values(), strict=True)]
        return self._around(text, *[Table(list(columns), rows, names=len(columns))] * bool(shown))

    def page_blocks(self) -> list[Block]:
        return self._around(self.in_words)

    @property
    def in_words(self) -> str:
        """How many there are, before any limit."""
        text = counted(self.total, "item" if self.cells.hits.any() else "mistake") + _CHANGES[self.change]
        return text if self.occurrences in (None, self.total) else f"{text} ({self.occurrences:,} by count)"

    @property
    def by_confidence(self) -> bool:
        """Whether the most confident come first."""
        return self.scores is not None and self.total > 1

    def _around(self, answer: str, *tables: Table) -> list[Block]:
        heading = title(self.provenance.heading(self.evidence))
        notes = (Paragraph(note, "note") for note in self.notes)
        return [heading, Paragraph(answer + ".", "answer"), *tables, *notes]

    def page_extras(self, show: Sequence[str]) -> PageExtras:
        held = self.some(np.arange(min(len(self), self.limit or _MOST_ON_A_PAGE)))
        some = "all of them" if len(held) == self.total else f"the first {len(held):,}"
        statement = f"This page holds {some}, with all their columns. Rows are numbered from 0."
        statement += " Until you sort them, the most confident come first." * self.by_confidence
        return PageExtras(listing=held.listing(_page_cells(held.columns, list(held.columns)), statement))

    def listing(self, columns: Mapping[str, Sequence[Cell]], statement: str) -> Listing:
        """Some columns for a page, which filters them by class, outcome and group."""
        cells, own, facets = self.cells, self.own_columns(slice(None)), {}
        if self.evidence.traits.has_classes:
            true, pred = (list(map(class_name, own[side])) for side in ("true", "pred"))
            sides = zip(own["true"], own["pred"], strict=True)
            facets["class"] = [[str(label) for label in pair if label is not None] for pair in sides]
            # The matrix counts an error within the right class as a miss and as an invention.
            within = [[class_name(None)] * (a == b) for a, b in zip(true, pred, strict=True)]
            facets["truth"] = [[name, *more] for name, more in zip(true, within, strict=True)]
            facets["prediction"] = [[name, *more] for name, more in zip(pred, within, strict=True)]
        if "outcome" in own:
            facets["outcome"] = [[str(outcome)] for outcome in own["outcome"]]
        if cells.units.group is not None:
            groups = cells.units.group.take(cells.kind).tolist()
            facets["group"] = [[group_name(self.provenance.by(group))] for group in groups]
        return Listing(list(columns), list(columns.values()), facets, statement)


def _short(value: object) -> str:
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 3] + "..."


def report_listing(
    relist: Relisting | None, evidence: Evidence, show: Sequence[str], slices: SlicesOf | None = None
) -> Listing | None:
    """The mistakes behind some evidence, with only the named ones of the user's columns."""
    if relist is None or evidence.tally is None:
        return None
    if (mistakes := _read_again(relist, evidence)) is None:
        why = "This page holds no rows, because they could not be read again as they were scored."
        return Listing((), (), {}, why)
    held = mistakes.some(_spread(mistakes))
    every = held.columns if show else held.own_columns(slice(None))
    if unknown := [name for name in show if name not in every]:
        raise InputError(
            f"{option('show')} names {listed(unknown)}, but the columns are {listed(every, 30)}."
        )
    own = [name for name in _IMPERSONAL if name in held.own_columns(slice(0))]
    columns = _page_cells(every, list(dict.fromkeys([*own, *show])))
    total = mistakes.in_words
    some = f"all {total}" if total != "1 mistake" else "the one mistake"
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
    if len(mistakes) <= _MOST_ON_A_REPORT:
        return np.arange(len(mistakes))
    kinds, kind = distinct([cells.true, cells.pred, cells.units.group_codes[cells.kind]])
    order = in_runs(kind, len(kinds[0]))
    turn = ordinals(kind[order])
    early = np.flatnonzero(turn <= _MOST_ON_A_REPORT)
    return np.sort(order[early[np.lexsort((order[early], turn[early]))[:_MOST_ON_A_REPORT]]])


def _page_cells(columns: Mapping[str, Sequence[object]], names: Sequence[str]) -> dict[str, list[Cell]]:
    """Some columns as cells, in which each mistake's items are marked where a cell is their text."""
    records = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    return {name: [_page_cell(name, record) for record in records] for name in names}


def _page_cell(name: str, record: Mapping[str, object]) -> Cell:
    value = record[name]
    if isinstance(value, float) and isfinite(value):
        return value
    if value is None or (isinstance(value, Real) and value != value):
        return None
    if isinstance(value, int) or name.startswith(("true", "pred", "outcome")) or "true_start" not in record:
        return str(value)
    words = isinstance(value, list | tuple) and all(isinstance(word, str) for word in value)
    text = " ".join(value) if words and isinstance(value, list | tuple) else str(value)
    true, pred = (_place(text, side, record) for side in ("true", "pred"))
    if not (true or pred):
        return text
    edges = sorted({0, len(text), true.start, true.stop, pred.start, pred.stop})
    return [Marked(text[start:end], start in true, start in pred) for start, end in pairwise(edges)]


def _place(text: str, side: str, record: Mapping[str, object]) -> range:
    """The characters of an item, if its offsets find its words in the text, as tokens or as characters."""
    start, end, words = (record.get(f"{side}_{part}") for part in ("start", "end", "text"))
    if not (isinstance(start, int) and isinstance(end, int) and words):
        return range(0)
    tokens = list(re.finditer(r"\S+", text))[start:end]
    if " ".join(token[0] for token in tokens) == words:
        return range(tokens[0].start(), tokens[-1].end())
    return range(start, end) if text[start:end] == words else range(0)
