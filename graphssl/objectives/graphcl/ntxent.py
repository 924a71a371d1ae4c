"""The symmetric NT-Xent loss (Chen et al. 2020), masked, in memory linear in the number of rows.

For the rows z of both views, where i' is row i in the other view:

    loss = mean over i of [ log sum over j != i of exp(z_i . z_j / t)  -  z_i . z_i' / t ]
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Shaped

from graphssl.graph.shards import all_rows
from graphssl.training.objective import Scalar

BLOCK_ROWS = 512


def nt_xent(
    a: Float[Array, "rows width"],
    b: Float[Array, "rows width"],
    weights: Shaped[Array, " rows"],
    temperature: float,
) -> Scalar:
    """Return the loss between two views' unit rows, over the whole batch. A row of weight 0 takes no part."""
    a, b, weights = map(all_rows, (a, b, weights))
    both = jnp.concatenate([weights, weights]).astype(a.dtype)
    z = jnp.where(both[:, None] > 0, jnp.concatenate([a, b]), 0) * temperature**-0.5
    positives = 2 * jnp.sum(z[: len(a)] * z[len(a) :] * both[: len(a), None])
    return (_sum_of_log_partitions(z, both) - positives) / jnp.maximum(both.sum(), 1)


def _value_and_gradient(
    z: Float[Array, "rows width"], mask: Float[Array, " rows"]
) -> tuple[Scalar, Float[Array, "rows width"]]:
    """Compute the sum of log partitions and its gradient in one pass.

    No block of similarities is kept or computed twice.
    """
    rows = len(z)
    blocks = -(-rows // BLOCK_ROWS)
    size = -(-rows // blocks)
    z, mask = jnp.pad(z, ((0, blocks * size - rows), (0, 0))), jnp.pad(mask, (0, blocks * size - rows))
    numbers = jnp.arange(len(z))

    def block(as_negative: Array, anchors: tuple[Array, Array, Array]) -> tuple[Array, Any]:
        anchor, number, real = anchors
        logits = jnp.where((mask[None] > 0) & (number[:, None] != numbers[None]), anchor @ z.T, -1e30)
        highest = logits.max(axis=1)
        weights = jnp.exp(logits - highest[:, None])
        total = weights.sum(axis=1)
        share = (real / total)[:, None]  # It makes `weights` a softmax, on the narrow side of each product.
        value = jnp.sum(jnp.where(real > 0, real * (highest + jnp.log(total)), 0))
        return as_negative + (anchor * share).T @ weights, (value, weights @ z * share)

    by_block = (z.reshape(blocks, size, -1), numbers.reshape(blocks, size), mask.reshape(blocks, size))
    as_negative, (values, as_anchor) = jax.lax.scan(block, jnp.zeros_like(z.T), by_block)
    return values.sum(), (as_negative.T + as_anchor.reshape(z.shape))[:rows]


@jax.custom_vjp
def _sum_of_log_partitions(z: Array, mask: Array) -> Array:
    return _value_and_gradient(z, mask)[0]


_sum_of_log_partitions.defvjp(_value_and_gradient, lambda gradient, cotangent: (cotangent * gradient, None))
