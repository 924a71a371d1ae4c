"""Edge perturbation: some edges go, and about as many new ones come."""

import math

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Int, PRNGKeyArray

from graphssl.graph.batch import Graph
from graphssl.graph.edit import drop_edges, fill_tail, has_edge
from graphssl.graph.kernels.pool import count_nodes

_TRIES = 3


def pairs_to_reserve(graph: Graph, rate: float) -> int:
    """Return a tail's size that `perturb_edges` cannot overflow: each graph rounds up by less than one."""
    return math.ceil(rate * len(graph.senders) / 2) + len(graph.n_node)


def perturb_edges(key: PRNGKeyArray, graph: Graph, rate: float) -> Graph:
    """Drop each edge with probability `rate`, and add `rate` times as many as each graph had.

    A new edge joins two different unmasked nodes of one graph that the data does not join. A pair gets a few
    tries at that, so a nearly complete graph gains fewer edges than it loses. The batch needs an empty tail
    of `pairs_to_reserve` pairs.
    """
    assert graph.edges.spare, "reserve_edges comes first"
    drop_key, round_key, pair_key = jax.random.split(key, 3)
    graphs, slots = len(graph.n_node), jnp.arange(graph.edges.spare // 2)
    directed = jax.ops.segment_sum(graph.edges.mask.astype(jnp.int32), graph.nodes.graph[graph.senders], graphs)
    wanted = jnp.ceil(rate * directed / 2 - jax.random.uniform(round_key, (graphs,))).astype(jnp.int32)
    last = jnp.cumsum(wanted)
    owner = jnp.minimum(jnp.searchsorted(last, slots, side="right"), graphs - 1)

    tries = _random_pairs(pair_key, graph, owner)
    new = ~has_edge(graph, tries[..., 0], tries[..., 1])
    ends = tries[slots, jnp.argmax(new, axis=1)]
    valid = (slots < last[-1]) & new.any(axis=1)
    valid = _without_repeats(ends, valid)
    if graph.edges.forward is not None:
        flip = jax.random.bernoulli(jax.random.fold_in(pair_key, 1), shape=(len(ends), 1))
        ends = jnp.where(flip, ends[:, ::-1], ends)
    return fill_tail(drop_edges(drop_key, graph, rate), ends, valid)


def _random_pairs(key: PRNGKeyArray, graph: Graph, owner: Int[Array, " pairs"]) -> Int[Array, "pairs tries 2"]:
    """Draw uniform pairs of different unmasked nodes of the graphs in `owner`, the lower number first."""
    mask = graph.nodes.mask
    counts = count_nodes(graph, mask)
    size, offset = counts[owner, None], (jnp.cumsum(counts) - counts)[owner, None]
    draws = (jax.random.bits(key, (len(owner), _TRIES, 2), jnp.uint32) >> 1).astype(jnp.int32)
    one = draws[..., 0] % jnp.maximum(size, 1)
    other = (one + 1 + draws[..., 1] % jnp.maximum(size - 1, 1)) % jnp.maximum(size, 1)
    ranks = jnp.stack([offset + jnp.minimum(one, other), offset + jnp.maximum(one, other)], axis=-1)
    return jnp.flatnonzero(mask, size=len(mask))[ranks]


def _without_repeats(ends: Int[Array, "pairs 2"], valid: Bool[Array, " pairs"]) -> Bool[Array, " pairs"]:
    ends = jnp.where(valid[:, None], ends, -1)
    order = jnp.lexsort(ends.T)
    repeat = jnp.all(ends[order[1:]] == ends[order[:-1]], axis=1)
    return valid & ~jnp.zeros_like(valid).at[order[1:]].set(repeat)
