"""The probes of the papers' own code, to tell a gap in the encoder from one in its scoring."""

from pathlib import Path

import jax
import numpy as np
import optax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize

import graphssl
from graphssl.data.splits.rules import SplitRule

# Epochs and weight decay, as the papers' repositories set them.
SCHEDULES = {
    "cca-ssg/cora": (2000, 1e-4),
    "cca-ssg/citeseer": (2000, 1e-2),
    "graphmae/cora": (300, 1e-4),
    "graphmae/citeseer": (300, 1e-2),
}
GRACE = "graphcl/cora", "graphcl/citeseer"


def _embedded(run: Path, seed: int) -> tuple:
    encoder = graphssl.load(run)
    data = encoder.dataset(None)
    (split,) = SplitRule.choose(None, data, "node").draw(data, "node", seed)
    return encoder.embed(data), data.target("node"), split


def grace_probe(run: Path, seed: int) -> dict[str, float]:
    """Test accuracy in percent of one-against-all regressions on unit rows, tuned on folds of the training part."""
    z, target, split = _embedded(run, seed)
    x, y, strengths = normalize(z), target.values, {"estimator__C": np.logspace(-10, 9, 20, base=2)}
    search = GridSearchCV(OneVsRestClassifier(LogisticRegression(solver="liblinear")), strengths)
    search.fit(x[split.train], y[split.train])
    return {"GRACE's probe": 100 * search.score(x[split.test], y[split.test])}


def paper_probe(recipe: str, run: Path, seed: int) -> dict[str, float]:
    """CCA-SSG's and GraphMAE's: a linear map of the unscaled rows, trained by Adam and scored after every epoch.

    It gives the test accuracy in percent, under three ways to choose the epoch.
    """
    (z, target, split), (epochs, decay) = _embedded(run, seed), SCHEDULES[recipe]
    x = np.pad(z, ((0, 0), (0, 1)), constant_values=1)  # The last weight is the bias.
    shape = x.shape[1], len(target.names)
    initial = (np.random.default_rng(seed).uniform(-1, 1, shape) / z.shape[1] ** 0.5).astype(np.float32)
    optimiser = optax.chain(optax.add_decayed_weights(decay), optax.adam(0.01))

    def loss(weights: jax.Array) -> jax.Array:
        logits = x[split.train] @ weights
        return optax.softmax_cross_entropy_with_integer_labels(logits, target.values[split.train]).mean()

    def epoch(carry: tuple, _: None) -> tuple[tuple, list[jax.Array]]:
        weights, state = carry
        update, state = optimiser.update(jax.grad(loss)(weights), state, weights)
        weights += update
        right = [(x[rows] @ weights).argmax(1) == target.values[rows] for rows in (split.validation, split.test)]
        return (weights, state), [100 * part.mean() for part in right]

    _, curves = jax.lax.scan(epoch, (initial, optimiser.init(initial)), length=epochs)
    validation, test = map(np.asarray, curves)
    at_records = test[validation == np.maximum.accumulate(validation)].tolist()
    return {"last epoch": float(test[-1]), "best on validation": at_records[-1], "best on test": max(at_records)}
