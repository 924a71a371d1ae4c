"""R-GCN (Schlichtkrull et al. 2018): `x_i W_own + b`, plus for each edge type r the mean of `x_j W_r`.

With more types than the setting `bases`, each W_r is a learned mixture of that many matrices. Edges whose type is
blank, unseen or virtual form one more relation, with the mean of all W_r.
"""

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float, PRNGKeyArray

from graphssl.graph.batch import Graph
from graphssl.graph.features import Features, matmul
from graphssl.graph.hops import own_rows
from graphssl.graph.propagate import propagate, shares_by_type
from graphssl.nn.layers.base import Layer, LayerShape
from graphssl.nn.linear import glorot
from graphssl.sampling.cost import LayerCost


class RGCN(Layer):
    edges = "types"
    hops = 1

    def __init__(self, shape: LayerShape, rng: np.random.Generator) -> None:
        super().__init__(shape, rng)
        self.types = max(shape.edge_types, 1)
        bases = min(self.types, shape.architecture.bases)
        self.bases = nnx.Param(jnp.hstack([glorot(rng, shape.inputs, shape.outputs) for _ in range(bases)]))
        self.mixture = nnx.Param(glorot(rng, self.types, bases)) if bases < self.types else None

    @classmethod
    def memory_cost(cls, shape: LayerShape) -> LayerCost:
        bases = min(max(shape.edge_types, 1), shape.architecture.bases)
        return LayerCost((1 + bases) * shape.outputs, 4)

    def project(self, x: Features) -> Float[Array, "nodes projected"]:
        return jnp.concatenate([self.linear(x), matmul(x, self.bases[...])], axis=1)

    def __call__(
        self, graph: Graph, projected: Float[Array, "nodes projected"], key: PRNGKeyArray | None
    ) -> Float[Array, "receivers outputs"]:
        total, *sent = jnp.split(projected, projected.shape[1] // self.outputs, axis=1)
        mixture = jnp.eye(self.types) if self.mixture is None else self.mixture[...]
        mixture = jnp.vstack([mixture, mixture.mean(axis=0, keepdims=True)])
        types = jnp.zeros_like(graph.senders) if graph.edges.types is None else graph.edges.types
        types = jnp.where(types < 0, self.types, types)
        weights = shares_by_type(graph, types, self.types + 1)[:, None] * mixture[types]
        total = own_rows(graph, total)
        for basis, rows in enumerate(sent):
            total += propagate(graph, rows, weights[:, basis])
        return total
