"""One measure of a model's output as one number, which is what a search or early stopping asks for."""

from dataclasses import replace

from fmeasure.audits.partial_truth import marked
from fmeasure.core.errors import InputError
from fmeasure.inputs.rows import DATA_KEYWORDS, Rows
from fmeasure.measures.binding import bind
from fmeasure.measures.measure import EVERY_CLASS, Measure
from fmeasure.verbs.job import Job, Options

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


def value_of(measure: Measure, job: Job, rows: Rows) -> float:
    """The measure's value on rows that came straight from a model, with no interval and no report."""
    _, (evidence,) = replace(job, trusted=True).settle(
        job.task.observe(*marked(job.task, rows, job.settings)), rows.source
    )
    bound = bind(measure, evidence)
    return float(bound.statistic.values(evidence)[0, bound.column])
