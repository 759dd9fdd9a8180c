"""How good is a model, and how sure are we?"""

from collections.abc import Iterable
from typing import Unpack

from fmeasure.arrays.column import Container
from fmeasure.results.report import Report
from fmeasure.verbs.job import Options
from fmeasure.verbs.mistakes import relisting
from fmeasure.verbs.recipes import Reading


def evaluate(
    y_true: Container = None,
    y_pred: Container = None,
    *,
    y_score: Container = None,
    measures: str | Iterable[str] = (),
    run: Container = None,
    fold: Container = None,
    **options: Unpack[Options],
) -> Report:
    """Score predictions, scores or both against the truth, and return a report with intervals.

    A measure with nothing to score is NaN, and the report's notes name the classes.

    Args:
        measures: Measures to show beside the defaults. Any other can still be asked for, as `report["f2"]`.
        run: In a long table, the column that names each row's training run; rows are paired by `ids`.
            Figures are then means over the runs, as they are if `y_pred` or `y_score` is `Runs`.
        fold: The fold of a cross-validation in which each row was held out. Counts are pooled, and
            intervals allow for how the folds vary.
        task: "labels", "multilabel", "entities", "spans", "sets", "retrieval", "answers", "values", or a
            task object.
            A task's options, such as `scheme` or `id2label`, may also be given as keywords.
        data: A path, a `Files` or a table. The other column arguments are then names.
        labels: The classes, in order. A prediction outside them is a miss.
        exclude: Classes to leave out of the averages.
        pos_label: The positive class. It is 1 or true for {0, 1}, {-1, 1} and booleans.
        threshold: Scores that reach it are positive. A number, one for each label, or an `OperatingPoint`.
        cost: The prices behind the measure `cost`.
        sample_weight: How much each row weighs. In a sample that is not uniform, it is the number of the
            population's rows that the row stands for.
        count: How many times each row was really observed, as in a table of frequencies. It is not for
            sampled data, whose intervals it would make too narrow.
        strata: The part of the population that each row was drawn from, if the parts were sampled separately.
        per: Each row's segment, for an operating point with a threshold for each.
        period: Each row's day or shift, for an operating point with a capacity.
        prevalence: Report as if this were the share of positives; or a mapping from classes to their shares.
            It assumes that each class's rows look the same at the new mix.
        sampled_by: What decided each row's chance to be drawn: its "truth", this model's "prediction" or
            score, or something "other", such as an older model's output. Unless it is given,
            the weights show it, and where they do not, intervals allow for both.
        by: One or more columns, each as it is or in `Bins` or `Periods`;
            `report.groups` then has a report for each group.
        cluster: The customer, patient or document of each row, to be the unit of sampling.
        ids: What names each row.
        missing: "error", "miss" (a missing prediction is a miss), "drop", or "estimate" (the rows that have
            a truth stand for those with the same prediction, score band and `strata` that have none).
        case: "keep" or "fold" labels that differ only in letter case within a column.
        rename: A mapping from classes or types to their new names, applied to both sides. Several may merge.
        ignore: One or more true values whose rows, tokens or multilabel cells are counted, but not scored.
        scores: Whose probability a lone score is: the "positive" class's, or the predicted label's
            ("confidence"). Unless it is given, scores that look like confidences are refused.
        logits: Whether scores need a sigmoid or softmax before thresholds and calibration.
        level: The confidence level of intervals; 0.95 unless given.
        seed: Seeds the folds of a threshold search and the band of a reliability diagram.

    >>> report = evaluate(["cat", "cat", "dog", "dog"], ["cat", "dog", "dog", "dog"])
    >>> report["f1[dog]"].value
    0.8
    """
    outputs = {name: [one] for name, one in {"y_pred": y_pred, "y_score": y_score}.items() if one is not None}
    report = Reading(options, y_true, outputs, run=run, fold=fold).paired().report(measures)
    if run is None and len(report.grouped.runs) == 1:
        report.relist = relisting(y_true, y_pred, y_score, options)
    return report
