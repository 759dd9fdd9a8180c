"""Draws descriptions of plots with Matplotlib, which is imported only when something is drawn."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fmeasure.core.errors import import_extra
from fmeasure.render.plots import (
    Band,
    Bubbles,
    CurvePlot,
    Guide,
    IntervalPlot,
    Layer,
    Line,
    MatrixPlot,
    Plot,
    Point,
    Vertical,
    shortened,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which people with colour blindness can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MAIN, _ACCENT, _GREY = _COLOURS[0], _COLOURS[1], "#999999"
_LINE_WIDTHS = {"weak": 1.2, "normal": 1.5, "strong": 2}
_LIMITS = {"unit": (-0.02, 1.02), "from zero": (0, None)}
_MOST_X_NAMES = 7
_FIGURE = {"figsize": (5.4, 4.2), "layout": "constrained"}

_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Keeps Matplotlib from reading a label such as `$a^$` as a formula."""

_MOST_NAMED_ROWS, _WORST_ROWS = 30, 8
"""With more intervals than the first, all are drawn but only the worst few are named."""

_MOST_NUMBERED_CLASSES = 12


def draw(plot: Plot, ax: "Axes | None" = None) -> "Axes":
    """Draw on the given axes, or on those of a new pyplot figure, and return them."""
    axes: Axes = ax or import_extra("matplotlib.pyplot", "plot").subplots(**_FIGURE)[1]
    match plot:
        case CurvePlot():
            _draw_curves(plot, axes)
        case IntervalPlot():
            _draw_intervals(plot, axes)
        case MatrixPlot():
            _draw_matrix(plot, axes)
    axes.set_title(plot.title, loc="left", fontsize="medium", **_AS_TEXT)
    axes.set_xlabel(plot.x_label, **_AS_TEXT)
    axes.set_ylabel("" if isinstance(plot, IntervalPlot) else plot.y_label, **_AS_TEXT)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _draw_curves(plot: CurvePlot, ax: "Axes") -> None:
    for layer in plot.layers:
        _draw_layer(layer, ax)
    if ax.get_legend_handles_labels()[0]:
        legend = ax.legend(loc=plot.legend, fontsize="small", framealpha=0.85, edgecolor="none")
        for text in legend.get_texts():
            text.set(**_AS_TEXT)
    for limit, span in (("xlim", plot.x_range), ("ylim", plot.y_range)):
        if span in _LIMITS:
            ax.set(**{limit: _LIMITS[span]})
    if names := plot.x_names:
        named = range(0, len(names), -(-len(names) // _MOST_X_NAMES))
        ax.set_xticks(named, [names[at] for at in named], rotation=30, ha="right", **_AS_TEXT)


def _draw_layer(layer: Layer, ax: "Axes") -> None:
    match layer:
        case Line(x, y, name, series):
            ax.plot(
                x,
                y,
                label=name,
                color=_colour(series),
                drawstyle=f"steps-{layer.steps}" if layer.steps else "default",
                linewidth=_LINE_WIDTHS[layer.emphasis],
                marker="o" if layer.dotted else "",
            )
        case Guide(x, y, name):
            ax.plot(x, y, color=_GREY, linestyle=":", linewidth=0.8, zorder=1.5)
            if name:
                at = x[-1], y[-1] - 0.012
                ax.text(*at, name, color=_GREY, fontsize="x-small", ha="right", va="top", **_AS_TEXT)
        case Point():
            colour = _colour(layer.series)
            ax.plot(layer.x, layer.y, "o", color=colour, markeredgecolor="white", markersize=8, zorder=4)
        case Bubbles(x, y, weight, name, series):
            ax.scatter(x, y, 10 + 90 * weight / weight.max(), color=_colour(series), zorder=3, label=name)
        case Band(x, low, high, name):
            ax.fill_between(x, low, high, color="#e3e3e3", linewidth=0, label=name)
        case Vertical():
            ax.axvline(layer.x, color=_GREY, linestyle="--", linewidth=1, label=layer.name)


def _colour(series: int) -> str:
    return _COLOURS[series % len(_COLOURS)]


def _draw_intervals(plot: IntervalPlot, ax: "Axes") -> None:
    size = len(plot.names)
    rows, crowded = np.arange(size), size > _MOST_NAMED_ROWS
    as_pixels = size > 1000  # As vectors, so many would swell a saved figure.
    width = 0.8 if crowded else 2
    ax.hlines(rows, plot.low, plot.high, color=_MAIN, linewidth=width, alpha=0.45, rasterized=as_pixels)
    ax.plot(plot.value, rows, "o", color=_MAIN, markersize=2 if crowded else 5, rasterized=as_pixels)
    margin = 0.02 * size if crowded else 0
    ax.set_ylim(max(size, 1) - 0.4 + margin, -0.6 - margin)
    ax.grid(axis="x", color="#e6e6e6")
    ax.set_axisbelow(True)
    if crowded:
        ax.set_yticks([0, size - 1], ["worst", f"{size:,}"])
        _name_the_worst(plot, ax)
    else:
        names = [
            shortened(name) + (" (undefined)" if np.isnan(value) else "")
            for name, value in zip(plot.names, plot.value, strict=True)
        ]
        ax.set_yticks(rows, names, fontsize="small" if size <= 16 else "x-small", **_AS_TEXT)
    if plot.reference is not None:
        ax.axvline(plot.reference, color=_GREY, linestyle="--", linewidth=1, zorder=0)


def _name_the_worst(plot: IntervalPlot, ax: "Axes") -> None:
    """List the worst rows in the lower corner that the sorted values leave free."""
    values = plot.value[:_WORST_ROWS]
    ax.plot(values, np.arange(len(values)), "o", color=_ACCENT, markersize=3)
    lines = [f"{shortened(name, 20)}  {value:.3g}" for name, value in zip(plot.names, values, strict=False)]
    ax.text(
        0.02 if plot.higher_is_better else 0.98,
        0.03,
        "\n".join(["The worst:", *lines]),
        ha="left" if plot.higher_is_better else "right",
        color=_ACCENT,
        fontsize="x-small",
        transform=ax.transAxes,
        bbox={"facecolor": "white", "alpha": 0.85, "edgecolor": "none"},
        **_AS_TEXT,
    )


def _draw_matrix(plot: MatrixPlot, ax: "Axes") -> None:
    size = len(plot.names)
    edges, numbered = np.arange(size + 1) - 0.5, size <= _MOST_NUMBERED_CLASSES
    # The square root keeps small shares visible beside a strong diagonal.
    ax.pcolormesh(edges, edges, np.sqrt(plot.shade), cmap="Blues", vmin=0, vmax=1)
    ax.invert_yaxis()
    for (row, column), count in np.ndenumerate(plot.counts) if numbered else ():
        if count or size <= 4:
            text = f"{count:,.0f}" if count < 1e5 and count == int(count) else f"{count:.3g}"
            colour = "white" if plot.shade[row, column] > 0.4 else "black"
            font = "x-small" if size > 5 else "medium"
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=font)
    names, font = [shortened(name, 18) for name in plot.names], "small" if numbered else "xx-small"
    ax.set_xticks(range(size), names, fontsize=font, **_AS_TEXT)
    ax.set_yticks(range(size), names, fontsize=font, **_AS_TEXT)
    if sum(map(len, names)) > 36:
        for label in ax.get_xticklabels():
            label.set(rotation=45, ha="right", rotation_mode="anchor")
