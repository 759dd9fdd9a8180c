"""A report's JSON as paragraphs and tables, and the parts of that layout which other results share."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from fmeasure.core.errors import InputError, counted, plural, quoted
from fmeasure.core.estimate import EstimateJson
from fmeasure.core.evidence import Traits
from fmeasure.core.types import Label
from fmeasure.inputs.binning import are_periods
from fmeasure.measures.measure import THREE, Measure
from fmeasure.render.blocks import Block, Paragraph, Table, amount, figure, span
from fmeasure.results.estimates import companions
from fmeasure.results.groups import lowest_value, period_shifts, surest_weakness
from fmeasure.results.schema import GroupJson, Heading, ReportJson, ResultJson
from fmeasure.tasks.registry import task_named

MOST_ROWS = 200
"""Longer tables show their weakest rows; JSON and CSV have all."""

_MOST_COLUMNS = 6
_AVERAGES = ("macro", "weighted", "micro", "samples")
_COUNTS = ("tp", "fp", "fn", "tn")
_UNDEFINED: EstimateJson = {"value": None, "low": None, "high": None}
"""Stands in for a measure that is not stored, as those of a class are not for a group that lacks it."""

Measures = Mapping[str, EstimateJson]


def report_blocks(data: ReportJson) -> list[Block]:
    """The answer, the table of classes, the remaining measures, the errors and the groups."""
    measures = data["measures"]
    blocks: list[Block] = [title(data), Paragraph(_answer(data), "answer")]
    shown_elsewhere = set(_COUNTS) if "tp" in measures else set()
    if "macro_f1" in measures and traits_of(data).measures is None:  # A task's own list is shown as it is.
        blocks.append(_class_table(data))
        shown_elsewhere |= {name for name in measures if _in_class_table("".join(name.partition("[")[:2]))}
        shown_elsewhere -= {name for name in measures if name.endswith(".gap")}
    if rows := [[name, *value_and_span(measures[name])] for name in measures if name not in shown_elsewhere]:
        blocks.append(Table(["measure", "value", interval_name(data["level"])], rows))
    blocks += map(Paragraph, _errors(data))
    if data["groups"]:
        blocks.append(group_table(data))
    return [*blocks, *footer(data)]


def title(heading: Heading) -> Paragraph:
    """The source, its size and sampling design, and the columns that were used."""
    design = [counted(heading["clusters"], "cluster")] if heading["clusters"] else []
    if strata := heading.get("strata"):
        design.append("1 stratum" if strata == 1 else f"{strata:,} strata")
    parts = [counted(heading["rows"], heading["unit"]) + (f" in {' and '.join(design)}" if design else "")]
    for role, names in heading["columns"].items():
        if role != "truth" and len(names) > 1 and names == heading["columns"].get("truth"):
            parts.append(f"{role} of the same names")
        else:
            more = f" and {len(names) - _MOST_COLUMNS} more" if len(names) > _MOST_COLUMNS else ""
            parts.append(f"{role} {' '.join(map(quoted, names[:_MOST_COLUMNS]))}{more}")
    source = heading["source"]
    return Paragraph((f"{source}: " if source else "") + ", ".join(parts), "title", source)


def footer(data: ResultJson) -> list[Block]:
    return [*(Paragraph(note, "note") for note in data["notes"]), Paragraph(data["signature"], "small")]


def traits_of(heading: Heading) -> Traits:
    """What a result's task declares. A stored result also opens where its task is not installed."""
    try:
        return task_named(heading["task"]).traits
    except InputError:
        return Traits(heading["unit"], bare=None)


def interval_name(level: float) -> str:
    return f"{level * 100:.10g}% interval"


def class_name(label: Label) -> str:
    """A class in words. None is what a missed item was taken for, and what an invented one truly is."""
    return "(none)" if label is None else str(label)


def group_name(by: Mapping[str, Label]) -> str:
    return ", ".join("(missing)" if value is None else str(value) for value in by.values())


def group_measure(headline: str) -> str:
    """The measure that groups are ranked by. Total cost would rank them by their size."""
    return "mean_cost" if headline == "cost" else headline


def group_columns(headline: str, traits: Traits, asked: Sequence[str]) -> list[str]:
    """The measures of a table of groups: the one that ranks them, and then those that stand beside it."""
    name = group_measure(headline)
    usual = ["precision", "recall", "cost"] if name == "mean_cost" else companions(name)
    others = [other for other in map(group_measure, asked[:_MOST_COLUMNS]) if other != name]
    return list(dict.fromkeys([name, *traits.group_measures, *(others or usual)]))


def value_and_span(estimate: EstimateJson, *, signed: bool = False) -> list[str]:
    """The two cells of an estimate."""
    return [figure(estimate["value"], signed=signed), span(estimate["low"], estimate["high"], signed=signed)]


def in_words(data: ReportJson, name: str) -> str:
    """A measure of a report with its interval, and beside an F its precision and recall."""
    measures = data["measures"]
    value, bounds = value_and_span(measures.get(name, _UNDEFINED))
    text = f"{name} {value}" + (f" ({interval_name(data['level'])} {bounds})" if bounds else "")
    for other in companions(name):
        if other in measures:
            text += f", {Measure.parse(other).name} {figure(measures[other]['value'])}"
    return text


def three_cells(measures: Measures, pattern: str) -> list[str]:
    """Precision, recall, F1 and its interval, whose names fill the braces of a pattern such as `macro_{}`."""
    precision, recall, f1 = (measures.get(pattern.replace("{}", part, 1), _UNDEFINED) for part in THREE)
    return [figure(precision["value"]), figure(recall["value"]), *value_and_span(f1)]


def group_table(data: ReportJson, remark: str = "") -> Table:
    """A row for each group: periods in order, and others with the surest weakness first.

    `remark` ends the caption.
    """
    name, *wanted = group_columns(data["headline"], traits_of(data), data["asked"])
    beside = [other for other in wanted if other in data["measures"]]
    by = data["groups"][0]["by"]
    in_time = len(by) == 1 and are_periods([value for own in data["groups"] for value in own["by"].values()])
    marked, caption = (_periods_in_order if in_time else _groups_by_evidence)(data, name)
    rows = [
        [
            group_name(group["by"]) + mark,
            *(figure(group["measures"].get(other, _UNDEFINED)["value"]) for other in beside),
            *value_and_span(group["measures"].get(name, _UNDEFINED)),
            figure(group["rows"]),
        ]
        for group, mark in marked
    ]
    header = [", ".join(by), *beside, name, interval_name(data["level"]), plural(data["unit"])]
    return Table(header, rows, caption=f"{caption}, {remark}:" if remark else f"{caption}:", leads_to="group")


def _groups_by_evidence(data: ReportJson, name: str) -> tuple[list[tuple[GroupJson, str]], str]:
    """The groups to show, each with an empty mark, and their caption."""
    least = "weakest" if Measure.parse(name).definition.directed else "lowest"
    higher_is_better, whose = data["higher_is_better"], "its interval's"
    if name == "mean_cost":
        # Right alerts cost money too, so the costliest group may be one in which nothing is missed.
        if any("recall" in group["measures"] for group in data["groups"]):
            name, higher_is_better, whose = "recall", True, "its recall interval's"
        else:
            least = "costliest"
    groups = sorted(
        data["groups"],
        key=lambda group: surest_weakness(group["measures"].get(name, _UNDEFINED), higher_is_better),
    )
    many = len(groups) > MOST_ROWS
    caption = f"The {MOST_ROWS} {least} of {len(groups):,} groups" if many else f"{least.title()} group first"
    end = "upper" if higher_is_better else "lower"
    return [(group, "") for group in groups[:MOST_ROWS]], f"{caption}, by {whose} {end} end"


def _periods_in_order(data: ReportJson, name: str) -> tuple[list[tuple[GroupJson, str]], str]:
    """The periods to show, each with a mark if it differs from the earlier ones, and their caption."""
    periods = [group for group in data["groups"] if None not in group["by"].values()]
    figures = [(period["measures"].get(name, _UNDEFINED), period["rows"]) for period in periods]
    shifts = period_shifts(name, figures, data["level"], clusters=bool(data["clusters"]))
    marked = [
        (period, ("", " (up)", " (down)")[shift]) for period, shift in zip(periods, shifts, strict=True)
    ]
    undated = [(group, "") for group in data["groups"] if None in group["by"].values()]
    caption = (
        f"The last {MOST_ROWS} of {len(periods):,} periods" if len(periods) > MOST_ROWS else "In time order"
    )
    if any(shifts):
        caption += f", marked where {name} differs from the earlier periods by more than chance"
    return marked[-MOST_ROWS:] + undated, caption


def _answer(data: ReportJson) -> str:
    name = data["headline"]
    text = in_words(data, name)
    if data["positive"] is not None and Measure.parse(name).average is None and "[" not in name:
        text += f", with {quoted(data['positive'])} as the positive class"
    if isinstance(data["threshold"], float):
        text += f", at threshold {data['threshold']}"
    return text + "."


@lru_cache(maxsize=256)
def _in_class_table(start: str) -> bool:
    """Whether the table of classes shows the measures whose names start so, as `f1[` and `macro_f1` do."""
    measure = Measure.parse(start.replace("[", "[*]"))
    named = measure.name in ("precision", "recall") or (measure.name == "f" and measure.beta == 1)
    return measure.at is None and (named or (measure.name == "support" and measure.label is not None))


def _class_table(data: ReportJson) -> Table:
    measures, excluded = data["measures"], set(data["excluded"])

    def row(name: str, pattern: str, support: float | None) -> list[str]:
        return [name, *three_cells(measures, pattern), amount(support)]

    classes = [label for label in data["classes"] if f"f1[{label}]" in measures]
    support = {label: measures.get(f"support[{label}]", _UNDEFINED)["value"] for label in classes}
    total = sum(number or 0 for label, number in support.items() if label not in excluded)
    caption = ""
    if len(classes) > MOST_ROWS:
        caption = f"The {MOST_ROWS} weakest of {len(classes):,} classes:"
        classes = sorted(classes, key=lambda label: lowest_value(measures[f"f1[{label}]"]))[:MOST_ROWS]
    rows = [
        row(f"{label} (excluded)" if label in excluded else str(label), f"{{}}[{label}]", support[label])
        for label in classes
    ]
    totals = [row(name, name + "_{}", total) for name in _AVERAGES if f"{name}_f1" in measures]
    header = ["class", "precision", "recall", "F1", interval_name(data["level"]), "support"]
    return Table(header, rows, totals, caption=caption, leads_to="class")


def _errors(data: ReportJson) -> Iterator[str]:
    measures = data["measures"]
    if data["errors"]:
        kinds = [f"{amount(n)} {kind.replace('_', ' ')}" for kind, n in data["errors"].items() if n]
        yield f"Errors: {', '.join(kinds) or 'none'}."
    elif "tp" in measures:
        yield ", ".join(f"{name} {amount(measures[name]['value'])}" for name in _COUNTS if name in measures)
    if data["confusions"] and data["positive"] is None:
        worst = data["confusions"][0]
        times = counted(worst["count"], "row" if data["unit"] == "row" else "time")
        if "|weighted:True|" in data["signature"]:
            times = f"a weight of {amount(worst['count'])}"
        what = f"{class_name(worst['true'])} -> {class_name(worst['pred'])}"
        if worst["true"] == worst["pred"]:
            what = (
                f"{worst['true']} with a wrong {'value' if data['errors'].get('wrong_value') else 'boundary'}"
            )
        yield f"Costliest confusion: {what}, {times}; fixing it adds {figure(worst['gain'])} to macro F1."
