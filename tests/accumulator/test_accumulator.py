import pickle
import tracemalloc

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

import fmeasure as fm
from fmeasure.accumulator import queue
from fmeasure.kernels.cutover import forced
from tests.accumulator.batching import assert_same, fed, piece

ROWS = 60
rng = np.random.default_rng(0)
binary, digits = rng.integers(2, size=ROWS), np.sort(rng.integers(5, size=ROWS))[::-1]
guesses = np.where(rng.random(ROWS) < 0.7, digits, rng.integers(6, size=ROWS))
names = np.array(["ant", "bee", "cat", "dog", "eel", "fox"])
chance, logits, weight = rng.random(ROWS), rng.normal(size=(ROWS, 5)), rng.integers(4, size=ROWS) / 3
flags, other_flags = rng.random((2, ROWS, 5)) < 0.4
keys = {"by": names[guesses % 3].tolist(), "cluster": [f"c{i}" for i in rng.integers(25, size=ROWS)]}
half = np.arange(ROWS) % 2
gaps = [None if row % 7 == 0 else name for row, name in enumerate(names[guesses].tolist())]


def lists(matrix):
    return [names[:5][row].tolist() for row in matrix]


def with_gaps(cells):
    return [None if row % 7 == 0 else cell for row, cell in enumerate(cells)]


def tags(matrix):
    return [[("O", "B-PER", "I-PER", "B-LOC")[tag] for tag in row] for row in matrix]


def spans(matrix):
    return [[(3 * i, 3 * i + 2, str(names[i % 3])) for i in np.flatnonzero(row).tolist()] for row in matrix]


def fields(matrix):
    return [{str(names[i]): int(row.sum()) for i in np.flatnonzero(row)} for row in matrix]


true_tags, pred_tags = map(tags, rng.integers(4, size=(2, ROWS, 4)))

CASES = {
    "integers": ({"y_true": digits, "y_pred": guesses}, {}),
    "text": ({"y_true": names[digits].tolist(), "y_pred": np.char.upper(names[guesses]).tolist()}, {}),
    "named classes": (
        {"y_true": names[digits], "y_pred": names[guesses]},
        {"labels": ["bee", "ant"], "exclude": "ant", "pos_label": "ant"},
    ),
    "weights and keys": ({"y_true": digits, "y_pred": guesses, "sample_weight": weight, **keys}, {}),
    "two groupings": ({"y_true": digits, "y_pred": guesses, "by": {"a": binary, "b": keys["by"]}}, {}),
    "counts": ({"y_true": digits, "y_pred": guesses, "count": guesses + 1}, {"cost": fm.Cost(miss=3)}),
    "dropped": ({"y_true": names[digits], "y_pred": gaps}, {"missing": "drop"}),
    "missed": ({"y_true": names[digits], "y_pred": gaps}, {"missing": "miss"}),
    "strata": ({"y_true": binary, "y_pred": guesses % 2, "sample_weight": 1 + 9 * half, "strata": half}, {}),
    "strata and scores": (
        {"y_true": binary, "y_score": chance, "sample_weight": 1 + 9 * half, "strata": names[half]},
        {"threshold": 0.3},
    ),
    "strata and a matrix": ({"y_true": digits, "y_score": logits, "strata": half, "by": binary}, {}),
    "sampled by truth": (
        {"y_true": binary, "y_pred": guesses % 2, "sample_weight": 20 - 19 * binary},
        {"sampled_by": "truth"},
    ),
    "prevalence": ({"y_true": np.sort(binary), "y_score": chance}, {"prevalence": 0.02}),
    "shares of classes": (
        {"y_true": digits, "y_score": logits},
        {"prevalence": {0: 0.6, 1: 0.1, 2: 0.1, 3: 0.1, 4: 0.1}},
    ),
    "probabilities": ({"y_true": binary, "y_score": chance}, {}),
    "named positive": (
        {"y_true": names[binary], "y_score": chance, **keys},
        {"pos_label": "ant", "threshold": 0.3},
    ),
    "minus one": ({"y_true": np.sort(binary * 2 - 1)[::-1], "y_score": logits[:, 0]}, {"logits": True}),
    "two columns": ({"y_true": binary, "y_score": logits[:, :2]}, {"logits": True, "threshold": 0.7}),
    "two raw columns": ({"y_true": binary, "y_score": np.sort(logits[:, :2] / 4 + 0.5, axis=0)}, {}),
    "logits": ({"y_true": digits, "y_score": logits.astype(np.float32)}, {"logits": True}),
    "named columns": ({"y_true": names[digits], "y_score": pd.DataFrame(logits, columns=names[4::-1])}, {}),
    "labels and scores": ({"y_true": digits, "y_pred": guesses % 5, "y_score": logits}, {}),
    "indicators": ({"y_true": flags, "y_pred": other_flags, "sample_weight": weight}, {}),
    "plain indicators": ({"y_true": flags.astype(float), "y_pred": other_flags, "y_score": logits}, {}),
    "sparse": ({"y_true": csr_array(flags), "y_pred": csr_array(other_flags)}, {}),
    "lists": ({"y_true": lists(flags), "y_pred": lists(other_flags)}, {"task": "multilabel"}),
    "ignored class": ({"y_true": digits, "y_score": logits}, {"ignore": 2}),
    "padding": ({"y_true": np.where(half, digits, -100), "y_score": logits}, {"ignore": -100}),
    "ignored labels": ({"y_true": np.where(half, 255, digits), "y_pred": guesses}, {"ignore": 255}),
    "dropped scores": (
        {"y_true": binary, "y_score": np.where(digits == 4, np.nan, chance), "by": digits},
        {"missing": "drop"},
    ),
    "renamed": ({"y_true": names[digits], "y_pred": guesses}, {"rename": dict(enumerate(names.tolist()))}),
    "renamed columns": ({"y_true": digits, "y_score": logits}, {"rename": dict(enumerate("vwxyz"))}),
    "confidences": (
        {"y_true": binary, "y_pred": guesses % 2, "y_score": 0.5 + chance / 2},
        {"scores": "confidence"},
    ),
    "high scores first": ({"y_true": binary, "y_score": np.sort(chance)[::-1]}, {"threshold": 0.8}),
    "one-hot at first": (
        {"y_true": np.vstack([np.eye(5)[digits[:40]], flags[40:]]), "y_score": logits},
        {"logits": True},
    ),
    "lists with gaps": (
        {"y_true": lists(flags), "y_pred": with_gaps(lists(other_flags))},
        {"task": "multilabel", "missing": "miss"},
    ),
    "dropped lists": (
        {"y_true": with_gaps(lists(flags)), "y_pred": lists(other_flags)},
        {"task": "multilabel", "missing": "drop"},
    ),
    "rows of flags with gaps": (
        {"y_true": (1 * flags).tolist(), "y_pred": with_gaps((1 * other_flags).tolist())},
        {"task": "multilabel", "missing": "miss"},
    ),
    "dropped rows of flags": (
        {"y_true": with_gaps((1 * flags).tolist()), "y_pred": (1 * other_flags).tolist()},
        {"task": "multilabel", "missing": "drop"},
    ),
    "multilabel scores": ({"y_true": flags, "y_score": logits}, {"logits": True}),
    "lists and scores": (
        {"y_true": lists(flags), "y_score": pd.DataFrame(logits, columns=names[4::-1])},
        {"task": "multilabel", "threshold": dict(zip(names[:5], [0, 0.1, 0.2, 0.3, 1], strict=True))},
    ),
    "entities": ({"y_true": true_tags, "y_pred": pred_tags, "by": binary}, {"task": "entities"}),
    "spans": ({"y_true": spans(flags), "y_pred": spans(other_flags)}, {"task": "spans"}),
    "sets": ({"y_true": fields(flags), "y_pred": fields(other_flags)}, {"task": "sets"}),
}
SCORED = [name for name, (columns, _) in CASES.items() if "y_score" in columns]
cuts = st.lists(st.integers(0, ROWS), max_size=6).map(lambda inner: [0, *sorted(inner), ROWS])


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=3, phases=[Phase.generate])
@given(cuts=cuts)
def test_any_batching_gives_the_report_of_one_call(case, cuts):
    columns, options = CASES[case]
    assert_same(fed(columns, cuts, **options).report(), fm.evaluate(**columns, **options))


@pytest.mark.parametrize("case", CASES)
def test_single_rows_survive_merging_pickling_and_saving(case, tmp_path):
    columns, options = CASES[case]
    fed(columns, range(21), **options).save(tmp_path / "first.npz")
    parts = [
        fm.Accumulator.load(tmp_path / "first.npz"),
        fm.Accumulator(**options),
        pickle.loads(pickle.dumps(fed(columns, range(20, 56), **options))),
    ]
    total = sum(parts)
    total.update(**{name: piece(column, 55, ROWS) for name, column in columns.items()})
    assert_same(total.report(), fm.evaluate(**columns, **options))


@pytest.mark.parametrize("case", CASES)
def test_rows_whose_ids_come_again_count_once(case, tmp_path):
    columns, options = CASES[case]
    named = columns | {"ids": [f"row {row}" for row in range(ROWS)]}
    fed(named, [25, 50, ROWS], **options).save(tmp_path / "second.npz")
    total = fed(named, [0, 20, 40], **options) + fm.Accumulator.load(tmp_path / "second.npz")
    total.update(**{name: piece(column, 0, 15) for name, column in named.items()})
    assert_same(total.report(), fm.evaluate(**columns, **options))


@pytest.mark.parametrize("case", SCORED)
def test_decisions_alone_give_the_same_counts(case, tmp_path):
    columns, options = CASES[case]
    fed(columns, [0, 1, 2, 9, 30], keep_scores=False, **options).save(tmp_path / "first.npz")
    second = fed(columns, [30, 50, 55, ROWS], keep_scores=False, **options)
    report = (fm.Accumulator.load(tmp_path / "first.npz") + second).report()
    expected = fm.evaluate(**columns, **options)
    assert (report.classes, report.threshold) == (expected.classes, expected.threshold)
    measures = report.to_dict()["measures"]
    assert "macro_f1" in measures
    wanted = expected.to_dict()["measures"]
    assert measures == {name: pytest.approx(wanted[name]) for name in measures}
    with pytest.raises(fm.InputError, match="keep_scores"):
        report["macro_roc_auc"]


@pytest.mark.parametrize("keep_scores", [True, False])
def test_score_columns_may_come_in_another_order(keep_scores):
    frame, truth = pd.DataFrame(logits, columns=names[:5]), names[digits]
    total = fm.Accumulator(keep_scores=keep_scores)
    total.update(truth[:30], y_score=frame[:30])
    total.update(truth[30:], y_score=frame[30:][names[[2, 0, 1, 4, 3]]])
    assert total.report()["accuracy"].value == np.mean(logits.argmax(axis=1) == digits)


def test_a_list_of_the_labels_zero_and_one_is_no_matrix_row_after_other_lists():
    rows = [[2], [0, 3], [0, 1], [1]]
    columns = {"y_true": rows, "y_pred": [[2], [3], [1, 0], [0]]}
    assert_same(fed(columns, [0, 2, 3, 4]).report(), fm.evaluate(**columns))


def test_costs_may_differ_by_row():
    total = fm.Accumulator(threshold=0.4)
    for rows in (slice(25), slice(25, None)):
        total.update(binary[rows], y_score=chance[rows], cost=fm.Cost(miss=weight[rows], alert=2))
    alerts = chance >= 0.4
    assert total.report()["cost"].value == pytest.approx(
        weight[(binary == 1) & ~alerts].sum() + 2 * alerts.sum()
    )


def test_the_documents_of_different_files_stay_apart(tmp_path):
    documents = [f"-DOCSTART- O O\n\nword B-X {'B-X' if hit else 'O'}\n\n" for hit in binary]
    totals = [fm.Accumulator(task="entities") for _ in range(2)]
    for total, start in zip([*totals, totals[1]], (0, 20, 40), strict=True):
        (tmp_path / "tags.conll").write_text("".join(documents[start : start + 20]))
        total.update(data=tmp_path / "tags.conll")
    (tmp_path / "tags.conll").write_text("".join(documents))
    assert_same(sum(totals).report(), fm.evaluate(data=tmp_path / "tags.conll", task="entities"))


def test_batches_may_be_tables():
    frame = pd.DataFrame({"truth": names[digits], "guess": names[guesses], "site": binary})
    total = fm.Accumulator()
    for rows in (frame[:20], frame[:0], frame[20:]):
        total.update("truth", "guess", data=rows, by="site")
    assert_same(total.report(), fm.evaluate("truth", "guess", data=frame, by="site"))


def written(rows, path):
    getattr(rows, {".parquet": "write_parquet", ".jsonl": "write_ndjson"}[path.suffix])(path)
    return path


TABLES = {
    "pandas": lambda rows, folder: rows.to_pandas(),
    "polars": lambda rows, folder: rows,
    "lazy": lambda rows, folder: rows.lazy(),
    "arrow": lambda rows, folder: rows.to_arrow(),
    "columns": lambda rows, folder: rows.to_dict(as_series=False),
    "records": lambda rows, folder: rows.to_dicts(),
    "duckdb": lambda rows, folder: duckdb.from_arrow(rows.to_arrow()),
    "parquet": lambda rows, folder: written(rows, folder / "batch.parquet"),
    "json lines": lambda rows, folder: written(rows, folder / "batch.jsonl"),
}


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize("first", [False, True])
def test_an_empty_table_adds_no_class(form, first, tmp_path):
    frame = pl.DataFrame({"truth": [["a", "b"], ["b"], []], "guess": [["a"], ["b", "c"], ["a"]]})
    total = fm.Accumulator(task="multilabel")
    for rows in (frame[:0], frame) if first else (frame[:1], frame[:0], frame[1:]):
        total.update("truth", "guess", data=TABLES[form](rows, tmp_path))
    assert total.report().classes == ("a", "b", "c")
    assert total.report()["micro_f1"].value == pytest.approx(2 * 2 / (3 + 4))


def test_an_id_is_the_same_in_any_spelling():
    total = fm.Accumulator()
    total.update([1, 0], [1, 0], ids=[7, 8])
    total.update([1, 1], [0, 0], ids=["7", "9"])
    assert (total.report().rows, total.report()["recall"].value) == (3, 0.5)


@pytest.mark.parametrize("extra", [{}, {"sample_weight": weight, "by": binary, "cluster": digits}])
@pytest.mark.parametrize("outputs", [{"y_pred": guesses}, {"y_score": logits}])
def test_buffers_may_be_reused(outputs, extra):
    columns = {"y_true": digits, **outputs, **extra}
    buffers = {name: column[:5].copy() for name, column in columns.items()}
    total = fm.Accumulator()
    for start in range(0, ROWS, 5):
        for name, buffer in buffers.items():
            buffer[...] = columns[name][start : start + 5]
        total.update(**buffers)
    for buffer in buffers.values():
        buffer[...] = 0
    assert_same(total.report(), fm.evaluate(**columns))


@pytest.mark.parametrize("case", ["integers", "probabilities", "logits", "multilabel scores"])
def test_blocks_that_fill_up_and_types_that_change(case, monkeypatch):
    monkeypatch.setattr(queue, "_ROWS", 10)
    columns, options = CASES[case]
    total = fed(columns, range(0, 41, 2), **options)
    for start, kind in zip(range(40, ROWS, 4), "BdqqB", strict=True):
        batch = {name: column[start : start + 4] for name, column in columns.items()}
        total.update(**batch | {"y_true": batch["y_true"].astype(kind)})
    assert_same(total.report(), fm.evaluate(**columns, **options))


def test_a_report_stays_as_it_was_when_more_rows_follow():
    columns = {"y_true": digits[::-1] % 3, "y_score": logits[:, :3]}
    total = fed(columns, [0, 10, 20, 30])
    early = total.report()
    total.update(**{name: column[30:] for name, column in columns.items()})
    assert_same(total.report(), fm.evaluate(**columns))
    assert_same(early, fm.evaluate(**{name: column[:30] for name, column in columns.items()}))


def test_adding_changes_neither_side_and_shares_nothing():
    columns = {"y_true": binary, "y_pred": guesses % 2}
    first, second = fed(columns, [0, 10, 20]), fed(columns, [20, 30, 45])
    for merged in (first + second, sum([first])):
        merged.update(binary, binary)
    assert (first.report().rows, second.report().rows, (first + first).report().rows) == (20, 25, 40)


def test_reset_forgets_rows_and_keeps_settings():
    total = fed({"y_true": names[binary], "y_score": chance}, [0, ROWS], pos_label="ant")
    total.reset()
    total.update([], [])
    with pytest.raises(fm.InputError, match="nothing to score"):
        total.report()
    total.update(["ant", "ant", "bee"], ["ant", "bee", "bee"])
    assert total.report("f2")["recall"].value == 0.5


@pytest.mark.parametrize(
    ("batch", "options"),
    [
        ({"y_pred": np.tile(guesses, 60)}, {}),
        ({"y_pred": np.tile(guesses, 60), "by": np.tile(binary, 60)}, {}),
        ({"y_score": np.tile(logits, (60, 1))}, {"keep_scores": False}),
    ],
)
def test_memory_does_not_grow_with_rows(batch, options):
    total, truth = fm.Accumulator(**options), np.tile(digits, 60)
    total.update(truth, **batch)
    tracemalloc.start()
    with forced(compiled=False):  # Otherwise numba may load just now, and count as what is held.
        for _ in range(200):
            total.update(truth, **batch)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 4_000_000  # The columns came to 11 MB or more.
    assert total.report().rows == 201 * len(truth)


@pytest.mark.parametrize("keep_scores", [True, False])
@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, pd.DataFrame])
def test_ignored_cells_are_those_of_one_call(form, keep_scores):
    truth = np.where(logits > 1, -1, flags)
    columns, options = (
        {"y_true": form(truth), "y_score": chance[:, None] * other_flags},
        {"ignore": -1, "task": "multilabel"},
    )
    report = fed(columns, [0, 1, 2, 9, 30, ROWS], keep_scores=keep_scores, **options).report()
    assert report["micro_precision"].value == pytest.approx(
        np.mean(truth[(columns["y_score"] >= 0.5) & (truth >= 0)])
    )
    expected = fm.evaluate(**columns, **options).to_dict()["measures"]
    assert report.to_dict()["measures"] == {name: pytest.approx(value) for name, value in expected.items()}


@pytest.mark.parametrize("keep_scores", [True, False])
@pytest.mark.parametrize("classes", [np.arange(5), names[:5]], ids=["numbers", "names"])
@pytest.mark.parametrize("route", ["frame", "table", "file", "pipeline"])
def test_named_score_columns_keep_their_classes_in_any_order(route, classes, keep_scores, tmp_path):
    total, truth = fm.Accumulator(keep_scores=keep_scores), classes[digits]
    for rows, order in [(slice(30), [4, 2, 0, 1, 3]), (slice(30, None), [1, 0, 3, 4, 2])]:
        scores = pd.DataFrame(logits[rows][:, order], columns=[f"p_{name}" for name in classes[order]])
        table, path = scores.assign(label=truth[rows]), tmp_path / "batch.csv"
        table.to_csv(path, index=False)
        if route == "frame":
            total.update(truth[rows], y_score=scores)
        elif route == "pipeline":
            output = [
                [{"label": classes[at].item(), "score": row[at]} for at in order] for row in logits[rows]
            ]
            total.update(truth[rows], y_score=output)
        else:
            total.update("label", y_score=list(scores), data=path if route == "file" else table)
    assert total.report()["accuracy"].value == pytest.approx(np.mean(logits.argmax(axis=1) == digits))
