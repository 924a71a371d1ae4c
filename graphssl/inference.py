"""Running an encoder over a whole `Dataset`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from flax import nnx
from flax.traverse_util import flatten_dict, unflatten_dict
from jax import Array
from jaxtyping import Float, Int

from graphssl.data.dataset import Level
from graphssl.errors import DivergedError
from graphssl.graph.batch import Graph
from graphssl.inputs.schema import Inputs
from graphssl.nn.encoder import Encoder
from graphssl.nn.snapshot import Snapshot
from graphssl.sampling.packing import Packer, Table, assemble
from graphssl.sampling.samplers import Sampler, make_sampler

GRAPHS_PER_CHUNK = 128
_CALIBRATION_BATCHES = 64


@partial(jax.jit, static_argnums=0)
def _embed_batch(level: Level, encoder: Snapshot, table: Table, packed: Graph) -> Array:
    return encoder.module()(assemble(table, packed), pooled=level == "graph")


class Embedder:
    """Embeds the nodes or graphs of all `graphs`, in their order. A collection goes in chunks of one shape."""

    def __init__(
        self,
        inputs: Inputs,
        level: Level,
        graphs: Int[np.ndarray, " graphs"] | None = None,
        graphs_per_chunk: int = GRAPHS_PER_CHUNK,
    ) -> None:
        count = inputs.data.num_graphs
        size = min(graphs_per_chunk, count)

        def chunks(members: np.ndarray) -> np.ndarray:
            return np.pad(members, (0, -len(members) % size), constant_values=-1).reshape(-1, size)

        self._name, self._level, self._packer = inputs.data.name, level, Packer(inputs)
        self._members = chunks(np.arange(count) if graphs is None else graphs)
        # A part takes the budget of the whole if it can, and with it the compiled program.
        self._budget = self._packer.needs(np.vstack([self._members, chunks(np.arange(count))]))
        self._table = self._packer.table()
        self._kept: list[Graph] | None = None

    def _batches(self) -> Iterator[Graph]:
        return (self._packer.pack_one(chunk, self._budget) for chunk in self._members)

    def kept(self) -> "Embedder":
        """Pack once, for many calls."""
        self._kept = jax.device_put(list(self._batches()))
        return self

    def __call__(self, encoder: Snapshot) -> Float[np.ndarray, "rows width"]:
        rows = []
        for packed in self._kept or self._batches():
            real = np.asarray(packed.nodes.mask if self._level == "node" else packed.globals.mask)
            rows.append(np.asarray(_embed_batch(self._level, encoder, self._table, packed))[real])
            if not np.isfinite(rows[-1]).all():
                raise DivergedError(
                    f"The embeddings of {self._name} are not finite: the encoder's weights or the features are "
                    "too large. Train again with a lower --lr, or rescale the features."
                )
        return np.concatenate(rows)


@jax.enable_x64(False)
def embed(
    encoder: Encoder, inputs: Inputs, level: Level, graphs_per_chunk: int = GRAPHS_PER_CHUNK
) -> Float[np.ndarray, "rows width"]:
    """An embedding of each node or graph, in input order."""
    return Embedder(inputs, level, None, graphs_per_chunk)(Snapshot.of(encoder))


@jax.jit
def _batch_statistics(snapshot: Snapshot, table: Table, packed: Graph) -> Any:
    encoder = snapshot.module()
    encoder(assemble(table, packed), training=True)
    return nnx.to_pure_dict(nnx.state(encoder, nnx.BatchStat))


class Calibrator:
    """Gives an encoder the norm statistics that are the averages over clean, shuffled batches."""

    def __init__(self, sampler: Sampler, most_batches: int = _CALIBRATION_BATCHES) -> None:
        batches, steps = jax.device_get(sampler.epoch(0)), range(min(sampler.steps, most_batches))
        self._table = sampler.table
        self._batches = jax.device_put([jax.tree.map(itemgetter(step), batches) for step in steps])

    def __call__(self, encoder: Snapshot) -> Snapshot:
        statistics = jax.device_get([_batch_statistics(encoder, self._table, batch) for batch in self._batches])
        means = jax.device_put(jax.tree.map(lambda *values: np.mean(values, axis=0), *statistics))
        return replace(encoder, stats=unflatten_dict(flatten_dict(encoder.stats) | flatten_dict(means)))


@jax.enable_x64(False)
def calibrate(encoder: Encoder, inputs: Inputs) -> None:
    if nnx.state(encoder, nnx.BatchStat):
        calibrator = Calibrator(make_sampler(inputs, GRAPHS_PER_CHUNK, seed=0))
        nnx.update(encoder, calibrator(Snapshot.of(encoder)).stats)
