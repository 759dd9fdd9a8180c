import numpy as np
import pytest

from fmeasure.kernels.cutover import forced
from fmeasure.kernels.flags import as_flags, column_sums, row_sums

LAYOUTS = [np.asarray, np.asfortranarray, lambda matrix: np.repeat(matrix, 2, axis=1)[:, ::2]]


@pytest.mark.parametrize("shape", [(1, 2), (700, 3), (300, 300), (3, 2500), (600_000, 2)])
@pytest.mark.parametrize("dtype", [bool, "i8", ">i4", "f4"])
def test_sums_match_their_definition(both_paths, shape, dtype):
    rng = np.random.default_rng(0)
    true, pred = rng.random((2, *shape), np.float32) < 0.7
    true[:, 0] = pred[:, 0] = true[0] = pred[0] = True  # Full runs are what overflows a byte.
    sides, weights = np.stack([true & pred, true, pred]), rng.random(shape[0])
    for layout in LAYOUTS[: 1 if shape[0] > 1000 else 3]:
        pair = layout(true.astype(dtype)), layout(pred.astype(dtype))
        assert np.array_equal(as_flags(pair[0]), true)
        assert np.array_equal(column_sums(*pair, None), sides.sum(axis=1))
        assert np.array_equal(row_sums(*pair), np.einsum("kij->ki", sides, dtype=np.int64))
        np.testing.assert_allclose(column_sums(*pair, weights), weights @ sides, rtol=1e-12)


@pytest.mark.parametrize(
    ("dtype", "bad"), [("i1", -1), ("i8", 2), ("i8", 256), ("i8", -1), ("f4", 0.5), ("f4", np.nan)]
)
def test_one_cell_that_is_no_flag_is_found(both_paths, dtype, bad):
    good = np.ones((5000, 7), dtype)
    wrong = good.copy()
    wrong[-1, -1] = bad
    for pair in ((good, wrong), (wrong, good), (np.asfortranarray(wrong), good)):
        assert column_sums(*pair, None) is column_sums(*pair, np.ones(5000)) is row_sums(*pair) is None


def test_weighted_sums_are_the_same_bits_on_both_paths():
    rng = np.random.default_rng(0)
    (true, pred), weights = rng.random((2, 60_000, 40), np.float32) < 0.5, rng.random(60_000)
    with forced(True):
        compiled = column_sums(true, pred, weights)
    with forced(False):
        assert np.array_equal(column_sums(true, pred, weights), compiled)
