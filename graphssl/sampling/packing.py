"""Packing whole graphs into padded batches, many steps at once, in NumPy."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import jax
import numpy as np
from jax import Array
from jaxtyping import Bool, Int, PRNGKeyArray

from graphssl.features.schema import Inputs
from graphssl.graph.batch import Edges, Globals, Graph, Nodes, row_starts, with_features
from graphssl.graph.features import keep_rows, pad_sparse, redraw_columns
from graphssl.runtime import memmap

_SHARE_OF_DEVICE = 0.25
_SLOTS_PER_SWAP = 16
_SLOTS_PER_PART = 2**18


class PaddedSize(NamedTuple):
    """The padded size of a batch. `entries` counts stored values of sparse features."""

    nodes: int
    edges: int
    entries: int


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class FeatureTable:
    """What `assemble` needs on the device. Dense features go there once, and batches name their rows."""

    rows: Any  # float32 [nodes, features], or None if batches carry their features
    random_width: int = field(default=0, metadata={"static": True})


class Packer:
    """Packs the graphs of one data set.

    `members` arrays hold a row of graph numbers for each step, filled up with -1.
    """

    def __init__(self, inputs: Inputs) -> None:
        data, features = inputs.data, inputs.nodes
        self.inputs, self.features = inputs, features
        self._first_node = data.first_node
        self._on_host = isinstance(features, np.ndarray) and not fits_on_device(features)
        self._first_edge = np.cumsum(data.n_edge) - data.n_edge
        entries = np.zeros_like(data.n_node)
        if not isinstance(features, np.ndarray):
            entries = np.add.reduceat(np.diff(features.indptr), self._first_node)
        # The last row is the size of member -1.
        self._sizes = np.vstack([np.stack([data.n_node, data.n_edge, entries], axis=1), [0, 0, 0]])

    def needs(self, members: Int[np.ndarray, "steps slots"]) -> PaddedSize:
        """Return the smallest size that holds every step, with the padding that jraph's convention asks for."""
        return PaddedSize(*(self._sizes[members].sum(axis=1).max(axis=0) + 1).tolist())

    def balanced(self, members: Int[np.ndarray, "steps slots"]) -> Int[np.ndarray, "steps slots"]:
        """Swap a few graphs between the batches with most and fewest nodes, which leaves less padding."""
        members, pairs = members.copy(), len(members) // 2
        for _ in range(members.shape[1] // _SLOTS_PER_SWAP if pairs else 0):
            sizes = self._sizes[members, 0]
            order = np.argsort(sizes.sum(axis=1))
            light, heavy = order[:pairs], order[::-1][:pairs]
            moved = (sizes[heavy] - sizes[light]) * (members[heavy] >= 0) * (members[light] >= 0)
            gap = sizes[heavy].sum(axis=1) - sizes[light].sum(axis=1)
            left = np.abs(gap[:, None] - 2 * moved)
            helps = left.min(axis=1) < gap
            light, heavy, slot = light[helps], heavy[helps], left.argmin(axis=1)[helps]
            members[light, slot], members[heavy, slot] = members[heavy, slot], members[light, slot]
        return members

    def table(self) -> FeatureTable:
        rows = put_on_device(self.features) if isinstance(self.features, np.ndarray) else None
        return FeatureTable(rows, self.inputs.schema.random_width)

    def pack(
        self, members: Int[np.ndarray, "steps slots"], padded_size: PaddedSize, features: bool = True
    ) -> Graph:
        """Return the batches of all steps, stacked along a first axis. Each needs `assemble` before use."""
        data, edges = self.inputs.data, self.inputs.data.edges
        members = np.pad(members, ((0, 0), (0, 1)), constant_values=-1)
        real = members >= 0
        n_node, node_mask, node_shift = _lay_out(
            self._sizes[members, 0], self._first_node[members], padded_size.nodes
        )
        n_edge, edge_mask, edge_shift = _lay_out(
            self._sizes[members, 1], self._first_edge[members], padded_size.edges
        )
        padding = np.arange(len(members)), real.sum(axis=1)
        real_nodes = n_node.sum(axis=1, dtype=np.int32)
        node_rows = np.zeros(node_mask.shape, np.int32)
        node_rows[node_mask] = np.nonzero(node_mask)[1] + np.repeat(node_shift, n_node.ravel())
        edge_shift, sender_shift = (
            np.repeat(edge_shift, n_edge.ravel()),
            np.repeat(node_shift, n_edge.ravel()),
        )
        edge_rows = np.nonzero(edge_mask)[1] + edge_shift

        def per_edge(values: np.ndarray, fill: np.ndarray | np.generic) -> np.ndarray:
            slots = np.array(np.broadcast_to(fill, edge_mask.shape + values.shape[1:]), order="C")
            slots[edge_mask] = values
            return slots

        def optional(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else per_edge(values[edge_rows], values.dtype.type(0))

        n_node[padding] = padded_size.nodes - real_nodes
        n_edge[padding] = padded_size.edges - n_edge.sum(axis=1)
        owner = np.repeat(np.indices(members.shape, np.int32)[1], n_node.ravel()).reshape(node_mask.shape)
        return Graph(
            nodes=Nodes(
                self._features(node_rows, real_nodes, padded_size) if features else None,
                node_mask,
                owner,
                node_rows,
            ),
            edges=Edges(
                per_edge(edges.weights[edge_rows], np.float32(0)),
                edge_mask,
                per_edge(edges.reverse[edge_rows] - edge_shift, np.arange(padded_size.edges, dtype=np.int32)),
                row_starts(data.degrees[node_rows], node_mask),
                features=optional(self.inputs.edge_features),
                types=optional(self.inputs.edge_types),
                forward=optional(edges.forward),
            ),
            senders=per_edge(edges.senders[edge_rows] - sender_shift, real_nodes[:, None]),
            receivers=per_edge(edges.receivers[edge_rows] - sender_shift, real_nodes[:, None]),
            globals=Globals(real, np.maximum(members, 0).astype(np.int32)),
            n_node=n_node,
            n_edge=n_edge,
        )

    def pack_in_parts(self, members: Int[np.ndarray, "steps slots"], padded_size: PaddedSize) -> Graph:
        """Do as `pack` does with small intermediate arrays, into arrays that JAX on a CPU uses without a copy."""
        size, whole = max(_SLOTS_PER_PART // sum(padded_size), 1), None
        for first in range(0, len(members), size):
            part = self.pack(members[first : first + size], padded_size)
            if whole is None:
                whole = jax.tree.map(lambda x: memmap.zeros((len(members), *x.shape[1:]), x.dtype), part)
            for target, source in zip(jax.tree.leaves(whole), jax.tree.leaves(part), strict=True):
                target[first : first + size] = source
        return cast(Graph, whole)

    def pack_one(self, members: Int[np.ndarray, " slots"], padded_size: PaddedSize, features: bool = True) -> Graph:
        return jax.tree.map(lambda stacked: stacked[0], self.pack(members[None], padded_size, features))

    def _features(
        self, rows: Int[np.ndarray, "steps nodes"], real_nodes: Int[np.ndarray, " steps"], padded_size: PaddedSize
    ) -> object:
        if isinstance(self.features, np.ndarray) and not self._on_host:
            return rows
        steps = [self.batch_features(*step, padded_size.entries) for step in zip(rows, real_nodes, strict=True)]
        return jax.tree.map(lambda *arrays: np.stack(arrays), *steps)

    def batch_features(self, rows: Int[np.ndarray, " nodes"], real_nodes: int, entries: int) -> Any:
        """Return these row numbers for `assemble`, or the rows themselves if the device has no table of them."""
        if isinstance(self.features, np.ndarray):
            return (
                np.pad(self.features[rows[:real_nodes]], ((0, len(rows) - real_nodes), (0, 0)))
                if self._on_host
                else rows
            )
        return pad_sparse(self.features[rows[:real_nodes]], len(rows), entries)


def fits_on_device(table: np.ndarray) -> bool:
    """Return whether the device can hold `table`. A CPU reads it where it lies, and an accelerator needs a copy."""
    room = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", np.inf)
    return bool(table.nbytes <= _SHARE_OF_DEVICE * room)


def put_on_device(table: np.ndarray) -> Array | None:
    return jax.device_put(table) if fits_on_device(table) else None


def _lay_out(
    sizes: Int[np.ndarray, "steps slots"], first_row: Int[np.ndarray, "steps slots"], capacity: int
) -> tuple[Int[np.ndarray, "steps slots"], Bool[np.ndarray, "steps capacity"], Int[np.ndarray, "steps slots"]]:
    """Return the sizes, the positions in use, and for each graph its row in the data less its row in the batch."""
    ends = np.cumsum(sizes, axis=1)
    if ends.max() >= capacity:
        raise ValueError(f"A batch of {ends.max()} rows and its padding do not fit in {capacity}.")
    return sizes.astype(np.int32), np.arange(capacity) < ends[:, -1:], first_row - (ends - sizes)


def assemble(table: FeatureTable, packed: Graph, key: PRNGKeyArray | None = None) -> Graph:
    """Return one step's batch with its features, on the device. With a `key`, random features are drawn anew."""
    features = packed.nodes.features
    if table.rows is not None:
        features = keep_rows(table.rows[features], packed.nodes.mask)
    if key is not None and table.random_width:
        features = keep_rows(redraw_columns(key, features, table.random_width), packed.nodes.mask)
    return with_features(packed, features)
