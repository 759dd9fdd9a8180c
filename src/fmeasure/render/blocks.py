"""A result as paragraphs and tables of plain text, and those as terminal text or Markdown.

Each result lays itself out once. Only the renderers escape, so users' text stays text in every format.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Literal

from fmeasure.core.errors import printable

_WIDTH = 110


@dataclass(frozen=True)
class Paragraph:
    """An "answer" is what the reader came for; "small" is fine print."""

    text: str
    role: Literal["title", "answer", "text", "note", "small"] = "text"


@dataclass(frozen=True)
class Table:
    """The first `names` columns hold words, and the rest figures. `totals` are rows that stay at the foot."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    totals: Sequence[Sequence[str]] = ()
    names: int = 1
    caption: str = ""


Block = Paragraph | Table


def figure(value: float | None, *, signed: bool = False) -> str:
    """A measure's value as tables show it. It gets more digits where three would look perfect or nil."""
    if value is None or value != value:
        return "n/a"
    sign = "+" if signed else ""
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:{sign},.0f}"
    digits = 3 - (abs(value) >= 10) - (abs(value) >= 100)
    while digits < 6 and round(abs(value), digits) in (0, 1) and 1e-6 < abs(value) < 1 - 1e-6:
        digits += 1
    return f"{value:{sign}.{digits}f}"


def span(low: float | None, high: float | None, *, signed: bool = False) -> str:
    """An interval as tables show it."""
    if low is None or high is None or low != low:
        return ""
    joint = " to " if signed or low < 0 else "-"
    if not signed and 0 <= low <= high - 0.01 and high <= 1:
        return f"{low:.3f}-{high:.3f}"
    return figure(low, signed=signed) + joint + figure(high, signed=signed)


def as_text(blocks: Iterable[Block]) -> str:
    return _joined(blocks, _text_block)


def as_markdown(blocks: Iterable[Block]) -> str:
    return _joined(blocks, _markdown_block)


def _joined(blocks: Iterable[Block], render: Callable[[Block], str]) -> str:
    text, in_notes = "", False
    for block in blocks:
        is_note = isinstance(block, Paragraph) and block.role == "note"
        text += ("\n" if is_note and in_notes else "\n\n" if text else "") + render(block)
        in_notes = is_note
    return text


def _text_block(block: Block) -> str:
    if isinstance(block, Paragraph):
        text = printable(block.text)
        if block.role in ("title", "small"):
            return text
        first, rest = ("- ", "  ") if block.role == "note" else ("", "")
        return fill(
            text,
            _WIDTH,
            initial_indent=first,
            subsequent_indent=rest,
            break_long_words=False,
            break_on_hyphens=False,
        )
    rows = [[printable(cell) for cell in row] for row in (block.header, *block.rows, *block.totals)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            cell + gap if i < block.names else gap + cell
            for i, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        lines.append("   ".join(cells).rstrip())
    if block.rows and block.totals:
        lines.insert(1 + len(block.rows), "-" * max(map(_width, lines)))
    return "\n".join([printable(block.caption)] * bool(block.caption) + lines)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


# An underscore inside a word is no emphasis, and measures are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+]\s|(?<=\w):(?=//)|(?<=www)\.")


def _escaped(text: str) -> str:
    # A zero-width joiner keeps "@name" in a pull request from notifying anyone.
    return re.sub(r"@(?=[A-Za-z])", "@&zwj;", _MARKUP.sub(r"\\\g<0>", printable(text)))


def _markdown_block(block: Block) -> str:
    if isinstance(block, Paragraph):
        forms = {"title": "### {}", "answer": "**{}**", "note": "- {}", "small": "<sub>{}</sub>"}
        return forms.get(block.role, "{}").format(_escaped(block.text))
    rows = [[_escaped(cell) for cell in row] for row in (block.header, *block.rows)]
    rows += [[f"**{_escaped(row[0])}**", *map(_escaped, row[1:])] for row in block.totals]
    rows.insert(1, [":--" if i < block.names else "--:" for i in range(len(block.header))])
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"{_escaped(block.caption)}\n\n{table}" if block.caption else table
