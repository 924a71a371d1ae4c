"""Neighbour sampling (Hamilton et al. 2017).

From the targets outwards, each newly reached node draws up to a hop's fan-out of its slots, without replacement.
A drawn slot stands for `degree / drawn` of them, so a sum of messages is unbiased.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int
from scipy import sparse

from graphssl.data.dataset import Dataset
from graphssl.features.schema import Inputs
from graphssl.sampling.node_sampler import NodeSampler
from graphssl.sampling.samples import Indices, NodeLookup, Sample, ranges
from graphssl.sampling.targets import NodeTargets


class NeighbourSampler(NodeSampler):
    """Samples neighbourhoods. `fan_out` has a number for each hop, with 0 for all neighbours."""

    def __init__(
        self, inputs: Inputs, targets: NodeTargets, seed: int, shards: int, batch_size: int, fan_out: Sequence[int]
    ) -> None:
        super().__init__(inputs, targets, seed, shards)
        self._batch_size, self._fan_out = batch_size, fan_out

    @property
    def steps_per_pass(self) -> int:
        return -(-min(self.targets.count, self.data.num_nodes) // self._batch_size)

    def sample(self, seed: int, step: int, shard: int, rng: np.random.Generator) -> Sample:
        items = self.shard_items(seed, step, shard, self.targets.count, self._batch_size)
        tuples = self.targets.tuples(items, rng)
        sample = neighbourhood(self.data, _distinct(tuples[tuples >= 0]), self._fan_out, rng)
        return self.targets.attach(sample, items, tuples)


def neighbourhood(data: Dataset, targets: Indices, fan_out: Sequence[int], rng: np.random.Generator) -> Sample:
    """Sample the neighbourhood of distinct `targets`. Nodes come in the order of their hops from them."""
    nodes, receiving, done = targets.astype(np.int32), [], 0
    hops = [(np.zeros(0, np.int64),) * 4]
    for most in fan_out:
        frontier, done = nodes[done:], len(nodes)
        degrees = data.degrees[frontier]
        counts = np.minimum(degrees, most) if most else degrees
        slots = ranges(data.row_starts[frontier], counts)
        if (crowded := counts < degrees).any():
            chosen = data.row_starts[frontier[crowded], None] + _subsets(degrees[crowded], most, rng)
            slots[np.repeat(crowded, counts)] = chosen.ravel()
        senders = data.edges.senders[slots]
        nodes = np.concatenate([nodes, _distinct(senders[NodeLookup(nodes, data.num_nodes)[senders] < 0])])
        receiving.append(done)
        hops.append((slots, senders, counts, degrees))

    slots, senders, counts, degrees = map(np.concatenate, zip(*hops, strict=True))
    starts = np.append(0, np.cumsum(counts))
    rows = sparse.csr_array((slots, NodeLookup(nodes, data.num_nodes)[senders], starts), (done, len(nodes)))
    rows.sort_indices()
    slots, senders = rows.data, rows.indices.astype(np.int32)
    receivers = np.repeat(np.arange(done, dtype=np.int32), counts)
    scale = (degrees / np.maximum(counts, 1)).astype(np.float32)[receivers]
    reverse = _opposites(data, slots, np.flatnonzero(senders < done))
    return Sample(nodes, slots, senders, receivers, reverse, scale, receiving=receiving)


def _distinct(values: Indices) -> Indices:
    """Return `np.unique`, by a sort: its own hash table is several times slower."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) != 0]


def _subsets(sizes: Indices, count: int, rng: np.random.Generator) -> Int[np.ndarray, "numbers count"]:
    """Draw for each size `count` distinct numbers below it, by Floyd's algorithm."""
    last = (sizes - count + np.arange(count)[:, None]).astype(np.int32)
    chosen = (rng.random(last.shape) * (last + 1)).astype(np.int32)
    for draw in range(1, count):
        np.copyto(chosen[draw], last[draw], where=(chosen[:draw] == chosen[draw]).any(axis=0))
    return chosen.T


def _opposites(data: Dataset, slots: Indices, candidates: Indices) -> Indices:
    """Return each slot's opposite among `slots`, or itself. Only one whose sender has drawn too can have one."""
    reverse = np.arange(len(slots), dtype=np.int32)
    own = slots[candidates]
    _, one, other = np.intersect1d(own, data.edges.reverse[own], assume_unique=True, return_indices=True)
    reverse[candidates[one]] = candidates[other]
    return reverse
