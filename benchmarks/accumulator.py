"""An epoch of batches, as CPU tensors. Input checks are on for all."""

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

    def ours():
        total = fm.Accumulator(**settings)
        for output, truth in batches:
            if logits:
                total.update(truth, y_score=output)
            else:
                total.update(truth, output)
        if compute:
            return total.report()["macro_f1"].value
        return total._counted()  # Batches that still wait are part of the work of updating.

    def peer(metric):
        for output, truth in batches:
            metric.update(output, truth)
        return float(metric.compute()) if compute else None

    peers = {
        "torcheval": lambda: peer(Torcheval(num_classes=classes, average="macro")),
        "torchmetrics": lambda: peer(Torchmetrics(classes, average="macro")),
    }
    return Calls(ours, peers)


def cases():
    inputs = {
        "256 x 100 logits, scores kept": lambda **how: epoch(256, 100, logits=True, **how),
        "256 x 100 logits, decisions only": lambda **how: epoch(
            256, 100, logits=True, keep_scores=False, **how
        ),
        "32 x 10 logits, scores kept": lambda **how: epoch(32, 10, logits=True, **how),
        "256 labels of 100 classes": lambda **how: epoch(256, 100, logits=False, **how),
        "8,192 labels of 10 classes": lambda **how: epoch(8192, 10, logits=False, **how),
    }
    for name, calls in inputs.items():
        yield Case(f"{BATCHES} updates, {name}", lambda calls=calls: calls(compute=False))
        yield Case(f"{BATCHES} updates and macro F1, {name}", lambda calls=calls: calls(compute=True))
