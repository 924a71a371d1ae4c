"""The splits of an evaluation, drawn or reused, and checked before anything is trained."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import msgspec
import numpy as np

from graphssl.config.finetuning import FinetuneSettings
from graphssl.data.dataset import Dataset
from graphssl.data.splits.rules import SplitRule
from graphssl.data.targets import Target
from graphssl.evaluation.featurizer import Featurizer
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.tasks.base import Rows, Task
from graphssl.evaluation.tasks.registry import TASKS
from graphssl.nn.encoder import Encoder
from graphssl.runs.checkpoint.saved_split import SavedSplit
from graphssl.sampling.choice import SamplingSpec


class Trial(NamedTuple):
    """One fold under one seed. Seeds that have the same split share their `task`."""

    seed: int
    fold: int
    task: Task


@dataclass(frozen=True)
class EvaluationPlan:
    """Everything that an evaluation will fit and score.

    Attributes:
        settings: The settings, with the split, the metric and `inductive` filled in.
        trials: Each fold of each seed.
        target: The labels. Links have none, unless their type is predicted.
        reused: Whether the split is the one that the checkpoint held out.
        averaged: How many labels or classes the metric averages.
        undefined: Those of them that some test part cannot score.
    """

    settings: FinetuneSettings
    trials: list[Trial]
    target: Target | None
    reused: bool
    averaged: int
    undefined: list[str]

    @property
    def task(self) -> Task:
        """The task on the first split, which stands for all in what they share."""
        return self.trials[0].task

    @property
    def data(self) -> Dataset:
        return self.task.data

    @property
    def rule(self) -> SplitRule:
        return self.task.rule

    @property
    def metric(self) -> Metric:
        return self.task.metric

    @property
    def inductive(self) -> bool:
        return self.task.inductive

    @property
    def test_items(self) -> Rows:
        """The numbers of the nodes, graphs or pairs that the first split tests."""
        return self.task.eval_set("test").items

    @property
    def has_one_split(self) -> bool:
        return all(trial.task is self.task for trial in self.trials)

    def sampling_spec(self) -> SamplingSpec:
        """Return what a sampler must give the run's encoder on the first split."""
        return self.task.sampling_spec(Encoder(self.task.schema.shape, self.settings.architecture, 0))


def make_plan(
    data: Dataset, settings: FinetuneSettings, featurizer: Featurizer, held: SavedSplit | None, verbose: bool = True
) -> EvaluationPlan:
    """Draw the splits of each seed. `held`, which a checkpoint held out of this data, is reused if it suits."""
    main = settings.main
    assert main.task is not None
    asked = main.split and str(SplitRule.parse(main.split))
    held = held if held and held.task == main.task and asked in (None, held.rule) else None
    rule, target, draw = TASKS[main.task].splitter(data, settings, featurizer, held, verbose)
    draw = cache(draw)
    trials = [
        Trial(seed, fold, task)
        for seed in range(main.seed, main.seed + main.seeds)
        for fold, task in enumerate(draw(held.seed if held else seed if rule.is_random else main.seed))
    ]
    defined = np.all([trial.task.scorable_columns(settings.trains) for trial in trials], axis=0)
    undefined = [target.names[at] for at in np.flatnonzero(~defined)] if target and len(defined) > 1 else []
    first = trials[0].task
    featurizer.encode(first.schema, data if first.inductive else first.visible)  # This refuses unusable features.
    main = msgspec.structs.replace(main, split=str(rule), metric=first.metric.name, inductive=first.inductive)
    return EvaluationPlan(replace(settings, main=main), trials, target, held is not None, len(defined), undefined)
