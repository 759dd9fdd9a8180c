"""An id within the cells pairs documents across the whole table, however an engine has divided it."""

import json

import pytest

import fmeasure as fm

pytestmark = [pytest.mark.integration, pytest.mark.parametrize("table", ["spark", "dask"], indirect=True)]


def documents(ids):
    return [json.dumps({"id": id_, "vendor": f"v{id_}"}) for id_ in ids]


def test_documents_are_paired_across_partitions(table):
    for predicted in (range(6), range(5, -1, -1)):
        data = table({"label": documents(range(6)), "pred": documents(predicted)})
        report = fm.evaluate(data=data, task="sets")
        assert (report.rows, report["f1"].value) == (6, 1)


def test_a_repeat_on_another_partition_is_refused(table):
    repeated = documents([*range(3500), 2000])
    data = table({"label": repeated, "pred": repeated})
    with pytest.raises(fm.InputError, match="repeats 2000"):
        fm.evaluate(data=data, task="sets")
    assert fm.evaluate(data=data, task="sets", ids="none").rows == 3501
