"""A small sample of what an encoder saw, by which other spellings and parts of the same data are recognised.

An item is a link of a single graph, known by the ids of its ends, or a graph of a collection, known by its
structure and features. The sample is the items with the smallest hashes. Checkpoints hold these hashes, so
their definition must never change.
"""

import hashlib
from collections.abc import Iterable

import msgspec
import numpy as np
from jaxtyping import Int, UInt64

from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset
from graphssl.data.subsets import ends_of, pair_keys

SIZE = 1024
_ROUNDS = 3
# In a smaller graph, numbered nodes and even the whole structure repeat by chance.
_LEAST_TELLING_COLOURS = 16

Hashes = UInt64[np.ndarray, " items"]


class Sketch(msgspec.Struct, frozen=True):
    collection: bool
    # Of a single graph, whatever the order and ids of its nodes. Empty if that would not tell it from others.
    shape: str
    smallest: bytes  # Sorted little-endian uint64, with repeats.

    @classmethod
    def of(cls, data: Dataset) -> "Sketch":
        return cls(data.is_collection, _shape(data), np.sort(_items(data))[:SIZE].astype("<u8").tobytes())

    def _sample(self, items: Hashes) -> tuple[Hashes, Hashes]:
        """Its own hashes, and those of `items` that would be among them."""
        own = np.frombuffer(self.smallest[: len(self.smallest) // 8 * 8], "<u8")
        return own, items[items <= own[-1]] if len(own) >= SIZE else items

    def is_copy(self, data: Dataset) -> bool:
        return bool(self.shape) and self.shape == _shape(data)

    def overlaps(self, data: Dataset) -> bool:
        """Whether most of what it saw is in `data`, or the other way round."""
        if self.collection != data.is_collection:
            return False
        own, theirs = self._sample(_items(data))
        shared = len(np.intersect1d(own, theirs))
        return 2 * shared > min(len(np.unique(own)), len(np.unique(theirs))) > 0 or self.is_copy(data)

    def saw_more_than(self, allowed: Dataset, data: Dataset) -> bool:
        """Whether it saw a part of `data` that is not in its part `allowed`."""
        if not self.overlaps(data):
            return False
        if self.is_copy(data):
            return allowed.num_edges < data.num_edges
        own, within = self._sample(np.sort(_items(allowed, self.collection)))
        items, copies = np.unique(own, return_counts=True)
        everything = np.sort(_items(data))
        permitted, present = (
            np.searchsorted(a, items, "right") - np.searchsorted(a, items) for a in (within, everything)
        )
        # A collection that lost only links has other graphs, so each original counts as more than is allowed.
        return bool((np.minimum(copies, present) > permitted).any())


def _mix(x: Hashes) -> Hashes:
    """The finaliser of SplitMix64."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return x ^ x >> np.uint64(31)


def _of_texts(texts: Iterable[str]) -> Hashes:
    digests = (hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


def _pairs(data: Dataset) -> Int[np.ndarray, "2 pairs"]:
    keys = np.unique(pair_keys(ends_of(data, data.edges.listed())))
    return np.stack([keys >> 32, keys & (2**32 - 1)])


def _refined(data: Dataset, colours: Hashes) -> Hashes:
    """Weisfeiler-Lehman colours."""
    pairs = _pairs(data)
    for _ in range(_ROUNDS):
        around = _mix(_mix(colours))
        np.add.at(around, pairs.ravel(), _mix(colours)[pairs[::-1].ravel()])
        colours = around
    return _mix(colours)


def _shape(data: Dataset) -> str:
    if data.is_collection:
        return ""
    colours = _refined(data, np.zeros(data.num_nodes, np.uint64))
    return f"{colours.sum():016x}" if len(np.unique(colours)) >= _LEAST_TELLING_COLOURS else ""


def _items(data: Dataset, collection: bool = False) -> Hashes:
    if not (collection or data.is_collection):
        return _mix(_of_texts(data.ids("node").tolist())[_pairs(data)].sum(axis=0))
    colours = np.zeros(data.num_nodes, np.uint64)
    for name, column in data.columns.items():
        if isinstance(column, Categories):
            colours += _of_texts(f"{name}={value}" for value in (*column.names, ""))[column.codes]
        elif isinstance(column, np.ndarray) and column.dtype.kind == "f":
            with np.errstate(over="ignore"):
                colours += _mix(np.nansum(column, axis=1).astype(np.float32).view(np.uint32).astype(np.uint64))
    return _mix(np.add.reduceat(_refined(data, colours), data.first_node))
