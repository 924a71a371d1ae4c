"""The product of a sparse and a dense matrix, which message passing, pooling and sparse inputs all use."""

from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array
from jax.experimental.sparse import BCSR
from jaxtyping import Float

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
    """A pattern and its transpose, whose entry `i` holds the value at `order[i]`."""

    pattern: Pattern
    transposed: Pattern
    order: Any  # int32 [entries]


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
    # The compiler removes this edges-by-width product unless the values are trained.
    of_values = jnp.sum(cotangent[layout.pattern.rows] * x[layout.pattern.columns], axis=1)
    return None, of_values, _by_platform(layout.transposed, values[layout.order], cotangent)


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
