"""The product of a sparse and a dense matrix (SpMM), which message passing, pooling and sparse inputs all use."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from graphssl.graph.kernels.backends import Pattern, dispatch
from graphssl.graph.kernels.sddmm import sddmm


class Layout(NamedTuple):
    """A pattern and its transpose, whose entry `i` holds the value at `order[i]`.

    With `blocks`, it is the transposes of blocks of rows, one below another. Each then reads rows that fit a cache.
    """

    pattern: Pattern
    transposed: Pattern
    order: Any  # int32 [entries]
    blocks: Any = None  # int32 [blocks], the first row of each


def spmm(
    layout: Layout, values: Float[Array, " entries"], x: Float[Array, "columns width"]
) -> Float[Array, "rows width"]:
    """Return `A @ x` for the matrix with `values` at `layout`. Its gradient is a product with the transpose."""
    return _spmm(layout, values, x)


@jax.custom_vjp
def _spmm(layout: Layout, values: Array, x: Array) -> Array:
    return dispatch("spmm", layout.pattern, values, x)


def _spmm_backward(saved: tuple[Layout, Array, Array], cotangent: Array) -> tuple[None, Array, Array]:
    layout, values, x = saved
    of_x = dispatch("spmm", layout.transposed, values[layout.order], cotangent)
    of_x = of_x if layout.blocks is None else of_x.reshape(-1, *x.shape).sum(axis=0)
    # The compiler removes the values' gradient unless they are trained.
    return None, sddmm(cotangent, x, layout.pattern.rows, layout.pattern.columns), of_x


_spmm.defvjp(lambda *saved: (_spmm(*saved), saved), _spmm_backward)


def segment_spmm(
    pattern: Pattern, values: Float[Array, " columns"], x: Float[Array, "columns width"]
) -> Float[Array, "rows width"]:
    """Return `A @ x` where entry `i` lies in column `i`, as in pooling. Its gradient is a gather, which fuses."""
    return _segment_spmm(pattern, values, x)


@jax.custom_vjp
def _segment_spmm(pattern: Pattern, values: Array, x: Array) -> Array:
    return dispatch("spmm", pattern, values, x)


def _segment_backward(saved: tuple[Pattern, Array, Array], cotangent: Array) -> tuple[None, Array, Array]:
    pattern, values, x = saved
    spread = cotangent.at[pattern.rows].get(mode="promise_in_bounds")
    return None, jnp.sum(spread * x, axis=1), values[:, None] * spread


_segment_spmm.defvjp(lambda *saved: (_segment_spmm(*saved), saved), _segment_backward)


@jax.custom_vjp
def gather_rows(readers: Pattern, used: Array, x: Array, rows: Array) -> Array:
    """Return `x[rows]`. `readers` lists who reads each row of `x`, and only its `used` entries get a gradient."""
    return x.at[rows].get(mode="promise_in_bounds")


def _gather_backward(saved: tuple[Pattern, Array], cotangent: Array) -> tuple[None, None, Array, None]:
    readers, used = saved
    return None, None, dispatch("spmm", readers, used.astype(cotangent.dtype), cotangent), None


gather_rows.defvjp(
    lambda readers, used, x, rows: (gather_rows(readers, used, x, rows), (readers, used)), _gather_backward
)
