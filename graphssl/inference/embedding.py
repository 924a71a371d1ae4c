"""Running an encoder over a whole `Dataset`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from flax import nnx
from flax.traverse_util import flatten_dict, unflatten_dict
from jax import Array
from jaxtyping import Float, Int

from graphssl.data.dataset import Level
from graphssl.data.subsets import nodes_of
from graphssl.errors import DivergedError
from graphssl.features.schema import Inputs
from graphssl.graph.batch import Graph
from graphssl.inference.layerwise import embed_by_layer
from graphssl.nn.encoder import Encoder
from graphssl.nn.snapshot import Snapshot
from graphssl.runtime import memmap
from graphssl.sampling.packing import FeatureTable, Packer, assemble
from graphssl.sampling.samplers import GraphBatches, Sampler, WholeGraph, make_sampler

GRAPHS_PER_CHUNK = 128
_CALIBRATION_BATCHES = 64
# One graph is embedded a layer at a time if an array of its nodes or messages would hold more values than this.
MOST_VALUES_AT_ONCE = 2**25
# An embedder keeps its batches packed if they have at most this many edge slots.
_MAX_CACHED_SLOTS = 2**23


def _goes_by_layer(inputs: Inputs, snapshot: Snapshot) -> bool:
    if (data := inputs.data).is_collection or (encoder := snapshot.module()).hops is None:
        return False
    widest = max(encoder.width, inputs.nodes.shape[1] if isinstance(inputs.nodes, np.ndarray) else 0)
    return max(data.num_nodes * widest, len(data.edges.senders) * encoder.width // 8) > MOST_VALUES_AT_ONCE


@partial(jax.jit, static_argnums=0)
def _embed_batch(level: Level, encoder: Snapshot, table: FeatureTable, packed: Graph) -> Array:
    return encoder.module()(assemble(table, packed), pooled=level == "graph")


class Embedder:
    """Embeds the nodes or graphs in `rows`, or all, in that order. A collection goes in chunks of one shape."""

    def __init__(
        self,
        inputs: Inputs,
        level: Level,
        rows: Int[np.ndarray, " rows"] | None = None,
        graphs_per_chunk: int = GRAPHS_PER_CHUNK,
    ) -> None:
        data = inputs.data
        size, graphs, self._places = min(graphs_per_chunk, data.num_graphs), np.arange(data.num_graphs), None

        def chunks(members: np.ndarray) -> np.ndarray:
            return np.pad(members, (0, -len(members) % size), constant_values=-1).reshape(-1, size)

        self._inputs, self._level, self._rows, self._packer = inputs, level, rows, Packer(inputs)
        self._members = everything = chunks(graphs)
        if rows is not None:
            graphs = np.unique(rows if level == "graph" else data.graph_of_node[rows])
            self._members = chunks(graphs)
            self._places = np.searchsorted(graphs if level == "graph" else nodes_of(data, "graph", graphs), rows)
        self._count = len(graphs) if level == "graph" else int(data.n_node[graphs].sum())
        # A part takes the padded size of the whole if it can, and with it the compiled program.
        self._padded_size = self._packer.needs(np.vstack([self._members, everything]))
        self._caches = False
        self._by_layer: bool | None = None

    def _batches(self) -> Iterator[Graph]:
        return (self._packer.pack_one(chunk, self._padded_size) for chunk in self._members)

    def with_cache(self) -> "Embedder":
        """Return this embedder, set to pack its batches only once for many calls with encoders of one shape."""
        self._caches = len(self._members) == 1 or len(self._members) * self._padded_size.edges <= _MAX_CACHED_SLOTS
        return self

    @cached_property
    def _cached(self) -> list[Graph]:
        return jax.device_put(list(self._batches()))

    @cached_property
    def _table(self) -> FeatureTable:
        return self._packer.table()

    def __call__(self, encoder: Snapshot) -> Float[np.ndarray, "rows width"]:
        if self._by_layer is None:
            self._by_layer = _goes_by_layer(self._inputs, encoder)
        embeddings = self._in_layers(encoder) if self._by_layer else self._in_batches(encoder)
        if not all(np.isfinite(embeddings[block]).all() for block in memmap.sweep(embeddings)):
            raise DivergedError(
                f"The embeddings of {self._inputs.data.name} are not finite: the encoder's weights or the features "
                "are too large. Train again with a lower `lr=`, or rescale the features."
            )
        return embeddings

    def _in_layers(self, encoder: Snapshot) -> Float[np.ndarray, "rows width"]:
        if self._level == "node":
            return embed_by_layer(self._inputs, encoder, self._rows)[0]
        nodes, readout = embed_by_layer(self._inputs, encoder)[0], encoder.module().architecture.readout
        pooled = nodes.max(axis=0) if readout == "max" else getattr(nodes, readout)(axis=0, dtype=np.float64)
        return pooled[None].astype(np.float32)

    def _in_batches(self, encoder: Snapshot) -> Float[np.ndarray, "rows width"]:
        embeddings, done = np.zeros(0), 0
        for packed in self._cached if self._caches else self._batches():
            real = int(np.asarray(packed.nodes.mask if self._level == "node" else packed.globals.mask).sum())
            rows = np.asarray(_embed_batch(self._level, encoder, self._table, packed))[:real]
            embeddings = embeddings if done else memmap.zeros((self._count, rows.shape[1]))
            embeddings[done : done + real], done = rows, done + real
        return embeddings if self._places is None else embeddings[self._places]


@jax.enable_x64(False)
def embed(
    encoder: Encoder,
    inputs: Inputs,
    level: Level,
    graphs_per_chunk: int = GRAPHS_PER_CHUNK,
    rows: Int[np.ndarray, " rows"] | None = None,
) -> Float[np.ndarray, "rows width"]:
    """Embed each node or graph in input order, or those in `rows`. A large result lies on disk."""
    return Embedder(inputs, level, rows, graphs_per_chunk)(Snapshot.of(encoder))


@jax.jit
def _batch_statistics(snapshot: Snapshot, table: FeatureTable, packed: Graph) -> Any:
    encoder = snapshot.module()
    encoder(assemble(table, packed), training=True)
    return nnx.to_pure_dict(nnx.state(encoder, nnx.BatchStat))


class Calibrator:
    """Gives an encoder the norm statistics of one whole graph, or their averages over a collection's clean batches.

    It uses the batches of `sampler` if they hold whole graphs.
    """

    def __init__(
        self, inputs: Inputs, sampler: Sampler | None = None, most_batches: int = _CALIBRATION_BATCHES
    ) -> None:
        self._inputs, self._sampler, self._most_batches = inputs, sampler, most_batches

    @cached_property
    def _batches(self) -> tuple[FeatureTable, list[Graph]]:
        sampler = self._sampler
        if not isinstance(sampler, GraphBatches | WholeGraph):
            sampler = make_sampler(self._inputs, GRAPHS_PER_CHUNK, seed=0)
        if isinstance(sampler, WholeGraph):
            batches = [jax.tree.map(itemgetter(0), jax.device_get(sampler.epoch(0)))]
        else:
            steps = range(min(sampler.steps, self._most_batches))
            batches = [sampler.pack(sampler.draw(0, step, 0), 0) for step in steps]
        return sampler.table, jax.device_put(batches)

    def __call__(self, encoder: Snapshot) -> Snapshot:
        if "_batches" not in vars(self) and _goes_by_layer(self._inputs, encoder):
            return embed_by_layer(self._inputs, encoder, calibrating=True)[1]
        table, batches = self._batches
        statistics = jax.device_get([_batch_statistics(encoder, table, batch) for batch in batches])
        means = jax.device_put(jax.tree.map(lambda *values: np.mean(values, axis=0), *statistics))
        return replace(encoder, stats=unflatten_dict(flatten_dict(encoder.stats) | flatten_dict(means)))


@jax.enable_x64(False)
def calibrate(encoder: Encoder, inputs: Inputs) -> None:
    """Set the statistics of the encoder's batch norms, in place, to those of `inputs`."""
    if nnx.state(encoder, nnx.BatchStat):
        nnx.update(encoder, Calibrator(inputs)(Snapshot.of(encoder)).stats)
