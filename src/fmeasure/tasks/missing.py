"""Rows that lack a value or are to be ignored: what `missing=` and `ignore=` do with them, on every task.

A task finds which cells of its columns are missing, and `screen` decides what becomes of their rows. A row
that is left out leaves a *trace*: a kind with no units, which keeps the row's group and true class through
batches and saved files. Settling removes the traces, but keeps their groups and classes as undefined, so that
leaving out hard rows never passes a check.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial, reduce
from typing import NamedTuple

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import has_list_type, is_frame, is_row
from fmeasure.arrays.encoding import plain_label
from fmeasure.core.classes import name_key, readings, trimmed
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, counted, option, plural
from fmeasure.core.evidence import Observed
from fmeasure.core.row_tallies import LabelTally
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings
from fmeasure.core.tally import NONE, Outcome, Tally
from fmeasure.core.types import Bools, Floats, Ints, Label
from fmeasure.core.units import Units
from fmeasure.kernels.grouping import distinct, sample_rows
from fmeasure.tables.lists import FlatLists
from fmeasure.tasks.cells import cells, where

LEFT_OUT = ("dropped", "unlabelled", "ignored")
"""The facts that count units which were left out. The unlabelled ones are among the dropped."""

PADDING = -100
"""The id that PyTorch's loss ignores, and that transformers gives to padding and to later word pieces."""

_NEVER_MISSING = frozenset({str, list, tuple, dict, set, frozenset, np.ndarray})


class Lacking(NamedTuple):
    """A column, and which of its rows have no value. None means that all have one."""

    column: Column
    rows: Bools | None
    problem: str = "is missing"


@dataclass(frozen=True, eq=False)
class Gaps:
    """What becomes of the rows that lack something.

    Attributes:
        unanswered: For each model's predictions, the rows that count as misses for lack of one, or None.
        left_out: The rows behind each fact of `LEFT_OUT` that has any.
    """

    unanswered: Sequence[Bools | None]
    left_out: Mapping[str, Bools] = field(default_factory=dict)

    @property
    def unscored(self) -> Bools | None:
        """The rows that are dropped or ignored."""
        return _either(*self.left_out.values())

    def marks(self, model: int) -> dict[str, Bools]:
        """The rows behind each of one model's facts."""
        unanswered = self.unanswered[model] if self.unanswered else None
        return {**self.left_out, **({} if unanswered is None else {"unanswered": unanswered})}

    def facts(self, model: int, units: Units) -> dict[str, int]:
        """How many units were dropped, ignored, or left unanswered by one model."""
        return {name: n for name, rows in self.marks(model).items() if (n := int(units.n[rows].sum()))}

    def emptied(self, units: Units) -> Units:
        """The same kinds, with no units in those that are left out."""
        if (unscored := self.unscored) is None:
            return units
        n = units.n * ~unscored
        weight, square = (units.weight * ~unscored, units.square * ~unscored) if units.weighted else (n, n)
        facts = {} if units.row is None else {name: rows * 1 for name, rows in self.left_out.items()}
        return replace(units, n=n, weight=weight, square=square, facts={**units.facts, **facts})

    def kept(self, units: Units, truth: Coded | None = None) -> Ints | None:
        """The rows that are scored or leave a trace, or None if those are all. A count of 0 is no row.

        Given each row's one true class, a single trace stands for all of the same group and class.
        """
        keep = None if units.single or units.n.all() else units.n > 0
        if truth is not None and units.row is None and (unscored := self.unscored) is not None:
            traces = np.flatnonzero(unscored & (units.n > 0))
            keep = ~unscored & (units.n > 0)
            if len(traces):
                (found, _), place = distinct([units.group_codes[traces], truth.codes[traces]])
                keep[traces[sample_rows(place, len(found))]] = True
        return None if keep is None else np.flatnonzero(keep)


def screen(
    truth: Lacking,
    predictions: Sequence[Lacking],
    scores: Sequence[Floats],
    settings: Settings,
    unit: str,
    ignored: Bools | None = None,
) -> Gaps:
    """Apply `missing`, or refuse what it does not allow. Nothing is asked of the rows that are `ignored`."""
    unlabelled, *unanswered = lacking = [_without(column.rows, ignored) for column in (truth, *predictions)]
    left_out = {"ignored": _without(ignored, None)}
    if settings.missing == "drop":
        no_score = (_without(np.asarray(np.isnan(matrix).any(axis=1)), ignored) for matrix in scores)
        left_out |= {"dropped": _either(*lacking, *no_score), "unlabelled": unlabelled}
        unanswered = [None] * len(predictions)
    elif unlabelled is not None:
        raise _refusal(truth, unlabelled, unit, _advice_for_truth(unit))
    elif settings.missing == "error":
        for column, rows in zip(predictions, unanswered, strict=True):
            if rows is not None:
                raise _refusal(column, rows, unit, _advice_for_predictions(unit))
    return Gaps(unanswered, {name: rows for name, rows in left_out.items() if rows is not None})


def _either(*masks: Bools | None) -> Bools | None:
    given = [mask for mask in masks if mask is not None]
    return reduce(np.logical_or, given) if given else None


def _without(mask: Bools | None, others: Bools | None) -> Bools | None:
    if mask is not None and others is not None:
        mask = mask & ~others
    return mask if mask is not None and mask.any() else None


def _refusal(lacking: Lacking, bad: Bools, unit: str, advice: str) -> InputError:
    column, rows = lacking.column, np.flatnonzero(bad)
    such = counted(len(rows) if column.repeats is None else int(column.repeats[rows].sum()), f"such {unit}")
    return InputError(f"{where(column, rows, unit)[1]}: {column.name} {lacking.problem} ({such}).\n{advice}")


def _advice_for_truth(unit: str) -> str:
    """People label the flagged rows first. Dropping the others would hide most misses."""
    units = plural(unit)
    return (
        f"Pass {option('missing', 'estimate')} if only some rows were labelled, even if they were picked by "
        "prediction or score: they then stand for the others with the same output. Otherwise fix those "
        f"rows, or pass {option('missing', 'drop')} if the labelled rows are a random sample of all."
        if unit == "row"
        else f"Fix those {units}, or pass {option('missing', 'drop')} if the labelled {units} are a random "
        f"sample. If they were picked by prediction or score, also pass that as {option('strata')}, and as "
        f"{option('sample_weight')} each stratum's {units} divided by its labelled {units}."
    )


def _advice_for_predictions(unit: str) -> str:
    miss, drop = option("missing", "miss"), option("missing", "drop")
    return f"Fix those {plural(unit)}, or pass {miss} to count them as misses, or {drop}."


def notes(facts: Mapping[str, int], unit: str) -> list[str]:
    """Say how many units were left out or unanswered."""
    texts = {
        "dropped": "Dropped for a missing value: {}.",
        "unlabelled": "The truth is missing in {}. The figures hold only if those are like the labelled "
        "ones, or if weights make up for them.",
        "ignored": "Ignored: {}.",
        "unanswered": "Counted as a miss for lack of a prediction: {}.",
    }
    return [text.format(counted(facts[name], unit)) for name, text in texts.items() if facts.get(name)]


def ignored_values(settings: Settings) -> set[Label]:
    """Every label that `ignore` may mean: 255 and "255" are the same to it. None is a missing value."""
    named = [name for name in settings.ignore if name is not None]
    return {*settings.ignore, *map(str, named), *(reading for name in named for reading in readings(name))}


def ignored_labels(truth: Coded, settings: Settings) -> Bools | None:
    """Which labels of the truth `ignore` names."""
    if not settings.ignore:
        return None
    values = ignored_values(settings)
    if truth.values is None:
        whole = [value for value in values if isinstance(value, int | float) and value % 1 == 0]
        return np.isin(truth.codes, list(map(int, whole)))
    key = partial(name_key, fold=settings.case == "fold")
    keys = {key(name) for name in settings.ignore if name is not None}
    named = [
        trimmed(label) in values or (isinstance(label, str) and key(label) in keys) for label in truth.values
    ]
    return np.array(named, dtype=bool)[truth.codes]


def unpadded(labels: Coded) -> Ints | None:
    """The positions that do not hold `PADDING`, or None if those are all."""
    if labels.values is not None and PADDING not in labels.values:
        return None
    real = labels.codes != PADDING if labels.values is None else labels.among((PADDING,)) != 0
    return None if real.all() else np.flatnonzero(real)


def missing_cells(column: Column) -> Lacking:
    """Find the rows that have no value, in a column that holds a list or a mapping in each row."""
    data = column.data
    if isinstance(data, FlatLists) or has_list_type(data):
        return Lacking(column, np.asarray(data.is_null(), dtype=bool))
    if not hasattr(data, "__iter__") or getattr(data, "ndim", 1) > 1 or is_frame(data):
        return Lacking(column, None)
    found = cells(column)
    if _NEVER_MISSING.issuperset(map(type, found)):
        return Lacking(column, None)
    return Lacking(column, np.array([not is_row(cell) and plain_label(cell) is None for cell in found], bool))


def filled(column: Column, rows: Bools | None, value: Callable[[int], Container]) -> Column:
    """Return the column with other values in some rows."""
    if rows is None or not rows.any():
        return column
    data = list(cells(column))
    for row in np.flatnonzero(rows).tolist():
        data[row] = value(row)
    return replace(column, data=data)


def with_unanswered(tally: Tally, kinds: Ints) -> Tally:
    """Give each kind without an answer a cell that has no class on either side.

    Silence would otherwise look like an answer that rightly finds nothing.
    """
    if not len(kinds):
        return tally
    none = np.full(len(kinds), NONE)
    added = kinds, none, none, np.full(len(kinds), Outcome.MISSED, np.int8), np.ones(len(kinds), np.int64)
    cells = tally.kind, tally.true, tally.pred, tally.outcome, tally.amount
    kind, true, pred, outcome, amount = map(np.append, cells, added)
    detail = {name: np.append(values, np.full(len(kinds), None)) for name, values in tally.detail.items()}
    whole = Tally(tally.units, tally.classes, kind, true, pred, outcome, amount, detail)
    return whole.cells(kind.argsort(kind="stable"))


def traced_classes(observed: Observed) -> frozenset[tuple[Label, Label]]:
    """The group and the true class of each trace. Without groups, the group is None."""
    if not _has_traces(observed):
        return frozenset()
    if (tally := observed.tally) is not None:
        chosen = (tally.mass(tally.units.n) == 0) & (tally.true != NONE)
        kinds, labels = tally.kind[chosen], Coded(tally.true[chosen], tally.classes)
    elif isinstance((scored := observed.scored_rows).truth, Coded):
        kinds = np.flatnonzero(scored.units.n == 0)
        labels = scored.truth.take(kinds)
    else:
        kinds, columns = np.nonzero(scored.truth & (scored.units.n == 0)[:, None])
        labels = Coded(columns, scored.columns)
    group = observed.units.group
    groups = [None] * len(kinds) if group is None else group.take(kinds).tolist()
    return frozenset(pair for pair in zip(groups, labels.tolist(), strict=True) if pair[1] is not None)


def without_traces(observed: Sequence[Observed]) -> Sequence[Observed]:
    """Remove the traces, but for one in each group that has nothing else."""
    if not _has_traces(observed[0]):
        return observed
    remaining = cache(_remaining)  # The models share their units.

    def pruned(model: Observed) -> Observed:
        parts = {}
        for name, part in model.parts.items():
            kinds, stand_ins, units = remaining(part.units)
            # A row must have a label and a score, so a trace borrows those of a real kind.
            of_rows = isinstance(part, ScoredRows | LabelTally)
            parts[name] = part.take(stand_ins if of_rows else kinds).with_units(units)
        return replace(model, **parts)

    return list(map(pruned, observed))


def _has_traces(observed: Observed) -> bool:
    return any(map(observed.facts.get, LEFT_OUT))


def _remaining(units: Units) -> tuple[Ints, Ints, Units]:
    """The kinds to keep; the same with a real kind in place of each trace; and their units.

    A trace joins the cluster and the stratum of the real kind, so that it adds none.
    """
    real = units.n > 0
    keep = real.copy() if real.any() else ~real
    if units.group is not None:
        group, names = units.group.dense()
        keep[sample_rows(group, len(names))[np.bincount(group[real], minlength=len(names)) == 0]] = True
    kinds = np.flatnonzero(keep)
    like = np.where(real[kinds], kinds, real.argmax())
    keys = {name: key.take(kinds if name == "group" else like) for name, key in units.keys.items()}
    return kinds, like, units.take(kinds).with_keys(keys)
