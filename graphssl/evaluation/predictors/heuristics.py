"""Baselines that score a pair of nodes by counting paths between them. They learn nothing."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from graphssl.data.dataset import Dataset
from graphssl.evaluation.metrics import Outputs
from graphssl.evaluation.predictions import FoldPredictions
from graphssl.evaluation.predictors.base import FitContext, FittedPredictor, Predictor
from graphssl.evaluation.tasks.base import EvalSet

if TYPE_CHECKING:
    from graphssl.evaluation.tasks.links import LinkTask

_PAIRS_PER_BLOCK = 2**13

Pairs: TypeAlias = Int[np.ndarray, "pairs 2"]
# The arguments are the number of pairs done and their total.
OnPairs: TypeAlias = Callable[[int, int], None]


class LinkHeuristic(Predictor["LinkTask"]):
    """A rule that scores pairs on the training graph, without its weights and directions."""

    @abstractmethod
    def score(self, data: Dataset, pairs: Pairs, on_pairs: OnPairs | None = None) -> Float[np.ndarray, " pairs"]:
        """Return a score for each pair, which is higher where a link is likelier."""

    def fit(self, task: "LinkTask", context: FitContext) -> FittedPredictor:
        def predict(eval_set: EvalSet) -> Outputs:
            return task.score_pairs(eval_set, lambda pairs: self.score(task.visible, pairs, context.on_progress))

        eval_set = task.eval_set("validation")
        fold = FoldPredictions(eval_set.truth, eval_set.items, predict(eval_set))
        return FittedPredictor(
            predict=predict, validation=task.metric(fold.truth, fold.outputs), validation_folds=[fold]
        )


class CommonNeighbours(LinkHeuristic):
    """The number of neighbours that the two nodes share."""

    name, title = "common-neighbours", "common neighbours"

    def weights(self, degrees: Float[np.ndarray, " nodes"]) -> Float[np.ndarray, " nodes"]:
        """Return what each node counts for as a common neighbour."""
        return np.ones(len(degrees))

    def score(self, data: Dataset, pairs: Pairs, on_pairs: OnPairs | None = None) -> Float[np.ndarray, " pairs"]:
        adjacency = data.adjacency()
        weights, blocks = self.weights(adjacency.sum(axis=1)), _blocks(pairs, _PAIRS_PER_BLOCK, on_pairs)
        return np.concatenate([(adjacency[block[:, 0]] * adjacency[block[:, 1]]) @ weights for block in blocks])


class AdamicAdar(CommonNeighbours):
    """The sum of 1 / log(degree) over the common neighbours (Adamic and Adar 2003)."""

    name, title = "adamic-adar", "Adamic-Adar"

    def weights(self, degrees: Float[np.ndarray, " nodes"]) -> Float[np.ndarray, " nodes"]:
        return 1 / np.log(np.maximum(degrees, 2))


class ThreeStepPaths(LinkHeuristic):
    """The paths of length three, for bipartite graphs, whose sides share no neighbours (Kovács et al. 2019).

    Each path counts 1 / sqrt(the product of its two inner nodes' degrees).
    """

    name, title = "three-step-paths", "three-step paths"

    def score(self, data: Dataset, pairs: Pairs, on_pairs: OnPairs | None = None) -> Float[np.ndarray, " pairs"]:
        adjacency = data.adjacency()
        step = adjacency @ sparse.diags_array(np.maximum(adjacency.sum(axis=1), 1) ** -0.5)
        order, scores = np.argsort(pairs[:, 0], kind="stable"), []
        for block in _blocks(pairs[order], max(2**23 // data.num_nodes, 1), on_pairs):
            firsts, place = np.unique(
                block[:, 0], return_inverse=True
            )  # Pairs with one first node share its paths.
            reached, ends = (step[firsts] @ step).toarray(), adjacency[block[:, 1]].tocoo()
            scores.append(np.bincount(ends.row, reached[place[ends.row], ends.col], len(block)))
        return np.concatenate(scores)[np.argsort(order)]


def _blocks(pairs: Pairs, size: int, on_pairs: OnPairs | None) -> Iterator[Pairs]:
    for start in range(0, len(pairs), size):
        if on_pairs:
            on_pairs(start, len(pairs))
        yield pairs[start : start + size]
