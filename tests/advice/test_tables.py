"""Each refusal of a table advises an option. Following the advice gives the right value.

Unless a case says otherwise, its model is right on three of four rows.
"""

import io
import json
import re
from dataclasses import dataclass, field

import pandas as pd
import pytest

import fmeasure as fm
from fmeasure.cli.main import run
from fmeasure.tables import file_source

READING = {"delimiter", "encoding", "header", "label_type", "separator", "sheet"}
"""The options of `Files`. Any other is a keyword of the verb."""


@dataclass(frozen=True)
class Case:
    """Some files, part of the message that refuses them, and the settings that it advises."""

    files: list
    message: str
    advised: dict
    given: dict = field(default_factory=dict)
    value: float = 0.75
    measure: str = "accuracy"


def lines(text):
    return text.replace(" / ", "\n") + "\n"


def workbook():
    with pd.ExcelWriter(saved := io.BytesIO()) as writer:
        pd.DataFrame({"label": [0], "pred": [1]}).to_excel(writer, sheet_name="old")
        pd.DataFrame({"label": [0, 0, 1, 1], "pred": [0, 1, 1, 1]}).to_excel(writer, sheet_name="new")
    return saved.getvalue()


ROWS = "a,a / a,b / b,b / b,b"
GOLD = "id,label / 1,a / 2,a / 3,b / 4,b"
SCORES = "a,.9,.1 / a,.4,.6 / b,.2,.8 / b,.3,.7"
ACCENTS = lines("label,pred / é,é / é,b / b,b / b,b")
MULTILABEL = {"task": "multilabel"}

CASES = {
    # Columns
    "no truth": Case([f"human,pred / {ROWS}"], "plainly the truth", {"y_true": "human"}),
    "no prediction": Case([f"label,bert / {ROWS}"], "plainly the prediction", {"y_pred": "bert"}),
    "no score": Case(["label,p / 0,.1 / 0,.6 / 1,.7 / 1,.8"], "or the scores", {"y_score": "p"}),
    "a star": Case(
        ["label,prob_x,prob_z,p_x,p_z / x,.9,.1,0,1 / x,.4,.6,0,1 / z,.2,.8,1,0 / z,.3,.7,1,0"],
        "A star stands",
        {"y_score": "prob_*"},
    ),
    "two truths": Case(["label,gold,pred / b,a,a / b,a,b / a,b,b / a,b,b"], "could be", {"y_true": "gold"}),
    "a mistyped name": Case(
        [f"label,pred / {ROWS}"], 'mean "label"', {"y_true": "label"}, {"y_true": "lable"}
    ),
    "the truth twice": Case(
        [f"label,bert / {ROWS}"], "both the truth", {"y_pred": "bert"}, {"y_true": "label", "y_pred": "label"}
    ),
    "no header": Case([ROWS], "not a header", {"header": False}, {"y_true": "1", "y_pred": "2"}),
    "several columns of scores": Case(
        [f"label,a,b / {SCORES}"],
        "names 2 columns",
        {"y_score": ["a", "b"], "y_pred": None},
        {"y_pred": ["a", "b"]},
    ),
    "several columns of labels": Case(
        ["t_a,t_b,p_a,p_b / 1,1,1,0 / 1,0,1,1 / 0,1,0,1"],
        "names 2 columns",
        MULTILABEL,
        {"y_true": "t_*", "y_pred": "p_*"},
        measure="micro_f1",
    ),
    "a class without true rows": Case(
        ["label,a,b,c / a,.9,.1,0 / a,.3,.1,.6 / b,.2,.8,0 / b,.3,.7,0"],
        "add up to 1",
        {"y_score": ["a", "b", "c"]},
    ),
    "a copy of the truth or not": Case(
        [GOLD, "id,label,score / 1,a,.9 / 2,b,.6 / 3,b,.8 / 4,b,.7"], "a copy", {"y_pred": "label"}
    ),
    "0/1 columns": Case(
        ["id,a,b / 1,1,1 / 2,1,0 / 3,0,1", "id,a,b / 1,1,0 / 2,1,1 / 3,0,1"],
        "a 0/1 column",
        MULTILABEL,
        measure="micro_f1",
    ),
    "CoNLL": Case(
        ["Ann B-PER B-PER / met O O / Bob B-PER O"], "CoNLL", {"task": "entities"}, {}, 0.5, "micro_recall"
    ),
    "TREC": Case(
        ["q 0 a 1 / q 0 b 1", "q Q0 a 1 2.5 run"], "TREC", {"task": "retrieval"}, {}, 0.5, "recall@10"
    ),
    # Labels
    "a word among numbers": Case(
        ["label,pred / 0,0 / 0,x / 1,1 / 1,1"],
        "not a number",
        {"label_type": "text"},
        {"label_type": "number"},
    ),
    "scores as labels": Case(
        ["label,pred / 0,.1 / 0,.6 / 1,.7 / 1,.8"], "looks like a score", {"y_score": "pred"}
    ),
    "codes as scores": Case(
        ["label,pred / 0.1,0.1 / 0.1,0.2 / 0.2,0.2 / 0.2,0.2"], "looks like a score", {"label_type": "text"}
    ),
    "two codes": Case(["label,pred / 7,7 / 7,007 / 007,007 / 1,1"], "two codes", {"label_type": "text"}),
    "one number": Case(["label,pred / 7,7 / 7,007 / 007,1 / 1,1"], "one number", {"label_type": "number"}),
    "two spellings": Case(
        ["label,pred / 1,1 / 1,1.0 / 0,0 / 0,x"], "two classes", {"label_type": "text"}, value=0.5
    ),
    "a missing score": Case(
        ["label,score / 0,.1 / 0,.6 / 1,.7 / 1,.8 / 1,n/a"], "not a number", {"missing": "drop"}
    ),
    # Lists
    "lists of labels": Case(
        ["label;pred / ['a', 'b'];['a'] / ['a'];['a', 'b'] / ['b'];['b']"],
        "not a single label",
        MULTILABEL,
        measure="micro_f1",
    ),
    "lists of scores": Case(
        ["label;pred / 0;[0.9, 0.1] / 0;[0.4, 0.6] / 1;[0.2, 0.8] / 1;[0.3, 0.7]"],
        "not a single",
        {"y_score": "pred"},
    ),
    "classes in brackets": Case(
        ["label;pred / [0, 5];[0, 5] / [0, 5];[6, 9] / [6, 9];[6, 9] / [6, 9];[6, 9]"],
        "names of classes",
        {"label_type": "text"},
    ),
    "spaces in lists": Case(
        ["label,pred / a b,a / a,a b / b,b"],
        "between labels",
        {"separator": " "},
        MULTILABEL,
        measure="micro_f1",
    ),
    # Ids
    "stacked runs": Case(
        [f"id,label,pred{' / 1,a,a / 2,a,b / 3,b,b / 4,b,b' * 2}"], "repeats", {"cluster": "id"}
    ),
    "an id that is none": Case(["id,label,pred / 1,a,a / 1,a,b / 2,b,b / 2,b,b"], "repeats", {"ids": "none"}),
    "customers as ids": Case(
        ["who,label,pred / 1,a,a / 1,a,b / 2,b,b / 2,b,b"],
        "customers",
        {"cluster": "who", "ids": None},
        {"ids": "who"},
    ),
    "a key of two columns": Case(
        ["id,n,label / 1,1,a / 1,2,a / 2,1,b / 2,2,b", "id,n,pred / 2,2,b / 2,1,b / 1,2,b / 1,1,a"],
        "identify a row",
        {"ids": ["id", "n"]},
    ),
    "an id under another name": Case([GOLD, "key,pred / 4,b / 3,b / 2,b / 1,a"], "does not", {"ids": "key"}),
    "an id in one file": Case([GOLD, "pred / a / b / b / b"], "same order", {"ids": "none"}),
    "two usual ids": Case(
        ["uid,row_id,label / w,1,a / x,2,a / y,3,b / z,4,b", "uid,pred / z,b / y,b / x,b / w,a"],
        "could be the id",
        {"ids": "uid"},
    ),
    "a shuffled text": Case(
        ["text,label / w,a / x,a / y,b / z,b", "text,pred / z,b / y,b / x,b / w,a"],
        "same order",
        {"ids": "text"},
    ),
    "an index in order after all": Case(
        ["label / a / a / b / b", ",pred / 7,a / 2,b / 9,b / 4,b"], "out of order", {"ids": "none"}
    ),
    "a document without a prediction": Case(
        ["doc,fields / x,{'a': 1} / y,{'a': 2}", "doc,pred / y,{'a': 2}"],
        "paired by position",
        {"ids": "doc"},
        {"task": "sets"},
        0.5,
        "micro_recall",
    ),
    # Formats
    "a delimiter in words": Case(
        [f"label,pred / {ROWS}"], "one character", {"delimiter": ","}, {"delimiter": "comma"}
    ),
    "a first row that comes again": Case(
        ["a,b / a,a / a,b / b,b"],
        "repeats the header",
        {"header": False, "y_true": "1", "y_pred": "2"},
        {"y_true": "a", "y_pred": "b"},
        0.5,
    ),
    "cp1252": Case([ACCENTS.encode("cp1252")], "not UTF-8", {"encoding": "cp1252"}),
    "utf-16": Case([ACCENTS.encode("utf-16")], "not UTF-8", {"encoding": "utf-16"}),
    "a wrong encoding": Case(
        [ACCENTS.encode("cp1252")], "not ascii", {"encoding": "cp1252"}, {"encoding": "ascii"}
    ),
    "several sheets": Case([workbook()], "several sheets", {"sheet": "new"}),
}


@pytest.fixture
def write(tmp_path):
    def paths(*contents):
        for number, content in enumerate(contents):
            path = tmp_path / f"file{number}"
            path.write_bytes(content if isinstance(content, bytes) else lines(content).encode())
        return [tmp_path / f"file{number}" for number in range(len(contents))]

    return paths


def evaluate(paths, settings):
    files = fm.Files(*paths, **{name: value for name, value in settings.items() if name in READING})
    return fm.evaluate(data=files, **{name: value for name, value in settings.items() if name not in READING})


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_following_the_advice(write, case):
    paths = write(*case.files)
    with pytest.raises(fm.InputError, match=re.escape(case.message)) as refusal:
        evaluate(paths, case.given)
    assert f"{next(iter(case.advised))}=" in str(refusal.value)
    assert evaluate(paths, case.given | case.advised)[case.measure].value == pytest.approx(case.value)


def test_the_command_joins_by_a_key_under_two_names(write, capsys):
    paths = write("image,label / w,a / x,a / y,b / z,b", "filename,pred / z,b / y,b / x,b / w,a")
    command = ["check", *map(str, paths), "--require", "accuracy >= 0.75", "--require", "accuracy <= 0.75"]
    assert run(command) == 2
    advice = re.search("Pass (.*) to join", capsys.readouterr().err)[1]
    assert run([*command, *advice.split()]) == 0


def test_the_command_scores_stacked_runs(write, capsys):
    (path,) = write(f"id,label,pred{' / 1,a,a / 2,a,b / 3,b,b / 4,b,b' * 2}")
    command = ["check", str(path), "--require", "accuracy >= 0.75", "--require", "accuracy <= 0.75"]
    assert run(command) == 2
    advice = re.findall(r"--\w+ \w+", capsys.readouterr().err)
    assert {option: run([*command, *option.split()]) for option in advice} == {
        "--cluster id": 0,
        "--id none": 0,
    }


def test_naming_a_column_for_each_model(write):
    (path,) = write("label,old,new / a,b,a / a,b,b / b,b,b / b,b,b")
    with pytest.raises(fm.InputError, match="a column for each model, the baseline first, with y_pred="):
        fm.compare(data=path)
    assert fm.compare(y_pred=["old", "new"], data=path, measure="accuracy")["new"].difference.value == 0.25


def test_naming_columns_of_one_kind(write):
    truth = "id,label / 1,0 / 2,0 / 3,1 / 4,1"
    old, new = "id,pred,p / 1,1,.6 / 2,1,.6 / 3,1,.7 / 4,1,.8", "id,score / 1,.1 / 2,.6 / 3,.7 / 4,.8"
    data = fm.Files(*write(truth, old, new))
    with pytest.raises(fm.InputError, match="one kind, with y_pred= or y_score="):
        fm.compare(data=data)
    with pytest.raises(fm.InputError, match="one for all the files, or one for each"):
        fm.compare(y_score=["p", "score", "id"], data=data)
    assert fm.compare(y_score=["p", "score"], data=data, measure="accuracy")["file2"].difference.value == 0.25


def test_naming_the_classes_of_free_text(write, monkeypatch):
    monkeypatch.setattr(file_source, "MAX_CLASSES", 2)
    (path,) = write("label,pred / a,a / a,no idea / b,b / b,b")
    with pytest.raises(fm.InputError, match="name the classes with labels="):
        fm.evaluate(data=path)
    assert fm.evaluate(data=path, labels=["a", "b"])["accuracy"].value == 0.75


@pytest.mark.parametrize("in_table", [True, False])
def test_naming_classes_that_look_like_lists(in_table):
    columns = {"y_true": ["[0, 5]", "[0, 5]", "[6, 9]", "[6, 9]"], "y_pred": ["[0, 5]", *["[6, 9]"] * 3]}
    given = {"data": columns} if in_table else columns
    with pytest.raises(fm.InputError, match="names of classes, pass labels="):
        fm.evaluate(**given)
    assert fm.evaluate(**given, labels=["[0, 5]", "[6, 9]"])["accuracy"].value == 0.75


def test_giving_each_example_of_a_batch_its_row():
    batches = pd.DataFrame({"label": ["[0, 0]", "[1, 1]"], "pred": ["[0, 1]", "[1, 1]"]})
    with pytest.raises(fm.InputError, match="give each example a row of its own"):
        fm.evaluate(data=batches)
    examples = batches.map(json.loads).explode(["label", "pred"])
    assert fm.evaluate(data=examples)["accuracy"].value == 0.75


def test_naming_the_delimiter(write):
    (path,) = write("site,day:label:pred / x,1:a:a / x,2:a:b / y,1:b:b / y,1,late:b:b")
    with pytest.raises(fm.InputError, match="not the delimiter, pass delimiter="):
        fm.evaluate("site", "day:label:pred", data=path)
    assert fm.evaluate(data=fm.Files(path, delimiter=":"))["accuracy"].value == 0.75
