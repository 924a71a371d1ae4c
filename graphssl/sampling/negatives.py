"""Negative sampling inside a compiled step. `graphssl.data.splits.negative_sampler` is its counterpart in NumPy."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Int

from graphssl.graph.edit import has_entry

TRIES = 4


def sample_negatives(
    anchors: Int[Array, " pairs"],
    propose: Callable[[Int[Array, "pairs tries"]], Int[Array, "pairs tries"]],
    avoid: tuple[Int[Array, " starts"], Int[Array, " links"]],
) -> tuple[Int[Array, " pairs"], Bool[Array, " pairs"]]:
    """Return another node for each anchor, and whether one of a few tries found one that it is not linked to.

    Args:
        anchors: The first node of each pair.
        propose: Draws a candidate for each of the anchors that it is given.
        avoid: The links to avoid, as the row starts and the sorted columns of a CSR matrix. In training they must
            not include held-out links: avoiding those would tell training which they are.
    """
    anchors = jnp.repeat(anchors[:, None], TRIES, axis=1)
    drawn = propose(anchors)
    is_free = (drawn != anchors) & ~has_entry(*avoid, anchors, drawn)
    return drawn[jnp.arange(len(drawn)), jnp.argmax(is_free, axis=1)], is_free.any(axis=1)
