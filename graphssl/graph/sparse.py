"""The product of a sparse and a dense matrix, which message passing, pooling and sparse inputs all use."""

from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array
from jax.experimental.sparse import BCSR
from jaxtyping import Float

from graphssl.graph.dense import row_dots

# "auto" is the threaded CSR kernel on a CPU and `segment_sum` elsewhere. "segment" is the reference.
Kernel: TypeAlias = Literal["auto", "segment"]


class Pattern(NamedTuple):
    """Where a matrix has entries, in row order.

    Entries past `row_starts[-1]` are padding, and their values must be zero. The CSR kernel does not check
    `columns`: one out of range reads foreign memory.
    """

    rows: Any  # int32 [entries]
    columns: Any  # int32 [entries]
    row_starts: Any  # int32 [rows + 1]


class Layout(NamedTuple):
    """A pattern and its transpose, whose entry `i` holds the value at `order[i]`.

    With `blocks`, it is the transposes of blocks of rows, one below another. Each then reads rows that fit a cache.
    """

    pattern: Pattern
    transposed: Pattern
    order: Any  # int32 [entries]
    blocks: Any = None  # int32 [blocks], the first row of each


def _by_segments(
    pattern: Pattern, values: Float[Array, " entries"], x: Float[Array, "columns width"]
) -> Float[Array, "rows width"]:
    return jax.ops.segment_sum(values[:, None] * x[pattern.columns], pattern.rows, len(pattern.row_starts) - 1)


def _by_csr(
    pattern: Pattern, values: Float[Array, " entries"], x: Float[Array, "columns width"]
) -> Float[Array, "rows width"]:
    return BCSR((values, pattern.columns, pattern.row_starts), shape=(len(pattern.row_starts) - 1, len(x))) @ x


_by_platform = partial(jax.lax.platform_dependent, cpu=_by_csr, default=_by_segments)


@jax.custom_vjp
def _product(layout: Layout, values: Array, x: Array) -> Array:
    return _by_platform(layout.pattern, values, x)


def _forward(layout: Layout, values: Array, x: Array) -> tuple[Array, tuple[Layout, Array, Array]]:
    return _product(layout, values, x), (layout, values, x)


def _backward(saved: tuple[Layout, Array, Array], cotangent: Array) -> tuple[None, Array, Array]:
    layout, values, x = saved
    of_x = _by_platform(layout.transposed, values[layout.order], cotangent)
    of_x = of_x if layout.blocks is None else of_x.reshape(-1, *x.shape).sum(axis=0)
    # The compiler removes the values' gradient unless they are trained.
    return None, row_dots(cotangent, x, layout.pattern.rows, layout.pattern.columns), of_x


_product.defvjp(_forward, _backward)


def sparse_product(
    layout: Layout,
    values: Float[Array, " entries"],
    x: Float[Array, "columns width"],
    kernel: Kernel = "auto",
) -> Float[Array, "rows width"]:
    """`A @ x` for the matrix with `values` at `layout`. Its gradient is a product with the transpose."""
    return _by_segments(layout.pattern, values, x) if kernel == "segment" else _product(layout, values, x)


@jax.custom_vjp
def _segment_product(pattern: Pattern, values: Array, x: Array) -> Array:
    return _by_platform(pattern, values, x)


def _segment_backward(saved: tuple[Pattern, Array, Array], cotangent: Array) -> tuple[None, Array, Array]:
    pattern, values, x = saved
    spread = cotangent.at[pattern.rows].get(mode="promise_in_bounds")
    return None, jnp.sum(spread * x, axis=1), values[:, None] * spread


_segment_product.defvjp(lambda *saved: (_segment_product(*saved), saved), _segment_backward)


def segment_product(
    pattern: Pattern,
    values: Float[Array, " columns"],
    x: Float[Array, "columns width"],
    kernel: Kernel = "auto",
) -> Float[Array, "rows width"]:
    """`A @ x` where entry `i` lies in column `i`, as in pooling. Its gradient is a gather, which fuses."""
    return _by_segments(pattern, values, x) if kernel == "segment" else _segment_product(pattern, values, x)


@jax.custom_vjp
def gather_rows(readers: Pattern, used: Array, x: Array, rows: Array) -> Array:
    """`x[rows]`, where `readers` lists who reads each row of `x`. Only its `used` entries pass a gradient back."""
    return x.at[rows].get(mode="promise_in_bounds")


gather_rows.defvjp(
    lambda readers, used, x, rows: (gather_rows(readers, used, x, rows), (readers, used)),
    lambda saved, cotangent: (
        None,
        None,
        _by_platform(saved[0], saved[1].astype(cotangent.dtype), cotangent),
        None,
    ),
)
