"""A sample of one graph's nodes and slots, and its padding into a batch."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from graphssl.data.dataset import Dataset
from graphssl.graph.batch import Block, Edges, Globals, Graph, Nodes
from graphssl.graph.kernels.backends import Pattern
from graphssl.sampling.packing import Packer

Indices = Int[np.ndarray, " numbers"]


@dataclass(frozen=True, eq=False)
class Sample:
    """A part of one graph. `nodes` and `slots` are indices into the data set, and the others into the sample."""

    nodes: Int[np.ndarray, " nodes"]
    slots: Int[np.ndarray, " slots"]
    senders: Int[np.ndarray, " slots"]
    receivers: Int[np.ndarray, " slots"]
    reverse: Int[np.ndarray, " slots"]
    # This factor makes up for the slots that were not drawn. With it, degrees are the whole graph's.
    scale: Float[np.ndarray, " slots"] | None = None
    weight: Float[np.ndarray, " nodes"] | None = None
    hidden: Bool[np.ndarray, " slots"] | None = None
    tuples: Int[np.ndarray, "items size"] | None = None
    items: Int[np.ndarray, " items"] | None = None
    # For each hop of a neighbour sample, how many nodes receive in it.
    receiving: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class SampleSize:
    """The size of a sample, or with padding of a batch. `entries` counts stored values of sparse features."""

    nodes: int
    edges: int
    entries: int = 0
    items: int = 0
    # The nodes that receive in each block, and their slots.
    blocks: tuple[tuple[int, int], ...] = ()

    def as_array(self) -> Indices:
        return np.array([self.nodes, self.edges, self.entries, self.items, *np.ravel(self.blocks)], np.int64)

    @classmethod
    def from_array(cls, counts: Indices) -> "SampleSize":
        """Invert `as_array`, enlarging blocks so that none is larger than the next, and the last has all slots."""
        nested = np.maximum.accumulate(np.vstack([counts[4:].reshape(-1, 2), counts[:2]]), axis=0)
        nested[-2:, 1] = nested[-1, 1]
        (*blocks, (nodes, edges)) = nested.tolist()
        return cls(nodes, edges, int(counts[2]), int(counts[3]), tuple(map(tuple, blocks)))


class NodeLookup:
    """Finds the positions of nodes in a list of them, at a cost that does not grow with the graph."""

    def __init__(self, nodes: Indices, count: int) -> None:
        # Never cleared: an entry counts only if the list confirms it.
        self._nodes, self._table = nodes, np.empty(count, np.int32)
        self._table[nodes] = np.arange(len(nodes))

    def __getitem__(self, wanted: np.ndarray) -> np.ndarray:
        """Return the position of each wanted node, or -1 if it is not in the list."""
        places = self._table[wanted].clip(0, len(self._nodes) - 1)
        return np.where(self._nodes[places] == wanted, places, np.int32(-1))


def ranges(starts: Indices, counts: Indices) -> Indices:
    """Return `counts[i]` numbers from each `starts[i]`, one range after another."""
    return np.arange(counts.sum()) + np.repeat(starts - np.cumsum(counts) + counts, counts)


def induced(data: Dataset, nodes: Int[np.ndarray, " nodes"]) -> Sample:
    """Return the subgraph of these sorted nodes, with every edge between them."""
    degrees = data.degrees[nodes]
    slots = ranges(data.row_starts[nodes], degrees)
    senders = NodeLookup(nodes, data.num_nodes)[data.edges.senders[slots]]
    inside = np.flatnonzero(senders >= 0)
    slots, receivers = slots[inside], np.repeat(np.arange(len(nodes), dtype=np.int32), degrees)[inside]
    return Sample(nodes, slots, senders[inside], receivers, np.searchsorted(slots, data.edges.reverse[slots]))


def padded(values: np.ndarray, rows: int, fill: Any = 0, dtype: Any = None) -> np.ndarray:
    result = np.empty((rows, *values.shape[1:]), dtype or values.dtype)
    result[: len(values)], result[len(values) :] = values, fill
    return result


def _starts(ends: Indices, rows: int) -> Indices:
    return np.concatenate([[0], np.cumsum(np.bincount(ends, minlength=rows))], dtype=np.int32)


def size_of(packer: Packer, sample: Sample) -> SampleSize:
    """Return the smallest batch that holds the sample and one row of padding."""
    starts = None if isinstance(packer.features, np.ndarray) else packer.features.indptr
    entries = 0 if starts is None else int(np.sum(starts[sample.nodes + 1] - starts[sample.nodes]))
    blocks = tuple((count + 1, int(np.searchsorted(sample.receivers, count)) + 1) for count in sample.receiving)
    items = 0 if sample.tuples is None else len(sample.tuples)
    return SampleSize(len(sample.nodes) + 1, len(sample.slots) + 1, entries + 1, items + 1, blocks)


def pack_sample(packer: Packer, sample: Sample, size: SampleSize) -> Graph:
    """Pad a sample into a batch of NumPy arrays, which needs `assemble` before use."""
    data, nodes, slots = packer.inputs.data, len(sample.nodes), len(sample.slots)
    rows = padded(sample.nodes, size.nodes, dtype=np.int32)
    mask = np.arange(size.nodes) < nodes
    edges = pack_edges(packer, sample.slots, sample.receivers, size.nodes, size.edges)
    if sample.scale is not None:
        edges.weight[:slots] *= sample.scale
    if sample.hidden is not None:
        edges.mask[:slots] = ~sample.hidden
    edges.reverse[:slots] = sample.reverse
    senders_of = [*(count for count, _ in size.blocks), size.nodes][1:]
    blocks = [_block(sample, *each) for each in zip(sample.receiving, size.blocks, senders_of, strict=True)]
    return Graph(
        nodes=Nodes(
            packer.batch_features(rows, nodes, size.entries),
            mask,
            (~mask).astype(np.int32),
            rows,
            None if sample.scale is None else data.weighted_degrees[rows],
            None if sample.weight is None else padded(sample.weight, size.nodes, dtype=np.float32),
        ),
        edges=replace(edges, blocks=tuple(blocks)),
        senders=padded(sample.senders, size.edges, nodes, np.int32),
        receivers=padded(sample.receivers, size.edges, nodes, np.int32),
        globals=Globals(
            np.array([True, False]),
            np.zeros(2, np.int32),
            *(
                None if part is None else padded(part, size.items, -1, np.int32)
                for part in (sample.tuples, sample.items)
            ),
        ),
        n_node=np.array([nodes, size.nodes - nodes], np.int32),
        n_edge=np.array([slots, size.edges - slots], np.int32),
    )


def pack_edges(packer: Packer, slots: Indices, receivers: Indices, rows: int, count: int) -> Edges:
    """Return what the data says of these slots, padded to `count`. Each is its own reverse."""
    inputs, edges, mask = packer.inputs, packer.inputs.data.edges, np.arange(count) < len(slots)
    columns = inputs.edge_features, inputs.edge_types, edges.forward
    features, types, forward = (None if column is None else padded(column[slots], count) for column in columns)
    return Edges(
        padded(edges.weights[slots], count) if edges.is_weighted else mask.astype(np.float32),
        mask,
        np.arange(count, dtype=np.int32),
        _starts(receivers, rows),
        features,
        types,
        forward,
    )


def _block(sample: Sample, receivers: int, size: tuple[int, int], senders: int) -> Block:
    (rows, slots), used = size, np.searchsorted(sample.receivers, receivers)
    order = np.arange(slots, dtype=np.int32)
    starts = _starts(sample.receivers[:used], receivers)
    by_sender = sparse.csr_array((order[:used], sample.senders[:used], starts), (receivers, senders)).tocsc()
    order[:used] = by_sender.data
    transposed = Pattern(
        padded(sample.senders[order[:used]], slots, dtype=np.int32),
        padded(by_sender.indices, slots, dtype=np.int32),
        by_sender.indptr.astype(np.int32),
    )
    return Block(transposed, order, np.int32(receivers), rows)
