"""What the encoder asks of a layer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float, PRNGKeyArray

from graphssl.config.architecture import Architecture
from graphssl.graph.batch import Graph
from graphssl.graph.features import Features, SparseFeatures
from graphssl.nn.linear import Linear
from graphssl.sampling.cost import LayerCost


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
    # How far its messages go, if it can run on a `hop_block`, where only the first nodes receive. With `None` it
    # always gets whole batches: no neighbour sampling, and no inference in chunks.
    hops: int | None = None

    def __init__(self, shape: LayerShape, rng: np.random.Generator) -> None:
        self.linear = Linear(shape.inputs, shape.outputs, rng)
        self.outputs = shape.outputs

    @classmethod
    def uses_weights(cls, architecture: Architecture) -> bool:
        return True

    @classmethod
    def memory_cost(cls, shape: LayerShape) -> LayerCost:
        """Return what it keeps for its gradient. With edge features, that includes a message for each slot."""
        return LayerCost(shape.outputs, 3 * shape.outputs if shape.edge_features else 4)

    def project(self, x: Features) -> Float[Array, "nodes projected"]:
        return self.linear(x)

    def __call__(
        self, graph: Graph, projected: Float[Array, "nodes projected"], key: PRNGKeyArray | None
    ) -> Float[Array, "receivers outputs"]:
        """Pass the messages. There is a `key` in training only."""
        raise NotImplementedError

    def hop(self, graph: Graph, x: Array, projected: Array, key: PRNGKeyArray | None, last: bool) -> Array:
        """Run one of the layer's `hops` on a `hop_block`.

        The first takes `projected` as `x`, and the `last` gives the output.
        """
        return self(graph, x, key)


class SumLayer(Layer):
    """`linear(aggregate(x))` for a weighted sum, which commutes with the map and so runs on its narrower side."""

    hops = 1

    @classmethod
    def memory_cost(cls, shape: LayerShape) -> LayerCost:
        return replace(super().memory_cost(shape), aggregates_first=not shape.edge_features)

    def project(self, x: Features) -> Float[Array, "nodes projected"]:
        if isinstance(x, SparseFeatures) or x.shape[1] >= self.outputs:
            return self.linear.multiply(x)
        return x

    def aggregate(self, graph: Graph, x: Float[Array, "nodes width"]) -> Float[Array, "receivers width"]:
        raise NotImplementedError

    def __call__(
        self, graph: Graph, projected: Float[Array, "nodes projected"], key: PRNGKeyArray | None
    ) -> Float[Array, "receivers outputs"]:
        total = self.aggregate(graph, projected)
        return self.linear(total) if total.shape[1] < self.outputs else self.linear.add_bias(total)


class DirGNN(nnx.Module):
    """The mean of one layer along a directed graph's edges and another against them (Rossi et al. 2023)."""

    def __init__(self, along: Layer, against: Layer) -> None:
        self.along, self.against = along, against

    def project(self, x: Features) -> Float[Array, "nodes projected"]:
        return jnp.concatenate([self.along.project(x), self.against.project(x)], axis=1)

    @property
    def hops(self) -> int | None:
        return self.along.hops

    def __call__(
        self, graph: Graph, projected: Float[Array, "nodes projected"], key: PRNGKeyArray | None
    ) -> Float[Array, "receivers outputs"]:
        if self.hops == 0:
            first, second = jnp.split(projected, 2, axis=1)
            return (self.along(graph, first, key) + self.against(graph, second, key)) / 2
        along, against = (layer(way, x, own) for layer, way, own, x in self._ways(graph, key, projected))
        return (along + against) / 2

    def hop(self, graph: Graph, x: Array, projected: Array, key: PRNGKeyArray | None, last: bool) -> Array:
        ways = self._ways(graph, key, x, projected)
        along, against = (layer.hop(way, half, start, own, last) for layer, way, own, half, start in ways)
        return (along + against) / 2 if last else jnp.hstack([along, against])

    def _ways(self, graph: Graph, key: PRNGKeyArray | None, *arrays: Array) -> Iterator[tuple[Any, ...]]:
        """Yield for each direction its layer, its edges, its key, and its half of each array."""
        edges, keys = graph.edges, (None, None) if key is None else jax.random.split(key)
        for way, (layer, used) in enumerate([(self.along, edges.forward), (self.against, ~edges.forward)]):
            one_way = replace(edges, mask=edges.mask & used, weight=jnp.where(used, edges.weight, 0), way=way)
            yield layer, graph._replace(edges=one_way), keys[way], *(jnp.split(x, 2, axis=1)[way] for x in arrays)
