import json
import random
import re
import string
from collections import Counter

import pytest

import fmeasure as fm
from fmeasure.cli.main import run

WORDS = [
    "the",
    "The",
    "a",
    "An",
    "Paris",
    "paris,",
    "U.S.",
    "us",
    "of",
    "“the”",
    "É",
    "é",
    "-",
    "1,000",
    "x-a",
]


def score(true, pred, **options):
    return fm.evaluate(true, pred, task="answers", **options)


def figures(report, names=("precision", "recall", "f1", "exact_match")):
    return pytest.approx([report[name].value for name in names])


@pytest.fixture(scope="module")
def questions():
    rng = random.Random(0)

    def text():
        return " ".join(rng.choices(WORDS, k=rng.randrange(5)))

    return [[text() for _ in range(rng.randint(1, 3))] for _ in range(400)], [text() for _ in range(400)]


def by_definition(gold, answer):
    def tokens(text):
        bare = "".join(letter for letter in text.lower() if letter not in string.punctuation)
        return re.sub(r"\b(a|an|the)\b", " ", bare).split()

    def f1(true, pred):
        shared = (Counter(true) & Counter(pred)).total()
        return 2 * shared / (len(true) + len(pred)) if true and pred else true == pred

    return [max(f1(tokens(one), tokens(answer)) for one in gold), tokens(answer) in map(tokens, gold)]


def test_each_question_equals_the_definition(questions):
    groups = score(*questions, by=range(400)).groups
    for row, question in enumerate(zip(*questions, strict=True)):
        assert list(map(float, by_definition(*question))) == figures(groups[row], ["f1", "exact_match"])


@pytest.mark.integration
def test_squad_records_give_the_figures_of_torchmetrics(questions):
    from torchmetrics.functional.text import squad

    true = [
        {"id": str(n), "answers": {"text": gold, "answer_start": []}} for n, gold in enumerate(questions[0])
    ]
    pred = [{"id": str(n), "prediction_text": text} for n, text in enumerate(questions[1])][::-1]
    report = score(true, pred)
    for name, percent in squad(pred, true).items():
        assert report[name].value == pytest.approx(percent.item() / 100, abs=1e-6)


def test_the_order_of_gold_answers_changes_nothing(questions):
    true, pred = questions
    assert score([gold[::-1] for gold in true], pred).to_dict() == score(true, pred).to_dict()


@pytest.mark.parametrize(
    ("gold", "answer", "expected"),
    [
        (["Paris", "the city of Paris"], "city of Lyon or Paris", [0.6, 1, 0.75, 0]),
        ("New York", "York, New", [1, 1, 1, 0]),
        ([], "", [1, 1, 1, 1]),
        ([], "Paris", [0, 0, 0, 0]),
        ("Paris", [], [0, 0, 0, 0]),
        ([], None, [0, 0, 0, 0]),
        ([1990], 1990.0, [1, 1, 1, 1]),
        ("[1] {x", "[1] {x", [1, 1, 1, 1]),
    ],
)
def test_one_question(gold, answer, expected):
    assert expected == figures(score([gold], [answer], missing="miss"))


def test_other_languages_take_another_tokenizer():
    true, pred = ["北京大学"], ["北京"]
    assert figures(score(true, pred, tokenize="characters")) == [1, 0.5, 2 / 3, 0]
    assert score(["a b"], ["c d"], tokenize=list, normalize="none")["f1"].value == 0


def test_an_answer_that_squad_empties_is_noted():
    assert 'normalize="casefold"' in score(["A"], [""]).notes[0]
    assert figures(score(["A", "A"], ["", "a"], normalize="casefold")) == [0.5] * 4


def test_errors_list_each_wrong_question_once_and_the_worst_first():
    true, new = [["red fox", "fox"], "Oslo", "Rio", "Ann"], ["a red fox den", "Rome", "Rio", None]
    found = fm.errors(true, new, task="answers", missing="miss")
    assert (found["row"], found["gold"], found["f1"]) == ([1, 3, 0], ["Oslo", "Ann", "red fox"], [0, 0, 0.8])
    old = ["den", "Oslo", "Rio", "Ann"]
    assert fm.errors(true, new, baseline=old, task="answers", missing="miss")["row"] == [1, 3]


def test_squad_files(tmp_path, capsys):
    def article(title, **questions):
        qas = [
            {"id": name, "question": "?", "answers": [{"text": text, "answer_start": 0} for text in gold]}
            for name, gold in questions.items()
        ]
        return {"title": title, "paragraphs": [{"context": "...", "qas": qas}]}

    files = {
        "dev": {
            "version": "v2.0",
            "data": [article("A", q1=["Paris", "in Paris"], q2=[]), article("B", q3=["red fox"])],
        },
        "old": {"q3": "fox", "q1": "paris", "q2": ""},
        "new": [{"id": "q1", "prediction_text": "Paris"}],
    }
    for name, content in files.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    dev, old, new = (str(tmp_path / f"{name}.json") for name in files)
    report = fm.evaluate(data=fm.Files(dev, old), task="answers", by="is_impossible")
    assert figures(report.groups[False]) == [1, 0.75, 5 / 6, 0.5]
    assert figures(report.groups[True]) == [1] * 4
    with pytest.raises(fm.InputError, match='missing="miss"'):
        fm.evaluate(data=fm.Files(dev, new), task="answers")
    assert run(["compare", dev, old, new, "--task", "answers", "--missing", "miss", "--format", "json"]) == 0
    change = json.loads(capsys.readouterr().out)["comparisons"]["new"]["difference"]["value"]
    assert change == pytest.approx(1 / 3 - 8 / 9)


def test_text_in_a_table_is_a_list_only_where_it_is_written_as_one(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text(
        "gold,pred\n\"['x', 'y z']\",y z\n[citation needed],citation needed\n[],[]\n(1990),{1990\nNone,None\n"
    )
    assert figures(fm.evaluate(data=path, task="answers")) == [1] * 4
    path.write_text('gold,pred\n"[1, 2]",1\nx,x\n')
    with pytest.raises(fm.InputError, match="one answer or several"):
        fm.evaluate(data=path, task="answers")


@pytest.mark.parametrize(
    ("true", "pred", "options", "message"),
    [
        (["x"], [["x", "y"]], {}, "a model gives one answer"),
        ([{"answer": "x"}], ["x"], {}, "neither text nor a list of texts"),
        (["x"], ["x"], {"exclude": "token"}, "has no meaning for the task answers"),
        (["x"], ["x"], {"normalize": lambda text: None}, "Return text"),
        ([{"id": 1, "answers": "x"}] * 2, {1: "x"}, {}, "id"),
    ],
)
def test_bad_input(true, pred, options, message):
    with pytest.raises(fm.InputError, match=message):
        score(true, pred, **options)


def test_no_answer_is_not_right_where_the_choice_is_a():
    gold, answers = ["A", "B", "A", "C"], ["", "B", "a", "D"]
    with pytest.raises(fm.InputError, match="casefold"):
        score(gold, answers)
    assert score(gold, answers, normalize="casefold")["exact_match"].value == 0.5
