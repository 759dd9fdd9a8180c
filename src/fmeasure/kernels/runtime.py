"""What every kernel runs on: threads, blocks that fit the cache, and the memory layout of its input."""

import os
import threading
from collections.abc import Callable, Sequence
from contextvars import copy_context
from math import prod
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Part = TypeVar("Part")
Result = TypeVar("Result")

INT64_END = 1 << 63
MIN_THREAD_ROWS = 250_000
_BYTES_PER_ROW = 32
"""Merely reading this much takes as long as the usual work on one row."""
_BLOCK = 1 << 15

numba_lock = threading.RLock()
"""Held while numba loads or compiles. A child forked meanwhile would inherit its locks, held for ever."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=numba_lock.acquire, after_in_parent=numba_lock.release, after_in_child=numba_lock.release
    )


def for_loop(array: Array) -> Array:
    """An input in the one layout that loops are compiled for: contiguous, native and read-only."""
    flags = array.flags
    if not (flags.c_contiguous and flags.aligned and array.dtype.isnative):
        array = np.array(array, array.dtype.newbyteorder("="), order="C")
    view = array.view()
    view.setflags(write=False)
    return view


def wrapped(number: int) -> int:
    """An integer as int64 arithmetic sees it. Offsets within a box come out right even so."""
    return (number + INT64_END) % 2**64 - INT64_END


def thread_count() -> int:
    """The cores that this process may run on, or fewer if OMP_NUM_THREADS says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(asked)) if asked.isdecimal() and int(asked) else cores


def split(rows: int, most: int | None = None, cost: float = 1) -> list[slice]:
    """Even runs of rows, each worth a thread: at most `most`, or else one for each thread.

    A row is `cost` times the usual work.
    """
    parts = min(rows, int(rows * cost) // MIN_THREAD_ROWS)
    if parts < 2:
        return [slice(0, rows)]
    parts = min(parts, most or thread_count())
    return [slice(rows * i // parts, rows * (i + 1) // parts) for i in range(parts)]


def split_for_reading(array: Array) -> list[slice]:
    """Runs of rows for a pass at the speed of memory, for which a thread pays only after some megabytes."""
    return split(len(array), cost=array.nbytes / max(len(array), 1) / _BYTES_PER_ROW)


def copied(array: Array, dtype: DTypeLike | None = None) -> Array:
    """A copy, perhaps of another type. Most of a large one's time goes to new pages, which threads share."""
    copy = np.empty(array.shape, dtype or array.dtype)
    parts = split_for_reading(max(array, copy, key=lambda each: each.nbytes))
    in_threads(lambda rows: np.copyto(copy[rows], array[rows], casting="unsafe"), parts)
    return copy


def blockwise(
    work: Callable[..., Array], *columns: Array, dtype: type = np.float64, out: Array | None = None
) -> Array:
    """A value for each row of some columns, where a column of a single row stands for all.

    Many rows are taken a block at a time, so that temporary arrays stay in the processor's cache.
    """
    rows, width = max(map(len, columns)), prod(columns[0].shape[1:])
    size = max(1, _BLOCK // max(width, 1))
    if rows < 4 * size and out is None:
        return work(*columns)
    found: Array = np.empty(rows, dtype) if out is None else out

    def fill(part: slice) -> None:
        for start in range(part.start, part.stop, size):
            block = slice(start, min(start + size, part.stop))
            found[block] = work(*(column if len(column) == 1 else column[block] for column in columns))

    in_threads(fill, split(rows, cost=width))
    return found


def in_threads(work: Callable[[Part], Result], parts: Sequence[Part], *, if_so: bool = True) -> list[Result]:
    """`work` on each part, in order. No thread outlives the call, so a fork finds no pool to inherit.

    `if_so` says whether the parts are large enough to be worth any threads.
    """
    threads = min(len(parts), thread_count()) if if_so and len(parts) > 1 else 1
    if threads == 1:
        return [work(part) for part in parts]
    waiting = iter(list(enumerate(parts)))
    results: dict[int, Result] = {}
    errors: list[BaseException] = []

    def drain() -> None:
        try:
            for place, part in waiting:
                if not errors:
                    results[place] = work(part)
        except BaseException as error:
            errors.append(error)

    others = [threading.Thread(target=copy_context().run, args=[drain]) for _ in range(threads - 1)]
    for thread in others:
        thread.start()
    drain()
    for thread in others:
        thread.join()
    if errors:
        raise errors[0]
    return [results[place] for place in range(len(parts))]
