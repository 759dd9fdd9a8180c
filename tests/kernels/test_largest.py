import numpy as np
import pytest

from fmeasure.kernels.conversion import largest


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 2, 7, 16, 63, 64, 200])
@pytest.mark.parametrize("order", "CF")
def test_the_first_of_the_largest_columns(both_paths, dtype, width, order):
    values = np.array([-np.inf, -1, -0.0, 0.0, 0.5, np.inf], dtype)
    rng = np.random.default_rng(width)
    picks = rng.integers(0, rng.integers(1, len(values) + 1, (500, 1)), (500, width))
    scores = np.asarray(values[picks], order=order)
    assert largest(scores).tolist() == [row.index(max(row)) for row in scores.tolist()]
