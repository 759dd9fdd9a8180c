"""Is the new model really better?"""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.types import Label
from fmeasure.results.comparison import Comparison
from fmeasure.verbs.job import Job, Options

Models = Mapping[Any, Any] | Sequence[Any] | None


def compare(
    y_true: Any = None,
    y_pred: Models = None,
    *,
    y_score: Models = None,
    measure: str | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Compare models that were scored on the same rows, each with the first.

    Where the measure is undefined for either model, so are the difference and the p-value, and the verdict
    is "inconclusive". The other keywords are those of `evaluate`.

    Args:
        y_pred: Each model's name and predictions. With `data=`, a list of column names will do.
        y_score: The same for scores.
        measure: What to compare; by default `f1`, `macro_f1` or `roc_auc`, whichever fits the data.

    >>> truth = [1, 0] * 20
    >>> result = compare(truth, {"old": [1, 0] * 8 + [0, 1] * 12, "new": truth})
    >>> result["new"].verdict, result["new"].fixed, result["new"].broken
    ('better', 24, 0)
    """
    outputs = {"y_pred": y_pred, "y_score": y_score}
    given = {name: models for name, models in outputs.items() if models is not None}
    names = _names(given, in_table=options.get("data") is not None)
    models = {
        name: tuple(found[key] for key in names) if isinstance(found, Mapping) else tuple(found)
        for name, found in given.items()
    }
    provenance, evidence = Job.of(
        options, y_true, models=tuple(map(str, names)), needs="models", **models
    ).run()
    if len(evidence) < 2:
        raise InputError(
            f"A comparison needs two or more models: give {option('y_pred')} or {option('y_score')} for each."
        )
    return Comparison(
        provenance, dict(zip(names or provenance.source.models, evidence, strict=True)), measure
    )


def _names(given: Mapping[str, object], *, in_table: bool) -> tuple[Label, ...]:
    """Return the names that the user gave the models, if any."""
    for argument, models in given.items():
        if not isinstance(models, Mapping) and not (in_table and isinstance(models, list | tuple)):
            raise InputError(f'{argument} must name each model, the baseline first: {{"old": a, "new": b}}.')
    named = [tuple(models) for models in given.values() if isinstance(models, Mapping)]
    if len(named) == 2 and set(named[0]) != set(named[1]):
        raise InputError(f"y_pred has the models {listed(named[0])}, but y_score has {listed(named[1])}.")
    return named[0] if named else ()
