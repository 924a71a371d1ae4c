"""Augmentations that remove nodes or features independently at random."""

import math

import jax
from jaxtyping import PRNGKeyArray

from graphssl.graph.batch import Graph, with_features
from graphssl.graph.edit import keep_nodes
from graphssl.graph.features import keep_columns, keep_rows


def drop_nodes(key: PRNGKeyArray, graph: Graph, rate: float) -> Graph:
    """Drop each node with probability `rate`. A graph that would lose all of them keeps one."""
    draw = jax.random.uniform(key, graph.nodes.mask.shape) * graph.nodes.mask
    highest = jax.ops.segment_max(draw, graph.nodes.graph, len(graph.n_node))
    return keep_nodes(graph, (draw >= rate) | (draw == highest[graph.nodes.graph]))


def most_kept(graph: Graph, rate: float) -> int:
    """Bound the nodes that `drop_nodes` leaves.

    Under one batch in a million has more, and then loses the excess.
    """
    nodes, graphs = len(graph.nodes.mask) - 1, len(graph.n_node)
    mean = (1 - rate) * nodes + rate * graphs
    return min(math.ceil(mean + 5 * math.sqrt(rate * (1 - rate) * nodes)) + 8, nodes)


def mask_dimensions(key: PRNGKeyArray, graph: Graph, rate: float) -> Graph:
    """Zero each feature dimension with probability `rate`, alike for all nodes of a graph."""
    features = graph.nodes.features
    keep = jax.random.uniform(key, (len(graph.n_node), features.shape[1])) >= rate
    return with_features(graph, keep_columns(features, keep, graph.nodes.graph))


def mask_nodes(key: PRNGKeyArray, graph: Graph, rate: float) -> Graph:
    """Zero all features of each node with probability `rate`."""
    keep = jax.random.uniform(key, graph.nodes.mask.shape) >= rate
    return with_features(graph, keep_rows(graph.nodes.features, keep))
