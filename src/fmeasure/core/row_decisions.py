"""What a rule decides for rows with one label, and the tally of those decisions.

A deferred row is taken to be settled rightly, so it is tallied as a hit. It is not an unanswered row, which
is a miss. Only `defer_rate`, `decided_accuracy` and the cost read which rows were deferred.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite
from typing import NamedTuple

import numpy as np

from fmeasure.core.coded import Coded, places
from fmeasure.core.decision_rule import DecisionRule, ModelScores
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.row_tallies import LabelTally
from fmeasure.core.rules.base import RowRule
from fmeasure.core.rules.multiclass import ClassRule
from fmeasure.core.score_tally import row_weights
from fmeasure.core.scored import ScoredRows
from fmeasure.core.tally import NONE, Tally
from fmeasure.core.types import Array, Bools, Ints, Label
from fmeasure.core.units import Units


class DeferringTally(LabelTally):
    """The tally of a rule that may defer. `deferred` marks the kinds that a person settled."""

    deferred: Bools

    @staticmethod
    def marking(tally: LabelTally, deferred: Bools) -> "DeferringTally":
        marked = DeferringTally(tally.units, tally.classes, tally.true, tally.pred)
        vars(marked)["deferred"] = deferred
        return marked

    def with_units(self, units: Units) -> "DeferringTally":
        return self.marking(super().with_units(units), self.deferred)

    def take(self, kinds: Array) -> "DeferringTally":
        return self.marking(super().take(kinds), self.deferred[kinds])

    def _relabelled(self, classes: tuple[Label, ...], lookup: Ints) -> "DeferringTally":
        return self.marking(super()._relabelled(classes, lookup), self.deferred)


def deferred_kinds(tally: Tally) -> Bools:
    """Return which kinds of any tally were deferred."""
    return tally.deferred if isinstance(tally, DeferringTally) else np.zeros(len(tally.units), bool)


class Decisions(NamedTuple):
    """The index of each kind's predicted class, and which kinds are deferred if the rule may defer."""

    predicted: Ints
    deferred: Bools | None = None

    @staticmethod
    def of(rule: DecisionRule, evidence: Evidence) -> "Decisions":
        """Decide the scored rows of evidence whose classes are settled."""
        scores, positive = scores_of(evidence), evidence.positive
        if isinstance(rule, ClassRule):
            column, deferred = rule.choose(scores)
            return Decisions(places(scores.columns, evidence.classes)[column], deferred)
        if positive is None:
            raise InputError(
                f"This rule needs two classes, one of them positive, but the classes are "
                f"{listed(evidence.classes)}.\nName the two with {option('labels')}."
            )
        sides = np.array([1 - positive if len(evidence.classes) > 1 else NONE, positive], np.int8)
        predicted = sides.take(rule.apply(scores)[:, scores.positive].view(np.int8))
        return Decisions(predicted, rule.deferred(scores))

    @staticmethod
    def concat(parts: "Sequence[Decisions]") -> "Decisions":
        deferred = [part.deferred for part in parts if part.deferred is not None]
        predicted = np.concatenate([part.predicted for part in parts])
        return Decisions(predicted, np.concatenate(deferred) if deferred else None)


def scores_of(evidence: Evidence) -> ModelScores:
    """Return all that a rule may read of settled rows with one label."""
    scored, settings = evidence.scored_rows, evidence.settings
    units, columns = scored.units, scored.columns or ()
    return ModelScores(
        scored.scores,
        columns,
        settings.logits,
        exclusive=True,
        positive=0 if evidence.positive is None else columns.index(evidence.classes[evidence.positive]),
        segment=units.segment,
        period=units.period,
        weight=row_weights(units),
        prices={**(settings.prices or {}), **units.prices},
    )


def true_codes(rows: ScoredRows) -> Ints:
    """Return the index of each kind's true class, or refuse rows with several labels."""
    if not isinstance(rows.truth, Coded):
        raise InputError("This rule is for rows with one label each, and these rows may have several.")
    return rows.truth.codes


def tally_decisions(rows: ScoredRows, models: Sequence[Decisions], classes: tuple[Label, ...]) -> list[Tally]:
    """Return a tally for each model's decisions on the same rows, over shared kinds."""
    true, keys = true_codes(rows), list[Array]()
    for predicted, deferred in models:
        keys += (
            [predicted] if deferred is None else [np.where(deferred, true, predicted), deferred.view(np.int8)]
        )
    merged, units = replace(rows.units, segment=None, period=None).condense([true, *keys])
    columns, tallies = iter(merged[1:]), list[Tally]()
    for model in models:
        tally = LabelTally(units, classes, merged[0], next(columns))
        tallies.append(tally if model.deferred is None else DeferringTally.marking(tally, next(columns) > 0))
    return tallies


def rule_in_words(rule: RowRule, positive: Label, *, logits: bool) -> str:
    """Return a rule as the predicate of a sentence."""
    sentence = rule.sentence(quoted(positive), "probability" if logits else "score")
    has_logits = logits and any(isfinite(cut) and not 0 <= cut <= 1 for cut in rule.cuts)
    return sentence + " (a threshold outside 0 to 1 is a logit)" * has_logits
