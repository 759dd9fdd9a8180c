"""Which model is better? Did it drop?"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar, Unpack

from fmeasure.arrays.column import Container
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.types import Label
from fmeasure.files.paths import Files
from fmeasure.results.comparison import Comparison
from fmeasure.results.estimates import headline
from fmeasure.results.report import AnyReport, Report, report_of
from fmeasure.results.saved import SavedReport, is_saved_report
from fmeasure.verbs.job import Options
from fmeasure.verbs.recipes import Reading, each_file

Model = TypeVar("Model")

_IN_SIGNATURE = {
    "sample_weight": ["weighted"],
    "threshold": ["threshold", "rule"],
    "cost": ["prices"],
    "exclude": ["excluded"],
    **{name: [name] for name in ("strata", "prevalence", "rename", "ignore")},
}
"""For some keywords, the parts of a signature of which one shows that the keyword was given."""


def compare(
    y_true: Container = None,
    y_pred: Container = None,
    *,
    y_score: Container = None,
    measure: str | None = None,
    model: Container = None,
    run: Container = None,
    fold: Container = None,
    unpaired: bool = False,
    **options: Unpack[Options],
) -> Comparison:
    """Compare each model with the first, and rank them all.

    Where the measure is undefined for either model, so are the difference and the p-value, and the verdict
    is "inconclusive". The other keywords are those of `evaluate`.

    Args:
        y_true: The truth that the models share. Or, as the only argument, a mapping from names to reports
            on different rows, which may be saved ones.
        y_pred: Each model's name and predictions, or its `Runs`. With `data=`, a list of columns will do.
        y_score: The same for scores.
        measure: What to compare; by default `f1`, `macro_f1` or `roc_auc`, whichever fits the data.
        model: In a long table, the column that names each row's model. Rows are paired by `ids`.
        unpaired: Each model has its own rows. `data` is then a long table, `Files` with a table for each
            model, or a mapping from each model's name to its table, file or report.

    >>> truth = [1, 0] * 20
    >>> result = compare(truth, {"old": [1, 0] * 8 + [0, 1] * 12, "new": truth})
    >>> result["new"].verdict, result["new"].fixed, result["new"].broken
    ('better', 24, 0)
    """
    given = {name: each for name, each in {"y_pred": y_pred, "y_score": y_score}.items() if each is not None}
    data = options.get("data")
    if isinstance(y_true, Mapping) and y_true and all(map(_is_report, y_true.values())):
        settings = {**given, "model": model, "run": run, "fold": fold, **options}
        if ignored := [name for name, value in settings.items() if value is not None]:
            raise InputError(f"Reports are already scored. Pass {option(ignored[0])} to evaluate instead.")
        reports = {name: _opened(one) for name, one in y_true.items()}
        return Comparison(_two_or_more(reports), measure, paired=False)
    one_output = Reading(options, y_true, {name: [one] for name, one in given.items()}, (), model, run, fold)
    if unpaired or (isinstance(data, Files) and any(map(is_saved_report, data.paths))):
        return Comparison(_two_or_more(_own_reports(one_output, measure)), measure, paired=False)
    if model is not None and any(isinstance(each, Mapping) for each in given.values()):
        raise InputError(f"Name the models either with a mapping, or with the column {option('model')}.")
    reading = one_output if model is not None else _of_named(one_output, given)
    provenance, models = replace(reading, several=True).paired()
    measure = measure or headline(next(iter(models.values())))
    reports = {name: report_of(provenance, own, measure) for name, own in _two_or_more(models).items()}
    return Comparison(reports, measure, paired=True)


def _of_named(reading: Reading, given: Mapping[str, Container]) -> Reading:
    """The reading of arguments that hold an output for each model."""
    in_table = reading.options.get("data") is not None
    if reading.run is not None and in_table:  # Each model's long table has the same columns.
        given = {name: [each] if isinstance(each, str) else each for name, each in given.items()}
    for argument, models in given.items():
        if not isinstance(models, Mapping) and not (in_table and isinstance(models, list | tuple)):
            raise InputError(
                f'{argument} must name each model, the baseline first: {{"old": a, "new": b}}.\n'
                f"For a long table, name the column of models with {option('model')}."
            )
    named = [tuple(models) for models in given.values() if isinstance(models, Mapping)]
    if len(named) == 2 and set(named[0]) != set(named[1]):
        raise InputError(f"y_pred has the models {listed(named[0])}, but y_score has {listed(named[1])}.")
    names = named[0] if named else ()
    outputs: dict[str, Sequence[Container]] = {
        argument: [models[name] for name in names] if isinstance(models, Mapping) else models
        for argument, models in given.items()
    }
    return replace(reading, outputs=outputs, names=names)


def _own_reports(reading: Reading, measure: str | None) -> dict[Label, AnyReport]:
    """A report for each model, on its own rows."""

    def of_table(table: Container) -> AnyReport:
        only: Container = table.paths[0] if isinstance(table, Files) and len(table.paths) == 1 else table
        if _is_report(only):
            return _opened(only)
        return replace(reading, options=reading.options | Options(data=table)).paired().report(measure or ())

    if reading.model is not None:
        return {name: models.report(measure or ()) for name, models in reading.apart().items()}
    data = reading.options.get("data")
    if not isinstance(data, Mapping | Files) or any(
        isinstance(each[0], Mapping) for each in reading.outputs.values()
    ):
        raise InputError(
            'To compare models on different rows, pass their reports, as in compare({"last": a, "this": b}).'
            '\nOr pass their tables, as in data={"last": a, "this": b}, or a long table with '
            f"{option('model')}."
        )
    tables = each_file(data) if isinstance(data, Files) else data
    reports = {name: of_table(table) for name, table in tables.items()}
    all_saved = all(isinstance(report, SavedReport) for report in reports.values())
    for name, report in list(reports.items())[1:]:
        if reading.options.get("by") is not None and not report.groups:
            raise InputError(
                f"The report {quoted(name)} has no groups, so {option('by')} would be ignored.\n"
                "Pass its predictions instead, or make it again with those groups."
            )
        if all_saved and (ignored := _options_not_applied(reading.options, report)):
            raise InputError(
                f"The report {quoted(name)} was not made with this {option(ignored[0])}, which would be "
                "ignored.\nPass its predictions instead, or make it again with that option."
            )
    return reports


def _options_not_applied(options: Options, report: AnyReport) -> list[str]:
    """The options that change a value, and that a report's signature shows it was made without."""
    parts = report.definition
    given = {
        name: own
        for name, own in options.items()
        if own is not None and not (isinstance(own, list) and not own)
    }
    ignored = [
        name for name, shown in _IN_SIGNATURE.items() if name in given and parts.keys().isdisjoint(shown)
    ]
    threshold = given.get("threshold")
    if isinstance(threshold, float) and parts.get("threshold") != str(threshold):
        ignored.append("threshold")
    return ignored


def _is_report(given: object) -> bool:
    return isinstance(given, AnyReport) or is_saved_report(given)


def _opened(report: AnyReport | str | os.PathLike[str]) -> AnyReport:
    return report if isinstance(report, AnyReport) else Report.load(report)


def _two_or_more(models: dict[Label, Model]) -> dict[Label, Model]:
    if len(models) < 2:
        raise InputError(
            f"A comparison needs two or more models: give {option('y_pred')} or {option('y_score')} for each."
        )
    return models
