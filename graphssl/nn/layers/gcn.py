"""GCN (Kipf and Welling 2017): `D^-1/2 (A + I) D^-1/2 X W + b`."""

from jax import Array
from jaxtyping import Float

from graphssl.graph.batch import Graph
from graphssl.graph.propagate import gcn_propagate
from graphssl.nn.layers.base import SumLayer


class GCN(SumLayer):
    def aggregate(self, graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "receivers width"]:
        return gcn_propagate(graph, x)
