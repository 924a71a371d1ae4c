"""Finding the nodes of an earlier graph in data that may be reordered, renamed, changed or grown.

A match is an array with the earlier number of each node, or -1. Ids count only where something shows that the
two data sets mean the same by them, since most graphs number their nodes from 0.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from jaxtyping import Bool, Int
from scipy import sparse
from scipy.sparse import csgraph

from graphssl.data.coincidence import has_telling_features, id_numbering, mostly_agree
from graphssl.data.dataset import Dataset
from graphssl.data.hashing import Hashes, id_hashes, mix, row_hashes
from graphssl.data.link_index import LinkIndex

Match: TypeAlias = Int[np.ndarray, " rows"]

_TIMES_CHANCE = 5
_MOST_STEPS = 12
_LEAST_COMMON_NODES = 10


@dataclass(frozen=True, eq=False)
class Nodes:
    """What a graph's nodes are recognised by. `id_density` is the share of the possible ids that are taken."""

    ids: Hashes
    content: Hashes
    links: LinkIndex
    id_density: float

    @classmethod
    def of(cls, data: Dataset) -> "Nodes":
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


def extended(match: Match, more: Match) -> Match:
    """Add the pairs of `more` of which both sides are still free."""
    return np.where((match < 0) & ~np.isin(more, match), more, match)


def match_nodes(data: Dataset, earlier: Nodes) -> Match:
    """Match by features where they are telling, by ids where those hold, and else by the links around a node."""
    nodes = Nodes.of(data)
    by_id = unique_matches(nodes.ids, earlier.ids)
    by_content = unique_matches(nodes.content, earlier.content)
    telling = np.zeros(data.num_nodes, bool)
    if (first_matches(nodes.content, earlier.content) >= 0).any():
        telling = has_telling_features(data, nodes.content, len(earlier.ids))
    is_unchanged = (by_id >= 0) & (nodes.content == earlier.content[by_id])
    if _ids_hold(data, nodes, earlier, by_id):
        match = extended(np.where(is_unchanged, by_id, -1), np.where(telling, by_content, -1))
        return extended(match, by_id)
    match = np.where(telling, np.where(is_unchanged, by_id, by_content), -1)
    if np.sum(match >= 0) < min(len(nodes.ids), len(earlier.ids)):
        match = _by_structure(nodes, earlier, match, by_content)
    return np.where(telling & (match < 0), first_matches(nodes.content, earlier.content), match)


def _ids_hold(data: Dataset, nodes: Nodes, earlier: Nodes, by_id: Match) -> bool:
    """Return whether equal ids mean the same node: if they are rare, or if the features or links bear them out."""
    both = np.flatnonzero(by_id >= 0)
    if not len(both):
        return False
    by_chance = min(len(nodes.ids) * earlier.id_density, len(earlier.ids) * nodes.id_density)
    if len(both) > 4 * _TIMES_CHANCE * by_chance:
        return True
    ours, theirs = nodes.content[both], earlier.content[by_id[both]]
    # Features that differ for every node and are not telling, such as one-hot ids, just follow the numbering.
    if mostly_agree(ours, theirs) and len(np.unique(ours)) < len(ours):
        return True
    shared, chance, counts = _shared_links(data, nodes, earlier, by_id)
    is_near_copy = shared >= 0.9 * max(counts) > 0 and np.mean(ours == theirs) > 0.5
    is_most = shared - chance > max((min(counts) - chance) / 2, 4 * np.sqrt(chance), _TIMES_CHANCE)
    return bool(is_near_copy or is_most or shared > _TIMES_CHANCE * (chance + 1))


def _shared_links(data: Dataset, nodes: Nodes, earlier: Nodes, by_id: Match) -> tuple[int, float, tuple[int, int]]:
    """Count the links that equal ids share, those that chance would, and all between such ids on each side.

    Chance is the most that the degrees explain, or that stays if ids are moved on by one: in any two graphs,
    nodes with close numbers are often linked.
    """
    order = id_numbering(data, "node")[1]
    order = order[by_id[order] >= 0]
    moved = np.full_like(by_id, -1)
    moved[order] = np.roll(by_id[order], -1)
    is_common = np.zeros(len(earlier.ids), np.int64)
    is_common[by_id[order]] = 1
    degrees = earlier.links.neighbour_sums(is_common) * is_common
    rank = np.zeros_like(by_id)
    rank[order] = np.arange(len(order))
    found, expected, count = np.zeros(4, np.int64), 0.0, 0
    for ends in nodes.links.blocks():
        ends = ends[:, (by_id[ends] >= 0).all(axis=0)]
        first, second = np.where(rank[ends[0]] < rank[ends[1]], ends, ends[::-1])
        for at, (one, other) in enumerate([(by_id, by_id), (moved, moved), (by_id, moved), (moved, by_id)]):
            found[at] += earlier.links.contains(np.stack([one[first], other[second]])).sum()
        expected += np.minimum(degrees[by_id[ends]].prod(axis=0) / max(degrees.sum(), 1), 1).sum()
        count += len(first)
    return int(found[0]), max(expected, float(found[1:].max())), (count, int(degrees.sum()) // 2)


def _by_structure(nodes: Nodes, earlier: Nodes, known: Match, by_content: Match) -> Match:
    """Extend `known` from nodes with unique surroundings, and keep the regions whose links then agree."""
    seeds = known
    for starts in ((nodes.content, earlier.content), (nodes.ids & np.uint64(0), earlier.ids & np.uint64(0))):
        for more in reversed(_by_colours(nodes.links, earlier.links, *starts)):
            seeds = extended(seeds, more)
    seeds = extended(seeds, by_content)
    seeds = np.where((known >= 0) | (_agreeing(nodes, earlier, seeds)[0] > 0), seeds, -1)
    if not (seeds >= 0).any():
        return known
    match = _spread(nodes, earlier, seeds)
    sure = _in_common_region(nodes, earlier, match)
    if 2 * np.sum(sure | (known >= 0)) > min(len(nodes.ids), len(earlier.ids)):
        return extended(match, by_content)
    return np.where(sure | (known >= 0), match, -1)


def _by_colours(links: LinkIndex, earlier: LinkIndex, ours: Hashes, theirs: Hashes) -> list[Match]:
    """Match by Weisfeiler-Lehman colours after each of four rounds. A change in the graph spoils the later ones."""
    matches = []
    for _ in range(4):
        ours = mix(mix(ours)) + links.neighbour_sums(mix(ours))
        theirs = mix(mix(theirs)) + earlier.neighbour_sums(mix(theirs))
        matches.append(unique_matches(ours, theirs))
    return matches


def _spread(nodes: Nodes, earlier: Nodes, match: Match) -> Match:
    """Go on to free nodes that have the same matched neighbours, with their features and degree to break ties."""
    degrees = [mix(side.links.degrees().astype(np.uint64)) for side in (nodes, earlier)]
    for _ in range(_MOST_STEPS):
        before = match
        ours = np.where(match >= 0, mix(match.astype(np.uint64)), np.uint64(0))
        theirs = np.zeros(len(earlier.ids), np.uint64)
        theirs[match[match >= 0]] = ours[match >= 0]
        around = nodes.links.neighbour_sums(ours), earlier.links.neighbour_sums(theirs)
        for detail in ((nodes.content + degrees[0], earlier.content + degrees[1]), (0, 0)):
            keys = [
                np.where((sums != 0) & (taken == 0), sums + more, np.uint64(unmatchable))
                for unmatchable, (sums, taken, more) in enumerate(zip(around, (ours, theirs), detail, strict=True))
            ]
            match = extended(match, unique_matches(*keys))
        if np.array_equal(match, before):
            break
    return match


def _agreeing(nodes: Nodes, earlier: Nodes, match: Match) -> tuple[Int[np.ndarray, " n"], Int[np.ndarray, "2 m"]]:
    """Return how many of each node's links the earlier graph has too, and those links."""
    blocks = [ends[:, earlier.links.contains(match[ends])].astype(np.int32) for ends in nodes.links.blocks()]
    ends = np.hstack([np.zeros((2, 0), np.int32), *blocks])
    return np.bincount(ends.ravel(), minlength=len(match)), ends


def _in_common_region(nodes: Nodes, earlier: Nodes, match: Match) -> Bool[np.ndarray, " nodes"]:
    """Return whether each node lies among so many with nearly the same links that chance is ruled out."""
    agreeing, ends = _agreeing(nodes, earlier, match)
    most = np.maximum(nodes.links.degrees(), earlier.links.degrees()[match])
    density = min(2 * len(nodes.links.lower) / len(match) ** 2, 1)
    is_alike = (match >= 0) & (agreeing >= (0.75 + density / 4) * most)
    ends = ends[:, is_alike[ends].all(axis=0)]
    graph = sparse.coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (len(match),) * 2)
    region = csgraph.connected_components(graph, directed=False)[1]
    # Leaves and chains look alike in any sparse graph, so only nodes that branch count.
    branching = np.bincount(region, agreeing > 2)[region]
    return is_alike & (branching >= max(_LEAST_COMMON_NODES, np.log2(len(match) * len(earlier.ids))))
