"""Which column of which table plays which role."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from fmeasure.arrays.column import Container
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.types import Label
from fmeasure.inputs.binning import Binning, Bins
from fmeasure.inputs.model_names import model_names
from fmeasure.inputs.names import Header, is_usual, loose, shared_start, without_affixes
from fmeasure.inputs.rows import ROW_KEYWORDS, Form, Request, Source

Kind: TypeAlias = Literal["label", "cells", "indicator", "score", "number", "key"]
"""A class; a list or mapping; 0 or 1; a score; a weight, count or cost; a group, cluster or id."""


FirstCells: TypeAlias = Callable[[Sequence[int], int], Sequence[Container]]
"""Fetches up to so many cells of the columns at some places of the first table.

An entry of a mapping that has no value for each row gives None.
"""


class ReadOnce(InputError):
    """A table is a stream, which has been read and cannot be read again."""


@dataclass(frozen=True)
class Field:
    """One column of a table, or several that form a matrix.

    With a `binning`, a source may replace values by others of the same bin or period, so that fewer differ.
    """

    table: int
    places: tuple[int, ...]
    kind: Kind
    binning: Binning | None = None

    @property
    def is_numeric(self) -> bool:
        """Whether text in its cells is to be read as numbers."""
        return self.kind in ("score", "number", "indicator") or isinstance(self.binning, Bins)


_NOT_YET = Field(0, (), "label")


@dataclass(frozen=True)
class Plan:
    """The fields to read from some tables.

    Attributes:
        shared_truth: Whether every table holds the truth beside a model's output.
        named: A field for each entry of `Request.per_row`.
        ids: The id of each table, by which they are joined; or none.
        unique: The columns of a lone table in which no two rows may agree.
        copies: The truth as the other tables hold it.
        unsure: Scores that were found by their classes' names, and are trusted only if they add up to 1.
        unmatched: The names of the truth's 0/1 columns that the predictions lack.
    """

    headers: tuple[Header, ...]
    form: Form
    shared_truth: bool
    named: Mapping[str, Field]
    truth: Field = _NOT_YET
    predictions: tuple[Field, ...] = ()
    scores: tuple[Field, ...] = ()
    by: tuple[Field, ...] = ()
    ids: tuple[Field, ...] = ()
    unique: Field | None = None
    copies: tuple[Field, ...] = ()
    unsure: tuple[Field, ...] = ()
    unmatched: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def model_tables(self) -> range:
        """The tables that hold predictions."""
        return range(0 if self.shared_truth or len(self.headers) == 1 else 1, len(self.headers))

    def can_merge(self, request: Request) -> bool:
        """Whether equal rows may be merged before they are fetched."""
        return not (request.itemize or request.costs) and self.form == "one_label"

    @property
    def can_round(self) -> bool:
        """Whether the scores are one model's single column, and no row's own score is needed again."""
        single = len(self.scores) == 1 and len(self.scores[0].places) == 1
        return single and self.named.keys().isdisjoint(("cluster", "per", "period"))

    def field(self, table: int, places: Sequence[int], keyword: str) -> Field:
        """Some columns as "y_true", "y_pred" or "y_score"."""
        if keyword == "y_score":
            return Field(table, tuple(places), "score")
        if len(places) == 1:
            return Field(table, tuple(places), "label" if self.form == "one_label" else "cells")
        if self.form != "label_set":
            raise InputError(
                f"{option(keyword)} names {len(places)} columns. Name one; for a 0/1 column for each label, "
                f"pass {option('task', 'multilabel')}, and for a score for each class, {option('y_score')}."
            )
        return Field(table, tuple(places), "indicator")

    def fields(self) -> Iterator[Field]:
        """All that is read, but for the ids."""
        every = (self.truth, *self.predictions, *self.scores, *self.by, *self.named.values(), *self.copies)
        return iter(dict.fromkeys(field for field in every if field.places))

    def unused(self, table: int) -> list[int]:
        """A table's columns without a role. Those that only group the rows may still take another."""
        fields = [field for field in self.fields() if field.kind != "key"] + list(self.ids)
        used = {place for field in fields if field.table == table for place in field.places}
        used |= {outer for place, outer in self.headers[table].nested.items() if place in used}
        return [place for place in range(len(self.headers[table].columns)) if place not in used]

    def context(self, table: int) -> list[int]:
        """The columns to show beside a row: the unused ones, or all where rows are drawn to be labelled."""
        return self.unused(table) if self.truth.places else list(range(len(self.headers[table].columns)))

    def spare(self, table: int) -> list[int]:
        """The unused columns that are no group, cluster, id or index."""
        header = self.headers[table]
        keys = [field for field in self.fields() if field.kind == "key"]
        taken = {header.find(name) for key in keys for name in self.names(key)}
        taken |= {place for place, name in enumerate(header.columns) if is_usual(name, "ids")}
        return [place for place in self.unused(table) if place not in taken and not header.is_index(place)]

    def names(self, field: Field) -> tuple[str, ...]:
        """The names of a field's columns."""
        return tuple(map(self.headers[field.table].shown, field.places))

    def title(self, field: Field) -> str:
        """How messages speak of a field."""
        first, *others = map(quoted, self.names(field))
        return f"the set of columns {first} to {others[-1]}" if others else f"column {first}"

    def classes(self, field: Field) -> tuple[Label, ...] | None:
        """The headers of a matrix. The indicator columns true_cat and pred_cat both name the label cat."""
        if len(field.places) == 1:
            return None
        names, truth = self.names(field), self.names(self.truth)
        if len(truth) <= 1:
            return names
        matrices = {
            frozenset(map(loose, self.names(f))) for f in (self.truth, *self.predictions, *self.scores)
        }
        labels = truth if len(matrices) == 1 else without_affixes(truth)
        spelled = dict(zip(map(loose, labels), labels, strict=True))
        for found in (names, without_affixes(names)) if len(spelled) == len(labels) else ():
            if set(map(loose, found)) == set(spelled):
                return tuple(spelled[loose(name)] for name in found)
        return names

    def source(self, models: Sequence[str], *, rounded: int = 0) -> Source:
        """What a result's heading says of these tables. `models` are the names that the user gave, if any."""
        roles = {"truth": [self.truth], "prediction": self.predictions, "score": self.scores, "id": self.ids}
        roles |= {own.role: [self.named[name]] for name, own in ROW_KEYWORDS.items() if name in self.named}
        columns = {
            role: tuple(dict.fromkeys(name for field in fields for name in self.names(field)))
            for role, fields in roles.items()
            if fields and not (role == "truth" and self.truth in self.scores)
        }
        columns |= {"unmatched": self.unmatched} if self.unmatched else {}
        name = ", ".join(header.name for header in self.headers)
        by = tuple(name for field in self.by for name in self.names(field))
        return Source(name, columns, by, tuple(models) or self._models(), self.notes, rounded)

    def _models(self) -> tuple[str, ...]:
        fields = self.predictions or self.scores
        paths = [self.headers[field.table].name for field in fields] if len(self.headers) > 1 else []
        return model_names(paths, [shared_start(self.names(field)).rstrip("_ -(") for field in fields])
