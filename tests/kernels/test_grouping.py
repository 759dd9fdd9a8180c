from collections import Counter

import numpy as np
import pytest

from fmeasure.kernels.cutover import forced
from fmeasure.kernels.dense import add_taken_at
from fmeasure.kernels.grouping import add_at, distinct, distinct_among, sum_by

POOLS = [
    np.array([False, True]),
    np.arange(20, dtype=np.uint8),
    np.array([-128, 127, 0], np.int8),
    np.array([-1, 0, 1, 2], ">i2"),
    np.array([65535, 65000], np.uint16),
    np.array([2**32 - 1, 2**32 - 3], np.uint32),
    np.array([-(2**31), 2**31 - 1, 5], np.int32),
    np.arange(-3, 300),
    np.array([0, 10**12, 7]),
    np.array([10**12, 10**12 + 1]),
    np.array([-(2**63), 2**63 - 1, 0]),
    np.array([2**63 - 1, 2**63 - 2]),
    np.array([2**64 - 1, 2**64 - 2], np.uint64),
    np.array([2**64 - 1, 0, 2**63], np.uint64),
    np.array([3, 4], np.uint64),
    np.random.default_rng(0).integers(-(2**63), 2**63 - 1, 2000),
]


def random_keys(rng, rows):
    pools = [POOLS[i] for i in rng.integers(len(POOLS), size=rng.integers(1, 6))]
    keys = [pool[rng.integers(len(pool), size=2 * rows)] for pool in pools]
    return [
        (key[:rows], key[::2], np.broadcast_to(key[:1], rows))[rng.choice(3, p=[0.7, 0.2, 0.1])]
        for key in keys
    ]


def as_rows(keys):
    return list(zip(*(key.tolist() for key in keys), strict=True))


def assert_matches_definition(keys, values):
    rows = as_rows(keys)
    expected = sorted(Counter(rows).items())
    found, place = distinct(keys)
    assert as_rows(found) == [row for row, _ in expected]
    assert as_rows([key[place] for key in found]) == rows
    assert not any(np.shares_memory(place, key) for key in keys)
    found, counts, sums = sum_by(keys, values)
    assert list(zip(as_rows(found), counts.tolist(), strict=True)) == expected
    for column, total in zip(values, sums, strict=True):
        assert total.dtype == (np.float64 if column.dtype.kind == "f" else np.int64)
        by_row = Counter()
        for row, value in zip(rows, column.tolist(), strict=True):
            by_row[row] += value
        np.testing.assert_allclose(total, [by_row[row] for row, _ in expected], rtol=1e-12)


@pytest.mark.parametrize(("rows", "trials"), [(0, 5), (1, 20), (300, 150), (33_000, 6)])
def test_grouping_matches_its_definition(both_paths, rows, trials):
    rng = np.random.default_rng(rows)
    for _ in range(trials):
        values = [rng.random(rows), rng.random(rows, np.float32), rng.integers(9, size=rows, dtype=np.uint8)]
        assert_matches_definition(random_keys(rng, rows), values[: rng.integers(4)])


@pytest.mark.parametrize("rare", [-7, 90, 10**12, -(2**63), 2**32, 2**32 + 1])
def test_a_value_that_the_sample_misses_is_counted(both_paths, rare):
    keys = [np.arange(600_000) % 2, np.arange(600_000) % 3 // 2]
    keys[1][599_998] = rare
    found, counts, _ = sum_by(keys)
    expected = {(0, 0): 200_000, (0, 1): 100_000, (1, 0): 200_000, (1, 1): 100_000, (0, rare): 1}
    expected[0, 0] -= 1
    assert dict(zip(as_rows(found), counts.tolist(), strict=True)) == expected


@pytest.mark.parametrize("pool", [POOLS[1], POOLS[7], POOLS[8], POOLS[13]])
def test_float_sums_do_not_depend_on_the_path_or_the_threads(pool, monkeypatch):
    rng = np.random.default_rng(1)
    key, weights = rng.choice(pool, 600_000), rng.random(600_000)
    with forced(True):
        (found,), _, (compiled,) = sum_by([key], [weights])
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with forced(False):
        assert sum_by([key], [weights])[2][0].tolist() == compiled.tolist()
    assert found.tolist() == sorted(pool.tolist())
    np.testing.assert_allclose(compiled, [weights[key == value].sum() for value in found], rtol=1e-12)


def test_integer_sums_are_exact(both_paths):
    place, values = np.array([1, 1]), np.array([2**60, 1])
    assert add_at(place, values, 3).tolist() == [0, 2**60 + 1, 0]
    assert sum_by([place], [values])[2][0].tolist() == [2**60 + 1]


@pytest.mark.parametrize("rows", [0, 50, 9000])
@pytest.mark.parametrize("pool", POOLS[:-4], ids=str)
def test_distinct_among(both_paths, rows, pool):
    columns = list(np.random.default_rng(rows).choice(pool, (3, rows)).astype(pool.dtype.newbyteorder("=")))
    found, places = distinct_among(columns)
    assert found.tolist() == sorted({value for column in columns for value in column.tolist()})
    for column, place in zip(columns, places, strict=True):
        assert found[place.astype(np.int64)].tolist() == column.tolist()


def test_hundreds_of_keys_are_ranked_as_numpy_ranks_rows():
    table = np.random.default_rng(0).integers(-1, 3, (30, 700))[np.arange(90) % 30]
    found, place = distinct(list(table.T))
    rows, expected = np.unique(table, axis=0, return_inverse=True)
    assert np.array_equal(np.column_stack(found), rows)
    assert np.array_equal(place, expected.ravel())


@pytest.mark.parametrize("slots", [[0], [1, 4], [0, 2, 3, 5], [-1, 2], [3, 1]], ids=str)
@pytest.mark.parametrize("kind", [np.int64, np.float32, bool])
def test_long_runs_are_summed_into_their_slots(slots, kind):
    place = np.repeat(np.array(slots, np.int8), 9000)
    values = np.random.default_rng(0).integers(100, size=len(place)).astype(kind)
    assert add_at(place, values, 6).tolist() == np.bincount(place % 6, values, 6).tolist()


def test_values_are_taken_and_summed(both_paths):
    rng = np.random.default_rng(0)
    place, index, floats = rng.integers(50, size=9000), rng.integers(7, size=9000), rng.random(7)
    assert np.array_equal(add_taken_at(place, floats, index, 60), np.bincount(place, floats[index], 60))


@pytest.mark.parametrize("width", [10**4, 10**7, 2**24, 2**30])
@pytest.mark.parametrize("first", [0, -5000, 2**62])
def test_rows_that_seldom_repeat_are_ranked_as_numpy_ranks_them(width, first):
    rng = np.random.default_rng(0)
    table = rng.integers(width, size=(30_000, 2))[rng.integers(30_000, size=20_000)] + [first, 0]
    for columns in (table, table[:, :1]):
        found, place = distinct(list(columns.T))
        rows, expected = np.unique(columns, axis=0, return_inverse=True)
        assert np.array_equal(np.column_stack(found), rows)
        assert np.array_equal(place, expected.ravel())
