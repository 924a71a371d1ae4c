"""CCA-SSG (Zhang et al. 2021), which needs no negatives and no head.

With two views' embeddings A and B, of nodes or on a collection of graphs, whose columns have mean 0 and length 1:

    loss = |A - B|^2 / 2  +  lambda (|A'A - I|^2 + |B'B - I|^2)
"""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, PRNGKeyArray, Shaped

from graphssl.augment.views import two_views
from graphssl.graph.batch import Graph
from graphssl.graph.dense import column_sums
from graphssl.graph.hops import scored
from graphssl.graph.shards import sum_over_shards
from graphssl.nn.encoder import Encoder
from graphssl.settings.options import CCAOptions
from graphssl.training.objective import LossAndMetrics, Objective, Setup


class CCASSG(Objective):
    def __init__(self, setup: Setup) -> None:
        self.options: CCAOptions = setup.options
        self.collection = setup.collection

    def __call__(self, encoder: Encoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        view_key, dropout_key = jax.random.split(key)
        first, second = two_views(view_key, graph, self.options, pooled=self.collection)
        mask = graph.globals.mask if self.collection else scored(first, second)
        a, b = (_unit_columns(z, mask) for z in encoder.views([first, second], dropout_key, pooled=self.collection))

        invariance = sum_over_shards(jnp.sum((a - b) ** 2)) / 2
        decorrelation = jnp.sum(
            (sum_over_shards(jnp.stack([a.T @ a, b.T @ b])) - jnp.eye(encoder.width)[None]) ** 2
        )
        loss = invariance + self.options.decorrelation * decorrelation
        return loss, {"invariance": invariance, "decorrelation": decorrelation}


def _unit_columns(z: Float[Array, "rows width"], weights: Shaped[Array, " rows"]) -> Float[Array, "rows width"]:
    """Rows of weight 0 become zero, and so does a constant column."""
    weight = weights.astype(z.dtype)[:, None]
    z = jnp.where(weight > 0, z, 0)
    total, count = sum_over_shards((column_sums(z * weight), weight.sum()))
    centred = (z - total[None] / jnp.maximum(count, 1)) * jnp.sqrt(weight)
    return centred * jax.lax.rsqrt(sum_over_shards(column_sums(centred**2)) + 1e-8)[None]
