"""One call from scikit-learn estimators and a splitter to a comparison of recipes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.arrays.containers import objects, to_numpy
from fmeasure.core.errors import InputError, import_extra, option
from fmeasure.core.types import Array, Ints
from fmeasure.inputs.per_row import grouping_columns
from fmeasure.inputs.rows import ROW_KEYWORDS
from fmeasure.integrations.sklearn import fitted_folds, of_each_label
from fmeasure.measures.measure import SCORE_MEASURES, Measure
from fmeasure.measures.statistics import ScoreFormula
from fmeasure.results.comparison import Comparison
from fmeasure.verbs.compare import compare
from fmeasure.verbs.job import Options


def compare_estimators(
    estimators: Mapping[str, Container],
    X: Container,
    y: Container,
    *,
    cv: Container = 5,
    groups: Container = None,
    measure: str | None = None,
    n_jobs: int | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Cross-validate each estimator on the same folds, and compare the recipes on their held-out outputs.

    The other keywords are those of `compare`. They bear on the scoring alone, so `sample_weight` is not
    passed to `fit`.

    Args:
        estimators: Each recipe's name and unfitted estimator, the baseline first.
        cv: A number of folds, or a splitter whose test sets do not overlap within one repeat.
        groups: Passed to the splitter. They are also the clusters, unless `cluster` is given.
        measure: What to compare. Estimators give scores if it reads them or there is a `threshold`.
        n_jobs: How many folds to fit at once.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> compare_estimators({"guess": DummyClassifier(), "bayes": GaussianNB()}, X, y)["bayes"].verdict
    'better'
    """
    selection = import_extra("sklearn.model_selection", "sklearn")
    from sklearn.utils import _safe_indexing as take

    if not isinstance(estimators, Mapping):
        raise InputError('Name each estimator, the baseline first: {"old": a, "new": b}.')
    if options.get("data") is not None or options.get("ids") is not None:
        raise InputError(
            "The rows are those of X and y. Leave out data= and ids=, and pass columns as arrays."
        )
    if groups is not None and isinstance(cv, int):  # A plain number of folds would ignore the groups.
        cv = selection.GroupKFold(cv)
    splits = list(selection.check_cv(cv, y, classifier=True).split(X, y, groups))
    repeats = _repeats([test for _, test in splits])
    of_scores = options.get("threshold") is not None or (
        measure and Measure.parse(measure).name in SCORE_MEASURES
    )
    methods = [
        _score_method(one, measure, options) if of_scores else "predict" for one in estimators.values()
    ]
    outputs = []
    for estimator, method in zip(estimators.values(), methods, strict=True):
        pairs = zip(fitted_folds(estimator, X, y, splits, n_jobs), splits, strict=True)
        outputs += [_output(model, method, take(X, test), y) for model, (_, test) in pairs]
    sizes = [len(test) for _, test in splits]
    rows = np.tile(np.concatenate([test for _, test in splits]), len(estimators))
    fold, run = (np.tile(np.repeat(each, sizes), len(estimators)) for each in (range(len(splits)), repeats))
    given: dict[str, Container] = {"cluster": groups, **{k: v for k, v in options.items() if v is not None}}
    stacked: dict[str, Container] = {
        name: take(given[name], rows) for name in ROW_KEYWORDS if given.get(name) is not None
    }
    stacked["by"] = {
        name: take(by.data, rows) for name, by in grouping_columns(given.get("by")).items()
    } or None
    if (cost := options.get("cost")) is not None:
        stacked["cost"] = replace(cost, **{name: take(price, rows) for name, price in cost.columns.items()})
    stacked["ids"] = rows
    stacked["y_score" if of_scores else "y_pred"] = np.concatenate(outputs)
    return compare(
        take(y, rows),
        measure=measure,
        model=np.repeat(np.array(list(estimators), object), sum(sizes)),
        run=run if repeats[-1] > 1 else None,
        fold=fold,
        **given | stacked,
    )


def _repeats(tests: Sequence[Ints]) -> list[int]:
    """Number the repeats from 1: a new one begins where a test set holds a row that was tested already."""
    numbers, tested = [], [set[int]()]
    for test in tests:
        if not tested[-1].isdisjoint(test.tolist()):
            tested.append(set())
        tested[-1].update(test.tolist())
        numbers.append(len(tested))
    if any(rows != tested[0] for rows in tested) or len(tests) < 2 * len(tested):
        raise InputError(
            "The splitter does not test the same rows once in each repeat, in two or more folds, so their "
            "counts cannot be pooled.\nPass a number of folds, or a splitter such as RepeatedStratifiedKFold."
        )
    return numbers


def _score_method(estimator: Container, measure: str | None, options: Options) -> str:
    """A decision function has a new scale in every fold, which only a measure of the order can do without."""
    if options.get("logits"):
        raise InputError(
            f"An estimator's scores are not taken as logits. Leave out {option('logits', True)}."
        )
    if hasattr(estimator, "predict_proba"):
        return "predict_proba"
    formula = Measure.parse(measure).definition.formula if measure else None
    by_fold = isinstance(formula, ScoreFormula) and formula.of_order and options.get("threshold") is None
    if by_fold and hasattr(estimator, "decision_function"):
        return "decision_function"
    raise InputError(
        f"{type(estimator).__name__} has no predict_proba, and the scores of all folds must share a scale."
        "\nWrap it in CalibratedClassifierCV."
    )


def _output(model: Container, method: str, X: Container, y: Container) -> Array:
    """One fold's predictions; or its scores, for each row a mapping from every class of `y`."""
    output = getattr(model, method)(X)
    if method == "predict":
        return to_numpy(output)
    if np.ndim(y) > 1 and np.shape(y)[1] > 1:
        return of_each_label(output, model.classes_) if isinstance(output, list) else output
    classes = np.unique(y)
    scores = np.full((len(output), len(classes)), 0.0 if method == "predict_proba" else -np.inf)
    output = np.column_stack([-output, output]) if output.ndim == 1 else output
    scores[:, np.searchsorted(classes, model.classes_)] = output  # A training fold may lack a class.
    return objects(dict(zip(classes.tolist(), row, strict=True)) for row in scores.tolist())
