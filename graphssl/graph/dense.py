"""Operations on dense rows, in the forms that XLA runs fastest on a CPU."""

from functools import reduce

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

_FOLD = 8
# For sums that a lower `--precision` must leave alone.
EXACT = jax.lax.Precision.HIGHEST


def column_sums(x: Float[Array, "rows width"]) -> Float[Array, " width"]:
    """As a matrix-vector product, which a CPU runs faster than XLA's own reduction."""
    return jnp.matmul(jnp.ones(len(x), x.dtype), x, precision=EXACT)


def column_dots(a: Float[Array, "rows width"], b: Float[Array, "rows width"]) -> Float[Array, " width"]:
    """The column sums of `a * b`, of which an eighth is stored."""
    size = len(a) // _FOLD
    parts = [slice(part * size, (part + 1) * size) for part in range(_FOLD)]
    folded = reduce(jnp.add, (a[part] * b[part] for part in parts))
    return column_sums(folded) + jnp.sum(a[_FOLD * size :] * b[_FOLD * size :], axis=0)


def row_dots(
    a: Float[Array, "rows width"],
    b: Float[Array, "columns width"],
    rows: Int[Array, " pairs"],
    columns: Int[Array, " pairs"],
) -> Float[Array, " pairs"]:
    """Those entries of `a @ b.T`. Rows wider than 32 need no array of pairs by width.

    XLA computes a sum of up to 32 terms together with those terms. For a longer one it stores them all first.
    """
    lanes = 32 * -(-a.shape[1] // 1024) if a.shape[1] > 32 else a.shape[1]
    a, b = (jnp.pad(x, ((0, 0), (0, -x.shape[1] % lanes))).reshape(len(x), -1, lanes) for x in (a, b))
    return jnp.matmul((a[rows] * b[columns]).sum(axis=1), jnp.ones(lanes, a.dtype), precision=EXACT)


@jax.custom_vjp
def add_row(x: Array, row: Array) -> Array:
    """`x` with `row` added to each of its rows."""
    return x + row[None]


add_row.defvjp(lambda x, row: (add_row(x, row), None), lambda _, cotangent: (cotangent, column_sums(cotangent)))


@jax.custom_vjp
def move_rows(x: Array, source: Array, target: Array) -> Array:
    """`x[source]`, with zeros for -1. `target` is the inverse map, so the gradient is a gather and no scatter."""
    return jnp.where(source[:, None] >= 0, x.at[jnp.maximum(source, 0)].get(mode="promise_in_bounds"), 0)


move_rows.defvjp(
    lambda x, source, target: (move_rows(x, source, target), (target, source)),
    lambda maps, cotangent: (move_rows(cotangent, *maps), None, None),
)


def unit_rows(x: Float[Array, "rows width"]) -> Float[Array, "rows width"]:
    """Rows of length 1. A zero row stays zero and has a finite gradient."""
    return x * jax.lax.rsqrt(jnp.sum(x * x, axis=1, keepdims=True) + 1e-12)
