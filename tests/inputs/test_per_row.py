import pandas as pd
import pytest

import fmeasure as fm

TRUE = {"a": ["x"], "b": ["y"], "c": ["z"]}
PRED = {"c": ["x"], "b": ["x"], "a": ["x"]}
WEIGHT = {"c": 1, "b": 3, "a": 6}
GROUP = {"c": "new", "b": "new", "a": "old"}

pytestmark = pytest.mark.parametrize("task", ["sets", "retrieval"])


@pytest.mark.parametrize("form", [dict, pd.Series, lambda values: [values[key] for key in TRUE]])
def test_weights_and_groups_meet_their_units_by_id(task, form):
    report = fm.evaluate(TRUE, PRED, task=task, sample_weight=form(WEIGHT), by=form(GROUP))
    assert report["recall"].value == pytest.approx(0.6)
    assert {name: group["recall"].value for name, group in report.groups.items()} == {"new": 0, "old": 1}


@pytest.mark.parametrize("form", [dict, pd.DataFrame, lambda columns: list(columns.values())])
def test_several_groupings(task, form):
    report = fm.evaluate(TRUE, PRED, task=task, by=form({"age": GROUP, "size": WEIGHT}))
    assert [name for name, group in report.groups.items() if group["recall"].value] == [("old", 6)]


def test_a_value_is_needed_for_every_id(task):
    with pytest.raises(fm.InputError, match=r'no value for the .* "c"'):
        fm.evaluate(TRUE, PRED, task=task, cluster=pd.Series({"b": 1, "a": 2, "d": 2}))
