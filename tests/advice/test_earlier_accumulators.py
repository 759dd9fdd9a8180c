import json
from pathlib import Path

import pytest

import fmeasure as fm

SAMPLES = Path(__file__).parents[1] / "samples"
# What the sample was saved from. Its ids are two free hits.
TRUE = [{"id": 1, "v": "x"}, {"id": 2, "v": "x"}]
PRED = [{"id": 1, "v": "x"}, {"id": 2, "v": "y"}]
MORE = [{"id": 3, "v": "x"}], [{"id": 3, "v": "y"}]


def test_records_whose_ids_were_scored_are_not_mixed_with_records_whose_ids_pair_them():
    old, new = fm.Accumulator.load(SAMPLES / "accumulator-1-scored-id.npz"), fm.Accumulator(task="sets")
    new.update(*MORE)
    for mix in (lambda: old.update(*MORE), lambda: old + new, lambda: new + old):
        with pytest.raises(fm.InputError, match="Count those records again"):
            mix()
    assert old.report()["f1"].value == 3 / 4
    new.update(TRUE, PRED)
    assert new.report()["f1"].value == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("more", "options"),
    [(([{"v": "x"}], [{"v": "y"}]), {}), (({3: {"v": "x"}}, {3: {"v": "y"}}), {}), (MORE, {"ids": "none"})],
)
def test_free_hits_on_ids_do_not_join_records_that_have_none(more, options, tmp_path):
    fm.Accumulator.load(SAMPLES / "accumulator-1-scored-id.npz").save(tmp_path / "again.npz")
    old, new = fm.Accumulator.load(tmp_path / "again.npz"), fm.Accumulator(task="sets")
    new.update(*more, **options)
    for mix in (lambda: old.update(*more, **options), lambda: old + new, lambda: new + old):
        with pytest.raises(fm.InputError, match="Count those records again"):
            mix()
    new.update(TRUE, PRED)
    assert new.report()["f1"].value == pytest.approx(1 / 3)


def test_files_of_records_with_ids_are_counted_again(tmp_path):
    for name, records in {"true": TRUE, "pred": PRED}.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    total = fm.Accumulator(task="sets")
    total.update(data=fm.Files(tmp_path / "true.jsonl", tmp_path / "pred.jsonl"))
    assert total.report()["f1"].value == 1 / 2


def test_a_field_may_have_the_name_of_a_tables_id_column():
    total = fm.Accumulator(task="sets")
    total.update({"a": TRUE[0]}, {"a": PRED[0]})
    total.update("true", "pred", data={"id": ["b"], "true": TRUE[1:], "pred": PRED[1:]})
    assert total.report()["f1"].value == 3 / 4
