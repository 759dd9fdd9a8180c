"""Times our calls beside the peers' on the same input, and checks that the values agree.

    python -m benchmarks                   every suite
    python -m benchmarks labels            one suite: a module in this folder with a function `cases`
    python -m benchmarks labels 10M macro  its cases whose names hold all of these words
    python -m benchmarks --list            names only
    python -m benchmarks --ours labels     without the peers, while tuning
    python -m benchmarks --skip PyCM       without one peer

A suite yields cases. `calls` builds the input, so a case that is not chosen costs nothing:

    def binary(rows):
        true, pred = ...
        return Calls(lambda: fm.f1_score(true, pred), {"scikit-learn": lambda: f1_score(true, pred)})

    def cases():
        yield Case("binary F1, 10M rows", lambda: binary(10**7), target=10, max_mb=20)

A call is a function without arguments, or a `Command`, which is timed as a whole process. Each returns
numbers (or nested lists or dicts of them, or text), which must agree with ours; a peer that returns None is
only timed. A time is the best of the runs after the first; a call that takes over 2 seconds runs once. The
ratio is the fastest peer's time over ours, so "at most 1.4 times as long" is `target=1 / 1.4`. Our peak
memory is measured when `max_mb` is set: what a function allocates through Python and NumPy, or all that a
command's process holds. The exit status is 1 if values differ; a missed target is marked in the table.
"""

import gc
import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

SLOW_SECONDS = 2.0
SECONDS_PER_CALL = 0.15


@dataclass
class Command:
    """A process. `value` makes the value to compare of its standard output."""

    arguments: Sequence[str | Path]
    value: Callable[[str], Any] = lambda output: None

    @classmethod
    def python(cls, code: str, value: Callable[[str], Any] = lambda output: None) -> "Command":
        return cls([sys.executable, "-c", code], value)

    def __call__(self) -> Any:
        return self.value(
            subprocess.run(self.arguments, check=True, stdout=subprocess.PIPE, text=True).stdout
        )

    def peak_bytes(self) -> int:
        # A child's peak starts at the size of its parent, so a small process stands in between.
        code = (
            "import resource, subprocess, sys;"
            "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        peak = int(subprocess.check_output([sys.executable, "-c", code, *map(os.fspath, self.arguments)]))
        return peak if sys.platform == "darwin" else peak * 1024


@dataclass(frozen=True)
class InOtherPython:
    """A peer in an environment of its own. `code` defines `call`, which is timed there on `arguments`."""

    python: str
    code: str
    arguments: Sequence[Any]

    def __call__(self) -> tuple[Any, float]:
        """The value and the best of three times."""
        timing = (
            "import json, sys, timeit; arguments = json.load(sys.stdin);"
            "seconds = min(timeit.repeat(lambda: call(*arguments), number=1, repeat=3));"
            "print(json.dumps([call(*arguments), seconds]))"
        )
        command = [self.python, "-c", f"{self.code}\n{timing}"]
        return tuple(json.loads(subprocess.check_output(command, input=json.dumps(self.arguments).encode())))


@dataclass(frozen=True)
class Calls:
    """Our call, and each peer's by name. `tenth` is our call on a tenth of the input.

    Ten of those are then the peer, and fifteen times the memory of one is the limit.
    """

    ours: Callable[[], Any]
    peers: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    tenth: Callable[[], Any] | None = None


@dataclass(frozen=True)
class Case:
    """Some work, and what is asked of it: a ratio to the fastest peer, and perhaps limits of its own."""

    name: str
    calls: Callable[[], Calls]
    target: float | None = 2
    tolerance: float = 1e-6
    max_mb: float | None = None
    max_seconds: float | None = None


@dataclass(frozen=True)
class Result:
    case: Case
    seconds: float
    peers: dict[str, float]
    differing: list[str]
    peak_mb: float | None

    @property
    def ratio(self) -> float | None:
        return min(self.peers.values()) / self.seconds if self.peers else None

    @property
    def misses(self) -> list[str]:
        case = self.case
        limits = {
            "ratio": (case.target, self.ratio),
            "memory": (self.peak_mb, case.max_mb),
            "time": (self.seconds, case.max_seconds),
        }
        return [name for name, (low, high) in limits.items() if None not in (low, high) and low > high]


@cache
def _scratch() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="fmeasure-bench-")


def scratch_folder() -> Path:
    """A folder for input files, which is removed when the run ends."""
    return Path(_scratch().name)


def measure(case: Case, wanted: Callable[[str], bool] = lambda peer: True) -> Result:
    """Run one case, with the peers that are wanted."""
    calls = case.calls()
    value, seconds = _timed(calls.ours, warm_up=True)
    peers, differing = {}, []
    for name in filter(wanted, calls.peers):
        theirs, peers[name] = _timed(calls.peers[name])
        if theirs is not None and not _agree(value, theirs, case.tolerance):
            print(f"{case.name}: we give {value!s:.300}, {name} gives {theirs!s:.300}", file=sys.stderr)
            differing.append(name)
    if calls.tenth is not None:
        peers["ten tenths"] = 10 * _timed(calls.tenth, warm_up=True)[1]
        case = replace(case, max_mb=round(15 * _peak_mb(calls.tenth), 1))
    return Result(case, seconds, peers, differing, None if case.max_mb is None else _peak_mb(calls.ours))


def _timed(call: Callable[[], Any], *, warm_up: bool = False) -> tuple[Any, float]:
    if isinstance(call, InOtherPython):
        return call()
    start = time.perf_counter()
    value = call()
    first = time.perf_counter() - start
    # Our first call may hold a compilation, which has a case of its own.
    if first > (5 * SLOW_SECONDS if warm_up else SLOW_SECONDS):
        return value, first
    times: list[float] = []
    end = time.perf_counter() + SECONDS_PER_CALL
    while time.perf_counter() < end or (len(times) < 3 and sum(times) < SLOW_SECONDS):
        if first > SECONDS_PER_CALL:
            gc.collect()  # The last result may still hold its memory.
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return value, min(times)


def _agree(ours: Any, theirs: Any, tolerance: float) -> bool:
    if isinstance(ours, Mapping):
        return ours.keys() == theirs.keys() and all(_agree(ours[k], theirs[k], tolerance) for k in ours)
    if isinstance(ours, list | tuple):
        return len(ours) == len(theirs) and all(map(_agree, ours, theirs, [tolerance] * len(ours)))
    if isinstance(ours, str):
        return ours == theirs
    ours, theirs = np.asarray(ours, np.float64), np.asarray(theirs, np.float64)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, tolerance, tolerance, equal_nan=True)


def _peak_mb(call: Callable[[], Any]) -> float:
    if isinstance(call, Command):
        return call.peak_bytes() / 1e6
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
