"""Deep Graph Infomax (Veličković et al. 2019), and on a collection InfoGraph's negatives (Sun et al. 2020).

With node embeddings h, a graph's summary s = sigmoid(mean h) and the discriminator D(h, s) = sigmoid(h W s):

    loss = -(mean log D(h_positive, s) + mean log (1 - D(h_negative, s))) / 2

The positives are the graph's own nodes. The negatives are its nodes after shuffling the feature rows, or on a
collection the nodes of the batch's other graphs.
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import PRNGKeyArray

from graphssl.errors import InputError
from graphssl.graph.batch import Graph
from graphssl.graph.hops import scored
from graphssl.graph.pool import pool
from graphssl.graph.shards import all_rows, own_places, sum_over_shards
from graphssl.graph.shuffle import shuffle_rows
from graphssl.nn.encoder import Encoder
from graphssl.nn.linear import uniform
from graphssl.training.objective import LossAndMetrics, Objective, Setup, balanced_bce


class DGI(Objective):
    def __init__(self, setup: Setup) -> None:
        schema, width = setup.inputs.schema, setup.width
        if not setup.collection and schema.random_width == schema.width:
            raise InputError("dgi cannot tell random features from shuffled ones. Use other --node-features.")
        self.collection = setup.collection
        # Small, so that the first logits are near zero at any width.
        self.discriminator = nnx.Param(uniform(setup.rng, (width, width), 6**0.5 / width))

    def __call__(self, encoder: Encoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        dropout_key, shuffle_key = jax.random.split(key)
        projected = encoder.project(graph.nodes.features, dropout_key)
        nodes = encoder(graph, dropout_key, training=True, projected=projected)
        weight = scored(graph)

        if self.collection:
            queries = all_rows(jax.nn.sigmoid(pool(graph, nodes, "mean")) @ self.discriminator[...].T)
            negative = nodes @ queries.T
            own = own_places(len(graph.n_node))[graph.nodes.graph, None] == jnp.arange(len(queries))[None]
            positive = jnp.sum(negative * own, axis=1)
            is_negative = graph.nodes.mask[:, None] & all_rows(graph.globals.mask)[None] & ~own
        else:
            total, count = sum_over_shards((weight @ nodes, weight.sum()))
            query = self.discriminator[...] @ jax.nn.sigmoid(total / count)
            shuffled = shuffle_rows(shuffle_key, projected, graph.nodes.mask)
            positive = nodes @ query
            negative = encoder(graph, dropout_key, training=True, projected=shuffled) @ query
            is_negative = weight

        loss, accuracy = balanced_bce(positive, weight, negative, is_negative)
        return loss, {"discriminator_accuracy": accuracy}
