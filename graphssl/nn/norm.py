"""Normalisations that see only real nodes."""

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float

from graphssl.graph.batch import Graph
from graphssl.graph.dense import EXACT, column_sums
from graphssl.graph.kernels.pool import pool
from graphssl.graph.shards import sum_over_shards
from graphssl.nn.linear import constant

EPSILON = 1e-5


def pair_norm(
    graph: Graph, x: Float[Array, "nodes width"], moments: tuple[Array, Array] | None = None
) -> Float[Array, "nodes width"]:
    """Apply PairNorm (Zhao and Akoglu 2020): each graph's rows get mean zero and a mean squared length of 1.

    If `x` is a chunk of one graph, `moments` are the mean and the variance of each column in the whole of it.
    """
    if moments is not None:
        return (x - moments[0][None]) * jax.lax.rsqrt(moments[1].sum() + EPSILON)
    owner = graph.nodes.graph
    centred = jnp.where(graph.nodes.mask[:, None], x - pool(graph, x, "mean")[owner], 0)
    squared = pool(graph, jnp.sum(centred**2, axis=1, keepdims=True), "mean")
    return centred * jax.lax.rsqrt(squared + EPSILON)[owner]


class LayerNorm(nnx.Module):
    """Standardises each row by itself."""

    def __init__(self, width: int) -> None:
        self.scale = nnx.Param(constant(width, 1.0))
        self.bias = nnx.Param(constant(width, 0.0))

    def __call__(
        self, x: Float[Array, "rows width"], mask: Bool[Array, " rows"], training: bool
    ) -> Float[Array, "rows width"]:
        centred = x - x.mean(axis=1, keepdims=True)
        standard = centred * jax.lax.rsqrt(jnp.mean(centred**2, axis=1, keepdims=True) + EPSILON)
        return standard * self.scale[...][None] + self.bias[...][None]


class BatchNorm(nnx.Module):
    """In training, a batch norm normalises by the statistics of all shards' unmasked rows, and keeps the latest.

    Inference uses the kept statistics. `inference.embedding.calibrate` sets them to their averages over
    clean batches, which running averages over augmented ones are not.
    """

    def __init__(self, width: int) -> None:
        self.scale = nnx.Param(constant(width, 1.0))
        self.bias = nnx.Param(constant(width, 0.0))
        self.mean = nnx.BatchStat(constant(width, 0.0))
        self.variance = nnx.BatchStat(constant(width, 1.0))

    def __call__(
        self, x: Float[Array, "rows width"], mask: Bool[Array, " rows"], training: bool
    ) -> Float[Array, "rows width"]:
        scale, bias = self.scale[...], self.bias[...]
        if not training:
            return _affine(x, self.mean[...], self.variance[...], scale, bias)
        share = mask / jnp.maximum(sum_over_shards(mask.sum()), 1)
        fixed = jax.lax.stop_gradient(x)
        mean = sum_over_shards(jnp.matmul(share, fixed, precision=EXACT))
        variance = sum_over_shards(jnp.matmul(share, (fixed - mean[None]) ** 2, precision=EXACT))
        self.mean[...], self.variance[...] = mean, variance
        return _normalise(x, share, mean, variance, scale, bias)


def _affine(x: Array, mean: Array, variance: Array, scale: Array, bias: Array) -> Array:
    return (x - mean[None]) * (scale * jax.lax.rsqrt(variance + EPSILON))[None] + bias[None]


@jax.custom_vjp
def _normalise(x: Array, share: Array, mean: Array, variance: Array, scale: Array, bias: Array) -> Array:
    """Apply `_affine`, with a gradient that knows the statistics to be those of `x` weighted by `share`."""
    return _affine(x, mean, variance, scale, bias)


def _backward(saved: tuple[Array, ...], cotangent: Array) -> tuple[Array | None, ...]:
    x, share, mean, variance, scale, _ = saved
    inverse = jax.lax.rsqrt(variance + EPSILON)
    centred = x - mean[None]
    of_bias, of_scale = column_sums(cotangent), column_sums(cotangent * centred) * inverse
    of_mean, of_spread = sum_over_shards((of_bias, of_scale * inverse))
    through_statistics = share[:, None] * (of_mean[None] + centred * of_spread[None])
    return (cotangent - through_statistics) * (scale * inverse)[None], None, None, None, of_scale, of_bias


_normalise.defvjp(lambda *saved: (_normalise(*saved), saved), _backward)
