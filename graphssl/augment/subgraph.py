"""GraphCL's random-walk subgraph.

The paper starts at a random node and keeps adding a uniformly drawn neighbour of the nodes it has, which takes
a step for each node. The same order arises, in distribution, if every node waits an exponential time after
its first neighbour has joined, since such waits have no memory. Those joining times are shortest paths, which
take only as many parallel steps as the longest of them has hops.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Int, PRNGKeyArray

from graphssl.graph.batch import Graph
from graphssl.graph.edit import keep_nodes
from graphssl.graph.kernels.pool import count_nodes

# Times are whole ticks, and a wait is at least one, so a node always joins after the neighbour that led to it.
_TICKS = 256
_NEVER = 2**30


def random_subgraph(key: PRNGKeyArray, graph: Graph, rate: float) -> Graph:
    """Keep a connected `1 - rate` of each graph's nodes, or all of the start's component if that is less."""
    if rate == 0:
        return graph
    mask, owner = graph.nodes.mask, graph.nodes.graph
    start_key, wait_key, tie_key = jax.random.split(key, 3)
    counts = count_nodes(graph, mask)
    start_rank = jnp.cumsum(counts) - counts + jax.random.randint(start_key, counts.shape, 0, counts)
    start = mask & (jnp.cumsum(mask) - 1 == start_rank[owner])
    wait = 1 + (_TICKS * jax.random.exponential(wait_key, mask.shape)).astype(jnp.int32)
    time = _joining_times(graph, jnp.where(start, 0, _NEVER), wait)

    order = jnp.lexsort((jax.random.bits(tie_key, mask.shape, jnp.uint32), time, owner))
    rank = jnp.zeros_like(order).at[order].set(jnp.arange(len(order)))
    rank -= (jnp.cumsum(graph.n_node) - graph.n_node)[owner]
    size = jnp.maximum(jnp.round((1 - rate) * counts), 1)
    return keep_nodes(graph, (rank < size[owner]) & (time < _NEVER))


def _joining_times(graph: Graph, time: Int[Array, " nodes"], wait: Int[Array, " nodes"]) -> Int[Array, " nodes"]:
    def relax(state: tuple[Array, Array]) -> tuple[Array, Array]:
        time, _ = state
        offers = jnp.where(graph.edges.mask, time[graph.senders] + wait[graph.receivers], _NEVER)
        earlier = time.at[graph.receivers].min(offers)
        return earlier, jnp.any(earlier < time)

    return jax.lax.while_loop(lambda state: state[1], relax, (time.astype(jnp.int32), jnp.array(True)))[0]
