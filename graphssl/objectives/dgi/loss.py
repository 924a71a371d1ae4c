"""Deep Graph Infomax (Veličković et al. 2019), and on a collection InfoGraph's negatives (Sun et al. 2020).

With node embeddings h, a graph's summary s = sigmoid(mean h) and the discriminator D(h, s) = sigmoid(h W s):

    loss = -(mean log D(h_positive, s) + mean log (1 - D(h_negative, s))) / 2

The positives are the graph's own nodes. The negatives are its nodes after shuffling the feature rows, or on a
collection the nodes of the batch's other graphs.
"""

import jax
from flax import nnx
from jaxtyping import PRNGKeyArray

from graphssl.errors import InputError
from graphssl.graph.batch import Graph
from graphssl.graph.hops import scored
from graphssl.graph.kernels.pool import pool
from graphssl.graph.shuffle import shuffle_rows
from graphssl.nn.linear import uniform
from graphssl.nn.protocol import GraphEncoder
from graphssl.training.losses import Logits, balanced_bce, in_batch_logits, mean_row
from graphssl.training.objective import LossAndMetrics, Objective, Setup


class DGI(Objective):
    def __init__(self, setup: Setup) -> None:
        schema, width = setup.inputs.schema, setup.width
        if not setup.collection and schema.random_width == schema.width:
            raise InputError("dgi cannot tell random features from shuffled ones. Use other `node_features=`.")
        self.collection = setup.collection
        # W starts small, so that the first logits are near zero at any width.
        self.discriminator = nnx.Param(uniform(setup.rng, (width, width), 6**0.5 / width))

    def __call__(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        dropout_key, shuffle_key = jax.random.split(key)
        w, nodes = self.discriminator[...], graph.nodes
        x = encoder.project(nodes.features, dropout_key)
        h = encoder(graph, dropout_key, training=True, projected=x)

        if self.collection:
            ws = jax.nn.sigmoid(pool(graph, h, "mean")) @ w.T
            positive, negative = in_batch_logits(h, nodes.mask, ws, graph.globals.mask, nodes.graph)
        else:
            weight = scored(graph)
            ws = w @ jax.nn.sigmoid(mean_row(h, weight))
            shuffled = shuffle_rows(shuffle_key, x, nodes.mask)
            h_negative = encoder(graph, dropout_key, training=True, projected=shuffled)
            positive, negative = Logits(h @ ws, weight), Logits(h_negative @ ws, weight)

        loss, accuracy = balanced_bce(positive, negative)
        return loss, {"discriminator_accuracy": accuracy}
