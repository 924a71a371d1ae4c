"""Fitting single rows of `finetune`'s table, on the splits that it would draw and behind its guards."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from graphssl.data.dataset import Dataset
from graphssl.evaluation.answers import Predictions
from graphssl.evaluation.fitting import Trainer
from graphssl.evaluation.rows import Evaluator
from graphssl.evaluation.trials import Plan
from graphssl.study.budgets import answers_on_budget
from graphssl.workflows.encoder import PretrainedEncoder
from graphssl.workflows.finetuning import has_fingerprints, prepare


@dataclass(frozen=True)
class Scorer:
    """For one seed."""

    plan: Plan
    evaluator: Evaluator

    @classmethod
    def of(cls, encoder: PretrainedEncoder | None, data: Dataset, given: Mapping[str, Any]) -> "Scorer":
        """`given` holds settings of `finetune`. They are checked, and nothing is trained yet."""
        data, settings, plan = prepare(encoder, data, given)
        trainer = Trainer(settings.tuning, settings.main.class_weights == "balanced")
        network = encoder.network if encoder else None
        return cls(plan, Evaluator(settings, network, trainer, has_fingerprints(data, settings.main.task)))

    @property
    def names(self) -> list[str]:
        return self.evaluator.names(self.plan.trials[0].problem)

    def answers(self, name: str, budget: int | None = None) -> Predictions:
        if budget is None:
            return Predictions.of(self.evaluator, name, self.plan.trials)
        return answers_on_budget(self.evaluator, name, self.plan.trials, budget)
