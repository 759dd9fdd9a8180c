"""Small files of our own, each in a layout that people commit. The values were worked out on paper."""

import io
import json
import shlex
from pathlib import Path

import numpy as np
import pytest

WILD = Path(__file__).parent / "cases" / "wild"
RETRIEVAL = "qrels.json run.json --task retrieval"


def measured(report, arguments, expected):
    wanted = [word for name in expected if name != "n" for word in ("--measure", name)]
    found = report(*shlex.split(arguments), *wanted)
    return {name: found[name] for name in expected}


@pytest.mark.parametrize(
    ("folder", "arguments", "expected"),
    [
        ("npy_files", "y_true.npy y_pred.npy", {"f1": 0.8}),
        ("npz_file", "p.npz", {"f1": 0.8}),
        ("id_to_label_json", "gold.json pred.json", {"accuracy": 2 / 3}),
        ("json_columns_with_metadata", "p.json", {"f1": 2 / 3, "n": 4}),
        ("wrapped_rows_json", "p.json", {"accuracy": 2 / 3, "n": 3}),
        ("nested_field_rasa", "p.json --true intent --pred intent_prediction.name", {"accuracy": 0.5}),
        (
            "nested_field_batch",
            "gold.csv out.jsonl --id custom_id --pred response.body.choices.0.message.content",
            {"accuracy": 0.5},
        ),
        ("lm_eval_samples", "s.jsonl --pred filtered_resps", {"accuracy": 2 / 3}),
        ("bracket_cells", "p.csv", {"f1": 0.8}),
        ("tensor_cells", "p.csv", {"f1": 0.8}),
        ("unusual_column_names", "p.csv", {"f1": 2 / 3}),
        ("weka_unknown_truth", "w.csv --pred predicted --ignore 1:?", {"macro_f1": 11 / 15, "n": 4}),
        ("spacy_cats_mapping", "p.jsonl --task multilabel", {"macro_f1": 5 / 6}),
        ("sentence_per_line_tags", "gold.txt pred.txt --task entities", {"f1": 0.8}),
        ("sentence_per_line_equal_length", "gold.txt pred.txt --task entities", {"f1": 0.5}),
        ("span_type_key_entity", "p.json --task spans --pred predicted_entities", {"f1": 0.5}),
        ("retrieval_nested_json", RETRIEVAL, {"reciprocal_rank": 0.75}),
        ("retrieval_json_pairs", RETRIEVAL, {"reciprocal_rank": 0.75}),
        (
            "rag_row_per_query",
            "p.jsonl --task retrieval --true ground_truth --pred retrieved",
            {"precision@3": 0.5, "recall@3": 1},
        ),
        ("msmarco_run", "qrels.tsv run.tsv --task retrieval", {"reciprocal_rank": 0.75}),
        ("fasttext_predict_prob", "gold.txt prob.txt --no-header", {"macro_f1": 7 / 12}),
        ("fasttext_predict_prob", "gold.txt prob.txt", {"macro_f1": 7 / 12, "n": 5}),
        ("brat_folders", "gold system --task spans", {"f1": 2 / 3}),
    ],
)
def test_a_sample_is_read(report, monkeypatch, folder, arguments, expected):
    monkeypatch.chdir(WILD / folder)
    assert measured(report, arguments, expected) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("folder", "arguments", "advice", "expected"),
    [
        ("r_table_freq", "cm.csv", "--count Freq", {"f1": 0.4, "n": 100}),
        ("r_table_freq", "cm.csv", "--id none", {"f1": 0.5, "n": 4}),
        ("comma_labels_as_classes", "p.csv", "--task multilabel", {"macro_f1": 37 / 45}),
        ("comma_labels_as_classes", "p.csv", "--task labels", {"accuracy": 4 / 6}),
        ("brat_folders", "gold system", "--task spans", {"f1": 2 / 3}),
    ],
)
def test_a_sample_is_refused_with_advice(report, refusal, monkeypatch, folder, arguments, advice, expected):
    monkeypatch.chdir(WILD / folder)
    assert advice in refusal("report", *arguments.split())
    assert measured(report, f"{arguments} {advice}", expected) == pytest.approx(expected)


@pytest.mark.parametrize(
    "matrix",
    [
        (WILD / "square_confusion_csv" / "cm.csv").read_text(),
        "actual,cat,dog\ncat,8,2\ndog,4,6\n",
        "actual,cat,dog\ncat,0.8,0.2\ndog,0.4,0.6\n",
        ",Predicted cat,Predicted dog\nActual cat,8,2\nActual dog,4,6\n",
    ],
)
def test_a_confusion_matrix_is_named(report, refusal, write, matrix):
    message = refusal("report", write("cm.csv", matrix))
    assert "confusion matrix" in message
    assert "true,pred,count, and pass --count count" in message
    cells = write("cells.csv", "true,pred,count\n0,0,8\n0,1,2\n1,0,4\n1,1,6\n")
    assert report(cells, "--count", "count")["f1"] == pytest.approx(2 / 3)


# Every layout below holds these six examples, of which five are right.
TRUE, PRED = [1, 0, 1, 1, 0, 0], [1, 0, 0, 1, 0, 0]
PROB = [0.9, 0.2, 0.4, 0.7, 0.1, 0.3]
ROWS = [
    {"i": i, "t": t, "p": p, "s": s, "r": round(1 - s, 1), "T": ["no", "yes"][t], "P": ["no", "yes"][p]}
    for i, (t, p, s) in enumerate(zip(TRUE, PRED, PROB, strict=True))
]
MATRIX = np.array([[row["r"], row["s"]] for row in ROWS])


def text(line, header="", rows=ROWS):
    return header + "".join(line % row + "\n" for row in rows)


def array(line):
    return "[" + ",\n".join(line % row for row in ROWS) + "]"


def saved(save, *arrays, **named):
    save(stream := io.BytesIO(), *arrays, **named)
    return stream.getvalue()


GOLD = text("%(t)d", "label\n")
GOLD_BY_ID = text("%(i)d,%(t)d", "id,label\n", ROWS[::-1])

READ = {
    "rows with a file name and a confidence": (
        "p.json",
        {
            "p.json": array(
                '{"filename": "%(i)d.jpg", "true_label": "%(T)s", "pred_label": "%(P)s", "pred_prob": 0.9}'
            )
        },
    ),
    "a frame's JSON, dumped again as a string": (
        "g.csv p.json",
        {"g.csv": GOLD, "p.json": json.dumps(json.dumps({"target": dict(enumerate(PRED))}))},
    ),
    "index and prediction, as for GLUE": (
        "g.csv p.txt",
        {"g.csv": GOLD, "p.txt": text("%(i)d\t%(p)d", "index\tprediction\n")},
    ),
    "a probability column for each class": (
        "p.csv",
        {
            "p.csv": text(
                "s%(i)d,%(t)d,%(p)d,%(r)s,%(s)s",
                "sampleId,true_label,prediction,class_0_probability,class_1_probability\n",
            )
        },
    ),
    "tidymodels": (
        "p.csv",
        {"p.csv": text('"%(T)s","%(P)s",%(r)s,%(s)s', '"truth",".pred_class",".pred_no",".pred_yes"\n')},
    ),
    "an npz of predictions alone": (
        "g.csv p.npz",
        {"g.csv": GOLD, "p.npz": saved(np.savez, predictions=PRED)},
    ),
    "an npz of unnamed probabilities": ("g.csv p.npz", {"g.csv": GOLD, "p.npz": saved(np.savez, MATRIX)}),
    "an npz with a mask and notes": (
        "p.npz",
        {
            "p.npz": saved(
                np.savez, pred=PRED, true=TRUE, mask=np.ones((6, 2, 2)), meta=json.dumps({"run": 1})
            )
        },
    ),
    "JSON Lines named .json": (
        "g.csv submission.json",
        {"g.csv": GOLD_BY_ID, "submission.json": text('{"id": %(i)d, "prediction": %(p)d}')},
    ),
    "answers in a list in a list": (
        "s.jsonl --pred filtered_resps",
        {"s.jsonl": text('{"doc_id": %(i)d, "target": "%(T)s", "filtered_resps": [["%(P)s"]]}')},
    ),
}

ADVISED = {
    "an image name and a percentage, in another order": (
        "g.csv p.csv",
        {
            "g.csv": text("%(i)d.jpg,%(T)s", "Image,Label\n", ROWS[::-1]),
            "p.csv": text("%(i)d.jpg,%(P)s,99.5", "Image,Prediction,Confidence (%)\n"),
        },
        [("--id Image", "--id Image")],
    ),
    "each label as a number and as a name": (
        "p.csv",
        {"p.csv": text("%(t)d,%(T)s,%(p)d,%(P)s", "true_label,true_class,predicted_label,predicted_class\n")},
        [("--true", "--true true_class"), ("--pred", "--pred predicted_class")],
    ),
    "a row for each cell of a confusion matrix": (
        "p.json",
        {
            "p.json": json.dumps(
                [
                    {"count": n, "true_label": t, "pred_label": p}
                    for n, t, p in [(3, 0, 0), (1, 1, 0), (2, 1, 1)]
                ]
            )
        },
        [("--count count", "--count count")],
    ),
    "savetxt of labels": (
        "g.txt p.txt",
        {"g.txt": saved(np.savetxt, TRUE), "p.txt": saved(np.savetxt, PRED)},
        [("--no-header", "--no-header")],
    ),
    "savetxt of probabilities": (
        "g.txt p.txt",
        {"g.txt": saved(np.savetxt, TRUE, "%d"), "p.txt": saved(np.savetxt, MATRIX)},
        [("--no-header", "--no-header"), ("--score", "--score *")],
    ),
    "a name and the best classes, parted by spaces": (
        "g.txt p.txt --no-header",
        {"g.txt": text("val/%(i)d.jpg %(t)d", rows=ROWS[::-1]), "p.txt": text("val/%(i)d.jpg %(p)d 7 8")},
        [("--true", "--true 2"), ("--pred", "--pred 2"), ("--id 1", "--id 1")],
    ),
    "logits under the name Prediction": (
        "g.csv p.csv",
        {
            "g.csv": GOLD_BY_ID,
            "p.csv": "Id, Prediction \n" + "".join(f"{i}, {s * 5 - 2.25} \n" for i, s in enumerate(PROB)),
        },
        [("--score", "--score Prediction --logits")],
    ),
    "probabilities under the name label": (
        "g.csv p.csv",
        {"g.csv": GOLD_BY_ID, "p.csv": text("%(i)d,%(s)s", "id,label\n")},
        [("--score", "--score label")],
    ),
    "sentence, truth, prediction and probability without a header": (
        "p.tsv",
        {"p.tsv": text("Text %(i)d, at last.\t%(T)s\t%(P)s\t%(s)s")},
        [("--no-header", "--no-header"), ("--true", "--true 2"), ("--pred", "--pred 3")],
    ),
    "a label and the name of the run": (
        "g.csv p.tsv",
        {"g.csv": GOLD_BY_ID, "p.tsv": text("%(i)d\t%(p)d\tmine", "id\tclass_label\trun_id\n")},
        [("--pred", "--pred class_label")],
    ),
}

NAMED = {
    "Weka's text": (
        "\n=== Predictions on test data ===\n\n inst#     actual  predicted error prediction\n"
        "     1   1:yes  1:yes   0.9\n",
        "write CSV",
        (
            "--pred predicted",
            text("%(i)d,%(t)d:%(T)s,%(p)d:%(P)s,,0.9", "inst#,actual,predicted,error,prediction\n"),
        ),
    ),
    "an npz of Python objects": (
        saved(np.savez, y=np.array(TRUE, object), yhat=np.array(PRED, object)),
        "array.astype(str)",
        ("", saved(np.savez, y=np.array(TRUE, object).astype(str), yhat=np.array(PRED, object).astype(str))),
    ),
}


@pytest.mark.parametrize("layout", READ)
def test_a_layout_is_read(report, write, layout):
    arguments, files = READ[layout]
    for name, content in files.items():
        write(name, content)
    assert measured(report, arguments, {"accuracy", "n"}) == pytest.approx({"accuracy": 5 / 6, "n": 6})


@pytest.mark.parametrize("layout", ADVISED)
def test_a_layout_is_read_once_its_advice_is_followed(report, refusal, write, layout):
    arguments, files, steps = ADVISED[layout]
    for name, content in files.items():
        write(name, content)
    for advice, followed in steps:
        assert advice in refusal("report", *arguments.split())
        arguments += f" {followed}"
    assert measured(report, arguments, {"accuracy", "n"}) == pytest.approx({"accuracy": 5 / 6, "n": 6})


@pytest.mark.parametrize("layout", NAMED)
def test_a_layout_is_read_once_it_is_saved_as_advised(report, refusal, write, layout):
    content, advice, (arguments, resaved) = NAMED[layout]
    assert advice in refusal("report", write("old", content))
    assert measured(report, f"{write('new', resaved)} {arguments}", {"accuracy"}) == {"accuracy": 5 / 6}


def test_libsvm_probabilities_are_named(report, refusal, write):
    gold, old = write("g.txt", text("%(t)d")), write("old", text("%(p)d %(s)s %(r)s", "labels 1 0\n"))
    assert "without -b 1" in refusal("report", gold, old, "--no-header")
    assert report(gold, write("new", text("%(p)d")), "--no-header")["f1"] == pytest.approx(0.8)
