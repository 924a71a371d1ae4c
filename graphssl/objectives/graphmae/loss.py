"""GraphMAE (Hou et al. 2022).

Masked nodes get a learned token, and a share of them another node's features. Their embeddings go through a
linear map and are zeroed again, so that one more layer must rebuild their features x from their neighbours:

    loss = mean over masked nodes of (1 - cos(x, rebuilt))^gamma

That layer is a GAT of one head if the encoder is a GAT, and otherwise a GCN.
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from graphssl.errors import InputError
from graphssl.graph.batch import Graph
from graphssl.graph.compact import compaction_maps
from graphssl.graph.dense import move_rows
from graphssl.graph.features import row_like
from graphssl.graph.hops import hop_block, scored
from graphssl.graph.propagate import gcn_propagate
from graphssl.graph.shuffle import random_order
from graphssl.nn.dropout import dropout
from graphssl.nn.layers.gat import Attention
from graphssl.nn.linear import Linear, constant, glorot
from graphssl.nn.protocol import GraphEncoder
from graphssl.objectives.graphmae.cosine import reconstruction_cosines
from graphssl.objectives.graphmae.options import GraphMAEOptions
from graphssl.objectives.requirements import predictable_features
from graphssl.training.losses import masked_mean
from graphssl.training.objective import LossAndMetrics, Objective, Setup


class GraphMAE(Objective):
    def __init__(self, setup: Setup) -> None:
        self.options: GraphMAEOptions = setup.options
        if (columns := sum(feature.width for feature in predictable_features(setup))) == 1:
            raise InputError(
                "graphmae predicts the direction of a node's features, and a single number has none. "
                "Add degree or structural to `node_features=`, or use `method='masked-feature'`."
            )
        shape, rng = setup.encoder.architecture, setup.rng
        self.token = nnx.Param(constant(setup.inputs.schema.width, 0.0))
        self.bridge = nnx.Param(glorot(rng, setup.width, shape.width))
        self.attention = Attention(shape.width, 1, shape.attention_dropout, rng) if shape.encoder == "gat" else None
        self.output = Linear(shape.width, columns, rng)

    def draw(
        self, real: Bool[Array, " nodes"], key: PRNGKeyArray
    ) -> tuple[Int[Array, " rows"], Bool[Array, " rows"], Int[Array, " rows"]]:
        """Return some nodes, which of them are masked, and whose features each gets: an unmasked node's, or -1."""
        order_key, donor_key = jax.random.split(key)
        order, rate = random_order(order_key, real), self.options.mask_rate
        count = jnp.maximum((rate * real.sum()).astype(jnp.int32), 1)
        rank = jnp.arange(int(rate * len(real)) + 1)
        donors = order[jax.random.randint(donor_key, rank.shape, count, real.sum())]
        replaced = rank < jnp.round(self.options.replace_rate * count) * (count < real.sum())
        return order[rank], rank < count, jnp.where(replaced, donors, -1)

    def rebuild(
        self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray
    ) -> tuple[Float[Array, "rows width"], Int[Array, " rows"], Bool[Array, " rows"]]:
        """Return what the decoder's linear map takes, for some nodes; those nodes; and which of them are masked."""
        mask_key, encoder_key, dropout_key, attention_key = jax.random.split(key, 4)
        x, real = graph.nodes.features, graph.nodes.mask
        rows, chosen, donors = self.draw(real, mask_key)
        masked = jnp.zeros_like(real).at[rows].set(chosen)

        # The token is row -1.
        projected = jnp.vstack([encoder.project(x, encoder_key), encoder.project(row_like(x, self.token[...]))])
        source = jnp.arange(len(real)).at[rows].set(jnp.where(chosen, donors, rows))
        nodes = encoder(graph, encoder_key, training=True, projected=projected[source])
        most_shown = min(len(real) - int(self.options.mask_rate * len(real)) + 1, len(nodes))
        shown, back = compaction_maps((real & ~masked)[: len(nodes)], most_shown)
        nodes = move_rows(move_rows(nodes, shown, back) @ self.bridge[...], back, shown)
        nodes, last = dropout(dropout_key, nodes, encoder.architecture.dropout), hop_block(graph, 1)
        nodes = gcn_propagate(last, nodes) if self.attention is None else self.attention(last, nodes, attention_key)
        if graph.edges.blocks:
            return nodes, jnp.arange(len(nodes)), masked[: len(nodes)]
        return nodes[rows], rows, chosen

    def __call__(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        hidden, rows, chosen = self.rebuild(encoder, graph, key)
        cosines = reconstruction_cosines(self.output, hidden, graph.nodes.features, rows)
        weight = chosen * scored(graph)[rows]
        loss = masked_mean(jnp.maximum(1 - cosines, 0) ** self.options.gamma, weight)
        return loss, {"cosine": masked_mean(cosines, weight)}
