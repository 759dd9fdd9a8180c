"""Writing a file so that a failure leaves the old one whole."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from shutil import copymode
from uuid import uuid4


def write_atomically(path: str | os.PathLike[str], content: bytes | Iterable[bytes]) -> None:
    """Write beside the target, then rename over it."""
    target, pieces = Path(path), [content] if isinstance(content, bytes) else content
    if target.exists() and not target.is_file():
        with target.open("wb") as file:  # A device or a pipe must not be replaced.
            file.writelines(pieces)
        return
    target = target.resolve()
    draft = target.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        with suppress(OSError):  # In a read-only folder this fails too, and would hide the first error.
            draft.unlink()
