"""The batches so far. Every row enters through `AccumulatorState.add`, from an update, a merge or a file."""

from copy import copy
from dataclasses import replace

import numpy as np

from fmeasure.accumulator.batch import Batch, BatchSchema
from fmeasure.accumulator.compaction import merged_decisions, within_limit
from fmeasure.accumulator.seen_ids import SeenIds
from fmeasure.accumulator.vocabulary import Vocabulary
from fmeasure.arrays.precision import as_float64, raw_cuts
from fmeasure.audits.partial_truth import sheet_settings
from fmeasure.core import rounding
from fmeasure.core.classes import ClassFinder
from fmeasure.core.coded import Coded, places
from fmeasure.core.decision_rule import DEFAULT_RULE
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.merging import condensed, kinds_in
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.inputs.rows import Request, Source
from fmeasure.tasks.task import Sighting
from fmeasure.verbs.job import Job

MAX_KEPT_SCORES = 500_000_000
"""For scores that cannot be rounded and merged, such as a matrix: 2 GB of float32."""

_UNSCORED = "This accumulator keeps no scores. For measures that need them, leave out keep_scores=False."
_FEW_KINDS = 4096
_MANY_PARTS = 32


class AccumulatorState:
    """The batches of one schema. A refused batch changes nothing, and kept arrays are never written to.

    Attributes:
        schema: The columns of the first batch, which all later ones must have too.
        source: What is true of where all batches came from.
        job: The task and the settings.
        vocabulary: The labels and groups seen so far.
        scorable: The true labels that the score columns are known to fit.
        holds_largest: Whether each row keeps the index of its largest score column, and no score.
    """

    def __init__(self, first: Batch, settings: Settings, *, keep_scores: bool) -> None:
        """Prepare for batches like `first`, which is not added yet."""
        schema = self.schema = first.schema
        self.source, self.keep_scores = first.source, keep_scores
        decided = schema.task.form == "one_label" and not (keep_scores or schema.predictions)
        self.holds_largest = decided and schema.width > 2
        fixed = {name: price for name, price in (schema.prices or {}).items() if price is not None}
        prices = None if schema.prices is None else fixed
        self.job = Job(schema.task, Request(), replace(settings, prices=prices))
        self.vocabulary = Vocabulary()
        self.scorable: set[Label] = set()
        self._parts: list[Observed] = []
        self._small_parts = 0
        self._kinds = 0
        self._has_rows = False
        self._merged = False
        self._documents = 0
        self._ids = SeenIds()
        self._sightings: dict[Label, Sighting] = {}

    def copy(self) -> "AccumulatorState":
        """A state that takes further batches without changing this one."""
        twin = copy(self)
        twin.vocabulary = Vocabulary()
        twin.vocabulary.add(self.vocabulary)
        twin._parts, twin._sightings = self._parts.copy(), self._sightings.copy()
        return twin

    def add(self, batch: Batch) -> None:
        """Check a batch against the earlier ones, and only then keep it."""
        schema = self._schema_with(batch)
        observed, documents = self._with_own_documents(self._aligned(batch))
        ids, observed = self._ids.added(batch.ids, observed) if batch.ids else (self._ids, observed)
        sightings = schema.task.new_sightings(observed, self._sightings)
        if not self.has_room(kinds_in(observed)):
            raise InputError(
                f"This batch takes the accumulator past its limit of {MAX_KEPT_SCORES:,} kept scores.\n"
                "Make it with keep_scores=False, which keeps only what the scores decide."
            )
        new = self.vocabulary.additions(observed)
        if schema.task.form != "nested":
            self.vocabulary.refuse_mixed(new)
        if schema.task.traits.class_noun == "field":
            self._refuse_scored_ids(batch)
        if observed.units.rows and self._may_fail(observed, new):
            self._refuse_lasting_faults(observed, batch.source)

        self.schema, self.source = schema, _joined(self.source, batch.source)
        self.vocabulary.add(new)
        self._ids = ids
        self._documents += documents
        self._sightings |= sightings
        self._keep(observed)

    def has_room(self, rows: int) -> bool:
        """Whether so many more rows stay within the limit on kept scores."""
        cells = (self._kinds + rows) * self.schema.width
        return cells <= MAX_KEPT_SCORES or not self.keep_scores or self._rounds

    def as_batch(self) -> Batch:
        """All rows, in as little memory as they can take."""
        if not self._merged:
            self._merge_all()
        return Batch(self.schema, self.source, self._parts[0], self._ids.as_batch())

    def evidence(self) -> Evidence:
        """What one call on all rows would have settled."""
        observed = self.as_batch().observed
        if self.schema.identified:
            unnumbered = observed.with_units(lambda units: replace(units, row=None))
            (observed,) = condensed([unnumbered], one_label=self.schema.task.form == "one_label")
        evidence = self._settled(observed, self.source, self.job)
        if self.keep_scores or not (self.schema.width or evidence.traits.scored_predictions):
            return evidence
        settings = evidence.settings
        if settings.threshold is None and not (self.schema.predictions or evidence.traits.exclusive):
            settings = replace(settings, threshold=DEFAULT_RULE)
        return replace(evidence, scored=None, unscored=_UNSCORED, settings=settings)

    @property
    def _mergeable(self) -> bool:
        """Whether equal rows may be merged, as they may not if each has its own id or price."""
        return not (self.schema.identified or None in (self.schema.prices or {}).values())

    @property
    def _rounds(self) -> bool:
        """Whether the scores are rounded once there are too many."""
        binary = self.schema.width == 1 and self.schema.task.form == "one_label"
        ranked = "period" in self.schema.keywords  # Rounding would tie the rows that compete for a capacity.
        return self.keep_scores and binary and self._mergeable and not ranked

    def _schema_with(self, batch: Batch) -> BatchSchema:
        """The schema once a batch is added. Rows that were all dropped show no form of multilabel data."""
        ours, theirs = self.schema, batch.schema
        if not self._has_rows:
            ours = replace(ours, indicators=theirs.indicators, ambiguity=theirs.ambiguity)
        elif not batch.observed.units.rows:
            theirs = replace(theirs, indicators=ours.indicators, ambiguity=ours.ambiguity)
        theirs.require_like(ours)
        return replace(ours, ambiguity="") if ours.ambiguity and not theirs.ambiguity else ours

    def _aligned(self, batch: Batch) -> Observed:
        """A batch whose indexes of largest columns refer to the columns in the first batch's order."""
        scored, theirs, ours = batch.observed.scored, batch.schema.headers, self.schema.headers
        if not (self.holds_largest and scored and theirs and ours and theirs != ours):
            return batch.observed
        columns = places(theirs, ours)[scored.scores.astype(np.int64)]
        return replace(batch.observed, scored=replace(scored, scores=columns.astype(np.float64)))

    def _with_own_documents(self, observed: Observed) -> tuple[Observed, int]:
        """Number a file's documents on from those of earlier files, and say how many it has."""
        if not self.schema.documents or observed.units.cluster is None:
            return observed, 0
        codes, names = observed.units.cluster.dense()
        cluster = Coded(codes + self._documents)
        return observed.with_units(lambda units: replace(units, cluster=cluster)), len(names)

    def _settled(self, observed: Observed, source: Source, job: Job) -> Evidence:
        if self.holds_largest:
            scored = replace(observed.scored_rows, columns=self.schema.headers, largest_of=self.schema.width)
            observed = replace(observed, scored=scored)
        _, (evidence,) = job.settle([observed], source)
        return evidence

    def _refuse_scored_ids(self, batch: Batch) -> None:
        """Refuse a key that is a field of some batches and no field of others, because it is their id.

        0.1.0 scored every key, so each of its documents got a free hit on its id.
        """
        ours, theirs = self._ids.column, batch.ids.column if batch.ids else ""
        our_old, their_old = self.schema.scored_id, batch.schema.scored_id
        if bool(ours) == bool(theirs) and our_old == their_old:
            return
        earlier, new = self.vocabulary.true, Vocabulary().additions(batch.observed).true
        keys = ({ours, their_old} & (new - earlier)) | ({theirs, our_old} & (earlier - new))
        if key := next(filter(None, keys), None):
            raise InputError(
                f"The id {quoted(key)} was scored as a field in some batches, as it was in all that 0.1.0 "
                "saved, and not in others.\nCount those records again in a new accumulator."
            )

    def _may_fail(self, observed: Observed, new: Vocabulary) -> bool:
        """Whether a batch brings something that could make the report fail. Most bring nothing new."""
        if observed.tally is None and not (self.scorable and new.true <= self.scorable):
            return True
        return self.vocabulary.may_clash(new, self.job.settings)

    def _refuse_lasting_faults(self, observed: Observed, source: Source) -> None:
        """Settle the rows so far with a new batch, to raise now what no later batch could put right."""
        # The classes that the settings name may yet occur, and so may rows that have a weight.
        settings = sheet_settings(observed.units, self.job.settings)
        settings = replace(settings, exclude=(), prevalence=None, tuned_mix=None)
        parts = [*self._parts, observed]
        if (tally := observed.tally) is not None:
            # Beside predictions, scores that fit no class are only a note.
            parts = [replace(part, scored=None) for part in parts]
            labels = settings.labels
            if labels and (true := [tally.classes[code] for code in tally.true[tally.true >= 0][:1]]):
                labels = labels if ClassFinder(labels)(true[0]) is not None else (*labels, *true)
            settings = replace(settings, pos_label=None, labels=labels)
        every = Observed.concat(parts).with_units(
            lambda units: replace(units, weight=units.n, square=units.n, stratum=None)
        )
        job = replace(self.job, settings=settings, trusted=True)
        self.scorable = set(self._settled(every, source, job).classes)

    def _keep(self, observed: Observed) -> None:
        """Join small parts now and then, and merge all whenever they have doubled."""
        self._parts.append(self._in_one_precision(observed))
        self._merged = False
        self._has_rows = self._has_rows or observed.units.rows > 0
        self._kinds += kinds_in(observed)
        self._small_parts = self._small_parts + 1 if kinds_in(observed) < _FEW_KINDS else 0
        if self._small_parts == _MANY_PARTS:
            self._parts[-_MANY_PARTS:], self._small_parts = [Observed.concat(self._parts[-_MANY_PARTS:])], 0
        only_scores = observed.scored is not None and self.keep_scores and not self.schema.predictions
        shrinks = self._mergeable and not only_scores
        if (shrinks or self._past_limit) and self._kinds > 2 * kinds_in(self._parts[0]) + 4 * _FEW_KINDS:
            self._merge_all()

    def _in_one_precision(self, observed: Observed) -> Observed:
        """Once float32 and float64 scores meet, widen the former so that they are decided as before."""
        if not self._parts or (ours := self._parts[0].scored) is None or (theirs := observed.scored) is None:
            return observed
        if ours.scores.dtype == theirs.scores.dtype:
            return observed

        def widened(part: Observed) -> Observed:
            scores = as_float64(part.scored_rows.scores, raw_cuts(self.job.settings))
            return replace(part, scored=replace(part.scored_rows, scores=scores))

        if ours.scores.dtype == np.float64:
            return widened(observed)
        self._parts[:] = map(widened, self._parts)
        return observed

    @property
    def _past_limit(self) -> bool:
        return self._rounds and bool(self.source.rounded or self._kinds > rounding.MAX_DISTINCT_SCORES)

    def _merge_all(self) -> None:
        merged = self._parts[0] if len(self._parts) == 1 else Observed.concat(self._parts)
        (merged,) = condensed([merged], one_label=self.schema.task.form == "one_label")
        merged = self.schema.task.without_repeats(merged)
        if (scored := merged.scored) is not None and len(scored.units):
            if self._past_limit:
                scored, bits = within_limit(scored, self.source.rounded, self.job.settings)
                merged, self.source = replace(merged, scored=scored), replace(self.source, rounded=bits)
            elif self._mergeable and not self.keep_scores:
                scored = merged_decisions(scored, self.schema.width, self.job.settings)
                merged = replace(merged, scored=scored)
        self._parts, self._small_parts, self._kinds, self._merged = [merged], 0, kinds_in(merged), True


def _joined(earlier: Source, new: Source) -> Source:
    """What is true of both sources."""
    if earlier == new:
        return new
    return replace(
        earlier,
        name=earlier.name if earlier.name == new.name else "",
        columns=earlier.columns if earlier.columns == new.columns else {},
        notes=tuple(dict.fromkeys((*earlier.notes, *new.notes))),
        rounded=min(filter(None, (earlier.rounded, new.rounded)), default=0),
    )
