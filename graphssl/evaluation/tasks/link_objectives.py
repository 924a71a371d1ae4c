"""Predicting links, or their types. Each step draws some training links, and hides them from the encoder."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Int, PRNGKeyArray

from graphssl.config.finetuning import LinkSettings
from graphssl.data.dataset import Dataset
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.data.subsets import ends_of, pair_keys
from graphssl.data.targets import Target
from graphssl.evaluation.tasks.negatives import LinkNegatives, on_device
from graphssl.evaluation.tasks.objective import LabelLoss, SupervisedObjective, SupervisedSetup
from graphssl.graph.batch import Graph
from graphssl.nn.protocol import GraphEncoder
from graphssl.sampling.targets import LinkTargets
from graphssl.training.losses import masked_mean
from graphssl.training.objective import LossAndMetrics

# A step scores at most about this many pairs.
MAX_PAIRS = 2**16
HARD_POOL = 8


def _pool(options: LinkSettings) -> int:
    return HARD_POOL if options.negative_sampling == "hard" else 1


def link_targets(
    options: LinkSettings, data: Dataset, links: Int[np.ndarray, "links 2"], candidates: LinkCandidates
) -> LinkTargets:
    """Return the targets by which a sampler of one large graph draws the task's links and negatives."""
    exists = options.link_target == "existence"
    return LinkTargets(
        data,
        (np.ascontiguousarray(links[:, 0]), links[:, 1]),
        exists * options.negative_ratio * _pool(options),
        flip_ends=exists and not data.directed,
        hide_edges=not options.supervision_messages,
        sides=candidates.sides,
        by_degree=options.negative_sampling == "degree",
        share=options.supervision_rate,
    )


class _LinkBatchObjective(SupervisedObjective):
    """The base of the objectives on links, which draws each step's links and hides them."""

    def __init__(
        self,
        setup: SupervisedSetup,
        options: LinkSettings,
        data: Dataset,
        links: Int[np.ndarray, "links 2"],
        cost: int,
    ) -> None:
        """Unless a sampler draws the batches, `data` is the one batch. A drawn link costs `cost` scored pairs."""
        super().__init__(setup)
        self.options = options
        if setup.sampled:
            return
        self.links = on_device(links)
        self.count = min(int(np.ceil(options.supervision_rate * len(links))), MAX_PAIRS // cost)
        keys, pair = np.unique(pair_keys(links), return_inverse=True)
        of_slots = np.append(pair_keys(ends_of(data)), -1)  # The last one is the padding slot.
        place = np.minimum(np.searchsorted(keys, of_slots), len(keys) - 1)
        self.pair_of_link = on_device(pair)
        self.pair_of_slot = on_device(np.where(keys[place] == of_slots, place, len(links)))

    def draw(self, graph: Graph, key: PRNGKeyArray) -> tuple[Graph, Int[Array, " drawn"]]:
        """Return the graph that the encoder sees, and the drawn links. All edges between their ends are hidden."""
        links = len(self.pair_of_link[...])
        drawn = jax.random.randint(key, (self.count,), 0, links)
        if self.options.supervision_messages:
            return graph, drawn
        visible = jnp.ones(links + 1, bool).at[self.pair_of_link[...][drawn]].set(False)[self.pair_of_slot[...]]
        return graph._replace(edges=replace(graph.edges, mask=graph.edges.mask & visible)), drawn


class LinkObjective(_LinkBatchObjective):
    """Binary cross-entropy, in which links and non-edges each count half."""

    def __init__(
        self,
        setup: SupervisedSetup,
        options: LinkSettings,
        data: Dataset,
        links: Int[np.ndarray, "links 2"],
        candidates: LinkCandidates,
    ) -> None:
        self.pool = _pool(options)
        super().__init__(setup, options, data, links, 1 + options.negative_ratio * self.pool)
        if not setup.sampled:
            self.negatives = LinkNegatives(candidates, links, options.negative_sampling == "degree")

    def negative_ends(
        self,
        key: PRNGKeyArray,
        anchors: Int[Array, " pairs"],
        first: Array,
        second: Array,
        proposals: Array | None = None,
    ) -> tuple[Int[Array, " pairs"], Bool[Array, " pairs"]]:
        """Return a negative's other end for each anchor, and whether there is one. A sampler gives `proposals`."""
        anchors = jnp.repeat(anchors, self.pool)
        drawn, found = (
            self.negatives(key, anchors) if proposals is None else (proposals.ravel(), proposals.ravel() >= 0)
        )
        if self.pool == 1:
            return drawn, found
        scores = jnp.where(found, self.head.join(first[anchors], second[drawn])[:, 0], -jnp.inf)
        best = jnp.arange(0, len(drawn), self.pool) + scores.reshape(-1, self.pool).argmax(axis=1)
        return drawn[best], found[best]

    def __call__(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        draw_key, side_key, negative_key, dropout_key = jax.random.split(key, 4)
        if (tuples := graph.globals.tuples) is not None:
            visible, pairs, proposals = graph, tuples[:, :2], tuples[:, 2:]
        else:
            visible, drawn = self.draw(graph, draw_key)
            pairs, proposals = self.links[...][drawn], None
            if self.head.shape.pairs == "undirected":
                pairs = jnp.where(jax.random.bernoulli(side_key, shape=(len(pairs), 1)), pairs, pairs[:, ::-1])
        first, second = self.head.ends(self.embed(encoder, visible, dropout_key))
        anchors = jnp.repeat(pairs[:, 0], self.options.negative_ratio)
        others, found = self.negative_ends(negative_key, anchors, first, second, proposals)

        link_losses = jax.nn.softplus(-self.head.join(first[pairs[:, 0]], second[pairs[:, 1]])[:, 0])
        negative_losses = jax.nn.softplus(self.head.join(first[anchors], second[others])[:, 0])
        chosen, metrics = self.curriculum(link_losses, pairs[:, 0] >= 0)
        return (masked_mean(link_losses, chosen) + masked_mean(negative_losses, found)) / 2, metrics


class LinkTypeObjective(_LinkBatchObjective):
    """The loss on the types of the training links."""

    def __init__(
        self,
        setup: SupervisedSetup,
        options: LinkSettings,
        data: Dataset,
        links: Int[np.ndarray, "links 2"],
        types: Target,
    ) -> None:
        super().__init__(setup, options, data, links, 1)
        self.labels = LabelLoss(types, np.flatnonzero(types.labelled), setup)

    def __call__(self, encoder: GraphEncoder, graph: Graph, key: PRNGKeyArray) -> LossAndMetrics:
        draw_key, dropout_key = jax.random.split(key)
        if (pairs := graph.globals.tuples) is not None:
            visible, drawn = graph, graph.globals.items
        else:
            visible, drawn = self.draw(graph, draw_key)
            pairs = self.links[...][drawn]
        first, second = self.head.ends(self.embed(encoder, visible, dropout_key))
        outputs = self.head.join(first[pairs[:, 0]], second[pairs[:, 1]])
        losses, weights = self.labels(outputs, drawn, drawn >= 0)
        chosen, metrics = self.curriculum(losses, weights > 0)
        return masked_mean(losses, weights * chosen), metrics
