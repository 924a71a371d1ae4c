"""GIN-0 (Xu et al. 2019): `MLP((A + I) X)`, with one hidden ReLU layer.

With edge features e it is GINE (Hu et al. 2020), on rows h that a linear map has brought to the layer's width:

    MLP(h_i + sum over j of a_ij relu(h_j + E e_ij))
"""

from dataclasses import replace

import numpy as np
from jax import Array
from jaxtyping import Float, PRNGKeyArray

from graphssl.graph.batch import Graph
from graphssl.graph.features import Features
from graphssl.graph.hops import own_rows
from graphssl.graph.propagate import propagate, sender_rows, sum_messages
from graphssl.nn.activation import relu
from graphssl.nn.layers.base import LayerShape, SumLayer
from graphssl.nn.linear import Linear
from graphssl.sampling.cost import LayerCost


class GIN(SumLayer):
    edges = "features"

    def __init__(self, shape: LayerShape, rng: np.random.Generator) -> None:
        super().__init__(shape, rng)
        self.output = Linear(shape.outputs, shape.outputs, rng)
        self.has_edge_features = shape.edge_features > 0
        if self.has_edge_features:
            self.edge = Linear(shape.edge_features, shape.outputs, rng)
            self.hidden = Linear(shape.outputs, shape.outputs, rng)

    @classmethod
    def memory_cost(cls, shape: LayerShape) -> LayerCost:
        return replace(super().memory_cost(shape), per_receiver=shape.outputs)

    def project(self, x: Features) -> Float[Array, "nodes projected"]:
        return self.linear(x) if self.has_edge_features else super().project(x)

    def aggregate(self, graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "receivers width"]:
        return propagate(graph, x) + own_rows(graph, x)

    def __call__(
        self, graph: Graph, projected: Float[Array, "nodes projected"], key: PRNGKeyArray | None
    ) -> Float[Array, "receivers outputs"]:
        if self.has_edge_features:
            # The bias goes to the nodes, which are fewer.
            senders = sender_rows(graph, self.edge.add_bias(projected))
            messages = relu(senders + self.edge.multiply(graph.edges.features))
            hidden = self.hidden(own_rows(graph, projected) + sum_messages(graph, messages))
        else:
            hidden = super().__call__(graph, projected, key)
        return self.output(relu(hidden))
