"""One table as people save it, faulty copies of it, and files as other projects committed them."""

from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases"
COUNTS = [word for name in ("tp", "fp", "fn", "tn") for word in ("--measure", name)]
CLEAN = {"n": 12, "tp": 3, "fp": 2, "fn": 1, "f1": 2 / 3, "roc_auc": 0.875}


@pytest.mark.parametrize(
    "arguments",
    [[f"same/{path.name}"] for path in sorted((CASES / "same").iterdir())]
    + [
        ["refused/cp1252.csv", "--encoding", "cp1252"],
        ["refused/one_stray_capital.csv", "--case", "fold"],
        ["refused/totals_row.csv", "--missing", "drop"],
        ["refused/no_header.csv", "--no-header", "--true", "2", "--pred", "3", "--score", "4"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_same_result(report, arguments):
    found = report(CASES / arguments[0], *arguments[1:], "--positive", "café", *COUNTS)
    assert {name: found[name] for name in CLEAN} == pytest.approx(CLEAN)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("totals_row", ["line 14", "y_true"]),
        ("text_in_score", ["line 8", "y_score", '"n/a"']),
        ("short_row", ["line 8 has 2 fields, not 4"]),
        ("unclosed_quote", ["line 8: a quote is never closed"]),
        ("one_stray_capital", ['"thé"', '"Thé"', "y_pred", "--case"]),
        ("header_repeated", ["line 8 repeats the header"]),
        ("header_only", ["no rows"]),
        ("no_header", ['"1", "café", "café", "0.91"', "--no-header"]),
        ("cp1252", ["not UTF-8", "--encoding"]),
    ],
)
def test_refused(refusal, name, words):
    message = refusal("report", CASES / "refused" / f"{name}.csv", "--positive", "café")
    assert [word for word in words if word not in message] == []


def assert_binary(found, expected, prefix=""):
    names = {"n": "n", "accuracy": "accuracy", "f1": "f1/binary", "macro_recall": "recall/macro"}
    assert {ours: found[ours] for ours in names} == {ours: expected[prefix + names[ours]] for ours in names}


@pytest.mark.parametrize("model", ["human", "bow", "tfid", "bert"])
def test_byte_order_mark_and_several_models(report, reference_data, published, model):
    found = report(reference_data / "messy_bom_multi_model/predictions.csv", "--pred", f"prediction_{model}")
    assert_binary(found, published("messy_bom_multi_model"), f"{model}/")


def test_numbered_classes_and_named_score_columns(report, reference_data, published):
    path = reference_data / "messy_index_vs_names/predictions_validation.csv"
    found, expected = report(path, "--score", "prediction_*"), published("messy_index_vs_names")
    for name in ("precision", "recall", "f1"):
        assert found[f"macro_{name}"] == expected[f"{name}/macro"]


def test_pandas_index_and_free_text(report, reference_data, published):
    found = report(reference_data / "messy_pandas_index/bart_nli_run.csv", "--pred", "result")
    assert_binary(found, published("messy_pandas_index"))


def test_scores_called_prediction(report, refusal, reference_data, published):
    path = reference_data / "messy_scores_only/predictions_validation.csv"
    expected = published("messy_scores_only")
    assert "--score" in refusal("report", path)
    found = report(path, "--score", "prediction", "--threshold", "0.382176", *COUNTS)
    assert (found["roc_auc"], found["log_loss"]) == (expected["roc_auc"], expected["log_loss"])
    for name in ("f1", "tp", "fp", "fn", "tn"):
        assert found[name] == expected[f"{name}@0.382176"]


def test_boolean_words_joined_with_scores(report, reference_data, published):
    folder = reference_data / "messy_true_false_join"
    found = report(folder / "gold.tsv", folder / "submission.csv", "--true", "A-coref", "--score", "A")
    assert_binary(found, published("messy_true_false_join"), "A-coref vs A>0.5/")
