"""Batch normalisation that sees only real nodes."""

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float

from graphssl.nn.linear import constant

_EPSILON = 1e-5


class BatchNorm(nnx.Module):
    """In training it normalises by the statistics of the unmasked rows, and keeps the latest of them.

    Inference uses the kept statistics. `graphssl.inference.calibrate` sets them to their averages over clean
    batches, which running averages over augmented ones are not.
    """

    def __init__(self, width: int) -> None:
        self.scale = nnx.Param(constant(width, 1))
        self.bias = nnx.Param(constant(width, 0))
        self.mean = nnx.BatchStat(constant(width, 0))
        self.variance = nnx.BatchStat(constant(width, 1))

    def __call__(
        self, x: Float[Array, "rows width"], mask: Bool[Array, " rows"], training: bool
    ) -> Float[Array, "rows width"]:
        mean, variance = self.mean[...], self.variance[...]
        if training:
            share = mask / jnp.maximum(mask.sum(), 1)
            mean = share @ x
            variance = share @ (x - mean[None]) ** 2
            self.mean[...], self.variance[...] = mean, variance
        gain = self.scale[...] * jax.lax.rsqrt(variance + _EPSILON)
        return (x - mean[None]) * gain[None] + self.bias[...][None]
