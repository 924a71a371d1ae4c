"""scikit-learn's estimators behind one interface: each is fitted at one strength after another."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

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
    """Training rows with one label each, which is one of at least two classes or a standardised value."""

    x: Matrix
    y: Shaped[np.ndarray, " rows"]
    weights: Float[np.ndarray, " rows"] | None
    seed: int

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind == "f"


class FittedEstimator(NamedTuple):
    """An estimator at one strength. It is valid until the next strength is fitted, which may reuse `model`.

    `predict` returns each row's value, or its scores for the classes that the training rows have.
    """

    model: Any
    predict: Callable[[Matrix], Float[np.ndarray, "rows columns"]]


def _fitted(model: Any, is_regression: bool) -> FittedEstimator:
    return FittedEstimator(model, (lambda x: model.predict(x)[:, None]) if is_regression else model.predict_proba)


def _logistic(train: TrainSet, strengths: tuple[float, ...]) -> Iterator[FittedEstimator]:
    model = LogisticRegression(max_iter=300, warm_start=True)
    for strength in strengths:
        model = Ridge(alpha=1 / strength) if train.is_regression else model.set_params(C=strength)
        yield _fitted(model.fit(train.x, train.y, train.weights), train.is_regression)


def _svm(train: TrainSet, strengths: tuple[float, ...]) -> Iterator[FittedEstimator]:
    spread = StandardScaler(with_mean=False).fit(train.x).var_.sum()
    gamma = 1 / spread if spread > 0 else 1.0
    gram, model = rbf_kernel(train.x, gamma=gamma), (SVR if train.is_regression else SVC)(kernel="precomputed")
    cache: dict[str, Any] = {}  # All strengths share the kernel of the validation rows.

    def predict(x: Matrix) -> np.ndarray:
        kernel = cache["kernel"] if cache.get("x") is x else rbf_kernel(x, train.x, gamma=gamma)
        if len(strengths) > 1:
            cache.update(x=x, kernel=kernel)
        if train.is_regression:
            return model.predict(kernel)[:, None]
        margin = model.decision_function(kernel)
        return expit(np.stack([-margin, margin], axis=1)) if margin.ndim == 1 else margin

    for strength in strengths:
        yield FittedEstimator(model.set_params(C=strength).fit(gram, train.y, train.weights), predict)


def _knn(train: TrainSet, strengths: tuple[float, ...]) -> Iterator[FittedEstimator]:
    build = KNeighborsRegressor if train.is_regression else KNeighborsClassifier
    for neighbours in strengths:
        model = build(int(min(neighbours, len(train.y))), weights="distance")
        yield _fitted(model.fit(train.x, train.y), train.is_regression)


def _forest(train: TrainSet, strengths: tuple[float, ...]) -> Iterator[FittedEstimator]:
    model = RandomForestRegressor(max_features=0.2) if train.is_regression else RandomForestClassifier()
    for leaf in strengths:
        model.set_params(n_estimators=TREES, min_samples_leaf=int(leaf), random_state=train.seed, n_jobs=-1)
        model.fit(train.x, train.y, train.weights)
        yield _fitted(model.set_params(n_jobs=1), train.is_regression)  # Threads would add the trees in any order.


class Estimator(NamedTuple):
    """A kind of probe.

    Attributes:
        fit: Yields the estimator at each strength in turn.
        grid: For each scaling of the features, the strengths to try: values of C, of k, or of a leaf's rows.
            Standardised rows are longer than unit ones, and need a smaller C.
        is_linear: Whether a linear head can compute the same function.
        is_seeded: Whether another seed gives another fit.
    """

    fit: Callable[[TrainSet, tuple[float, ...]], Iterator[FittedEstimator]]
    grid: dict[str, tuple[float, ...]]
    is_linear: bool = False
    is_seeded: bool = False


ESTIMATORS = {
    "logistic": Estimator(
        _logistic, {"unit": (0.01, 0.1, 1, 10, 100, 1000), "standard": (0.001, 0.01, 0.1, 1, 10)}, is_linear=True
    ),
    "svm": Estimator(_svm, {"standard": (0.1, 1, 10, 100)}),
    "knn": Estimator(_knn, {"unit": (1, 5, 15, 45), "standard": (1, 5, 15, 45)}),
    "forest": Estimator(_forest, {"none": (2,)}, is_seeded=True),
}
