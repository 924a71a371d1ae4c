"""Operations on dense rows, in the forms that XLA runs fastest on a CPU."""

from functools import reduce

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

_FOLD = 8
# Sums with this precision stay exact when the setting `precision` is lower.
EXACT = jax.lax.Precision.HIGHEST


def column_sums(x: Float[Array, "rows width"]) -> Float[Array, " width"]:
    """Sum each column by a matrix-vector product, which a CPU runs faster than XLA's own reduction."""
    return jnp.matmul(jnp.ones(len(x), x.dtype), x, precision=EXACT)


def column_dots(a: Float[Array, "rows width"], b: Float[Array, "rows width"]) -> Float[Array, " width"]:
    """Return the column sums of `a * b`, of which an eighth is stored."""
    size = len(a) // _FOLD
    parts = [slice(part * size, (part + 1) * size) for part in range(_FOLD)]
    folded = reduce(jnp.add, (a[part] * b[part] for part in parts))
    return column_sums(folded) + jnp.sum(a[_FOLD * size :] * b[_FOLD * size :], axis=0)


@jax.custom_vjp
def add_row(x: Array, row: Array) -> Array:
    """Return `x` with `row` added to each of its rows."""
    return x + row[None]


add_row.defvjp(lambda x, row: (add_row(x, row), None), lambda _, cotangent: (cotangent, column_sums(cotangent)))


@jax.custom_vjp
def move_rows(x: Array, source: Array, target: Array) -> Array:
    """Return `x[source]`, with zeros for -1.

    `target` is the inverse map, so the gradient is a gather and no scatter.
    """
    return jnp.where(source[:, None] >= 0, x.at[jnp.maximum(source, 0)].get(mode="promise_in_bounds"), 0)


move_rows.defvjp(
    lambda x, source, target: (move_rows(x, source, target), (target, source)),
    lambda maps, cotangent: (move_rows(cotangent, *maps), None, None),
)


def unit_rows(x: Float[Array, "rows width"]) -> Float[Array, "rows width"]:
    """Scale each row to length 1. A zero row stays zero and has a finite gradient."""
    return x * jax.lax.rsqrt(jnp.sum(x * x, axis=1, keepdims=True) + 1e-12)
