"""A real pipeline's spans of characters against gold tags on tokens."""

import pytest
from seqeval.metrics.sequence_labeling import get_entities

import fmeasure as fm


@pytest.mark.integration
def test_raw_output_and_gold_tags_give_a_report_in_one_call(reference_data):
    from transformers import pipeline

    sentences = (reference_data / "seqscore" / "reference.bio").read_text().strip().split("\n\n")
    gold = []
    for sentence in sentences:
        tokens, tags = zip(*map(str.split, sentence.splitlines()), strict=True)
        text = " ".join(tokens).replace(" ,", ",").replace(" .", ".")
        gold.append({"text": text, "tokens": list(tokens), "ner_tags": list(tags)})
    found = pipeline("ner", "dslim/bert-base-NER", aggregation_strategy="first")(
        [row["text"] for row in gold]
    )

    report = fm.evaluate(gold, found, task="spans")

    # No entity of these sentences comes twice, so they can be compared by their words instead.
    true = {
        (kind, " ".join(row["tokens"][first : last + 1]))
        for row in gold
        for kind, first, last in get_entities(row["ner_tags"])
    }
    predicted = {(span["entity_group"], span["word"]): span["score"] for spans in found for span in spans}
    hits = len(true & predicted.keys())
    assert hits > 0
    assert [report[name].value for name in ("tp", "fp", "fn")] == [
        hits,
        len(predicted) - hits,
        len(true) - hits,
    ]
    assert report.thresholds()["threshold"].tolist() == sorted(predicted.values(), reverse=True)
    point = fm.choose_threshold(gold, found, task="spans")
    assert fm.evaluate(gold, point.apply(found), task="spans")["f1"] == point.tuned["f1"]
