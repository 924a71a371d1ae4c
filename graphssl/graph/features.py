"""Node features, dense or sparse, behind the same operations."""

from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int, PRNGKeyArray
from scipy import sparse

from graphssl.graph.kernels.backends import Pattern
from graphssl.graph.kernels.spmm import Layout, spmm

_BLOCK_ROWS = 1024
# Blocks of rows are faster only if each of their columns has this many entries.
_ENTRIES_PER_COLUMN = 32


class SparseFeatures(NamedTuple):
    """A nodes-by-features matrix that is never made dense."""

    layout: Layout
    values: Float[Array | np.ndarray, "..."]

    @property
    def shape(self) -> tuple[int, int]:
        pattern, transposed, _, blocks = self.layout
        columns = (len(transposed.row_starts) - 1) // (1 if blocks is None else len(blocks))
        return len(pattern.row_starts) - 1, columns


Features: TypeAlias = Float[Array, "nodes features"] | SparseFeatures


def pad_sparse(matrix: sparse.csr_array, rows: int, entries: int) -> SparseFeatures:
    """Return `matrix` with empty rows up to `rows` and unused slots up to `entries`, in NumPy arrays."""

    def padded(array: np.ndarray, dtype: type = np.int32) -> np.ndarray:
        result: np.ndarray = np.zeros(entries, dtype)
        result[: len(array)] = array
        return result

    def pattern(compressed: sparse.csr_array | sparse.csc_array, count: int) -> Pattern:
        starts = np.full(count + 1, compressed.nnz, np.int32)
        starts[: len(compressed.indptr)] = compressed.indptr
        return Pattern(padded(np.repeat(np.arange(count), np.diff(starts))), padded(compressed.indices), starts)

    order = np.arange(entries, dtype=np.int32)
    width, columns, blocks = matrix.shape[1], matrix.indices, None
    if (count := min(rows // _BLOCK_ROWS, entries // (_ENTRIES_PER_COLUMN * width))) > 1:
        blocks = np.arange(count, dtype=np.int32) * (rows // count)
        block = np.searchsorted(blocks[1:], np.arange(matrix.shape[0]), side="right").astype(columns.dtype)
        width, columns = count * width, columns + np.repeat(block * width, np.diff(matrix.indptr))
    by_column = sparse.csr_array((order[: matrix.nnz], columns, matrix.indptr), (matrix.shape[0], width)).tocsc()
    order[: matrix.nnz] = by_column.data
    layout = Layout(pattern(matrix, rows), pattern(by_column, width), order, blocks)
    return SparseFeatures(layout, padded(matrix.data, np.float32))


def matmul(x: Features, matrix: Float[Array, "features width"]) -> Float[Array, "nodes width"]:
    if isinstance(x, SparseFeatures):
        return spmm(x.layout, jnp.asarray(x.values), matrix)
    # By itself, JAX's setting rounds to bfloat16 on a TPU only. XLA can fail to compile that for a vector.
    is_rounded = jax.default_matmul_precision.value == "bfloat16" and min(*x.shape, *matrix.shape) > 1
    return jnp.matmul(x, matrix, precision="BF16_BF16_F32" if is_rounded else None)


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


def redraw_columns(key: PRNGKeyArray, x: Features, count: int) -> Features:
    """Draw new standard normal numbers for the last `count` columns, which must have no zeros."""
    first = x.shape[1] - count
    if isinstance(x, SparseFeatures):
        draws = jax.random.normal(key, x.values.shape)
        return x._replace(values=jnp.where((x.layout.pattern.columns >= first) & (x.values != 0), draws, x.values))
    return x.at[:, first:].set(jax.random.normal(key, (len(x), count)))


def squared_lengths(x: SparseFeatures, columns: int) -> Float[Array, " nodes"]:
    """Return the squared length of each row's first `columns` values."""
    pattern = x.layout.pattern
    return jax.ops.segment_sum(jnp.where(pattern.columns < columns, x.values**2, 0), pattern.rows, x.shape[0])


def row_like(x: Features, values: Float[Array, " features"]) -> Float[Array, "1 features"] | SparseFeatures:
    """Return a single row in the form that `x` has."""
    if not isinstance(x, SparseFeatures):
        return values[None]
    layout = pad_sparse(sparse.csr_array(np.ones((1, len(values)))), 1, len(values)).layout
    return SparseFeatures(jax.tree.map(jnp.asarray, layout), values)


def dense_rows(x: Features, rows: Int[Array, " rows"], columns: int) -> Float[Array, "rows columns"]:
    """Return the first `columns` values of these distinct rows."""
    if not isinstance(x, SparseFeatures):
        return x[rows, :columns]
    pattern = x.layout.pattern
    places = _positions(rows, x.shape[0])[pattern.rows], pattern.columns
    return jnp.zeros((len(rows), columns)).at[places].add(x.values, mode="drop")


def zero_entries(
    key: PRNGKeyArray, x: Features, rows: Int[Array, " rows"], hidden: Bool[Array, "rows columns"], rate: float
) -> Features:
    """Zero the `hidden` entries of these rows. Sparse features may have other rows, which lose `rate` of theirs."""
    width = hidden.shape[1]
    if not isinstance(x, SparseFeatures):
        return x.at[rows, :width].set(jnp.where(hidden, 0, x[rows, :width]))
    place, columns = _positions(rows, x.shape[0])[x.layout.pattern.rows], x.layout.pattern.columns
    zeroed = jnp.where(place < len(rows), hidden[place, columns], jax.random.uniform(key, place.shape) < rate)
    return x._replace(values=jnp.where(zeroed & (columns < width), 0, x.values))


def _positions(rows: Int[Array, " rows"], nodes: int) -> Int[Array, " nodes"]:
    """Return each node's position among `rows`, or their number if it is not there."""
    return jnp.full(nodes, len(rows)).at[rows].set(jnp.arange(len(rows)))
