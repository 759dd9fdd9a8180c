"""Lists of texts are numbered alike by the compiled loop and by look-ups."""

import datetime
import enum

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import fmeasure as fm
from fmeasure.kernels.cutover import forced
from fmeasure.kernels.text_lists import numbered_texts


def read_back(rows):
    with forced(True):
        found = numbered_texts(rows)
    return found and (found[0].tolist(), [found[2][code] for code in found[1]], len(found[2]))


def expected(rows):
    items = [item for row in rows for item in row]
    return list(map(len, rows)), items, len(set(items))


TEXTS = st.text("a\0", max_size=31) | st.text(st.characters(codec="utf-8"), max_size=7)


@given(st.lists(st.lists(TEXTS, max_size=20) | st.sets(TEXTS) | st.tuples(TEXTS), min_size=1))
def test_texts_come_back_as_they_were(rows):
    assert read_back(rows) == expected(rows)


def test_long_lists_and_texts_that_differ_in_one_byte():
    alike = ["a" * place + "b" + "a" * (30 - place) for place in range(31)]
    rows = [alike * 3000, [], [str(number) for number in range(16_000)], *[["a"]] * 70_000]
    assert read_back(rows) == expected(rows)


Colour = enum.Enum("Colour", {"RED": "red"})
ODD_ITEMS = [1, None, 0.5, b"a", ["a"], "a" * 32, "\ud800", datetime.date(2024, 2, 29), Colour.RED, object()]


@pytest.mark.parametrize("row", [*([item] for item in ODD_ITEMS), None, "ab", {"a": "b"}, np.array(["a"])])
def test_anything_else_is_left_to_python(row):
    assert read_back([["a"], row, ["b"]]) is None


def test_too_many_texts_are_left_to_python():
    assert read_back([[str(number) for number in range(20_000)]]) is None


@pytest.mark.parametrize("width", [3, 32, 33, 300])
@pytest.mark.parametrize("spell", [int, "label {}".format, "a name of more than thirty-one bytes: {}".format])
@pytest.mark.parametrize("box", [list, set])
def test_lists_of_labels_score_as_in_scikit_learn(both_paths, width, spell, box):
    rng = np.random.default_rng(0)
    true, pred = (
        [box(map(spell, rng.integers(0, width, size))) for size in [*rng.integers(0, 5, 1500), 0]]
        for _ in range(2)
    )
    binarizer = MultiLabelBinarizer().fit(true + pred)
    for average in ("macro", "micro"):
        right = f1_score(binarizer.transform(true), binarizer.transform(pred), average=average)
        assert fm.evaluate(true, pred, task="multilabel")[f"{average}_f1"].value == pytest.approx(right)
        assert fm.f1_score(true, pred, average=average) == pytest.approx(right)
