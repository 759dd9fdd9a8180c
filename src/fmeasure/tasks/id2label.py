"""The option `id2label`, which several tasks have: reading it, and putting its names in place of ids."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.core.classes import is_binary, name_key
from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.evidence import Observed
from fmeasure.core.settings import Settings
from fmeasure.core.types import Bools, Label
from fmeasure.tasks.classes.names import renamed
from fmeasure.tasks.task import TaskOption

ID2LABEL = {TaskOption: TaskOption("ID=NAME, repeated for each id; or the model's config.json.", list[str])}
"""The metadata of a field `id2label`. A task that has one gets the names of a dataset's `ClassLabel`."""


_PAIR = re.compile(r"(-?\d+)=(.+)")


def names_by_id(id2label: Container) -> dict[int, str]:
    """Read `id2label`: a mapping, a list, a `ClassLabel`, ID=NAME texts, or the path of a config.json.

    >>> names_by_id({"1": "spam", "0": "ham"}) == names_by_id(["0=ham", "1=spam"])
    True
    """
    given = _unpacked(id2label)
    try:
        pairs = given.items() if hasattr(given, "items") else enumerate(given)
        found = {int(key): name for key, name in pairs}
    except (TypeError, ValueError):
        found = {}
    if not found or isinstance(given, str | set) or not all(isinstance(n, str) for n in found.values()):
        raise InputError(
            f'{option("id2label")} must name each id, as in {{0: "O", 1: "B-PER"}} or ["O", "B-PER"], or be '
            "the path of a model's config.json."
        )
    return dict(sorted(found.items()))


def distinct_names(id2label: Container) -> dict[int, str]:
    """As `names_by_id`, for ids that are classes. ImageNet's two cranes must not merge by accident."""
    names = names_by_id(id2label)
    name, times = Counter(names.values()).most_common(1)[0]
    if times > 1:
        raise InputError(
            f"{option('id2label')} calls {times} ids {quoted(name)}.\n"
            f"Give each a name of its own. If they are one class, merge them with {option('rename')}."
        )
    return names


def _unpacked(id2label: Container) -> Container:
    if type(id2label).__name__ == "ClassLabel":
        return id2label.names
    entries = id2label if isinstance(id2label, list | tuple) else [id2label]
    if not all(isinstance(entry, str | os.PathLike) for entry in entries):
        return id2label
    if len(entries) == 1 and os.fspath(entries[0]).endswith(".json"):
        try:
            stored = json.loads(Path(entries[0]).read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"{option('id2label')} names a file that cannot be read: {error}") from None
        return stored.get("id2label", stored) if isinstance(stored, dict) else stored
    pairs = [(found[1], found[2]) for entry in entries if (found := _PAIR.fullmatch(str(entry)))]
    return dict(pairs) if len(pairs) == len(entries) else id2label


def id_spellings(names: Mapping[int, str]) -> dict[Label, Label]:
    """The name of each id under all its spellings: 1, a file's "1" or "1.0", and a pipeline's "LABEL_1"."""
    spellings: dict[Label, Label] = {
        key: name for id_, name in names.items() for key in (id_, str(id_), f"{id_}.0", f"LABEL_{id_}")
    }
    return spellings | {name: name for name in names.values()}


def with_names(column: Column, labels: Coded, names: Mapping[int, str], skipped: Bools | None) -> Coded:
    """Put names in place of ids, and refuse an id without one, unless its row is skipped."""
    codes, values = labels.dense()
    known = id_spellings(names)
    unnamed = np.array([isinstance(value, int) and value not in known for value in values], bool)
    if unnamed.any() and (bad := unnamed[codes] & (True if skipped is None else ~skipped)).any():
        first = values[codes[bad.argmax()]]
        fix = f"Pass the id2label of this model; or {option('ignore', first)}, if that means no true label."
        raise column.fault(bad, lambda row: f"holds {values[codes[row]]}, which id2label does not name", fix)
    return Coded(codes, [known.get(value, value) for value in values])


def named_settings(settings: Settings, names: Mapping[int, str]) -> Settings:
    """Make the names the classes, in the order of their ids. As without names, 1 is positive beside 0.

    Classes may be given to other keywords by their ids.
    """
    known = id_spellings(names)
    if settings.rename:
        # The truth no longer holds ids. So renaming "POSITIVE" to 1 means giving it the name of 1.
        rename = {
            known.get(old, old): new if old in names.values() else known.get(new, new)
            for old, new in settings.rename.items()
        }
        settings = replace(settings, rename=rename)
    fold = settings.case == "fold"
    ignored = {name_key(known.get(value, value), fold=fold) for value in settings.ignore}
    scored = {id_: name for id_, name in names.items() if name_key(name, fold=fold) not in ignored}
    classes = tuple(dict.fromkeys(renamed(scored.values(), settings)))

    def by_name(labels: Iterable[Label]) -> tuple[Label, ...]:
        return tuple(
            label if label in classes or label not in known else renamed([known[label]], settings)[0]
            for label in labels
        )

    (pos_label,) = by_name([settings.pos_label])
    if pos_label is None and scored.keys() == {0, 1} and len(classes) == 2 and not is_binary(classes):
        pos_label = classes[1]
    if isinstance(shares := settings.prevalence, Mapping):
        settings = replace(settings, prevalence=dict(zip(by_name(shares), shares.values(), strict=True)))
    labels = by_name(settings.labels) if settings.labels else classes
    return replace(settings, labels=labels, exclude=by_name(settings.exclude), pos_label=pos_label)


def with_named_columns(observed: Observed, names: Mapping[int, str]) -> Observed:
    """Name the score columns in the order of the ids, unless they have names."""
    scored = observed.scored
    if scored is None or scored.width == 1 or scored.columns not in (None, tuple(range(scored.width))):
        return observed
    if scored.width != len(names):
        raise InputError(
            f"There are {scored.width:,} score columns, but {option('id2label')} has {len(names):,} names.\n"
            "Pass the id2label of the model that gave the scores."
        )
    return replace(observed, scored=replace(scored, columns=tuple(names.values())))


def renaming_headers(settings: Settings, names: Mapping[int, str]) -> Settings:
    """Let `rename` also name the score columns whose headers hold an id, as LABEL_1 and p_1 do."""
    taken = set(names.values())
    ids = {old: name for old, name in id_spellings(names).items() if name_key(old, fold=False) not in taken}
    rename = dict(zip(ids, renamed(ids.values(), settings), strict=True))
    return replace(settings, rename={**rename, **(settings.rename or {})})


def renaming_ids(settings: Settings, names: Mapping[int, str]) -> Settings:
    """For multilabel data, let `rename` also give each id its name, and a pipeline's "LABEL_1" too."""
    if settings.labels:
        raise InputError(
            f"{option('id2label')} names the labels. To leave some out, pass {option('exclude')}."
        )
    ids: dict[Label, Label] = dict(zip(names, renamed(names.values(), settings), strict=True))
    taken = set(names.values())
    ids |= {text: ids[id_] for id_ in names if (text := f"LABEL_{id_}") not in taken}
    return replace(settings, rename={**ids, **(settings.rename or {})})
