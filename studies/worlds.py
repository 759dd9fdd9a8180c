"""Made-up populations. Each draws many test sets at once, with the outputs of two models on them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, ndtr, ndtri, softmax

import fmeasure as fm


class Sample(NamedTuple):
    """The truth, each model's output, the keyword that takes it, and the other keywords of a verb.

    `population` holds the truth and the old model's scores of all rows, if those are a finite set.
    """

    truth: Any
    old: Any
    new: Any
    keyword: str
    options: dict[str, Any]
    population: Any = None


@dataclass(frozen=True, kw_only=True)
class World:
    """What all populations share.

    `size` units make a test set. With `clusters`, they fall into that many, of sizes that differ by a
    log-normal factor with spread `uneven`; a cluster explains the share `hard` of what makes a unit hard, and
    `alike` of what decides its class. `agree` is the correlation of the two models' luck.
    """

    size: int
    clusters: int = 0
    uneven: float = 0.0
    hard: float = 0.0
    alike: float = 0.0
    weights: float = 0.0
    agree: float = 0.7

    def units(self, rng, runs):
        """The keywords that describe the units: their test set, cluster and weight."""
        if self.clusters:
            scale = rng.lognormal(-(self.uneven**2) / 2, self.uneven, runs * self.clusters)
            sizes = np.maximum(np.rint(scale * self.size / self.clusters), 1).astype(int)
            cluster = np.repeat(np.arange(len(sizes)), sizes)
            options = {"by": cluster // self.clusters, "cluster": cluster}
        else:
            options = {"by": np.repeat(np.arange(runs), self.size)}
        if self.weights:
            options["sample_weight"] = rng.lognormal(0, self.weights, len(options["by"]))
        return options

    def normal(self, rng, options, share, *shape):
        """A standard normal for each unit, of whose variance its cluster explains a share."""
        own = rng.standard_normal((len(options["by"]), *shape))
        if not (self.clusters and share):
            return own
        common = rng.standard_normal((options["cluster"][-1] + 1, *shape))[options["cluster"]]
        return np.sqrt(share) * common + np.sqrt(1 - share) * own

    def luck(self, rng, options, *shape):
        """Each model's standard normal noise. The two are exchangeable."""
        both, *own = (self.normal(rng, options, self.hard, *shape) for _ in range(3))
        return [np.sqrt(self.agree) * both + np.sqrt(1 - self.agree) * each for each in own]

    def classes(self, rng, options, shares):
        edges = ndtri(np.cumsum(shares)[:-1] / np.sum(shares))
        return np.searchsorted(edges, self.normal(rng, options, self.alike))


def zipf(classes, power=1.0):
    return tuple(1 / np.arange(1, classes + 1) ** power)


@dataclass(frozen=True, kw_only=True)
class Labels(World):
    """Classes with some shares, and the recall of each. A wrong answer is any other class.

    `thinned` says that each row of class 0 stands for that many, as when negatives were sampled. With
    `amounts`, a miss costs a log-normal sum with that spread, and an alert 5.
    """

    shares: tuple[float, ...]
    recall: float | tuple[float, ...]
    new_recall: float | tuple[float, ...] | None = None
    thinned: float = 0.0
    amounts: float = 0.0

    def draw(self, rng, runs):
        options, classes = self.units(rng, runs), len(self.shares)
        truth = self.classes(rng, options, self.shares)
        wrong = (truth + rng.integers(1, classes, len(truth))) % classes
        recalls = self.recall, self.new_recall or self.recall
        old, new = (
            np.where(luck < np.broadcast_to(ndtri(recall), classes)[truth], truth, wrong)
            for luck, recall in zip(self.luck(rng, options), recalls, strict=True)
        )
        if self.thinned:
            options["sample_weight"] = np.where(truth == 0, self.thinned, 1.0)
        if self.amounts:
            options["cost"] = fm.Cost(miss=rng.lognormal(4, self.amounts, len(truth)), alert=5)
        return Sample(truth, old, new, "y_pred", options)


@dataclass(frozen=True, kw_only=True)
class Scores(World):
    """Normal scores, `apart` standard deviations higher for the true class, as probabilities.

    They are calibrated unless `bold` multiplies the logits. For two classes, `spread` is the standard
    deviation of the positives, and `digits` rounds the probabilities.
    """

    shares: tuple[float, ...]
    apart: float
    new_apart: float | None = None
    spread: float = 1.0
    bold: float = 1.0
    digits: int = 15

    def draw(self, rng, runs):
        options, classes = self.units(rng, runs), len(self.shares)
        truth, prior = self.classes(rng, options, self.shares), np.log(self.shares)
        outputs = []
        lucks = self.luck(rng, options, *[classes] * (classes > 2))
        for luck, apart in zip(lucks, (self.apart, self.new_apart or self.apart), strict=True):
            if classes > 2:
                score = luck + apart * (truth[:, None] == np.arange(classes))
                outputs.append(softmax(self.bold * (apart * score + prior), axis=1))
            else:
                score = np.where(truth, apart - self.spread * luck, luck)
                logit = apart * (score - apart / 2) + prior[1] - prior[0]
                outputs.append(expit(self.bold * logit).round(self.digits))
        return Sample(truth, *outputs, "y_score", options)


@dataclass(frozen=True, kw_only=True)
class Multilabel(World):
    """Labels with some prevalences. A row explains half of whether each is there, and is found."""

    prevalences: tuple[float, ...]
    apart: float
    new_apart: float | None = None

    def draw(self, rng, runs):
        options, labels = self.units(rng, runs), len(self.prevalences)
        there = self.normal(rng, options, self.alike, 1) + self.normal(rng, options, self.alike, labels)
        truth = there / np.sqrt(2) < ndtri(self.prevalences)
        outputs = []
        lucks = zip(self.luck(rng, options, 1), self.luck(rng, options, labels), strict=True)
        for (row, own), apart in zip(lucks, (self.apart, self.new_apart or self.apart), strict=True):
            margin = apart / 2 - (row + own) / np.sqrt(2)
            outputs.append(expit(apart * np.where(truth, margin, -margin) + ndtri(self.prevalences)))
        return Sample(truth.astype(np.int8), *outputs, "y_score", options | {"task": "multilabel"})


@dataclass(frozen=True, kw_only=True)
class Entities(World):
    """Sentences with up to `most` entities, mostly of one type. A hard sentence is hard for all of them.

    An entity that is not found is missed, mistyped or cut short, and a sentence may gain an invented one.
    """

    shares: tuple[float, ...]
    recall: float
    new_recall: float | None = None
    most: int = 4

    def draw(self, rng, runs):
        options, types = self.units(rng, runs), len(self.shares)
        topic = self.classes(rng, options, self.shares)[:, None]
        shape = len(topic), self.most
        kind = np.where(rng.random(shape) < 0.6, topic, rng.choice(types, shape, p=self._chances))
        there = np.arange(self.most) < rng.binomial(self.most, rng.beta(1, 1.5, (len(topic), 1)))
        truth = np.stack([1 + 2 * kind, 2 + 2 * kind], axis=2) * there[..., None]
        mistyped = 2 * ((kind + 1) % types)[..., None] + (1, 2)
        wrong = np.choose(rng.integers(3, size=(*shape, 1)), [0, mistyped, truth * (1, 0)])
        outputs = []
        lucks = zip(self.luck(rng, options, 1), self.luck(rng, options, self.most), strict=True)
        for (row, own), recall in zip(lucks, (self.recall, self.new_recall or self.recall), strict=True):
            luck = ndtr((row + own) / np.sqrt(2))[..., None]
            invented = (1 + 2 * kind[..., None]) * (1, 0) * (luck > 1 - (1 - recall) / 5)
            outputs.append(np.where(there[..., None], np.where(luck < recall, truth, wrong), invented))
        tags = ["O", *(f"{prefix}-T{i}" for i in range(types) for prefix in "BI")]
        lists = (np.array(tags, object)[ids.reshape(len(ids), -1)].tolist() for ids in (truth, *outputs))
        return Sample(*lists, "y_pred", options | {"task": "entities"})

    @property
    def _chances(self):
        return np.divide(self.shares, sum(self.shares))


@dataclass(frozen=True, kw_only=True)
class Retrieval(World):
    """Queries over `documents` candidates. They differ in how many are relevant, and how clearly."""

    apart: float
    new_apart: float | None = None
    documents: int = 15
    relevant: float = 0.15

    def draw(self, rng, runs):
        options = self.units(rng, runs)
        shape = len(options["by"]), self.documents
        relevance = (rng.random(shape) < rng.exponential(self.relevant, (shape[0], 1))) * rng.integers(
            1, 3, shape
        )
        relevance[:, 0] = 1
        tables = [relevance]
        lucks = zip(self.luck(rng, options, 1), self.luck(rng, options, self.documents), strict=True)
        for (query, own), apart in zip(lucks, (self.apart, self.new_apart or self.apart), strict=True):
            tables.append((apart + query) * (relevance > 0) + own)
        names = [f"d{i}" for i in range(self.documents)]
        nested = (
            {query: dict(zip(names, row, strict=True)) for query, row in enumerate(table.tolist())}
            for table in tables
        )
        return Sample(*nested, "y_score", options | {"task": "retrieval"})


@dataclass(frozen=True, kw_only=True)
class Values(World):
    """A number for each example, of some `shape`. The new model's numbers are greater by `gain` deviations
    of the underlying normal."""

    shape: str
    spread: float = 1.0
    gain: float = 0.0

    def draw(self, rng, runs):
        options = self.units(rng, runs)
        of_normal = {
            "normal": lambda x: x,
            "log-normal": np.exp,
            "falling": lambda x: -np.exp(-x),
            "ratings": lambda x: np.clip(np.rint(4.4 + x), 1, 5),
            "rare": lambda x: 1.0 * (x > 1.645),
        }[self.shape]
        old, new = self.luck(rng, options)
        outputs = (of_normal(self.spread * x) for x in (old, new + self.gain))
        return Sample(None, *outputs, "y_score", options | {"task": "values"})


@dataclass(frozen=True, kw_only=True)
class Answers(World):
    """Answers of one to four words, or none. A wrong one is another text, a word short or two words long."""

    right: float
    new_right: float | None = None

    def draw(self, rng, runs):
        options = self.units(rng, runs)
        words, slip = rng.integers(5, size=len(options["by"])), rng.integers(1, 4, len(options["by"]))
        texts = np.array([["w " * n, "x", "w " * (n - 1), "w " * (n + 2)] for n in range(5)], object)
        rights = self.right, self.new_right or self.right
        outputs = (
            texts[words, slip * (luck > ndtri(right))].tolist()
            for luck, right in zip(self.luck(rng, options), rights, strict=True)
        )
        return Sample(texts[words, 0].tolist(), *outputs, "y_pred", options | {"task": "answers"})


@dataclass(frozen=True, kw_only=True)
class Invoices(World):
    """Documents of one to four records of two cells. A document explains half of whether a cell is right."""

    right: float

    def draw(self, rng, runs):
        options = self.units(rng, runs)
        lengths = rng.integers(1, 5, len(options["by"])).tolist()

        def documents(wrong):
            return [
                {"items": [{"name": n + 9 * own[n], "qty": n + 9 * own[4 + n]} for n in range(length)]}
                for length, own in zip(lengths, wrong.tolist(), strict=True)
            ]

        lucks = zip(self.luck(rng, options, 1), self.luck(rng, options, 8), strict=True)
        wrong = [(row + own) / np.sqrt(2) > ndtri(self.right) for row, own in lucks]
        return Sample(
            *map(documents, (0 * wrong[0], *wrong)), "y_pred", options | {"task": fm.Sets(align=True)}
        )


def scored_spans(random, size):
    """The true and proposed spans of some documents. In a fifth, the model finds less and invents more."""
    truth, found = [], []
    for hard in (random.random(size) < 0.2).tolist():
        true = [(10 * n, 10 * n + 6, "ABC"[n % 3]) for n in range(random.poisson(4))]
        right = [span for span in true if random.random() < (0.5 if hard else 0.92)]
        starts = random.integers(0, 60, random.poisson(5 if hard else 1)).tolist()
        wrong = [(start, start + 5, "ABC"[start % 3]) for start in starts]
        means = np.repeat([0.3 if hard else 1.5, -0.7], [len(right), len(wrong)])
        scores = expit(random.normal(means + random.normal(0, 0.5), 1.2)).tolist()
        truth.append(true)
        found.append([(*span, score) for span, score in zip(right + wrong, scores, strict=True)])
    return truth, found


@dataclass(frozen=True, kw_only=True)
class ScoredSpans(World):
    """Documents of about four spans, with a score for each span that the model proposes."""

    def draw(self, rng, runs):
        options = self.units(rng, runs)
        truth, found = scored_spans(rng, len(options["by"]))
        return Sample(truth, found, found, "y_pred", options | {"task": "spans"})
