"""Tables as aligned lines of plain text."""

from collections.abc import Sequence

from rich.cells import cell_len

from graphssl.runtime.printable import one_line


def table(rows: Sequence[Sequence[object]], align: str = "<<") -> list[str]:
    """Return a line for each row. `align` has a < or > for each column, and its last holds for the rest."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        sides = align.ljust(len(row), align[-1])
        padded = (
            cell + gap if side == "<" else gap + cell for cell, gap, side in zip(row, gaps, sides, strict=False)
        )
        lines.append("  ".join(padded).rstrip())
    return lines
