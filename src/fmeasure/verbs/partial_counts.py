"""What a worker has counted of its rows, or what it refused: merged in any order, and sent as plain bytes."""

import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from fmeasure.arrays.labels import refuse_mixed
from fmeasure.core.coded import Coded
from fmeasure.core.decision_rule import DEFAULT_RULE, ModelScores, Threshold
from fmeasure.core.errors import InputError, counted
from fmeasure.core.evidence import Observed
from fmeasure.core.merging import condensed, kinds_in
from fmeasure.core.scored import ScoredRows
from fmeasure.core.settings import Settings
from fmeasure.core.stored_rows import Arrays, from_json, read_rows, to_json, write_rows
from fmeasure.core.types import Array
from fmeasure.inputs.rows import Form, Source
from fmeasure.tables import engine_source, group_by
from fmeasure.tasks.classes.decisions import label_flags

_SUCH = re.compile(r"\(([\d,]+) (such \w+?)s?\)")
_FEW_KINDS = 50_000


@dataclass(frozen=True, eq=False)
class PartialCount:
    """The result of some chunks.

    Attributes:
        models: What was observed of each model; nothing if there were no rows, or if some were refused.
        rows: How many rows of the table the chunks had.
        layout: How the cells were read, in words. It must be the same for all chunks.
        faults: For each refusal's advice, the message of one chunk and the number of such rows in all.
    """

    models: Sequence[Observed] = ()
    source: Source = field(default_factory=Source)
    rows: int = 0
    layout: str = ""
    faults: Mapping[str, tuple[str, int]] = field(default_factory=dict)

    @classmethod
    def refused(cls, error: InputError) -> "PartialCount":
        message = str(error)
        such = _SUCH.search(message)
        column = re.search(r'column "[^"]*"|$', message)
        kind = f"{column and column[0]}\n{message.splitlines()[-1]}"
        return cls(faults={kind: (message, int(such[1].replace(",", "")) if such else 0)})

    def raise_fault(self) -> None:
        """A chunk stops at its first kind of fault, so with several kinds the number of rows is a floor."""
        if self.faults:
            message, rows = min(self.faults.values())
            floor = "at least " * (len(self.faults) > 1)
            raise InputError(_SUCH.sub(lambda such: f"({floor}{counted(rows, such[2])})", message, count=1))

    def to_bytes(self) -> bytes:
        """An .npz archive, in which each model has the arrays that an accumulator's file would."""
        arrays = [Arrays({}) for _ in self.models]
        header = {
            "models": list(map(write_rows, self.models, arrays)),
            "rest": to_json((asdict(self.source), self.rows, self.layout, self.faults)),
        }
        named = {f"{n}/{name}": array for n, own in enumerate(arrays) for name, array in own.named.items()}
        content, text = io.BytesIO(), np.frombuffer(json.dumps(header).encode(), np.uint8)
        np.savez(content, allow_pickle=False, header=text, **named)
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "PartialCount":
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            header = json.loads(archive["header"].tobytes())
            arrays = [Arrays({}) for _ in header["models"]]
            for model, _, name in (key.partition("/") for key in archive if key != "header"):
                arrays[int(model)].put(name, archive[f"{model}/{name}"])
        source, *rest = from_json(header["rest"])
        return cls(list(map(read_rows, header["models"], arrays)), Source(**source), *rest)


@dataclass(frozen=True)
class Merger:
    """Merges partial counts. Unless it `keeps_scores`, rows that their scores decide alike become one."""

    form: Form
    settings: Settings
    keeps_scores: bool

    def all(self, parts: Iterable[PartialCount]) -> PartialCount:
        """Parts wait until they are as large as the total so far, so that no kind is merged often."""
        total, waiting, kinds = PartialCount(), [], 0
        for part in parts:
            waiting.append(part)
            if (kinds := kinds + _kinds(part)) > max(_kinds(total), _FEW_KINDS):
                total, waiting, kinds = self._merged([total, *waiting]), [], 0
        return self._merged([total, *waiting])

    def of_bytes(self, parts: Iterable[bytes]) -> bytes:
        return self.all(map(PartialCount.from_bytes, parts)).to_bytes()

    def _merged(self, parts: Sequence[PartialCount]) -> PartialCount:
        faults: dict[str, tuple[str, int]] = {}
        for kind, (message, rows) in (fault for part in parts for fault in part.faults.items()):
            earlier, so_far = faults.get(kind, (message, 0))
            faults[kind] = min(earlier, message), so_far + rows
        parts = [part for part in parts if part.models]
        if faults or not parts:
            return PartialCount(faults=faults)
        try:
            source = self._shared_source(parts)
            models = self._reduced(list(map(Observed.concat, zip(*(p.models for p in parts), strict=True))))
        except InputError as error:
            return PartialCount.refused(error)
        return PartialCount(models, source, sum(part.rows for part in parts), parts[0].layout)

    def _shared_source(self, parts: Sequence[PartialCount]) -> Source:
        """Refuse chunks that were read in different ways, as they would not have been together."""
        noted = {part.source.notes: part.source for part in parts if part.source.notes}
        for readings in ({part.layout for part in parts}, set(map(" ".join, noted))):
            if len(readings) > 1:
                one, other, *_ = sorted(readings)
                raise InputError(
                    f"The partitions of {parts[0].source.name} differ in form. One: {one} Another: {other}\n"
                    "Write every row alike: labels as lists of names, and scores for the same classes."
                )
        if self.form != "nested":
            first, *others = [tally.classes if (tally := part.models[0].tally) else () for part in parts]
            refuse_mixed({"one partition": first, "another": {label for own in others for label in own}})
        return next(iter(noted.values()), parts[0].source)

    def _reduced(self, models: list[Observed]) -> list[Observed]:
        if not self.keeps_scores:
            models = [replace(model, items=None) for model in models]
            models = self._decided_alike(models) if models[0].scored else models
        models = condensed(models, one_label=self.form == "one_label")
        scores = sum(model.scored.scores.size for model in models if model.scored)
        if kinds_in(models[0]) > engine_source.MAX_DISTINCT_ROWS or scores > group_by.MAX_HELD_SCORES:
            raise InputError(
                f"The table has more than the limit of {engine_source.MAX_DISTINCT_ROWS:,} distinct rows or "
                f"{group_by.MAX_HELD_SCORES:,} scores.\nLeave out clusters or groups, or score a sample."
            )
        return models

    def _decided_alike(self, models: Sequence[Observed]) -> list[Observed]:
        """Keep one row of scores for all that have the same truth, and from every model the same decision."""
        scored = [model.scored_rows for model in models]
        truth = scored[0].truth
        keys = [truth.codes] if isinstance(truth, Coded) else _words(truth)
        for rows in scored if models[0].tally is None else ():
            keys += self._decision(rows)
        units, sample = scored[0].units.condense_by_sample(keys)
        kept = (replace(rows.take(sample), units=units) for rows in scored)
        return [replace(model, scored=rows) for model, rows in zip(models, kept, strict=True)]

    def _decision(self, rows: ScoredRows) -> list[Array]:
        """All that settling reads of a row's scores, whichever class turns out to be positive."""
        scores, settings = rows.scores, self.settings
        keys: list[Array] = [np.asarray(((scores < 0) | (scores > 1)).any(axis=1), np.int64)]
        if self.form == "label_set":
            return keys + _words(label_flags(rows, settings))
        if rows.width == 2:
            rule = settings.threshold if isinstance(settings.threshold, Threshold) else DEFAULT_RULE
            keys += _words(rule.apply(ModelScores(scores, logits=settings.logits, exclusive=True)))
        return [*keys, rows.largest_columns()]


def _words(flags: Array) -> list[Array]:
    """The rows of a boolean matrix as columns of integers, with 32 flags in each."""
    packed = np.packbits(np.pad(flags, ((0, 0), (0, -flags.shape[1] % 32))), axis=1)
    return list(np.ascontiguousarray(packed).view(np.uint32).astype(np.int64).T.copy())


def _kinds(part: PartialCount) -> int:
    return kinds_in(part.models[0]) if part.models else 0
