import re
from decimal import Decimal

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fmeasure.files.database import Database
from fmeasure.files.fields import Lines, Text, numbers
from fmeasure.inputs.packed_text import Fields


@given(st.text(" \t\r\n#aé1", max_size=40))
def test_lines_are_split_as_python_splits_them(tmp_path, text):
    expected = [words for line in re.split("[\r\n]", text) if (words := line.split()) and words[0][0] != "#"]
    (tmp_path / "text").write_bytes(text.encode())
    lines = Lines.of(Text.read(Database(), tmp_path / "text", None).data).records()
    assert [lines.line(row) for row in range(len(lines.widths))] == expected


@given(
    st.lists(
        st.text("0123456789.-+e", max_size=26) | st.from_regex(r"-?[0-9]{0,12}\.?[0-9]{0,12}", fullmatch=True)
    )
)
def test_numbers_are_what_float_makes_of_them(texts):
    def read(text):
        try:
            return float(text)
        except ValueError:
            return np.nan

    np.testing.assert_array_equal(numbers(Fields.of(texts)), list(map(read, texts)))


def test_long_decimals_are_rounded_right_even_half_way_between_floats():
    values = np.random.default_rng(0).lognormal(1, 2, 20_000)
    halves = [
        (Decimal(a) + Decimal(b)) / 2 for a, b in zip(values, np.nextafter(values, np.inf), strict=True)
    ]
    texts = [*map(repr, values.tolist()), *(f"{half:f}"[:20] for half in halves), "9007199254740993"]
    assert numbers(Fields.of(texts)).tolist() == list(map(float, texts))


def test_only_c_spellings_are_numbers():
    assert np.isnan(numbers(Fields.of(["1_0", "\u0661", "1,5", "-", ".", "1-2", "0x1"]))).all()


@given(st.lists(st.text(st.characters(), max_size=30), min_size=1))
def test_a_hash_depends_on_its_text_alone(texts):
    fields = Fields.of(texts)
    assert fields.tolist() == texts
    assert fields.hashes().tolist() == [Fields.of([text]).hashes().item() for text in texts]


def test_similar_ids_get_different_hashes():
    texts = [f"{a:08d}{b:08d}" for a in range(300) for b in range(300)]
    assert len(set(Fields.of(texts).hashes().tolist())) == len(texts)
