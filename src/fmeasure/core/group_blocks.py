"""Very many groups, a block at a time, so that no table of all groups by all classes is ever worked on."""

from collections.abc import Iterator
from dataclasses import replace

from fmeasure.core.coded import Coded
from fmeasure.core.evidence import Evidence

BLOCK_CELLS = 1 << 16
"""The groups of one block times the classes."""


def has_blocks(evidence: Evidence) -> bool:
    """Whether the groups are worth splitting, and can be.

    With strata they cannot: a group's variance depends on the rows that its strata have in other groups.
    Nor can evidence that carries more than its own rows, as that of folds or of several runs does.
    """
    units = evidence.units
    large = len(units.groups) > 1 and len(units.groups) * len(evidence.classes) > BLOCK_CELLS
    return large and units.stratum is None and type(evidence) is Evidence


def group_blocks(evidence: Evidence) -> Iterator[Evidence]:
    """The evidence of consecutive groups, in order. What is worked out for a block goes away with it."""
    if not has_blocks(evidence):
        yield evidence
        return
    step = max(BLOCK_CELLS // len(evidence.classes), 1)
    for start in range(0, len(evidence.units.groups), step):
        yield _block(evidence, start, start + step)


def _block(evidence: Evidence, start: int, stop: int) -> Evidence:
    names = tuple(evidence.units.groups[start:stop])
    block = evidence.where(
        lambda units: ((units.group_codes >= start) & (units.group_codes < stop)).nonzero()[0]
    )
    block = block.with_units(lambda units: replace(units, group=Coded(units.group_codes - start, names)))
    return replace(block, emptied=frozenset(pair for pair in evidence.emptied if pair[0] in names))
