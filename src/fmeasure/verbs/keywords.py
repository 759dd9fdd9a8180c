"""From a verb's keywords to its settings."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from numbers import Real
from typing import TYPE_CHECKING, Any

from fmeasure.arrays.encoding import plain_label
from fmeasure.arrays.labels import read_classes
from fmeasure.core.decision_rule import DecisionRule, LabelThresholds, RulePerModel, Threshold
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.core.settings import Settings
from fmeasure.core.types import Label
from fmeasure.tasks.id2label import id_spellings, names_by_id

if TYPE_CHECKING:
    from fmeasure.results.operating_point import OperatingPoint

_SETTINGS = {field.name for field in fields(Settings)}


def settings_from(given: Mapping[str, Any]) -> Settings:
    """The settings among a verb's keywords."""
    values = {name: value for name, value in given.items() if name in _SETTINGS and value is not None}
    for name in values.keys() & {"labels", "exclude", "ignore"}:
        single = isinstance(values[name], str) or not isinstance(values[name], Iterable)
        values[name] = read_classes([values[name]] if single else values[name], name)
    for name in values.keys() & {"rename", "prevalence"}:
        if hasattr(values[name], "items"):
            values[name] = {plain_label(key): plain_label(value) for key, value in values[name].items()}
        elif isinstance(values[name], Real) and not isinstance(values[name], bool):
            values[name] = float(values[name])
    rename = values.get("rename", {})
    if not isinstance(rename, dict) or any(
        new is None or isinstance(new, list | tuple) for new in rename.values()
    ):
        raise InputError(
            f'rename is {quoted(rename)}. Map each old name to a new one, as in {{"PERSON": "PER"}}.'
        )
    if "pos_label" in values:
        values["pos_label"] = plain_label(values["pos_label"])
        if isinstance(values["pos_label"], list | tuple | set):
            raise InputError(f"pos_label is {quoted(values['pos_label'])}. Name one class.")
    if "threshold" in values:
        points: list[OperatingPoint] = []
        values["threshold"] = _rule(values["threshold"], points)
        values |= _of_points(points, values, given.get("id2label"))
        if values.get("logits") and not points and 0 in Settings(threshold=values["threshold"]).cuts:
            raise InputError(
                f"With {option('logits', True)} the threshold is a probability, so 0 would flag every row.\n"
                "For a logit of 0, pass 0.5."
            )
    if given.get("cost") is not None:
        values["prices"] = given["cost"].fixed
        if pairs := given["cost"].matrix:
            values["cost_matrix"] = {tuple(map(plain_label, pair)): float(pairs[pair]) for pair in pairs}
    return Settings(**values)


def _rule(given: object, points: "list[OperatingPoint]") -> DecisionRule | RulePerModel:
    """Read `threshold=`. The operating points that it holds are added to `points`.

    Several bare numbers are read as one for each label. Only the data can show that they are one for each
    model, which `with_own_thresholds` then settles.
    """
    from fmeasure.results.operating_point import OperatingPoint

    if isinstance(given, str | os.PathLike):
        if pair := _name_and_value(given):
            return _rule(dict([pair]), points)
        if not os.path.exists(given):
            shown = quoted(os.fspath(given))
            raise InputError(f"{option('threshold')} is {shown}: neither a number such as 0.3 nor a file.")
        given = OperatingPoint.load(given)
    if isinstance(given, OperatingPoint):
        points.append(given)
        return given.rule
    names: tuple[Label, ...] | None = None
    if hasattr(given, "items"):
        pairs = list(given.items())
        names, entries = tuple(plain_label(name) for name, _ in pairs), [value for _, value in pairs]
    elif isinstance(given, Iterable) and getattr(given, "ndim", None) != 0:
        entries = list(given)
        named = [pair for entry in entries if (pair := _name_and_value(entry))]
        if named and len(named) == len(entries):
            names, entries = tuple(name for name, _ in named), [value for _, value in named]
        if names and len(set(names)) < len(names):
            raise InputError(f"{option('threshold')} names one label or model twice. Give each one value.")
    elif isinstance(number := plain_label(given), Real):
        return Threshold(float(number))
    else:
        raise InputError(f"{option('threshold')} holds {quoted(given)}, which is not a number.")
    rules = [rule for entry in entries if isinstance(rule := _rule(entry, points), DecisionRule)]
    if len(rules) < len(entries):
        raise InputError(f"{option('threshold')} is nested too deeply. Give each model or label one rule.")
    numbers = tuple(rule.value for rule in rules if isinstance(rule, Threshold))
    # An operating point decides a whole model, so several of them are never one for each label.
    if len(numbers) == len(rules) and not points:
        return LabelThresholds(numbers, names)
    return RulePerModel(tuple(rules), names)


def _name_and_value(entry: object) -> tuple[str, float | str] | None:
    """Split NAME=NUMBER or NAME=FILE, which is how the command line names a label or a model."""
    if not isinstance(entry, str) or "=" not in entry or os.path.exists(entry):
        return None
    name, _, value = entry.rpartition("=")
    try:
        return name, float(value)
    except ValueError:
        return (name, value) if os.path.exists(value) else None


def _of_points(points: "list[OperatingPoint]", values: Mapping[str, Any], id2label: object) -> dict[str, Any]:
    """An operating point brings its positive class, its kind of scores, and the order of unnamed columns."""
    if not points:
        return {}
    positive = points[0].pos_label
    names = {} if id2label is None else id_spellings(names_by_id(id2label))
    asked = values.get("pos_label")
    for other in (
        positive if names.get(asked) == positive else asked,
        *(point.pos_label for point in points),
    ):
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
    if len({point.layout.confidences for point in points}) > 1 and "scores" not in values:
        raise InputError(
            "One operating point is for confidences and another is not. Give all scores as one kind, and "
            f"name it with {option('scores')}."
        )
    if "rename" not in values and id2label is None:
        _refuse_exchanged_names(points)
    scores = values.get("scores", "confidence" if points[0].layout.confidences else None)
    labels = values.get("labels", _column_order(points))
    mix = next(filter(None, map(_tuned_mix, points)), None)
    return {"pos_label": positive, "logits": logits, "scores": scores, "labels": labels, "tuned_mix": mix}


def _refuse_exchanged_names(points: "list[OperatingPoint]") -> None:
    """If a point's classes took each other's names, nothing in new rows shows which names those have."""
    for point in points:
        rename = {old: str(new) for old, new in point.layout.cut_options.get("rename", {}).items()}
        if taken := [old for old, new in rename.items() if old != new and old in rename.values()]:
            raise InputError(
                f"The operating point was chosen with {option('rename')}, which gave the name "
                f"{quoted(taken[0])} to another class.\nPass it again or, if these rows have the new names "
                "already, rename a class to itself."
            )


def _column_order(points: "list[OperatingPoint]") -> tuple[Label, ...] | None:
    """The classes of unnamed score columns, as when the points were chosen; None if by position."""
    layouts = [point.layout for point in points if point.one_label and len(point.layout.scored) > 1]
    orders = {layout.scored for layout in layouts if not layout.headers}
    if len(orders) > 1:
        raise InputError(
            "The operating points were chosen on score columns in different orders.\n"
            "Pass each model's column for the positive class, and its threshold as a number."
        )
    # Columns that have lost their names are refused, unless their classes can be taken for positions.
    orders = orders or {own.scored for own in layouts if set(own.scored) == set(range(len(own.scored)))}
    order = orders.pop() if len(orders) == 1 else ()
    return None if order == tuple(range(len(order))) else order


def _tuned_mix(point: "OperatingPoint") -> dict[Label, float] | None:
    """The share of each class at the prevalence that a point was chosen for, if it was given one."""
    if "prevalence" not in point.tuned.definition:
        return None
    support = {label: point.tuned[f"support[{label}]"].value for label in point.tuned.classes}
    return {label: own / sum(support.values()) for label, own in support.items()}
