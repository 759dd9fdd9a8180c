"""A report's JSON as paragraphs and tables, to be read in five seconds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from fmeasure.core.errors import counted, plural, quoted
from fmeasure.measures.measure import THREE, Measure
from fmeasure.render.blocks import Block, Paragraph, Table, figure, span
from fmeasure.results.confusion import name_of

Data = Mapping[str, Any]

MOST_ROWS = 200
"""Longer tables show their weakest rows; JSON and CSV have all."""

_AVERAGES = ("macro", "weighted", "micro", "samples")
_COUNTS = ("tp", "fp", "fn", "tn")


def report_blocks(data: Data) -> list[Block]:
    measures, tables = data["measures"], []
    used = set(_COUNTS) if "tp" in measures else set()
    if "macro_f1" in measures:
        tables.append(_class_table(data))
        used |= {name for name in measures if _in_class_table("".join(name.partition("[")[:2]))}
    others = [name for name in measures if name not in used]
    rows = [[name, *value_and_span(measures[name])] for name in others]
    return [
        title(data),
        Paragraph(_answer(data), "answer"),
        *tables,
        *([Table(["measure", "value", interval_header(data)], rows)] if rows else []),
        *(Paragraph(text) for text in _errors(data)),
        *([group_table(data)] if data["groups"] else []),
        *footer(data),
    ]


def title(data: Data) -> Paragraph:
    """The source, its size, and the columns that were used."""
    clusters = f" in {counted(data['clusters'], 'cluster')}" if data["clusters"] else ""
    parts = [counted(data["rows"], data["unit"]) + clusters]
    for role, names in data["columns"].items():
        more = f" and {len(names) - 6} more" if len(names) > 6 else ""
        repeated = role != "truth" and len(names) > 1 and names == data["columns"].get("truth")
        parts.append(
            f"{role} of the same names" if repeated else f"{role} {' '.join(map(quoted, names[:6]))}{more}"
        )
    return Paragraph((f"{data['source']}: " if data["source"] else "") + ", ".join(parts), "title")


def footer(data: Data) -> list[Block]:
    return [*(Paragraph(note, "note") for note in data["notes"]), Paragraph(data["signature"], "small")]


def interval_header(data: Data) -> str:
    return f"{data['level'] * 100:.10g}% interval"


def group_name(by: Mapping[str, Any]) -> str:
    return ", ".join("(missing)" if value is None else str(value) for value in by.values())


def value_and_span(entry: Data) -> list[str]:
    return [figure(entry["value"]), span(entry["low"], entry["high"])]


def companions(name: str) -> list[str]:
    """The precision and recall that belong beside an F."""
    measure = Measure.parse(name)
    return [str(replace(measure, name=part, beta=None)) for part in THREE[:2] if measure.name == "f"]


def _companions(name: str, measures: Data) -> list[str]:
    return [other for other in companions(name) if other in measures]


def in_words(data: Data, name: str) -> str:
    """A measure of a report with its interval, and beside an F its precision and recall."""
    measures = data["measures"]
    value, bounds = value_and_span(measures[name])
    text = f"{name} {value}" + (f" ({interval_header(data)} {bounds})" if bounds else "")
    for other in _companions(name, measures):
        text += f", {Measure.parse(other).name} {figure(measures[other]['value'])}"
    return text


def _answer(data: Data) -> str:
    name = data["headline"]
    text = in_words(data, name)
    if data["positive"] is not None and Measure.parse(name).average is None and "[" not in name:
        text += f", with {quoted(data['positive'])} as the positive class"
    if isinstance(data["threshold"], float):
        text += f", at threshold {data['threshold']:.6g}"
    return text + "."


@lru_cache(maxsize=256)
def _in_class_table(start: str) -> bool:
    """By the start of a name, up to and with its bracket."""
    measure = Measure.parse(start.replace("[", "[*]"))
    named = measure.name in ("precision", "recall") or (measure.name == "f" and measure.beta == 1)
    return measure.at is None and (named or (measure.name == "support" and measure.label is not None))


def three_cells(measures: Data, pattern: str) -> list[str]:
    """Precision, recall, F1 and its interval, whose names fill the braces of a pattern."""
    precision, recall, f1 = (measures[pattern.replace("{}", part, 1)] for part in THREE)
    return [figure(precision["value"]), figure(recall["value"]), *value_and_span(f1)]


def _class_table(data: Data) -> Table:
    measures, excluded = data["measures"], set(data["excluded"])

    def row(name: str, pattern: str, support: float) -> list[str]:
        return [name, *three_cells(measures, pattern), figure(support)]

    classes = [label for label in data["classes"] if f"f1[{label}]" in measures]
    support = {label: measures[f"support[{label}]"]["value"] for label in classes}
    total = sum(number for label, number in support.items() if label not in excluded)
    caption = ""
    if len(classes) > MOST_ROWS:
        caption = f"The {MOST_ROWS} weakest of {len(classes):,} classes:"
        classes = sorted(classes, key=lambda label: _weakness(measures[f"f1[{label}]"]))[:MOST_ROWS]
    rows = [
        row(f"{label}{' (excluded)' * (label in excluded)}", f"{{}}[{label}]", support[label])
        for label in classes
    ]
    totals = [row(name, name + "_{}", total) for name in _AVERAGES if f"{name}_f1" in measures]
    header = ["class", "precision", "recall", "F1", interval_header(data), "support"]
    return Table(header, rows, totals, caption=caption)


def _weakness(entry: Data, higher_is_better: bool = True) -> tuple[bool, float]:
    value = entry["value"]
    return value is None, (value or 0) * (1 if higher_is_better else -1)


def _errors(data: Data) -> Iterator[str]:
    measures = data["measures"]
    if data["errors"]:
        kinds = [f"{figure(n)} {kind.replace('_', ' ')}" for kind, n in data["errors"].items() if n]
        yield f"Errors: {', '.join(kinds) or 'none'}."
    elif "tp" in measures:
        yield ", ".join(f"{name} {figure(measures[name]['value'])}" for name in _COUNTS if name in measures)
    if data["confusions"] and data["positive"] is None:
        worst = data["confusions"][0]
        amount = counted(worst["count"], "row" if data["unit"] == "row" else "time")
        yield (
            f"Costliest confusion: {name_of(worst['true'])} -> {name_of(worst['pred'])}, {amount}; "
            f"fixing it adds {figure(worst['gain'])} to macro F1."
        )


def group_table(data: Data) -> Table:
    # Total cost would rank the groups by their size.
    name = "mean_cost" if data["headline"] == "cost" else data["headline"]
    beside = _companions(name, data["measures"])
    if name == "mean_cost":
        beside = [other for other in ("precision", "recall", "cost") if other in data["measures"]]
    if data["task"] == "retrieval":
        beside = [
            other for other in dict.fromkeys(["average_precision", "ndcg@10", *beside]) if other != name
        ]
    groups: Sequence[Data] = sorted(
        data["groups"],
        key=lambda group: _weakness(group["measures"].get(name, _UNKNOWN), data["higher_is_better"]),
    )
    rows = []
    for group in groups[:MOST_ROWS]:
        found = [group["measures"].get(part, _UNKNOWN) for part in (*beside, name)]
        figures = [figure(entry["value"]) for entry in found[:-1]]
        rows.append([group_name(group["by"]), *figures, *value_and_span(found[-1]), figure(group["rows"])])
    many = len(groups) > MOST_ROWS
    some = f"The {MOST_ROWS} weakest of {len(groups):,} groups" if many else "Weakest group first"
    header = [", ".join(groups[0]["by"]), *beside, name, interval_header(data), plural(data["unit"])]
    return Table(header, rows, caption=f"{some}:")


_UNKNOWN = {"value": None, "low": None, "high": None}
