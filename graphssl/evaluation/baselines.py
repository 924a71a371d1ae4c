"""Representations and link scores that need no training."""

import jax
import numpy as np
from flax import nnx
from jaxtyping import Float, Int
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from graphssl.data.columns import Matrix
from graphssl.data.dataset import Dataset, Level
from graphssl.inference import calibrate
from graphssl.inputs.schema import Inputs, InputShape
from graphssl.nn.encoder import Encoder
from graphssl.settings.architecture import Architecture

HOPS = 2
# Wider features reach a trained head as this many principal directions.
MOST_WIDTH = 256
_PAIRS_PER_BLOCK = 2**13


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


def common_neighbours(
    data: Dataset, pairs: Int[np.ndarray, "pairs 2"], adamic_adar: bool
) -> Float[np.ndarray, " pairs"]:
    """Their number, or the sum of 1 / log(degree) over them. Weights and directions are not used."""
    adjacency = data.adjacency()
    worth = 1 / np.log(np.maximum(adjacency.sum(axis=1), 2)) if adamic_adar else np.ones(data.num_nodes)
    blocks = np.split(pairs, np.arange(_PAIRS_PER_BLOCK, len(pairs), _PAIRS_PER_BLOCK))
    return np.concatenate([(adjacency[block[:, 0]] * adjacency[block[:, 1]]) @ worth for block in blocks])


def three_step_paths(data: Dataset, pairs: Int[np.ndarray, "pairs 2"]) -> Float[np.ndarray, " pairs"]:
    """What common neighbours are to two sides, which have none (Kovács et al. 2019).

    Each path counts 1 / sqrt(the product of its two inner nodes' degrees).
    """
    adjacency = data.adjacency()
    step = adjacency @ sparse.diags_array(np.maximum(adjacency.sum(axis=1), 1) ** -0.5)
    size = max(2**23 // data.num_nodes, 1)
    blocks = np.split(pairs, np.arange(size, len(pairs), size))
    return np.concatenate([((step[block[:, 0]] @ step) * adjacency[block[:, 1]]).sum(axis=1) for block in blocks])
