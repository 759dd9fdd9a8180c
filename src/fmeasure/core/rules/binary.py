"""Rules for two classes: a threshold for each segment, expected loss, a capacity, and a review band."""

from dataclasses import dataclass
from math import inf
from typing import ClassVar, NamedTuple

import numpy as np

from fmeasure.core.coded import Coded, places
from fmeasure.core.decision_rule import ModelScores
from fmeasure.core.errors import InputError, counted, listed, on_command_line, option
from fmeasure.core.rules.base import Calibration, RowRule, name_of, require_probabilities
from fmeasure.core.scored import log_odds
from fmeasure.core.types import Bools, Floats, Ints, Label, Numbers
from fmeasure.kernels.grouping import in_runs
from fmeasure.kernels.sorting import descending, running_within


def _of_every_column(flags: Bools, scores: ModelScores) -> Bools:
    return np.broadcast_to(flags[:, None], scores.values.shape)


def _required(key: Coded | None, keyword: str, why: str) -> Coded:
    if key is None:
        raise InputError(f"This rule {why}. Pass that column as {option(keyword)}.")
    return key


@dataclass(frozen=True)
class SegmentThresholds(RowRule):
    """A threshold for each of some segments. Any other segment, known or new, takes the `shared` one."""

    kind: ClassVar[str] = "segments"

    segments: tuple[str, ...]
    values: tuple[float, ...]
    shared: float

    def __post_init__(self) -> None:
        if not len(self.values) == len(self.segments) == len(set(self.segments)):
            raise ValueError("its segments and their thresholds do not agree")

    def apply(self, scores: ModelScores) -> Bools:
        segment = self._segment(scores)
        own = places(map(name_of, segment.values or ()), self.segments)
        return scores.reach(np.array([*self.values, self.shared])[own][segment.codes, None])

    def notes(self, scores: ModelScores) -> list[str]:
        own = set(self.segments)
        others = [label for label in self._segment(scores).values or () if name_of(label) not in own]
        return [f"Small or new, so given the shared threshold: {listed(others)}."] if others else []

    @staticmethod
    def _segment(scores: ModelScores) -> Coded:
        return _required(scores.segment, "per", "has a threshold for each segment")

    def sentence(self, positive: str, score: str) -> str:
        return (
            f"flag {positive} when its {score} reaches the threshold of its segment, or {self.shared} in a "
            "small or new segment"
        )

    @property
    def needs(self) -> tuple[str, ...]:
        return ("per",)

    @property
    def cuts(self) -> tuple[float, ...]:
        return (*self.values, self.shared)

    def boundaries(self, columns: object) -> Floats:
        return np.asarray(self.shared, np.float64)

    @property
    def plain(self) -> dict[Label, float]:
        return dict(zip(self.segments, self.values, strict=True))


@dataclass(frozen=True)
class Saving:
    """What flagging a row is expected to save: p·miss - (1 - p)·false_alarm - alert.

    A price of None differs by row. p is the score, or its `calibration` if there is one.
    """

    miss: float | None
    false_alarm: float | None
    alert: float | None
    calibration: Calibration | None = None

    @property
    def prices(self) -> dict[str, float | None]:
        return {"miss": self.miss, "false_alarm": self.false_alarm, "alert": self.alert}

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(name for name, price in self.prices.items() if price is None)

    def __call__(self, scores: ModelScores) -> Floats:
        if lacking := [name for name in self.needs if name not in scores.prices]:
            name = lacking[0]
            how = f"{name}= to apply, or cost=Cost({name}=...) to a verb"
            how = f"its column as {option(f'{name}_cost')}" if on_command_line.get() else f"it as {how}"
            raise InputError(
                f"This rule ranks by expected loss, so it needs each row's {name} cost. Pass {how}."
            )
        miss, false_alarm, alert = (
            scores.prices[name] if price is None else price for name, price in self.prices.items()
        )
        own = scores.on_scale[:, scores.positive]
        chance = require_probabilities(own) if self.calibration is None else self.calibration(own)
        return np.asarray(chance * miss - (1 - chance) * false_alarm - alert)

    def in_words(self, score: str) -> str:
        miss, false_alarm, alert = (
            f"{name.replace('_', ' ')} cost" if price is None else f"{price:g}"
            for name, price in self.prices.items()
        )
        formula = f"p x {miss}" + f" - (1 - p) x {false_alarm}" * (self.false_alarm != 0)
        formula += f" - {alert}" * (self.alert != 0)
        return f"expected saving ({formula}, where p is its {'calibrated ' * bool(self.calibration)}{score})"


@dataclass(frozen=True)
class ExpectedLoss(RowRule):
    """Flag every row whose expected saving is at least `value`."""

    kind: ClassVar[str] = "expected_loss"

    value: float
    saving: Saving

    def apply(self, scores: ModelScores) -> Bools:
        return _of_every_column(self.saving(scores) >= self.value, scores)

    def sentence(self, positive: str, score: str) -> str:
        return f"flag {positive} when its {self.saving.in_words(score)} is at least {self.value}"

    @property
    def needs(self) -> tuple[str, ...]:
        return self.saving.needs

    @property
    def reads_probabilities(self) -> bool:
        return True

    @property
    def plain(self) -> float:
        return self.value


class Places(NamedTuple):
    """Which rows have a place within their period's capacity, and which lose one only by a tie."""

    within: Bools
    tied_out: Bools


@dataclass(frozen=True)
class Capacity(RowRule):
    """Flag the rows that reach `value`, but in each period only the top ones, up to a weight of `most`.

    Rows are ranked by their score, or by `saving` if there is one. Tied rows that do not all fit are all left
    out, so the order of the rows makes no difference and the capacity is never exceeded.
    """

    kind: ClassVar[str] = "capacity"

    most: int
    value: float
    saving: Saving | None = None

    def apply(self, scores: ModelScores) -> Bools:
        return _of_every_column(self._reaching(scores) & self.places(scores).within, scores)

    def _reaching(self, scores: ModelScores) -> Bools:
        if self.saving is None:
            return scores.reach(self.value)[:, scores.positive]
        return self.saving(scores) >= self.value

    def places(self, scores: ModelScores) -> Places:
        """Rank the rows of each period. No threshold changes that order."""
        period, weight = self._period(scores).codes, scores.weight
        odds = log_odds(scores.values, exclusive=True) if scores.logits else scores.values
        rank = odds[:, scores.positive] if self.saving is None else self.saving(scores)
        periods = int(period.max(initial=0)) + 1
        rows = _contenders(rank, period, weight, self.most, periods)
        rows = rows[descending(rank[rows])[1]]
        rows = rows[in_runs(period[rows], periods)]
        ranks, own = rank[rows], period[rows]
        weights, sizes = np.ones(len(rows)) if weight is None else 1.0 * weight[rows], np.bincount(own)
        fitting = np.bincount(own, running_within(weights, own) <= self.most * (1 + 1e-12))
        first_left_out = (sizes.cumsum() - sizes + fitting).astype(np.intp)
        limit = np.where(fitting < sizes, np.append(ranks, np.nan)[first_left_out], np.nan)[own]
        within = ~(ranks <= limit)
        has_room = np.bincount(own, weights * within) <= self.most - 1
        found = Places(np.zeros(len(rank), bool), np.zeros(len(rank), bool))
        found.within[rows], found.tied_out[rows] = within, (ranks == limit) & has_room[own]
        return found

    def notes(self, scores: ModelScores) -> list[str]:
        period, reaching, found = self._period(scores), self._reaching(scores), self.places(scores)
        binding, tied = (
            np.count_nonzero(np.bincount(period.codes[reaching & rows]))
            for rows in (~found.within, found.tied_out)
        )
        notes = [f"The capacity binds in {binding:,} of {counted(len(period.values or ()), 'period')}."]
        if tied:
            notes.append(
                f"In {counted(int(tied), 'period')} the rows at the last places are tied, or weigh more than "
                "the room that is left, so none of them is flagged."
            )
        return notes

    @staticmethod
    def _period(scores: ModelScores) -> Coded:
        return _required(scores.period, "period", "flags only so many rows in each period")

    def sentence(self, positive: str, score: str) -> str:
        rank = score if self.saving is None else self.saving.in_words(score)
        return (
            f"flag {positive} when its {rank} is at least {self.value}, but only the top {self.most:,} in "
            "each period"
        )

    @property
    def needs(self) -> tuple[str, ...]:
        return ("period", *(self.saving.needs if self.saving else ()))

    @property
    def reads_probabilities(self) -> bool:
        return self.saving is not None

    @property
    def cuts(self) -> tuple[float, ...]:
        return () if self.saving else (self.value,)

    @property
    def plain(self) -> float:
        return self.value


def _contenders(rank: Floats, period: Ints, weight: Numbers | None, most: int, periods: int) -> Ints:
    """Return some rows that hold all that fit into their period's capacity, and the first that does not.

    They are the top rows of all periods together, and every row of a period that those do not overfill.
    """
    share = 4 * most * periods / max(len(rank) if weight is None else weight.sum(), 1)
    if share > 0.5:
        return np.arange(len(rank))
    some = np.sort(rank[:: len(rank) // 4096 + 1])
    top = rank >= some[int(len(some) * (1 - share)) - 1]
    rows = np.flatnonzero(top)
    has_room = np.bincount(period[rows], None if weight is None else weight[rows], periods) < most + 1
    return np.flatnonzero(top | has_room[period]) if has_room.any() else rows


@dataclass(frozen=True)
class ReviewBand(RowRule):
    """Pass a row below `low`, flag it from `high` up, and defer it in between."""

    kind: ClassVar[str] = "band"

    low: float
    high: float

    def __post_init__(self) -> None:
        if not self.low <= self.high:
            raise ValueError("its band ends before it starts")

    def apply(self, scores: ModelScores) -> Bools:
        return scores.reach(self.high)

    def deferred(self, scores: ModelScores) -> Bools:
        return (scores.reach(self.low) & ~scores.reach(self.high))[:, scores.positive]

    def sentence(self, positive: str, score: str) -> str:
        if self.low == self.high:
            return f"flag {positive} when its {score} is at least {self.high}, and defer nothing"
        flag = "flag none" if self.high == inf else f"flag {positive} from {self.high} up"
        return f"pass a row when its {score} is below {self.low}, {flag}, and defer the rest"

    @property
    def cuts(self) -> tuple[float, ...]:
        return self.low, self.high

    @property
    def plain(self) -> tuple[float, ...]:
        return self.cuts
