"""A real browser, in which to open the pages that a test has written."""

import shutil

import pytest

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's page, and afterwards holds it to no request and no error."""
    page, faults, own = browser.new_page(), [], ("data:", tmp_path.as_uri())
    page.set_default_timeout(10_000)
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))

    def show(result, **settings):
        path = tmp_path / f"page {len(list(tmp_path.glob('page *')))}.html"
        path.write_text(result.to_html(**settings), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert faults == []
