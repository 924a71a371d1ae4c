"""Random nodes, walks and neighbourhoods of a batch that is not yet augmented.

Hops ignore weights, types and directions.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int, PRNGKeyArray

from graphssl.graph.batch import Graph
from graphssl.graph.hops import scored
from graphssl.graph.propagate import propagate
from graphssl.graph.shards import per_shard


def _below(key: PRNGKeyArray, bound: Int[Array, "*draws"]) -> Int[Array, "*draws"]:
    """Draw a uniform integer below each bound, and 0 for a bound of 0."""
    return (jax.random.bits(key, bound.shape, jnp.uint32) >> 1).astype(jnp.int32) % jnp.maximum(bound, 1)


def random_nodes(key: PRNGKeyArray, graph: Graph, owner: Int[Array, "*draws"]) -> Int[Array, "*draws"]:
    """Draw a uniform node of each of the graphs in `owner`."""
    first = jnp.cumsum(graph.n_node) - graph.n_node
    return jnp.minimum(first[owner] + _below(key, graph.n_node[owner]), len(graph.nodes.mask) - 1)


def nodes_by_degree(key: PRNGKeyArray, graph: Graph, count: int) -> Int[Array, " draws"]:
    """Draw `count` targets of the whole batch by degree^0.75. Without edges, they are the last padding node."""
    real = scored(graph) > 0
    degrees = jnp.diff(graph.edges.row_starts) if graph.nodes.degrees is None else graph.nodes.degrees.sum(axis=1)
    total = jnp.cumsum(real * degrees[: len(real)] ** 0.75)
    drawn = jnp.searchsorted(total, jax.random.uniform(key, (per_shard(count),)) * total[-1], side="right")
    return jnp.minimum(drawn, len(total) - 1)


def random_walks(key: PRNGKeyArray, graph: Graph, steps: int) -> Int[Array, "steps nodes"]:
    """Return where a uniform walk from each node is after each step. One from an isolated node stays there."""
    starts = graph.edges.row_starts

    def step(node: Array, key: PRNGKeyArray) -> tuple[Array, Array]:
        degree = starts[node + 1] - starts[node]
        node = jnp.where(degree > 0, graph.senders[starts[node] + _below(key, degree)], node)
        return node, node

    return jax.lax.scan(step, jnp.arange(len(starts) - 1, dtype=jnp.int32), jax.random.split(key, steps))[1]


def hop_distances(graph: Graph, sources: Float[Array, "nodes sets"], hops: int) -> Float[Array, "nodes sets"]:
    """Return each node's distance, up to `hops + 1`, from each set of nodes that `sources` marks with 1."""
    ones = jnp.ones(len(graph.senders))

    def grow(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        reached = jnp.minimum(state[0] + propagate(graph, state[0], ones), 1)
        return reached, state[1] + 1 - reached

    return jax.lax.fori_loop(0, hops, grow, (sources, 1 - sources))[1]
