"""The batches of each epoch. They depend only on the seed and the epoch, and all have one shape."""

from typing import Protocol

import jax
import numpy as np
from jaxtyping import Int

from graphssl.graph.batch import Graph, with_features
from graphssl.inputs.schema import Inputs
from graphssl.sampling.packing import Budget, Packer, Table

_TRIAL_EPOCHS = 16
_ROOM_FOR_PARTS = 1.05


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
    """One step an epoch, on all of the data, which stays on the device."""

    steps = 1
    repeats = True

    def __init__(self, inputs: Inputs) -> None:
        self.table = Table(None, inputs.schema.random_width)
        packer, members, features = Packer(inputs), np.arange(inputs.data.num_graphs)[None], inputs.nodes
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

    def __init__(
        self, inputs: Inputs, batch_size: int, seed: int, graphs: Int[np.ndarray, " graphs"] | None = None
    ) -> None:
        """Of all graphs, or of those in `graphs`."""
        everything = np.arange(inputs.data.num_graphs)
        self._packer = Packer(inputs)
        self._graphs, self._seed = everything if graphs is None else graphs, seed
        self.steps = -(-len(self._graphs) // batch_size)
        self.table = self._packer.table()
        budget = self._usual_budget(self._graphs)
        if graphs is not None:  # A budget that most parts of this size fit, so that folds share a program.
            budget = np.maximum(budget, self._usual_budget(everything) * _ROOM_FOR_PARTS).astype(int)
        self._budget = Budget(*budget.tolist())

    def _usual_budget(self, graphs: Int[np.ndarray, " graphs"]) -> Int[np.ndarray, " 3"]:
        """The same for every seed, so that seeds share a compiled program.

        Each of the three bounds rules out at most a quarter of the trials, so some shuffles always fit.
        """
        rng = np.random.default_rng(0)
        trials = [self._packer.needs(self._shuffle(rng, graphs)) for _ in range(_TRIAL_EPOCHS)]
        return np.quantile(trials, 0.75, axis=0, method="higher")

    def _shuffle(
        self, rng: np.random.Generator, graphs: Int[np.ndarray, " graphs"]
    ) -> Int[np.ndarray, "steps slots"]:
        count = len(self._graphs)
        order = np.pad(rng.permutation(graphs)[:count], (0, -count % self.steps), constant_values=-1)
        return order.reshape(-1, self.steps).T

    def members(self, epoch: int) -> Int[np.ndarray, "steps slots"]:
        rng = np.random.default_rng([self._seed, epoch])
        while True:
            members = self._shuffle(rng, self._graphs)
            if np.all(np.less_equal(self._packer.needs(members), self._budget)):
                return members

    def epoch(self, number: int) -> Graph:
        return self._packer.pack(self.members(number), self._budget)


def make_sampler(
    inputs: Inputs, batch_size: int, seed: int, graphs: Int[np.ndarray, " graphs"] | None = None
) -> Sampler:
    return GraphBatches(inputs, batch_size, seed, graphs) if inputs.data.is_collection else WholeGraph(inputs)
