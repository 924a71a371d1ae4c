"""Classifiers on frozen representations, with their scaling and strength chosen on validation data."""

import os
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from graphssl.data.columns import Matrix
from graphssl.data.splits import stratified_folds
from graphssl.data.targets import Split
from graphssl.errors import InputError
from graphssl.metrics import METRICS

INNER_FOLDS = 3
SVM_MOST_ROWS = 15_000
# Values of C for each probe and scaling. Standardised rows are longer than unit rows, and need a smaller C.
GRIDS: dict[str, dict[str, tuple[float, ...]]] = {
    "logistic": {"unit": (0.01, 0.1, 1, 10, 100, 1000), "standard": (0.001, 0.01, 0.1, 1, 10)},
    "svm": {"standard": (0.1, 1, 10, 100)},
}

Labels: TypeAlias = Int[np.ndarray, " rows"]
Scores: TypeAlias = Float[np.ndarray, "rows classes"]
# From training rows, their labels, other rows and values of C: the other rows' class scores for each C.
Path: TypeAlias = Callable[[Matrix, Labels, Matrix, tuple[float, ...]], Iterator[Scores]]


class Choice(NamedTuple):
    scaling: str
    strength: float


class Score(NamedTuple):
    test: float
    validation: float
    choice: Choice


def _logistic(train: Matrix, labels: Labels, other: Matrix, strengths: tuple[float, ...]) -> Iterator[Scores]:
    model = LogisticRegression(max_iter=300, warm_start=True)
    for strength in strengths:
        yield model.set_params(C=strength).fit(train, labels).predict_proba(other)


def _svm(train: Matrix, labels: Labels, other: Matrix, strengths: tuple[float, ...]) -> Iterator[Scores]:
    spread = StandardScaler(with_mean=False).fit(train).var_.sum()
    gamma = 1 / spread if spread > 0 else 1.0
    among, against = rbf_kernel(train, gamma=gamma), rbf_kernel(other, train, gamma=gamma)
    for strength in strengths:
        margin = SVC(C=strength, kernel="precomputed").fit(among, labels).decision_function(against)
        yield np.stack([-margin, margin], axis=1) if margin.ndim == 1 else margin


_PATHS: dict[str, Path] = {"logistic": _logistic, "svm": _svm}


def _scaled(train: Matrix, other: Matrix, scaling: str) -> tuple[Matrix, Matrix]:
    if scaling == "unit":
        return normalize(train), normalize(other)
    scaler = StandardScaler(with_mean=not sparse.issparse(train)).fit(train)
    return scaler.transform(train), scaler.transform(other)


class Probe:
    """Scores one representation `x` of the rows that `codes` labels."""

    def __init__(self, x: Matrix, codes: Labels, kind: str, metric: str) -> None:
        self._x, self._codes, self._kind, self._metric = x, codes, kind, METRICS[metric]

    def score(self, splits: list[Split], seed: int) -> list[Score]:
        """For each split, the test score of the choice that did best on validation data or inner folds."""
        if self._kind == "svm" and (rows := max(len(split.train) for split in splits)) > SVM_MOST_ROWS:
            raise InputError(
                f"The SVM probe takes up to {SVM_MOST_ROWS:,} training rows, and this split has {rows:,}. "
                "Use --probe logistic."
            )
        # The fits are small, so they run best side by side, on one thread each.
        with (
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
            threadpool_limits(1),
            ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool,
        ):
            return list(pool.map(lambda split: self._score_split(split, seed), splits))

    def _score_split(self, split: Split, seed: int) -> Score:
        if split.validation is not None:
            trials = [(split.train, split.validation)]
        else:
            inner = stratified_folds(self._codes[split.train], min(INNER_FOLDS, len(split.train)), seed)
            trials = [(split.train[fold.train], split.train[fold.test]) for fold in inner]
        validation: dict[Choice, float] = {}
        for scaling, strengths in GRIDS[self._kind].items():
            means = np.mean([self._fit(*trial, scaling, strengths) for trial in trials], axis=0)
            validation |= {Choice(scaling, c): float(mean) for c, mean in zip(strengths, means, strict=True)}
        best = max(validation, key=validation.__getitem__)
        return Score(self._fit(split.train, split.test, best.scaling, (best.strength,))[0], validation[best], best)

    def _fit(self, train: Labels, other: Labels, scaling: str, strengths: tuple[float, ...]) -> list[float]:
        """The score on the `other` rows for each strength. A class that `train` lacks is never predicted."""
        seen = np.unique(self._codes[train])
        scores = np.full((len(other), self._codes.max() + 1), -1e30)
        if len(seen) == 1:
            scores[:, seen] = 0
            return [self._metric(self._codes[other], scores)] * len(strengths)
        x_train, x_other = _scaled(self._x[train].astype(np.float64), self._x[other].astype(np.float64), scaling)
        values = []
        for scores[:, seen] in _PATHS[self._kind](x_train, self._codes[train], x_other, strengths):
            values.append(self._metric(self._codes[other], scores))
        return values
