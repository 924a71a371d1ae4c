"""Batches that grow outwards from their targets, of which each round of messages needs one hop less.

Nodes are ordered by their distance from the targets, and slots by receiver, so what a round needs is a prefix of
both. Any other batch is all targets, and these functions leave it as it is.
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from graphssl.graph.batch import Graph


def own_rows(graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "receivers width"]:
    """Return the rows of the nodes that receive messages."""
    return x[: len(graph.edges.row_starts) - 1]


def scored(*views: Graph) -> Float[Array, " targets"]:
    """Return each output row's weight in a loss, which is 0 unless the row is a target in all these views."""
    nodes = [within_hops(view, 0).nodes for view in views]
    real = jnp.all(jnp.stack([each.mask for each in nodes]), axis=0)
    return real.astype(jnp.float32) if nodes[0].weight is None else jnp.where(real, nodes[0].weight, 0)


def within_hops(graph: Graph, hops: int) -> Graph:
    """Return the batch with only the nodes within `hops` of a target, for norms and pooling.

    Features and edges are as before.
    """
    if hops >= len(graph.edges.blocks):
        return graph
    last = graph.edges.blocks[hops]
    nodes = jax.tree.map(lambda array: array[: last.rows], graph.nodes._replace(features=None))
    is_near = jnp.arange(last.rows) < last.receivers
    return graph._replace(
        nodes=nodes._replace(mask=nodes.mask & is_near, graph=1 - is_near.astype(jnp.int32)),
        n_node=jnp.stack([last.receivers, last.rows - last.receivers]),
    )


def hop_block(graph: Graph, hops: int) -> Graph:
    """Return the part of the batch that carries messages from `hops` away from a target to one hop nearer."""
    edges = graph.edges
    if not edges.blocks:
        return graph
    this, near = edges.blocks[hops - 1], within_hops(graph, hops)
    slots, used, tail = len(this.order), this.transposed.row_starts[-1], len(edges.mask) - edges.spare

    def cut(array: Array) -> Array:
        return jnp.concatenate([array[:slots], array[tail:]])

    senders, receivers = cut(graph.senders), cut(graph.receivers)
    is_needed = (receivers < this.receivers) & (senders < near.n_node[0])
    return near._replace(
        senders=jnp.where(is_needed, senders, 0),
        receivers=jnp.where(is_needed, receivers, 0),
        edges=replace(
            edges,
            weight=jnp.where(is_needed, cut(edges.weight), 0),
            mask=cut(edges.mask) & is_needed,
            reverse=jnp.arange(len(senders), dtype=jnp.int32),
            row_starts=jnp.minimum(edges.row_starts[: this.rows + 1], used),
            blocks=edges.blocks[:hops],
            **{name: jax.tree.map(cut, getattr(edges, name)) for name in ("features", "types", "forward")},
        ),
    )
