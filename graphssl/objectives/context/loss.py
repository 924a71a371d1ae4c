"""Context prediction, in two forms. Both use binary cross-entropy, and neither builds a k-hop matrix.

Pairs (Hamilton et al. 2017): is u within k hops of v? The score is h_u . h_v + b, for a linear map h of the
embeddings. The positives are the nodes on a walk of k steps from each node. For the negatives, a few nodes are
drawn by degree^0.75, and each is paired with every node that is more than k hops from it or in another graph.

Ring (Hu et al. 2020): a second encoder sees only the ring of nodes around one random centre in each graph. Its
mean over the part of the ring that the centre's embedding covers must match that embedding, and no other graph's.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float, Int, PRNGKeyArray
from scipy.sparse import csgraph

from graphssl.errors import InputError
from graphssl.graph.batch import Graph
from graphssl.graph.edit import keep_nodes
from graphssl.graph.hops import scored
from graphssl.graph.kernels.pool import count_nodes, pool
from graphssl.graph.walks import hop_distances, nodes_by_degree, random_nodes, random_walks
from graphssl.nn.encoder import Encoder
from graphssl.nn.linear import Linear, constant
from graphssl.nn.protocol import GraphEncoder
from graphssl.objectives.context.options import ContextOptions
from graphssl.objectives.requirements import require_plain_edges
from graphssl.training.losses import Logits, balanced_bce, in_batch_logits, shared_negative_logits
from graphssl.training.objective import LossAndMetrics, Objective, Setup


def context(setup: Setup) -> Objective:
    require_plain_edges(setup)
    return PairContext(setup) if setup.options.context_form == "pairs" else RingContext(setup)


class PairContext(Objective):
    def __init__(self, setup: Setup) -> None:
        self.options: ContextOptions = setup.options
        if not (setup.collection or setup.sampled) and _distances(setup).max() <= self.options.hops:
            raise InputError(
                f"Nodes of {setup.inputs.data.name} are within {self.options.hops} hops of each other, which "
                "leaves no negatives. Give fewer `hops=`, or use another `method=`."
            )
        self.head = Linear(setup.width, setup.width, setup.rng)
        self.bias = nnx.Param(constant((), 0.0))

    def draw(
        self, graph: Graph, key: PRNGKeyArray
    ) -> tuple[Int[Array, "hops starts"], Int[Array, " drawn"], Bool[Array, "targets drawn"]]:
        """Return the walks, the nodes drawn as negatives, and which nodes are far from each of those."""
        walk_key, negative_key = jax.random.split(key)
        hops, real, tuples = self.options.hops, scored(graph) > 0, graph.globals.tuples
        drawn = nodes_by_degree(negative_key, graph, self.options.negatives)
        far = hop_distances(graph, jax.nn.one_hot(drawn, len(graph.nodes.mask), axis=0), hops)[: len(real)] > hops
        walks = random_walks(walk_key, graph, hops) if tuples is None else tuples[:, 1:].T
        return walks, drawn, far & real[:, None] & real[drawn][None]

    def __call__(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        pair_key, dropout_key = jax.random.split(key)
        walks, drawn, far = self.draw(graph, pair_key)
        h, weight = self.head(encoder(graph, dropout_key, training=True)), scored(graph)
        starts = slice(None) if graph.globals.tuples is None else graph.globals.tuples[:, 0]
        near = jnp.stack([jnp.sum(h[starts] * h[visited], axis=1) for visited in walks])
        moved = (walks != jnp.arange(len(h))[starts][None]) & (walks >= 0)
        apart, is_apart = shared_negative_logits(h, weight, drawn, far)

        positive = Logits(near + self.bias[...], moved * weight[starts][None])
        loss, accuracy = balanced_bce(positive, Logits(apart + self.bias[...], is_apart))
        return loss, {"pair_accuracy": accuracy}


class RingContext(Objective):
    def __init__(self, setup: Setup) -> None:
        if not setup.collection:
            raise InputError(
                "`context_form='ring'` takes its negatives from other graphs. On one graph, use pairs."
            )
        shape = setup.encoder.architecture
        ring = setup.options.ring or (max(shape.depth - 1, 1), shape.depth + 2)
        self.first: int = ring[0]
        self.last: int = ring[1]
        if self.first not in _distances(setup):
            raise InputError(
                f"The graphs of {setup.inputs.data.name} are too small for a ring from hop {self.first}. "
                "Start `ring=` lower, or use `context_form='pairs'`."
            )
        self.ring_encoder = Encoder(setup.inputs.schema.shape, shape, int(setup.rng.integers(2**31)))

    def draw(self, graph: Graph, key: PRNGKeyArray) -> tuple[Int[Array, " graphs"], Float[Array, " nodes"]]:
        """Return each graph's centre, and each node's distance from it."""
        centres = random_nodes(key, graph, jnp.arange(len(graph.n_node)))
        marked = jnp.zeros((len(graph.nodes.mask), 1)).at[centres].set(1)
        return centres, hop_distances(graph, marked, self.last)[:, 0]

    def __call__(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        centre_key, dropout_key, ring_key = jax.random.split(key, 3)
        centres, distance = self.draw(graph, centre_key)
        ring = keep_nodes(graph, (distance >= self.first) & (distance <= self.last))
        overlap = keep_nodes(ring, distance <= max(encoder.architecture.depth, self.first))
        contexts = pool(overlap, self.ring_encoder(ring, ring_key, training=True), "mean")
        h = encoder(graph, dropout_key, training=True)[centres] * encoder.width**-0.5

        has_ring = count_nodes(graph, overlap.nodes.mask) > 0
        loss, accuracy = balanced_bce(*in_batch_logits(h, has_ring, contexts, has_ring, jnp.arange(len(h))))
        return loss, {"pair_accuracy": accuracy}


def _distances(setup: Setup) -> Float[np.ndarray, " nodes"]:
    """Return each node's distance from the rim of its graph: the node farthest from the one with the most edges."""
    data = setup.inputs.data
    adjacency, scores = data.adjacency(), data.degrees
    for _ in range(2):
        starts = np.lexsort((-np.nan_to_num(scores, posinf=-1), data.graph_of_node))[data.first_node]
        scores = csgraph.dijkstra(adjacency, indices=starts, unweighted=True, min_only=True)
    return scores
