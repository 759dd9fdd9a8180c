"""Samples that are not uniform: a made-up population, and the ways in which people draw from one."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logit, ndtri

import fmeasure as fm
from studies.worlds import Sample

POPULATION = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Audit:
    """A binary population with normal scores, sampled with replacement and weighted back.

    The scores of the positives lie `apart` standard deviations above those of the negatives, but the share
    `hidden` of them look like negatives. The model flags scores from `threshold` up.

    `by` says what the chances follow. `sizes` gives the rows drawn from each stratum: the negatives and the
    positives; the unflagged and the flagged; or the score bands between the `edges`, lowest first. By
    `score`, the chance is in proportion to the score plus `floor`. `strata` says whether the verbs are told
    the strata.

    With `cluster_size`, whole clusters of that many rows are drawn, by their highest score, and a cluster
    explains the share `hard` of its rows' noise. With `amounts`, a miss costs a log-normal sum with that
    spread.
    """

    by: Literal["truth", "prediction", "band", "score"]
    prevalence: float
    apart: float
    sizes: tuple[int, ...]
    strata: bool = False
    threshold: float = 0.3
    edges: tuple[float, ...] = ()
    floor: float = 0.0
    hidden: float = 0.0
    cluster_size: int = 1
    hard: float = 0.0
    amounts: float = 0.0
    new_apart: float | None = None

    def population(self, rng):
        """The truth, and the probabilities of an old and a new model."""
        shape = POPULATION // self.cluster_size, self.cluster_size

        def noise():
            common = np.sqrt(self.hard) * rng.standard_normal((shape[0], 1))
            return (common + np.sqrt(1 - self.hard) * rng.standard_normal(shape)).ravel()

        truth, shared = noise() < ndtri(self.prevalence), noise()
        visible = truth & (rng.random(len(truth)) >= self.hidden)
        scores = []
        for apart in (self.apart, self.new_apart or self.apart):
            evidence = apart * visible + np.sqrt(0.8) * shared + np.sqrt(0.2) * noise()
            scores.append(expit(apart * (evidence - apart / 2) + logit(self.prevalence)))
        return truth.astype(np.int8), *scores

    def draw(self, rng, runs):
        truth, old, new = self.population(rng)
        top = old.reshape(-1, self.cluster_size).max(axis=1)
        if self.by == "score":
            chance = (top + self.floor) / (top + self.floor).sum()
            drawn, stratum = rng.choice(len(top), (runs, *self.sizes), p=chance), None
            weight = 1 / (self.sizes[0] * chance[drawn])
        else:
            part = (
                truth if self.by == "truth" else np.searchsorted(self.edges or [self.threshold], top, "right")
            )
            drawn, weight, stratum = stratified(rng, part, self.sizes, runs)
        rows = (drawn.reshape(-1, 1) * self.cluster_size + np.arange(self.cluster_size)).ravel()
        options = design_options(weight, stratum if self.strata else None, self.cluster_size)
        if self.amounts:
            options["cost"] = fm.Cost(miss=rng.lognormal(4, self.amounts, len(truth))[rows], alert=5)
        options["threshold"] = self.threshold
        return Sample(truth[rows], old[rows], new[rows], "y_score", options, (truth, old))


@dataclass(frozen=True, kw_only=True)
class ClassAudit:
    """Classes with some shares and recalls, of which `sizes` rows are drawn by truth or by prediction."""

    by: Literal["truth", "prediction"]
    shares: tuple[float, ...]
    recall: tuple[float, ...]
    sizes: tuple[int, ...]
    strata: bool = False

    def draw(self, rng, runs):
        classes, shares = len(self.shares), np.divide(self.shares, sum(self.shares))
        truth = rng.choice(classes, POPULATION, p=shares)
        wrong = (truth + rng.integers(1, classes, POPULATION)) % classes
        pred = np.where(rng.random(POPULATION) < np.take(self.recall, truth), truth, wrong)
        drawn, weight, stratum = stratified(rng, truth if self.by == "truth" else pred, self.sizes, runs)
        rows, options = drawn.ravel(), design_options(weight, stratum if self.strata else None, 1)
        return Sample(truth[rows], pred[rows], pred[rows], "y_pred", options)


def stratified(rng, part, sizes, runs):
    """The units drawn from the parts, their weights and their strata, all with a row for each run."""
    members = [np.flatnonzero(part == stratum) for stratum in range(len(sizes))]
    drawn = np.hstack([rng.choice(own, (runs, size)) for own, size in zip(members, sizes, strict=True)])
    weight = np.repeat([len(own) / size for own, size in zip(members, sizes, strict=True)], sizes)
    stratum = np.repeat(np.arange(len(sizes)), sizes) + len(sizes) * np.arange(runs)[:, None]
    return drawn, np.broadcast_to(weight, drawn.shape), stratum


def design_options(weight, stratum, cluster_size):
    """The keywords that describe the rows of some sampled units."""
    runs, size = weight.shape
    columns = {"by": np.repeat(np.arange(runs), size), "sample_weight": weight, "strata": stratum}
    columns["cluster"] = np.arange(runs * size) if cluster_size > 1 else None
    return {name: np.repeat(values, cluster_size) for name, values in columns.items() if values is not None}
