"""Operations on dense rows."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float


def column_sums(x: Float[Array, "rows width"]) -> Float[Array, " width"]:
    """As a matrix-vector product, which a CPU runs faster than XLA's own reduction."""
    return jnp.ones(len(x), x.dtype) @ x


@jax.custom_vjp
def add_row(x: Array, row: Array) -> Array:
    """`x` with `row` added to each of its rows."""
    return x + row[None]


add_row.defvjp(lambda x, row: (add_row(x, row), None), lambda _, cotangent: (cotangent, column_sums(cotangent)))


def unit_rows(x: Float[Array, "rows width"]) -> Float[Array, "rows width"]:
    """Rows of length 1. A zero row stays zero and has a finite gradient."""
    return x * jax.lax.rsqrt(jnp.sum(x * x, axis=1, keepdims=True) + 1e-12)
