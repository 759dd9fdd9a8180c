"""The yes-or-no questions that scored rows answer, each sorted once for some evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from fmeasure.core.coded import Coded, places
from fmeasure.core.errors import option
from fmeasure.core.evidence import Evidence
from fmeasure.core.score_tally import ScoreTally, row_weights
from fmeasure.core.scored import log_odds, probabilities
from fmeasure.core.types import Bools, Floats, Ints, Label, Numbers
from fmeasure.kernels.conversion import largest
from fmeasure.kernels.grouping import in_runs
from fmeasure.measures.calibration import not_probabilities


class BinaryRows(NamedTuple):
    """A truth and a score for each entry. `kinds` names its kind of row; None means each kind in turn."""

    positives: Bools
    scores: Floats
    weight: Numbers | None
    kinds: Ints | None = None


@dataclass(frozen=True)
class View:
    """One yes-or-no question about some classes, given by their index.

    `class` sets one class against the rest, and `pair` the first of two against the second. `pooled` has an
    entry for each row and class. `top` asks whether a row's highest score is on its true class. `calibrated`
    reads the scores as probabilities. A class without scores gives no entries. Scored items answer `class`
    and `pooled`, with the entries of those classes. `fold` keeps only the rows of that fold.
    """

    kind: Literal["class", "pair", "pooled", "top"]
    classes: tuple[int, ...]
    calibrated: bool = False
    fold: int | None = None

    def rows(self, evidence: Evidence) -> BinaryRows:
        rows = self._rows_of_all_folds(evidence)
        if self.fold is None:
            return rows
        folds = scored_folds(evidence)
        at = np.flatnonzero((folds if rows.kinds is None else folds[rows.kinds]) == self.fold)
        weight = None if rows.weight is None else rows.weight[at]
        return BinaryRows(
            rows.positives[at], rows.scores[at], weight, at if rows.kinds is None else rows.kinds[at]
        )

    def _rows_of_all_folds(self, evidence: Evidence) -> BinaryRows:
        weight = row_weights(evidence.scored_units)
        scores: Floats | None
        if (items := evidence.items) is not None:
            items = items.entries(np.flatnonzero(np.isin(items.label, self.classes)))
            positives, scores, kinds = items.real, items.score, items.kind
        elif self.kind in ("class", "pair"):
            scores = class_scores(evidence, self.classes[0], calibrated=self.calibrated)
            if scores is None:
                return BinaryRows(np.empty(0, bool), np.empty(0), None, np.empty(0, np.int64))
            if self.kind == "class":
                return BinaryRows(class_positives(evidence, self.classes[0]), scores, weight)
            own, other = (_class_kinds(evidence)[index] for index in self.classes)
            kinds = np.concatenate([own, other])
            positives, scores = np.arange(len(kinds)) < len(own), scores[kinds]
        else:
            truth, matrix = class_matrices(evidence, self.classes, calibrated=self.calibrated)
            if self.kind == "top":
                best = np.arange(len(matrix)), largest(matrix)
                return BinaryRows(truth[best], matrix[best], weight)
            kinds = np.repeat(np.arange(len(matrix)), matrix.shape[1])
            positives, scores = truth.ravel(), matrix.ravel()
        return BinaryRows(positives, scores, None if weight is None else weight[kinds], kinds)

    def tallies(self, evidence: Evidence) -> Sequence[ScoreTally]:
        """The tally of each group."""
        return evidence.keep(("score tallies", self._key(evidence)), lambda: self._tallies(evidence))

    def tally(self, evidence: Evidence) -> ScoreTally:
        """The tally of all groups as one."""
        return self.tallies(_whole(evidence))[0]

    def _key(self, evidence: Evidence) -> "View":
        """Probabilities that came as such share the sort of the ranking measures."""
        if not self.calibrated or evidence.settings.logits or _mirrored(evidence, self.classes[0]):
            return self
        checked_probabilities(evidence)
        return replace(self, calibrated=False)

    def _tallies(self, evidence: Evidence) -> list[ScoreTally]:
        rows = self.rows(evidence)
        tally = ScoreTally.of if evidence.items is None else ScoreTally.of_items
        positives, scores, weight, _ = rows
        if evidence.scored_units.group is not None:
            scores = np.ascontiguousarray(scores)
        return [
            tally(positives[at], scores[at], None if weight is None else weight[at])
            for at in group_members(rows, evidence)
        ]


def group_members(rows: BinaryRows, evidence: Evidence) -> Sequence[Ints | slice]:
    """The entries of each group."""
    units = evidence.scored_units
    if units.group is None:
        return [slice(None)]
    if rows.kinds is None:
        return evidence.keep("group kinds", lambda: _members(units.group_codes, len(units.groups)))
    return _members(units.group_codes[rows.kinds], len(units.groups))


def class_view(index: int, *, calibrated: bool = False) -> View:
    """One class against the rest."""
    return View("class", (index,), calibrated)


def pooled_view(evidence: Evidence, *, calibrated: bool = False) -> View:
    """All the classes that enter averages, as one."""
    return View("pooled", tuple(np.flatnonzero(evidence.included).tolist()), calibrated)


def scored_folds(evidence: Evidence) -> Ints:
    """The fold of each scored kind, numbered from 0."""
    codes = evidence.scored_units.keys["fold"].codes
    return evidence.keep("scored folds", lambda: evidence.fold_numbers[codes])


def has_scores(evidence: Evidence, index: int) -> bool:
    """Whether a class has a score column, or is the other of two classes that share one."""
    return bool(class_columns(evidence)[index] >= 0) or _mirrored(evidence, index)


def unscored_classes(evidence: Evidence) -> list[Label]:
    """The classes that occur and enter averages, but have no scores."""
    lacking = np.flatnonzero(evidence.included & (class_columns(evidence) < 0)).tolist()
    return [
        evidence.classes[i]
        for i in lacking
        if not has_scores(evidence, i) and class_positives(evidence, i).any()
    ]


def class_columns(evidence: Evidence) -> Ints:
    """The score column of each class, or -1. Among scored items, each class counts as a column."""
    if evidence.items is not None:
        return np.arange(len(evidence.classes))
    scored = evidence.scored_rows
    return evidence.keep("score columns", lambda: places(evidence.classes, scored.columns or ()))


def class_positives(evidence: Evidence, index: int) -> Bools:
    """Which kinds truly belong to a class."""
    truth = evidence.scored_rows.truth
    found: Bools = (
        truth.codes == index if isinstance(truth, Coded) else truth[:, class_columns(evidence)[index]]
    )
    return found


def class_scores(evidence: Evidence, index: int, *, calibrated: bool = False) -> Floats | None:
    """The scores of a class, if it has any. The other of two classes reads their one column backwards."""
    matrix = checked_probabilities(evidence) if calibrated else _ranked(evidence)
    if _mirrored(evidence, index):
        return np.subtract(1, matrix[:, 0], dtype=np.float64) if calibrated else -matrix[:, 0]
    column = class_columns(evidence)[index]
    return None if column < 0 else matrix[:, column]


def class_matrices(evidence: Evidence, classes: Sequence[int], *, calibrated: bool) -> tuple[Bools, Floats]:
    """The truth and the scores, as matrices, of those of some classes that have a score column."""
    truth, columns = evidence.scored_rows.truth, class_columns(evidence)[list(classes)]
    matrix = checked_probabilities(evidence) if calibrated else _ranked(evidence)
    scored, columns = np.array(classes, np.int64)[columns >= 0], columns[columns >= 0]
    chosen = slice(None) if np.array_equal(columns, np.arange(matrix.shape[1])) else columns
    return truth.codes[:, None] == scored if isinstance(truth, Coded) else truth[:, chosen], matrix[:, chosen]


def _ranked(evidence: Evidence) -> Floats:
    """The scores as given; but of two logits that compete, only their difference means anything."""
    scored = evidence.scored_rows
    if not evidence.settings.logits:
        return scored.scores
    return evidence.keep("log odds", lambda: log_odds(scored.scores, exclusive=evidence.traits.exclusive))


def checked_probabilities(evidence: Evidence) -> Floats:
    """The score matrix as probabilities, or an InputError if it holds none."""

    def read() -> Floats:
        scores = evidence.scored_rows.scores
        if evidence.settings.logits:
            return probabilities(scores, exclusive=evidence.traits.exclusive)
        if not evidence.scored_rows.within_unit:
            raise not_probabilities(scores, f"If they are logits, pass {option('logits', True)}.")
        return scores

    return evidence.keep("probabilities", read)


def _mirrored(evidence: Evidence, index: int) -> bool:
    columns = class_columns(evidence)
    return evidence.traits.exclusive and len(columns) == 2 and columns[index] < 0 <= columns[1 - index]


def _whole(evidence: Evidence) -> Evidence:
    return evidence if evidence.units.group is None else evidence.keep("whole", evidence.whole)


def true_classes(evidence: Evidence) -> Ints:
    """The index of each kind's true class, where each has exactly one."""
    truth = evidence.scored_rows.truth
    return truth.codes if isinstance(truth, Coded) else truth.argmax(axis=1)


def _class_kinds(evidence: Evidence) -> list[Ints]:
    return evidence.keep("class kinds", lambda: _members(true_classes(evidence), len(evidence.classes)))


def _members(codes: Ints, size: int) -> list[Ints]:
    """The indexes that hold each code from 0 to size - 1."""
    order = in_runs(codes, size)
    edges = np.searchsorted(codes[order], np.arange(size + 1)).tolist()
    return [order[start:stop] for start, stop in pairwise(edges)]
