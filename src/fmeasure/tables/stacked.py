"""Long tables, which stack the outputs of several models or runs, as rows with a column for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import to_list
from fmeasure.arrays.labels import encode
from fmeasure.core.coded import Coded, shared_codes
from fmeasure.core.errors import InputError, counted, listed, option, quoted
from fmeasure.core.types import Array, Bools, Ints, Label
from fmeasure.core.units import Units
from fmeasure.inputs.ids import NO_IDS, spelled_ids
from fmeasure.inputs.per_row import taken
from fmeasure.inputs.rows import Form, Rows, no_context
from fmeasure.kernels.grouping import distinct

_SAME_ROWS = "Leaving rows out would change the score, so give every model and run the same rows."


@dataclass(frozen=True, eq=False)
class Piece:
    """The output of one run of one model.

    Attributes:
        model, run: Their names, or None where the table has no such column.
        table: The long table's rows, grouped only as the user asked.
        output: Which of the table's prediction or score columns holds the output.
        rows: The positions of this piece's rows in the table.
        ids: Their ids; or their positions in the piece, if the user said that nothing identifies them.
    """

    model: Label
    run: Label
    table: Rows
    output: int
    rows: Ints
    ids: Coded

    @property
    def title(self) -> str:
        return title_of({"model": self.model, "run": self.run})


def title_of(names: Mapping[str, Label]) -> str:
    """How messages speak of one run of one model."""
    return ", ".join(f"{role} {quoted(name)}" for role, name in names.items() if name is not None)


def pieces_of(
    table: Rows, roles: Sequence[str], models: Sequence[Label], *, by_position: bool
) -> list[Piece]:
    """Split a table whose last grouping columns have the `roles` "model" or "run", in order of appearance.

    `models` names the table's outputs, unless a column names the models.
    """
    table, keys = _without_roles(table, roles)
    ids = None if by_position else _ids(table)
    pieces = []
    for names, rows in parts_of(keys):
        own = Coded(np.arange(len(rows))) if ids is None else ids.take(rows)
        pieces += [
            Piece(names.get("model", model), names.get("run"), table, output, rows, own)
            for output, model in enumerate(models)
        ]
    return pieces


def parts_of(keys: Mapping[str, Coded]) -> list[tuple[dict[str, Label], Ints]]:
    """Each combination of a model and a run that occurs, with its rows, in order of appearance."""
    place = distinct([key.numbered() for key in keys.values()])[1]
    parts = np.split(np.argsort(place, kind="stable"), np.bincount(place).cumsum()[:-1])
    parts.sort(key=lambda rows: int(rows[0]))
    return [({role: key.label(rows[0]) for role, key in keys.items()}, rows) for rows in parts]


def _without_roles(table: Rows, roles: Sequence[str]) -> tuple[Rows, dict[str, Coded]]:
    """Take the models and runs out of the groups, which is how they were read."""
    codes, groups = table.units.keys["group"].dense()
    source, kept = table.source, len(table.source.by) - len(roles)
    parts = [group if len(source.by) > 1 and isinstance(group, tuple) else (group,) for group in groups]
    keys = {}
    for at, role in enumerate(roles, kept):
        keys[role] = Coded(*Coded(codes, [part[at] for part in parts]).dense())
        if (missing := keys[role].missing()) is not None:
            column = replace(table.truth, name=f"column {quoted(source.by[at])}")
            raise column.fault(missing, lambda row: "is empty", f"Give every row its {role}.")
    group = Coded(codes, [part[0] if kept == 1 else part[:kept] for part in parts]) if kept else None
    named = {role: (name,) for role, name in zip(roles, source.by[kept:], strict=True) if name != f"({role})"}
    source = replace(source, by=source.by[:kept], columns={**source.columns, **named})
    return replace(table, units=replace(table.units, group=group, row=None), source=source), keys


def _ids(table: Rows) -> Coded:
    if table.ids is None:
        raise InputError(
            f"Nothing says which rows of the models and runs are the same example. Name the column with "
            f"{option('ids')}, or pass {option('ids', NO_IDS)} if each lists the examples in the same order."
        )
    ids = spelled_ids(table.ids)
    if (missing := ids.missing()) is not None:
        raise table.ids.fault(missing, lambda row: "is empty", "Give every row an id.")
    return ids


def side_by_side(pieces: Sequence[Piece], form: Form | None) -> tuple[Rows, list[int]]:
    """The first piece's rows with every piece's output, and which division into folds each piece used.

    `form` is that of the truth, or None if the task has no truth.
    """
    first, table = pieces[0], pieces[0].table
    places = _matched(pieces)
    truth, units = taken(table.truth, places[0]), table.units.take(places[0])
    ours = _row_values(truth, units, form)
    divisions: dict[bytes, tuple[int, Coded]] = {}
    splits, predictions, scores = [], [], []
    for piece, rows in zip(pieces, places, strict=True):
        own_truth, own_units = taken(piece.table.truth, rows), piece.table.units.take(rows)
        theirs = _row_values(own_truth, own_units, form)
        for what in ours:
            _require_same(what, ours[what], theirs[what], own_truth, first, piece)
        predictions += [taken(column, rows) for column in piece.table.predictions[piece.output :][:1]]
        scores += [taken(column, rows) for column in piece.table.scores[piece.output :][:1]]
        if (fold := own_units.fold) is not None:
            codes = fold.numbered()
            division = np.unique(codes, return_index=True)[1][codes].tobytes()  # Whatever the folds' names.
            splits.append(divisions.setdefault(division, (len(divisions), fold))[0])
    if len(divisions) > 1:
        found, place = distinct([fold.numbered() for _, fold in divisions.values()])
        units = replace(
            units, fold=Coded(place, list(zip(*(codes.tolist() for codes in found), strict=True)))
        )
    rows_of_all = Rows(truth, tuple(predictions), tuple(scores), units, table.source, None, no_context)
    return rows_of_all, splits or [0] * len(pieces)


def _matched(pieces: Sequence[Piece]) -> list[Ints]:
    """For each piece, its row for each of the first piece's ids."""
    every = Coded.concat([piece.ids for piece in pieces])
    numbered = every.numbered()
    numbers = np.split(numbered, np.cumsum([len(piece.rows) for piece in pieces[:-1]]))
    first, size, places = pieces[0], int(numbered.max()) + 1, []
    for piece, own in zip(pieces, numbers, strict=True):
        place = np.full(size, -1)
        place[own[::-1]] = np.arange(len(own))[::-1]
        if len(again := np.flatnonzero(place[own] != np.arange(len(own)))):
            where = piece.table.truth.locate(piece.rows[again[:1]])[1]
            raise InputError(
                f"{where}: the id {quoted(piece.ids.label(again[0]))} stands twice for {piece.title}.\nKeep "
                f"each row once. Name a column that tells models apart with {option('model')}, and one that "
                f"tells apart trainings that were tested on the same rows with {option('run')}."
            )
        if (lacking := place[numbers[0]] < 0).any():
            raise _other_rows(first, piece, lacking)
        if len(own) > len(numbers[0]):
            raise _other_rows(piece, first, ~np.isin(own, numbers[0]))
        places.append(piece.rows[place[numbers[0]]])
    return places


def _other_rows(has: Piece, lacks: Piece, rows: Bools) -> InputError:
    examples = listed(has.ids.take(np.flatnonzero(rows)[:3]).tolist())
    unpaired = f" If the models were tested on different samples, pass {option('unpaired', True)}."
    of_folds = f" For the folds of a cross-validation, name their column with {option('fold')}."
    return InputError(
        f"The rows differ: {lacks.title} lacks {counted(int(rows.sum()), 'id')} of {has.title}, such as "
        f"{examples}.\n{_SAME_ROWS}{of_folds if has.model == lacks.model else unpaired}"
    )


def _row_values(
    truth: Column, units: Units, form: Form | None
) -> Mapping[str, Coded | Array | Sequence[Container]]:
    """All that belongs to an example and not to a model, by how a message calls it."""
    true: dict[str, Container] = {}
    if form == "one_label":
        true["truth"] = encode(truth)
    elif form is not None:
        true["truth"] = truth.data if isinstance(truth.data, np.ndarray) else to_list(truth.data)
    keys = {name: key for name, key in units.keys.items() if name != "fold"}
    prices = {f"{name} cost": price for name, price in units.prices.items()}
    return {**true, "count": units.n, "weight": units.weight, **keys, **prices}


def _require_same(
    what: str, ours: Container, theirs: Container, at: Column, one: Piece, other: Piece
) -> None:
    if isinstance(ours, Coded) and ours.values is theirs.values and np.array_equal(ours.codes, theirs.codes):
        return
    if isinstance(ours, Coded):
        ours, theirs = shared_codes([ours, theirs])[1]
    if isinstance(ours, np.ndarray) and ours.dtype != object:
        differs = (
            ((ours != theirs) & ((ours == ours) | (theirs == theirs))).reshape(len(ours), -1).any(axis=1)
        )
    else:
        differs = np.array([_plain(a) != _plain(b) for a, b in zip(ours, theirs, strict=True)])
    if differs.any():
        raise replace(at, name=f"the {what}").fault(
            differs,
            lambda row: f"of {other.title} is not that of the same example for {one.title}",
            f"An example has one {what}, whatever the model. Check {option('ids')}.",
        )


def _plain(cell: Container) -> object:
    """A cell in a form whose equality is one boolean, which that of an array is not."""
    if isinstance(cell, Mapping):
        return {key: _plain(item) for key, item in cell.items()}
    if isinstance(cell, list | tuple | np.ndarray):
        return list(map(_plain, cell))
    return None if isinstance(cell, float) and cell != cell else cell
