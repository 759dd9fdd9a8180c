"""TREC files: qrels (`query 0 document relevance`) and runs (`query Q0 document rank score tag`)."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fmeasure.core.errors import InputError, counted, quoted
from fmeasure.core.types import Array, Bools
from fmeasure.inputs.retrieval.fields import Fields, Lines, number
from fmeasure.inputs.retrieval.listing import Hashed, Listing, Place, numbered
from fmeasure.inputs.tables.text import lines as text_lines
from fmeasure.kernels.runtime import in_threads

MAX_ID_BYTES = 4096

_PIECE = 1 << 20
"""Bytes whose temporary arrays stay in the processor's cache."""
_LINE_END = re.compile(rb"[\r\n]|\Z")
_QUOTED = re.compile(rb'"(?<!\S")([^"\s]+)"(?!\S)')
_ORDER = "Pass the judgements (qrels) first, and then each run."


class Format(NamedTuple):
    """The names of a line's fields, and which of them is the number to read."""

    noun: str
    names: tuple[str, ...]
    value: int


QRELS = Format("qrels", ("query", "0", "document", "relevance"), 3)
RUN = Format("run", ("query", "Q0", "document", "rank", "score", "tag"), 4)


@dataclass(frozen=True, eq=False)
class TrecFile:
    """One file or its shards, each as a path to plain UTF-8 and the name that messages use."""

    name: str
    shards: Sequence[tuple[str, str]]

    def judgements(self) -> Listing:
        return _read(self.shards, QRELS, self.name)

    def run(self) -> Listing:
        return _read(self.shards, RUN, self.name)


def _read(files: Sequence[tuple[str, str]], form: Format, name: str) -> Listing:
    texts = [_text(*file) for file in files]
    data = b"\n".join(texts)
    place = partial(_place, data, [shown for _, shown in files], [len(text) + 1 for text in texts])
    cuts = [-1]
    while cuts[-1] < len(data):
        cuts.append(_LINE_END.search(data, min(cuts[-1] + _PIECE, len(data))).start())  # type: ignore[union-attr]
    pieces = list(pairwise(cuts))
    parts = in_threads(partial(_read_piece, data, form, place), pieces)
    if fault := next((part for part in parts if isinstance(part, InputError)), None):
        raise fault
    keys, query_starts, query_ends, repeats, starts, ends, hashes, values = map(
        np.concatenate,
        zip(*parts, strict=True),
    )
    if not len(values):
        raise InputError(f"There is nothing to score: {name} has no {form.noun} lines.")
    firsts, codes = numbered(keys)
    queries, query = Fields(data, query_starts, query_ends).take(firsts).tolist(), codes.repeat(repeats)
    return Hashed.of(
        name, queries, query, Fields(data, starts, ends), hashes, values, lambda row: place(starts[row])
    )


def _text(local: str, name: str) -> bytes:
    data = Path(local).read_bytes()
    if not data.isascii() or b"\0" in data:
        # Files that were joined end to end may each have brought a byte-order mark.
        data = unicodedata.normalize("NFC", "".join(text_lines(local, name)).replace("\ufeff", "")).encode()
    # R and spreadsheets put quotes around text, and then no id would match.
    return _QUOTED.sub(rb"\1", data) if b'"' in data else data


def _place(data: bytes, names: Sequence[str], sizes: Sequence[int], offset: int) -> str:
    """The file and line of a byte."""
    starts = [0, *accumulate(sizes)]
    shard = int(np.searchsorted(starts, offset, side="right")) - 1
    feeds, returns, both = (data.count(end, starts[shard], offset) for end in (b"\n", b"\r", b"\r\n"))
    return f"{names[shard]}, line {1 + feeds + returns - both}"


def _read_piece(
    data: bytes, form: Format, place: Place, between: tuple[int, int]
) -> tuple[Array, ...] | InputError:
    """The columns of the lines between two line ends; for queries, of each run of lines that share one.

    A fault is returned, so that the first in the file is the one reported whichever thread is ahead.
    """
    before, end = between
    lines = Lines.of(memoryview(data)[before + 1 : end])

    def fault(bad: Bools, problem: Callable[[list[str]], str]) -> InputError:
        row = int(bad.argmax())
        return InputError(place(before + lines.field(0).starts[row]) + problem(lines.line(row)))

    if (bad := _misshapen(lines, form)).any():
        return fault(bad, partial(_wrong_shape, form))
    query, document, values = lines.field(0), lines.field(2), lines.field(form.value).numbers()
    if (bad := np.isnan(values) if form is RUN else ~np.isfinite(values)).any():
        return fault(bad, partial(_not_a_number, form))
    if (bad := np.maximum(query.ends - query.starts, document.ends - document.starts) > MAX_ID_BYTES).any():
        return fault(bad, lambda _: f" has an id that is longer than the limit of {MAX_ID_BYTES:,} bytes.")
    keys = query.hashes()
    heads = np.flatnonzero(np.append(len(keys) > 0, keys[1:] != keys[:-1]))
    query = query.take(heads)
    return (
        keys[heads], query.starts + before, query.ends + before, np.diff(heads, append=len(keys)),
        document.starts + before, document.ends + before, document.hashes(), values,
    )  # fmt: skip


def _misshapen(lines: Lines, form: Format) -> Bools:
    """Lines with too few fields, or with more that are no harmless remark at the end."""
    width = len(form.names)
    bad = lines.widths < width
    if (longer := lines.widths > width).any():
        long = lines.where(longer)
        remark = long.field(width).initials() == ord("#")
        if form is RUN:
            # An id with a space shifts the rank; a lost line end puts a second Q0 behind the tag.
            shifted = np.isnan(long.field(3).numbers())
            own, *later = (long.fields.take(long.firsts + np.minimum(n, long.widths - 1)) for n in (1, 6, 7))
            joined = (long.widths > 10) & (own.hashes() == [field.hashes() for field in later]).any(axis=0)
            remark = ~(shifted | joined)
        bad[longer] = ~remark
    return bad


def _wrong_shape(form: Format, fields: list[str]) -> str:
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


def _not_a_number(form: Format, fields: list[str]) -> str:
    return (
        f": the {form.names[form.value]} is {quoted(fields[form.value])}, which is not a "
        f"{'' if form is RUN else 'finite '}number.\nFix that line. A TREC {form.noun} line is "
        f'"{" ".join(form.names)}", and a comment starts with #.'
    )
