"""The one spelling of a measure, in Python, on the command line, in JSON and in requirements."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from fmeasure.core.classes import ClassFinder, find_class
from fmeasure.core.errors import InputError, listed, option, quoted, suggestion
from fmeasure.core.evidence import Evidence
from fmeasure.measures.catalogue import ALIASES, CATALOGUE, Definition
from fmeasure.measures.counts import AmountFormula
from fmeasure.measures.statistics import ScoreFormula

AVERAGES = ("macro", "micro", "weighted", "samples")
EVERY_CLASS = "*"
THREE = ("precision", "recall", "f1")
"""What stands side by side in every table."""

SCORE_MEASURES = tuple(name for name, row in CATALOGUE.items() if isinstance(row.formula, ScoreFormula))

_NUMBER = r"(?:[0-9]{1,18}(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]{1,2})?"
_SPELLING = re.compile(
    rf"(?:(?P<average>{'|'.join(AVERAGES)})_)?"
    rf"(?:f(?P<beta>{_NUMBER})(?P<of>_of_macro)?|(?P<name>[a-z_]+))"
    rf"(?:@(?P<at>{_NUMBER}))?\s*(?:\[(?P<label>.*)\])?(?P<gap>\.gap)?",
    re.DOTALL | re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Measure:
    """A formula's name with its parameters, and the class or the average that it is asked of.

    `at` is the number after `@`: a rank, a recall level, a largest false positive rate, or a number of bins.
    With `gap`, as in `recall.gap`, it stands for the largest value in any group less the smallest.

    >>> Measure.parse("macro_f0.5")
    Measure(name='f', beta=0.5, at=None, average='macro', label=None, gap=False)
    >>> str(Measure.parse("tpr[urgent]"))
    'recall[urgent]'
    """

    name: str
    beta: float | None = None
    at: float | None = None
    average: str | None = None
    label: str | None = None
    gap: bool = False

    @staticmethod
    def parse(text: "str | Measure") -> "Measure":
        """Read a measure's name. An unknown one is an InputError that offers the nearest."""
        if isinstance(text, Measure):
            return text
        if not isinstance(text, str):
            raise InputError(f'A measure is named by text such as "macro_f1", not by {quoted(text)}.')
        return _parse(text)

    @property
    def definition(self) -> Definition:
        """The measure's row in the catalogue. A gap has none, so that nothing takes it for its measure."""
        self.refuse_gap()
        return CATALOGUE[self.name]

    def refuse_gap(self) -> None:
        if self.gap:
            raise InputError(
                f"{self} compares the groups of one report, and is not for tuning or comparing models.\n"
                f'Read it from a report with groups, or give a check a requirement such as "{self} <= 0.1".'
            )

    @property
    def reads(self) -> Literal["predictions", "scores", "rankings"]:
        """What a model must give for this to be worked out."""
        if isinstance(self.definition.formula, ScoreFormula):
            return "scores"
        return "rankings" if self.definition.formula is None or self.at is not None else "predictions"

    @property
    def bounds(self) -> tuple[float, float]:
        """The range that no value leaves, whatever the data."""
        low, high = CATALOGUE[self.name].bounds
        return (0, high - low) if self.gap else (low, high)

    @property
    def higher_is_better(self) -> bool:
        return not self.gap and self.definition.higher_is_better

    @property
    def is_total(self) -> bool:
        """Whether this is a sum, which grows with the number of rows."""
        return isinstance(self.definition.formula, AmountFormula) or self.name == "cost"

    def require_direction(self, purpose: str) -> None:
        """Refuse to judge models by a measure of which it is not known whether more is better."""
        if not self.definition.directed:
            raise InputError(
                f"{purpose} needs to know whether a higher {self} is better.\n"
                "Name the measure mean_score if it is, and mean_loss if a lower one is."
            )

    def class_index(self, evidence: Evidence) -> int:
        """The class that a measure without an average is about: the one it names, or the positive one."""
        classes = evidence.classes
        if self.label is not None:
            finder = evidence.keep("finder", lambda: ClassFinder(classes))
            return find_class(self.label, classes, f"The class in {quoted(str(self))}", finder)
        if evidence.positive is not None:
            return evidence.positive
        averages = ", ".join(str(replace(self, average=average)) for average in AVERAGES[:3])
        one = quoted(str(replace(self, label=str(classes[-1])))) if classes else "none"
        if evidence.traits.exclusive and len(classes) <= 2:
            advice = f"Name it with {option('pos_label')}, or ask for an average ({averages})"
        else:
            advice = f"Ask for an average ({averages})"
        raise InputError(
            f"{self} needs a positive class, and the classes are {listed(classes)}.\n"
            f"{advice} or for one class, as in {one}."
        )

    def __str__(self) -> str:
        name = self.name if self.beta is None else f"f{_number(self.beta)}{self.name[1:]}"
        return (
            (f"{self.average}_" if self.average else "")
            + name
            + ("" if self.at is None else f"@{_number(self.at)}")
            + ("" if self.label is None else f"[{self.label}]")
            + (".gap" if self.gap else "")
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
        name, beta = ALIASES.get(found["name"].lower(), found["name"].lower()), None
        if name not in CATALOGUE or name in ("f", "f_of_macro"):
            raise _unknown(text)
    average, label = found["average"] and found["average"].lower(), found["label"]
    if average and label is not None:
        raise InputError(f"{quoted(text)} names both an average and a class. Keep one of them.")
    at = None if found["at"] is None else float(found["at"])
    return Measure(name, beta, at, average, label, bool(found["gap"]))


def _unknown(text: str) -> InputError:
    names = [re.sub("^f(?=_|$)", "f1", name) for name in (*CATALOGUE, *ALIASES)]
    averaged = ("f1", "precision", "recall", "jaccard", "roc_auc", "average_precision")
    names += [f"{average}_{name}" for average in AVERAGES for name in averaged]
    # scikit-learn's scorers put the average last.
    word = re.sub(rf"^(.*)_({'|'.join(AVERAGES)})$", r"\2_\1", re.split(r"[\[@]", text[:100])[0])
    return InputError(
        f"{quoted(text)} is not a measure.{suggestion(word, names)} "
        "Measures are spelled like f1, f0.5, macro_f1, recall[urgent], roc_auc or ndcg@10."
    )
