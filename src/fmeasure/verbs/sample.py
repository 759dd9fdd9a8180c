"""Which rows should be labelled?"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from typing import NamedTuple, Unpack

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.audits.allocation import Allocation, Goal, allocate
from fmeasure.audits.census import Census
from fmeasure.audits.outputs import require_classes
from fmeasure.core.decision_rule import Threshold
from fmeasure.core.errors import InputError, counted, listed, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Ints, Label
from fmeasure.inputs.ids import NO_IDS
from fmeasure.inputs.names import is_usual
from fmeasure.inputs.rows import Source
from fmeasure.inputs.sheet import DEFERRED, OUTPUTS, TRUTH, SheetStratum, is_own_output
from fmeasure.measures.binding import bind_decisions
from fmeasure.measures.measure import EVERY_CLASS, Measure
from fmeasure.measures.statistics import ClassStatistic, PooledStatistic
from fmeasure.render.long_table import free_headers
from fmeasure.results.sample import Sample, Stratum
from fmeasure.tables.partitions import Place
from fmeasure.tasks.classes.names import renamed
from fmeasure.verbs.drawing import Columns, Drawn, Pieces, Strata
from fmeasure.verbs.job import Job, Options

_NOT_FOR_DRAWING = (
    "sample_weight",
    "count",
    "by",
    "cluster",
    "prevalence",
    "sampled_by",
    "cost",
    "ignore",
    "missing",
)


def sample(
    y_pred: Container = None,
    *,
    y_score: Container = None,
    n: int,
    measure: str | None = None,
    **options: Unpack[Options],
) -> Sample:
    """Choose n rows to label, so that a measure's interval comes out as narrow as it can.

    Every row has a chance of being drawn, so scores that mislead cost width and never coverage. The same seed
    draws the same rows. Of the keywords of `evaluate`, those that describe the outputs apply.

    Args:
        y_pred: The predictions. For the difference of two models, a mapping from their names to theirs.
        y_score: The same for scores.
        n: How many rows can be labelled.
        measure: A measure of counts, such as "recall" or "f2[urgent]". By default `f1` or `macro_f1`.
        strata: Parts of the rows that are each to be drawn from, such as languages.

    >>> chosen = sample([1] * 10 + [0] * 990, n=50)
    >>> len(chosen.rows), round(chosen.weight.sum())
    (50, 1000)
    """
    plan = planned(y_pred, y_score, n, measure, options)
    job, source, allocation = plan.pieces.job, plan.source, plan.allocation
    rng, only_scores = np.random.default_rng(job.settings.seed), _cut_again(job, plan.census)
    drawn = plan.pieces.draw(plan.counted, plan.strata, allocation.drawn, rng, only_scores=only_scores)
    order = rng.permutation(int(n))
    columns = {name: [values[row] for row in order] for name, values in _sheet_columns(drawn, source).items()}
    return Sample(
        drawn.rows[order],
        drawn.stratum[order],
        tuple(_named_strata(plan)),
        columns,
        source,
        job.task.name,
        str(plan.measure),
        job.settings.level,
        allocation.width,
        allocation.uniform_width,
        calibrated=allocation.calibrated,
    )


class Plan(NamedTuple):
    """All that is known before a row is drawn. `counted` has the census of each piece."""

    pieces: Pieces
    counted: dict[Place, Census]
    source: Source
    census: Census
    measure: Measure
    allocation: Allocation
    strata: Strata


def planned(y_pred: Container, y_score: Container, n: int, measure: str | None, options: Options) -> Plan:
    """Count the cells of the rows, and allocate the sample."""
    job = _job(y_pred, y_score, n, options)
    aim = None if measure is None else Measure.parse(measure)
    pieces = Pieces.of(job, aim and aim.label)
    counted, source = pieces.count()
    census = Census.merged(list(counted.values()))
    population, order = census.population()
    _refuse_size(n, population.rows, population.part)
    aim = aim or Measure.parse("macro_f1" if census.evidence.positive is None else "f1")
    allocation = allocate(population, _goal(aim, census.evidence), int(n))
    strata = Strata(census.cells, allocation.stratum[order.argsort()])
    return Plan(pieces, counted, source, census, aim, allocation, strata)


def _named_strata(plan: Plan) -> Iterator[Stratum]:
    """Each stratum under the name that says how it was drawn, and with what is predicted of its rows."""
    census, (cells, stratum), drawn = plan.census, plan.strata, plan.allocation.drawn.tolist()
    drawn_for = _drawn_for(plan.pieces.job, census, len(cells.outputs[0].decisions), plan.source)
    for number, (part, rows) in enumerate(zip(plan.allocation.part, plan.strata.sizes(census), strict=True)):
        outputs = [cells.outputs[own] for own in np.unique(cells.output[stratum == number])]
        name = SheetStratum(number + 1, len(drawn), int(part) + 1, drawn[number], int(rows), drawn_for)
        yield Stratum(
            name, outputs[0].stratum, _described({own.decisions for own in outputs}, census.evidence)
        )


def _job(y_pred: Container, y_score: Container, n: object, options: Options) -> Job:
    for name in _NOT_FOR_DRAWING:
        value = options.get(name)
        if value is not None and not (isinstance(value, list) and not value):
            advice = f"To draw within parts of the rows, pass {option('strata')}." * (name == "by")
            raise InputError(
                f"{option(name)} has no meaning for drawing rows. Leave it out. {advice}".strip()
            )
    if not isinstance(n, Integral) or isinstance(n, bool) or int(n) < 2:
        raise InputError(f"{option('n')} is {quoted(n)}. Pass how many rows can be labelled, such as 500.")
    in_table = options.get("data") is not None
    given = {name: own for name, own in {"y_pred": y_pred, "y_score": y_score}.items() if own is not None}
    if not (given or in_table):
        raise InputError("There is nothing to draw from: pass y_pred or y_score.")
    models = tuple(next((own for own in given.values() if isinstance(own, Mapping)), ()))
    if models and (
        len(models) > 2 or any(not isinstance(o, Mapping) or set(o) != set(models) for o in given.values())
    ):
        raise InputError('A sample is drawn for one model, or for two as in {"old": a, "new": b}.')
    outputs = {name: tuple(own[key] for key in models) if models else (own,) for name, own in given.items()}
    # The predictions show the task as a truth would. A matrix of scores alone is one of competing classes.
    job = Job.of(options, outputs.get("y_pred", (None,))[0], models=tuple(map(str, models)), **outputs)
    require_classes(job.task, "Drawing a sample")
    stand_in = None if in_table else next(iter(outputs.values()))[0]
    ids = NO_IDS if in_table else job.request.ids  # A table's ids are fetched with the drawn rows.
    return replace(job, request=replace(job.request, y_true=stand_in, ids=ids, needs="outputs", itemize=True))


def _refuse_size(n: int, rows: Ints, part: Ints) -> None:
    if n > rows.sum():
        raise InputError(
            f"{option('n', n)} is more than the {counted(rows.sum(), 'row')} that there are.\n"
            f"Draw at most {rows.sum():,}, or label them all."
        )
    if n < (least := int(np.minimum(np.bincount(part, rows), 2).sum())):
        raise InputError(
            f"{option('n', n)} is too few: each of the {part.max() + 1:,} combinations of a predicted class "
            f"and a stratum needs two rows.\nDraw at least {least:,}, or pass fewer {option('strata')} or "
            f"{option('labels')}."
        )


def _goal(measure: Measure, evidence: Evidence) -> Goal:
    of_counts = measure.reads == "predictions" and measure.label != EVERY_CLASS
    bound = bind_decisions(measure, evidence) if of_counts and "cost" not in measure.name else None
    if bound is None or not isinstance(bound.statistic, ClassStatistic | PooledStatistic):
        raise InputError(
            "A sample aims at one measure of the classes' counts, such as f1, recall[urgent] or macro_f1, "
            f"and {measure} is none.\nLeave out {option('measure')}: the labelled sheet still gives "
            f"{measure}."
        )
    return Goal(bound.statistic, bound.column, evidence.settings.level)


def _cut_again(job: Job, census: Census) -> bool:
    """Whether the sheet holds scores alone, for its reader to cut at the same threshold.

    Predictions would need the name of the negative class, which a lone score does not tell.
    """
    return census.lone_score and isinstance(job.settings.threshold, Threshold | None)


def _drawn_for(job: Job, census: Census, models: int, source: Source) -> tuple[tuple[str, str], ...]:
    settings = job.settings
    outputs = [own for role in OUTPUTS.values() if len(own := source.columns.get(role, ())) <= models]
    columns = [name for own in outputs for name in own if not is_own_output(name)]
    has_cut = _cut_again(job, census) or isinstance(settings.threshold, Threshold)
    found = {
        "threshold": settings.rule.plain if has_cut else None,
        "positive": settings.pos_label,
        "logits": "yes" if settings.logits else None,
        "applied": ",".join(_applied(job, census)) or None,
        "models": models if models > 1 else None,
        "columns": ",".join(columns) or None,
    }
    return tuple((name, str(value)) for name, value in found.items() if value is not None)


def _applied(job: Job, census: Census) -> Iterator[str]:
    """The options that made the sheet's outputs, and that would change them if they were applied again."""
    settings, classes = job.settings, census.evidence.classes
    if settings.scores == "confidence":
        yield "scores"
    if renamed(classes, settings) != classes:
        yield "rename"
    normalize = getattr(job.task, "normalize", None)
    if callable(normalize) and any(isinstance(own, str) and normalize(own) != own for own in classes):
        yield "normalize"


def _described(decisions: set[tuple[tuple[Label, ...], ...]], evidence: Evidence) -> str:
    """What the first model predicts throughout a stratum, and whether the second differs."""
    shared = set.intersection(*(set(own[0]) for own in decisions))
    words = listed(sorted(shared, key=str), most=3) or "nothing"
    if evidence.positive is not None and DEFERRED not in shared:
        words = "positive" if evidence.classes[evidence.positive] in shared else "negative"
    return words + ", models differ" * any(own[0] != own[-1] for own in decisions)


def _sheet_columns(drawn: Drawn, source: Source) -> Columns:
    """The user's columns, and the outputs under names that a verb finds by itself.

    Any other column that a verb would take for the truth or for an output gets another name.
    """
    ours: Columns = {}
    for (keyword, model), values in drawn.outputs.items():
        role = OUTPUTS[keyword]
        own = source.columns.get(role, ())
        if any(number for _, number in drawn.outputs):
            ours[f"{role}:{source.models[model]}"] = values
        else:
            ours[own[0] if len(own) == 1 and is_usual(own[0], keyword) else role] = values
    paired = any(number for _, number in drawn.outputs)
    roles = ("y_true",) if paired else ("y_true", *OUTPUTS)
    used = {name for names in source.columns.values() for name in names}
    clashing = [
        name
        for name in drawn.theirs
        if any(is_usual(name, role) for role in roles) and not (name in ours and name in used)
    ]
    headers = free_headers(drawn.theirs, [TRUTH, *clashing], "{} (input)")
    return {headers[name]: values for name, values in drawn.theirs.items()} | ours
