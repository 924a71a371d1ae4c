"""Fitting single rows of `finetune`'s table for a study, one seed at a time."""

from collections.abc import Callable
from typing import Any

from graphssl.evaluation.evaluator import Evaluator
from graphssl.evaluation.plan import EvaluationPlan
from graphssl.evaluation.predictions import Predictions
from graphssl.evaluation.predictors.base import Predictor
from graphssl.study.budgets import predictions_on_budget
from graphssl.workflows.encoder import PretrainedEncoder


def row_name(predictor: Predictor[Any], method: str, twin: str) -> str:
    """Return the study's name for a row of `method`'s table. Rows that methods share get the same name.

    `twin` is the first method that has the same encoder.
    """
    if predictor.role == "pretrained":
        return method
    return predictor.name if predictor.role == "baseline" else f"{predictor.name}-{twin}"


class StudyEvaluator:
    """The predictors of one encoder under one seed. `subject` names the one that is no baseline."""

    def __init__(self, encoder: PretrainedEncoder | None, plan: EvaluationPlan) -> None:
        self.plan, self._evaluator = plan, Evaluator(plan, encoder.network if encoder else None)
        self._predictors = {predictor.name: predictor for predictor in self._evaluator.predictors}
        self.subject = self._evaluator.subject.name

    def rows(self, method: str, twin: str, no_scratch: bool) -> dict[str, str]:
        """Return the name of each predictor, by the name of its row in the study."""
        return {
            row_name(predictor, method, twin): name
            for name, predictor in self._predictors.items()
            if not (no_scratch and predictor.role == "scratch")
        }

    def varies_with_seed(self, name: str) -> bool:
        """Return whether another seed of the study, with its own pretraining, gives other predictions."""
        predictor = self._predictors[name]
        return self.plan.task.varies_with_seed or predictor.is_seeded or predictor.role == "pretrained"

    def predictions(
        self, name: str, budget: int | None = None, on_progress: Callable[[str], None] | None = None
    ) -> Predictions:
        """Fit one predictor to all labels or to a `budget` of them. `on_progress` is told how far it has got."""
        evaluator, predictor, tell = self._evaluator, self._predictors[name], on_progress or (lambda _: None)
        evaluator.on_progress = lambda done, total, _: tell(f"{done / total:.0%}")
        evaluator.on_epoch = lambda row, _: tell(f"epoch {row['epoch']}")
        if budget is None:
            return evaluator.run([predictor]).best_seed
        return predictions_on_budget(evaluator, predictor, budget)
