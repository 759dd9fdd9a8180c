"""Measures how often intervals cover the truth, and how often tests reject a true null.

python -m studies.coverage                   every scenario; writes docs/coverage.md
python -m studies.coverage clusters binary   the scenarios whose names hold all of these words, in full
python -m studies.coverage --runs 200 null   with fewer runs

The page lists every miss of a target. The tests hold a slice of the scenarios to theirs.
"""

import argparse
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from studies.scenarios import CHECK, DEVELOPMENT
from studies.trials import Finding, Scenario, run

RUNS = 2000
PAGE = Path(__file__).parents[1] / "docs" / "coverage.md"

Results = Mapping[Scenario, list[Finding]]

INTRODUCTION = """\
# Coverage of the intervals

`make coverage` writes this page. Each scenario draws {runs:,} test sets from a made-up population and asks
how often the 95% interval holds the population's value, which is taken from all those rows together.
[Uncertainty](uncertainty.md) describes the methods, `studies/scenarios.py` the populations, and
`python -m studies.coverage WORDS` prints every measure of the scenarios with those words in their names.

- **Coverage** is the share of the intervals given that hold the true value. The target is 93%, or 90% in
  scenarios marked †, where a class expects fewer than five rows.
- **Width** is the mean width over the central 95% of the estimate's errors. The target is at most 1.3 for
  measures that expect ten or more hits and errors; others are not shown. Coverage comes before width.
- **Withheld** is the share of runs without an interval, those with an undefined value included. Where it
  is over 95%, too few are left to give a coverage.
- **Rejected** is the share of equally good pairs of models with p ≤ 0.05. The target is at most 5.5%.
- **Gate fails** is the share of them that fail `MEASURE.change.high >= 0`. The target is at most 5%.
- **Missed** is the share of all runs whose chosen threshold fails its requirement on the population. The
  target is at most 5%. **Refused** is the share in which no threshold met the bound.

Scenarios named sampled, drawn or chosen take samples that are not uniform (`studies/designs.py`): by truth,
by prediction, by score band or in proportion to the score, with weights that differ up to 2,000 times. Each
is run with weights alone, and with `strata` where it has any; then at most 10% may be withheld. There, hits
and errors count towards ten in units of the heaviest rows among which they are drawn. With clusters,
coverage comes before width, so a width there is shown and is no miss.

A row shows the worst of its measures. Chance moves a rate by about {error:.1f} points (one standard error),
so the lowest of a dozen tends to lie below its true rate. Scenarios named null have four times the runs, and
those named chosen half.
"""

SETS = {
    "Check scenarios": (
        CHECK,
        "No method was changed in answer to these. Each earlier check scenario that led to a change moved "
        "to the development set, and those of its kind were replaced by new ones. Both sets draw on the "
        "same families of populations.",
    ),
    "Development scenarios": (DEVELOPMENT, "The methods were tuned on these, so they flatter them."),
}


def runs_of(scenario: Scenario, runs: int) -> int:
    """An exact 5% test would pass 5.5% by chance in one of seven studies of 2,000 runs, so tests get more."""
    return {"null": 4 * runs, "chosen": runs // 2}.get(scenario.kind, runs)


def percent(share: float) -> str:
    return f"{share:.1%}" if share == share else ""


def worst(findings: list[Finding], field: str, pick=max, show=percent) -> str:
    known = [each for each in findings if getattr(each, field) > 0]
    if not known:
        return ""
    found = pick(known, key=lambda each: getattr(each, field))
    return f"{show(getattr(found, field))} `{found.measure}`"


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)) + "\n"


def coverage_table(results: Results) -> str:
    rows = [
        [
            scenario.name + (" †" if findings[0].rare else ""),
            str(len(findings)),
            worst(findings, "coverage", min),
            worst([each for each in findings if each.ample], "width", show="{:.2f}".format),
            worst([each for each in findings if each.withheld >= 0.005], "withheld"),
        ]
        for scenario, findings in results.items()
        if scenario.kind != "chosen"
    ]
    return table(["scenario", "measures", "lowest coverage", "greatest width", "most withheld"], rows)


def null_table(results: Results) -> str:
    rows = [
        [scenario.name, worst(findings, "rejected"), worst(findings, "gate")]
        for scenario, findings in results.items()
        if scenario.kind == "null"
    ]
    return table(["scenario", "most rejected", "most gate fails"], rows)


def chosen_table(results: Results) -> str:
    rows = [
        [scenario.name, f"`{each.measure}`", percent(each.flatters), percent(each.withheld)]
        for scenario, findings in results.items()
        for each in findings
        if scenario.kind == "chosen"
    ]
    return table(["scenario", "requirement", "missed", "refused"], rows)


def full_table(results: Results, *, only_misses: bool = False) -> str:
    rows = [
        [
            scenario.name,
            f"`{each.measure}`",
            percent(each.coverage),
            f"{each.width:.2f}" if each.ample and each.width == each.width else "",
            *map(percent, (each.withheld, each.rejected)),
            ", ".join(each.misses),
        ]
        for scenario, findings in results.items()
        for each in findings
        if each.misses or not only_misses
    ]
    return table(["scenario", "measure", "coverage", "width", "withheld", "rejected", "misses"], rows)


def page(results: Results, runs: int) -> Iterator[str]:
    yield INTRODUCTION.format(runs=runs, error=100 * np.sqrt(0.95 * 0.05 / runs))
    for title, (scenarios, note) in SETS.items():
        own = {scenario: results[scenario] for scenario in scenarios}
        findings = [each for found in own.values() for each in found]
        coverage = np.nanmedian([each.coverage for each in findings])
        width = np.nanmedian([each.width for each in findings if each.ample])
        yield (
            f"## {title}\n\n{note}\n\n"
            f"{len(own)} scenarios give {len(findings)} pairs of scenario and measure,"
            f" with a median coverage of {coverage:.1%} and a median width of {width:.2f}.\n"
        )
        yield coverage_table(own)
        yield null_table(own)
        yield chosen_table(own)
        missed = sum(bool(each.misses) for each in findings)
        yield f"Pairs that miss a target: {missed}.\n"
        if missed:
            yield full_table(own, only_misses=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--runs", type=int, default=RUNS)
    arguments = parser.parse_args()
    results = {}
    for scenario in (*CHECK, *DEVELOPMENT):
        if all(word in scenario.name for word in arguments.words):
            print(scenario.name, file=sys.stderr)
            results[scenario] = run(scenario, runs_of(scenario, arguments.runs))
    whole = not arguments.words and arguments.runs >= RUNS
    if whole:
        PAGE.write_text("\n".join(page(results, arguments.runs)), encoding="utf-8")
    print(full_table(results, only_misses=whole))


if __name__ == "__main__":
    main()
