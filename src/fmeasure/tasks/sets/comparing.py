"""Deciding which predicted items count as which true ones, so that hits can then be found by equality.

An item's *identity* is its record, and the numbers of the two parts of its value. A predicted item that a
field's rule accepts is given the true item's value, and one in a paired record is given the true record.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias
from zlib import crc32

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import joined
from fmeasure.core.coded import places
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.tally import NONE
from fmeasure.core.types import Bools, Ints
from fmeasure.kernels.grouping import distinct
from fmeasure.tasks.cells import where
from fmeasure.tasks.sets.alignment import MAX_PAIRED, Cells, TooLong, align
from fmeasure.tasks.sets.field_names import field_key, field_keys, is_scored
from fmeasure.tasks.sets.field_rules import Date, Exact, Judge, Number, Unreadable, without_time
from fmeasure.tasks.sets.items import FieldColumn
from fmeasure.tasks.sets.spellings import usual_spelling
from fmeasure.tasks.sets.values import ABSENT, EMPTY, Normalizer, Numbering

_SCORED_WORTH = 1 << 20
"""What a matching cell is worth. One of an excluded field is worth 1, so that it only ever breaks a tie."""

_Judges: TypeAlias = dict[int, tuple[Judge, list[Ints]]]
"""For each field with a rule: its judge, and each side's items as places among its distinct values."""


@dataclass(frozen=True, eq=False)
class Side:
    """The items of one column that hold a value: their places in `found`, and their identities."""

    column: Column
    found: FieldColumn
    kept: Ints
    record: Ints
    head: Ints
    tail: Ints

    def place(self, item: int) -> str:
        """Where an item's document stands."""
        return where(self.column, self.found.document[self.kept[item : item + 1]], "document")[1]


def identified(
    columns: Sequence[Column],
    found: Sequence[FieldColumn],
    normalize: Normalizer | None,
    rules: Mapping[str, Exact],
    settings: Settings,
) -> list[Side]:
    """The truth's items and then each model's. Two of them are a hit if field and identity are equal."""
    numbering = Numbering()
    parts = [part for column in found for part in (column.heads, column.tails)]
    numbers = np.split(numbering(joined(parts), normalize), np.cumsum(list(map(len, parts))))
    sides = []
    for column, own, head, tail in zip(columns, found, numbers[0::2], numbers[1::2], strict=False):
        tail = tail if len(tail) else np.full(len(head), ABSENT)
        kept = np.flatnonzero((head != EMPTY) | (tail != ABSENT))
        sides.append(Side(column, own, kept, own.record[kept], head[kept], tail[kept]))
    if not rules and not any(own.tree.depth.any() for own in found):
        return sides
    by_key = {field_key(name, settings): rule for name, rule in rules.items()}
    truth, *models = sides
    pairs = [_Comparison.of(truth, model, by_key, numbering, normalize, settings) for model in models]
    return [pairs[0].sides[0], *(pair.matched() for pair in pairs)]


@dataclass(frozen=True, eq=False)
class _Comparison:
    """The truth and one model. `field` gives each item of each side its place among the `keys`."""

    sides: Sequence[Side]
    field: Sequence[Ints]
    keys: Sequence[str]
    rules: Mapping[int, Exact]
    forms: Sequence[Hashable]
    settings: Settings

    @staticmethod
    def of(
        truth: Side,
        model: Side,
        rules: Mapping[str, Exact],
        numbering: Numbering,
        normalize: Normalizer | None,
        settings: Settings,
    ) -> "_Comparison":
        names = [field_keys(side.found.fields.values or (), settings) for side in (truth, model)]
        keys = sorted({*names[0], *names[1]})
        ruled = {place: rules[key] for place, key in enumerate(keys) if key in rules}
        sides, fields = [], []
        for side, own in zip((truth, model), names, strict=True):
            field, head = places(own, keys)[side.found.fields.codes[side.kept]], side.head.copy()
            for place, rule in ruled.items():
                if rule.as_written and (normalize is not None or isinstance(rule, Number | Date)):
                    items = np.flatnonzero(field == place)
                    head[items] = numbering(_as_written(side, items, rule), None)
            sides.append(replace(side, head=head))
            fields.append(field)
        return _Comparison(sides, fields, keys, ruled, numbering.forms, settings)

    def matched(self) -> Side:
        """The model's items, with the identities of the true ones that they match."""
        truth, model = self.sides
        true, pred = self._paired_items
        judges = self._judges()
        try:
            partners = align(
                self._cells(0), self._cells(1), lambda t, p: self._worth(true[t], pred[p], judges)
            )
        except TooLong as error:
            item = true[error.args[0]]
            raise InputError(
                f"{truth.place(item)}: the field {quoted(self.keys[self.field[0][item]])} has more than "
                f"{MAX_PAIRED:,} values to pair, which is the limit for one document.\nSplit it, as "
                f"by page, or compare whole values: leave out {option('align')} and this field's rule."
            ) from None
        head, hit = model.head.copy(), partners.cell != NONE
        head[pred[hit]] = truth.head[true[partners.cell[hit]]]
        alone = len(truth.found.tree.parent) + np.arange(len(partners.record))
        record = np.where(partners.record == NONE, alone, partners.record)
        return replace(model, head=head, record=record[model.record])

    @cached_property
    def _paired_items(self) -> list[Ints]:
        """The items of each side that equality alone cannot pair: those with a rule, or in a record."""
        return [
            np.flatnonzero(np.isin(field, list(self.rules)) | (side.found.tree.depth[side.record] > 0))
            for side, field in zip(self.sides, self.field, strict=True)
        ]

    @cached_property
    def _checksums(self) -> Ints:
        """A number for each value that is the same in every batch and process."""
        return _checksums_of([form if type(form) is str else _spelled(form) for form in self.forms])

    def _cells(self, which: int) -> Cells:
        side, items = self.sides[which], self._paired_items[which]
        field, values = self.field[which][items], self._checksums
        checksum = (
            (_checksums_of(self.keys)[field] << 31) + values[side.head[items]] + 3 * values[side.tail[items]]
        )
        return Cells(side.found.tree, side.record[items], field, checksum)

    def _judges(self) -> _Judges:
        judges = {}
        for field, rule in self.rules.items():
            items = [np.flatnonzero(own == field) for own in self.field]
            (used,), place = distinct(
                [np.append(*(s.head[i] for s, i in zip(self.sides, items, strict=True)))]
            )
            value = [np.full(len(own), NONE) for own in self.field]
            value[0][items[0]], value[1][items[1]] = np.split(place, [len(items[0])])
            if len(used):
                in_truth = np.bincount(place[: len(items[0])], minlength=len(used)) > 0
                try:
                    judges[field] = rule.judge([self.forms[n] for n in used.tolist()], in_truth), value
                except Unreadable as error:
                    raise self._refusal(field, value, error) from None
        return judges

    def _worth(self, true: Ints, pred: Ints, judges: _Judges) -> Ints:
        (truth, model), field = self.sides, self.field[0][true]
        same_tail: Bools = truth.tail[true] == model.tail[pred]
        matches = (truth.head[true] == model.head[pred]) & same_tail
        undecided = same_tail & ~matches
        for ruled, (judge, value) in judges.items():
            pairs = np.flatnonzero(undecided & (field == ruled))
            try:
                matches[pairs] = judge(value[0][true[pairs]], value[1][pred[pairs]]) if len(pairs) else False
            except Unreadable as error:
                raise self._refusal(ruled, value, error) from None
        worths = np.array([_SCORED_WORTH if is_scored(key, self.settings) else 1 for key in self.keys])
        return np.asarray(matches * worths[field])

    def _refusal(self, field: int, value: Sequence[Ints], error: Unreadable) -> InputError:
        which = 0 if error.place in value[0] else 1
        side, item = self.sides[which], int((value[which] == error.place).argmax())
        return InputError(
            f"{side.place(item)}: the field {quoted(self.keys[field])} of {side.column.name} holds "
            f"{quoted(side.found.heads[side.kept[item]])}, {error.problem}.\n{error.fix}"
        )


def _as_written(side: Side, items: Ints, rule: Exact) -> list[object]:
    """Some values before `normalize`. A number such as 1.125 gains a zero, lest it be read as thousands.

    A date loses its time of day, lest the conversion to UTC move it to another day.
    """
    heads, given, places = side.found.heads, side.found.given, side.kept[items].tolist()
    values: list[object] = [heads[place] for place in places]
    if isinstance(rule, Number):
        for at, value in enumerate(values):
            text = usual_spelling(value) if isinstance(value, str) else ""
            if text[-4:-3] == "." and text != given[places[at]]:
                values[at] = text + "0"
    if isinstance(rule, Date):
        return [without_time(text) if isinstance(text, str) and ":" in text else text for text in values]
    return values


def _spelled(form: Hashable) -> str:
    """Text for a normal form that does not depend on the order in which a set happens to iterate."""
    if isinstance(form, frozenset | tuple):
        parts = list(map(_spelled, form))
        return repr(sorted(parts) if isinstance(form, frozenset) else parts)
    return repr(form)


def _checksums_of(texts: Sequence[str]) -> Ints:
    return np.array([crc32(text.encode(errors="replace")) for text in texts], np.int64)
