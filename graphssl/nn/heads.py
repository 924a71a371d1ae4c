"""Heads that objectives put on top of the encoder."""

import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float

from graphssl.nn.activation import Activation
from graphssl.nn.linear import Linear


class Projection(nnx.Module):
    """Two linear maps with a nonlinearity between them."""

    def __init__(self, width: int, activation: str, rng: np.random.Generator) -> None:
        self.hidden = Linear(width, width, rng)
        self.activation = Activation(activation)
        self.output = Linear(width, width, rng)

    def __call__(self, x: Float[Array, "rows width"]) -> Float[Array, "rows width"]:
        return self.output(self.activation(self.hidden(x)))
