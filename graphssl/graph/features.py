"""Node features, dense or sparse, behind the same operations."""

from typing import NamedTuple, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int
from scipy import sparse

from graphssl.graph.sparse import Layout, Pattern, sparse_product


class SparseFeatures(NamedTuple):
    """A nodes-by-features matrix that is never made dense."""

    layout: Layout
    values: Float[Array | np.ndarray, "..."]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.layout.pattern.row_starts) - 1, len(self.layout.transposed.row_starts) - 1


Features: TypeAlias = Float[Array, "nodes features"] | SparseFeatures


def pad_sparse(matrix: sparse.csr_array, rows: int, entries: int) -> SparseFeatures:
    """`matrix` with empty rows up to `rows` and unused slots up to `entries`, in NumPy arrays."""

    def padded(array: np.ndarray, dtype: type = np.int32) -> np.ndarray:
        result: np.ndarray = np.zeros(entries, dtype)
        result[: len(array)] = array
        return result

    def pattern(compressed: sparse.csr_array | sparse.csc_array, count: int) -> Pattern:
        starts = np.full(count + 1, compressed.nnz, np.int32)
        starts[: len(compressed.indptr)] = compressed.indptr
        return Pattern(padded(np.repeat(np.arange(count), np.diff(starts))), padded(compressed.indices), starts)

    order = np.arange(entries, dtype=np.int32)
    by_column = sparse.csr_array((order[: matrix.nnz], matrix.indices, matrix.indptr), matrix.shape).tocsc()
    order[: matrix.nnz] = by_column.data
    layout = Layout(pattern(matrix, rows), pattern(by_column, matrix.shape[1]), order)
    return SparseFeatures(layout, padded(matrix.data, np.float32))


def times(x: Features, matrix: Float[Array, "features width"]) -> Float[Array, "nodes width"]:
    return sparse_product(x.layout, jnp.asarray(x.values), matrix) if isinstance(x, SparseFeatures) else x @ matrix


def keep_rows(x: Features, keep: Bool[Array, " nodes"]) -> Features:
    if isinstance(x, SparseFeatures):
        return x._replace(values=jnp.where(keep[x.layout.pattern.rows], x.values, 0))
    return jnp.where(keep[:, None], x, 0)


def keep_columns(x: Features, keep: Bool[Array, "graphs features"], graph: Int[Array, " nodes"]) -> Features:
    """Zero the columns that each node's graph does not keep."""
    if isinstance(x, SparseFeatures):
        rows, columns, _ = x.layout.pattern
        return x._replace(values=jnp.where(keep[graph[rows], columns], x.values, 0))
    return jnp.where(keep[graph], x, 0)
