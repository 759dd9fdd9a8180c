"""The page's controls, in a real browser: whatever they show is what the library gives."""

import numpy as np
import pytest
from scipy.special import expit

import fmeasure as fm
from fmeasure.render.blocks import figure

RNG = np.random.default_rng(0)
LOGITS = RNG.normal(-1, 2, (1500, 3))
TRUTH, SCORES = RNG.random(LOGITS.shape) < expit(LOGITS), expit(LOGITS)
AMOUNTS, SHOPS = RNG.gamma(2, 20, 1500), RNG.choice(["web", "app", "till"], 1500)
Y, S = TRUTH[:, 0], SCORES[:, 0]
BY_ROW, FIXED = fm.Cost(miss=AMOUNTS, false_alarm=1, alert=2), fm.Cost(miss=10, alert=1)


def spans(scored):
    return [
        [
            {"start": 2 * i, "end": 2 * i + 1, "label": "ab"[i % 2], **({"score": score} if scored else {})}
            for i, (true, score) in enumerate(zip(truth, scores.tolist(), strict=True))
            if (score > 0.05 if scored else true)
        ]
        for truth, scores in zip(TRUTH[:300], SCORES, strict=False)
    ]


FORMS = {
    "rounded float32": (Y, {"y_score": S.round(2).astype(np.float32), "cost": BY_ROW}),
    "weighted logits": (
        Y,
        {"y_score": LOGITS[:, 0], "logits": True, "sample_weight": AMOUNTS, "cost": FIXED},
    ),
    "margins": (np.where(Y, "bad", "good"), {"y_score": LOGITS[:, 0], "pos_label": "bad"}),
    "two columns": (Y, {"y_score": LOGITS[:, 1::-1], "logits": True, "count": np.arange(1500) % 3}),
    "dropped rows": (Y, {"y_score": np.where(AMOUNTS < 9, np.nan, S), "missing": "drop"}),
    "another prevalence": (Y, {"y_score": S, "prevalence": 0.02, "cost": FIXED}),
    "multilabel": (TRUTH, {"y_score": SCORES, "cost": BY_ROW, "exclude": [2]}),
    "spans": (spans(False), {"y_score": spans(True), "task": "spans", "cost": FIXED}),
}


def tiles(page):
    return dict(
        page.locator("#tiles dd").evaluate_all("all => all.map(d => [d.dataset.measure, d.innerText])")
    )


def cells(page, table):
    return page.locator(f"{table} tbody tr").evaluate_all(
        "rows => rows.map(r => [...r.cells].map(c => c.textContent))"
    )


def expected(report, names, pattern="{}"):
    values = [report[name if name in ("cost", "macro_f1") else pattern.format(name)].value for name in names]
    counts = [name in ("tp", "fp", "fn", "alerts") for name in names]
    return [figure(int(v) if count and v == int(v) else v) for v, count in zip(values, counts, strict=True)]


def enter(page, field, value):
    page.fill(field, str(value))
    page.press(field, "Enter")


@pytest.mark.parametrize("form", FORMS)
def test_figures_groups_and_matrix_equal_evaluate_at_every_threshold_shown(opened, form):
    truth, options = FORMS[form]
    options = {**options, "by": SHOPS[: len(truth)]}
    page = opened(fm.evaluate(truth, **options))
    last, binary = int(page.get_attribute("#threshold", "max")), form not in ("multilabel", "spans")
    pattern = "{}" if binary else "micro_{}"
    for stop in (None, 0, 1, last // 3, last * 7 // 10, last):
        if stop is not None:
            page.fill("#threshold", str(stop))
        shown, threshold = tiles(page), page.input_value("#typed")
        report = fm.evaluate(truth, threshold=float(threshold) if threshold else None, **options)
        assert len(shown) >= 7
        assert list(shown.values()) == expected(report, shown, pattern)
        if stop is not None:
            groups = cells(page, "#tried .table:last-child")
            assert groups == [[name, *expected(own, shown, pattern)] for name, own in report.groups.items()]
        if binary and form != "margins":
            matrix = [[float(cell.replace(",", "")) for cell in row[1:]] for row in cells(page, ".matrix")]
            assert np.array(matrix) == pytest.approx(report.confusion.matrix, rel=1e-3, abs=1e-3)


def test_a_typed_threshold_is_compared_in_the_precision_of_the_scores(opened):
    scores = np.float32([0.7, 0.7, 0.2, 0.9])
    page = opened(fm.evaluate([1, 1, 0, 0], y_score=scores))
    enter(page, "#typed", 0.7)
    assert (tiles(page)["tp"], tiles(page)["fp"]) == ("2", "1")
    enter(page, "#typed", 0.70042)
    assert page.input_value("#typed") == "0.7"
    assert "nearest threshold to 0.70042" in page.inner_text("#status")


def test_the_plots_follow(opened):
    page = opened(fm.evaluate(Y, y_score=S, by=SHOPS))
    enter(page, "#typed", 0.2)
    report = fm.evaluate(Y, y_score=S, by=SHOPS, threshold=0.2)

    def place(title, shape):
        """Where a shape lies between the ends of the axes, from 0 to 1."""
        plot = page.locator("figure", has_text=title)
        axes, box = (
            plot.locator(own).evaluate("e => { const b = e.getBBox(); return [b.x, b.y, b.width, b.height] }")
            for own in (".axis", shape)
        )
        return (box[0] + box[2] / 2 - axes[0]) / axes[2], 1 - (box[1] + box[3] / 2 - axes[1]) / axes[3]

    at = {name: report[name].value for name in ("recall", "precision", "fpr")}
    assert place("Precision and recall", ".point") == pytest.approx((at["recall"], at["precision"]), abs=1e-3)
    assert place("ROC", ".point") == pytest.approx((at["fpr"], at["recall"]), abs=1e-3)
    assert place("Measures at each", ".vertical")[0] == pytest.approx(0.2, abs=1e-3)
    names, values = (page.locator(f".intervals {own}").all_inner_texts() for own in ("button", ".number"))
    assert dict(zip(names, values, strict=True)) == {
        k: figure(v["f1"].value) for k, v in report.groups.items()
    }


def test_prices_and_a_budget_with_a_way_back(opened):
    scores = S.round(3)
    page = opened(fm.evaluate(Y, y_score=scores))
    before, cost_plot = tiles(page), page.locator("figure", has_text="Cost at each")
    assert cost_plot.is_hidden()
    enter(page, "#miss", 30)
    enter(page, "#alert", 2)
    assert cost_plot.is_visible()
    flags = scores >= np.unique(scores)[:, None]
    costs, alerts = 30 * (Y & ~flags).sum(axis=1) + 2 * flags.sum(axis=1), flags.sum(axis=1)
    page.click("#cheapest")
    assert tiles(page)["cost"] == figure(float(costs.min()))
    enter(page, "#budget", 200)
    assert tiles(page)["alerts"] == str(alerts[alerts <= 200].max())
    page.click("#cheapest")
    assert tiles(page)["cost"] == figure(float(costs[alerts <= 200].min()))
    enter(page, "#miss", -1)
    assert page.input_value("#miss") == "30"
    page.click("#back")
    assert (tiles(page), page.input_value("#typed"), page.input_value("#budget")) == (before, "0.5", "")


def test_one_label_moves_while_the_others_keep_their_own_thresholds(opened):
    point = fm.choose_threshold(TRUTH, SCORES, per_label=True)
    page = opened(point)
    page.select_option("#label", "1")
    assert float(page.input_value("#typed")) == point.threshold[1]
    enter(page, "#typed", 0.9)
    report = fm.evaluate(TRUTH, y_score=SCORES, threshold={**point.threshold, 1: 0.9})
    assert list(tiles(page).values()) == expected(report, tiles(page), "{}[1]")
    page.select_option("#label", "")
    assert list(tiles(page).values()) == expected(report, tiles(page), "micro_{}")


def test_predictions_that_no_threshold_made_are_shown_as_they_are(opened):
    report = fm.evaluate(Y, TRUTH[:, 1], y_score=S)
    page = opened(report)
    assert page.input_value("#typed") == ""
    assert list(tiles(page).values()) == expected(report, tiles(page))


def test_handle_and_figures_agree_after_going_back(opened):
    report = fm.evaluate(Y, y_score=S)
    page = opened(report)
    page.focus("#threshold")
    for key in ("Home", "PageUp", "ArrowRight"):
        page.keyboard.press(key)
    left = page.input_value("#threshold"), page.input_value("#typed"), tiles(page)
    opened(report).go_back()
    assert (page.input_value("#threshold"), page.input_value("#typed"), tiles(page)) == left
    assert list(left[2].values()) == expected(fm.evaluate(Y, y_score=S, threshold=float(left[1])), left[2])


def test_a_threshold_page_states_prices_rows_and_broken_requirements(opened):
    page = opened(fm.choose_threshold(Y, S, cost=FIXED, require=["precision >= 0.7", "recall.low >= 0.1"]))
    assert "Prices: a miss costs 10; any alert costs 1." in page.inner_text("header")
    assert "tuning rows" in page.inner_text("#explore > p")
    rows = [row for row in cells(page, "#figures .explained:nth-of-type(1)") if row[1] == "tuning rows"]
    assert len(rows) >= 4
    for row in rows:
        flags = float(row[2]) <= S
        assert row[-1] == ("met" if flags.any() and Y[flags].mean() >= 0.7 else "NOT met")
    page.click("#cheapest")
    assert page.inner_text("#limits .fail") == "precision >= 0.7: NOT met"
    assert "recall.low >= 0.1: not checked here" in page.inner_text("#limits")


def test_numbers_are_written_as_the_library_writes_them(opened):
    page = opened(fm.evaluate([1, 0], y_score=[0.9, 0.1], threshold=0.95))
    for price in (0.0625, 0.1875, 0.1235, 0.99996, 1e-5, 12.125, 100.25, 999.96, 1000.5, 1001.5, 1234567.5):
        enter(page, "#miss", price)
        assert tiles(page)["cost"] == figure(price)
