"""The one configurable encoder."""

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
    ) -> Float[Array, "nodes width"]:
        """Node embeddings. `projected` stands in for `self.project(graph, key)`."""
        outputs: list[Array] = []
        x = self.project(graph, key) if projected is None else projected
        for depth, block in enumerate(self.blocks):
            if depth:
                x = self._project(depth, x, key)
            x = block.activation(block.layer(graph, x))
            if block.norm is not None:
                x = block.norm(x, graph.nodes.mask, training)
            outputs.append(x)
        return jnp.concatenate(outputs, axis=1) if self.architecture.jumping_knowledge == "concat" else x

    def readout(self, graph: Graph, nodes: Float[Array, "nodes width"]) -> Float[Array, "graphs width"]:
        """Graph embeddings from node embeddings."""
        return pool(graph, nodes, self.architecture.readout)
