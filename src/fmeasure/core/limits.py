"""Sizes past which input is refused, set well above real use."""

from fmeasure.core.errors import InputError

MAX_CLASSES = 200_000
MAX_GROUPS = 100_000
MAX_GROUPS_TIMES_CLASSES = 20_000_000
MAX_CONFUSION_CLASSES = 10_000
"""A dense confusion matrix of this many classes takes 800 MB."""


def require_few_classes(classes: int) -> None:
    if classes > MAX_CLASSES:
        raise InputError(f"There are {classes:,} classes, past the limit of {MAX_CLASSES:,}. Are they ids?")
