"""Extracted fields, pairs and relation triples, compared as multisets within each document."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.core.decision_rule import DecisionRule
from fmeasure.core.errors import InputError, counted, listed, option, quoted, suggestion
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.settings import Settings, require_choice
from fmeasure.core.tally import Outcome, Tally
from fmeasure.core.types import Ints, Label
from fmeasure.inputs.rows import Request, Rows
from fmeasure.kernels.grouping import distinct
from fmeasure.tasks.cells import cells
from fmeasure.tasks.extraction.matching import Pairing
from fmeasure.tasks.extraction.scores import KEEP_ALL, cut_column, cut_documents, rule_of_each_model
from fmeasure.tasks.extraction.task import Facts, Items, ScoredExtraction, marked
from fmeasure.tasks.normalizers import NORMALIZERS
from fmeasure.tasks.proposing import renaming
from fmeasure.tasks.sets.comparing import among, in_rules_forms, matched
from fmeasure.tasks.sets.copied_keys import refuse_source_text, refuse_unnamed_ids
from fmeasure.tasks.sets.differences import with_differences
from fmeasure.tasks.sets.field_column import FieldColumn
from fmeasure.tasks.sets.field_names import field_key, refuse_idle_renames, renamed_fields
from fmeasure.tasks.sets.field_rules import Spelling, rule_for
from fmeasure.tasks.sets.items import read_fields
from fmeasure.tasks.sets.outputs import UNPARSED
from fmeasure.tasks.sets.reading import gather_sets
from fmeasure.tasks.sets.scores import cut_values, read_scored
from fmeasure.tasks.sets.values import Normalizer, Record, ValueTable
from fmeasure.tasks.task import task_option


@dataclass(frozen=True)
class Sets(ScoredExtraction):
    """The items extracted from each document: a record of fields, or a list of strings, pairs or triples.

    The classes are the fields or relations. With no item on either side, every measure is NaN. For
    `y_score=`, `threshold=` and `choose_threshold`, a value is written as `{"value": 12, "score": 0.9}`.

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
        "document",
        "micro",
        item="value",
        class_noun="field",
        headline="f1",
        more_measures=("exact_match",),
        scored_predictions=True,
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

    def gather_outputs(self, request: Request, settings: Settings) -> Rows:
        ruled = {field_key(name, settings) for name in self.fields or ()}
        rows = gather_sets(request, settings, ruled, align=bool(self.align))
        refuse_unnamed_ids(rows, request, ruled, settings)
        return rows

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        if rows.scores and settings.threshold is None:
            settings = replace(settings, threshold=KEEP_ALL)
        elif settings.threshold not in (None, KEEP_ALL) and (self.align or self.fields):
            # Which values pair best depends on which are left, so they are cut before they are paired.
            rules = rule_of_each_model(settings, rows.source.models, len(rows.scores))
            cut = [
                cut_column(column, partial(cut_values, rule or KEEP_ALL, settings, align=bool(self.align)))
                for column, rule in zip(rows.scores, rules, strict=True)
            ]
            rows, settings = replace(rows, scores=tuple(cut)), replace(settings, threshold=None)
        return super().observe(rows, settings)

    def unanswered_facts(self, answers: Column) -> Facts:
        return marked(unparsed=np.array([cell is UNPARSED for cell in cells(answers)]))

    def items(self, columns: Sequence[Column], settings: Settings, *, itemize: bool) -> list[Items]:
        rules = {field_key(name, settings): rule_for(name, own) for name, own in (self.fields or {}).items()}
        table, align = ValueTable(self._normalizer), bool(self.align)
        truth = read_fields(columns[0], table, align=align)
        refuse_source_text(truth, rules, settings)
        truth = in_rules_forms(truth, rules, settings)
        whole = table.are(truth.given[0], Record)
        facts: Facts = {"whole_records": (truth.document, whole)} if whole.any() and not align else {}
        items = [replace(self._items(truth, itemize=itemize), facts=facts)]
        for column in columns[1:]:
            if settings.threshold is None:
                model, scores = read_fields(column, table, align=align), None
            else:
                model, scores = read_scored(column, table, align=align)
                _refuse_rival_values(model, list(rules), settings)
            refuse_source_text(model, rules, settings)
            own = replace(self._items(model, itemize=itemize), score=scores)
            if rules or align:
                record, head = matched(truth, in_rules_forms(model, rules, settings), rules, settings)
                own = replace(own, identity=(head, model.tail, record))
            items.append(own)
        return items

    @classmethod
    def cut(cls, outputs: Container, rule: DecisionRule, options: Mapping[str, Any]) -> Container:
        """Return the values that reach a threshold, without their scores. Records in lists stay whole."""
        return cut_documents(outputs, partial(cut_values, rule, renaming(options), align=False))

    def new_names(self, classes: Iterable[Label], settings: Settings) -> tuple[Label, ...]:
        return renamed_fields(classes, settings)

    def pair(self, pairing: Pairing, unit: Ints, key: Ints, *identity: Ints) -> None:
        head, tail, record = identity
        pairing.pair_equal(Outcome.HIT, [record, head, tail, key])
        pairing.pair_equal(Outcome.WRONG_TYPE, [record, head, tail])
        pairing.pair_equal(Outcome.WRONG_VALUE, [record, key])

    def settle(self, observed: Sequence[Observed], settings: Settings) -> list[Evidence]:
        """A batch may lack a field, so only now is a rule for an unknown one refused."""
        evidence, known = super().settle(observed, settings), observed[0].outcomes.classes
        refuse_idle_renames(known, settings, align=bool(self.align))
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

    def _items(self, found: FieldColumn, *, itemize: bool) -> Items:
        shown = {"value": found.shown_values} | ({"record": found.shown_records} if self.align else {})
        detail = {name: values() for name, values in shown.items() if itemize}
        return Items(found.document, found.fields, (found.head, found.tail, found.record), detail)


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


def _refuse_rival_values(model: FieldColumn, ruled: Sequence[str], settings: Settings) -> None:
    """One pass cannot give every threshold where the pairing itself chose among the model's values."""
    field = among(model, ruled, settings)
    slot = distinct([model.document, field + 1])[1]
    if len(rivals := np.flatnonzero(model.in_record | ((field >= 0) & (np.bincount(slot)[slot] > 1)))):
        item = int(rivals[0])
        what = (
            "stands in a record to be aligned" if model.in_record[item] else "has a rule and several values"
        )
        raise InputError(
            f"{model.place(item)}: the field {quoted(model.fields.label(item))} {what}, so "
            "which values pair best changes with the threshold, and there is no one curve.\n"
            f"Pass a {option('threshold')} to evaluate or compare; or compare whole values, without "
            f"{option('align')} and this field's rule."
        )
