"""A comparison's JSON as paragraphs and tables."""

from collections.abc import Iterator, Sequence

from fmeasure.core.errors import counted
from fmeasure.inputs.binning import are_periods
from fmeasure.measures.measure import Measure
from fmeasure.render.blocks import Block, Paragraph, Table, figure
from fmeasure.results.report_layout import footer, group_name, interval_name, title, traits_of, value_and_span
from fmeasure.results.schema import ChangeJson, ComparisonJson

_MOST_CHANGES = 30
_MOST_NAMES = 4


def comparison_blocks(data: ComparisonJson) -> list[Block]:
    """For two models, a verdict and where the new one gained and lost. For more, one leaderboard."""
    first, *others = data["comparisons"]
    return [
        title(data) if data["paired"] else _unpaired_title(data),
        Paragraph(_leader(data) if others else _verdict(data, first), "answer"),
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
        return (
            f"{model} against {baseline} is inconclusive: {figures}. That does not show that they are equal."
        )
    return f"{model} is {result['verdict']} than {baseline}: {figures}."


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
