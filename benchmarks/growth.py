"""Every verb on every task, with all that it shows, at 1M items against a tenth as many.

An item is a row, a cell of a matrix, a token, a span, a field or a retrieved document. Ten times the
items may take fifteen times the time and the memory, which allows for sorting and for the cache.
"""

from functools import partial

import numpy as np

import fmeasure as fm
from benchmarks.extraction import TAGS, TYPES, tag_ids
from benchmarks.harness import Calls, Case
from benchmarks.inference import outputs
from benchmarks.verbs import scored

ITEMS = 10**6


def labels(items, classes=20, **keys):
    random = np.random.default_rng(0)
    return *outputs(items, classes, 0.8, 0.81), {
        k: random.integers(items // n, size=items) for k, n in keys.items()
    }


def many_classes(items):
    return labels(items, items // 50)


def binary_scores(items, priced=False):
    random = np.random.default_rng(0)
    options = {
        "cost": fm.Cost(miss=random.exponential(50, items), alert=5),
        "by": random.integers(9, size=items),
    }
    return *scored(items), options if priced else {}


def class_scores(items):
    random = np.random.default_rng(0)
    true = random.integers(10, size=items // 10)
    logits = random.normal(2 * np.eye(10)[true], size=(2, len(true), 10))
    return true, *logits, {"logits": True}


def label_scores(items):
    true, *scores = (column.reshape(-1, 10) for column in scored(items))
    return true, *scores, {}


def label_lists(items):
    true, old, new, _ = label_scores(items)
    names = np.array([f"tag{number}" for number in range(10)])
    return *([names[row].tolist() for row in flags] for flags in (true, old > 0.5, new > 0.5)), {}


def entities(items):
    true, old, bounds = tag_ids(items)
    new = np.where(np.arange(items) % 200 < 99, true, old)
    columns = (np.array(TAGS)[ids].tolist() for ids in (true, old, new))
    return *([tags[start:end] for start, end in bounds] for tags in columns), {"task": "entities"}


def spans(items):
    def documents(types):
        rows = np.array(TYPES)[types.reshape(-1, 10)].tolist()
        return [[(5 * at, 5 * at + 3, name) for at, name in enumerate(row)] for row in rows]

    return *map(documents, outputs(items, len(TYPES), 0.8, 0.81)), {"task": "spans"}


def sets(items):
    def documents(values):
        return [
            dict(zip("abcdefghij", row, strict=True)) for row in values.astype(str).reshape(-1, 10).tolist()
        ]

    return *map(documents, outputs(items, 1000, 0.8, 0.81)), {"task": "sets"}


def retrieval(items):
    ids = [f"doc{number}" for number in range(100)]
    relevance, *runs = (
        {query: dict(zip(ids, row, strict=True)) for query, row in enumerate(side.reshape(-1, 100).tolist())}
        for side in (1 * column for column in scored(items))
    )
    return relevance, *runs, {"task": "retrieval"}


# Each task's data, and whether the models give scores.
TASKS = {
    "labels": (labels, False),
    "labels, a class for 50 rows": (many_classes, False),
    "labels, a group for 1,000 rows": (partial(labels, by=1000), False),
    "labels, a cluster for 10 rows": (partial(labels, cluster=10), False),
    "binary scores": (binary_scores, True),
    "binary scores, prices by row and groups": (partial(binary_scores, priced=True), True),
    "class logits": (class_scores, True),
    "multilabel lists": (label_lists, False),
    "multilabel scores": (label_scores, True),
    "entities": (entities, False),
    "spans": (spans, False),
    "sets": (sets, False),
    "retrieval": (retrieval, True),
}
VERBS = {
    "evaluate": lambda true, role, old, new, options: fm.evaluate(true, **{role: new}, **options),
    "compare": lambda true, role, old, new, options: fm.compare(
        true, **{role: {"a": old, "b": new}}, **options
    ),
    "errors": lambda true, role, old, new, options: fm.errors(
        true, **{role: new}, baseline=old, limit=50, **options
    ),
    "choose_threshold": lambda true, role, old, new, options: fm.choose_threshold(true, new, **options),
}


def calls(verb, data, has_scores):
    def shown(items):
        true, old, new, options = data(items)
        return lambda: str(verb(true, "y_score" if has_scores else "y_pred", old, new, options))

    return Calls(shown(ITEMS), tenth=shown(ITEMS // 10))


def cases():
    for task, (data, has_scores) in TASKS.items():
        for name, verb in VERBS.items():
            if name != "choose_threshold" or " scores" in task:
                yield Case(f"{name}, {task}", partial(calls, verb, data, has_scores), target=2 / 3)
