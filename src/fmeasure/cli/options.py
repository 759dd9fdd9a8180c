"""The options that the subcommands share, and the verb's keywords that they stand for."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, cast

from cyclopts import Group, Parameter

from fmeasure.core.cost import Cost
from fmeasure.core.errors import InputError, quoted
from fmeasure.files.paths import Files
from fmeasure.inputs.binning import parse_grouping
from fmeasure.tasks.classes.names import as_number
from fmeasure.verbs.job import Options

COMMANDS = ("report", "compare", "threshold", "apply", "check", "slices", "errors", "sample")

_ROW_COSTS = ("miss_cost", "false_alarm_cost", "alert_cost")
_FIXED_COSTS = ("defer_cost", "cost_matrix")
NOT_FOR = {
    "compare": ("show",),
    "threshold": ("pred", "threshold"),
    "slices": ("by",),
    "errors": ("cluster", "strata", "prevalence", "sampled_by", "level", "seed", "show", *_FIXED_COSTS),
    "sample": (
        "true", "weight", "count", "by", "cluster", "period", "prevalence", "sampled_by", "ignore", "missing",
        "show", *_ROW_COSTS, *_FIXED_COSTS,
    ),
}  # fmt: skip
"""The shared options that a subcommand has no use for. Its help and its settings leave them out."""

Paths = Annotated[list[str], Parameter(name="FILE", group=Group("Files", sort_key=0))]
TASK = Group("Task", sort_key=7)
"""The panel of the options that tasks declare."""

T = TypeVar("T")

_COLUMNS = Parameter(group=Group("Columns (usual names are recognised)", sort_key=2))
_CLASSES = Parameter(group=Group("Classes and scores", sort_key=3))
_STATISTICS = Parameter(group=Group("Sampling and intervals", sort_key=5))
_RULES = Parameter(group=Group("Costs and decision rules", sort_key=6))
_READING = Parameter(group=Group("Reading files and settings", sort_key=8))


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Shared:
    """Options of every subcommand.

    Attributes:
        true: The true label. Repeat it for multilabel indicator columns.
        pred: The predicted label. Repeat it for indicator columns, or for each model compared.
        score: The score. Repeat it for a column per class (or write "prob_*"), or for each model compared.
        id: What names each row; two files are joined by it. Repeat it for a compound key;
            none joins by position.
        by: Also give figures for each value of this column. age:5 makes five bins of equal size, age:18,65
            starts bins at these numbers, and time:week makes periods, from hour to year. Repeatable.
        cluster: The customer, patient or document, where rows that share one are not independent.
        strata: The part of the population that each row was drawn from, if parts were sampled separately.
        per: The segment of each row, for a rule with a threshold for each segment.
        period: The day or shift of each row, for a rule with a capacity.
        prevalence: Report as if this were the share of positives; or CLASS=SHARE, repeated for each class.
        sampled_by: What decided the rows' chances of being drawn. Default: what the weights show.
        weight: How much each row weighs. For sampled data: how many of the population's rows it stands for.
        count: How many times each row was really observed. For sampled data, use --weight or --prevalence.
        miss_cost: The price of a miss: a number or a column.
        false_alarm_cost: The price of a false alarm: a number or a column.
        alert_cost: The price of any alert, right or wrong: a number or a column.
        defer_cost: The price of handing a row to a person: a number or a column.
        cost_matrix: TRUE:PREDICTED=PRICE, repeated for each kind of error that does not cost 1.
        positive: The positive class. Needed unless the classes are 0 and 1, -1 and 1, or booleans.
        label: A class; repeat it for each. A prediction outside them is a miss.
        exclude: A class to leave out of the averages. Repeatable.
        threshold: Scores that reach it are positive: a number, or a saved operating point. Default 0.5.
            Repeat it for each model.
        logits: The scores are logits.
        scores: Whether a lone score is that of the positive class, or the confidence in the prediction.
        rename: OLD=NEW: give a class or type another name, in the truth and the predictions. Repeatable.
        ignore: Do not score rows, tokens or multilabel cells with this truth; nan for empty ones. Repeatable.
        missing: What a missing value does: stop (the default), count as a miss, or drop its row.
            estimate lets the rows that have a truth stand for similar rows that have none.
        case: Keep or fold labels that differ only in letter case within a column.
        task: labels (the default), multilabel, entities, spans, sets, retrieval, answers, values, or an
            installed one.
        delimiter: The character between fields.
        encoding: The text encoding. Default UTF-8.
        no_header: The first line is data; columns are numbered from 1.
        label_type: Read labels as text or as numbers, where spellings such as 7 and 007 are ambiguous.
        separator: Multilabel: the character between the labels in a cell.
        sheet: The sheet of an xlsx file.
        level: The confidence level. Default 0.95.
        seed: Seeds what is drawn at random, such as folds, a sample or permutations. Default 0.
        config: A TOML file of settings, or none. Default: [tool.fmeasure] in ./pyproject.toml.
    """

    true: Annotated[list[str] | None, _COLUMNS] = None
    pred: Annotated[list[str] | None, _COLUMNS] = None
    score: Annotated[list[str] | None, _COLUMNS] = None
    id: Annotated[list[str] | None, _COLUMNS] = None
    by: Annotated[list[str] | None, _COLUMNS] = None
    cluster: Annotated[str | None, _STATISTICS] = None
    strata: Annotated[str | None, _STATISTICS] = None
    weight: Annotated[str | None, _STATISTICS] = None
    count: Annotated[str | None, _STATISTICS] = None
    positive: Annotated[str | None, _CLASSES] = None
    label: Annotated[list[str] | None, _CLASSES] = None
    exclude: Annotated[list[str] | None, _CLASSES] = None
    threshold: Annotated[list[str] | None, _CLASSES] = None
    logits: Annotated[bool | None, _CLASSES] = None
    scores: Annotated[Literal["positive", "confidence"] | None, _CLASSES] = None
    rename: Annotated[list[str] | None, _CLASSES] = None
    ignore: Annotated[list[str] | None, _CLASSES] = None
    missing: Annotated[Literal["error", "miss", "drop", "estimate"] | None, _CLASSES] = None
    case: Annotated[Literal["keep", "fold"] | None, _CLASSES] = None
    miss_cost: Annotated[str | None, _RULES] = None
    false_alarm_cost: Annotated[str | None, _RULES] = None
    alert_cost: Annotated[str | None, _RULES] = None
    defer_cost: Annotated[str | None, _RULES] = None
    cost_matrix: Annotated[list[str] | None, _RULES] = None
    per: Annotated[str | None, _RULES] = None
    period: Annotated[str | None, _RULES] = None
    task: Annotated[str | None, Parameter(group=TASK)] = None
    delimiter: Annotated[str | None, _READING] = None
    encoding: Annotated[str | None, _READING] = None
    no_header: Annotated[bool, _READING] = False
    label_type: Annotated[Literal["text", "number"] | None, _READING] = None
    separator: Annotated[str | None, _READING] = None
    sheet: Annotated[str | None, _READING] = None
    prevalence: Annotated[list[str] | None, _STATISTICS] = None
    sampled_by: Annotated[Literal["truth", "prediction", "other"] | None, _STATISTICS] = None
    level: Annotated[float | None, _STATISTICS] = None
    seed: Annotated[int | None, _STATISTICS] = None
    config: Annotated[str | None, _READING] = None

    def files(self, *paths: str, shared_truth: bool = False) -> Files:
        reading = {
            name: getattr(self, name)
            for name in ("delimiter", "encoding", "label_type", "separator", "sheet")
        }
        return Files(*paths, header=not self.no_header, shared_truth=shared_truth, **reading)

    def one_model(self, paths: list[str]) -> Files:
        if len(paths) > 2:
            raise InputError(
                f"There are {len(paths)} files. Pass one, or the truth and then the predictions.\n"
                "For shards of one table pass their folder, and for several models use fmeasure compare."
            )
        return self.files(*paths)

    def against(self, baseline: str | None, paths: list[str]) -> tuple[Files, dict[str, Any]]:
        """The files and the columns. A baseline that is a column and no file stands under "baseline"."""
        files, columns = self.one_model(paths), self.columns()
        if baseline is None:
            return files, columns
        if baseline != "-" and not os.path.exists(baseline):
            if not (self.pred or self.score):
                raise InputError(
                    f"--baseline {quoted(baseline, 200)} is no file. If it is a column, name the new "
                    "model's with --pred or --score."
                )
            return files, columns | {"baseline": baseline}
        *truth, new = paths
        return self.files(*truth, baseline, new, shared_truth=not truth), columns

    def columns(self) -> dict[str, Any]:
        """One model's `y_true`, `y_pred` and `y_score`."""
        return {
            "y_true": one_or_all(self.true),
            "y_pred": one_or_all(self.pred),
            "y_score": one_or_all(self.score),
        }

    def keywords(self, files: Files) -> Options:
        """The verb's keywords. Most options have their keyword's name, and the rest are converted here."""
        thresholds = [_number_or_name(text) for text in self.threshold or ()]
        of_tasks = vars(self).keys() - Shared.__annotations__.keys()  # See `cli.app`.
        same = {name: getattr(self, name, None) for name in Options.__annotations__}
        same |= {name: value for name in of_tasks if (value := getattr(self, name)) is not None}
        converted: dict[str, object] = {
            "data": files,
            "ids": one_or_all(self.id),
            "by": self.by and one_or_all([parse_grouping(text) for text in self.by]),
            "sample_weight": self.weight,
            "pos_label": self.positive,
            "labels": self.label,
            "threshold": thresholds[0] if len(thresholds) == 1 else thresholds or None,
            "rename": self.rename
            and {old: as_number(new) for old, new in _pairs("rename", self.rename).items()},
            "ignore": [None if text.lower() == "nan" else text for text in self.ignore or ()],
            "prevalence": self.prevalence and _shares(self.prevalence),
            "cost": self.cost(),
        }
        return cast(Options, same | converted)

    def cost(self) -> Cost | None:
        given = {name: getattr(self, f"{name}_cost") for name in ("miss", "false_alarm", "alert", "defer")}
        prices = {name: _number_or_name(price) for name, price in given.items() if price is not None}
        matrix = _error_prices(self.cost_matrix) if self.cost_matrix else None
        return Cost(**prices, matrix=matrix) if prices or matrix else None

    def inputs(self, files: Files) -> list[str | Path]:
        """All the files that a run reads, which its output must not overwrite."""
        return [*files.inputs(), *(self.threshold or ()), *filter(None, [config_path(self.config)])]


NO_OPTIONS = Shared()


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Training:
    """Options of the subcommands that can judge a recipe, and not only a fixed model.

    Attributes:
        run: In a long table, the seed or run of each row. Figures are then means over the runs.
        fold: The fold of a cross-validation in which each row was held out.
    """

    run: Annotated[str | None, _STATISTICS] = None
    fold: Annotated[str | None, _STATISTICS] = None


FIXED_MODEL = Training()


def config_path(named: str | None) -> str | None:
    """The file of settings that a value of --config stands for."""
    return "pyproject.toml" if named is None else None if named == "none" else named


def one_or_all(names: list[T] | None) -> T | list[T] | None:
    return names[0] if names and len(names) == 1 else names


def _pairs(name: str, texts: list[str]) -> dict[str, str]:
    """Read the values of a repeated option, each NAME=VALUE. A name may itself hold "=", as "<=50K" does."""
    pairs = {}
    for text in texts:
        key, _, value = text.rpartition("=")
        if not (key and value) or key in pairs:
            raise InputError(
                f"--{name} holds {quoted(text)}. Write each as NAME=VALUE, and name each class once."
            )
        pairs[key] = value
    return pairs


def _error_prices(texts: list[str]) -> dict[tuple[object, object], object]:
    prices: dict[tuple[object, object], object] = {}
    for pair, price in _pairs("cost-matrix", texts).items():
        if pair.count(":") != 1:
            raise InputError(
                f"--cost-matrix holds {quoted(pair)}. Write TRUE:PREDICTED=PRICE, as in urgent:routine=50. "
                "If a class has a colon in its name, give it another with --rename."
            )
        true, predicted = pair.split(":")
        prices[true, predicted] = _number_or_name(price)
    return prices


def _shares(texts: list[str]) -> float | str | dict[str, float | str]:
    if len(texts) == 1 and "=" not in texts[0]:
        return _number_or_name(texts[0])
    return {name: _number_or_name(share) for name, share in _pairs("prevalence", texts).items()}


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
