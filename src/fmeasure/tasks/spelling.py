"""Which spellings are one class, and which classes the user named."""

from collections.abc import Iterable, Mapping, Sequence

from fmeasure.core.classes import ClassFinder, folded, readings
from fmeasure.core.coded import in_order
from fmeasure.core.errors import InputError, counted, listed, option, quoted, suggestion
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.inputs.labels import refuse_mixed

Spellings = Mapping[Label, int]
"""How often each label stands in one column."""


def unify(truth: Spellings, predictions: Sequence[Spellings], settings: Settings) -> dict[Label, Label]:
    """The spellings that stand for another class, which is spelled as the truth most often spells it."""
    columns = [truth, *predictions]
    if not any(str in map(type, column) for column in columns):
        return {}
    answers = [label for column in predictions for label in column if not _is_prose(label, settings)]
    refuse_mixed({"y_true": truth, "y_pred": answers})
    spellings = set().union(*columns)
    if settings.case == "keep" or len(set(map(folded, spellings))) == len(spellings):
        return {}
    # With labels, an answer that is no class is a miss however it is spelled.
    known = None if settings.labels is None else {folded(label) for label in (*truth, *settings.labels)}
    classes: dict[Label, Label] = {}
    respelled = {}
    for place, column in enumerate(columns):
        seen: dict[Label, Label] = {}
        for label in sorted(column, key=lambda label: (-column[label], str(label))):
            key = folded(label)
            first = seen.setdefault(key, label)
            if first != label and settings.case is None and (known is None or key in known):
                raise _ambiguous(first, label, column, place)
            if classes.setdefault(key, label) != label:
                respelled[label] = classes[key]
    return respelled


def spelled(labels: Iterable[Label], respelled: Mapping[Label, Label]) -> tuple[Label, ...]:
    """The class of each spelling."""
    return tuple((respelled.get(label, label) for label in labels) if respelled else labels)


def _is_prose(answer: Label, settings: Settings) -> bool:
    """With labels, "not sure" among numbers is simply a wrong answer, while "1" is a mistake of type."""
    return bool(settings.labels) and isinstance(answer, str) and len(readings(answer)) == 2


class CaseClash(InputError):
    """Two spellings within one column: the truth, which is column 0, or a model's predictions."""

    column = 0


def _ambiguous(common: Label, rare: Label, spellings: Spellings, column: int) -> CaseClash:
    one, other = (f"{quoted(label)} ({counted(spellings[label], 'time')})" for label in (common, rare))
    error = CaseClash(
        f"{'y_pred' if column else 'y_true'} holds both {one} and {other}, which differ only in "
        f"letter case.\nPass {option('case', 'fold')} if they are one class, "
        f"or {option('case', 'keep')} if they are two."
    )
    error.column = column
    return error


def named_classes(names: Sequence[Label], found: Sequence[Label], settings: Settings) -> tuple[Label, ...]:
    """The classes that some names stand for. A name that fits none is a class that does not occur."""
    if not names:
        return ()
    find = ClassFinder(found, fold=settings.case != "keep")
    exact = set(names) & set(found)
    numeric = bool(found) and not any(isinstance(label, str) for label in found)
    classes = []
    for name in names:
        place = find(name)
        if place is not None and (name in exact or found[place] not in exact):
            classes.append(found[place])
        else:
            classes.append(readings(name)[2:3][0] if numeric and len(readings(name)) > 2 else name)
    return tuple(classes)


def checked_labels(found: Sequence[Label], truth: Sequence[Label], settings: Settings) -> tuple[Label, ...]:
    """The classes that `labels` names, of which at least one must truly occur."""
    assert settings.labels is not None
    labels = named_classes(settings.labels, found, settings)
    if len(set(labels)) < len(labels):
        twice = next(label for place, label in enumerate(labels) if label in labels[:place])
        raise InputError(f"{option('labels')} names {quoted(twice)} twice. Name each class once.")
    if len(truth) > 1 and not set(labels) & set(truth):
        raise InputError(
            f"{option('labels')} names {listed(labels)}, but the truth holds only {listed(truth)}."
            + "\nName each class apart, as the truth spells it."
        )
    outside = set(truth).difference(labels, named_classes(settings.exclude, found, settings))
    for label in (
        [
            label
            for label in in_order(set(labels).difference(truth))
            if isinstance(label, str) and not label[-1:].isdigit()
        ][:100]
        if outside
        else ()
    ):
        if near := suggestion(label, outside, likeness=0.8):
            raise InputError(
                f"{option('labels')} names {quoted(label)}, which is never true, and lacks a true class "
                f"like it.{near}\nIf they are two classes, name both, and pass one as {option('exclude')}."
            )
    return labels
