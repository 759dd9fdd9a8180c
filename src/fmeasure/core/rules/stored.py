"""A rule as strict JSON: its kind and its fields, with an infinite number as text."""

from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from math import isinf

from fmeasure.core.rules.base import RowRule
from fmeasure.core.rules.binary import Capacity, ExpectedLoss, ReviewBand, SegmentThresholds
from fmeasure.core.rules.multiclass import ClassOffsets, ConfidenceFloor, LeastExpectedCost

_RULES: tuple[type[RowRule], ...] = (
    SegmentThresholds, ExpectedLoss, Capacity, ReviewBand, ClassOffsets, LeastExpectedCost, ConfidenceFloor,
)  # fmt: skip


def rule_json(rule: RowRule) -> dict[str, object]:
    """Return what `rule_of_json` reads.

    >>> rule_json(ReviewBand(0.2, float("inf")))
    {'kind': 'band', 'low': 0.2, 'high': 'inf'}
    """
    return {"kind": rule.kind, **{name: _strict(value) for name, value in vars(rule).items()}}


def _strict(value: object) -> object:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {name: _strict(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return list(map(_strict, value))
    return str(value) if isinstance(value, float) and isinf(value) else value


def rule_of_json(stored: Mapping[str, object]) -> RowRule:
    """Return the rule, or raise a ValueError that says what is wrong with it."""
    import msgspec

    for rule in _RULES:
        if rule.kind == stored.get("kind"):
            return msgspec.convert(stored, rule, strict=False)
    raise ValueError(f"its rule is of the unknown kind {stored.get('kind')!r}")
