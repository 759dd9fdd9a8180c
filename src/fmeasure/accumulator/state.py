"""The batches so far. Every row enters through `AccumulatorState.add`, from an update, a merge or a file."""

from copy import copy
from dataclasses import replace

import numpy as np

from fmeasure.accumulator.batch import Batch
from fmeasure.accumulator.batch_schema import Layout
from fmeasure.accumulator.compaction import condensed, kinds_in, within_limit
from fmeasure.accumulator.decided_scores import UNSCORED, merged_decisions, settle_largest
from fmeasure.accumulator.seen_ids import SeenIds, first_sightings
from fmeasure.accumulator.vocabulary import Vocabulary
from fmeasure.core import rounding
from fmeasure.core.classes import ClassFinder
from fmeasure.core.coded import Coded, places
from fmeasure.core.decision_rule import DEFAULT_RULE
from fmeasure.core.errors import InputError
from fmeasure.core.evidence import Evidence, Observed
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.inputs.rows import Request, Source
from fmeasure.tasks.task import Sighting
from fmeasure.verbs.job import Job

MAX_KEPT_SCORES = 500_000_000
"""For scores that cannot be rounded and merged, such as a matrix: 2 GB of float32."""

_FEW_KINDS = 4096
_MANY_PARTS = 32


class AccumulatorState:
    """Batches of one layout. A refused batch changes nothing, and kept arrays are never written to."""

    def __init__(self, layout: Layout, settings: Settings, *, keep_scores: bool) -> None:
        self.layout, self.keep_scores = layout, keep_scores
        decided = layout.task.form == "label" and not (keep_scores or layout.predictions)
        self.holds_largest = decided and layout.width > 2
        """Whether each row keeps the number of its largest score column, and no score."""
        fixed = {name: price for name, price in (layout.prices or {}).items() if price is not None}
        prices = None if layout.prices is None else fixed
        self.job = Job(layout.task, Request(), replace(settings, prices=prices))
        self.source: Source | None = None
        self.vocabulary = Vocabulary()
        self.scorable: set[Label] = set()
        """True labels that the score columns are known to fit."""
        self._parts: list[Observed] = []
        self._small = 0
        self._kinds = 0
        self._documents = 0
        self._columns: tuple[Label, ...] | None = None
        self._merged = False
        self._rosters: list[SeenIds] = []
        self._seen: dict[Label, int] = {}
        self._queries: dict[Label, Sighting] = {}

    def copy(self) -> "AccumulatorState":
        twin = copy(self)
        twin.vocabulary, twin._queries = Vocabulary(), self._queries.copy()
        twin.vocabulary.add(self.vocabulary)
        twin._parts, twin._rosters, twin._seen = self._parts.copy(), self._rosters.copy(), self._seen.copy()
        return twin

    def add(self, batch: Batch) -> None:
        batch.layout.require_like(self.layout)
        observed, seen_ids, seen = self._aligned(batch), batch.seen_ids, dict[Label, int]()
        documents = self._documents
        if self.layout.documents and (cluster := observed.units.cluster) is not None:
            codes, names = cluster.dense()
            observed = observed.with_units(lambda u: replace(u, cluster=Coded(codes + self._documents)))
            documents += len(names)
        if seen_ids is not None:
            observed, seen_ids, seen = first_sightings(observed, seen_ids, self._seen)
        queries = self.layout.task.new_sightings(observed, self._queries)
        if not self.has_room(kinds_in(observed)):
            raise InputError(
                f"This batch takes the accumulator past its limit of {MAX_KEPT_SCORES:,} kept scores.\n"
                "Make it with keep_scores=False, which keeps only what the scores decide."
            )
        news = self.vocabulary.news_in(observed)
        if self.layout.task.form != "nested":
            self.vocabulary.refuse_mixed(news)
        if observed.units.rows and self._is_doubtful(observed, news):
            self._try(observed, batch.source)
        self.vocabulary.add(news)
        self._queries |= queries
        self._documents = documents
        self.source = _joined(self.source, batch.source)
        if seen_ids is not None:
            self._seen |= seen
            self._rosters.append(seen_ids)
        self._keep(observed)

    def has_room(self, rows: int) -> bool:
        cells = (self._kinds + rows) * self.layout.width
        return cells <= MAX_KEPT_SCORES or not self.keep_scores or self._rounds

    def as_batch(self) -> Batch:
        """All rows, in as little memory as they can take."""
        if not self._merged:
            self._merge_all()
        assert self.source is not None
        if len(self._rosters) > 1:
            self._rosters = [SeenIds.concat(self._rosters)]
        return Batch(self.layout, self.source, self._parts[0], next(iter(self._rosters), None))

    def evidence(self) -> Evidence:
        """What one call on all rows would have settled."""
        batch = self.as_batch()
        observed = batch.observed
        if self.layout.identified:
            unnumbered = observed.with_units(lambda units: replace(units, row=None))
            observed = condensed(unnumbered, one_label=self.layout.task.form == "label")
        evidence = self._settled(observed, batch.source, self.job, self._columns)
        if self.keep_scores or not self.layout.width:
            return evidence
        settings = evidence.settings
        if settings.threshold is None and not (self.layout.predictions or evidence.traits.exclusive):
            settings = replace(settings, threshold=DEFAULT_RULE)
        return replace(evidence, scored=None, unscored=UNSCORED, settings=settings)

    @property
    def _mergeable(self) -> bool:
        return not (self.layout.identified or None in (self.layout.prices or {}).values())

    @property
    def _rounds(self) -> bool:
        binary = self.layout.width == 1 and self.layout.task.form == "label"
        return self.keep_scores and binary and self._mergeable

    def _aligned(self, batch: Batch) -> Observed:
        """With the numbers of largest columns counted as in the first batch."""
        scored, theirs, ours = batch.observed.scored, batch.layout.headers, self.layout.headers
        if not (self.holds_largest and scored and theirs and ours and theirs != ours):
            return batch.observed
        columns = places(theirs, ours)[scored.scores.astype(np.int64)]
        return replace(batch.observed, scored=replace(scored, scores=columns.astype(np.float64)))

    def _settled(
        self, observed: Observed, source: Source, job: Job, columns: tuple[Label, ...] | None = None
    ) -> Evidence:
        if self.holds_largest and observed.units.rows:
            return settle_largest(observed, self.layout, columns, job)
        return job.settle([observed], source)[1][0]

    def _is_doubtful(self, observed: Observed, news: Vocabulary) -> bool:
        if observed.tally is None and (self._columns is None or not news.true <= self.scorable):
            return True
        return self.vocabulary.may_clash(news, self.job.settings)

    def _try(self, observed: Observed, source: Source) -> None:
        """Settle the rows with a new batch, to raise now what the report would raise whatever came later."""
        parts, settings = [*self._parts, observed], replace(self.job.settings, exclude=())
        if (tally := observed.tally) is not None:
            # The classes that the settings name may yet occur, and scores that fit none are only a note.
            parts = [replace(part, scored=None) for part in parts]
            labels = settings.labels
            if labels and (true := [tally.classes[code] for code in tally.true[tally.true >= 0][:1]]):
                labels = labels if ClassFinder(labels)(true[0]) is not None else (*labels, *true)
            settings = replace(settings, pos_label=None, labels=labels)
        every = Observed.concat(parts).with_units(lambda u: replace(u, weight=u.n, square=u.n))
        evidence = self._settled(every, source, replace(self.job, settings=settings))
        self.scorable = set(evidence.classes)
        self._columns = evidence.scored.columns if evidence.scored else None

    def _keep(self, observed: Observed) -> None:
        """Join small parts now and then, and merge all whenever they have doubled."""
        self._parts.append(observed)
        self._merged = False
        self._kinds += kinds_in(observed)
        self._small = self._small + 1 if kinds_in(observed) < _FEW_KINDS else 0
        if self._small == _MANY_PARTS:
            self._parts[-_MANY_PARTS:], self._small = [Observed.concat(self._parts[-_MANY_PARTS:])], 0
        only_scores = observed.scored is not None and self.keep_scores and not self.layout.predictions
        shrinks = self._mergeable and not only_scores
        if (shrinks or self._past_limit) and self._kinds > 2 * kinds_in(self._parts[0]) + 4 * _FEW_KINDS:
            self._merge_all()

    @property
    def _past_limit(self) -> bool:
        assert self.source is not None
        return self._rounds and bool(self.source.rounded or self._kinds > rounding.MAX_DISTINCT_SCORES)

    def _merge_all(self) -> None:
        assert self.source is not None
        merged = self._parts[0] if len(self._parts) == 1 else Observed.concat(self._parts)
        merged = condensed(merged, one_label=self.layout.task.form == "label")
        merged = self.layout.task.without_repeats(merged)
        if (scored := merged.scored) is not None and len(scored.units):
            if self._past_limit:
                scored, bits = within_limit(scored, self.source.rounded, self.job.settings)
                merged, self.source = replace(merged, scored=scored), replace(self.source, rounded=bits)
            elif self._mergeable and not self.keep_scores:
                scored = merged_decisions(scored, self.layout.width, self.job.settings)
                merged = replace(merged, scored=scored)
        self._parts, self._small, self._kinds, self._merged = [merged], 0, kinds_in(merged), True


def _joined(earlier: Source | None, new: Source) -> Source:
    """What is true of both sources."""
    if earlier is None or earlier == new:
        return new
    return replace(
        earlier,
        name=earlier.name if earlier.name == new.name else "",
        columns=earlier.columns if earlier.columns == new.columns else {},
        notes=tuple(dict.fromkeys((*earlier.notes, *new.notes))),
        rounded=min(filter(None, (earlier.rounded, new.rounded)), default=0),
    )
