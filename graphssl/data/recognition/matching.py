"""Pairing the items of a data set with those of an earlier one by their hashes."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from jaxtyping import Int

from graphssl.data.dataset import Dataset
from graphssl.data.recognition.coincidence import id_numbering
from graphssl.data.recognition.hashing import Hashes, id_hashes, mix, row_hashes
from graphssl.data.recognition.link_index import LinkIndex

# The earlier number of each node or graph, or -1.
Match: TypeAlias = Int[np.ndarray, " rows"]


@dataclass(frozen=True, eq=False)
class NodeHashes:
    """What a graph's nodes are recognised by. `id_density` is the share of the possible ids that are taken."""

    ids: Hashes
    content: Hashes
    links: LinkIndex
    id_density: float

    @classmethod
    def of(cls, data: Dataset) -> "NodeHashes":
        content = row_hashes(data.columns, data.num_nodes)
        return cls(id_hashes(data, "node"), content, LinkIndex.of(data), id_numbering(data, "node")[0])


def first_matches(keys: Hashes, earlier: Hashes) -> Match:
    """Match each key to its first place in `earlier`."""
    distinct, first = np.unique(earlier, return_index=True)
    place = np.minimum(np.searchsorted(distinct, keys), len(distinct) - 1)
    return np.where(distinct[place] == keys, first[place], -1)


def unique_matches(keys: Hashes, earlier: Hashes) -> Match:
    """Match the keys that occur exactly once on each side."""
    match = np.full(len(keys), -1)
    ours, theirs = _single_places(keys), _single_places(earlier)
    _, here, there = np.intersect1d(keys[ours], earlier[theirs], assume_unique=True, return_indices=True)
    match[ours[here]] = theirs[there]
    return match


def _single_places(keys: Hashes) -> Int[np.ndarray, " places"]:
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    return first[counts == 1]


def matches_in_turn(keys: Hashes, earlier: Hashes) -> Match:
    """Match the first copy of a key to its first copy, the second to the second, and so on."""
    return unique_matches(_in_turn(keys), _in_turn(earlier))


def _in_turn(keys: Hashes) -> Hashes:
    """Make the first, second and later copies of a key differ."""
    order = np.argsort(keys, kind="stable")
    turn = np.zeros(len(keys), np.uint64)
    turn[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return mix(mix(keys) + turn)


def extended(match: Match, more: Match) -> Match:
    """Add the pairs of `more` of which both sides are still free."""
    return np.where((match < 0) & ~np.isin(more, match), more, match)
