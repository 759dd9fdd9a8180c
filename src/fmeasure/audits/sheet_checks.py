"""Reading a sheet back: whether it is still as it was drawn, and whether it was drawn for these outputs."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import is_not

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.labels import encode
from fmeasure.core.classes import ClassFinder
from fmeasure.core.coded import Coded
from fmeasure.core.decision_rule import Threshold
from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.settings import Settings
from fmeasure.core.types import Ints, Label
from fmeasure.inference.design import AUDITED, ESTIMATED, are_equal
from fmeasure.inference.unseen import DRAWN_FOR_PAIR, outcome_sums
from fmeasure.inputs.names import is_usual, loose
from fmeasure.inputs.rows import Rows, Source
from fmeasure.inputs.sheet import DEFERRED, NO_CLASS, OUTPUTS, STRATUM, WEIGHT, SheetStratum, is_own_output
from fmeasure.measures.counts import ratio_or_zero
from fmeasure.tasks.classes.mistaken_input import unscored
from fmeasure.tasks.task import Task

_RESTORE = "Copy the column back from the sheet as it was drawn. The same seed draws the same sheet again."


def is_sheet(rows: Rows) -> bool:
    """Whether the strata are those of a sheet, by the name of their column or by their own."""
    if rows.units.stratum is None:
        return False
    named = loose(STRATUM) in map(loose, rows.source.columns.get("stratum", ()))
    return named or any(map(SheetStratum.parse, (rows.units.stratum.values or ())[:2]))


def as_drawn(rows: Rows) -> Rows:
    """Undo what saving a sheet does to it, and refuse any other change of weights."""
    units, (place, names) = rows.units, rows.units.keys["stratum"].dense()
    if not units.weighted:
        raise InputError(f"These rows are a sample, and need their weights. Pass {option('sample_weight')}.")
    n, weight, square = (np.bincount(place, each) for each in (units.n, units.weight, units.square))
    strata, mean = list(map(SheetStratum.parse, names)), ratio_or_zero(weight, n)
    if any(strata) and None in strata:
        raise InputError(
            f"{STRATUM} holds {quoted(names[strata.index(None)])}, which was not drawn.\n{_RESTORE}"
        )
    exact = np.array([own.weight if own else found for own, found in zip(strata, mean, strict=True)])
    each = ratio_or_zero(units.weight, units.n)
    # A spreadsheet saves a number as it shows it, perhaps with two decimals.
    edited = (np.abs(each - exact[place]) > 0.0051 + 1e-4 * exact[place]) & (units.n > 0)
    if (edited := edited | ~are_equal(n, weight, square)[place] * (not edited.any())).any():
        kind = int(edited.argmax())
        raise InputError(
            f"{WEIGHT} was changed in {quoted(names[place[kind]], 200)}: it holds {each[kind]:.6g}, but all "
            f"rows of that stratum weigh {exact[place[kind]]:.6g}.\n{_RESTORE}"
        )
    units = replace(units, weight=units.n * exact[place], square=units.n * exact[place] ** 2)
    truth, *predictions = map(_unescaped, (rows.truth, *rows.predictions))
    return replace(rows, truth=truth, predictions=tuple(predictions), units=units)


def _unescaped(column: Column) -> Column:
    """In CSV, a class such as "+" was given an apostrophe so that no spreadsheet runs it as a formula."""
    escapes = ("'=", "'+", "'-", "'@")
    return _respelled(
        column, lambda own: own[1:] if isinstance(own, str) and own.startswith(escapes) else own
    )


def _respelled(column: Column, spelling: Callable[[Label], Label]) -> Column:
    """Return a column with each label spelled anew, or the column itself if that changes none."""
    try:
        coded = encode(column)
    except InputError:  # The cells are lists.
        return column
    values = list(map(spelling, coded.values or ()))
    return column if values == list(coded.values or ()) else replace(column, data=Coded(coded.codes, values))


def without_placeholders(rows: Rows, settings: Settings) -> tuple[Rows, Settings]:
    """Read the predictions that are no class: a miss for lack of an answer, or a row that a rule deferred."""

    def blanked(placeholder: str) -> tuple[Column, ...]:
        return tuple(_respelled(own, lambda v: None if v == placeholder else v) for own in rows.predictions)

    if any(map(is_not, blanked(DEFERRED), rows.predictions)):
        if not rows.scores or settings.threshold is None:
            raise InputError(
                f"The sheet was drawn for a rule that defers, as the prediction {quoted(DEFERRED)} shows.\n"
                f"Pass that rule as {option('threshold')}, and its scores as {option('y_score')}."
            )
        return replace(rows, predictions=()), settings
    if any(map(is_not, answers := blanked(NO_CLASS), rows.predictions)):
        return replace(rows, predictions=answers), replace(settings, missing="miss")
    return rows, settings


def require_all_rows(names: Sequence[Label], rows: Ints, dropped: int) -> None:
    """Refuse a sheet that has lost or gained rows. The lost ones may have been the hard ones."""
    found: Counter[SheetStratum] = Counter()
    for name, number in zip(names, rows.tolist(), strict=True):
        if own := SheetStratum.parse(name):
            found[own] += number
    for own, number in found.items():
        if number > own.drawn:
            raise InputError(
                f"The sheet has {counted(number, 'row')} in {quoted(str(own), 200)}, but {own.drawn:,} were "
                "drawn.\nKeep each row once, with one truth."
            )
    lost = sum(own.drawn - number for own, number in found.items()) - dropped
    # Several sheets, each of its own rows, may stand in one table.
    lost_strata = sum(-number % strata for strata, number in Counter(own.strata for own in found).items())
    if lost > 0 or lost_strata:
        what = counted(lost, "row") if lost > 0 else f"{lost_strata:,} of the strata"
        raise InputError(
            f"The sheet lacks {what} that were drawn.\nPut the rows back, with an empty truth if they have "
            f"none. For figures on a part of the rows, pass {option('by')}."
        )


def refuse_blank_for_no_label(labelled: Observed) -> None:
    """In a multilabel sheet, an empty cell may be meant as "no label applies", and not as "not looked at"."""
    if (tally := labelled.tally) is not None:
        counts = tally.unit_counts(np.ones(len(tally.classes), bool))
        if (counts.tp + counts.fn > 0).all() and (counts.tp + counts.fp == 0).any():
            raise InputError(
                "Some rows of the sheet have an empty truth, and none has an empty list. Those rows may "
                "have no label, or may not have been labelled yet.\nWrite [] where no label applies, or "
                "fill in all rows."
            )


def _drawn_for(names: Iterable[Label]) -> dict[str, str]:
    """What all the strata were drawn for."""
    found = {own.drawn_for for own in map(SheetStratum.parse, names) if own}
    if len(found) > 1:
        raise InputError(
            "These sheets were drawn with different thresholds or classes. Score each by itself."
        )
    return dict(found.pop()) if found else {}


def _sheet_of(model: Evidence) -> dict[str, str]:
    """What the sheet that a model is scored on was drawn for."""
    return _drawn_for(model.units.keys["stratum"].values or ())


def settings_of(names: Iterable[Label], settings: Settings) -> Settings:
    """A sheet brings its positive class, and says whether its scores are logits."""
    drawn_for = _drawn_for(names)
    if settings.pos_label is None and "positive" in drawn_for:
        settings = replace(settings, pos_label=drawn_for["positive"])
    return replace(settings, logits=True) if "logits" in drawn_for else settings


def refuse_applying_twice(names: Iterable[Label], source: Source, task: Task, settings: Settings) -> None:
    """The outputs that a sheet wrote itself have been through the options that it was drawn with."""
    drawn_for = _drawn_for(names)
    new_names = "Leave it out, and write the truth with the class names that this column has."
    options = {
        "scores": ("score", settings.scores == "confidence", f"Pass {option('scores', 'positive')}."),
        "rename": ("prediction", settings.rename, new_names),
        "normalize": ("prediction", callable(getattr(task, "normalize", None)), new_names),
    }
    for keyword, (role, given, fix) in options.items():
        if given and keyword in drawn_for.get("applied", "").split(","):
            for column in source.columns.get(role, ()):
                if _was_written(column, drawn_for):
                    raise InputError(
                        f"{option(keyword)} was applied to the sheet's column {quoted(column)} when it was "
                        f"drawn, and would change it a second time.\n{fix}"
                    )


def _was_drawn_for(column: str, drawn_for: Mapping[str, str]) -> bool:
    return is_own_output(column) or column in drawn_for.get("columns", "").split(",")


def _was_written(column: str, drawn_for: Mapping[str, str]) -> bool:
    """Whether the sheet filled a column. One of the user's with a usual name is written over."""
    usual = any(is_usual(column, keyword) for keyword in OUTPUTS)
    return is_own_output(column) or (usual and _was_drawn_for(column, drawn_for))


def _threshold(evidence: Evidence) -> Threshold | None:
    text = _sheet_of(evidence).get("threshold")
    try:
        return None if text is None else Threshold(float(text))
    except ValueError:
        raise InputError(
            f"{STRATUM} names the threshold {quoted(text)}, which is no number.\n{_RESTORE}"
        ) from None


def with_sheet_threshold(models: Sequence[Evidence]) -> Sequence[Evidence]:
    """Unless they have a threshold, a sheet's scores are cut where they were when it was drawn."""
    first = models[0]
    if AUDITED not in first.facts or first.tally or first.settings.threshold:
        return models
    if first.positive is None and first.traits.exclusive:
        return models
    return [replace(model, settings=replace(model.settings, threshold=_threshold(first))) for model in models]


def with_sheet_design(models: Sequence[Evidence], given: Settings, source: Source) -> list[Evidence]:
    """Say of each model whether the sheet was drawn by its outputs, unless the user has said so."""
    facts, stated = models[0].facts, given.sampled_by == "prediction"
    if AUDITED in facts and len(columns := source.columns.get("score", ())) == len(models):
        models = [_with_score_of(*pair, given) for pair in zip(models, columns, strict=True)]
    if given.sampled_by in ("truth", "other") or not (AUDITED in facts or ESTIMATED in facts):
        return list(models)
    fits = [
        ESTIMATED in facts or ((stated or _from_own_columns(model, source)) and _fits(model))
        for model in models
    ]
    pair = {DRAWN_FOR_PAIR: 1} if all(fits) and _parts_disagreements(models) else {}
    note = (
        "These outputs are not known to be those that the rows were drawn for, so the intervals allow for "
        f"flagged rows that the sample lacks. If they are, pass {option('sampled_by', 'prediction')}."
    )
    unnamed = not (source.columns.get("prediction") or source.columns.get("score"))
    return [
        replace(
            model,
            settings=replace(model.settings, sampled_by="prediction" if own or stated else "other"),
            facts={**model.facts, **pair},
            notes=tuple(dict.fromkeys([*model.notes, *[note] * (unnamed and not (own or stated))])),
        )
        for model, own in zip(models, fits, strict=True)
    ]


def _with_score_of(model: Evidence, column: str, given: Settings) -> Evidence:
    """A sheet's scale and positive class are those of the score that it was drawn for, and of no other."""
    drawn_for, scored = _sheet_of(model), model.scored
    if scored is None:
        return model
    if not _was_drawn_for(column, drawn_for):
        inherited = model.settings.logits and not given.logits and scored.within_unit
        return replace(model, settings=replace(model.settings, logits=False)) if inherited else model
    drawn = ClassFinder(model.classes)(drawn_for["positive"]) if "positive" in drawn_for else None
    if scored.width > 1 or drawn in (None, model.positive):
        return model
    why = (
        f"The sheet's column {quoted(column)} is the score of {quoted(model.classes[drawn])}, so for another "
        f"positive class it would be read backwards.\nLeave out {option('pos_label')}, and name the class in "
        f"the measure, as in f1[{model.classes[1 - drawn]}]."
    )
    if model.tally is None:
        raise InputError(why)
    return unscored(model, why)


def _from_own_columns(model: Evidence, source: Source) -> bool:
    """Whether the decisions come from the columns that the sheet was drawn for. Arrays have no names.

    The drawn rows cannot show this: a new model may decide all of them alike, and still flag other rows.
    """
    predictions = source.columns.get("prediction", ()) if model.settings.threshold is None else ()
    used = predictions or source.columns.get("score", ())
    return bool(used) and all(_was_drawn_for(own, _sheet_of(model)) for own in used)


def _parts_disagreements(models: Sequence[Evidence]) -> bool:
    """Whether the strata were made for two models with these decisions, given that each fits them alone."""
    first = models[0]
    if len(models) != 2 or first.tally is None or not first.traits.exclusive:
        return False
    if ESTIMATED in first.facts:
        return True
    drawn = _threshold(first)
    at_drawn = drawn is None or all(model.settings.threshold in (None, drawn) for model in models)
    # Two other models that agree on every drawn row would fit as well.
    differ = bool((first.tally.pred != models[1].outcomes.pred).any())
    return "models" in _sheet_of(first) and at_drawn and differ


def _fits(model: Evidence) -> bool:
    """Whether no stratum can hold flagged rows of which the sample shows nothing."""
    drawn, used = _threshold(model), model.settings.threshold
    in_bands = _follows_bands(model)
    if model.tally is None:
        return bool(in_bands)
    if drawn is not None and used is not None and used != drawn:
        return isinstance(used, Threshold) and used.value > drawn.value and bool(in_bands)
    of_pair = "models" in _sheet_of(model)  # Its bands are the first's.
    if drawn is not None and in_bands is False and not of_pair:
        return False
    # In a stratum that was drawn for this model, all rows share a predicted class, or none has any.
    whole = model.whole()
    counts = outcome_sums(whole, whole.outcomes.units.n)
    commonest = (counts.tp + counts.fp).max(axis=1)
    return bool(((commonest == 0) | (commonest == np.sum(counts, axis=0)[:, 0])).all())


def _follows_bands(model: Evidence) -> bool | None:
    """Whether a model's score rises with each part's bands; None without bands or a lone score."""
    scored = model.scored
    if scored is None or scored.width > 1:
        return None
    place, names = scored.units.keys["stratum"].dense()
    strata = [own for own in map(SheetStratum.parse, names) if own]
    if len(strata) < len(names) or len({own.part for own in strata}) == len(strata):
        return None
    part, number = np.array([(own.part, own.number) for own in strata])[place].T
    order = np.lexsort((number, scored.scores[:, 0], part))
    return bool((np.diff(number[order]) >= 0).all())
