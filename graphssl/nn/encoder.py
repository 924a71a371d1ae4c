"""The one configurable encoder."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float, Int, PRNGKeyArray

from graphssl.errors import InputError
from graphssl.graph.batch import Graph
from graphssl.graph.compact import compact
from graphssl.graph.edit import drop_edges
from graphssl.graph.features import Features
from graphssl.graph.hops import stage, within
from graphssl.graph.pool import pool
from graphssl.inputs.schema import InputShape
from graphssl.nn.activation import Activation
from graphssl.nn.dropout import dropout
from graphssl.nn.heads import MLP
from graphssl.nn.layers.base import BothWays, Layer, LayerShape
from graphssl.nn.norm import BatchNorm, LayerNorm, pair_norm
from graphssl.sampling.memory import Load, takes_turns
from graphssl.settings.architecture import Architecture
from graphssl.settings.registry import LAYERS, loaded


class Block(nnx.Module):
    """The weights of one layer. Their attribute paths are the tensor names of the checkpoint format."""

    def __init__(
        self, depth: int, inputs: InputShape, architecture: Architecture, rng: np.random.Generator
    ) -> None:
        width, last = architecture.width, depth == architecture.depth - 1
        shape = LayerShape(width if depth else inputs.nodes, width, inputs.edges, inputs.types, last, architecture)
        if depth < 2 or not architecture.share_weights:
            build = loaded(LAYERS[architecture.encoder])
            self.layer = BothWays(build(shape, rng), build(shape, rng)) if inputs.directed else build(shape, rng)
        self.is_linear = last and architecture.linear_output
        self.norm_name = "none" if self.is_linear else architecture.norm
        if not self.is_linear:
            self.activation = Activation(architecture.activation)
        if self.norm_name in ("batch", "layer"):
            self.norm = BatchNorm(width) if self.norm_name == "batch" else LayerNorm(width)
        if architecture.virtual_node and not last:
            self.virtual = MLP(width, width, width, "relu", rng)

    def finish(self, graph: Graph, x: Float[Array, "nodes width"], training: bool) -> Float[Array, "nodes width"]:
        if self.is_linear:
            return x
        if self.norm_name == "pair":  # After the activation, it would make every sum and mean readout zero.
            return self.activation(pair_norm(graph, x))
        x = self.activation(x)
        return x if self.norm_name == "none" else self.norm(x, graph.nodes.mask, training)


class Encoder(nnx.Module):
    """`depth` times: dropout, message passing, activation and norm, residual, virtual node.

    Rows of masked nodes come out finite but meaningless. Dropout and DropEdge need a `key`, and `training`
    makes norms use the statistics of the batch.
    """

    def __init__(self, inputs: InputShape, architecture: Architecture, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.architecture = architecture
        self.blocks = nnx.List([Block(depth, inputs, architecture, rng) for depth in range(architecture.depth)])
        for path, node in nnx.iter_graph(self):
            if isinstance(node, Array | np.ndarray):
                raise InputError(
                    f"A checkpoint would not hold the plain array {'.'.join(map(str, path))}. "
                    "Wrap it in nnx.Param, or in nnx.Variable if it is not trained."
                )

    @property
    def width(self) -> int:
        """The width of an embedding."""
        joined = self.architecture.depth if self.architecture.jumping_knowledge == "concat" else 1
        return joined * self.architecture.width

    @property
    def hops(self) -> int | None:
        """How far its messages go, or `None` if a layer does not say."""
        each = self.load().hops
        return None if None in each else sum(filter(None, each))

    def load(self) -> Load:
        hops = tuple(self.layer_at(depth).hops for depth in range(len(self.blocks)))
        parameters = sum(leaf.size for leaf in jax.tree.leaves(nnx.state(self, nnx.Param)))
        return Load(self.architecture, hops, parameters)

    def layer_at(self, depth: int) -> Layer | BothWays:
        return self.blocks[min(depth, 1) if self.architecture.share_weights else depth].layer

    def project(self, features: Features, key: PRNGKeyArray | None = None) -> Float[Array, "nodes projected"]:
        """The part of the first layer that works on each node alone, often most of the encoder's work.

        It commutes with any reordering or replacing of rows, so views that differ only in that share it.
        """
        return self.layer_at(0).project(dropout(_fold(key, 0), features, self.architecture.first_dropout))

    def __call__(
        self,
        graph: Graph,
        key: PRNGKeyArray | None = None,
        *,
        training: bool = False,
        projected: Float[Array, "nodes projected"] | None = None,
        pooled: bool = False,
    ) -> Float[Array, "rows width"]:
        """Embeddings of the nodes, or if `pooled` of the graphs. `projected` stands in for `project`.

        In a batch of sampled neighbours each hop computes fewer rows, and only those of the last come out.
        """
        settings = self.architecture
        if projected is None:
            projected = self.project(graph.nodes.features, key)
        if key is not None and settings.drop_edge:
            graph = drop_edges(jax.random.fold_in(key, 2 * settings.depth), graph, settings.drop_edge)
        if pooled and graph.edges.most_nodes and self.hops is not None:
            graph, projected = compact(graph, projected)

        outputs: list[Array] = []
        virtual, left = jnp.zeros((len(graph.n_node), settings.width)), len(graph.edges.rounds)
        for depth, block in enumerate(self.blocks):
            layer, layer_key = self.layer_at(depth), _fold(key, settings.depth + depth)
            if depth:
                x = outputs[-1]
                if settings.virtual_node:
                    near = within(graph, left)
                    virtual = self.blocks[depth - 1].virtual(virtual + pool(near, x, "mean"))
                    x += virtual[near.nodes.graph]
                projected = layer.project(dropout(_fold(key, depth), x, settings.dropout))
            passed = projected
            if graph.edges.rounds and layer.hops:
                for hop in range(1, layer.hops + 1):
                    passed, left = (
                        layer.hop(stage(graph, left), passed, projected, layer_key, hop == layer.hops),
                        left - 1,
                    )
            else:
                passed = layer(graph, projected, layer_key)
            output = block.finish(within(graph, left), passed, training)
            outputs = [earlier[: len(output)] for earlier in outputs]
            outputs.append(outputs[-1] + output if depth and settings.residual else output)

        if settings.jumping_knowledge != "concat":
            outputs = [reduce(jnp.maximum, outputs) if settings.jumping_knowledge == "max" else outputs[-1]]
        if pooled:  # Before joining, which then copies a row per graph and not per node.
            outputs = [pool(graph, x, settings.readout) for x in outputs]
        return jnp.concatenate(outputs, axis=1)

    def views(self, graphs: Sequence[Graph], key: PRNGKeyArray, *, pooled: bool = False) -> list[Array]:
        """Training embeddings of several views of one batch, each with its own dropout and statistics.

        Views whose augmentations left the features alone share `project`.
        """
        shared, features = None, graphs[0].nodes.features
        if not self.architecture.first_dropout and all(graph.nodes.features is features for graph in graphs):
            shared = self.project(features)
        return [
            self(graph, view_key, training=True, projected=shared, pooled=pooled)
            for graph, view_key in zip(graphs, jax.random.split(key, len(graphs)), strict=True)
        ]

    def view_rows(self, graphs: Sequence[Graph], key: PRNGKeyArray, rows: Int[Array, " rows"]) -> list[Array]:
        """These rows of `views`. Large views run in turn, and again for the gradient, which halves the memory."""
        is_alike = len({jax.tree.structure(graph) for graph in graphs}) == 1
        if not (is_alike and takes_turns(len(graphs[0].nodes.mask), self.architecture)):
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


def _fold(key: PRNGKeyArray | None, number: int) -> PRNGKeyArray | None:
    return None if key is None else jax.random.fold_in(key, number)
