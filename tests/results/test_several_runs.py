"""Nothing that a report on several runs shows is merely that of its first run."""

from contextlib import suppress
from operator import attrgetter, methodcaller

import numpy as np
import pytest

import fmeasure as fm

ROWS = 60


def binary(rng):
    return rng.integers(2, size=ROWS), "y_score", rng.random((2, ROWS)), {}


def multiclass(rng):
    return rng.integers(3, size=ROWS), "y_score", rng.dirichlet([1, 1, 1], (2, ROWS)), {}


def multilabel(rng):
    return rng.integers(2, size=(ROWS, 3)), "y_score", rng.random((2, ROWS, 3)), {}


def entities(rng):
    truth, *runs = rng.choice(["O", "B-A", "B-B"], (3, ROWS, 4)).tolist()
    return truth, "y_pred", runs, {"task": "entities"}


def spans(rng):
    runs = [
        [[{"start": 0, "end": int(rng.integers(2, 4)), "label": "A", "score": s}] for s in rng.random(ROWS)]
        for _ in range(2)
    ]
    return [[(0, 2, "A")]] * ROWS, "y_pred", runs, {"task": "spans"}


def retrieval(rng):
    runs = [{q: dict(zip("abcd", rng.random(4), strict=True)) for q in range(ROWS)} for _ in range(2)]
    return {q: {"a": 1} for q in range(ROWS)}, "y_score", runs, {"task": "retrieval"}


def all_that_is_shown(report):
    curves = ("pr_curve", "roc_curve", "thresholds", "reliability", "eleven_point_curve")
    readers = {name: methodcaller(name) for name in (*curves, "class_table")}
    readers["confusion"] = attrgetter("confusion")
    readers["table"] = lambda own: own.to_frame().to_string()
    readers |= {f"plot {name}": lambda _, kind=kind: kind.describe() for name, kind in report.plots().items()}
    shown = {}
    for name, read in readers.items():
        with suppress(fm.InputError):
            shown[name] = str(read(report))
    return shown


@pytest.mark.parametrize("make", [binary, multiclass, multilabel, entities, spans, retrieval])
def test_the_order_of_the_runs_changes_nothing_that_is_shown(make):
    truth, role, runs, options = make(np.random.default_rng(0))
    forward, backward = (
        all_that_is_shown(fm.evaluate(truth, **{role: fm.Runs(list(runs)[::step])}, **options))
        for step in (1, -1)
    )
    assert "table" in forward
    assert [name for name in forward if forward[name] != backward[name]] == []
