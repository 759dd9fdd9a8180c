"""When compiled loops take over from NumPy.

A primitive asks `compiled_pays(rows)`. If so, it imports its module of loops, which loads numba; if not, it
runs its NumPy twin. Both give the same result, bit for bit, so nothing depends on which one ran.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module

from fmeasure.kernels.runtime import numba_lock

MIN_COMPILED_ROWS = 4_000
"""Below this, setting up a loop takes longer than NumPy takes for the whole job."""

ROWS_BEFORE_LOADING = 5_000_000
"""Loading numba takes half a second, which a script that scores a million rows once never earns back."""

ROWS_BEFORE_LOADING_FOR_ONE_RESULT = 100_000_000
"""Where no further calls follow, one result must earn that back. Each pass over its rows counts them anew."""

_rows_seen = 0
_forced: bool | None = None


def compiled_pays(rows: int) -> bool:
    """Whether to do this much work in a compiled loop: it is not tiny, and this process has had plenty."""
    global _rows_seen
    if _forced is None and rows >= MIN_COMPILED_ROWS:
        _rows_seen += rows
        return _rows_seen >= ROWS_BEFORE_LOADING and _load()
    return bool(_forced) and _load()


def expect_one_result() -> None:
    """Say that this process ends after one result, as the command does."""
    global _rows_seen
    _rows_seen = ROWS_BEFORE_LOADING - ROWS_BEFORE_LOADING_FOR_ONE_RESULT


@cache
def _load() -> bool:
    with numba_lock:
        # All now, so that no fork finds one half made.
        for loops in ("counting", "sorting", "text"):
            import_module(f"fmeasure.kernels.{loops}_loops")
    return True


@contextmanager
def forced(compiled: bool) -> Iterator[None]:
    """Take one side of the cut-over whatever the size, in all threads."""
    global _forced
    before, _forced = _forced, compiled
    try:
        yield
    finally:
        _forced = before
