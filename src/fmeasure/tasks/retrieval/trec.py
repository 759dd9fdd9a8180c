"""TREC files: qrels (`query 0 document relevance`) and runs (`query Q0 document rank score tag`)."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.types import Array, Bools, Floats, Ints
from fmeasure.files.fields import Lines, Text, number, numbers
from fmeasure.inputs.packed_text import Fields
from fmeasure.kernels.runtime import in_threads
from fmeasure.tasks.retrieval.identifiers import may_need_spelling, spelled_fields
from fmeasure.tasks.retrieval.listing import Entries, Hashed, Listing, Side, numbered

MAX_ID_BYTES = 4096

_PIECE = 1 << 20
"""Bytes whose temporary arrays stay in the processor's cache."""
_ORDER = "Pass the judgements (qrels) first, and then each run."


class LineLayout(NamedTuple):
    """The names of a line's fields, and which of them is the number to read."""

    noun: str
    names: tuple[str, ...]
    value: int


QRELS = LineLayout("qrels", ("query", "0", "document", "relevance"), 3)
RUN = LineLayout("run", ("query", "Q0", "document", "rank", "score", "tag"), 4)


@dataclass(frozen=True, eq=False)
class TrecFile:
    """Offers what a `LongTable` does, but has no columns to choose among."""

    text: Text
    keep_first: bool = False

    @property
    def name(self) -> str:
        return self.text.name

    def judgements(self, column: object, *, alone: bool) -> Listing:
        return _read(self.text, QRELS)

    def run(self, column: object, side: Side, scores: object = None) -> Listing:
        if column is not None:
            raise InputError(
                f"{self.name} is a TREC run, which has no column {quoted(column)} and is ranked by its "
                f"scores. Leave out {option(side)}."
            )
        return _read(self.text, RUN, keep_first=self.keep_first)


def is_trec_line(line: str) -> bool:
    """Whether a line could be of either kind of file: both have a number in the fourth of their fields."""
    words = line.replace('"', "").split(maxsplit=4)
    return len(words) >= 4 and not re.search("[,;]", words[0]) and not np.isnan(number(words[3]))


def _read(text: Text, form: LineLayout, *, keep_first: bool = False) -> Listing:
    """Cut the file at line ends, read the pieces on threads, and put them together."""
    data, cuts = text.data, [-1]
    while cuts[-1] < len(data):
        end = data.find(b"\n", cuts[-1] + _PIECE)
        cuts.append(len(data) if end < 0 else end)
    parts = in_threads(partial(_read_piece, text, form), list(pairwise(cuts)))
    if fault := next((part for part in parts if isinstance(part, InputError)), None):
        raise fault
    rows = _Piece(*map(np.concatenate, zip(*parts, strict=True)))
    if not len(rows.values):
        raise InputError(f"There is nothing to score: {text.name} has no {form.noun} lines.")
    queries, documents = (
        Fields(data, rows.query_starts, rows.query_ends),
        Fields(data, rows.starts, rows.ends),
    )
    queries = _respelled(queries, rows.query_hashes, may_need_spelling(queries))
    documents = _respelled(documents, rows.hashes, rows.unspelled)
    firsts, codes = numbered(rows.query_hashes)
    query = codes.repeat(rows.repeats)
    entries = Entries(query, rows.values, lambda row: text.place(rows.starts[row]), keep_first)
    return Hashed.of(text.name, queries.take(firsts).tolist(), entries, documents, rows.hashes)


def _respelled(ids: Fields, hashes: Array, chosen: Bools) -> Fields:
    """The ids with the chosen ones respelled. Their hashes are corrected in place."""
    if chosen.any():
        ids = spelled_fields(ids, chosen)
        hashes[chosen] = ids.take(chosen).hashes()
    return ids


class _Piece(NamedTuple):
    """What some lines hold, as offsets into the file.

    The first four fields have an entry for each stretch of lines with the same query: where that stands, and
    for how many lines it `repeats`. The others have one for each line, about its document and its number.
    """

    query_hashes: Array
    query_starts: Ints
    query_ends: Ints
    repeats: Ints
    starts: Ints
    ends: Ints
    hashes: Array
    unspelled: Bools
    values: Floats


def _read_piece(text: Text, form: LineLayout, between: tuple[int, int]) -> _Piece | InputError:
    """Read the lines between two line ends.

    A fault is returned, so that the first in the file is the one reported whichever thread is ahead.
    """
    before, end = between
    lines = Lines.of(memoryview(text.data)[before + 1 : end]).records()

    def fault(bad: Bools, problem: Callable[[list[str]], str]) -> InputError:
        row = int(bad.argmax())
        return InputError(text.place(before + lines.field(0).starts[row]) + problem(lines.line(row)))

    if (bad := _misshapen(lines, form)).any():
        return fault(bad, partial(_wrong_shape, form))
    query, document, values = lines.field(0), lines.field(2), numbers(lines.field(form.value))
    if (bad := np.isnan(values) if form is RUN else ~np.isfinite(values)).any():
        return fault(bad, partial(_not_a_number, form))
    if (bad := np.maximum(query.sizes, document.sizes) > MAX_ID_BYTES).any():
        return fault(bad, lambda _: f" has an id that is longer than the limit of {MAX_ID_BYTES:,} bytes.")
    keys = query.hashes()
    heads = np.flatnonzero(np.append(len(keys) > 0, keys[1:] != keys[:-1]))
    query = query.take(heads)
    return _Piece(
        query_hashes=keys[heads],
        query_starts=query.starts + before,
        query_ends=query.ends + before,
        repeats=np.diff(heads, append=len(keys)),
        starts=document.starts + before,
        ends=document.ends + before,
        hashes=document.hashes(),
        unspelled=may_need_spelling(document),
        values=values,
    )


def _misshapen(lines: Lines, form: LineLayout) -> Bools:
    """Lines with too few fields, or with more that are no harmless remark at the end."""
    width = len(form.names)
    bad = lines.widths < width
    if (longer := lines.widths > width).any():
        long = lines.where(longer)
        remark = long.field(width).initials() == ord("#")
        if form is RUN:
            # An id with a space shifts the rank; a lost line end puts a second Q0 behind the tag.
            shifted = np.isnan(numbers(long.field(3)))
            own, *later = map(long.field_or_last, (1, 6, 7))
            joined = (long.widths > 10) & (own.hashes() == [field.hashes() for field in later]).any(axis=0)
            remark = ~(shifted | joined)
        bad[longer] = ~remark
    return bad


def _wrong_shape(form: LineLayout, fields: list[str]) -> str:
    line = quoted(" ".join(fields), most=100)
    if form is QRELS and len(fields) >= 6 and not np.isnan([number(fields[3]), number(fields[4])]).any():
        return f" is a line of a run, not of judgements: {line}.\nThe files may be swapped. {_ORDER}"
    if form is RUN and len(fields) == 4 and not np.isnan(number(fields[3])) and fields[1] in ("0", "Q0"):
        return f" is a line of judgements, not of a run: {line}.\nThe files may be swapped. {_ORDER}"
    size = counted(len(fields), "field") if len(fields) < 20 else "20 or more fields"
    return (
        f" has {size}, not {len(form.names)}: {line}.\nA TREC {form.noun} line is "
        f'"{" ".join(form.names)}", with no spaces within an id. A comment starts with #.'
    )


def _not_a_number(form: LineLayout, fields: list[str]) -> str:
    return (
        f": the {form.names[form.value]} is {quoted(fields[form.value])}, which is not a "
        f"{'' if form is RUN else 'finite '}number.\nFix that line. A TREC {form.noun} line is "
        f'"{" ".join(form.names)}", and a comment starts with #.'
    )
