"""PyTorch: merging the accumulators of a distributed run. Tensors themselves need no adapter."""

from copy import copy

from fmeasure.accumulator.accumulator import Accumulator
from fmeasure.core.errors import import_extra


def merge_ranks(accumulator: Accumulator, group: object = None) -> Accumulator:
    """The rows of every rank in a new accumulator, the same on each; without a process group, a copy.

    Every rank of `group` must call it, even one that has seen no rows. The accumulator does not change.

    >>> total.update(labels, y_score=model(inputs), ids=indexes)  # doctest: +SKIP
    >>> merge_ranks(total).report()  # doctest: +SKIP
    """
    distributed = import_extra("torch.distributed", "torch")
    if not (distributed.is_available() and distributed.is_initialized()):
        return copy(accumulator)
    ranks: list[Accumulator] = [accumulator] * distributed.get_world_size(group)
    distributed.all_gather_object(ranks, accumulator, group=group)  # This replaces every entry.
    return sum(ranks[1:], ranks[0])
