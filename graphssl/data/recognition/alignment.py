"""Finding the nodes of an earlier graph in data that may be reordered, renamed, changed or grown.

Ids count only where something shows that the two data sets mean the same by them, since most graphs number
their nodes from 0.
"""

import numpy as np
from jaxtyping import Int

from graphssl.data.dataset import Dataset
from graphssl.data.recognition.coincidence import agree_beyond_chance, feature_evidence, id_numbering, mostly_agree
from graphssl.data.recognition.matching import Match, NodeHashes, extended, first_matches, unique_matches
from graphssl.data.recognition.structure_alignment import match_by_structure

_TIMES_CHANCE = 5


def match_nodes(data: Dataset, earlier: NodeHashes) -> Match:
    """Match by features where they are telling, by ids where those hold, and else by the links around a node."""
    nodes = NodeHashes.of(data)
    by_id = unique_matches(nodes.ids, earlier.ids)
    by_content = unique_matches(nodes.content, earlier.content)
    by_any_content = first_matches(nodes.content, earlier.content)
    evidence = feature_evidence(data, nodes.content) if (by_any_content >= 0).any() else np.zeros(data.num_nodes)
    telling = evidence > np.log2(len(earlier.ids))
    is_unchanged = (by_id >= 0) & (nodes.content == earlier.content[by_id])
    are_shared = agree_beyond_chance(data, nodes.content, by_id >= 0, is_unchanged)
    are_most_shared = are_shared and 2 * is_unchanged.sum() > np.sum(by_id >= 0)
    if are_most_shared or _ids_hold(data, nodes, earlier, by_id):
        match = extended(np.where(is_unchanged, by_id, -1), np.where(telling, by_content, -1))
        return extended(match, by_id)
    match = extended(
        np.where(is_unchanged & (are_shared | (evidence > 0)), by_id, -1), np.where(telling, by_content, -1)
    )
    if np.sum(match >= 0) < min(len(nodes.ids), len(earlier.ids)):
        match = match_by_structure(nodes, earlier, match, by_content)
    return np.where(telling & (match < 0), by_any_content, match)


def _ids_hold(data: Dataset, nodes: NodeHashes, earlier: NodeHashes, by_id: Match) -> bool:
    """Return whether equal ids mean the same node: if they are rare, or if the features or links bear them out."""
    if (by_id < 0).all():
        return False
    order = id_numbering(data, "node")[1]
    both = order[by_id[order] >= 0]
    by_chance = min(len(nodes.ids) * earlier.id_density, len(earlier.ids) * nodes.id_density)
    if len(both) > 4 * _TIMES_CHANCE * by_chance:
        return True
    ours, theirs = nodes.content[both], earlier.content[by_id[both]]
    # Features that differ for every node and are not telling, such as one-hot ids, just follow the numbering.
    if mostly_agree(ours, theirs) and len(np.unique(ours)) < len(ours):
        return True
    shared, chance, counts = _shared_links(nodes, earlier, by_id, both)
    is_near_copy = shared >= 0.9 * max(counts) > 0 and np.mean(ours == theirs) > 0.5
    is_most = shared - chance > max((min(counts) - chance) / 2, 4 * np.sqrt(chance), _TIMES_CHANCE)
    return bool(is_near_copy or is_most or shared > _TIMES_CHANCE * (chance + 1))


def _shared_links(
    nodes: NodeHashes, earlier: NodeHashes, by_id: Match, order: Int[np.ndarray, " common"]
) -> tuple[int, float, tuple[int, int]]:
    """Count the links that equal ids share, those that chance would, and all between such ids on each side.

    Chance is the most that the degrees explain, or that stays if ids are moved on by one: in any two graphs,
    nodes with close numbers are often linked.
    """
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
