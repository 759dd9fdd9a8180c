"""The command on each layout of file, as a whole process, beside the script that people write for it."""

import json
from functools import partial

import numpy as np

from benchmarks.files import report
from benchmarks.harness import Calls, Case, Command, scratch_folder

ROWS = 10**6
NAMES = np.array([f"class{n}" for n in range(10)])


def labels(kind=str):
    random = np.random.default_rng(0)
    true = random.integers(10, size=ROWS)
    pred = np.where(random.random(ROWS) < 0.8, true, random.integers(10, size=ROWS))
    return (NAMES[true].tolist(), NAMES[pred].tolist()) if kind is str else (true, pred)


def written(name, lines):
    path = scratch_folder() / name
    path.write_text("\n".join(lines) + "\n")
    return str(path)


def beside(script, *arguments):
    """`script` leaves the truth in t and the predictions in p."""
    code = (
        "import csv, json, numpy as np; from sklearn.metrics import f1_score\n"
        f"{script}\nprint(f1_score(t, p, average='macro'))"
    )
    return Calls(
        report("macro_f1", *arguments),
        {"the usual script": Command.python(code, float)},
    )


def npy(scores=False, areas=False):
    true, pred = labels(int)
    if scores:
        noise = np.random.default_rng(1).random((ROWS, 10), np.float32) + np.eye(10, dtype=np.float32)[pred]
        pred = noise / noise.sum(axis=1, keepdims=True)
    t, p = str(scratch_folder() / "t.npy"), str(scratch_folder() / "p.npy")
    np.save(t, true)
    np.save(p, pred)
    script = f"t, p = np.load({t!r}), np.load({p!r})"
    if areas:  # The report gives these too.
        script += "\nfrom sklearn.metrics import average_precision_score, roc_auc_score"
        script += "\nroc_auc_score(t, p, multi_class='ovr'); average_precision_score(t, p)"
    return beside(script + "\np = p.argmax(1)" * scores, t, p)


def npz():
    true, pred = labels(int)
    np.savez(path := str(scratch_folder() / "p.npz"), y_true=true, y_pred=pred)
    return beside(f"d = np.load({path!r}); t, p = d['y_true'], d['y_pred']", path)


def columns():
    true, pred = labels()
    path = written("p.json", [json.dumps({"model": "small", "y_true": true, "y_pred": pred})])
    return beside(f"d = json.load(open({path!r})); t, p = d['y_true'], d['y_pred']", path)


def wrapped():
    rows = [{"label": t, "pred": p} for t, p in zip(*labels(), strict=True)]
    path = written("p.json", [json.dumps({"model": "small", "rows": rows})])
    script = f"d = json.load(open({path!r}))['rows']; t, p = [r['label'] for r in d], [r['pred'] for r in d]"
    return beside(script, path)


def by_id():
    true, pred = ({f"id{n}": label for n, label in enumerate(side)} for side in labels())
    t, p = written("t.json", [json.dumps(true)]), written("p.json", [json.dumps(pred, sort_keys=True)])
    script = f"a, b = json.load(open({t!r})), json.load(open({p!r})); t, p = [*a.values()], [b[k] for k in a]"
    return beside(script, t, p)


def nested():
    line = '{"label": "%s", "out": {"choices": [{"text": "%s", "logprob": -0.25}]}}'
    path = written("p.jsonl", (line % pair for pair in zip(*labels(), strict=True)))
    script = (
        f"t, p = [], []\nfor r in map(json.loads, open({path!r})):"
        " t.append(r['label']); p.append(r['out']['choices'][0]['text'])"
    )
    return beside(script, path, "--pred", "out.choices.0.text")


def tensors():
    path = written("p.csv", ["label,pred", *(f"{t},tensor({p})" for t, p in zip(*labels(int), strict=True))])
    script = (
        f"_, *d = csv.reader(open({path!r})); t, p = [int(r[0]) for r in d], [int(r[1][7:-1]) for r in d]"
    )
    return beside(script, path)


def fasttext():
    true, pred = labels()
    t = written("t.txt", (f"__label__{label}" for label in true))
    p = written("p.txt", (f"__label__{label} 0.{n}" for n, label in enumerate(pred)))
    return beside(f"t, p = ([line.split()[0] for line in open(f)] for f in {(t, p)!r})", t, p)


def flags():
    true, pred = (np.random.default_rng(seed).integers(2, size=(ROWS, 3)).tolist() for seed in (0, 1))
    line = '{"true": {"a": %d, "b": %d, "c": %d}, "pred": {"a": %d, "b": %d, "c": %d}}'
    path = written("p.jsonl", (line % (*t, *p) for t, p in zip(true, pred, strict=True)))
    script = (
        f"d = [json.loads(line) for line in open({path!r})]\n"
        "t, p = (np.array([[*r[k].values()] for r in d]) for k in ('true', 'pred'))"
    )
    return beside(script, path, "--task", "multilabel")


def sentences():
    tags = np.array(["O"] * 6 + ["B-PER", "I-PER", "B-LOC", "I-LOC"])
    t, p = (
        written(name, map(" ".join, tags[side].reshape(-1, 20).tolist()))
        for name, side in zip(("t.txt", "p.txt"), labels(int), strict=True)
    )
    code = (
        "from seqeval.metrics import f1_score;"
        f"print(f1_score(*([line.split() for line in open(f)] for f in {(t, p)!r})))"
    )
    return Calls(report("f1", t, p, "--task", "entities"), {"seqeval": Command.python(code, float)})


def cases():
    for name, calls in {
        "two npy files of labels": npy,
        "npy scores for 10 classes": partial(npy, scores=True),
        "the same, where the script gives ROC AUC and AP too": partial(npy, scores=True, areas=True),
        "npz": npz,
        "JSON columns": columns,
        "JSON rows in a wrapper": wrapped,
        "JSON from id to label": by_id,
        "a nested path in JSON Lines": nested,
        "tensor cells in CSV": tensors,
        "fastText": fasttext,
        "flags by label in JSON Lines": flags,
        "a sentence of tags a line": sentences,
    }.items():
        yield Case(f"report, 1M rows, {name}", calls)
