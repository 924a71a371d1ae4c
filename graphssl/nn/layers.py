"""Message-passing layers."""

import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float

from graphssl.graph.batch import Graph
from graphssl.graph.features import Features, SparseFeatures
from graphssl.graph.propagate import propagate, smooth
from graphssl.nn.activation import relu
from graphssl.nn.linear import Linear


class Layer(nnx.Module):
    """A layer in two stages: `project` works on each row alone, and `__call__` passes the messages.

    A linear map commutes with a weighted sum over neighbours, so the sum is taken on the narrower side of it.
    """

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        self.linear = Linear(inputs, outputs, rng)
        self.outputs = outputs

    def project(self, x: Features) -> Float[Array, "nodes projected"]:
        if isinstance(x, SparseFeatures) or x.shape[1] >= self.outputs:
            return self.linear.multiply(x)
        return x

    def aggregate(self, graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "nodes width"]:
        raise NotImplementedError

    def __call__(self, graph: Graph, projected: Float[Array, "nodes projected"]) -> Float[Array, "nodes outputs"]:
        total = self.aggregate(graph, projected)
        return self.linear(total) if total.shape[1] < self.outputs else self.linear.add_bias(total)


class GCN(Layer):
    """`D^-1/2 (A + I) D^-1/2 X W + b` (Kipf and Welling 2017)."""

    def aggregate(self, graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "nodes width"]:
        return smooth(graph, x)


class GIN(Layer):
    """`MLP((A + I) X)`, with one hidden ReLU layer: GIN-0 of Xu et al. 2019."""

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        super().__init__(inputs, outputs, rng)
        self.output = Linear(outputs, outputs, rng)

    def aggregate(self, graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "nodes width"]:
        return propagate(graph, x) + x

    def __call__(self, graph: Graph, projected: Float[Array, "nodes projected"]) -> Float[Array, "nodes outputs"]:
        return self.output(relu(super().__call__(graph, projected)))


LAYERS: dict[str, type[Layer]] = {"gcn": GCN, "gin": GIN}
