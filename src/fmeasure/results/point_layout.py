"""An operating point's JSON as paragraphs and tables. The cross-fitted result leads."""

from collections.abc import Iterator
from typing import Any

from fmeasure.core.errors import counted, quoted
from fmeasure.render.blocks import Block, Paragraph, Table, figure
from fmeasure.results.report_layout import (
    MOST_ROWS,
    footer,
    group_table,
    in_words,
    interval_name,
    three_cells,
    title,
)

Data = Any

_ESTIMATES = {"held_out": "held out", "tuned": "tuning rows", "test": "test"}


def point_blocks(data: Data) -> list[Block]:
    leading = data["held_out"] or data["tuned"]
    where = "held out" if data["held_out"] else "on the tuning rows"
    blocks: list[Block] = [
        title(data),
        Paragraph(_rule(data), "answer"),
        Paragraph(" ".join(_expectation(data))),
        _choices(data),
    ]
    if data["requirements"]:
        blocks.append(_requirements(data))
    if isinstance(data["threshold"], dict):
        blocks.append(_labels(data, leading, where))
    if leading["groups"]:
        blocks.append(group_table(leading, where))
    return [*blocks, *footer(data)]


def _rule(data: Data) -> str:
    threshold = data["threshold"]
    if isinstance(threshold, dict):
        rule = "a threshold for each label"
    else:
        what = "any label" if data["positive"] is None else quoted(data["positive"])
        scale = "score" if not data["logits"] else "probability" if 0 <= float(threshold) <= 1 else "logit"
        rule = f"flag {what} when its {scale} is at least {_in_full(threshold)}"
        if threshold == "inf":
            rule = "flag nothing with a finite score (threshold inf)"
    if not data["met"]:
        return f"No threshold meets the requirements. The nearest: {rule}."
    under = " under the requirements" * bool(data["requirements"])
    return f"For the {'highest' if data['higher_is_better'] else 'lowest'} {data['measure']}{under}: {rule}."


def _expectation(data: Data) -> Iterator[str]:
    def result(report: Data) -> str:
        return in_words(report, data["measure"])

    if data["held_out"]:
        tuned, held_out = (data[key]["measures"][data["measure"]]["value"] for key in ("tuned", "held_out"))
        differ = None not in (tuned, held_out) and figure(tuned) != figure(held_out)
        flatters = differ and (tuned > held_out) == data["higher_is_better"]
        yield f"Held out, over {data['folds']} folds: {result(data['held_out'])}."
        yield f"The rows that chose the threshold give {figure(tuned)}{', which is optimistic' * flatters}."
    else:
        yield f"On the rows that chose the threshold: {result(data['tuned'])}."
        yield "No rows were held out, and new ones tend to do worse."
    if test := data["test"]:
        yield f"On {test['source'] or 'the test data'}, {counted(test['rows'], 'row')}: {result(test)}."


def _in_full(threshold: object) -> str:
    """A threshold with all its digits, because a rounded one may no longer flag the rows at it."""
    return "per label" if isinstance(threshold, dict) else str(threshold)


def _choices(data: Data) -> Table:
    names, chosen = data["compared"], "chosen" if data["met"] else "nearest"
    rows = [
        [chosen, on, _in_full(data["threshold"]), *(figure(data[key]["measures"][n]["value"]) for n in names)]
        for key, on in _ESTIMATES.items()
        if data[key]
    ]
    rows += [
        [
            other["name"],
            _ESTIMATES["held_out" if other["held_out"] else "tuned"],
            _in_full(other["threshold"]),
            *(figure(other["measures"][name]) for name in names),
        ]
        for other in data["alternatives"]
    ]
    return Table(["choice", "measured on", "threshold", *names], rows, names=2)


def _requirements(data: Data) -> Table:
    keys = [key for key in _ESTIMATES if data[key]]
    entries = data["requirements"]
    caption = ""
    if len(entries) > MOST_ROWS:
        caption = f"{MOST_ROWS} of {len(entries):,} requirements, those that fail first:"
        entries = sorted(entries, key=lambda entry: [entry[key]["met"] for key in keys])[:MOST_ROWS]
    rows = [
        [
            entry["requirement"],
            *(_outcome(entry[key], bounded=entry["tuned"]["of"] != "value") for key in keys),
        ]
        for entry in entries
    ]
    return Table(["requirement", *(_ESTIMATES[key] for key in keys)], rows, caption=caption)


def _outcome(entry: Data, *, bounded: bool) -> str:
    return f"{entry['of']} " * bounded + f"{figure(entry['value'])}, {'met' if entry['met'] else 'NOT met'}"


def _labels(data: Data, report: Data, where: str) -> Table:
    thresholds, measures = data["threshold"], report["measures"]
    rows = [
        [
            label,
            _in_full(threshold),
            *three_cells(measures, f"{{}}[{label}]"),
            figure(measures[f"support[{label}]"]["value"]),
        ]
        for label, threshold in list(thresholds.items())[:MOST_ROWS]
    ]
    many = len(thresholds) > MOST_ROWS
    some = f"The first {MOST_ROWS} of {len(thresholds):,} labels" if many else "Each label"
    header = ["label", "threshold", "precision", "recall", "F1", interval_name(data["level"]), "support"]
    return Table(header, rows, caption=f"{some}, {where}:")
