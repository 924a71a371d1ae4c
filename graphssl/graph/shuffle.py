"""Random orders of a batch's nodes. They do not depend on the amount of padding."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from graphssl.graph.shards import per_shard


def random_order(key: PRNGKeyArray, mask: Bool[Array, " rows"]) -> Int[Array, " rows"]:
    """Return the rows in `mask` in random order, then the others as they stand."""
    return jnp.argsort(jnp.where(mask, jax.random.bits(key, mask.shape, jnp.uint32) >> 1, jnp.uint32(2**31)))


def sample_rows(key: PRNGKeyArray, mask: Bool[Array, " rows"], count: int) -> Int[Array, " drawn"] | None:
    """Draw `count` rows of the whole batch, those in `mask` first. Return `None` if that is 0 or all of them."""
    count = per_shard(count)
    return random_order(key, mask)[:count] if 0 < count < len(mask) - 1 else None


@jax.custom_vjp
def _permute(x: Array, order: Array) -> Array:
    return x.at[order].get(mode="promise_in_bounds")


def _backward(order: Array, cotangent: Array) -> tuple[Array, None]:
    inverse = jnp.zeros_like(order).at[order].set(jnp.arange(len(order), dtype=order.dtype))
    return _permute(cotangent, inverse), None


# The gradient of a permutation is the inverse permutation, where autodiff would scatter and add.
_permute.defvjp(lambda x, order: (_permute(x, order), order), _backward)


def shuffle_rows(
    key: PRNGKeyArray, x: Float[Array, "nodes width"], mask: Bool[Array, " nodes"]
) -> Float[Array, "nodes width"]:
    """Permute the rows in `mask` among themselves. They must come first, as in a batch not yet augmented."""
    return _permute(x, random_order(key, mask))
