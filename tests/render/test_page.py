"""The HTML page, in a real browser."""

import shutil
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.special import expit

import fmeasure as fm

CHROMIUM = shutil.which("chromium")
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
AWKWARD = ["<b>x</b>", "$a^$", "</script><script>window.ran=1</script>", '"><img src=x>', "_hidden"]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's page, and afterwards holds it to no request and no error."""
    page, path, faults = browser.new_page(), tmp_path / "page.html", []
    page.on(
        "request",
        lambda request: request.url.startswith(("data:", path.as_uri())) or faults.append(request.url),
    )
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))

    def show(result):
        path.write_text(result.to_html(), encoding="utf-8")
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return page

    yield show
    page.close()
    assert faults == []


def scored(shape=3000):
    rng = np.random.default_rng(0)
    logits = rng.normal(-1, 2, shape)
    return rng.random(shape) < expit(logits), logits, rng.gamma(2, 20, len(logits))


@pytest.mark.parametrize("form", ["probabilities", "weighted logits", "multilabel"])
def test_the_sliders_figures_equal_evaluate(opened, form):
    truth, logits, amounts = scored((500, 3) if form == "multilabel" else 3000)
    options = {
        "y_score": expit(logits).astype(np.float32),
        "cost": fm.Cost(miss=amounts, false_alarm=1, alert=2),
    }
    if form == "weighted logits":
        options |= {"y_score": logits, "logits": True, "sample_weight": amounts / 40}
    page = opened(fm.evaluate(truth, **options))
    assert page.inner_text("[data-measure=threshold]") == "0.5"
    last = int(page.get_attribute("#threshold", "max"))
    for stop in (0, 1, last // 3, last // 2, last - 1, last):
        page.fill("#threshold", str(stop))
        shown = dict(
            page.eval_on_selector_all("dd", "all => all.map(dd => [dd.dataset.measure, dd.textContent])")
        )
        report = fm.evaluate(truth, threshold=float(shown.pop("threshold")), **options)
        assert len(shown) >= 8
        for name, text in shown.items():
            last_digit = 10.0 ** -len(text.partition(".")[2])
            assert float(text.replace(",", "")) == pytest.approx(
                report[name].value, abs=last_digit * 0.5001
            ), name


def test_labels_stay_text(opened):
    scores = np.random.default_rng(0).dirichlet(np.ones(5), 100)
    page = opened(fm.evaluate(AWKWARD * 20, y_score=scores, labels=AWKWARD, by={"<i>by</i>": AWKWARD * 20}))
    assert set(AWKWARD) <= set(page.locator("td").all_text_contents())
    assert page.locator("b, i, img:not([src^='data:'])").count() == 0
    assert page.evaluate("window.ran") is None
    for source in page.eval_on_selector_all("img", "all => all.map(image => image.src)"):
        words = "".join(ElementTree.fromstring(b64decode(source.partition(",")[2])).itertext())
        if "Reliability of the top class" in words:  # It names no class.
            continue
        assert "<b>x</b>" in words
        assert "$a^$" in words


def test_tables_sort_by_number_and_keep_their_totals(opened):
    page = opened(fm.evaluate(list("abc"), list("abc"), count=[900, 10_000, 30]))
    for expected in ("cab", "bac"):
        page.click("th:has-text('support') button")
        names = page.locator("table").first.locator("td:first-child").all_text_contents()
        assert names == [*expected, "macro", "weighted", "micro"]


def test_every_verb_has_a_page_that_leads_with_its_answer(opened):
    truth, logits, _ = scored(400)
    comparison = fm.compare(truth, {"old": logits > 3, "new": logits > 0})
    results = {
        "new is better than old": comparison,
        "For the highest f1": fm.choose_threshold(truth, expit(logits)),
        "Failed": fm.check(comparison, "recall >= 0.99"),
    }
    for answer, result in results.items():
        page = opened(result)
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.locator("main > *").nth(1).inner_text().startswith(answer)
        assert page.locator("img").count() > 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
