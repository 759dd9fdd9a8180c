"""The decisions that a rule or the largest score makes, and the tallies of decisions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fmeasure.core.coded import Coded, shared_codes
from fmeasure.core.decision_rule import DEFAULT_RULE, LabelThresholds, ModelScores, RulePerModel, Threshold
from fmeasure.core.errors import InputError, listed, on_command_line, option, printable, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.row_decisions import (
    Decisions,
    deferred_kinds,
    rule_in_words,
    scores_of,
    tally_decisions,
    true_codes,
)
from fmeasure.core.row_tallies import FlagTally, LabelTally
from fmeasure.core.rules.base import RowRule
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings
from fmeasure.core.tally import Tally
from fmeasure.core.types import Bools, Label
from fmeasure.core.units import Units
from fmeasure.kernels.grouping import rows_repeat
from fmeasure.tasks.missing import LEFT_OUT

RULE_NOTE = "The rule: "
"""How the note that states a rule begins."""


def with_own_thresholds(evidence: Sequence[Evidence], models: Sequence[str]) -> Sequence[Evidence]:
    """Give each model of a comparison its own rule, if the user gave one for each."""
    if len(evidence) == 1:
        return evidence
    given = evidence[0].settings.threshold
    if isinstance(given, LabelThresholds) and _meant_for_models(given, evidence[0], models):
        given = RulePerModel(tuple(map(Threshold, given.values)), given.labels)
    if not isinstance(given, RulePerModel):
        return evidence
    return [
        replace(model, settings=replace(model.settings, threshold=rule))
        for model, rule in zip(evidence, given.in_order_of(tuple(models)), strict=True)
    ]


def _meant_for_models(given: LabelThresholds, evidence: Evidence, models: Sequence[str]) -> bool:
    """Whether several bare numbers are one for each model. If they fit the labels too, they are refused."""
    if evidence.traits.exclusive:
        return True
    labels = evidence.scored_rows.columns or ()
    if given.labels is None:
        fit_models, fit_labels = len(given.values) == len(models), len(given.values) == len(labels)
    else:
        names = set(map(str, given.labels))
        fit_models, fit_labels = names == set(models), names == set(map(str, labels))
    if fit_models and fit_labels:
        raise InputError(
            f"There are {len(models)} thresholds, {len(models)} models and {len(labels)} labels, so they "
            "could be one for each model or one for each label.\n"
            f"Name the models, as in {_named(models, given.values)}, or the labels, as in "
            f"{_named(labels, given.values)}."
        )
    return fit_models


def _named(names: Sequence[Label], thresholds: Sequence[float]) -> str:
    """Spell thresholds with their names as this user would type them."""
    pairs = list(zip(names, thresholds, strict=True))
    if on_command_line.get():
        return " ".join(option("threshold", printable(f"{name}={value}")) for name, value in pairs)
    return f"threshold={{{', '.join(f'{quoted(name)}: {value}' for name, value in pairs)}}}"


def decide(evidence: Sequence[Evidence]) -> list[Evidence]:
    """Give settled scores the tally of their decisions. Without a threshold, only probabilities get one."""
    first = evidence[0]
    scored = [model.scored for model in evidence if model.scored is not None]
    settings, truth, units = first.settings, scored[0].truth, scored[0].units
    if settings.threshold is None:
        refuse_unread_keys(units)
    if any(isinstance(model.settings.threshold, RowRule) for model in evidence):
        return _decided_by_row_rules(evidence)
    binary = first.positive is not None or not isinstance(truth, Coded)
    if settings.threshold is not None and not binary:
        raise InputError(
            f"{option('threshold')} needs two classes, one of them positive, but the classes are "
            f"{listed(first.classes)}.\nLeave it out to predict the class with the largest score."
        )
    if settings.threshold is None and binary and all(model.has_probabilities for model in evidence):
        settings = replace(settings, threshold=DEFAULT_RULE)
        evidence = [replace(model, settings=settings) for model in evidence]
    if settings.threshold is not None:
        tallies = tally_flags(evidence, [rows.truth for rows in scored], list(map(_flags, evidence)), units)
    elif isinstance(truth, Coded) and all(rows.width > 1 for rows in scored):
        predictions = [Coded(rows.largest_columns(), rows.columns) for rows in scored]
        tallies = tally_labels(truth, predictions, units, first.classes)
    else:
        return list(evidence)
    return [replace(model, tally=tally) for model, tally in zip(evidence, tallies, strict=True)]


def refuse_unread_keys(units: Units) -> None:
    """Refuse segments and periods where no rule reads them, since the user may expect a report for each."""
    for keyword, key in (("per", units.segment), ("period", units.period)):
        if key is not None:
            raise InputError(
                f"{option(keyword)} is read by an operating point that was chosen with it. Pass that as "
                f"{option('threshold')}; or, to get the figures for each value, pass {option('by')} instead."
            )


def _decided_by_row_rules(evidence: Sequence[Evidence]) -> list[Evidence]:
    first = evidence[0]
    true_codes(first.scored_rows)
    notes = [_rule_notes(model) for model in evidence]
    decisions = [Decisions.of(model.settings.rule, model) for model in evidence]
    tallies = tally_decisions(first.scored_rows, decisions, first.classes)
    return [
        replace(model, tally=tally, notes=(*model.notes, *own, *_deferral_notes(tally, first.positive)))
        for model, tally, own in zip(evidence, tallies, notes, strict=True)
    ]


def _rule_notes(evidence: Evidence) -> list[str]:
    rule, positive = evidence.settings.rule, evidence.positive
    if not isinstance(rule, RowRule):
        return []
    if "period" in rule.needs:
        require_every_row(evidence)
    label = None if positive is None else evidence.classes[positive]
    notes = [f"{RULE_NOTE}{rule_in_words(rule, label, logits=evidence.settings.logits)}."]
    return notes + rule.notes(scores_of(evidence))


def _deferral_notes(tally: Tally, positive: int | None) -> list[str]:
    """Precision and NPV take in the rows that a person settled, so say how the rule's own decisions do."""
    deferred, weight = deferred_kinds(tally), tally.units.weight
    if not deferred.any():
        return []
    note = (
        f"{weight[deferred].sum() / weight.sum():.1%} of these rows are deferred. They count as settled "
        "rightly in every measure but decided_accuracy."
    )
    sides = {} if positive is None else {"flagged": tally.pred == positive, "passed": tally.pred != positive}
    for name, side in sides.items():
        if decided := weight[side & ~deferred].sum():
            right = weight[side & ~deferred & tally.hits].sum() / decided
            note += f" Of those {name} without review, {right:.1%} are right."
    return [note]


def require_every_row(evidence: Evidence) -> None:
    """Refuse a capacity on rows of which some were left out, because their places would go to the others."""
    if any(map(evidence.facts.get, LEFT_OUT)):
        raise InputError(
            "Some rows were dropped or ignored, and a capacity would give their places to the others.\n"
            "Pass only periods in which every row has a truth and a score."
        )


def _flags(evidence: Evidence) -> Bools:
    """Return what the model's rule flags: a column for each label, or only that of the positive class."""
    scored, settings, positive = evidence.scored_rows, evidence.settings, evidence.positive
    if positive is None:
        return label_flags(scored, settings)
    if isinstance(settings.rule, LabelThresholds):
        raise InputError(
            f"With one label a row, {option('threshold')} is one number, not one for each class."
        )
    columns = scored.columns or ()
    flags = settings.rule.apply(ModelScores(scored.scores, columns, settings.logits, exclusive=True))
    return flags[:, columns.index(evidence.classes[positive]), None]


def label_flags(scored: ScoredRows, settings: Settings) -> Bools:
    """Return which multilabel scores the rule flags. The classes need not be settled yet."""
    rule, columns = settings.rule, scored.columns or ()
    labels = settings.labels or columns
    if isinstance(rule, RowRule):
        true_codes(scored)
    unnamed = isinstance(rule, LabelThresholds) and rule.labels is None
    if unnamed and labels != columns and set(labels) == set(columns):
        raise InputError(
            f"{option('labels')} and the score columns stand in different orders, so a list of thresholds "
            "could follow either.\nPass a mapping from each label to its threshold."
        )
    return rule.apply(ModelScores(scored.scores, columns, settings.logits))


def tally_labels(
    truth: Coded, predictions: Sequence[Coded], units: Units, classes: tuple[Label, ...] | None = None
) -> list[Tally]:
    """A tally for each model over shared kinds, with equal rows merged where that pays. None is no class."""
    columns = [truth, *predictions]
    keys = [column.codes for column in columns]
    if units.mergeable and (units.keyed or rows_repeat(keys)):
        keys, units = units.condense(keys)
        columns = [Coded(key, column.values) for key, column in zip(keys, columns, strict=True)]
    else:
        columns, units = [column.owned() for column in columns], units.owned()
    if classes is None:
        classes, (true, *predicted) = shared_codes(columns)
    else:
        true, *predicted = (column.among(classes) for column in columns)
    return [LabelTally(units, classes, true, pred) for pred in predicted]


def tally_flags(
    models: Sequence[Evidence], truths: Sequence[Coded | Bools], flags: Sequence[Bools], units: Units
) -> list[Tally]:
    """The tally of each model's yes-or-no decisions, on each of its score columns or on the positive class.

    A truth is a matrix like the flags, or one label a row.
    """
    classes, positive = models[0].classes, models[0].positive
    if positive is None:
        columns = [model.scored.columns or () for model in models if model.scored]
        return [FlagTally(units, *own).relabel(classes) for own in zip(columns, truths, flags, strict=True)]
    sides = (classes[1 - positive] if len(classes) > 1 else None, classes[positive])
    truth, *predictions = (
        column if isinstance(column, Coded) else Coded(column[:, 0].view(np.int8), sides)
        for column in (truths[0], *flags)
    )
    return tally_labels(truth, predictions, units, classes)
