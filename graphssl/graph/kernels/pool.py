"""Pooling, which reduces the nodes of each graph to one row."""

from typing import Literal, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int

from graphssl.graph.batch import Graph
from graphssl.graph.kernels.backends import Pattern
from graphssl.graph.kernels.spmm import segment_spmm

Readout: TypeAlias = Literal["sum", "mean", "max"]


def count_nodes(graph: Graph, mask: Bool[Array, " nodes"]) -> Int[Array, " graphs"]:
    """Return how many nodes of each graph are in `mask`."""
    return jax.ops.segment_sum(mask.astype(jnp.int32), graph.nodes.graph, len(graph.n_node))


def pool(graph: Graph, x: Float[Array, "nodes width"], readout: Readout) -> Float[Array, "graphs width"]:
    """Return the sum, mean or maximum over each graph's unmasked nodes, and zero where there is none."""
    mask, owner = graph.nodes.mask, graph.nodes.graph
    if readout == "max":
        highest = jax.ops.segment_max(jnp.where(mask[:, None], x, -jnp.inf), owner, len(graph.n_node))
        return jnp.where(count_nodes(graph, mask)[:, None] > 0, highest, 0)
    weight = mask.astype(x.dtype)
    if readout == "mean":
        weight /= jnp.maximum(count_nodes(graph, mask), 1)[owner]
    starts = jnp.cumulative_sum(graph.n_node, include_initial=True)
    pattern = Pattern(owner, jnp.arange(len(x), dtype=jnp.int32), starts)
    return segment_spmm(pattern, weight, x)
