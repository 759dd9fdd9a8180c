"""Deciding the classes, once, after the last batch: their spelling and order, and which one is positive."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from functools import cache

import numpy as np

from fmeasure.core.classes import find_class
from fmeasure.core.coded import Coded, in_order, shared_codes
from fmeasure.core.errors import InputError, counted, listed, option, plural
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.limits import MAX_GROUPS, MAX_GROUPS_TIMES_CLASSES, require_few_classes
from fmeasure.core.settings import Settings
from fmeasure.core.types import Bools, Ints, Label
from fmeasure.core.units import Units
from fmeasure.kernels.flags import count_columns
from fmeasure.kernels.grouping import add_at, sum_by
from fmeasure.tasks.classes.names import (
    Seen,
    Spellings,
    absent_class,
    checked_labels,
    named_classes,
    positive_index,
    spelled,
    unify,
)
from fmeasure.tasks.classes.score_columns import column_classes, with_scores
from fmeasure.tasks.missing import LEFT_OUT, traced_classes, without_traces

_FEWEST_IDS = 200
"""With fewer different values, a column that hardly repeats may still hold classes."""


def settle(observed: Sequence[Observed], traits: Traits, settings: Settings) -> list[Evidence]:
    """Each model's evidence, all over the same classes."""
    _refuse_nothing(observed[0], traits)
    emptied = traced_classes(observed[0])
    observed = without_traces(observed)
    seen = _seen(observed, {label for _, label in emptied})
    if observed[0].units.keyed:  # Otherwise the tallies stay as they are, with the sums that they have made.
        settled = cache(Units.settled)  # The models share their units.
        observed = [model.with_units(settled) for model in observed]
    if traits.exclusive and settings.labels is None and len(seen.labels) >= _FEWEST_IDS:
        _refuse_ids(seen)
    found = seen.classes(slice(None), {})
    only_integers = bool(found) and isinstance(found[-1], int)  # Anything else sorts after them.
    respelled = {} if only_integers else unify(seen, settings)
    if traits.negatives and not traits.exclusive:
        # Indicator columns keep their order, and each is a class even if it holds only zeros.
        found = tuple(dict.fromkeys(spelled(seen.labels, respelled)))
    elif respelled:
        found = seen.classes(slice(None), respelled)
    known = found
    if settings.labels is not None:
        true_classes = seen.classes(slice(1), respelled)
        settings = replace(settings, labels=checked_labels(found, true_classes, settings))
        # Answers outside the labels are misses of single-label rows, and no classes of their own.
        known = true_classes if traits.exclusive else found
    columns = [column_classes(model, known, settings) for model in observed]
    classes = _classes(known, found, columns, traits, settings)
    _refuse_too_many(len(classes), len(observed[0].units.groups))
    positive = _positive(classes, traits, settings)
    included = _included(classes, settings)
    unlisted = _unlisted(classes, settings)
    emptied = frozenset((group, respelled.get(label, label)) for group, label in emptied)

    evidence = []
    for column, model in enumerate(observed, 1):
        tally = model.tally and model.tally.relabel(
            classes, spelled(seen.labels, respelled) if respelled else None
        )
        items = model.items and model.items.relabel(classes, spelled(model.items.classes, respelled))
        strays = _strays(seen.spellings(column), respelled, classes) if tally and settings.labels else {}
        evidence.append(
            Evidence(
                tally, None, model.rankings, model.facts, items,
                traits=traits, settings=settings, classes=classes, included=included, positive=positive,
                unlisted=unlisted, strays=strays, emptied=emptied,
            )
        )  # fmt: skip
    if observed[0].scored is None:
        return evidence
    return with_scores(evidence, observed, columns, respelled)


def _refuse_nothing(observed: Observed, traits: Traits) -> None:
    units = observed.units
    if not (len(units) and (units.n[0] or units.rows)):
        dropped = any(map(observed.facts.get, LEFT_OUT))
        why = f"every {traits.unit} was dropped or ignored" if dropped else f"no {plural(traits.unit)}"
        raise InputError(f"There is nothing to score: {why}.")
    if units.weighted and not (units.weight[0] or units.weight.any()):
        raise InputError("There is nothing to score: all weights are zero.")


def _refuse_ids(seen: Seen) -> None:
    """A column that hardly repeats, beside one that does, holds no classes."""

    def is_ids(times: Ints, other: Ints) -> bool:
        found, others = (int(np.count_nonzero(column)) for column in (times, other))
        return found >= max(_FEWEST_IDS, 10 * others, 0.9 * int(times.sum()))

    truth = seen.times[0]
    for column, times in enumerate(seen.times[1:], 1):
        # A true class for each row is possible, and so is a bad model that answers only a few of them.
        of_truth = is_ids(truth, times) and times.any() and not np.minimum(truth, times).any()
        if of_truth or is_ids(times, truth):
            found, what = (seen.spellings(0), "truth") if of_truth else (seen.spellings(column), "prediction")
            raise InputError(
                f"The {what} has {len(found):,} different values that hardly repeat, such as "
                f"{listed(list(found)[:2])}. It looks like ids or free text.\n"
                f"Pass the column of labels; for free-text answers, name the classes with {option('labels')}."
            )


def _refuse_too_many(classes: int, groups: int) -> None:
    require_few_classes(classes)
    if groups > MAX_GROUPS or groups * classes > MAX_GROUPS_TIMES_CLASSES:
        raise InputError(
            f"{option('by')} makes {groups:,} groups of {counted(classes, 'class')}, past the limit of "
            f"{MAX_GROUPS:,} groups or {MAX_GROUPS_TIMES_CLASSES:,} groups times classes.\n"
            f"Group by a coarser column; for customers or documents, pass {option('cluster')} instead."
        )


def _seen(observed: Sequence[Observed], emptied: Set[Label]) -> Seen:
    """Count the labels of the truth and of each model. A true class whose rows were dropped counts once."""
    labels, (true, *predicted) = _counted(observed)
    if emptied:
        labels += in_order(emptied - set(labels))  # Scores name only the true classes that are left.
        true = np.maximum(np.pad(true, (0, len(labels) - len(true))), [label in emptied for label in labels])
    return Seen(labels, [true, *predicted])


def _counted(observed: Sequence[Observed]) -> Seen:
    if tallies := [model.tally for model in observed if model.tally]:
        times = [tally.occurrences() for tally in tallies]
        classes = tallies[0].classes
        # A class whose items are all below the threshold is still a class, or the curves would lack them.
        predicted = [
            own if model.items is None else model.items.relabel(classes).times_proposed()
            for model, (_, own) in zip(observed, times, strict=False)
        ]
        return Seen(classes, [times[0][0], *predicted])
    scored = observed[0].scored_rows
    if not isinstance(scored.truth, Coded):  # A column of zeros is a true class too.
        return Seen(scored.columns or (), [np.maximum(count_columns(scored.truth), 1)])
    (codes,), rows, _ = sum_by([scored.truth.codes])
    labels, (place,) = shared_codes([Coded(codes, scored.truth.values)])
    return Seen(labels, [add_at(place, rows, len(labels))])


def _classes(
    known: Sequence[Label],
    found: Sequence[Label],
    columns: Sequence[tuple[Label, ...] | str | None],
    traits: Traits,
    settings: Settings,
) -> tuple[Label, ...]:
    """The labels in their given order, and then every other class in its natural one."""
    scored = [label for model in columns if isinstance(model, tuple) for label in model]
    if not traits.exclusive:
        return tuple(dict.fromkeys((*(settings.labels or ()), *scored, *known)))
    if len(known) > 1 and not (settings.labels or scored):
        return tuple(known)
    excluded = set(named_classes(settings.exclude, found, settings)) & set(found)
    classes = {*(settings.labels or ()), *known, *scored, *excluded}
    if len(classes) == 1:  # Both classes of a binary problem exist, even if one does not occur.
        (only,) = classes
        classes |= {absent_class(only, settings)} - {None}
    return tuple(dict.fromkeys((*(settings.labels or ()), *in_order(classes))))


def _positive(classes: tuple[Label, ...], traits: Traits, settings: Settings) -> int | None:
    if settings.pos_label is not None:
        if not traits.exclusive:
            raise InputError(
                f"{option('pos_label')} is for one label a row. Here, name the class in the measure, as in "
                f"f1[{settings.pos_label}]."
            )
        place = positive_index(classes, settings.pos_label)
        return place if len(classes) <= 2 else None
    if not traits.exclusive or len(classes) > 2:
        return None
    # In a file, free-text answers make text of the numbers beside them.
    if (settings.labels or settings.rename or settings.ignore) and set(classes) == {"0", "1"}:
        return classes.index("1")
    return positive_index(classes, None)


def _included(classes: tuple[Label, ...], settings: Settings) -> Bools:
    included = np.zeros(len(classes), bool)
    included[: len(settings.labels or classes)] = True
    for name in settings.exclude:
        included[find_class(name, classes, "The class to exclude")] = False
    if settings.exclude and not included.any():
        raise InputError(f"{option('exclude')} leaves no class to score.")
    return included


def _unlisted(classes: tuple[Label, ...], settings: Settings) -> tuple[Label, ...]:
    if settings.labels is None:
        return ()
    excluded = set(named_classes(settings.exclude, classes, settings))
    return tuple(label for label in classes[len(settings.labels) :] if label not in excluded)


def _strays(
    answers: Spellings, respelled: Mapping[Label, Label], classes: Sequence[Label]
) -> dict[Label, int]:
    known = set(classes)
    strays = [(label, times) for label, times in answers.items() if respelled.get(label, label) not in known]
    return dict(sorted(strays, key=lambda stray: (-stray[1], str(stray[0]))))
