"""LightGBM and XGBoost: any measure as the metric of early stopping. Nothing here imports either library."""

from math import isnan
from typing import Unpack

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.core.errors import InputError
from fmeasure.core.types import Array
from fmeasure.integrations.one_measure import check_setup, value_of
from fmeasure.measures.measure import Measure
from fmeasure.verbs.job import Job, Options

_NOT_PASSED = object()


def eval_metric(measure: str, **options: Unpack[Options]) -> "BoostingMetric":
    """A measure as LightGBM's `feval`, XGBoost's `custom_metric`, or the `eval_metric` of their estimators.

    LightGBM is told which way is better. XGBoost minimises, so there a measure for which more is better is
    negated and named as in `neg_f1`. The options are the settings of `evaluate`, and the classes are the
    numbers from 0 that the booster sees. With a custom objective the scores are margins: pass `logits=True`.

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
        options = self._options | Options(
            sample_weight=weights, task="multilabel" if truth.ndim == 2 else None
        )
        # XGBoost's objective multi:softmax gives classes, and no scores.
        decided = scores.ndim == 1 and truth.max() > 1 and np.array_equal(scores, scores.round())
        job = Job.of(options, truth, *((scores, None) if decided else (None, scores)))
        value = value_of(self._measure, job, job.rows())
        if isnan(value):
            raise InputError(
                f"{self._measure} is undefined on this evaluation set, so it cannot tell when to stop.\n"
                "Give the set true rows of every class that the measure reads."
            )
        return value

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._options.items())
        return f"eval_metric({str(self._measure)!r}{options})"
