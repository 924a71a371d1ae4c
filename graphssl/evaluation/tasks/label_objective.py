"""Predicting the labels of nodes or graphs: cross-entropy, binary cross-entropy or squared error."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Int, PRNGKeyArray

from graphssl.data.dataset import Dataset, Level
from graphssl.data.targets import Target
from graphssl.evaluation.tasks.curriculum import difficulty, ranks
from graphssl.evaluation.tasks.objective import LabelLoss, SupervisedObjective, SupervisedSetup
from graphssl.graph.batch import Graph
from graphssl.graph.hops import scored, within_hops
from graphssl.nn.protocol import GraphEncoder
from graphssl.training.losses import masked_mean
from graphssl.training.objective import Fixed, LossAndMetrics


class LabelObjective(SupervisedObjective):
    """The loss on the training labels of nodes or graphs."""

    def __init__(
        self,
        setup: SupervisedSetup,
        data: Dataset,
        level: Level,
        target: Target,
        train: Int[np.ndarray, " train"],
        rng: np.random.Generator,
    ) -> None:
        super().__init__(setup)
        self.pooled, self.labels = level == "graph", LabelLoss(target, train, setup)
        measure, order = setup.tuning.curriculum, np.zeros(len(target.values), np.float32)
        self.has_difficulties = measure not in ("none", "loss")
        if self.has_difficulties:
            order[train] = ranks(difficulty(measure, target, train, data), rng)
            self.ranks = Fixed(jax.device_put(order))

    def __call__(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        items = graph.globals if self.pooled else within_hops(graph, 0).nodes
        outputs = self.head(self.embed(encoder, graph, key, self.pooled))
        losses, weights = self.labels(outputs, items.rows, items.mask)
        chosen, metrics = self.curriculum(
            losses, weights > 0, self.ranks[...][items.rows] if self.has_difficulties else None
        )
        weights *= chosen if self.pooled else chosen * scored(graph)
        if graph.nodes.weight is not None and self.curriculum.measure == "none":
            # GraphSAINT's weights make this sum an unbiased estimate of the whole loss.
            return jnp.sum(losses * weights) / self.labels.total[...], metrics
        return masked_mean(losses, weights), metrics
