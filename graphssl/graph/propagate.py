"""Message passing along a batch's edges."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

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


def _weights(graph: Graph) -> Float[Array, " edges"]:
    return jnp.where(graph.edges.mask, graph.edges.weight, 0)


def degrees(graph: Graph) -> Float[Array, " nodes"]:
    """The total weight of each node's unmasked incoming edges."""
    return jax.ops.segment_sum(_weights(graph), graph.receivers, len(graph.nodes.mask))


def smooth(graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "nodes width"]:
    """`D_in^-1/2 (A + I) D_out^-1/2 x`, with the degrees of `A + I`."""
    incoming = outgoing = jax.lax.rsqrt(degrees(graph) + 1)
    if graph.edges.forward is not None:
        outgoing = jax.lax.rsqrt(jax.ops.segment_sum(_weights(graph), graph.senders, len(x)) + 1)
    weight = graph.edges.weight * outgoing[graph.senders] * incoming[graph.receivers]
    return propagate(graph, x, weight) + (incoming * outgoing)[:, None] * x


def shares_by_type(graph: Graph, types: Int[Array, " edges"], count: int) -> Float[Array, " edges"]:
    """Each edge's share of the weight that its receiver gets from edges of its type."""
    weight = _weights(graph)
    total = jnp.zeros((len(graph.nodes.mask), count)).at[graph.receivers, types].add(weight)[graph.receivers, types]
    return weight / jnp.where(total > 0, total, 1)


def mean_neighbours(graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "nodes width"]:
    """The weighted mean of each node's neighbours, and zero where there is none."""
    return propagate(graph, x, shares_by_type(graph, jnp.zeros_like(graph.senders), 1))


def max_neighbours(graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "nodes width"]:
    """The maximum of zero and each node's neighbours."""
    return jnp.zeros_like(x).at[graph.receivers].max(jnp.where(graph.edges.mask[:, None], x[graph.senders], 0))


def sum_messages(graph: Graph, messages: Float[Array, "edges width"]) -> Float[Array, "nodes width"]:
    """Each node's weighted sum of the messages on its unmasked incoming edges."""
    return jax.ops.segment_sum(_weights(graph)[:, None] * messages, graph.receivers, len(graph.nodes.mask))


def edge_softmax(
    graph: Graph, logits: Float[Array, "edges heads"], own: Float[Array, "nodes heads"]
) -> tuple[Float[Array, "edges heads"], Float[Array, "nodes heads"]]:
    """A softmax over each node's unmasked incoming edges, in proportion to their weights, and its `own` logit."""
    logits = logits + jnp.log(_weights(graph))[:, None]
    highest = jax.lax.stop_gradient(own).at[graph.receivers].max(jax.lax.stop_gradient(logits))
    edges, own = jnp.exp(logits - highest[graph.receivers]), jnp.exp(own - highest)
    total = own.at[graph.receivers].add(edges)
    return edges / total[graph.receivers], own / total
