"""What the samplers of one large graph share: passes over their items, and a few shapes for their batches."""

import logging
from functools import cached_property, lru_cache

import numpy as np

from graphssl.features.schema import Inputs
from graphssl.graph.batch import Graph
from graphssl.sampling.packing import FeatureTable, Packer
from graphssl.sampling.samples import Indices, Sample, SampleSize, pack_sample, size_of
from graphssl.sampling.targets import NodeTargets

logger = logging.getLogger(__name__)

_TRIALS, _DEVIATIONS, _GROWTH = 12, 3, 1.3
# Past this many items, batches are drawn independently, and not in turn from a shuffled order.
_MOST_SHUFFLED = 2**25


@lru_cache(2)
def _order(seed: int, number: int, count: int) -> Indices:
    return np.random.default_rng([seed, 5, number]).permutation(count)


class NodeSampler:
    """The base of the samplers of one graph. A batch depends only on the seed, the step and the shard.

    Level 0 is a shape that nearly all batches fit, and each further level is 1.3 times as large. No batch is
    ever cut: one with a hub takes a higher level.
    """

    streams = True
    repeats = False

    def __init__(self, inputs: Inputs, targets: NodeTargets, seed: int, shards: int) -> None:
        self.data, self.targets, self.seed, self.shards = inputs.data, targets, seed, shards
        self._packer, self._highest = Packer(inputs), 0
        self.steps = 1

    @property
    def steps_per_pass(self) -> int:
        """The number of steps after which each target has been drawn about once."""
        raise NotImplementedError

    def sample(self, seed: int, step: int, shard: int, rng: np.random.Generator) -> Sample:
        raise NotImplementedError

    def weighted(self, sample: Sample) -> Sample:
        """Add the weights that correct for the way the sample was drawn. They change no size."""
        return sample

    def shard_items(self, seed: int, step: int, shard: int, count: int, per_step: int) -> Indices:
        """Return this shard's part of `count` items that steps take in turn, in an order shuffled for each pass."""
        if count > _MOST_SHUFFLED:
            return np.random.default_rng([seed, 6, step]).choice(count, per_step, False)[shard :: self.shards]
        steps = -(-count // per_step)
        items = _order(seed, step // steps, count)[step % steps :: steps]
        return np.resize(items, max(len(items), self.shards))[shard :: self.shards]

    @cached_property
    def table(self) -> FeatureTable:
        return self._packer.table()

    @cached_property
    def size(self) -> SampleSize:
        """The size of a batch of level 0. It is the same for every seed, so that seeds share a compiled program."""
        samples = (self.sample(0, step, 0, np.random.default_rng([0, 7, step])) for step in range(_TRIALS))
        sizes = np.array([size_of(self._packer, sample).as_array() for sample in samples])
        return self._bounded(np.maximum(sizes.max(axis=0), sizes.mean(axis=0) + _DEVIATIONS * sizes.std(axis=0)))

    def _bounded(self, counts: np.ndarray) -> SampleSize:
        whole = self.data.num_nodes + 1, len(self.data.edges.senders) + 1
        most = SampleSize(*whole, 2**31 - 1, 2**31 - 1, (whole,) * ((len(counts) - 4) // 2))
        return SampleSize.from_array(np.minimum(np.ceil(counts), most.as_array()).astype(np.int64))

    def draw(self, epoch: int, step: int, shard: int) -> Sample:
        step += epoch * self.steps
        return self.weighted(
            self.sample(self.seed, step, shard, np.random.default_rng([self.seed, 8, step, shard]))
        )

    def level(self, drawn: Sample) -> int:
        excess = np.max(size_of(self._packer, drawn).as_array() / self.size.as_array())
        return 0 if excess <= 1 else int(np.log(excess) / np.log(_GROWTH)) + 1

    def pack(self, drawn: Sample, level: int) -> Graph:
        if level > self._highest and _GROWTH**level > 2:
            self._highest = level
            logger.warning(
                "A batch is %.1f times the usual size, with %s nodes and %s edge slots, and needs more memory.",
                _GROWTH**level,
                f"{len(drawn.nodes):,}",
                f"{len(drawn.slots):,}",
            )
        return pack_sample(self._packer, drawn, self._bounded(self.size.as_array() * _GROWTH**level))
