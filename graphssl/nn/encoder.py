"""The one configurable encoder."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float, Int, PRNGKeyArray

from graphssl.config.architecture import Architecture
from graphssl.config.registry import LAYERS, import_entry
from graphssl.errors import InputError
from graphssl.features.schema import InputShape
from graphssl.graph.batch import Graph
from graphssl.graph.compact import compact
from graphssl.graph.edit import drop_edges
from graphssl.graph.features import Features
from graphssl.graph.hops import hop_block, within_hops
from graphssl.graph.kernels.pool import pool
from graphssl.nn.activation import Activation
from graphssl.nn.dropout import dropout
from graphssl.nn.heads import MLP
from graphssl.nn.input_module import InputModule
from graphssl.nn.layers.base import DirGNN, Layer, LayerShape
from graphssl.nn.norm import BatchNorm, LayerNorm, pair_norm
from graphssl.nn.wiring import block_of_layer, run_layers
from graphssl.sampling.cost import LayerCost, StepCost
from graphssl.sampling.memory import recomputes_views


class EncoderLayer(nnx.Module):
    """One message-passing layer with its activation, its norm, and the virtual node's MLP that follows it."""

    def __init__(self, depth: int, shape: LayerShape, directed: bool, rng: np.random.Generator) -> None:
        architecture, width = shape.architecture, shape.outputs
        build = import_entry(LAYERS[architecture.encoder])
        self.cost: LayerCost = build.memory_cost(shape)
        if depth < 2 or not architecture.share_weights:
            self.layer = DirGNN(build(shape, rng), build(shape, rng)) if directed else build(shape, rng)
        self.is_linear = shape.last and architecture.linear_output
        self.norm_name = "none" if self.is_linear else architecture.norm
        if not self.is_linear:
            self.activation = Activation(architecture.activation)
        if self.norm_name in ("batch", "layer"):
            self.norm = BatchNorm(width) if self.norm_name == "batch" else LayerNorm(width)
        if architecture.virtual_node and not shape.last:
            self.virtual = MLP(width, width, width, "relu", rng)

    def finish(
        self,
        graph: Graph,
        x: Float[Array, "nodes width"],
        skip: Float[Array, "earlier width"] | None,
        training: bool,
        moments: tuple[Array, Array] | None = None,
    ) -> Float[Array, "nodes width"]:
        """Apply activation and norm, and add `skip`. For a chunk, PairNorm takes the whole graph's `moments`."""
        if self.norm_name == "pair":  # After the activation, it would make every sum and mean readout zero.
            x = pair_norm(graph, x, moments)
        if not self.is_linear:
            x = self.activation(x)
        if self.norm_name in ("batch", "layer"):
            x = self.norm(x, graph.nodes.mask, training)
        return x if skip is None else skip[: len(x)] + x


class Encoder(nnx.Module):
    """The `GraphEncoder` that an `Architecture` describes.

    The input module, then `depth` times: dropout, message passing, activation and norm, residual, virtual node.
    """

    def __init__(
        self, inputs: InputShape, architecture: Architecture, seed: int, input_module: InputModule | None = None
    ) -> None:
        rng, width = np.random.default_rng(seed), architecture.width
        self.architecture = architecture
        self.input_module = input_module or InputModule(inputs.nodes)
        self.blocks = nnx.List[EncoderLayer]()
        for depth in range(architecture.depth):
            taken, last = width if depth else self.input_module.width, depth == architecture.depth - 1
            shape = LayerShape(taken, width, inputs.edges, inputs.types, last, architecture)
            self.blocks.append(EncoderLayer(depth, shape, inputs.directed, rng))
        for path, node in nnx.iter_graph(self):
            if isinstance(node, Array | np.ndarray):
                raise InputError(
                    f"A checkpoint would not hold the plain array {'.'.join(map(str, path))}. "
                    "Wrap it in nnx.Param, or in nnx.Variable if it is not trained."
                )

    @property
    def embedding_blocks(self) -> dict[str, slice]:
        settings = self.architecture
        names = dict.fromkeys(filter(None, (block_of_layer(settings, depth) for depth in range(settings.depth))))
        return {name: slice(i * settings.width, (i + 1) * settings.width) for i, name in enumerate(names)}

    @property
    def width(self) -> int:
        return len(self.embedding_blocks) * self.architecture.width

    @property
    def hops(self) -> int | None:
        """The number of hops that its messages travel, or `None` if a layer does not say."""
        each = self._hops_by_layer()
        return None if None in each else sum(filter(None, each))

    def _hops_by_layer(self) -> tuple[int | None, ...]:
        return tuple(self.layer_at(depth).hops for depth in range(len(self.blocks)))

    def step_cost(self) -> StepCost:
        parameters = sum(leaf.size for leaf in jax.tree.leaves(nnx.state(self, nnx.Param)))
        costs = tuple(block.cost for block in self.blocks)
        return StepCost(self.architecture, self._hops_by_layer(), costs, parameters)

    def layer_at(self, depth: int) -> Layer | DirGNN:
        return self.blocks[min(depth, 1) if self.architecture.share_weights else depth].layer

    def project(self, features: Features, key: PRNGKeyArray | None = None) -> Float[Array, "nodes projected"]:
        return self.project_at(0, features, key)

    def project_at(
        self, depth: int, x: Features, key: PRNGKeyArray | None = None
    ) -> Float[Array, "nodes projected"]:
        """Run all that precedes the messages of the layer at `depth`. It works on each row alone."""
        rate = self.architecture.dropout if depth else self.architecture.first_dropout
        return self.layer_at(depth).project(dropout(_fold(key, depth), x if depth else self.input_module(x), rate))

    def __call__(
        self,
        graph: Graph,
        key: PRNGKeyArray | None = None,
        *,
        training: bool = False,
        projected: Float[Array, "nodes projected"] | None = None,
        pooled: bool = False,
    ) -> Float[Array, "rows width"]:
        settings = self.architecture
        if projected is None:
            projected = self.project(graph.nodes.features, key)
        if key is not None and settings.drop_edge:
            graph = drop_edges(jax.random.fold_in(key, 2 * settings.depth), graph, settings.drop_edge)
        if pooled and graph.edges.most_nodes and self.hops is not None:
            graph, projected = compact(graph, projected)

        executor = _BatchExecutor(self, graph, key, training)
        run_layers(settings, executor, projected)
        outputs = list(executor.kept.values())
        if pooled:  # Pooling first leaves a row per graph to concatenate, and not one per node.
            outputs = [pool(graph, x, settings.readout) for x in outputs]
        return jnp.concatenate(outputs, axis=1)

    def views(self, graphs: Sequence[Graph], key: PRNGKeyArray, *, pooled: bool = False) -> list[Array]:
        """Embed several views. Those whose augmentations left the features alone share `project`."""
        shared, features = None, graphs[0].nodes.features
        if not self.architecture.first_dropout and all(graph.nodes.features is features for graph in graphs):
            shared = self.project(features)
        return [
            self(graph, view_key, training=True, projected=shared, pooled=pooled)
            for graph, view_key in zip(graphs, jax.random.split(key, len(graphs)), strict=True)
        ]

    def view_rows(self, graphs: Sequence[Graph], key: PRNGKeyArray, rows: Int[Array, " rows"]) -> list[Array]:
        """Return these rows of `views`.

        Large views run in turn, and again for the gradient, which halves the memory.
        """
        is_alike = len({jax.tree.structure(graph) for graph in graphs}) == 1
        if not (is_alike and recomputes_views(len(graphs[0].nodes.mask), self.architecture)):
            return [x[rows] for x in self.views(graphs, key)]
        graphdef, *states = nnx.split(self, nnx.Param, ...)
        params, stats = states

        @jax.checkpoint
        def run(stats: Any, view: tuple[Graph, PRNGKeyArray]) -> tuple[Any, Array]:
            encoder = nnx.merge(graphdef, params, stats, copy=True)
            x = encoder(*view, training=True)
            return nnx.state(encoder, nnx.Not(nnx.Param)), x[rows]

        stacked = jax.tree.map(lambda *arrays: jnp.stack(arrays), *graphs)
        stats, found = jax.lax.scan(run, stats, (stacked, jax.random.split(key, len(graphs))))
        nnx.update(self, stats)
        return list(found)


class _BatchExecutor:
    """Runs the layers on one batch. The first layer's input is projected already."""

    def __init__(self, encoder: Encoder, graph: Graph, key: PRNGKeyArray | None, training: bool) -> None:
        self._encoder, self._graph, self._key, self._training = encoder, graph, key, training
        self._hops_left = len(graph.edges.blocks)
        self.kept: dict[str, Array] = {}

    def _remaining(self) -> Graph:
        """Return the batch with the nodes that are still computed: of sampled neighbours, fewer after each hop."""
        return within_hops(self._graph, self._hops_left)

    def mean(self, x: Array) -> Array:
        return pool(self._remaining(), x, "mean")

    def virtual_node(self, depth: int, total: Array) -> Array:
        return self._encoder.blocks[depth].virtual(total)

    def convolve(self, depth: int, x: Array, virtual: Array | None) -> Array:
        encoder, graph = self._encoder, self._graph
        if virtual is not None:
            x += virtual[self._remaining().nodes.graph]
        projected = x = encoder.project_at(depth, x, self._key) if depth else x
        layer, key = encoder.layer_at(depth), _fold(self._key, encoder.architecture.depth + depth)
        if not (graph.edges.blocks and layer.hops):
            return layer(graph, projected, key)
        for hop in range(1, layer.hops + 1):
            x = layer.hop(hop_block(graph, self._hops_left), x, projected, key, hop == layer.hops)
            self._hops_left -= 1
        return x

    def finish(self, depth: int, x: Array, skip: Array | None) -> Array:
        return self._encoder.blocks[depth].finish(self._remaining(), x, skip, self._training)

    def keep(self, block: str, x: Array) -> None:
        self.kept = {name: earlier[: len(x)] for name, earlier in self.kept.items()}
        self.kept[block] = jnp.maximum(self.kept[block], x) if block in self.kept else x


def _fold(key: PRNGKeyArray | None, number: int) -> PRNGKeyArray | None:
    return None if key is None else jax.random.fold_in(key, number)
