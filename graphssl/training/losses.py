"""Statistics and losses of a step's whole batch.

On several devices each holds one shard of the batch. These functions join the shards, so an objective that is
written with them need not know that there are any. Masks may hold weights, and a weight of 0 leaves a row out.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int, Shaped

from graphssl.graph.dense import column_sums
from graphssl.graph.shards import all_rows, own_places, sum_over_shards
from graphssl.training.objective import Scalar


def masked_mean(values: Array, mask: Shaped[Array, "..."]) -> Scalar:
    """Return the weighted mean of the values in `mask`, or zero if there is none."""
    total, weight = sum_over_shards((jnp.sum(jnp.where(mask > 0, values, 0) * mask), mask.sum()))
    return total / jnp.where(weight > 0, weight, 1)


def mean_row(x: Float[Array, "rows width"], weights: Float[Array, " rows"]) -> Float[Array, " width"]:
    """Return the weighted mean of the rows of `x`."""
    total, count = sum_over_shards((weights @ x, weights.sum()))
    return total / count


def squared_distance(a: Float[Array, "rows width"], b: Float[Array, "rows width"]) -> Scalar:
    """Return the squared Frobenius norm of `a - b`."""
    return sum_over_shards(jnp.sum((a - b) ** 2))


def gram(x: Float[Array, "rows width"]) -> Float[Array, "width width"]:
    """Return `x.T @ x`."""
    return sum_over_shards(x.T @ x)


def unit_columns(x: Float[Array, "rows width"], weights: Shaped[Array, " rows"]) -> Float[Array, "rows width"]:
    """Give each column mean 0 and length 1. Rows of weight 0 become zero, and so does a constant column."""
    weight = weights.astype(x.dtype)[:, None]
    x = jnp.where(weight > 0, x, 0)
    total, count = sum_over_shards((column_sums(x * weight), weight.sum()))
    centred = (x - total[None] / jnp.maximum(count, 1)) * jnp.sqrt(weight)
    return centred * jax.lax.rsqrt(sum_over_shards(column_sums(centred**2)) + 1e-8)[None]


class Logits(NamedTuple):
    """Scores of pairs, and the weight of each in a loss."""

    values: Array
    mask: Array


def balanced_bce(positive: Logits, negative: Logits) -> tuple[Scalar, Scalar]:
    """Return the binary cross-entropy and the accuracy. Positives and negatives each count half."""
    of_positives = masked_mean(jax.nn.softplus(-positive.values), positive.mask)
    of_negatives = masked_mean(jax.nn.softplus(negative.values), negative.mask)
    right = masked_mean(positive.values > 0, positive.mask) + masked_mean(negative.values < 0, negative.mask)
    return (of_positives + of_negatives) / 2, right / 2


def in_batch_logits(
    rows: Float[Array, "rows width"],
    row_mask: Bool[Array, " rows"],
    summaries: Float[Array, "graphs width"],
    graph_mask: Bool[Array, " graphs"],
    graph_of_row: Int[Array, " rows"],
) -> tuple[Logits, Logits]:
    """Return each row's dot product with the summary of its own graph, and with those of all other graphs."""
    scores = rows @ all_rows(summaries).T
    own = own_places(len(summaries))[graph_of_row, None] == jnp.arange(scores.shape[1])[None]
    others = row_mask[:, None] & all_rows(graph_mask)[None] & ~own
    return Logits(jnp.sum(scores * own, axis=1), row_mask), Logits(scores, others)


def shared_negative_logits(
    x: Float[Array, "rows width"],
    weights: Float[Array, " rows"],
    drawn: Int[Array, " drawn"],
    allowed: Bool[Array, "rows drawn"],
) -> Logits:
    """Return each row's dot product with the `drawn` rows that are `allowed`, and with other shards' draws."""
    allowed = jnp.tile(all_rows(weights[drawn] > 0), (len(x), 1)).at[:, own_places(len(drawn))].set(allowed)
    return Logits(x @ all_rows(x[drawn]).T, allowed * weights[:, None])
