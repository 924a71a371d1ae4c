"""What all downstream objectives share: the head, the encoder's mode, and the loss of each kind of target."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from graphssl.config.finetuning import TuningSettings
from graphssl.data.targets import Target
from graphssl.evaluation.tasks.curriculum import Curriculum
from graphssl.graph.batch import Graph
from graphssl.nn.dropout import dropout
from graphssl.nn.protocol import GraphEncoder
from graphssl.nn.task_heads import Head
from graphssl.training.objective import Fixed, Objective


@dataclass(frozen=True)
class SupervisedSetup:
    """What a downstream objective is built from."""

    head: Head
    frozen: bool  # A frozen encoder runs as at inference, and gets no gradient.
    tuning: TuningSettings
    balanced: bool
    steps_per_epoch: int
    sampled: bool = False  # This is true if a batch is a sample of one graph's nodes.


class SupervisedObjective(Objective):
    """The base of the downstream objectives. It owns the head and the curriculum."""

    def __init__(self, setup: SupervisedSetup) -> None:
        self.head, self.frozen, tuning = setup.head, setup.frozen, setup.tuning
        self.curriculum = Curriculum(
            tuning.curriculum, tuning.curriculum_start, tuning.curriculum_epochs * setup.steps_per_epoch
        )

    def embed(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray, pooled: bool = False) -> Array:
        """Embed the batch, and prepare the rows for the head."""
        if self.frozen:
            return self.head.prepare(jax.lax.stop_gradient(encoder(graph, pooled=pooled)))
        encoder_key, head_key = jax.random.split(key)
        z = self.head.prepare(encoder(graph, encoder_key, training=True, pooled=pooled))
        return dropout(head_key, z, encoder.architecture.dropout)


class LabelLoss(nnx.Module):
    """The loss on a target's training labels.

    Any other row, and any blank, has weight 0 and no trace of its label.
    """

    def __init__(self, target: Target, train: Int[np.ndarray, " train"], setup: SupervisedSetup) -> None:
        self.kind, labels = target.kind, target.values[train]
        if target.kind == "regression":
            centre, scale = standardisation(labels)
            setup.head.targets.set(centre, scale)
            labels = (labels - centre) / scale
        weights = label_weights(target, train, setup.balanced)
        self.total = Fixed(jax.device_put(np.float32(weights.sum())))
        self.values = Fixed(_spread(np.nan_to_num(labels), train, len(target.values)))
        self.weights = Fixed(_spread(weights.reshape(len(train), -1), train, len(target.values)))

    def __call__(
        self, outputs: Float[Array, "rows outputs"], rows: Int[Array, " rows"], real: Bool[Array, " rows"]
    ) -> tuple[Float[Array, " rows"], Float[Array, " rows"]]:
        """Return each row's loss and weight."""
        values, weights = self.values[...][rows], self.weights[...][rows] * real[:, None]
        outputs = jnp.where(weights > 0, outputs, 0)
        if self.kind == "classes":
            losses = optax.softmax_cross_entropy_with_integer_labels(outputs, values)[:, None]
        elif self.kind == "multi-label":
            losses = optax.sigmoid_binary_cross_entropy(outputs, values)
        else:
            losses = (outputs - values) ** 2
        total = weights.sum(axis=1)
        return jnp.sum(losses * weights, axis=1) / jnp.where(total > 0, total, 1), total


def standardisation(values: Float[np.ndarray, "rows columns"]) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and spread without its blanks, or 0 and 1 if it has none."""
    masked: Any = np.ma.masked_invalid(values.astype(np.float64))
    centre, spread = masked.mean(axis=0).filled(0), masked.std(axis=0).filled(0)
    return centre, np.where(spread > 1e-6 * np.abs(centre), spread, 1)


def label_weights(
    target: Target, train: Int[np.ndarray, " train"], balanced: bool
) -> Float[np.ndarray, "train ..."]:
    """Return each label's weight: 0 for a blank, else 1. If `balanced`, all classes get the same total weight."""
    labels = target.values[train]
    if target.kind == "classes":
        counts = np.bincount(labels)
        return len(labels) / (np.count_nonzero(counts) * counts[labels]) if balanced else np.ones(len(labels))
    known = ~np.isnan(labels)
    if not balanced:
        return 1.0 * known
    alike = np.where(labels == 1, np.sum(labels == 1, axis=0), np.sum(labels == 0, axis=0))
    return known * known.sum(axis=0) / (2 * np.maximum(alike, 1))


def _spread(values: np.ndarray, rows: Int[np.ndarray, " rows"], count: int) -> Array:
    full = np.zeros((count, *values.shape[1:]), np.int32 if values.dtype.kind == "i" else np.float32)
    full[rows] = values
    return jax.device_put(full)
