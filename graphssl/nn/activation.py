"""Nonlinearities by name."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Float

from graphssl.graph.dense import column_dots
from graphssl.nn.linear import constant


@jax.custom_jvp
def relu(x: Array) -> Array:
    """Return `jax.nn.relu`, with a product in its gradient, which every CPU code generator vectorises."""
    return jnp.maximum(x, 0)


relu.defjvps(lambda tangent, output, _: tangent * (output > 0))


@jax.custom_vjp
def _prelu(x: Array, slope: Array) -> Array:
    return jnp.where(x > 0, x, slope * x)


def _prelu_backward(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    x, slope = saved
    return cotangent * jnp.where(x > 0, 1, slope), column_dots(cotangent, jnp.where(x > 0, 0, x)).sum()


_prelu.defvjp(lambda *saved: (_prelu(*saved), saved), _prelu_backward)

_FIXED: dict[str, Callable[[Array], Array]] = {"relu": relu, "elu": jax.nn.elu}


class Activation(nnx.Module):
    """ReLU, ELU, or PReLU with one learned slope that starts at 0.25."""

    def __init__(self, name: str) -> None:
        self.name = name
        if name == "prelu":
            self.slope = nnx.Param(constant((), 0.25))

    def __call__(self, x: Float[Array, "rows width"]) -> Float[Array, "rows width"]:
        if self.name == "prelu":
            return _prelu(x, self.slope[...])
        return _FIXED[self.name](x)
