"""Choosing the scaling and the strength of an estimator on validation data or inner folds, and fitting it."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import jax
import joblib
import numpy as np
from jaxtyping import Float
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from threadpoolctl import ThreadpoolController

from graphssl.data.columns import Matrix
from graphssl.data.splits.constraints import SplitConstraints
from graphssl.data.targets import Split, Target
from graphssl.evaluation.metrics import Metric, Outputs, mean_defined
from graphssl.evaluation.predictions import FoldPredictions
from graphssl.evaluation.predictors.estimators import ESTIMATORS, FittedEstimator, TrainSet
from graphssl.evaluation.tasks.base import Rows
from graphssl.evaluation.tasks.objective import label_weights, standardisation
from graphssl.nn.task_heads import Head, HeadShape

INNER_FOLDS = 3
# From this many training rows, one inner fold is enough to choose on.
_ROWS_FOR_ONE_FOLD = 10_000
# A class that the training rows lack gets this score, which is below any logit or margin.
_ABSENT = -1e4

_thread_pools = cache(ThreadpoolController)  # Finding the libraries takes longer than a small fit.


class Hyperparameters(NamedTuple):
    scaling: str
    strength: float


class Candidate(NamedTuple):
    """A point of the grid, with its validation score and the outputs from which that came."""

    hyperparameters: Hyperparameters
    score: float
    folds: list[FoldPredictions]


@contextmanager
def _quiet_and_serial() -> Iterator[None]:
    """Hide warnings of convergence, and give each fit one thread: small fits run best side by side."""
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        _thread_pools().limit(limits=1),
    ):
        yield


@dataclass(frozen=True, eq=False)
class GridSearch:
    """Fits estimators of one `kind` to the features `x`. Each column of `target` has an estimator of its own."""

    x: Matrix
    target: Target
    kind: str
    metric: Metric
    balanced: bool = False

    def select(
        self,
        split: Split,
        seed: int,
        constraints: SplitConstraints | None = None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> Candidate:
        """Return the candidate that does best on the validation part or, without one, on inner folds.

        Once `should_stop` returns true, only the first strength of each scaling is still tried.
        """
        grid, folds = ESTIMATORS[self.kind].grid, self._folds(split, seed, constraints or SplitConstraints())

        def validate(scaling: str, fold: Split) -> list[tuple[float, FoldPredictions]]:
            truth, outputs = self.target.values[fold.test], self._outputs(fold, scaling, seed, should_stop)
            return [(self.metric(truth, each), FoldPredictions(truth, fold.test, each)) for each in outputs]

        with _quiet_and_serial(), ThreadPoolExecutor(min(joblib.cpu_count(), 4)) as pool:
            results = pool.map(lambda job: validate(*job), product(grid, folds))
            by_scaling = {scaling: [next(results) for _ in folds] for scaling in grid}
        candidates = []
        for scaling, by_fold in by_scaling.items():
            for strength, *scored in zip(grid[scaling], *by_fold, strict=False):
                score = float(mean_defined(np.array([score for score, _ in scored])))
                candidates.append(
                    Candidate(Hyperparameters(scaling, strength), score, [fold for _, fold in scored])
                )
        best = max(candidates, key=lambda candidate: self.metric.merit(candidate.score))
        # Copying lets the outputs of all other strengths be freed.
        return best._replace(folds=[fold._replace(outputs=fold.outputs.copy()) for fold in best.folds])

    def fit(
        self, train: Rows, hyperparameters: Hyperparameters, seed: int
    ) -> tuple[Callable[[Rows], Outputs], Head | None]:
        """Return a function that gives the outputs for rows of `x`, and the same as a head if it is linear."""
        with _quiet_and_serial():
            scaler, x = self._scaled(train, hyperparameters.scaling)
            columns = self._fit_columns(x, train, (hyperparameters.strength,), seed)
            fitted = [(places, next(iter(estimators))) for places, estimators in columns]

        def predict(rows: Rows) -> Outputs:
            outputs = np.zeros((len(rows), len(self.target.names)))
            with _quiet_and_serial():
                features = scaler.transform(self.x[rows].astype(np.float64))
                for places, estimator in fitted:
                    outputs[:, places] = estimator.predict(features)[:, -len(places) :]
            return self._in_label_units(outputs, train)

        models = [estimator.model for _, estimator in fitted]
        return predict, self._as_head(train, scaler, models) if ESTIMATORS[self.kind].is_linear else None

    def _folds(self, split: Split, seed: int, constraints: SplitConstraints) -> list[Split]:
        """Return the splits to choose on. The rows that validate are their test parts."""
        if split.validation is not None:
            return [Split(split.train, None, split.validation)]
        folds = constraints.inner_folds(split.train, self.target.strata(), min(INNER_FOLDS, len(split.train)), seed)
        has_choices = sum(map(len, ESTIMATORS[self.kind].grid.values())) > 1
        return folds if has_choices and len(split.train) < _ROWS_FOR_ONE_FOLD else folds[:1]

    def _outputs(
        self, fold: Split, scaling: str, seed: int, should_stop: Callable[[], bool]
    ) -> Float[np.ndarray, "strengths rows columns"]:
        """Return the outputs for the fold's test rows at each strength that there was time for."""
        strengths, (scaler, x) = ESTIMATORS[self.kind].grid[scaling], self._scaled(fold.train, scaling)
        features = scaler.transform(self.x[fold.test].astype(np.float64))
        outputs = np.zeros((len(strengths), len(fold.test), len(self.target.names)))
        for places, estimators in self._fit_columns(x, fold.train, strengths, seed):
            for at, estimator in enumerate(estimators):
                outputs[at][:, places] = estimator.predict(features)[:, -len(places) :]
                if at + 1 == len(outputs) or should_stop():
                    outputs = outputs[: at + 1]
                    break
        return self._in_label_units(outputs, fold.train)

    def _scaled(self, train: Rows, scaling: str) -> tuple[Any, Matrix]:
        """Fit a scaler to the training rows, and return it with their scaled features."""
        scalers = {"unit": Normalizer(), "standard": StandardScaler(with_mean=not sparse.issparse(self.x))}
        scaler = scalers.get(scaling, FunctionTransformer())
        return scaler, scaler.fit_transform(self.x[train].astype(np.float64))

    def _fit_columns(
        self, x: Matrix, train: Rows, strengths: tuple[float, ...], seed: int
    ) -> Iterator[tuple[Rows, Iterable[FittedEstimator]]]:
        """For each column of labels, yield the outputs that it fills and its estimator at each strength."""
        kind, labels = self.target.kind, self.target.values[train].reshape(len(train), -1)
        weights = label_weights(self.target, train, self.balanced).reshape(labels.shape)
        centre, scale = self._standardisation(train)
        for column, known in enumerate(weights.T > 0):
            y = (labels[known, column] - centre[column]) / scale[column]
            y = y if kind == "regression" else y.astype(int)
            present = np.unique(y)
            places = present if kind == "classes" else np.array([column])
            if len(present) < 2:
                yield places, [_constant(1 if kind == "classes" else present.sum())] * len(strengths)
            else:
                row_weights = weights[known, column] if self.balanced else None
                train_set = TrainSet(x if known.all() else x[known], y, row_weights, seed)
                yield places, ESTIMATORS[self.kind].fit(train_set, strengths)

    def _in_label_units(
        self, outputs: Float[np.ndarray, "... columns"], train: Rows
    ) -> Float[np.ndarray, "... columns"]:
        """Undo the standardisation of values, and rule out the classes that the training rows lack."""
        if self.target.kind == "classes":
            outputs[..., np.setdiff1d(np.arange(len(self.target.names)), self.target.values[train])] = _ABSENT
        centre, scale = self._standardisation(train)
        return outputs * scale + centre

    def _standardisation(self, train: Rows) -> tuple[np.ndarray, np.ndarray]:
        if self.target.kind == "regression":
            return standardisation(self.target.values[train])
        return np.zeros(len(self.target.names)), np.ones(len(self.target.names))

    def _as_head(self, train: Rows, scaler: Any, models: list[Any]) -> Head:
        """Return the linear head that computes what the scaler and each column's model do."""
        target, width, outputs = self.target, self.x.shape[1], len(self.target.names)
        weight, bias = np.zeros((width, outputs), np.float32), np.full(outputs, _ABSENT, np.float32)
        for column, model in enumerate(models):
            if model is None:
                ones = target.kind == "multi-label" and (target.values[train, column] == 1).any()
                bias[column] = 0 if target.kind == "regression" else -_ABSENT if ones else _ABSENT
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


def _constant(value: float) -> FittedEstimator:
    return FittedEstimator(None, lambda x: np.full((x.shape[0], 1), value))
