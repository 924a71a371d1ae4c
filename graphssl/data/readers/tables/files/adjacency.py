"""Reading adjacency matrices and adjacency lists, whose rows are nodes and not edges."""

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
from graphssl.data.readers.tables.columns.numbers import required_numbers
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.edges.overlap import IdOverlap
from graphssl.data.readers.tables.files.layouts import (
    MARKS,
    MatrixRegion,
    find_matrix,
    is_adjacency_list,
    names_alike,
)
from graphssl.data.readers.tables.files.raw_table import ROWS, SAMPLE_ROWS, RawTable
from graphssl.data.readers.tables.files.workbooks import require_values
from graphssl.data.readers.tables.smiles import are_smiles
from graphssl.data.readers.tables.table import (
    TEXT,
    Table,
    as_numpy,
    factorize,
    factorize_ids,
    index_in,
    join_ids,
    matches,
)
from graphssl.errors import InputError


def read_adjacency(name: str, label: str, source: RawTable | Table, context: ReadContext) -> Dataset | None:
    """Return the graph of an adjacency matrix or list, or `None` for a table that is neither."""
    options = context.options
    layout = options.layout
    has_columns = options.source_column or options.destination_column or options.smiles_column
    if layout == "edge-list" or (layout is None and (has_columns or context.format_1)):
        return None
    if isinstance(source, Table) and any(map(source.is_nested, source.columns)):
        if layout:
            raise InputError(f"{source.where} holds lists or records. Give one value in each cell.")
        return None
    height = len(source) + source.has_header if isinstance(source, Table) else len(source.rows)
    if not height:
        return None
    head = _as_raw_table(source, SAMPLE_ROWS) if isinstance(source, Table) else source
    if layout is None and are_smiles(pc.list_element(head.rows[:50], 0).to_pylist()):
        return None
    region = None if layout == "adjacency-list" else find_matrix(head, height, layout, context.previous.layout)
    if region is None and isinstance(source, RawTable):
        source = _split_at_spaces(source)
    if region is None and layout is None and (isinstance(source, Table) or not is_adjacency_list(source, context)):
        return None
    cells = _as_raw_table(source, len(source)) if isinstance(source, Table) else source
    if cells.has_formulas:
        flat = cells.rows.flatten()
        require_values(Table(label, cells.where, {"cells": flat}, np.arange(len(flat))), ())
    if region is None:
        has_header = source.has_header if isinstance(source, Table) else "data" in options.header
        data, what = _read_list(name, cells, has_header, context), "each row is a node and then its neighbours"
    else:
        data, what = _read_matrix(name, cells, region, context), "the table is an adjacency matrix"
    context.notes += [prefixed(label, note) for note in (*cells.notes, what)]
    return data


def _split_at_spaces(cells: RawTable) -> RawTable:
    """Split a single column at its spaces. An adjacency list with many lone nodes looks like one column."""
    if cells.separator != "\t" or len(cells.rows.flatten()) > len(cells.rows):
        return cells
    return replace(cells, rows=pc.ascii_split_whitespace(cells.rows.flatten()), separator=" ")


def _as_raw_table(table: Table, rows: int) -> RawTable:
    """Return the first rows and the last of a typed table as CSV would have them, with the index first."""
    index = table.index or ("index" if "index" in table.columns else None)
    order = sorted(table.columns, key=lambda name: name != index)
    part = table.take(np.union1d(np.arange(min(rows, len(table))), len(table) - 1))
    flat = pa.concat_arrays([part.text(name) for name in order])
    flat = flat.take(np.arange(len(flat)).reshape(len(order), -1).T.ravel())
    body = pa.LargeListArray.from_arrays(np.arange(len(part) + 1) * len(order), flat)
    if not table.has_header and index is None:
        return RawTable(table.where, body, part.lines, table.unit, has_header=False)
    header = [
        "" if name == index else name if table.has_header else str(place - 1) for place, name in enumerate(order)
    ]
    whole = pa.concat_arrays([pa.array([header], ROWS), body])
    return RawTable(table.where, whole, np.append(0, part.lines), table.unit, has_header=True)


def _read_matrix(name: str, cells: RawTable, region: MatrixRegion, context: ReadContext) -> Dataset:
    rows, lines = cells.rows[region.top : region.bottom], cells.lines[region.top : region.bottom]
    first, widths = int(region.has_row_labels), as_numpy(pc.list_value_length(rows))
    if (bad := np.flatnonzero(widths != widths[0])).size or widths[0] < first + region.columns:
        row = bad[0] if bad.size else 0
        raise InputError(
            f"{cells.where}, {cells.unit} {lines[row]} has {widths[row] - first:,} values, and the matrix has "
            f"{region.columns:,} columns. Correct the row."
        )
    codes, texts = factorize(pc.list_slice(rows, first, first + region.columns).flatten())
    first_cells = np.searchsorted(np.maximum.accumulate(codes), np.arange(len(texts)))
    texts = pc.if_else(matches(texts, MARKS), "1", pc.if_else(matches(texts, "false"), "0", texts))
    distinct = Table(name, cells.where, {"a cell": texts}, lines[first_cells // region.columns], cells.unit)
    distinct.separator = cells.separator
    weights = np.nan_to_num(required_numbers(distinct, "a cell", context))
    if "weight" in context.options.ignore:
        weights = (weights != 0).astype(float)
    if (negative := np.flatnonzero(weights < 0)).size:
        raise InputError(
            f"{distinct.at(negative[0])}: a weight is {weights[negative[0]]:g}. Weights must not be negative: "
            "correct it, or leave them out with `ignore='weight'`."
        )
    entries = np.flatnonzero((weights != 0)[codes])
    senders, receivers = np.divmod(entries, region.columns)
    row_ids = pc.list_element(rows, 0) if region.has_row_labels else None
    column_ids = None if region.column_labels is None else pa.array(region.column_labels, TEXT)
    ids, places = _node_ids(cells.where, row_ids, column_ids, len(rows), region.columns, context.options.bipartite)
    matrix = sparse.coo_array((weights[codes[entries]], (senders, places[receivers])), (len(ids), len(ids)))
    data = read_matrices([matrix], ReadOptions(directed=context.options.directed), name)
    sides = np.arange(len(ids)) >= len(rows) if len(ids) > len(rows) else None
    two = f"the {len(rows):,} rows and {region.columns:,} columns are different nodes, so the graph has two sides"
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
        if ((places := index_in(column_ids, row_ids)) >= 0).all():
            return row_ids, places
        if all(map(names_alike, row_ids.to_pylist(), column_ids.to_pylist())):
            return row_ids, np.arange(columns)
    are_named = row_ids is not None and column_ids is not None
    row_ids = _numbered(rows) if row_ids is None else row_ids
    column_ids = _numbered(columns) if column_ids is None else column_ids
    shared = row_ids.filter(index_in(row_ids, column_ids) >= 0)
    if are_named and not bipartite and not matches(shared, r"\d+").all():
        raise InputError(
            f"{where}: {shared[0].as_py()!r} names a row and a column, but the rows and columns are not the same "
            "nodes. Give each node a row and a column, or if they are different things, give `bipartite=True`."
        )
    if len(shared):
        row_ids, column_ids = join_ids("row", row_ids), join_ids("column", column_ids)
    return pa.concat_arrays([row_ids, column_ids]), rows + np.arange(columns)


def _numbered(count: int) -> pa.Array:
    return pa.array(np.arange(count)).cast(TEXT)


def _read_list(name: str, cells: RawTable, has_header: bool, context: ReadContext) -> Dataset:
    options, rows = context.options, cells.rows[int(has_header) :]
    owners = pc.utf8_rtrim(pc.list_element(rows, 0), ":")  # Some lists are written as `a: b c`.
    if (blank := pc.index(owners, "").as_py()) >= 0:
        raise InputError(f"{cells.where}, {cells.unit} {cells.lines[blank + has_header]} has no node. Fill it in.")
    rest = pc.list_slice(rows, 1)
    filled = pc.not_equal(rest.flatten(), "")
    others, senders = rest.flatten().filter(filled), as_numpy(pc.list_parent_indices(rest).filter(filled))
    if options.bipartite:
        owners, others = join_ids("source", owners), join_ids("destination", others)
    codes, ids = factorize_ids(pa.concat_arrays([owners, others]))
    is_open = not (options.bipartite or options.unipartite or context.previous.unipartite)
    if is_open and IdOverlap(ids, np.column_stack([codes[senders], codes[len(rows) :]])).look_like_two_numberings():
        raise InputError(
            f"{cells.where}: the rows' first ids and their neighbours seem to be numbered apart. If they are two "
            "kinds of thing, as users and their items are, give `bipartite=True`, and otherwise `unipartite=True`."
        )
    n_node = np.array([len(ids)])
    edges, notes = make_edges(
        codes[senders], codes[len(rows) :], None, n_node, where=cells.where, directed=bool(options.directed)
    )
    sides = np.arange(len(ids)) > codes[: len(rows)].max() if options.bipartite else None
    return Dataset(name, n_node, edges, {}, given_ids={"node": as_numpy(ids)}, notes=tuple(notes), sides=sides)
