"""Seeded data for every task, as plain Python lists, for the laws to run on."""

from dataclasses import dataclass, replace

import numpy as np

import fmeasure as fm
from fmeasure.measures.counts import CLASS_FORMULAS

FORMULAS = [name for name in CLASS_FORMULAS if name != "f"] + ["f1", "f2", "f0.5"]
OPTIONS = (
    "by", "cluster", "strata", "sample_weight", "count", "missing", "exclude", "labels", "threshold",
    "prevalence",
)  # fmt: skip


@dataclass(frozen=True)
class Case:
    """One call of `evaluate`.

    `columns` holds a list for each keyword that has a value for each unit, and `options` the other keywords.
    Scores for several classes or documents are a dict for each unit. None is a missing cell.
    """

    columns: dict
    options: dict
    classes: tuple

    @property
    def task(self):
        return self.options["task"]

    def __len__(self):
        return len(next(iter(self.columns.values())))

    def rows(self, rows):
        return replace(self, columns={name: [cells[i] for i in rows] for name, cells in self.columns.items()})

    def with_columns(self, **columns):
        return replace(self, columns=self.columns | columns)

    def with_options(self, **options):
        return replace(self, options=self.options | options)

    def arguments(self, first=0):
        """The columns as a verb takes them. Queries count from `first`, and a missing one is left out."""
        if self.task != "retrieval":
            return dict(self.columns)
        return {
            name: {f"q{row:03}": cell for row, cell in enumerate(cells, first) if cell is not None}
            for name, cells in self.columns.items()
        }

    def evaluate(self):
        return fm.evaluate(**self.arguments(), **self.options)


def pick(rng, values):
    return values[rng.integers(len(values))]


def some(rng, values, share=0.4):
    return [value for value in values if rng.random() < share]


def score(rng, true):
    """A probability that leans to the truth. It has two digits, so that some scores tie."""
    return round(float(rng.beta(2 + 2 * true, 4 - 2 * true)), 2)


def label(rng, classes):
    true = pick(rng, classes)
    return true, true if rng.random() < 0.6 else pick(rng, classes)


def binary_score(rng, classes):
    true = pick(rng, classes)
    return true, score(rng, true == classes[1])


def class_scores(rng, classes):
    true = pick(rng, classes)
    shares = rng.multinomial(64, rng.dirichlet([1 + 2 * (name == true) for name in classes])) + 1
    return true, dict(zip(classes, (shares / shares.sum()).tolist(), strict=True))


def label_sets(rng, classes):
    true = some(rng, classes)
    return true, [name for name in classes if rng.random() < (0.8 if name in true else 0.2)]


def label_scores(rng, classes):
    true = some(rng, classes)
    return true, {name: score(rng, name in true) for name in classes}


def tags(rng, classes):
    """A valid IOB2 sentence, and a prediction of it that may need repair."""
    true = ["O"]
    for name in some(rng, classes, 0.5):
        true += [f"B-{name}", *some(rng, [f"I-{name}"]), *some(rng, ["O"])]
    every = ["O", *(f"{prefix}-{name}" for prefix in "BI" for name in classes)]
    return true, [tag if rng.random() < 0.8 else pick(rng, every) for tag in true]


def spans(rng, classes):
    def span():
        start = int(rng.integers(12))
        return {"start": start, "end": start + int(rng.integers(1, 4)), "label": pick(rng, classes)}

    true = [span() for _ in range(rng.integers(4))]
    return true, some(rng, true, 0.7) + some(rng, [span(), span()], 0.3)


def scored_spans(rng, classes):
    true, found = spans(rng, classes)
    return true, [span | {"score": score(rng, span in true)} for span in found + some(rng, found, 0.2)]


def fields(rng, classes):
    values = ["Oslo", "Rio", "12", None]
    true = {name: pick(rng, values) for name in classes}
    return true, {name: value if rng.random() < 0.7 else pick(rng, values) for name, value in true.items()}


def records(rng, classes):
    """Fields, of which the last is a list of records. Those differ in their numbers, so no pairings tie."""
    true, pred = fields(rng, classes[:-1])
    rows = [{"n": 10 * n, "m": 10 * n, "city": pick(rng, ["Oslo", "Rio"])} for n in range(rng.integers(4))]
    found = [row | {"n": row["n"] + int(rng.integers(3)), "city": "Oslo"} for row in some(rng, rows, 0.8)]
    return true | {"rows": rows}, pred | {"rows": found[::-1]}


def answer(rng, words):
    def text():
        return " ".join(some(rng, ["The", *words], 0.6) or words[:1])

    return [text() for _ in range(rng.integers(3))], text()


def value(rng, classes):
    return None, round(float(rng.lognormal()) - 2, 3)


def scored_documents(rng, documents):
    judged = {name: int(rng.integers(3)) for name in some(rng, documents, 0.6) or documents[:1]}
    retrieved = some(rng, documents, 0.7) or documents[-1:]
    return judged, {name: round(score(rng, judged.get(name, 0) > 0), 1) for name in retrieved}


def ranked_documents(rng, documents):
    judged, scores = scored_documents(rng, documents)
    return judged, sorted(scores, key=scores.get, reverse=True)


KINDS = {
    "labels": ("labels", "y_pred", label),
    "binary-scores": ("labels", "y_score", binary_score),
    "class-scores": ("labels", "y_score", class_scores),
    "multilabel": ("multilabel", "y_pred", label_sets),
    "multilabel-scores": ("multilabel", "y_score", label_scores),
    "entities": ("entities", "y_pred", tags),
    "spans": ("spans", "y_pred", spans),
    "sets": ("sets", "y_pred", fields),
    "retrieval": ("retrieval", "y_pred", ranked_documents),
    "retrieval-scores": ("retrieval", "y_score", scored_documents),
    "records": ("sets", "y_pred", records),
    "answers": ("answers", "y_pred", answer),
    "values": ("values", "y_score", value),
    "scored-spans": ("spans", "y_pred", scored_spans),
}
"""For each kind of data: its task, the keyword of the model's output, and what draws one unit."""


def plain_case(kind, rng):
    """The truth and a model's output, with no option that the data does not need."""
    task, keyword, draw = KINDS[kind]
    size = 2 if kind == "binary-scores" else int(rng.integers(2, 5))
    numbered = task in ("labels", "multilabel") and rng.random() < 0.5
    classes = tuple(range(size)) if numbered else ("ant", "bee", "cat", "dog")[:size]
    options = {"task": task}
    if task == "retrieval":
        classes = tuple(f"d{number}" for number in range(7))
    elif kind == "binary-scores" and not numbered:
        options["pos_label"] = classes[1]
    elif kind == "records":
        options |= {"align": True, "fields": {"rows.n": "number:1"}}
    elif kind == "scored-spans":
        options["match"] = pick(rng, ["exact", "overlap", "overlap:0.5"])
    truth, output = zip(*(draw(rng, classes) for _ in range(rng.integers(24, 60))), strict=True)
    columns = {} if task == "values" else {"y_true": list(truth)}
    return Case(columns | {keyword: list(output)}, options, classes)


def with_random_options(case, rng):
    """Each option that the case's task has is added with a chance of 40%."""
    size, chosen = len(case), some(rng, OPTIONS)
    columns, options = {name: list(cells) for name, cells in case.columns.items()}, {}
    output = "y_pred" if "y_pred" in columns else "y_score"
    has_classes = case.task not in ("retrieval", "answers", "values")
    if "by" in chosen:
        regions = ["north", "south", "west", *some(rng, [None] * has_classes)]
        columns["by"] = [pick(rng, regions) for _ in range(size)]
    if "cluster" in chosen:
        columns["cluster"] = rng.integers(0, size // 2, size).tolist()
    if "sample_weight" in chosen:
        columns["sample_weight"] = rng.choice([0.5, 1.0, 2.25, 7.0], size).tolist()
    if "strata" in chosen:
        # A cluster lies within one stratum, whose rows all had the same chance to be drawn.
        strata = [cluster % 3 for cluster in columns.get("cluster", range(size))]
        columns["strata"] = [("low", "middle", "high")[stratum] for stratum in strata]
        columns["sample_weight"] = [(40.0, 6.5, 1.0)[stratum] for stratum in strata]
    if "count" in chosen:
        columns["count"] = rng.integers(1, 4, size).tolist()
    if "missing" in chosen:
        options["missing"] = pick(rng, ["drop", "drop", "miss", "miss", "error"])
        # Input that is refused has one fault, since batches meet two faults in the order of their rows.
        for name in (
            ["y_true", output] if options["missing"] == "drop" else [pick(rng, ["y_true", *[output] * 4])]
        ):
            for row in rng.choice(size, 2, replace=False):
                columns[name if name in columns else output][row] = None
    if "exclude" in chosen and has_classes:
        options["exclude"] = [case.classes[0]]
    if "labels" in chosen and has_classes:
        order = [case.classes[i] for i in rng.permutation(len(case.classes))]
        options["labels"] = (
            order[: pick(rng, [None, max(2, len(order) - 1)])] if output == "y_pred" else order
        )
    cuts = output == "y_score" and case.task != "values" and (case.task != "labels" or len(case.classes) == 2)
    if "threshold" in chosen and cuts:
        options["threshold"] = pick(rng, [0.3, 0.42, 0.6])
        if case.task == "labels":
            options["pos_label"] = case.classes[1]
    if "threshold" in chosen and "match" in case.options:
        options["threshold"] = pick(rng, [0.3, 0.42, 0.6])
    if "prevalence" in chosen and case.task == "labels":
        shares = rng.dirichlet(np.full(len(case.classes), 3)).tolist()
        options["prevalence"] = dict(zip(case.classes, shares, strict=True))
    return case.with_columns(**columns).with_options(**options)
