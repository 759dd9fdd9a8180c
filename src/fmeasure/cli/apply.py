"""`fmeasure apply`."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from cyclopts import Parameter

from fmeasure.arrays.column import Column
from fmeasure.cli.options import Shared
from fmeasure.cli.output import Output
from fmeasure.core.errors import InputError, NoRows, listed, option
from fmeasure.core.settings import Settings
from fmeasure.core.types import Array
from fmeasure.files.database import Database
from fmeasure.files.paths import Files
from fmeasure.inputs.rows import Request, is_key
from fmeasure.render.long_table import as_csv, free_headers
from fmeasure.results.operating_point import OperatingPoint
from fmeasure.tables.file_source import FileSource
from fmeasure.tables.lists import read_score_cells
from fmeasure.tables.plan import Field, Plan
from fmeasure.tables.planning import named_field

_CELLS_AT_ONCE = 1 << 19


def apply(
    rule: str,
    file: str,
    /,
    *,
    score: list[str] | None = None,
    per: str | None = None,
    period: str | None = None,
    miss_cost: str | None = None,
    false_alarm_cost: str | None = None,
    alert_cost: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    no_header: bool = False,
    sheet: str | None = None,
    output: Annotated[str | None, Parameter(name=["--output", "-o"])] = None,
) -> int:
    """Decide new rows by a saved rule. Writes the table as CSV, with each row's class in the column decision.

    A deferred row has no decision. Columns are found by the names that they had when the rule was chosen.

    fmeasure apply point.json new.csv -o decided.csv

    Args:
        rule: The file that fmeasure threshold --save wrote.
        file: The table of scores. It needs no truth.
        score: The score. Repeat it for a column per class, or write "prob_*".
        per: The segment of each row.
        period: The day or shift of each row.
        miss_cost: The column with the price of a miss.
        false_alarm_cost: The column with the price of a false alarm.
        alert_cost: The column with the price of any alert.
        delimiter: The character between fields.
        encoding: The text encoding. Default UTF-8.
        no_header: The first line is data; columns are numbered from 1.
        sheet: The sheet of an xlsx file.
        output: Write to this file, atomically, in place of standard output.
    """
    files = Shared(delimiter=delimiter, encoding=encoding, no_header=no_header, sheet=sheet).files(file)
    given = {
        "per": per,
        "period": period,
        "miss": miss_cost,
        "false_alarm": false_alarm_cost,
        "alert": alert_cost,
    }
    destination = Output(output=output)
    with destination.working([rule, *files.inputs()]):
        point = OperatingPoint.load(rule)
        point.layout.require_rows()
        stored = point.to_dict()["columns"]
        needs = point.rule.needs
        roles = {name: {"per": "segment", "period": "period"}.get(name, f"{name}_cost") for name in needs}
        names = {name: stored[role][0] for name, role in roles.items() if role in stored}
        names |= {name: column for name, column in given.items() if column is not None}
        scores = score or stored.get("score") or list(point.layout.headers)
        if not scores:
            raise InputError(
                f"The rule does not say which column holds the scores. Pass {option('y_score')}."
            )
        text = _decided_table(point, files, scores, names)
    destination.write(text)
    return 0


def _decided_table(
    point: OperatingPoint, files: Files, scores: list[str], names: dict[str, str]
) -> Iterator[str]:
    """Return the table's own columns and then the decisions, as CSV that is made while it is written."""
    source = FileSource(Database(), files, "one_label", [*scores, *names.values()])
    (header,) = source.headers
    named = {
        keyword: Field(
            0,
            (header.require(name, keyword if is_key(keyword) else f"{keyword}_cost"),),
            "key" if is_key(keyword) else "number",
        )
        for keyword, name in names.items()
    }
    field = named_field(Plan((header,), "one_label", False, named), 0, scores, "y_score")
    plan = Plan((header,), "one_label", False, named, truth=field, scores=(field,))
    fetched = source.fetch(plan, Request(itemize=True), Settings())
    if not fetched.size:
        raise NoRows.of(header.name)
    if len(field.places) == 1:
        point.layout.require_positive(plan.names(field)[0])
    columns = {keyword: fetched.columns[own] for keyword, own in named.items()}
    decisions = _decisions(point, read_score_cells(fetched.columns[field]), columns)
    size = _CELLS_AT_ONCE // (len(header.columns) + len(decisions)) + 1

    def as_text(start: int, table: dict[str, list[object]]) -> str:
        headers = free_headers(decisions, table, "fmeasure_{}")
        own = {headers[name]: column[start : start + size].tolist() for name, column in decisions.items()}
        return as_csv(table | own, header=not start, from_file=True)

    return map(as_text, range(0, fetched.size, size), source.whole_table(size))


def _decisions(point: OperatingPoint, scores: Column, columns: dict[str, Column]) -> dict[str, Array]:
    """Return a column of classes, or for multilabel data a 0/1 column for each label."""
    if not point.one_label:
        if columns:
            raise InputError(
                f"Thresholds for multilabel data read only the scores. Leave out {listed(columns)}."
            )
        read = point.read(scores)[0]
        flags = point.rule.apply(read).astype(np.int8)
        return {f"decision_{label}": own for label, own in zip(read.columns, flags.T, strict=True)}
    decided = point.decide(scores, columns)
    if point.pos_label is None:
        return {"decision": decided}
    negative = next(
        (label for label in point.layout.classes if label != point.pos_label), f"not {point.pos_label}"
    )
    classes = np.where(decided.astype(bool), np.array(point.pos_label, object), np.array(negative, object))
    return {"decision": np.where(np.equal(decided, np.array(None)), np.array(None), classes)}
