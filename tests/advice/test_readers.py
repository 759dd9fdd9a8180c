"""Doing what a reader's refusal advises gives the right number."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import fmeasure as fm
from fmeasure.core.limits import MAX_CLASSES


def refused(advice, *arguments, **options):
    with pytest.raises(fm.InputError, match=re.escape(advice)) as caught:
        fm.evaluate(*arguments, **options)
    return str(caught.value)


def value(measure, *arguments, **options):
    return fm.evaluate(*arguments, **options)[measure].value


@pytest.fixture
def file(tmp_path):
    def write(text, name="a.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


class TestArrays:
    def test_align_shuffled_series(self):
        true = pd.Series([0, 1, 1], index=[5, 6, 7])
        pred = pd.Series([1, 0, 1], index=[6.0, 5.0, 7.0])
        refused("y_pred.reindex(y_true.index)", true, pred)
        assert value("accuracy", true, pred.reindex(true.index)) == 1

    def test_name_a_column_with_data(self):
        refused("also pass data=", "t", "p")
        assert value("accuracy", "t", "p", data={"t": [0, 1], "p": [1, 1]}) == 0.5

    def test_pass_probabilities_as_scores(self):
        refused("Pass probabilities as y_score=", [0, 1, 1], [0.2, 0.9, 0.4])
        assert value("recall", [0, 1, 1], y_score=[0.2, 0.9, 0.4], threshold=0.5) == 0.5

    def test_pass_a_matrix_as_scores_or_its_argmax(self):
        scores = np.array([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.8, 0.1]])
        refused("pass them as y_score=, or take their argmax", [0, 1, 2], scores)
        assert (
            value("accuracy", [0, 1, 2], y_score=scores)
            == value("accuracy", [0, 1, 2], scores.argmax(1))
            == 2 / 3
        )

    def test_pass_multilabel_probabilities_as_scores(self):
        true, scores = np.array([[1, 1], [0, 1]]), np.array([[0.9, 0.4], [0.1, 0.8]])
        refused("Pass probabilities as y_score=, with threshold=0.5", true, scores)
        assert value("micro_recall", true, y_score=scores, threshold=0.5) == 2 / 3

    def test_name_the_columns_of_a_matrix_beside_lists(self):
        true, pred = np.array([[1, 1], [0, 1]]), [["cat"], ["dog", "cat"]]
        refused("Name the columns, in order, with labels=", true, pred)
        assert value("recall[dog]", true, pred, labels=["cat", "dog"]) == 0.5

    def test_say_what_numbered_score_columns_are(self, file):
        rows, options = "0.8,0.2,1\n0.3,0.7,0\n0.9,0.1,1\n", {"y_true": "label"}
        data = file("0,1,label\n" + rows, "t.csv")
        refused("as in p_1", y_score=["0", "1"], data=data, labels=[1, 0], **options)
        assert value("accuracy", y_score=["0", "1"], data=data, **options) == 0
        data = file("p_1,p_0,label\n" + rows, "t.csv")
        assert value("accuracy", y_score="p_*", data=data, labels=[1, 0], **options) == 1

    def test_name_the_classes_of_free_text(self):
        size = 2 * MAX_CLASSES
        true, pred = ["yes", "no"] * (size // 2), ["yes", "no", *(f"maybe {n}" for n in range(size - 2))]
        refused("name the classes with labels=", true, pred)
        assert value("accuracy", true, pred, labels=["yes", "no"]) == 2 / size

    def test_give_fractional_counts_as_weights(self):
        refused("given as weights", [1, 1], [1, 0], count=[1.5, 0.5])
        assert value("recall", [1, 1], [1, 0], sample_weight=[1.5, 0.5]) == 0.75


class TestTags:
    TRUE, PRED = [["B-user", "I-user", "O", "B-user"]], [["B-user", "O", "O", "B-user"]]

    def respelled(self, pattern):
        return [[[re.sub(r"(.)-(.+)", pattern, tag) for tag in side[0]]] for side in (self.TRUE, self.PRED)]

    def test_underscores_need_no_advice(self, file):
        true, pred = self.respelled(r"\1_\2")
        assert value("f1", true, pred, task="entities") == 0.5
        text = "".join(f"w {ours} {theirs}\n" for ours, theirs in zip(*true, *pred, strict=True))
        assert value("f1", data=file(text), task="entities") == 0.5

    @pytest.mark.parametrize("pattern", [r"\1.\2", r"\1:\2", r"\2-\1", r"\2_\1"])
    def test_other_markers_are_to_be_respelled(self, pattern):
        assert "IO" not in refused("Spell the tags like B-PER", *self.respelled(pattern), task="entities")
        assert value("f1", self.TRUE, self.PRED, task="entities") == 0.5

    @pytest.mark.parametrize("pattern", [r"\1_\2", r"\1.\2", r"\2-\1"])
    def test_markers_are_never_read_as_types(self, pattern):
        refused("Leave out scheme=", *self.respelled(pattern), task="entities", scheme="IO")

    def test_types_without_prefixes(self):
        true, pred = [["GENE", "GENE", "B_CELL", "B_CELL"]], [["GENE", "O", "B_CELL", "B_CELL"]]
        refused('pass scheme="IO"', true, pred, task="entities")
        assert value("recall", true, pred, task="entities", scheme="IO") == 0.5

    @pytest.mark.parametrize("scheme", [None, "IO"])
    def test_a_zero_is_no_type(self, scheme):
        refused("the letter O", [["0", "I-A"]], [["0", "0"]], task="entities", scheme=scheme)
        assert value("recall", [["O", "I-A"]], [["O", "O"]], task="entities", scheme=scheme) == 0

    def test_name_the_ids(self):
        refused("Entities(id2label=", [[1, 0, 1]], [[1, 0, 0]], task="entities")
        assert value("recall", [[1, 0, 1]], [[1, 0, 0]], task=fm.Entities(id2label=["O", "B-A"])) == 0.5

    def test_fill_up_a_short_sentence(self):
        refused('fill it up with "O"', [["B-A", "B-A"]], [["B-A"]], task="entities")
        assert value("recall", [["B-A", "B-A"]], [["B-A", "O"]], task="entities") == 0.5


class TestConll:
    FOUR = "Ann B-A B-A B-A\nsaw O O O\nBob B-A O B-A\n"

    @pytest.mark.parametrize(
        ("advice", "options"),
        [
            ("Give its number with y_true=", {}),
            ("Name their column with y_pred=", {"y_true": 2, "y_score": 3}),
            ("are the same column. Name both", {"y_true": 4}),
            ("Give a column's number", {"y_true": 2, "y_pred": 5}),
        ],
    )
    def test_name_the_columns(self, file, advice, options):
        refused(advice, data=file(self.FOUR), task="entities", **options)
        assert value("recall", 2, 3, data=file(self.FOUR), task="entities") == 0.5

    def test_pass_the_truth_as_a_file_of_its_own(self, file):
        run = file("B-A\nO\nO\n", "run.txt")
        refused("Pass the truth first, as a file of its own", data=run, task="entities")
        assert value("recall", data=fm.Files(file("Ann B-A\nsaw O\nBob B-A\n"), run), task="entities") == 0.5

    def test_give_a_sentence_one_weight(self, file):
        text = "Ann 3 B-A B-A\nsaw {} O O\n\nBob 1 B-A O\n"
        refused("Give its tokens the same value", data=file(text.format(2)), sample_weight=2, task="entities")
        assert value("recall", data=file(text.format(3)), sample_weight=2, task="entities") == 0.75


class TestDocuments:
    def test_leave_out_ids_beside_mappings(self):
        sides = {"a": ["x"], "b": ["y"]}, {"b": ["y"]}
        refused("Leave out ids=", *sides, task="sets", ids=["a", "b"])
        assert value("recall", *sides, task="sets") == 0.5

    def test_pair_records_by_position(self):
        true, pred = [{"id": 1, "k": "a"}, {"id": 2, "k": "b"}], [{"k": "a"}, {"k": "c"}]
        refused('pass ids="none"', true, pred, task="sets")
        assert value("recall", true, pred, task="sets", ids="none") == 0.5

    def test_rename_an_id_that_is_a_field(self):
        refused("To score it as a field, rename it", [{"id": 1, "k": 1}], [{"id": 7, "k": 1}], task="sets")
        assert value("recall", [{"number": 1, "k": 1}], [{"number": 7, "k": 1}], task="sets") == 0.5

    def test_say_whether_a_usual_name_is_all_of_the_truth(self, file):
        def files(key):
            sides = (("gold.jsonl", "A"), ("run.jsonl", "B"))
            return fm.Files(
                *(
                    file(json.dumps({"id": 1, key: ["x"], "shop": s, "n": 1, "m": 2}), name)
                    for name, s in sides
                )
            )

        refused('pass y_true="tags"', data=files("tags"), task="sets")
        assert value("recall", "tags", data=files("tags"), task="sets") == 1
        assert value("recall", data=files("topics"), task="sets") == 0.75

    def test_put_the_type_of_a_span_under_label(self):
        def sides(key):
            return [[[{"start": 0, "end": 2, key: kind}]] for kind in "AB"]

        refused('under the key "label", or pass match="boundary"', *sides("kind"), task="spans")
        assert value("recall", *sides("label"), task="spans") == 0
        assert value("recall", *sides("kind"), task="spans", match="boundary") == 1


class TestRetrieval:
    TABLE = pd.DataFrame({"qid": "q", "doc_id": ["a", "b"], "relevance": [0, 1], "score": [0.9, 0.2]})

    def rank(self, *arguments, **options):
        return 1 / value("reciprocal_rank", *arguments, task="retrieval", **options)

    def test_pass_scores_as_scores(self):
        refused("Scores are passed as y_score=", [[0, 1]], [[0.9, 0.2]], task="retrieval")
        assert self.rank([[0, 1]], y_score=[[0.9, 0.2]]) == 2
        refused("scores go in y_score", {"q": ["b"]}, {"q": {"a": 0.9, "b": 0.2}}, task="retrieval")
        assert self.rank({"q": ["b"]}, y_score={"q": {"a": 0.9, "b": 0.2}}) == 2
        refused("Pass scores as y_score=", y_pred="score", data=self.TABLE, task="retrieval")
        assert self.rank(y_score="score", data=self.TABLE) == 2

    def test_pass_one_ranking(self):
        true, ranked = {"q": {"b": 1}}, {"q": ["a", "b"]}
        refused("ranked lists go in y_pred", true, y_score={"q": ["a", "b"]}, task="retrieval")
        refused("not both", true, ranked, y_score={"q": {"a": 1}}, task="retrieval")
        assert self.rank(true, ranked) == 2

    def test_take_a_document_without_a_score_as_not_retrieved(self):
        data = self.TABLE.assign(relevance=1, score=[0.9, None])
        refused('pass missing="miss"', data=data, task="retrieval")
        assert value("recall", data=data, task="retrieval", missing="miss") == 0.5

    @pytest.mark.parametrize(
        ("column", "keyword"),
        [("qid", "query"), ("doc_id", "document"), ("relevance", "y_true"), ("score", "y_score")],
    )
    def test_name_an_unusual_column(self, column, keyword):
        data = self.TABLE.rename(columns={column: "odd"})
        refused(f"Name it with {keyword}=", data=data, task="retrieval")
        assert self.rank(data=data, **{keyword: "odd"}) == 2

    def test_pass_the_judgements_first(self, file):
        qrels, run = self.TABLE.drop(columns="score"), self.TABLE.drop(columns="relevance")
        refused("Pass the judgements first", run, y_score=qrels, task="retrieval")
        assert self.rank(qrels, y_score=run) == 2
        qrels, run = file("q 0 b 1\n", "qrels"), file("q Q0 a 1 0.9 t\nq Q0 b 2 0.2 t\n", "run")
        refused("Pass the judgements (qrels) first", data=fm.Files(run, qrels), task="retrieval")
        refused("Pass the TREC qrels file, and then each run", data=run, task="retrieval")
        refused("Leave out y_score=", y_score="sim", data=fm.Files(qrels, run), task="retrieval")
        assert self.rank(data=fm.Files(qrels, run)) == 2

    def test_group_by_query_or_by_a_mapping(self):
        sides = {"q": ["b"], "r": ["a"]}, {"q": ["a", "b"], "r": ["a"]}
        refused('Pass by="query"', *sides, task="retrieval", by="lang")
        for by, group in (("query", "q"), ({"q": "en", "r": "de"}, "en")):
            assert fm.evaluate(*sides, task="retrieval", by=by).groups[group]["reciprocal_rank"].value == 0.5

    def test_name_the_queries_with_query(self):
        data = self.TABLE.rename(columns={"qid": "search"})
        refused("Name their column with query=", data=data, task="retrieval", ids=["q", "q"])
        assert self.rank(data=data, query="search") == 2

    def test_pair_series_by_key(self):
        true, run = pd.Series({"q": ["b"], "r": ["a"]}), pd.Series({"r": ["a"], "q": ["b"]})
        refused(".to_dict()", true, run, task="retrieval")
        assert self.rank(true.to_dict(), run.to_dict()) == 1
