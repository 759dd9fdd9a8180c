"""How often comparisons are right: `python -m studies.comparisons [STUDY ...] [--trials N]`.

Every trial goes through the public verbs, on data whose true values are known. docs/comparing.md has the
results.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

import fmeasure as fm
from fmeasure.core.types import Floats, Ints

Results = Iterator[tuple[str, dict[str, float]]]
"""The name of each scenario, and its figures."""

PREVALENCE = 0.3


def true_f1(skill: Floats | float, prevalence: float = PREVALENCE) -> Floats:
    """The F1 of a model that is wrong wherever a standard normal exceeds its skill."""
    right = ndtr(skill)
    return np.asarray(2 * prevalence * right / (2 * prevalence * right + 1 - right))


@dataclass(frozen=True)
class World:
    """Rows on which models err alike. `shared` is the share of a row's difficulty that all models meet."""

    rows: int
    shared: float = 0.7
    cluster_size: int = 1
    prevalence: float = PREVALENCE

    def draw(self, rng: Generator, skills: Floats) -> tuple[Ints, Ints]:
        """The truth, and a row of predictions for each skill. Difficulty is drawn once for each cluster."""
        truth, clusters = 1 * (rng.random(self.rows) < self.prevalence), self.rows // self.cluster_size
        own = rng.standard_normal((len(skills), clusters))
        difficulty = self.shared**0.5 * rng.standard_normal(clusters) + (1 - self.shared) ** 0.5 * own
        return truth, np.where(
            difficulty.repeat(self.cluster_size, axis=1) > skills[:, None], 1 - truth, truth
        )

    @property
    def cluster(self) -> Ints | None:
        return np.arange(self.rows) // self.cluster_size if self.cluster_size > 1 else None


def runs(trials: int) -> Results:
    """Two recipes whose runs differ in skill. A spread of 0.02 moves F1 by about half a point."""
    scenarios = {
        "runs vary by half a point": (World(10_000), 0.02),
        "runs vary by two points": (World(2_000), 0.08),
        "runs differ only by noise": (World(2_000), 0.0),
        "200 clusters": (World(2_000, cluster_size=10), 0.05),
    }
    for name, (world, spread) in scenarios.items():
        for size in (3, 5, 10):
            rng = np.random.default_rng(size)
            equal = [_recipes(rng, world, size, spread, 1.2) for _ in range(trials)]
            figures = {
                "called different": np.mean([one["b"].verdict != "inconclusive" for one in equal]),
                "difference covered": np.mean([_holds(one["b"].difference, 0) for one in equal]),
                "mean covered": np.mean(
                    [_holds(one.reports["a"]["f1"], _of_recipe(1.2, spread)) for one in equal]
                ),
            }
            if size == 5:
                skills = np.linspace(1.2, 2.2, 2001)
                gains = np.array([_of_recipe(skill, spread) for skill in skills]) - _of_recipe(1.2, spread)
                error = np.std([one["b"].difference.value for one in equal])
                better = float(np.interp(3 * error, gains, skills))
                found = (_recipes(rng, world, size, spread, better)["b"].verdict for _ in range(trials))
                figures["3 standard errors found"] = np.mean([verdict == "better" for verdict in found])
            yield f"{name}, {size} runs", {key: float(value) for key, value in figures.items()}


def _recipes(rng: Generator, world: World, size: int, spread: float, skill: float) -> fm.Comparison:
    truth, outputs = world.draw(rng, np.repeat([1.2, skill], size) + spread * rng.standard_normal(2 * size))
    recipes = {"a": fm.Runs(outputs[:size]), "b": fm.Runs(outputs[size:])}
    return fm.compare(truth, recipes, cluster=world.cluster)


def _of_recipe(skill: float, spread: float) -> float:
    """The mean F1 over all the runs that a recipe could give."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(9)
    return float(np.average(true_f1(skill + spread * nodes), weights=weights))


def _holds(estimate: fm.Estimate, truth: float) -> bool:
    return estimate.low <= truth <= estimate.high


def folds(trials: int) -> Results:
    """Five folds of real models. Each recipe reads its own half of eight equally telling features."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer
    from sklearn.tree import DecisionTreeClassifier

    halves = {"a": FunctionTransformer(lambda X: X[:, :4]), "b": FunctionTransformer(lambda X: X[:, 4:])}
    learners = DecisionTreeClassifier(random_state=0), LogisticRegression(), KNeighborsClassifier()
    scenarios = {
        type(learner).__name__: {name: make_pipeline(half, learner) for name, half in halves.items()}
        for learner in learners
    }
    scenarios["random trees of two seeds"] = {
        name: DecisionTreeClassifier(splitter="random", random_state=seed) for seed, name in enumerate("ab")
    }
    for name, recipes in scenarios.items():
        rng, different = np.random.default_rng(0), 0
        for _ in range(trials):
            truth = 1 * (rng.random(300) < PREVALENCE)
            features = rng.standard_normal((300, 8)) + 0.8 * truth[:, None]
            different += fm.compare_estimators(recipes, features, truth, cv=5)["b"].verdict != "inconclusive"
        yield name, {"called different": different / trials}


def leaderboard(trials: int) -> Results:
    """Thirty fixed models. Where they are all but equal, the last is the best by a hair."""
    equal = 1.2 + np.arange(30) * 1e-9
    scenarios = {
        "equal, 2,000 rows": (World(2_000), equal),
        "equal and independent, 500 rows": (World(500, shared=0), equal),
        "spread over five points, 2,000 rows": (World(2_000), np.linspace(1.1, 1.3, 30)),
        "one ahead by two points, 2,000 rows": (World(2_000), np.append(equal[:-1], 1.28)),
        "equal, 200 clusters": (World(2_000, cluster_size=10), equal),
    }
    for name, (world, skills) in scenarios.items():
        rng, found = np.random.default_rng(0), []
        for _ in range(trials):
            truth, outputs = world.draw(rng, skills)
            result = fm.compare(truth, dict(enumerate(outputs)), cluster=world.cluster)
            first = result.ranking[0]
            true = float(dict[object, float](enumerate(true_f1(skills)))[first])
            errors = result.winner.value - true, result.reports[first]["f1"].value - true
            found.append((29 in result.best, len(result.best), *errors, _holds(result.winner, true)))
        names = "best holds it", "size of best", "error of winner", "error uncorrected", "winner covered"
        yield name, dict(zip(names, np.mean(found, axis=0).tolist(), strict=True))


def unpaired(trials: int) -> Results:
    """A drop in skill between two samples. Only in the last scenario does the mix of classes change."""
    scenarios = {
        "100 and 100 rows": (World(100), World(100)),
        "200 and 5,000 rows": (World(200), World(5_000)),
        "2% positives, 2,000 rows": (World(2_000, prevalence=0.02),) * 2,
        "50 clusters": (World(500, cluster_size=10),) * 2,
        "30% and 15% positives, 2,000 rows": (World(2_000), World(2_000, prevalence=0.15)),
    }
    for name, worlds in scenarios.items():
        rng, found = np.random.default_rng(0), []
        true = float(true_f1(1.2, worlds[1].prevalence) - true_f1(1.4, worlds[0].prevalence))
        for _ in range(trials):
            reports = {}
            for week, world, skill in zip(("last", "this"), worlds, (1.4, 1.2), strict=True):
                truth, (output,) = world.draw(rng, np.array([skill]))
                reports[week] = fm.evaluate(truth, output, cluster=world.cluster)
            result = fm.compare(reports)
            warned = any("class mix" in note for note in result.notes)
            found.append((_holds(result["this"].difference, true), warned))
        yield name, dict(zip(("covered", "warned of the mix"), np.mean(found, axis=0).tolist(), strict=True))


STUDIES: dict[str, Callable[[int], Results]] = {
    one.__name__: one for one in (runs, folds, leaderboard, unpaired)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES), help=", ".join(STUDIES))
    parser.add_argument("--trials", type=int, default=1000)
    arguments = parser.parse_args()
    for study in arguments.studies:
        for name, figures in STUDIES[study](arguments.trials):
            print(
                f"{study}: {name}: " + ", ".join(f"{what} {value:.4f}" for what, value in figures.items()),
                flush=True,
            )


if __name__ == "__main__":
    main()
