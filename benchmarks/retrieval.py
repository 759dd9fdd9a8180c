"""Retrieval against pytrec_eval: TREC files as a whole process, and dicts and frames within one."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np

import fmeasure as fm
from benchmarks.harness import Calls, Case, Command, scratch_folder

MEASURES = {
    "precision": "set_P",
    "recall": "set_recall",
    "f1": "set_F",
    "average_precision": "map",
    "precision@10": "P_10",
    "recall@10": "recall_10",
    "ndcg@10": "ndcg_cut_10",
    "ndcg": "ndcg",
    "r_precision": "Rprec",
    "reciprocal_rank": "recip_rank",
}
RANX_NAMES = {"average_precision": "map", "r_precision": "r-precision", "reciprocal_rank": "mrr"}

SCRIPT = """
import json, pytrec_eval
with open({qrels!r}) as qrels, open({run!r}) as run:
    evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels), {names!r})
    queries = evaluator.evaluate(pytrec_eval.parse_run(run)).values()
print(json.dumps([sum(query[name] for query in queries) / len(queries) for name in {names!r}]))
"""


def collection(queries, depth, judged, *, decimals=None, ranked=True):
    """Graded judgements, half of them on retrieved documents. Scores fit pytrec_eval's float32."""
    rng = np.random.default_rng(0)
    qrels, run = {}, {}
    for query in map(str, range(1000, 1000 + queries)):
        ids = [f"doc-{number}" for number in rng.choice(9_000_000, depth + judged, replace=False).tolist()]
        scores = rng.normal(8, 2, depth).astype(np.float32).astype(np.float64)
        scores = scores if decimals is None else scores.round(decimals)
        run[query] = dict(zip(ids, (np.sort(scores)[::-1] if ranked else scores).tolist(), strict=False))
        pool = [*rng.choice(depth, (judged + 1) // 2, replace=False), *range(depth, depth + judged // 2)]
        grades = [1, *rng.choice(4, judged - 1, p=[0.6, 0.2, 0.1, 0.1]).tolist()]
        qrels[query] = {ids[place]: grade for place, grade in zip(pool, grades, strict=True)}
    return qrels, run


def ours(*arguments, **keywords):
    report = fm.evaluate(*arguments, task="retrieval", **keywords)
    return [report[name].value for name in MEASURES]


def theirs(qrels, run):
    import pytrec_eval

    queries = pytrec_eval.RelevanceEvaluator(qrels, MEASURES.values()).evaluate(run).values()
    return [sum(query[name] for query in queries) / len(queries) for name in MEASURES.values()]


def ranx_peer(qrels, run):
    """Its time includes making its own containers of the dicts, but not compiling."""
    import ranx

    names = [RANX_NAMES.get(name, name) for name in MEASURES]

    def call(qrels, run):
        return list(ranx.evaluate(ranx.Qrels(qrels), ranx.Run(run), names).values())

    first = next(iter(run))
    call({first: qrels[first]}, {first: run[first]})
    return partial(call, qrels, run)


def dicts(*shape, **options):
    qrels, run = collection(*shape, **options)
    peers = {"pytrec_eval": lambda: theirs(qrels, run)}
    if "decimals" not in options:  # ranx breaks ties in another way than trec_eval.
        peers["ranx"] = ranx_peer(qrels, run)
    return Calls(lambda: ours(qrels, y_score=run), peers)


def lists(*shape):
    qrels, run = collection(*shape)
    ranked = {query: list(scores) for query, scores in run.items()}

    def scored():
        return {query: dict(zip(ids, range(len(ids), 0, -1), strict=True)) for query, ids in ranked.items()}

    return Calls(lambda: ours(qrels, ranked), {"pytrec_eval": lambda: theirs(qrels, scored())})


def frames(*shape):
    import pandas as pd

    def nested(frame):
        found = {}
        for query, document, value in zip(*(frame[name].tolist() for name in frame), strict=True):
            found.setdefault(query, {})[document] = value
        return found

    qrels, run = (
        pd.DataFrame(
            [(query, *row) for query in side for row in side[query].items()], columns=["qid", "docno", name]
        )
        for side, name in zip(collection(*shape), ("label", "score"), strict=True)
    )
    return Calls(
        lambda: ours(qrels, y_score=run), {"pytrec_eval": lambda: theirs(nested(qrels), nested(run))}
    )


def files(*shape, **options):
    qrels, run = collection(*shape, **options)
    paths = {name: str(scratch_folder() / f"retrieval.{name}") for name in ("qrels", "run")}
    with open(paths["qrels"], "w") as out:
        out.writelines(f"{query} 0 {doc} {grade}\n" for query in qrels for doc, grade in qrels[query].items())
    with open(paths["run"], "w") as out:
        for query, scores in run.items():
            out.writelines(f"{query} Q0 {doc} {n} {scores[doc]} bench\n" for n, doc in enumerate(scores, 1))
    program = Path(sys.executable).with_name("fmeasure")
    command = Command(
        [program, "report", *paths.values(), "--task", "retrieval", "--format", "json"],
        lambda output: [json.loads(output)["measures"][name]["value"] for name in MEASURES],
    )
    script = Command.python(SCRIPT.format(**paths, names=list(MEASURES.values())), json.loads)
    return Calls(command, {"pytrec_eval": script})


def cases():
    yield Case("TREC run of 2M lines, whole process", partial(files, 2000, 1000, 50, decimals=4))
    yield Case("TREC run of 2M lines, 17 digits, whole process", partial(files, 2000, 1000, 50))
    yield Case("dicts, 10 queries x 100", partial(dicts, 10, 100, 20))
    yield Case("dicts, 50 queries x 1000, 1000 judged", partial(dicts, 50, 1000, 1000))
    yield Case("dicts, 300 queries x 100", partial(dicts, 300, 100, 4))
    yield Case("dicts, 20,000 queries x 10", partial(dicts, 20_000, 10, 2))
    yield Case("dicts, 1000 queries x 1000", partial(dicts, 1000, 1000, 50))
    yield Case("dicts, 500 queries x 1000, unsorted", partial(dicts, 500, 1000, 50, ranked=False))
    yield Case("dicts, 500 queries x 1000, many ties", partial(dicts, 500, 1000, 50, decimals=1))
    yield Case("ranked lists, 2000 queries x 100", partial(lists, 2000, 100, 4))
    yield Case("pandas frames, 500 queries x 1000", partial(frames, 500, 1000, 50))
