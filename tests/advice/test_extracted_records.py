"""Records, values and scored items: the same data gives the same number, and each refusal leads to it."""

import pytest

import fmeasure as fm


def test_a_point_sends_its_confusions_to_evaluate():
    true = [[(0, 3, "PER"), (5, 8, "LOC")]] * 20
    found = [[(0, 3, "PER", 0.9), (5, 8, "PER", 0.9)]] * 20
    point = fm.choose_threshold(true, found, task="spans")
    for report in (point.tuned, point.held_out):
        assert (report.to_dict()["confusions"], report.to_dict()["errors"]) == ([], {})
        assert "Errors:" not in str(report)
        with pytest.raises(fm.InputError, match="pass the operating point to evaluate as threshold="):
            _ = report.confusion
    assert fm.evaluate(true, found, task="spans", threshold=point).confusion["LOC", "PER"] == 20
