"""What holds for the interval of every measure on every task.

1. Rows that could not enter a measure, whatever their truth, do not move its interval.
2. Correcting an error never lowers a lower bound by more than a tenth of the interval's width. A perfect
   model has the highest lower bound, and identical outputs pass any bound on a change that worse ones pass.
3. One more row among thousands barely moves an interval.
4. It does not matter how far equal rows were merged. test_routes.py holds every route to the same intervals.
"""

import numpy as np
import pytest

import fmeasure as fm

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TYPES = np.array(["A", "B", "C"])
ITEMS = 4
MEASURES = {
    "binary": "f1 f2 precision recall specificity fpr accuracy macro_f1 mcc kappa balanced_accuracy fn cost",
    "scores": "f1 roc_auc average_precision roc_auc@0.3 brier log_loss",
    "labels": "macro_f1 weighted_f1 micro_f1 accuracy mcc f1[A] precision[A] f1_of_macro",
    "multilabel": "macro_f1 micro_f1 micro_precision samples_f1 accuracy recall[1] macro_specificity",
    "entities": "f1 precision recall macro_f1 f1[A]",
    "spans": "f1 precision recall macro_f1 f1[A]",
    "sets": "f1 precision recall macro_f1 exact_match",
    "answers": "f1 precision recall exact_match",
    "values": "mean_score",
    "retrieval": "f1 recall@4 ndcg@4 average_precision precision@2",
}
SCORED = ("scores", "values")
DESIGNS = ["plain", "weights", "strata", "clusters"]


def outputs(case, types, wrong, silent=None):
    """The truth and a model's output. `types` and `wrong` have a row a unit, and a column an item.

    A `silent` unit is given no flag, entity or field, whatever it truly holds.
    """
    silent = np.zeros(len(types), bool) if silent is None else silent
    if case in ("binary", "scores"):
        truth = types[:, 0] == 0
        flagged = (truth ^ wrong[:, 0]) & ~silent
        sureness = 0.1 + types[:, 1:] @ [0.1, 0.03, 0.01]
        return truth, flagged if case == "binary" else 0.5 + np.where(flagged, sureness, -sureness)
    if case == "multilabel":
        return (types == 0) * 1, ((types == 0) ^ wrong) * ~silent[:, None] * 1
    if case == "values":
        return None, np.exp(types[:, 1]) - (1 + types[:, 2]) * wrong[:, 0]
    sides = TYPES[types], TYPES[(types + wrong) % 3]
    if case == "labels":
        return sides[0][:, 0], np.where(silent, "B", sides[1][:, 0])
    unit, nothing = {
        "entities": (lambda row: [f"B-{name}" for name in row], ["O"] * ITEMS),
        "spans": (lambda row: [(i, i + 1, name) for i, name in enumerate(row)], []),
        "sets": (lambda row: {f"field{i}": name for i, name in enumerate(row)}, {}),
        "answers": (lambda row: " ".join(f"{name}{i}" for i, name in enumerate(row)), ""),
        "retrieval": (lambda row: [f"{name}{i}" for i, name in enumerate(row)], []),
    }[case]
    truth, pred = ([unit(row) for row in side.tolist()] for side in sides)
    pred = [nothing if quiet else row for row, quiet in zip(pred, silent, strict=True)]
    return (dict(enumerate(truth)), dict(enumerate(pred))) if case == "retrieval" else (truth, pred)


def keywords(case, design, units, rng):
    options = {"task": "labels" if case in ("binary", "scores") else case}
    options |= {"cost": fm.Cost(miss=9, false_alarm=2)} if case == "binary" else {}
    if design == "weights":
        options["sample_weight"] = rng.uniform(1, 4, units)
    if design == "strata":
        options |= {"strata": np.arange(units) % 3, "sample_weight": 3.0 ** (np.arange(units) % 3)}
    if design == "clusters":
        options["cluster"] = np.arange(units) // 3
    return options


def evaluated(case, types, wrong, options, silent=None):
    truth, output = outputs(case, types, wrong, silent)
    return fm.evaluate(truth, **{"y_score" if case in SCORED else "y_pred": output}, **options)


def guarantee(estimate, measure):
    """The bound on the bad side, signed so that more is better."""
    return estimate.low if fm.Measure.parse(measure).higher_is_better else -estimate.high


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    ("case", "measure"),
    [
        ("binary", "precision"),
        ("scores", "precision"),
        ("labels", "precision[A]"),
        ("multilabel", "precision[1]"),
        ("multilabel", "micro_precision"),
        ("entities", "precision"),
        ("entities", "precision[A]"),
        ("spans", "precision"),
        ("sets", "precision"),
        ("retrieval", "micro_precision"),
    ],
)
def test_unflagged_units_do_not_move_precision(case, measure, design):
    rng = np.random.default_rng(0)
    types, wrong, added = (
        rng.integers(3, size=(210, ITEMS)),
        rng.random((210, ITEMS)) < 0.2,
        np.arange(210) >= 120,
    )
    options = keywords(case, design, 210, rng)
    if "sample_weight" in options:
        options["sample_weight"] = np.where(added, 500, options["sample_weight"])
    if "strata" in options:
        options["strata"] = np.where(added, 9, options["strata"])
        if case == "scores":  # Strata whose scores overlap could hold flagged rows that were not drawn.
            options["strata"] = np.where(added, 9, 0)
            options["sample_weight"] = np.where(added, 500, 2)
            types[added, 1:], types[~added, 1] = 2, 0
    first = {name: each[:120] if isinstance(each, np.ndarray) else each for name, each in options.items()}
    before = evaluated(case, types[:120], wrong[:120], first)[measure]
    after = evaluated(case, types, wrong, options, added)[measure]
    assert after.interval[:2] == pytest.approx(before.interval[:2], abs=1e-9)


@pytest.mark.parametrize("bursts", [False, True])
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("case", MEASURES)
def test_correcting_errors_never_costs_a_bound(case, design, bursts):
    rng = np.random.default_rng([len(case), len(design), bursts])
    types, wrong = rng.integers(3, size=(90, ITEMS)), np.zeros((90, ITEMS), bool)
    columns = 1 if case in ("binary", "scores", "labels", "values") else ITEMS
    wrong[:, :columns].flat[np.arange(10) if bursts else rng.choice(90 * columns, 10, replace=False)] = True
    options, reports = keywords(case, design, 90, rng), []
    for place in [None, *rng.permutation(np.flatnonzero(wrong))]:
        wrong.flat[[] if place is None else place] = False
        reports.append(evaluated(case, types, wrong, options))
    for measure in MEASURES[case].split():
        estimates = [report[measure] for report in reports]
        bounds = np.array([guarantee(each, measure) for each in estimates])
        widths = np.array([each.high - each.low for each in estimates])
        assert (np.diff(bounds) >= -widths[:-1] / 10).all(), measure
        # What an unseen error weighs is read from the flagged or unflagged rows, which a correction changes.
        slack = 1e-9 if design == "plain" else widths[-1] / 50
        worse = np.array([each.value != estimates[-1].value for each in estimates])
        assert (bounds[worse] <= bounds[-1] + slack).all(), measure


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("case", MEASURES)
@pytest.mark.parametrize("errors", [0, 0.1])
def test_identical_outputs_pass_any_bound_that_worse_ones_pass(case, design, errors):
    rng = np.random.default_rng([len(case), len(design)])
    types, wrong = rng.integers(3, size=(90, ITEMS)), rng.random((90, ITEMS)) < errors
    broken = {name: np.zeros_like(wrong) for name in ("old", "same", "one", "many")}
    broken["one"][wrong[:, 0].argmin(), 0] = broken["many"][::9, 0] = True
    truth, models = (
        outputs(case, types, wrong)[0],
        {n: outputs(case, types, wrong | b)[1] for n, b in broken.items()},
    )
    given = {"y_score" if case in SCORED else "y_pred": models}
    result = fm.compare(truth, **given, **keywords(case, design, 90, rng))
    for measure in MEASURES[case].split():
        same, *worse = (guarantee(result[name].changes[measure], measure) for name in ("same", "one", "many"))
        assert same >= max(worse) - 1e-9, measure


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("case", MEASURES)
@pytest.mark.parametrize("last_is_wrong", [False, True])
def test_one_more_unit_among_thousands_barely_moves_an_interval(case, design, last_is_wrong):
    rng = np.random.default_rng([len(case), len(design)])
    types, wrong = rng.integers(3, size=(2000, ITEMS)), rng.random((2000, ITEMS)) < 0.15
    wrong[-1] = last_is_wrong
    options = keywords(case, design, 2000, rng)
    fewer = {name: each[:-1] if isinstance(each, np.ndarray) else each for name, each in options.items()}
    before, after = evaluated(case, types[:-1], wrong[:-1], fewer), evaluated(case, types, wrong, options)
    for measure in MEASURES[case].split():
        width = before[measure].high - before[measure].low
        assert after[measure].interval[:2] == pytest.approx(before[measure].interval[:2], abs=width / 10), (
            measure
        )


def test_a_row_in_a_class_that_is_never_true_barely_moves_an_average_that_leaves_it_out():
    rows = [0, 0, 1, 1, 1], [0, 1, 1, 0, 2]
    before, after = (fm.evaluate(*rows, count=[8000, 1000, 4000, 4000, extra]) for extra in (0, 1))
    for measure in ("balanced_accuracy", "weighted_f1", "accuracy", "mcc", "kappa", "f1[0]"):
        assert after[measure].interval[:2] == pytest.approx(before[measure].interval[:2], abs=5e-4), measure


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("case", ["binary", "scores", "labels"])
def test_an_engine_that_merges_equal_rows_gives_the_same_intervals_and_tests(case, design):
    import polars as pl

    rng = np.random.default_rng([len(case), len(design)])
    types, options = rng.integers(3, size=(150, ITEMS)), keywords(case, design, 150, rng)
    if design == "weights":
        options["sample_weight"] = rng.lognormal(0, 1.5, 150)
    (truth, old), (_, new) = (outputs(case, types, rng.random((150, ITEMS)) < share) for share in (0.3, 0.2))
    columns = {name: each for name, each in options.items() if isinstance(each, np.ndarray)}
    frame = pl.DataFrame({"truth": truth, "old": old, "new": new, **columns})
    named = (
        options
        | {name: name for name in columns}
        | {"y_score" if case == "scores" else "y_pred": ["old", "new"]}
    )
    for measure in MEASURES[case].split():
        eager, lazy = (
            fm.compare("truth", data=data, measure=measure, **named)["new"] for data in (frame, frame.lazy())
        )
        assert lazy.report[measure].interval[:2] == pytest.approx(eager.report[measure].interval[:2]), measure
        assert lazy.difference.interval[:2] == pytest.approx(eager.difference.interval[:2]), measure
        assert lazy.p_value == pytest.approx(eager.p_value), measure
