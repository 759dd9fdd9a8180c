"""Counting the cells of a table piece by piece, and finding the rows that are drawn from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fmeasure.audits.allocation import Population
from fmeasure.audits.outputs import Cells, Output, cells_of, chances_of
from fmeasure.core.coded import in_order, naturally, places
from fmeasure.core.errors import InputError, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Bools, Floats, Ints, Label
from fmeasure.inputs.sheet import DEFERRED
from fmeasure.kernels.grouping import distinct

MAX_CELLS_TIMES_CLASSES = 50_000_000


@dataclass(frozen=True, eq=False)
class Census:
    """The cells of some rows. It is small, so an engine's workers can send it back.

    Attributes:
        rows: How many rows each cell has.
        chances: For each class, the sum of its probability in each cell; or nothing without probabilities.
        evidence: The first model's classes and settings, without any rows.
        lone_score: Whether the models give one score a row and no predictions.
    """

    cells: Cells
    rows: Ints
    chances: Mapping[Label, Floats]
    evidence: Evidence
    lone_score: bool

    @staticmethod
    def of(models: Sequence[Evidence], focus: Label) -> "tuple[Census, Ints]":
        """Count rows whose evidence has a kind for each. Also return each row's cell."""
        first = models[0]
        cells, place = cells_of(models, focus)
        chances: dict[Label, Floats] = {}
        given = [(model.scored_rows, own) for model in models if (own := chances_of(model)) is not None]
        for scored, matrix in given:
            for label, column in zip(scored.columns or (), matrix.T, strict=True):
                chances[label] = chances.get(label, 0) + np.bincount(place, column) / len(given)
        lone = first.positive is not None and first.settings.threshold is not None
        lone = lone and first.scored_rows.width == 1
        return Census(
            cells, np.bincount(place), chances, replace(first, tally=None, scored=None), lone
        ), place

    @staticmethod
    def merged(pieces: "Sequence[Census]") -> "Census":
        """The cells of all pieces, over all their classes."""
        cells, place = _joined([piece.cells for piece in pieces])
        rows = np.bincount(place, np.concatenate([piece.rows for piece in pieces])).astype(np.int64)
        scored = pieces[0].chances if all(piece.chances for piece in pieces) else {}
        chances = {
            label: 1.0 * np.bincount(place, np.concatenate([piece.chances[label] for piece in pieces]))
            for label in scored
        }
        evidence = max((piece.evidence for piece in pieces), key=lambda own: len(own.classes))
        classes = in_order(label for piece in pieces for label in piece.evidence.classes)
        positive = None if evidence.positive is None else evidence.classes[evidence.positive]
        if len(classes) == 1 and evidence.traits.exclusive:
            classes += (None,)  # Beside a lone score, the negative class has no name yet.
        evidence = replace(
            evidence,
            classes=classes,
            included=np.ones(len(classes), bool),
            positive=classes.index(positive) if positive is not None and len(classes) == 2 else None,
        )
        return Census(cells, rows, chances, evidence, pieces[0].lone_score)

    def places_in(self, whole: Cells) -> Ints | None:
        """The place of each cell among those of the merged census, or None if one is not among them."""
        cells, place = _joined([whole, self.cells])
        return place[len(whole.band) :] if len(cells.band) == len(whole.band) else None

    def population(self) -> tuple[Population, Ints]:
        """The cells as the allocation reads them, and which cell stands at each place there."""
        evidence, classes, (outputs, output, band) = self.evidence, self.evidence.classes, self.cells
        if len(band) * len(classes) > MAX_CELLS_TIMES_CLASSES:
            raise InputError(
                f"The {len(classes):,} classes make {len(band):,} different outputs, which are too "
                f"many to plan a sample for.\nName the classes that matter with {option('labels')}."
            )
        flags = _flags(outputs, classes)[:, output]
        # A label's false alarms then lie in its own strata or in those of rarer labels, which are lighter.
        rarest = np.where(flags[0], self.rows @ flags[0], np.inf).argmin(axis=1)
        predicted = np.where(flags[0].any(axis=1), rarest, -1)
        strata, disputed = [own.stratum for own in outputs], (flags[0] != flags[-1]).any(axis=1)
        _, part = distinct([places(strata, in_order(strata))[output], predicted, 1 * disputed])
        order = np.lexsort((places(outputs, naturally(outputs))[output], band, part))
        chances = self._mean_chances()
        ranking = np.zeros(flags.shape[1:]) if chances is None else chances
        if evidence.positive is not None:
            ranking = np.outer(1.0 * band, np.where(np.arange(2) == evidence.positive, 1.0, -1.0))
        population = Population(
            self.rows[order],
            part[order],
            flags[:, order],
            ranking[order],
            None if chances is None else chances[order],
            evidence.traits.exclusive,
        )
        return population, order

    def _mean_chances(self) -> Floats | None:
        if not self.chances:
            return None
        evidence = self.evidence
        sums = np.column_stack([self.chances.get(label, 0.0 * self.rows) for label in evidence.classes])
        if evidence.positive is not None and len(self.chances) == 1:
            sums[:, 1 - evidence.positive] = self.rows - sums[:, evidence.positive]
        total = sums.sum(axis=1) if evidence.traits.exclusive else self.rows
        return np.asarray(sums / np.maximum(total, 1e-300)[:, None])


def _joined(pieces: Sequence[Cells]) -> tuple[Cells, Ints]:
    """The distinct cells of some pieces, and the place among them of each piece's cells, end to end."""
    index: dict[Output, int] = {}
    numbers = [np.array([index.setdefault(own, len(index)) for own in p.outputs])[p.output] for p in pieces]
    (output, band), place = distinct([np.concatenate(numbers), np.concatenate([p.band for p in pieces])])
    return Cells(list(index), output, band), place


def _flags(outputs: Sequence[Output], classes: Sequence[Label]) -> Bools:
    """Which classes each model names in each output, with shape (models, outputs, classes)."""
    column = {label: place for place, label in enumerate(classes)}
    flags = np.zeros((len(outputs[0].decisions), len(outputs), len(classes)), bool)
    for place, output in enumerate(outputs):
        for model, decision in enumerate(output.decisions):
            for label in decision or ((None,) if None in column else ()):
                if label != DEFERRED:
                    flags[model, place, column[label]] = True
    return flags


def drawn_places(sizes: Ints, drawn: Ints, rng: np.random.Generator) -> list[Ints]:
    """Draw without replacement. `sizes` has a row for each piece and a column for each stratum.

    Return for each piece the places of its drawn rows, once its rows are sorted by stratum. The same rows are
    drawn however the table is cut into pieces.
    """
    ends, starts = sizes.cumsum(axis=0), sizes.cumsum(axis=1) - sizes
    pieces, found = [], []
    for stratum, size in enumerate(drawn.tolist()):
        ranks = rng.choice(ends[-1, stratum], size, replace=False)
        piece = ends[:, stratum].searchsorted(ranks, side="right")
        pieces.append(piece)
        found.append(starts[piece, stratum] + ranks - (ends - sizes)[piece, stratum])
    piece, place = np.concatenate(pieces), np.concatenate(found)
    return [place[piece == number] for number in range(len(sizes))]
