"""A slice of the coverage study. `make coverage` runs all of it."""

from dataclasses import replace

import pytest

from studies.coverage import page
from studies.scenarios import CHECK, DEVELOPMENT
from studies.trials import Finding, run

SLICE = (
    "binary, 50 rows",
    "100 classes, 1,000 rows",
    "weights, binary, 300 rows",
    "10 clusters, binary",
    "costs, few misses",
    "scores, 50 rows",
    "entities, 100 sentences",
    "answers, 50 questions",
    "values, log-normal, 200 examples",
    "difference, binary, 300 rows",
    "null, few disagree",
    "null, binary, 500 rows",
    "held out, 100 rows",
    "sampled by truth, ratio 2,000",
    "sampled by band, 2% positive, strata",
)
RUNS = 400


@pytest.mark.parametrize("name", SLICE)
def test_intervals_cover_and_are_not_too_wide(name):
    (scenario,) = (each for each in DEVELOPMENT if each.name == name)
    for found in run(scenario, RUNS):
        # So few runs put a standard error of 1.1 points on a rate, and of 5% on a width.
        assert found.coverage >= 0.915, found
        assert found.withheld < 0.01, found
        assert not found.rejected > 0.07, found
        # Where about four rows disagree, the allowance for one more is much of the width.
        narrow = found.ample and found.measure != "uncertainty" and name != "null, few disagree"
        # With clusters, the allowance for one that is wrong throughout comes before width.
        assert not (narrow and found.width > (1.6 if found.clustered else 1.4)), found


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("drawn by truth, ratio 600", "precision"),
        ("values, very skewed, 100 examples", "mean"),
        ("values, log-normal, 15 clusters", "mean"),
        ("multilabel, 20 labels of 2 rows", "macro_f1"),
        ("spans, 30 documents", "average_precision"),
    ],
)
def test_intervals_cover_where_a_sample_shows_little_of_its_variance(name, measure):
    (scenario,) = (each for each in DEVELOPMENT if each.name == name)
    (found,) = run(replace(scenario, measures=measure), 2000)
    assert found.coverage >= 0.93, found


def test_the_page_lists_every_scenario_and_each_miss():
    results = {each: [Finding("f1", 0, 0.95, 1.1, rare=False, ample=True)] for each in (*CHECK, *DEVELOPMENT)}
    results[DEVELOPMENT[0]] = [Finding("f2", 0, 0.92, 1.1, rare=False, ample=True)]
    text = "\n".join(page(results, 2000))
    assert all(each.name in text for each in results)
    assert f"| {DEVELOPMENT[0].name} | `f2` | 92.0% | 1.10 | 0.0% |  | coverage |" in text
