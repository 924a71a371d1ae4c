"""The batches of each epoch. They depend only on the seed and the epoch, and all have one shape."""

from typing import Protocol

import jax
import numpy as np
from jaxtyping import Int

from graphssl.graph.batch import Graph, with_features
from graphssl.inputs.schema import Inputs
from graphssl.sampling.packing import Budget, Packer, Table

_TRIAL_EPOCHS = 16


class Sampler(Protocol):
    # The first argument of `assemble`.
    table: Table
    # Batches in an epoch.
    steps: int
    # Whether all epochs have the same batches, so that many can run in one call.
    repeats: bool

    def epoch(self, number: int) -> Graph:
        """The packed batches of this epoch, stacked along a first axis."""


class WholeGraph:
    """One step an epoch, on all of a single graph, which stays on the device."""

    steps = 1
    repeats = True

    def __init__(self, inputs: Inputs) -> None:
        self.table = Table(None, inputs.schema.random_width)
        packer, members, features = Packer(inputs), np.zeros((1, 1), int), inputs.nodes
        packed = packer.pack(members, packer.needs(members))
        if isinstance(features, np.ndarray):
            packed = with_features(packed, np.pad(features, ((0, 1), (0, 0)))[None])
        self._packed = jax.device_put(packed)

    def epoch(self, number: int) -> Graph:
        return self._packed


class GraphBatches:
    """A collection, shuffled each epoch into batches of equal size, give or take one graph.

    Padding to the largest conceivable batch would waste most of the work. So the budget is one that most
    shuffles fit, and a shuffle that does not fit is drawn again.
    """

    repeats = False

    def __init__(self, inputs: Inputs, batch_size: int, seed: int) -> None:
        self._packer = Packer(inputs)
        self._graphs, self._seed = inputs.data.num_graphs, seed
        self.steps = -(-self._graphs // batch_size)
        self.table = self._packer.table()
        # The same for every seed, so that seeds share a compiled program. Each of the three bounds rules out
        # at most a quarter of the trials, so some shuffles always fit.
        rng = np.random.default_rng(0)
        trials = [self._packer.needs(self._shuffle(rng)) for _ in range(_TRIAL_EPOCHS)]
        self._budget = Budget(*np.quantile(trials, 0.75, axis=0, method="higher").tolist())

    def _shuffle(self, rng: np.random.Generator) -> Int[np.ndarray, "steps slots"]:
        order = np.pad(rng.permutation(self._graphs), (0, -self._graphs % self.steps), constant_values=-1)
        return order.reshape(-1, self.steps).T

    def members(self, epoch: int) -> Int[np.ndarray, "steps slots"]:
        rng = np.random.default_rng([self._seed, epoch])
        while True:
            members = self._shuffle(rng)
            if np.all(np.less_equal(self._packer.needs(members), self._budget)):
                return members

    def epoch(self, number: int) -> Graph:
        return self._packer.pack(self.members(number), self._budget)


def make_sampler(inputs: Inputs, batch_size: int, seed: int) -> Sampler:
    return GraphBatches(inputs, batch_size, seed) if inputs.data.is_collection else WholeGraph(inputs)
