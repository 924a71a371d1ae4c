"""Values that span the devices of a step, each of which holds a batch of its own: a shard of the global batch.

On one device these functions change nothing.
"""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from graphssl.runtime.devices import AXIS

Tree = TypeVar("Tree")


def shard_count() -> int:
    mesh = jax.sharding.get_abstract_mesh()
    return mesh.shape[AXIS] if AXIS in mesh.manual_axes else 1


def per_shard(count: int) -> int:
    """Return how many of a whole batch's `count` draws each shard makes."""
    return -(-count // shard_count())


def shard_index() -> Array | int:
    return jax.lax.axis_index(AXIS) if shard_count() > 1 else 0


def sum_over_shards(values: Tree) -> Tree:
    return jax.lax.psum(values, AXIS) if shard_count() > 1 else values


def mean_over_shards(values: Tree) -> Tree:
    return jax.lax.pmean(values, AXIS) if shard_count() > 1 else values


def all_rows(rows: Array) -> Array:
    """Return the rows of every shard, one shard after another."""
    return jax.lax.all_gather(rows, AXIS, tiled=True) if shard_count() > 1 else rows


def own_places(count: int) -> Array:
    """Return where this shard's `count` rows lie among `all_rows`."""
    return shard_index() * count + jnp.arange(count)
