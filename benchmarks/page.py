"""The size of a large page, and how fast it answers a change: `python -m benchmarks.page`."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import fmeasure as fm

# Each change is timed from its event until the page is laid out again.
CHANGES = """([id, event, values]) => values.map((value) => {
    const field = document.getElementById(id), start = performance.now();
    field.value = value;
    field.dispatchEvent(new Event(event, { bubbles: true }));
    document.body.offsetHeight;
    return performance.now() - start;
})"""
CONTROLS = {"threshold": ("input", range(5, 100, 10)), "miss": ("change", range(11, 21))}
CONTROLS["budget"] = ("change", range(1000, 11_000, 1000))


def reports():
    rng, cost = np.random.default_rng(0), fm.Cost(miss=10, alert=1)
    for name, shape, groups in [
        ("10M scores", 10**7, 0),
        ("100,000 scores in 200 groups", 10**5, 200),
        ("2,000 rows of 100 labels", (2000, 100), 0),
    ]:
        scores = rng.beta(0.5, 2, shape)
        by = rng.integers(0, groups, len(scores)) if groups else None
        yield name, fm.evaluate(rng.random(shape) < scores, y_score=scores, cost=cost, by=by)


def main():
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page, path = browser.new_page(), Path(folder, "page.html")
        for name, report in reports():
            report.to_dict()
            start = time.perf_counter()
            size = path.write_bytes(report.to_html().encode())
            print(f"{name}: {size / 1e6:.2f} MB, written in {time.perf_counter() - start:.1f} s")
            page.goto(path.as_uri())
            for control, (event, values) in CONTROLS.items():
                times = page.evaluate(CHANGES, [control, event, list(values)])
                print(f"  {control}: median {np.median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    main()
