"""Making batches of observations small, wherever they were counted: in an accumulator or on a worker."""

from collections.abc import Sequence
from dataclasses import replace

from fmeasure.core.evidence import Observed
from fmeasure.core.row_tallies import LabelTally


def kinds_in(observed: Observed) -> int:
    """How many entries the largest part holds, which is what memory grows with."""
    return max(len(part.units) for part in observed.parts.values())


def condensed(models: Sequence[Observed], *, one_label: bool) -> list[Observed]:
    """Merge the kinds that are equal in every model's tally, unless they have rankings or scored items."""
    first = models[0]
    if first.tally is None or any(model.rankings or model.items for model in models):
        return list(models)
    tallies = [model.outcomes for model in models]
    if one_label and first.units.mergeable:
        tallies = list(map(LabelTally.of, tallies))
    merged = tallies[0].condensed(*tallies[1:])
    return [replace(model, tally=tally) for model, tally in zip(models, merged, strict=True)]
