"""Among lists in brackets, a CSV cell without a list is missing. Among separated names it has no labels."""

import pytest

import fmeasure as fm


@pytest.mark.parametrize("cell", ["", "null", "None", "nan", "NA"])
def test_a_cell_without_brackets_is_missing(cell, tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text(f"label,pred\n['a'],['a']\n{cell},['b']\n['b'],['b']\n[],[]\n")
    with pytest.raises(fm.InputError, match="line 3"):
        fm.evaluate(data=path, task="multilabel")
    report = fm.evaluate(data=path, task="multilabel", missing="drop")
    assert (report.rows, report.classes, report["micro_precision"].value) == (3, ("a", "b"), 1)


def test_among_separated_names_an_empty_cell_has_no_labels(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("label,pred\na;b,a;b\n,b\n")
    report = fm.evaluate(data=path, task="multilabel")
    assert (report.rows, report["micro_precision"].value) == (2, 2 / 3)
