"""The columns that mark a table as an audit sheet, and the names of its strata.

A stratum's name says how it was drawn. A sheet therefore needs no file beside it, survives a spreadsheet that
drops all formatting, and shows whether its weights or rows were changed.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, urlencode

from fmeasure.core.errors import InputError, option, quoted
from fmeasure.inputs.names import Header, loose
from fmeasure.inputs.rows import Request

TRUTH, STRATUM, WEIGHT = "label", "audit_stratum", "audit_weight"
OUTPUTS = {"y_pred": "prediction", "y_score": "score"}
"""The sheet's column for each kind of output. With two models, a colon and the model's name follow."""
NO_CLASS, DEFERRED = "(no class)", "(deferred)"
"""What a sheet predicts for a row whose answer is none of the classes, and for one that a rule deferred."""

_COUNT = r"([1-9][0-9]{0,17})"
_NAME = re.compile(rf"stratum {_COUNT}/{_COUNT} part {_COUNT}: {_COUNT} of {_COUNT}(?: (\S+))?")


@dataclass(frozen=True)
class SheetStratum:
    """One stratum of a sheet.

    Attributes:
        number: Its place among the sheet's `strata`, from 1. Within a part, the score bands rise with it.
        part: Strata of one part have the same decision, and the same stratum of the user's.
        drawn: How many rows were drawn from its `rows`.
        drawn_for: The "threshold", "positive" class, "logits" and number of "models", where they were given;
            the "columns" that held the outputs, unless the sheet names them so itself; and the options that
            were "applied" to the outputs and must not be applied again.

    >>> str(SheetStratum(3, 12, 2, 40, 12000, (("threshold", "0.3"),)))
    'stratum 3/12 part 2: 40 of 12000 threshold=0.3'
    """

    number: int
    strata: int
    part: int
    drawn: int
    rows: int
    drawn_for: tuple[tuple[str, str], ...] = ()

    @property
    def weight(self) -> float:
        return self.rows / self.drawn

    def __str__(self) -> str:
        name = f"stratum {self.number}/{self.strata} part {self.part}: {self.drawn} of {self.rows}"
        return f"{name} {urlencode(self.drawn_for)}".rstrip()

    @staticmethod
    def parse(name: object) -> "SheetStratum | None":
        """Return the stratum that a name describes, or None if it is no name of ours."""
        if not (isinstance(name, str) and (found := _NAME.fullmatch(name))):
            return None
        number, strata, part, drawn, rows = map(int, found.groups()[:5])
        return SheetStratum(number, strata, part, drawn, rows, tuple(parse_qsl(found[6] or "")))


def is_own_output(column: str) -> bool:
    """Whether a column has a name that a sheet gives to the outputs which it was drawn for."""
    return loose(column.partition(":")[0]) in OUTPUTS.values()


def with_sheet_columns(request: Request, headers: Sequence[Header]) -> Request:
    """Name a sheet's strata and weights in a request, and its models if the request names none."""
    for header in headers:
        present = [name for name in (STRATUM, WEIGHT) if header.find(name) is not None]
        if not present:
            continue
        if request.needs == "outputs":
            raise InputError(
                f"{header.name} is a sheet already, as its column {quoted(present[0])} shows.\n"
                "Draw from the table of all rows."
            )
        for keyword, name in (("strata", STRATUM), ("sample_weight", WEIGHT)):
            if name not in present:
                raise InputError(
                    f"{header.name} has the column {quoted(present[0])} of a sheet, but no {quoted(name)}.\n"
                    "Copy that column back from the sheet as it was drawn."
                )
            if loose(given := getattr(request, keyword) or name) != loose(name):
                raise InputError(
                    f"{header.name} is a sheet, so {option(keyword)} is {quoted(name)}, not {quoted(given)}."
                    f"\nLeave it out. For figures by a column, pass {option('by')}."
                )
        return _with_models(replace(request, strata=STRATUM, sample_weight=WEIGHT), header)
    return request


def _with_models(request: Request, header: Header) -> Request:
    if request.needs != "models" or request.y_pred or request.y_score:
        return request
    predictions, scores = (
        tuple(name for name in map(str, header.columns) if name.startswith(f"{role}:"))
        for role in OUTPUTS.values()
    )
    models = tuple(name.partition(":")[2] for name in predictions or scores)
    return replace(request, y_pred=predictions, y_score=scores, models=models)
