"""Fitting single rows of `finetune`'s table, on the splits that it would draw and behind its guards."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from graphssl.api.encoder import PretrainedEncoder
from graphssl.api.finetuning import has_fingerprints, prepare
from graphssl.api.trials import Plan
from graphssl.data.dataset import Dataset
from graphssl.evaluation.answers import Answers
from graphssl.evaluation.budgets import answers_on_budget
from graphssl.evaluation.fitting import Trainer
from graphssl.evaluation.rows import RowFitter


@dataclass(frozen=True)
class Scorer:
    """For one seed."""

    plan: Plan
    fitter: RowFitter

    @classmethod
    def of(cls, encoder: PretrainedEncoder | None, data: Dataset, given: Mapping[str, Any]) -> "Scorer":
        """`given` holds settings of `finetune`. They are checked, and nothing is trained yet."""
        data, settings, plan = prepare(encoder, data, given)
        trainer = Trainer(settings.tuning, settings.main.class_weights == "balanced")
        network = encoder.network if encoder else None
        return cls(plan, RowFitter(settings, network, trainer, has_fingerprints(data, settings.main.task)))

    @property
    def names(self) -> list[str]:
        return self.fitter.names(self.plan.trials[0].problem)

    def answers(self, name: str, budget: int | None = None) -> Answers:
        if budget is None:
            return Answers.of(self.fitter, name, self.plan.trials)
        return answers_on_budget(self.fitter, name, self.plan.trials, budget)
