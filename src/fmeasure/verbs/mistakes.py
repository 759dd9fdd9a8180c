"""Which rows are behind the numbers?"""

import math
import os
from collections.abc import Sequence
from numbers import Integral
from typing import Literal, Unpack

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import family
from fmeasure.arrays.encoding import encode_vector
from fmeasure.core.classes import find_class
from fmeasure.core.coded import places
from fmeasure.core.decision_rule import DEFAULT_RULE
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.rankings import ordinals
from fmeasure.core.scored import ScoredRows, probabilities
from fmeasure.core.settings import require_choice
from fmeasure.core.tally import NONE, Tally
from fmeasure.core.types import Floats, Ints, Label
from fmeasure.files.paths import STANDARD_INPUT, shards
from fmeasure.kernels.dense import flagged_rows
from fmeasure.kernels.grouping import distinct
from fmeasure.results.mistakes import Mistakes, Relisting
from fmeasure.slicing.columns import Columns
from fmeasure.tables.gather import as_files, engine_of
from fmeasure.verbs.job import Job, Options


def errors(
    y_true: Container = None,
    y_pred: Container = None,
    *,
    y_score: Container = None,
    true: Label = None,
    pred: Label = None,
    where: str | None = None,
    baseline: Container = None,
    change: Literal["broken", "fixed"] | None = None,
    limit: int | None = None,
    **options: Unpack[Options],
) -> Mistakes:
    """List the rows, entities or documents that a model got wrong, the most confident mistakes first.

    With no mistakes the list is empty. The other keywords are those of `evaluate`.

    Args:
        true: Only mistakes on this true class.
        pred: Only mistakes that predict this class. The same class for both gives its hits.
        where: Only mistakes in the rows that meet a rule on the table's other columns, as `slices` gives it.
        baseline: An old model's predictions, or its scores if the new one has only scores.
        change: With a baseline: what the new model has "broken" (the default), or "fixed".
        limit: Keep at most this many.

    >>> found = errors(["cat", "cat", "dog"], ["cat", "dog", "cat"], true="cat", pred="dog")
    >>> found.records()
    [{'row': 1, 'true': 'cat', 'pred': 'dog'}]
    """
    change = "broken" if change is None and baseline is not None else change
    if paired := change is not None:
        require_choice("change", change, ("broken", "fixed"))
    if limit is not None and not (isinstance(limit, Integral) and limit >= 1):
        raise InputError(f"{option('limit', limit)} is not a whole number of 1 or more.")
    more: dict[str, Container] = {"needs": "models"} if paired else {}
    if baseline is not None:
        role, new = ("y_score", y_score) if y_pred is None else ("y_pred", y_pred)
        more |= {role: (baseline, new), "models": ("baseline", "new")}
        more |= {"y_score": (y_score, y_score)} if y_pred is not None and y_score is not None else {}
    job = Job.of(options, y_true, y_pred, y_score, itemize=True, **more)
    rows = job.rows()
    observed = job.observe(rows)
    provenance, evidence = job.settle(observed, rows.source)
    if paired and len(evidence) != 2:
        raise InputError(f"{option('change')} compares two models. Pass the old one as {option('baseline')}.")
    shown = 0 if change == "fixed" else -1
    tally = job.task.listed(evidence[shown])
    cells = _selected_cells(tally, true, pred)
    if paired:
        cells = _unshared(tally, cells, job.task.listed(evidence[-1 - shown]))
    if where is not None:
        places = tally.units.positions[tally.kind[cells]]
        cells = cells[Columns.of(rows, job.request).rows_where(where, places, len(rows.units))]
    mistakes = tally.cells(cells)
    scores, confidences = _confidence(evidence[shown], observed[shown], mistakes)
    order = _most_confident(confidences, mistakes.kind, int(limit or len(cells) or 1))
    scores = None if scores is None else scores[order]
    first = mistakes.cells(order)
    occurrences = None if rows.units.single else int(mistakes.units.n[mistakes.kind].sum())
    return Mistakes(provenance, evidence[shown], rows, first, scores, len(cells), change, limit, occurrences)


def _most_confident(confidences: Floats, kind: Ints, limit: int) -> Ints:
    """Return the indexes of the `limit` most confident mistakes, in order, with ties by row.

    The limit-th most confident of a sample is a floor for the answer, so only those above it are sorted.
    """
    key = -confidences  # NaN sorts last.
    sample = key[:: max(1, math.isqrt(len(key) // limit))]
    most = np.partition(sample, limit)[limit] if limit < len(sample) else np.inf
    near = np.flatnonzero(~(key > most))
    return near[np.lexsort((kind[near], key[near]))[:limit]]


def _selected_cells(tally: Tally, true: Label, pred: Label) -> Ints:
    """Return the cells that are mistakes on the named classes, or hits if both name the same class."""
    sides = ((tally.true, true, "The true class"), (tally.pred, pred, "The predicted class"))
    named = [(side, find_class(name, tally.classes, what)) for side, name, what in sides if name is not None]
    chosen = tally.errors
    if len(named) == 2 and named[0][1] == named[1][1]:
        chosen[:] = True
    for side, label in named:
        chosen &= side == label
    return flagged_rows(chosen if tally.units.single else chosen & (tally.mass(tally.units.n) > 0))


def _unshared(tally: Tally, cells: Ints, other: Tally) -> Ints:
    """Return the mistakes that the other model does not make on the same item."""
    item = _items([tally.cells(cells), other.cells(flagged_rows(~other.hits))])
    ours, shared = item[: len(cells)], np.bincount(item[len(cells) :], minlength=len(item))
    order = ours.argsort(kind="stable")
    kept = np.empty(len(cells), bool)
    kept[order] = ordinals(ours[order]) > shared[ours[order]]
    return cells[kept]


def _items(tallies: Sequence[Tally]) -> Ints:
    """Number the cells of several tallies, end to end, so that cells about the same item get the same number.

    A cell is about its true item, or if it has none about its predicted one.
    """
    kind, true, pred = (
        np.concatenate([getattr(one, name) for one in tallies]) for name in ("kind", "true", "pred")
    )
    invented = true == NONE
    keys = [kind, invented, np.where(invented, pred, true)]
    for name in (name for name in tallies[0].detail if name.startswith("true_")):
        sides = (name.replace("true", "pred", 1), name)
        shown = np.where(invented, *(np.concatenate([one.detail[side] for one in tallies]) for side in sides))
        keys.append(encode_vector(list(map(repr, shown.tolist()))).codes)
    return distinct(keys)[1]


def _confidence(evidence: Evidence, observed: Observed, cells: Tally) -> tuple[Floats | None, Floats]:
    """Return the score to show for each cell, and a number that is higher the more confident its mistake is.

    That number is the distance beyond the threshold, the score of the predicted class, or minus the rank.
    An item without a rank was missed, and comes first.
    """
    scored, settings = evidence.scored, evidence.settings
    if order := evidence.traits.mistake_order:
        return None, -np.nan_to_num(cells.detail[order].astype(np.float64), nan=-np.inf)
    if evidence.items is not None and "score" in cells.detail:
        own = cells.detail["score"].astype(np.float64)  # A miss has none, and comes last.
        return own, own
    if scored is None or scored.columns is None:
        if observed.scored is None or observed.scored.scores.shape[1] > 1:
            return None, np.zeros(len(cells.kind))
        confidence = observed.scored.scores[cells.kind, 0]  # Of whichever class was predicted.
        return confidence, confidence
    exclusive, scores = evidence.traits.exclusive, scored.scores.take(cells.kind, axis=0)
    scores = probabilities(scores, exclusive=exclusive) if settings.logits else scores
    column_of = np.append(places(evidence.classes, scored.columns), NONE)
    if evidence.positive is not None:
        label: int | Ints = evidence.positive
        score = scores[:, column_of[label]]
    else:
        label = cells.pred if exclusive else np.maximum(cells.true, cells.pred)
        score = np.where(column_of[label] == NONE, np.nan, scores[np.arange(len(label)), column_of[label]])
        if exclusive:
            return score, np.nan_to_num(score, nan=-np.inf)
    margin = score - _cuts(evidence, scored)[column_of[label]]
    return score, np.negative(margin, out=margin, where=cells.pred != label)


def _cuts(evidence: Evidence, scored: ScoredRows) -> Floats:
    """Return the threshold of each column, on the scale on which its scores are shown."""
    settings, width = evidence.settings, scored.scores.shape[1]
    if settings.threshold is None:
        return np.full(width, DEFAULT_RULE.value * evidence.has_probabilities)
    cuts = np.broadcast_to(settings.rule.boundaries(scored.columns or ()), width)
    if settings.logits:
        cuts = np.where((cuts >= 0) & (cuts <= 1), cuts, probabilities(cuts[None], exclusive=False)[0])
    return np.nan_to_num(cuts)


def relisting(y_true: Container, y_pred: Container, y_score: Container, options: Options) -> Relisting | None:
    """Return a call of `errors` with a verb's own arguments, by which its page lists the mistakes.

    It is None if they should not be kept or read again. A pipe can be read only once, an engine's table may
    not fit in memory, and a tensor may hold on to a GPU.
    """
    data = options.get("data")
    paths = [path for place in files.paths for path in shards(place)] if (files := as_files(data)) else []
    piped = STANDARD_INPUT in paths or not all(map(os.path.isfile, paths))
    if piped or engine_of(data) or "torch" in map(family, (y_true, y_pred, y_score)):
        return None
    return lambda **more: errors(y_true, y_pred, y_score=y_score, **{**options, **more})
