"""An epoch of batches, as tensors on the CPU and, if there is one, on a GPU. Input checks are on for all."""

from functools import partial

import fmeasure as fm
from benchmarks.harness import Calls, Case

BATCHES = 200


def epoch(rows, classes, *, logits, compute, **settings):
    import torch
    from torcheval.metrics import MulticlassF1Score as Torcheval
    from torchmetrics.classification import MulticlassF1Score as Torchmetrics

    torch.manual_seed(0)
    batches = []
    for _ in range(BATCHES):
        truth = torch.randint(classes, (rows,))
        scores = torch.randn(rows, classes) + 3 * torch.nn.functional.one_hot(truth, classes)
        batches.append((scores if logits else scores.argmax(dim=1), truth))

    peers = {
        "torcheval": lambda: Torcheval(num_classes=classes, average="macro"),
        "torchmetrics": lambda: Torchmetrics(classes, average="macro"),
    }
    return _calls(
        batches, "y_score" if logits else "y_pred", settings, peers, "macro_f1" if compute else None
    )


def probabilities(*shape, compute, **settings):
    import torch
    from torcheval.metrics import BinaryF1Score as Torcheval
    from torchmetrics.classification import BinaryF1Score, MultilabelF1Score

    torch.manual_seed(0)
    batches = [(scores, (torch.rand(shape) < scores).long()) for scores in torch.rand(BATCHES, *shape) ** 3]
    if len(shape) == 1:
        peers = {"torcheval": Torcheval, "torchmetrics": BinaryF1Score}
        return _calls(batches, "y_score", settings, peers, "f1" if compute else None)
    peers = {"torchmetrics": lambda: MultilabelF1Score(shape[1], average="macro")}
    return _calls(batches, "y_score", settings, peers, "macro_f1" if compute else None)


def _calls(batches, argument, settings, peers, measure):
    import torch

    settings = dict(settings)
    device = settings.pop("device")
    batches = [(output.to(device), truth.to(device)) for output, truth in batches]

    def ours():
        total = fm.Accumulator(**settings)
        for output, truth in batches:
            total.update(truth, **{argument: output})
        if measure:
            return total.report()[measure].value
        return total._counted()  # Batches that still wait are part of the work of updating.

    def peer(make):
        metric = make().to(device)
        for output, truth in batches:
            metric.update(output, truth)
        if device == "cuda":
            torch.cuda.synchronize()
        return float(metric.compute()) if measure else None

    return Calls(ours, {name: partial(peer, make) for name, make in peers.items()})


def cases():
    import torch

    inputs = {
        "256 x 100 logits, scores kept": partial(epoch, 256, 100, logits=True),
        "256 x 100 logits, decisions only": partial(epoch, 256, 100, logits=True, keep_scores=False),
        "32 x 10 logits, scores kept": partial(epoch, 32, 10, logits=True),
        "256 labels of 100 classes": partial(epoch, 256, 100, logits=False),
        "8,192 labels of 10 classes": partial(epoch, 8192, 10, logits=False),
        "256 binary probabilities": partial(probabilities, 256),
        "256 x 20 multilabel probabilities": partial(probabilities, 256, 20),
    }
    for device in ("cpu", "cuda") if torch.cuda.is_available() else ("cpu",):
        for name, calls in inputs.items():
            name += ", on a GPU" * (device == "cuda")
            yield Case(f"{BATCHES} updates, {name}", partial(calls, compute=False, device=device))
            yield Case(f"{BATCHES} updates and F1, {name}", partial(calls, compute=True, device=device))
