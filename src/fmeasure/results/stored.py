"""Opening the JSON that an earlier run stored, and refusing a file that is damaged or of another kind."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from fmeasure.core.errors import InputError, quoted
from fmeasure.results.result import Result
from fmeasure.results.schema import as_label

J = TypeVar("J")
R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class StoredFormat(Generic[J]):
    """A kind of stored result.

    Attributes:
        noun: What it is called in messages, with its article.
        newest: The number of the format that this release writes. It reads all earlier ones.
        schema: The type of its JSON.
        telling_key: A key that no other kind of result has.
    """

    noun: str
    newest: int
    schema: type[J]
    telling_key: str

    def open(self, path: str | os.PathLike[str], build: Callable[[J], R]) -> R:
        """Build the result in a file. Any damage shows now, as an `InputError` that names the file."""
        import msgspec

        name = os.fspath(path)
        data = self._parsed(Path(path).read_bytes(), name)
        try:
            result = build(msgspec.convert(data, self.schema, dec_hook=lambda _, value: as_label(value)))
            # Types cannot say that a name is a measure's or that a number is finite. Showing the result does.
            str(result), result.to_json().encode()
        except (LookupError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
            cause = f"it lacks {quoted(error.args[0])}" if type(error) is KeyError else str(error).rstrip(".")
            raise InputError(f"{name} is {self.noun}, but damaged: {cause}.\nSave it again.") from None
        return result

    def _parsed(self, text: bytes, name: str) -> dict[str, object]:
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not {self.noun}: it is not JSON ({error}).") from None
        if not isinstance(data, dict) or not isinstance(data.get("format"), int):
            raise InputError(f"{name} is not {self.noun}: it has no format number.")
        if not 1 <= data["format"] <= self.newest:
            raise InputError(
                f"{name} has format {data['format']}; this release reads up to {self.newest}. "
                "Upgrade fmeasure."
            )
        if self.telling_key not in data:
            raise InputError(f"{name} is not {self.noun}: it has no {quoted(self.telling_key)}.")
        return data
