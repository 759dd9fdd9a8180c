"""HTML: a fragment for notebooks, and a whole page that needs no network."""

import json
from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from fmeasure.core.errors import printable
from fmeasure.render.blocks import Block, Paragraph, Table, figure
from fmeasure.render.drawing import as_svg
from fmeasure.render.plots import Plot, Slider

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
_PARAGRAPHS = {
    "title": '<p class="title">{}</p>',
    "answer": '<p class="answer"><strong>{}</strong></p>',
    "text": "<p>{}</p>",
    "note": '<p class="note">{}</p>',
    "small": '<p class="small"><small>{}</small></p>',
}


def as_fragment(blocks: Iterable[Block]) -> str:
    """Paragraphs and tables that need no style sheet."""
    # The classes stop a notebook's MathJax from typesetting labels.
    return f'<div class="fmeasure tex2jax_ignore mathjax_ignore">{"".join(map(_element, blocks))}</div>'


def as_page(blocks: Sequence[Block], plots: Iterable[Plot], slider: Slider | None) -> str:
    """One file: the answer and the notes first, then the tables, the slider and the plots."""

    def elements(role: str) -> str:
        return "".join(_element(block) for block in blocks if _role(block) == role)

    titles = (block.text for block in blocks if isinstance(block, Paragraph) and block.role == "title")
    body = [
        *map(elements, ("title", "answer", "note", "text")),
        _slider(slider) if slider else "",
        f'<div class="plots">{"".join(map(_picture, plots))}</div>',
        elements("small"),
    ]
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    title = _escaped(next(titles, "fmeasure"))
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,"><title>{title}</title><style>{style}</style></head>
<body><main>{"".join(body)}</main>
<script>{script}</script></body></html>
"""


def _escaped(text: str) -> str:
    return escape(printable(text))


def _role(block: Block) -> str:
    return block.role if isinstance(block, Paragraph) else "text"


def _element(block: Block) -> str:
    if isinstance(block, Paragraph):
        return _PARAGRAPHS[block.role].format(_escaped(block.text))
    caption = f"<caption>{_escaped(block.caption)}</caption>" if block.caption else ""
    parts = (("thead", "th", [block.header]), ("tbody", "td", block.rows), ("tfoot", "td", block.totals))
    body = "".join(
        f"<{part}>{''.join(_row(block, tag, row) for row in rows)}</{part}>"
        for part, tag, rows in parts
        if rows
    )
    return f'<div class="table"><table>{caption}{body}</table></div>'


def _row(table: Table, tag: str, cells: Sequence[str]) -> str:
    left = ' style="text-align:left"'
    tagged = (f"<{tag}{left * (i < table.names)}>{_escaped(cell)}</{tag}>" for i, cell in enumerate(cells))
    return f"<tr>{''.join(tagged)}</tr>"


def _picture(plot: Plot) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(as_svg(plot)).decode()}"
    return f'<img alt="{_escaped(plot.title)}" src="{source}">'


def _slider(slider: Slider) -> str:
    """The control, an empty output for each measure, and the figures that the script fills them with."""
    figures = [[figure(value) for value in values.tolist()] for values in slider.measures.values()]
    # Thresholds stand in full, because a rounded one may no longer flag the rows at it.
    stops = list(zip(map(repr, slider.thresholds.tolist()), *figures, strict=True))
    outputs = "".join(
        f'<div><dt>{name}</dt><dd data-measure="{name}"></dd></div>'
        for name in map(_escaped, ["threshold", *slider.measures])
    )
    return (
        f'<section class="slider"><label for="threshold">{_escaped(slider.label)}</label>'
        f'<input id="threshold" type="range" min="0" max="{len(stops) - 1}" value="{slider.start}">'
        f'<dl>{outputs}</dl><script type="application/json" id="stops">{json.dumps(stops)}</script></section>'
    )
