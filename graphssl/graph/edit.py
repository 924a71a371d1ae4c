"""Changes to a batch that keep its conventions: removing nodes and edges, and adding edges to the tail."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Int

from graphssl.graph.batch import Graph


def keep_nodes(graph: Graph, keep: Bool[Array, " nodes"]) -> Graph:
    """Mask the other nodes and their edges."""
    mask = graph.nodes.mask & keep
    edges = replace(graph.edges, mask=graph.edges.mask & mask[graph.senders] & mask[graph.receivers])
    return graph._replace(nodes=graph.nodes._replace(mask=mask), edges=edges)


def keep_edges(graph: Graph, keep: Bool[Array, " edges"]) -> Graph:
    """Mask the other edges. Both directions follow the choice for the one in the earlier slot."""
    first = jnp.minimum(jnp.arange(len(keep)), graph.edges.reverse)
    return graph._replace(edges=replace(graph.edges, mask=graph.edges.mask & keep[first]))


def reserve_edges(graph: Graph, pairs: int) -> Graph:
    """Give a batch without a tail one of masked slots for `pairs` undirected edges, of weight 1."""
    edges, slots = graph.edges, 2 * pairs
    if not pairs:
        return graph
    assert not edges.spare, "a batch has one tail"
    padding_node = len(graph.nodes.mask) - 1
    return graph._replace(
        senders=jnp.pad(graph.senders, (0, slots), constant_values=padding_node),
        receivers=jnp.pad(graph.receivers, (0, slots), constant_values=padding_node),
        n_edge=graph.n_edge.at[graph.nodes.graph[padding_node]].add(slots),
        edges=replace(
            edges,
            weight=jnp.pad(edges.weight, (0, slots), constant_values=1),
            mask=jnp.pad(edges.mask, (0, slots)),
            reverse=jnp.concatenate([edges.reverse, len(edges.mask) + (jnp.arange(slots, dtype=jnp.int32) ^ 1)]),
            spare=slots,
        ),
    )


def fill_tail(graph: Graph, ends: Int[Array, "pairs 2"], valid: Bool[Array, " pairs"]) -> Graph:
    """Put the valid pairs, in both directions, in the place of whatever the tail held."""
    tail = len(graph.senders) - graph.edges.spare
    ends = jnp.where(valid[:, None], ends, len(graph.nodes.mask) - 1)
    return graph._replace(
        senders=graph.senders.at[tail:].set(ends.ravel()),
        receivers=graph.receivers.at[tail:].set(ends[:, ::-1].ravel()),
        edges=replace(graph.edges, mask=graph.edges.mask.at[tail:].set(jnp.repeat(valid, 2))),
    )


def has_edge(graph: Graph, senders: Int[Array, "*pairs"], receivers: Int[Array, "*pairs"]) -> Bool[Array, "*pairs"]:
    """Whether the data has these edges, masked or not: a binary search among each receiver's senders."""
    start, end = graph.edges.row_starts[receivers], graph.edges.row_starts[receivers + 1]

    def halve(bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = bounds
        middle = low + (high - low) // 2
        above = (low < high) & (graph.senders[middle] < senders)
        return jnp.where(above, middle + 1, low), jnp.where(above, high, middle)

    slot, _ = jax.lax.while_loop(lambda bounds: jnp.any(bounds[0] < bounds[1]), halve, (start, end))
    return (slot < end) & (graph.senders[slot] == senders)
