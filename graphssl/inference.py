"""Running an encoder over a whole `Dataset`."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float, Int

from graphssl.data.dataset import Level
from graphssl.errors import DivergedError
from graphssl.graph.batch import Graph
from graphssl.inputs.schema import Inputs
from graphssl.nn.encoder import Encoder
from graphssl.sampling.packing import Packer, Table, assemble
from graphssl.sampling.samplers import Sampler, make_sampler

GRAPHS_PER_CHUNK = 128
_CALIBRATION_BATCHES = 64


@partial(jax.jit, static_argnums=(0, 1))
def _embed_batch(graphdef: nnx.GraphDef, level: Level, state: Any, table: Table, packed: Graph) -> Array:
    encoder, graph = nnx.merge(graphdef, state), assemble(table, packed)
    return encoder(graph, pooled=level == "graph")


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

    def __call__(self, encoder: Encoder) -> Float[np.ndarray, "rows width"]:
        graphdef, state = nnx.split(encoder)
        rows = []
        for packed in self._kept or self._batches():
            real = np.asarray(packed.nodes.mask if self._level == "node" else packed.globals.mask)
            rows.append(np.asarray(_embed_batch(graphdef, self._level, state, self._table, packed))[real])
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
    return Embedder(inputs, level, None, graphs_per_chunk)(encoder)


@partial(jax.jit, static_argnums=0)
def _batch_statistics(graphdef: nnx.GraphDef, state: Any, table: Table, packed: Graph) -> Any:
    encoder = nnx.merge(graphdef, state, copy=True)
    encoder(assemble(table, packed), training=True)
    return nnx.to_pure_dict(nnx.state(encoder, nnx.BatchStat))


class Calibrator:
    """Sets an encoder's norm statistics to their averages over shuffled batches without augmentation or dropout."""

    def __init__(self, sampler: Sampler, most_batches: int = _CALIBRATION_BATCHES) -> None:
        batches, steps = jax.device_get(sampler.epoch(0)), range(min(sampler.steps, most_batches))
        self._table, self._batches = sampler.table, [jax.tree.map(itemgetter(step), batches) for step in steps]

    def __call__(self, encoder: Encoder) -> None:
        if not nnx.state(encoder, nnx.BatchStat):
            return
        graphdef, state = nnx.split(encoder)
        statistics = [_batch_statistics(graphdef, state, self._table, batch) for batch in self._batches]
        nnx.update(encoder, jax.tree.map(lambda *values: jax.device_put(np.mean(values, axis=0)), *statistics))


@jax.enable_x64(False)
def calibrate(encoder: Encoder, inputs: Inputs) -> None:
    if nnx.state(encoder, nnx.BatchStat):
        Calibrator(make_sampler(inputs, GRAPHS_PER_CHUNK, seed=0))(encoder)
