"""The record of a data set's nodes, links and graphs, by which each is recognised in other data."""

import msgspec
import numpy as np
from jaxtyping import Bool

from graphssl.data.dataset import Dataset
from graphssl.data.recognition.alignment import match_nodes
from graphssl.data.recognition.coincidence import id_numbering, mostly_agree
from graphssl.data.recognition.hashing import GraphHashes, Hashes, graph_hashes, id_hashes, is_molecular
from graphssl.data.recognition.link_index import LinkIndex
from graphssl.data.recognition.matching import Match, NodeHashes, first_matches, matches_in_turn, unique_matches
from graphssl.runs.checkpoint.stored_array import StoredArray

# With fewer kinds of node, a graph recurs in unrelated data by chance.
_LEAST_KINDS_OF_NODE = 8


class SeenNodes(msgspec.Struct, frozen=True):
    """The nodes of a data set as hashes of their ids and features, and its links as node numbers."""

    ids: StoredArray
    content: StoredArray
    starts: StoredArray
    lower: StoredArray
    id_density: float
    # In a collection, a hash of each node's place in its graph.
    places: StoredArray | None = None

    @classmethod
    def of(cls, data: Dataset, places: Hashes | None) -> "SeenNodes":
        nodes = NodeHashes.of(data)
        ids, content, starts, lower = map(StoredArray, (nodes.ids, nodes.content, *vars(nodes.links).values()))
        return cls(ids, content, starts, lower, nodes.id_density, None if places is None else StoredArray(places))

    @property
    def links(self) -> LinkIndex:
        return LinkIndex(self.starts.values, self.lower.values)

    def match(self, data: Dataset) -> Match:
        """Return the recorded number of each node of `data`, or -1."""
        match = match_nodes(data, NodeHashes(self.ids.values, self.content.values, self.links, self.id_density))
        if self.places is None or (match >= 0).all():
            return match
        hashes = graph_hashes(data)
        by_place = first_matches(hashes.nodes, self.places.values)
        is_evidence = _is_distinctive(
            data, hashes, by_place[data.first_node] >= 0, len(self.places.values) / data.num_nodes
        )
        return np.where((match < 0) & is_evidence[data.graph_of_node], by_place, match)


class SeenGraphs(msgspec.Struct, frozen=True):
    """The graphs of a collection as hashes of each one's id, its structure, and its structure with features."""

    ids: StoredArray
    structure: StoredArray
    content: StoredArray

    @classmethod
    def of(cls, data: Dataset, content: Hashes) -> "SeenGraphs":
        arrays = id_hashes(data, "graph"), graph_hashes(data, features=False).graphs, content
        return cls(*map(StoredArray, arrays))

    def match(self, data: Dataset) -> Match:
        """Match copies to copies in turn, and graphs with changed features or links by their id or structure."""
        hashes, earlier = graph_hashes(data), self.content.values
        ids, shapes = id_hashes(data, "graph"), graph_hashes(data, features=False)
        by_id = unique_matches(ids, self.ids.values)
        order = id_numbering(data, "graph")[1]
        both = order[by_id[order] >= 0]
        ids_hold = mostly_agree(shapes.graphs[both], self.structure.values[by_id[both]])
        match = matches_in_turn(hashes.graphs, earlier)
        match = np.where(match < 0, first_matches(hashes.graphs, earlier), match)
        match = np.where(_is_distinctive(data, hashes, match >= 0, len(earlier) / data.num_graphs), match, -1)
        if ids_hold:
            is_unchanged = (by_id >= 0) & (hashes.graphs == earlier[by_id])
            # Where ids are positions, another molecule may have taken the place of one.
            has_same_shape = shapes.graphs == self.structure.values[by_id]
            is_edited = (match < 0) & (has_same_shape | ("graph" in data.given_ids and not is_molecular(data)))
            match = np.where(is_unchanged | is_edited, by_id, match)
        if is_molecular(data):  # Different molecules often have the same skeleton.
            return match
        by_shape = first_matches(shapes.graphs, self.structure.values)
        is_known = (by_shape >= 0) & _is_varied(data, shapes)
        return np.where((match < 0) & is_known, by_shape, match) if is_known.mean() > 0.9 else match


def _is_varied(data: Dataset, hashes: GraphHashes) -> Bool[np.ndarray, " graphs"]:
    first = np.unique(hashes.nodes + data.graph_of_node.astype(np.uint64), return_index=True)[1]
    return np.bincount(data.graph_of_node[first], minlength=data.num_graphs) >= _LEAST_KINDS_OF_NODE


def _is_distinctive(
    data: Dataset, hashes: GraphHashes, is_found: Bool[np.ndarray, " graphs"], earlier_size: float
) -> Bool[np.ndarray, " graphs"]:
    """Return whether a copy of each graph cannot be chance. `earlier_size` is relative to the size of `data`.

    A plain graph, such as a bare triangle, counts only if most of one data set is in the other.
    """
    measured = any(
        isinstance(column, np.ndarray) and np.nan_to_num(column[:1000] % 1).any()
        for column in data.columns.values()
    )
    if is_molecular(data) or measured or 2 * is_found.mean() > min(earlier_size, 1):
        return np.ones(data.num_graphs, bool)
    return _is_varied(data, hashes)
