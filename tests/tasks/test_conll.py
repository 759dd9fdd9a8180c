import gzip
import io
import json
import re
import tempfile
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import fmeasure as fm

MERGED = """-DOCSTART- O O

Ann B-PER B-PER
Lee I-PER I-PER
# O O
Zürich B-LOC B-PER

-DOCSTART- O O

#tag B-LOC B-LOC
" O B-LOC

# O O
Oslo B-LOC O
"""
COUNTS = (2, 2, 2)


def columns(text, *places):
    return "\n".join(line and " ".join(line.split()[p] for p in places) for line in text.split("\n"))


def files(folder, *texts, **options):
    paths = [Path(folder) / f"{name}.txt" for name in "abc"[: len(texts)]]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return fm.Files(*paths, **options)


def counts(report):
    return tuple(report[name].value for name in ("tp", "fp", "fn"))


GOLD, RUN, TAGS = columns(MERGED, 0, 1), columns(MERGED, 0, 2), columns(MERGED, 2)
UNMARKED = RUN.replace("-DOCSTART- O\n\n", "")

SAME = {
    "clean": [MERGED],
    "chunk column": ["\n".join(line.replace(" ", " NNP B-NP ", 1) for line in MERGED.split("\n"))],
    "tabs": [MERGED.replace(" ", "\t")],
    "aligned": [MERGED.replace(" ", "   ").replace("\n", " \n")],
    "bom and crlf": ["\ufeff" + MERGED.replace("\n", "\r\n")],
    "cr": [MERGED.replace("\n", "\r")],
    "more empty lines": ["\n" + MERGED.replace("\n\n", "\n \n\n")[:-1]],
    "gzip": [gzip.compress(MERGED.encode())],
    "lower-case marks": [MERGED.replace("DOCSTART", "docstart")],
    "bare marks": [MERGED.replace("-DOCSTART- O O\n\n", "-DOCSTART-\n")],
    "wide marks": [MERGED.replace("-DOCSTART- O O", "-DOCSTART- -X- -X- O")],
    "placeholder marks": [MERGED.replace("-DOCSTART- O O", "-DOCSTART- -X- -X-")],
    "comments": [
        "# two words\n#\n" + MERGED.replace("\n\n#tag", "\n\n#begin\n# text = an O\n#tag") + "\n# end"
    ],
    "spaces in tokens": [MERGED.replace(" ", "\t").replace("Lee", "van Lee").replace('"', " ")],
    "header": [("token gold pred\n" + MERGED).replace(" ", "\t")],
    "header in another order": ["word pred_tag true_tag\n" + columns(MERGED, 0, 2, 1)],
    "header and a last column that is no tag": ["token gold pred p\n" + columns(MERGED, 0, 1, 2, 0)],
    "headers in two files": ["Token Label\n" + GOLD, "prediction\n" + TAGS],
    "header for each document": [MERGED.replace("-DOCSTART-", "token gold pred\n-DOCSTART-")],
    "quoted": [re.sub(r'([^\s"]+)', r'"\1"', "token gold pred\n" + MERGED).replace(" ", "\t")],
    "joined files": [MERGED.replace("-DOCSTART-", "\ufeff-DOCSTART-")],
    "byte-order mark as a token": [MERGED.replace("Lee", "\ufeff")],
    "two files": [GOLD, RUN],
    "tags only": [GOLD, TAGS],
    "tags only in both": [columns(GOLD, 0, 1), columns(UNMARKED, 1)],
    "marks in the truth only": [GOLD, UNMARKED],
    "marks in the prediction only": [GOLD.replace("-DOCSTART- O\n\n", ""), RUN],
    "decomposed accents": [GOLD, RUN.replace("ü", "u\u0308")],
}


@pytest.mark.parametrize("name", SAME)
def test_one_corpus_as_people_save_it(tmp_path, name):
    report = fm.evaluate(data=files(tmp_path, *SAME[name]), task="entities")
    assert (counts(report), report.rows, report.evidence.facts["tokens"]) == (COUNTS, 3, 10)
    assert len(set(report.evidence.units.cluster.codes)) == 2


def test_encoding_standard_input_and_shards(tmp_path, monkeypatch):
    assert (
        counts(fm.evaluate(data=files(tmp_path, MERGED.encode("cp1252"), encoding="cp1252"), task="entities"))
        == COUNTS
    )
    for text in (MERGED, json.dumps([{"y_true": ["B-A", "B-A"], "y_pred": ["B-A", "B-B"]}] * 2)):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        assert counts(fm.evaluate(data="-", task="entities")) == COUNTS
    files(tmp_path, "x B-A B-A", "y I-A I-A")
    assert counts(fm.evaluate(data=tmp_path, task="entities")) == (2, 0, 0)
    files(tmp_path, "x B-A B-A\n", "y O O\nz O oops")
    with pytest.raises(fm.InputError, match=r"b.txt, line 2"):
        fm.evaluate(data=tmp_path, task="entities")


def test_an_entity_predicted_on_a_mark_counts_as_it_does_in_conlleval(tmp_path):
    assert counts(fm.evaluate(data=files(tmp_path, GOLD, "B-ORG" + TAGS[1:]), task="entities")) == (2, 3, 2)


def test_columns_by_number(tmp_path):
    data = files(tmp_path, "a B-A O en\nb B-A B-A en\n\nc O B-A fr\n")
    report = fm.evaluate(2, "-2", data=data, by=4, task="entities")
    assert (counts(report.groups["en"]), counts(report.groups["fr"])) == ((1, 0, 1), (0, 1, 0))
    with pytest.raises(fm.InputError, match="4 columns"):
        fm.evaluate(2, 5, data=data, task="entities")
    with pytest.raises(fm.InputError, match='line 1: column 4 holds "en", which is not a number'):
        fm.evaluate(2, 3, data=data, sample_weight=4, task="entities")


def test_columns_by_name(tmp_path):
    data = files(tmp_path, "word gold old new lang\na B-A O B-A en\nb B-A B-A B-A en\n\nc O B-A O fr\n")
    report = fm.evaluate("gold", "old", data=data, by="lang", task="entities")
    assert (counts(report.groups["en"]), counts(report.groups["fr"])) == ((1, 0, 1), (0, 1, 0))
    assert fm.compare(y_pred=["old", "new"], data=data, task="entities")["new"].difference.value == 0.5
    with pytest.raises(fm.InputError, match='no column "newer"'):
        fm.evaluate("gold", "newer", data=data, task="entities")


@pytest.mark.parametrize(
    "text",
    ["token gold pred\nAnn PER PER\n", '"Ann" "PER" "PER"\n"is" "O" "O"\n', "gold TAG TAG\nis O O\n"],
)
def test_headers_and_quotes_are_not_taken_for_types_without_a_prefix(tmp_path, text):
    assert counts(fm.evaluate(data=files(tmp_path, text), task=fm.Entities("IO"))) == (1, 0, 0)


def test_a_header_over_a_row_for_each_sentence(tmp_path):
    data = files(tmp_path, "token\tgold\tpred\nHi\tO\tO\nYes\tO\tO\nAnn Lee\tB-A I-A\tB-A O\n")
    assert counts(fm.evaluate(data=data, task="entities")) == (0, 1, 1)


def test_several_models(tmp_path):
    perfect = columns(MERGED, 0, 1, 1)
    for texts, options in (
        ([GOLD, TAGS, GOLD], {}),
        ([MERGED, perfect], {"shared_truth": True}),
        ([columns(MERGED, 0, 1, 2, 1)], {}),
    ):
        result = fm.compare(data=files(tmp_path, *texts, **options), task="entities")
        name = "column 4" if len(texts) == 1 else "abc"[len(texts) - 1]
        assert result[name].difference.value == 0.5
    with pytest.raises(fm.InputError, match=r"disagree on the truth.*line 6"):
        fm.compare(data=files(tmp_path, MERGED, columns(MERGED, 0, 2, 2), shared_truth=True), task="entities")


def test_errors_show_the_words(tmp_path):
    found = fm.errors(data=files(tmp_path, GOLD, TAGS.replace("I-PER", "O")), task="entities")
    assert (found["true_text"], found["pred_text"]) == (
        ["Ann Lee", "Zürich", None, "Oslo"],
        ["Ann", "Zürich", '"', None],
    )


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([""], "no tokens"),
        (["# only a comment\n-DOCSTART- O O\n"], "no tokens"),
        ([MERGED.replace("Lee I-PER", "Lee")], "a.txt, line 4 has 2 fields, not 3"),
        ([MERGED.replace("I-PER I-PER", "I-PER PER")], 'line 4: column 3 holds "PER"'),
        ([MERGED.replace("#tag B-LOC B-LOC", "#tag B-LOC LOC")], 'line 10: column 3 holds "LOC"'),
        (["My best run\n" + MERGED], "line 1"),
        (["token gold pred\n" + MERGED.replace("I-PER I-PER", "I-PER PER")], 'line 5: pred holds "PER"'),
        (["token pos gold pred\n" + MERGED], "names 4 columns, but its lines have 3"),
        (["sentence\ttoken\tgold\tpred\n1\ta\tI-A\tI-A\n2\tb\tI-A\tO\n"], "sentences are unknown"),
        ([GOLD], 'line 3: column 1 holds "Ann"'),
        ([columns(MERGED, 0, 1, 2, 2)], "columns 2 and 3, so either may be the truth"),
        ([TAGS], "no column of true tags"),
        ([MERGED.encode("cp1252")], "line 6 is not UTF-8"),
        (["a O " + "x" * 20_000], "limit of 10,000 bytes"),
        (
            [GOLD, RUN.replace("Zürich", "Züricc")],
            r'line 6 has the token "Zürich", but .*b.txt, line 6 has "Züricc"',
        ),
        ([GOLD, UNMARKED.replace("Lee I-PER\n", "")], r'line 4 has the token "Lee", but .*line 2 has "#"'),
        ([GOLD, TAGS.replace("I-PER\n", "I-PER\n\n")], r"b.txt, line 6 starts a sentence"),
        ([GOLD, RUN.replace("Oslo O\n", "")], r"has 8 tokens, but .* has 7"),
        ([GOLD, RUN + "more O\n"], r"has 8 tokens, but .* has 9"),
        ([GOLD, TAGS + "O\n"], "same sentences and tokens"),
        ([GOLD, TAGS[:-2]], "same sentences and tokens"),
    ],
)
def test_refusals(tmp_path, texts, message):
    with pytest.raises(fm.InputError, match=message):
        fm.evaluate(data=files(tmp_path, *texts), task="entities")


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.jsonl", "t.parquet"])
def test_tables_with_list_cells(tmp_path, name):
    frame, path = (
        pd.DataFrame({"gold": [["B-A", "I-A"], ["O"]], "pred": [["B-A", "I-A"], ["B-A"]]}),
        tmp_path / name,
    )
    if name.endswith("sv"):
        frame.to_csv(path, sep="," if name == "t.csv" else "\t")
    else:
        frame.to_parquet(path) if name == "t.parquet" else frame.to_json(path, orient="records", lines=True)
    assert (
        counts(fm.evaluate(data=path, task="entities"))
        == counts(fm.evaluate(data=frame, task="entities"))
        == (1, 1, 0)
    )


def test_errors_show_the_words_of_a_table(tmp_path):
    frame = pd.DataFrame(
        {
            "tokens": [["x"], ["in", "New", "York"], ["one", "short"]],
            "gold": [["B-A"], ["O", "B-A", "I-A"], ["O", "O", "B-A"]],
            "pred": [None, ["O", "B-A", "O"], ["O", "O", "O"]],
        }
    )
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    frame.to_parquet(tmp_path / "t.parquet")
    for data in (frame, tmp_path / "t.jsonl", tmp_path / "t.parquet"):
        found = fm.errors(data=data, task="entities", missing="drop")
        assert (found["true_text"], found["pred_text"]) == (["New York", None], ["New", None])


def test_list_cells_of_ids_that_are_empty_or_missing(tmp_path):
    rows = [([1, 2], [1, 2]), ([], []), ([0, 1], None), ([1], [7])]
    lines = [json.dumps({"gold": true, "pred": pred}) for true, pred in rows]
    task, path = fm.Entities(id2label=["O", "B-A", "I-A"]), tmp_path / "t.jsonl"
    path.write_text("\n".join(lines[:3]))
    assert counts(fm.evaluate(data=path, task=task, missing="miss")) == (1, 0, 1)
    with pytest.raises(fm.InputError, match='line 3: column "pred" is missing'):
        fm.evaluate(data=path, task=task)
    path.write_text("\n".join(lines[:2] + lines[3:]))
    with pytest.raises(fm.InputError, match=r"line 3, token 0: .* holds 7, an id without a tag"):
        fm.evaluate(data=path, task=task)


TAG = st.sampled_from(["O", "B-A", "I-A", "S-A", "B-LONG_NAME_1", "I-LONG_NAME_1", "I-LONG_NAME_2", "B-é"])
WORD = st.text("#aO-'é\u00a0\u2028", min_size=1, max_size=10)


@given(
    st.lists(st.lists(st.tuples(WORD, TAG, TAG), min_size=1, max_size=5), min_size=1, max_size=4),
    st.sampled_from([" ", "\t", "  "]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_file_gives_what_its_lists_give(sentences, gap, end):
    # A lone sentence whose every word is the tag O is the same text as lines of tags without words.
    assume(len(sentences) > 1 or any(word != "O" for word, *_ in sentences[0]))

    def text(*places):
        return (end * 2).join(
            end.join(gap.join(t[p] for p in places) for t in tokens) for tokens in sentences
        )

    expected = fm.evaluate(
        *([[t[p] for t in tokens] for tokens in sentences] for p in (1, 2)), task="entities"
    )
    for texts in ([text(0, 1, 2)], [text(0, 1), text(0, 2)], [text(0, 1), text(2)]):
        with tempfile.TemporaryDirectory() as folder:
            report = fm.evaluate(data=files(folder, *texts), task="entities")
        assert (report.rows, report.evidence.facts) == (expected.rows, expected.evidence.facts)
        assert report.confusion.records() == expected.confusion.records()


PIECE = st.sampled_from(
    [b"\n", b"\n\n", b" ", b"\t", b"#", b"# ", b"O", b"B-A", b"-DOCSTART-", b"w O\n"]
) | st.binary(max_size=2)


@st.composite
def damaged(draw):
    data = draw(st.sampled_from([MERGED, GOLD, RUN, TAGS, UNMARKED, ""])).encode()
    for _ in range(draw(st.integers(0, 4))):
        at = draw(st.integers(0, len(data)))
        data = data[:at] + draw(PIECE) + data[at + draw(st.sampled_from([0, 1, 5, 200])) :]
    return data


@given(st.lists(damaged(), min_size=1, max_size=3), st.sampled_from([None, "IO"]), st.booleans())
def test_any_bytes_are_scored_or_refused(texts, scheme, shared_truth):
    with tempfile.TemporaryDirectory() as folder, suppress(fm.InputError):
        data, task = files(folder, *texts, shared_truth=shared_truth), fm.Entities(scheme)
        if len(texts) > 2 or shared_truth:
            assert fm.compare(data=data, task=task).signature
        else:
            found = fm.errors(data=data, task=task)
            assert len(found.records()) == found.total
