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

from graphssl.data.columns import Matrix
from graphssl.features.schema import Inputs
from graphssl.graph.batch import Graph, Nodes
from graphssl.graph.features import pad_sparse
from graphssl.nn.snapshot import Snapshot
from graphssl.nn.wiring import run_layers
from graphssl.runtime import memmap
from graphssl.sampling.packing import Packer, put_on_device
from graphssl.sampling.samples import Indices, pack_edges, padded, ranges

VALUES_PER_CHUNK = 2**22

Store = Float[np.ndarray, "nodes width"]


def _without_edges(nodes: int) -> Graph:
    return Graph(Nodes(None, jnp.ones(nodes, bool), None), *[None] * 6)


@partial(jax.jit, static_argnums=0)
def _project(depth: int, encoder: Snapshot, virtual: Array | None, x: Any) -> Array:
    """Project a chunk of rows. A layer without hops runs whole."""
    module = encoder.module()
    layer, projected = module.layer_at(depth), module.project_at(depth, x if virtual is None else x + virtual)
    return projected if layer.hops else layer(_without_edges(len(projected)), projected, None)


@partial(jax.jit, static_argnums=0)
def _virtual(depth: int, encoder: Snapshot, total: Array) -> Array:
    return encoder.module().blocks[depth].virtual(total)


@partial(jax.jit, static_argnums=(0, 1))
def _hop(depth: int, last: bool, encoder: Snapshot, graph: Graph, tables: Any, gathered: Any) -> Array:
    """Run one hop on a chunk.

    The rows of the previous hop and of `project` are in `tables`, or if that is `None` already `gathered`.
    """
    rows = graph.nodes.rows, graph.nodes.rows[: len(graph.edges.row_starts) - 1]
    x, projected = (
        taken if table is None else table[at] for table, taken, at in zip(tables, gathered, rows, strict=True)
    )
    return encoder.module().layer_at(depth).hop(graph, x, projected, None, last)


@partial(jax.jit, static_argnums=0)
def _activate(depth: int, encoder: Snapshot, x: Array) -> Array:
    return encoder.module().blocks[depth].activation(x)


@partial(jax.jit, static_argnums=0)
def _finish(depth: int, encoder: Snapshot, moments: Any, x: Array, skip: Array | None = None) -> Array:
    return encoder.module().blocks[depth].finish(_without_edges(len(x)), x, skip, False, moments)


def embed_by_layer(
    inputs: Inputs, snapshot: Snapshot, rows: Indices | None = None, calibrating: bool = False
) -> tuple[Float[np.ndarray, "rows width"], Snapshot]:
    """Embed all nodes of one graph, or `rows`, with an encoder whose layers all say how many `hops` they make.

    If `calibrating`, batch norms first take the graph's statistics, and the returned encoder has them.
    """
    executor = _ChunkedExecutor(inputs, snapshot, rows, calibrating)
    run_layers(snapshot.module().architecture, executor, inputs.nodes)
    assert executor.embedding is not None
    return executor.embedding if rows is None else executor.embedding[rows], executor.snapshot


class _ChunkedExecutor:
    """Runs the layers on arrays with a row for every node, of which only the needed rows are computed."""

    def __init__(self, inputs: Inputs, snapshot: Snapshot, rows: Indices | None, calibrating: bool) -> None:
        self._data, self._packer, self._values = inputs.data, Packer(inputs), VALUES_PER_CHUNK
        self.snapshot, self._encoder, self._calibrating = snapshot, snapshot.module(), calibrating
        self.embedding: Store | None = None
        self._filled: set[str] = set()
        settings = self._encoder.architecture
        sees_all = calibrating or settings.virtual_node or settings.norm == "pair"
        # The list holds the nodes that each hop computes, from the last to the first, and then the input's.
        self._needed = [np.arange(self._data.num_nodes) if rows is None or sees_all else np.unique(rows)]
        for _ in range(self._encoder.hops):
            self._needed.append(self._with_neighbours(self._needed[-1]))

    def mean(self, x: Matrix) -> Array:
        return jax.device_put(self._moments(lambda rows: rows, x)[0][None])

    def virtual_node(self, depth: int, total: Array) -> Array:
        return _virtual(depth, self.snapshot, total)

    def convolve(self, depth: int, x: Matrix, virtual: Array | None) -> Matrix:
        hops = self._encoder.layer_at(depth).hops
        if virtual is not None or not hops or not _is_identity_on(partial(self._encoder.project_at, depth), x):
            x = self._map(partial(_project, depth, self.snapshot, virtual), self._needed[-1], x)
        projected = x
        for hop in range(1, hops + 1):
            self._needed.pop()
            x = self._propagate(partial(_hop, depth, hop == hops, self.snapshot), self._needed[-1], x, projected)
        return x

    def finish(self, depth: int, x: Matrix, skip: Matrix | None) -> Matrix:
        norm = self._encoder.blocks[depth].norm_name
        moments = self._moments(lambda rows: rows, x) if norm == "pair" else None
        if self._calibrating and norm == "batch":
            measured = jax.device_put(self._moments(partial(_activate, depth, self.snapshot), x))
            names = [("blocks", depth, "norm", name) for name in ("mean", "variance")]
            stats = flatten_dict(self.snapshot.stats) | dict(zip(names, measured, strict=True))
            self.snapshot = replace(self.snapshot, stats=unflatten_dict(stats))
        stores = [x] if skip is None else [x, skip]
        return self._map(partial(_finish, depth, self.snapshot, moments), self._needed[-1], *stores)

    def keep(self, block: str, x: Any) -> None:
        if self._encoder.architecture.jumping_knowledge == "none":  # The one output needs no copy.
            self.embedding = x
            return
        if self.embedding is None:
            self.embedding = memmap.zeros((len(x), self._encoder.width))
        joined, columns = self.embedding, self._encoder.embedding_blocks[block]
        for rows in memmap.sweep(joined, x):
            joined[rows, columns] = np.maximum(joined[rows, columns], x[rows]) if block in self._filled else x[rows]
        self._filled.add(block)

    def _with_neighbours(self, rows: Indices) -> Indices:
        """Return `rows` and their neighbours, or all nodes if that is cheaper."""
        if 2 * len(rows) > self._data.num_nodes:
            return rows if len(rows) == self._data.num_nodes else np.arange(self._data.num_nodes)
        reached = np.zeros(self._data.num_nodes, bool)
        reached[rows] = True
        for _, slots in self._runs(rows, len(rows), self._values):
            reached[self._data.edges.senders[slots]] = True
        return np.flatnonzero(reached)

    def _runs(self, rows: Indices, most_rows: int, most_slots: int) -> Iterator[tuple[Indices, Indices]]:
        """Yield runs of `rows` with their slots. A hub with more than `most_slots` is alone in its run."""
        degrees, start = self._data.degrees[rows], 0
        before = np.append(0, np.cumsum(degrees))
        while start < len(rows):
            stop = np.clip(
                np.searchsorted(before, before[start] + most_slots, "right") - 1, start + 1, start + most_rows
            )
            yield rows[start:stop], ranges(self._data.row_starts[rows[start:stop]], degrees[start:stop])
            start = stop

    def _chunks(self, rows: Indices, stores: Sequence[Matrix]) -> Iterator[tuple[Indices, list[Any]]]:
        """Yield some of `rows` at a time, and those rows of each store, padded to one shape."""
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

    def _map(self, function: Callable[..., Array], rows: Indices, *stores: Matrix) -> Store:
        return self._stored((part, function(*chunks)) for part, chunks in self._chunks(rows, stores))

    def _moments(self, function: Callable[[Any], Any], store: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the variance of each column of `function(store)`."""
        count, total, squares = self._data.num_nodes, np.zeros(1), np.zeros(1)
        for part, (chunk,) in self._chunks(np.arange(count), [store]):
            values = np.asarray(function(chunk), np.float64)[: len(part)]
            total, squares = total + values.sum(axis=0), squares + np.einsum("ij,ij->j", values, values)
        return np.float32(total / count), np.float32(np.maximum(squares / count - (total / count) ** 2, 0))  # type: ignore[return-value]

    def _propagate(self, function: Callable[..., Array], rows: Indices, x: Any, projected: Any) -> Store:
        """Pass messages to `rows`.

        In a chunk each slot has a row of its own for its sender, after the rows of the receivers.
        """
        data, tables = self._data, (put_on_device(x), put_on_device(projected))
        items = max(len(data.edges.senders), data.num_nodes)
        most_slots = _power_of_two(min(self._values // x.shape[1], items))
        most_rows = _power_of_two(min(most_slots, 2 * most_slots * data.num_nodes // items))

        def results() -> Iterator[tuple[Indices, Array]]:
            for part, slots in self._runs(rows, most_rows, most_slots):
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
            memmap.release(store)
        return passed

    def _stored(self, results: Iterator[tuple[Indices, Array]]) -> Store:
        """Collect the chunks' results in one array. Each is written while the device computes the next."""
        waiting = next(results)
        store = memmap.zeros((self._data.num_nodes, waiting[1].shape[1]))
        while waiting:
            (part, values), waiting = waiting, next(results, None)  # type: ignore[assignment]
            store[part] = np.asarray(values)[: len(part)]
            _release(part, store)
        return store


def _power_of_two(count: int) -> int:
    """Return the least power of two that is at least `count`, and 1 for less."""
    return 1 << max(int(count) - 1, 0).bit_length()


def _release(rows: Indices, *stores: Any) -> None:
    for store in stores:
        if len(rows) and isinstance(store, np.ndarray):
            memmap.release(store[rows[0] : rows[-1] + 1])


def _is_identity_on(project: Callable[[Any], Any], x: Matrix) -> bool:
    """Return whether `project` gives these rows back as they are, so that they need no copy."""
    if not isinstance(x, np.ndarray):
        return False
    return jax.eval_shape(lambda rows: None if project(rows) is rows else rows, x[:1]) is None
