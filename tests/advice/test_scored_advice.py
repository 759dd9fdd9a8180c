"""Following the advice on scores, tags and cuts leads to the right value."""

import pickle

import pytest

import fmeasure as fm

TRUE = [[(0, 3, "PER")]]
GOLD = {
    "text": 'Ann said "no"',
    "tokens": ["Ann", "said", '"', "no", '"'],
    "tags": ["B-PER", "O", "O", "O", "O"],
}


def f1(*arguments, **options):
    return fm.evaluate(*arguments, **options)["f1"].value


@pytest.mark.parametrize("score", [None, float("nan"), float("inf"), "high", True])
def test_a_span_without_a_score_cannot_meet_a_threshold(score):
    pred = [
        [
            {"start": 0, "end": 3, "label": "PER", "score": 0.9},
            {"start": 5, "end": 6, "label": "PER", "score": score},
        ]
    ]
    for verb in (
        lambda: f1(TRUE, pred, task="spans", threshold=0.5),
        lambda: fm.choose_threshold(TRUE, pred, task="spans"),
    ):
        with pytest.raises(fm.InputError, match=r"document 0: .* has no score .*\n.*finite number"):
            verb()
    assert f1(TRUE, pred, task="spans") == 2 / 3
    assert f1(TRUE, [[(0, 3, "PER", 0.9), (5, 6, "PER", 0.1)]], task="spans", threshold=0.5) == 1


def test_every_predicted_type_needs_a_threshold():
    pred = [[(0, 3, "PER", 0.9), (5, 6, "LOC", 0.6)]]
    with pytest.raises(fm.InputError, match='no value for "LOC"'):
        f1(TRUE, pred, task="spans", threshold={"PER": 0.5})
    assert f1(TRUE, pred, task="spans", threshold={"PER": 0.5, "LOC": 0.7}) == 1


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        (GOLD["tags"], "Tags need their tokens and their text"),
        ({"tokens": GOLD["tokens"], "tags": GOLD["tags"]}, "tags without their text"),
        (GOLD | {"tokens": ["Ann", "said", "``", "no", "''"]}, 'has the token "``" where its text goes on'),
        (GOLD | {"tokens": ["Ann", '"', "no", '"', "."]}, "where its text goes on with .said"),
        (GOLD | {"tags": ["B-PER"]}, "5 tokens and 1 tag"),
        (GOLD | {"spans": TRUE[0]}, 'both "spans" and "tags"'),
    ],
)
def test_tags_need_their_tokens_as_they_stand_in_the_text(gold, message):
    with pytest.raises(fm.InputError, match=message):
        f1([gold], TRUE, task="spans")
    assert f1([GOLD], TRUE, task="spans") == 1


def test_spans_of_another_text_are_refused():
    with pytest.raises(fm.InputError, match="ends after the text"):
        f1([GOLD], [[(12, 15, "PER")]], task="spans")


def test_a_field_without_a_score():
    with pytest.raises(fm.InputError, match=r'holds 12 for "total", which has no score'):
        f1([{"total": 12}], [{"total": 12}], task="sets", threshold=0.5)
    assert f1([{"total": 12}], [{"total": {"value": 12, "score": 0.9}}], task="sets", threshold=0.5) == 1


def test_values_that_compete_for_a_rule_are_cut_at_a_given_threshold():
    true = [{"vendor": "Acme Incorporated"}]
    guesses = [{"value": "Acme Incorporated", "score": 0.1}, {"value": "Acme Incorporated.", "score": 0.9}]
    task = fm.Sets(fields={"vendor": "fuzzy:0.9"})
    with pytest.raises(fm.InputError, match="has a rule and several values"):
        fm.choose_threshold(true, [{"vendor": guesses}], task=task)
    assert f1(true, [{"vendor": guesses}], task=task, threshold=0.5) == 1


def test_ranked_lists_are_cut_at_a_rank():
    qrels, run = {"q1": ["a", "b"], "q2": ["c"]}, {"q1": ["a", "b", "x"], "q2": ["y", "c", "z"]}
    with pytest.raises(fm.InputError, match=r"without scores.*cut=.rank."):
        fm.choose_threshold(qrels, run, task="retrieval")
    point = fm.choose_threshold(qrels, run, task="retrieval", cut="rank")
    assert (point.threshold, point.apply(run)) == ({"top": 2}, {"q1": ["a", "b"], "q2": ["y", "c"]})
    assert "keep the top 2 documents of each query" in str(point)
    assert f1(qrels, run, task="retrieval", threshold=point) == pytest.approx((1 + 2 / 3) / 2)


RANKINGS = {1: [10, 20, 30], 2: [40, 50, 60]}
JUDGED = {1: {10: 1, 20: 1}, 2: {50: 1}}
LONG = [
    {"qid": query, "doc": document, "rel": JUDGED[query].get(document, 0), "rank": at, "bm25": at}
    for query, documents in RANKINGS.items()
    for at, document in enumerate(documents, 1)
]
LOG = [{"qid": query, "relevant": list(JUDGED[query]), "bm25": own} for query, own in RANKINGS.items()]


@pytest.mark.parametrize(
    ("truth", "run", "data"),
    [(JUDGED, RANKINGS, None), (None, "bm25", LOG), (None, "bm25", LONG), (None, "rank", LONG[::-1])],
)
def test_a_ranking_without_scores_is_cut_at_a_rank_in_every_layout(truth, run, data):
    with pytest.raises(fm.InputError, match=r"without scores.*cut=.rank."):
        fm.choose_threshold(truth, run, data=data, task="retrieval")
    point = fm.choose_threshold(truth, run, data=data, task="retrieval", cut="rank", folds=0)
    assert (point.threshold, point.tuned["f1"].value) == ({"top": 2}, pytest.approx((1 + 2 / 3) / 2))


@pytest.mark.parametrize(("column", "rows"), [("bm25", LONG), ("rank", LONG[::-1])])
def test_ranks_are_not_taken_for_scores(column, rows):
    with pytest.raises(fm.InputError, match=f"ranks. Pass y_pred=.{column}"):
        fm.evaluate(y_score=column, data=rows, task="retrieval")
    assert fm.evaluate(y_pred=column, data=rows, task="retrieval")["mrr"].value == (1 + 1 / 2) / 2
    renamed = [
        {"qid": row["qid"], "doc": row["doc"], "rel": row["rel"], "score": row[column]} for row in rows
    ]
    assert fm.evaluate(data=renamed, task="retrieval")["mrr"].value == (1 / 2 + 1 / 2) / 2


def spans_of(first, second):
    return [(0, 1, first, 0.9), (2, 3, first, 0.6), (4, 5, second, 0.4), (6, 7, second, 0.1)]


HITS = [{"id": n, "meta": {"source": source}, "score": 1 - n / 10} for n, source in enumerate("aabc")]
AS_CHOSEN = {
    "renamed types": (
        [(0, 1, "PER"), (4, 5, "LOC")],
        [*spans_of("person", "place"), (8, 9, "MISC", 0.99)],
        {"task": "spans", "per_label": True, "rename": {"person": "PER", "place": "LOC", "MISC": "O"}},
        [(0, 1, "person", 0.9), (4, 5, "place", 0.4)],
    ),
    "swapped types": (
        [(0, 1, "A"), (4, 5, "B")],
        spans_of("A", "B"),
        {"task": "spans", "per_label": True, "rename": {"A": "B", "B": "A"}},
        [(0, 1, "A", 0.9), (4, 5, "B", 0.4)],
    ),
    "renamed fields": (
        {"vendor": "Acme"},
        {"seller": [{"value": "Acme", "score": 0.9}, {"value": "Bolt", "score": 0.2}]},
        {"task": "sets", "per_label": True, "rename": {"seller": "vendor"}},
        {"seller": ["Acme"]},
    ),
    "chunks of documents": (
        ["a", "b"],
        HITS,
        {"task": "retrieval", "cut": "rank", "document": "meta.source", "keep_first": True},
        {"a": 1.0, "b": 0.8},
    ),
}


@pytest.mark.parametrize("case", AS_CHOSEN)
def test_a_point_reads_new_output_as_it_read_the_output_that_chose_it(case, tmp_path):
    truth, output, options, kept = AS_CHOSEN[case]
    point = fm.choose_threshold([truth] * 20, [output] * 20, **options)
    point.save(tmp_path / "point.json")
    for own in (point, fm.OperatingPoint.load(tmp_path / "point.json"), pickle.loads(pickle.dumps(point))):
        assert own.apply([output]) == [kept]
