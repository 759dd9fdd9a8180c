"""Thresholds, curves and average precision for spans, fields and retrieved documents, against brute force."""

import json
import operator
import pickle

import numpy as np
import pytest

import fmeasure as fm
from fmeasure.cli.main import run
from studies.scored_spans import study

MATCHES = ["exact", "overlap", "overlap:0.4", "boundary"]


def spans(seed, size=40):
    """Crowded documents whose scores tie, so that predictions compete for the true spans."""
    rng = np.random.default_rng(seed)

    def some(most):
        starts = rng.integers(0, 8, rng.integers(0, most)).tolist()
        return [(start, start + int(rng.integers(1, 5)), "AAB"[rng.integers(3)]) for start in starts]

    true = [some(5) for _ in range(size)]
    pred = [
        [(*span, round(rng.beta(3, 2), 1)) for span in own * 2 if rng.random() < 0.45]
        + [(*span, round(rng.beta(2, 3), 1)) for span in some(4)]
        for own in true
    ]
    return true, pred


def without_scores(pred, threshold):
    return [[span[:3] for span in own if span[3] >= threshold] for own in pred]


def afresh(true, pred, **options):
    """The report at each distinct score, from the highest, of spans that were cut by hand."""
    scores = sorted({span[3] for own in pred for span in own}, reverse=True)
    return {at: fm.evaluate(true, without_scores(pred, at), task="spans", **options) for at in scores}


def values(report, names=("tp", "fp", "fn")):
    return [report[name].value for name in names]


def options_for(size, seed=0):
    rng = np.random.default_rng(seed)
    return {
        "plain": {},
        "weights": {"sample_weight": rng.choice([0.0, 0.5, 3.0], size)},
        "counts": {"count": rng.integers(0, 4, size)},
        "clusters": {"cluster": rng.integers(0, 15, size), "by": rng.integers(0, 2, size)},
        "exclude": {"exclude": "B"},
    }


@pytest.mark.parametrize("match", MATCHES)
@pytest.mark.parametrize("seed", range(3))
def test_one_pass_equals_matching_afresh_at_each_threshold(match, seed):
    true, pred = spans(seed)
    table = fm.evaluate(true, pred, task="spans", match=match).thresholds(["tp", "fp", "fn"])
    expected = afresh(true, pred, match=match)
    assert table["threshold"].tolist() == list(expected)
    assert np.column_stack([table[name] for name in ("tp", "fp", "fn")]).tolist() == [
        values(report) for report in expected.values()
    ]


def test_a_better_scored_span_moves_on_to_make_room():
    true, pred = [[(0, 4, "A"), (4, 8, "A")]], [[(2, 6, "A", 0.9), (0, 1, "A", 0.5), (7, 8, "A", 0.1)]]
    assert fm.evaluate(true, pred, task=fm.Spans("overlap")).thresholds()["tp"].tolist() == [1, 2, 2]


@pytest.mark.parametrize("given", options_for(40).values(), ids=options_for(40))
def test_average_precision_is_the_step_sum_with_unproposed_truth_as_misses(given):
    true, pred = spans(4)
    reports = afresh(true, pred, match="overlap", **given).values()
    for suffix in ("", "[A]"):
        precision, recall = np.nan_to_num(
            [values(r, ["precision" + suffix, "recall" + suffix]) for r in reports]
        ).T
        for threshold in (None, 0.6):
            report = fm.evaluate(true, pred, task="spans", match="overlap", threshold=threshold, **given)
            assert report["average_precision" + suffix].value == pytest.approx(
                np.diff(recall, prepend=0) @ precision
            )
    assert report.pr_curve("A").recall[-1] == pytest.approx(recall[-1])
    assert recall[-1] < 1


def test_a_type_that_is_cut_whole_still_lowers_average_precision():
    true, pred = [[(0, 1, "A")]], [[(2, 3, "B", 0.4), (0, 1, "A", 0.3)]]
    assert fm.evaluate(true, pred, task="spans", threshold=0.9)["average_precision"].value == 0.5


def test_the_interval_of_average_precision_takes_documents_as_units():
    true, pred = spans(5, 300)

    def width(true, pred):
        estimate = fm.evaluate(true, pred, task="spans")["average_precision"]
        return estimate.high - estimate.low

    def repeated(documents):
        return [
            [(s + 20 * k, e + 20 * k, *rest) for k in range(9) for s, e, *rest in own] for own in documents
        ]

    # Nine copies of each span within its document tell nothing new. As rows they would narrow it by 3.
    assert width(repeated(true), repeated(pred)) == pytest.approx(width(true, pred), rel=0.05)


@pytest.mark.parametrize("match", MATCHES)
def test_a_threshold_equals_cutting_by_hand_in_reports_and_mistakes(match):
    true, pred = spans(6)
    ours = fm.evaluate(true, pred, task="spans", match=match, threshold=0.5)
    theirs = fm.evaluate(true, without_scores(pred, 0.5), task="spans", match=match)
    assert (ours["f1"], ours["macro_f1"], ours.threshold) == (theirs["f1"], theirs["macro_f1"], 0.5)
    found = fm.errors(true, pred, task="spans", match=match, threshold=0.5)
    assert min(score for score in found["score"] if score is not None) >= 0.5


def test_float32_scores_reach_the_threshold_that_they_print_as():
    pred = [[{"start": 0, "end": 1, "label": "A", "score": np.float32(0.7)}]]
    assert fm.evaluate([[(0, 1, "A")]], pred, task="spans", threshold=0.7)["tp"].value == 1


def test_each_type_and_each_model_may_have_its_own_threshold():
    true, pred = spans(7)
    by_hand = [[span[:3] for span in own if span[3] >= {"A": 0.3, "B": 0.7}[span[2]]] for own in pred]
    ours = fm.evaluate(true, pred, task="spans", threshold={"B": 0.7, "A": 0.3})
    assert values(ours) == values(fm.evaluate(true, by_hand, task="spans"))
    both = fm.compare(true, {"old": pred, "new": pred}, task="spans", threshold={"new": 0.6, "old": 0.2})
    expected = [fm.evaluate(true, without_scores(pred, at), task="spans")["f1"].value for at in (0.2, 0.6)]
    assert [both.reports[name]["f1"].value for name in ("old", "new")] == expected


@pytest.mark.parametrize("given", options_for(40).values(), ids=options_for(40))
@pytest.mark.parametrize(
    "goal",
    [
        {},
        {"maximize": "macro_f2"},
        {"maximize": "recall", "require": "precision >= 0.7"},
        {"maximize": "f1[A]", "require": "alerts <= 30"},
        {"cost": fm.Cost(miss=np.arange(40.0), false_alarm=25, alert=1)},
    ],
    ids=["f1", "macro", "floor", "budget", "cost"],
)
def test_the_chosen_threshold_is_the_best_of_all(given, goal):
    true, pred = spans(8)
    given = given | {"match": "overlap:0.4", "cost": goal.get("cost")}
    point = fm.choose_threshold(true, pred, task="spans", **given | goal)
    reports = afresh(true, pred, **given)
    name, sign, limit = goal.get("require", "tp >= 0").split()
    meets = operator.ge if sign == ">=" else operator.le
    allowed = [at for at, report in reports.items() if meets(report[name].value, float(limit))]
    sign = -1 if "cost" in goal else 1
    best = max(allowed, key=lambda at: round(sign * reports[at][point.measure].value, 9))
    assert point.threshold == best
    assert point.tuned[point.measure].value == pytest.approx(reports[best][point.measure].value)
    assert point.held_out["support[A]"].value == pytest.approx(reports[best]["support[A]"].value)


@pytest.mark.parametrize("size", [1, 5, 40])
def test_where_every_item_is_right_the_lowest_score_is_chosen(size):
    scores = np.random.default_rng(size).random((size, 5)).tolist()
    true = [dict.fromkeys("abcdef", 1)] * size
    pred = [{key: scored(1, score) for key, score in zip("abcde", own, strict=True)} for own in scores]
    assert fm.choose_threshold(true, pred, task="sets", folds=0).threshold == np.min(scores)


def test_a_bound_is_met_with_documents_as_units():
    true, pred = spans(9, 200)
    point = fm.choose_threshold(true, pred, task="spans", maximize="recall", require="precision.low >= 0.55")
    meeting = [at for at, report in afresh(true, pred).items() if report["precision"].low >= 0.55]
    assert point.threshold == min(meeting)


def test_each_type_gets_its_best_threshold():
    true, pred = spans(10)
    point = fm.choose_threshold(true, pred, task="spans", maximize="macro_f1", per_label=True)
    reports = afresh(true, pred)
    assert point.threshold == {
        name: max(reports, key=lambda at: reports[at][f"f1[{name}]"].value) for name in "AB"
    }
    assert values(fm.evaluate(true, point.apply(pred), task="spans")) == values(point.tuned)
    assert "a threshold for each type" in str(point)


def test_with_a_fold_for_each_document_each_is_cut_as_the_others_choose():
    true, pred = spans(11, 12)
    expected = np.zeros(3)
    for row in range(12):
        others = fm.choose_threshold(
            true[:row] + true[row + 1 :], pred[:row] + pred[row + 1 :], task="spans", folds=0
        )
        expected += values(
            fm.evaluate([true[row]], without_scores([pred[row]], others.threshold), task="spans")
        )
    assert values(fm.choose_threshold(true, pred, task="spans", folds=12).held_out) == expected.tolist()


def test_folds_do_not_depend_on_the_order_of_documents_or_spans():
    true, pred = spans(12)
    points = [
        fm.choose_threshold(
            true[::step], [own[::step] for own in pred[::step]], task="spans", match="overlap"
        )
        for step in (1, -1)
    ]
    assert values(points[0].held_out) == values(points[1].held_out)


def test_a_point_saves_loads_and_applies(tmp_path):
    true, pred = spans(13)
    pred[3] = None
    point = fm.choose_threshold(true, pred, task="spans")
    point.save(tmp_path / "point.json")
    for other in (fm.OperatingPoint.load(tmp_path / "point.json"), pickle.loads(pickle.dumps(point))):
        assert str(other) == str(point)
        assert other.apply(pred) == [own and [s for s in own if s[3] >= point.threshold] for own in pred]
        report = fm.evaluate(true, pred, task="spans", threshold=other)
        assert (report["f1"], report["answer_rate"]) == (point.tuned["f1"], point.tuned["answer_rate"])
    assert point.apply({"a": [(0, 1, "A", 2), (0, 1, "A", -1)]}) == {"a": [(0, 1, "A", 2)]}


def test_the_command_chooses_a_threshold_and_reports_with_it(tmp_path, capsys):
    true, pred = spans(14)
    keys, table, saved = (
        ("start", "end", "label", "score"),
        tmp_path / "run.jsonl",
        str(tmp_path / "point.json"),
    )
    records = (
        {
            name: [dict(zip(keys, span, strict=False)) for span in own]
            for name, own in (("gold", a), ("pred", b))
        }
        for a, b in zip(true, pred, strict=True)
    )
    table.write_text("\n".join(map(json.dumps, records)))
    point = fm.choose_threshold(true, pred, task="spans")
    assert run(["threshold", "--task", "spans", str(table), "--save", saved, "--test", str(table)]) == 0
    assert f"keep each span whose score is at least {point.threshold}" in capsys.readouterr().out
    assert run(["report", "--task", "spans", str(table), "--threshold", saved, "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["measures"]["f1"]["value"] == point.tuned["f1"].value


def test_batches_keep_their_scores_unless_one_lacks_them(tmp_path):
    true, pred = spans(15)
    total = fm.Accumulator(task="spans", threshold=0.5)
    for rows in (slice(0, 1), slice(1, 25), slice(25, 40)):
        total.update(true[rows], pred[rows])
    total.save(tmp_path / "total.npz")
    whole, report = (
        fm.evaluate(true, pred, task="spans", threshold=0.5),
        fm.Accumulator.load(tmp_path / "total.npz").report(),
    )
    assert values(report, ["f1", "average_precision"]) == pytest.approx(
        values(whole, ["f1", "average_precision"])
    )
    mixed = fm.Accumulator(task="spans")
    mixed.update(true, pred)
    mixed.update(true, without_scores(pred, 0))
    with pytest.raises(fm.InputError, match="a score for every predicted span"):
        mixed.report()["average_precision"]


@pytest.mark.parametrize("measure", ["roc_auc", "brier", "ece", "samples_average_precision"])
def test_measures_that_need_every_candidate_are_refused(measure):
    with pytest.raises(fm.InputError, match="never proposed"):
        fm.evaluate(*spans(16), task="spans")[measure]


def scored(value, score):
    return {"value": value, "score": score}


def invoices(seed):
    rng = np.random.default_rng(seed)

    def guess(value):
        right = rng.random() < 0.7
        return scored(value if right else "wrong", round(rng.beta(2 + 2 * right, 3), 1))

    true = [
        {"total": n, "to": {"city": "Oslo"}, "tags": ["a", "b"], "rows": [{"x": 1, "y": n}]}
        for n in range(30)
    ]
    pred = [
        {
            "rows": [{"x": 1, "y": guess(n)["value"], "score": round(rng.random(), 1)}],
            "tags": [guess("a"), guess("a")],
            "total": guess(n),
            "tax": None,
            "to": {"city": guess("Oslo")},
        }
        for n in range(30)
    ]
    return true, pred


def cut_invoice(document, at):
    def kept(values):
        return [own["value"] for own in values if own["score"] >= at]

    return {
        "rows": [{"x": row["x"], "y": row["y"]} for row in document["rows"] if row["score"] >= at],
        "tags": kept(document["tags"]),
        "total": kept([document["total"]]),
        "to": {"city": kept([document["to"]["city"]])},
    }


@pytest.mark.parametrize("options", [{}, {"fields": {"to.city": "fuzzy:0.9"}}, {"align": True}])
def test_fields_are_cut_as_by_hand(options):
    true, pred = invoices(0)
    expected = {
        at: values(fm.evaluate(true, [cut_invoice(own, at) for own in pred], task="sets", **options))
        for at in np.arange(10, -1, -1) / 10
    }
    for at in (0.3, 0.6):
        assert values(fm.evaluate(true, pred, task="sets", threshold=at, **options)) == expected[at]
    if not options.get("align"):
        table = fm.evaluate(true, y_score=pred, task="sets", **options).thresholds()
        for row, at in enumerate(table["threshold"]):
            assert [table[name][row] for name in ("tp", "fp", "fn")] == expected[at]
        point = fm.choose_threshold(true, pred, task="sets", **options)
        assert point.tuned["f1"].value == pytest.approx(
            max(2 * tp / (2 * tp + fp + fn) for tp, fp, fn in expected.values())
        )
        assert values(fm.evaluate(true, point.apply(pred), task="sets", **options)) == values(point.tuned)


@pytest.mark.parametrize("options", [{}, {"fields": {"x": "number"}}, {"align": True}])
def test_a_threshold_leaves_unanswered_documents_unanswered(options):
    true, pred = [{"x": 1}] * 4, [{"x": scored(1, 0.9)}, {"x": scored(1, 0.1)}, None, '{"x": {"val']
    report = fm.evaluate(true, pred, task="sets", threshold=0.5, missing="miss", **options)
    assert (values(report), report["answer_rate"].value) == ([1, 0, 3], 1 / 2)
    assert report.to_dict()["facts"]["unparsed"] == 1


def test_listed_items_hold_their_own_scores():
    true = [[("PER", "Ann"), ("Ann", "works_at", "Acme")]]
    triple = {"subject": "Ann", "relation": "works_at", "object": "Acme", "confidence": 0.8}
    pred = [
        [{"type": "PER", "text": "Bo", "score": 0.9}, triple, {"field": "PER", "value": "Ann", "score": 0.1}]
    ]
    report = fm.evaluate(true, y_score=pred, task="sets")
    assert report["average_precision"].value == pytest.approx((1 / 2 + 2 / 3) / 2)


def test_a_field_named_score_is_a_field_unless_scores_are_announced():
    documents = [{"review": {"value": "good", "score": 5}}]
    assert fm.evaluate(documents, documents, task="sets").classes == ("review.score", "review.value")


def searches(seed):
    rng = np.random.default_rng(seed)
    qrels = {
        f"q{n}": {f"d{d}": int(rng.integers(3)) for d in range(8) if d == 0 or rng.random() < 0.5}
        for n in range(30)
    }
    scores = {
        query: {
            f"d{d}": round(rng.normal(judged.get(f"d{d}", 0)), 0)
            for d in rng.permutation(10)[: rng.integers(1, 9)]
        }
        for query, judged in list(qrels.items())[2:]
    }
    return qrels, scores | {"unjudged": {"d1": 0.25}}


def top(scores, k):
    return {query: sorted(own, key=lambda d: (own[d], d), reverse=True)[:k] for query, own in scores.items()}


@pytest.mark.parametrize("cut", ["score", "rank"])
@pytest.mark.parametrize(
    "goal", [{}, {"maximize": "micro_f2"}, {"maximize": "precision", "require": "recall >= 0.3"}]
)
def test_the_best_cut_of_a_run(cut, goal, tmp_path):
    qrels, scores = searches(0)
    given = {"task": "retrieval", "sample_weight": {query: 1 + len(own) for query, own in qrels.items()}}
    if cut == "rank":
        runs = {k: top(scores, k) for k in range(1, 9)}
    else:
        runs = {
            at: top({q: {d: s for d, s in own.items() if s >= at} for q, own in scores.items()}, 9)
            for at in range(4, -4, -1)
        }
    reports = {at: fm.evaluate(qrels, own, **given) for at, own in runs.items()}
    point = fm.choose_threshold(qrels, scores, cut=cut, **given | goal)
    allowed = [at for at, report in reports.items() if "require" not in goal or report["recall"].value >= 0.3]
    best = max(allowed, key=lambda at: round(reports[at][point.measure].value, 9))
    assert point.threshold == ({"top": best} if cut == "rank" else best)
    point.save(tmp_path / "point.json")
    loaded, names = (
        fm.OperatingPoint.load(tmp_path / "point.json"),
        ["f1", "precision", "ndcg", "answer_rate"],
    )
    for report in (point.tuned, fm.evaluate(qrels, y_score=scores, threshold=loaded, **given)):
        assert values(report, names) == pytest.approx(values(reports[best], names))
    assert {query: list(own) for query, own in loaded.apply(scores).items()} == runs[best]


@pytest.mark.parametrize("cut", ["score", "rank"])
def test_with_a_fold_for_each_query_each_is_cut_as_the_others_choose(cut):
    qrels, scores = searches(1)
    qrels = dict(list(qrels.items())[2:12])
    found = []
    for query in qrels:
        others = {name: own for name, own in qrels.items() if name != query}
        point = fm.choose_threshold(others, scores, task="retrieval", cut=cut, folds=0)
        report = fm.evaluate({query: qrels[query]}, y_score=scores, task="retrieval", threshold=point)
        found.append(values(report, ["f1", "ndcg"]))
    held_out = fm.choose_threshold(qrels, scores, task="retrieval", cut=cut).held_out
    assert values(held_out, ["f1", "ndcg"]) == pytest.approx(np.mean(found, axis=0))


def test_held_out_f1_is_near_the_truth_and_tuned_f1_above_it():
    found = study(documents=60, runs=30, size=3000)
    assert abs(found.held_out_error) < 0.015
    assert found.tuned_error > found.held_out_error
    assert min(found.held_out_covers, found.average_precision_covers, found.bound_holds) >= 0.85


def test_models_that_differ_only_in_their_scores_are_compared_by_average_precision():
    true, pred = spans(17, 100)
    backwards = [[(*span[:3], 1 - span[3]) for span in own] for own in pred]
    result = fm.compare(true, {"old": pred, "new": backwards}, task="spans", measure="average_precision")
    assert (result["new"].verdict, result["new"].identical) == ("worse", False)


def test_finding_a_missed_span_never_lowers_the_bound_of_average_precision():
    true = [[(0, 1, "A"), (2, 3, "A")]] * 30
    lows = []
    for found in (26, 28, 29, 30):
        pred = [[(0, 1, "A", 0.9), (2, 3, "A", 0.8)][: 1 + (row < found)] for row in range(30)]
        lows.append(fm.evaluate(true, pred, task="spans")["average_precision"].low)
    assert lows == sorted(lows)
    assert lows[-1] < 0.97
