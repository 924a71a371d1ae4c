"""Node features made from the graph itself, for data that has none."""

import msgspec
import numpy as np

from graphssl.data.columns import Matrix, one_hot
from graphssl.data.dataset import Dataset
from graphssl.errors import InputError
from graphssl.features.input_features import Count, Scales
from graphssl.features.scaling import fit_scaler
from graphssl.features.structure import MEASURES, structural_measures
from graphssl.runtime import memmap

MAX_DEGREE = 127
RANDOM_WIDTH = 32


class Generated(msgspec.Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True):
    """The base of the node features that are computed from the graph. Checkpoints store each by its tag."""


class Constant(Generated, frozen=True, tag="constant"):
    """One dimension that is 1 for every node."""

    @property
    def width(self) -> int:
        return 1

    def encode(self, data: Dataset) -> Matrix:
        return np.ones((data.num_nodes, 1))

    def __str__(self) -> str:
        return "a constant"


class Degrees(Generated, frozen=True, tag="degree"):
    """The one-hot degree of each node. Degrees from `cap` up share the last dimension."""

    cap: Count

    @property
    def width(self) -> int:
        return self.cap + 1

    def encode(self, data: Dataset) -> Matrix:
        return one_hot(np.minimum(data.degrees, self.cap), self.width)

    def __str__(self) -> str:
        return f"one-hot degrees up to {self.cap}"


class Structural(Generated, frozen=True, tag="structural"):
    """The standardised `structural_measures`."""

    centre: tuple[float, ...]
    scale: Scales

    def __post_init__(self) -> None:
        if not len(self.centre) == len(self.scale) == len(MEASURES):
            raise ValueError(f"centre and scale need {len(MEASURES)} values")

    @property
    def width(self) -> int:
        return len(MEASURES)

    def encode(self, data: Dataset) -> Matrix:
        return (structural_measures(data) - np.array(self.centre)) / np.array(self.scale)

    def __str__(self) -> str:
        return f"structural ({', '.join(MEASURES)})"


class Identity(Generated, frozen=True, tag="identity"):
    """A dimension for each node, so that the first layer learns a vector for each.

    Nodes are known by their ids. Ids that are only row numbers name the same nodes only in data of the same size.
    In a collection they hold a graph's position, so the graphs must be the same: `graphs` is their fingerprint.
    """

    ids: tuple[str, ...]
    numbered: bool
    graphs: str | None = None

    @property
    def width(self) -> int:
        return len(self.ids)

    def encode(self, data: Dataset) -> Matrix:
        cure = "Pretrain on this data, or with other `node_features=`."
        if self.graphs not in (None, _collection_fingerprint(data)):
            raise InputError(
                f"The encoder learned a vector for each node of its own graphs, and {data.name} has other "
                f"graphs or another order. {cure}"
            )
        if self.numbered and data.num_nodes != self.width:
            raise InputError(
                f"The encoder learned a vector for each of {self.width:,} numbered nodes, and {data.name} has "
                f"{data.num_nodes:,}. {cure}"
            )
        position = {node: index for index, node in enumerate(self.ids)}
        ids = data.ids("node")
        codes = np.array([position.get(node, -1) for node in ids])
        if (unseen := ids[codes < 0]).size:
            raise InputError(
                f"The encoder learned a vector for each node, and has none for {len(unseen):,} of {data.name}, "
                f"such as {str(unseen[0])!r}. {cure}"
            )
        return one_hot(codes, self.width)

    def __str__(self) -> str:
        return f"identity (a learned vector for each of {self.width:,} nodes)"


def _collection_fingerprint(data: Dataset) -> str | None:
    return data.narrowed([], [], directed=False).fingerprint() if data.is_collection else None


class Random(Generated, frozen=True, tag="random"):
    """Standard normal numbers. Training draws them anew, and these are the ones for embedding.

    They follow from the seed and a node's position in its own graph, so other graphs do not change them.
    """

    width: Count
    seed: Count

    def encode(self, data: Dataset) -> Matrix:
        # NumPy promises never to change the stream of `RandomState`, which a checkpoint relies on.
        stream, draws = np.random.RandomState(self.seed), memmap.zeros_anywhere((data.n_node.max(), self.width))
        for block in memmap.sweep(draws):
            draws[block] = stream.standard_normal(draws[block].shape)
        return memmap.take(draws, np.arange(data.num_nodes) - data.first_node[data.graph_of_node])

    def __str__(self) -> str:
        return f"random ({self.width} numbers, drawn anew each epoch)"


def fit_generated(
    names: tuple[str, ...], data: Dataset, seed: int
) -> list[Constant | Degrees | Structural | Identity | Random]:
    """Fit the named features. The random ones come last, since training replaces the last dimensions."""
    features: list[Constant | Degrees | Structural | Identity | Random] = []
    if "constant" in names:
        features.append(Constant())
    if "degree" in names:
        features.append(Degrees(min(int(data.degrees.max()), MAX_DEGREE)))
    if "structural" in names:
        features.append(Structural(*fit_scaler("structural", structural_measures(data))))
    if "identity" in names:
        numbered = "node" not in data.given_ids or data.given_ids["node"].dtype.kind in "iu"
        features.append(Identity(tuple(data.ids("node").tolist()), numbered, _collection_fingerprint(data)))
    if "random" in names:
        features.append(Random(RANDOM_WIDTH, seed))
    return features
