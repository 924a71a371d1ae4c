"""Finding the rows around a table that are no part of it, such as titles and totals."""

import re
from collections import Counter

import pyarrow as pa
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.readers.tables.files.header_hints import (
    NUMBER_OR_DATE,
    HeaderHints,
    has_column_names,
    has_numbers,
)
from graphssl.data.readers.tables.files.raw_table import SAMPLE_ROWS, RawTable
from graphssl.errors import InputError

MAX_TITLE_ROWS = 30


def preamble_purpose(cells: RawTable, sample: list[list[str]], hints: HeaderHints) -> str | None:
    """Return what a first row of numbers does if it is no data, as the end of a sentence."""
    first, body = sample[0], sample[1:]
    if len(body) < 2 or not all(cell.isdecimal() for cell in first):
        return None
    if len(first) > 1 and first == [str(place) for place in range(len(first))]:
        # Among numbered nodes, `0,1` and `0,1,2` are usual edges.
        is_above_text = not any(NUMBER_OR_DATE.fullmatch(row[0]) for row in body)
        leading = [row[0] for row in body]
        may_be_node_0 = all(map(str.isdecimal, leading)) and len({"0", *leading}) > len(leading)
        is_wide = len(first) > 4 and all(len(row) == len(first) for row in body) and not may_be_node_0
        return "only numbers the columns, as pandas does" if is_above_text or is_wide else None
    if hints.role != "data" or len(first) != 2 or first[1] != str(len(cells.rows) - 1):
        return None
    ids = pc.list_slice(cells.rows[1:], 0, 2).flatten().unique()
    if pc.match_substring_regex(ids, r"^\d{1,15}$").false_count:
        return None
    largest = pc.max(ids.cast(pa.int64())).as_py()
    is_count = int(first[0]) in (largest, largest + 1) and int(first[1]) > largest + 1
    return "counts the nodes and the edges" if is_count else None


def count_title_rows(sample: list[list[str]], hints: HeaderHints) -> int:
    """Return how many rows stand above the table."""
    width = Counter(map(len, reversed(sample))).most_common(1)[0][0]
    # pandas gives its index no name.
    filled = [sum(map(bool, row)) + (len(row) == width and not row[0] and all(row[1:])) for row in sample]
    usual = sorted(filled)[2 * len(filled) // 3]
    top = None
    for place, row in enumerate(sample[:MAX_TITLE_ROWS]):
        is_full = len(row) == width and filled[place] >= max(usual, width - 1)
        # Details such as `Source,ERP` can be as wide as a table, so below them it takes only usual names.
        is_header = filled[place] >= min(width, 2) and all(map(names.is_usual, filter(None, row)))
        is_header = is_header or (
            width > 1 and "smiles" in map(names.key, row[:SAMPLE_ROWS]) and not hints.format_1
        )
        is_first = top is None and width > 2 and has_column_names(row, hints) and not has_numbers(row[:2])
        if is_full and (is_header or is_first):
            recurs = any(set(row[:2]) & set(other) for other in sample[place + 1 :] if other != row)
            return top if top is not None and (recurs or place > top + 5) else place
        fits = len(row) == width and (filled[place] >= usual or (filled[place] > 1 and has_numbers(row)))
        if len(row) == width and filled[place] > 1 and has_column_names(row, hints) and place + 1 < len(sample):
            fits = fits or (filled[place + 1] >= usual and not has_column_names(sample[place + 1], hints))
        if top is None and (fits or is_header or NUMBER_OR_DATE.fullmatch(row[0])):
            top = place
    if not top or has_column_names(sample[top], hints):
        return top or 0
    # Without a sure header, rows that are like those below may be data, such as the first of some label lists.
    above, below = ({cell for row in part for cell in row} - {""} for part in (sample[:top], sample[top:]))
    is_even = all(len(row) == width for row in sample[top:])
    is_bare_id = any(len(row) == width and " " not in row[0] for row in sample[:top])
    is_like = above & below or ((is_bare_id or has_numbers(list(above))) and has_numbers(sample[top]))
    return top if is_even and not is_like else 0


def is_title_of_ids(cells: RawTable, sample: list[list[str]], hints: HeaderHints) -> bool:
    """Return whether a single column of ids begins with a title and a header, rather than a header and a node."""
    if hints.role == "data" or len(sample) < 3 or max(map(len, sample)) > 1:
        return False
    first, second, *rest = (row[0] for row in sample)
    if has_column_names([first], hints) or re.search(r"\d", second) or hints.known([first, second]) is not False:
        return False
    if cells.lines[1] > cells.lines[0] + 1 or all(re.search(r"\d", cell) for cell in rest):
        return True
    if hints.header is None and hints.header_before is None:
        raise InputError(
            f"{cells.where}, {cells.unit} {cells.lines[1]} ({second!r}) could be a column's name below a title, "
            f"or a node without edges. Name the column id, or if it is a node, give `header='{hints.role}'`."
        )
    return False


def drop_totals(cells: RawTable, hints: HeaderHints) -> None:
    word = next(cell for cell in cells.rows[-1].as_py() if cell)
    if names.key(word) in ("total", "totals", "grandtotal", "sum") and not hints.known([word]):
        has_gap = "" in cells.rows[-1].as_py() or hints.role != "data"
        if has_gap and len(cells.rows) > 1 and pc.index(cells.rows[:-1].flatten(), word).as_py() < 0:
            cells.notes.append(f"the row of totals in {cells.unit} {cells.lines[-1]} skipped")
            cells.rows, cells.lines = cells.rows[:-1], cells.lines[:-1]
