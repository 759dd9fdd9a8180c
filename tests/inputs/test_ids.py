"""An id has one spelling, in Python and in SQL."""

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fmeasure import InputError
from fmeasure.arrays.column import Column
from fmeasure.inputs.ids import first_repeat, id_sql, id_text, pair_by_id

TEXTS = st.text(" \t\n\xa0\ufeff07.-aA\u030a\u00c5", max_size=5)


@given(st.lists(TEXTS, min_size=10, max_size=30))
def test_python_and_sql_agree(texts):
    found = duckdb.execute(f"SELECT {id_sql('text')} FROM unnest(?) AS t(text)", [texts]).fetchall()
    assert [spelling for (spelling,) in found] == list(map(id_text, texts))


@given(st.lists(TEXTS, min_size=1, max_size=6))
def test_a_repeat_is_two_ids_of_one_spelling(texts):
    spellings = list(filter(None, map(id_text, texts)))
    assert (first_repeat(Column(texts, "ids")) is None) == (len(set(spellings)) == len(spellings))


@pytest.mark.parametrize(
    ("other", "message"),
    [([1], "1 missing id"), ([1, 2, 3], "1 extra id"), ([1, "1.0"], "repeats"), ([1, None], "is empty")],
)
def test_ids_that_cannot_be_paired(other, message):
    with pytest.raises(InputError, match=message):
        pair_by_id(Column([1, 2], "id"), Column(other, "id"), ["gold", "run"])
