"""The JSON of results, as types. Layouts read these, and a stored file is checked against them."""

from collections.abc import Mapping
from math import isfinite
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

import numpy as np

from fmeasure.arrays.encoding import plain_label
from fmeasure.core.decision_rule import PlainRule
from fmeasure.core.estimate import ChangeJson, EstimateJson, Figure
from fmeasure.core.types import Array, Label, Numbers

Json: TypeAlias = "str | int | float | list[Json] | dict[str, Json] | None"


_Number: TypeAlias = float | Literal["inf", "-inf"]
ThresholdJson: TypeAlias = _Number | dict[str, _Number] | list[_Number]
"""One threshold, or one for each label. Strict JSON has no infinite numbers, so those stand as text."""


class Heading(TypedDict):
    """What was scored. It opens the JSON of every verb's result."""

    rows: int
    clusters: int | None
    strata: NotRequired[int]
    task: str
    unit: str
    level: float
    source: str
    columns: dict[str, list[str]]


class ResultJson(Heading):
    format: int
    signature: str
    notes: list[str]


class GroupJson(TypedDict):
    by: dict[str, Label]
    rows: int
    measures: dict[str, EstimateJson]


class ConfusionJson(TypedDict):
    """Two confused classes, or one twice for a wrong value or boundary. Repairing adds `gain` to macro F1."""

    true: Label
    pred: Label
    count: int | float
    gain: float


class StrayJson(TypedDict):
    answer: Label
    count: int


class ReportJson(ResultJson):
    """A report, key by key as docs/reports.md describes it.

    Format 2 adds `strata`, and may name measures and tasks that a reader of format 1 does not know.
    """

    classes: list[Label]
    excluded: list[Label]
    unlisted: list[Label]
    positive: Label
    threshold: ThresholdJson | None
    headline: str
    higher_is_better: bool
    asked: list[str]
    measures: dict[str, EstimateJson]
    groups: list[GroupJson]
    confusions: list[ConfusionJson]
    errors: dict[str, int | float]
    facts: dict[str, int]
    strays: list[StrayJson]
    area_bounds: dict[str, list[Figure]]


_OfClass = TypedDict("_OfClass", {"class": Label})


class ClassChangeJson(_OfClass, ChangeJson):
    pass


class GroupChangeJson(ChangeJson):
    by: dict[str, Label]
    rows: int


class DifferenceJson(TypedDict):
    """One model against the baseline."""

    difference: EstimateJson
    p_value: float | None
    raw_p_value: float | None
    test: str
    verdict: Literal["better", "worse", "higher", "lower", "inconclusive"]
    fixed: int | None
    broken: int | None
    identical: bool
    classes: list[ClassChangeJson]
    groups: list[GroupChangeJson]


class ComparisonJson(ResultJson):
    measure: str
    higher_is_better: bool
    question: str
    paired: bool
    baseline: str
    ranking: list[str]
    best: list[str]
    winner: EstimateJson
    thresholds: dict[str, ThresholdJson | None]
    model_rows: dict[str, int]
    models: dict[str, dict[str, EstimateJson]]
    comparisons: dict[str, DifferenceJson]


class FindingJson(TypedDict):
    """One requirement on one measure, for the whole (`by` is empty) or for one group."""

    requirement: str
    model: str | None
    by: dict[str, Label]
    value: float | None
    passed: bool
    measured: EstimateJson
    old: NotRequired[Figure]
    new: NotRequired[Figure]
    change: NotRequired[EstimateJson]


class CheckJson(ResultJson):
    passed: bool
    requirements: list[FindingJson]


class OutcomeJson(TypedDict):
    """How a requirement fares in one report. `of` says whether `value` is the measure's or a bound."""

    of: str
    value: Figure
    met: bool


class RequirementJson(TypedDict):
    requirement: str
    held_out: NotRequired[OutcomeJson]
    tuned: OutcomeJson
    test: NotRequired[OutcomeJson]


class AlternativeJson(TypedDict):
    """Another threshold to hold the chosen one against."""

    name: str
    threshold: ThresholdJson
    held_out: bool
    measures: dict[str, Figure]
    met: NotRequired[bool]


class CutOptionsJson(TypedDict):
    rename: NotRequired[dict[str, Label]]
    case: NotRequired[Literal["keep", "fold"] | None]
    document: NotRequired[str | int]
    keep_first: NotRequired[bool]


class ScoreLayoutJson(TypedDict):
    positive: Label
    logits: bool
    classes: list[Label]
    scored: list[Label]
    headers: list[str]
    cut_options: NotRequired[CutOptionsJson]
    confidences: NotRequired[bool]


class CalibrationJson(TypedDict):
    scores: list[float]
    probabilities: list[float]


class PointJson(ResultJson, ScoreLayoutJson):
    """An operating point: its rule, what it was chosen for, and its reports.

    Format 2 adds `rule`, for one that is more than a threshold, whose main numbers `threshold` then repeats;
    and `calibration`, the isotonic fit of each score column, for a rule that needs probabilities.
    """

    threshold: ThresholdJson
    rule: NotRequired[dict[str, Any]]
    calibration: NotRequired[list[CalibrationJson]]
    measure: str
    higher_is_better: bool
    prices: dict[str, Figure] | None
    met: bool
    requirements: list[RequirementJson]
    folds: int
    held_out: ReportJson | None
    tuned: ReportJson
    test: ReportJson | None
    compared: list[str]
    alternatives: list[AlternativeJson]


def json_value(value: object) -> Json:
    """A user's value in strict JSON: None if it is missing, and text if JSON has no such type."""
    if type(value) is str or type(value) is int:
        return value
    if isinstance(value, Mapping):
        return {str(key): json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(json_value, value))
    plain = value if isinstance(value, float) else plain_label(value)
    return json_value(plain) if isinstance(plain, tuple) else _json_scalar(plain)


def _json_scalar(value: Label) -> str | int | float | None:
    if isinstance(value, float) and not isfinite(value):
        return None if value != value else str(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def json_threshold(threshold: PlainRule | ThresholdJson) -> ThresholdJson:
    def number(value: _Number) -> _Number:
        return value if isfinite(float(value)) else "inf" if float(value) > 0 else "-inf"

    if isinstance(threshold, dict):
        return {str(label): number(value) for label, value in threshold.items()}
    return list(map(number, threshold)) if isinstance(threshold, tuple | list) else number(threshold)


def json_group(by: Mapping[str, Label]) -> dict[str, Label]:
    """A group's values in strict JSON, which can still serve as its name."""
    return {name: as_label(json_value(value)) for name, value in by.items()}


def as_label(value: Json) -> Label:
    """The class or group that a JSON value stands for. A group's tuple is a list in JSON."""
    if isinstance(value, dict):
        raise TypeError("Expected a label, got `object`")
    return tuple(map(as_label, value)) if isinstance(value, list) else value


def json_figures(array: Numbers) -> Array:
    """An array of Python's numbers, with None in place of NaN and infinities."""
    figures = array.astype(object)
    figures[~np.isfinite(array)] = None
    return figures
