"""Changes to a batch that keep its conventions: removing nodes and edges, and adding edges to the tail."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int, PRNGKeyArray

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


def edge_uniform(key: PRNGKeyArray, graph: Graph, count: int) -> Float[Array, "edges count"]:
    """Return uniform draws for each slot.

    The tail's place depends on the padding, so its draws have their own key.
    """
    spare = graph.edges.spare
    draws = jax.random.uniform(key, (len(graph.senders) - spare, count))
    return jnp.vstack([draws, jax.random.uniform(jax.random.fold_in(key, 1), (spare, count))]) if spare else draws


def drop_edges(key: PRNGKeyArray, graph: Graph, rate: float) -> Graph:
    """Drop each edge, in both its slots, with probability `rate`."""
    return keep_edges(graph, edge_uniform(key, graph, 1)[:, 0] >= rate)


def reserve_edges(graph: Graph, pairs: int) -> Graph:
    """Give a batch without a tail one of masked slots for `pairs` edges: weight 1, zero features, no type."""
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
            features=None if edges.features is None else jnp.pad(edges.features, ((0, slots), (0, 0))),
            types=None if edges.types is None else jnp.pad(edges.types, (0, slots), constant_values=-1),
            forward=None if edges.forward is None else jnp.append(edges.forward, jnp.arange(slots) % 2 == 0),
            spare=slots,
        ),
    )


def fill_tail(graph: Graph, ends: Int[Array, "pairs 2"], valid: Bool[Array, " pairs"]) -> Graph:
    """Put the valid pairs in the place of whatever the tail held. A directed one points to its second node."""
    tail = len(graph.senders) - graph.edges.spare
    ends = jnp.where(valid[:, None], ends, len(graph.nodes.mask) - 1)
    return graph._replace(
        senders=graph.senders.at[tail:].set(ends.ravel()),
        receivers=graph.receivers.at[tail:].set(ends[:, ::-1].ravel()),
        edges=replace(graph.edges, mask=graph.edges.mask.at[tail:].set(jnp.repeat(valid, 2))),
    )


def has_edge(graph: Graph, senders: Int[Array, "*pairs"], receivers: Int[Array, "*pairs"]) -> Bool[Array, "*pairs"]:
    """Return whether the data joins these pairs, in either direction and masked or not."""
    return has_entry(graph.edges.row_starts, graph.senders, receivers, senders)


def has_entry(
    row_starts: Int[Array, " starts"],
    columns: Int[Array, " entries"],
    rows: Int[Array, "*pairs"],
    wanted: Int[Array, "*pairs"],
) -> Bool[Array, "*pairs"]:
    """Return whether a CSR matrix with sorted columns has an entry at each of `rows` and `wanted`."""
    place = search_rows(row_starts, columns, rows, wanted)
    return (place < row_starts[rows + 1]) & (columns[place] == wanted)


def first_slot(
    graph: Graph, senders: Int[Array, "*pairs"], receivers: Int[Array, "*pairs"]
) -> Int[Array, "*pairs"]:
    """Return where the slots of each pair begin, or would."""
    return search_rows(graph.edges.row_starts, graph.senders, receivers, senders)


def search_rows(
    row_starts: Int[Array, " starts"],
    columns: Int[Array, " entries"],
    rows: Int[Array, "*pairs"],
    wanted: Int[Array, "*pairs"],
) -> Int[Array, "*pairs"]:
    """Return where each of `wanted` is, or would be, among the sorted columns of its row."""
    start, end = row_starts[rows], row_starts[rows + 1]

    def halve(bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = bounds
        middle = low + (high - low) // 2
        above = (low < high) & (columns[middle] < wanted)
        return jnp.where(above, middle + 1, low), jnp.where(above, high, middle)

    return jax.lax.while_loop(lambda bounds: jnp.any(bounds[0] < bounds[1]), halve, (start, end))[0]
