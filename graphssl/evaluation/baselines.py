"""Representations that need no training."""

import numpy as np
from jaxtyping import Float
from scipy import sparse

from graphssl.data.dataset import Dataset, Level, Matrix
from graphssl.inference import calibrate, embed
from graphssl.nn.encoder import Encoder
from graphssl.settings.groups import Architecture

HOPS = 2


def untrained(
    architecture: Architecture, data: Dataset, features: Matrix, level: Level, seed: int
) -> Float[np.ndarray, "rows width"]:
    """The same encoder with its initial weights, and its norms calibrated as the pretrained one's are."""
    encoder = Encoder(features.shape[1], architecture, seed)
    calibrate(encoder, data, features)
    return embed(encoder, data, features, level)


def raw(data: Dataset, features: Matrix, level: Level) -> Matrix:
    """The encoder's own input, summed over each graph for a graph task."""
    if level == "node":
        return features
    owner = np.repeat(np.arange(data.num_graphs), data.n_node)
    return sparse.csr_array((np.ones(data.num_nodes, np.float32), (owner, np.arange(data.num_nodes)))) @ features


def propagated(data: Dataset, features: Matrix, level: Level) -> Matrix:
    """The input after two rounds of GCN's propagation without weights (SGC, Wu et al. 2019)."""
    edges, nodes = data.edges, data.num_nodes
    adjacency = sparse.csr_array((edges.weights, (edges.receivers, edges.senders)), (nodes, nodes))
    adjacency += sparse.eye_array(nodes, dtype=np.float32)
    scale = sparse.diags_array(adjacency.sum(axis=1) ** -0.5)
    smoothing = scale @ adjacency @ scale
    for _ in range(HOPS):
        features = smoothing @ features
    return raw(data, features, level)
