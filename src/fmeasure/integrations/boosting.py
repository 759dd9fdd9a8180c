"""LightGBM and XGBoost: any measure as the metric of early stopping. Nothing here imports either library."""

import inspect
import json
from math import isnan
from traceback import walk_stack
from typing import Unpack

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Array
from fmeasure.integrations.one_measure import (
    RANK_MEASURES,
    check_setup,
    for_positive_class,
    in_model_order,
    value_of,
)
from fmeasure.measures.measure import SCORE_MEASURES, Measure
from fmeasure.verbs.job import Job, Options

_NOT_PASSED = object()

_CUSTOM = "custom"
_PROBABILITIES = (
    "binary:logistic", "reg:logistic", "multi:softprob",
    "binary", "multiclass", "multiclassova", "cross_entropy",
)  # fmt: skip
"""The objectives of XGBoost, and then of LightGBM, whose scores reach a metric as probabilities."""
_CLASSES = ("binary:hinge", "multi:softmax")
"""The objectives that give a metric each row's class, and no scores."""


def eval_metric(measure: str, **options: Unpack[Options]) -> "BoostingMetric":
    """A measure as LightGBM's `feval`, XGBoost's `custom_metric`, or the `eval_metric` of their estimators.

    LightGBM is told which way is better. XGBoost minimises, so there a measure for which more is better is
    negated and named as in `neg_f1`. The options are the settings of `evaluate`, and the classes are the
    numbers from 0 that the booster sees. The booster's objective tells probabilities from logits. One that
    does not, such as a custom objective, is refused without `logits` wherever that would change the measure.

    >>> eval_metric("recall", threshold=0.3)(np.array([1, 1, 0]), np.array([0.4, 0.2, 0.1]))
    -0.5
    """
    return BoostingMetric(Measure.parse(measure), options)


class BoostingMetric:
    """What a booster calls after each round. The arguments show which of the four interfaces is calling."""

    def __init__(self, measure: Measure, options: Options) -> None:
        check_setup(measure, options, "a booster's metric")
        if (cost := options.get("cost")) is not None and cost.columns:
            raise InputError("A booster passes no prices for its rows. Give each price as one number.")
        self._measure, self._options = measure, options
        self.__name__ = f"neg_{measure}" if measure.higher_is_better else str(measure)

    def __call__(
        self,
        first: Container,
        second: Container,
        sample_weight: Container = None,
        group: object = _NOT_PASSED,
    ) -> float | tuple[str, float] | tuple[str, float, bool]:
        # `train` passes the scores and its own data set. The estimators pass the truth and the scores, and
        # only LightGBM's adds the query groups, because this signature has four parameters.
        native = hasattr(second, "get_label")
        if native:
            truth, scores, sample_weight = second.get_label(), first, second.get_weight()
            is_lightgbm = not hasattr(second, "num_row")
        else:
            truth, scores, is_lightgbm = first, second, group is not _NOT_PASSED
        weights = sample_weight if sample_weight is not None and len(sample_weight) else None
        value = self._value(np.asarray(truth), np.asarray(scores), weights)
        if is_lightgbm:
            return str(self._measure), value, self._measure.higher_is_better
        loss = -value if self._measure.higher_is_better else value
        return (self.__name__, loss) if native else loss

    def _value(self, truth: Array, scores: Array, weights: Container) -> float:
        if scores.ndim == 2 and truth.size == scores.size:  # XGBoost flattens the truth of several labels.
            truth = truth.reshape(scores.shape)
        task = self._options.get("task") or ("multilabel" if truth.ndim == 2 else None)
        options = in_model_order(self._options) | Options(sample_weight=weights, task=task)
        objective = _calling_objective()
        if objective is None:
            decided = scores.ndim == 1 and truth.max() > 1 and np.array_equal(scores, scores.round())
        elif not (decided := objective in _CLASSES):
            options["logits"] = self._are_logits(objective, competing=scores.ndim > truth.ndim)
        if not decided and scores.ndim == 1:
            scores = for_positive_class(scores, options)
        job = Job.of(options, truth, *((scores, None) if decided else (None, scores)))
        value = value_of(self._measure, job, job.rows())
        if isnan(value):
            raise InputError(
                f"{self._measure} is undefined on this evaluation set, so it cannot tell when to stop.\n"
                "Give the set true rows of every class that the measure reads."
            )
        return value

    def _are_logits(self, objective: str, *, competing: bool) -> bool:
        """Say how to read an objective's scores. Their range cannot: early margins may all lie in [0, 1]."""
        given, threshold = self._options.get("logits"), self._options.get("threshold")
        if objective in _PROBABILITIES:
            if given:
                raise InputError(
                    f"The objective {quoted(objective)} gives probabilities. Leave out logits=True."
                )
            return False
        if given is not None:
            return given
        name = self._measure.name
        # A softmax keeps each row's largest score, but not the order within a column.
        if (threshold is None and name not in SCORE_MEASURES) if competing else name in RANK_MEASURES:
            return False
        if objective == "binary:logitraw" and threshold is None:
            return True
        whose = "A custom objective" if objective == _CUSTOM else f"The objective {quoted(objective)}"
        raise InputError(
            f"{whose} gives raw scores, and {self._measure} depends on their scale.\n"
            "If they are logits, pass logits=True, and any threshold as a probability. To take them as they "
            "are, pass logits=False, with a threshold unless they are probabilities."
        )

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._options.items())
        return f"eval_metric({str(self._measure)!r}{options})"


def _calling_objective() -> str | None:
    """Return the objective of the booster that is calling, or None if no booster is.

    Neither library passes its objective to a metric, but both call the metric from a method of `Booster`.
    """
    for frame, _ in walk_stack(inspect.currentframe()):
        module = frame.f_globals.get("__name__")
        if module == "lightgbm.basic":
            return str(
                frame.f_locals["self"].dump_model(num_iteration=1).get("objective", _CUSTOM).split()[0]
            )
        if module == "xgboost.core" and frame.f_code.co_name == "eval_set":
            if frame.f_locals["output_margin"]:
                return _CUSTOM
            return str(json.loads(frame.f_locals["self"].save_config())["learner"]["objective"]["name"])
    return None
