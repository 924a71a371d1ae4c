"""Tables whose rows are nodes and not edges: adjacency matrices and adjacency lists."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc
from scipy import sparse

from graphssl.config.reading import ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.edges import make_edges
from graphssl.data.notes import prefixed
from graphssl.data.readers.objects.matrices import read_matrices
from graphssl.data.readers.tables.choices import Choices
from graphssl.data.readers.tables.columns import values
from graphssl.data.readers.tables.edges.overlap import Overlap
from graphssl.data.readers.tables.files.cells import ROWS, SAMPLE_ROWS, Cells
from graphssl.data.readers.tables.files.layouts import MARKS, Grid, find_grid, is_adjacency_list, names_alike
from graphssl.data.readers.tables.files.workbooks import require_values
from graphssl.data.readers.tables.smiles import are_smiles
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy, coded, coded_ids, joined, matches, positions
from graphssl.errors import InputError


def read_adjacency(name: str, label: str, source: Cells | Table, choices: Choices) -> Dataset | None:
    """Return the graph of an adjacency matrix or list, or `None` for a table that is neither."""
    reading = choices.reading
    layout = reading.layout
    has_columns = reading.source_column or reading.destination_column or reading.smiles_column
    if layout == "edge-list" or (layout is None and (has_columns or choices.format_1)):
        return None
    if isinstance(source, Table) and any(map(source.is_nested, source.columns)):
        if layout:
            raise InputError(f"{source.where} holds lists or records. Give one value in each cell.")
        return None
    height = len(source) + source.headed if isinstance(source, Table) else len(source.rows)
    if not height:
        return None
    head = _as_cells(source, SAMPLE_ROWS) if isinstance(source, Table) else source
    if layout is None and are_smiles(pc.list_element(head.rows[:50], 0).to_pylist()):
        return None
    grid = None if layout == "adjacency-list" else find_grid(head, height, layout, choices.earlier.layout)
    if grid is None and isinstance(source, Cells):
        source = _split_at_spaces(source)
    if grid is None and layout is None and (isinstance(source, Table) or not is_adjacency_list(source, choices)):
        return None
    cells = _as_cells(source, len(source)) if isinstance(source, Table) else source
    if cells.has_formulas:
        flat = cells.rows.flatten()
        require_values(Table(label, cells.where, {"cells": flat}, np.arange(len(flat))), ())
    if grid is None:
        has_header = source.headed if isinstance(source, Table) else "data" in reading.header
        data, what = _read_list(name, cells, has_header, choices), "each row is a node and then its neighbours"
    else:
        data, what = _read_matrix(name, cells, grid, choices), "the table is an adjacency matrix"
    choices.notes += [prefixed(label, note) for note in (*cells.notes, what)]
    return data


def _split_at_spaces(cells: Cells) -> Cells:
    """An adjacency list may have so many rows of one node that it was taken for one column."""
    if cells.separator != "\t" or len(cells.rows.flatten()) > len(cells.rows):
        return cells
    return replace(cells, rows=pc.ascii_split_whitespace(cells.rows.flatten()), separator=" ")


def _as_cells(table: Table, rows: int) -> Cells:
    """Return the first rows and the last of a typed table as CSV would have them, with the index first."""
    index = table.index or ("index" if "index" in table.columns else None)
    order = sorted(table.columns, key=lambda name: name != index)
    part = table.take(np.union1d(np.arange(min(rows, len(table))), len(table) - 1))
    flat = pa.concat_arrays([part.text(name) for name in order])
    flat = flat.take(np.arange(len(flat)).reshape(len(order), -1).T.ravel())
    body = pa.LargeListArray.from_arrays(np.arange(len(part) + 1) * len(order), flat)
    if not table.headed and index is None:
        return Cells(table.where, body, part.lines, table.unit, headed=False)
    header = ["" if name == index else name if table.headed else str(place - 1) for place, name in enumerate(order)]
    whole = pa.concat_arrays([pa.array([header], ROWS), body])
    return Cells(table.where, whole, np.append(0, part.lines), table.unit, headed=True)


def _read_matrix(name: str, cells: Cells, grid: Grid, choices: Choices) -> Dataset:
    rows, lines = cells.rows[grid.top : grid.bottom], cells.lines[grid.top : grid.bottom]
    first, widths = int(grid.has_row_labels), as_numpy(pc.list_value_length(rows))
    if (bad := np.flatnonzero(widths != widths[0])).size or widths[0] < first + grid.columns:
        row = bad[0] if bad.size else 0
        raise InputError(
            f"{cells.where}, {cells.unit} {lines[row]} has {widths[row] - first:,} values, and the matrix has "
            f"{grid.columns:,} columns. Correct the row."
        )
    codes, texts = coded(pc.list_slice(rows, first, first + grid.columns).flatten())
    first_cells = np.searchsorted(np.maximum.accumulate(codes), np.arange(len(texts)))
    texts = pc.if_else(matches(texts, MARKS), "1", pc.if_else(matches(texts, "false"), "0", texts))
    distinct = Table(name, cells.where, {"a cell": texts}, lines[first_cells // grid.columns], cells.unit)
    distinct.separator = cells.separator
    weights = np.nan_to_num(values.required_numbers(distinct, "a cell", choices))
    if "weight" in choices.reading.ignore:
        weights = (weights != 0).astype(float)
    if (negative := np.flatnonzero(weights < 0)).size:
        raise InputError(
            f"{distinct.at(negative[0])}: a weight is {weights[negative[0]]:g}. Weights must not be negative: "
            "correct it, or leave them out with `ignore='weight'`."
        )
    entries = np.flatnonzero((weights != 0)[codes])
    senders, receivers = np.divmod(entries, grid.columns)
    row_ids = pc.list_element(rows, 0) if grid.has_row_labels else None
    column_ids = None if grid.column_labels is None else pa.array(grid.column_labels, TEXT)
    ids, places = _node_ids(cells.where, row_ids, column_ids, len(rows), grid.columns, choices.reading.bipartite)
    matrix = sparse.coo_array((weights[codes[entries]], (senders, places[receivers])), (len(ids), len(ids)))
    data = read_matrices([matrix], ReadOptions(directed=choices.reading.directed), name)
    sides = np.arange(len(ids)) >= len(rows) if len(ids) > len(rows) else None
    two = f"the {len(rows):,} rows and {grid.columns:,} columns are different nodes, so the graph has two sides"
    notes = data.notes if sides is None else (two, *data.notes)
    return replace(data, given_ids={"node": as_numpy(ids)}, sides=sides, notes=notes)


def _node_ids(
    where: str, row_ids: pa.Array | None, column_ids: pa.Array | None, rows: int, columns: int, bipartite: bool
) -> tuple[pa.Array, np.ndarray]:
    """Return the nodes' ids, and each column's node. The rows are the first nodes."""
    for ids in (row_ids, column_ids):
        if ids is not None and (len(ids.unique()) < len(ids) or pc.index(ids, "").as_py() >= 0):
            raise InputError(f"{where} has a row or column whose name is blank or repeated. Give each its own.")
    if rows == columns and not bipartite:
        if row_ids is None or column_ids is None:
            named = [ids for ids in (row_ids, column_ids) if ids is not None]
            return named[0] if named else _numbered(rows), np.arange(columns)
        if ((places := positions(column_ids, row_ids)) >= 0).all():
            return row_ids, places
        if all(map(names_alike, row_ids.to_pylist(), column_ids.to_pylist())):
            return row_ids, np.arange(columns)
    are_named = row_ids is not None and column_ids is not None
    row_ids = _numbered(rows) if row_ids is None else row_ids
    column_ids = _numbered(columns) if column_ids is None else column_ids
    shared = row_ids.filter(positions(row_ids, column_ids) >= 0)
    if are_named and not bipartite and not matches(shared, r"\d+").all():
        raise InputError(
            f"{where}: {shared[0].as_py()!r} names a row and a column, but the rows and columns are not the same "
            "nodes. Give each node a row and a column, or if they are different things, give `bipartite=True`."
        )
    if len(shared):
        row_ids, column_ids = joined("row", row_ids), joined("column", column_ids)
    return pa.concat_arrays([row_ids, column_ids]), rows + np.arange(columns)


def _numbered(count: int) -> pa.Array:
    return pa.array(np.arange(count)).cast(TEXT)


def _read_list(name: str, cells: Cells, has_header: bool, choices: Choices) -> Dataset:
    reading, rows = choices.reading, cells.rows[int(has_header) :]
    owners = pc.utf8_rtrim(pc.list_element(rows, 0), ":")  # As in `a: b c`.
    if (blank := pc.index(owners, "").as_py()) >= 0:
        raise InputError(f"{cells.where}, {cells.unit} {cells.lines[blank + has_header]} has no node. Fill it in.")
    rest = pc.list_slice(rows, 1)
    filled = pc.not_equal(rest.flatten(), "")
    others, senders = rest.flatten().filter(filled), as_numpy(pc.list_parent_indices(rest).filter(filled))
    if reading.bipartite:
        owners, others = joined("source", owners), joined("destination", others)
    codes, ids = coded_ids(pa.concat_arrays([owners, others]))
    is_open = not (reading.bipartite or reading.unipartite or choices.earlier.unipartite)
    if is_open and Overlap(ids, np.column_stack([codes[senders], codes[len(rows) :]])).look_like_two_numberings():
        raise InputError(
            f"{cells.where}: the rows' first ids and their neighbours seem to be numbered apart. If they are two "
            "kinds of thing, as users and their items are, give `bipartite=True`, and otherwise `unipartite=True`."
        )
    n_node = np.array([len(ids)])
    edges, notes = make_edges(
        codes[senders], codes[len(rows) :], None, n_node, where=cells.where, directed=bool(reading.directed)
    )
    sides = np.arange(len(ids)) > codes[: len(rows)].max() if reading.bipartite else None
    return Dataset(name, n_node, edges, {}, given_ids={"node": as_numpy(ids)}, notes=tuple(notes), sides=sides)
