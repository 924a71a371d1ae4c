"""Curriculum learning: train on the easiest share of the labels first, and let it grow evenly to all."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float, Int
from scipy import sparse
from scipy.sparse import csgraph

from graphssl.data.dataset import Dataset
from graphssl.data.targets import Target
from graphssl.training.objective import Scalar


class Curriculum(nnx.Module):
    """Chooses the rows that each step trains on, and counts the steps."""

    def __init__(self, measure: str, start: float, steps: int) -> None:
        self.measure, self.start, self.steps = measure, start, steps
        self.step = nnx.Variable(jax.device_put(np.float32(0)))

    def __call__(
        self, losses: Float[Array, " rows"], among: Bool[Array, " rows"], ranks: Float[Array, " rows"] | None = None
    ) -> tuple[Bool[Array, " rows"], dict[str, Scalar]]:
        """Return which rows this step trains on. Self-paced, they are those of the batch with the lowest loss."""
        if self.measure == "none":
            return among, {}
        share = self.start + (1 - self.start) * jnp.minimum(self.step[...] / self.steps, 1)
        self.step[...] += 1
        if ranks is None:
            ranks = jnp.argsort(jnp.argsort(jnp.where(among, losses, jnp.inf))) / jnp.maximum(among.sum(), 1)
        return among & (ranks < share), {"curriculum_share": share}


def difficulty(
    measure: str, target: Target, train: Int[np.ndarray, " train"], data: Dataset
) -> Float[np.ndarray, " train"]:
    """Return the difficulty of each training row, from the training labels alone.

    rarity: how few share its class, its rarest label, or its tenth of the range of the first value.
    disagreement: its mean difference from the labels of its training neighbours, or the average if it has none.
    distance: the hops to the nearest other training node.
    """
    values = target.values[train]
    if measure == "distance":
        return _hops_to_another(data.adjacency(), train)
    if measure == "rarity":
        if target.kind == "multi-label":
            return -np.where(values == 1, np.sum(values == 1, axis=0), len(values)).min(axis=1)
        if target.kind == "regression":
            first = np.nan_to_num(values[:, 0], nan=np.nanmean(values[:, 0]))
            values = np.digitize(first, np.histogram_bin_edges(first, 10)[1:-1])
        return -1.0 * np.bincount(values)[values]
    one, other = data.adjacency()[train][:, train].nonzero()
    if target.kind == "classes":
        differences = 1.0 * (values[one] != values[other])
    else:
        differences = np.nansum(np.abs(values[one] - values[other]), axis=1)
    neighbours = np.bincount(one, minlength=len(train))
    means = np.bincount(one, differences, len(train)) / np.maximum(neighbours, 1)
    return np.where(neighbours > 0, means, differences.sum() / max(len(one), 1))


def _hops_to_another(adjacency: sparse.csr_array, train: Int[np.ndarray, " train"]) -> Float[np.ndarray, " train"]:
    """Return each training node's hops to the nearest other.

    That path crosses an edge whose ends are nearest to different training nodes.
    """
    hops, _, nearest = csgraph.dijkstra(
        adjacency, indices=train, unweighted=True, min_only=True, return_predecessors=True
    )
    one, other = adjacency.nonzero()
    border = nearest[one] != nearest[other]
    result = np.full(len(hops), np.inf)
    np.minimum.at(result, nearest[one[border]], hops[one[border]] + 1 + hops[other[border]])
    return result[train]


def ranks(difficulties: Float[np.ndarray, " train"], rng: np.random.Generator) -> Float[np.ndarray, " train"]:
    """Return the share of the rows that come before each. Ties fall at random."""
    return np.argsort(np.lexsort((rng.random(len(difficulties)), difficulties))) / len(difficulties)
