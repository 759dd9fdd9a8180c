"""What a result shows in words and figures: paragraphs and tables of plain text.

Each result lays itself out once. Only the renderers escape, so users' text stays text in every format.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self


class Judged(str):
    """Words that tell a pass or a failure. They are plain text everywhere; the page also marks them."""

    passed: bool

    def __new__(cls, text: str, passed: bool = False) -> Self:
        judged = super().__new__(cls, text)
        judged.passed = passed
        return judged


@dataclass(frozen=True)
class Paragraph:
    """Some sentences. The role "answer" marks what the reader came for, and "small" the fine print.

    `source` holds any paths that the text names, joined by commas. A page leaves out their folders.
    """

    text: str
    role: Literal["title", "answer", "text", "note", "small"] = "text"
    source: str = ""


@dataclass(frozen=True)
class Table:
    """The first `names` columns hold words, and the rest figures. `totals` are rows that stay at the foot.

    `leads_to` says what the first cell of each row names, such as a "class" or a "group". A page links it to
    its mistakes.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    totals: Sequence[Sequence[str]] = ()
    names: int = 1
    caption: str = ""
    leads_to: str = ""


Block = Paragraph | Table


def figure(value: float | None, *, signed: bool = False) -> str:
    """A measure's value as tables show it: three digits, or more where those would round it to 0 or 1.

    >>> figure(0.8126), figure(0.99996), figure(12345), figure(None)
    ('0.813', '0.99996', '12,345', 'n/a')
    """
    if value is None or value != value:
        return "n/a"
    sign = "+" if signed else ""
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:{sign},.0f}"
    digits = 3 - (abs(value) >= 10) - (abs(value) >= 100)
    while digits < 6 and round(abs(value), digits) in (0, 1) and 1e-6 < abs(value) < 1 - 1e-6:
        digits += 1
    return f"{value:{sign}.{digits}f}"


def amount(count: float | None) -> str:
    """A count as tables show it. A weighted or estimated one is rounded to whole rows, unless it is small.

    >>> amount(569.0), amount(12.91), amount(7.333), amount(3.0), amount(0.25)
    ('569', '13', '7.3', '3', '0.25')
    """
    if count is None or count != count:
        return figure(None)
    return f"{count:.2g}" if abs(count) < 10 else f"{count:,.0f}"


def span(low: float | None, high: float | None, *, signed: bool = False) -> str:
    """An interval as tables show it, or nothing if it is withheld.

    >>> span(0.7, 0.9), span(-0.02, 0.05, signed=True)
    ('0.700-0.900', '-0.020 to +0.050')
    """
    if low is None or high is None or low != low:
        return ""
    joint = " to " if signed or low < 0 else "-"
    if not signed and 0 <= low <= high - 0.01 and high <= 1:
        return f"{low:.3f}-{high:.3f}"
    return figure(low, signed=signed) + joint + figure(high, signed=signed)
