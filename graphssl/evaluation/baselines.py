"""Representations that need no training."""

import numpy as np
from jaxtyping import Float
from scipy import sparse

from graphssl.data.columns import Matrix
from graphssl.data.dataset import Dataset, Level
from graphssl.inference import calibrate, embed
from graphssl.inputs.schema import Inputs
from graphssl.nn.encoder import Encoder
from graphssl.settings.architecture import Architecture

HOPS = 2


def untrained(
    architecture: Architecture, inputs: Inputs, level: Level, seed: int
) -> Float[np.ndarray, "rows width"]:
    """The same encoder with its initial weights, and its norms calibrated as the pretrained one's are."""
    encoder = Encoder(inputs.schema.shape, architecture, seed)
    calibrate(encoder, inputs)
    return embed(encoder, inputs, level)


def raw(data: Dataset, features: Matrix, level: Level) -> Matrix:
    """The encoder's own input, summed over each graph for a graph task."""
    if level == "node":
        return features
    owner = data.graph_of_node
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
