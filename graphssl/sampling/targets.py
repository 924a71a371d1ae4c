"""What a sampler draws for an objective to score: nodes, walks, or links with their non-edges."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from jaxtyping import Bool, Int

from graphssl.data.dataset import Dataset
from graphssl.data.splits.negative_sampler import CandidateNodes, NegativeSampler
from graphssl.data.subsets import pair_keys
from graphssl.sampling.samples import Indices, NodeLookup, Sample, ranges

Tuples = Int[np.ndarray, "items size"]
_TRIES = 4


def walks(
    data: Dataset, starts: Indices, steps: int, rng: np.random.Generator
) -> Int[np.ndarray, "starts steps+1"]:
    """Draw a uniform walk from each start. One from an isolated node stays there."""
    visited = np.tile(starts[:, None], steps + 1)
    moving = np.flatnonzero(data.degrees[starts])
    for step in range(steps):
        here = visited[moving, step]
        visited[moving, step + 1] = data.edges.senders[data.row_starts[here] + rng.integers(data.degrees[here])]
    return visited


def are_linked(data: Dataset, one: Indices, other: Indices) -> Bool[np.ndarray, " numbers"]:
    """Return whether an edge joins each pair, by a binary search among the sorted senders of each of `one`."""
    senders, low, end = data.edges.senders, data.row_starts[one], data.row_starts[one + 1]
    high = end
    while (searching := low < high).any():
        middle = (low + high) // 2
        above = searching & (senders.take(middle, mode="clip") < other)
        low, high = np.where(above, middle + 1, low), np.where(above, high, middle)
    return (low < end) & (senders.take(low, mode="clip") == other)


class NodeTargets:
    """Targets that are single nodes: all of a graph's, or the given ones."""

    is_single = True

    def __init__(self, data: Dataset, nodes: Indices | None = None) -> None:
        self.data, self._nodes = data, nodes
        self.count = data.num_nodes if nodes is None else len(nodes)

    def tuples(self, items: Indices, rng: np.random.Generator) -> Tuples:
        """Return the nodes of each of these numbers below `count`, with -1 for none."""
        return (items if self._nodes is None else self._nodes[items])[:, None]

    def attach(self, sample: Sample, items: Indices, tuples: Tuples) -> Sample:
        """Add to a sample of neighbours the tuples that it has grown from, as positions in it."""
        if self.is_single:
            return sample
        places = np.where(tuples >= 0, NodeLookup(sample.nodes, self.data.num_nodes)[tuples], -1)
        return replace(sample, tuples=places, items=items)

    def attach_to_subgraph(self, sample: Sample, rng: np.random.Generator) -> Sample:
        """Add to a subgraph the targets that lie in it. Most objectives draw those themselves."""
        return sample


class WalkTargets(NodeTargets):
    """Targets that are a random walk from each node."""

    is_single = False

    def __init__(self, data: Dataset, steps: int) -> None:
        super().__init__(data)
        self._steps = steps

    def tuples(self, items: Indices, rng: np.random.Generator) -> Tuples:
        return walks(self.data, items, self._steps, rng)


class LinkTargets(NodeTargets):
    """Each target is the two ends of a link, and then `negatives` nodes that the first is not linked to."""

    is_single = False

    def __init__(
        self,
        data: Dataset,
        ends: tuple[Indices, Indices],
        negatives: int = 1,
        *,
        flip_ends: bool = False,
        hide_edges: bool = True,
        sides: Bool[np.ndarray, " nodes"] | None = None,
        by_degree: bool = False,
        share: float | None = None,
    ) -> None:
        """The first `ends` are sorted. `share` is how many of a subgraph's links to draw, if the objective asks."""
        super().__init__(data)
        self.count, self._ends, self._negatives = len(ends[0]), ends, negatives
        self._flip_ends, self._hide_edges, self._share = flip_ends, hide_edges, share
        self._sides, self._degree_power = sides, 0.75 if by_degree else 0.0

    def _sampler_among(self, nodes: Indices | None) -> NegativeSampler:
        """Return a sampler that avoids the edges of `data`, which has no held-out link."""
        candidates = CandidateNodes(self.data, self._sides, nodes)
        weights = self.data.degrees[candidates.order] ** self._degree_power
        return NegativeSampler(candidates, partial(are_linked, self.data), weights)

    @cached_property
    def _sampler(self) -> NegativeSampler:
        return self._sampler_among(None)

    def tuples(self, items: Indices, rng: np.random.Generator, sampler: NegativeSampler | None = None) -> Tuples:
        pairs = np.column_stack([end[items] for end in self._ends])
        if self._flip_ends:
            pairs = rng.permuted(pairs, axis=1)
        others = (sampler or self._sampler).sample(np.repeat(pairs[:, 0], self._negatives), rng, _TRIES)
        return np.hstack([pairs, others.reshape(len(pairs), self._negatives)])

    def attach(self, sample: Sample, items: Indices, tuples: Tuples) -> Sample:
        sample = super().attach(sample, items, tuples)
        if not self._hide_edges or sample.tuples is None:
            return sample
        of_slots = pair_keys(np.column_stack([sample.senders, sample.receivers]))
        return replace(sample, hidden=np.isin(of_slots, pair_keys(sample.tuples[:, :2])))

    def attach_to_subgraph(self, sample: Sample, rng: np.random.Generator) -> Sample:
        if self._share is None:
            return sample
        first, last = (np.searchsorted(self._ends[0], sample.nodes, side) for side in ("left", "right"))
        items = ranges(first, last - first)
        items = items[NodeLookup(sample.nodes, self.data.num_nodes)[self._ends[1][items]] >= 0]
        # At most as many as nodes, so that scoring them takes no more memory than a layer.
        count = min(int(np.ceil(self._share * len(items))), len(sample.nodes))
        items = rng.choice(items, count, replace=False)
        return self.attach(sample, items, self.tuples(items, rng, self._sampler_among(sample.nodes)))
