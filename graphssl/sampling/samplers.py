"""What the training loop asks of a sampler, and the samplers that keep every graph whole."""

from functools import lru_cache
from typing import Any, Protocol, TypeAlias

import jax
import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from graphssl.features.schema import DENSE_UP_TO_WIDTH, Inputs
from graphssl.graph.batch import Graph, with_features
from graphssl.graph.features import pad_sparse
from graphssl.sampling import locality
from graphssl.sampling.packing import FeatureTable, Packer, PaddedSize

_SPARSE_BELOW = 1 / 8
_TRIAL_EPOCHS = 16
_ROOM_FOR_PARTS = 1.05
# A larger epoch is packed a batch at a time.
MOST_BYTES_PER_EPOCH = 2**28


class EpochSampler(Protocol):
    """A sampler that packs a whole epoch at once, all in one shape. An epoch depends only on seed and number."""

    # The number of batches in an epoch.
    steps: int
    # Whether all epochs have the same batches, so that many can run in one call.
    repeats: bool
    # Whether the loop uses it as a `StreamSampler`.
    streams: bool

    @property
    def table(self) -> FeatureTable:
        """The first argument of `assemble`."""

    def epoch(self, number: int) -> Graph:
        """Return the packed batches of this epoch, stacked along a first axis."""


class StreamSampler(Protocol):
    """A sampler that packs one shard of one step at a time, in one of a few shapes, which it calls levels."""

    steps: int
    repeats: bool
    streams: bool

    @property
    def table(self) -> FeatureTable:
        """The first argument of `assemble`."""

    def draw(self, epoch: int, step: int, shard: int) -> Any:
        """Draw the nodes or graphs of one shard of one step, for `level` and `pack` to take."""

    def level(self, drawn: Any) -> int:
        """Return the lowest level that holds what was drawn."""

    def pack(self, drawn: Any, level: int) -> Graph:
        """Pad what was drawn to the shape of this level."""


Sampler: TypeAlias = EpochSampler | StreamSampler


class WholeGraph:
    """One step an epoch, on all of the data, which stays on the device."""

    steps = 1
    repeats = True
    streams = False

    def __init__(self, inputs: Inputs, optimize_layout: bool = False) -> None:
        """`optimize_layout` puts the nodes in the order, and the features in the form, that a CPU runs fastest."""
        data, features, packer = inputs.data, inputs.nodes, Packer(inputs)
        self.table, members = FeatureTable(None, inputs.schema.random_width), np.arange(data.num_graphs)
        batch = packer.pack_one(members, packer.needs(members[None]), features=False)
        if optimize_layout and jax.default_backend() == "cpu":
            if data.num_nodes >= locality.FROM_NODES and not data.is_collection:
                batch = locality.renumbered(batch, locality.locality_order(data.adjacency()))
                features = features[batch.nodes.rows[:-1]]
            if isinstance(features, np.ndarray) and _is_faster_sparse(features):
                features = sparse.csr_array(features)
        if isinstance(features, np.ndarray):
            batch = with_features(batch, np.pad(features, ((0, 1), (0, 0))))
        else:
            batch = with_features(batch, pad_sparse(features, data.num_nodes + 1, features.nnz + 1))
        self._packed = jax.device_put(jax.tree.map(lambda array: array[None], batch))

    def epoch(self, number: int) -> Graph:
        return self._packed


def _is_faster_sparse(features: Float[np.ndarray, "nodes features"]) -> bool:
    """Return whether dense features should be made sparse.

    A whole graph's are laid out only once, so they pay up to a higher density than a batch's.
    """
    return features.shape[1] > DENSE_UP_TO_WIDTH and int(np.count_nonzero(features)) < _SPARSE_BELOW * features.size


class GraphBatches:
    """A collection, shuffled each epoch into batches of equal size, give or take one graph.

    Padding to the largest conceivable batch would waste most of the work. So the padded size is one that most
    shuffles fit, and a shuffle that does not fit is drawn again.
    """

    repeats = False

    def __init__(
        self,
        inputs: Inputs,
        batch_size: int,
        seed: int,
        graphs: Int[np.ndarray, " graphs"] | None = None,
        shards: int = 1,
    ) -> None:
        """The batches hold all graphs, or those in `graphs`."""
        everything = np.arange(inputs.data.num_graphs)
        self._packer = Packer(inputs)
        self._graphs, self._seed = everything if graphs is None else graphs, seed
        self.steps, self._shards = -(-len(self._graphs) // batch_size), shards
        self.table = self._packer.table()
        padded_size = self._usual_size(self._graphs)
        if graphs is not None:  # Most parts of this length fit the size, so that folds share a program.
            padded_size = np.maximum(padded_size, self._usual_size(everything) * _ROOM_FOR_PARTS).astype(int)
        self.padded_size = PaddedSize(*padded_size.tolist())
        per_edge = 5 + (0 if inputs.edge_features is None else inputs.edge_features.shape[1])
        per_node = 5 + (inputs.schema.width if self.table.rows is None and padded_size[2] == 1 else 0)
        self.streams = bool(
            shards > 1 or 4 * self.steps * padded_size @ (per_node, per_edge, 6) > MOST_BYTES_PER_EPOCH
        )
        self._recent_members = lru_cache(2)(self.members)

    def _usual_size(self, graphs: Int[np.ndarray, " graphs"]) -> Int[np.ndarray, " 3"]:
        """Return a padded size that most shuffles fit.

        It is the same for every seed, so that seeds share a compiled program.

        Each of the three bounds rules out at most a quarter of the trials, so some shuffles always fit.
        """
        rng = np.random.default_rng(0)
        trials = [self._packer.needs(self._shuffle(rng, graphs)) for _ in range(_TRIAL_EPOCHS)]
        return np.quantile(trials, 0.75, axis=0, method="higher")

    def _shuffle(
        self, rng: np.random.Generator, graphs: Int[np.ndarray, " graphs"]
    ) -> Int[np.ndarray, "steps slots"]:
        """Return the rows of all steps for the first shard, then for the second, and so on."""
        count, rows = len(self._graphs), self.steps * self._shards
        order = np.pad(rng.permutation(graphs)[:count], (0, -count % rows), constant_values=-1)
        return self._packer.balanced(order.reshape(-1, rows).T)

    def members(self, epoch: int) -> Int[np.ndarray, "steps slots"]:
        rng = np.random.default_rng([self._seed, epoch])
        while True:
            members = self._shuffle(rng, self._graphs)
            if np.all(np.less_equal(self._packer.needs(members), self.padded_size)):
                return members

    def epoch(self, number: int) -> Graph:
        return self._packer.pack_in_parts(self.members(number), self.padded_size)

    def draw(self, epoch: int, step: int, shard: int) -> Int[np.ndarray, " slots"]:
        return self._recent_members(epoch)[shard * self.steps + step]

    def level(self, drawn: Int[np.ndarray, " slots"]) -> int:
        return 0

    def pack(self, drawn: Int[np.ndarray, " slots"], level: int) -> Graph:
        return self._packer.pack_one(drawn, self.padded_size)


def make_sampler(inputs: Inputs, batch_size: int, seed: int) -> GraphBatches | WholeGraph:
    """Return the sampler that keeps every graph of this data whole."""
    return GraphBatches(inputs, batch_size, seed) if inputs.data.is_collection else WholeGraph(inputs)
