"""The contract between the training loop and whatever it trains."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float, PRNGKeyArray, Shaped

from graphssl.graph.batch import Graph
from graphssl.graph.shards import sum_over_shards
from graphssl.inputs.schema import Inputs
from graphssl.nn.encoder import Encoder

Scalar: TypeAlias = Float[Array, ""]
LossAndMetrics: TypeAlias = tuple[Scalar, dict[str, Scalar]]


@dataclass(frozen=True)
class Setup:
    """What an objective is built from. It keeps the parts that it needs, and not the whole."""

    encoder: Encoder  # With its initial weights.
    inputs: Inputs
    options: Any  # The method's own settings.
    steps: int  # Of the whole run.
    rng: np.random.Generator  # For the objective's weights.
    sampled: bool = False  # Whether a batch is a sample of one graph's nodes.

    @property
    def width(self) -> int:
        """Of an embedding."""
        return self.encoder.width

    @property
    def collection(self) -> bool:
        return self.inputs.data.is_collection


class Fixed(nnx.Variable):
    """An objective's data, such as labels: neither trained, nor carried from step to step, nor saved."""


class Objective(nnx.Module):
    """A loss on an encoder, built from a `Setup`. It owns its heads, and never the encoder.

    Building it raises `InputError` if it cannot work on this data or with this encoder.

    Its `nnx.Param`s are trained. Any other variable that is not `Fixed` is state: the loop carries it from
    step to step, and saves it for resuming.
    """

    def __call__(self, encoder: Encoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        """The loss on one batch, and figures for `metrics.jsonl`. Padding must affect neither."""
        raise NotImplementedError


def masked_mean(values: Array, mask: Shaped[Array, "..."]) -> Scalar:
    """The mean over all shards of the values in `mask`, which may hold weights, and zero if there is none."""
    total, weight = sum_over_shards((jnp.sum(jnp.where(mask > 0, values, 0) * mask), mask.sum()))
    return total / jnp.where(weight > 0, weight, 1)


def balanced_bce(
    positive: Array, is_positive: Shaped[Array, "..."], negative: Array, is_negative: Shaped[Array, "..."]
) -> tuple[Scalar, Scalar]:
    """Binary cross-entropy and accuracy of the logits in the masks. Positives and negatives each count half."""
    loss = masked_mean(jax.nn.softplus(-positive), is_positive) + masked_mean(
        jax.nn.softplus(negative), is_negative
    )
    return loss / 2, (masked_mean(positive > 0, is_positive) + masked_mean(negative < 0, is_negative)) / 2
