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
from graphssl.graph.shuffle import sample_rows
from graphssl.nn.heads import MLP
from graphssl.nn.protocol import GraphEncoder
from graphssl.objectives.graphcl.ntxent import nt_xent
from graphssl.objectives.graphcl.options import GraphCLOptions
from graphssl.training.losses import masked_mean
from graphssl.training.objective import LossAndMetrics, Objective, Setup


class GraphCL(Objective):
    def __init__(self, setup: Setup) -> None:
        self.options: GraphCLOptions = setup.options
        self.collection, width = setup.collection, setup.width
        self.projection = MLP(width, width, width, "relu" if setup.collection else "elu", setup.rng)

    def __call__(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        view_key, dropout_key, sample_key = jax.random.split(key, 3)
        first, second = two_views(view_key, graph, self.options, pooled=self.collection)
        mask = graph.globals.mask if self.collection else scored(first, second)
        drawn = None if self.collection else sample_rows(sample_key, mask > 0, self.options.contrast_nodes)
        if drawn is None:
            a, b = encoder.views([first, second], dropout_key, pooled=self.collection)
        else:
            (a, b), mask = encoder.view_rows([first, second], dropout_key, drawn), mask[drawn]

        a, b = unit_rows(self.projection(a)), unit_rows(self.projection(b))
        loss = nt_xent(a, b, mask, self.options.temperature)
        return loss, {"view_similarity": masked_mean((a * b).sum(axis=1), mask)}
