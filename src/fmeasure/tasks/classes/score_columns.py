"""Which class each column of a score matrix belongs to."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import headers_of
from fmeasure.arrays.numbers import read_scores
from fmeasure.core.classes import folded
from fmeasure.core.coded import Coded, places
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.settings import Settings
from fmeasure.core.types import Floats, Label
from fmeasure.inputs.names import without_affixes
from fmeasure.tasks.classes.mistaken_input import unscored
from fmeasure.tasks.classes.names import named_classes, renamed, spelled

Columns = tuple[Label, ...] | str | None
"""The class of each score column; or why they have none; or None for a single vector."""


def model_scores(
    columns: Sequence[Column], *, allow_nan: bool = False
) -> list[tuple[Floats, tuple[Label, ...] | None]]:
    """Each model's scores and headers. Columns with the same names are put in the first model's order."""
    found = []
    for column in columns:
        scores, headers = read_scores(column, allow_nan=allow_nan, droppable=True)
        numbered = headers is None and scores.shape[1] > 1 and headers_of(column)
        found.append((scores, tuple(range(scores.shape[1])) if numbered else headers))
    first = found[0][1] if found else None
    return [
        (scores[:, places(first, headers)], first)
        if first and headers and headers != first and Counter(headers) == Counter(set(first))
        else (scores, headers)
        for scores, headers in found
    ]


def match_columns(
    headers: tuple[Label, ...] | None, width: int, classes: Sequence[Label], settings: Settings
) -> tuple[Label, ...]:
    """Return the class of each score column.

    Columns are matched by name; else in the order of `labels`; else by position, if the classes are 0 to
    width - 1. Names and positions follow `rename`, as the classes have.
    """
    wanted = tuple(dict.fromkeys((*(settings.labels or ()), *classes)))
    _refuse_doubtful_numbers(headers, settings)
    partly_named = False
    for names in _readings(headers, wanted) if headers else ():
        found = named_classes(_renamed(names, settings), wanted, replace(settings, labels=None))
        if len(set(found)) == width and (set(wanted) <= set(found) or set(found) <= set(wanted)):
            return found
        worded = any(isinstance(name, str) for name in headers or ())
        partly_named |= worded and not set(found).isdisjoint(wanted)
    # p2, p0, p1 are numbered; but Class1, Class2 over the classes 0 and 1 are only in order.
    numbers = [re.fullmatch(r"\D+([0-9]{1,9})\D*", str(header)) for header in headers or ()]
    numbered = _renamed([int(found[1]) for found in numbers if found], settings)
    if (
        len(set(numbered)) == width
        and set(wanted) <= set(numbered)
        and set(numbered) in (set(wanted), set(range(width)))
    ):
        return named_classes(numbered, wanted, settings)
    if not partly_named:
        if settings.labels is not None and len(settings.labels) == width:
            _refuse_renamed_positions(settings.labels, settings)
            return named_classes(settings.labels, wanted, settings)
        positions = _renamed(range(width), settings)
        if set(wanted) <= set(positions):
            return named_classes(positions, wanted, settings)
    columns = f"The score columns {listed(headers)}" if headers else f"The {width} score columns"
    raise InputError(
        f"{columns} cannot be matched with the classes {listed(wanted)}.\n"
        f"Name each column after its class, or give the columns' order with {option('labels')}."
    )


def _renamed(names: Sequence[Label], settings: Settings) -> tuple[Label, ...]:
    new = renamed(names, settings)
    if len(set(new)) < len(set(names)):
        raise InputError(
            f"{option('rename')} merges classes that each have a score column.\n"
            "Pass one column for the merged class, such as the sum of their probabilities."
        )
    return new


def _refuse_doubtful_numbers(headers: tuple[Label, ...] | None, settings: Settings) -> None:
    """In a file, the names 0, 1, 2 may be classes, or the positions that pandas writes for lack of names."""
    positions, labels = tuple(range(len(headers or ()))), settings.labels or ()
    if (
        headers
        and headers == tuple(map(str, positions))
        and labels != positions
        and set(labels) == set(positions)
    ):
        raise InputError(
            f"The score columns {listed(headers)} may be named after their classes, or stand in the order of "
            f"{option('labels')}, which is {listed(labels)}.\nIf the names are classes, leave out "
            f"{option('labels')}. Otherwise name each after its class, as in p_{labels[0]}."
        )


def _refuse_renamed_positions(labels: tuple[Label, ...], settings: Settings) -> None:
    """A `rename` of the ids from 0 gives the columns an order too, which may not be that of `labels`."""
    positions = tuple(range(len(labels)))
    names = named_classes(renamed(positions, settings), labels, settings)
    if names not in (positions, labels) and set(names) == set(labels):
        raise InputError(
            f"The score columns may stand in the order of {option('labels')}, {listed(labels)}, or in that "
            f"of the ids in {option('rename')}, {listed(names)}.\nIf they stand by id, give "
            f"{option('labels')} in that order. Otherwise name each column after its class."
        )


def _readings(headers: tuple[Label, ...], classes: Sequence[Label]) -> Iterator[Sequence[Label]]:
    """The headers; less the words that they share; and less only those that the classes do not share."""
    yield headers
    yield (stems := without_affixes(list(map(str, headers))))
    names = [str(label).casefold() for label in classes]
    whole = dict(zip(without_affixes(names), names, strict=True))
    found = [whole.get(stem.casefold(), stem) for stem in stems]
    if all(name.casefold() in str(header).casefold() for name, header in zip(found, headers, strict=True)):
        yield found


def refuse_other_class(
    header: object, classes: Sequence[Label], positive: Label, rename: Mapping[Label, Label] | None = None
) -> None:
    """Refuse a lone score column that is named after the negative class, as it would be read backwards."""
    named = [label for label in (*classes, *(rename or ())) if _is_named_after(str(header), label)]
    other = max(named, key=lambda label: len(str(label)), default=positive)  # p_-1 ends as p_1 does.
    if named and folded(str((rename or {}).get(other, other))) != folded(str(positive)):
        raise InputError(
            f"The score column {quoted(header)} is named after {quoted(other)}, but the positive class "
            f"is {quoted(positive)}.\nPass that class's column with {option('y_score')}, or name the "
            f"class that high scores point to with {option('pos_label')}. If the name means no class, "
            "rename the column."
        )


def _is_named_after(header: str, label: Label) -> bool:
    """score_0 and pred_0 may be a model's, but score_ham and a plain ham are a class's."""
    name, words = re.escape(str(label)), "p|prob|proba|probability"
    if isinstance(label, str):
        pattern = rf"\W?({words}|score|pred)[\W_]+{name}\W?|{name}([\W_]+({words}|score|pred))?"
    else:
        pattern = rf"\W?({words})[\W_]*{name}\W?|{name}[\W_]*({words})"
    return re.fullmatch(pattern, header, re.IGNORECASE) is not None


def column_classes(observed: Observed, classes: Sequence[Label], settings: Settings) -> Columns:
    """Find the class of each of a model's score columns."""
    scored = observed.scored
    if scored is None or not isinstance(scored.truth, Coded):
        return scored.columns if scored else None
    if scored.width == 1:
        return None
    try:
        return match_columns(scored.columns, scored.width, classes, settings)
    except InputError as error:
        return str(error)


def with_scores(
    evidence: Sequence[Evidence],
    observed: Sequence[Observed],
    columns: Sequence[Columns],
    respelled: Mapping[Label, Label],
) -> list[Evidence]:
    """Add each model's scores, with the class of each column."""
    first, raw = evidence[0], observed[0].scored_rows
    columns = [_vector_class(first) if found is None else found for found in columns]
    if unusable := next((why for why in columns if isinstance(why, str)), ""):
        if first.tally is None:
            raise InputError(unusable)
        return [unscored(model, unusable) for model in evidence]
    truth = _settled_truth(raw.truth, respelled, first.classes) if isinstance(raw.truth, Coded) else None
    scored = [
        replace(model.scored, truth=model.scored.truth if truth is None else truth, columns=tuple(names))
        for model, names in zip(observed, columns, strict=True)
        if model.scored is not None and names is not None
    ]
    notes = _by_position(raw.columns, scored[0].columns or ())
    return [replace(model, scored=rows, notes=notes) for model, rows in zip(evidence, scored, strict=True)]


def _by_position(headers: tuple[Label, ...] | None, classes: tuple[Label, ...]) -> tuple[str, ...]:
    """Names that played no part in the matching may mean another order."""
    pairs = list(zip(headers or (), classes, strict=False))
    if len(pairs) < 2 or all(
        not isinstance(header, str) or str(label).casefold() in header.casefold() for header, label in pairs
    ):
        return ()
    return (
        f"The score columns {listed(headers or ())} were taken in order, as the classes {listed(classes)}.",
    )


def _vector_class(evidence: Evidence) -> Columns:
    """One score a row is that of the positive class."""
    classes = evidence.classes
    if evidence.positive is not None:
        return (classes[evidence.positive],)
    if len(classes) > 2:
        return (
            f"One score a row fits two classes, but the classes are {listed(classes)}.\n"
            "Pass a score column for each class."
        )
    return (
        f"The scores need a positive class, and the classes are {listed(classes)}.\n"
        f"Name the class that high scores point to with {option('pos_label')}."
    )


def _settled_truth(truth: Coded, respelled: Mapping[Label, Label], classes: tuple[Label, ...]) -> Coded:
    if respelled and truth.values is not None:
        truth = Coded(truth.codes, spelled(truth.values, respelled))
    return truth.over(classes)
