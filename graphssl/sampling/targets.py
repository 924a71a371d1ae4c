"""What a sampler draws for an objective to score: nodes, walks, or links with their non-edges."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int

from graphssl.data.dataset import Dataset
from graphssl.data.subsets import pair_keys
from graphssl.sampling.samples import Numbers, Places, Sample, ranges

Tuples = Int[np.ndarray, "items size"]
_TRIES = 4


def walks(
    data: Dataset, starts: Numbers, steps: int, rng: np.random.Generator
) -> Int[np.ndarray, "starts steps+1"]:
    """Uniform walks. One from an isolated node stays there."""
    visited = np.tile(starts[:, None], steps + 1)
    moving = np.flatnonzero(data.degrees[starts])
    for step in range(steps):
        here = visited[moving, step]
        visited[moving, step + 1] = data.edges.senders[data.row_starts[here] + rng.integers(data.degrees[here])]
    return visited


def are_linked(data: Dataset, one: Numbers, other: Numbers) -> Bool[np.ndarray, " numbers"]:
    """By a binary search among the sorted senders of each of `one`."""
    senders, low, end = data.edges.senders, data.row_starts[one], data.row_starts[one + 1]
    high = end
    while (searching := low < high).any():
        middle = (low + high) // 2
        above = searching & (senders.take(middle, mode="clip") < other)
        low, high = np.where(above, middle + 1, low), np.where(above, high, middle)
    return (low < end) & (senders.take(low, mode="clip") == other)


class Targets:
    """Single nodes: all of a graph's, or the given ones."""

    is_single = True

    def __init__(self, data: Dataset, nodes: Numbers | None = None) -> None:
        self.data, self._nodes = data, nodes
        self.count = data.num_nodes if nodes is None else len(nodes)

    def tuples(self, items: Numbers, rng: np.random.Generator) -> Tuples:
        """The nodes of each of these numbers below `count`, with -1 for none."""
        return (items if self._nodes is None else self._nodes[items])[:, None]

    def attach(self, sample: Sample, items: Numbers, tuples: Tuples) -> Sample:
        """A sample that has grown from these tuples, as the objective takes it."""
        if self.is_single:
            return sample
        places = np.where(tuples >= 0, Places(sample.nodes, self.data.num_nodes)[tuples], -1)
        return replace(sample, tuples=places, items=items)

    def among(self, sample: Sample, rng: np.random.Generator) -> Sample:
        """A subgraph as the objective takes it. Most draw what they need from it themselves."""
        return sample


class Walks(Targets):
    is_single = False

    def __init__(self, data: Dataset, steps: int) -> None:
        super().__init__(data)
        self._steps = steps

    def tuples(self, items: Numbers, rng: np.random.Generator) -> Tuples:
        return walks(self.data, items, self._steps, rng)


class Strangers:
    """Draws, among `nodes`, one that an anchor is not linked to, of the other side if there are `sides`."""

    def __init__(
        self, data: Dataset, nodes: Numbers, sides: Bool[np.ndarray, " nodes"] | None, by_degree: bool
    ) -> None:
        self._data, self._sides = data, sides
        self._nodes = nodes if sides is None else nodes[np.argsort(sides[nodes], kind="stable")]
        tickets = data.degrees[self._nodes] ** 0.75 if by_degree else np.ones(len(nodes))
        self._total: Float[np.ndarray, " nodes+1"] = np.append(0, np.cumsum(tickets))
        self._border = self._total[0 if sides is None else np.sum(~sides[nodes])]

    def __call__(self, anchors: Numbers, rng: np.random.Generator) -> Numbers:
        """-1 where a few tries found none."""
        to_first = np.zeros(len(anchors), bool) if self._sides is None else self._sides[anchors]
        low, high = np.where(to_first, 0, self._border), np.where(to_first, self._border, self._total[-1])
        found, missing = np.full(len(anchors), -1), np.flatnonzero(low < high)
        for _ in range(_TRIES):
            places = np.searchsorted(self._total, rng.uniform(low[missing], high[missing]), side="right") - 1
            drawn = self._nodes.take(places, mode="clip")
            is_free = (drawn != anchors[missing]) & ~are_linked(self._data, anchors[missing], drawn)
            found[missing[is_free]], missing = drawn[is_free], missing[~is_free]
        return found


class Links(Targets):
    """The two ends of a link, and then `negatives` strangers to the first. Its edges are masked if it `hides`."""

    is_single = False

    def __init__(
        self,
        data: Dataset,
        ends: tuple[Numbers, Numbers],
        negatives: int = 1,
        *,
        flips: bool = False,
        hides: bool = True,
        sides: Bool[np.ndarray, " nodes"] | None = None,
        by_degree: bool = False,
        share: float | None = None,
    ) -> None:
        """The first `ends` are sorted. `share` is how many of a subgraph's links to draw, if the objective asks."""
        super().__init__(data)
        self.count, self._ends, self._negatives = len(ends[0]), ends, negatives
        self._flips, self._hides, self._share, self._rule = flips, hides, share, (sides, by_degree)

    @cached_property
    def _strangers(self) -> Strangers:
        return Strangers(self.data, np.arange(self.data.num_nodes), *self._rule)

    def tuples(self, items: Numbers, rng: np.random.Generator, strangers: Strangers | None = None) -> Tuples:
        pairs = np.column_stack([end[items] for end in self._ends])
        if self._flips:
            pairs = rng.permuted(pairs, axis=1)
        others = (strangers or self._strangers)(np.repeat(pairs[:, 0], self._negatives), rng)
        return np.hstack([pairs, others.reshape(len(pairs), self._negatives)])

    def attach(self, sample: Sample, items: Numbers, tuples: Tuples) -> Sample:
        sample = super().attach(sample, items, tuples)
        if not self._hides or sample.tuples is None:
            return sample
        of_slots = pair_keys(np.column_stack([sample.senders, sample.receivers]))
        return replace(sample, hidden=np.isin(of_slots, pair_keys(sample.tuples[:, :2])))

    def among(self, sample: Sample, rng: np.random.Generator) -> Sample:
        if self._share is None:
            return sample
        first, last = (np.searchsorted(self._ends[0], sample.nodes, side) for side in ("left", "right"))
        items = ranges(first, last - first)
        items = items[Places(sample.nodes, self.data.num_nodes)[self._ends[1][items]] >= 0]
        # At most as many as nodes, so that scoring them takes no more memory than a layer.
        count = min(int(np.ceil(self._share * len(items))), len(sample.nodes))
        items = rng.choice(items, count, replace=False)
        return self.attach(sample, items, self.tuples(items, rng, Strangers(self.data, sample.nodes, *self._rule)))
