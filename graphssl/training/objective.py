"""The contract between the training loop and whatever it trains."""

from typing import TypeAlias

import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float, PRNGKeyArray

from graphssl.graph.batch import Graph
from graphssl.nn.encoder import Encoder

Scalar: TypeAlias = Float[Array, ""]
LossAndMetrics: TypeAlias = tuple[Scalar, dict[str, Scalar]]


class Objective(nnx.Module):
    """A loss on an encoder. It owns its heads, and never the encoder.

    Its `nnx.Param`s are trained. Any other variable is state: the loop carries it from step to step, and
    saves it for resuming.
    """

    def __call__(self, encoder: Encoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        """The loss on one batch, and figures for `metrics.jsonl`. Padding must affect neither."""
        raise NotImplementedError


def masked_mean(values: Array, mask: Bool[Array, "..."]) -> Scalar:
    """The mean of the values in `mask`, and zero if there is none."""
    return jnp.sum(jnp.where(mask, values, 0)) / jnp.maximum(mask.sum(), 1)
