"""Which of two classes is the positive one. The verbs and the plain functions both ask here."""

from collections.abc import Sequence

from fmeasure.core.classes import find_class, is_binary
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.tasks.classes.spelling import named_classes


def absent_class(only: Label, settings: Settings) -> Label:
    """The other class of a binary problem whose rows all hold the class `only`, or None if it is unknown.

    >>> absent_class("ok", Settings(pos_label="fraud")), absent_class(0, Settings())
    ('fraud', 1)
    """
    if settings.pos_label is not None:
        (named,) = named_classes([settings.pos_label], [only], settings)
        if named != only:
            return named
    if not is_binary([only]):
        return None
    return only is False if isinstance(only, bool) else int(only != 1)


def positive_index(classes: Sequence[Label], pos_label: Label) -> int | None:
    """The index of the class that `pos_label` names, or else of 1 among {0, 1}, {-1, 1} or booleans.

    For other classes it is None, since any choice would be a guess. A `pos_label` that names none of the
    classes is an InputError.

    >>> positive_index(["fraud", "ok"], "fraud"), positive_index([-1, 1], None), positive_index([1, 2], None)
    (0, 1, None)
    """
    if pos_label is None:
        return classes.index(1) if is_binary(classes) and 1 in classes else None
    if pos_label in classes:
        return classes.index(pos_label)
    return find_class(pos_label, classes, "The positive class")
