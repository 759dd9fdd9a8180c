"""An operating point's JSON as paragraphs and tables. The cross-fitted result leads."""

from collections.abc import Iterator, Mapping

from fmeasure.core.decision_rule import rule_from
from fmeasure.core.errors import counted, option, quoted
from fmeasure.core.evidence import Traits
from fmeasure.core.rankings import top_k
from fmeasure.core.row_decisions import rule_in_words
from fmeasure.core.rules.stored import rule_of_json
from fmeasure.render.blocks import Block, Judged, Paragraph, Table, amount, figure
from fmeasure.results.report_layout import (
    MOST_ROWS,
    footer,
    group_table,
    in_words,
    interval_name,
    three_cells,
    title,
)
from fmeasure.results.schema import OutcomeJson, PointJson, ReportJson, RequirementJson, ThresholdJson
from fmeasure.tasks.proposing import proposing_task

_MEASURED_ON = {"held_out": "held out", "tuned": "tuning rows", "test": "test"}


def reports_of(data: PointJson) -> dict[str, ReportJson]:
    """Return the reports that a point has, by their keys, with the held-out one first."""
    reports = {"held_out": data["held_out"], "tuned": data["tuned"], "test": data["test"]}
    return {key: report for key, report in reports.items() if report is not None}


def point_blocks(data: PointJson) -> list[Block]:
    leading = data["held_out"] or data["tuned"]
    where = "held out" if data["held_out"] else "on the tuning rows"
    blocks: list[Block] = [
        title(data),
        Paragraph(_answer(data), "answer"),
        Paragraph(" ".join(_expectation(data)), source=data["test"]["source"] if data["test"] else ""),
        _choice_table(data),
    ]
    if data["requirements"]:
        blocks.append(_requirement_table(data))
    if isinstance(data["threshold"], dict) and _top(data["threshold"], data) is None:
        thresholds = data["threshold"]
        blocks.append(
            _number_table(thresholds, data) if "rule" in data else _label_table(thresholds, leading, where)
        )
    if leading["groups"]:
        blocks.append(group_table(leading, where))
    return [*blocks, *footer(data)]


def _answer(data: PointJson) -> str:
    if not data["met"]:
        return f"No threshold meets the requirements. The nearest: {_rule(data)}."
    goal = f"{'highest' if data['higher_is_better'] else 'lowest'} {data['measure']}"
    goal += " under the requirements" * bool(data["requirements"])
    return f"For the {goal}: {_rule(data)}.{_cheaper_rule(data)}"


def _cheaper_rule(data: PointJson) -> str:
    """Name the rule that ranks by expected loss, if it stands beside the chosen one and costs less."""
    for other in data["alternatives"]:
        if other["name"] == "expected loss" and data["held_out"]:
            ours, theirs = data["held_out"]["measures"]["cost"]["value"], other["measures"]["cost"]
            if ours is not None and theirs is not None and theirs < ours:
                return (
                    f" Ranking by expected loss is cheaper: {figure(theirs)} against {figure(ours)} held "
                    f"out. To choose that rule, pass {option('rank', 'expected_loss')}."
                )
    return ""


def _rule(data: PointJson) -> str:
    if "rule" in data:
        return rule_in_words(rule_of_json(data["rule"]), data["positive"], logits=data["logits"])
    threshold = data["threshold"]
    if task := proposing_task(data["task"]):
        return _rule_of_items(threshold, data, task.traits)
    if isinstance(threshold, dict | list):
        return "a threshold for each label"
    if threshold == "inf":
        return "flag nothing with a finite score (threshold inf)"
    what = "any label" if data["positive"] is None else quoted(data["positive"])
    scale = "score" if not data["logits"] else "probability" if 0 <= float(threshold) <= 1 else "logit"
    return f"flag {what} when its {scale} is at least {threshold}"


def _rule_of_items(threshold: ThresholdJson, data: PointJson, traits: Traits) -> str:
    if (k := _top(threshold, data)) is not None:
        return f"keep the top {counted(k, traits.item)} of each {traits.unit}"
    if isinstance(threshold, dict):
        return f"a threshold for each {traits.class_noun}"
    return f"keep each {traits.item} whose score is at least {threshold}"


def _top(threshold: ThresholdJson, data: PointJson) -> int | None:
    """How many items of each unit a rule keeps, if it is a top k, and not the threshold of a class."""
    if (
        proposing_task(data["task"])
        and isinstance(threshold, dict)
        and threshold.keys().isdisjoint(map(str, data["classes"]))
    ):
        return top_k(rule_from({name: float(number) for name, number in threshold.items()}))
    return None


def _in_full(threshold: ThresholdJson, data: PointJson) -> str:
    """Return a threshold with all its digits, because a rounded one may no longer flag the rows at it."""
    if (k := _top(threshold, data)) is not None:
        return f"top {k}"
    if isinstance(threshold, list):
        return " to ".join(map(str, threshold))
    if not isinstance(threshold, dict):
        return str(threshold)
    if data["positive"] is not None:
        return "per segment"
    return "per label" if "rule" not in data else "per class" * any(threshold.values())


def _expectation(data: PointJson) -> Iterator[str]:
    """Yield sentences on how the rule does: held out, on the tuning rows and on the test data."""
    measure, noun = data["measure"], "rule" if "rule" in data else "threshold"
    if held_out := data["held_out"]:
        tuned, held = (report["measures"][measure]["value"] for report in (data["tuned"], held_out))
        flatters = (
            tuned is not None
            and held is not None
            and figure(tuned) != figure(held)
            and (tuned > held) == data["higher_is_better"]
        )
        yield f"Held out, over {data['folds']} folds: {in_words(held_out, measure)}."
        yield f"The rows that chose the {noun} give {figure(tuned)}{', which is optimistic' * flatters}."
    else:
        yield f"On the rows that chose the {noun}: {in_words(data['tuned'], measure)}."
        yield "No rows were held out, and new ones tend to do worse."
    if test := data["test"]:
        source = test["source"] or "the test data"
        yield f"On {source}, {counted(test['rows'], test['unit'])}: {in_words(test, measure)}."


def _choice_table(data: PointJson) -> Table:
    names, chosen = data["compared"], "chosen" if data["met"] else "nearest"
    rows = [
        [chosen, _MEASURED_ON[key], _in_full(data["threshold"], data)]
        + [figure(report["measures"][name]["value"]) for name in names]
        for key, report in reports_of(data).items()
    ]
    rows += [
        [
            other["name"],
            _MEASURED_ON["held_out" if other["held_out"] else "tuned"],
            _in_full(other["threshold"], data),
        ]
        + [figure(other["measures"][name]) for name in names]
        for other in data["alternatives"]
    ]
    header = ["choice", "measured on", "threshold", *names]
    if data["requirements"]:
        outcomes = zip(*map(_outcomes, data["requirements"]), strict=True)
        met = [all(one["met"] for one in each) for each in outcomes]
        verdicts = [*map(_verdict, met), *(_verdict(other.get("met")) for other in data["alternatives"])]
        header, rows = [*header, "requirements"], [[*a, b] for a, b in zip(rows, verdicts, strict=True)]
    return Table(header, rows, names=2)


def _verdict(met: bool | None, before: str = "") -> str:
    """A point of the first format does not say whether its alternatives meet the requirements."""
    return "" if met is None else Judged(before + ("met" if met else "NOT met"), met)


def _requirement_table(data: PointJson) -> Table:
    entries, caption = data["requirements"], ""
    if len(entries) > MOST_ROWS:
        caption = f"{MOST_ROWS} of {len(entries):,} requirements, those that fail first:"
        entries = sorted(entries, key=lambda entry: [one["met"] for one in _outcomes(entry)])[:MOST_ROWS]
    rows = [
        [entry["requirement"], *(_outcome_cell(one, entry) for one in _outcomes(entry))] for entry in entries
    ]
    return Table(["requirement", *(_MEASURED_ON[key] for key in reports_of(data))], rows, caption=caption)


def _outcomes(entry: RequirementJson) -> list[OutcomeJson]:
    return [one for one in (entry.get("held_out"), entry["tuned"], entry.get("test")) if one is not None]


def _outcome_cell(outcome: OutcomeJson, entry: RequirementJson) -> str:
    # For a requirement on a bound, some cells show the bound and others the value, so each says which.
    which = "" if entry["tuned"]["of"] == "value" else f"{outcome['of']} "
    return _verdict(outcome["met"], f"{which}{figure(outcome['value'])}, ")


def _number_table(numbers: Mapping[str, ThresholdJson], data: PointJson) -> Table:
    """The threshold of each segment, or the offset of each class."""
    header = ["class", "offset"] if data["positive"] is None else ["segment", "threshold"]
    caption = f"The first {MOST_ROWS} of {len(numbers):,}:" if len(numbers) > MOST_ROWS else ""
    return Table(
        header, [[name, str(own)] for name, own in list(numbers.items())[:MOST_ROWS]], caption=caption
    )


def _label_table(thresholds: Mapping[str, ThresholdJson], report: ReportJson, where: str) -> Table:
    measures = report["measures"]
    rows = [
        [
            label,
            str(threshold),
            *three_cells(measures, f"{{}}[{label}]"),
            amount(measures[f"support[{label}]"]["value"]),
        ]
        for label, threshold in list(thresholds.items())[:MOST_ROWS]
    ]
    many = len(thresholds) > MOST_ROWS
    some = f"The first {MOST_ROWS} of {len(thresholds):,} labels" if many else "Each label"
    header = ["label", "threshold", "precision", "recall", "F1", interval_name(report["level"]), "support"]
    return Table(header, rows, caption=f"{some}, {where}:", leads_to="class")
