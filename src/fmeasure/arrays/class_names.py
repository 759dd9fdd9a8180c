"""The names of class ids: a model's `id2label`, or the `ClassLabel` of a `datasets` column."""

import json
import os
import re
from collections import Counter
from pathlib import Path

from fmeasure.arrays.column import Container
from fmeasure.core.errors import InputError, option, quoted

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


def feature_names(feature: object) -> list[str] | None:
    """The names of a `datasets` feature that is a `ClassLabel` or a list of them, unless they are its ids."""
    feature = getattr(feature, "feature", feature)
    names: list[str] = getattr(feature, "names", []) if type(feature).__name__ == "ClassLabel" else []
    return None if names == list(map(str, range(len(names)))) else names
