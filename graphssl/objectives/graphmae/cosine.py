"""The cosine between decoded and true features, for sparse features without making either side dense."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from graphssl.graph.dense import unit_rows
from graphssl.graph.features import Features, SparseFeatures, matmul, squared_lengths
from graphssl.nn.linear import Linear


@jax.custom_vjp
def _squared_outputs(hidden: Array, matrix: Array) -> Array:
    """Return the squared lengths of the rows of `hidden @ matrix`. Symmetry halves the products in the gradient."""
    return _squared_outputs_forward(hidden, matrix)[0]


def _squared_outputs_forward(hidden: Array, matrix: Array) -> tuple[Array, tuple[Array, ...]]:
    mapped = hidden @ (matrix @ matrix.T)
    return jnp.sum(mapped * hidden, axis=1), (hidden, matrix, mapped)


def _squared_outputs_backward(saved: tuple[Array, ...], cotangent: Array) -> tuple[Array, Array]:
    (hidden, matrix, mapped), weight = saved, 2 * cotangent[:, None]
    return weight * mapped, (weight * hidden).T @ hidden @ matrix


_squared_outputs.defvjp(_squared_outputs_forward, _squared_outputs_backward)


def reconstruction_cosines(
    output: Linear, hidden: Float[Array, "rows width"], x: Features, rows: Int[Array, " rows"]
) -> Float[Array, " rows"]:
    """Return the cosines between `output(hidden)` and the leading columns of `x[rows]`.

    Sparse rows need neither side dense.
    """
    columns = len(output.bias[...])
    if not isinstance(x, SparseFeatures):
        return jnp.sum(unit_rows(output(hidden)) * unit_rows(x[rows, :columns]), axis=1)
    hidden = jnp.pad(hidden, ((0, 0), (0, 1)), constant_values=1)
    matrix = jnp.vstack([output.weight[...], output.bias[...]])
    products = jnp.sum(hidden * matmul(x, jnp.pad(matrix.T, ((0, x.shape[1] - columns), (0, 0))))[rows], axis=1)
    rebuilt = jnp.maximum(_squared_outputs(hidden, matrix), 0)
    return products * jax.lax.rsqrt(rebuilt + 1e-12) * jax.lax.rsqrt(squared_lengths(x, columns)[rows] + 1e-12)
