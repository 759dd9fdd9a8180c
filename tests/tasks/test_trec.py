import gzip
import io
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fmeasure as fm
from fmeasure.files.database import Database
from fmeasure.files.fields import Text
from fmeasure.inputs import packed_text
from fmeasure.tasks.retrieval import trec

QRELS = "1 0 café 1\n1 0 b#2 1\n1 0 c 0\n2 0 d 2\n"
RUN = "1 Q0 c 1 2.5 tag\n2 Q0 d 1 -1e-3 tag\n1 Q0 café 2 1.5 tag\n1 Q0 b#2 3 .5 tag\n"
MAP = ((1 / 2 + 2 / 3) / 2 + 1) / 2


@pytest.fixture
def score(tmp_path):
    def evaluate(qrels=QRELS, run=RUN, suffix="", **options):
        paths = [tmp_path / f"{name}{suffix}" for name in ("qrels", "run")]
        for path, text in zip(paths, (qrels, run), strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return fm.evaluate(data=fm.Files(*paths, **options), task="retrieval")["average_precision"].value

    return evaluate


@pytest.mark.parametrize("suffix", ["", ".tsv"])
@pytest.mark.parametrize(
    "saved",
    [
        str,
        str.strip,
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", " \t "),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \n\n  "),
        lambda text: text.replace("\n", " # a remark\n"),
        lambda text: "# query, document\n" + text.replace("\n", "\n#\n"),
        lambda text: "\ufeff" + text.replace("\n2", "\n\ufeff2"),
        lambda text: text.replace("0 café 1", "0 cafe\u0301 1"),
        lambda text: text.replace("tag", "tag and more words"),
        lambda text: text.replace("Q0 café", '"Q0" "café"').replace("2 0 d 2", '"2" "0" "d" "2"'),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_files_as_people_save_them(score, saved, suffix):
    assert score(saved(QRELS), saved(RUN), suffix) == pytest.approx(MAP)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(score, encoding):
    with pytest.raises(fm.InputError, match=r"(?s)line 1 is not UTF-8.*encoding"):
        score(QRELS.encode(encoding))
    assert score(QRELS.encode(encoding), RUN.encode(encoding), encoding=encoding) == pytest.approx(MAP)


def test_paths_standard_input_shards_and_dicts_mix(tmp_path, monkeypatch):
    (qrels := tmp_path / "qrels").write_text(QRELS, "utf-8")
    (shards := tmp_path / "run").mkdir()
    for number, line in enumerate(RUN.splitlines()):
        (shards / str(number)).write_text(line, "utf-8")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(RUN.encode())))
    for truth, run in ((qrels, "-"), (str(qrels), shards), ({"1": ["café", "b#2"], "2": ["d"]}, shards)):
        assert fm.evaluate(truth, y_score=run, task="retrieval")["average_precision"].value == pytest.approx(
            MAP
        )
    (shards / "2").write_text("\n1 Q0 c 9 0 tag")
    with pytest.raises(fm.InputError, match=r"run.2, line 2: .*from .*run.0, line 1"):
        fm.evaluate(qrels, y_score=shards, task="retrieval")


def test_several_runs_are_models(tmp_path):
    texts = {"qrels": QRELS, "old": RUN, "new": RUN.replace("2.5", "0")}
    for name, text in texts.items():
        (tmp_path / name).write_text(text, "utf-8")
    files = fm.Files(*(tmp_path / name for name in texts))
    result = fm.compare(data=files, task="retrieval", measure="average_precision")
    assert result["new"].difference.value == pytest.approx(1 - MAP)


@pytest.mark.parametrize(
    ("qrels", "run", "words"),
    [
        (RUN, QRELS, r"(?s)qrels, line 1 is a line of a run.*swapped"),
        (QRELS, QRELS, r"(?s)run, line 1 is a line of judgements.*swapped"),
        (QRELS, RUN + "\r\n1 Q0 c 7 0 tag", r'run, line 6: the list for query "1" repeats "c".*line 1'),
        (QRELS + "2 0 d 2\n", RUN, 'qrels, line 5: the list for query "2" repeats "d"'),
        (QRELS, RUN.replace("1.5", "nan"), 'run, line 3: the score is "nan"'),
        (QRELS, RUN.replace("1.5", "1,5"), 'run, line 3: the score is "1,5"'),
        (QRELS.replace("d 2", "d yes"), RUN, 'qrels, line 4: the relevance is "yes"'),
        (QRELS.replace("d 2", "d inf"), RUN, "not a finite number"),
        (QRELS, RUN[:-5], "run, line 4 has 5 fields, not 6"),
        (QRELS.replace("c 0", "c 7 0"), RUN, "qrels, line 3 has 5 fields, not 4"),
        (QRELS, RUN.replace("café", "my café"), "run, line 3 has 7 fields"),
        (QRELS, RUN.replace("tag\n2", "tag2"), "run, line 1 has 11 fields"),
        (QRELS, RUN.replace("tag\n2", "tag 2"), "run, line 1 has 12 fields"),
        (QRELS, RUN.replace("café", "x" * 5000), "line 3 has an id that is longer than the limit"),
        (QRELS, "", "run has no run lines"),
        ("# nothing\n", RUN, "qrels has no qrels lines"),
        (QRELS, "3 Q0 d 1 1 tag", "shares no query"),
    ],
)
def test_faults_name_file_line_and_value(score, qrels, run, words):
    with pytest.raises(fm.InputError, match=words):
        score(qrels, run)


def test_a_faulty_line_does_not_make_a_table_of_a_trec_file(score):
    with pytest.raises(fm.InputError, match=r"run\.tsv, line 1 has 2 fields"):
        score(QRELS, "My run\n" + RUN, ".tsv")


def test_one_trec_file_is_not_enough(tmp_path):
    (tmp_path / "run").write_text(RUN, "utf-8")
    with pytest.raises(fm.InputError, match="Pass the TREC qrels file, and then each run"):
        fm.evaluate(data=tmp_path / "run", task="retrieval")


def test_documents_with_one_hash_are_told_apart(score, monkeypatch):
    monkeypatch.setattr("fmeasure.tasks.retrieval.listing._pairs", lambda query, hashes: hashes * 0)
    assert score() == pytest.approx(MAP)


ids = st.text("ab1é#-", min_size=1, max_size=20).filter(lambda text: text[0] != "#")
gaps, ends = (
    st.text(" \t", min_size=1, max_size=2),
    st.sampled_from(["\n", "\r\n", "\r", " \n\n", "\n# no\n"]),
)
rows = st.dictionaries(
    st.tuples(st.sampled_from(["1", "2", "a-long-query-1", "a-long-query-2"]), ids),
    st.tuples(st.floats(allow_nan=False), gaps, ends),
    min_size=1,
)


@given(rows=rows, piece=st.integers(1, 200))
def test_a_run_reads_back_as_written_however_it_is_cut(tmp_path, monkeypatch, rows, piece):
    monkeypatch.setattr(trec, "_PIECE", piece)
    monkeypatch.setattr(packed_text, "_BLOCK", 3)
    text = "".join(gap.join([q, "Q0", d, "0", repr(v), "t"]) + end for (q, d), (v, gap, end) in rows.items())
    (tmp_path / "run").write_bytes(text.encode())
    run = trec.TrecFile(Text.read(Database(), tmp_path / "run", None)).run(None, "y_score")
    found = {
        (q, d): v for q, scores in zip(run.queries, run.mappings(), strict=True) for d, v in scores.items()
    }
    assert found == {key: value for key, (value, _, _) in rows.items()}


damage = st.lists(
    st.tuples(
        st.integers(0, 70),
        st.integers(0, 8),
        st.binary(max_size=3) | st.text(" \n\t#,.-e01{").map(str.encode),
    ),
    max_size=3,
)


def damaged(text, edits):
    data = text.encode()
    for at, size, new in edits:
        data = data[:at] + new + data[at + size :]
    return data


@settings(max_examples=200)
@given(qrels=damage, run=damage)
def test_damaged_files_give_a_share_or_an_input_error(score, qrels, run):
    try:
        value = score(damaged(QRELS, qrels), damaged(RUN, run))
    except fm.InputError:
        return
    assert 0 <= value <= 1
