"""Rows of units and of totals, which would be scored as examples."""

import pytest

ROWS = "".join(f"{n},{n % 3},{n % 2}\n" for n in range(12))
HEADER = "id,label,prediction\n"


@pytest.mark.parametrize("end", ["Total,12,6\n", "Grand total,12,6", "SUM,12,6\n,,\n\n"])
@pytest.mark.parametrize("options", [(), ("--task", "values", "--score", "label")])
def test_totals_are_refused(write, refusal, end, options):
    message = refusal("report", write("a.csv", HEADER + ROWS + end), *options)
    assert "line 14" in message
    assert "totals" in message


@pytest.mark.parametrize("start", [",-,-\n", "Number,True class,Predicted class\n", "---,---,---\n"])
def test_units_are_refused(write, refusal, start):
    message = refusal("report", write("a.csv", HEADER + start + ROWS))
    assert "line 2" in message
    assert "units" in message


@pytest.mark.parametrize(
    "text",
    [HEADER + "99,other,other\n" + ROWS, HEADER + ROWS + "total,2,1\n", HEADER + ROWS + "x,12,6\n"],
)
def test_examples_that_resemble_them_count(write, report, text):
    assert report(write("a.csv", text))["n"] == 13


def test_a_first_row_of_missing_values_can_be_dropped(write, report):
    assert report(write("a.csv", HEADER + "NA,NA,NA\n" + ROWS), "--missing", "drop")["accuracy"] == 4 / 12


def test_the_line_of_a_row_with_nothing_but_an_id(write, refusal):
    assert "line 14" in refusal("report", write("a.csv", HEADER + ROWS + "12,,\n"))
