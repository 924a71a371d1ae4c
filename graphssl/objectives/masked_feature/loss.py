"""Masked feature prediction (AttrMasking, Hu et al. 2020).

Some of each node's features, or all features of some nodes, are set to zero. A linear map of the embedding
predicts them. The loss is the mean over the hidden values alone: cross-entropy for a category, which is hidden
whole, and squared error for a number. A bag of words is predicted in units of its root mean square.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Int, PRNGKeyArray

from graphssl.features.generated import Degrees
from graphssl.features.input_features import Bag, OneHot
from graphssl.graph.batch import Graph, with_features
from graphssl.graph.features import SparseFeatures, dense_rows, keep_rows, zero_entries
from graphssl.graph.hops import scored
from graphssl.graph.shuffle import random_order
from graphssl.nn.linear import Linear
from graphssl.nn.protocol import GraphEncoder
from graphssl.objectives.masked_feature.options import MaskedFeatureOptions
from graphssl.objectives.requirements import predictable_features
from graphssl.training.losses import masked_mean
from graphssl.training.objective import LossAndMetrics, Objective, Setup

# Of sparse features, a step makes dense and scores only a random sample of rows with this many values.
DENSE_VALUES = 2**20


class Span(NamedTuple):
    """The input columns of one feature."""

    start: int
    stop: int
    categorical: bool
    scale: float


class MaskedFeature(Objective):
    def __init__(self, setup: Setup) -> None:
        self.options: MaskedFeatureOptions = setup.options
        spans, start = [], 0
        for feature in predictable_features(setup):
            stop, scale = start + feature.width, 1.0
            if isinstance(feature, Bag):
                values = setup.inputs.nodes[:, start:stop]
                scale = float((values * values).mean()) ** 0.5 or 1.0
            spans.append(Span(start, stop, isinstance(feature, OneHot | Degrees), scale))
            start = stop
        self.spans, self.columns = tuple(spans), start
        self.decoder = Linear(setup.width, self.columns, setup.rng)

    def hide(
        self, graph: Graph, key: PRNGKeyArray
    ) -> tuple[Graph, Int[Array, " rows"], Bool[Array, "rows columns"]]:
        """Return the graph that the encoder sees, the rows to score, and which of their values are hidden."""
        mask_key, row_key, other_key = jax.random.split(key, 3)
        x, candidates, rate = graph.nodes.features, graph.nodes.mask, self.options.mask_rate
        if self.options.mask_unit == "node":
            candidates &= jax.random.uniform(mask_key, candidates.shape) < rate
        rows = jnp.arange(len(candidates))
        if isinstance(x, SparseFeatures):
            rows = random_order(row_key, candidates[: len(scored(graph))])[: max(DENSE_VALUES // self.columns, 1)]
        hidden = jnp.broadcast_to(candidates[rows, None], (len(rows), self.columns))
        if self.options.mask_unit == "node":
            return with_features(graph, keep_rows(x, ~candidates)), rows, hidden

        # All columns of a category follow the draw for its first.
        leaders = [[s.start] * (s.stop - s.start) if s.categorical else range(s.start, s.stop) for s in self.spans]
        hidden &= (jax.random.uniform(mask_key, hidden.shape) < rate)[:, np.concatenate(leaders)]
        return with_features(graph, zero_entries(other_key, x, rows, hidden, rate)), rows, hidden

    def __call__(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        mask_key, dropout_key = jax.random.split(key)
        masked, rows, hidden = self.hide(graph, mask_key)
        weight = scored(graph)
        rows, hidden = rows[: len(weight)], hidden[: len(weight)]
        predicted = self.decoder(encoder(masked, dropout_key, training=True)[rows])
        target = dense_rows(graph.nodes.features, rows, self.columns)

        errors, counted = [], []
        for start, stop, categorical, scale in self.spans:
            guess, truth, asked = predicted[:, start:stop], target[:, start:stop], hidden[:, start:stop]
            if categorical:  # A blank category is all zeros, and is not scored.
                errors.append(-jnp.sum(truth * jax.nn.log_softmax(guess), axis=1, keepdims=True))
                counted.append(asked[:, :1] & truth.any(axis=1, keepdims=True))
            else:
                errors.append((guess - truth / scale) ** 2)
                counted.append(asked)
        return masked_mean(jnp.hstack(errors), jnp.hstack(counted) * weight[rows, None]), {}
