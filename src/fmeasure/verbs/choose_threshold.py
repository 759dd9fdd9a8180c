"""Which decision rule should we ship?"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal, Unpack

from fmeasure.arrays.containers import headers_of
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.settings import require_choice
from fmeasure.core.types import Label
from fmeasure.measures.measure import Measure
from fmeasure.measures.requirement import Requirement, parse_requirements
from fmeasure.results.operating_point import NoThresholdError
from fmeasure.results.provenance import Provenance
from fmeasure.results.tuned_point import TunedPoint
from fmeasure.tasks.classes.decisions import decide
from fmeasure.tasks.proposing import ProposingTask
from fmeasure.thresholds.item_tuning import ItemTuning
from fmeasure.thresholds.label_tuning import LabelTuning
from fmeasure.thresholds.row_tuning import RowTuning
from fmeasure.thresholds.tuning import Tuning
from fmeasure.verbs.job import Job, Options
from fmeasure.verbs.mistakes import relisting
from fmeasure.verbs.rule_request import threshold_spec

MAX_FOLDS = 100


def choose_threshold(
    y_true: Any = None,
    y_score: Any = None,
    *,
    maximize: str | None = None,
    minimize: str | None = None,
    require: str | Iterable[str] = (),
    folds: int = 10,
    per_label: bool | None = None,
    min_support: int = 10,
    capacity: int | None = None,
    rank: Literal["score", "expected_loss"] = "score",
    defer: bool | None = None,
    cut: Literal["score", "rank"] = "score",
    test: Any = None,
    **options: Unpack[Options],
) -> TunedPoint:
    """Find the best threshold or other decision rule, and cross-fit it to see what it will do on new rows.

    Among equally good thresholds the highest wins; an infinite one flags nothing. If none meets the
    requirements, this raises a `NoThresholdError`, whose `nearest` is the point that comes closest.
    With `per=`, each segment gets a threshold of its own if that is clearly better. With a score for each of
    several classes, the rule is an offset for each class, or under a cost matrix the least expected cost.
    For spans, sets and retrieval, it is the score that an item must reach, with folds by document or query.
    `evaluate` describes the keywords that are not listed here.

    Args:
        maximize: A measure to make as high as possible. The default is F1, or for several classes macro F1.
        minimize: Instead, a measure where less is better, such as "fpr". With `cost`, the default is "cost".
        require: Conditions such as "precision >= 0.9", "precision.low >= 0.9" or "alerts <= 200".
        folds: How many folds give `point.held_out`; 0 for none.
        per_label: Whether each label of multilabel data gets its own threshold. Unless this is given, the
            labels share one unless their own are clearly better on held-out rows.
        min_support: A label or segment with fewer true rows takes the shared threshold, and a class no
            offset.
        capacity: With `period=`, the most rows that may be flagged in each period.
        rank: "expected_loss" cuts on what flagging a row is expected to save, given prices for each row.
        defer: Whether to hand doubtful rows to a person. A price for that implies it, and so does naming
            `defer_rate` or `decided_accuracy`. The default goal is then the least cost, the fewest deferrals
            that meet the requirements, or the best `decided_accuracy` within a limit on `defer_rate`.
        cut: For retrieval, whether to find the least "score" to keep, or the last "rank".
        test: With `data`, another table with the same columns, for `point.test`.

    >>> point = choose_threshold([1, 0, 1, 0, 0], [0.9, 0.6, 0.4, 0.3, 0.1], maximize="f2")
    >>> point.threshold, point.tuned["recall"].value
    (0.4, 1.0)
    """
    _check_numbers(folds, min_support)
    requirements = parse_requirements(require or ())
    measure = objective_measure(maximize, minimize)
    if test is not None and options.get("data") is None:
        raise InputError("test= is a table like data=. For arrays, pass the point to evaluate as threshold=.")
    require_choice("cut", cut, ("score", "rank"))
    job = Job.of(options, y_true, None, y_score, needs="scores")
    provenance, evidence, headers = _scored(job, by_rank=cut == "rank")
    if cut == "rank" and evidence.rankings is None:
        raise InputError(f"{option('cut', cut)} needs ranked results. Leave it out to cut at a score.")
    spec = threshold_spec(
        evidence, measure, requirements, folds, per_label, min_support, capacity, rank, defer
    )
    if evidence.items is not None:
        tuning: Tuning = ItemTuning(evidence, evidence.items, spec, by_rank=cut == "rank")
    else:
        tuning = (RowTuning if evidence.traits.exclusive else LabelTuning)(evidence, spec, decide)
    if evidence.settings.prices is None and not tuning.has_positives:
        raise InputError("No row is truly positive, so no threshold is better than another. Add such rows.")
    point = TunedPoint(provenance, tuning, headers)
    point.relist = relisting(y_true, None, y_score, options)
    if test is not None:
        other: Options = {**options, "data": test, "threshold": point}
        provenance, (evidence,) = Job.of(other, y_true, None, y_score, needs="scores").run()
        point.add_test(provenance, evidence)
    if not point.met:
        raise _unmet(point, spec.requirements)
    return point


def objective_measure(maximize: str | None, minimize: str | None) -> Measure | None:
    """Return the measure that either keyword names. Asking for the worst value of a measure is refused."""
    if maximize is not None and minimize is not None:
        raise InputError(
            f"{option('maximize')} and {option('minimize')} are both given, and a threshold has one goal.\n"
            f"Keep one of them, and limit the other measure with {option('require')}."
        )
    name = minimize if maximize is None else maximize
    if name is None:
        return None
    measure = Measure.parse(name)
    given, fitting = ("minimize", "maximize") if maximize is None else ("maximize", "minimize")
    if measure.higher_is_better != (given == "maximize"):
        raise InputError(
            f"{'More' if measure.higher_is_better else 'Less'} {measure} is better, so "
            f"{option(given, str(measure))} asks for the worst threshold.\n"
            f"Pass {option(fitting, str(measure))}."
        )
    return measure


def _check_numbers(folds: object, min_support: object) -> None:
    if not (isinstance(folds, Integral) and (folds == 0 or 2 <= int(folds) <= MAX_FOLDS)):
        raise InputError(
            f"{option('folds')} is {quoted(folds)}. Pass 2 to {MAX_FOLDS}, or 0 for no cross-fitting."
        )
    if not (isinstance(min_support, Integral) and int(min_support) >= 1):
        raise InputError(
            f"{option('min_support')} is {quoted(min_support)}. Pass a whole number of 1 or more."
        )


def _scored(job: Job, *, by_rank: bool) -> tuple[Provenance, Evidence, Sequence[Label]]:
    """Scores with their classes settled, and no decisions made; and the names of their columns."""
    task, request = job.task, job.request
    if not (task.traits.negatives or isinstance(task, ProposingTask)):
        raise InputError(
            f"The task {task.name} has no scores to cut. A threshold is chosen for rows or labels with "
            f"scores, or for the scored items of {option('task', 'spans')}, sets or retrieval."
        )
    if job.settings.threshold is not None:
        raise InputError(f"{option('threshold')} is what this finds, so leave it out.")
    prices = job.settings.prices
    if prices is not None and not (request.costs or any(prices.values()) or job.settings.cost_matrix):
        raise InputError(
            "With these prices nothing costs anything. Price a miss, and an alert or false alarm."
        )
    if request.data is None and (request.y_true is None or not request.y_score):
        raise InputError("A threshold is chosen from the truth and the scores: pass y_true and y_score.")
    rows = job.rows()
    if isinstance(task, ProposingTask):
        observed = task.observe_items(rows, job.settings, by_rank=by_rank)
        return Provenance(task, rows.source), job.undecided([observed], rows.source)[0], ()
    (evidence,) = job.undecided(job.observe(rows), rows.source)
    task.require_scores(evidence)
    classes = evidence.classes
    several = len(classes) > 2 and evidence.scored_rows.width > 1 and job.settings.pos_label is None
    if evidence.traits.exclusive and evidence.positive is None and not several:
        fix = (
            f"Name the positive one with {option('pos_label')}."
            if len(classes) <= 2
            else "For one class against the rest, pass whether each row has that class, and its score."
        )
        raise InputError(
            f"A threshold needs two classes, one of them positive, but the classes are "
            f"{listed(classes)}.\n{fix}"
        )
    # `fmeasure apply` finds the columns of prices by these names.
    named = {f"{name}_cost": (column,) for name, column in request.costs.items() if isinstance(column, str)}
    source = replace(rows.source, columns={**rows.source.columns, **named})
    return Provenance(task, source), evidence, headers_of(rows.scores[0]) or ()


def _unmet(point: TunedPoint, requirements: Iterable[Requirement]) -> NoThresholdError:
    missed = []
    for requirement in requirements:
        estimate = point.tuned[requirement.measure]
        value = getattr(estimate, requirement.bound)
        if not requirement.holds(value):
            why = f"{value:.4g}" if value == value else f"undefined ({estimate.reason or 'nothing to score'})"
            missed.append(
                f"{requirement.subject} is {why}, not {requirement.operator} {requirement.number:g}"
            )
    advice = "" if missed else "\nLabel more rows, or lower the limit."
    missed = missed or ["the bounds hold, but by no more than luck could give when so many rules are tried"]
    where = "" if isinstance(point.threshold, dict) else f", {point.threshold!r}"
    more = f"; and {len(missed) - 5} more" if len(missed) > 5 else ""
    error = NoThresholdError(
        f"No threshold meets the requirements. At the nearest{where}, {'; '.join(missed[:5])}{more}.{advice}"
    )
    error.nearest = point
    return error
