import numpy as np
import pytest
from seqeval import metrics as seqeval
from sklearn import metrics

import fmeasure as fm
from fmeasure.integrations.transformers import compute_metrics
from tests.accumulator.batching import assert_same

rng = np.random.default_rng(0)
TRUTH, LOGITS = rng.integers(3, size=40), rng.normal(size=(40, 3)).astype(np.float32)
NAMES = {0: "neutral", 1: "bad", 2: "good"}
TAGS = ["O", "B-PER", "I-PER"]
TOKENS = np.where(rng.random((8, 5)) < 0.2, -100, TRUTH.reshape(8, 5))


@pytest.mark.parametrize("id2label", [None, NAMES, {str(key): name for key, name in NAMES.items()}])
@pytest.mark.parametrize("output", [LOGITS, (LOGITS, np.zeros((40, 7))), LOGITS.argmax(axis=1)])
def test_sequences(id2label, output):
    predicted = LOGITS.argmax(axis=1)
    three = metrics.precision_recall_fscore_support(TRUTH, predicted, average="macro")[:3]
    expected = dict(zip(["macro_precision", "macro_recall", "macro_f1"], three, strict=True))
    found = compute_metrics(id2label=id2label)((output, TRUTH))
    assert found == pytest.approx(expected | {"accuracy": np.mean(predicted == TRUTH)})


def test_measures_of_scores_and_of_named_classes():
    found = compute_metrics(["recall[*]", "roc_auc[good]"], id2label=NAMES, logits=False)((LOGITS, TRUTH))
    recalls = metrics.recall_score(TRUTH, LOGITS.argmax(axis=1), average=None)
    expected = {f"recall[{name}]": recalls[key] for key, name in NAMES.items()}
    assert found == pytest.approx(
        expected | {"roc_auc[good]": metrics.roc_auc_score(TRUTH == 2, LOGITS[:, 2])}
    )


def test_one_output_and_several_labels():
    found = compute_metrics("f1", id2label={0: "LABEL_0"}, logits=True)(
        (LOGITS[:, :1], (TRUTH % 2).astype(float))
    )
    assert found == pytest.approx({"f1": metrics.f1_score(TRUTH % 2, LOGITS[:, 0] >= 0)})
    flags = (LOGITS[::-1] > 0).astype(np.float32)
    found = compute_metrics("f1[bad]", id2label=NAMES)((LOGITS, flags))
    assert found == pytest.approx({"f1[bad]": metrics.f1_score(flags[:, 1], LOGITS[:, 1] >= 0)})


def _tags(ids, truth, names):
    return [[names[tag] for tag in row[real != -100]] for row, real in zip(ids, truth, strict=True)]


@pytest.mark.parametrize("output", [LOGITS.reshape(8, 5, 3), LOGITS.argmax(axis=1).reshape(8, 5)])
def test_tokens_as_entities_and_by_themselves(output):
    ids, real = LOGITS.argmax(axis=1).reshape(8, 5), TOKENS != -100
    expected = seqeval.f1_score(_tags(TOKENS, TOKENS, TAGS), _tags(ids, TOKENS, TAGS))
    assert compute_metrics(id2label=TAGS)((output, TOKENS))["f1"] == pytest.approx(expected)
    found = compute_metrics(id2label=NAMES, task="labels")((output, TOKENS))
    assert found["macro_f1"] == pytest.approx(metrics.f1_score(TOKENS[real], ids[real], average="macro"))


def test_each_evaluation_starts_afresh_even_after_a_failure():
    compute = compute_metrics("accuracy", id2label=NAMES)
    compute((LOGITS[:9], TRUTH[:9]), compute_result=False)
    with pytest.raises(fm.InputError, match="holds -100"):
        compute((LOGITS[:1], np.array([-100])), compute_result=False)
    expected = pytest.approx({"accuracy": np.mean(LOGITS.argmax(axis=1) == TRUTH)})
    for _ in range(2):
        assert compute((LOGITS[:25], TRUTH[:25]), compute_result=False) == {}
        assert compute((LOGITS[25:], TRUTH[25:]), compute_result=True) == expected
    assert compute(([LOGITS[:25], LOGITS[25:]], [TRUTH[:25], TRUTH[25:]])) == expected
    assert compute.report.rows == 40


CHANCES, FLAGS = 1 / (1 + np.exp(-LOGITS)), (LOGITS + LOGITS[::-1] > 0).astype(np.float32)


def _in_batches(compute, output, truth):
    return [compute((output[n : n + 1], truth[n : n + 1]), compute_result=n == 39) for n in range(40)][-1]


@pytest.mark.parametrize("how", [lambda compute, *given: compute(given), _in_batches])
def test_outputs_that_may_not_be_logits_are_refused_until_the_user_says(how):
    regressed = 1.4 * CHANCES[:, :1] - 0.2
    for output, truth, measure in ((CHANCES, FLAGS, "micro_f1"), (regressed, FLAGS[:, 0], "f1")):
        for threshold in (None, 0.5):
            with pytest.raises(fm.InputError, match="may not be logits"):
                how(compute_metrics(measure, threshold=threshold), output, truth)
        expected = metrics.f1_score(truth.ravel(), output.ravel() >= 0.5)
        assert how(compute_metrics(measure, logits=False, threshold=0.5), output, truth) == pytest.approx(
            {measure: expected}
        )
    expected = pytest.approx({"micro_f1": metrics.f1_score(FLAGS, LOGITS >= 0, average="micro")})
    assert how(compute_metrics("micro_f1", logits=False), CHANCES, FLAGS) == expected
    # The first rows of real logits may lie from 0 to 1 by chance.
    order = np.argsort(~((LOGITS >= 0) & (LOGITS <= 1)).all(axis=1))
    assert how(compute_metrics("micro_f1"), LOGITS[order], FLAGS[order]) == expected
    # The logits of a model that has hardly been trained are small.
    small = LOGITS[:, :1] / 10
    with pytest.raises(fm.InputError, match="may not be logits"):
        how(compute_metrics(threshold=0.5), small, FLAGS[:, 0])
    found = how(compute_metrics("f1", logits=True, threshold=0.5), small, FLAGS[:, 0])
    assert found["f1"] == pytest.approx(metrics.f1_score(FLAGS[:, 0], small[:, 0] >= 0))


def test_the_default_names_of_a_binary_model_make_class_1_positive():
    given = LOGITS[:, :2], TRUTH % 2
    found = compute_metrics(id2label={0: "LABEL_0", 1: "LABEL_1"})(given)
    assert found["f1"] == pytest.approx(metrics.f1_score(TRUTH % 2, LOGITS[:, :2].argmax(axis=1)))
    assert "f1" not in compute_metrics(id2label=["toxic", "clean"])(given)


def test_an_interrupted_evaluation_leaves_no_rows_behind():
    compute = compute_metrics("accuracy")

    def evaluation_loop(batches):
        for n in range(batches):
            compute((LOGITS[10 * n : 10 * n + 10], TRUTH[10 * n : 10 * n + 10]), compute_result=n == 3)

    evaluation_loop(2)
    evaluation_loop(4)
    assert compute.report.rows == 40


@pytest.mark.parametrize("dtype", [bool, int, np.float32])
@pytest.mark.parametrize("id2label", [None, NAMES])
def test_multilabel_decisions_in_a_mapping(id2label, dtype):
    found = compute_metrics(id2label=id2label)(({"loss": 0.3, "logits": (LOGITS > 0).astype(dtype)}, FLAGS))
    assert found["macro_f1"] == pytest.approx(metrics.f1_score(FLAGS, LOGITS > 0, average="macro"))


def test_a_scheme_implies_entities_and_an_absent_class_is_undefined():
    ids = LOGITS.argmax(axis=1).reshape(8, 5)
    found = compute_metrics(id2label=["O", "PER", "LOC"], scheme="IO")((ids, TOKENS))
    tags = ["O", "I-PER", "I-LOC"]
    assert found["f1"] == pytest.approx(
        seqeval.f1_score(_tags(TOKENS, TOKENS, tags), _tags(ids, TOKENS, tags))
    )
    assert np.isnan(compute_metrics("f1[LOC]", id2label=[*TAGS, "B-LOC"])((ids, TOKENS))["f1[LOC]"])
    assert np.isnan(compute_metrics("f1[good]", id2label=NAMES)((TRUTH % 2, TRUTH % 2))["f1[good]"])


# The last sentence's tags are wrong on purpose, so that the model is not perfect.
SENTENCES = [
    ("Marta Okonkwo flew from Lisbon to New York", "B-PER I-PER O O B-LOC O B-LOC I-LOC"),
    ("Nothing happened", "O O"),
    ("The Red Cross hired a Norwegian doctor", "O B-ORG I-ORG O O B-MISC O"),
    ("Siemens opened a plant near Krakow last spring", "B-ORG O O O O B-LOC O O"),
    ("Paris met Jordan in Georgia", "B-ORG B-PER B-MISC O B-LOC"),
]


def _evaluated(model, rows, compute, folder, *, collator=None, **arguments):
    from transformers import Trainer, TrainingArguments

    arguments = TrainingArguments(
        folder, per_device_eval_batch_size=2, report_to=[], use_cpu=True, **arguments
    )
    return Trainer(model, arguments, data_collator=collator, compute_metrics=compute).predict(rows)


@pytest.mark.integration
def test_a_real_tagger_through_a_trainer(tmp_path):
    from transformers import (
        AutoModelForTokenClassification,
        AutoTokenizer,
        DataCollatorForTokenClassification,
    )

    tokenizer = AutoTokenizer.from_pretrained("dslim/bert-base-NER")
    model = AutoModelForTokenClassification.from_pretrained("dslim/bert-base-NER")
    rows, truth = [], [tags.split() for _, tags in SENTENCES]
    for (text, _), tags in zip(SENTENCES, truth, strict=True):
        pieces = tokenizer(text.split(), is_split_into_words=True)
        words = pieces.word_ids()
        starts = [
            word is not None and word != before for word, before in zip(words, [None, *words], strict=False)
        ]
        labels = [
            model.config.label2id[tags[w]] if start else -100 for w, start in zip(words, starts, strict=True)
        ]
        rows.append({**pieces, "labels": labels})
    compute, collator = (
        compute_metrics(id2label=model.config.id2label),
        DataCollatorForTokenClassification(tokenizer),
    )
    for batched in (False, True):
        result = _evaluated(model, rows, compute, tmp_path, collator=collator, batch_eval_metrics=batched)
        predicted = _tags(result.predictions.argmax(axis=2), result.label_ids, model.config.id2label)
        assert 0.5 < result.metrics["test_f1"] < 1
        assert result.metrics["test_f1"] == pytest.approx(seqeval.f1_score(truth, predicted))
        assert_same(compute.report, fm.evaluate(truth, predicted, task="entities"))


@pytest.mark.integration
@pytest.mark.parametrize("arguments", [{}, {"batch_eval_metrics": True}, {"eval_do_concat_batches": False}])
def test_a_sequence_classifier_that_also_returns_hidden_states(arguments, tmp_path):
    import torch
    from transformers import BertConfig, BertForSequenceClassification

    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=9, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8,
        initializer_range=1.0, id2label=NAMES, output_hidden_states=True,
    )  # fmt: skip
    model, tokens = BertForSequenceClassification(config).eval(), torch.randint(1, 9, (15, 4))
    rows = [{"input_ids": ids, "labels": label} for ids, label in zip(tokens, TRUTH.tolist(), strict=False)]
    result = _evaluated(
        model, rows, compute_metrics(["macro_f1", "log_loss"], id2label=NAMES), tmp_path, **arguments
    )
    chances = model(tokens).logits.double().softmax(dim=1).detach().numpy()
    expected = metrics.f1_score(TRUTH[:15], chances.argmax(axis=1), average="macro")
    assert result.metrics["test_macro_f1"] == pytest.approx(expected)
    assert result.metrics["test_log_loss"] == pytest.approx(metrics.log_loss(TRUTH[:15], chances), rel=1e-4)


def _tiny_classifier(rows):
    import torch
    from transformers import BertConfig, BertForSequenceClassification

    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=9, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8
    )
    tokens = torch.randint(1, 9, (rows, 4))
    return BertForSequenceClassification(config), [{"input_ids": t, "labels": int(t[0] > 4)} for t in tokens]


@pytest.mark.integration
def test_a_trainer_that_is_interrupted_and_then_keeps_its_best_checkpoint(tmp_path):
    from transformers import Trainer, TrainerCallback, TrainingArguments

    class Interrupt(TrainerCallback):
        steps = 0

        def on_prediction_step(self, *arguments, **keywords):
            self.steps += 1
            if self.steps == 3:
                raise KeyboardInterrupt

    model, rows = _tiny_classifier(32)
    compute = compute_metrics(["f1", "brier"], id2label=model.config.id2label)
    arguments = TrainingArguments(
        tmp_path, report_to=[], use_cpu=True, batch_eval_metrics=True, num_train_epochs=3, learning_rate=0.02,
        eval_strategy="epoch", save_strategy="epoch", load_best_model_at_end=True,
        metric_for_best_model="brier", greater_is_better=False,
    )  # fmt: skip
    trainer = Trainer(
        model,
        arguments,
        train_dataset=rows,
        eval_dataset=rows,
        compute_metrics=compute,
        callbacks=[Interrupt],
    )
    with pytest.raises(KeyboardInterrupt):
        trainer.evaluate()
    trainer.evaluate()
    assert compute.report.rows == 32
    trainer.train()
    briers = [entry["eval_brier"] for entry in trainer.state.log_history if "eval_brier" in entry]
    assert trainer.state.best_metric == min(briers) < max(briers)


@pytest.mark.integration
def test_a_real_sentiment_pipeline_on_a_dataset():
    import datasets
    from transformers import pipeline

    texts = [
        "A wonderful film.",
        "Dull and far too long.",
        "I loved it.",
        "Not bad at all.",
        "Awful.",
        "Fine.",
    ]
    truth = [1, 0, 0, 1, 0, 0]  # Two are wrong on purpose.
    names = datasets.ClassLabel(names=["negative", "positive"])
    rows = datasets.Dataset.from_dict({"text": texts, "label": truth}).cast_column("label", names)
    classify = pipeline(model="distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    chance = [
        next(e["score"] for e in row if e["label"] == "POSITIVE") for row in classify(texts, top_k=None)
    ]
    for arguments in ({}, {"top_k": 1}, {"top_k": None}):
        output = classify(texts, **arguments)
        table = rows.add_column("pred", output).shuffle(seed=0)
        for report in (fm.evaluate(rows["label"], output), fm.evaluate(data=table)):
            assert report["f1[positive]"] == pytest.approx(metrics.f1_score(truth, np.array(chance) >= 0.5))
            assert report["brier"] == pytest.approx(metrics.brier_score_loss(truth, chance), abs=1e-6)


@pytest.mark.integration
def test_a_real_entity_pipeline():
    from transformers import pipeline

    found = pipeline("ner", "dslim/bert-base-NER", aggregation_strategy="first")(["Anna flew to New York"])
    report = fm.evaluate([[(0, 4, "PER"), (13, 21, "ORG")]], found, task="spans")
    assert (report["f1"].value, report["fp[LOC]"].value) == (0.5, 1)


@pytest.mark.integration
def test_the_names_of_a_dataset_reach_tags_and_lists_of_labels():
    import datasets

    ids = datasets.List(datasets.ClassLabel(names=TAGS))
    columns = {"ner_tags": [[1, 2, 0], [1]], "pred": [[1, 0, 2], [1]]}
    rows = datasets.Dataset.from_dict(columns, datasets.Features({"ner_tags": ids, "pred": ids}))
    assert fm.evaluate(data=rows, task="entities")["recall[PER]"] == 0.5
    assert fm.evaluate(data=rows, task="labels")["recall[B-PER]"] == 1
    assert fm.evaluate(rows["ner_tags"], rows["pred"], task="multilabel")["recall[I-PER]"] == 1
    with pytest.raises(fm.InputError, match=r'data\["test"\]'):
        fm.evaluate(data=datasets.DatasetDict(test=rows))


@pytest.mark.parametrize("logits", [True, False])
@pytest.mark.parametrize(
    ("positive", "options"),
    [
        (0, {"pos_label": 0}),
        (0, {"pos_label": "ham", "id2label": ["ham", "spam"]}),
        (0, {"pos_label": "good", "id2label": ["ham", "spam"], "rename": {"ham": "good"}}),
        (1, {"pos_label": "spam", "id2label": ["ham", "spam"]}),
    ],
)
def test_a_lone_output_is_for_class_1_whichever_is_positive(positive, options, logits):
    truth, of_one = TRUTH % 2, 1 / (1 + np.exp(-LOGITS[:, :1]))
    chance = of_one[:, 0] if positive else 1 - of_one[:, 0]
    measure = compute_metrics(["f1", "average_precision"], logits=logits, threshold=0.3, **options)
    assert measure((LOGITS[:, :1] if logits else of_one, truth)) == pytest.approx(
        {
            "f1": metrics.f1_score(truth == positive, chance >= 0.3),
            "average_precision": metrics.average_precision_score(truth == positive, chance),
        }
    )
