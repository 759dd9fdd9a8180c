"""A comparison's JSON as paragraphs, tables and plots."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from fmeasure.core.errors import InputError, UnknownKey, counted, listed, quoted
from fmeasure.core.estimate import ChangeJson, EstimateJson
from fmeasure.core.types import Label
from fmeasure.inputs.binning import are_periods
from fmeasure.measures.measure import Measure
from fmeasure.render.blocks import Block, Paragraph, Table, figure
from fmeasure.render.long_table import GroupCells, Record
from fmeasure.render.plots import IntervalPlot, shortened
from fmeasure.results.class_plots import interval_plot, require_groups
from fmeasure.results.report_layout import footer, group_name, interval_name, title, traits_of, value_and_span
from fmeasure.results.result import PlotKind
from fmeasure.results.schema import ComparisonJson, DifferenceJson

_MOST_CHANGES = 30
_MOST_NAMES = 4


def comparison_blocks(data: ComparisonJson, advice: str) -> list[Block]:
    """For two models, a verdict and where the new one gained and lost. For more, one leaderboard."""
    first, *others = data["comparisons"]
    return [
        title(data) if data["paired"] else _unpaired_title(data),
        Paragraph(_leader(data) if others else _verdict(data, first), "answer"),
        *([Paragraph(advice)] if advice else []),
        _model_table(data),
        *(() if others else _details(data, first)),
        Paragraph(data["question"]),
        *footer(data),
    ]


def _unpaired_title(data: ComparisonJson) -> Paragraph:
    sizes = [f"{model}: {counted(rows, data['unit'])}" for model, rows in data["model_rows"].items()]
    return Paragraph("; ".join(sizes) if len(sizes) <= _MOST_NAMES else f"{len(sizes)} reports", "title")


def _leader(data: ComparisonJson) -> str:
    measure, size = data["measure"], len(data["ranking"])
    if not data["best"]:
        return f"{measure} is undefined for all {size} models."
    first, *close = data["best"]
    if not close:
        value, bounds = value_and_span(data["winner"])
        return f"{first} is the {_top(data)} of {size}: {measure} {value}{_in_brackets(data, bounds)}."
    rivals = ", ".join(close) if len(close) <= _MOST_NAMES else counted(len(close), "other")
    text = f"{first} leads of {size}, but cannot be told from {rivals}."
    if data["winner"]["value"] is None:
        return text
    value, bounds = value_and_span(data["winner"])
    return f"{text} Without the luck of being picked, expect {measure} {value}{_in_brackets(data, bounds)}."


def _top(data: ComparisonJson) -> str:
    """What the first model is. Where it is not known whether more is better, it is only the highest."""
    return "best" if Measure.parse(data["measure"]).definition.directed else "highest"


def _in_brackets(data: ComparisonJson, bounds: str) -> str:
    return f" ({interval_name(data['level'])} {bounds})" if bounds else ""


def _p_value(value: float | None) -> str:
    return "n/a" if value is None else "< 0.0001" if value < 1e-4 else f"{value:.2g}"


def _verdict(data: ComparisonJson, model: str) -> str:
    result, baseline = data["comparisons"][model], data["baseline"]
    change, bounds = value_and_span(result["difference"], signed=True)
    interval = f"{interval_name(data['level'])} {bounds}, " if bounds else ""
    p = f"p = {_p_value(result['p_value'])}".replace("= <", "<")
    figures = f"{data['measure']} {change} ({interval}{p})"
    if result["identical"]:
        return f"{model} and {baseline} have identical outputs on this data: {figures}."
    if result["verdict"] == "inconclusive":
        why = _disagreement(data) or "That does not show that they are equal."
        return f"{model} against {baseline} is inconclusive: {figures}. {why}"
    return f"{model} is {result['verdict']} than {baseline}: {figures}."


def _disagreement(data: ComparisonJson) -> str:
    """The rule for a verdict, if one is inconclusive beside a p-value or interval that shows a difference."""
    results, limit = data["comparisons"].values(), 1 - data["level"]
    many = len(results) > 2  # Only then is the test against the leader stricter than the others.
    for result in results:
        low, high, p = result["difference"]["low"], result["difference"]["high"], result["p_value"]
        shown = (p is not None and p < limit) + ((low or 0) > 0 or (high or 0) < 0)
        if result["verdict"] == "inconclusive" and (shown == 1 or (shown and many)):
            stricter = ", or less against the leader" * many
            return f"A verdict needs both an interval without 0 and p below {limit:.2g}{stricter}."
    return ""


def _model_table(data: ComparisonJson) -> Table:
    names, rows = list(data["models"][data["baseline"]]), []
    many, best = len(data["models"]) > 2, set(data["best"])
    for model in data["ranking"] if many else data["models"]:
        measures, result = data["models"][model], data["comparisons"].get(model)
        against = ["", "", "", "baseline"]
        if result:
            against = [
                *value_and_span(result["difference"], signed=True),
                _p_value(result["p_value"]),
                result["verdict"],
            ]
        threshold = data["thresholds"][model]
        name = f"{model} at {threshold}" if isinstance(threshold, float) else model
        name += " *" * (many and model in best)
        rows.append([name, *(figure(measures[name]["value"]) for name in names), *against])
    header = [
        "model",
        *names,
        "difference",
        interval_name(data["level"]),
        "p (Holm)" if many else "p",
        "verdict",
    ]
    top, baseline = _top(data), data["baseline"]
    caption = f"{top.title()} first; * may be the {top}. Differences and verdicts are against {baseline}:"
    if rule := _disagreement(data):
        caption = f"{caption.removesuffix(':')}. {rule}"
    return Table(header, rows, caption=caption * many)


def _details(data: ComparisonJson, model: str) -> Iterator[Block]:
    result = data["comparisons"][model]
    if result["fixed"] is not None:
        gained, lost = ("improved", "worsened") if traits_of(data).graded else ("fixed", "broke")
        yield Paragraph(
            f"{model} {gained} {counted(result['fixed'], data['unit'])} and {lost} {result['broken']:,}."
        )
    if classes := result["classes"]:
        yield _change_table(data, model, "F1", "class", [str(part["class"]) for part in classes], classes, 1)
    if groups := result["groups"]:
        names, sign = [group_name(part["by"]) for part in groups], 1 if data["higher_is_better"] else -1
        yield _change_table(data, model, data["measure"], ", ".join(groups[0]["by"]), names, groups, sign)


def _change_table(
    data: ComparisonJson,
    model: str,
    measure: str,
    what: str,
    names: Sequence[str],
    parts: Sequence[ChangeJson],
    sign: int,
) -> Table:
    """The change in each class or group. `what` heads their names; `sign` is -1 where less is better."""
    ordered = sorted(
        zip(names, parts, strict=True), key=lambda pair: sign * (pair[1]["difference"]["value"] or 0)
    )
    caption = f"{measure} by {what}, the worst change first"
    if are_periods([name for name in names if name != group_name({what: None})]):
        ordered, caption = list(zip(names, parts, strict=True)), f"{measure} by {what}, in time order"
    if len(ordered) > _MOST_CHANGES:
        caption += f" (the {_MOST_CHANGES // 2} at each end of {len(ordered):,})"
        ordered = ordered[: _MOST_CHANGES // 2] + ordered[-_MOST_CHANGES // 2 :]
    rows = [
        [name, figure(part["old"]), figure(part["new"]), *value_and_span(part["difference"], signed=True)]
        for name, part in ordered
    ]
    return Table(
        [what, data["baseline"], model, "difference", interval_name(data["level"])],
        rows,
        caption=caption + ":",
    )


def comparison_records(data: ComparisonJson) -> list[Record]:
    """A record for each model's change, and for each class's and group's. They are yet to be `flattened`."""

    def record(model: str, measure: str, change: ChangeJson) -> dict[str, object]:
        own = change["difference"]
        figures = {"difference": own["value"], "low": own["low"], "high": own["high"]}
        return {"model": model, "measure": measure, "old": change["old"], "new": change["new"], **figures}

    records: list[Record] = []
    for model, result in data["comparisons"].items():
        measure = data["measure"]
        old, new = (data["models"][name][measure]["value"] for name in (data["baseline"], model))
        whole = record(model, measure, {"old": old, "new": new, "difference": result["difference"]})
        records.append(whole | {key: result[key] for key in ("p_value", "verdict", "fixed", "broken")})
        records += [record(model, f"f1[{part['class']}]", part) for part in result["classes"]]
        records += [
            record(model, measure, part) | {"by": GroupCells(part["by"])} for part in result["groups"]
        ]
    return records


def comparison_plots(data: ComparisonJson) -> dict[str, PlotKind]:
    first, *others = data["comparisons"].values()
    changes = [(model, own["difference"]) for model, own in data["comparisons"].items()]
    return {
        "ranking": PlotKind(partial(_ranking_plot, data), bool(others)),
        "differences": PlotKind(partial(_change_plot, data, "Each model", data["measure"], changes)),
        "classes": PlotKind(partial(_class_plot, data), bool(first["classes"])),
        "groups": PlotKind(partial(_group_plot, data), bool(first["groups"])),
    }


def _ranking_plot(data: ComparisonJson) -> IntervalPlot:
    measure = data["measure"]
    rows = [(model, own[measure]) for model, own in data["models"].items()]
    return interval_plot(f"{measure} of each model", measure, rows, data["level"])


def _class_plot(data: ComparisonJson, model: Label = None) -> IntervalPlot:
    name, chosen = _chosen(data, model)
    if not chosen["classes"]:
        raise InputError("Changes by class need predicted classes, or scores with a threshold.")
    rows = [(str(part["class"]), part["difference"]) for part in chosen["classes"]]
    return _change_plot(data, f"{name}, by class,", "f1", rows)


def _group_plot(data: ComparisonJson, model: Label = None) -> IntervalPlot:
    name, chosen = _chosen(data, model)
    require_groups(chosen["groups"])
    rows = [(group_name(part["by"]), part["difference"]) for part in chosen["groups"]]
    return _change_plot(data, f"{name}, by group,", data["measure"], rows)


def _chosen(data: ComparisonJson, model: Label) -> tuple[str, DifferenceJson]:
    """The named model, or else the first, with its name as a title shows it."""
    models = data["comparisons"]
    name = next(iter(models)) if model is None else str(model)
    if name not in models:
        raise UnknownKey(f"{quoted(name)} is not compared with the baseline. These are: {listed(models)}.")
    return shortened(name), models[name]


def _change_plot(
    data: ComparisonJson, subject: str, measure: str, rows: Sequence[tuple[str, EstimateJson]]
) -> IntervalPlot:
    """Changes in a measure, against a line at zero."""
    plot = interval_plot(f"{subject} against {shortened(data['baseline'])}", measure, rows, data["level"])
    return replace(plot, x_label=f"change in {plot.x_label}", reference=0)
