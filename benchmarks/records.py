"""Invoices against stickler-eval, and answers against torchmetrics.

stickler-eval pins an older python-dateutil, so it runs in a process of its own, under the interpreter that
the variable STICKLER_PYTHON names. Its start, about half a second, counts towards its time.
"""

import json
import os
import string
import tempfile
from pathlib import Path

import numpy as np

import fmeasure as fm
from benchmarks.harness import Calls, Case, Command

TASK = fm.Sets(align=True, fields={"vendor": "fuzzy:0.8", "items.name": "fuzzy:0.8", "total": "number:0.01"})
FIELDS = ("vendor", "total", "items.name", "items.qty", "items.price")
STICKLER = """
import json, sys
from collections import Counter
from stickler import ComparableField, ExactComparator, LevenshteinComparator, NumericComparator, StructuredModel

def field(comparator, threshold=1.0):
    return ComparableField(comparator=comparator, threshold=threshold, default=None)

class Item(StructuredModel):
    match_threshold = 0.3
    name: str | None = field(LevenshteinComparator(), 0.8)
    qty: int | None = field(ExactComparator())
    price: float | None = field(ExactComparator())

class Invoice(StructuredModel):
    vendor: str | None = field(LevenshteinComparator(), 0.8)
    total: float | None = field(NumericComparator(absolute_tolerance=0.01))
    items: list[Item] = ComparableField()

counts = Counter()
for true, pred in zip(*json.load(open(sys.argv[1]))):
    fields = Invoice(**true).compare_with(Invoice(**pred), include_confusion_matrix=True)["confusion_matrix"]["fields"]
    items = fields.pop("items")
    for name, found in items["fields"].items():
        fields[f"items.{name}"] = found
        counts[f"fn[items.{name}]"] += items["overall"]["fn"]  # It counts a missed record once, and not its cells.
    for name, found in fields.items():
        own = found["aggregate"]
        counts.update({f"tp[{name}]": own["tp"], f"fp[{name}]": own["fa"] + own["fd"], f"fn[{name}]": own["fn"] + own["fd"]})
print(json.dumps(counts))
"""  # noqa: E501


def words(random, size, letters):
    return ["".join(word) for word in random.choice(list(string.ascii_lowercase), (size, letters)).tolist()]


def invoices(size):
    """Invoices of 8 line items. The model shuffles them, misspells names, and errs in or omits some cells."""
    random = np.random.default_rng(0)
    names = iter(words(random, 10 * size, 14))

    def misspelt(name):
        return name[:-1] + "#" if random.random() < 0.3 else name

    true, pred = [], []
    for _ in range(size):
        items = [
            {
                "name": next(names),
                "qty": int(random.integers(1, 20)),
                "price": int(random.integers(1, 10**5)) / 100,
            }
            for _ in range(8)
        ]
        true.append({"vendor": next(names), "total": int(random.integers(1, 10**6)) / 100, "items": items})
        found = [
            {
                "name": misspelt(item["name"]),
                "qty": item["qty"] + int(random.random() < 0.1),
                "price": item["price"],
            }
            for item in items[int(random.random() < 0.1) :]
        ]
        found[0]["price"] = None if random.random() < 0.1 else found[0]["price"]
        random.shuffle(found)
        total = true[-1]["total"] + random.choice([0, 0.004, 5], p=[0.8, 0.1, 0.1]).item()
        pred.append({"vendor": misspelt(true[-1]["vendor"]), "total": total, "items": found})
    return true, pred


def aligned(size):
    true, pred = invoices(size)

    def ours():
        report = fm.evaluate(true, pred, task=TASK)
        return {
            f"{n}[{field}]": report[f"{n}[{field}]"].value for field in FIELDS for n in ("tp", "fp", "fn")
        }

    if "STICKLER_PYTHON" not in os.environ:
        return Calls(ours)
    path = Path(tempfile.mkdtemp()) / "invoices.json"
    path.write_text(json.dumps([true, pred]))
    return Calls(
        ours, {"stickler-eval": Command([os.environ["STICKLER_PYTHON"], "-c", STICKLER, path], json.loads)}
    )


def questions(size):
    """SQuAD's records: three gold answers of one to five words each, of which two often agree."""
    random = np.random.default_rng(0)
    vocabulary = [*words(random, 20_000, 6), *["the", "The", "a", "of", "U.S.", "1,000", "(x)"] * 500]
    passages = np.array(vocabulary, object)[random.integers(len(vocabulary), size=(size, 6))].tolist()
    starts, ends = (
        random.random((size, 4)) < 0.2,
        random.integers(2, 6, (size, 1)) + (random.random((size, 4)) < 0.25),
    )
    true, pred = [], []
    for row, (passage, start, end) in enumerate(zip(passages, starts.tolist(), ends.tolist(), strict=True)):
        *gold, answer = (" ".join(passage[a:b]) for a, b in zip(start, end, strict=True))
        true.append({"id": str(row), "answers": {"text": gold, "answer_start": [0, 0, 0]}})
        pred.append({"id": str(row), "prediction_text": answer})
    return true, pred


def answers(size):
    from torchmetrics.functional.text import squad

    true, pred = questions(size)

    def ours():
        report = fm.evaluate(true, pred, task="answers")
        return {name: report[name].value for name in ("exact_match", "f1")}

    return Calls(ours, {"torchmetrics": lambda: {k: v.item() / 100 for k, v in squad(pred, true).items()}})


def cases():
    yield Case("2,000 invoices of 8 line items, fuzzy names", lambda: aligned(2000), target=50)
    # torchmetrics adds its scores in float32.
    yield Case(
        "token F1 and exact match, 100,000 answers", lambda: answers(100_000), target=5, tolerance=1e-3
    )
