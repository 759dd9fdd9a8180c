"""Entities, spans and sets, beside seqeval, nervaluate and the script that users write for sets."""

import json
import os
import shutil
import sys
from collections import Counter
from functools import partial
from itertools import pairwise

import numpy as np

import fmeasure as fm
from benchmarks.harness import Calls, Case, Command, InOtherPython, scratch_folder

TYPES = ("PER", "LOC", "ORG", "MISC")
TAGS = ["O", *(f"{prefix}-{name}" for name in TYPES for prefix in "BI")]


def tag_ids(tokens, inside=0.17):
    """IOB2 ids with CoNLL-2003's share of entity tokens and sentence length, and a tagger that errs on 3%."""
    random = np.random.default_rng(0)
    run = np.cumsum(opens := random.random(tokens) < 0.65)
    kind = random.integers(0, len(TYPES), tokens + 1)[run]
    ends = np.cumsum(random.integers(1, 28, tokens))
    bounds = [0, *ends[ends < tokens].tolist(), tokens]
    opens[bounds[:-1]] = True
    true = np.where((random.random(tokens + 1) < inside)[run], 2 + 2 * kind - opens, 0)
    pred = np.where(random.random(tokens) < 0.03, random.integers(0, len(TAGS), tokens), true)
    return true, pred, list(pairwise(bounds))


def tag_lists(tokens, inside=0.17):
    """Split from text, so that equal tags are separate objects, as they are when read from a file."""
    *columns, bounds = tag_ids(tokens, inside)
    flat = [" ".join(np.array(TAGS)[ids]).split() for ids in columns]
    return [[tags[start:end] for start, end in bounds] for tags in flat]


def f1(true, pred, task):
    return fm.evaluate(true, pred, task=task)["f1"].value


def entities(tokens, inside=0.17):
    from seqeval.metrics import f1_score

    true, pred = tag_lists(tokens, inside)
    return Calls(lambda: f1(true, pred, "entities"), {"seqeval": lambda: f1_score(true, pred)})


RUSEV = """
from rusev_py.rusev_py import classification_report
def call(true, pred):
    classification_report(true, pred, "ReplaceBy0", False)
"""


def entities_in_rust(tokens):
    """rusev-py needs Python 3.13. `make bench` installs it apart, and names that Python in RUSEV_PYTHON.

    It is only timed: version 0.1.0 gives an F1 of 0.989 here, where seqeval gives 0.870.
    """
    true, pred = tag_lists(tokens)
    python = shutil.which(os.environ.get("RUSEV_PYTHON", ""))
    peers = {"rusev-py": InOtherPython(python, RUSEV, [true, pred])} if python else {}
    return Calls(lambda: f1(true, pred, "entities"), peers)


def strict_entities(tokens):
    from seqeval.metrics import f1_score
    from seqeval.scheme import IOB2

    true, pred = tag_lists(tokens)
    peer = partial(f1_score, true, pred, mode="strict", scheme=IOB2)
    return Calls(lambda: f1(true, pred, fm.Entities("IOB2", "discard")), {"seqeval": peer})


def entity_report(tokens):
    """Ours has an interval for every figure, and seqeval's has none."""
    from seqeval.metrics import classification_report

    true, pred = tag_lists(tokens)
    return Calls(
        lambda: fm.evaluate(true, pred, task="entities").to_dict()["measures"]["macro_f1"]["value"],
        {"seqeval": lambda: classification_report(true, pred, output_dict=True)["macro avg"]["f1-score"]},
    )


def padded(tokens, *, logits):
    from seqeval.metrics import f1_score

    *columns, bounds = tag_ids(tokens)
    real = np.arange(32) < np.diff(bounds)
    true, pred = np.full(real.shape, -100), np.zeros(real.shape, np.int64)
    true[real], pred[real] = columns
    output = np.eye(len(TAGS), dtype=np.float32)[pred] if logits else pred

    def script():
        rows = list(zip(true.tolist(), (output.argmax(-1) if logits else output).tolist(), strict=True))
        gold = [[TAGS[t] for t in ts if t != -100] for ts, _ in rows]
        return f1_score(gold, [[TAGS[p] for t, p in zip(*row, strict=True) if t != -100] for row in rows])

    return Calls(lambda: f1(true, output, fm.Entities(id2label=TAGS)), {"seqeval": script})


READ_CONLL = """
from seqeval.metrics import classification_report
blocks = [[line.split() for line in block.splitlines()] for block in open({path!r}).read().split("\\n\\n")]
true, pred = ([[fields[column] for fields in block] for block in blocks] for column in (-2, -1))
print(classification_report(true, pred, output_dict=True)["micro avg"]["f1-score"])
"""


def conll_file(tokens):
    path = scratch_folder() / f"{tokens}.conll"
    sentences = zip(*tag_lists(tokens), strict=True)
    path.write_text("\n\n".join("\n".join(map("word {} {}".format, *tags)) for tags in sentences))
    arguments = [sys.executable, "-m", "fmeasure", "report", path, "--task", "entities", "--format", "json"]
    return Calls(
        Command(arguments, lambda output: json.loads(output)["measures"]["f1"]["value"]),
        {"seqeval": Command.python(READ_CONLL.format(path=str(path)), float)},
    )


def list_cells(tokens):
    import polars as pl
    from seqeval.metrics import f1_score

    path = scratch_folder() / f"{tokens}.parquet"
    pl.DataFrame(dict(zip(("gold", "pred"), tag_lists(tokens), strict=True))).write_parquet(path)
    return Calls(
        lambda: fm.evaluate(data=path, task="entities")["f1"].value,
        {"seqeval": lambda: f1_score(*(column.to_list() for column in pl.read_parquet(path)))},
    )


def span_lists(documents, each, reach=6):
    """Spans ten positions apart, which overlap their neighbours if they reach further than that."""
    random = np.random.default_rng(0)
    shape = (documents, each)
    start = np.arange(each) * 10 + random.integers(0, 3, shape)
    end, kind = start + random.integers(2, reach, shape), random.integers(0, len(TYPES), shape)
    wrong = random.random(shape)
    columns = (start, end, kind), (start, end + (wrong < 0.1), (kind + (wrong > 0.9)) % len(TYPES))
    return [
        [
            [{"start": s, "end": e, "label": TYPES[k]} for s, e, k in document if random.random() < 0.95]
            for document in np.stack(column, axis=-1).tolist()
        ]
        for column in columns
    ]


def spans(documents, each, match):
    from nervaluate import Evaluator

    true, pred = span_lists(documents, each)
    inclusive = [[[span | {"end": span["end"] - 1} for span in doc] for doc in side] for side in (true, pred)]
    name = {"exact": "strict", "overlap": "ent_type"}[match]
    return Calls(
        lambda: f1(true, pred, fm.Spans(match)),
        {"nervaluate": lambda: Evaluator(*inclusive, list(TYPES), "dict").evaluate()["overall"][name].f1},
    )


def crowded_spans(each):
    true, pred = span_lists(1, each, reach=400)
    return Calls(lambda: f1(true, pred, fm.Spans("overlap")))


def span_threshold(documents, match):
    """The peer is one evaluation of the same spans without their scores, at the threshold that is chosen."""
    true, pred = span_lists(documents, 5)
    random, task = np.random.default_rng(1), fm.Spans(match)
    scored = [
        [span | {"score": random.beta(*((5, 2) if span in gold else (2, 5)))} for span in found]
        for gold, found in zip(true, pred, strict=True)
    ]
    least = fm.choose_threshold(true, scored, task=task, folds=0).threshold
    kept = [[dict(list(span.items())[:3]) for span in found if span["score"] >= least] for found in scored]

    def choose():
        point = fm.choose_threshold(true, scored, task=task)
        return point.held_out["f1"].value and point.tuned["f1"].value

    return Calls(choose, {"one evaluation": lambda: f1(true, kept, task)})


def sets(documents):
    random = np.random.default_rng(0)
    values = random.integers(0, documents, (documents, 10))
    true, pred = (
        [{f"field{place}": f"value {value}" for place, value in enumerate(row)} for row in side.tolist()]
        for side in (values, values + (random.random(values.shape) < 0.1))
    )

    def script():
        tp, found = Counter(), Counter()
        for gold, given in zip(true, pred, strict=True):
            tp.update(field for field, _ in (Counter(gold.items()) & Counter(given.items())).elements())
            found.update([*gold, *given])
        return 2 * tp.total() / found.total()

    return Calls(lambda: f1(true, pred, "sets"), {"Counter script": script})


def triples(documents):
    random = np.random.default_rng(0)
    values = random.integers(0, 2000, (documents, 10))
    true, pred = (
        [
            [(f"head {value}", f"relation{value % 7}", f"tail {place}") for place, value in enumerate(row)]
            for row in side.tolist()
        ]
        for side in (values, values + (random.random(values.shape) < 0.1))
    )

    def script():
        tp, found = Counter(), Counter()
        for gold, given in zip(true, pred, strict=True):
            tp.update(triple[1] for triple in (Counter(gold) & Counter(given)).elements())
            found.update(triple[1] for triple in gold + given)
        return 2 * tp.total() / found.total()

    return Calls(lambda: f1(true, pred, "sets"), {"Counter script": script})


def cases():
    yield Case("entity F1, 1M tokens in lists", lambda: entities(10**6), target=20)
    yield Case("entity F1, 1M tokens in lists, beside Rust", lambda: entities_in_rust(10**6))
    yield Case("entity F1, 1,000 tokens in lists", lambda: entities(1000))
    yield Case("chunk F1, 1M tokens, 87% in chunks", lambda: entities(10**6, inside=0.87))
    yield Case("strict entity F1, 200k tokens", lambda: strict_entities(200_000))
    yield Case("entity report with intervals, 1M tokens", lambda: entity_report(10**6))
    yield Case("entity F1, 1M tokens as padded ids", lambda: padded(10**6, logits=False))
    yield Case("entity F1, 1M tokens as padded logits", lambda: padded(10**6, logits=True))
    yield Case("entity F1, 1M tokens in Parquet list cells", lambda: list_cells(10**6))
    yield Case("command, CoNLL file of 50k tokens", lambda: conll_file(50_000))
    yield Case("command, CoNLL file of 1M tokens", lambda: conll_file(10**6))
    yield Case("exact spans, 5,000 documents of 10", lambda: spans(5000, 10, "exact"), target=10)
    yield Case("overlapping spans, 5,000 documents of 10", lambda: spans(5000, 10, "overlap"), target=10)
    yield Case("exact spans, one document of 1,000", lambda: spans(1, 1000, "exact"), target=10)
    for match in ("exact", "overlap:0.5"):
        work = partial(span_threshold, 100_000, match)
        yield Case(f"span threshold with 10 folds, 100,000 documents, {match}", work, target=1 / 3)
    for each in (1000, 10_000, 100_000):
        yield Case(f"crowded spans, one document of {each:,}", partial(crowded_spans, each), target=None)
    yield Case("sets, 20,000 documents of 10 fields", lambda: sets(20_000))
    yield Case("sets, 20,000 documents of 10 triples", lambda: triples(20_000))
    yield Case("sets, 100 documents of 10 fields", lambda: sets(100), target=None)
