"""Dropout on dense or sparse rows."""

from typing import TypeVar, cast

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from graphssl.graph.features import Features, SparseFeatures

Rows = TypeVar("Rows", bound=Features)


def dropout(key: PRNGKeyArray | None, x: Rows, rate: float) -> Rows:
    """Zero each value with probability `rate` and rescale the rest. Without a key, change nothing."""
    if key is None or rate == 0:
        return x
    values = x.values if isinstance(x, SparseFeatures) else x
    kept = jnp.where(jax.random.bernoulli(key, 1 - rate, values.shape), values / (1 - rate), 0)
    return cast(Rows, x._replace(values=kept) if isinstance(x, SparseFeatures) else kept)
