"""GraphSAINT (Zeng et al. 2020): a batch is the subgraph on some random nodes, edges or walks.

N subgraphs are drawn first, of which C_v hold node v and C_uv its edge from u. That message is then scaled by
C_v / C_uv, under the whole graph's degrees, and v's loss by N / C_v. The counts include the batch itself, which
keeps the scales finite, and unbiased where the counts are small.
"""

import logging
from dataclasses import replace
from functools import cached_property

import numpy as np

from graphssl.data.storage.cache import cached
from graphssl.features.schema import Inputs
from graphssl.runtime import memmap
from graphssl.sampling.node_sampler import NodeSampler
from graphssl.sampling.samples import Indices, Sample, induced
from graphssl.sampling.targets import NodeTargets, walks

logger = logging.getLogger(__name__)

# The subgraphs drawn first visit a node this many times on average.
COVERAGE = 50


class SaintSampler(NodeSampler):
    """Samples subgraphs. A step visits `batch_size` nodes, some of them twice.

    `by` is "node", in proportion to 1 + degree; "edge", in proportion to 1/degree(u) + 1/degree(v), which is a
    walk of one step; or "walk", of `walk_length` steps from uniform starts.
    """

    def __init__(
        self,
        inputs: Inputs,
        targets: NodeTargets,
        seed: int,
        shards: int,
        batch_size: int,
        by: str,
        walk_length: int,
    ) -> None:
        super().__init__(inputs, targets, seed, shards)
        self._length = {"node": 0, "edge": 1, "walk": walk_length}[by]
        self._starts = -(-batch_size // (shards * (self._length + 1)))
        self._visits = self._starts * (self._length + 1)

    @property
    def steps_per_pass(self) -> int:
        return -(-self.data.num_nodes // (self._visits * self.shards))

    @cached_property
    def _cumulative_odds(self) -> Indices:
        return np.cumsum(self.data.degrees + 1)

    def _subgraph(self, rng: np.random.Generator) -> Sample:
        if self._length:
            visited = walks(self.data, rng.integers(self.data.num_nodes, size=self._starts), self._length, rng)
        else:
            visited = np.searchsorted(
                self._cumulative_odds, rng.integers(self._cumulative_odds[-1], size=self._starts), "right"
            )
        return induced(self.data, np.unique(visited))

    def sample(self, seed: int, step: int, shard: int, rng: np.random.Generator) -> Sample:
        return self.targets.attach_to_subgraph(self._subgraph(rng), rng)

    @cached_property
    def _counts(self) -> dict[str, np.ndarray]:
        """Count how often the first subgraphs hold each node and slot. All seeds share the cached count."""
        data, draws = self.data, -(-COVERAGE * self.data.num_nodes // self._visits)

        def compute() -> dict[str, np.ndarray]:
            logger.info("Counting nodes and edges in %s subgraphs of %s", f"{draws:,}", data.name)
            nodes, slots = np.ones(data.num_nodes, np.uint32), memmap.zeros(data.edges.senders.shape, np.uint32)
            slots += 1
            rng = np.random.default_rng([0, 9])
            for _ in range(draws):
                sample = self._subgraph(rng)
                nodes[sample.nodes] += 1
                slots[sample.slots] += 1
            return {"draws": np.array(draws + 1), "nodes": nodes, "slots": slots}

        return cached("counts", [data.fingerprint(), *map(str, (self._length, self._starts, draws))], compute)

    def weighted(self, sample: Sample) -> Sample:
        of_nodes = self._counts["nodes"][sample.nodes]
        scale = of_nodes[sample.receivers] / self._counts["slots"][sample.slots]
        return replace(sample, scale=scale, weight=self._counts["draws"] / of_nodes)
