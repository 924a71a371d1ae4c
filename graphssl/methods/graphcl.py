"""GraphCL (You et al. 2020), and on one graph its node-level form GRACE (Zhu et al. 2020).

Two augmented views of the batch go through the encoder and a projection head. NT-Xent then pulls the two
views of each graph, or of each node, together, and pushes them away from all others in both views.
"""

import jax
from jaxtyping import PRNGKeyArray

from graphssl.augment.views import two_views
from graphssl.graph.batch import Graph
from graphssl.graph.dense import unit_rows
from graphssl.graph.hops import scored
from graphssl.graph.shards import all_rows, shard_count
from graphssl.graph.shuffle import random_order
from graphssl.methods.ntxent import nt_xent
from graphssl.nn.encoder import Encoder
from graphssl.nn.heads import MLP
from graphssl.settings.options import GraphCLOptions
from graphssl.training.objective import LossAndMetrics, Objective, Setup, masked_mean


class GraphCL(Objective):
    def __init__(self, setup: Setup) -> None:
        self.options: GraphCLOptions = setup.options
        self.collection, width = setup.collection, setup.width
        self.projection = MLP(width, width, width, "relu" if setup.collection else "elu", setup.rng)

    def __call__(self, encoder: Encoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        view_key, dropout_key, sample_key = jax.random.split(key, 3)
        first, second = two_views(view_key, graph, self.options, pooled=self.collection)
        mask = graph.globals.mask if self.collection else scored(first, second)
        count = -(-self.options.contrast_nodes // shard_count())
        if not self.collection and 0 < count < len(mask) - 1:
            drawn = random_order(sample_key, mask > 0)[:count]
            (a, b), mask = encoder.view_rows([first, second], dropout_key, drawn), mask[drawn]
        else:
            a, b = encoder.views([first, second], dropout_key, pooled=self.collection)

        a, b = unit_rows(self.projection(a)), unit_rows(self.projection(b))
        loss = nt_xent(all_rows(a), all_rows(b), all_rows(mask), self.options.temperature)
        return loss, {"view_similarity": masked_mean((a * b).sum(axis=1), mask)}
