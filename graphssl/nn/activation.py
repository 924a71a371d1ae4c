"""Nonlinearities by name."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Float

from graphssl.nn.linear import constant


@jax.custom_jvp
def relu(x: Array) -> Array:
    """`jax.nn.relu`, with a product in its gradient, which every CPU code generator vectorises."""
    return jnp.maximum(x, 0)


relu.defjvps(lambda tangent, output, _: tangent * (output > 0))

_FIXED: dict[str, Callable[[Array], Array]] = {"relu": relu, "elu": jax.nn.elu}


class Activation(nnx.Module):
    """ReLU, ELU, or PReLU with one learned slope that starts at 0.25."""

    def __init__(self, name: str) -> None:
        self.name = name
        if name == "prelu":
            self.slope = nnx.Param(constant((), 0.25))

    def __call__(self, x: Float[Array, "rows width"]) -> Float[Array, "rows width"]:
        if self.name == "prelu":
            return jnp.where(x > 0, x, self.slope[...] * x)
        return _FIXED[self.name](x)
