"""The same data gives the same values, intervals, notes and refusals, however it comes in."""

import csv
import json
import re
from itertools import pairwise

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fmeasure as fm
from tests.laws.cases import KINDS, OPTIONS, plain_case, with_random_options

SEEDS = range(5)
PLACES = [r"(\S+\.\w+, )?(line|row|sentence|document|question) \d+", "the LazyFrame", "the DuckDB relation"]


def draw(kind, seed):
    rng = np.random.default_rng([list(KINDS).index(kind), seed])
    return with_random_options(plain_case(kind, rng), rng)


def as_array(case, name):
    """A column as NumPy users would hold it: a vector or a matrix where one can, and else objects."""
    cells, order = case.columns[name], case.options.get("labels", case.classes)
    # A matrix follows `labels`. Of a row's equal scores the first wins, so single labels keep their order.
    by_position = "labels" in case.options or case.classes[0] == 0
    by_position &= case.task == "multilabel" or tuple(order) == case.classes
    if case.task == "retrieval" and case.options.get("missing") != "miss":
        cells = [{} if cell is None else cell for cell in cells]  # As a query that the mappings leave out.
    elif name == "y_score" and case.task != "retrieval":
        if not any(isinstance(cell, dict) for cell in cells):
            return np.array(cells, dtype=float)
        if by_position:
            return np.array([[cell[label] if cell else np.nan for label in order] for cell in cells])
    if all(isinstance(cell, int | float | str) for cell in cells):
        return np.array(cells)
    return np.fromiter(cells, dtype=object)


def header_of(keyword):
    """A table's column is called what a report calls the same column when it has no name."""
    return "group" if keyword == "by" else keyword


def as_tables(case):
    """The case as Arrow tables, and the keywords that name their columns."""
    names = {keyword: header_of(keyword) for keyword in case.columns}
    columns = {names[keyword]: cells for keyword, cells in case.columns.items()}
    if case.task == "retrieval":
        return retrieval_tables(case), names
    if any(isinstance(cell, dict) for cell in columns.get("y_score", ())):
        scores, names["y_score"] = columns.pop("y_score"), [f"p_{label}" for label in case.classes]
        columns |= {f"p_{label}": [cell and cell[label] for cell in scores] for label in case.classes}
    return [pa.table(columns)], names


def retrieval_tables(case):
    """The judgements, with the columns that belong to whole queries, and the run."""
    queries = case.arguments()
    judged, keyword = queries.pop("y_true"), "y_pred" if "y_pred" in queries else "y_score"
    run = queries.pop(keyword)
    if keyword == "y_pred":
        run = {query: {doc: rank for rank, doc in enumerate(docs, 1)} for query, docs in run.items()}

    def long(name, entries, others):
        return pa.Table.from_pylist([
            {"query_id": query, "doc_id": doc, name: value}
            | {header_of(key): own[query] for key, own in others.items()}
            for query, docs in entries.items()
            for doc, value in docs.items()
        ])  # fmt: skip

    return [long("y_true", judged, queries), long(keyword, run, {})]


def write_csv(table, path):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(table.column_names)
        for row in table.to_pylist():
            writer.writerow(
                json.dumps(cell) if isinstance(cell, list | dict) else cell for cell in row.values()
            )


def write_json_lines(table, path):
    path.write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))


def through_frames(convert):
    def route(case, folder):
        tables, names = as_tables(case)
        if case.task != "retrieval":
            return fm.evaluate(data=convert(tables[0]), **names, **case.options)
        # Two frames stand in the place of their columns' names, so those must be usual ones.
        usual = {"y_true": "relevance", "y_score": "score", "y_pred": "rank"}
        sides = [name for name in names if name in usual]
        frames = (
            convert(t.rename_columns({side: usual[side]})) for side, t in zip(sides, tables, strict=True)
        )
        return fm.evaluate(**names | dict(zip(sides, frames, strict=True)), **case.options)

    return route


def through_files(suffix, write):
    def route(case, folder):
        tables, names = as_tables(case)
        paths = [folder / f"table{number}.{suffix}" for number in range(len(tables))]
        for table, path in zip(tables, paths, strict=True):
            write(table, path)
        return fm.evaluate(data=fm.Files(*paths), **names, **case.options)

    return route


def through_lists(case, folder):
    return case.evaluate()


def through_arrays(case, folder):
    return fm.evaluate(**{name: as_array(case, name) for name in case.columns}, **case.options)


def through_batches(case, folder):
    """Random batches, dealt to two accumulators, of which one is saved and opened before they are added."""
    rng = np.random.default_rng(len(case))
    workers = [fm.Accumulator(**case.options) for _ in range(2)]
    for start, stop in pairwise([0, *sorted(rng.integers(0, len(case), 3)), len(case)]):
        workers[rng.integers(2)].update(**case.rows(range(start, stop)).arguments(start))
    workers[1].save(folder / "worker.npz")
    return (workers[0] + fm.Accumulator.load(folder / "worker.npz")).report()


ROUTES = {
    "arrays": through_arrays,
    "pandas": through_frames(pa.Table.to_pandas),
    "Polars": through_frames(pl.from_arrow),
    "lazy Polars": through_frames(lambda table: pl.from_arrow(table).lazy()),
    "DuckDB": through_frames(duckdb.from_arrow),
    "CSV": through_files("csv", write_csv),
    "JSON Lines": through_files("jsonl", write_json_lines),
    "Parquet": through_files("parquet", pq.write_table),
    "batches": through_batches,
}


def without_places(message):
    """A message without the file, line or row, and with a column called by its keyword."""
    message = re.sub(rf"^({'|'.join(PLACES)}): ", "", message)
    return re.sub(r'column "(\w+)"', r"\1", re.sub(r'column "p_\w+"', "y_score", message))


def leaves(value, path=""):
    """Nested JSON as a flat dict, so that a failure names the figure that differs."""
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, item in items for key, leaf in leaves(item, f"{path}/{name}").items()}


def nearly(expected):
    """Engines add weights in any order, so the last digits of a figure may differ."""
    return {
        key: pytest.approx(leaf, rel=1e-9, abs=1e-12) if isinstance(leaf, float) else leaf
        for key, leaf in expected.items()
    }


def outcome(route, case, folder):
    """All of the report but the names of its source and columns; or else the refusal."""
    try:
        data = route(case, folder).to_dict()
    except fm.InputError as error:
        return {"refusal": without_places(str(error))}
    del data["source"], data["columns"]
    return leaves(data)


def without_count(found):
    """A batch that is refused can only count its own bad rows."""
    return {"refusal": re.sub(r" \(\d+ such \w+\)", "", found["refusal"])} if "refusal" in found else found


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_route_gives_the_answer_of_lists(kind, seed, tmp_path):
    case = draw(kind, seed)
    of_lists = outcome(through_lists, case, tmp_path)
    for name, route in ROUTES.items():
        found, expected = outcome(route, case, tmp_path), of_lists
        if name == "batches":
            found, expected = without_count(found), without_count(expected)
        assert found == nearly(expected), (name, list(case.columns), case.options)


def test_the_cases_give_figures_with_every_option_and_on_every_kind(tmp_path):
    """Routes that all refuse would agree, and show little."""
    cases = {(kind, seed): draw(kind, seed) for kind in KINDS for seed in SEEDS}
    scored = {
        key: case for key, case in cases.items() if "refusal" not in outcome(through_lists, case, tmp_path)
    }
    assert 0.7 * len(cases) <= len(scored) < len(cases)
    assert {kind for kind, _ in scored} == set(KINDS)
    assert {name for case in scored.values() for name in [*case.columns, *case.options]} >= set(OPTIONS)
