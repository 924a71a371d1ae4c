"""Leaving masked rows out of the arithmetic, in shapes that are still fixed."""

from dataclasses import replace

import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int

from graphssl.graph.batch import Graph
from graphssl.graph.dense import move_rows
from graphssl.graph.edit import keep_nodes
from graphssl.graph.kernels.pool import count_nodes


def compaction_maps(keep: Bool[Array, " rows"], size: int) -> tuple[Int[Array, " size"], Int[Array, " rows"]]:
    """Return the maps with which `move_rows` brings the first `size` rows in `keep` to the front."""
    rank = jnp.cumsum(keep, dtype=jnp.int32) - 1
    target = jnp.where(keep & (rank < size), rank, -1)
    rows = jnp.arange(len(keep), dtype=jnp.int32)
    return jnp.full(size, -1, jnp.int32).at[target].set(rows, mode="drop", wrap_negative_indices=False), target


def compact(graph: Graph, x: Float[Array, "nodes width"]) -> tuple[Graph, Float[Array, "fewer width"]]:
    """Shrink a batch of whole graphs, and `x`, to its first `edges.most_nodes` unmasked nodes.

    The smaller batch has no features.


    A masked node's slots, all masked, go to the last node before it that stays. So they remain in the order of
    their receivers, and each still has its reverse.
    """
    nodes, edges, size = graph.nodes, graph.edges, graph.edges.most_nodes + 1
    rank = jnp.cumsum(nodes.mask, dtype=jnp.int32) - 1
    graph = keep_nodes(graph, rank < size - 1)
    source, target = compaction_maps(graph.nodes.mask, size)
    merged, counts = jnp.clip(rank, 0, size - 1), count_nodes(graph, graph.nodes.mask)
    starts = edges.row_starts[jnp.append(source, -1)].at[0].set(0)
    return graph._replace(
        nodes=nodes._replace(
            features=None,
            mask=source >= 0,
            graph=nodes.graph[source],
            rows=None if nodes.rows is None else nodes.rows[source],
        ),
        edges=replace(graph.edges, row_starts=starts, most_nodes=0),
        senders=merged[graph.senders],
        receivers=merged[graph.receivers],
        n_node=counts.at[nodes.graph[-1]].add(size - counts.sum()),
    ), move_rows(x, source, target)
