"""From the arguments of `evaluate` and `compare` to the evidence of each model, fixed or a recipe."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from fmeasure.arrays.column import Container
from fmeasure.core.decision_rule import LabelThresholds, RulePerModel, Threshold
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Label
from fmeasure.files.paths import Files
from fmeasure.inference.recipe import Recipe
from fmeasure.inputs.model_names import model_names
from fmeasure.inputs.per_row import grouping_columns
from fmeasure.inputs.rows import Rows
from fmeasure.inputs.runs import Runs
from fmeasure.results.provenance import Provenance
from fmeasure.results.report import Report, report_of
from fmeasure.tables.stacked import Piece, pieces_of, side_by_side
from fmeasure.verbs.job import Job, Options

Outputs = Mapping[str, Sequence[Container]]
"""For "y_pred", "y_score" or both: each model's output, which may be `Runs`."""


class Models(NamedTuple):
    """The evidence of each model on one set of rows, by its name."""

    provenance: Provenance
    evidence: dict[Label, Evidence]

    def report(self, measures: str | Iterable[str]) -> Report:
        """The report of the only model."""
        evidence, *others = self.evidence.values()
        if others:
            raise InputError(f"There are {len(others) + 1} models, and a report is of one. Use compare.")
        return report_of(self.provenance, evidence, measures)


class _Model(NamedTuple):
    """A model's name, and those of its runs. A fixed model has one run, named None."""

    name: Label
    runs: tuple[Label, ...] = (None,)


@dataclass(frozen=True, eq=False)
class Reading:
    """The arguments that say whose outputs are to be scored.

    Attributes:
        names: The names that the user gave the models, if any.
        model, run, fold: The keywords of the same names.
        several: Whether two or more models are wanted.
    """

    options: Options
    y_true: Container
    outputs: Outputs
    names: Sequence[Label] = ()
    model: Container = None
    run: Container = None
    fold: Container = None
    several: bool = False

    def paired(self) -> Models:
        """All models on the same rows."""
        if self.model is not None or self.run is not None:
            job = self._long_job()
            if job.task.keeps_ids:  # Its units are no rows of the table, so it pairs them by itself.
                rows = replace(job, request=replace(job.request, stacked=self._roles)).rows()
                outputs = [(part.get("model"), part.get("run")) for part in rows.source.parts]
                return _of_long_table(job, rows, outputs, [0] * len(outputs))
            return _of_pieces(job, self._pieces(job))
        if not self._has_runs:
            job = self._job(self.outputs, tuple(map(str, self.names)))
            if self.fold is None:
                provenance, evidence = job.run()
                named = self.names or (provenance.source.models if len(evidence) > 1 else [None])
                return Models(provenance, dict(zip(named, evidence, strict=True)))
            rows = job.rows()
            count = len(rows.predictions or rows.scores)
            names = self.names or (rows.source.models if count > 1 else [None])
            return _settled(job, rows, [_Model(name) for name in names])
        models = self._recipes()
        flattened = {
            keyword: [output for one in each for output in (one.outputs if isinstance(one, Runs) else [one])]
            for keyword, each in self.outputs.items()
        }
        job = self._job(flattened, _run_names(models))
        return _settled(job, job.rows(), models)

    def apart(self) -> dict[Label, Models]:
        """Each model of a long table on its own rows."""
        job = self._long_job()
        if job.task.keeps_ids:
            raise InputError(f"For the task {job.task.name}, pass each model's own table or report.")
        pieces = self._pieces(job, may_lack_ids=self.run is None)
        names = dict.fromkeys(piece.model for piece in pieces)
        return {name: _of_pieces(job, [piece for piece in pieces if piece.model == name]) for name in names}

    def _job(self, outputs: Outputs, names: tuple[str, ...], **more: Container) -> Job:
        more = {"needs": "models" if self.several else None, "fold": self.fold, "models": names, **more}
        return Job.of(self.options, self.y_true, **{k: tuple(each) for k, each in outputs.items()}, **more)

    def _recipes(self) -> list[_Model]:
        """The models, of which some are `Runs`."""
        if self.several and not self.names:
            raise InputError(
                'Name each recipe, the baseline first: {"old": Runs([...]), "new": Runs([...])}.'
            )
        models = []
        for name, *given in zip(self.names or [None], *self.outputs.values(), strict=True):
            runs = {one.names if isinstance(one, Runs) else (None,) for one in given}
            if len(runs) > 1:
                raise InputError("y_pred and y_score hold different runs. Give both the same, in one order.")
            if self.options.get("data") is None and isinstance(given[0], Runs) and given[0].are_single_values:
                raise InputError(
                    "Runs holds single values, so it is the output of one run. Pass a list with each run's "
                    "output, as in Runs([seed_1, seed_2, seed_3])."
                )
            models.append(_Model(name, runs.pop()))
        return models

    @property
    def _has_runs(self) -> bool:
        return any(isinstance(one, Runs) for each in self.outputs.values() for one in each)

    @property
    def _roles(self) -> dict[str, Container]:
        return {role: given for role in ("model", "run") if (given := getattr(self, role)) is not None}

    def _long_job(self) -> Job:
        if self._has_runs:
            raise InputError(f"Pass either Runs, or a long table with {option(next(iter(self._roles)))}.")
        return self._job(self.outputs, tuple(map(str, self.names)), needs=None)

    def _pieces(self, job: Job, *, may_lack_ids: bool = False) -> list[Piece]:
        """Read a long table, or one for each model. Its models and runs are fetched as grouping columns."""
        request, roles = replace(job.request, itemize=True), self._roles
        if request.data is None:
            by: Container = {name: column.data for name, column in grouping_columns(request.by).items()}
            by |= {f"({role})": column for role, column in roles.items()}
        else:
            by = [*request.by_names, *roles.values()]
        pieces = []
        for name, data in _long_tables(request.data, self.model).items():
            table = replace(job, request=replace(request, by=by, data=data, stacked=roles)).rows()
            count = len(table.predictions or table.scores)
            if count > 1 and (self.model is not None or name is not None):
                raise InputError(
                    f"Name the one column of all models with {option('y_pred')} or {option('y_score')}."
                )
            models = self.names or (table.source.models if count > 1 else [name])
            if name is not None:
                table = replace(
                    table, source=replace(table.source, name=", ".join(map(str, request.data.paths)))
                )
            by_position = request.declines_ids or (may_lack_ids and table.ids is None)
            pieces += pieces_of(table, list(roles), models, by_position=by_position)
        return pieces


def _long_tables(data: Container, model: Container) -> dict[Label, Container]:
    """The one long table; or the file of each model, by its name."""
    if not isinstance(data, Files) or len(data.paths) == 1:
        return {None: data}
    if model is not None or not data.shared_truth:
        raise InputError(
            f"A long table holds the truth beside every output. Pass one such table, or with {option('run')} "
            "alone, one for each of two models."
        )
    return each_file(data)


def each_file(files: Files) -> dict[Label, Files]:
    """Files that each hold a model's output beside the truth, by the model's name."""
    names = model_names([str(path) for path in files.paths], [])
    return {name: files.with_paths(path) for name, path in zip(names, files.paths, strict=True)}


def _of_pieces(job: Job, pieces: Sequence[Piece]) -> Models:
    rows, splits = side_by_side(pieces, job.task.form if job.task.traits.has_truth else None)
    return _of_long_table(job, rows, [(piece.model, piece.run) for piece in pieces], splits)


def _of_long_table(
    job: Job, rows: Rows, outputs: Sequence[tuple[Label, Label]], splits: Sequence[int]
) -> Models:
    """`outputs` has the model and the run of each of the rows' outputs."""
    places: dict[Label, list[int]] = {}
    for place, (name, _) in enumerate(outputs):
        places.setdefault(name, []).append(place)
    models = [_Model(name, tuple(outputs[place][1] for place in own)) for name, own in places.items()]
    order = [place for own in places.values() for place in own]
    predictions, scores = (
        tuple(each[place] for place in order if each) for each in (rows.predictions, rows.scores)
    )
    rows, splits = replace(rows, predictions=predictions, scores=scores), [splits[place] for place in order]
    for name, runs in models:
        if len(runs) == 1 and runs[0] is not None:
            whose = "The table" if name is None else f"The model {quoted(name)}"
            raise InputError(
                f"{whose} has only the run {quoted(runs[0])}, which cannot show how runs vary.\nAdd more "
                f"runs, or leave out {option('run')} to judge fixed models. If nothing in a model's training "
                "is random, list its rows under two runs."
            )
    return _settled(
        job, replace(rows, source=replace(rows.source, models=_run_names(models))), models, splits
    )


def _run_names(models: Sequence[_Model]) -> tuple[str, ...]:
    """What messages call each run of each model."""
    return tuple(
        ", ".join([f"{name}"] * (name is not None) + [f"run {run}"] * (run is not None))
        for name, runs in models
        for run in runs
    )


def _settled(job: Job, rows: Rows, models: Sequence[_Model], splits: Sequence[int] = ()) -> Models:
    """Count and settle all runs together, and gather those of each recipe."""
    job = _with_thresholds_of_runs(job, models)
    provenance, evidence = job.settle(job.observe(rows), rows.source)
    runs = zip(evidence, splits or [0] * len(evidence), strict=True)
    found: dict[Label, Evidence] = {}
    for name, names in models:
        own, own_splits = zip(*islice(runs, len(names)), strict=True)
        if set(own_splits) != set(splits or [0]):
            raise InputError(
                f"The models {listed(model.name for model in models)} were not all tested on the same folds, "
                "so they cannot be paired fold by fold.\nSplit the rows once, and use those folds for all."
            )
        is_fixed = len(names) == 1 and rows.units.fold is None
        found[name] = own[0] if is_fixed else Recipe.of(own, names, own_splits)
    _require_several_folds(found[models[0].name])
    return Models(provenance, found)


def _require_several_folds(model: Evidence) -> None:
    if isinstance(model, Recipe) and any(model.folds(split) < 2 for split in range(model.divisions)):
        raise InputError(
            f"{option('fold')} holds one fold, which cannot show how folds vary. Pass the predictions of "
            "every fold, or leave it out."
        )


def _with_thresholds_of_runs(job: Job, models: Sequence[_Model]) -> Job:
    """Hand a threshold for each model on to its runs. One for each run or label is left to the task."""
    given, names = job.settings.threshold, tuple(str(model.name) for model in models)
    if len(names) < 2 or all(len(model.runs) == 1 for model in models):
        return job
    if isinstance(given, LabelThresholds) and len(given.values) == len(names):
        if job.task.traits.exclusive or set(map(str, given.labels or ())) == set(names):
            given = RulePerModel(tuple(map(Threshold, given.values)), given.labels)
        elif given.labels is None:
            raise InputError(
                f"{option('threshold')} could hold a number for each label or for each model. "
                "Pass a mapping from their names."
            )
    if not (isinstance(given, RulePerModel) and len(given.rules) == len(names)):
        return job
    rules = [rule for rule, model in zip(given.in_order_of(names), models, strict=True) for _ in model.runs]
    return replace(job, settings=replace(job.settings, threshold=RulePerModel(tuple(rules), None)))
