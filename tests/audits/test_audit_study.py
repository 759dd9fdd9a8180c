"""A slice of `python -m studies.audits`."""

import numpy as np
import pytest

from studies.audits import Binary, Classes, audit, power_of_bound, power_of_test


@pytest.mark.parametrize(
    ("world", "saving"),
    [(Binary(0.01, "flat"), 4), (Binary(0.01, hidden=0.3), 4), (Classes(8), 0.9)],
    ids=str,
)
def test_an_audit_covers_and_saves_labels(world, saving):
    found = audit(str(world), *world.rows(np.random.default_rng(0), 100_000), runs=300)
    assert min(found["coverage"]) >= 0.92
    assert found["saving"] >= saving
    assert found["expected"] == pytest.approx(found["width"], rel=0.4)


@pytest.mark.parametrize("measure", ["recall", "f1", "macro_f1", "entity f1"])
def test_the_rows_needed_give_the_planned_power(measure):
    assert power_of_bound(measure, 0.03, runs=600)[1] == pytest.approx(0.8, abs=0.06)


def test_the_rows_needed_for_a_difference_give_the_planned_power():
    assert power_of_test("f1", 0.02, runs=600)[1] == pytest.approx(0.8, abs=0.06)
