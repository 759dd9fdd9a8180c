"""A project's settings, from pyproject.toml or the file that --config names.

cyclopts' own TOML source would let one --require replace all the file's requirements, and has no keys that
several subcommands share. So this source gives cyclopts the values, and leaves it to convert and check them.
"""

import os
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence

from cyclopts import App, Argument, ArgumentCollection, Token

from fmeasure.cli.options import COMMANDS, NOT_FOR, config_path
from fmeasure.core.errors import InputError, printable, quoted, suggestion
from fmeasure.core.toml_file import read_own_table

_OF_A_MODEL = ("pred", "score")
_ADDING_UP = ("require", "requirements")
_NEVER_SHARED = ("run", "fold", "format", "output")
"""Several commands have these, but one value cannot serve them all."""


class UnknownKey(InputError):
    """A key that is no option, unless it is one of a task that has not been imported yet."""


def fill_from_config(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Give the file's values to the options that the command line left open, and say which they were."""
    options = {own.name[2:]: own for own in arguments if own.name.startswith("--") and not own.children}
    if "config" not in options:
        return
    named = next((token.value for token in options.pop("config").tokens), None)
    if (path := config_path(named)) is None or (named is None and not os.path.exists(path)):
        return
    if not (table := read_own_table(path)):
        if named:
            raise InputError(f"{path} holds no settings. Put them at its top, or under [tool.fmeasure].")
        return
    (command,) = commands
    settings, unused = _for_command(table, command, options, path)
    given = _overridden_by(key for key, option in options.items() if option.tokens)
    replaced = [key for key in settings if key in given and key not in _ADDING_UP]
    used: list[str] = []
    for key in (key for key in settings if key not in replaced):
        texts = settings[key]
        if len(texts) > 1 and not options[key].token_count()[1]:
            raise InputError(f"{path}: {key} holds {len(texts)} values. Give it one.")
        for index, text in enumerate(texts, len(options[key].tokens)):
            options[key].append(Token(keyword=f"--{key}", value=text, source=path, index=index))
            used.append(f"--{key}={shlex.quote(text)}")
    lines = [f"Settings from {path}: {' '.join(used) or 'none'}"]
    lines += [f"Replaced on the command line: {', '.join(replaced)}"] * bool(replaced)
    lines += [f"Not for {command}: {', '.join(unused)}"] * bool(unused)
    print(*map(printable, lines), sep="\n", file=sys.stderr)


def _overridden_by(keys: Iterable[str]) -> set[str]:
    """The settings that some keys replace. One model's predictions must not go with another's scores."""
    given = set(keys)
    return given.union(_OF_A_MODEL) if given.intersection(_OF_A_MODEL) else given


def _for_command(
    table: Mapping[str, object], command: str, options: Mapping[str, Argument], path: str
) -> tuple[dict[str, list[str]], list[str]]:
    """Return the settings of one subcommand as text, and the shared keys that have no meaning for it."""
    top = dict(table)
    tables = top.pop("commands", {})
    if not isinstance(tables, dict) or not all(isinstance(own, dict) for own in tables.values()):
        raise InputError(f"{path}: commands must hold a table for each command, as in [commands.check].")
    for name in tables:
        if name == "apply":
            raise InputError(
                f"{path}: apply reads no settings, since a rule holds its own. Remove its table."
            )
        if name not in COMMANDS:
            raise InputError(f"{path}: there is no command {quoted(name)}.{suggestion(name, COMMANDS)}")
    shared = [key for key, option in options.items() if option.keys and key not in _NEVER_SHARED]
    refusal = "is no setting that all commands share; a command's own options go under commands.NAME"
    settings = _as_text(top, [*shared, "require"], refusal, path)
    # The shared requirements are those of a release. A threshold search has its own.
    skipped = (*NOT_FOR.get(command, ()), *["require"] * (command != "check"))
    unused = [key for key in settings if key.replace("-", "_") in skipped]
    settings = {key: texts for key, texts in settings.items() if key not in unused}
    own = _as_text(tables.get(command, {}), list(options), f"is no option of {command}", path)
    if "require" in own:
        own["require"] = [*settings.get("require", ()), *own["require"]]
    overridden = _overridden_by(own)
    return {key: texts for key, texts in settings.items() if key not in overridden} | own, unused


def _as_text(
    table: Mapping[str, object], known: Sequence[str], refusal: str, path: str
) -> dict[str, list[str]]:
    """Spell each value as the command line does: a list is a repeated option, and a table is NAME=VALUE."""
    settings: dict[str, list[str]] = {}
    for written, value in table.items():
        key = written.replace("_", "-")
        if key not in known:
            raise UnknownKey(f"{path}: {quoted(written)} {refusal}.{suggestion(key, known, 0.7)}")
        if key in settings:
            raise InputError(f"{path}: {key} is set twice, once with underscores. Keep one.")
        if isinstance(value, dict):
            settings[key] = [f"{name}={_spelled(own, key, path)}" for name, own in value.items()]
        else:
            settings[key] = [
                _spelled(own, key, path) for own in (value if isinstance(value, list) else [value])
            ]
    return settings


def _spelled(value: object, key: str, path: str) -> str:
    if isinstance(value, dict | list):
        raise InputError(f"{path}: {key} is nested too deeply. Put quotes around a name that holds a dot.")
    return str(value).lower() if isinstance(value, bool) else str(value)
