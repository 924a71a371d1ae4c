"""Negative sampling in NumPy. `graphssl.sampling.negatives` is its counterpart inside a compiled step."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Int

from graphssl.data.dataset import Dataset

Nodes: TypeAlias = Int[np.ndarray, " nodes"]
# This function says for each pair of nodes, given as two arrays, whether a link joins it.
IsLink: TypeAlias = Callable[[Nodes, Nodes], Bool[np.ndarray, " nodes"]]


class CandidateNodes:
    """The nodes that each node could be linked to: those of its graph, and of the other side if there are two."""

    def __init__(self, data: Dataset, sides: Bool[np.ndarray, " all"] | None, among: Nodes | None = None) -> None:
        """Only the nodes in `among` are candidates, if it is given."""
        self._data, self._sides = data, sides
        nodes = np.arange(data.num_nodes) if among is None else among
        groups = self.group(nodes)
        self.order = nodes[np.argsort(groups, kind="stable")]
        self._starts = np.append(0, np.cumsum(np.bincount(groups, minlength=2 * data.num_graphs)))

    def group(self, nodes: Nodes) -> Nodes:
        """Return a number for each node's graph and side."""
        graphs = self._data.graph_of_node[nodes] if self._data.is_collection else np.zeros_like(nodes)
        return 2 * graphs + (0 if self._sides is None else self._sides[nodes])

    def wanted_group(self, anchors: Nodes) -> Nodes:
        """Return the group of each anchor's candidates."""
        return self.group(anchors) ^ (self._sides is not None)

    def bounds(self, anchors: Nodes) -> tuple[Nodes, Nodes]:
        """Return where each anchor's candidates start and stop in `order`."""
        wanted = self.wanted_group(anchors)
        return self._starts[wanted], self._starts[wanted + 1]


class NegativeSampler:
    """Draws for each anchor a candidate that is neither the anchor nor joined to it by a link to `avoid`.

    Evaluation avoids all known links, held-out ones too. Training avoids only the links that it sees, since
    avoiding the others would tell it which they are.
    """

    def __init__(
        self, candidates: CandidateNodes, avoid: IsLink, weights: Float[np.ndarray, " candidates"] | None = None
    ) -> None:
        """Draws are uniform, or in proportion to `weights`, which follow `candidates.order`."""
        self._candidates, self._avoid = candidates, avoid
        self._total = None if weights is None else np.append(0, np.cumsum(weights))

    def sample(self, anchors: Nodes, rng: np.random.Generator, tries: int) -> Nodes:
        """Return a negative for each anchor, or -1 where `tries` draws found none."""
        low, high = self._candidates.bounds(anchors)
        if self._total is not None:
            low, high = self._total[low], self._total[high]
        found, missing = np.full(len(anchors), -1), np.flatnonzero(low < high)
        for _ in range(tries):
            if self._total is None:
                places = rng.integers(low[missing], high[missing])
            else:
                places = np.searchsorted(self._total, rng.uniform(low[missing], high[missing]), side="right") - 1
            drawn = self._candidates.order.take(places, mode="clip")
            is_free = self._is_free(anchors[missing], drawn)
            found[missing[is_free]], missing = drawn[is_free], missing[~is_free]
        return found

    def all_pairs(self, anchors: Nodes) -> Int[np.ndarray, "pairs 2"]:
        """Return each anchor with every negative that it has."""
        first, last = self._candidates.bounds(anchors)
        counts = last - first
        places = np.arange(counts.sum()) + np.repeat(first - np.cumsum(counts) + counts, counts)
        pairs = np.column_stack([np.repeat(anchors, counts), self._candidates.order[places]])
        return pairs[self._is_free(*pairs.T)]

    def _is_free(self, anchors: Nodes, others: Nodes) -> Bool[np.ndarray, " nodes"]:
        return (anchors != others) & ~self._avoid(anchors, others)
