"""Representations and link scores that need no training."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import jax
import numpy as np
from flax import nnx
from jaxtyping import Float, Int
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from graphssl.config.architecture import Architecture
from graphssl.data.columns import Matrix
from graphssl.data.dataset import Dataset, Level
from graphssl.features.schema import Inputs, InputShape
from graphssl.inference.embedding import calibrate
from graphssl.nn.encoder import Encoder

HOPS = 2
# Wider features reach a trained head as this many principal directions.
MOST_WIDTH = 256
_PAIRS_PER_BLOCK = 2**13

# Called with the number of pairs done and their total.
OnPairs: TypeAlias = Callable[[int, int], None]


def untrained(architecture: Architecture, inputs: Inputs, seed: int) -> Encoder:
    """The same encoder with its initial weights, and its norms calibrated as the pretrained one's are."""
    encoder = Encoder(inputs.schema.shape, architecture, seed)
    calibrate(encoder, inputs)
    return encoder


def raw(data: Dataset, features: Matrix, level: Level) -> Matrix:
    """The encoder's own input, summed over each graph for a graph task."""
    if level == "node":
        return features
    owner = data.graph_of_node
    return sparse.csr_array((np.ones(data.num_nodes, np.float32), (owner, np.arange(data.num_nodes)))) @ features


def propagated(data: Dataset, features: Matrix, level: Level) -> Matrix:
    """The input after two rounds of GCN's propagation without weights (SGC, Wu et al. 2019)."""
    edges, nodes = data.edges, data.num_nodes
    adjacency = sparse.csr_array((edges.weights, edges.senders, data.row_starts.astype(np.int32)), (nodes, nodes))
    scale = sparse.diags_array((data.weighted_degrees.sum(axis=1) + 1) ** -0.5)
    for _ in range(HOPS):
        features = scale @ features
        features = scale @ (adjacency @ features + features)
    return raw(data, features, level)


class Unlearned(Encoder):
    """`raw` or `propagated` as a frozen encoder, so that a step's hidden links are hidden from it too."""

    def __init__(self, features: Matrix, hops: int) -> None:
        width = features.shape[1]
        basis = np.eye(width) if width <= MOST_WIDTH else randomized_svd(features, MOST_WIDTH, random_state=0)[2].T
        smoothing = Architecture("appnp", 1, basis.shape[1], linear_output=True, propagation_steps=hops, teleport=0)
        super().__init__(InputShape(width), smoothing, 0)
        weight = jax.device_put(np.ascontiguousarray(basis, np.float32))
        nnx.update(self.layer_at(0), {"linear": {"weight": weight}})


def _blocks(pairs: Int[np.ndarray, "pairs 2"], size: int, on_pairs: OnPairs | None) -> Iterator[np.ndarray]:
    for start in range(0, len(pairs), size):
        if on_pairs:
            on_pairs(start, len(pairs))
        yield pairs[start : start + size]


def common_neighbours(
    data: Dataset, pairs: Int[np.ndarray, "pairs 2"], adamic_adar: bool, on_pairs: OnPairs | None = None
) -> Float[np.ndarray, " pairs"]:
    """Their number, or the sum of 1 / log(degree) over them. Weights and directions are not used."""
    adjacency = data.adjacency()
    worth = 1 / np.log(np.maximum(adjacency.sum(axis=1), 2)) if adamic_adar else np.ones(data.num_nodes)
    blocks = _blocks(pairs, _PAIRS_PER_BLOCK, on_pairs)
    return np.concatenate([(adjacency[block[:, 0]] * adjacency[block[:, 1]]) @ worth for block in blocks])


def three_step_paths(
    data: Dataset, pairs: Int[np.ndarray, "pairs 2"], on_pairs: OnPairs | None = None
) -> Float[np.ndarray, " pairs"]:
    """What common neighbours are to two sides, which have none (Kovács et al. 2019).

    Each path counts 1 / sqrt(the product of its two inner nodes' degrees).
    """
    adjacency = data.adjacency()
    step = adjacency @ sparse.diags_array(np.maximum(adjacency.sum(axis=1), 1) ** -0.5)
    order, scores = np.argsort(pairs[:, 0], kind="stable"), []
    for block in _blocks(pairs[order], max(2**23 // data.num_nodes, 1), on_pairs):
        firsts, place = np.unique(block[:, 0], return_inverse=True)  # Pairs with one first node share its paths.
        reached, ends = (step[firsts] @ step).toarray(), adjacency[block[:, 1]].tocoo()
        scores.append(np.bincount(ends.row, reached[place[ends.row], ends.col], len(block)))
    return np.concatenate(scores)[np.argsort(order)]
