"""One measure of a model's output as one number, which is what a search or early stopping asks for."""

from dataclasses import replace

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import to_numpy
from fmeasure.audits.partial_truth import marked
from fmeasure.core.classes import ClassFinder
from fmeasure.core.errors import InputError
from fmeasure.inputs.rows import DATA_KEYWORDS, Rows
from fmeasure.measures.binding import bind
from fmeasure.measures.measure import EVERY_CLASS, Measure
from fmeasure.tasks.classes.names import renamed
from fmeasure.tasks.id2label import names_by_id
from fmeasure.verbs.job import Job, Options
from fmeasure.verbs.keywords import settings_from

RANK_MEASURES = ("average_precision", "roc_auc", "roc_auc_ovo")
"""The measures that read only the order of a column's scores."""


def check_setup(measure: Measure, options: Options, who: str) -> None:
    """Refuse now what would fail on every call. A search would turn such an error into a score of NaN."""
    if measure.label == EVERY_CLASS:
        raise InputError(f"{measure} is several numbers, and {who} gives one. Name a class or an average.")
    for name in DATA_KEYWORDS:
        if options.get(name) is not None:
            raise TypeError(
                f"{who.capitalize()} takes no {name}, since each call has other rows. Pass weights to fit()."
            )
    Job.of(options, None)
    if measure.name in ("cost", "mean_cost") and options.get("cost") is None:
        raise InputError(f"{measure} needs prices: pass cost=Cost(...).")


def for_positive_class(scores: Container, options: Options) -> Container:
    """Turn a model's only output, which is always its score for class 1, into that for the positive class."""
    if options.get("pos_label") is None:
        return scores
    settings, id2label = settings_from(options), dict(options).get("id2label")
    zero = [0] if id2label is None else [0, names_by_id(id2label).get(0, 0)]
    if all(ClassFinder([name])(settings.pos_label) is None for name in (*zero, *renamed(zero, settings))):
        return scores
    wide = to_numpy(scores).astype(np.float64)
    return -wide if settings.logits else 1 - wide


def value_of(measure: Measure, job: Job, rows: Rows) -> float:
    """The measure's value on rows that came straight from a model, with no interval and no report."""
    _, (evidence,) = replace(job, trusted=True).settle(
        job.task.observe(*marked(job.task, rows, job.settings)), rows.source
    )
    bound = bind(measure, evidence)
    return float(bound.statistic.values(evidence)[0, bound.column])
