"""The contract between the training loop and whatever it trains."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float, PRNGKeyArray

from graphssl.features.schema import Inputs
from graphssl.graph.batch import Graph
from graphssl.nn.protocol import GraphEncoder

Scalar: TypeAlias = Float[Array, ""]
LossAndMetrics: TypeAlias = tuple[Scalar, dict[str, Scalar]]


@dataclass(frozen=True)
class Setup:
    """What an objective is built from. It keeps the parts that it needs, and not the whole."""

    encoder: GraphEncoder  # It has its initial weights.
    inputs: Inputs
    options: Any  # The method's own settings.
    steps: int  # The number of steps in the whole run.
    rng: np.random.Generator  # It draws the objective's initial weights.
    sampled: bool = False  # Whether a batch is a sample of one graph's nodes.

    @property
    def width(self) -> int:
        """The number of columns of an embedding."""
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

    def __call__(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        """Return the loss on one batch, and metrics for `metrics.jsonl`. Padding must affect neither."""
        raise NotImplementedError


class WeightedSum(Objective):
    """Several objectives on one encoder and one batch. Each one's loss and metrics are logged under its name."""

    def __init__(self, terms: Mapping[str, tuple[float, Objective]]) -> None:
        self.weights = tuple((name, weight) for name, (weight, _) in terms.items())
        self.terms = nnx.Dict({name: objective for name, (_, objective) in terms.items()})

    def __call__(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        total = jnp.float32(0)
        logged: dict[str, Scalar] = {}
        for (name, weight), term_key in zip(self.weights, jax.random.split(key, len(self.weights)), strict=True):
            loss, metrics = self.terms[name](encoder, graph, term_key)
            total += weight * loss
            logged |= {f"{name}/{metric}": value for metric, value in {"loss": loss, **metrics}.items()}
        return total, logged
