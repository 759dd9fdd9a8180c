"""Sets with `align` and `fields`, and a model's raw output."""

import json
import random
from collections import Counter
from dataclasses import dataclass
from itertools import permutations

import pydantic
import pytest

import fmeasure as fm
from fmeasure.cli.main import run
from fmeasure.tasks.sets import alignment

ALIGNED = fm.Sets(align=True)


def counts(report, field=None):
    return tuple(report[name if field is None else f"{name}[{field}]"].value for name in ("tp", "fp", "fn"))


def is_right(rule, true, pred, **options):
    report = fm.evaluate(
        [{"x": true, "y": 1}], [{"x": pred, "y": 1}], task="sets", fields={"x": rule}, **options
    )
    return {(1, 0, 0): True, (0, 1, 1): False}[counts(report, "x")]


def random_record(rng, depth):
    record = {key: rng.randrange(4) for key in "abc" if rng.random() < 0.8}
    record["tags"] = [rng.randrange(4) for _ in range(rng.randrange(3))]
    return record | (
        {"rows": [random_record(rng, depth - 1) for _ in range(rng.randrange(4))]} if depth else {}
    )


def most_matches(true, pred, same):
    """By trying every pairing of every list."""
    if isinstance(true, dict):
        return sum(most_matches(true[key], pred[key], same) for key in true.keys() & pred.keys())
    if not isinstance(true, list):
        return same(true, pred)
    worth = [[most_matches(one, other, same) for other in pred] + [0] * len(true) for one in true]
    orders = permutations(range(max(len(true), len(pred))), len(true))
    return max(sum(row[column] for row, column in zip(worth, order, strict=True)) for order in orders)


def size(value):
    parts = value.values() if isinstance(value, dict) else value
    return sum(map(size, parts)) if isinstance(value, dict | list) else 1


def shuffled(value, rng):
    if isinstance(value, dict):
        return {key: shuffled(value[key], rng) for key in rng.sample(sorted(value), len(value))}
    return (
        [shuffled(part, rng) for part in rng.sample(value, len(value))] if isinstance(value, list) else value
    )


@pytest.fixture(scope="module")
def nested():
    rng = random.Random(0)
    return [[random_record(rng, 2) for _ in range(300)] for _ in range(2)]


NEAR = {path + key: "number:1" for path in ("", "rows.", "rows.rows.") for key in ("a", "b", "c", "tags")}


@pytest.mark.parametrize("tolerance", [0, 1])
def test_pairing_equals_brute_force(nested, tolerance, monkeypatch):
    monkeypatch.setattr(alignment, "_PAIRS_AT_ONCE", 1000)
    task = fm.Sets(align=True, fields=NEAR if tolerance else None)
    groups = fm.evaluate(*nested, task=task, by=range(300)).groups
    for row, (true, pred) in enumerate(zip(*nested, strict=True)):
        hits = most_matches(true, pred, lambda one, other: abs(one - other) <= tolerance)
        assert counts(groups[row]) == (hits, size(pred) - hits, size(true) - hits)


@pytest.mark.parametrize("fields", [None, NEAR])
def test_neither_order_nor_batches_decide_a_tie(nested, fields):
    task, rng = fm.Sets(align=True, fields=fields), random.Random(1)
    whole, batches = fm.evaluate(*nested, task=task), fm.Accumulator(task=task)
    for start in range(0, 300, 20):
        batches.update(*([shuffled(row, rng) for row in side[start : start + 20]] for side in nested))
    for field in whole.classes:
        assert counts(batches.report(), field) == counts(whole, field)


def test_counts_are_those_that_stickler_eval_gave():
    """Version 1.0.0 on the benchmark's invoices. It counts each of 15 missed records once, not by cell."""
    from benchmarks.records import TASK, invoices

    report = fm.evaluate(*invoices(200), task=TASK)
    assert [counts(report, field) for field in ("vendor", "total")] == [(200, 0, 0), (183, 17, 17)]
    for field, (tp, fp, fn) in {
        "name": (1585, 0, 0),
        "qty": (1424, 161, 161),
        "price": (1566, 0, 19),
    }.items():
        assert counts(report, f"items.{field}") == (tp, fp, fn + 15)


def test_cells_must_stand_in_one_record():
    true, pred = [{"a": 1, "b": 1}, {"a": 2, "b": 2}], [{"a": 1, "b": 2}, {"a": 2, "b": 1}]
    assert counts(fm.evaluate([true], [pred], task=ALIGNED)) == (2, 2, 2)
    assert counts(fm.evaluate([{"m": [true]}], [{"m": [true[::-1], pred]}], task=ALIGNED), "m.a") == (2, 2, 0)


def test_an_excluded_field_does_not_decide_the_pairs():
    true = [{"n": "x", "p": 1, "q": 1}, {"n": "y", "p": 2, "q": 2}]
    pred = [{"n": "y", "p": 1, "q": 1}, {"n": "x", "p": 2, "q": 2}]
    report = fm.evaluate([true], [pred], task=ALIGNED, exclude=["p", "q"])
    assert report["f1"].value == report["exact_match"].value == 1


def test_fields_are_renamed_before_they_are_paired():
    true, pred = [{"items": [{"qty": 2}]}], [{"lines": [{"n": "2.0"}]}]
    task = fm.Sets(align=True, fields={"items.qty": "number"})
    assert counts(fm.evaluate(true, pred, task=task, rename={"lines.n": "items.qty"})) == (1, 0, 0)


def test_each_model_of_a_comparison_is_paired_by_itself(nested):
    true, pred = nested
    result = fm.compare(true, {"old": pred, "new": true[::-1]}, task=ALIGNED)
    assert counts(result.reports["new"]) == counts(fm.evaluate(true, true[::-1], task=ALIGNED))
    assert counts(result.reports["old"]) == counts(fm.evaluate(true, pred, task=ALIGNED))


@pytest.mark.parametrize(
    ("rule", "true", "pred", "right"),
    [
        ("number:0.01", 12.5, "12.51", True),
        ("number:0.01", 12.5, "12.5101", False),
        ("number", 1234.5, "$1,234.50", True),
        ("number", 1234.5, "1.234,50 €", True),
        ("number", 1234567, "12,34,567", True),
        ("number", 1234.5, "CHF 1'234.50", True),
        ("number", 1250, "1,250", True),
        ("number", 1250, "1 250 EUR", True),
        ("number", -5, "($5.00)", True),
        ("number", -5, "5", False),
        ("number", 1.125, "1.125", True),
        ("number", 1125, 1.125, False),
        ("number", 15, "1,5", False),
        ("number", 5, "5 boxes", False),
        ("number", 5, "5%", False),
        ("number", "$5", "€5", False),
        ("number", "$5", "USD 5", True),
        ("number", 10**20, 10**20 + 1, False),
        ("number:0:comma", 1250, "1.250", True),
        ("number:0:comma", 1.125, "1,125", True),
        ("number:0:point", 1250, "1.250", False),
        ("date:dmy", "2024-04-03", "03/04/2024", True),
        ("date:mdy", "2024-04-03", "03/04/2024", False),
        ("date:dmy", "3.4.24", "April 3rd, 2024", True),
        ("date:dmy", "31/12/2024", "12/31/2024", False),
        ("date", "3 Apr 2024", "2024-04-03T10:00:00Z", True),
        ("date", "20240413", "13/04/2024", True),
        ("date", "2024-04-03", "April 2024", False),
        ("fuzzy:0.9", "Acme Corp.", "Acme Corp,", True),
        ("fuzzy:0.9", "Acme Corp", "Acme Cor.", False),
        (lambda true, pred: pred.startswith(true), "Acme", "Acme Inc", True),
        (lambda true, pred: pred.startswith(true), "Acme Inc", "Acme", False),
    ],
)
def test_rules(rule, true, pred, right):
    assert is_right(rule, true, pred) is right


def test_only_text_rules_follow_normalize():
    assert is_right("fuzzy:0.8", "ACME Inc", "acme inc.", normalize="casefold")
    assert not is_right("exact", "AB", "ab", normalize="casefold")
    assert not is_right("number:0:comma", "1.500", "1.5", normalize="loose")


def test_a_rule_pairs_the_values_of_a_list_one_to_one():
    report = fm.evaluate([{"x": [1, 2, 9]}], [{"x": [2, 3, 3]}], task="sets", fields={"x": "number:1"})
    assert counts(report) == (2, 1, 1)


@pytest.mark.parametrize(
    ("rule", "true", "pred", "message", "advised"),
    [
        (
            "date",
            "2024-04-03",
            "03/04/2024",
            'document 0: .* y_pred holds "03/04/2024".*"date:dmy"',
            "date:dmy",
        ),
        ("number", 1250, "1.250", 'holds "1.250", whose mark .*":comma"', "number:0:comma"),
        ("date:dmy", "12/31/2024", "2024-12-31", "y_true .* not a date in the order dmy", "date:mdy"),
        ("number", "12 kg", "12kg", "y_true holds .* not a number", lambda a, b: a.replace(" ", "") == b),
        (lambda a, b: 0.95, "a", "b", "returned 0.95.*True or False", lambda a, b: True),
        ("fuzzy:90", "Acme Corp.", "Acme Corp,", 'the rule "fuzzy:90".*"fuzzy:0.9"', "fuzzy:0.9"),
    ],
)
def test_what_a_rule_cannot_judge_is_refused(rule, true, pred, message, advised):
    with pytest.raises(fm.InputError, match="(?s)" + message):
        is_right(rule, true, pred)
    assert is_right(advised, true, pred)


def test_an_unknown_field_is_refused_once_all_batches_are_in():
    documents = [{"total": 1, "items": [{"qty": 1}]}]
    with pytest.raises(fm.InputError, match=r'names "totl".*"total"'):
        fm.evaluate(documents, documents, task="sets", fields={"totl": "number"})
    with pytest.raises(fm.InputError, match="pass align=True"):
        fm.evaluate(documents, documents, task="sets", fields={"items.qty": "number"})
    batches = fm.Accumulator(task="sets", align=True, fields={"items.qty": "number"})
    batches.update([{"total": 2}], [{"total": 2}])
    batches.update(documents, documents)
    assert counts(batches.report()) == (3, 0, 0)


def test_a_list_too_long_to_pair_is_refused():
    documents = [{"items": [{"n": n} for n in range(2001)]}]
    with pytest.raises(fm.InputError, match=r'document 0: the field "items.n" has more than 2,000 values'):
        fm.evaluate(documents, documents, task=ALIGNED)
    assert fm.evaluate(documents, documents, task="sets")["tp"].value == 2001


TRUE = [{"items": [{"name": "pen", "qty": 2}, {"name": "ink", "qty": 1}, {"name": "cap", "qty": 7}]}]
PRED = [{"items": [{"name": "ink", "qty": 5}, {"name": "pen", "qty": 3}]}]


def test_a_report_on_whole_records_names_the_option():
    assert any("align=True" in note for note in fm.evaluate(TRUE, PRED, task="sets").notes)
    report = fm.evaluate(TRUE, PRED, task="sets", align=True)
    assert counts(report) == (2, 2, 4)
    assert not any("align" in note for note in report.notes)


def test_errors_show_the_cell_that_differs():
    whole = {(m["true_value"]["name"], m["difference"]) for m in fm.errors(TRUE, PRED, task="sets")}
    assert whole == {("pen", 'qty: "2" -> "3"'), ("ink", 'qty: "1" -> "5"'), ("cap", None)}
    cells = fm.errors(TRUE, PRED, task=ALIGNED, true="items.qty")
    found = {(m["true_record"]["name"], m["true_value"], m["pred_value"]) for m in cells}
    assert found == {("pen", "2", "3"), ("ink", "1", "5"), ("cap", "7", None)}


def test_models_and_dataclasses_are_records():
    @dataclass
    class Item:
        name: str
        qty: int

    class Invoice(pydantic.BaseModel):
        id: int
        items: list[Item]

    true = [Invoice(id=1, **TRUE[0]), Invoice(id=2, items=[])]
    pred = [{"id": 2}, {"id": 1, "items": [Item(**item) for item in PRED[0]["items"]]}]
    assert counts(fm.evaluate(true, pred, task=ALIGNED)) == (2, 2, 4)
    assert counts(fm.evaluate([Item("pen", 2)], [Item("pen", 3)], task="sets")) == (1, 1, 1)
    assert counts(fm.evaluate([[Item("pen", 2)]], [[{"qty": 2, "name": "pen"}]], task="sets")) == (1, 0, 0)


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{"a": 1}\n```',
        'Sure:\n```\n{"a": 1}\n```\nAnything else?',
        '```JSON {"a": 1}```',
        "{'a': 1}",
    ],
)
def test_json_in_a_code_fence_is_read(text):
    assert counts(fm.evaluate([{"a": 1}], [text], task="sets")) == (1, 0, 0)


BROKEN = [
    '{"a": 1',
    '{"a": 1,}',
    '{"a": 2, "a": 1}',
    "{a: 1}",
    '```json\n{"a": 1}',
    "I cannot.",
    '```{"a": 1}```\n```{"a": 2}```',
]


@pytest.mark.parametrize("text", BROKEN)
@pytest.mark.parametrize("ids", [{}, {"id": 7}])
def test_output_that_does_not_parse_is_refused_or_a_miss(text, ids):
    true = [{"a": 1} | ids, {"a": 1} | dict.fromkeys(ids, 8)]
    pred = [json.dumps(true[0]), text]
    for missing in ("error", "drop"):
        with pytest.raises(fm.InputError, match=r'(?s) 1: y_pred holds .*missing="miss"'):
            fm.evaluate(true, pred, task="sets", missing=missing)
    report = fm.evaluate(true, pred, task="sets", missing="miss")
    assert counts(report) == (1, 0, 1)
    assert report["answer_rate"].value == report["exact_match"].value == 0.5
    assert report.to_dict()["facts"]["unparsed"] == 1


def test_an_invoice_file_goes_from_raw_output_to_a_report(tmp_path, capsys):
    true = [{"id": n, "total": 1250, "date": "2024-04-03", **TRUE[0]} for n in range(3)]
    answer = json.dumps({"total": "$1,250.00", "date": "3/4/2024", **PRED[0]})
    outputs = [f"```json\n{answer}\n```", answer, answer[:-9]]
    pred = [{"id": n, "output": output, "seconds": 2} for n, output in enumerate(outputs)]
    for name, rows in (("gold", true), ("run", pred[::-1])):
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    command = (
        "--task sets --align --field total=number:0.01 --field date=date:dmy --missing miss --format json"
    )
    assert run(["report", str(tmp_path / "gold.jsonl"), str(tmp_path / "run.jsonl"), *command.split()]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [report["measures"][name]["value"] for name in ("tp", "fp", "fn")] == [8, 4, 16]
    assert Counter("not valid JSON: 1 document" in note for note in report["notes"])[True] == 1


@pytest.mark.parametrize(
    ("task", "unit", "nothing"),
    [("sets", {"a": 1}, {}), ("spans", [(0, 1, "A")], []), ("entities", ["B-A"], ["O"])],
)
def test_answer_rate_tells_no_answer_from_finding_nothing(task, unit, nothing):
    true, pred = [unit, unit, nothing, nothing], [None, nothing, None, nothing]
    report = fm.evaluate(true, pred, task=task, missing="miss", count=[1, 2, 3, 4])
    assert (report["answer_rate"].value, report["exact_match"].value, counts(report)) == (0.6, 0.4, (0, 0, 3))
    assert len(fm.errors(true, pred, task=task, missing="miss")) == 2


@pytest.mark.parametrize("key", ["text", "scan"])
@pytest.mark.parametrize("copied", [True, False])
def test_source_text_is_not_scored_unasked(key, copied):
    source = {key: "Invoice 4711 from Acme, of Oslo. Please pay within thirty days."}
    true = [{"vendor": "Acme", "city": "Oslo", **source}]
    pred = [{"vendor": "Acme", "city": "Rio", **(source if copied else {})}]
    with pytest.raises(fm.InputError, match=rf'(?s)looks like the model\'s input.*exclude="{key}"'):
        fm.evaluate(true, pred, task="sets")
    assert counts(fm.evaluate(true, pred, task="sets", exclude=key)) == (1, 1, 1)
    assert fm.evaluate(true, pred, task="sets", fields={key: "exact"})["tp"].value == 1 + copied


def test_a_short_source_and_a_text_within_a_record_are_fields():
    documents = [{"source": "Reuters", "quotes": [{"text": "We did it all by ourselves"}]}]
    assert counts(fm.evaluate(documents, documents, task=ALIGNED)) == (2, 0, 0)


@pytest.mark.parametrize(
    ("true", "pred"),
    [
        ([{"a": 1}, {"id": 2, "a": 2}], [{"a": 1}, {"id": 2, "a": 3}]),
        ([{"id": 1, "a": 1}, {"a": 2}], [{"id": 1, "a": 1}, {"a": 3}]),
        ([{"id": 1, "a": 1}, {"id": 2, "a": 2}], [{"a": 1}, {"id": 2, "a": 3}]),
        ([{"a": 1}, {"a": 2}], [{"id": 1, "a": 1}, {"id": 2, "a": 3}]),
    ],
)
def test_records_of_which_only_some_have_ids_are_refused(true, pred):
    with pytest.raises(fm.InputError, match='ids="none"'):
        fm.evaluate(true, pred, task="sets")
    assert counts(fm.evaluate(true, pred, task="sets", ids="none")) == (1, 1, 1)
