"""Tables in which only some rows have a truth: sheets, and `missing="estimate"`.

Before a task counts, `marked` writes each row's cell into its stratum and gives the unlabelled rows a stand-
in truth. The marks pass through batches and saved files as any strata do. Once all rows are in, `reweighted`
removes the unlabelled rows and hands their weight to the labelled rows of their cell.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.labels import read_labels
from fmeasure.audits import sheet_checks
from fmeasure.audits.outputs import (
    Output,
    cells_of,
    decided,
    refuse_capacity,
    require_classes,
    stand_in_truth,
)
from fmeasure.audits.post_strata import bands, passed_over, post_strata
from fmeasure.core.coded import Coded, naturally
from fmeasure.core.errors import InputError, counted, option, quoted
from fmeasure.core.evidence import Observed
from fmeasure.core.settings import Settings
from fmeasure.core.types import Floats, Ints, Label
from fmeasure.core.units import Units
from fmeasure.inference.design import AUDITED, ESTIMATED
from fmeasure.inference.wilson import normal_quantile
from fmeasure.inputs.rows import Rows
from fmeasure.inputs.sheet import SheetStratum
from fmeasure.kernels.grouping import distinct
from fmeasure.tasks.missing import ignored_labels
from fmeasure.tasks.multilabel.gaps import screened
from fmeasure.tasks.task import Task

_OF_SHEET, _OF_TABLE = "row of a sheet", "row of a partly labelled table"
_LABELLED, _UNLABELLED, _IGNORED = range(3)


class Mark(NamedTuple):
    """What a row's stratum holds until all rows are in. Stored files keep it as a plain tuple.

    Attributes:
        origin: Whether the row is of a sheet, or of a table with `missing="estimate"`.
        decision: Words for the rows whose cells may be joined with this one's.
        stratum: The sheet's stratum, or the user's.
        labels: For multilabel data, the labels that were predicted; in a sheet, any text.
        band: The fine band of its score.
        state: Whether it is labelled, unlabelled, or labelled with a truth that is ignored.
    """

    origin: str
    decision: str
    stratum: Label
    labels: str = ""
    band: int = 0
    state: int = _LABELLED


class Reweighted(NamedTuple):
    """The labelled rows, the settings to judge them by, and what a reader should know."""

    observed: Sequence[Observed]
    settings: Settings
    notes: tuple[str, ...] = ()


def marked(task: Task, rows: Rows, settings: Settings) -> tuple[Rows, Settings]:
    """The rows and settings that a task is to count. Those of an ordinary table stay as they are."""
    of_sheet = sheet_checks.is_sheet(rows)
    if not (of_sheet or settings.missing == "estimate"):
        return rows, settings
    require_classes(task, "A sheet" if of_sheet else option("missing", "estimate"))
    if of_sheet:
        refuse_capacity(rows)
        rows, settings = sheet_checks.without_placeholders(sheet_checks.as_drawn(rows), settings)
        place, names = rows.units.keys["stratum"].dense()
        sheet_checks.refuse_applying_twice(names, rows.source, task, settings)
        # Confidences become the positive class's scores as they are counted.
        settings = replace(settings, pos_label=sheet_checks.settings_of(names, settings).pos_label)
        marks = [_sheet_mark(name, exclusive=task.traits.exclusive) for name in names]
    else:
        _refuse_other_designs(rows.units, settings)
        cells, place = cells_of(decided(task, rows, settings))
        named = [_table_mark(output, exclusive=task.traits.exclusive) for output in cells.outputs]
        pairs = zip(cells.output.tolist(), cells.band.tolist(), strict=True)
        marks = [named[output]._replace(band=band) for output, band in pairs]
    truth, state = (_one_label if task.traits.exclusive else _label_sets)(task, rows, settings)
    (cell, states), place = distinct([place, state])
    values = [(*marks[own][:-1], mark) for own, mark in zip(cell.tolist(), states.tolist(), strict=True)]
    rows = replace(rows, truth=truth, units=replace(rows.units, stratum=Coded(place, values)))
    return rows, replace(settings, missing="error") if settings.missing == "estimate" else settings


def _sheet_mark(name: Label, *, exclusive: bool) -> Mark:
    own, labels = SheetStratum.parse(name), "" if exclusive else "several"
    return Mark(_OF_SHEET, f"part {own.part}" if own else str(name), name, labels, own.number if own else 0)


def _table_mark(output: Output, *, exclusive: bool) -> Mark:
    stratum, decisions = output
    if exclusive:
        words, labels = (quoted(own[0], 1000) if own else "no class" for own in decisions), ""
    else:
        words, labels = ("some label" if own else "no label" for own in decisions), repr(decisions)
    return Mark(_OF_TABLE, f"predicted as {' and '.join(words)}", stratum, labels)


def _refuse_other_designs(units: Units, settings: Settings) -> None:
    given = {"sample_weight": units.weighted, "cluster": units.cluster is not None}
    given |= {"sampled_by": settings.sampled_by == "truth", "prevalence": settings.prevalence is not None}
    for keyword in filter(given.get, given):
        raise InputError(
            f"{option('missing', 'estimate')} takes the rows as independent and equal, and their labels as "
            f"drawn at random within cells, so it does not go with {option(keyword)}.\nScore only the "
            f"labelled rows, with the inverse of each one's chance in {option('sample_weight')}."
        )


def _one_label(task: Task, rows: Rows, settings: Settings) -> tuple[Column, Ints]:
    """The truth with a stand-in wherever it is missing or ignored, and each row's state."""
    truth = read_labels(rows.truth)
    state = np.full(len(truth), _LABELLED, np.int8)
    for mask, mark in ((truth.missing(), _UNLABELLED), (ignored_labels(truth, settings), _IGNORED)):
        if mask is not None:
            state[mask] = mark
    if (lacking := state != _LABELLED).all():
        return stand_in_truth(task, rows, settings), state
    codes = np.where(lacking, truth.codes[lacking.argmin()], truth.codes)
    return replace(rows.truth, data=Coded(codes, truth.values)), state


def _label_sets(task: Task, rows: Rows, settings: Settings) -> tuple[Column, Ints]:
    (truth, *_), gaps, ignored = screened(
        [rows.truth, *rows.predictions], [], replace(settings, missing="drop")
    )
    if ignored is not None:
        raise InputError(
            f"Where only some rows have a truth, {option('ignore')} cannot skip single cells.\n"
            "Score each label by itself."
        )
    lacking = gaps.left_out.get("unlabelled", np.zeros(len(rows.units), bool))
    return truth, np.where(lacking, _UNLABELLED, _LABELLED)


def sheet_settings(units: Units, settings: Settings) -> Settings:
    """The settings with all that marked rows bring from their sheet, if they are of one."""
    values = (units.stratum.values if units.stratum else None) or ()
    marks = [Mark(*own) for own in values if isinstance(own, tuple) and own[:1] == (_OF_SHEET,)]
    return sheet_checks.settings_of([mark.stratum for mark in marks], settings)


def reweighted(observed: Sequence[Observed], settings: Settings) -> Reweighted:
    """Keep the labelled rows of marked observations, as a stratified sample of all rows."""
    units = observed[0].units
    first = units.stratum.values[0] if units.stratum and units.stratum.values else None
    if not (isinstance(first, tuple) and first[:1] in ((_OF_SHEET,), (_OF_TABLE,))):
        return Reweighted(observed, settings)
    if observed[0].facts.get("ignored"):  # The task has left out rows that the marks took for labelled.
        raise InputError(
            f"Where only some rows have a truth, give {option('ignore')} the value as the truth holds it."
        )
    of_sheet = first[0] == _OF_SHEET
    keys, place = _cells(units, of_sheet=of_sheet)
    marks, rows = [mark for _, mark in keys], np.bincount(place, units.n).astype(np.int64)
    state = np.array([mark.state for mark in marks])
    every, labelled = int(rows.sum()), int(rows[state != _UNLABELLED].sum())
    if of_sheet:
        names = [mark.stratum for mark in marks]
        sheet_checks.require_all_rows(names, rows, observed[0].facts.get("dropped", 0))
        settings = sheet_settings(units, settings)
    if not labelled:
        raise InputError(f"There is nothing to score: none of the {every:,} rows has a truth yet.")
    strata, factor, square_factor, unseen = _weights(
        keys, rows, 1.0 * np.bincount(place, units.weight), settings
    )
    index = {key: number for number, key in enumerate(keys)}

    @cache  # The models share their units.
    def of_labelled(units: Units) -> tuple[Ints, Units]:
        own_marks = units.keys["stratum"]
        is_labelled = np.array([mark[-1] == _LABELLED for mark in own_marks.values or ()])  # type: ignore[index]
        units = units.take(kept := np.flatnonzero(is_labelled[own_marks.codes]))
        own, place = _cells(units, of_sheet=of_sheet)
        cell = np.array([index[key] for key in own], np.int64)[place]
        if labelled == every and not of_sheet:
            return kept, replace(units, stratum=None)
        weight, square = units.weight * factor[cell], units.square * square_factor[cell]
        return kept, replace(units, weight=weight, square=square, stratum=strata.take(cell))

    facts = {"ignored": int(rows[state == _IGNORED].sum())}
    facts |= {AUDITED: every} if of_sheet else {ESTIMATED: every - labelled}
    found = []
    for model in observed:
        parts = {name: (part, *of_labelled(part.units)) for name, part in model.parts.items()}
        taken = {name: part.take(kept).with_units(own) for name, (part, kept, own) in parts.items()}
        found.append(replace(model, **taken, facts={**model.facts, **{k: n for k, n in facts.items() if n}}))
    if of_sheet and settings.prevalence is not None:
        raise InputError(
            f"A sheet's weights already give the rows' own mix of classes, so {option('prevalence')} does "
            "not go with it. Leave it out."
        )
    if labelled == every:
        return Reweighted(found, settings)
    if of_sheet and marks[0].labels:
        sheet_checks.refuse_blank_for_no_label(found[0])
    if not of_sheet:
        settings = replace(settings, sampled_by=settings.sampled_by or "prediction")
    return Reweighted(found, settings, _notes(labelled, every, unseen, of_sheet=of_sheet))


def _cells(units: Units, *, of_sheet: bool) -> tuple[list[tuple[Label, Mark]], Ints]:
    """The pairs of a group and a mark that occur, and each kind's place among them.

    Groups may have been labelled at different rates, so each has its own cells. A sheet's strata were drawn
    across the groups.
    """
    mark, marks = units.keys["stratum"].dense()
    group, groups = (0 * mark, (None,)) if of_sheet or units.group is None else units.group.dense()
    (group, mark), place = distinct([group, mark])
    pairs = zip(Coded(group, groups).tolist(), Coded(mark, marks).tolist(), strict=True)
    return [(name, Mark(*own)) for name, own in pairs], place  # type: ignore[misc]


def _weights(
    keys: Sequence[tuple[Label, Mark]], rows: Ints, weight: Floats, settings: Settings
) -> tuple[Coded, Floats, Floats, int]:
    """Each key's stratum and two factors (see `Strata`), and how many rows lie in cells without a label."""
    pools: dict[tuple[Label, str], list[int]] = defaultdict(list)
    for number, (group, mark) in enumerate(keys):
        pools[group, mark.decision].append(number)
    labelled = rows * np.array([mark.state != _UNLABELLED for _, mark in keys])
    stratum, factors, unseen = np.zeros(len(keys), np.int64), np.ones((2, len(keys))), 0
    names: list[Label] = []
    for (group, _), own in pools.items():
        marks = [keys[number][1] for number in own]
        cell = _joined_bands(marks, rows[own], labelled[own])
        sizes, labels = (np.bincount(cell, each[own]).astype(np.int64) for each in (rows, labelled))
        sizes = np.maximum(sizes, 1)  # All rows of a cell may have been dropped.
        if (bad := passed_over(sizes, labels)).any():
            worst = int((bad * sizes).argmax())
            mark = marks[int((cell == worst).argmax())]
            banded = any(o.stratum == mark.stratum for o, n in zip(marks, cell, strict=True) if n != worst)
            raise _no_labels(group, mark, int(sizes[worst]), int(labels[worst]), banded=banded)
        found = post_strata(
            sizes, labels, 1.0 * np.bincount(cell, weight[own]), normal_quantile(settings.level)
        )
        stratum[own], factors[:, own] = len(names) + found.stratum[cell], np.array(found[1:])[:, cell]
        unseen += int(sizes[labels == 0].sum())
        of_cell = dict(zip(cell.tolist(), marks, strict=True))
        names += [
            of_cell[number].stratum if marks[0].origin == _OF_SHEET else len(names) + number
            for number in range(len(sizes))
        ]
    return Coded(stratum, names), factors[0], factors[1], unseen


def _joined_bands(marks: Sequence[Mark], rows: Ints, labelled: Ints) -> Ints:
    """Number the cells of one decision: a sheet's strata, or the user's in bands of the score."""
    members: dict[tuple[Label, ...], list[int]] = defaultdict(list)
    for number, mark in enumerate(marks):
        members[mark.band * (mark.origin == _OF_SHEET), mark.stratum, mark.labels].append(number)
    cell, start = np.zeros(len(marks), np.int64), 0
    for key in naturally(members):
        own = members[key]  # type: ignore[index]
        fine = np.unique([marks[number].band for number in own], return_inverse=True)[1]
        sizes, labels = (np.bincount(fine, each[own]).astype(np.int64) for each in (rows, labelled))
        cell[own] = start + bands(np.maximum(sizes, 1), labels)[fine]
        start = int(cell[own].max()) + 1
    return cell


def _no_labels(group: Label, mark: Mark, rows: int, labelled: int, *, banded: bool) -> InputError:
    which = f"in {quoted(mark.stratum, 200)}"
    if mark.origin == _OF_TABLE:
        which = mark.decision + f", with {quoted(mark.stratum)} in {option('strata')}" * (
            mark.stratum is not None
        )
        which += ", in one band of the score" * banded + f", in the group {quoted(group)}" * (
            group is not None
        )
    return InputError(
        f"Of the {counted(rows, 'row')} {which}, {'only one' if labelled else 'none'} has a truth, so "
        "nothing shows how often the model is wrong there.\nLabel at least two of those rows, drawn at "
        "random."
    )


def _notes(labelled: int, every: int, unseen: int, *, of_sheet: bool) -> tuple[str, ...]:
    cell = "stratum of the sheet" if of_sheet else "cell of prediction, score band and stratum"
    note = (
        f"Estimated from the {labelled:,} of {every:,} rows that have a truth. This assumes that within each "
        f"{cell} those were picked at random, and not for being easy or doubtful."
    )
    if unseen:
        note += (
            f" Small cells with {counted(unseen, 'row')} have no label. They count as similar rows do, and "
            "widen the intervals."
        )
    return (note,)
