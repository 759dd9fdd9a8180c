"""What a caller asks to be read, and what a task is given."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Literal, Protocol, TypeAlias

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import to_list
from fmeasure.core.types import Ints, Label
from fmeasure.core.units import Units
from fmeasure.inputs.binning import Binnings
from fmeasure.inputs.ids import NO_IDS

Form: TypeAlias = Literal["one_label", "label_set", "nested"]
"""What the truth and a prediction hold for each row: one label, several, or any list or mapping."""


@dataclass(frozen=True)
class RowKeyword:
    """A keyword that gives each row one value, such as `sample_weight` or `cluster`.

    Attributes:
        role: What a result's heading calls the column. For a key, also the field of `Units` that holds it.
        kind: A "number" is summed when equal rows are merged. Rows that differ in a "key" are never merged.
        if_missing: The advice for a row that has no key.
    """

    role: str
    kind: Literal["number", "key"]
    if_missing: str = "Give every row one."


_NO_CLUSTER = "Every row needs a cluster. Give a row that stands alone one of its own."
_NO_STRATUM = "Give every row the stratum that it was drawn from."


@dataclass(frozen=True, eq=False)
class Request:
    """A verb's data arguments as the user gave them: containers or, with `data`, column names.

    `y_pred` and `y_score` hold an entry for each model, or none. `models` names them, if the user did.
    `costs` holds the prices that differ by row. `needs` is "scores" where predictions would be of no use,
    "models" where two or more are wanted, and "outputs" where there is no truth yet.
    With `itemize`, no rows are merged and the units say which row each
    is, in `Units.row`. `verbatim` says which cells of text the task reads by itself, so that they are not
    parsed as lists or mappings on the way. Without `has_truth`, only scores are read.
    """

    y_true: Container = None
    y_pred: tuple[Container, ...] = ()
    y_score: tuple[Container, ...] = ()
    models: tuple[str, ...] = ()
    data: Container = None
    sample_weight: Container = field(default=None, metadata={"row": RowKeyword("weight", "number")})
    count: Container = field(default=None, metadata={"row": RowKeyword("count", "number")})
    cluster: Container = field(default=None, metadata={"row": RowKeyword("cluster", "key", _NO_CLUSTER)})
    strata: Container = field(default=None, metadata={"row": RowKeyword("stratum", "key", _NO_STRATUM)})
    per: Container = field(default=None, metadata={"row": RowKeyword("segment", "key")})
    period: Container = field(default=None, metadata={"row": RowKeyword("period", "key")})
    fold: Container = field(default=None, metadata={"row": RowKeyword("fold", "key")})
    by: Container = None
    binnings: Binnings = ()
    """How the columns of `by` become bins or periods, if any does."""
    ids: Container = None
    costs: Mapping[str, Container] = field(default_factory=dict)
    needs: Literal["scores", "models", "outputs"] | None = None
    itemize: bool = False
    stacked: Mapping[str, Container] = field(default_factory=dict)
    """The "model" and "run" columns of a long table. Unless the task `keeps_ids`, they are also in `by`."""
    has_truth: bool = True
    follows_batches: bool = False
    """Whether earlier batches have shown the table's layout, which a few rows may mimic by chance."""
    verbatim: Literal["predictions", "all"] | None = None

    @property
    def by_names(self) -> Sequence[Container]:
        """With `data`, the grouping columns."""
        return [] if self.by is None else self.by if isinstance(self.by, list | tuple) else [self.by]

    @property
    def names_ids(self) -> bool:
        """Whether the user has said what identifies the rows."""
        return self.ids is not None and not self.declines_ids

    @property
    def declines_ids(self) -> bool:
        """Whether the user has said that nothing identifies the rows. The command passes a list of names."""
        only = self.ids[0] if isinstance(self.ids, list | tuple) and len(self.ids) == 1 else self.ids
        return isinstance(only, str) and only == NO_IDS

    @property
    def id_name(self) -> str | int | None:
        """The one column or key that `ids` names, if it names one."""
        is_list = self.data is not None and isinstance(self.ids, list | tuple) and len(self.ids) == 1
        only = self.ids[0] if is_list else self.ids
        return only if isinstance(only, str | int) and self.names_ids else None

    @property
    def per_row(self) -> dict[str, Container]:
        """What was given for each of `ROW_KEYWORDS`, and for each price that differs by row."""
        given = {keyword: getattr(self, keyword) for keyword in ROW_KEYWORDS} | dict(self.costs)
        return {keyword: value for keyword, value in given.items() if value is not None}


ROW_KEYWORDS: Mapping[str, RowKeyword] = {
    own.name: own.metadata["row"] for own in fields(Request) if "row" in own.metadata
}
"""The keywords that give each row a number or a key. To add one, add its field to `Request`."""

DATA_KEYWORDS = ("data", "by", "ids", *(keyword for keyword in ROW_KEYWORDS if keyword != "fold"))
"""The keywords of a verb that go into its `Request` unchanged. Only some verbs take `fold`."""


def is_key(keyword: str) -> bool:
    """Whether an entry of `Request.per_row` sorts the rows into sets. Any other holds numbers."""
    return keyword in ROW_KEYWORDS and ROW_KEYWORDS[keyword].kind == "key"


@dataclass(frozen=True)
class Source:
    """Where the rows came from, for a result's heading.

    `columns` maps a role ("truth", "prediction", "score", "id", or that of a row keyword) to the names
    of the columns used. `by` names the grouping columns, and `models` the models. `rounded` is the bits of
    the grid that scores were rounded down to, or 0 if they are exact.
    """

    name: str = ""
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    by: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    rounded: int = 0
    parts: tuple[Mapping[str, Label], ...] = ()
    """For each output, its values in the columns of `Request.stacked`."""


class Context(Protocol):
    """Fetches the user's other columns, by name, for some rows. With `names`, it may leave out the others."""

    def __call__(self, rows: Ints, /, names: Collection[str] | None = None) -> Mapping[str, Container]: ...


def no_context(rows: Ints, names: Collection[str] | None = None) -> Mapping[str, Container]:
    """The `Context` of rows that came without a table."""
    return {}


@dataclass(frozen=True, eq=False)
class Rows:
    """Columns of one length, with a kind of unit for each row.

    `predictions` and `scores` each hold a column for every model, or none. `context` fetches the user's other
    columns for some rows of an itemized request. `id_columns` fetches the columns of a table's id under their
    own names, to be compared with other batches.
    """

    truth: Column
    predictions: tuple[Column, ...]
    scores: tuple[Column, ...]
    units: Units
    source: Source = field(default_factory=Source)
    ids: Column | None = None
    context: Context = no_context
    id_columns: Callable[[], Sequence[Column]] = tuple

    def other_cells(self, rows: Ints) -> dict[str, list[object]]:
        """The user's other columns in some rows, as Python's values."""
        return {name: list(to_list(column)) for name, column in self.context(rows).items()}
