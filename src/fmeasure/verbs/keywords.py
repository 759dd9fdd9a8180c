"""From a verb's keywords to its settings."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from numbers import Real
from typing import Any

from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import read_classes
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label

_SETTINGS = {field.name for field in fields(Settings)}


def settings_from(given: Mapping[str, Any]) -> Settings:
    """The settings among a verb's keywords."""
    values = {name: value for name, value in given.items() if name in _SETTINGS and value is not None}
    for name in values.keys() & {"labels", "exclude"}:
        single = isinstance(values[name], str) or not isinstance(values[name], Iterable)
        values[name] = read_classes([values[name]] if single else values[name], name)
    if "pos_label" in values:
        values["pos_label"] = plain_label(values["pos_label"])
        if isinstance(values["pos_label"], list | tuple | set):
            raise InputError(f"pos_label is {quoted(values['pos_label'])}. Name one class.")
    if "threshold" in values:
        points: list[Any] = []
        values["threshold"] = _thresholds(values["threshold"], points)
        values |= _of_points(points, values)
        if values["threshold"] == 0 and values.get("logits") and not points:
            raise InputError(
                f"With {option('logits', True)} the threshold is a probability, so 0 would flag every row.\n"
                "For a logit of 0, pass 0.5."
            )
    if given.get("cost") is not None:
        values["prices"] = given["cost"].fixed
    return Settings(**values)


def _thresholds(given: Any, points: list[Any]) -> float | dict[Label, float] | tuple[float, ...]:
    """One number, or one for each label or model. The operating points among them are added to `points`."""

    def unpacked(value: Any) -> Any:
        if isinstance(value, str | os.PathLike):
            from fmeasure.results.operating_point import OperatingPoint

            if not os.path.exists(value):
                shown = quoted(os.fspath(value))
                raise InputError(
                    f"{option('threshold')} is {shown}: neither a number such as 0.3 nor a file."
                )
            value = OperatingPoint.load(value)
        if hasattr(value, "pos_label"):
            points.append(value)
            return value.threshold
        return value

    def number(value: Any) -> float:
        if not isinstance(found := plain_label(unpacked(value)), Real):
            raise InputError(f"{option('threshold')} holds {quoted(value)}, which is not a number.")
        return float(found)

    given = unpacked(given)
    if hasattr(given, "items"):
        return {plain_label(name): number(value) for name, value in given.items()}
    if isinstance(given, Iterable) and getattr(given, "ndim", None) != 0:
        return tuple(map(number, given))
    return number(given)


def _of_points(points: list[Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """An operating point brings its own positive class, its scale, and the order of two unnamed columns."""
    if not points:
        return {}
    positive = points[0].pos_label
    for other in (values.get("pos_label"), *(point.pos_label for point in points)):
        if None not in (other, positive) and other != positive and str(other) != str(positive):
            raise InputError(
                f"The operating point flags {quoted(positive)}, but the positive class is {quoted(other)}."
            )
    if len({point.logits for point in points}) > 1:
        raise InputError(
            "One operating point is for logits and another is not. Give all scores on one scale."
        )
    logits = points[0].logits
    if values.get("logits", logits) != logits:
        raise InputError(
            f"The operating point was chosen with{'out' * (not logits)} {option('logits', True)}.\n"
            "Pass scores of the kind that chose it, or pass its threshold as a number."
        )
    rules = [point._rule for point in points if positive is not None and not point._rule.headers]
    orders = {rule.scored for rule in rules if len(rule.scored) == 2}
    if len(orders) > 1:
        raise InputError(
            "The operating points were chosen on score columns in different orders.\n"
            "Pass each model's column for the positive class, and its threshold as a number."
        )
    labels = values.get("labels", next(iter(orders - {(0, 1)}), None))
    return {"pos_label": positive, "logits": logits, "labels": labels}
