"""The table of a TOML file that is meant for fmeasure."""

import os
import tomllib
from difflib import get_close_matches
from pathlib import Path

from fmeasure.core.errors import InputError


def read_own_table(path: str | os.PathLike[str]) -> dict[str, object]:
    """Return `[tool.fmeasure]` of a file that is shared among tools, and all of any other file."""
    if not os.fspath(path):
        raise InputError("The name of the TOML file is empty. If it comes from a variable, set that.")
    try:
        table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{os.fspath(path)} cannot be read as TOML in UTF-8: {error}.") from None
    tools = table.get("tool", {} if Path(path).name == "pyproject.toml" else None)
    if "require" in table or not isinstance(tools, dict):
        return table
    # Under a mistyped heading, requirements would silently go unchecked.
    if typos := get_close_matches(
        "fmeasure", {name.lower() for name in tools if name != "fmeasure"}, 1, 0.85
    ):
        raise InputError(f"{os.fspath(path)}: write the heading [tool.{typos[0]}] as [tool.fmeasure].")
    headings = {"fmeasure": table.get("fmeasure")} | {
        f"{name}.fmeasure": own.get("fmeasure") for name, own in table.items() if isinstance(own, dict)
    }
    for heading, found in headings.items():
        if heading != "tool.fmeasure" and isinstance(found, dict):
            raise InputError(f"{os.fspath(path)}: write the heading [{heading}] as [tool.fmeasure].")
    own = tools.get("fmeasure", {})
    # Keys above the first heading belong to no tool, so they were meant for this one.
    stray = [key for key, value in table.items() if not isinstance(value, dict) and own]
    if stray or not isinstance(own, dict):
        raise InputError(f"{os.fspath(path)}: keep all settings under the one heading [tool.fmeasure].")
    return own
