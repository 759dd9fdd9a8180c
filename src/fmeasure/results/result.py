"""What every result can do: show itself as text, Markdown, HTML, JSON, CSV, a frame or a plot."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fmeasure.core.errors import InputError, option
from fmeasure.core.settings import require_choice
from fmeasure.render.blocks import Block
from fmeasure.render.flat_metrics import Metric, as_metrics
from fmeasure.render.long_table import Backend, Record, as_columns, as_csv, as_frame
from fmeasure.render.text import as_markdown, as_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fmeasure.render.interactive import PageExtras
    from fmeasure.render.plots import Plot


class PlotKind(NamedTuple):
    """One of a result's plots.

    Attributes:
        describe: Gives the plot's description for the keywords of `Result.plot`. It raises an `InputError`
            that says what is lacking if the result cannot give this plot.
        suits: Whether the plot tells something of this result without keywords, so that its page shows it.
    """

    describe: "Callable[..., Plot]"
    suits: bool = True


class Result(ABC):
    """The answer of a verb.

    A subclass gives its data (`to_dict`), its long table (`records`), its layout (`blocks`) and, if it has
    any, its `plots`. Every format follows from those, so a new result needs no rendering code.
    """

    @abstractmethod
    def to_dict(self) -> Mapping[str, object]:
        """Plain values, as in the JSON, with None for what is undefined."""

    @abstractmethod
    def records(self) -> Sequence[Record]:
        """The rows of one long table."""

    @abstractmethod
    def blocks(self) -> list[Block]:
        """The paragraphs and tables that a reader sees."""

    def plots(self) -> Mapping[str, PlotKind]:
        """The kinds of plot by name, the most telling first."""
        return {}

    def page_extras(self, show: Sequence[str]) -> "PageExtras":
        """What its page has beyond the blocks and plots. `show` is as for `to_html`."""
        from fmeasure.render.interactive import PageExtras

        return PageExtras()

    def page_blocks(self) -> list[Block]:
        """The blocks of its page."""
        return self.blocks()

    def metrics(self) -> list[Metric]:
        """The figures to track from run to run. By default, the numbers at the top of its JSON."""
        entries = ((name, value) for name, value in self.to_dict().items() if name != "format")
        return [Metric((name,), value) for name, value in entries if isinstance(value, int | float)]

    def table(self) -> dict[str, list[object]]:
        """The long table, by column."""
        return as_columns(self.records())

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False, ensure_ascii=False, default=str)

    def to_metrics(self) -> dict[str, float]:
        """A flat dict, with names such as `f1_cat.low` that MLflow accepts, and NaN for the undefined."""
        return as_metrics(self.metrics())

    def to_markdown(self) -> str:
        return as_markdown(self.blocks())

    def to_html(self, show: str | Sequence[str] = ()) -> str:
        """One page that needs no network.

        Of a report's mistakes it holds only row numbers, classes and scores, and the columns named in `show`.
        """
        from fmeasure.render.html import as_page

        extras = self.page_extras([show] if isinstance(show, str) else show)
        if show and not (extras.listing and extras.listing.header):
            raise InputError(
                f"{option('show')} adds columns to a page's mistakes, and this page lists none.\n"
                "Leave it out, and list the mistakes with errors."
            )
        plots = [kind.describe() for kind in self.plots().values() if kind.suits]
        return as_page(self.page_blocks(), plots, extras)

    def to_csv(self) -> str:
        """The long table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
        return "".join(self.csv_pieces())

    def csv_pieces(self) -> Iterator[str]:
        """The text of `to_csv` in pieces, so that a long table can be written without being held."""
        yield as_csv(self.table())

    def to_frame(self, backend: Backend | None = None) -> Any:
        """The long table as a frame of pandas, or of Polars or Arrow if that is asked for or all there is."""
        return as_frame(self.table(), backend)

    def plot(self, kind: str | None = None, ax: "Axes | None" = None, **settings: object) -> "Axes":
        """Draw one plot, by default the most telling, and return its axes. It takes the extra `plot`."""
        from fmeasure.render.drawing import draw

        kinds = self.plots()
        kind = kind or next((name for name in kinds if kinds[name].suits), None)
        if not (kinds and kind):
            raise InputError("There is nothing to plot: this result holds no rows to draw.")
        require_choice("kind", kind, tuple(kinds))
        return draw(kinds[kind].describe(**settings), ax)

    def __str__(self) -> str:
        return as_text(self.blocks())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from fmeasure.render.html import as_fragment

        return as_fragment(self.blocks())
