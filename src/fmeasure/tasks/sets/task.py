"""Extracted fields, pairs and relation triples, compared as multisets within each document."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from fmeasure.arrays.column import Column
from fmeasure.arrays.containers import objects
from fmeasure.core.errors import InputError, counted, listed, option, quoted, suggestion
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.settings import Settings, require_choice
from fmeasure.core.tally import Outcome, Tally
from fmeasure.core.types import Bools, Ints
from fmeasure.core.units import Units
from fmeasure.inputs.rows import Request, Rows
from fmeasure.tasks.cells import cells
from fmeasure.tasks.extraction.matching import Pairing
from fmeasure.tasks.extraction.task import Extraction, Facts, Items
from fmeasure.tasks.normalizers import NORMALIZERS
from fmeasure.tasks.sets.comparing import Side, field_key, identified
from fmeasure.tasks.sets.differences import with_differences
from fmeasure.tasks.sets.field_rules import Spelling, rule_for
from fmeasure.tasks.sets.items import read_fields
from fmeasure.tasks.sets.outputs import UNPARSED
from fmeasure.tasks.sets.records import gather_sets
from fmeasure.tasks.sets.source_text import refuse_source_text
from fmeasure.tasks.sets.values import Normalizer, Record
from fmeasure.tasks.task import task_option


@dataclass(frozen=True)
class Sets(Extraction):
    """The items extracted from each document: a record of fields, or a list of strings, pairs or triples.

    The classes are the fields or relations. With no item on either side, every measure is NaN.

    Args:
        normalize: A function from text to text that every value passes through, or the name of one: "strip"
            (white space), "casefold" (letter case too) or "loose" (also quotes, stops and commas around
            words, and the zeros that end a decimal number).
        align: Whether to pair the records of each list one to one, so that the most cells match, and score
            each cell under its path, such as "items.qty". Otherwise a record in a list is one value.
        fields: When a value of a field is right: "exact", "number:0.01" (within that tolerance), "date:dmy"
            (the same day), "fuzzy:0.9" (that edit similarity), or a function of the true and the predicted
            text that returns True or False.

    >>> from fmeasure import evaluate
    >>> true = [{"total": 1250, "items": [{"name": "pen", "qty": 2}, {"name": "ink", "qty": 1}]}]
    >>> pred = [{"total": "$1,250.00", "items": [{"name": "ink", "qty": 1}, {"name": "pen", "qty": 3}]}]
    >>> report = evaluate(true, pred, task=Sets(align=True, fields={"total": "number:0.01"}))
    >>> report["f1"].value, report["f1[items.qty]"].value, report["exact_match"].value
    (0.8, 0.5, 0.0)
    """

    name: ClassVar[str] = "sets"
    traits: ClassVar[Traits] = Traits(
        "document", "micro", item="value", class_noun="field", headline="f1", more_measures=("exact_match",)
    )

    normalize: str | Normalizer | None = task_option(  # noqa: RUF009
        None, "strip, casefold or loose: how values are normalised before they are compared."
    )
    align: bool | None = task_option(
        None, "pair the records of each list, and score them cell by cell.", bool
    )
    fields: Mapping[str, Spelling] | None = task_option(
        None, "FIELD=RULE, where a rule is exact, number:0.01, date:dmy or fuzzy:0.9. Repeat it.", list[str]
    )

    def __post_init__(self) -> None:
        if self.normalize is not None and not callable(self.normalize):
            require_choice("normalize", self.normalize, tuple(NORMALIZERS))
        if self.align not in (True, False, None):
            raise InputError(f"align is {quoted(self.align)}. Pass True or False.")
        # Each choice has one spelling, so that equal tasks have equal signatures.
        object.__setattr__(self, "align", bool(self.align) or None)
        object.__setattr__(self, "fields", _checked_fields(self.fields) or None)

    def gather(self, request: Request, settings: Settings) -> Rows:
        return gather_sets(request, settings, align=bool(self.align))

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        pairs = zip(super().observe(rows, settings), rows.predictions, strict=True)
        return [
            _with_unparsed(observed, np.array([cell is UNPARSED for cell in cells(column)]), rows.units)
            if observed.facts.get("unanswered")
            else observed
            for observed, column in pairs
        ]

    def items(self, columns: Sequence[Column], settings: Settings, *, itemize: bool) -> list[Items]:
        rules = {name: rule_for(name, spelling) for name, spelling in (self.fields or {}).items()}
        found = [read_fields(column, align=bool(self.align)) for column in columns]
        for column, own in zip(columns, found, strict=True):
            refuse_source_text(column, own, rules, settings)
        sides = identified(columns, found, self._normalizer, rules, settings)
        items = [self._items(side, itemize=itemize) for side in sides]
        return [replace(items[0], facts={} if self.align else _whole_records(sides[0])), *items[1:]]

    def pair(self, pairing: Pairing, unit: Ints, key: Ints, *identity: Ints) -> None:
        record = identity[2] if self.align else unit
        pairing.pair_equal(Outcome.HIT, [record, *identity[:2], key])
        pairing.pair_equal(Outcome.WRONG_TYPE, [record, *identity[:2]])
        pairing.pair_equal(Outcome.WRONG_VALUE, [record, key])

    def settle(self, observed: Sequence[Observed], settings: Settings) -> list[Evidence]:
        """A batch may lack a field, so only now is a rule for an unknown one refused."""
        evidence, known = super().settle(observed, settings), observed[0].outcomes.classes
        keys = [field_key(name, settings) for name in known]
        for name in self.fields or ():
            if (key := field_key(name, settings)) not in keys:
                within_list = not self.align and any(key.startswith(f"{other}.") for other in keys)
                hint = f" For a field of the records in a list, pass {option('align', True)}." * within_list
                raise InputError(
                    f"{option('fields')} names {quoted(name)}, which no document has as a field."
                    f"{hint or suggestion(name, list(map(str, known)))}\nThe fields are {listed(known)}."
                )
        return evidence

    def listed(self, evidence: Evidence) -> Tally:
        return evidence.outcomes if self.align else with_differences(evidence.outcomes, self._normalizer)

    def notes(self, facts: Mapping[str, int]) -> list[str]:
        notes = super().notes(facts)
        if unparsed := facts.get("unparsed"):
            notes.append(
                f"Among them, with an output that is not valid JSON: {counted(unparsed, 'document')}."
            )
        if facts.get("whole_records"):
            notes.append(
                "Records in lists are compared whole, so one wrong cell makes its record wrong. "
                f"To pair the records and score each cell, pass {option('align', True)}."
            )
        return notes

    @property
    def _normalizer(self) -> Normalizer | None:
        return NORMALIZERS[self.normalize] if isinstance(self.normalize, str) else self.normalize

    def _items(self, side: Side, *, itemize: bool) -> Items:
        found, kept = side.found, side.kept
        shown = {"value": found.shown} | ({"record": found.shown_records} if self.align else {})
        detail = {name: objects(values())[kept] for name, values in shown.items() if itemize}
        identity = (side.head, side.tail, side.record) if self.align else (side.head, side.tail)
        return Items(found.document[kept], found.fields.take(kept), identity, detail)


def _checked_fields(given: object) -> dict[str, Spelling]:
    """The rules by field, in the order of the names. The command passes a list of FIELD=RULE."""
    if isinstance(given, list | tuple) and all(isinstance(text, str) and "=" in text for text in given):
        rules = {name: rule for name, _, rule in (text.rpartition("=") for text in given)}
        given = rules if len(rules) == len(given) else given
    if not isinstance(given, Mapping | None):
        raise InputError(
            f"{option('fields')} is {quoted(given)}. Give each field one rule, as in "
            '{"total": "number:0.01"}, or on the command line total=number:0.01.'
        )
    spellings = {str(name): spelling for name, spelling in (given or {}).items()}
    for name, spelling in spellings.items():
        rule_for(name, spelling)
    return dict(sorted(spellings.items()))


def _whole_records(truth: Side) -> Facts:
    """The true items that are records, and so fail as a whole."""
    heads = truth.found.heads
    if Record not in set(map(type, heads)):
        return {}
    return {"whole_records": (truth.found.document, np.array([type(head) is Record for head in heads]))}


def _with_unparsed(observed: Observed, unparsed: Bools, rows: Units) -> Observed:
    """Count the unanswered documents whose output did not parse."""
    if not unparsed.any():
        return observed

    def marked(units: Units) -> Units:
        if units.row is None:
            return units
        return replace(units, facts={**units.facts, "unparsed": unparsed[units.row] * 1})

    return replace(observed.with_units(marked), facts={**observed.facts, "unparsed": int(rows.n @ unparsed)})
