"""Deciding which predicted items count as which true ones, so that hits can then be found by equality.

A predicted item that its field's rule accepts is given the true item's value, and one in a record that was
paired with a true record is given that record.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from zlib import crc32

import numpy as np

from fmeasure.core.coded import places
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.tally import NONE
from fmeasure.core.types import Bools, Ints
from fmeasure.kernels.grouping import distinct
from fmeasure.tasks.sets.alignment import MAX_PAIRED, Cells, TooLong, align
from fmeasure.tasks.sets.field_column import FieldColumn
from fmeasure.tasks.sets.field_names import field_keys, is_scored
from fmeasure.tasks.sets.field_rules import Judge, Rule, Unreadable
from fmeasure.tasks.sets.values import spelled

_SCORED_WORTH = 1 << 20
"""What a matching cell is worth. One of an excluded field is worth 1, so that it only ever breaks a tie."""


def among(found: FieldColumn, keys: Sequence[str], settings: Settings) -> Ints:
    """Return the place of each item's field among some keys of fields, or -1."""
    return places(field_keys(found.fields.values or (), settings), keys)[found.fields.codes]


def in_rules_forms(found: FieldColumn, rules: Mapping[str, Rule], settings: Settings) -> FieldColumn:
    """Give values the form that their field's rule reads, where that is not the normal form."""
    ruled, head = among(found, list(rules), settings), found.head.copy()
    for place, rule in enumerate(rules.values()):
        if rule.form is not None:
            head[ruled == place] = found.table.mapped(found.given[0][ruled == place], rule.form)
    return replace(found, head=head)


def matched(
    truth: FieldColumn, model: FieldColumn, rules: Mapping[str, Rule], settings: Settings
) -> tuple[Ints, Ints]:
    """Return the record and the head of each of the model's items. Those of a match are the truth's."""
    # Equality alone pairs the items that have no rule and stand in no record.
    chosen = [(among(side, list(rules), settings) >= 0) | side.in_record for side in (truth, model)]
    sides = true, pred = truth.where(chosen[0]), model.where(chosen[1])
    keys = sorted({key for side in sides for key in field_keys(side.fields.values or (), settings)})
    fields = [among(side, keys, settings) for side in sides]
    judges = {
        place: _judge(rules[key], key, sides, [field == place for field in fields])
        for place, key in enumerate(keys)
        if key in rules and any((field == place).any() for field in fields)
    }
    worths = np.array([_SCORED_WORTH if is_scored(key, settings) else 1 for key in keys])

    def worth(ours: Ints, theirs: Ints) -> Ints:
        field, same_tail = fields[0][ours], true.tail[ours] == pred.tail[theirs]
        matches = (true.head[ours] == pred.head[theirs]) & same_tail
        for ruled, judge in judges.items():
            if len(pairs := np.flatnonzero((field == ruled) & same_tail & ~matches)):
                matches[pairs] = judge(ours[pairs], theirs[pairs])
        return np.asarray(matches * worths[field])

    try:
        partners = align(_cells(true, fields[0], keys), _cells(pred, fields[1], keys), worth)
    except TooLong as error:
        (item,) = error.args
        raise InputError(
            f"{true.place(item)}: the field {quoted(keys[fields[0][item]])} has more than "
            f"{MAX_PAIRED:,} values to pair, which is the limit for one document.\nSplit it, as "
            f"by page, or compare whole values: leave out {option('align')} and this field's rule."
        ) from None
    head, hit = model.head.copy(), partners.cell != NONE
    head[np.flatnonzero(chosen[1])[hit]] = true.head[partners.cell[hit]]
    alone = len(truth.tree.parent) + np.arange(len(partners.record))
    return np.where(partners.record == NONE, alone, partners.record)[model.record], head


def _judge(rule: Rule, key: str, sides: Sequence[FieldColumn], of_field: Sequence[Bools]) -> Judge:
    """Return a function that says whether some true items of a field match some predicted ones."""
    heads = [side.head[chosen] for side, chosen in zip(sides, of_field, strict=True)]
    (used,), _ = distinct([np.concatenate(heads)])
    true_places, pred_places = (np.searchsorted(used, side.head) for side in sides)

    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except Unreadable as error:
            which = 0 if used[error.place] in heads[0] else 1
            side = sides[which]
            item = int((of_field[which] & (side.head == used[error.place])).argmax())
            raise InputError(
                f"{side.place(item)}: the field {quoted(key)} of {side.column.name} holds "
                f"{quoted(side.value(item))}, {error.problem}.\n{error.fix}"
            ) from None

    with explained():
        values = sides[0].table.values
        judge = rule.judge([values[number] for number in used.tolist()], np.isin(used, heads[0]))
    return explained()(lambda true, pred: judge(true_places[true], pred_places[pred]))


def _cells(side: FieldColumn, field: Ints, keys: Sequence[str]) -> Cells:
    (used,), place = distinct([np.append(side.head, side.tail)])
    values = side.table.values
    head, tail = _checksums([spelled(values[number]) for number in used.tolist()])[place].reshape(2, -1)
    return Cells(side.tree, side.record, field, (_checksums(keys)[field] << 31) + head + 3 * tail)


def _checksums(texts: Sequence[str]) -> Ints:
    """A number for each text that is the same in every batch and process."""
    return np.array([crc32(text.encode(errors="replace")) for text in texts], np.int64)
