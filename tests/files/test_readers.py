"""NumPy files, whole JSON documents, other tools' text, compression, and the kinds that are only named."""

import bz2
import csv
import gzip
import json
import lzma
import os
import pickle
import signal
import sqlite3
import subprocess
import sys
import time
import zipfile

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics

import fmeasure as fm
from fmeasure.files import database

TRUE, PRED = [1, 0, 1, 1, 0, 0], [1, 0, 0, 1, 0, 0]
FRAME = pd.DataFrame({"label": TRUE, "pred": PRED})
CSV = FRAME.to_csv(index=False).encode()


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    with open(name, "wb") as file:
        file.write(content if isinstance(content, bytes) else content.encode())
    return name


def value(measure, *paths, header=True, **options):
    return fm.evaluate(data=fm.Files(*paths, header=header), **options)[measure].value


def refused(words, *paths, **options):
    with pytest.raises(fm.InputError, match=words):
        value("f1", *paths, **options)


class TestNumpy:
    @pytest.mark.parametrize("dtype", ["bool", "uint8", ">i4", "float16", "float64", "U3", "S3"])
    @pytest.mark.parametrize("shape", [(6,), (6, 1)])
    def test_labels_of_any_type(self, dtype, shape):
        np.save("t.npy", TRUE)
        np.save("p.npy", np.array(PRED).astype(dtype).reshape(shape))
        assert value("f1", "t.npy", "p.npy") == 0.8

    @pytest.mark.parametrize("order", ["C", "F"])
    def test_a_matrix_of_scores(self, order):
        random = np.random.default_rng(0)
        true, scores = random.integers(4, size=3000), random.dirichlet(np.ones(4), 3000).astype("f4", order)
        np.save("t.npy", true)
        np.save("p.npy", scores)
        np.savez_compressed("p.npz", y_test=true, probs=scores, classes=list("abcd"))
        expected = pytest.approx(metrics.f1_score(true, scores.argmax(1), average="macro"))
        assert value("macro_f1", "t.npy", "p.npy") == expected
        assert value("macro_f1", "p.npz") == expected

    def test_float32_scores_meet_a_threshold_in_their_own_precision(self):
        np.savez("p.npz", label=[1, 0], score=np.float32([0.7, 0.1]))
        assert value("recall", "p.npz", threshold=0.7) == 1

    @pytest.mark.parametrize("dtype", [bool, int, float])
    def test_matrices_of_labels(self, dtype):
        true, pred = np.random.default_rng(0).integers(2, size=(2, 50, 3)).astype(dtype)
        np.savez("p.npz", y_true=true, y_pred=pred)
        expected = metrics.f1_score(true, pred, average="macro")
        assert value("macro_f1", "p.npz", task="multilabel") == pytest.approx(expected)

    def test_masks_are_not_taken_for_labels(self):
        np.savez("p.npz", y_true=np.eye(3), y_pred=np.eye(3))
        refused("not a single label", "p.npz")
        np.save("p.npy", np.ones((2, 3, 3), int))
        refused('task="labels"', "p.npy", "p.npy")
        assert fm.evaluate(np.load("p.npy"), np.load("p.npy"), task="labels")["accuracy"].value == 1

    def test_many_text_ids_join_with_a_table(self):
        ids, labels = np.array([f"row{n}" for n in range(3000)]), np.arange(3000) % 3
        np.savez("p.npz", id=ids[::-1], pred=labels[::-1])
        pd.DataFrame({"id": ids, "label": labels}).to_csv("t.csv", index=False)
        assert value("accuracy", "t.csv", "p.npz") == 1

    def test_records_weights_groups_and_errors(self):
        np.save("p.npy", FRAME.assign(w=[1, 1, 2, 1, 1, 1], g=[0, 0, 0, 1, 1, 1]).to_records(index=False))
        assert value("recall", "p.npy", sample_weight="w", by="g") == 0.5
        assert len(fm.errors(data="p.npy")) == 1

    def test_unequal_lengths(self):
        np.savez("p.npz", y_true=TRUE, y_pred=PRED[:5])
        refused('"y_true" has 6 rows, but "y_pred" has 5', "p.npz")

    def test_objects_are_never_unpickled(self):
        class Marker:
            def __reduce__(self):
                return os.mkdir, ("unpickled",)

        np.save("p.npy", np.array([Marker()]))
        refused("pickled", "p.npy", "p.npy")
        refused("is a pickle", write("p.bin", pickle.dumps(Marker())))
        np.savez("p.npz", y_true=TRUE, y_pred=PRED, extra=np.array([Marker()] * 6))
        assert len(fm.errors(data="p.npz")) == 1
        assert not os.path.exists("unpickled")

    @pytest.mark.parametrize("keep", [7, 40, 140])
    def test_a_file_that_is_cut_off(self, keep):
        np.save("t.npy", TRUE)
        os.truncate("t.npy", keep)
        refused("cannot be read", "t.npy", "t.npy")


class TestJsonDocuments:
    @pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
    def test_every_layout_of_pandas(self, orient):
        assert value("f1", write("p.json", FRAME.to_json(orient=orient))) == 0.8

    def test_a_shuffled_frame_is_not_paired_by_position(self):
        paths = write("t.json", FRAME[["label"]].to_json()), write("p.json", FRAME[["pred"]][::-1].to_json())
        refused('ids="index"', *paths)
        assert value("f1", *paths, ids="index") == 0.8

    def test_rows_beside_a_list_of_classes_and_measures(self):
        rows = FRAME.to_dict("records")
        assert value("f1", write("p.json", {"labels": [0, 1], "run": {"f1": 0.1, "rows": rows}})) == 0.8
        refused('"dev", "test"', write("p.json", {"dev": rows, "test": rows}))

    def test_ids_with_scores_lists_and_spans(self):
        truth = write("t.json", {"a": 1, "b": 0, "c": 1})
        assert value("recall", truth, write("p.json", {"c": 0.2, "b": 0.1, "a": 0.9}), threshold=0.5) == 0.5
        lists = write("t.json", {"a": ["x"], "b": ["y"]}), write("p.json", {"b": ["y"], "a": ["x", "y"]})
        assert value("micro_f1", *lists, task="multilabel") == 0.8
        spans = (
            write("t.json", {"a": [[0, 2, "X"]], "b": [[0, 1, "X"]]}),
            write("p.json", {"b": [[0, 1, "X"]]}),
        )
        assert value("recall", *spans, task="spans") == 0.5

    def test_a_list_of_some_rows_is_not_the_table(self):
        row = {"true": 1, "pred": 0}
        assert value("f1", write("p.json", {"y_true": TRUE, "y_pred": PRED, "cases": [row]})) == 0.8
        refused("only some", write("p.json", {"accuracy": 0.8, "misclassified": [row]}))
        refused("only some", write("p.json", {"num_samples": 6, "samples": [row]}))

    def test_a_matrix_is_never_read_the_wrong_way_round(self):
        true, pred = np.random.default_rng(0).integers(2, size=(2, 9, 3))
        expected = pytest.approx(metrics.f1_score(true, pred, average="macro"))

        def files(keys, turn):
            sides = {"t.json": true, "p.json": pred}
            return [
                write(name, dict(zip(keys, turn(side).tolist(), strict=True))) for name, side in sides.items()
            ]

        assert value("macro_f1", *files("abc", np.transpose), task="multilabel") == expected
        assert value("macro_f1", *files("123456789", np.array), task="multilabel") == expected
        refused("ids or the names of labels", *files(["t1", "t2", "t3"], np.transpose), task="multilabel")
        for name, side in {"t.json": true, "p.json": pred}.items():
            write(name, {"id": list(range(9))} | dict(zip(["t1", "t2", "t3"], side.T.tolist(), strict=True)))
        assert value("macro_f1", "t.json", "p.json", task="multilabel") == expected

    def test_ids_with_a_score_for_each_class(self):
        truth = write("t.json", {"a": 1, "b": 0, "c": 1})
        scores = write("p.json", {"c": [0.6, 0.4], "b": [0.9, 0.1], "a": [0.2, 0.8]})
        assert value("recall", truth, scores, y_score="value") == 0.5

    def test_ids_must_match_and_stand_once(self):
        truth = write("t.json", {"a": 1, "b": 0})
        refused("1 missing id", truth, write("p.json", {"a": 1}))
        refused('"a" stands twice', truth, write("p.json", '{"a": 0, "b": 0, "a": 1}'))

    def test_nan_is_missing(self):
        path = write("p.json", '{"y_true": ["a", "b", "a"], "y_pred": ["a", "b", NaN]}')
        refused("missing", path)
        assert value("accuracy", path, missing="miss") == pytest.approx(2 / 3)


@pytest.mark.parametrize("save", ["to_csv", "to_parquet"])
@pytest.mark.parametrize("output", ["pred", "score"])
@pytest.mark.parametrize(
    ("ids", "repeat"),
    [
        ([3, 1, 2, 0, 5, 4], None),
        ([3, 1, 2, 0, 50, 2**63 - 1], None),
        ([2**63 - 1 - n for n in range(6)], None),
        (["3", "03", "2", "4", "5", "6"], None),
        ([1, 2, 2, 5, 5, 6], "2"),
        ([0, 1, 1, 1, 4, 5], "1"),
        ([2, -1, 2, 1, 3, 4], "2"),
        (["1", "2", "3", "4", "5", " 1.0"], "1"),
    ],
)
def test_numbered_ids_are_checked_for_repeats(save, output, ids, repeat):
    getattr(pd.DataFrame({"id": ids, "label": TRUE, output: PRED}), save)("table", index=False)
    if repeat:
        refused(f'repeats "{repeat}"', "table")
    else:
        assert value("f1", "table") == 0.8


@pytest.mark.parametrize("again", ["label,pred", "\ufefflabel,pred ", ' "label", "pred"'])
def test_a_repeated_header_is_no_row(again):
    refused("line 3 repeats the header", write("p.csv", f"label,pred\na,b\n{again}\nb,b\n"))


class TestListsOfFloatsInParquet:
    @staticmethod
    def saved(kind=None, **columns):
        pl.DataFrame(columns, schema_overrides={"score": kind or pl.List(pl.Float32)}).write_parquet("p")
        return "p"

    @pytest.mark.parametrize("kind", [pl.List(pl.Float32), pl.Array(pl.Float32, 2), pl.List(pl.Float64)])
    def test_scores_meet_a_threshold_in_their_own_precision(self, kind):
        path = self.saved(kind, label=[1, 0, 1], score=[[0.3, 0.7], [0.9, 0.1], [0.2, 0.8]])
        assert value("recall", path, threshold=0.7) == 1

    @pytest.mark.parametrize("odd", [None, [], [0.5], [0.2, 0.3, 0.5], [0.5, None], [0.5, float("nan")]])
    def test_a_row_of_another_shape(self, odd):
        refused("row 2", self.saved(label=[1, 0, 1], score=[[0.3, 0.7], odd, [0.2, 0.8]]))

    def test_a_missing_row_a_path_and_flags(self):
        path = self.saved(label=[0, 1, 1], score=[None, [0.3, 0.7], [0.6, 0.4]])
        assert value("recall", path, missing="drop") == 0.5
        assert value("recall", path, y_score="score.-1", missing="drop") == 0.5
        path = self.saved(label=[[1.0, 0.0], [1.0, 1.0]], score=[[0.9, 0.1], [0.6, 0.4]])
        assert value("micro_recall", path, task="multilabel") == pytest.approx(2 / 3)


class TestIndicatorColumns:
    @staticmethod
    def files(*predicted):
        rows = "".join(f"{n},{cells}\n" for n, cells in zip((3, 1, 2), predicted, strict=True))
        return write("t.csv", "id,a,b\n1,1,0\n2,0,1\n3,1,1\n"), write("p.csv", "id,a,b\n" + rows)

    @pytest.mark.parametrize("last", ["0,0", "0.0,0", "False,false", " 0,00"])
    def test_any_spelling_of_a_flag(self, last):
        assert value("micro_recall", *self.files("1,1", "1,0", last), task="multilabel") == 0.75

    @pytest.mark.parametrize(
        ("last", "words"),
        [("0,x", 'line 4: column "b" holds "x"'), ("01,", "line 4.*missing"), ("0,2", "line 4.*2")],
    )
    def test_other_cells_are_not_read_as_flags(self, last, words):
        refused(words, *self.files("1,1", "1,0", last), task="multilabel")


def test_a_bare_nan_among_many_json_columns():
    rows = [{"label": n} | {f"p_{k}": float(k == n) for k in range(300)} for n in range(300)]
    rows[7]["p_299"] = float("nan")
    path = write("p.jsonl", "\n".join(map(json.dumps, rows)))
    refused('line 8: column "p_299"', path, y_score="p_*")


class TestSpark:
    @pytest.mark.parametrize("clean_rows", [0, 20_000])
    def test_a_backslash_escapes_a_quote(self, clean_rows):
        odd = '"say \\"no\\", twice",1,1\nC:\\new,1,0\n"5\\"",0,0\n"back\\\\",1,1\n'
        assert value("f1", write("p.csv", "text,label,pred\n" + "plain,0,0\n" * clean_rows + odd)) == 0.8

    def test_an_escaped_quote_in_a_label(self):
        report = fm.evaluate(data=write("p.csv", 'label,pred\n"5\\"","5\\""\nb,b\n'))
        assert report['recall[5"]'].value == 1

    def test_a_backslash_before_a_closing_quote_is_text(self):
        assert value("f1", write("p.csv", 'path,label,pred\n"C:\\a\\",1,1\n"C:\\b\\",1,0\n')) == 2 / 3

    def test_json_shards_leave_out_nulls(self):
        for number, row in enumerate([{"label": "a"}, {"label": "a", "pred": "a"}, {"label": "b", "x": 1}]):
            write(f"out/part-0000{number}-c000.json", row)
        refused("missing", "out")
        assert value("accuracy", "out", missing="miss") == pytest.approx(1 / 3)

    def test_a_json_shard_of_one_row_keeps_its_lists(self):
        write("out/part-00000-c000.json", {"label": ["a", "b"], "pred": ["b", "a"]})
        assert value("micro_f1", "out", task="multilabel") == 1


class TestText:
    def test_fasttext_with_text_and_several_labels(self):
        gold = write("g.txt", "__label__a __label__b some text, here\n__label__b more_text\n")
        pred = write("p.txt", "__label__a 0.9\n__label__b 0.6 __label__a 0.3\n")
        assert value("micro_f1", gold, pred, task="multilabel") == pytest.approx(2 / 3)
        refused("multilabel", gold, pred)
        refused(
            "line 2.*missing",
            write("g.txt", "__label__a x\nno label\n__label__a\n"),
            write("p.txt", "__label__a\n" * 3),
        )

    def test_columns_parted_by_spaces(self):
        assert value("f1", write("p.txt", FRAME.to_string(index=False))) == 0.8
        assert value("f1", write("p.txt", FRAME.to_csv(sep=" ", index=False))) == 0.8

    def test_a_label_with_its_probability_is_no_class(self):
        paths = write("g.txt", "a\nb\na\n"), write("p.txt", "a 0.9\nb 0.8\nb 0.7\n")
        refused("y_pred", *paths, header=False)
        assert value("accuracy", *paths, header=False, y_pred="1") == pytest.approx(2 / 3)

    def test_spaces_within_labels(self):
        labels = "class 1\nclass 2\nclass 3\nclass 4\nclass 5\n"
        assert (
            value(
                "accuracy",
                write("g.txt", "true label\n" + labels),
                write("p.txt", "predicted label\n" + labels),
            )
            == 1
        )

    def test_score_columns_without_a_header_are_positions(self):
        paths = write("g.txt", "1\n2\n1\n"), write("p.txt", "0.1\t0.8\t0.1\n0.1\t0.2\t0.7\n0.2\t0.7\t0.1\n")
        assert value("accuracy", *paths, header=False, y_score="*") == 1

    def test_conlleval_boundaries(self):
        path = write("p.txt", "a B-X B-X\n-X- O O\nb I-X B-X\n-X- B-Y O\n")
        report = fm.evaluate(data=path, task="entities")
        assert (report["tp"].value, report["f1"].value) == (2, 1)

    def test_a_sentence_a_line_beside_a_conll_file(self):
        gold = write("g.txt", "Oslo B-LOC\nis O\n\nBob B-PER\nleft O\n")
        assert value("recall", gold, write("p.txt", "B-LOC O\nO O\n"), task="entities") == 0.5
        refused("same sentences", gold, write("p.txt", "B-LOC O O\nO\n"), task="entities")

    def test_brat_lacks_a_document_or_has_a_broken_span(self):
        write("gold/a.ann", "T1\tX 0 2\tab\nR1\tNear Arg1:T1 Arg2:T1\n#1\tAnnotatorNotes T1\tok\n")
        write("gold/b.ann", "T1\tX 0 2\tab\n")
        write("gold/c.ann", "")
        write("run/a.ann", "T7\tX 0 2\tab\n")
        assert value("recall", "gold", "run", task="spans") == 0.5
        assert value("f1", "gold/b.ann", "run/a.ann", task="spans") == 1
        write("run/b.ann", "T1\tX 0 2;4 6\tab cd\n")
        refused("b.ann, line 1", "gold", "run", task="spans")


def zipped(data, names=("p.csv",)):
    with zipfile.ZipFile("scratch.zip", "w") as archive:
        for name in names:
            archive.writestr(name, data)
    with open("scratch.zip", "rb") as file:
        return file.read()


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, zipped, lambda data: pa.compress(data, "zstd", True)]
)
def test_compressed_files(pack):
    packed = pack(CSV)
    assert value("f1", write("p.csv.packed", packed)) == 0.8
    refused("cannot be read", write("cut", packed[:-9]))


@pytest.mark.parametrize(
    ("save", "words"),
    [
        (FRAME.to_pickle, "a pickle"),
        (FRAME.to_feather, "Arrow or Feather"),
        (FRAME.to_orc, "ORC"),
        (pl.from_pandas(FRAME).write_avro, "Avro"),
        (pl.from_pandas(FRAME).write_ipc_stream, "Arrow stream"),
        (lambda path: FRAME.to_stata(path, version=117), "Stata"),
        (lambda path: sqlite3.connect(path).execute("CREATE TABLE t (a)").connection.close(), "SQLite"),
        (lambda path: duckdb.connect(path).close(), "DuckDB"),
        (lambda path: write(path, gzip.compress(pickle.dumps(TRUE))), "a pickle"),
        (lambda path: write(path, zipped(b"", ["run/data.pkl", "run/version"])), "PyTorch"),
        (lambda path: write(path, zipped(CSV, ["a.csv", "b.csv"])), "zip archive of"),
        (lambda path: write(path, "version https://git-lfs.github.com/spec/v1\n"), "git lfs pull"),
        (lambda path: write(path, "% A note\n@RELATION iris\n"), "ARFF"),
        (lambda path: write(path, metrics.classification_report(TRUE, PRED)), "classification report"),
    ],
)
@pytest.mark.parametrize("task", ["labels", "entities"])
def test_other_kinds_are_named(save, words, task):
    save("file")
    refused(words, "file", task=task)


class TestResources:
    def test_the_field_limit_of_csv_is_left_as_it_was(self):
        limit = csv.field_size_limit(1000)
        try:
            assert value("f1", write("p.csv", f"text,label,pred\n{'x' * 5000},1,1\n")) == 1
            assert csv.field_size_limit() == 1000
        finally:
            csv.field_size_limit(limit)

    def test_memory_stays_within_the_default_of_duckdb(self, monkeypatch):
        monkeypatch.setattr(database, "_MB_PER_THREAD", 10**8)
        query = "SELECT current_setting('memory_limit')"
        assert database.Database().rows(query) == duckdb.connect().execute(query).fetchall()

    def test_rows_too_wide_for_the_frugal_limit(self, monkeypatch):
        monkeypatch.setattr(database, "_MB_PER_THREAD", 5)
        scores = pd.DataFrame(np.eye(200)).add_prefix("p_").assign(label=range(200))
        scores.to_csv("p.csv", index=False)
        assert value("accuracy", "p.csv", y_score="p_*") == 1

    @pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")
    def test_a_full_temporary_folder_is_the_cause(self):
        write("p.csv.gz", gzip.compress(CSV + b"1,1\n" * 10**5))
        code = (
            "import resource; from fmeasure.cli.main import main;"
            "resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5)); main()"
        )
        done = subprocess.run(
            [sys.executable, "-B", "-c", code, "report", "p.csv.gz"], capture_output=True, text=True
        )
        assert (done.returncode, "set TMPDIR" in done.stderr, "p.csv" in done.stderr) == (2, True, False)

    @pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
    @pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
    def test_a_signal_leaves_no_copy(self, name, tmp_path):
        (folder := tmp_path / "temporary").mkdir()
        number = getattr(signal, name)
        code = f"import signal, fmeasure.cli.main as m; signal.signal({number:d}, signal.SIG_DFL); m.main()"
        environment = os.environ | {"TMPDIR": str(folder)}
        with subprocess.Popen(
            [sys.executable, "-c", code, "report", "-"], stdin=subprocess.PIPE, env=environment
        ) as process:
            while not list(folder.glob("*/copy*")) and process.poll() is None:
                time.sleep(0.02)
            process.send_signal(number)
            assert process.wait() == 128 + number
        assert list(folder.iterdir()) == []
