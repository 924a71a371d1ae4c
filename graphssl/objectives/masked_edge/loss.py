"""Masked edge prediction (MaskGAE, Li et al. 2023).

Some pairs of nodes lose their edges before the encoder sees the graph. An MLP on the product of two embeddings
then tells each hidden pair (u, v) from a pair (u, w) that the data does not join, with w uniform in u's graph:

    loss = -(mean log sigmoid(MLP(z_u * z_v)) + mean log (1 - sigmoid(MLP(z_u * z_w)))) / 2
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Int, PRNGKeyArray

from graphssl.errors import InputError
from graphssl.graph.batch import Graph
from graphssl.graph.edit import drop_edges, first_slot, keep_edges
from graphssl.graph.shuffle import random_order
from graphssl.graph.walks import random_nodes
from graphssl.nn.heads import MLP
from graphssl.nn.protocol import GraphEncoder
from graphssl.objectives.masked_edge.options import MaskedEdgeOptions
from graphssl.objectives.requirements import require_plain_edges
from graphssl.sampling.negatives import sample_negatives
from graphssl.training.losses import Logits, balanced_bce
from graphssl.training.objective import LossAndMetrics, Objective, Setup

# A step scores a random sample of at most this many hidden pairs.
MOST_PAIRS = 2**14
_DECODER_WIDTH = 64


class Pairs(NamedTuple):
    """Hidden edges `(anchor, neighbour)`, each with a non-edge `(anchor, negative)`, and which of each count."""

    anchor: Int[Array, " pairs"]
    neighbour: Int[Array, " pairs"]
    negative: Int[Array, " pairs"]
    is_positive: Bool[Array, " pairs"]
    is_negative: Bool[Array, " pairs"]


class MaskedEdge(Objective):
    def __init__(self, setup: Setup) -> None:
        require_plain_edges(setup)
        data = setup.inputs.data
        possible = (data.n_node * (data.n_node - 1)).sum()
        if 2 * data.num_edges >= possible and data.adjacency().nnz == possible:
            raise InputError(f"Every two nodes of a graph in {data.name} share an edge. Use another `method=`.")
        self.options: MaskedEdgeOptions = setup.options
        self.decoder = MLP(setup.width, _DECODER_WIDTH, 1, "relu", setup.rng)

    def hide(self, graph: Graph, key: PRNGKeyArray) -> tuple[Graph, Pairs]:
        """Return the graph that the encoder sees, and the pairs to score."""
        mask_key, order_key, side_key, negative_key = jax.random.split(key, 4)
        if graph.globals.tuples is not None:  # The sampler has drawn the pairs, and hidden their edges.
            anchor, neighbour, negative = graph.globals.tuples.T
            pairs = Pairs(anchor, neighbour, negative, neighbour >= 0, negative >= 0)
            return drop_edges(mask_key, graph, self.options.mask_rate), pairs
        low, high = jnp.minimum(graph.senders, graph.receivers), jnp.maximum(graph.senders, graph.receivers)
        # All edges between two nodes follow one draw: any that stayed would give the answer away.
        leader = first_slot(graph, low, high)
        hidden = jax.random.uniform(mask_key, low.shape)[leader] < self.options.mask_rate
        asked = hidden & graph.edges.mask & (leader == jnp.arange(len(low)))

        slots = random_order(order_key, asked)[: min(len(low) // 2, MOST_PAIRS)]
        flip = jax.random.bernoulli(side_key, shape=slots.shape)
        anchor, neighbour = jnp.where(flip, low[slots], high[slots]), jnp.where(flip, high[slots], low[slots])
        negative, found = sample_negatives(
            anchor,
            lambda anchors: random_nodes(negative_key, graph, graph.nodes.graph[anchors]),
            avoid=(graph.edges.row_starts, graph.senders),
        )
        pairs = Pairs(anchor, neighbour, negative, asked[slots], asked[slots] & found)
        return keep_edges(graph, ~hidden), pairs

    def __call__(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        mask_key, dropout_key = jax.random.split(key)
        visible, pairs = self.hide(graph, mask_key)
        z = encoder(visible, dropout_key, training=True)
        anchor = z[pairs.anchor]
        positive, negative = (self.decoder(anchor * z[other])[:, 0] for other in (pairs.neighbour, pairs.negative))
        loss, accuracy = balanced_bce(Logits(positive, pairs.is_positive), Logits(negative, pairs.is_negative))
        return loss, {"pair_accuracy": accuracy}
