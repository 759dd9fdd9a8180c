"""What the settings make of a field's name: its new name, its one spelling, and whether it is scored."""

from collections.abc import Iterable, Sequence

from fmeasure.core.classes import folded
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.tasks.classes.names import renamed


def field_key(name: Label, settings: Settings) -> str:
    """The same text for all spellings that will be settled as one field."""
    return str(name if settings.case == "keep" else folded(name))


def is_scored(key: str, settings: Settings) -> bool:
    """Whether the field with this key enters the averages."""
    listed = settings.labels is None or key in (field_key(name, settings) for name in settings.labels)
    return listed and key not in (field_key(name, settings) for name in settings.exclude)


def renamed_fields(names: Iterable[Label], settings: Settings) -> tuple[Label, ...]:
    """The new names. Renaming "dest" renames "dest.city" too, unless that is named itself."""
    if not settings.rename:
        return tuple(names)
    olds = {field_key(old, settings) for old in settings.rename}

    def new_name(name: Label) -> Label:
        parts = str(name).split(".")
        for size in range(len(parts), 0, -1):
            if field_key(start := ".".join(parts[:size]), settings) in olds:
                (new,) = renamed([start], settings)
                return ".".join([str(new), *parts[size:]]) if parts[size:] else new
        return name

    return tuple(map(new_name, names))


def field_keys(names: Iterable[Label], settings: Settings) -> list[str]:
    """The key of each field, once it is renamed."""
    return [field_key(name, settings) for name in renamed_fields(names, settings)]


def refuse_idle_renames(known: Sequence[Label], settings: Settings, *, align: bool) -> None:
    """Refuse a name that renamed nothing, as it means a field within another. `known` has the new names."""
    keys = [field_key(name, settings) for name in known]
    for name, new_name in (settings.rename or {}).items():
        old, new = field_key(name, settings), field_key(new_name, settings)
        if any(f"{key}.".startswith(f"{new}.") for key in keys):
            continue
        for field, key in zip(known, keys, strict=True):
            if key.endswith(f".{old}"):
                fix = f"Write both names as whole paths, such as {quoted(field)}."
            elif old.startswith(f"{key}.") and not align:
                fix = f"For a field of the records in a list, pass {option('align', True)}."
            else:
                continue
            raise InputError(
                f"{option('rename')} names {quoted(name)}, which no document has as a field.\n{fix}"
            )
