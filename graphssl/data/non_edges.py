"""Which pairs of nodes could be links, and drawing those that are not."""

import numpy as np
from jaxtyping import Bool, Int
from scipy import sparse

from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset
from graphssl.data.subsets import ends_of, pair_keys
from graphssl.errors import InputError

_ROUNDS = 16


def find_sides(data: Dataset, expected: bool = False) -> Bool[np.ndarray, " nodes"] | None:
    """Each node's side, if every edge joins two sides.

    They are the source's own; or a feature of two values; or, in a directed graph, whether edges end at a node;
    or a two-colouring. A forest always has one of those, so there it counts only if sides are `expected`.
    """
    from scipy.sparse import csgraph

    ends = ends_of(data, data.edges.listed())
    found = [] if data.sides is None else [data.sides]
    for column in data.columns.values():
        values = column.codes if isinstance(column, Categories) else column
        if isinstance(values, np.ndarray) and values.size == data.num_nodes and len(np.unique(values)) == 2:
            found.append(values.ravel() == values.max())
    if data.directed:
        found.append(np.bincount(ends[:, 1], minlength=data.num_nodes) > 0)
    adjacency = data.adjacency()
    components, component = csgraph.connected_components(adjacency, directed=False)
    if expected or (not data.is_collection and adjacency.nnz // 2 > data.num_nodes - components):
        roots = np.unique(component, return_index=True)[1]
        found.append(csgraph.dijkstra(adjacency, indices=roots, unweighted=True, min_only=True) % 2 == 1)
    return next((sides for sides in found if len(ends) and (sides[ends[:, 0]] != sides[ends[:, 1]]).all()), None)


def known_links(data: Dataset) -> Int[np.ndarray, "pairs 2"]:
    """Its edges, and those that it holds out itself."""
    own = [] if data.links is None else [data.links.validation.pairs, data.links.test.pairs]
    return np.vstack([ends_of(data, data.edges.listed()), *own])


class Partners:
    """The nodes that each node could be linked to: those of its graph, and of the other side if there are two.

    They are `order[first[node]:last[node]]`.
    """

    def __init__(self, data: Dataset, bipartite: bool | None = None) -> None:
        """A model knows whether its kind of graph is `bipartite`. Otherwise the data decides."""
        self.data, self.sides = data, None if bipartite is False else find_sides(data, bool(bipartite))
        self.group = 2 * data.graph_of_node + (0 if self.sides is None else self.sides)
        self.wanted = self.group ^ (self.sides is not None)
        self.order = np.argsort(self.group, kind="stable")
        self.first = np.searchsorted(self.group[self.order], self.wanted)
        self.last = np.searchsorted(self.group[self.order], self.wanted, side="right")
        self._known = np.unique(pair_keys(known_links(data)))

    def can_start(self) -> Bool[np.ndarray, " nodes"]:
        """Directed links between two sides start only on a side where edges start."""
        if self.sides is None or not self.data.directed:
            return np.ones(self.data.num_nodes, bool)
        return np.isin(self.sides, self.sides[known_links(self.data)[:, 0]])

    def _is_free(self, pairs: Int[np.ndarray, "*pairs 2"]) -> Bool[np.ndarray, "*pairs"]:
        keys = pair_keys(pairs)
        nearest = self._known[np.minimum(np.searchsorted(self._known, keys), len(self._known) - 1)]
        return (pairs[..., 0] != pairs[..., 1]) & (nearest != keys)

    def _random(self, anchors: Int[np.ndarray, "*pairs"], rng: np.random.Generator) -> Int[np.ndarray, "*pairs 2"]:
        return np.stack([anchors, self.order[rng.integers(self.first[anchors], self.last[anchors])]], axis=-1)

    def _all(self, anchors: Int[np.ndarray, " anchors"]) -> Int[np.ndarray, "pairs 2"]:
        counts = (self.last - self.first)[anchors]
        places = np.arange(counts.sum()) + np.repeat(self.first[anchors] - np.cumsum(counts) + counts, counts)
        pairs = np.column_stack([np.repeat(anchors, counts), self.order[places]])
        return pairs[self._is_free(pairs)]

    def non_edges(self, count: int, rng: np.random.Generator) -> Int[np.ndarray, "pairs 2"]:
        """`count` different pairs, or all that there are, uniform among those that no known link joins."""
        reach = (self.last - self.first) * self.can_start()
        dense = reach.sum() <= 8 * (len(self._known) + count) + 2 * len(reach)
        pairs = rng.permutation(self._all(np.flatnonzero(reach))) if dense else np.zeros((0, 2), int)
        while True:  # Unless it is dense, most draws are new non-edges.
            pairs = pairs[np.sort(np.unique(pair_keys(pairs), return_index=True)[1])]
            if dense or len(pairs) >= count:
                return pairs[:count]
            drawn = self._random(rng.choice(len(reach), 2 * count, p=reach / reach.sum()), rng)
            pairs = np.vstack([pairs, drawn[self._is_free(drawn)]])

    def rivals(
        self, anchors: Int[np.ndarray, " anchors"], count: int, rng: np.random.Generator
    ) -> Int[np.ndarray, "anchors count"]:
        """For each anchor, uniform draws among the nodes that it has no link with."""
        pairs = self._random(np.repeat(anchors, count), rng)
        taken = np.flatnonzero(~self._is_free(pairs))
        for _ in range(_ROUNDS):
            pairs[taken] = self._random(pairs[taken, 0], rng)
            taken = taken[~self._is_free(pairs[taken])]
        for anchor in np.unique(pairs[taken, 0]):
            if not len(free := self._all(np.array([anchor]))):
                raise InputError(
                    f"Node {self.data.ids('node')[anchor]} is linked to every node that it could be, so MRR has "
                    "nothing to rank its links against. Use another --metric."
                )
            rows = taken[pairs[taken, 0] == anchor]
            pairs[rows] = rng.choice(free, len(rows))
        return pairs[:, 1].reshape(len(anchors), count)

    def linked(self) -> sparse.csr_array:
        """True where a known link leads from the row's node to the column's."""
        pairs = known_links(self.data)
        pairs = pairs if self.data.directed else np.vstack([pairs, pairs[:, ::-1]])
        return sparse.csr_array((np.ones(len(pairs), bool), tuple(pairs.T)), (self.data.num_nodes,) * 2)
