"""Every format and container of one table gives the same counts, and a fault is traced to its line."""

import csv
import gzip
import io
import json
import os
import re
import signal
import sys
import threading
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fmeasure as fm
from fmeasure.files import plain_text
from fmeasure.files.database import Database

COLUMNS = {"y_true": ["a", "a", "b", "b", "b"], "y_pred": ["a", "b", "b", "b", "a"]}
FRAME = pd.DataFrame(COLUMNS)
CSV, LINES = FRAME.to_csv(index=False), FRAME.to_json(orient="records", lines=True)


def assert_right(data):
    report = fm.evaluate(data=data, pos_label="b")
    assert [report[name].value for name in ("tp", "fp", "fn", "tn")] == [2, 1, 1, 1]


def workbook(**sheets):
    with pd.ExcelWriter(buffer := io.BytesIO()) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return buffer.getvalue()


FORMS = {
    "a.csv.gz": gzip.compress(CSV.encode()),
    "not_packed.csv.gz": CSV,
    "old_mac.csv": CSV.replace("\n", "\r"),
    "doubled_returns.csv": CSV.replace("\n", "\r\r\n"),
    "no_last_line_end.csv": CSV.strip(),
    "pipes.txt": CSV.replace(",", " | "),
    "trailing_commas.csv": CSV.replace("\n", ",\n"),
    "trailing_comma_in_header.csv": CSV.replace("\n", ",\n", 1),
    "trailing_commas_in_rows.csv": CSV.replace("\n", ",\n").replace(",\n", "\n", 1),
    "padded_title.csv": "Run 3,\n,\n" + CSV,
    "comments.csv": "# made by a script\n# seed 3\n" + CSV,
    "all_quoted.csv": FRAME.to_csv(quoting=csv.QUOTE_ALL),
    "line_breaks_in_text.csv": FRAME.assign(text='one,\n"two"\n\n').to_csv(),
    "long_text.csv": FRAME.assign(text=["x" * 3_000_000, "", "", "", ""]).to_csv(),
    "ditto_marks.csv": CSV.replace("\n", ',"\n', 5).replace('"', "note", 1).strip() + ",\n",
    "raw_quotes.tsv": 'text\ty_true\ty_pred\n"Hi\ta\ta\nyo"\ta\tb\n"x" y\tb\tb\n"\tb\tb\n.\tb\ta\n',
    "quote_in_header.csv": 'y_true,y_pred,""x\na,a,\na,b,"z"\nb,b,\nb,b,\nb,a,\n',
    "a.jsonl": LINES,
    "a.jsonl.gz": gzip.compress(LINES.encode()),
    "lines.json": LINES,
    "no_suffix": LINES,
    "bom.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "array.json": FRAME.to_json(orient="records", indent=2),
    "wrapped.json": json.dumps({"rows": FRAME.to_dict("records")}),
    "columns.json": json.dumps(COLUMNS),
    "pandas.json": FRAME.to_json(),
    "a.parquet": FRAME.astype("category").to_parquet(),
    "a.xlsx": workbook(results=FRAME, blank=pd.DataFrame()),
    "it's [1]*.csv": CSV,
    "y_pred=x/a.csv": CSV,
    "y_pred=x/a.parquet": FRAME.to_parquet(),
    "y_pred=x/a.jsonl": LINES,
}


@pytest.mark.parametrize("name", FORMS)
def test_forms(write, name):
    write("it's 1.csv", "y_true,y_pred\nb,b\n")
    assert_right(write(name, FORMS[name]))


@pytest.mark.parametrize(
    "content",
    [CSV.encode(), gzip.compress(LINES.encode()), FRAME.to_parquet()],
    ids=["csv", "gzip", "parquet"],
)
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert_right("-")


def test_encoding_is_never_guessed(write):
    path = write("a.csv", CSV.encode("utf-16"))
    assert_right(fm.Files(path, encoding="utf-16"))
    with pytest.raises(fm.InputError, match=r"line 1 is not UTF-8.*\n.*encoding="):
        assert_right(path)


def test_shards(write):
    write("run/part-10.csv", "y_pred,y_true\na,b\n")
    write("run/part-2.jsonl", "".join(LINES.splitlines(keepends=True)[:4]))
    write("run/part-3.csv", "y_true,y_pred\n")
    write("run/part-4.jsonl", "")
    write("run/_SUCCESS", "done")
    for data in ("run", "run/part-*", ["run/part-10.csv", "run/part-2.jsonl"]):
        assert_right(data)
    write("run/part-10.csv", "y_pred,y_true\na,b\n\n,b\n")
    with pytest.raises(fm.InputError, match=r'part-10.csv, line 4: column "y_pred"'):
        assert_right("run")
    write("run/part-10.csv", "y_true,output\na,b\n")
    with pytest.raises(fm.InputError, match="same columns"):
        assert_right("run")


def test_partitioned_folder_gives_its_keys_as_columns(write):
    FRAME.assign(country=["B R", "B R", "NA", "NA", "NA"]).to_parquet("run", partition_cols=["country"])
    groups = fm.evaluate(data="run", by="country").groups
    assert {name: group.rows for name, group in groups.items()} == {"B R": 2, "NA": 3}


def test_sheets(write):
    assert_right(write("a.xlsx", workbook(notes=pd.DataFrame({"a": [1]}), results=FRAME)))
    path = write("a.xlsx", workbook(old=FRAME[:2], results=FRAME))
    assert_right(fm.Files(path, sheet="Results"))
    with pytest.raises(fm.InputError, match=r'several sheets.*\n.*"old", "results"'):
        assert_right(path)


def test_workbook_scores_keep_their_digits(write):
    path = write("a.xlsx", workbook(a=pd.DataFrame({"label": [0, 1], "score": [1e-12, 2e-12]})))
    assert fm.evaluate(data=path)["roc_auc"].value == 1


LATE = CSV + "a,a\n" * 30_000
FAULTS = {
    "empty.csv": ("", "is empty"),
    "empty.json": ("[]", "no rows"),
    "long_row.csv": (CSV + "a,b,c\n", "line 7 has 3 fields, not 2"),
    "after_line_breaks.csv": ('text,y_true,y_pred\n"x\ny",a,a\n\nz,,a\n', 'line 5: column "y_true"'),
    "two_stray_quotes.csv": ('y_true,y_pred\na,"a\nb,b\nb,a"\n', "line 2: a quote"),
    "late_byte.csv": (LATE.encode() + b"\xe9,a\n", "line 30007 is not UTF-8"),
    "concatenated.csv": (CSV + "\ufeff" + CSV, "line 7 repeats the header"),
    "concatenated_with_spaces.csv": (CSV.replace(",", " , ") * 2, "line 7 repeats the header"),
    "same_name.csv": ("y_true,y_pred,y_pred\na,a,b\n", "could be the prediction"),
    "cut.jsonl": (LINES[:-5], "line 5 is not valid JSON"),
    "late_cut.jsonl": (LINES * 300 + "{", "line 1501 is not valid JSON"),
    "cut.json": (FRAME.to_json(orient="records")[:-1], "never closed"),
    "late_cut.json": (json.dumps(FRAME.to_dict("records") * 300)[:-1], "never closed"),
    "no_object.jsonl": (LINES + "[1]\n", "line 6 holds"),
    "key_twice.jsonl": (LINES + '{"y_true": "a", "y_true": "b"}', "line 6.*twice"),
    "no_key.jsonl": (LINES + '\n{"y_true": "a"}', 'line 7: column "y_pred"'),
    "deep.jsonl": ('{"y_true": ' + "[" * 100_000, "nested too deeply"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:-6], "cannot be read"),
    "cut.parquet": (FRAME.to_parquet()[:-20], "cannot be read"),
    "cut.xlsx": (workbook(a=FRAME)[:-200], "cannot be read"),
    "null.parquet": (FRAME.shift(-1).to_parquet(), "row 5"),
    "null.xlsx": (workbook(a=FRAME.assign(y_true=["a", None, "a", "a", "b"])), "row 5"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_faults(write, name):
    content, message = FAULTS[name]
    with pytest.raises(fm.InputError, match=message):
        fm.evaluate(data=write(name, content))


def test_line_limit(write, monkeypatch):
    monkeypatch.setattr(plain_text, "MAX_LINE", 1000)
    with pytest.raises(fm.InputError, match=r"line 7 .* limit of 1,000 characters"):
        fm.evaluate(data=write("a.csv", CSV + "x" * 100_000))


def test_names_stay_text(write):
    names = ['it\'s "x"); DROP TABLE t; --', "{0} $1 ? ^a.*$"]
    frame = FRAME.set_axis(names, axis=1).replace("b", "b'); --")
    for name, content in (
        ("csv", frame.to_csv()),
        ("parquet", frame.to_parquet()),
        ("json", frame.to_json(orient="records")),
    ):
        assert fm.evaluate(*names, data=write(f"a.{name}", content), pos_label="b'); --")["tp"].value == 2


@settings(max_examples=25)
@given(
    notes=st.lists(st.text("ab,;\t\"'\n #\\é", max_size=6), min_size=5, max_size=5),
    delimiter=st.sampled_from(",;\t|"),
    end=st.sampled_from(["\n", "\r\n"]),
    place=st.integers(0, 2),
)
def test_whatever_a_csv_writer_puts_in_other_columns(tmp_path_factory, notes, delimiter, end, place):
    frame, path = FRAME.copy(), tmp_path_factory.getbasetemp() / "written.csv"
    frame.insert(place, "note", notes)
    frame.to_csv(path, sep=delimiter, lineterminator=end, index=False)
    assert_right(path)


def test_ctrl_c_ends_a_query(request):
    """The query would run for minutes."""
    # A shell starts a background job with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    database = Database()
    database.rows("SELECT 1")
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        database.store("SELECT sum(hash(n)) FROM range(30000000000) AS t(n)")


def test_scratch_copies_go_with_the_rows(write, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    report = fm.evaluate(data=write("a.csv.gz", FORMS["a.csv.gz"]))
    assert report.rows == 5
    assert list((tmp_path / "scratch").iterdir()) == []


@pytest.mark.parametrize("name", ["run.csv", "run/part.csv", "run/day=1/part.csv"])
def test_empty_rows_are_rows_without_labels(write, name):
    write(name, "labels,predictions\na,a\n,\n,\nb,a\n,\n")
    report = fm.evaluate(data=name.partition("/")[0], task="multilabel")
    assert (report.rows, report["micro_f1"].value) == (5, 0.5)


def sheet(rows, merged=(), stored_result=None):
    """A workbook. With `stored_result`, every formula has that value, as XlsxWriter gives each a 0."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(changed := io.BytesIO(), "w") as target:
        for name in source.namelist():
            value = b"</f><v>%d</v>" % stored_result if stored_result is not None else b"</f><v></v>"
            target.writestr(name, re.sub(rb"</f>(<v></v>|<v ?/>)", value, source.read(name)))
    return changed.getvalue()


def test_merged_cells_are_filled_down(write):
    rows = [["Run 3"], ["site", "label", "pred"], ["x", 1, 1], [None, 1, 0], ["y", 1, 1], [None, None, 1]]
    path = write("a.xlsx", sheet(rows, ["A1:C1", "A3:A4", "A5:A6", "B5:B6"]))
    groups = fm.evaluate(data=path, by="site").groups
    assert {name: group["recall"].value for name, group in groups.items()} == {"x": 0.5, "y": 1}


def test_error_values_are_missing(write):
    rows = [["label", "pred"], ["a", "a"], ["b", "#N/A"], ["b", "#REF!"], ["b", "b"]]
    path = write("a.xlsx", sheet(rows))
    with pytest.raises(fm.InputError, match=r"row 3.*missing \(2 such rows"):
        fm.evaluate(data=path)
    report = fm.evaluate(data=path, missing="miss")
    assert (report.classes, report["accuracy"].value) == (("a", "b"), 0.5)
    with pytest.raises(fm.InputError, match=r'row 3: column "label".*missing'):
        fm.evaluate(data=write("b.xlsx", sheet([*rows[:2], ["#N/A", "#N/A"]])))


@pytest.mark.parametrize("stored_result", [None, 0])
def test_formulas_that_were_never_calculated(write, stored_result):
    rows = [["label", "p", "pred"], [1, 0.9, "=IF(B2>0.5,1,0)"], [0, 0.2, "=IF(B3>0.5,1,0)"]]
    path = write("a.xlsx", sheet(rows, stored_result=stored_result))
    with pytest.raises(fm.InputError, match='row 2: column "pred" holds formulas that were never calculated'):
        fm.evaluate(data=path)
    assert fm.evaluate(data=path, y_score="p")["f1"].value == 1
    assert fm.evaluate(data=write("b.xlsx", sheet(rows, stored_result=1)))["precision"].value == 0.5


@pytest.mark.parametrize("layout", ["lines", "array", "columns"])
def test_a_bare_nan_is_missing(write, layout):
    columns = {"label": ["a", "NaN", "b", "b"], "pred": ["a", "NaN", float("nan"), "b"]}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    text = {
        "lines": "\n".join(map(json.dumps, rows)),
        "array": json.dumps(rows),
        "columns": json.dumps(columns),
    }
    path = write("a.json", text[layout])
    with pytest.raises(fm.InputError, match=r"missing \(1 such row"):
        fm.evaluate(data=path)
    report = fm.evaluate(data=path, missing="miss")
    assert (report["recall[NaN]"].value, report["precision[NaN]"].value, report["recall[b]"].value) == (
        1,
        1,
        0.5,
    )


def test_a_bare_nan_in_a_list_is_no_label(write):
    path = write("a.jsonl", '{"labels": ["a"], "pred": ["a", NaN]}\n{"labels": ["b"], "pred": ["b"]}\n')
    with pytest.raises(fm.InputError, match="missing"):
        fm.evaluate(data=path, task="multilabel")


@pytest.mark.parametrize(
    ("marker", "kind"),
    [("_delta_log/0.json", "Delta Lake"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/a", "Hudi")],
)
@pytest.mark.parametrize("place", ["table", "table/data", "table/data/*.parquet"])
def test_a_table_with_a_log_is_not_read_as_shards(write, marker, kind, place):
    write(f"table/{marker}", "{}")
    for name in ("overwritten", "current"):
        write(f"table/data/{name}.parquet", FRAME.to_parquet())
    with pytest.raises(fm.InputError, match=f"{kind} table, whose files may hold deleted rows"):
        fm.evaluate(data=place)
    assert_right(["table/data/current.parquet"])


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_json_columns_beside_other_things(write, name):
    others = {"model": "small", "id": 3, "score": 0.9, "labels": [0, 1], "config": {"seed": 0}}
    path = write(name, json.dumps(others | {"y_true": [1, 0, 1, 0], "y_pred": [1, 0, 0, 0]}))
    report = fm.evaluate(data=path)
    assert (report.rows, report["f1"].value) == (4, pytest.approx(2 / 3))


@pytest.mark.parametrize("text", ["plain", 'two\n1,0,"lines"'])
def test_repeats_are_found_across_many_shards(write, text):
    frame = pd.DataFrame({"id": range(30_000), "text": text, "label": 1, "pred": [0, 1] * 15_000})
    for part in range(3):
        write(f"run/day={part}/part.csv", frame[part::3].to_csv(index=False))
    assert fm.evaluate(data="run")["recall"].value == 0.5
    write("run/day=3/part.csv", frame[::-3].to_csv(index=False))
    with pytest.raises(fm.InputError, match=r'day=3/part.csv, line 2: column "id" repeats "29999"'):
        fm.evaluate(data="run")


def test_brat_files_with_a_suffix_in_capitals(write, report):
    truth = write("a.ANN", "T1\tPER 0 4\tJohn\nT2\tLOC 8 12\tRome\n")
    assert report(truth, write("b.ann", "T1\tPER 0 4\tJohn\n"), "--task", "spans")["micro_recall"] == 0.5


def test_an_infinite_score_in_a_json_object_of_columns_is_not_missing(write, report):
    path = write("a.json", '{"label": [0, 1, 0, 1, 1], "score": [Infinity, 0.8, 0.1, 0.7, NaN]}')
    found = report(path, "--missing", "drop")
    assert (found["n"], found["roc_auc"]) == (4, 0.5)
