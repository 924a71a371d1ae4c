"""scikit-learn's estimators behind one interface: fit at each of several strengths, and answer for other rows."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float, Shaped
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from graphssl.data.columns import Matrix

TREES = 200


class TrainSet(NamedTuple):
    """Training rows with one label each: a class of at least two, or a standardised value."""

    x: Matrix
    y: Shaped[np.ndarray, " rows"]
    weights: Float[np.ndarray, " rows"] | None
    seed: int

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind == "f"


# For each strength: the fitted estimator, and the other rows' values or their scores for the classes present.
EstimatorOutputs: TypeAlias = Iterator[tuple[Any, Float[np.ndarray, "others columns"]]]


def _answers(train_set: TrainSet, model: Any, other: Matrix) -> tuple[Any, np.ndarray]:
    return model, model.predict(other)[:, None] if train_set.is_regression else model.predict_proba(other)


def _logistic(train_set: TrainSet, other: Matrix, strengths: tuple[float, ...]) -> EstimatorOutputs:
    model = LogisticRegression(max_iter=300, warm_start=True)
    for strength in strengths:
        model = Ridge(alpha=1 / strength) if train_set.is_regression else model.set_params(C=strength)
        yield _answers(train_set, model.fit(train_set.x, train_set.y, train_set.weights), other)


def _svm(train_set: TrainSet, other: Matrix, strengths: tuple[float, ...]) -> EstimatorOutputs:
    spread = StandardScaler(with_mean=False).fit(train_set.x).var_.sum()
    gamma = 1 / spread if spread > 0 else 1.0
    among, against = rbf_kernel(train_set.x, gamma=gamma), rbf_kernel(other, train_set.x, gamma=gamma)
    for strength in strengths:
        model = (SVR if train_set.is_regression else SVC)(C=strength, kernel="precomputed")
        model.fit(among, train_set.y, train_set.weights)
        if train_set.is_regression:
            yield _answers(train_set, model, against)
        else:
            margin = model.decision_function(against)
            yield model, expit(np.stack([-margin, margin], axis=1)) if margin.ndim == 1 else margin


def _knn(train_set: TrainSet, other: Matrix, strengths: tuple[float, ...]) -> EstimatorOutputs:
    build = KNeighborsRegressor if train_set.is_regression else KNeighborsClassifier
    for neighbours in strengths:
        model = build(int(min(neighbours, len(train_set.y))), weights="distance")
        yield _answers(train_set, model.fit(train_set.x, train_set.y), other)


def _forest(train_set: TrainSet, other: Matrix, strengths: tuple[float, ...]) -> EstimatorOutputs:
    model = RandomForestRegressor(max_features=0.2) if train_set.is_regression else RandomForestClassifier()
    for leaf in strengths:
        model.set_params(n_estimators=TREES, min_samples_leaf=int(leaf), random_state=train_set.seed, n_jobs=-1)
        model.fit(train_set.x, train_set.y, train_set.weights)
        yield _answers(train_set, model.set_params(n_jobs=1), other)  # Threads would add the trees in any order.


ESTIMATORS: dict[str, Callable[[TrainSet, Matrix, tuple[float, ...]], EstimatorOutputs]] = {
    "logistic": _logistic,
    "svm": _svm,
    "knn": _knn,
    "forest": _forest,
}
# For each scaling the values of C, of k or of a leaf's rows. Standardised rows are longer, and need a smaller C.
GRIDS: dict[str, dict[str, tuple[float, ...]]] = {
    "logistic": {"unit": (0.01, 0.1, 1, 10, 100, 1000), "standard": (0.001, 0.01, 0.1, 1, 10)},
    "svm": {"standard": (0.1, 1, 10, 100)},
    "knn": {"unit": (1, 5, 15, 45), "standard": (1, 5, 15, 45)},
    "forest": {"none": (2,)},
}
