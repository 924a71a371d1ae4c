"""Fitting single rows of `finetune`'s table for a study, one seed at a time."""

from collections.abc import Callable
from dataclasses import replace

from graphssl.evaluation.answers import Predictions
from graphssl.evaluation.fitting import Trainer
from graphssl.evaluation.plan import EvaluationPlan
from graphssl.evaluation.rows import Evaluator
from graphssl.study.budgets import answers_on_budget
from graphssl.workflows.encoder import PretrainedEncoder
from graphssl.workflows.scoring import has_fingerprints


class StudyEvaluator:
    def __init__(self, encoder: PretrainedEncoder | None, plan: EvaluationPlan) -> None:
        settings, self.plan = plan.settings, plan
        trainer = Trainer(settings.tuning, settings.main.class_weights == "balanced")
        network = encoder.network if encoder else None
        self._evaluator = Evaluator(settings, network, trainer, has_fingerprints(plan.data, settings.main.task))
        self._names = self._evaluator.names(plan.trials[0].problem)
        self.subject = self._names[0]

    def rows(self, method: str, twin: str, no_scratch: bool) -> dict[str, str]:
        own = {"pretrained": method, "untrained": f"untrained-{twin}", "scratch": f"scratch-{twin}"}
        return {own.get(name, name): name for name in self._names if not (name == "scratch" and no_scratch)}

    def varies_with_seed(self, name: str) -> bool:
        drawn = self.plan.rule.is_random or self.plan.settings.main.task == "link"
        return drawn or name == "pretrained" or self._evaluator.is_seeded(name)

    def predictions(
        self, name: str, budget: int | None = None, on_progress: Callable[[str], None] | None = None
    ) -> Predictions:
        evaluator, tell = self._evaluator, on_progress or (lambda _: None)
        evaluator.on_progress = lambda done, total, _: tell(f"{done / total:.0%}")
        evaluator.trainer = replace(evaluator.trainer, on_epoch=lambda row, _: tell(f"epoch {row['epoch']}"))
        if budget is None:
            return Predictions.of(evaluator, name, self.plan.trials)
        return answers_on_budget(evaluator, name, self.plan.trials, budget)
