"""What a probe or a trained head takes as input: an encoder's embeddings, or features that need no training."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import jax
import numpy as np
from flax import nnx
from scipy import sparse

from graphssl.config.architecture import Architecture
from graphssl.data.columns import Matrix
from graphssl.data.dataset import Dataset, Level
from graphssl.data.molecules import morgan_fingerprints
from graphssl.evaluation.tasks.base import Task
from graphssl.evaluation.verdict import Role
from graphssl.features.schema import Inputs, InputShape
from graphssl.inference.embedding import calibrate, embed
from graphssl.nn.encoder import Encoder

if TYPE_CHECKING:
    from graphssl.evaluation.tasks.labels import LabelTask

# Wider features reach a trained head as this many principal directions.
MAX_HEAD_INPUTS = 256


class Representation(ABC):
    """A vector for each node or graph. A predictor takes its `name`, `title` and `role` from it.

    Attributes:
        is_seeded: Whether another seed gives other vectors.
        network: The encoder of a checkpoint that gives the vectors, with which a probe can be saved.
    """

    name: str
    title: str
    role: Role = "baseline"
    is_seeded: bool = False
    network: Encoder | None = None

    @abstractmethod
    def features(self, task: "LabelTask", seed: int) -> Matrix:
        """Return a row for each node or graph of the task's data."""


class EncoderRepresentation(Representation):
    """A representation that an encoder computes, so that the training loop can put a head on it.

    Attributes:
        encoder_lr: The encoder's learning rate. At 0 it is frozen.
        is_savable: Whether the encoder has the run's architecture, and can be saved with its head.
    """

    encoder_lr: float = 0
    is_savable: bool = True

    @abstractmethod
    def encoder(self, task: Task, seed: int) -> Encoder:
        """Return a new encoder, which the caller may train in place."""

    def features(self, task: "LabelTask", seed: int) -> Matrix:
        encoder = self.encoder(task, seed)
        return task.features(lambda _, inputs: embed(encoder, inputs, task.level))


class Pretrained(EncoderRepresentation):
    """A checkpoint's weights, in an architecture that may differ in its regularisers."""

    name, title, role = "pretrained", "pretrained encoder", "pretrained"
    network: Encoder

    def __init__(self, network: Encoder, architecture: Architecture, encoder_lr: float) -> None:
        self.network, self.architecture, self.encoder_lr = network, architecture, encoder_lr

    def encoder(self, task: Task, seed: int) -> Encoder:
        copy = Encoder(task.schema.shape, self.architecture, 0)
        nnx.update(copy, nnx.to_pure_dict(nnx.state(self.network)))
        return copy


class Scratch(EncoderRepresentation):
    """The same architecture, trained with its head from random weights."""

    name, title, role = "scratch", "trained from scratch", "scratch"
    is_seeded = True

    def __init__(self, architecture: Architecture, encoder_lr: float) -> None:
        self.architecture, self.encoder_lr = architecture, encoder_lr

    def encoder(self, task: Task, seed: int) -> Encoder:
        return Encoder(task.schema.shape, self.architecture, seed)


class Untrained(EncoderRepresentation):
    """The same architecture, frozen at its random weights."""

    name, title, role = "untrained", "untrained encoder", "untrained"
    is_seeded = True

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture

    def encoder(self, task: Task, seed: int) -> Encoder:
        return untrained_encoder(self.architecture, task.inputs, seed)


class RawFeatures(EncoderRepresentation):
    """The encoder's own input, summed over each graph for a graph task."""

    name, title = "raw", "raw features"
    is_savable = False
    hops = 0

    def encoder(self, task: Task, seed: int) -> Encoder:
        return PropagationEncoder(task.inputs.nodes, self.hops)

    def features(self, task: "LabelTask", seed: int) -> Matrix:
        return task.features(lambda data, inputs: propagate(data, inputs.nodes, task.level, self.hops))


class PropagatedFeatures(RawFeatures):
    """The input after two rounds of GCN's propagation without weights (SGC, Wu et al. 2019)."""

    name, title = "propagated", "propagated features"
    hops = 2


class Fingerprints(Representation):
    """The Morgan fingerprints of molecules."""

    name, title = "fingerprints", "fingerprint forest"

    def features(self, task: "LabelTask", seed: int) -> Matrix:
        assert task.data.smiles is not None
        return morgan_fingerprints(task.data.smiles)


def untrained_encoder(architecture: Architecture, inputs: Inputs, seed: int) -> Encoder:
    """Return an encoder with initial weights, whose norms are calibrated as a pretrained one's are."""
    encoder = Encoder(inputs.schema.shape, architecture, seed)
    calibrate(encoder, inputs)
    return encoder


def propagate(data: Dataset, features: Matrix, level: Level, hops: int) -> Matrix:
    """Apply GCN's propagation `hops` times. At the level of graphs, then sum the rows of each graph."""
    edges, nodes = data.edges, data.num_nodes
    if hops:
        adjacency = sparse.csr_array(
            (edges.weights, edges.senders, data.row_starts.astype(np.int32)), (nodes, nodes)
        )
        scale = sparse.diags_array((data.weighted_degrees.sum(axis=1) + 1) ** -0.5)
        for _ in range(hops):
            features = scale @ features
            features = scale @ (adjacency @ features + features)
    if level == "node":
        return features
    return sparse.csr_array((np.ones(nodes, np.float32), (data.graph_of_node, np.arange(nodes)))) @ features


class PropagationEncoder(Encoder):
    """`propagate` as a frozen encoder, so that the links that a training step hides are hidden from it too."""

    def __init__(self, features: Matrix, hops: int) -> None:
        from sklearn.utils.extmath import randomized_svd  # scikit-learn is slow to import.

        width = features.shape[1]
        is_narrow = width <= MAX_HEAD_INPUTS
        basis = np.eye(width) if is_narrow else randomized_svd(features, MAX_HEAD_INPUTS, random_state=0)[2].T
        smoothing = Architecture("appnp", 1, basis.shape[1], linear_output=True, propagation_steps=hops, teleport=0)
        super().__init__(InputShape(width), smoothing, 0)
        weight = jax.device_put(np.ascontiguousarray(basis, np.float32))
        nnx.update(self.layer_at(0), {"linear": {"weight": weight}})
