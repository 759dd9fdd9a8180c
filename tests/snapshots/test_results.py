"""What every verb shows on every task, in every text format.

A snapshot only says that output changed. Whether its figures are right is for tests/oracles and tests/laws.
"""

import json
import re

import numpy as np
import pytest

import fmeasure as fm

UNITS = 60
TYPES = ("LOC", "ORG", "PER")


def is_wrong(model, unit):
    """The old model fails on every fourth unit, and the new one on every eleventh."""
    return {"truth": False, "old": unit % 4 == 1, "new": unit % 11 == 2}[model]


def type_of(model, unit):
    return TYPES[(unit + unit // 7 + is_wrong(model, unit)) % 3]


OUTPUTS = {
    "labels": type_of,
    "multilabel": lambda model, unit: [type_of(model, unit), *["other"] * (unit % 2)],
    "entities": lambda model, unit: [f"B-{type_of(model, unit)}", "O", "B-PER" if unit % 2 else "O"],
    "spans": lambda model, unit: [(0, 4 + (model == "old" and unit % 5 == 0), type_of(model, unit))],
    "sets": lambda model, unit: {"kind": type_of(model, unit), "total": unit},
    "retrieval": lambda model, unit: [type_of(model, unit), *["other"] * (model != "truth" or unit % 2)],
}


def scores(model, flags):
    noise = (np.arange(flags.size).reshape(flags.shape) * 37 % 41) / 41
    return np.round(0.05 + 0.6 * noise + {"old": 0.2, "new": 0.3}[model] * flags, 3)


def data_of(case):
    """The truth, the keyword that takes outputs, each model's output, and the other keywords."""
    regions = ["north", "south", "south"] * (UNITS // 3)
    if case.endswith("scores"):
        flags = np.arange(UNITS) % 5 < 2 if case == "binary scores" else np.arange(2 * UNITS) % 5 < 2
        flags = flags if case == "binary scores" else flags.reshape(UNITS, 2)
        options = {"task": "labels" if flags.ndim == 1 else "multilabel", "by": regions}
        return flags.astype(int), "y_score", {name: scores(name, flags) for name in ("old", "new")}, options
    truth, old, new = (
        [OUTPUTS[case](name, unit) for unit in range(UNITS)] for name in ("truth", "old", "new")
    )
    if case == "retrieval":
        truth, old, new, regions = (
            {f"q{unit}": cell for unit, cell in enumerate(cells)} for cells in (truth, old, new, regions)
        )
    return truth, "y_pred", {"old": old, "new": new}, {"task": case, "by": regions}


def result_of(verb, case):
    truth, keyword, models, options = data_of(case)
    if verb == "threshold":
        return fm.choose_threshold(truth, models["new"], **options)
    if verb == "errors":
        return fm.errors(truth, **{keyword: models["new"]}, limit=5, **options)
    if verb == "evaluate":
        return fm.evaluate(truth, **{keyword: models["new"]}, **options)
    comparison = fm.compare(truth, **{keyword: models}, **options)
    name = comparison.measure
    return (
        comparison
        if verb == "compare"
        else fm.check(comparison, [f"{name} >= 0.85", f"{name}.change.low >= -0.05"])
    )


def every_format(result):
    """Numbers are cut to six digits, since the last ones differ between processors."""
    lines = (f"{key}: {json.dumps(value)}" for key, value in json.loads(result.to_json()).items())
    formats = {
        "text": result,
        "Markdown": result.to_markdown(),
        "JSON": "\n".join(lines),
        "CSV": result.to_csv(),
    }
    text = "\n".join(f"===== {name}\n{shown}" for name, shown in formats.items())
    text = re.sub(r"\d+\.\d{7,}(e-?\d+)?", lambda number: f"{round(float(number[0]), 12):.6g}", text)
    return text.replace(fm.__version__, "VERSION").replace("\r\n", "\n")


CASES = [*OUTPUTS, "binary scores", "multilabel scores"]


@pytest.mark.parametrize(
    ("verb", "case"),
    [(verb, case) for verb in ("evaluate", "compare", "check", "errors") for case in CASES]
    + [("threshold", case) for case in CASES if case.endswith("scores")],
)
def test_result(verb, case, kept):
    assert every_format(result_of(verb, case)) == kept
