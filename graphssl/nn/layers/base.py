"""What the encoder asks of a layer."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float, PRNGKeyArray

from graphssl.graph.batch import Graph
from graphssl.graph.features import Features, SparseFeatures
from graphssl.nn.linear import Linear
from graphssl.settings.architecture import Architecture


@dataclass(frozen=True)
class LayerShape:
    """What a layer is built from. The edge sizes are 0 unless the layer takes them and the data has them."""

    inputs: int
    outputs: int
    edge_features: int
    edge_types: int
    last: bool
    architecture: Architecture


class Layer(nnx.Module):
    """A layer in two stages: `project` works on each row alone, and `__call__` passes the messages.

    The first layer's input may be sparse, so `project` must take it through a `Linear`.
    """

    # What it makes of the edges' columns: `graph.edges.features`, `graph.edges.types`, or nothing.
    edges: ClassVar[Literal["features", "types"] | None] = None

    def __init__(self, shape: LayerShape, rng: np.random.Generator) -> None:
        self.linear = Linear(shape.inputs, shape.outputs, rng)
        self.outputs = shape.outputs

    @classmethod
    def uses_weights(cls, architecture: Architecture) -> bool:
        return True

    def project(self, x: Features) -> Float[Array, "nodes projected"]:
        return self.linear(x)

    def __call__(
        self, graph: Graph, projected: Float[Array, "nodes projected"], key: PRNGKeyArray | None
    ) -> Float[Array, "nodes outputs"]:
        """There is a `key` in training only."""
        raise NotImplementedError


class SumLayer(Layer):
    """`linear(aggregate(x))` for a weighted sum, which commutes with the map and so runs on its narrower side."""

    def project(self, x: Features) -> Float[Array, "nodes projected"]:
        if isinstance(x, SparseFeatures) or x.shape[1] >= self.outputs:
            return self.linear.multiply(x)
        return x

    def aggregate(self, graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "nodes width"]:
        raise NotImplementedError

    def __call__(
        self, graph: Graph, projected: Float[Array, "nodes projected"], key: PRNGKeyArray | None
    ) -> Float[Array, "nodes outputs"]:
        total = self.aggregate(graph, projected)
        return self.linear(total) if total.shape[1] < self.outputs else self.linear.add_bias(total)


class BothWays(nnx.Module):
    """The mean of one layer along a directed graph's edges and another against them (Rossi et al. 2023)."""

    def __init__(self, along: Layer, against: Layer) -> None:
        self.along, self.against = along, against

    def project(self, x: Features) -> Float[Array, "nodes projected"]:
        return jnp.concatenate([self.along.project(x), self.against.project(x)], axis=1)

    def __call__(
        self, graph: Graph, projected: Float[Array, "nodes projected"], key: PRNGKeyArray | None
    ) -> Float[Array, "nodes outputs"]:
        edges, halves = graph.edges, jnp.split(projected, 2, axis=1)
        keys = (None, None) if key is None else jax.random.split(key)
        along = graph._replace(edges=replace(edges, mask=edges.mask & edges.forward))
        against = graph._replace(edges=replace(edges, mask=edges.mask & ~edges.forward))
        return (self.along(along, halves[0], keys[0]) + self.against(against, halves[1], keys[1])) / 2
