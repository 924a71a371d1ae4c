"""Heads that objectives put on top of the encoder."""

import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float

from graphssl.nn.activation import Activation
from graphssl.nn.linear import Linear


class MLP(nnx.Module):
    """Two linear maps with a nonlinearity between them."""

    def __init__(self, inputs: int, hidden: int, outputs: int, activation: str, rng: np.random.Generator) -> None:
        self.hidden = Linear(inputs, hidden, rng)
        self.activation = Activation(activation)
        self.output = Linear(hidden, outputs, rng)

    def __call__(self, x: Float[Array, "rows inputs"]) -> Float[Array, "rows outputs"]:
        return self.output(self.activation(self.hidden(x)))
