"""A linear map of dense or sparse rows."""

import jax
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float

from graphssl.graph.dense import add_row
from graphssl.graph.features import Features, matmul


def constant(shape: int | tuple[int, ...], value: float) -> Float[Array, "..."]:
    return jax.device_put(np.full(shape, value, np.float32))


def uniform(rng: np.random.Generator, shape: tuple[int, ...], bound: float) -> Float[Array, "..."]:
    return jax.device_put(rng.uniform(-bound, bound, shape).astype(np.float32))


def glorot(rng: np.random.Generator, inputs: int, outputs: int) -> Float[Array, "inputs outputs"]:
    return uniform(rng, (inputs, outputs), (6 / (inputs + outputs)) ** 0.5)


class Linear(nnx.Module):
    """`x @ weight + bias`, with Glorot weights."""

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        self.weight = nnx.Param(glorot(rng, inputs, outputs))
        self.bias = nnx.Param(constant(outputs, 0.0))

    def multiply(self, x: Features) -> Float[Array, "rows outputs"]:
        return matmul(x, self.weight[...])

    def add_bias(self, x: Float[Array, "rows outputs"]) -> Float[Array, "rows outputs"]:
        return add_row(x, self.bias[...])

    def __call__(self, x: Features) -> Float[Array, "rows outputs"]:
        return self.add_bias(self.multiply(x))
