"""The option `id2label`, which several tasks have."""

from collections.abc import Mapping
from dataclasses import replace

from fmeasure.core.errors import InputError, option
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.tasks.classes.renaming import renamed
from fmeasure.tasks.task import TaskOption

ID2LABEL = {TaskOption: TaskOption("ID=NAME, repeated for each id; or the model's config.json.", list[str])}
"""The metadata of a field `id2label`. A task that has one gets the names of a dataset's `ClassLabel`."""


def renaming_ids(settings: Settings, names: Mapping[int, str]) -> Settings:
    """Let `rename` also give each id its name."""
    if settings.labels:
        raise InputError(
            f"{option('id2label')} names the labels. To leave some out, pass {option('exclude')}."
        )
    ids: dict[Label, Label] = dict(zip(names, renamed(names.values(), settings), strict=True))
    return replace(settings, rename={**ids, **(settings.rename or {})})
