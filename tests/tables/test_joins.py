"""Which columns are used, and how the rows of several files are paired."""

import json

import pandas as pd
import polars as pl
import pytest

import fmeasure as fm

GOLD = "id,label\n1,a\n2,a\n3,b\n4,b\n"


@pytest.fixture
def files(write):
    def make(*contents, **options):
        names = ["gold.csv", "run.csv", "new.csv"]
        return fm.Files(*map(write, names, contents), **options)

    return make


@pytest.mark.parametrize(
    ("gold", "run", "keywords"),
    [
        (GOLD, "ID,prediction\n4,b\n2,b\n1,a\n3,b\n", {}),
        (GOLD, "id,label\n4.0,b\n 2,b\n1,a\n3,b\n", {}),
        (GOLD, "uid,answer\n4,b\n2,b\n1,a\n3,b\n", {}),
        (GOLD, "id,label,pred\n4,B,b\n2,A,b\n1,A,a\n3,B,b\n", {}),
        (GOLD, "key,answer\n4,b\n2,b\n1,a\n3,b\n", {"ids": "key"}),
        (GOLD, "prediction\na\nb\nb\nb\n", {"ids": "none"}),
        (GOLD, "id,b,a\n4,.9,.1\n2,.6,.4\n1,0,1\n3,1,0\n", {}),
        (GOLD, "id,P(b),P(a),time\n4,.9,.1,3\n2,.6,.4,3\n1,0,1,3\n3,1,0,3\n", {}),
        (GOLD, "id,label\n4,.9\n2,.3\n1,.1\n3,.3\n", {"threshold": 0.3}),
        (
            "d,s,label\n1,1,a\n1,2,a\n2,1,b\n2,2,b\n",
            "s,d,pred\n2,2,b\n2,1,b\n1,2,b\n1,1,a\n",
            {"ids": ["d", "s"]},
        ),
        (",label\n0,a\n1,a\n2,b\n3,b\n", ",0\n3,b\n1,b\n0,a\n2,b\n", {"ids": "1"}),
        ("t,label\n.1,a\n.2,a\n.3,b\n.4,b\n", "t,pred\n.5,a\n.6,b\n.7,b\n.8,b\n", {}),
    ],
)
def test_paired(files, gold, run, keywords):
    report = fm.evaluate(data=files(gold, run), pos_label="b", **keywords)
    assert [report[name].value for name in ("tp", "fp", "fn", "tn")] == [2, 1, 0, 1]


@pytest.mark.parametrize(
    ("gold", "run", "message"),
    [
        (GOLD, "id,pred\n1,a\n3,b\n", '2 missing ids.*"2", "4".*gold.csv, line 3'),
        (GOLD, "id,pred\n1,a\n2,a\n3,b\n5,b\n", '1 missing id.*"4".*\n.*1 extra id.*"5".*run.csv, line 5'),
        (GOLD, "id,pred\n1,a\n2,a\n3,b\n2,b\n4,b\n", 'line 5: column "id" repeats "2" from run.csv, line 3'),
        (GOLD, "id,pred\n1,a\n,a\n3,b\n4,b\n", 'run.csv, line 3: column "id" is empty'),
        (GOLD, "id,pred\n", "run.csv has no rows"),
        (GOLD, "id,pred\n4,\n2,a\n3,b\n1,\n", r'run.csv, line 2: column "pred".*2 such rows'),
        (GOLD, "key,pred\n1,a\n2,a\n3,b\n4,b\n", 'has the id "id", but run.csv does not'),
        (GOLD, "id,label,output\n1,a,b\n2,a,b\n3,b,a\n4,b,a\n", "no column is plainly the prediction"),
        (GOLD, "id,label,score\n1,a,1\n2,a,1\n3,b,0\n4,b,0\n", "may be the prediction or a copy"),
        (
            GOLD,
            "id,label,pred\n4,b,a\n3,a,a\n2,b,a\n1,a,a\n",
            'line 3.*holds "a", but the truth in gold.csv is "b"',
        ),
        (GOLD, "id,a,b,c\n1,.2,.1,.7\n2,1,0,0\n3,0,1,0\n4,0,1,0\n", "do not add up to 1"),
        ("id,pred\n1,a\n", GOLD, "(?s)no column is plainly the truth.*multilabel"),
        ("label\na\nb\nb\n", "pred\na\nb\n", "gold.csv has 3 rows, but run.csv has 2"),
        (
            "text,label\nx,a\ny,b\n",
            "Text,pred\ny,b\nx,a\n",
            'line 2: column "Text" holds "y".*\n.*ids="text"',
        ),
        (",label\n0,a\n1,b\n", "Unnamed: 0,pred\n1,b\n0,a\n", "not in the same order"),
        ("rare\na\nb\n", "rare\na\nb\n", "header=False"),
    ],
)
def test_refused(files, gold, run, message):
    with pytest.raises(fm.InputError, match=message):
        fm.evaluate(data=files(gold, run))


def test_a_named_id_may_not_repeat_in_one_file(files):
    rows = "id,label,pred\n1,a,a\n2,b,a\n"
    assert fm.evaluate(data=files(rows), ids="id").rows == 2
    with pytest.raises(fm.InputError, match='line 4: column "id" repeats "1"'):
        fm.evaluate(data=files(rows + "1,a,a\n"), ids="id")


def test_one_label_a_line(files):
    assert (
        fm.evaluate(data=files("\ufeffa\nb\nb\n\n \n", "a\r\na\r\nb", header=False))["recall[b]"].value == 0.5
    )
    gap = files("a\nb\nb\n", "a\n\nb\n\n", header=False)
    assert fm.evaluate(data=gap, missing="miss")["recall[b]"].value == 0.5
    with pytest.raises(fm.InputError, match=r"run.csv, line 2"):
        fm.evaluate(data=gap)


def test_a_file_for_each_model(files):
    result = fm.compare(
        data=files(GOLD, "id,pred\n1,b\n2,b\n3,b\n4,b\n", "id,x\n4,b\n3,b\n2,a\n1,b\n"), measure="accuracy"
    )
    assert result["new"].difference.value == 0.25


def test_files_that_each_hold_the_truth(files):
    old, new = "id,label,pred\n1,1,0\n2,0,0\n", "id,pred,label\n2,0,0.0\n1,1,1.0\n"
    assert (
        fm.compare(data=files(old, new, shared_truth=True), measure="accuracy")["run"].difference.value == 0.5
    )
    with pytest.raises(fm.InputError, match=r"run.csv, line 3.*holds 0, but the truth in gold.csv is 1"):
        fm.compare(data=files(old, new.replace("1.0", "0.0"), shared_truth=True))


def test_two_files_with_a_score_for_each_class(files):
    data = files("label,cat,dog\ncat,.4,.6\ndog,.1,.9\n", "label,dog,cat\ncat,.4,.6\ndog,.9,.1\n")
    assert fm.compare(y_score=["cat", "dog"], data=data, measure="accuracy")["run"].difference.value == 0.5


def test_indicator_columns_that_the_predictions_lack(files):
    report = fm.evaluate(data=files("a,b,c,age\n1,0,1,40\n", "a,b\n1,0\n"), task="multilabel")
    assert report.to_dict()["columns"]["unmatched"] == ["c"]


def test_shared_indicator_columns(files):
    gold = "id,cat,dog,note\n1,1,0,x\n2,TRUE,1,y\n"
    report = fm.evaluate(data=files(gold, ",ID,Dog,cat\n0,2,1,0\n1,1,0,1.0\n"), task="multilabel")
    assert (report["recall[cat]"].value, report["f1[dog]"].value) == (0.5, 1)
    assert any('"note"' in note for note in report.notes)
    scored = fm.evaluate(
        data=files(gold, "id,dog,cat\n2,.3,.3\n1,.1,.2\n"), task="multilabel", threshold=0.25
    )
    assert (scored["recall[cat]"].value, scored["f1[dog]"].value) == (0.5, 1)


def test_indicator_columns_in_one_file(files):
    data = files("true_a,true_b,pred_b,pred_a\n1,0,0,1\n1,1,1,0\n")
    report = fm.evaluate("true_*", "pred_*", data=data, task="multilabel")
    assert (report["recall[a]"].value, report["f1[b]"].value) == (0.5, 1)


FLAGS = "id,x,y,z\n1,1,0,0\n2,0,1,1\n\n3,1,1,0\n"


@pytest.mark.parametrize(
    ("gold", "run"),
    [
        (FLAGS, "id,x,y,z\n3,0,1,0\n,,,\n1,true,0,1\n2,0,1,1\n"),
        ("x,y,z\n1,0,0\n0,1,1\n1,1,0\n", "x,y,z\n1,0,1\n0,1,1\n \n0,1,0\n"),
    ],
)
def test_matrices_are_paired(files, gold, run):
    report = fm.evaluate(data=files(gold, run), task="multilabel")
    assert [report[f"f1[{label}]"].value for label in "xyz"] == pytest.approx([2 / 3, 1, 2 / 3])


@pytest.mark.parametrize(("cell", "problem"), [("?x", '"y" holds'), ("", 'value for "y"'), ("2", "2")])
def test_a_bad_cell_of_a_paired_matrix_is_found(files, cell, problem):
    with pytest.raises(fm.InputError, match=f"run.csv, line 2: .*{problem}"):
        fm.evaluate(data=files(FLAGS, f"id,x,y,z\n3,0,{cell},0\n1,1,0,1\n2,0,1,1\n"), task="multilabel")


def test_rows_without_class_scores_are_dropped_after_pairing(files):
    data = files(GOLD, "id,a,b\n4,.1,.9\n2,,.4\n1,1,0\n3,1,NA\n")
    report = fm.evaluate(data=data, y_score=["a", "b"], missing="drop")
    assert (report.to_dict()["rows"], report["accuracy"].value) == (2, 1)


@pytest.mark.parametrize("name", ["run.jsonl", "run.parquet", "run/part=1/0.jsonl"])
def test_mistakes_keep_the_types_of_other_columns(write, name):
    others = {"turn": 1, "code": "1", "words": ["a"], "meta": {"k": 0.5}, "seen": True, "note": None}
    rows = [{"label": "a", "pred": pred, **others} for pred in "ab"]
    write(name, "\n".join(map(json.dumps, rows)))
    if name.endswith("parquet"):
        pl.DataFrame(rows).write_parquet(name)
    (found,) = fm.errors(data=name.partition("/")[0]).records()
    assert {key: found[key] for key in others} == others


def test_a_missing_document_is_all_misses(files):
    data = files('id,fields\n1,"{""a"": 1}"\n2,"{""a"": 2}"\n', "id,fields\n2,{'a': 2}\n")
    report = fm.evaluate(data=data, task="sets")
    assert (report["precision"].value, report["recall"].value) == (1, 0.5)


def test_mistakes_show_their_ids_and_other_columns(files):
    data = files("id,label,text\n7,a,x\n8,a,y\n9,b,z\n", "id,pred,why\n9,b,p\n7,a,q\n8,b,r\n")
    (found,) = fm.errors(data=data).records()
    assert {name: found[name] for name in ("id", "text", "why")} == {"id": 8, "text": "y", "why": "r"}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"y_true": "lable"}, 'no column "lable".*Did you mean "label"'),
        ({"y_true": "label", "y_pred": ["pred", "gold"]}, "names 2 columns"),
        ({}, 'each of "label", "gold" could be the truth'),
    ],
)
def test_doubtful_names(files, keywords, message):
    with pytest.raises(fm.InputError, match=message):
        fm.evaluate(data=files("label,gold,pred\na,a,a\n"), **keywords)


def test_a_join_by_position_says_so(files):
    by_position = fm.evaluate(data=files("label\na\nb\n", "pred\na\na\n"))
    by_id = fm.evaluate(data=files("id,label\n1,a\n2,b\n", "id,pred\n1,a\n2,a\n"))
    assert [any("by position" in note for note in report.notes) for report in (by_position, by_id)] == [
        True,
        False,
    ]


def test_a_key_under_two_names(files):
    gold = "image,label\nx.png,a\ny.png,b\nz.png,b\n"
    assert fm.evaluate(data=files(gold, "filename,pred\nx.png,a\ny.png,b\nz.png,b\n"))["accuracy"].value == 1
    shuffled = files(gold, "filename,pred\nz.png,b\nx.png,a\ny.png,b\n")
    with pytest.raises(fm.InputError, match=r'Pass ids=\["image", "filename"\]'):
        fm.evaluate(data=shuffled)
    assert fm.evaluate(data=shuffled, ids=["image", "filename"])["accuracy"].value == 1


@pytest.mark.parametrize("index", [None, "row"])
@pytest.mark.parametrize("shuffled", ["gold", "run"])
def test_a_shuffled_frame_with_its_index(write, index, shuffled):
    labels = pd.DataFrame({"label": list("aaaabbbb")}).rename_axis(index)
    frames = {"gold": labels, "run": labels.rename(columns={"label": "pred"})}
    frames[shuffled] = frames[shuffled].iloc[[5, 0, 7, 2, 1, 6, 3, 4]]

    def saved():
        return fm.Files(*(write(f"{name}.parquet", frame.to_parquet()) for name, frame in frames.items()))

    with pytest.raises(fm.InputError, match=f'index column "{index or "__index_level_0__"}" is out of order'):
        fm.evaluate(data=saved())
    frames[shuffled] = frames[shuffled].sort_index()
    assert fm.evaluate(data=saved())["accuracy"].value == 1


def test_the_index_of_a_random_split_is_no_sign_of_shuffling(files):
    assert fm.evaluate(data=files(",label\n9,a\n2,b\n5,b\n", "pred\na\nb\nb\n"))["accuracy"].value == 1
