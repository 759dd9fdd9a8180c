"""The one spelling of a measure, in Python, on the command line, in JSON and in requirements."""

import re
from dataclasses import dataclass
from functools import lru_cache
from math import inf

from fmeasure.core.errors import InputError, quoted, suggestion
from fmeasure.measures.counts import CLASS_FORMULAS

AVERAGES = ("macro", "micro", "weighted", "samples")
EVERY_CLASS = "*"
THREE = ("precision", "recall", "f1")
"""What stands side by side in every table."""

TABLE_MEASURES = ("accuracy", "balanced_accuracy", "mcc", "kappa", "f_of_macro", "cost", "mean_cost")
SCORE_MEASURES = (
    "average_precision",
    "roc_auc",
    "roc_auc_ovo",
    "brier",
    "log_loss",
    "ece",
    "miscalibration",
    "discrimination",
    "uncertainty",
)
RANK_MEASURES = ("ndcg", "r_precision", "reciprocal_rank", "interpolated_precision")

_NAMES = (*CLASS_FORMULAS, *TABLE_MEASURES, *SCORE_MEASURES, *RANK_MEASURES)
_BOUNDS: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("cost", "mean_cost", "log_loss"), (0, inf)),
    **dict.fromkeys(("mcc", "kappa"), (-1, 1)),
    **dict.fromkeys(("discrimination", "uncertainty"), (0, 0.25)),
    "brier": (0, 2),
}
_ALIASES = {
    "sensitivity": "recall",
    "tpr": "recall",
    "ppv": "precision",
    "auc_pr": "average_precision",
    "auc_roc": "roc_auc",
}
_NUMBER = r"(?:[0-9]{1,18}(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]{1,2})?"
_SPELLING = re.compile(
    rf"(?:(?P<average>{'|'.join(AVERAGES)})_)?"
    rf"(?:f(?P<beta>{_NUMBER})(?P<of>_of_macro)?|(?P<name>[a-z_]+))"
    rf"(?:@(?P<at>{_NUMBER}))?\s*(?:\[(?P<label>.*)\])?",
    re.DOTALL | re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Measure:
    """A formula's name with its parameters, and the class or the average that it is asked of.

    `at` is the number after `@`: a rank, a recall level, a largest false positive rate, or a number of bins.

    >>> Measure.parse("macro_f0.5")
    Measure(name='f', beta=0.5, at=None, average='macro', label=None)
    >>> str(Measure.parse("tpr[urgent]"))
    'recall[urgent]'
    """

    name: str
    beta: float | None = None
    at: float | None = None
    average: str | None = None
    label: str | None = None

    @staticmethod
    def parse(text: "str | Measure") -> "Measure":
        """Read a measure's name. An unknown one is an InputError that offers the nearest."""
        if isinstance(text, Measure):
            return text
        if not isinstance(text, str):
            raise InputError(f'A measure is named by text such as "macro_f1", not by {quoted(text)}.')
        return _parse(text)

    @property
    def bounds(self) -> tuple[float, float]:
        """The range that no value leaves, whatever the data."""
        amount = self.name in CLASS_FORMULAS and CLASS_FORMULAS[self.name].share is None
        return (0, inf) if amount else _BOUNDS.get(self.name, (0, 1))

    def __str__(self) -> str:
        name = self.name if self.beta is None else f"f{_number(self.beta)}{self.name[1:]}"
        return (
            (f"{self.average}_" if self.average else "")
            + name
            + ("" if self.at is None else f"@{_number(self.at)}")
            + ("" if self.label is None else f"[{self.label}]")
        )


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


@lru_cache(maxsize=4096)
def _parse(text: str) -> Measure:
    found = _SPELLING.fullmatch(text.strip())
    if found is None:
        raise _unknown(text)
    if found["beta"]:
        name, beta = "f_of_macro" if found["of"] else "f", float(found["beta"])
    else:
        name, beta = _ALIASES.get(found["name"].lower(), found["name"].lower()), None
        if name not in _NAMES or name in ("f", "f_of_macro"):
            raise _unknown(text)
    average, label = found["average"] and found["average"].lower(), found["label"]
    if average and label is not None:
        raise InputError(f"{quoted(text)} names both an average and a class. Keep one of them.")
    return Measure(name, beta, None if found["at"] is None else float(found["at"]), average, label)


def _unknown(text: str) -> InputError:
    names = [re.sub("^f(?=_|$)", "f1", name) for name in (*_NAMES, *_ALIASES)]
    averaged = ("f1", "precision", "recall", "jaccard", "roc_auc", "average_precision")
    names += [f"{average}_{name}" for average in AVERAGES for name in averaged]
    # scikit-learn's scorers put the average last.
    word = re.sub(rf"^(.*)_({'|'.join(AVERAGES)})$", r"\2_\1", re.split(r"[\[@]", text[:100])[0])
    return InputError(
        f"{quoted(text)} is not a measure.{suggestion(word, names)} "
        "Measures are spelled like f1, f0.5, macro_f1, recall[urgent], roc_auc or ndcg@10."
    )
