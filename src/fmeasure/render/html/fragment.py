"""Paragraphs and tables as HTML that needs no style sheet."""

from collections.abc import Iterable, Sequence
from html import escape

from fmeasure.core.errors import printable
from fmeasure.render.blocks import Block, Paragraph, Table

_PARAGRAPHS = {
    "title": '<p class="title">{}</p>',
    "answer": '<p class="answer"><strong>{}</strong></p>',
    "text": "<p>{}</p>",
    "note": '<p class="note">{}</p>',
    "small": '<p class="small"><small>{}</small></p>',
}


def text(plain: str) -> str:
    return escape(printable(plain))


def fragment(blocks: Iterable[Block]) -> str:
    # The classes stop a notebook's MathJax from typesetting labels.
    return f'<div class="fmeasure tex2jax_ignore mathjax_ignore">{"".join(map(element, blocks))}</div>'


def element(block: Block) -> str:
    if isinstance(block, Paragraph):
        return _PARAGRAPHS[block.role].format(text(block.text))
    caption = f"<caption>{text(block.caption)}</caption>" if block.caption else ""
    parts = (("thead", "th", [block.header]), ("tbody", "td", block.rows), ("tfoot", "td", block.totals))
    body = "".join(
        f"<{part}>{''.join(_row(block, tag, row) for row in rows)}</{part}>"
        for part, tag, rows in parts
        if rows
    )
    return f'<div class="table"><table>{caption}{body}</table></div>'


def _row(table: Table, tag: str, cells: Sequence[str]) -> str:
    left = ' style="text-align:left"'
    tagged = (f"<{tag}{left * (i < table.names)}>{text(cell)}</{tag}>" for i, cell in enumerate(cells))
    return f"<tr>{''.join(tagged)}</tr>"
