"""Which nodes are linked, in a compact form that a checkpoint can hold and that is searched in place."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Int, UInt

from graphssl.data.dataset import Dataset
from graphssl.data.edges import EdgeList
from graphssl.runtime import memmap


def neighbour_blocks(edges: EdgeList) -> Iterator[tuple[Int[np.ndarray, " pairs"], Int[np.ndarray, " pairs"]]]:
    """Yield blocks of senders and receivers. Two nodes that share any edges come once each way."""
    last = -1, -1
    for block in memmap.sweep(edges.senders, edges.receivers):
        senders, receivers = edges.senders[block], edges.receivers[block]
        is_new = (np.diff(senders, prepend=np.int32(last[0])) | np.diff(receivers, prepend=np.int32(last[1]))) != 0
        last = senders[-1], receivers[-1]
        yield (senders, receivers) if is_new.all() else (senders[is_new], receivers[is_new])


@dataclass(frozen=True, eq=False)
class LinkIndex:
    """Each node's neighbours of lower number, sorted, as in a CSR matrix. Directions and types play no part."""

    starts: Int[np.ndarray, " nodes+1"]
    lower: UInt[np.ndarray, " links"]

    @classmethod
    def of(cls, data: Dataset) -> "LinkIndex":
        starts = np.zeros(data.num_nodes + 1, np.int64)
        lower = memmap.zeros_anywhere((data.num_edges,), np.uint16 if data.num_nodes <= 2**16 else np.uint32)
        done = 0
        for senders, receivers in neighbour_blocks(data.edges):
            upward = senders < receivers
            np.add.at(starts[1:], receivers[upward], 1)
            block = slice(done, done := done + int(upward.sum()))
            lower[block] = senders[upward]
            memmap.release(lower[block])
        return cls(np.cumsum(starts), lower[:done])

    @property
    def num_nodes(self) -> int:
        return len(self.starts) - 1

    def blocks(self) -> Iterator[Int[np.ndarray, "2 links"]]:
        """Yield the two ends of every link, a block at a time."""
        for block in memmap.sweep(self.lower):
            higher = np.searchsorted(self.starts, np.arange(block.start, block.stop), "right") - 1
            yield np.stack([self.lower[block], higher], dtype=np.int64)

    def contains(self, ends: Int[np.ndarray, "2 pairs"]) -> Bool[np.ndarray, " pairs"]:
        """Return whether each pair is linked. One with an end of -1 is not."""
        if not len(self.lower):
            return np.zeros(ends.shape[1], bool)
        wanted, row, last = ends.min(axis=0), np.maximum(ends.max(axis=0), 0), len(self.lower) - 1
        place, end = self.starts[row], self.starts[row + 1]
        for bit in reversed(range(int((end - place).max(initial=0)).bit_length())):
            further = place + 2**bit
            place = np.where((further < end) & (self.lower[np.minimum(further, last)] <= wanted), further, place)
        return (place < end) & (self.lower[np.minimum(place, last)] == wanted)

    def neighbour_sums(self, values: Int[np.ndarray, " nodes"] | UInt[np.ndarray, " nodes"]) -> np.ndarray:
        sums = np.zeros_like(values)
        for lower, higher in self.blocks():
            np.add.at(sums, lower, values[higher])
            np.add.at(sums, higher, values[lower])
        return sums

    def degrees(self) -> Int[np.ndarray, " nodes"]:
        return self.neighbour_sums(np.ones(self.num_nodes, np.int64))
