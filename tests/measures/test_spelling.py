"""The parsers of measures and of requirements."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fmeasure import InputError, Measure
from fmeasure.measures.requirement import Requirement

numbers = st.floats(1e-9, 1e9) | st.integers(0, 1000).map(float)
measures = st.builds(
    Measure, st.just("f"), numbers, st.none() | numbers, label=st.none() | st.text()
) | st.builds(
    Measure, st.sampled_from(["recall", "roc_auc", "fp"]), average=st.sampled_from(["macro", "samples"])
)
pieces = [
    "f",
    "1",
    ".",
    "macro_",
    "recall",
    "[",
    "]",
    "@",
    "*",
    ".low",
    ".change",
    ">=",
    "<",
    " ",
    "e",
    "-",
    "%",
    "٣",
]


@given(measures)
def test_a_measure_prints_and_parses(measure):
    assert Measure.parse(str(measure)) == measure


@given(
    measures,
    st.sampled_from(["", "change", "gain"]),
    st.sampled_from(["value", "low", "high"]),
    st.sampled_from([">=", "<", "=="]),
)
def test_a_requirement_prints_and_parses(measure, change, bound, operator):
    requirement = Requirement(measure, change, bound, operator, -0.25)
    assert Requirement.parse(str(requirement)) == requirement


@given(st.text() | st.lists(st.sampled_from(pieces)).map("".join))
def test_any_text_parses_or_is_an_input_error(text):
    for parser in (Measure, Requirement):
        with suppress(InputError):
            assert parser.parse(str(parser.parse(text))) == parser.parse(text)


@pytest.mark.parametrize(
    ("text", "name"),
    [("TPR", "recall"), ("auc_pr", "average_precision"), ("F1.0", "f1"), ("macro_ppv", "macro_precision")],
)
def test_aliases(text, name):
    assert str(Measure.parse(text)) == name


@pytest.mark.parametrize(
    "text", ["f1", "f1 >=", "f1 => 1", "f1 = 1", "f1 >= nan", "f1 >= 0,9", "f1 >= 1e999", "f-1 > 0"]
)
def test_malformed_requirements(text):
    with pytest.raises(InputError):
        Requirement.parse(text)


@pytest.mark.parametrize("operator", [">=", "<=", ">", "<", "=="])
def test_an_undefined_value_meets_nothing(operator):
    assert not Requirement.parse(f"f1 {operator} 0.5").holds(np.nan)


def test_rounding_does_not_decide():
    assert Requirement.parse("f1 >= 0.8").holds(0.1 + 0.7)
    assert not Requirement.parse("f1 > 0.3").holds(0.1 + 0.2)
    assert not Requirement.parse("f1 >= 0.8").holds(0.8 - 1e-9)
