"""Telling an adjacency matrix or an adjacency list from an edge list, or asking the user for `layout`."""

import re
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.readers.tables.columns.numbers import BLANK
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.files.raw_table import SAMPLE_ROWS, RawTable
from graphssl.data.readers.tables.table import as_numpy, factorize
from graphssl.errors import InputError

# Besides numbers, people put these in a matrix to mark an edge.
MARKS = "x|true"
_TOTALS = ("all", "total", "grandtotal", "sum")
# An edge list without a header has at most so many columns.
_NARROW = 4
_MAX_TITLE_ROWS = 30


@dataclass(frozen=True)
class MatrixRegion:
    """The place of a matrix's values in a table. They are in the rows from `top` up to `bottom`."""

    top: int
    bottom: int
    columns: int
    has_row_labels: bool = False
    column_labels: list[str] | None = None


def names_alike(row: str, column: str) -> bool:
    """Return whether a column is named as its row is, or as R renames it: `Ann.Lee`, `X7` or `V7`."""
    return names.key(column) in (names.key(row), f"x{names.key(row)}", f"v{names.key(row)}")


def find_matrix(cells: RawTable, height: int, layout: str | None, layout_before: str | None) -> MatrixRegion | None:
    """Return where the matrix is, if the table is one. `cells` has the first and the last of its `height` rows."""
    sample = pc.list_slice(cells.rows[:SAMPLE_ROWS], 0, SAMPLE_ROWS).to_pylist()
    widths = as_numpy(pc.list_value_length(cells.rows[:SAMPLE_ROWS]))
    width = int(widths[-1])
    # Titles fill one cell, or are words of another number than the cells below.
    top = next(
        (
            place
            for place, row in enumerate(sample[:_MAX_TITLE_ROWS])
            if widths[place] in (width, width - 1)
            and (sum(map(bool, row)) > 1 or not row[0] or _numbers([row]) is not None)
        ),
        0,
    )
    header, body = cells.rows[top].as_py(), sample[top + 1 :]
    if layout is None and (width < 3 or not body or _names_columns(header)):
        return None
    region, is_sure = _guess(cells, header, sample[top:], top, height, width, forced=layout is not None)
    if region is None and layout is not None:
        raise InputError(
            f"{cells.where} is no matrix of numbers: its first row is {names.listed(header)}. Only the first row "
            "and the first column may hold names."
        )
    if region is None or is_sure or (layout or layout_before) == "adjacency-matrix":
        return region
    if layout_before == "edge-list":
        return None
    raise InputError(
        f"{cells.where} could be a matrix of {region.bottom - region.top:,} rows and {region.columns:,} columns "
        "with a cell for each pair of nodes, or a list of edges. Say which with `layout='adjacency-matrix'` or "
        "`layout='edge-list'`."
    )


def _names_columns(header: list[str]) -> bool:
    """Return whether a row has names that columns of edges or molecules have. Nodes may be called `y` too."""
    usual = [cell for cell in header[:SAMPLE_ROWS] if names.is_usual(cell)]
    has_smiles = "smiles" in names.words(" ".join(header[:SAMPLE_ROWS]))
    return has_smiles or (len(header) < 30 and bool(header[0]) and bool(names.end_pairs(usual)))


def _guess(
    cells: RawTable, header: list[str], rows: list[list[str]], top: int, height: int, width: int, forced: bool
) -> tuple[MatrixRegion | None, bool]:
    """Return the matrix that the table could be, and whether it surely is."""
    labels = header[1:] if len(header) == width else header  # R's `write.table` leaves out the corner.
    while (
        len(labels) > 1 and not labels[-1] and not any("".join(row[len(labels) : len(labels) + 1]) for row in rows)
    ):
        labels = labels[:-1]
    owners, inner = [row[0] for row in rows[1:]], _numbers([row[1:] for row in rows[1:]])
    whole = None if cells.has_header or len(header) != width else _numbers(rows)
    below, bottom = _numbers(rows[1:]), height
    if labels and names.key(labels[-1]) in _TOTALS:
        labels = labels[:-1]
    if names.key(cells.rows[-1].as_py()[0]) in _TOTALS:
        bottom -= 1
        owners = owners[: bottom - top - 1]
    labelled = MatrixRegion(top + 1, bottom, len(labels), True, labels)
    is_labelled = inner is not None and cells.has_header is not False and len(set(owners)) == len(owners) > 0
    has_corner = len(header) < width or (not header[0] and all(labels))

    if (is_labelled or has_corner) and bottom - top - 1 == len(labels) == len(set(labels)):
        are_same = set(owners) <= set(labels) or all(map(names_alike, owners, labels))
        if are_same and (has_corner or whole is None or width > _NARROW):
            return labelled, True
    if below is not None and height - top - 1 == len(header) == width == len(set(header)) and not has_corner:
        counts_up = header in ([str(first + place) for place in range(width)] for first in (0, 1))
        has_row_numbers = bool((np.diff(below[:, 0]) == 1).all())
        if (whole is None or counts_up) and ((forced and not has_row_numbers) or _is_adjacency(below)):
            return MatrixRegion(top + 1, height, width, False, header), width > _NARROW or _is_symmetric(below)
    if whole is not None and not has_corner:
        region, is_binary = MatrixRegion(top, height, width), bool(np.isin(whole, (0, 1)).all())
        if height - top == width and _is_adjacency(whole):
            return region, width > _NARROW or bool((whole[:, :2] % 1).any())
        return (
            region if forced or (is_binary and height - top > 2 and max(width, height - top) > _NARROW) else None
        ), False
    if inner is None or not is_labelled:
        return (
            MatrixRegion(top + 1, height, width, False, header) if forced and below is not None else None
        ), False
    # A first row of numbers after a name is a row like the others.
    if not has_corner and not cells.has_header and (bare := _numbers([row[1:] for row in rows])) is not None:
        is_square = height - top == width - 1 and _is_adjacency(bare)
        if is_square or (forced and len(set(labels)) < len(labels)):
            return MatrixRegion(top, height, width - 1, True), is_square and width > _NARROW
    if forced:
        return labelled, True
    if any(map(names.is_usual, labels[:SAMPLE_ROWS])) or len(set(labels)) < len(labels):
        return None, False
    # In an edge list the first two columns are ids, and few of those are 0.
    is_sparse = np.isin(inner, (0, 1)).all() or ((inner == 0).mean() > 0.3 and (inner[:, :2] == 0).mean() > 0.2)
    are_row_numbers = all(map(str.isdigit, owners))
    if has_corner and not are_row_numbers:
        return (
            (labelled, bool(is_sparse)) if is_sparse or not names.end_pairs(labels[:SAMPLE_ROWS]) else (None, False)
        )
    return (labelled if is_sparse and len(labels) > 2 and len(owners) > 2 else None), False


def _numbers(rows: list[list[str]]) -> Float[np.ndarray, "rows columns"] | None:
    """Return the cells as numbers, with 0 for a blank, or `None` if they are ragged or one is text."""
    if len(set(map(len, rows))) != 1 or not rows[0]:
        return None
    numbers = {}
    for text in {cell for row in rows for cell in row}:
        try:
            is_mark = re.fullmatch(MARKS, text, re.IGNORECASE)
            numbers[text] = (
                0.0
                if re.fullmatch(f"{BLANK}|false", text, re.IGNORECASE)
                else 1.0
                if is_mark
                else float(text.replace(",", "."))
            )
        except ValueError:
            return None
    return np.nan_to_num(np.array([[numbers[cell] for cell in row] for row in rows]))


def _is_symmetric(values: Float[np.ndarray, "rows columns"]) -> bool:
    block = values[: min(values.shape), : min(values.shape)]
    return bool(np.allclose(block, block.T))


def _is_adjacency(values: Float[np.ndarray, "rows columns"]) -> bool:
    """Return whether the top left of a square table of numbers looks like an adjacency matrix."""
    diagonal = np.diagonal(values)
    is_even = _is_symmetric(values) and (len(values) > _NARROW or (diagonal == diagonal[0]).all())
    is_sparse = len(values) > _NARROW and (values == 0).mean() > 0.5
    return bool(is_even or is_sparse or not diagonal.any() or np.isin(values, (0, 1)).all())


def is_adjacency_list(cells: RawTable, context: ReadContext) -> bool:
    """Return whether rows of many lengths each begin with another node. An edge list may have a few odd rows."""
    if not cells.separator:
        return False
    widths = as_numpy(pc.list_value_length(cells.rows))
    if len(widths) < 3 or np.bincount(widths).max() >= min(0.9 * len(widths), len(widths) - 1):
        return False
    codes, ids = factorize(pc.utf8_rtrim(cells.rows.flatten(), ":"))
    owners = codes[np.cumsum(widths) - widths]
    if len(np.unique(owners)) < len(owners) or _names_columns(cells.rows[0].as_py()):
        return False
    if pc.match_substring_regex(ids, r"^$|^\{|^-?\d*\.\d+$").true_count or 2 * len(owners) < len(ids):
        return False
    if context.previous.layout is not None:
        return context.previous.layout == "adjacency-list"
    senders = np.repeat(owners, widths).astype(np.int64)
    is_mutual = np.isin(senders * len(ids) + codes, codes.astype(np.int64) * len(ids) + senders).all()
    if is_mutual or (len(owners) == len(ids) and len(np.unique(widths)) > 2):
        return True
    raise InputError(
        f"{cells.where} has rows of {widths.min()} to {widths.max()} cells, such as {cells.unit} "
        f"{cells.lines[np.argmax(widths != widths[0])]}. If each is a node and its neighbours, give "
        "`layout='adjacency-list'`. If each is an edge, correct the rows."
    )
