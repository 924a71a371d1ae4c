"""Which pairs of nodes could be links, and drawing those that are not."""

from functools import partial

import numpy as np
from jaxtyping import Bool, Int
from scipy import sparse

from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset
from graphssl.data.splits.negative_sampler import CandidateNodes, NegativeSampler, Nodes
from graphssl.data.subsets import ends_of, pair_keys
from graphssl.errors import InputError

_TRIES = 17


def find_sides(data: Dataset, expected: bool = False) -> Bool[np.ndarray, " nodes"] | None:
    """Return each node's side, if every edge joins two sides.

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
    """Return the data's edges, and the links that it holds out itself."""
    own = [] if data.links is None else [data.links.validation.pairs, data.links.test.pairs]
    return np.vstack([ends_of(data, data.edges.listed()), *own])


def _is_among(keys: Int[np.ndarray, " links"], one: Nodes, other: Nodes) -> Bool[np.ndarray, " nodes"]:
    """Return whether each pair is among the sorted `pair_keys` of some links."""
    wanted = pair_keys(np.column_stack([one, other]))
    return keys.take(np.searchsorted(keys, wanted), mode="clip") == wanted


class LinkCandidates:
    """The pairs of nodes that could be links, and negatives among them for evaluation.

    These negatives avoid every known link, held-out ones too, so training must not draw from here.
    """

    def __init__(self, data: Dataset, bipartite: bool | None = None) -> None:
        """Find the candidates. `bipartite` says whether there are two sides, and with `None` the data decides."""
        self.data, self.sides = data, None if bipartite is False else find_sides(data, bool(bipartite))
        self.candidates, nodes = CandidateNodes(data, self.sides), np.arange(data.num_nodes)
        self.group, self.wanted = self.candidates.group(nodes), self.candidates.wanted_group(nodes)
        self._known = np.unique(pair_keys(known_links(data)))
        self._sampler = NegativeSampler(self.candidates, avoid=partial(_is_among, self._known))

    def can_start(self) -> Bool[np.ndarray, " nodes"]:
        """Return which nodes a link can start at.

        Directed links between two sides start only on a side where edges start.
        """
        if self.sides is None or not self.data.directed:
            return np.ones(self.data.num_nodes, bool)
        return np.isin(self.sides, self.sides[known_links(self.data)[:, 0]])

    def non_edges(self, count: int, rng: np.random.Generator) -> Int[np.ndarray, "pairs 2"]:
        """Draw `count` different pairs, or all that there are, uniform among those that no known link joins."""
        first, last = self.candidates.bounds(np.arange(self.data.num_nodes))
        reach = (last - first) * self.can_start()
        dense = reach.sum() <= 8 * (len(self._known) + count) + 2 * len(reach)
        pairs = rng.permutation(self._sampler.all_pairs(np.flatnonzero(reach))) if dense else np.zeros((0, 2), int)
        while True:  # Unless it is dense, most draws are new non-edges.
            pairs = pairs[np.sort(np.unique(pair_keys(pairs), return_index=True)[1])]
            if dense or len(pairs) >= count:
                return pairs[:count]
            anchors = rng.choice(len(reach), 2 * count, p=reach / reach.sum())
            drawn = self._sampler.sample(anchors, rng, tries=1)
            pairs = np.vstack([pairs, np.column_stack([anchors, drawn])[drawn >= 0]])

    def ranking_negatives(
        self, anchors: Int[np.ndarray, " anchors"], count: int, rng: np.random.Generator
    ) -> Int[np.ndarray, "anchors count"]:
        """Draw for each anchor `count` negatives, uniformly among the nodes that it has no link with."""
        repeated = np.repeat(anchors, count)
        drawn = self._sampler.sample(repeated, rng, _TRIES)
        missing = np.flatnonzero(drawn < 0)
        for anchor in np.unique(repeated[missing]):
            if not len(free := self._sampler.all_pairs(np.array([anchor]))):
                raise InputError(
                    f"Node {self.data.ids('node')[anchor]} is linked to every node that it could be, so MRR has "
                    "nothing to rank its links against. Use another `metric=`."
                )
            rows = missing[repeated[missing] == anchor]
            drawn[rows] = rng.choice(free[:, 1], len(rows))
        return drawn.reshape(len(anchors), count)

    def linked(self) -> sparse.csr_array:
        """Return a matrix that is true where a known link leads from the row's node to the column's."""
        pairs = known_links(self.data)
        pairs = pairs if self.data.directed else np.vstack([pairs, pairs[:, ::-1]])
        return sparse.csr_array((np.ones(len(pairs), bool), tuple(pairs.T)), (self.data.num_nodes,) * 2)
