"""Exact embeddings of one large graph, a layer at a time.

Each layer runs over all nodes, in chunks of bounded size, before the next begins. What lies between the layers
is on disk if it is large.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jax import Array
from jaxtyping import Float

from graphssl import scratch
from graphssl.data.columns import Matrix
from graphssl.graph.batch import Graph, Nodes
from graphssl.graph.features import pad_sparse
from graphssl.inputs.schema import Inputs
from graphssl.nn.norm import EPSILON
from graphssl.nn.snapshot import Snapshot
from graphssl.sampling.packing import Packer, placed
from graphssl.sampling.samples import Numbers, pack_edges, padded, ranges

VALUES_PER_CHUNK = 2**22

Store = Float[np.ndarray, "nodes width"]


def _without_edges(nodes: int) -> Graph:
    return Graph(Nodes(None, jnp.ones(nodes, bool), None), *[None] * 6)


@partial(jax.jit, static_argnums=0)
def _project(depth: int, encoder: Snapshot, virtual: Array | None, x: Any) -> Array:
    """A layer without hops runs whole."""
    layer = encoder.module().layer_at(depth)
    projected = layer.project(x if virtual is None else x + virtual)
    return projected if layer.hops else layer(_without_edges(len(projected)), projected, None)


@partial(jax.jit, static_argnums=0)
def _virtual(depth: int, encoder: Snapshot, total: Array) -> Array:
    return encoder.module().blocks[depth].virtual(total)


@partial(jax.jit, static_argnums=(0, 1))
def _hop(depth: int, last: bool, encoder: Snapshot, graph: Graph, tables: Any, gathered: Any) -> Array:
    """The rows of the previous hop and of `project` are in `tables`, or if that is `None` already `gathered`."""
    rows = graph.nodes.rows, graph.nodes.rows[: len(graph.edges.row_starts) - 1]
    x, projected = (
        given if table is None else table[at] for table, given, at in zip(tables, gathered, rows, strict=True)
    )
    return encoder.module().layer_at(depth).hop(graph, x, projected, None, last)


@partial(jax.jit, static_argnums=0)
def _activate(depth: int, encoder: Snapshot, x: Array) -> Array:
    return encoder.module().blocks[depth].activation(x)


@partial(jax.jit, static_argnums=0)
def _finish(depth: int, encoder: Snapshot, moments: Any, x: Array, earlier: Array | None = None) -> Array:
    """PairNorm takes the whole graph's `moments`."""
    block = encoder.module().blocks[depth]
    if block.norm_name == "pair":
        x = block.activation((x - moments[0][None]) * jax.lax.rsqrt(moments[1].sum() + EPSILON))
    else:
        x = block.finish(_without_edges(len(x)), x, False)
    return x if earlier is None else x + earlier


class Layerwise:
    """For one graph, and an encoder whose layers all say how many `hops` they make."""

    def __init__(self, inputs: Inputs, values_per_chunk: int | None = None) -> None:
        self._data, self._packer, self._values = inputs.data, Packer(inputs), values_per_chunk or VALUES_PER_CHUNK

    def __call__(
        self, snapshot: Snapshot, rows: Numbers | None = None, calibrating: bool = False
    ) -> tuple[Float[np.ndarray, "rows width"], Snapshot]:
        """Embeddings of all nodes or of `rows`. If `calibrating`, batch norms first take the graph's statistics."""
        encoder = snapshot.module()
        settings, everything = encoder.architecture, np.arange(self._data.num_nodes)
        sees_all = rows is None or calibrating or settings.virtual_node or settings.norm == "pair"
        needed = [everything if sees_all else np.unique(rows)]  # type: ignore[arg-type]
        for _ in range(encoder.hops):
            needed.append(self._widened(needed[-1]))

        x: Matrix = self._packer.features
        virtual, joined = None, None
        for depth, block in enumerate(encoder.blocks):
            if depth and settings.virtual_node:
                total = self._moments(lambda rows: rows, x)[0][None] + (0 if virtual is None else virtual)
                virtual = _virtual(depth - 1, snapshot, total)
            layer, passed = encoder.layer_at(depth), x
            if virtual is not None or not layer.hops or not _leaves_alone(layer.project, x):
                passed = self._map(partial(_project, depth, snapshot, virtual), needed[-1], x)
            projected = passed
            for hop in range(1, layer.hops + 1):
                needed.pop()
                passed = self._pass(
                    partial(_hop, depth, hop == layer.hops, snapshot), needed[-1], passed, projected
                )
            del projected

            moments = self._moments(lambda rows: rows, passed) if block.norm_name == "pair" else None
            if calibrating and block.norm_name == "batch":
                measured = jax.device_put(self._moments(partial(_activate, depth, snapshot), passed))
                names = [("blocks", depth, "norm", name) for name in ("mean", "variance")]
                stats = flatten_dict(snapshot.stats) | dict(zip(names, measured, strict=True))
                snapshot = replace(snapshot, stats=unflatten_dict(stats))
            stores = [passed, x] if depth and settings.residual else [passed]
            x = self._map(partial(_finish, depth, snapshot, moments), needed[-1], *stores)
            del passed, stores
            joined = self._join(joined, x, depth, settings.jumping_knowledge, encoder.width)
        assert joined is not None
        return joined if rows is None else joined[rows], snapshot

    def _widened(self, rows: Numbers) -> Numbers:
        """With their neighbours."""
        if 2 * len(rows) > self._data.num_nodes:
            return rows if len(rows) == self._data.num_nodes else np.arange(self._data.num_nodes)
        reached = np.zeros(self._data.num_nodes, bool)
        reached[rows] = True
        for _, slots in self._blocks(rows, len(rows), self._values):
            reached[self._data.edges.senders[slots]] = True
        return np.flatnonzero(reached)

    def _blocks(self, rows: Numbers, most_rows: int, most_slots: int) -> Iterator[tuple[Numbers, Numbers]]:
        """Runs of `rows` with their slots. A hub with more than `most_slots` is alone in its block."""
        degrees, start = self._data.degrees[rows], 0
        before = np.append(0, np.cumsum(degrees))
        while start < len(rows):
            stop = np.clip(
                np.searchsorted(before, before[start] + most_slots, "right") - 1, start + 1, start + most_rows
            )
            yield rows[start:stop], ranges(self._data.row_starts[rows[start:stop]], degrees[start:stop])
            start = stop

    def _chunks(self, rows: Numbers, stores: Sequence[Matrix]) -> Iterator[tuple[Numbers, list[Any]]]:
        """Some of `rows`, and those rows of each store, padded to one shape."""
        width = stores[0].shape[1] if isinstance(stores[0], np.ndarray) else 512
        size = min(_power_of_two(self._values // max(width, 128)), self._data.num_nodes)
        for start in range(0, len(rows), size):
            part = rows[start : start + size]
            taken = [store[part] for store in stores]
            _release(part, *stores)
            yield (
                part,
                [
                    padded(each, size)
                    if isinstance(each, np.ndarray)
                    else pad_sparse(each, size, _power_of_two(each.nnz + 1))
                    for each in taken
                ],
            )

    def _map(self, function: Callable[..., Array], rows: Numbers, *stores: Matrix) -> Store:
        return self._stored((part, function(*chunks)) for part, chunks in self._chunks(rows, stores))

    def _moments(self, function: Callable[[Any], Any], store: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of each column of `function(store)`."""
        count, total, squares = self._data.num_nodes, np.zeros(1), np.zeros(1)
        for part, (chunk,) in self._chunks(np.arange(count), [store]):
            values = np.asarray(function(chunk), np.float64)[: len(part)]
            total, squares = total + values.sum(axis=0), squares + np.einsum("ij,ij->j", values, values)
        return np.float32(total / count), np.float32(np.maximum(squares / count - (total / count) ** 2, 0))  # type: ignore[return-value]

    def _pass(self, function: Callable[..., Array], rows: Numbers, x: Any, projected: Any) -> Store:
        """Each slot has a row of its own for its sender, after the rows of the receivers."""
        data, tables = self._data, (placed(x), placed(projected))
        items = max(len(data.edges.senders), data.num_nodes)
        most_slots = _power_of_two(min(self._values // x.shape[1], items))
        most_rows = _power_of_two(min(most_slots, 2 * most_slots * data.num_nodes // items))

        def results() -> Iterator[tuple[Numbers, Array]]:
            for part, slots in self._blocks(rows, most_rows, most_slots):
                count = max(most_slots, _power_of_two(len(slots)))
                receivers = np.repeat(np.arange(len(part), dtype=np.int32), data.degrees[part])
                nodes = np.append(padded(part, most_rows, dtype=np.int32), padded(data.edges.senders[slots], count))
                graph = Graph(
                    Nodes(None, np.ones(len(nodes), bool), None, nodes, data.weighted_degrees[nodes]),
                    pack_edges(self._packer, slots, receivers, most_rows, count),
                    receivers=padded(receivers, count),
                    senders=np.arange(most_rows, len(nodes), dtype=np.int32),
                    **dict.fromkeys(("globals", "n_node", "n_edge")),
                )
                wanted = zip(tables, (x, projected), (nodes, nodes[:most_rows]), strict=True)
                yield (
                    part,
                    function(graph, tables, [store[at] if table is None else None for table, store, at in wanted]),
                )
                _release(slots, data.edges.senders, data.edges.weights)

        passed = self._stored(results())
        for store in (x, projected):
            scratch.release(store)
        return passed

    def _stored(self, results: Iterator[tuple[Numbers, Array]]) -> Store:
        """Each result is written while the device computes the next."""
        waiting = next(results)
        store = scratch.zeros((self._data.num_nodes, waiting[1].shape[1]))
        while waiting:
            (part, values), waiting = waiting, next(results, None)  # type: ignore[assignment]
            store[part] = np.asarray(values)[: len(part)]
            _release(part, store)
        return store

    def _join(self, joined: Store | None, x: Store, depth: int, how: str, width: int) -> Store:
        if how == "none":
            return x
        joined = scratch.zeros((len(x), width)) if joined is None else joined
        for block in scratch.sweep(joined, x):
            if how == "concat":
                joined[block, depth * x.shape[1] : (depth + 1) * x.shape[1]] = x[block]
            else:
                joined[block] = np.maximum(joined[block], x[block]) if depth else x[block]
        return joined


def _power_of_two(count: int) -> int:
    """The least that is at least `count`, and 1 for less."""
    return 1 << max(int(count) - 1, 0).bit_length()


def _release(rows: Numbers, *stores: Any) -> None:
    for store in stores:
        if len(rows) and isinstance(store, np.ndarray):
            scratch.release(store[rows[0] : rows[-1] + 1])


def _leaves_alone(project: Callable[[Any], Any], x: Matrix) -> bool:
    """Whether it gives these rows back as they are, so that they need no copy."""
    if not isinstance(x, np.ndarray):
        return False
    return jax.eval_shape(lambda rows: None if project(rows) is rows else rows, x[:1]) is None
