"""Estimators on frozen representations, with their scaling and strength chosen on validation data."""

import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import jax
import joblib
import numpy as np
from jaxtyping import Int
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from threadpoolctl import ThreadpoolController

from graphssl.data.columns import Matrix
from graphssl.data.splits.constraints import Constraints
from graphssl.data.targets import Split, Target
from graphssl.errors import InputError
from graphssl.evaluation.estimators import ESTIMATORS, GRIDS, TrainSet
from graphssl.evaluation.fitting import Fit
from graphssl.evaluation.metrics import Metric, Outputs, mean_defined
from graphssl.evaluation.supervised.objective import label_weights, standardisation
from graphssl.nn.task_heads import Head, HeadShape

INNER_FOLDS = 3
# From this many training rows, one inner fold is enough to choose on.
_PLENTY_OF_ROWS = 10_000
SVM_MOST_ROWS = 15_000
_NEVER = -1e4  # The logit of a class that the training rows lack.

_thread_pools = cache(ThreadpoolController)  # Finding the libraries takes longer than a small fit.

Rows = Int[np.ndarray, " rows"]


class Choice(NamedTuple):
    scaling: str
    strength: float


def require_small_enough(kind: str, split: Split) -> None:
    if kind == "svm" and len(split.train) > SVM_MOST_ROWS:
        raise InputError(
            f"The SVM probe takes up to {SVM_MOST_ROWS:,} training rows, and this split has {len(split.train):,}. "
            "Use `probe='logistic'`."
        )


@contextmanager
def _quiet_and_serial() -> Iterator[None]:
    """The fits are small, so they run best side by side, on one thread each."""
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        _thread_pools().limit(limits=1),
    ):
        yield


@dataclass(frozen=True, eq=False)
class Probe:
    """Fits one representation `x` of the rows that `target` labels. Each column of labels has its own estimator."""

    x: Matrix
    target: Target
    kind: str
    metric: Metric
    balanced: bool = False

    def fit(self, split: Split, seed: int, constraints: Constraints | None = None) -> Fit:
        """The test outputs of the choice that did best on validation data or inner folds."""
        grid = GRIDS[self.kind]
        if split.validation is not None:
            trials = [(split.train, split.validation)]
        else:
            folds = min(INNER_FOLDS, len(split.train))
            inner = (constraints or Constraints()).inner_folds(split.train, self.target.strata(), folds, seed)
            one = len(split.train) >= _PLENTY_OF_ROWS or self.kind == "forest"
            trials = [(fold.train, fold.test) for fold in inner[: 1 if one else None]]

        def validate(scaling: str, trial: tuple[Rows, Rows]) -> list[float]:
            outputs, _ = self._fit(*trial, scaling, grid[scaling], seed)
            return [self.metric(self.target.values[trial[1]], answer) for answer in outputs]

        with _quiet_and_serial(), ThreadPoolExecutor(min(joblib.cpu_count(), 4)) as pool:
            scores = list(pool.map(lambda job: validate(*job), product(grid, trials)))
        means = np.concatenate(
            [mean_defined(np.array(scores[at : at + len(trials)])) for at in range(0, len(scores), len(trials))]
        )
        best = int(np.argmax(np.nan_to_num(self.metric.sign * means, nan=-np.inf)))
        choice = [Choice(scaling, strength) for scaling in grid for strength in grid[scaling]][best]
        outputs, head = self.refit(split.train, split.test, choice, seed)
        return Fit(float(means[best]), outputs, head=head, choice=choice)

    def refit(self, train: Rows, other: Rows, choice: Choice, seed: int) -> tuple[Outputs, Head | None]:
        """The outputs for the `other` rows, and the same function as a head if it is linear."""
        with _quiet_and_serial():
            (outputs,), fitted = self._fit(train, other, choice.scaling, (choice.strength,), seed)
        return outputs, self._head(train, *fitted) if self.kind == "logistic" else None

    def _fit(
        self, train: Rows, other: Rows, scaling: str, strengths: tuple[float, ...], seed: int
    ) -> tuple[np.ndarray, tuple[Any, list[Any]]]:
        """The outputs at each strength; the scaler; and each column's last estimator, unless it is constant."""
        target, kind = self.target, self.target.kind
        scalers = {"unit": Normalizer(), "standard": StandardScaler(with_mean=not sparse.issparse(self.x))}
        scaler = scalers.get(scaling, FunctionTransformer())
        x = scaler.fit_transform(self.x[train].astype(np.float64))
        x_other = scaler.transform(self.x[other].astype(np.float64))
        labels = target.values[train].reshape(len(train), -1)
        weights = label_weights(target, train, self.balanced).reshape(labels.shape)
        centre, scale = self._standardisation(train)
        outputs, models = np.zeros((len(strengths), len(other), len(target.names))), []

        for column, known in enumerate(weights.T > 0):
            y = (labels[known, column] - centre[column]) / scale[column]
            y, model = y if kind == "regression" else y.astype(int), None
            present = np.unique(y)
            places = present if kind == "classes" else [column]
            if len(present) < 2:
                outputs[..., places] = 1 if kind == "classes" else present.sum()
            else:
                train_set = TrainSet(
                    x if known.all() else x[known], y, weights[known, column] if self.balanced else None, seed
                )
                for at, (model, answer) in enumerate(ESTIMATORS[self.kind](train_set, x_other, strengths)):  # noqa: B007
                    outputs[at][:, places] = answer[:, -len(places) :]
            models.append(model)
        if kind == "classes":  # Below any margin.
            outputs[..., np.setdiff1d(np.arange(len(target.names)), labels)] = _NEVER
        return outputs * scale + centre, (scaler, models)

    def _standardisation(self, train: Rows) -> tuple[np.ndarray, np.ndarray]:
        if self.target.kind == "regression":
            return standardisation(self.target.values[train])
        return np.zeros(len(self.target.names)), np.ones(len(self.target.names))

    def _head(self, train: Rows, scaler: Any, models: list[Any]) -> Head:
        target, width, outputs = self.target, self.x.shape[1], len(self.target.names)
        weight, bias = np.zeros((width, outputs), np.float32), np.full(outputs, _NEVER, np.float32)
        for column, model in enumerate(models):
            if model is None:
                ones = target.kind == "multi-label" and (target.values[train, column] == 1).any()
                bias[column] = 0 if target.kind == "regression" else -_NEVER if ones else _NEVER
                continue
            places = model.classes_ if target.kind == "classes" else [column]
            coefficients = np.atleast_2d(model.coef_)
            bias[places] = 0  # Of two classes, the first has a logit of 0.
            places = places[-len(coefficients) :]
            weight[:, places], bias[places] = coefficients.T, model.intercept_
        shape = HeadShape("linear", width, outputs, unit_rows=isinstance(scaler, Normalizer))
        head = Head(shape, np.random.default_rng(0))
        head.output.weight.set_value(jax.device_put(weight))
        head.output.bias.set_value(jax.device_put(bias))
        head.targets.set(*self._standardisation(train))
        if isinstance(scaler, StandardScaler):
            head.inputs.set(scaler.mean_ * scaler.with_mean, scaler.scale_)
        return head
