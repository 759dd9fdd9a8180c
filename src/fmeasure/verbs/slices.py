"""Where does the model fail?"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Unpack

import numpy as np

from fmeasure.arrays.column import Container
from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.evidence import Evidence
from fmeasure.core.types import Ints
from fmeasure.inference.intervals import MIN_CLUSTERS
from fmeasure.inputs.rows import Rows
from fmeasure.measures.binding import BoundMeasure, bind
from fmeasure.measures.counts import AmountFormula
from fmeasure.measures.measure import Measure
from fmeasure.render.blocks import figure
from fmeasure.results.estimates import headline
from fmeasure.results.mistakes import report_listing
from fmeasure.results.slices import Slices
from fmeasure.slicing.cells import Cells
from fmeasure.slicing.columns import Columns
from fmeasure.slicing.confirmation import HeldOut
from fmeasure.slicing.features import class_probabilities, features_of, is_id, is_named_as_output, restates
from fmeasure.slicing.halves import halves, harms_of
from fmeasure.slicing.rule import Rule
from fmeasure.slicing.search import search
from fmeasure.verbs.job import Job, Options
from fmeasure.verbs.mistakes import relisting


def slices(
    y_true: Container = None,
    y_pred: Container = None,
    *,
    y_score: Container = None,
    features: Container = None,
    measure: str | None = None,
    **options: Unpack[Options],
) -> Slices:
    """Find rules of one or two conditions on the other columns under which a measure is worse.

    Half of the rows are searched. A slice is reported only if the other half confirms it, and its figures are
    those of that half. The result is empty if none is confirmed. The other keywords are those of `evaluate`.

    Args:
        features: The columns to search: names of columns of `data`, or a frame or mapping of columns. By
            default, all other columns of `data` but ids and the model's own outputs.
        measure: What is to be worse. By default, the measure that leads the report.

    >>> truth, shop = [0, 1] * 200, ["web"] * 300 + ["app"] * 100
    >>> [found["rule"] for found in slices(truth, truth[:300] + [0] * 100, features={"shop": shop})]
    ['shop = "app"']
    """
    if options.get("by") is not None:
        raise InputError(
            f"Slices are groups that the search finds, so leave out {option('by')}. "
            f"Name the columns to search with {option('features')}."
        )
    job = Job.of(options, y_true, y_pred, y_score, itemize=True)
    rows = job.rows()
    provenance, models = job.settle(job.observe(rows), rows.source)
    if len(models) > 1:
        raise InputError(f"Slices are those of one model. Name its column with {option('y_pred')}.")
    evidence = models[0].with_units(lambda units: replace(units, row=units.positions))
    name = Measure.parse(measure or headline(evidence))
    bound, columns = _bound(name, evidence), Columns.of(rows, job.request, features)
    searched, held_out = halves(evidence)
    _require_enough(searched, held_out)
    rules, used, skipped = _proposed(bound, searched, columns, rows)

    units, masks = evidence.units, {rule: np.zeros(len(rows.units), bool) for rule in rules}
    for rule, inside in zip(rules, columns.matches(rules, held_out.units.positions), strict=True):
        masks[rule][held_out.units.positions] = inside
    found, reasons = HeldOut(bound, held_out).confirm(masks)
    sizes = [int(units.n.sum(where=own)) for own in columns.matches([f.rule for f in found], units.positions)]

    def slices_of(places: Ints) -> list[list[str]]:
        masks = list(zip(found, columns.matches([own.rule for own in found], places), strict=True))
        return [[str(own.rule) for own, inside in masks if inside[row]] for row in range(len(places))]

    relist = relisting(y_true, y_pred, y_score, options)
    broad = [
        f"The slice {own.rule} is nearly the whole table, so it shows where the model does better: "
        f"on the few other rows, {name} is {figure(own.rest)}."
        for own in found
        if own.broad
    ]
    return Slices(
        provenance.heading(evidence),
        str(name),
        bound.statistic.higher_is_better,
        float(bound.statistic.values(held_out)[0, bound.column]),
        held_out.units.rows,
        list(zip(found, sizes, strict=True)),
        used,
        skipped,
        [*broad, *provenance.notes(evidence), *(f"A slice could not be tested: {why}." for why in reasons)],
        lambda show: report_listing(relist, evidence, show, slices_of),
    )


def _require_enough(searched: Evidence, held_out: Evidence) -> None:
    """Where no slice could be confirmed, finding none would be taken for good news."""
    clusters = held_out.units.cluster
    if clusters is not None and clusters.numbered().max(initial=-1) + 1 < MIN_CLUSTERS:
        raise InputError(
            f"Half of the clusters must confirm a slice, which takes {2 * MIN_CLUSTERS} clusters or more.\n"
            f"To see the figures of each, evaluate with {option('by')} in place of {option('cluster')}."
        )
    if not (len(searched.units) and len(held_out.units)):
        raise InputError("There are too few rows to search some and confirm on others.")


def _bound(measure: Measure, evidence: Evidence) -> BoundMeasure:
    measure.require_direction("A search for slices")
    if isinstance(measure.definition.formula, AmountFormula) or measure.name == "cost":
        instead = "mean_cost" if measure.name == "cost" else "recall, precision or fpr"
        raise InputError(
            f"{measure} is a total, which grows with the size of a slice. Use {instead} instead."
        )
    return bind(measure, evidence)


def _proposed(
    bound: BoundMeasure, searched: Evidence, columns: Columns, rows: Rows
) -> tuple[list[Rule], list[str], dict[str, str]]:
    """The rules worth a test, the columns that were searched, and what each of the others is."""
    places, harms = harms_of(bound, searched)
    table = columns.read(places, columns.names)
    skipped = {} if columns.chosen else _skipped(table, searched, rows)
    used = [name for name in table if name not in skipped]
    if not used:
        only = f" but {listed(skipped)}, which look like ids or the model's outputs" if skipped else ""
        raise InputError(
            f"There are no other columns to search{only}.\n"
            f"Pass a table with columns that describe its rows, or name them with {option('features')}."
        )
    features = [
        own for name in used for own in features_of(name, table[name], harms.weight) if own.conditions
    ]
    return search(features, harms), used, skipped


def _skipped(table: Mapping[str, Cells], searched: Evidence, rows: Rows) -> dict[str, str]:
    """A slice of wrong answers, or of one id, would be true and would tell nothing."""
    tally, sides = searched.tally, list[Ints]()
    if tally is not None and searched.traits.exclusive:
        order = np.argsort(tally.kind, kind="stable")
        sides = [tally.true[order], tally.pred[order]]
    found = dict.fromkeys(class_probabilities(table, searched.classes), "output")
    for name, cells in table.items():
        if name in rows.source.columns.get("cluster", ()) or is_id(name, cells, len(rows.units)):
            found[name] = "id"
        elif is_named_as_output(name) or any(len(s) == len(cells) and restates(cells, s) for s in sides):
            found[name] = "output"
    return found
