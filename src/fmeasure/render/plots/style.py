"""What the plots share: colours, and text that stays text."""

from typing import TYPE_CHECKING, Any

from fmeasure.core.errors import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which people with colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MAIN, ACCENT, GUIDE = COLOURS[0], COLOURS[1], "#999999"

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Keeps Matplotlib from reading a label such as `$a^$` as a formula."""


def short(label: object, most: int = 28) -> str:
    text = printable(str(label))
    return text if len(text) <= most else text[: most // 2] + "…" + text[1 - most // 2 :]


def finish(ax: "Axes", title: str, x: str, y: str = "") -> None:
    ax.set_title(title, loc="left", fontsize="medium", **AS_TEXT)
    ax.set_xlabel(x, **AS_TEXT)
    ax.set_ylabel(y, **AS_TEXT)
    ax.spines[["top", "right"]].set_visible(False)


def legend(ax: "Axes", place: str) -> None:
    for text in ax.legend(loc=place, fontsize="small", framealpha=0.85, edgecolor="none").get_texts():  # type: ignore[call-overload]
        text.set(**AS_TEXT)


def unit_square(ax: "Axes") -> None:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
