"""Finding the header of a raw table, and making the table's named columns."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.readers.tables.columns.numbers import BLANK
from graphssl.data.readers.tables.edges import kinds
from graphssl.data.readers.tables.files.dialects import add_partitions, mark_tokens, strip_types
from graphssl.data.readers.tables.files.header_hints import (
    NUMBER_OR_DATE,
    HeaderHints,
    has_column_names,
    has_numbers,
)
from graphssl.data.readers.tables.files.raw_table import SAMPLE_ROWS, RawTable
from graphssl.data.readers.tables.files.rows import read_attribute_dicts, read_label_lists, split_columns
from graphssl.data.readers.tables.files.titles import (
    count_title_rows,
    drop_totals,
    is_title_of_ids,
    preamble_purpose,
)
from graphssl.data.readers.tables.files.workbooks import require_values
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy
from graphssl.data.wording import counted
from graphssl.errors import InputError

_BLANK = re.compile(BLANK, re.IGNORECASE)


def to_table(name: str, cells: RawTable, hints: HeaderHints) -> Table:
    """Return the named columns of a raw table, without the titles above it and the totals below it."""
    if not len(cells.rows):
        raise InputError(f"{cells.where} holds no rows. Check that it was saved in full.")
    tokens = [] if hints.format_1 or hints.header is False else strip_types(cells)
    table = _table(name, cells, replace(hints, header=cells.has_header) if hints.header is None else hints)
    if cells.has_formulas:
        require_values(table, hints.ignore)
    mark_tokens(table, tokens)
    table.bipartite = None if hints.format_1 else cells.bipartite
    return add_partitions(table, cells.partitions)


def _table(name: str, cells: RawTable, hints: HeaderHints) -> Table:
    sample = cells.rows[:SAMPLE_ROWS].to_pylist()
    if cells.separator == " " and all(re.fullmatch(r"\{.*\}", " ".join(row[2:])) for row in sample):
        return read_attribute_dicts(name, cells)
    if (
        cells.separator == " "
        and hints.role != "data"
        and hints.known([" ".join(row) for row in sample if row[1:]])
    ):
        ids = pc.binary_join(cells.rows, pa.scalar(" ", TEXT))  # It is one column of ids with spaces.
        cells.rows = pa.LargeListArray.from_arrays(np.arange(len(ids) + 1), ids)
        sample = cells.rows[:SAMPLE_ROWS].to_pylist()
    if cells.separator in (" ", "\t") and _has_row_names(sample):
        sample[0].insert(0, "")
        cells.rows = pa.concat_arrays([pa.array(sample[:1], cells.rows.type), cells.rows[1:]])
    if top := count_title_rows(sample, hints) or is_title_of_ids(cells, sample, hints):
        title = " ".join(sample[0]).strip()[:40]
        cells.notes.append(f"{counted(top, 'line')} above the table skipped, from {title!r}")
        cells.rows, cells.lines, sample = cells.rows[top:], cells.lines[top:], sample[top:]
    if hints.header is None and not hints.format_1 and (what := preamble_purpose(cells, sample, hints)):
        cells.notes.append(f"{cells.unit} {cells.lines[0]} skipped, as it {what}")
        cells.rows, cells.lines, sample = cells.rows[1:], cells.lines[1:], sample[1:]
        hints = replace(hints, header=False)
    header = sample[0] if _has_header(cells, sample, hints) else None
    if header:
        cells.rows, cells.lines = cells.rows[1:], cells.lines[1:]
    elif hints.header is None and len(cells.comment) == len(sample[0]) > 1 and _is_header_comment(cells, hints):
        header = None if has_numbers(cells.comment) or ":" in cells.comment[0] else cells.comment
    if not len(cells.rows):
        raise InputError(f"{cells.where} has a header and no rows. Check that it was saved in full.")
    drop_totals(cells, hints)

    if hints.role != "data" and (table := read_label_lists(name, cells, header)):
        return table
    arrays = split_columns(cells, len(header or sample[0]), bool(header) and not hints.format_1)
    if header and hints.role == "data" and header[1:2] == header[:1] and names.is_id(header[0]):
        header = [f"{header[0]}_1", f"{header[0]}_2", *header[2:]]  # LDBC writes `Person.id|Person.id`.
    columns = {}
    for place, (title, array) in enumerate(zip(header or [""] * len(arrays), arrays, strict=True)):
        if title in columns:
            raise InputError(f"{cells.where} has two columns named {title!r}. Rename one of them.")
        if title or pc.not_equal(array, "").true_count:
            columns[title or ("index" if header and not place else f"column_{place + 1}")] = array
    return Table(name, cells.where, columns, cells.lines, cells.unit, bool(header), cells.separator)


def _is_header_comment(cells: RawTable, hints: HeaderHints) -> bool:
    """Return whether the comment above the rows names the columns, as in STRING's and BioGRID's files."""
    is_wide = len(cells.comment) > 4 and cells.separator != " "
    has_ends = bool(names.end_pairs(cells.comment[:SAMPLE_ROWS]))
    return has_column_names(cells.comment, hints) or (not hints.format_1 and (is_wide or has_ends))


def _has_row_names(sample: list[list[str]]) -> bool:
    """Return whether a first column numbers the rows and is left out of the header, as R's `write.table` does."""
    first, *body = sample
    fits = all(len(row) == len(first) + 1 and row[0] == str(place) for place, row in enumerate(body, 1))
    named = len(first) > 1 and all(first) and not has_numbers(first) and any(map(names.is_usual, first))
    return fits and named and any(row[-1] for row in body)


def _has_header(cells: RawTable, sample: list[list[str]], hints: HeaderHints) -> bool:
    """Return whether the first row holds names. Names do not recur among the values, and stand above numbers."""
    first, body = sample[0], sample[1:]
    is_named = has_column_names(first, hints)
    if is_named or hints.header:
        _drop_repeats(cells, first)
    if hints.header is not None:
        return hints.header
    if not is_named and (not first[0] or has_numbers(first)):
        return not first[0]

    def is_above_numbers(place: int) -> bool:
        below = [row[place] for row in body if len(row) > place and not _BLANK.fullmatch(row[place])]
        is_text = not NUMBER_OR_DATE.fullmatch(first[place]) and not _BLANK.fullmatch(first[place])
        return is_text and bool(below) and all(map(NUMBER_OR_DATE.fullmatch, below))

    texts = [cell for cell in first[:SAMPLE_ROWS] if cell]
    if len(texts) == 1 < len(first):  # The row may be an id whose values are all blank.
        return is_named
    if any(map(is_above_numbers, range(min(len(first), SAMPLE_ROWS)))):
        return True
    below = cells.rows[1:].flatten()
    recurring = set(below.filter(pc.is_in(below, pa.array(texts, TEXT))).unique().to_pylist())
    if is_named and has_column_names([cell for cell in texts if cell not in recurring], hints):
        return True
    # `node1,node2` is a usual header, and among ids like `node7` also an edge.
    is_either = (
        hints.role == "data" and len(recurring) > 1 and names.end_pairs(first) and len(min(texts, key=len)) > 1
    )
    if not is_either:
        if recurring or not body or has_numbers(first) or (known := hints.known(texts)):
            return False
        has_digits = [any(map(str.isdigit, "".join(row[:2]))) for row in sample]
        is_unlike = (names.end_pairs(first) and not _are_alike(first[0], body[0][0])) or (
            len(body) > 1 and all(has_digits[1:]) and not has_digits[0]
        )
        if is_unlike or known is not None or all(map(kinds.is_end_name, first[:2])):
            return True
    if hints.header_before is None:
        raise InputError(
            f"{cells.where}, {cells.unit} {cells.lines[0]} ({names.listed(first)}) could be column names or "
            f"values. Say which with `header='{hints.role}'` or `no_header='{hints.role}'`."
        )
    return hints.header_before


def _are_alike(one: str, other: str) -> bool:
    """Return whether two texts could be ids of one series, as `node_1` and `node_7` or `a` and `c` could."""
    return other.startswith(one[:-1]) and (len(one) > 1 or len(other) == 1)


def _drop_repeats(cells: RawTable, header: list[str]) -> None:
    """Drop the repeats of the header that files have when they are joined end to end."""
    found = np.flatnonzero(as_numpy(pc.equal(pc.list_element(cells.rows, 0), header[0])))[1:]
    if repeats := [row for row in found[:10_000] if cells.rows[row].as_py() == header]:
        kept = np.delete(np.arange(len(cells.rows)), repeats)
        cells.rows, cells.lines = cells.rows.take(kept), cells.lines[kept]
        cells.notes.append(f"{counted(len(repeats), 'repeat')} of the header skipped")
