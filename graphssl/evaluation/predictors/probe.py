"""The predictor that fits one of scikit-learn's estimators on a frozen representation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from graphssl.config.finetuning import FinetuneSettings
from graphssl.data.columns import Matrix
from graphssl.data.targets import Split
from graphssl.errors import InputError
from graphssl.evaluation.predictors.base import FitContext, FittedPredictor, Predictor, SavableModel
from graphssl.evaluation.predictors.estimators import ESTIMATORS
from graphssl.evaluation.predictors.grid_search import GridSearch, Hyperparameters
from graphssl.evaluation.predictors.representations import Representation

if TYPE_CHECKING:
    from graphssl.evaluation.tasks.labels import LabelTask

SVM_MAX_ROWS = 15_000


def require_small_enough(kind: str, split: Split) -> None:
    if kind == "svm" and len(split.train) > SVM_MAX_ROWS:
        raise InputError(
            f"The SVM probe takes up to {SVM_MAX_ROWS:,} training rows, and this split has {len(split.train):,}. "
            "Use `probe='logistic'`."
        )


class Probe(Predictor["LabelTask"]):
    """An estimator on frozen features. Only a linear one on a checkpoint's embeddings can be saved."""

    def __init__(self, representation: Representation, kind: str, settings: FinetuneSettings) -> None:
        self.name, self.title, self.role = representation.name, representation.title, representation.role
        self.is_seeded = representation.is_seeded or ESTIMATORS[kind].is_seeded
        self._representation, self._kind = representation, kind
        self._balanced = settings.main.class_weights == "balanced"
        self._cache: tuple[Any, Matrix] | None = None

    def fit(self, task: "LabelTask", context: FitContext) -> FittedPredictor:
        search = self._search(task, context.seed)
        best = search.select(task.split, context.seed, task.constraints, context.is_past_deadline)
        fitted = self.refit(task, [best.hyperparameters], context)
        return replace(fitted, validation=best.score, validation_folds=best.folds)

    def refit(self, task: "LabelTask", selected: Sequence[Hyperparameters], context: FitContext) -> FittedPredictor:
        """Fit with the scaling and strength that earlier fits selected most often."""
        commonest, network = Counter(selected).most_common(1)[0][0], self._representation.network
        predict, head = self._search(task, context.seed).fit(task.split.train, commonest, context.seed)
        return FittedPredictor(
            predict=lambda eval_set: predict(eval_set.queries),
            model=None if head is None or network is None else SavableModel(network, head),
            selected=commonest,
        )

    def _search(self, task: "LabelTask", seed: int) -> GridSearch:
        # Splits that see the same data through the same schema share their features.
        key = task.visible, task.schema, seed if self._representation.is_seeded else None
        if self._cache is None or self._cache[0] != key:
            self._cache = key, self._representation.features(task, seed)
        return GridSearch(self._cache[1], task.target, self._kind, task.metric, self._balanced)
