"""The answer of `choose_threshold`: a rule to ship, and what to expect of it."""

import json
import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import column_name, common_length, family
from fmeasure.arrays.numbers import read_scores
from fmeasure.arrays.precision import as_float32, raw_cuts
from fmeasure.core.atomic import write_atomically
from fmeasure.core.coded import places
from fmeasure.core.cost import PRICES
from fmeasure.core.decision_rule import DecisionRule, ModelScores, rule_from
from fmeasure.core.errors import InputError, listed
from fmeasure.core.rules.base import Calibration, RowRule, class_probabilities
from fmeasure.core.rules.multiclass import ClassRule
from fmeasure.core.rules.stored import rule_of_json
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array, Floats, Label
from fmeasure.inputs.per_row import read_units
from fmeasure.measures.measure import Measure
from fmeasure.render.blocks import Block
from fmeasure.render.flat_metrics import Metric
from fmeasure.render.interactive import PageExtras
from fmeasure.render.long_table import as_frame, flattened
from fmeasure.results.base_report import BaseReport, measure_records, report_metrics
from fmeasure.results.everyday import point_lead
from fmeasure.results.point_layout import point_blocks, reports_of
from fmeasure.results.result import PlotKind, Result
from fmeasure.results.saved import SavedReport, StoredFormat
from fmeasure.results.schema import PointJson, ThresholdJson, json_threshold
from fmeasure.results.score_layout import ScoreLayout
from fmeasure.tables.pipeline_output import class_scores
from fmeasure.tasks.proposing import proposing_task

POINT_FORMAT = StoredFormat("an operating point", 2, PointJson, telling_key="tuned")


def _stored_rule(stored: ThresholdJson, labels: tuple[Label, ...]) -> DecisionRule:
    """Return the rule in a point's JSON, whose keys are text even where the labels are not."""
    if isinstance(stored, dict):
        return rule_from({label: float(stored[str(label)]) for label in labels})
    if isinstance(stored, list):
        raise ValueError("its thresholds have no labels")
    return rule_from(float(stored))


class OperatingPoint(Result):
    """A decision rule, such as a threshold, with an honest estimate of what it will do.

    `held_out` is the cross-fitted report, and is None without folds. `tuned` is the report on the rows that
    chose the threshold, and is usually too good. A loaded point's reports hold only the stored measures.

    >>> from fmeasure import choose_threshold
    >>> point = choose_threshold([1, 1, 0, 0], [0.9, 0.3, 0.2, 0.1])
    >>> point.threshold, point.apply([0.25, 0.3])
    (0.3, array([False,  True]))
    """

    def __init__(self, rule: DecisionRule, layout: ScoreLayout, data: PointJson) -> None:
        self.rule = rule
        self.layout = layout
        self._data = data

    @property
    def threshold(self) -> Any:
        """Scores that reach it are flagged: a number, or a dict with one for each label or segment.

        For a review band it is (low, high), for offsets a dict by class, and for a floor that confidence.
        """
        return self.rule.plain

    @property
    def pos_label(self) -> Label:
        """The class that is flagged; None for multiclass and multilabel data."""
        return self.layout.pos_label

    @property
    def one_label(self) -> bool:
        """Whether the rule is for rows with one label each."""
        return self.pos_label is not None or isinstance(self.rule, RowRule)

    @property
    def logits(self) -> bool:
        return self.layout.logits

    @property
    def measure(self) -> str:
        """The measure that the threshold makes best."""
        return str(self._data["measure"])

    @cached_property
    def tuned(self) -> BaseReport:
        return SavedReport(self._data["tuned"])

    @cached_property
    def held_out(self) -> BaseReport | None:
        return None if self._data["held_out"] is None else SavedReport(self._data["held_out"])

    @cached_property
    def test(self) -> BaseReport | None:
        """The report on the table that was given as `test`, if one was."""
        return None if self._data["test"] is None else SavedReport(self._data["test"])

    @property
    def notes(self) -> list[str]:
        return list(self._data["notes"])

    def apply(self, y_score: Any, *, per: Any = None, period: Any = None, **prices: Any) -> Any:
        """Decide new rows.

        The result is a boolean a row; with several classes, a class a row; and for multilabel data a matrix
        or frame like the scores. A deferred row is None. Score columns meet their classes by name, or else
        stand as they did when the rule was chosen. For spans, sets and retrieval, it is the model's output
        with only the items that the rule keeps.

        Args:
            per: Each row's segment, for a threshold for each.
            period: Each row's period, for a capacity. Pass all rows of a period in one call.
            prices: Each row's `miss`, `false_alarm` or `alert` cost, for a rule that ranks by expected loss.
        """
        given = {
            name: own for name, own in {"per": per, "period": period, **prices}.items() if own is not None
        }
        if self.layout.items_of and not given:
            return self.layout.items_of.cut(y_score, self.rule, self.layout.cut_options)
        if isinstance(y_score, Real):
            if period is not None:
                raise InputError(
                    "Rows compete for a period's capacity, so pass all of a period's scores at once."
                )
            return self.apply([y_score], **{name: [own] for name, own in given.items()}).tolist()[0]
        column = Column(y_score, "y_score")
        if self.one_label:
            return self.decide(column, {name: Column(own, name) for name, own in given.items()})
        if given:
            raise InputError(
                f"Thresholds for multilabel data read only the scores. Leave out {listed(given)}."
            )
        scores, headers = self.read(column)
        flags = self.rule.apply(scores)
        if headers is None:
            return flags
        # Without their names, the columns would be taken by position when they are scored.
        if family(y_score) == "pandas":
            return type(y_score)(flags, y_score.index, y_score.columns)
        return as_frame(
            dict(zip(map(str, headers), flags.T, strict=True)),
            "polars" if family(y_score) == "polars" else "pyarrow",
        )

    def decide(self, y_score: Column, columns: Mapping[str, Column]) -> Array:
        """Decide rows with one label, given their scores and the other columns that the rule reads."""
        rule, scores = self.rule, self.read(y_score)[0]
        # A point that was chosen with segments takes them even if all of them came to share one threshold.
        if unread := [name for name in columns if name not in (*rule.needs, "per")]:
            raise InputError(f"This rule does not read {listed(unread)}. Leave that out.")
        fixed = {
            name: own.data for name, own in columns.items() if name in PRICES and isinstance(own.data, Real)
        }
        columns = {**columns, **{n: Column(np.full(len(scores.values), own), n) for n, own in fixed.items()}}
        units = read_units(common_length([y_score, *columns.values()]), columns, (), itemize=False).settled()
        scores = replace(scores, segment=units.segment, period=units.period, prices=units.prices)
        if isinstance(rule, ClassRule):
            classes = np.array(scores.columns, None if len(set(map(type, scores.columns))) == 1 else object)
            column, deferred = rule.choose(scores)
            decided = classes[column]
        else:
            decided, deferred = rule.apply(scores)[:, scores.positive].copy(), rule.deferred(scores)
        return decided if deferred is None else np.where(deferred, np.array(None), decided.astype(object))

    def calibrated(self, y_score: Any) -> Floats:
        """Turn scores into probabilities, by the isotonic fit to the rows that chose the rule.

        For two classes that is the positive one's probability. Otherwise each column is fitted against the
        rest, and competing classes are scaled to a sum of 1.
        """
        if isinstance(y_score, Real):
            return self.calibrated([y_score]).reshape(())
        scores, fits = self.read(Column(y_score, "y_score"))[0], self.calibrations
        if self.pos_label is not None:
            return fits[0](scores.on_scale[:, scores.positive])
        in_order = [fits[place] for place in places(scores.columns, self.layout.scored)]
        if self.one_label:
            return class_probabilities(scores.on_scale, in_order)
        return np.column_stack([fit(own) for fit, own in zip(in_order, scores.on_scale.T, strict=True)])

    @cached_property
    def calibrations(self) -> tuple[Calibration, ...]:
        """The isotonic fit of the positive class's scores, or else of each score column."""
        if "calibration" not in self._data:
            raise InputError(
                "This rule needs no probabilities, so its calibration was not saved. Call calibrated on the "
                "point that choose_threshold returns."
            )
        return tuple(
            Calibration(tuple(fit["scores"]), tuple(fit["probabilities"]))
            for fit in self._data["calibration"]
        )

    def read(self, column: Column) -> tuple[ModelScores, tuple[Label, ...] | None]:
        """Return new scores with the class of each column, and the names that their columns came with."""
        self.layout.require_rows()
        cuts = raw_cuts(Settings(threshold=self.rule, logits=self.logits))
        scores, headers = read_scores(
            as_float32(class_scores(column, self.layout.classes) if self.one_label else column, cuts)
        )
        if name := column_name(column.data):
            self.layout.require_positive(name)
        return self.layout.read(scores, headers, one_label=self.one_label), headers

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the point's JSON, atomically."""
        write_atomically(path, self.to_json().encode())

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "OperatingPoint":
        """Open a saved point."""
        return POINT_FORMAT.open(path, _opened)

    def to_dict(self) -> PointJson:
        return deepcopy(self._data)

    def records(self) -> list[dict[str, object]]:
        data = self._data
        records = [
            {
                "estimate": name,
                "threshold": _threshold_of(str(record["measure"]), data),
                **record,
            }
            for name, report in reports_of(data).items()
            for record in measure_records(report)
        ]
        return flattened(records)

    def metrics(self) -> list[Metric]:
        data = self._data
        rule = data["threshold"]
        named = (
            {f"threshold[{k}]": v for k, v in rule.items()} if isinstance(rule, dict) else {"threshold": rule}
        )
        if isinstance(rule, list):
            named = dict(zip(("threshold_low", "threshold_high"), rule, strict=False))
        metrics = [
            Metric((name,), float(cut)) for name, cut in named.items() if isinstance(cut, int | float | str)
        ]
        for name, report in reports_of(data).items():
            metrics += report_metrics(report, name.replace(" ", "_"))
        return metrics

    def plots(self) -> dict[str, PlotKind]:
        """Those of the tuning rows, led by the plots against the threshold."""
        kinds = self.tuned.plots()
        return {name: kinds[name] for name in ("cost", "thresholds", *kinds) if name in kinds}

    def page_extras(self, show: Sequence[str]) -> PageExtras:
        return PageExtras(point_lead(self._data))

    def blocks(self) -> list[Block]:
        return point_blocks(self._data)

    def __reduce__(self) -> tuple[object, ...]:
        # As with `save`, none of the rows travel with a model that the point is pickled beside.
        return OperatingPoint, (self.rule, self.layout, json.loads(self.to_json()))


def _threshold_of(measure: str, data: PointJson) -> float | None:
    """Return the threshold behind a measure. With one for each label, an average has none."""
    threshold = data["threshold"]
    if not isinstance(threshold, dict | list):
        return float(threshold)
    label = None if "rule" in data else Measure.parse(measure).label
    return float(threshold[label]) if isinstance(threshold, dict) and label in threshold else None


def _opened(data: PointJson) -> OperatingPoint:
    layout = replace(ScoreLayout.from_dict(data), items_of=proposing_task(data["task"]))
    rule = rule_of_json(data["rule"]) if "rule" in data else _stored_rule(data["threshold"], layout.scored)
    if isinstance(rule, RowRule):
        agrees = json_threshold(rule.plain) == data["threshold"]
        if not agrees or isinstance(rule, ClassRule) != (layout.pos_label is None):
            raise ValueError("its rule does not agree with its threshold and classes")
    point = OperatingPoint(rule, layout, data)
    str(point.tuned), str(point.held_out), str(point.test)  # Damage in its reports shows now, too.
    return point


class NoThresholdError(InputError):
    """No threshold meets the requirements. `nearest` is the operating point that comes closest."""

    nearest: OperatingPoint
