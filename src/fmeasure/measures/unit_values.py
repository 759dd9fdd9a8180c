"""What became of each unit as a whole: whether it was answered, deferred or wholly right."""

from dataclasses import replace

import numpy as np

from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.row_decisions import deferred_kinds
from fmeasure.core.tally import NONE, Tally
from fmeasure.core.types import Bools, Floats
from fmeasure.core.units import Units, ones
from fmeasure.measures.counts import ClassFormula


def every_class(evidence: Evidence) -> Bools:
    return np.ones(len(evidence.classes), dtype=bool)


def all_right(evidence: Evidence, classes: Bools | None = None) -> tuple[Units, Floats]:
    """1 for each kind of unit that was answered, without a miss or a false alarm in some classes or any."""
    counts = evidence.outcomes.unit_counts(every_class(evidence) if classes is None else classes)
    return evidence.outcomes.units, 1.0 * ((counts.fp + counts.fn == 0) & ~unanswered(evidence))


def exact_match(evidence: Evidence) -> tuple[Units, Floats]:
    """As `all_right`; but in extraction, an excluded type or field does not count against a unit."""
    extracted = evidence.traits.has_classes and not evidence.traits.negatives
    return all_right(evidence, evidence.included if extracted else None)


def deferred(evidence: Evidence) -> tuple[Units, Floats]:
    """1 for each kind of row that a rule hands to a person. Without such a rule, there is none."""
    return evidence.outcomes.units, 1.0 * deferred_kinds(evidence.outcomes)


def right_if_decided(evidence: Evidence) -> tuple[Units, Floats]:
    """As `all_right`, and NaN for the rows that are deferred."""
    units, right = all_right(evidence)
    return units, np.where(deferred_kinds(evidence.outcomes), np.nan, right)


def answered(evidence: Evidence) -> tuple[Units, Floats]:
    """1 for each kind of unit that the model gave a usable answer for."""
    if evidence.facts.get("dropped", 0) > evidence.facts.get("unlabelled", 0):
        raise InputError(
            f"answer_rate cannot count the rows without an answer once they are dropped. "
            f"Pass {option('missing', 'miss')}."
        )
    if evidence.rankings is not None:
        return evidence.rankings.units, 1.0 * evidence.rankings.answered
    if evidence.facts.get("unanswered") and not unanswered(evidence).any():
        raise InputError("answer_rate is not known: these counts do not say which units lacked an answer.")
    return evidence.outcomes.units, 1.0 * ~unanswered(evidence)


def unanswered(evidence: Evidence) -> Bools:
    """Which kinds of unit have no answer, or one that is no class."""

    def find() -> Bools:
        tally = evidence.outcomes
        found = np.zeros(len(tally.units), bool)
        if evidence.traits.exclusive:
            found[tally.kind[tally.pred == NONE]] = True
        elif evidence.facts.get("unanswered"):
            found[tally.kind[(tally.pred == NONE) & (tally.true == NONE)]] = True
        return found

    return evidence.keep("unanswered", find)


def as_counted(formula: ClassFormula | None, evidence: Evidence) -> Evidence:
    """The evidence as a formula counts it.

    A row without an answer rejected no class. So for a formula that credits true negatives, it counts as a
    false positive of every class that it does not have. Otherwise, not answering would raise specificity.
    """
    if (
        formula is None
        or not formula.credits_negatives
        or not (evidence.strays or "unanswered" in evidence.facts)
    ):
        return evidence

    def with_false_positives() -> Evidence:
        tally, silent = evidence.outcomes, unanswered(evidence)
        kinds, place = np.flatnonzero(silent), silent.cumsum() - 1
        lacks = np.ones((len(kinds), len(tally.classes)), bool)
        own = silent[tally.kind] & (tally.true != NONE)
        lacks[place[tally.kind[own]], tally.true[own]] = False
        row, label = lacks.nonzero()
        added = kinds[row], np.full(len(row), NONE), label
        cells = map(np.concatenate, zip((tally.kind, tally.true, tally.pred), added, strict=True))
        counted = Tally.of_pairs(tally.units, tally.classes, *cells)
        counted = replace(counted, amount=np.append(tally.amount, ones(len(row))))
        # Without the facts that led here, the result is not counted a second time.
        return replace(evidence, tally=counted, facts={}, strays={})

    return evidence.keep("unanswered as false positives", with_false_positives)
