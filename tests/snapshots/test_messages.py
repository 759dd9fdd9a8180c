"""The wording of the refusals that users meet most, in Python and on the command line."""

from pathlib import Path

import pytest

import fmeasure as fm
from fmeasure.cli.main import run

REFUSED_FILES = sorted(Path(__file__).parents[1].glob("**/cases/refused/*.csv"))

CALLS = {
    "no rows": lambda: fm.evaluate([], []),
    "unequal lengths": lambda: fm.evaluate([1, 0, 1], [1]),
    "missing truth": lambda: fm.evaluate(["a", None], ["a", "b"]),
    "missing prediction": lambda: fm.evaluate(["a", "b"], ["a", None]),
    "text beside numbers": lambda: fm.evaluate([1, 0], ["1", "0"]),
    "scores as predictions": lambda: fm.evaluate([1, 0], [0.8, 0.3]),
    "no positive class": lambda: fm.evaluate(["fraud", "ok"], ["ok", "ok"])["f1"],
    "unknown positive class": lambda: fm.evaluate(["fraud", "ok"], ["ok", "ok"], pos_label="fruad"),
    "letter case": lambda: fm.evaluate(["cat", "cat", "dog"], ["cat", "Cat", "dog"]),
    "negative weight": lambda: fm.evaluate([1, 0], [1, 0], sample_weight=[1, -1]),
    "repeated id": lambda: fm.evaluate([1, 0], [1, 0], ids=["a", "a"]),
    "unknown measure": lambda: fm.evaluate([1, 0], [1, 0])["f1_macro"],
    "no scores": lambda: fm.evaluate([1, 0], [1, 0])["roc_auc"],
    "no probabilities": lambda: fm.evaluate([1, 0], y_score=[3.0, -2.0])["f1"],
    "no prices": lambda: fm.evaluate([1, 0], [1, 0])["cost"],
    "tags without a scheme": lambda: fm.evaluate([["CAT", "O"]], [["RAT", "O"]], task="entities"),
    "unequal sentences": lambda: fm.evaluate([["B-A", "O"]], [["B-A"]], task="entities"),
    "option of another task": lambda: fm.evaluate([1, 0], [1, 0], task="labels", scheme="IO"),
    "not a requirement": lambda: fm.check(fm.evaluate([1, 0], [1, 0]), "f1 is high"),
    "requirement out of range": lambda: fm.check(fm.evaluate([1, 0], [1, 0]), "f1 >= 90"),
    "change without a baseline": lambda: fm.check(fm.evaluate([1, 0], [1, 0]), "f1.change >= 0"),
    "one model": lambda: fm.compare([1, 0], {"old": [1, 0]}),
    "no threshold meets it": lambda: fm.choose_threshold(
        [1, 0, 1], [0.2, 0.9, 0.1], require="precision >= 0.9"
    ),
}


def test_refusals_in_python(kept):
    messages = []
    for name, call in CALLS.items():
        with pytest.raises(ValueError, match=r"\w") as raised:
            call()
        messages.append(f"===== {name}\n{raised.value}\n")
    assert "".join(messages) == kept


def test_refusals_of_files(kept, monkeypatch, capsys):
    messages = []
    for path in REFUSED_FILES:
        monkeypatch.chdir(path.parent)
        status = run(["report", path.name, "--positive", "café"])
        messages.append(f"===== {path.name}: status {status}\n{capsys.readouterr().err}")
    assert len(messages) >= 9
    assert "".join(messages) == kept
