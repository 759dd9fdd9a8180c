"""Which figures of a report that 0.1.0 saved may differ from those that the same rows would give today.

Such a figure is no baseline for one of today, since the change of definition would pass for a change in the
model. A report holds no rows, so each rule asks only whether anything that it does hold leaves that possible.
CHANGELOG.md lists the changes.
"""

import re
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from fmeasure.core.classes import trimmed
from fmeasure.core.errors import quoted
from fmeasure.core.types import Label
from fmeasure.inputs.names import is_usual, loose
from fmeasure.measures.counts import ShareFormula
from fmeasure.measures.measure import Measure
from fmeasure.measures.statistics import ScoreFormula
from fmeasure.results.report import MOST_STRAYS, AnyReport
from fmeasure.results.saved import SavedReport
from fmeasure.results.schema import ReportJson

REMAKE = "Make the baseline again: evaluate its predictions with this release, and save that report."

_BITS = np.array([[24], [11], [8], [4], [3]])
"""The significant bits of float32, float16, bfloat16 and the two kinds of float8."""

_DELIMITED = re.compile(r"\.(csv|tsv)\b", re.IGNORECASE)
_TEXT_FILE = re.compile(r"\.(csv|tsv|txt|jsonl?|ndjson|xlsx)(\.\w+)?$", re.IGNORECASE)
_PRINTED_VALUE = re.compile(r"(tensor|array|(np|numpy)\.\w+)\(.*\)|\[+\s*([\"'\d-]|[Tt]rue|[Ff]alse).*\]")


def changed_value(old: AnyReport, new: AnyReport, measure: Measure) -> str:
    """If just one of two reports is of 0.1.0: what it did otherwise that may have moved a measure."""
    if (pair := _earlier_and_later(old, new)) is None:
        return ""
    earlier, later = pair
    causes = [_changed_input(earlier)]
    formula = measure.definition.formula
    if not (isinstance(formula, ScoreFormula) and formula.of_order):
        causes.append(_changed_precision(earlier.data))
    if measure.reads == "predictions":
        causes += [_changed_columns(earlier.data, later), _changed_negatives(earlier, measure)]
    return next(filter(None, causes), "")


def changed_bounds(old: AnyReport, new: AnyReport) -> str:
    """If just one of two reports is of 0.1.0: why its intervals cannot go into that of a difference."""
    pair = _earlier_and_later(old, new)
    if pair is None or not (pair[0].data["clusters"] or "weighted" in pair[0].definition):
        return ""
    return (
        "0.1.0 gave other bounds for weighted or clustered rows, so make the baseline again with this release"
    )


def _earlier_and_later(*reports: AnyReport) -> tuple[SavedReport, AnyReport] | None:
    earlier = [one for one in reports if isinstance(one, SavedReport) and one.data["format"] == 1]
    return (earlier[0], reports[reports[0] is earlier[0]]) if len(earlier) == 1 else None


@lru_cache(maxsize=1)  # It reads every class, and is asked once for each.
def _changed_input(report: SavedReport) -> str:
    """What is read otherwise today, and so bears on every measure."""
    data = report.data
    strays = [stray["answer"] for stray in data["strays"]]
    groups = [value for group in data["groups"] for value in group["by"].values()]
    for name in (*data["classes"], *strays, *groups):
        if _is_respelled(name):
            return f"{quoted(name)} was taken as it is written"
    if len(strays) == MOST_STRAYS:  # It lists no more, so others may be unseen.
        return "an answer outside the labels may have been a label within spaces or brackets"
    if _has_cells_of_lists(data) and report.definition.get("missing") == "drop":
        return "an empty cell was an empty list, and its row was not dropped"
    if data["task"] == "retrieval" and data["facts"].get("retrieved", 0) > data["facts"].get("hits", 0):
        return 'the document "7.0" was not the document 7, and -1 was no padding'
    if data["task"] == "sets":
        for field in set(data["classes"]) - set(data["excluded"]):
            if is_usual(field, "ids"):
                return f"the id {quoted(field)} was scored as a field"
        if data["errors"].get("wrong_value") or data["errors"].get("wrong_type"):
            return "a value could be wrong for how a boolean, a date or a number was written"
    return ""


def _is_respelled(name: Label) -> bool:
    return isinstance(name, str) and (
        not name or name != trimmed(name) or bool(_PRINTED_VALUE.fullmatch(name))
    )


def _has_cells_of_lists(data: ReportJson) -> bool:
    return data["task"] != "labels" and bool(_DELIMITED.search(data["source"]))


def _changed_precision(data: ReportJson) -> str:
    """A score on the threshold now reaches it. A float16 is raised to do so, which also moves its loss."""
    if (given := data["threshold"]) is None:
        return ""
    numbers = list(given.values()) if isinstance(given, Mapping) else given
    thresholds = np.array(numbers, np.float64).ravel()
    fraction, exponent = np.frexp(thresholds)
    nearest = np.ldexp(np.round(np.ldexp(fraction, _BITS)), exponent - _BITS)
    rounded_down = thresholds[(nearest < thresholds).any(axis=0)]
    # Files of text are read as float64.
    if len(rounded_down) and not all(_TEXT_FILE.search(path) for path in data["source"].split(", ")):
        return f"a float32 or narrower score that prints as {rounded_down[0]} may have missed that threshold"
    return ""


def _changed_columns(data: ReportJson, later: AnyReport) -> str:
    if data["threshold"] is None:
        return ""
    for truth in data["columns"].get("truth", ())[:1]:
        for column in later.heading["columns"].get("prediction", ()):
            if loose(truth) in loose(column) and not is_usual(column, "y_pred"):
                return f"the scores decided, even beside a column such as {quoted(column)}"
    return ""


def _changed_negatives(report: SavedReport, measure: Measure) -> str:
    data, formula = report.data, measure.definition.formula
    credits = formula.credits_negatives if isinstance(formula, ShareFormula) else False
    empty_cells = _has_cells_of_lists(data) and report.definition.get("missing") == "miss"
    unanswered = data["facts"].get("unanswered") or data["strays"] or empty_cells
    if unanswered and (credits or (measure.name == "accuracy" and data["task"] != "labels")):
        return "a row without an answer counted as a true negative"
    return ""
