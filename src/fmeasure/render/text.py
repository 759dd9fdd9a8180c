"""Paragraphs and tables as text for a terminal, and as Markdown."""

import re
from collections.abc import Callable, Iterable
from textwrap import fill

from fmeasure.core.errors import printable
from fmeasure.render.blocks import Block, Paragraph

_WIDTH = 110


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
    """How many columns of a terminal the text takes; a Chinese character takes two."""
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
