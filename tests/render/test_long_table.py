"""A user's column and a result's own column of the same name are both kept."""

import numpy as np
import pytest

import fmeasure as fm
from fmeasure.render.long_table import as_csv

TRUTH = np.arange(40) % 3 == 0
SCORES = (np.arange(40) * 7 % 10 + 4 * TRUTH) / 14
GROUPS = ["north", "south"] * 20

VERBS = {
    "evaluate": lambda by: fm.evaluate(TRUTH, y_score=SCORES, by=by),
    "compare": lambda by: fm.compare(TRUTH, {"a": SCORES > 0.3, "b": SCORES > 0.6}, by=by),
    "check": lambda by: fm.check(fm.evaluate(TRUTH, y_score=SCORES, by=by), "f1 >= 0.5"),
    "choose_threshold": lambda by: fm.choose_threshold(TRUTH, SCORES, by=by),
    "errors": lambda by: fm.errors(TRUTH, y_score=SCORES, by=by),
}


@pytest.mark.parametrize("verb", VERBS)
def test_a_grouping_column_never_replaces_one_of_the_result(verb):
    expected = VERBS[verb]({"region": GROUPS}).table()
    for name in expected.keys() - {"region"}:
        renamed = f"{name} (input)" if verb == "errors" else f"by_{name}"
        table = VERBS[verb]({name: GROUPS}).table()
        assert table == {renamed if key == "region" else key: cells for key, cells in expected.items()}


def test_a_renamed_column_does_not_replace_another_of_the_users():
    table = fm.evaluate(TRUTH, TRUTH, by={"value": GROUPS, "by_value": ["x"] * 40}).table()
    assert (table["by_by_value"][-1], table["by_value"][-1]) == ("south", "x")


def test_a_list_of_mistakes_keeps_columns_that_are_named_like_its_own():
    data = {"gold": [1, 0], "guess": [1, 1], "pred": ["a", "b"], "row": [7, 8], "row (input)": ["c", "d"]}
    (mistake,) = fm.errors("gold", "guess", data=data, by="pred")
    assert mistake == {
        "row": 1,
        "true": 0,
        "pred": 1,
        "pred (input)": "b",
        "row (input) (input)": 8,
        "row (input)": "d",
    }


@pytest.mark.parametrize("from_file", [False, True])
@pytest.mark.parametrize(
    "cell",
    ["-1.5", "-1-2", " =1", "@a", "\tb", "a\nb", "a;b", 'a"b', "\x1b[0m", "\x85", "", None, -2, "é: ü"],
)
def test_a_cell_is_written_alike_among_plain_cells_and_among_those_that_need_escaping(cell, from_file):
    plain, escaped = (as_csv({"x": [cell, other]}, from_file=from_file) for other in ("a", "=a"))
    assert plain.removesuffix("a\r\n") == escaped.removesuffix("'=a\r\n")
