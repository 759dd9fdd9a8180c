"""Decorators for compiled loops. Importing this loads numba, so only modules of loops do."""

import hashlib
from collections.abc import Callable
from functools import wraps
from pickle import UnpicklingError
from types import FunctionType
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np

from fmeasure.kernels.runtime import numba_lock

Loop = TypeVar("Loop", bound=Callable[..., object])

Scalar: TypeAlias = Any
"""A number within a loop. numba infers its type anew for each type of array that the loop is given."""

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(loop: Loop) -> Loop:
    """A serial loop that Python calls: compiled on first use, cached on disk, and run without the GIL."""
    versions: dict[object, Callable[..., object]] = {}

    @wraps(loop)
    def call(*arguments: object) -> object:
        kinds = tuple(map(_kind, arguments))
        if (version := versions.get(kinds)) is None:
            with numba_lock:
                version = versions.get(kinds) or _compile(loop, tuple(map(numba.typeof, arguments)))
                versions[kinds] = version
        return version(*arguments)

    return cast(Loop, call)


def step(function: Loop) -> Loop:
    """A function that only kernels in the same file call. It is compiled into them, and cached with them."""
    return cast(Loop, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def _kind(argument: object) -> object:
    """Differs wherever `numba.typeof` does, at a tenth of its cost."""
    if isinstance(argument, np.ndarray):
        return argument.dtype, argument.ndim, argument.flags.num
    return tuple(map(_kind, argument)) if isinstance(argument, tuple) else argument.__class__


def _compile(loop: Callable[..., object], signature: tuple[object, ...]) -> Callable[..., object]:
    # numba numbers a function's cached signatures without a lock, so two processes can file different code
    # under one number. With a name for each signature, there is nothing to mix up.
    named = FunctionType(loop.__code__, loop.__globals__, loop.__name__, None, loop.__closure__)
    named.__qualname__ = f"{loop.__name__}_{hashlib.sha256(str(signature).encode()).hexdigest()[:12]}"
    compiled: Callable[..., object]
    try:
        compiled = numba.njit(signature, cache=True, **_OPTIONS)(named)
    except (RuntimeError, OSError, EOFError, UnpicklingError):  # Nowhere to write, or a damaged cache.
        compiled = numba.njit(signature, **_OPTIONS)(named)
    return compiled
