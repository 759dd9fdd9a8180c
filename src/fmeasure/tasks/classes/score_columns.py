"""Which class each column of a score matrix belongs to."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import headers_of
from fmeasure.arrays.numbers import read_scores
from fmeasure.core.classes import folded
from fmeasure.core.coded import places
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Floats, Label
from fmeasure.inputs.names import without_affixes
from fmeasure.tasks.classes.renaming import renamed
from fmeasure.tasks.classes.spelling import named_classes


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
