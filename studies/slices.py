"""How often a search for slices is right: `python -m studies.slices [WORD ...] [--trials N]`.

Each table has five normal columns and five of 10 categories. Words choose the scenarios whose names hold
them. docs/slices.md has the results.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from fmeasure.verbs.slices import slices

PLANTED = {
    "one condition": (["x0"], lambda table: table["x0"] > ndtri(0.98)),
    "two conditions": (["c0", "x0"], lambda table: (table["c0"] == 3) & (table["x0"] > ndtri(0.8))),
}
"""The columns and the rows of a slice that holds 2% of the table."""


@dataclass(frozen=True)
class Scenario:
    """A model that errs on a share `error` of the rows, and three times as often in the `planted` slice.

    The rows of a cluster share half of the variance of their difficulty, and all columns but x0 and c0.
    Weights are log-normal. With `shifted`, x0 tells the true class, so the mix of classes differs by slice.
    """

    rows: int = 20_000
    error: float = 0.1
    planted: str | None = None
    cluster_size: int = 1
    weight_spread: float = 0.0
    classes: int = 2
    shifted: bool = False
    measure: str | None = None

    def draw(self, random):
        """The keywords of one call."""
        cluster = np.arange(self.rows) // self.cluster_size
        table = {}
        for place in range(5):
            owner = cluster if place else np.arange(self.rows)
            table[f"x{place}"] = random.normal(size=self.rows)[owner]
            table[f"c{place}"] = random.integers(10, size=self.rows)[owner]
        inside = PLANTED[self.planted][1](table) if self.planted else np.zeros(self.rows, bool)
        truth = random.integers(self.classes, size=self.rows)
        if self.shifted:
            truth = (ndtr(table["x0"]) * self.classes).astype(int)
        difficulty = (random.normal(size=self.rows)[cluster] + random.normal(size=self.rows)) / np.sqrt(2)
        wrong = ndtr(difficulty) < self.error * np.where(inside, 3, 1)
        pred = (truth + wrong * random.integers(1, self.classes, size=self.rows)) % self.classes
        weight = random.lognormal(0, self.weight_spread, self.rows) if self.weight_spread else None
        design = {"sample_weight": weight, "cluster": cluster if self.cluster_size > 1 else None}
        return {"y_true": truth, "y_pred": pred, "features": table, "measure": self.measure, **design}

    def rate(self, trials, seed=0):
        """The share of trials that report any slice or, if one is planted, put its columns first."""
        hits = 0
        for trial in range(trials):
            found = slices(**self.draw(np.random.default_rng([seed, trial])))
            if self.planted and found:
                hits += (
                    set(PLANTED[self.planted][0]) <= set(found[0]["columns"])
                    and 200 <= found[0]["rows"] <= 800
                )
            elif not self.planted:
                hits += bool(found)
        return hits / trials


SCENARIOS = {
    "none: 20,000 rows": Scenario(),
    "none: 500 rows": Scenario(500),
    "none: 1% errors": Scenario(5_000, error=0.01),
    "none: 200 clusters of 25": Scenario(5_000, cluster_size=25),
    "none: 40 clusters of 100": Scenario(4_000, cluster_size=100),
    "none: very unequal weights": Scenario(5_000, weight_spread=1.5),
    "none: macro F1, class mix varies": Scenario(5_000, classes=8, shifted=True),
    "planted: one condition": Scenario(planted="one condition"),
    "planted: two conditions": Scenario(planted="two conditions"),
    "planted: one condition, 5% errors": Scenario(planted="one condition", error=0.05),
    "planted: two conditions, 5% errors": Scenario(planted="two conditions", error=0.05),
    "planted: two conditions, clusters of 10": Scenario(planted="two conditions", cluster_size=10),
    "planted: two conditions, weights": Scenario(planted="two conditions", weight_spread=0.5),
    "planted: two conditions, macro F1": Scenario(planted="two conditions", classes=5),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--trials", type=int, default=300)
    options = parser.parse_args()
    for name, scenario in SCENARIOS.items():
        if all(word in name for word in options.words):
            print(f"| {name} | {scenario.rate(options.trials):.1%} |", flush=True)
