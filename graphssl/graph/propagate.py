"""Message passing along a batch's edges. All nodes receive, or in a `hops.hop_block` the first of them."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from graphssl.graph.batch import Graph
from graphssl.graph.hops import own_rows
from graphssl.graph.kernels.backends import Pattern
from graphssl.graph.kernels.spmm import Layout, gather_rows, segment_spmm, spmm


def propagate(
    graph: Graph,
    x: Float[Array, "nodes width"],
    weight: Float[Array, " edges"] | None = None,
) -> Float[Array, "receivers width"]:
    """Return each node's sum of `weight * x[sender]` over its unmasked incoming edges.

    `weight` defaults to the edges' own. It need not be the same in both directions.
    """
    edges = graph.edges
    weight = jnp.where(edges.mask, edges.weight if weight is None else weight, 0)
    tail = len(weight) - edges.spare
    pattern = Pattern(graph.receivers[:tail], graph.senders[:tail], edges.row_starts)
    if edges.blocks:
        layout = Layout(pattern, edges.blocks[-1].transposed, edges.blocks[-1].order)
    else:  # Every edge has its reverse, so the transpose has the same pattern.
        layout = Layout(pattern, pattern, edges.reverse[:tail])
    total = spmm(layout, weight[:tail], x)
    if edges.spare:
        total = total.at[graph.receivers[tail:]].add(weight[tail:, None] * x[graph.senders[tail:]])
    return total


def _weights(graph: Graph) -> Float[Array, " edges"]:
    return jnp.where(graph.edges.mask, graph.edges.weight, 0)


def degrees(graph: Graph) -> Float[Array, " nodes"]:
    """Return the total weight of each node's unmasked incoming edges.

    In a sample, it estimates the whole graph's.
    """
    return _degrees(graph, graph.receivers, graph.edges.way)


def _degrees(graph: Graph, ends: Int[Array, " edges"], way: int | None) -> Float[Array, " nodes"]:
    """Sum the weights at `ends`.

    In a sample, scale each node's whole degree by the share of its slots that is unmasked.
    """
    whole, nodes, live = graph.nodes.degrees, len(graph.nodes.mask), _weights(graph)
    if whole is None:
        return jax.ops.segment_sum(live, ends, nodes)
    tail = len(ends) - graph.edges.spare
    kept, drawn = (jax.ops.segment_sum(weight[:tail], ends[:tail], nodes) for weight in (live, graph.edges.weight))
    share = _ratio(kept, drawn, _ratio(kept.sum(), drawn.sum(), 1))
    return (share * (whole.sum(axis=1) if way is None else whole[:, way])).at[ends[tail:]].add(live[tail:])


def _ratio(part: Array, whole: Array, otherwise: Array | int) -> Array:
    return jnp.where(whole > 0, part / jnp.where(whole > 0, whole, 1), otherwise)


def gcn_propagate(graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "receivers width"]:
    """Return `D_in^-1/2 (A + I) D_out^-1/2 x`, with the degrees of `A + I`."""
    incoming = outgoing = jax.lax.rsqrt(degrees(graph) + 1)
    if (way := graph.edges.way) is not None:
        outgoing = jax.lax.rsqrt(_degrees(graph, graph.senders, 1 - way) + 1)
    weight = graph.edges.weight * outgoing[graph.senders] * incoming[graph.receivers]
    return propagate(graph, x, weight) + own_rows(graph, (incoming * outgoing)[:, None]) * own_rows(graph, x)


def shares_by_type(graph: Graph, types: Int[Array, " edges"], count: int) -> Float[Array, " edges"]:
    """Return each edge's share of the weight that its receiver gets from edges of its type."""
    weight = _weights(graph)
    total = jnp.zeros((len(graph.nodes.mask), count)).at[graph.receivers, types].add(weight)[graph.receivers, types]
    return weight / jnp.where(total > 0, total, 1)


def mean_neighbours(graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "receivers width"]:
    """Return the weighted mean of each node's neighbours, and zero where there is none."""
    return propagate(graph, x, _ratio(graph.edges.weight, degrees(graph)[graph.receivers], 0))


def max_neighbours(graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "receivers width"]:
    """Return the maximum of zero and each node's neighbours."""
    messages = jnp.where(graph.edges.mask[:, None], x[graph.senders], 0)
    return jnp.zeros_like(own_rows(graph, x)).at[graph.receivers].max(messages)


def sum_messages(graph: Graph, messages: Float[Array, "edges width"]) -> Float[Array, "receivers width"]:
    """Return each node's weighted sum of the messages on its unmasked incoming edges."""
    weight, tail = _weights(graph), len(messages) - graph.edges.spare
    total = segment_spmm(_by_receiver(graph), weight[:tail], messages[:tail])
    return (
        total.at[graph.receivers[tail:]].add(weight[tail:, None] * messages[tail:]) if graph.edges.spare else total
    )


def _by_receiver(graph: Graph) -> Pattern:
    tail = len(graph.senders) - graph.edges.spare
    return Pattern(graph.receivers[:tail], jnp.arange(tail, dtype=jnp.int32), graph.edges.row_starts)


def sender_rows(graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "edges width"]:
    """Return `x[graph.senders]`, for messages that count only on unmasked edges.

    Its gradient is a sparse product.
    """
    if graph.edges.blocks or graph.edges.spare:
        return x[graph.senders]
    outgoing = _by_receiver(graph)._replace(columns=graph.edges.reverse)
    return gather_rows(outgoing, graph.edges.mask[outgoing.columns], x, graph.senders)
