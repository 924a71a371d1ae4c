"""The one configurable encoder."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float, PRNGKeyArray

from graphssl.graph.batch import Graph
from graphssl.graph.features import Features
from graphssl.graph.pool import pool
from graphssl.nn.activation import Activation
from graphssl.nn.dropout import dropout
from graphssl.nn.layers import LAYERS
from graphssl.nn.norm import BatchNorm
from graphssl.settings.groups import Architecture


class Block(nnx.Module):
    """The weights of one layer. Their attribute paths are the tensor names of the checkpoint format."""

    def __init__(self, inputs: int, architecture: Architecture, rng: np.random.Generator) -> None:
        self.layer = LAYERS[architecture.encoder](inputs, architecture.width, rng)
        self.activation = Activation(architecture.activation)
        self.norm = BatchNorm(architecture.width) if architecture.norm == "batch" else None


class Encoder(nnx.Module):
    """`depth` times: dropout, message passing, activation, norm.

    Rows of masked nodes come out finite but meaningless. Dropout needs a `key`, and `training` makes norms
    use the statistics of the batch.
    """

    def __init__(self, inputs: int, architecture: Architecture, seed: int) -> None:
        rng = np.random.default_rng(seed)
        widths = [inputs] + [architecture.width] * (architecture.depth - 1)
        self.architecture = architecture
        self.blocks = nnx.List([Block(width, architecture, rng) for width in widths])

    @property
    def width(self) -> int:
        """The width of an embedding."""
        joined = self.architecture.depth if self.architecture.jumping_knowledge == "concat" else 1
        return joined * self.architecture.width

    def project(self, graph: Graph, key: PRNGKeyArray | None = None) -> Float[Array, "nodes projected"]:
        """The part of the first layer that works on each node alone, often most of the encoder's work.

        It commutes with any reordering of the nodes' features, so views that differ only in that share it.
        """
        return self._project(0, graph.nodes.features, key)

    def _project(self, depth: int, x: Features, key: PRNGKeyArray | None) -> Float[Array, "nodes projected"]:
        key = None if key is None else jax.random.fold_in(key, depth)
        return self.blocks[depth].layer.project(dropout(key, x, self.architecture.dropout))

    def __call__(
        self,
        graph: Graph,
        key: PRNGKeyArray | None = None,
        *,
        training: bool = False,
        projected: Float[Array, "nodes projected"] | None = None,
        pooled: bool = False,
    ) -> Float[Array, "rows width"]:
        """Embeddings of the nodes, or if `pooled` of the graphs. `projected` stands in for `project`."""
        outputs: list[Array] = []
        x = self.project(graph, key) if projected is None else projected
        for depth, block in enumerate(self.blocks):
            if depth:
                x = self._project(depth, x, key)
            x = block.activation(block.layer(graph, x))
            if block.norm is not None:
                x = block.norm(x, graph.nodes.mask, training)
            outputs.append(x)
        if self.architecture.jumping_knowledge == "none":
            outputs = outputs[-1:]
        if pooled:  # Before joining, which then copies a row per graph and not per node.
            outputs = [pool(graph, x, self.architecture.readout) for x in outputs]
        return jnp.concatenate(outputs, axis=1)

    def views(self, graphs: Sequence[Graph], key: PRNGKeyArray, *, pooled: bool = False) -> list[Array]:
        """Training embeddings of several views of one batch, each with its own dropout and statistics.

        Views whose augmentations left the features alone share `project`.
        """
        shared = None
        if not self.architecture.dropout and all(g.nodes.features is graphs[0].nodes.features for g in graphs):
            shared = self.project(graphs[0])
        return [
            self(graph, view_key, training=True, projected=shared, pooled=pooled)
            for graph, view_key in zip(graphs, jax.random.split(key, len(graphs)), strict=True)
        ]
