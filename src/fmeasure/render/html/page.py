"""One page that needs no network: the answer, then tables, a threshold slider and plots."""

import io
import json
import warnings
from base64 import b64encode
from importlib.resources import files

import numpy as np

from fmeasure.core.errors import import_extra
from fmeasure.render.blocks import Paragraph, figure
from fmeasure.render.html.fragment import element, text
from fmeasure.render.plots.catalogue import FIGURE, kinds, plot, subject
from fmeasure.results.report import Report
from fmeasure.results.result import Result
from fmeasure.results.threshold_stops import has_one_threshold, stops

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
_SLIDER = {"precision": "precision", "recall": "recall", "f1": "f", "alerts": "alerts"}


def page(result: Result) -> str:
    roles: dict[str, list[str]] = {role: [] for role in ("title", "answer", "note", "text", "small")}
    title = "fmeasure"
    for block in result.blocks():
        role = block.role if isinstance(block, Paragraph) else "text"
        roles[role].append(element(block))
        title = block.text if isinstance(block, Paragraph) and role == "title" else title
    pictures = "".join(_picture(result, kind) for kind in kinds(result))
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    top, tables = "".join(roles["title"] + roles["answer"] + roles["note"]), "".join(roles["text"])
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,"><title>{text(title)}</title><style>{style}</style></head>
<body><main>{top}{tables}{_slider(result)}<div class="plots">{pictures}</div>{"".join(roles["small"])}</main>
<script>{script}</script></body></html>
"""


def _picture(result: Result, kind: str) -> str:
    matplotlib, drawn = import_extra("matplotlib", "plot"), io.BytesIO()
    # The browser draws the text with its own fonts, so glyphs that Matplotlib lacks do not matter.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fmeasure"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        sheet = import_extra("matplotlib.figure", "plot").Figure(**FIGURE)
        title = plot(result, kind, sheet.add_subplot(), {}).get_title("left")
        sheet.savefig(drawn, format="svg", metadata={"Date": None, "Creator": None})
    return f'<img alt="{text(title)}" src="data:image/svg+xml;base64,{b64encode(drawn.getvalue()).decode()}">'


def _slider(result: Result) -> str:
    report = subject(result)
    if not isinstance(report, Report) or not has_one_threshold(report.evidence):
        return ""
    binary = report.evidence.positive is not None
    found = stops(report.evidence, report.evidence.positive)
    columns = {name: found.values(formula) for name, formula in _SLIDER.items()} | found.counts._asdict()
    columns |= {} if found.cost is None else {"cost": found.cost}
    if not binary:
        del columns["tn"]
    names = [name if binary or name == "cost" else f"micro_{name}" for name in columns]
    shown = [[figure(value) for value in values.tolist()] for values in columns.values()]
    rows = list(zip(map(repr, found.thresholds.tolist()), *shown, strict=True))
    current = report.threshold if isinstance(report.threshold, float) else float(np.median(found.thresholds))
    start = min(int(np.searchsorted(found.thresholds, current)), len(rows) - 1)
    outputs = "".join(
        f'<div><dt>{name}</dt><dd data-measure="{name}"></dd></div>' for name in ["threshold", *names]
    )
    label = "Try another threshold" if binary else "Try one threshold for all labels"
    return (
        f'<section class="slider"><label for="threshold">{label}, on these rows</label>'
        f'<input id="threshold" type="range" min="0" max="{len(rows) - 1}" value="{start}"><dl>{outputs}</dl>'
        f'<script type="application/json" id="stops">{json.dumps(rows)}</script></section>'
    )
