"""Sums over all nodes as matrix-vector products, which a CPU runs faster than XLA's own reduction."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float


def column_sums(x: Float[Array, "rows width"]) -> Float[Array, " width"]:
    return jnp.ones(len(x), x.dtype) @ x


@jax.custom_vjp
def add_row(x: Array, row: Array) -> Array:
    """`x` with `row` added to each of its rows."""
    return x + row[None]


add_row.defvjp(lambda x, row: (add_row(x, row), None), lambda _, cotangent: (cotangent, column_sums(cotangent)))
