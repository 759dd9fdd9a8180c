import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fmeasure as fm
from fmeasure.integrations.torch import merge_ranks
from tests.accumulator.batching import assert_same, fed

pytestmark = pytest.mark.integration

ROWS = 101
rng = np.random.default_rng(0)
TRUTH, LOGITS = rng.integers(4, size=ROWS), rng.normal(size=(ROWS, 4)).astype(np.float32)
CUTS = [0, 1, 30, 60, ROWS]


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return request.param


@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16"])
@pytest.mark.parametrize("keep_scores", [True, False])
def test_logits_that_need_a_gradient(device, dtype, keep_scores):
    import torch

    # Rounding makes ties, which the first column wins.
    logits = torch.tensor(LOGITS.round(), dtype=getattr(torch, dtype), device=device, requires_grad=True)
    truth = torch.tensor(TRUTH, device=device)
    total = fed({"y_true": truth, "y_score": logits}, CUTS, keep_scores=keep_scores)
    broken = logits.detach().clone()
    broken[7, 2] = torch.nan
    with pytest.raises(fm.InputError, match=r"row 7: y_score .* NaN"):
        total.update(truth, y_score=broken)
    given = {"y_score": LOGITS.round()} if keep_scores else {"y_pred": LOGITS.round().argmax(axis=1)}
    assert_same(total.report(), fm.evaluate(TRUTH, **given))


@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"threshold": 0.7},
        {"logits": True},
        {"logits": True, "threshold": 0.6},
        {"threshold": (0, 1, 0.5, 0.7)},
    ],
)
def test_multilabel_scores_are_cut_where_they_lie(device, dtype, options):
    import torch

    # As a float32, 0.7 is just below the threshold 0.7.
    scores = torch.tensor(
        np.abs(LOGITS.astype(float)).round(1) % 1, dtype=getattr(torch, dtype), device=device
    )
    scores[::3] = 0.7
    scores = scores - 0.25 if options.get("logits") else scores
    columns = {"y_true": torch.tensor(LOGITS[::-1] > 0, device=device), "y_score": scores}
    total = fed(columns, CUTS, keep_scores=False, **options)
    with pytest.raises(fm.InputError, match="NaN"):
        total.update(columns["y_true"], y_score=scores * torch.nan)
    report, expected = total.report(), fm.evaluate(**columns, **options)
    for name in ("tp", "fp", "fn"):
        assert report[f"micro_{name}"].value == expected[f"micro_{name}"].value


def test_without_a_process_group_there_is_one_rank():
    total = fed({"y_true": TRUTH, "y_score": LOGITS}, CUTS)
    assert_same(merge_ranks(total).report(), total.report())


def run_rank(rank, folder):
    import torch
    from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

    torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    rows = TensorDataset(torch.arange(ROWS), torch.tensor(TRUTH), torch.tensor(LOGITS))
    totals = {name: fm.Accumulator(logits=True) for name in ("with ids", "without ids", "one rank")}
    for ids, truth, logits in DataLoader(rows, 8, sampler=DistributedSampler(rows)):
        totals["with ids"].update(truth, y_score=logits, ids=ids)
        totals["without ids"].update(truth, y_score=logits)
    if rank == 1:
        totals["one rank"].update(TRUTH, y_score=LOGITS)
    reports = {name: merge_ranks(total).report().to_dict() for name, total in totals.items()}
    Path(folder, f"{rank}.json").write_text(json.dumps(reports))
    torch.distributed.destroy_process_group()


def test_two_ranks_with_a_padded_sampler(tmp_path):
    code = "from tests.integrations.test_torch import run_rank, sys; run_rank(int(sys.argv[1]), sys.argv[2])"
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", code, rank, tmp_path], env=loopback, cwd=Path(__file__).parents[2]
        )
        for rank in "01"
    ]
    try:
        assert [rank.wait(timeout=120) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in "01")
    assert first == second
    assert first["without ids"]["rows"] == ROWS + 1
    expected = fm.evaluate(TRUTH, y_score=LOGITS, logits=True).to_dict()
    for name in ("with ids", "one rank"):
        assert (first[name]["rows"], first[name]["notes"]) == (ROWS, expected["notes"])
        assert first[name]["measures"] == {
            key: pytest.approx(one) for key, one in expected["measures"].items()
        }
