"""SciPy matrices as graphs: an entry is an edge from its row to its column, and its value the weight."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from graphssl.config.reading import ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.assembly import ParsedGraphs, assemble, require_node_count
from graphssl.errors import InputError


def read_matrices(
    matrices: Sequence[Any], reading: ReadOptions, name: str | None = None, first_id: int = 0
) -> Dataset:
    """Read a graph from each matrix. If it is bipartite or not square, its rows and its columns are two sides."""
    name = name or ("graph" if len(matrices) == 1 else "graphs")
    shape = matrices[0].shape
    if len(matrices) > 1 or len(shape) != 2 or (shape[0] == shape[1] and not reading.bipartite):
        return assemble(parse_adjacency_matrices(matrices, name), reading)
    rows, columns = shape
    require_node_count(rows + columns, name)
    entries = _entries(matrices[0], name)
    joined = sparse.coo_array((entries.data, (entries.row, entries.col + rows)), (rows + columns,) * 2)
    parsed = parse_adjacency_matrices([joined], name)
    parsed.ids["node"] = np.concatenate(
        [
            np.char.add(side, (np.arange(count) + first_id).astype(f"U{len(str(count))}"))
            for side, count in (("row:", rows), ("column:", columns))
        ]
    )
    cause = "the matrix is not square" if rows != columns else "the matrix is bipartite"
    parsed.notes.append(f"{cause}, so its {rows:,} rows and {columns:,} columns are two sides")
    return replace(assemble(parsed, reading), sides=np.arange(rows + columns) >= rows)


def parse_adjacency_matrices(matrices: Sequence[Any], name: str, where: str = "") -> ParsedGraphs:
    ends, weights, first = [], [], 0
    for position, matrix in enumerate(matrices):
        place = (where or name) if len(matrices) == 1 else f"Matrix {position}"
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"{place} has shape {matrix.shape}. Give a square adjacency matrix.")
        require_node_count(matrix.shape[0], place)
        entries = _entries(matrix, place)
        ends.append(np.column_stack([entries.row, entries.col]).astype(np.int64) + first)
        weights.append(entries.data)
        first += matrix.shape[0]
    n_node = np.array([matrix.shape[0] for matrix in matrices], np.int64)
    return ParsedGraphs(name, n_node, np.vstack(ends), edges={"weight": np.concatenate(weights)}, where=where)


def _entries(matrix: Any, where: str) -> sparse.coo_array:
    """Return the entries as SciPy counts them: repeats add up, and a stored zero is none.

    The input is unchanged.
    """
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{where} holds {matrix.dtype}. Give real numbers.")
    try:
        matrix = matrix.copy()
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        entries = sparse.coo_array(matrix).astype(np.float64).tocsr()
    except ValueError as error:
        raise InputError(f"{where} is a damaged sparse matrix ({error}). Build it again.") from None
    entries.eliminate_zeros()
    return entries.tocoo()
