"""`rename=`: giving classes other names, on both sides, before anything is counted."""

from collections.abc import Iterable, Sequence
from functools import partial

from fmeasure.core.classes import name_key, readings
from fmeasure.core.coded import Coded
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label


def renamed(labels: Iterable[Label], settings: Settings) -> tuple[Label, ...]:
    """Return each label under its new name. A label is renamed once, so two names can be swapped."""
    if not settings.rename:
        return tuple(labels)
    key = partial(name_key, fold=settings.case == "fold")
    new = {key(old): name for old, name in settings.rename.items()}
    exact = {str(old): name for old, name in settings.rename.items()}  # "1" and "1.0" may both be named.
    return tuple(
        label if label is None else exact.get(str(label), new.get(key(label), label)) for label in labels
    )


def renamed_columns(columns: Sequence[Coded], settings: Settings) -> list[Coded]:
    """Rename the labels of the truth, which comes first, and of the predictions."""
    if not settings.rename:
        return list(columns)
    dense = [column.dense() for column in columns]
    labels = of_one_type([renamed(values, settings) for _, values in dense])
    return [Coded(codes, values) for (codes, _), values in zip(dense, labels, strict=True)]


def of_one_type(columns: Sequence[tuple[Label, ...]]) -> Sequence[tuple[Label, ...]]:
    """Where renaming has put 0 beside "0": make numbers of all if the first column allows, and else text."""
    if len({isinstance(label, str) for column in columns for label in column if label is not None}) < 2:
        return columns
    numbers = [tuple(map(as_number, column)) for column in columns]
    if not any(isinstance(label, str) for label in numbers[0]):
        return numbers
    texts = {as_number(label): label for label in columns[0] if isinstance(label, str)}
    return [
        tuple(label if isinstance(label, str | None) else texts.get(label, str(label)) for label in column)
        for column in columns
    ]


def as_number(label: Label) -> Label:
    """Return the integer or boolean that a text spells, as "7" and "7.0" do and "007" does not."""
    if not isinstance(label, str):
        return label
    text = name_key(label, fold=True)
    spelled = (value for value in readings(text) if isinstance(value, int))
    return next((value for value in spelled if str(value).lower() == text), label)
