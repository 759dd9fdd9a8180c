"""The page's words, tables and mistakes, in a real browser."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fmeasure as fm
from fmeasure.cli.main import run

AWKWARD = ["<b>x</b>", "$a^$", "</script><script>window.ran=1</script>", '"><img src=x>', "any"]
TUMOURS = Path(__file__).parents[2] / "examples" / "tumours.csv"
RNG = np.random.default_rng(0)
S = RNG.beta(0.5, 2, 2000)
Y, SHOPS = RNG.random(2000) < S, RNG.choice(["web", "app", "a_shop_with_a_very_long_name_" * 3], 2000)
TRUE = RNG.integers(0, 20, 2000)
PRED = np.where(RNG.random(2000) < 0.7, TRUE, RNG.integers(0, 20, 2000))
WORDS = [[f"word{i}" for i in range(40)] + ["Ada", "King", f"end{row}"] for row in range(120)]
TAGGED = pd.DataFrame(
    {
        "tokens": WORDS,
        "true": [["O"] * 40 + ["B-PER", "I-PER", "O"]] * 120,
        "pred": [["O"] * 41 + ["B-PER", "O"]] * 120,
    }
)

PAGES = {
    "The model catches": lambda: fm.evaluate(Y, y_score=S, by=SHOPS, cost=fm.Cost(miss=1e6, alert=1)),
    "The model is right on": lambda: fm.evaluate(TRUE, PRED),
    "On held-out rows": lambda: fm.choose_threshold(Y, S, require="precision >= 0.6", by=SHOPS),
    "new is better than old": lambda: fm.compare(Y, {"old": S > 0.9, "new": S > 0.3}, by=SHOPS),
    "Failed: 1 of 1": lambda: fm.check(fm.evaluate(Y, y_score=S), "recall >= 0.99"),
    "120 mistakes": lambda: fm.errors("true", "pred", data=TAGGED, task="entities"),
    "The model is most surely weak": lambda: fm.slices(Y, Y & (SHOPS != "app"), features={"shop": SHOPS}),
    "If the scores": lambda: fm.sample(y_score=S, threshold=0.4, n=200),
}

CUT_OFF = """() => [...document.querySelectorAll("td, th, svg, input, h1, p, li, dd")].filter((element) => {
    const box = element.getBoundingClientRect();
    const spills = element.tagName === "TD" && element.scrollWidth > element.clientWidth + 1;
    return box.width && (spills || box.left < 0 || box.right > document.documentElement.clientWidth + 1);
}).map((element) => element.textContent)"""


def column(page, place, table="#mistakes"):
    return page.locator(f"{table} tbody td:nth-child({place})").all_text_contents()


def held(page_text):
    return json.loads(re.search('id="data">(.*?)</script>', page_text)[1])


@pytest.mark.parametrize("opening", PAGES)
def test_every_page_opens_with_its_answer_and_hides_nothing_on_a_phone_or_on_paper(opened, opening):
    page = opened(PAGES[opening]())
    assert page.inner_text("h1").startswith(opening)
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")
    assert page.evaluate(CUT_OFF) == []
    page.set_viewport_size({"width": 1280, "height": 800})
    page.reload()
    page.evaluate("addEventListener('resize', (event) => event.stopImmediatePropagation(), true)")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 718, "height": 1000})  # A4 within its margins; printing runs no script.
    assert page.evaluate(CUT_OFF) == []


def test_dark_mode_is_dark_but_prints_light(opened):
    page = opened(fm.evaluate([0, 1], [0, 1]))
    paper = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(paper) == "rgb(20, 24, 28)"
    page.emulate_media(media="print")
    assert page.evaluate(paper) == "rgb(255, 255, 255)"


def test_labels_stay_text(opened):
    scores = RNG.dirichlet(np.ones(5), 100)
    page = opened(fm.evaluate(AWKWARD * 20, y_score=scores, labels=AWKWARD, by={"<i>by</i>": AWKWARD * 20}))
    for place in ("#figures td", ".intervals button", ".matrix td", "#mistakes td", "option"):
        assert set(AWKWARD) <= set(page.locator(place).all_text_contents())
    assert page.locator("b, i, img").count() == 0
    assert page.evaluate("window.ran") is None


def test_tables_sort_by_number_and_keep_their_totals(opened):
    page = opened(fm.evaluate(list("abc"), list("abc"), count=[900, 10_000, 30]))
    for expected in ("cab", "bac", "abc"):
        page.press("th:has-text('support') button", "Enter")
        names = page.locator("table").first.locator("td:first-child").all_text_contents()
        assert names == [*expected, "macro", "weighted", "micro"]


def test_p_values_and_scores_sort_as_numbers_and_captions_stay_true(opened):
    models = {f"m{cut}": cut < S for cut in (0.3, 0.95, 0.31, 0.42, 0.2)}
    comparison = fm.compare(Y, models)
    page = opened(comparison)
    page.click("th:has-text('p (Holm)') button")
    order = [name.removesuffix(" *") for name in column(page, 1, "#figures")]
    p_values = [max(comparison[name].p_value, 9.99e-5) for name in order[:-1]]
    assert (p_values, order[-1]) == (sorted(p_values), "m0.3")
    assert page.inner_text("#figures caption").startswith("Sorted by p (Holm), ascending.")
    page = opened(fm.errors([1, 1, 1, 1], y_score=[-10.0, 1e-5, -2.0, 0.25], threshold=0.5))
    page.click("th:has-text('score') button")
    assert list(map(float, column(page, 4))) == [-10, -2, 1e-5, 0.25]


def test_a_cell_a_class_and_a_group_lead_to_their_mistakes(opened):
    page = opened(fm.evaluate(TRUE % 3, PRED % 3, by=SHOPS))
    true, pred = TRUE % 3, PRED % 3
    links = {
        ".matrix tbody tr:nth-child(2) td:nth-child(4) button": (true == 1) & (pred == 2),
        "#figures td button:text-is('0')": (true == 0) | (pred == 0),
        "#figures td button:text-is('app')": SHOPS == "app",
    }
    for link, wanted in links.items():
        page.press(link, "Enter")
        assert page.evaluate("document.activeElement.textContent") == "The mistakes"
        while page.is_visible("#mistakes > button"):
            page.click("#mistakes > button")
        assert list(map(int, column(page, 1))) == np.flatnonzero(wanted & (true != pred)).tolist()


def test_a_slice_leads_to_its_mistakes(opened):
    pred = (Y & (SHOPS != "app")) | (np.arange(2000) < 30)
    page = opened(fm.slices(Y, pred, features={"shop": SHOPS}))
    page.locator("#figures td button").first.click()
    assert list(map(int, column(page, 1))) == np.flatnonzero((pred != Y) & (SHOPS == "app"))[:50].tolist()


def test_every_entity_can_be_found_is_marked_in_its_sentence_and_is_printed(opened):
    page = opened(PAGES["120 mistakes"]())
    assert page.inner_text("#mistakes [role=status]") == "Showing 50 of 120."
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(column(page, 1)) == 120
    page.fill("[name=search]", "END117")
    assert column(page, 1) == ["117"]
    assert "".join(page.locator("td mark.true").all_text_contents()) == "Ada King"
    assert page.locator("td mark.pred").all_text_contents() == ["King"]
    assert page.inner_text("td:has(mark)") == " ".join(WORDS[117])


def test_a_report_holds_other_columns_only_if_they_are_named():
    table = pd.DataFrame({"id": ["id-ada", "id-bob"], "y": [1, 0], "p": [0, 1], "mail": ["ada@x", "bob@x"]})
    report = fm.evaluate("y", "p", data=table)
    for result in (report, fm.check(report, "f1 >= 0.5")):
        assert not re.search("id-ada|ada@x", result.to_html())
        assert "ada@x" in result.to_html(show="mail")
        assert "id-ada" not in result.to_html(show="mail")
    assert "Ada" not in fm.evaluate("true", "pred", data=TAGGED, task="entities").to_html()
    assert "ada@x" in fm.errors("y", "p", data=table).to_html()
    with pytest.raises(fm.InputError, match=r'"male".*"mail"'):
        report.to_html(show="male")
    with pytest.raises(fm.InputError, match="lists none"):
        report.confusion.to_html(show="mail")


def test_a_report_holds_a_stated_number_of_mistakes_and_some_of_every_kind():
    true, pred = np.array([0] * 5000 + [1, 2]), np.array([1] * 5000 + [2, 2])
    listing = held(fm.evaluate(true, pred).to_html())["listing"]
    assert "2,000 of 5,001 mistakes" in listing["statement"]
    assert list(map(int, listing["columns"][0])) == [*range(1999), 5000]


def test_input_that_changed_since_gives_no_mistakes():
    pred = np.array([0, 0, 1])
    report = fm.evaluate([0, 1, 1], pred)
    pred[0] = 1
    assert held(report.to_html())["listing"]["columns"] == []


def test_a_page_names_no_folder():
    options = {"data": TUMOURS, "pos_label": "malignant"}
    report = fm.evaluate(**options)
    point, sheet = fm.choose_threshold(**options, test=TUMOURS), fm.sample(**options, threshold=0.5, n=50)
    for result in (report, point, sheet, fm.errors(**options), fm.check(report, "f1 >= 0.5")):
        assert "tumours.csv" in (text := result.to_html())
        assert str(TUMOURS.parent) not in text


def test_the_opening_never_rounds_to_perfect():
    text = fm.evaluate([1, 1, 0], [1, 0, 1], count=[9700, 3, 4157]).to_html()
    assert "catches 9,997 of every 10,000 positive rows; 30 of every 100 alerts are false." in text
    assert "9,700 caught and 3 missed, with 4,157 false alerts" in text


def test_there_are_no_controls_where_counts_alone_would_not_give_the_figures():
    report = fm.evaluate(
        [1, 0, 0], [1, 0, None], y_score=[0.9, 0.1, 0.2], missing="miss", cost=fm.Cost(false_alarm=1)
    )
    partly_labelled = fm.evaluate([*Y[:500].tolist(), *[None] * 1500], y_score=S, missing="estimate")
    emptied = fm.evaluate([1, 0, 1], y_score=[0.9, 0.1, None], missing="drop", by=list("aab"))
    for result in (report, partly_labelled, emptied):
        assert held(result.to_html())["explorer"] is None


def test_the_command_shows_a_named_column_and_reads_standard_input_once(tmp_path, monkeypatch):
    table, page = tmp_path / "rows.csv", tmp_path / "page.html"
    table.write_text("label,prediction,mail\n1,0,ada@x\n0,0,bob@x\n")
    for more, shown in (([], False), (["--show", "mail"], True)):
        assert run(["report", str(table), "-o", str(page), *more]) == 0
        assert ("ada@x" in page.read_text(), "bob@x" in page.read_text()) == (shown, False)
    assert run(["report", str(table), "--show", "mail"]) == 2
    with table.open() as piped:
        monkeypatch.setattr("sys.stdin", piped)
        assert run(["report", "-", "-o", str(page)]) == 0
    assert held(page.read_text())["listing"] is None


def test_the_weakest_group_is_neither_a_single_row_nor_one_whose_alerts_are_right():
    rows = {"y_true": [1, 1, 1, 0, 1], "y_pred": [1, 1, 0, 0, 0], "count": [500, 20, 30, 5000, 1]}
    by = ["all caught", "many missed", "many missed", "many missed", "one row"]
    for measures in ("f1", "cost"):
        report = fm.evaluate(**rows, by=by, cost=fm.Cost(miss=10, alert=1), measures=measures)
        assert report.blocks()[-2 - len(report.notes)].rows[0][0] == "many missed"
