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
from fmeasure.tasks.classes.names import named_classes, renamed
from fmeasure.tasks.id2label import named_settings
from fmeasure.tasks.labels.task import Labels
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
    job = Job.of(options, None)
    if not isinstance(job.task, Labels):
        return scores
    names = job.task.id2label or {}
    settings = named_settings(job.settings, names) if names else job.settings
    positive = 1 if settings.pos_label is None else settings.pos_label
    if ClassFinder(renamed([names.get(0, 0)], settings))(positive) is None:
        return scores
    wide = to_numpy(scores).astype(np.float64)
    return -wide if settings.logits else 1 - wide


def in_model_order(options: Options) -> Options:
    """A model's column i is always for its class i, so `labels` must not put the columns in another order."""
    settings = settings_from(options)
    labels = settings.labels or ()
    own = renamed(range(len(labels)), settings)
    reordered = labels and set(named_classes(labels, own, settings)) == set(own)
    return options | Options(labels=own) if reordered else options


def value_of(measure: Measure, job: Job, rows: Rows) -> float:
    """The measure's value on rows that came straight from a model, with no interval and no report."""
    _, (evidence,) = replace(job, trusted=True).settle(
        job.task.observe(*marked(job.task, rows, job.settings)), rows.source
    )
    bound = bind(measure, evidence)
    return float(bound.statistic.values(evidence)[0, bound.column])
