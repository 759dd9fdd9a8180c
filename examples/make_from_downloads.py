"""Write the example files that come from public data sets which no library ships.

Download the files that docs/example-data.md lists into one folder, and pass that folder as the argument.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from make_predictions import FOLDS, LOGISTIC, write
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_predict

HERE = Path(__file__).parent
READERS = {
    "match_lstm": "Match-LSTM with Ans-Ptr (Boundary+Ensemble) (Singapore Management University).json",
    "bert": "BERT (ensemble) (Google AI Language).json",
}


def bank(folder):
    clients = pd.read_csv(folder / "bank.csv", sep=";")
    # A call's duration is not known before the call.
    features = pd.get_dummies(clients.drop(columns=["y", "duration"]))
    score = cross_val_predict(LOGISTIC, features, clients["y"], cv=FOLDS, method="predict_proba")[:, 1]
    shown = clients[["age", "job", "housing", "contact", "poutcome"]].rename(
        columns={"poutcome": "last_campaign"}
    )
    write("bank.csv", {"id": clients.index, "label": clients["y"], "score": score.round(4), **shown})


def wnut(folder):
    sources = ["emerging.test.annotated", "spinningbytes.txt", "uh_ritual"]
    columns = [(folder / name).read_text("utf-8").strip().split("\n") for name in sources]
    lines = ["token gold spinningbytes uh_ritual"]
    for gold, *systems in zip(*columns, strict=True):
        lines.append(" ".join(gold.split() + [tag for line in systems for tag in line.split()[1:]]))
    (HERE / "wnut17.conll").write_text("\n".join(lines) + "\n", "utf-8")


def xquad(folder):
    """Returns the passages by id, and a row for every third question."""
    passages, questions = {}, []
    for article in json.loads((folder / "xquad.en.json").read_text("utf-8"))["data"]:
        for number, paragraph in enumerate(article["paragraphs"]):
            name = f"{article['title']}/{number}"
            passages[name] = paragraph["context"]
            questions += [
                (qa["id"], name, qa["question"], qa["answers"][0]["text"]) for qa in paragraph["qas"]
            ]
    return passages, pd.DataFrame(questions[::3], columns=["id", "passage", "question", "answer"])


def answers(folder):
    _, questions = xquad(folder)
    for name, file in READERS.items():
        questions[name] = questions["id"].map(json.loads((folder / file).read_text("utf-8")))
    write("answers.csv", dict(questions))


def retrieval_log(folder):
    passages, questions = xquad(folder)
    names, log = list(passages), questions[["question", "passage"]].rename(columns={"passage": "gold_id"})
    log.insert(0, "query_id", range(len(log)))
    retrievers = {
        "words": TfidfVectorizer(),
        "ngrams": TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True),
    }
    for name, vectorizer in retrievers.items():
        index = vectorizer.fit_transform(passages.values())
        similarity = (vectorizer.transform(log["question"]) @ index.T).toarray()
        log[name] = [[names[i] for i in np.argsort(-row, kind="stable")[:5]] for row in similarity]
    lines = [json.dumps(record, ensure_ascii=False) + "\n" for record in log.to_dict("records")]
    (HERE / "rag_log.jsonl").write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    for make in (bank, wnut, answers, retrieval_log):
        make(Path(sys.argv[1]))
