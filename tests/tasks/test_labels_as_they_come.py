"""Ids, free text, pipeline output and arrays of any shape score as their plain labels do."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics

import fmeasure as fm
from fmeasure.cli.main import run

rng = np.random.default_rng(0)
NAMES = ["neutral", "bad", "good"]
IDS, CHANCES = rng.integers(3, size=60), rng.dirichlet(np.ones(3), 60)
GUESSES = CHANCES.argmax(axis=1)
RECALLS = dict(zip(NAMES, metrics.recall_score(IDS, GUESSES, average=None), strict=True))


def recalls(report):
    return pytest.approx({name: report[f"recall[{name}]"].value for name in NAMES})


def in_batches(truth, *outputs, keep_scores=True, **options):
    total = fm.Accumulator(keep_scores=keep_scores, **options)
    for start in range(0, len(truth), 2):
        total.update(*(None if one is None else one[start : start + 2] for one in (truth, *outputs)))
    return total.report()


def written(folder, **columns):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    (folder / "p.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder / "p.jsonl"


@pytest.mark.parametrize("guesses", [GUESSES, [NAMES[n] for n in GUESSES], [f"LABEL_{n}" for n in GUESSES]])
def test_ids_are_named_on_every_route(guesses, tmp_path):
    path = written(tmp_path, label=IDS.tolist(), pred=np.asarray(guesses).tolist())
    for report in (
        fm.evaluate(IDS, guesses, id2label=NAMES),
        fm.evaluate(data=path, id2label=dict(enumerate(NAMES))),
        in_batches(IDS, guesses, id2label=NAMES),
    ):
        assert (report.classes, recalls(report)) == (tuple(NAMES), RECALLS)


@pytest.mark.parametrize("labels", [None, sorted(NAMES), [2, 0, 1]])
def test_score_columns_follow_the_ids_whatever_the_order_of_labels(labels):
    named = pd.DataFrame(CHANCES, columns=["p_0", "p_1", "p_2"]).iloc[:, ::-1]
    for scores in (CHANCES, named):
        assert recalls(fm.evaluate(IDS, y_score=scores, id2label=NAMES, labels=labels)) == RECALLS
    assert (
        recalls(in_batches(IDS, None, CHANCES, id2label=NAMES, labels=labels, keep_scores=False)) == RECALLS
    )


def test_id_1_stays_positive_and_names_may_be_digits():
    report = fm.evaluate([0, 1, 1], y_score=[0.1, 0.9, 0.2], id2label=["spam", "ham"])
    assert (report["recall"].value, report["recall[ham]"].value) == (0.5, 0.5)
    assert fm.evaluate([0, 1, 1], [0, 1, 0], id2label=["spam", "ham"], pos_label=0)["recall"] == 1
    stars = fm.evaluate(IDS, y_score=CHANCES, id2label=["1", "2", "3"])
    assert stars["recall[3]"] == pytest.approx(RECALLS["good"])
    with pytest.raises(fm.InputError, match="named after"):
        fm.evaluate("y", y_score="p_0", data={"y": [0, 1], "p_0": [0.9, 0.1]}, id2label=["ham", "spam"])


@pytest.mark.parametrize(
    "rename", [{"N": 0, "P": 1}, {"N": "no", "P": "yes"}, {0: "N", 1: "P"}, {"no": "N", "yes": "P"}]
)
def test_rename_beside_id2label_takes_ids_or_names(rename, tmp_path):
    total = fm.Accumulator(id2label=["no", "yes"], rename=rename)
    total.update([0, 1, 1], ["N", "P", "N"])
    total.save(tmp_path / "total.npz")
    assert fm.Accumulator.load(tmp_path / "total.npz").report()["recall"] == 0.5


def test_ids_without_a_name_are_refused_until_ignored():
    with pytest.raises(fm.InputError, match=r"row 2: y_true holds -1.*\n.*ignore=-1"):
        fm.evaluate([0, 1, -1], [0, 1, 1], id2label=["a", "b"])
    assert fm.evaluate([0, 1, -1], [0, 1, 1], id2label=["a", "b"], ignore=-1)["f1"] == 1
    for void in (0, "void"):
        report = fm.evaluate([0, 1, 2, 2], [1, 1, 2, 0], id2label=["void", "a", "b"], ignore=void)
        assert (report.rows, report["macro_recall"].value) == (3, 0.75)
    with pytest.raises(fm.InputError, match='2 ids "crane"'):
        fm.evaluate([0, 1], [1, 0], id2label=["crane", "crane"])


def test_id2label_on_the_command_line(tmp_path, capsys):
    path = written(tmp_path, label=IDS.tolist(), pred=GUESSES.tolist())
    (tmp_path / "config.json").write_text(json.dumps({"id2label": dict(enumerate(NAMES))}))
    pairs = [f"--id2label={n}={name}" for n, name in enumerate(NAMES)]
    for options in (pairs, ["--id2label", str(tmp_path / "config.json")]):
        assert run(["report", str(path), "--format", "json", *options]) == 0
        found = json.loads(capsys.readouterr().out)["measures"]
        assert found["recall[bad]"]["value"] == pytest.approx(RECALLS["bad"])


def test_id2label_names_multilabel_columns_and_never_flattens_them():
    truth = rng.random((60, 3)) < 0.5
    expected = dict(zip(NAMES, metrics.recall_score(truth, CHANCES >= 0.5, average=None), strict=True))
    assert recalls(fm.evaluate(truth, y_score=CHANCES, id2label=NAMES)) == expected
    assert recalls(fm.evaluate(truth, CHANCES >= 0.5, id2label=NAMES)) == expected
    with pytest.raises(fm.InputError, match="shape"):
        fm.Accumulator(id2label=NAMES).update(truth, truth)


@pytest.mark.parametrize(
    ("classes", "answer", "meant"),
    [
        (["bug", "ask"], 'It is a "Bug", a bug.', "bug"),
        (["bug", "ask"], "bug or ask", None),
        (["bug", "ask"], "debugging this task", None),
        (["spam", "not spam"], "This is not spam.", "not spam"),
        (["toxic", "clean"], "non-toxic", None),
        (["card_arrival", "card"], "**Card arrival**", "card_arrival"),
        (["C", "C++"], "I would say C++.", "C++"),
        (["A", "B"], "B is a fine choice", "B"),
        (["A", "B"], "b.", "B"),
        ([1, 2], "The answer is 2.", 2),
        ([1, 2], "1.5, or -2, or 12", None),
        ([-1, 1], "It is -1", -1),
        ([True, False], "That is false!", False),
        (["正面", "负面"], "这是负面的", "负面"),
    ],
)
def test_find_takes_the_one_class_that_an_answer_names(classes, answer, meant):
    for labels in (None, classes):
        report = fm.evaluate(classes, [answer, answer], normalize="find", labels=labels)
        assert [report[f"tp[{label}]"].value for label in classes] == [label == meant for label in classes]
        assert report["accuracy"] == (0 if meant is None else 0.5)


@pytest.mark.parametrize("missing", ["error", "miss", "drop"])
@pytest.mark.parametrize(
    "normalize", ["loose", "find", lambda text: None if "?" in text else text.strip(' ".').lower()]
)
@pytest.mark.parametrize("classes", [("no", "yes"), (0, 1)])
def test_an_answer_that_means_no_class_is_a_miss_on_every_route(classes, normalize, missing, tmp_path):
    no, yes = classes
    truth, answers = [yes, yes, yes, no], [f"{yes}.".title(), f'"{yes}"', "who knows?", f" {no}"]
    options = {"normalize": normalize, "missing": missing, "labels": classes, "pos_label": yes}
    for report in (
        fm.evaluate(truth, answers, **options),
        fm.evaluate(data=written(tmp_path, label=truth, pred=answers), **options),
        in_batches(truth, answers, **options),
    ):
        assert (report["recall"].value, report["precision"].value, report.rows) == (2 / 3, 1, 4)
        assert "miss" in " ".join(report.notes)


def test_normalize_without_labels_and_with_rename():
    assert fm.evaluate(["Bug", "Ask"], ["bug.", "'ASK'"], normalize="loose")["f1[Bug]"] == 1
    for normalize in ("loose", "find"):
        report = fm.evaluate(
            [1, 1, 0], ["Yes.", "eh", "No!"], normalize=normalize, rename={"yes": 1, "no": 0}
        )
        assert (report["recall"].value, report["accuracy"].value) == (0.5, 2 / 3)
    assert fm.errors(["a", "b"], ["a", "a or b"], normalize="find")["answer"] == ["a or b"]
    with pytest.raises(fm.InputError, match="Name them with labels"):
        in_batches(["a", "b"], ["a", "b"], normalize="find")


def ranked(names, chances, top_k):
    rows = [[{"label": n, "score": p} for n, p in zip(names, row, strict=True)] for row in chances.tolist()]
    rows = [sorted(row, key=lambda entry: -entry["score"]) for row in rows]
    if top_k == "zero-shot":
        return [
            {"sequence": "", "labels": [e["label"] for e in r], "scores": [e["score"] for e in r]}
            for r in rows
        ]
    return [row[0] if top_k == "default" else row[:top_k] for row in rows]


@pytest.mark.parametrize("top_k", ["default", 1, 2, None, "zero-shot"])
@pytest.mark.parametrize("large", [False, True])
def test_pipeline_output_on_every_route(top_k, large, tmp_path, monkeypatch):
    if large:
        monkeypatch.setattr("fmeasure.tables.file_source.MAX_CLASSES", 10)
    truth, output = [NAMES[n] for n in IDS], ranked(NAMES, CHANCES, top_k)
    columns = {"label": truth, "pred": output}
    pd.DataFrame(columns).to_csv(tmp_path / "p.csv", index=False)
    pl.DataFrame(columns).write_parquet(tmp_path / "p.parquet")
    tables = [columns, pl.DataFrame(columns), pa.table(columns), pl.LazyFrame(columns)]
    tables += [written(tmp_path, **columns), tmp_path / "p.csv", tmp_path / "p.parquet"]
    reports = [fm.evaluate(truth, output), fm.evaluate(truth, y_score=output), in_batches(truth, output)]
    for report in (*reports, *(fm.evaluate(data=table) for table in tables)):
        assert recalls(report) == RECALLS
        if top_k in (None, "zero-shot"):
            assert report["log_loss"] == pytest.approx(metrics.log_loss(IDS, CHANCES))


@pytest.mark.parametrize("top_k", ["default", 1, None])
def test_a_binary_pipeline_has_scores_of_the_positive_class(top_k, tmp_path):
    truth, chance = IDS % 2, CHANCES[:, 0]
    output = ranked(["NEGATIVE", "POSITIVE"], np.column_stack([1 - chance, chance]), top_k)
    for options in ({"id2label": ["negative", "positive"]}, {"rename": {"NEGATIVE": 0, "POSITIVE": 1}}):
        assert fm.evaluate(truth, output, **options)["roc_auc"] == pytest.approx(
            metrics.roc_auc_score(truth, chance)
        )
        expected = pytest.approx(metrics.f1_score(truth, chance >= 0.2))
        assert fm.evaluate(truth, output, threshold=0.2, **options)["f1"] == expected
        assert in_batches(truth, output, threshold=0.2, **options)["f1"] == expected
        for data in (written(tmp_path, label=truth.tolist(), pred=output), {"label": truth, "pred": output}):
            for named in (None, "pred"):
                assert fm.evaluate(data=data, y_score=named, threshold=0.2, **options)["f1"] == expected
        best = max(metrics.f1_score(truth, chance >= cut) for cut in chance)
        assert fm.choose_threshold(truth, output, **options).tuned["f1"] == pytest.approx(best)
    point = fm.choose_threshold(truth, output, id2label=["negative", "positive"])
    assert metrics.f1_score(truth, point.apply(output)) == pytest.approx(best)
    with pytest.raises(fm.InputError, match="rename"):
        fm.evaluate(truth, output)


def test_pipeline_output_with_gaps_with_one_output_and_for_several_labels():
    output = [{"label": "b", "score": 0.9}, None, {"label": "a", "score": 0.8}]
    found = [
        fm.evaluate(list("bba"), output, pos_label="b", missing=way)["recall"] for way in ("miss", "drop")
    ]
    assert found == [0.5, 1]
    with pytest.raises(fm.InputError, match="more than two classes"):
        fm.evaluate(["a", "b"], [{"label": "a", "score": 0.4}] * 2, pos_label="b", threshold=0.5)
    with pytest.raises(fm.InputError, match="Pass only the scores"):
        fm.evaluate(IDS % 2, ranked(["LABEL_0"], CHANCES[:, :1], "default"), id2label=["no", "yes"])
    flags = rng.random((60, 3)) < 0.5
    sets = [[name for name, on in zip(NAMES, row, strict=True) if on] for row in flags]
    report = fm.evaluate(sets, y_score=ranked(NAMES, CHANCES, None))
    assert report["macro_f1"] == pytest.approx(metrics.f1_score(flags, CHANCES >= 0.5, average="macro"))


@pytest.mark.parametrize("key", ["entity", "entity_group"])
def test_spans_typed_as_pipelines_type_them(key):
    def city(kind):
        return [{"start": 0, "end": 4, key: kind, "value": "Oslo"}]

    assert fm.evaluate([city("city")] * 2, [city("city"), city("name")], task="spans")["f1"] == 0.5


MASKS, PIXEL_CHANCES = IDS.reshape(6, 2, 5), CHANCES.reshape(6, 2, 5, 3)


@pytest.mark.parametrize(
    ("y_pred", "y_score"),
    [
        (GUESSES.reshape(6, 2, 5), None),
        (GUESSES.reshape(6, 1, 2, 5), None),
        (list(GUESSES.reshape(6, 2, 5)), None),
        (GUESSES.reshape(6, 2, 5).tolist(), None),
        (None, PIXEL_CHANCES),
        (None, np.moveaxis(PIXEL_CHANCES, 3, 1)),
        (None, list(PIXEL_CHANCES)),
    ],
)
def test_masks_equal_their_pixels_clustered_by_image(y_pred, y_score):
    flat = fm.evaluate(IDS, GUESSES, cluster=np.arange(60) // 10, id2label=NAMES)
    for report in (
        fm.evaluate(MASKS, y_pred, y_score=y_score, task="labels", id2label=NAMES),
        in_batches(MASKS, y_pred, y_score, task="labels", id2label=NAMES),
    ):
        assert recalls(report) == RECALLS
        assert report.heading["clusters"] == 6
        assert report["macro_f1"].to_dict() == pytest.approx(flat["macro_f1"].to_dict())


def test_masks_with_ignored_pixels_weights_groups_and_ids():
    truth, guesses, weight = np.where(MASKS == 0, 255, MASKS), GUESSES.reshape(MASKS.shape), np.arange(1.0, 7)
    report = fm.evaluate(truth, guesses, task="labels", ignore=255, sample_weight=weight, by=list("aaabbb"))
    kept = (IDS != 0) & (np.arange(60) >= 30)
    expected = metrics.accuracy_score(IDS[kept], GUESSES[kept], sample_weight=weight.repeat(10)[kept])
    assert report.groups["b"]["accuracy"] == pytest.approx(expected)
    total = fm.Accumulator(task="labels")
    for rows in (slice(4), slice(2, 6)):
        total.update(MASKS[rows], guesses[rows], ids=np.arange(6)[rows])
    assert total.report()["accuracy"] == pytest.approx(np.mean(IDS == GUESSES))
    found = fm.errors(MASKS, guesses, task="labels")
    places = [
        f"{image}, {position}" for image, position in zip(found["example"], found["position"], strict=True)
    ]
    assert places == [", ".join(map(str, place)) for place in np.argwhere(guesses != MASKS)]


def test_tags_token_by_token_on_every_route(tmp_path):
    truth, tags = [["DET", "NOUN", "NOUN"], [], ["VERB"]], [["DET", "NOUN", "VERB"], [], ["VERB"]]
    columns = {"label": truth, "pred": tags}
    pd.DataFrame(columns).to_csv(tmp_path / "p.csv", index=False)
    files = written(tmp_path, **columns), tmp_path / "p.csv"
    for data in (columns, pl.DataFrame(columns), pl.LazyFrame(columns), *files):
        assert fm.evaluate(data=data, task="labels")["accuracy"] == 0.75
    assert (
        fm.evaluate([[0, 1, -100], [1, -100, -100]], [[0, 0, 1], [1, 0, 0]], task="labels")["recall"] == 0.5
    )
    as_text = pd.read_csv(tmp_path / "p.csv")
    assert fm.evaluate(data=as_text, task="labels", labels=["DET", "NOUN", "VERB"])["accuracy"] == 0.75
    with pytest.raises(fm.InputError, match="in the same order"):
        fm.evaluate(pd.DataFrame({"a": [1], "b": [2]}), pd.DataFrame({"b": [2], "a": [1]}), task="labels")
    with pytest.raises(fm.InputError, match=r"row 1: y_pred has shape \(2,\), but the truth \(1,\)"):
        fm.evaluate([["a", "b"], ["a"]], [["a", "b"], ["a", "b"]], task="labels")
    with pytest.raises(fm.InputError, match="row 1, position 0: y_pred is empty"):
        fm.evaluate([["a", "b"], ["a"]], [["a", "b"], [None]], task="labels")


@pytest.mark.parametrize(
    ("truth", "scores", "options", "message"),
    [
        (np.eye(3)[IDS], CHANCES, {"task": "labels"}, "one-hot"),
        (MASKS, PIXEL_CHANCES, {}, "task="),
        (IDS[:54].reshape(6, 3, 3), rng.random((6, 3, 3, 3)), {"task": "labels"}, "first or last"),
        (MASKS, PIXEL_CHANCES.transpose(0, 2, 1, 3), {"task": "labels"}, "those of the truth"),
    ],
)
def test_shapes_with_two_readings_are_refused(truth, scores, options, message):
    with pytest.raises(fm.InputError, match=message):
        fm.evaluate(truth, y_score=scores, **options)


@pytest.mark.parametrize("truth", [[["a", "b"], ["c"], []], [[0, 1], [2], []]])
def test_id2label_names_a_pipelines_labels_in_multilabel_lists(truth):
    report = fm.evaluate(truth, [["LABEL_0"], ["LABEL_2"], ["a"]], task="multilabel", id2label=list("abc"))
    assert [report[f"micro_{count}"].value for count in ("tp", "fp", "fn")] == [2, 1, 1]
