"""Running an encoder over a whole `Dataset`."""

from functools import partial
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float

from graphssl.data.dataset import Level
from graphssl.errors import DivergedError
from graphssl.graph.batch import Graph
from graphssl.inputs.schema import Inputs
from graphssl.nn.encoder import Encoder
from graphssl.sampling.packing import Packer, Table, assemble
from graphssl.sampling.samplers import make_sampler

GRAPHS_PER_CHUNK = 128
_CALIBRATION_BATCHES = 64


@partial(jax.jit, static_argnums=(0, 1))
def _embed_batch(graphdef: nnx.GraphDef, level: Level, state: Any, table: Table, packed: Graph) -> Array:
    encoder, graph = nnx.merge(graphdef, state), assemble(table, packed)
    return encoder(graph, pooled=level == "graph")


@jax.enable_x64(False)
def embed(
    encoder: Encoder, inputs: Inputs, level: Level, graphs_per_chunk: int = GRAPHS_PER_CHUNK
) -> Float[np.ndarray, "rows width"]:
    """An embedding of each node or graph, in input order. A collection goes through in chunks of one shape."""
    data = inputs.data
    size = min(graphs_per_chunk, data.num_graphs)
    members = np.pad(np.arange(data.num_graphs), (0, -data.num_graphs % size), constant_values=-1)
    members = members.reshape(-1, size)
    packer = Packer(inputs)
    budget, table = packer.needs(members), packer.table()
    graphdef, state = nnx.split(encoder)
    rows = []
    for chunk in members:
        packed = packer.pack_one(chunk, budget)
        real = packed.nodes.mask if level == "node" else packed.globals.mask
        rows.append(np.asarray(_embed_batch(graphdef, level, state, table, packed))[real])
        if not np.isfinite(rows[-1]).all():
            raise DivergedError(
                f"The embeddings of {data.name} are not finite: the encoder's weights or the features are too "
                "large. Pretrain again with a lower --lr, or rescale the features."
            )
    return np.concatenate(rows)


@partial(jax.jit, static_argnums=0)
def _batch_statistics(graphdef: nnx.GraphDef, state: Any, table: Table, packed: Graph) -> Any:
    encoder = nnx.merge(graphdef, state, copy=True)
    encoder(assemble(table, packed), training=True)
    return nnx.to_pure_dict(nnx.state(encoder, nnx.BatchStat))


@jax.enable_x64(False)
def calibrate(encoder: Encoder, inputs: Inputs) -> None:
    """Set the norms' statistics to their averages over shuffled batches without augmentation or dropout."""
    if not nnx.state(encoder, nnx.BatchStat):
        return
    sampler = make_sampler(inputs, GRAPHS_PER_CHUNK, seed=0)
    batches = jax.device_get(sampler.epoch(0))
    graphdef, state = nnx.split(encoder)
    statistics = [
        _batch_statistics(graphdef, state, sampler.table, jax.tree.map(itemgetter(step), batches))
        for step in range(min(len(batches.n_node), _CALIBRATION_BATCHES))
    ]
    nnx.update(encoder, jax.tree.map(lambda *values: jax.device_put(np.mean(values, axis=0)), *statistics))
