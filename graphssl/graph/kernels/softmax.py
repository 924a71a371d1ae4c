"""The softmax over each node's incoming edges, as attention needs it."""

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from graphssl.graph.batch import Graph
from graphssl.graph.kernels.backends import dispatch


def edge_softmax(
    graph: Graph, logits: Float[Array, "edges heads"], own: Float[Array, "receivers heads"]
) -> tuple[Float[Array, "edges heads"], Float[Array, "receivers heads"]]:
    """Normalise over each node's unmasked incoming edges, in proportion to their weights, and its `own` logit."""
    weights = jnp.where(graph.edges.mask, graph.edges.weight, 0)
    return dispatch("softmax", graph.receivers, logits + jnp.log(weights)[:, None], own)
