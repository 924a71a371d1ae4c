"""GraphSAGE (Hamilton et al. 2017): `x_i W_own + aggregate(x_j) W + b`, over the neighbours j.

The mean and the sum are weighted. The maximum is the paper's pooling aggregator, `max relu(x_j W_pool + c)`.
"""

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float, PRNGKeyArray

from graphssl.config.architecture import Architecture
from graphssl.graph.batch import Graph
from graphssl.graph.features import Features, SparseFeatures, matmul
from graphssl.graph.hops import own_rows
from graphssl.graph.propagate import max_neighbours, mean_neighbours, propagate
from graphssl.nn.activation import relu
from graphssl.nn.layers.base import Layer, LayerShape
from graphssl.nn.linear import Linear, glorot
from graphssl.sampling.cost import LayerCost


class SAGE(Layer):
    hops = 1

    def __init__(self, shape: LayerShape, rng: np.random.Generator) -> None:
        super().__init__(shape, rng)
        self.aggregation = shape.architecture.aggregation
        if self.aggregation == "max":
            self.pool = Linear(shape.inputs, shape.outputs, rng)
        aggregated = shape.outputs if self.aggregation == "max" else shape.inputs
        self.neighbours = nnx.Param(glorot(rng, aggregated, shape.outputs))

    @classmethod
    def uses_weights(cls, architecture: Architecture) -> bool:
        return architecture.aggregation != "max"

    @classmethod
    def memory_cost(cls, shape: LayerShape) -> LayerCost:
        if shape.architecture.aggregation == "max":
            return LayerCost(2 * shape.outputs, 3 * shape.outputs)
        return LayerCost(2 * shape.outputs, 4, aggregates_first=True)

    def project(self, x: Features) -> Float[Array, "nodes projected"]:
        """Return a node's own term, and beside it what it sends.

        Rows that mapping would not narrow stay as they are.
        """
        if self.aggregation == "max":
            return jnp.concatenate([self.linear(x), relu(self.pool(x))], axis=1)
        if isinstance(x, SparseFeatures) or x.shape[1] > self.outputs:
            return jnp.concatenate([self.linear(x), matmul(x, self.neighbours[...])], axis=1)
        return x

    def __call__(
        self, graph: Graph, projected: Float[Array, "nodes projected"], key: PRNGKeyArray | None
    ) -> Float[Array, "receivers outputs"]:
        aggregate = {"mean": mean_neighbours, "sum": propagate, "max": max_neighbours}[self.aggregation]
        if projected.shape[1] <= self.outputs:
            return self.linear(own_rows(graph, projected)) + aggregate(graph, projected) @ self.neighbours[...]
        own, sent = jnp.split(projected, 2, axis=1)
        total = aggregate(graph, sent)
        return own_rows(graph, own) + (total @ self.neighbours[...] if self.aggregation == "max" else total)
