"""A small slice of `studies.comparisons`. Its limits leave room for the chance of so few trials."""

from studies import comparisons


def test_equal_recipes_are_seldom_called_different():
    _, figures = next(comparisons.runs(40))
    assert figures["called different"] <= 0.15
    assert figures["mean covered"] >= 0.85


def test_the_winner_loses_its_optimism():
    _, figures = next(comparisons.leaderboard(15))
    assert abs(figures["error of winner"]) < 0.01 < figures["error uncorrected"]
    assert figures["best holds it"] >= 0.8


def test_unpaired_differences_cover():
    _, figures = next(comparisons.unpaired(60))
    assert figures["covered"] >= 0.87
