import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fmeasure.kernels import cutover, sorting

ROWS = 70_000
SHAPES = {
    "uniform": lambda random, n: random.random(n),
    "both signs": lambda random, n: random.normal(size=n),
    "float32": lambda random, n: random.normal(size=n).astype(np.float32),
    "few values": lambda random, n: random.normal(size=n).round(1),
    "many ties": lambda random, n: random.normal(size=n).round(4),
    "piled near 0": lambda random, n: random.random(n) ** 60,
    "last bits only": lambda random, n: 1 + random.integers(0, n, n) * 2.0**-52,
    "half zeros": lambda random, n: random.normal(size=n) * random.integers(0, 2, n),
    "infinities": lambda random, n: random.choice([-np.inf, 1, 1, np.inf], n) * (1 + random.random(n)),
    "every scale": lambda random, n: random.choice([-1, 1], n) * 2.0 ** random.uniform(-1074, 1023, n),
    "nested clusters": lambda random, n: 1 + random.random(n) * 2.0 ** -random.integers(0, 50, n),
    "ascending": lambda random, n: np.sort(random.normal(size=n).round(4)),
    "descending": lambda random, n: -np.sort(random.normal(size=n).round(4)),
    "sorted but for one": lambda random, n: np.where(np.arange(n) == 77, 5.0, -np.arange(n)),
    "strided": lambda random, n: random.random((n, 3))[:, 1],
}


def read_off(positives, scores, weight):
    rows = sorting.sort_rows(positives, scores, weight)
    blocks = [np.array(block) for block in sorting.hits(*rows)]
    return [*sorting.steps(*rows, np.float64), sorting.totals(*rows), *blocks]


def by_definition(positives, scores, weight):
    weight = np.ones(len(scores)) if weight is None else weight
    kept = weight > 0
    distinct, place = np.unique(-scores[kept], return_inverse=True)
    return -distinct, *(np.bincount(place, (weight * side)[kept]) for side in (positives, ~positives))


def check(positives, scores, weight):
    found = {}
    for compiled in (False, True):
        with cutover.forced(compiled):
            found[compiled] = read_off(positives, scores, weight)
            ordered, rows = sorting.descending(scores)
        np.testing.assert_array_equal(ordered, np.sort(scores)[::-1])
        np.testing.assert_array_equal(scores[rows], ordered)
        np.testing.assert_array_equal(np.sort(rows), np.arange(len(scores)))
    for plain, compiled in zip(*found.values(), strict=True):
        np.testing.assert_array_equal(plain, compiled)

    distinct, positive, negative, totals, *blocks = found[True]
    for ours, expected in zip(found[True], by_definition(positives, scores, weight), strict=False):
        np.testing.assert_allclose(ours, expected, rtol=1e-13)
    assert not np.signbit(distinct[distinct == 0]).any()
    hits = np.array([positive, negative, positive.cumsum(), negative.cumsum()])
    np.testing.assert_array_equal(np.hstack([np.empty((4, 0)), *blocks]), hits[:, positive > 0])
    assert list(totals) == (hits[2:, -1].tolist() if len(distinct) else [0, 0])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_twins_agree_to_the_bit(shape, weighted):
    random = np.random.default_rng(0)
    weight = random.random(ROWS) * random.integers(0, 4, ROWS) if weighted else None
    check(random.random(ROWS) < 0.3, SHAPES[shape](random, ROWS), weight)


@given(
    st.lists(st.tuples(st.booleans(), st.floats(allow_nan=False), st.sampled_from([0, 0.1, 3])), max_size=80)
)
def test_any_few_rows(rows):
    positives, scores, weight = np.array(rows, dtype=np.float64).reshape(-1, 3).T
    check(positives == 1, scores, None)
    check(positives == 1, scores, weight)


@pytest.mark.parametrize("threads", [1, 3])
def test_order_is_stable_on_any_number_of_threads(monkeypatch, threads):
    monkeypatch.setattr("fmeasure.kernels.sorting_loops.thread_count", lambda: threads)
    scores = np.random.default_rng(1).normal(size=800_000).round(5)
    with cutover.forced(True):
        rows = sorting.descending(scores)[1]
    np.testing.assert_array_equal(rows, np.argsort(-scores, kind="stable"))


@pytest.mark.parametrize("share", [1 / ROWS, 0.3, 1])
@pytest.mark.parametrize("shape", SHAPES)
def test_ranks_among_levels_count_those_above(shape, share, both_paths):
    scores = SHAPES[shape](np.random.default_rng(2), ROWS)
    rising = np.unique(scores[: round(share * ROWS)])
    expected = 2 * (len(rising) - rising.searchsorted(scores, "right")) + np.isin(scores, rising)
    np.testing.assert_array_equal(sorting.ranks_among(rising[::-1], scores), expected)
