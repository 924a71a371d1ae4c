"""CCA-SSG (Zhang et al. 2021), which needs no negatives and no head.

With two views' embeddings A and B, of nodes or on a collection of graphs, whose columns have mean 0 and length 1:

    loss = |A - B|^2 / 2  +  lambda (|A'A - I|^2 + |B'B - I|^2)
"""

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from graphssl.augment.views import two_views
from graphssl.graph.batch import Graph
from graphssl.graph.hops import scored
from graphssl.nn.protocol import GraphEncoder
from graphssl.objectives.cca_ssg.options import CCAOptions
from graphssl.training.losses import gram, squared_distance, unit_columns
from graphssl.training.objective import LossAndMetrics, Objective, Setup


class CCASSG(Objective):
    def __init__(self, setup: Setup) -> None:
        self.options: CCAOptions = setup.options
        self.collection = setup.collection

    def __call__(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        view_key, dropout_key = jax.random.split(key)
        first, second = two_views(view_key, graph, self.options, pooled=self.collection)
        mask = graph.globals.mask if self.collection else scored(first, second)
        a, b = (unit_columns(z, mask) for z in encoder.views([first, second], dropout_key, pooled=self.collection))

        invariance = squared_distance(a, b) / 2
        decorrelation = jnp.sum((jnp.stack([gram(a), gram(b)]) - jnp.eye(encoder.width)[None]) ** 2)
        loss = invariance + self.options.decorrelation * decorrelation
        return loss, {"invariance": invariance, "decorrelation": decorrelation}
