"""HTML: a fragment for notebooks, and a whole page that needs no network.

Words and tables are written here, so they can be read without scripts. Plots, controls and the list of
mistakes go in as JSON, which the scripts in `assets` draw.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from html import escape
from importlib.resources import files
from math import isfinite
from pathlib import PurePath

import numpy as np

from fmeasure.core.errors import printable
from fmeasure.render.blocks import Block, Judged, Paragraph, Table
from fmeasure.render.interactive import Decided, PageExtras
from fmeasure.render.plots import Plot

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
_SCRIPTS = ("elements", "tables", "plots", "figures", "explorer", "mistakes", "page")
_PARAGRAPHS = {
    "title": '<p class="title">{}</p>',
    "answer": '<p class="answer"><strong>{}</strong></p>',
    "text": "<p>{}</p>",
    "note": '<p class="note">{}</p>',
    "small": '<p class="small"><small>{}</small></p>',
}
_MEANINGS = {
    "precision": "of what the model flagged, the share that was right",
    "recall": "of what it should have flagged, the share that it did",
    "f1": "precision and recall in one number, from 0 to 1, which is high only if both are",
    "interval": "the range in which the figure for all such data probably lies, given only this sample",
    "support": "how many there truly are",
    "macro": "the mean over classes, each counting alike",
    "weighted": "the mean over classes, each counting by its support",
    "micro": "worked out from the counts of all classes together",
    "samples": "the mean over rows",
    "balanced_accuracy": "the mean of the classes' recalls",
    "decided_accuracy": "the share that is right, of the rows that were not handed to a person",
    "accuracy": "the share of rows that are wholly right",
    "specificity": "of the negatives, the share that was left alone",
    "fpr": "of the negatives, the share that was flagged",
    "mcc": "the correlation of predictions and truth: 1 is perfect, and 0 is chance",
    "alerts": "how many were flagged, rightly or not",
    "defer_rate": "the share of rows that are handed to a person",
    "mean_cost": "the cost for each row",
    "roc_auc": "the chance that a positive scores higher than a negative; 0.5 is guessing",
    "average_precision": "precision, averaged over all levels of recall",
    "brier": "the mean squared error of the probabilities; less is better",
    "log_loss": "a penalty that grows steeply for confident mistakes; less is better",
    "miscalibration": "the part of brier that recalibrating would remove",
    "discrimination": "how far the scores' order lowers brier; more is better",
    "uncertainty": "the brier of always giving the base rate",
    "ece": "the mean gap between a stated probability and how often it comes true",
    "exact_match": "the share that is wholly right",
    "ndcg": "how near the top the relevant documents are; 1 is the best order",
    "reciprocal_rank": "1 divided by the rank of the first relevant document",
    "hit_rate": "the share of queries with a relevant document among the first results",
    "held out": "measured on rows that had no part in the choice, so this is what to expect",
    "tuning rows": "the rows that made the choice, whose figures tend to be too good",
    "p": "how often chance alone would give so large a difference, if there were none",
    "stratum": "a part of the rows that is sampled separately",
}
"""The field's terms in everyday words, for the page to print under the table that first uses them."""
_TERM = re.compile(rf"(?<![a-z0-9])({'|'.join(sorted(_MEANINGS, key=len, reverse=True))})(?![a-z0-9])")
_COLUMNS_OF_TERMS = ("measure", "measured on", "requirement")


def as_fragment(blocks: Iterable[Block]) -> str:
    """Paragraphs and tables that need no style sheet."""
    # The classes stop a notebook's MathJax from typesetting labels.
    return f'<div class="fmeasure tex2jax_ignore mathjax_ignore">{"".join(map(_element, blocks))}</div>'


def as_page(blocks: Sequence[Block], plots: Sequence[Plot], extras: PageExtras) -> str:
    """One file: the answer and the notes, the figures, the controls with the plots, and the mistakes."""
    blocks = _without_folders(blocks)

    def paragraphs(role: str) -> list[Paragraph]:
        return [block for block in blocks if isinstance(block, Paragraph) and block.role == role]

    titles, explorer, listing = paragraphs("title"), extras.explorer, extras.listing
    name = titles[0].text if titles else "fmeasure"
    opening = [*map(Paragraph, extras.lead), *paragraphs("answer")] or [*titles, Paragraph(name)][:1]
    figures = [block for block in blocks if isinstance(block, Table) or block.role == "text"]
    plots = [*plots, *(explorer.plots if explorer else ())]
    plotted = f"<p>{_text(extras.plotted)}</p>" * bool(extras.plotted)
    pictures = "".join(f"<figure><figcaption>{_text(plot.title)}</figcaption></figure>" for plot in plots)
    controls = _asset("controls.html") if explorer else ""
    body = [
        "<header>",
        *(_element(title) for title in titles if title.text != opening[0].text),
        f"<h1>{_text(opening[0].text)}</h1>",
        *map(_element, opening[1:]),
        "</header>",
        _section("notes", "Before you rely on this", "".join(map(_element, paragraphs("note")))),
        _section("figures", "The figures", "".join(_with_terms(figures))),
        _section(
            "explore",
            "Try another threshold" if explorer else "Plots",
            pictures and f'{plotted}{controls}<div class="plots">{pictures}</div>',
        ),
        _section("mistakes", "The mistakes", f"<p>{_text(listing.statement)}</p>" if listing else ""),
        "<noscript><p>Plots, controls and the list of mistakes need JavaScript.</p></noscript>",
        f"<footer>{''.join(map(_element, paragraphs('small')))}</footer>",
    ]
    data = {"plots": plots, "explorer": explorer and replace(explorer, plots=()), "listing": listing}
    # With "<" escaped, no text can end the element that holds the data.
    held = json.dumps(_plain(data), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,"><title>{escape(printable(name))}</title>
<style>{_asset("page.css")}</style></head>
<body><main>{"".join(body)}</main>
<script type="application/json" id="data">{held}</script>
<script type="module">{script}</script></body></html>
"""


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")


def _without_folders(blocks: Sequence[Block]) -> list[Block]:
    """Call each source by its file's name alone. A page is passed on, and folders tell of their owner."""
    sources = {block.source for block in blocks if isinstance(block, Paragraph)}
    paths = sorted({path for source in sources for path in source.split(", ") if path}, key=len, reverse=True)

    def shortened(paragraph: Paragraph) -> Paragraph:
        for path in (path for path in paths if path in paragraph.text):
            paragraph = replace(paragraph, text=paragraph.text.replace(path, PurePath(path).name or path))
        return paragraph

    return [shortened(block) if isinstance(block, Paragraph) else block for block in blocks]


def _section(name: str, heading: str, content: str) -> str:
    return content and f'<section id="{name}"><h2 tabindex="-1">{heading}</h2>{content}</section>'


def _with_terms(blocks: Iterable[Block]) -> Iterator[str]:
    """Yield the blocks, and under each table the meanings of the terms that it is the first to use."""
    explained: set[str] = set()
    for block in blocks:
        if isinstance(block, Paragraph):
            yield _element(block)
            continue
        terms = {term: meaning for term, meaning in _terms_in(block) if term not in explained}
        explained.update(terms)
        entries = "".join(f"<div><dt>{term}</dt> <dd>{text}</dd></div>" for term, text in terms.items())
        yield f'<div class="explained">{_element(block)}<dl class="terms">{entries}</dl></div>'


def _text(text: str) -> str:
    """Text as it stands in an element. A verdict gets a class, by which the page colours and marks it."""
    escaped = escape(printable(text))
    if isinstance(text, Judged):
        return f'<span class="{"pass" if text.passed else "fail"}">{escaped}</span>'
    return escaped


def _element(block: Block) -> str:
    if isinstance(block, Paragraph):
        return _PARAGRAPHS[block.role].format(_text(block.text))
    caption = f"<caption>{_text(block.caption)}</caption>" if block.caption else ""
    parts = (("thead", "th", [block.header]), ("tbody", "td", block.rows), ("tfoot", "td", block.totals))
    body = "".join(
        f"<{part}>{''.join(_row(block, tag, row) for row in rows)}</{part}>"
        for part, tag, rows in parts
        if rows
    )
    link = f' data-leads-to="{escape(block.leads_to)}"' * bool(block.leads_to)
    return f'<div class="table"{link}><table>{caption}{body}</table></div>'


def _row(table: Table, tag: str, cells: Sequence[str]) -> str:
    left = ' style="text-align:left"'
    tagged = (f"<{tag}{left * (i < table.names)}>{_text(cell)}</{tag}>" for i, cell in enumerate(cells))
    return f"<tr>{''.join(tagged)}</tr>"


def _plain(value: object) -> object:
    """A description as JSON's values. A dataclass names its type, and NaN and infinities become None."""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, float):
        return value if isfinite(value) else None
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Decided):
        return _plain(value._asdict())
    if isinstance(value, Mapping):
        return {printable(key): _plain(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [item if type(item) is int else _plain(item) for item in value]
    if is_dataclass(value):
        own = {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
        return {"type": type(value).__name__, **own}
    return value


def _terms_in(table: Table) -> Iterator[tuple[str, str]]:
    """Yield each term of a table with its meaning. Cells that hold users' names are not read."""
    own = [place for place, name in enumerate(table.header) if name in _COLUMNS_OF_TERMS]
    texts = [
        *table.header[table.names :],
        *(row[0] for row in table.totals),
        *(row[place].partition("[")[0] for row in table.rows for place in own),
    ]
    for term in dict.fromkeys(_TERM.findall("\n".join(texts).lower())):
        yield term, _MEANINGS[term]
