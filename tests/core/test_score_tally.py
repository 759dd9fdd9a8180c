import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fmeasure.core.score_tally import ScoreTally

pytestmark = pytest.mark.usefixtures("both_paths")

SCORES = st.sampled_from([-np.inf, -1.5, -0.0, 0.0, 0.25, 7.0, np.inf])
ROWS = st.lists(st.tuples(st.booleans(), SCORES, st.integers(0, 3)), max_size=20)


def columns(rows):
    positives, scores, weight = np.array(rows, dtype=np.float64).reshape(-1, 3).T
    return positives == 1, scores, weight.astype(np.int64)


def parts(tally):
    return [part.tolist() for part in (tally.scores, tally.positive, tally.negative)]


@given(ROWS)
def test_counts_are_those_of_each_threshold(rows):
    positives, scores, weight = columns(rows)
    tally = ScoreTally.of(positives, scores, weight)
    assert tally.scores.tolist() == sorted(set(scores[weight > 0]), reverse=True)
    for threshold, *counts in zip(tally.scores, *tally.counts(), strict=True):
        flagged = scores >= threshold
        cells = flagged & positives, flagged & ~positives, ~flagged & positives, ~flagged & ~positives
        assert counts == [weight[cell].sum() for cell in cells]


@given(ROWS)
def test_whole_weights_equal_repeated_rows(rows):
    positives, scores, weight = columns(rows)
    repeated = ScoreTally.of(positives.repeat(weight), scores.repeat(weight))
    assert parts(repeated) == parts(ScoreTally.of(positives, scores, weight))


@given(ROWS, st.booleans())
def test_each_row_is_placed_on_its_score(rows, weighted):
    positives, scores, weight = columns(rows)
    tally, place = ScoreTally.placed(positives, scores, weight if weighted else None)
    assert parts(tally) == parts(ScoreTally.of(positives, scores, weight if weighted else None))
    counts = weight > 0 if weighted else slice(None)
    assert tally.scores[place[counts]].tolist() == scores[counts].tolist()
    assert ((place >= 0) & (place < max(len(tally), 1))).all()


def test_types_follow_the_input():
    positives, scores = np.array([True, False]), np.array([0.1, 0.7], np.float32)
    plain, weighted = ScoreTally.of(positives, scores), ScoreTally.of(positives, scores, scores)
    assert (plain.scores.dtype, plain.positive.dtype) == (np.float32, np.int64)
    assert weighted.positive.dtype == np.float64


@pytest.mark.parametrize("rows", [3, 10_000])
def test_a_tally_keeps_nothing_of_its_input_and_pickles(rows):
    positives, scores = np.ones(rows, bool), np.arange(rows, 0.0, -1)
    tally = ScoreTally.of(positives, scores)
    positives[:], scores[:] = False, 0
    assert parts(pickle.loads(pickle.dumps(tally))) == [list(range(rows, 0, -1)), [1] * rows, [0] * rows]
