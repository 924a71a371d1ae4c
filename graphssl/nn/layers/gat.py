"""GAT (Veličković et al. 2018). With h = x W cut into heads, each head gives

    sum over j of alpha_ij h_j,    alpha_ij proportional to a_ij exp(leaky_relu(u . h_i + v . h_j))

over the neighbours and the node itself, whose a_ii is 1. The heads are concatenated.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float, PRNGKeyArray

from graphssl.graph.batch import Graph
from graphssl.graph.edit import edge_uniform
from graphssl.graph.features import Features
from graphssl.graph.hops import own_rows
from graphssl.graph.kernels.softmax import edge_softmax
from graphssl.graph.propagate import propagate
from graphssl.nn.dropout import dropout
from graphssl.nn.layers.base import Layer, LayerShape
from graphssl.nn.linear import glorot
from graphssl.sampling.cost import LayerCost

_SLOPE = 0.2


class Attention(nnx.Module):
    """Each node's attention-weighted mean of itself and its neighbours, with one sparse product a head."""

    def __init__(self, width: int, heads: int, rate: float, rng: np.random.Generator) -> None:
        self.receiver = nnx.Param(glorot(rng, heads, width // heads))
        self.sender = nnx.Param(glorot(rng, heads, width // heads))
        self.rate = rate

    def __call__(
        self, graph: Graph, x: Float[Array, "nodes width"], key: PRNGKeyArray | None
    ) -> Float[Array, "receivers width"]:
        heads = len(self.sender[...])
        parts = jnp.split(x, heads, axis=1)
        to, of = (
            jnp.stack([part @ vector for part, vector in zip(parts, vectors, strict=True)], axis=1)
            for vectors in (self.receiver[...], self.sender[...])
        )
        logits = to[graph.receivers] + of[graph.senders], own_rows(graph, to + of)
        weight, own = edge_softmax(graph, *(jax.nn.leaky_relu(values, _SLOPE) for values in logits))
        if key is not None and self.rate:
            edge_key, own_key = jax.random.split(key)
            weight = jnp.where(edge_uniform(edge_key, graph, heads) >= self.rate, weight / (1 - self.rate), 0)
            own = dropout(own_key, own, self.rate)
        totals = [
            propagate(graph, part, weight[:, h]) + own[:, h, None] * own_rows(graph, part)
            for h, part in enumerate(parts)
        ]
        return jnp.concatenate(totals, axis=1)


class GAT(Layer):
    hops = 1

    def __init__(self, shape: LayerShape, rng: np.random.Generator) -> None:
        super().__init__(shape, rng)
        settings = shape.architecture
        self.attention = Attention(shape.outputs, settings.heads, settings.attention_dropout, rng)

    @classmethod
    def memory_cost(cls, shape: LayerShape) -> LayerCost:
        return LayerCost(shape.outputs, 8 * shape.architecture.heads, 3 * shape.outputs)

    def project(self, x: Features) -> Float[Array, "nodes projected"]:
        return self.linear.multiply(x)

    def __call__(
        self, graph: Graph, projected: Float[Array, "nodes projected"], key: PRNGKeyArray | None
    ) -> Float[Array, "receivers outputs"]:
        return self.linear.add_bias(self.attention(graph, projected, key))
