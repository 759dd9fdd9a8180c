"""Feeding columns to an accumulator in pieces, and comparing whole reports."""

from itertools import pairwise
from math import isclose

import fmeasure as fm


def piece(column, start, stop):
    if isinstance(column, dict):
        return {name: values[start:stop] for name, values in column.items()}
    return column[start:stop]


def fed(columns, cuts, **settings):
    """An accumulator that was given the rows from each cut to the next."""
    total = fm.Accumulator(**settings)
    for start, stop in pairwise(cuts):
        total.update(**{name: piece(column, start, stop) for name, column in columns.items()})
    return total


def _flat(value, path=""):
    if not isinstance(value, dict | list) or not value:
        return {path: repr(value) if not isinstance(value, float) else value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, item in items for key, leaf in _flat(item, f"{path}/{name}").items()}


def assert_same(report, expected):
    """Values, intervals, notes, classes and signature agree, but for the order in which floats were added."""
    ours, theirs = _flat(report.to_dict()), _flat(expected.to_dict())
    assert ours.keys() == theirs.keys()
    assert not {key: (ours[key], theirs[key]) for key in ours if not _agree(ours[key], theirs[key])}


def _agree(one, other):
    both_floats = isinstance(one, float) and isinstance(other, float)
    return isclose(one, other, rel_tol=1e-9, abs_tol=1e-12) if both_floats else one == other
