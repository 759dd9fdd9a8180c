import json
import pickle
import zipfile
from dataclasses import fields, make_dataclass
from datetime import UTC, date, datetime, timedelta
from enum import Enum
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

import fmeasure as fm
from fmeasure.accumulator import storage
from fmeasure.core.settings import Settings
from fmeasure.inputs.rows import DATA_KEYWORDS, ROW_KEYWORDS
from tests.accumulator.batching import assert_same

SAMPLES = Path(__file__).parents[1] / "samples"
PETS = ["cat", "dog", "cat", "emu", "dog", "cat"]
MATRIX = np.array([[3, 1, 0], [0, 2, 1], [1, 4, 0], [0, 0, 5], [2, 1, 0], [6, 0, 1]], np.float32)

# What the kept samples were saved from. They must open in every later release, so never write them again.
KEPT = {
    "labels": (
        {"y_true": PETS, "y_pred": ["cat", "cat", None, "emu", "dog", "cat"], "ids": list("abcdef")}
        | {"sample_weight": [1, 2, 1, 0.5, 3, 1], "by": [1, 1, 2, 2, None, 1], "cluster": list("xxyyzz")},
        {"missing": "miss", "exclude": "emu", "level": 0.9},
    ),
    "binary": (
        {"y_true": [True, False, True, False], "y_score": [np.inf, 0.5, -1, -2], "count": [1, 2, 3, 4]},
        {"logits": True, "threshold": 0.25, "cost": fm.Cost(miss=5, alert=1)},
    ),
    "decisions": (
        {"y_true": PETS, "y_score": pd.DataFrame(MATRIX, columns=["cat", "dog", "emu"])},
        {"keep_scores": False},
    ),
    "binary-decisions": ({"y_true": [1, 0, 1, 0], "y_score": [0.9, 0.6, 0.2, 0.7]}, {"keep_scores": False}),
    "multilabel": (
        {"y_true": MATRIX[::-1] > 1, "y_score": MATRIX},
        {"task": "multilabel", "threshold": {0: 1, 1: 2, 2: np.inf}},
    ),
    "entities": (
        {"y_true": [[1, 2, 0, 1], [1, 0, 0, -100]], "y_pred": [[2, 2, 0, 0], [1, 2, 0, 0]]},
        {"task": fm.Entities(id2label=["O", "B-PER", "I-PER"])},
    ),
    "spans": (
        {"y_true": [[(0, 4, "a")], []], "y_pred": [[(2, 5, "a")], [(0, 1, "b")]]},
        {"task": fm.Spans("overlap")},
    ),
    "sets": ({"y_true": [{"a": 1, "b": "x"}], "y_pred": [{"a": 1, "b": "y"}]}, {"task": "sets"}),
    "retrieval": (
        {"y_true": {"q1": {"a": 2, "b": 1}, "q2": {"c": 2}}, "y_score": {"q1": {"b": 0.9, "a": 0.5}}},
        {"task": fm.Retrieval(relevance_level=2)},
    ),
}
FORMATS = {1: KEPT}
FORMATS[2] = KEPT | {
    "tuned-mix": (
        {"y_true": [1, 0, 0, 0], "y_score": [0.9, 0.6, 0.2, 0.1]},
        {"threshold": fm.choose_threshold([1, 1, 0, 0], [0.9, 0.3, 0.2, 0.1], prevalence=0.25)},
    ),
    "strata": (
        {"y_true": [1, 1, 0, 1, 0, 0], "y_score": [0.9, 0.8, 0.7, 0.3, 0.2, 0.1]}
        | {"sample_weight": [2, 2, 2, 50, 50, 50], "strata": ["high"] * 3 + ["low"] * 3},
        {"sampled_by": "prediction", "scores": "positive", "seed": 7},
    ),
    "rules": (
        {"y_true": ["billing", "urgent", "routine", "urgent", "urgent", "billing"], "y_score": MATRIX / 6}
        | {"per": list("aabbaa"), "period": [1, 1, 1, 2, 2, 2]},
        {
            "threshold": SAMPLES / "operating-point-format-2-floor.json",
            "labels": ["billing", "routine", "urgent"],
        }
        | {"cost": fm.Cost(defer=0.5, matrix={("urgent", "billing"): 5})},
    ),
    "prevalence": (
        {"y_true": [*PETS, "?"], "y_pred": ["CAT", "cat", "kitten", "emu", "dog", None, "dog"]},
        {
            "prevalence": {"cat": 0.7, "dog": 0.2, "emu": 0.1},
            "labels": ["emu", "dog", "cat"],
            "pos_label": "cat",
        }
        | {"rename": {"kitten": "cat"}, "ignore": "?", "case": "fold", "missing": "drop"},
    ),
}


def filled(columns, options):
    total = fm.Accumulator(**options)
    total.update(**columns)
    return total


@pytest.mark.parametrize(
    ("number", "name"), [(number, name) for number in FORMATS for name in FORMATS[number]]
)
def test_kept_samples_open_and_merge(number, name):
    path = SAMPLES / f"accumulator-{number}-{name}.npz"
    with np.load(path) as arrays:
        assert json.loads(arrays["header"].tobytes())["format"] == number
    loaded, fresh = fm.Accumulator.load(path), filled(*FORMATS[number][name])
    assert_same(loaded.report(), fresh.report())
    assert_same((loaded + fresh).report(), (fresh + fresh).report())


def test_the_newest_samples_set_every_setting_and_keyword():
    """Only then would they notice that a field was renamed."""
    newest = FORMATS[storage.FORMAT].values()
    given = {name for columns, options in newest for name in (*columns, *options)}
    per_row = ROW_KEYWORDS.keys() & DATA_KEYWORDS  # An accumulator takes no others.
    settings = {field.name for field in fields(Settings)} - {"prices", "cost_matrix", "tuned_mix"} | {"cost"}
    assert given >= per_row | settings
    assert storage.read(SAMPLES / "accumulator-2-tuned-mix.npz")[1].tuned_mix == {0: 0.75, 1: 0.25}


def test_a_new_setting_is_saved_without_a_change_to_the_accumulator(tmp_path, monkeypatch):
    extended = make_dataclass("Settings", [("novel", tuple, ())], bases=(Settings,), frozen=True)
    monkeypatch.setattr(storage, "Settings", extended)
    storage.write(tmp_path / "saved", (None, extended(novel=(1, "a")), True, None))
    assert storage.read(tmp_path / "saved")[1].novel == (1, "a")
    assert storage.read(SAMPLES / "accumulator-1-labels.npz")[1].novel == ()


@pytest.mark.parametrize(
    "values",
    [
        (False, True),
        (-1, 10**30),
        ("1", "é\n\ud800"),
        (date(2020, 1, 2), date(2021, 1, 2)),
        (datetime(2020, 1, 2, 3, tzinfo=UTC), datetime(2020, 1, 3, tzinfo=UTC)),
        (timedelta(microseconds=1), timedelta(days=9999)),
        (UUID(int=1), UUID(int=2)),
    ],
)
def test_types_survive(values, tmp_path):
    filled({"y_true": values, "y_pred": values, "by": {"a": values, "b": [0.5, None]}}, {}).save(
        tmp_path / "saved"
    )
    report = fm.Accumulator.load(tmp_path / "saved").report()
    assert repr(report.classes) == repr(values)
    assert repr(list(report.groups)) == repr([(values[0], 0.5), (values[1], None)])


def test_an_empty_accumulator_keeps_its_settings(tmp_path):
    fm.Accumulator(pos_label="a").save(tmp_path / "saved")
    total = fm.Accumulator.load(tmp_path / "saved")
    total.update(["a", "a", "b"], ["a", "b", "b"])
    assert total.report()["recall"].value == 0.5


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path, colours = tmp_path / "saved", list(Enum("Colour", "RED BLUE"))
    path.write_bytes(b"old")
    with pytest.raises(fm.InputError, match="a Colour, cannot be saved"):
        filled({"y_true": [0, 1], "y_pred": [0, 1], "by": colours}, {}).save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_damage_anywhere_is_noticed_or_harmless(tmp_path):
    good, path = (SAMPLES / "accumulator-1-binary.npz").read_bytes(), tmp_path / "damaged.npz"
    expected, refused = fm.Accumulator.load(SAMPLES / "accumulator-1-binary.npz").report()["cost"].value, 0
    flipped = [good[:at] + bytes([good[at] ^ 0x11]) + good[at + 1 :] for at in range(0, len(good), 7)]
    for content in [b"", b"a,b\n1,2\n", pickle.dumps(fm.Accumulator()), good[:-30], *flipped]:
        path.write_bytes(content)
        try:
            assert fm.Accumulator.load(path).report()["cost"].value == expected
        except fm.InputError as error:
            refused += "damaged.npz" in str(error)
    assert refused > len(flipped) / 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {
                "header": np.frombuffer(
                    json.dumps({"kind": "fmeasure accumulator", "format": 99}).encode(), "u1"
                )
            },
            "Upgrade",
        ),
        ({"header": np.arange(3)}, "not a file from"),
        ({"tally.true": np.full(6, 99)}, "damaged"),
        ({"tally.units.count": np.full(6, -1)}, "damaged"),
        ({"tally.amount": np.array([print] * 6)}, "damaged"),
    ],
)
def test_foreign_content_is_refused(change, message, tmp_path):
    with np.load(SAMPLES / "accumulator-1-labels.npz") as arrays:
        np.savez(tmp_path / "other.npz", **{**arrays, **change})
    with pytest.raises(fm.InputError, match=message):
        fm.Accumulator.load(tmp_path / "other.npz")


def rewritten(source, path, change):
    """A copy of a file, with a header that a function has changed in place."""
    with np.load(source) as arrays:
        header = json.loads(arrays["header"].tobytes())
        change(header)
        np.savez(path, **{**arrays, "header": np.frombuffer(json.dumps(header).encode(), "u1")})
    return path


@pytest.mark.parametrize(
    "change",
    [
        lambda header: header.pop("settings"),
        lambda header: header["settings"].pop("missing"),
        lambda header: header["settings"].update(unheard_of=1),
        lambda header: header.update(keep_scores=None),
        lambda header: header.update(batches=None),
        lambda header: header["batches"]["layout"].update(width=3),
        lambda header: header["batches"]["layout"].update(by=[]),
        lambda header: header["batches"]["rows"].update(tally=None),
        lambda header: header["batches"]["rows"].update(ids=None),
        lambda header: header["batches"]["rows"]["tally"]["units"].update(weighted=False),
        lambda header: header["batches"]["rows"]["tally"]["units"].update(cluster=None),
    ],
)
def test_a_header_that_does_not_describe_its_rows_is_refused(change, tmp_path):
    path = rewritten(SAMPLES / "accumulator-1-labels.npz", tmp_path / "changed.npz", change)
    with pytest.raises(fm.InputError, match=r"changed\.npz is damaged"):
        fm.Accumulator.load(path)


@pytest.mark.parametrize("damage", [(b"'<f8'", b"'<f4'"), (b"}", b"("), (b"'shape'", b"'shape ")])
@pytest.mark.parametrize("checksums", ["old", "new"])
def test_damage_to_the_header_of_a_large_array_is_noticed(damage, checksums, tmp_path):
    path = tmp_path / "saved.npz"
    filled({"y_true": np.arange(9000) % 2, "y_score": np.arange(9000) % 4 / 4}, {}).save(path)
    if checksums == "old":
        before, marker, after = path.read_bytes().partition(b"scores.values.npy")
        path.write_bytes(before + marker + after.replace(*damage, 1))
    else:
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        members["scores.values.npy"] = members["scores.values.npy"].replace(*damage, 1)[:-40_000]
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
    with pytest.raises(fm.InputError, match="damaged"):
        fm.Accumulator.load(path)


def test_a_file_from_before_a_setting_existed_gets_its_default(tmp_path):
    total = filled(*KEPT["labels"])
    total.save(tmp_path / "saved.npz")
    path = rewritten(tmp_path / "saved.npz", tmp_path / "old.npz", lambda h: h["settings"].pop("sampled_by"))
    assert_same(fm.Accumulator.load(path).report(), total.report())


def test_groups_and_clusters_that_format_1_kept_with_spaces_are_those_of_a_new_batch():
    rows = {"y_true": [1, 1, 0, 1, 0, 1], "y_pred": [1, 0, 0, 1, 1, 1]}
    rows["by"] = {"country": ["US ", "US ", "DE", "DE", "", "US "], "size": [1, 1, 1, 1, 2, 2]}
    rows["cluster"] = [" a", " a", "b ", "b ", "c", "d"]
    loaded = fm.Accumulator.load(SAMPLES / "accumulator-1-spaced-keys.npz")
    assert_same(loaded.report(), fm.evaluate(**rows))
    loaded.update(**rows)
    assert_same(loaded.report(), fm.evaluate(**rows, count=[2] * 6))
