"""The contract that a probe, a trained head and a baseline share."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from graphssl.evaluation.metrics import Outputs
from graphssl.evaluation.predictions import FoldPredictions
from graphssl.evaluation.tasks.base import EvalSet, Task
from graphssl.evaluation.verdict import Role
from graphssl.nn.encoder import Encoder
from graphssl.nn.task_heads import Head
from graphssl.runs.checkpoint.manifest import HeadManifest, Manifest
from graphssl.runs.checkpoint.store import write_encoder, write_head
from graphssl.training.loop import OnEpoch, Outcome

TaskT = TypeVar("TaskT", bound=Task)


@dataclass(frozen=True)
class FitContext:
    """What a fit needs besides its task.

    Attributes:
        seed: The seed of initial weights, batches and inner folds.
        deadline: A time on the clock of `time.monotonic`. Past it, a fit tries nothing more and keeps its best.
        folder: Where a training saves its state, so that it can be resumed.
        on_epoch: Called after each epoch of a training.
        on_progress: Called with how much of a long prediction is done, and its total.
    """

    seed: int
    deadline: float | None = None
    folder: Path | None = None
    on_epoch: OnEpoch | None = None
    on_progress: Callable[[int, int], None] | None = None

    def is_past_deadline(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline


@dataclass(frozen=True, eq=False)
class SavableModel:
    """An encoder with a head, which is the one kind of model that a run's folder can hold."""

    encoder: Encoder
    head: Head

    def save(self, folder: Path, manifest: Manifest, head_manifest: HeadManifest) -> None:
        write_head(folder, self.head, head_manifest, write_encoder(folder, self.encoder, manifest))


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedPredictor:
    """A predictor that was fitted to one split.

    Attributes:
        predict: Returns the outputs for an `EvalSet` of the task.
        model: The same function as a model that can be saved, or `None` if it has no such form.
        validation: The score on the validation part or on inner folds. It is NaN after a refit.
        validation_folds: The outputs from which that score came.
        selected: What was chosen on validation data, in the form that `Predictor.refit` takes.
        outcome: How the training loop ended, if it ran.
    """

    predict: Callable[[EvalSet], Outputs]
    model: SavableModel | None = None
    validation: float = np.nan
    validation_folds: list[FoldPredictions] = field(default_factory=list)
    selected: Any = None
    outcome: Outcome | None = None


class Predictor(ABC, Generic[TaskT]):
    """A way to predict for a task, and one row of the table of scores.

    A new baseline is a subclass of this or of `Representation`, and a line in a task's `baselines`.

    Attributes:
        name: The key of its row in `Results.rows`.
        title: What tables and reports call it.
        role: The part that it plays in the verdict.
        is_seeded: Whether another seed gives another fit on the same split.
        trains: Whether `fit` runs the training loop. It then learns nothing from the rows that it validates on.
    """

    name: str
    title: str
    role: Role = "baseline"
    is_seeded: bool = False
    trains: bool = False

    @abstractmethod
    def fit(self, task: TaskT, context: FitContext) -> FittedPredictor:
        """Fit to the training part, and choose any hyperparameters on the validation part or on inner folds."""

    def refit(self, task: TaskT, selected: Sequence[Any], context: FitContext) -> FittedPredictor:
        """Fit to the training part with what earlier fits have `selected`, and choose nothing."""
        return self.fit(task, context)
