"""The error and the warning that users see, and the words that their messages share."""

from collections.abc import Iterable
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Input that cannot be scored. The message says what is wrong, where, and what to do."""


class NoRows(InputError):
    """A table without rows. A verb has nothing to score, while an accumulator goes on to the next batch."""

    @classmethod
    def of(cls, name: str) -> "NoRows":
        return cls(f"There is nothing to score: {name} has no rows.")


class NoTruthColumn(InputError):
    """A table in which no column is plainly the truth. A task may know another way to read it."""


class UnknownKey(InputError, KeyError):
    """A group or a model that a result does not have."""

    __str__ = InputError.__str__


class UndefinedMeasureWarning(UserWarning):
    """A measure came to 0/0, so a rule decided its value."""


on_command_line = ContextVar("on_command_line", default=False)

_OPTIONS = {
    "fields": "field",
    "y_true": "true",
    "y_pred": "pred",
    "y_score": "score",
    "pos_label": "positive",
    "sample_weight": "weight",
    "labels": "label",
    "ids": "id",
}


def option(keyword: str, value: object = None) -> str:
    """Spell a setting as this user would type it: as a keyword, or as a command-line option.

    >>> option("missing", "drop")
    'missing="drop"'
    """
    if not on_command_line.get():
        return f"{keyword}={'' if value is None else quoted(value)}"
    flag = flag_of(keyword)
    if isinstance(value, bool):
        return flag if value else flag.replace("--", "--no-")
    return flag if value is None else f"{flag} {value}"


def flag_of(keyword: str) -> str:
    """The command-line option that stands for a keyword."""
    return "--" + _OPTIONS.get(keyword, keyword).replace("_", "-")


def printable(text: str) -> str:
    """Escape line breaks, terminal codes and other characters that would not show as themselves."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def quoted(value: object, most: int = 60) -> str:
    """A user's value as it stands in a message: text in quotes, and never very long."""
    # Python refuses to spell out an integer of thousands of digits.
    text = "a huge integer" if isinstance(value, int) and value.bit_length() > 1000 else str(value)
    text = printable(text if len(text) <= most else text[:most] + "...")
    return f'"{text}"' if isinstance(value, str) else text


def listed(values: Iterable[object], most: int = 8) -> str:
    """The first few values, and how many more there are.

    >>> listed("abcd", most=2)
    '"a", "b" and 2 more'
    """
    every = list(values)
    shown = ", ".join(map(quoted, every[:most]))
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def plural(noun: str) -> str:
    """The regular English plural.

    >>> [plural(noun) for noun in ("query", "day", "key", "batch", "box", "class", "epoch", "diagnosis")]
    ['queries', 'days', 'keys', 'batches', 'boxes', 'classes', 'epochs', 'diagnoses']
    """
    if noun.endswith("y") and not noun.endswith(("ay", "ey", "oy", "uy")):
        return noun[:-1] + "ies"
    if noun.endswith("sis"):
        return noun[:-2] + "es"
    hissing = noun.endswith(("s", "x", "z", "sh", "ch")) and not noun.endswith("och")
    return noun + ("es" if hissing else "s")


def counted(number: float, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "row"), counted(1200, "query"), counted(2, "class")
    ('1 row', '1,200 queries', '2 classes')
    """
    noun = noun if number == 1 else plural(noun)
    return f"{number:,.0f} {noun}" if number == int(number) else f"{number:,.6g} {noun}"


def suggestion(word: str, choices: Iterable[object], likeness: float = 0.6) -> str:
    """A sentence that offers the choice nearest to a mistyped word, or nothing if none is near."""
    from difflib import get_close_matches

    by_spelling = {str(choice).casefold(): str(choice) for choice in choices}
    near = get_close_matches(word.casefold(), by_spelling, n=1, cutoff=likeness)
    return f" Did you mean {quoted(by_spelling[near[0]])}?" if near else ""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'This needs {error.name}. In your copy of fmeasure, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
