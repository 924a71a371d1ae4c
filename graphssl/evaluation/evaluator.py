"""Fitting a plan's predictors to its trials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphssl.evaluation.metrics import mean_defined
from graphssl.evaluation.plan import EvaluationPlan
from graphssl.evaluation.predictions import FoldPredictions, Predictions, PredictionTable
from graphssl.evaluation.predictors.base import FitContext, FittedPredictor, Predictor
from graphssl.evaluation.predictors.representations import Pretrained, Scratch
from graphssl.evaluation.tasks.base import Task
from graphssl.evaluation.verdict import Role
from graphssl.nn.encoder import Encoder
from graphssl.training.loop import OnEpoch

# The arguments are how much of a step is done, its total, and the name of the step.
OnProgress: TypeAlias = Callable[[int, int, str], None]


class BestFit(NamedTuple):
    """Of the first predictor's fits, the one that is best on validation data."""

    seed: int
    task: Task
    fitted: FittedPredictor
    test: float


@dataclass(frozen=True)
class TrialResults:
    """The test predictions of every row. `selected` holds what each fit of the first predictor chose."""

    table: PredictionTable
    best: BestFit
    selected: list[Any]

    @property
    def best_seed(self) -> Predictions:
        """The first predictor's test predictions on all folds of the best fit's seed."""
        return next(iter(self.table.values()))[self.best.seed]

    def outputs(self) -> dict[str, Predictions]:
        """Return the best fit's validation or out-of-fold outputs, and its seed's test outputs."""
        fitted = self.best.fitted
        folds = {"test": self.best_seed.folds, "validation": fitted.validation_folds}
        return {part: Predictions(fitted.validation, each) for part, each in folds.items()}


class Evaluator:
    """The predictors of a plan: first the one under judgement, and then its baselines.

    Args:
        plan: The trials and the settings.
        pretrained: The checkpoint's encoder. Training from scratch does not use it.
        state: A folder that makes each training resumable.
        on_epoch: Called after each epoch of each training.
        on_progress: Called with the progress of each step.
    """

    def __init__(
        self,
        plan: EvaluationPlan,
        pretrained: Encoder | None,
        state: Path | None = None,
        on_epoch: OnEpoch | None = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        self.plan, self.state, self.on_epoch, self.on_progress = plan, state, on_epoch, on_progress
        task, settings = plan.task, plan.settings
        mode, tuning, predictors = settings.main.mode, settings.tuning, []
        if mode != "scratch":
            assert pretrained is not None
            encoder_lr = tuning.encoder_lr if mode == "full" else 0
            predictors.append(task.predictor(Pretrained(pretrained, settings.architecture, encoder_lr), settings))
        if mode != "linear":
            predictors.append(task.predictor(Scratch(settings.architecture, tuning.lr), settings))
        self.predictors = [*predictors, *task.baselines(settings)]

    @property
    def subject(self) -> Predictor[Any]:
        """The predictor under judgement."""
        return self.predictors[0]

    def progress(self, step: str) -> Callable[[int, int], None]:
        """Return a function that reports how much of `step` is done, and its total."""
        return lambda done, total: self.on_progress(done, total, step) if self.on_progress else None

    def fit(self, predictor: Predictor[Any], task: Task, seed: int, fold: int | str) -> FittedPredictor:
        self.progress(predictor.name)(0, 1)
        return predictor.fit(task, self._context(predictor, seed, fold))

    def refit(self, predictor: Predictor[Any], task: Task, selected: Sequence[Any], seed: int) -> FittedPredictor:
        return predictor.refit(task, selected, self._context(predictor, seed, "all"))

    def _context(self, predictor: Predictor[Any], seed: int, fold: int | str) -> FitContext:
        folder = self.state and self.state / f"{predictor.name}-{seed}-{fold}"
        return FitContext(seed, folder=folder, on_epoch=self.on_epoch, on_progress=self.progress(predictor.name))

    def run(
        self, predictors: Sequence[Predictor[Any]], on_score: Callable[[int, int], None] | None = None
    ) -> TrialResults:
        """Fit `predictors` to every trial. `on_score` is called with the number of fits done and their total."""
        plan, metric, one_split = self.plan, self.plan.metric, self.plan.has_one_split
        scored: dict[str, list[tuple[int, float, FoldPredictions]]] = {each.name: [] for each in predictors}
        best, selected = None, []
        for seed, fold, drawn in plan.trials:
            task = drawn if one_split else replace(drawn)  # A copy's caches are freed after its trial.
            eval_set = task.eval_set("test")
            for predictor in predictors:
                if (row := scored[predictor.name]) and one_split and not predictor.is_seeded:
                    row.append((seed, *row[0][1:]))
                else:
                    fitted = self.fit(predictor, task, seed, fold)
                    tested = FoldPredictions(eval_set.truth, eval_set.items, fitted.predict(eval_set))
                    row.append((seed, fitted.validation, tested))
                    if predictor is predictors[0]:
                        selected.append(fitted.selected)
                        if best is None or metric.merit(fitted.validation) > metric.merit(best.fitted.validation):
                            best = BestFit(seed, task, fitted, metric(tested.truth, tested.outputs))
                    del fitted  # Its weights would otherwise last through the next fit.
                if on_score:
                    on_score(sum(map(len, scored.values())), len(predictors) * len(plan.trials))
        assert best is not None
        return TrialResults({name: _by_seed(row) for name, row in scored.items()}, best, selected)


def _by_seed(scored: Sequence[tuple[int, float, FoldPredictions]]) -> dict[int, Predictions]:
    """Group a row's trials, each a seed with a validation score and test predictions, by their seed."""
    by_seed = {}
    for seed, trials in groupby(scored, key=lambda trial: trial[0]):
        _, validation, folds = zip(*trials, strict=True)
        by_seed[seed] = Predictions(float(mean_defined(np.array(validation))), list(folds))
    return by_seed


def control_role(mode: str) -> Role | None:
    """Return the role of the row that differs from a pretrained one by pretraining alone."""
    roles: dict[str, Role] = {"linear": "untrained", "full": "scratch"}
    return roles.get(mode)
