"""`Runs`: the outputs of several trainings of one recipe."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import is_frame
from fmeasure.core.errors import InputError, counted
from fmeasure.core.types import Label


@dataclass(frozen=True, init=False, eq=False)
class Runs:
    """The predictions, or the scores, of several runs of one recipe on the same rows.

    It stands wherever `evaluate` or `compare` takes one model's output. Figures are then means over the runs,
    and intervals and tests allow for how the runs vary. A mapping names the runs, as by their seeds. With
    `data=`, each entry is the name of a column.

    >>> from fmeasure import evaluate
    >>> evaluate([1, 1, 0, 0], Runs([[1, 1, 0, 0], [1, 0, 0, 0]]))["recall"].value
    0.75
    """

    outputs: tuple[Container, ...]
    names: tuple[Label, ...]

    def __init__(self, outputs: Iterable[Container] | Mapping[Container, Container]) -> None:
        if isinstance(outputs, str | bytes) or is_frame(outputs) or not isinstance(outputs, Iterable):
            raise InputError(
                f"Runs was given a {type(outputs).__name__}. Pass a list with each run's output, as in "
                "Runs([seed_1, seed_2, seed_3])."
            )
        named = dict(outputs) if isinstance(outputs, Mapping) else dict(enumerate(outputs, 1))
        if len(named) < 2:
            raise InputError(
                f"Runs holds {counted(len(named), 'run')}, which cannot show how runs vary.\nTrain again "
                "with other seeds; or pass the output without Runs, to judge just that fixed model."
            )
        self.__dict__.update(outputs=tuple(named.values()), names=tuple(named))

    @property
    def are_single_values(self) -> bool:
        """Whether the entries are labels or numbers, which without `data=` means that one run was given."""
        return all(
            np.isscalar(one) and not (isinstance(one, str) and os.path.exists(one)) for one in self.outputs
        )

    def __repr__(self) -> str:
        return f"<{len(self.outputs)} runs>"
