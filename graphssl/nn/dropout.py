"""Dropout on dense or sparse rows."""

import math
from typing import TypeVar, cast

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import PRNGKeyArray, UInt32

from graphssl.graph.features import Features, SparseFeatures

Rows = TypeVar("Rows", bound=Features)


def _mixed(x: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """Apply the finaliser of MurmurHash3: each bit of the input flips about half of those of the output."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def _random_bits(key: PRNGKeyArray, shape: tuple[int, ...]) -> UInt32[Array, "..."]:
    """Return a keyed hash of each place.

    It is so cheap that the gradient computes it again, and no mask is stored.
    """
    first, second = jax.lax.optimization_barrier(jax.random.bits(key, (2,), jnp.uint32))
    return _mixed(_mixed(jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape) + first) ^ second)


def dropout(key: PRNGKeyArray | None, x: Rows, rate: float) -> Rows:
    """Zero each value with probability `rate` and rescale the rest. Without a key, change nothing."""
    if key is None or rate == 0:
        return x
    values = x.values if isinstance(x, SparseFeatures) else x
    kept = jnp.where(_random_bits(key, values.shape) >= jnp.uint32(int(rate * 2**32)), values / (1 - rate), 0)
    return cast(Rows, x._replace(values=kept) if isinstance(x, SparseFeatures) else kept)
