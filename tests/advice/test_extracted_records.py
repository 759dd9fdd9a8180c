"""Records, values and scored items: the same data gives the same number, and each refusal leads to it."""

from datetime import date
from decimal import Decimal
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import fmeasure as fm


def test_a_point_sends_its_confusions_to_evaluate():
    true = [[(0, 3, "PER"), (5, 8, "LOC")]] * 20
    found = [[(0, 3, "PER", 0.9), (5, 8, "PER", 0.9)]] * 20
    point = fm.choose_threshold(true, found, task="spans")
    for report in (point.tuned, point.held_out):
        assert (report.to_dict()["confusions"], report.to_dict()["errors"]) == ([], {})
        assert "Errors:" not in str(report)
        with pytest.raises(fm.InputError, match="pass the operating point to evaluate as threshold="):
            _ = report.confusion
    assert fm.evaluate(true, found, task="spans", threshold=point).confusion["LOC", "PER"] == 20


def f1(true=None, pred=None, **options):
    return fm.evaluate(true, pred, task="sets", **options)["f1"].value


RECORDS = pd.DataFrame(
    {
        "id": [1, 2],
        "address": ["1 Main St\nOslo", "Bergen"],
        "version": ["3.0", "007"],
        "paid": [True, False],
        "day": [date(2020, 1, 1), date(2020, 1, 2)],
        "due": pd.to_datetime(["2020-01-01", "2020-01-02"]),
        "sent": pd.to_datetime(["2020-01-01 10:30", "2020-01-02 00:00"]),
        "weight": [12.1, 123456.78],
        "rate": [1e-7, 0.5],
        "total": [Decimal("12.50"), Decimal("3.00")],
    }
)
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.astype({"weight": "float32"}).to_parquet(path),
    "jsonl": lambda frame, path: frame.astype({"total": float}).to_json(
        path, orient="records", lines=True, date_format="iso", double_precision=8
    ),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


@pytest.mark.parametrize(("true", "pred"), list(combinations(WRITERS, 2)))
def test_the_format_of_a_file_changes_no_score(tmp_path, true, pred):
    wrong = RECORDS.assign(paid=[True, True], total=[Decimal("12.51"), Decimal("3.00")])
    paths = tmp_path / f"true.{true}", tmp_path / f"pred.{pred}"
    WRITERS[true](RECORDS, paths[0])
    WRITERS[pred](wrong, paths[1])
    assert f1(data=fm.Files(*paths)) == f1(data=fm.Files(*paths[::-1])) == pytest.approx(16 / 18)


@pytest.mark.parametrize(
    ("cell", "value", "options"),
    [("1.10", '"1.1"', {}), ("007", "7", {}), ("1.250", "1.25", {"fields": {"x": "number:0:comma"}})],
)
def test_a_cell_that_only_resembles_a_number_stays_wrong(tmp_path, cell, value, options):
    (tmp_path / "true.csv").write_text(f"id,k,x\n1,a,{cell}\n")
    (tmp_path / "pred.jsonl").write_text(f'{{"id": 1, "k": "a", "x": {value}}}\n')
    assert f1(data=fm.Files(tmp_path / "true.csv", tmp_path / "pred.jsonl"), **options) == 0.5


@pytest.mark.parametrize(
    ("true", "pred", "rule", "right"),
    [
        ("2020-01-01T01:00+02:00", "2019-12-31 23:00:00+00", None, True),
        ("2020-01-01T01:00+02:00", "2020-01-01", "date", True),
        ("2020-01-01 10:00:00", "2020-01-01", None, False),
        (1.123, float(np.float32(1.123)), "number:0:comma", True),
        (1234567.125, 1234567.1, None, False),
        ("€5", "5 EUR", "number", True),
        ("$5", "5 CAD", "number", True),
        ("€5", "5 USD", "number", False),
        ("CHF 5", "$5", "number", False),
        (5, "5 MIO", "number", False),
    ],
)
def test_two_spellings_match_only_if_they_are_one_value(true, pred, rule, right):
    assert f1([{"x": true}], [{"x": pred}], fields=rule and {"x": rule}) == right


def keyed(key):
    true = [{key: n, "vendor": f"v{n}"} for n in range(4)]
    return true, [{**true[0], "vendor": "other"}, *true[1:]]


@pytest.mark.parametrize("container", [list, pd.DataFrame])
@pytest.mark.parametrize("key", ["doc_id", "invoiceNo"])
def test_records_in_another_order_are_paired_once_their_key_is_named(container, key):
    true, pred = keyed(key)
    with pytest.raises(fm.InputError, match="ids="):
        f1(container(true), container(pred[::-1]))
    assert f1(container(true), container(pred[::-1]), ids=key) == 3 / 4


def test_a_key_that_may_be_an_id_is_scored_only_on_request():
    true, pred = keyed("doc_id")
    with pytest.raises(fm.InputError, match=r'ids="doc_id".*exclude="doc_id".*fields='):
        f1(true, pred)
    assert (f1(true, pred, exclude="doc_id"), f1(true, pred, fields={"doc_id": "exact"})) == (3 / 4, 7 / 8)
    with pytest.raises(fm.InputError, match=r'another order(?s:.*)ids="none"'):
        f1(true, pred[::-1], exclude="doc_id")
    assert f1(true, pred[::-1], exclude="doc_id", ids="none") == 0
    assert f1(*map(pd.DataFrame, keyed("invoice_no")), ids="none") == 7 / 8


def test_files_of_records_ask_for_their_id(tmp_path):
    true, pred = keyed("doc_id")
    files = tmp_path / "true.jsonl", tmp_path / "pred.jsonl"
    for path, records in zip(files, (true, pred[::-1]), strict=True):
        pd.DataFrame(records).assign(total=1).to_json(path, orient="records", lines=True)
    with pytest.raises(fm.InputError, match="name the id with ids="):
        f1(data=fm.Files(*files))
    assert f1(data=fm.Files(*files), ids="doc_id") == 7 / 8


def test_rows_of_raw_output_are_read_in_memory_as_in_files():
    true, _ = keyed("id")
    assert f1(true, [{"id": n, "output": f'{{"vendor": "v{n % 3}"}}'} for n in (3, 2, 1, 0)]) == 3 / 4


@pytest.mark.parametrize("rename", [{"dest": "to"}, {"dest.city": "to.city"}])
def test_renaming_reaches_nested_fields(rename):
    true, pred = [{"to": [{"city": "Oslo"}], "destiny": 1}], [{"dest": [{"city": "Olso"}], "destiny": 1}]
    report = fm.evaluate(true, pred, task="sets", align=True, rename=rename, fields={"to.city": "fuzzy:0.5"})
    assert (report["f1"].value, report.classes) == (1, ("destiny", "to.city"))


def test_a_rename_that_misses_its_nested_field_is_refused():
    true, pred = [{"k": 1, "to": {"city": "Oslo"}}], [{"k": 1, "to": {"town": "Oslo"}}]
    with pytest.raises(fm.InputError, match=r'whole paths, such as "to\.town"'):
        f1(true, pred, rename={"town": "city"})
    assert f1(true, pred, rename={"to.town": "to.city"}) == 1
    true, pred = [{"rows": [{"qty": 1}]}], [{"rows": [{"n": 1}]}]
    with pytest.raises(fm.InputError, match="align=True"):
        f1(true, pred, rename={"rows.n": "rows.qty"})
    assert f1(true, pred, rename={"rows.n": "rows.qty"}, align=True) == 1


UNUSUAL_KEYS = {
    "code": ("invoice", [f"INV-{n:03}" for n in range(20)]),
    "hash": ("sha", [f"{n * 2654435761 % 16**8:x}e" for n in range(1, 21)]),
    "file": ("scan", [f"inbox/{letter} copy.pdf" for letter in "abcdefghijklmnopqrst"]),
    "counter": ("example", list(range(20))),
    "words": ("case_id", [f"case {letter}" for letter in "abcdefghijklmnopqrst"]),
    "address": ("source_url", [f"https://example.org/{letter}" for letter in "abcdefghijklmnopqrst"]),
    "serial": ("pmid", list(range(31_000_000, 31_020_000, 1000))),
}


def under_unusual_key(kind):
    """Every second vendor is wrong, so F1 is 1/2, and would be 3/4 with the key as a field."""
    key, ids = UNUSUAL_KEYS[kind]
    true = [{key: id_, "vendor": "Acme"} for id_ in ids]
    return key, true, [{key: id_, "vendor": "Acme" if n % 2 else "Bolt"} for n, id_ in enumerate(ids)]


def in_files(folder, suffix, *sides):
    paths = [folder / f"{name}.{suffix}" for name in ("true", "pred")]
    for path, frame in zip(paths, map(pd.DataFrame, sides), strict=True):
        frame.to_csv(path, index=False) if suffix == "csv" else frame.to_json(
            path, orient="records", lines=True
        )
    return {"data": fm.Files(*paths)}


@pytest.mark.parametrize("kind", UNUSUAL_KEYS)
@pytest.mark.parametrize("route", ["lists", "cells"])
def test_a_key_is_known_by_its_values(kind, route):
    key, true, pred = under_unusual_key(kind)
    given = {"true": true, "pred": pred} if route == "lists" else {"data": {"gold": true, "pred": pred}}
    with pytest.raises(
        fm.InputError, match=rf'id, which a model only copies.\n.*ids="{key}".*exclude="{key}"'
    ):
        f1(**given)
    assert f1(true, pred[::-1], ids=key) == f1(**given, exclude=key) == 1 / 2
    assert f1(**given, fields={key: "exact"}) == 3 / 4


@pytest.mark.parametrize("kind", UNUSUAL_KEYS)
def test_a_key_shows_that_records_are_out_of_order(kind):
    key, true, pred = under_unusual_key(kind)
    for moved in (pred[::-1], [pred[1], pred[0], *pred[2:]]):
        with pytest.raises(fm.InputError, match=f'another order.\n.*ids="{key}"'):
            f1(true, moved, exclude=key)
        assert f1(true, moved, ids=key) == 1 / 2


def test_a_key_that_only_the_truth_has_is_no_miss_unasked():
    key, true, pred = under_unusual_key("code")
    pred = [{"vendor": record["vendor"]} for record in pred]
    with pytest.raises(fm.InputError, match=f'exclude="{key}"'):
        f1(true, pred)
    assert f1(true, pred, exclude=key) == 1 / 2


def test_a_code_that_the_model_gets_wrong_is_a_field():
    key, true, pred = under_unusual_key("code")
    assert f1(true, [{**pred[0], key: "INV-OOO"}, *pred[1:]]) == 29 / 40
    assert f1(true, true) == 1


def test_a_key_that_one_answer_lacks_is_still_copied():
    _, true, pred = under_unusual_key("code")
    with pytest.raises(fm.InputError, match="only copies"):
        f1(true, [{"vendor": "Acme"}, *pred[1:]])


ORDINARY_FIELDS = {
    "invoice_number": "INV-2024-{:04}",
    "orderNo": "{}",
    "name": "Customer {}",
    "email": "user{}@example.org",
    "date": "2020-01-{:02}",
    "due": "{}Jan2020",
    "phone": "555-010-{:04}",
    "zip": "1{:02}70",
    "total": "{}00",
    "price": "{}.5",
    "dose": "{}mg",
}


@pytest.mark.parametrize("key", ORDINARY_FIELDS)
@pytest.mark.parametrize("size", [4, 24])
def test_a_field_that_differs_in_every_record_is_scored_however_good_the_model(key, size):
    true = [{key: ORDINARY_FIELDS[key].format(n + 1), "vendor": "Acme"} for n in range(size)]
    for wrong in (0, 1, size // 2, size - 1):
        # Every vendor is wrong, and the first few records have the last one's value.
        pred = [{key: true[-1 if n < wrong else n][key], "vendor": "Bolt"} for n in range(size)]
        assert f1(true, pred) == pytest.approx((size - wrong) / (2 * size))


def test_a_later_key_with_codes_is_a_field_unless_it_is_named_for_an_example():
    def sides(key):
        return ([{"bank": bank, key: f"DE{n:09}"} for n in range(20)] for bank in ("Acme", "Bolt"))

    assert f1(*sides("iban")) == f1(*sides("tax_id")) == 1 / 2
    with pytest.raises(fm.InputError, match="only copies"):
        f1(*sides("case_id"))


def test_an_address_beside_its_parts_is_no_source_text():
    parts = {"street": "12 Long Harbour Road", "city": "Springfield", "country": "Australia"}
    assert f1([{"full_address": ", ".join(parts.values()), **parts}], [parts]) == 6 / 7


def test_numbers_that_are_misread_as_other_records_are_no_change_of_order():
    true = [{"invoice_no": n} for n in range(100, 120)]
    assert f1(true, [{"invoice_no": 108}, {"invoice_no": 107}, *true[2:]]) == 18 / 20


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
@pytest.mark.parametrize("key", ["scan", "doc_id", "idx", "url"])
def test_a_second_key_beside_the_id_is_no_free_hit(tmp_path, suffix, key):
    _, *sides = under_unusual_key("file")
    sides = [
        [{"id": n, key: own["scan"], "vendor": own["vendor"]} for n, own in enumerate(side)] for side in sides
    ]
    files = in_files(tmp_path, suffix, *sides)
    with pytest.raises(fm.InputError, match=f'only copies.\nTo leave it unscored, pass exclude="{key}"'):
        f1(**files)
    assert f1(**files, exclude=key) == 1 / 2


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_files_of_records_without_an_id_are_paired_by_position_on_request(tmp_path, suffix):
    sides = ([{"vendor": "Acme", "total": total} for total in totals] for totals in ((3, 4), (3, 5)))
    files = in_files(tmp_path, suffix, *sides)
    with pytest.raises(fm.InputError, match='pass ids="none" if there is none'):
        f1(**files)
    assert f1(**files, ids="none") == 3 / 4
