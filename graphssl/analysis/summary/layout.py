"""Figures and sections as plain text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Shaped

from graphssl.runtime.printable import one_line

MOST_ROWS = 20


@dataclass(frozen=True)
class SummaryStatistics:
    """The summary statistics of the values that are not NaN."""

    min: float
    median: float
    mean: float
    max: float

    @classmethod
    def of(cls, values: Shaped[np.ndarray, "..."]) -> "SummaryStatistics":
        known = values[~np.isnan(values)].astype(np.float64)
        return cls(*(float(f(known)) if known.size else np.nan for f in (np.min, np.median, np.mean, np.max)))

    def __str__(self) -> str:
        if np.isnan(self.min):
            return "all blank"
        if self.min == self.max:
            return f"always {number(self.min)}"
        return f"{number(self.min)} to {number(self.max)}, median {number(self.median)}, mean {number(self.mean)}"


def number(value: float) -> str:
    """Format a number with three significant digits, or with all those before the point."""
    if np.isnan(value):
        return "-"
    if 100 <= abs(value) < 1e15:
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"  # It may be a year.
    return f"{value:.3g}"


def percent(share: float) -> str:
    """Format a share so that only none shows as 0%, and only all as 100%."""
    if np.isnan(share):
        return "-"
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def shortened(rows: list[list[str]]) -> list[list[str]]:
    """Return the rows or, if there are too many, the first and last ones around a count of the others."""
    if len(rows) <= MOST_ROWS:
        return rows
    head, tail = rows[: MOST_ROWS - 4], rows[-3:]
    return [*head, [f"({len(rows) - len(head) - len(tail):,} more)", *[""] * (len(rows[0]) - 1)], *tail]


def section(title: str, lines: Sequence[str]) -> str:
    """Return the title over the indented lines, or an empty string if there are no lines."""
    return "\n".join([one_line(title), *(f"  {one_line(line)}".rstrip() for line in lines)]) if lines else ""
