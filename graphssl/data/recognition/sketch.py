"""The sample of its data that a checkpoint of format 1 holds, by which other spellings of it are recognised.

An item is a link of a single graph, known by the ids of its ends, or a graph of a collection, known by its
structure and features. The sample is the items with the smallest hashes. Checkpoints hold these hashes, so
their definition must never change.
"""

from collections.abc import Iterable, Iterator
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset
from graphssl.data.edges import EdgeList
from graphssl.data.recognition.hashing import Hashes, id_hashes, mix, text_hashes
from graphssl.data.recognition.link_index import neighbour_blocks
from graphssl.runtime import memmap

SIZE = 1024
_ROUNDS = 3
# In a smaller graph, numbered nodes and even the whole structure repeat by chance.
_LEAST_TELLING_COLOURS = 16

# Edges are read-only and belong to one number of nodes, and a command asks for their shape many times.
_shapes: WeakKeyDictionary[EdgeList, str] = WeakKeyDictionary()


class Sketch(msgspec.Struct, frozen=True):
    collection: bool
    # A hash of a single graph's structure. It is empty if it would not tell the graph from others.
    shape: str
    smallest: bytes  # The hashes are sorted little-endian uint64, and may repeat.

    @classmethod
    def of(cls, data: Dataset) -> "Sketch":
        smallest = np.zeros(0, np.uint64)
        for items in _items(data):
            below = items[items < smallest[-1]] if len(smallest) == SIZE else items
            smallest = np.sort(np.concatenate([smallest, below]))[:SIZE]
        return cls(data.is_collection, _shape(data), smallest.astype("<u8").tobytes())

    def _sample(self, blocks: Iterable[Hashes]) -> tuple[Hashes, Hashes]:
        """Return the sketch's hashes, and the sorted hashes in `blocks` that are small enough to be sampled."""
        own = np.frombuffer(self.smallest[: len(self.smallest) // 8 * 8], "<u8")
        theirs = [items[items <= own[-1]] if len(own) >= SIZE else items for items in blocks]
        return own, np.sort(np.concatenate([own[:0], *theirs]))

    def is_copy(self, data: Dataset) -> bool:
        return bool(self.shape) and self.shape == _shape(data)

    def overlaps(self, data: Dataset) -> bool:
        """Return whether most of the sketched data is in `data`, or the other way round."""
        if self.collection != data.is_collection:
            return False
        own, theirs = self._sample(_items(data))
        shared = len(np.intersect1d(own, theirs))
        return 2 * shared > min(len(np.unique(own)), len(np.unique(theirs))) > 0 or self.is_copy(data)

    def saw_more_than(self, allowed: Dataset, data: Dataset) -> bool:
        """Return whether the sketched data holds a part of `data` that is not in its subset `allowed`."""
        if not self.overlaps(data):
            return False
        if self.is_copy(data):
            return allowed.num_edges < data.num_edges
        own, within = self._sample(_items(allowed, self.collection))
        items, copies = np.unique(own, return_counts=True)
        _, everything = self._sample(_items(data))
        permitted, present = (
            np.searchsorted(a, items, "right") - np.searchsorted(a, items) for a in (within, everything)
        )
        # A collection that lost only links has other graphs, so each original counts as more than is allowed.
        return bool((np.minimum(copies, present) > permitted).any())


def _refined(data: Dataset, colours: Hashes) -> Hashes:
    """Return the nodes' colours after a few rounds of Weisfeiler-Lehman refinement."""
    for _ in range(_ROUNDS):
        sent = mix(colours)
        colours = mix(sent)
        for senders, receivers in neighbour_blocks(data.edges):
            np.add.at(colours, receivers, sent.take(senders))
    return mix(colours)


def _shape(data: Dataset) -> str:
    if data.is_collection:
        return ""
    if data.edges not in _shapes:
        colours = _refined(data, np.zeros(data.num_nodes, np.uint64))
        _shapes[data.edges] = f"{colours.sum():016x}" if len(np.unique(colours)) >= _LEAST_TELLING_COLOURS else ""
    return _shapes[data.edges]


def _items(data: Dataset, collection: bool = False) -> Iterator[Hashes]:
    """Yield the hashes of a collection's graphs, or of a single graph's links, a block at a time."""
    if collection or data.is_collection:
        yield mix(np.add.reduceat(_refined(data, _feature_colours(data)), data.first_node))
        return
    of_node = id_hashes(data, "node")
    for senders, receivers in neighbour_blocks(data.edges):
        upward = senders < receivers
        yield mix(of_node.take(senders[upward]) + of_node.take(receivers[upward]))


def _feature_colours(data: Dataset) -> Hashes:
    colours = np.zeros(data.num_nodes, np.uint64)
    for name, column in data.columns.items():
        if isinstance(column, Categories):
            of_code = text_hashes(f"{name}={value}" for value in (*column.names, ""))
            for block in memmap.sweep(column.codes):
                colours[block] += of_code[column.codes[block]]
        elif isinstance(column, np.ndarray) and column.dtype.kind == "f":
            for block in memmap.sweep(column):
                with np.errstate(over="ignore"):
                    totals = np.nansum(column[block], axis=1).astype(np.float32)
                colours[block] += mix(totals.view(np.uint32).astype(np.uint64))
    return colours
