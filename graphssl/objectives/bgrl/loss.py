"""BGRL (Thakoor et al. 2022). A predictor p matches a moving average of the encoder, on the other view:

    loss = 2 - mean cos(p(encoder(A)), average(B)) - mean cos(p(encoder(B)), average(A))

over nodes, or on a collection over graphs. The average's momentum rises to 1 along a cosine over the run.
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import PRNGKeyArray

from graphssl.augment.views import two_views
from graphssl.graph.batch import Graph
from graphssl.graph.dense import unit_rows
from graphssl.graph.hops import scored
from graphssl.nn.encoder import Encoder
from graphssl.nn.heads import MLP
from graphssl.nn.protocol import GraphEncoder
from graphssl.objectives.bgrl.options import BGRLOptions
from graphssl.training.losses import masked_mean
from graphssl.training.objective import LossAndMetrics, Objective, Setup


class BGRL(Objective):
    def __init__(self, setup: Setup) -> None:
        self.options: BGRLOptions = setup.options
        self.collection, self.steps = setup.collection, setup.steps
        self.predictor = MLP(setup.width, self.options.predictor_width, setup.width, "prelu", setup.rng)
        # As in the authors' code, the average starts from random weights of its own.
        start = Encoder(setup.inputs.schema.shape, setup.encoder.architecture, int(setup.rng.integers(2**31)))
        self.average = nnx.List([nnx.Variable(leaf) for leaf in jax.tree.leaves(nnx.state(start, nnx.Param))])
        self.step = nnx.Variable(jnp.float32(0))

    def _follow(self, encoder: GraphEncoder) -> GraphEncoder:
        """Move the average towards the weights that the last step left, and give it as an encoder."""
        momentum = 1 - (1 - self.options.momentum) * (1 + jnp.cos(jnp.pi * self.step[...] / self.steps)) / 2
        self.step[...] += 1
        graphdef, params, *statistics = nnx.split(encoder, nnx.Param, ...)
        weights, structure = jax.tree.flatten(jax.lax.stop_gradient(params))
        for average, weight in zip(self.average, weights, strict=True):
            average[...] = momentum * average[...] + (1 - momentum) * weight
        averages = jax.tree.unflatten(structure, [average[...] for average in self.average])
        return nnx.merge(graphdef, averages, *statistics, copy=True)

    def __call__(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        view_key, online_key, target_key = jax.random.split(key, 3)
        views = two_views(view_key, graph, self.options, pooled=self.collection)
        mask = graph.globals.mask if self.collection else scored(*views)
        targets = self._follow(encoder).views(views[::-1], target_key, pooled=self.collection)
        online = encoder.views(views, online_key, pooled=self.collection)

        first, second = (
            masked_mean(jnp.sum(unit_rows(self.predictor(z)) * unit_rows(target), axis=1), mask)
            for z, target in zip(online, targets, strict=True)
        )
        return 2 - first - second, {"view_similarity": (first + second) / 2}
