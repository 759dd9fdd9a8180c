"""Feeds damaged input to our parsers, which must score it or raise InputError.

python -m studies.fuzz [SECONDS] [SEED]
"""

import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import fmeasure as fm
from fmeasure.measures.requirement import Requirement

PIECES = [
    *" \t\n\r,;|\"'[]{}():#*@.-+_=<>%\\\0\ufeff\u0301\u00a0\u0663",
    *[
        "O",
        "B-",
        "I-",
        "E-",
        "S-",
        "-DOCSTART-",
        "nan",
        "inf",
        "1e999",
        "-100",
        "9" * 30,
        "None",
        "null",
        "\n\n",
    ],
]
CONLL = "-DOCSTART- O O\n\nAda B-PER B-PER\nKing I-PER O\nin O O\nRio S-LOC I-LOC\n\nHi O O\n"
QRELS, RUN = "1 0 a 1\n1 0 b 0\n2 0 c 2\n", "1 Q0 a 1 2.5 x\n1 Q0 b 2 1e-3 x\n2 Q0 c 1 -4 x\n"
CELLS = {
    "multilabel": ["['a', 'b']", '["a"]', "a;b"],
    "entities": ["['B-X', 'O']", '["O", "I-X"]'],
    "spans": ["[(0, 2, 'X')]", '[{"start": 1, "end": 3, "label": "X"}]'],
    "sets": ["{'a': [1, None]}", '[["s", "r", "o"]]'],
}


def damaged(text, rng):
    for _ in range(rng.choice([0, 1, 1, 2, 5])):
        start = rng.randrange(len(text) + 1)
        stop = start + rng.choice([0, 0, 1, 3, 10])
        text = text[:start] + rng.choice([*PIECES, "", text[start:stop] * 3]) + text[stop:]
    return text


def written(folder, name, text):
    path = Path(folder, name)
    path.write_text(text, encoding="utf-8", newline="")
    return path


def measures(rng, folder):
    report = fm.evaluate([0, 1, 1], y_score=[0.2, 0.4, 0.9])
    return report[
        damaged(rng.choice(["macro_f0.5", "recall[1]", "roc_auc@0.1", "ece@5", "f2_of_macro"]), rng)
    ].low


def requirements(rng, folder):
    texts = ["recall[*].low >= 0.9", "f1.change.high<-1e-2", "fp<=3%"]
    return str(fm.check(fm.evaluate([0, 1], [1, 1]), [Requirement.parse(damaged(rng.choice(texts), rng))]))


def tags(rng, folder):
    columns = [
        [[damaged(rng.choice(["O", "B-X", "I-X", "L-Y", "U-X"]), rng) for _ in range(2)]] for _ in range(2)
    ]
    task = fm.Entities(
        rng.choice([None, "IOB2", "BILOU", "IO"]), rng.choice(["conlleval", "discard", "error"])
    )
    return str(fm.evaluate(*columns, task=task))


def conll(rng, folder):
    paths = [written(folder, f"{place}.conll", damaged(CONLL, rng)) for place in range(rng.choice([1, 2]))]
    return str(fm.errors(data=fm.Files(*paths), task="entities"))


def trec(rng, folder):
    paths = written(folder, "qrels", damaged(QRELS, rng)), written(folder, "run", damaged(RUN, rng))
    return fm.evaluate(data=fm.Files(*paths), task="retrieval")["ndcg"].value


def list_cells(rng, folder):
    task = rng.choice(list(CELLS))
    cells = ['"' + damaged(rng.choice(CELLS[task]), rng).replace('"', '""') + '"' for _ in range(4)]
    path = written(folder, "cells.csv", "y_true,y_pred\n{},{}\n{},{}\n".format(*cells))
    return fm.evaluate(data=path, task=task)["micro_f1"].value


PARSERS = [measures, requirements, tags, conll, trec, list_cells]


def fuzz(seconds=600.0, seed=0):
    """Gives each parser the same time, and returns how often each fault occurred."""
    faults = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for parser in PARSERS:
            end, runs, refused = time.monotonic() + seconds / len(PARSERS), 0, 0
            while time.monotonic() < end:
                runs += 1
                try:
                    parser(random.Random(f"{seed} {runs}"), folder)
                except fm.InputError:
                    refused += 1
                except Exception as error:
                    place = traceback.extract_tb(error.__traceback__)[-1]
                    faults[key := (parser.__name__, place.filename, place.lineno)] += 1
                    if faults[key] == 1:
                        print(f"{parser.__name__}, input {runs}:", traceback.format_exc(-3))
            print(f"{parser.__name__}: {runs:,} inputs, {refused:,} refused")
    return faults


if __name__ == "__main__":
    found = fuzz(*map(float, sys.argv[1:]))
    print(f"{found.total()} faults")
    sys.exit(bool(found))
