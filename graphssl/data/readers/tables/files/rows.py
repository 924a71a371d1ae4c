"""Turning the rows below a header into columns. Rows have one length, or end in a list of labels or a dict."""

import ast

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.readers.tables.files.raw_table import RawTable
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy, factorize, matches, require_width
from graphssl.data.wording import counted
from graphssl.errors import InputError

# Fewer rows that stop at one column are faults.
_LEAST_SHORT_ROWS = 5


def split_columns(cells: RawTable, width: int, may_stop_early: bool) -> list[pa.Array]:
    """Return the columns of rows that have `width` cells. Unless rows `may_stop_early`, a short one is refused."""
    require_width(cells.where, width)
    starts, values = as_numpy(cells.rows.offsets), cells.rows.values
    widths = np.diff(starts)
    if (widths != width).any():
        # Empty cells at the end of a row are no fault, whether the header has them or a row.
        filled = np.flatnonzero(as_numpy(pc.not_equal(values, "")))
        needed = filled[np.searchsorted(filled, starts[1:]) - 1] - starts[:-1] + 1
        is_short = widths < min(width, needed.max())
        # Some programs leave off a row's last cells if they are blank. Between spaces, any cell could be missing.
        is_habit = is_short & (np.bincount(widths)[widths] >= _LEAST_SHORT_ROWS) & (widths > 1)
        is_habit &= may_stop_early and cells.separator != " "
        if is_habit.any():
            cells.notes.append(f"{counted(int(is_habit.sum()), 'row')} stop early, so their last cells are blank")
        if (bad := np.flatnonzero((needed > width) | (is_short & ~is_habit))).size:
            raise InputError(
                f"{cells.where}, {cells.unit} {cells.lines[bad[0]]} has {counted(widths[bad[0]], 'cell')}, and the "
                f"table has {counted(width, 'column')}. Correct the row, and put text that holds a separator "
                "in quotes."
            )
    shortest = widths.min()
    return [
        values.take(starts[:-1] + place)
        if place < shortest
        else values.take(pa.array(starts[:-1] + place, mask=widths <= place)).fill_null("")
        for place in range(width)
    ]


def read_label_lists(name: str, cells: RawTable, header: list[str] | None) -> Table | None:
    """Read rows that are an id and any number of labels, or return `None`. One odd row does not make a list."""
    widths = np.diff(as_numpy(cells.rows.offsets))
    if header:
        if len(header) != 2 or names.key(header[1]) != "labels" or (widths == 2).all():
            return None
    elif np.bincount(widths).max() > 0.95 * len(widths):
        return None
    rest = pc.list_slice(cells.rows, 1)
    filled = pc.not_equal(rest.flatten(), "")
    labels, rows = rest.flatten().filter(filled), as_numpy(pc.list_parent_indices(rest).filter(filled))
    codes, distinct = factorize(labels)
    repeats = len(codes) - len(np.unique(rows * len(distinct) + codes))
    if not header and (repeats > len(codes) / 10 or len(distinct) == len(codes)):
        return None
    if not header and matches(distinct, r"-?\d*[.,]\d+").any():
        return None
    lists = pa.LargeListArray.from_arrays(np.searchsorted(rows, np.arange(len(widths) + 1)), labels)
    columns = dict(zip(header or ("id", "labels"), (pc.list_element(cells.rows, 0), lists), strict=True))
    cells.notes.append("each line is an id and a list of labels")
    return Table(name, cells.where, columns, cells.lines, cells.unit)


def read_attribute_dicts(name: str, cells: RawTable) -> Table:
    """Read rows that are two nodes and a dict, as `networkx.write_edgelist` writes by default."""
    codes, texts = factorize(pc.binary_join(pc.list_slice(cells.rows, 2), pa.scalar(" ", TEXT)))
    records = []
    for code, text in enumerate(texts.to_pylist()):
        try:
            records.append({str(key): str(value) for key, value in ast.literal_eval(text).items()})
        except (ValueError, SyntaxError, TypeError, AttributeError, RecursionError, MemoryError):
            raise InputError(
                f"{cells.where}, line {cells.lines[np.argmax(codes == code)]}: {text[:60]!r} is not a dict of "
                "plain values. Write the edges with networkx.to_pandas_edgelist."
            ) from None
    columns = {
        key: pa.array([record.get(key, "") for record in records], TEXT).take(codes)
        for key in dict.fromkeys(key for record in records for key in record)
    }
    ends = {end: pc.list_element(cells.rows, place) for place, end in enumerate(("source", "target"))}
    return Table(name, cells.where, columns | ends, cells.lines)
