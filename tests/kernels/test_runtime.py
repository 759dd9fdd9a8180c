import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import fmeasure
from fmeasure.kernels import cutover, runtime
from fmeasure.kernels.grouping import sum_by

COUNT = """
import os, sys, threading
import numpy as np
from fmeasure.kernels import cutover, runtime
from fmeasure.kernels.grouping import sum_by
cutover.ROWS_BEFORE_LOADING = 0

def check(dtype="int64"):
    key = (np.arange(600_000) % 3).astype(dtype)
    assert sum_by([key, key])[1].tolist() == [200_000] * 3
    assert "numba" in sys.modules
"""


def start(code, **environment):
    return subprocess.Popen([sys.executable, "-c", code], env=os.environ | environment)


def test_small_calls_and_one_of_a_million_rows_load_nothing_heavier_than_numpy():
    code = """
import sys
before = set(sys.modules)
import fmeasure as fm, numpy as np
assert fm.f1_score([1, 1, 1, 0], [1, 1, 0, 0]) == 0.8
fm.classification_report(["a", "b"], ["a", "b"]), fm.confusion_matrix([0, 1], [1, 1])
fm.f1_score([[0, 1], [1, 1]], [[1, 1], [1, 0]], average="samples")
rows = np.arange(10**6) % 20
assert fm.f1_score(rows, rows, average="macro") == 1
loaded = {name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names
assert {name for name in loaded if not name.startswith("_")} <= {"fmeasure", "lazy_loader", "numpy"}, loaded
"""
    assert start(code).wait(60) == 0


def test_numba_pays_once_a_process_has_had_enough_rows(monkeypatch):
    monkeypatch.setattr(cutover, "_rows_seen", 0)
    assert not any(cutover.compiled_pays(100) for _ in range(100_000))
    assert [cutover.compiled_pays(10**6) for _ in range(6)] == [False] * 4 + [True] * 2
    assert cutover.compiled_pays(10_000)
    assert not cutover.compiled_pays(100)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_during_and_after_a_compilation_counts(tmp_path):
    code = """
import signal, time
def in_child(dtype):
    if not (child := os.fork()):
        signal.alarm(40)
        check(dtype)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0

first = threading.Thread(target=check)
first.start()
while "numba" not in sys.modules:
    time.sleep(0.001)
in_child("int64")
first.join()
second = threading.Thread(target=check, args=["int8"])
second.start()
time.sleep(0.03)
in_child("int16")
"""
    assert start(COUNT + code, NUMBA_CACHE_DIR=str(tmp_path)).wait(100) == 0


def test_processes_share_a_cache_and_later_ones_compile_nothing(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    together = [start(COUNT + f"check('{dtype}')", **cache) for dtype in ("int64", "uint8")]
    assert [process.wait(100) for process in together] == [0, 0]
    written = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nb?")}
    assert start(COUNT + "check('int64'); check('uint8')", **cache).wait(100) == 0
    assert written == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nb?")} != {}


def test_an_install_with_nowhere_to_write_counts(tmp_path):
    source = Path(fmeasure.__file__).parent
    shutil.copytree(source, tmp_path / "fmeasure", ignore=shutil.ignore_patterns("__pycache__"))
    # A file where a folder is wanted stops every user, where permissions would not stop root.
    blocked = tmp_path / "fmeasure" / "kernels" / "__pycache__"
    blocked.touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    code = COUNT + f"check(); assert runtime.__file__.startswith({str(tmp_path)!r})"
    assert start(code, PYTHONPATH=str(tmp_path), **nowhere).wait(100) == 0


def test_concurrent_callers_get_their_own_counts():
    def count(classes):
        key = np.arange(600_000) % classes
        return sum_by([key, key])[1].tolist()

    with cutover.forced(True), ThreadPoolExecutor(6) as pool:
        sizes = [2, 3, 4, 5, 6, 100] * 2
        assert list(pool.map(count, sizes)) == [[600_000 // classes] * classes for classes in sizes]


@pytest.mark.parametrize(
    ("asked", "cores", "threads"), [("1", 8, 1), ("4,2", 8, 4), ("9", 2, 2), ("x", 3, 3), ("0", 3, 3)]
)
def test_threads_follow_the_environment_and_the_affinity(monkeypatch, asked, cores, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(cores)), raising=False)
    assert runtime.thread_count() == threads


def test_an_error_in_a_thread_reaches_the_caller_and_no_thread_remains():
    before = threading.active_count()
    with pytest.raises(ZeroDivisionError):
        runtime.in_threads(lambda part: 1 / part, [3, 2, 0, 1])
    assert threading.active_count() == before
