"""Finding the nodes of an earlier graph by the links around them: from unique seeds, outwards."""

import numpy as np
from jaxtyping import Bool, Int
from scipy import sparse
from scipy.sparse import csgraph

from graphssl.data.recognition.hashing import Hashes, mix
from graphssl.data.recognition.link_index import LinkIndex
from graphssl.data.recognition.matching import Match, NodeHashes, extended, matches_in_turn, unique_matches

_MOST_STEPS = 20
_LEAST_COMMON_NODES = 10
_MANY_LINKS = 2_000_000
_MOST_COMPARED_PAIRS = 5_000_000


def match_by_structure(nodes: NodeHashes, earlier: NodeHashes, known: Match, by_content: Match) -> Match:
    """Extend `known` from nodes with unique surroundings, and keep the regions whose links then agree."""
    fewer, more_links = sorted([len(nodes.links.lower), len(earlier.links.lower)])
    if more_links > max(_MANY_LINKS, 4 * fewer):  # A small part of a large graph keeps no surroundings intact.
        return known
    seeds = known
    for starts in ((nodes.content, earlier.content), (nodes.ids & np.uint64(0), earlier.ids & np.uint64(0))):
        for more in reversed(_by_colours(nodes.links, earlier.links, *starts)):
            seeds = extended(seeds, more)
    seeds = extended(seeds, by_content)
    seeds = np.where((known >= 0) | (_agreeing(nodes, earlier, seeds)[0] > 0), seeds, -1)
    if not (seeds >= 0).any():
        return known
    match = _spread(nodes, earlier, seeds)
    # A wrong seed shows once its neighbours are matched, and its node gets another try.
    is_doubtful = (match >= 0) & (known < 0) & (2 * _agreeing(nodes, earlier, match)[0] <= nodes.links.degrees())
    if 0 < is_doubtful.sum() < np.sum(match >= 0) / 2:
        match = _spread(nodes, earlier, np.where(is_doubtful, -1, match))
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


def _spread(nodes: NodeHashes, earlier: NodeHashes, match: Match) -> Match:
    """Go on to free nodes that have the same matched neighbours, with their features and degree to break ties."""
    degrees = [side.links.degrees() for side in (nodes, earlier)]
    details = nodes.content + mix(degrees[0].astype(np.uint64)), earlier.content + mix(degrees[1].astype(np.uint64))
    for _ in range(_MOST_STEPS):
        before = match
        ours = np.where(match >= 0, mix(match.astype(np.uint64)), np.uint64(0))
        theirs = np.zeros(len(earlier.ids), np.uint64)
        theirs[match[match >= 0]] = ours[match >= 0]
        around = nodes.links.neighbour_sums(ours), earlier.links.neighbour_sums(theirs)
        is_open = (around[0] != 0) & (ours == 0), (around[1] != 0) & (theirs == 0)
        plain = np.where(is_open[0], around[0], np.uint64(0)), np.where(is_open[1], around[1], np.uint64(1))
        detailed = [keys + is_open[side] * details[side] for side, keys in enumerate(plain)]
        match = extended(extended(match, unique_matches(*detailed)), unique_matches(*plain))
        if np.sum(match != before) <= 0.05 * np.sum(match >= 0):
            match = extended(match, _by_most_neighbours(nodes.links, earlier.links, match, degrees))
        if np.sum(match != before) <= 0.001 * np.sum(match >= 0):  # Nothing tells the remaining twins apart.
            match = extended(match, matches_in_turn(*detailed))
        if np.array_equal(match, before):
            break
    return match


def _by_most_neighbours(links: LinkIndex, earlier: LinkIndex, match: Match, degrees: list[np.ndarray]) -> Match:
    """Match free nodes that are each other's one best by the share of their neighbours that are matched."""
    matched, found = np.flatnonzero(match >= 0), np.full(len(match), -1)
    is_free = match < 0, ~np.isin(np.arange(earlier.num_nodes), match)
    counts = [
        side.neighbour_sums(free.astype(np.int64)) for side, free in zip((links, earlier), is_free, strict=True)
    ]
    if not 0 < counts[0][matched] @ counts[1][match[matched]] <= _MOST_COMPARED_PAIRS:
        return found
    ours, theirs = _to_free(links, is_free[0])[matched], _to_free(earlier, is_free[1])[match[matched]]
    common = (ours.T @ theirs).tocoo()
    share = common.data / (degrees[0][common.row] + degrees[1][common.col] - common.data)
    is_best = common.data > 1
    for side in (common.row, common.col):
        best = np.zeros(side.max() + 1)
        np.maximum.at(best, side, share)
        is_top = share == best[side]
        is_best &= is_top & (np.bincount(side, is_top)[side] == 1)
    found[common.row[is_best]] = common.col[is_best]
    return found


def _to_free(links: LinkIndex, is_free: Bool[np.ndarray, " nodes"]) -> sparse.csr_array:
    """Return the adjacency matrix from matched nodes to free ones."""
    ends = np.hstack([block[:, is_free[block[0]] != is_free[block[1]]] for block in links.blocks()])
    taken, free = np.where(is_free[ends[1]], ends, ends[::-1])
    return sparse.csr_array((np.ones(len(free), np.int32), (taken, free)), (links.num_nodes,) * 2)


def _agreeing(
    nodes: NodeHashes, earlier: NodeHashes, match: Match
) -> tuple[Int[np.ndarray, " n"], Int[np.ndarray, "2 m"]]:
    """Return how many of each node's links the earlier graph has too, and those links."""
    blocks = [ends[:, earlier.links.contains(match[ends])].astype(np.int32) for ends in nodes.links.blocks()]
    ends = np.hstack([np.zeros((2, 0), np.int32), *blocks])
    return np.bincount(ends.ravel(), minlength=len(match)), ends


def _in_common_region(nodes: NodeHashes, earlier: NodeHashes, match: Match) -> Bool[np.ndarray, " nodes"]:
    """Return whether each node lies among so many with nearly the same links that chance is ruled out."""
    agreeing, ends = _agreeing(nodes, earlier, match)
    most = np.maximum(nodes.links.degrees(), earlier.links.degrees()[match])
    density = min(2 * len(nodes.links.lower) / len(match) ** 2, 1)
    is_alike = (match >= 0) & (agreeing >= (0.75 + density / 4) * most)
    ends = ends[:, is_alike[ends].all(axis=0)]
    graph = sparse.coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (len(match),) * 2)
    region = csgraph.connected_components(graph, directed=False)[1]
    # Leaves and chains look alike in any sparse graph, and near-cliques in any dense one.
    is_branched = np.bincount(region, agreeing > 2) >= max(
        _LEAST_COMMON_NODES, np.log2(len(match) * len(earlier.ids))
    )
    sizes = np.bincount(region)
    links = np.bincount(region[ends[0]], minlength=len(sizes))
    bits = links * np.log2(np.maximum(sizes * (sizes - 1) / 2, 1) / np.maximum(links, 1))
    bits -= 2 * np.bincount(region, most - agreeing)
    return is_alike & (is_branched & (bits >= 0.8 * sizes * np.log2(sizes)))[region]
