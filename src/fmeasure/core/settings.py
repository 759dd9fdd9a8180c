"""The choices that the verbs share, checked once and passed on as one value."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

from fmeasure.core.decision_rule import DEFAULT_RULE, DecisionRule, PlainRule, RulePerModel
from fmeasure.core.errors import InputError, listed, option, quoted
from fmeasure.core.rules.base import RowRule
from fmeasure.core.types import Label


@dataclass(frozen=True)
class Settings:
    """How to read and judge the data. Nothing here grows with the rows.

    `threshold` is the decision rule that was given, if any. `prices` holds the costs that are the same for
    every row, and is None when no cost was given; costs that differ by row travel with the units.
    `cost_matrix` holds the price of each (true, predicted) pair of classes that the user named. `tuned_mix`
    holds the share of each class, if the rule is that of an operating point that was chosen at a prevalence.
    """

    labels: tuple[Label, ...] | None = None
    exclude: tuple[Label, ...] = ()
    pos_label: Label = None
    threshold: DecisionRule | RulePerModel | None = None
    missing: Literal["error", "miss", "drop", "estimate"] = "error"
    case: Literal["keep", "fold"] | None = None
    logits: bool = False
    level: float = 0.95
    seed: int = 0
    prices: Mapping[str, float] | None = None
    cost_matrix: Mapping[tuple[Label, Label], float] | None = None
    prevalence: float | Mapping[Label, float] | None = None
    sampled_by: Literal["truth", "prediction", "other"] | None = None
    scores: Literal["positive", "confidence"] | None = None
    rename: Mapping[Label, Label] | None = None
    ignore: tuple[Label, ...] = ()
    tuned_mix: Mapping[Label, float] | None = None

    def __post_init__(self) -> None:
        require_choice("missing", self.missing, ("error", "miss", "drop", "estimate"))
        if self.case is not None:
            require_choice("case", self.case, ("keep", "fold"))
        if self.sampled_by is not None:
            require_choice("sampled_by", self.sampled_by, ("truth", "prediction", "other"))
        if self.scores is not None:
            require_choice("scores", self.scores, ("positive", "confidence"))
        if self.prevalence is not None:
            _check_shares(self.prevalence)
        if not (isinstance(self.level, Real) and 0 < self.level < 1):
            raise InputError(f"{option('level', self.level)} is not between 0 and 1. For 95%, pass 0.95.")
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise InputError(f"{option('seed', self.seed)} is not a whole number of zero or more.")
        if self.logits not in (True, False):
            raise InputError(f"logits is {quoted(self.logits)}. Pass True or False.")
        if self.labels is not None and not self.labels:
            raise InputError(f"{option('labels')} is empty. Name the classes, or leave it out.")

    @property
    def rule(self) -> DecisionRule:
        """The rule that decides one model's scores: the one given, or else the default for probabilities."""
        if isinstance(self.threshold, RulePerModel):
            raise InputError(
                f"{option('threshold')} holds a rule for each of several models, and there is one model. "
                "Pass that model's rule alone."
            )
        return self.threshold or DEFAULT_RULE

    @property
    def plain_threshold(self) -> PlainRule | None:
        """The threshold that was given, as results show and store it. Any other kind of rule has none."""
        return None if self.threshold is None or isinstance(self.threshold, RowRule) else self.rule.plain

    @property
    def cuts(self) -> tuple[float, ...]:
        """Every number that any model's scores are compared with."""
        rules = self.threshold.rules if isinstance(self.threshold, RulePerModel) else (self.rule,)
        return tuple(cut for rule in rules for cut in rule.cuts)


def _check_shares(prevalence: float | Mapping[Label, float]) -> None:
    shares = list(prevalence.values()) if isinstance(prevalence, Mapping) else [prevalence]
    for share in shares or [0.0]:  # An empty mapping gives no class a share.
        if not (isinstance(share, int | float) and 0 < share < 1):
            raise InputError(
                f"{option('prevalence')} holds {quoted(share)}, which is not a share between 0 and 1. "
                "For 0.2%, pass 0.002."
            )
    if sum(shares) > 1 + 1e-9:
        raise InputError(f"The shares in {option('prevalence')} add up to {sum(shares):g}, which is over 1.")


def require_choice(keyword: str, value: object, choices: tuple[str, ...]) -> None:
    """Refuse a setting that is none of its choices."""
    if value not in choices:
        raise InputError(f"{option(keyword)} is {quoted(value)}. Choose one of {listed(choices, most=20)}.")
