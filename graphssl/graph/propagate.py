"""Message passing along a batch's edges."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from graphssl.graph.batch import Graph
from graphssl.graph.sparse import Kernel, Layout, Pattern, sparse_product


def propagate(
    graph: Graph,
    x: Float[Array, "nodes width"],
    weight: Float[Array, " edges"] | None = None,
    kernel: Kernel = "auto",
) -> Float[Array, "nodes width"]:
    """Each node's sum of `weight * x[sender]` over its unmasked incoming edges.

    `weight` defaults to the edges' own. It need not be the same in both directions.
    """
    edges = graph.edges
    weight = jnp.where(edges.mask, edges.weight if weight is None else weight, 0)
    tail = len(weight) - edges.spare
    # Every edge has its reverse, so the transpose has the same pattern.
    pattern = Pattern(graph.receivers[:tail], graph.senders[:tail], edges.row_starts)
    total = sparse_product(Layout(pattern, pattern, edges.reverse[:tail]), weight[:tail], x, kernel)
    if edges.spare:
        total = total.at[graph.receivers[tail:]].add(weight[tail:, None] * x[graph.senders[tail:]])
    return total


def degrees(graph: Graph) -> Float[Array, " nodes"]:
    """The total weight of each node's unmasked edges."""
    weight = jnp.where(graph.edges.mask, graph.edges.weight, 0)
    return jax.ops.segment_sum(weight, graph.receivers, len(graph.nodes.mask))


def smooth(graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "nodes width"]:
    """`D^-1/2 (A + I) D^-1/2 x`, where `D` holds the degrees of `A + I`."""
    scale = jax.lax.rsqrt(degrees(graph) + 1)
    weight = graph.edges.weight * scale[graph.senders] * scale[graph.receivers]
    return propagate(graph, x, weight) + scale[:, None] ** 2 * x
