"""The confusion matrix as a picture."""

from typing import TYPE_CHECKING

import numpy as np

from fmeasure.kernels.grouping import add_at
from fmeasure.measures.counts import ratio
from fmeasure.render.plots.style import AS_TEXT, finish, short
from fmeasure.results.confusion import name_of
from fmeasure.results.report import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST, _MOST_NUMBERED = 25, 12


def confusion(report: Report, ax: "Axes") -> None:
    """Shaded by each cell's share of its true class. Of many classes, those in the largest confusions."""
    found = report.confusion
    size, wrong = len(found.classes), np.flatnonzero(found.true != found.pred)
    largest = wrong[np.argsort(-found.count[wrong], kind="stable")]
    ranked = np.concatenate(
        [np.column_stack([found.true[largest], found.pred[largest]]).ravel(), np.arange(size)]
    )
    shown = np.sort(ranked[np.sort(np.unique(ranked, return_index=True)[1])][:_MOST])
    place = np.full(size, -1)
    place[shown] = np.arange(len(shown))
    inside = (place[found.true] >= 0) & (place[found.pred] >= 0)
    counts = np.zeros((len(shown), len(shown)), dtype=found.count.dtype)
    counts[place[found.true[inside]], place[found.pred[inside]]] = found.count[inside]
    shares = np.nan_to_num(ratio(counts, add_at(found.true, found.count, size)[shown, None]))
    # The square root keeps small confusions visible beside a strong diagonal.
    ax.pcolormesh(*[np.arange(len(shown) + 1) - 0.5] * 2, np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    ax.invert_yaxis()
    if len(shown) <= _MOST_NUMBERED:
        for (row, column), count in np.ndenumerate(counts):
            if count or len(shown) <= 4:
                colour = "white" if shares[row, column] > 0.4 else "black"
                text = f"{count:,.0f}" if count < 1e5 and count == int(count) else f"{count:.3g}"
                font = "x-small" if len(shown) > 5 else "medium"
                ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=font)
    names = [short(name_of(found.classes[index]), 18) for index in shown]
    font = "small" if len(shown) <= _MOST_NUMBERED else "xx-small"
    slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if sum(map(len, names)) > 36 else {}
    ax.set_xticks(range(len(shown)), names, fontsize=font, **slanted, **AS_TEXT)  # type: ignore[arg-type]
    ax.set_yticks(range(len(shown)), names, fontsize=font, **AS_TEXT)
    many = size > len(shown)
    some = f": the {len(shown)} most confused of {size:,}" if many else ", shaded by share of the true class"
    finish(ax, f"Confusions{some}", "prediction", "truth")
