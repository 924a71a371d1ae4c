"""Scores of predictions.

Each takes many weightings of the rows at once, which is what makes a bootstrap over test items quick.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Shaped

from graphssl.config.fields import spelling
from graphssl.errors import InputError, keyword, unknown

Weights: TypeAlias = Float[np.ndarray, "draws rows"]
PerDraw: TypeAlias = Float[np.ndarray, " draws"]
# The truth is class codes, or a column for each label with NaN for a blank. Links have one column, 1 for an edge.
Truth: TypeAlias = Shaped[np.ndarray, "rows ..."]
# Outputs are a score for each class, a probability for each label, or values. For MRR they are a link's score and
# then those of its negatives.
Outputs: TypeAlias = Float[np.ndarray, "rows columns"]

_CLASSIFICATION = ("accuracy", "precision", "recall", "f1", "roc-auc", "average-precision")
METRIC_NAMES = {
    "classes": _CLASSIFICATION,
    "multi-label": (*_CLASSIFICATION, "micro-f1"),
    "regression": ("rmse", "mae"),
    "links": ("roc-auc", "average-precision", "hits@K", "mrr"),
}


@dataclass(frozen=True)
class Metric:
    """A score, averaged over a target's columns or classes. Of two classes, only the `positive` one is scored."""

    name: str
    kind: str
    positive: int | None = None

    @classmethod
    def parse(cls, text: str, kind: str, positive: int | None = None) -> "Metric":
        """Return the metric that a user named, if it can score this `kind` of target."""
        name = general = spelling(text)
        if name.startswith("hits@") and name[5:].isdecimal() and int(name[5:]) > 0:
            general = "hits@K"
        if general in METRIC_NAMES[kind]:
            return cls(name, kind, positive)
        if not any(general in names for names in METRIC_NAMES.values()):
            raise unknown(keyword("metric"), text, [name.replace("K", "20") for name in METRIC_NAMES[kind]])
        retype = " To read the labels as another kind, give `label_type=`." * (kind != "links")
        raise InputError(
            f"`metric='{name}'` cannot score {kind}. Use one of: {', '.join(METRIC_NAMES[kind])}.{retype}"
        )

    @property
    def sign(self) -> int:
        """The sign is 1 if more is better, and -1 for an error."""
        return -1 if self.kind == "regression" else 1

    @property
    def k(self) -> int:
        """The K of Hits@K, or 0 for any other metric."""
        return int(self.name[5:]) if self.name.startswith("hits@") else 0

    def merit(self, score: float) -> float:
        """Return a number that is higher for a better score, and lowest for an undefined one."""
        return -np.inf if np.isnan(score) else self.sign * score

    def __call__(self, truth: Truth, outputs: Outputs) -> float:
        """Return the score, or NaN if it is undefined for every column."""
        return float(self.weighted(truth, outputs, np.ones((1, len(truth))))[0])

    def weighted(self, truth: Truth, outputs: Outputs, weights: Weights) -> PerDraw:
        """Return the score under each weighting of the rows."""
        return mean_defined(self.by_column(truth, outputs, weights))

    def brier(self, truth: Truth, outputs: Outputs) -> float:
        """Return the mean squared error of the probabilities of the true labels, or 0 for regression."""
        if self.kind == "classes":
            return float(np.mean((1 - outputs[np.arange(len(truth)), truth]) ** 2))
        return 0.0 if self.kind == "regression" else float(np.nanmean((outputs[:, : truth.shape[1]] - truth) ** 2))

    def defined(self, truth: Truth, columns: int) -> Bool[np.ndarray, " scored"]:
        """Return which of the columns or classes that it averages have a score on these rows."""
        return ~np.isnan(self.by_column(truth, np.zeros((len(truth), columns)), np.ones((1, len(truth))))[:, 0])

    def by_column(self, truth: Truth, outputs: Outputs, weights: Weights) -> Float[np.ndarray, "scored draws"]:
        """Return the score of each column or class under each weighting, with NaN where it is undefined."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.name == "mrr":
                own, negatives = outputs[:, :1], outputs[:, 1:]
                return _mean(1 / (1 + (negatives > own).sum(axis=1) + (negatives == own).sum(axis=1) / 2), weights)[
                    None
                ]
            decisions = outputs > 0.5
            if self.kind == "classes":
                if self.name == "accuracy":
                    return _mean(outputs.argmax(axis=1) == truth, weights)[None]
                classes = np.arange(outputs.shape[1]) if self.positive is None else np.array([self.positive])
                truth, decisions = 1.0 * (truth[:, None] == classes), outputs.argmax(axis=1)[:, None] == classes
                outputs = outputs[:, classes]
            if self.name == "micro-f1":
                decisions &= ~np.isnan(truth)
                hits, both = (
                    np.sum(decisions & (truth == 1), axis=1),
                    decisions.sum(axis=1) + np.nansum(truth, axis=1),
                )
                return (2 * (weights @ hits) / (weights @ both))[None]
            columns = zip(truth.T, outputs.T, decisions.T, ~np.isnan(truth.T), strict=True)
            return np.array([self._column(a[on], b[on], c[on], weights[:, on]) for a, b, c, on in columns])

    def _column(self, truth: np.ndarray, scores: np.ndarray, decisions: np.ndarray, weights: Weights) -> PerDraw:
        if self.name == "rmse":
            return np.sqrt(_mean((scores - truth) ** 2, weights))
        if self.name == "mae":
            return _mean(np.abs(scores - truth), weights)
        if self.name == "accuracy" or not len(truth):
            return _mean(decisions == truth, weights)
        positives, negatives = weights @ truth, weights @ (1 - truth)
        if self.name in ("precision", "recall", "f1"):
            chosen = weights @ decisions
            out_of = {"precision": chosen, "recall": positives, "f1": (chosen + positives) / 2}[self.name]
            value = np.nan_to_num(weights @ (decisions * truth) / out_of)
        else:
            value = self._ranked(truth, scores, weights) / positives
        return np.where((positives > 0) & (negatives > 0), value, np.nan)

    def _ranked(self, truth: np.ndarray, scores: np.ndarray, weights: Weights) -> PerDraw:
        """Return the sum of what each positive adds to a ranking metric. Rows of equal score form a group."""
        order = np.argsort(-scores)
        starts = np.flatnonzero(np.append(True, scores[order][1:] != scores[order][:-1]))
        weights = weights[:, order]
        positive = np.add.reduceat(weights * truth[order], starts, axis=1)
        negative = np.add.reduceat(weights, starts, axis=1) - positive
        above = np.cumsum(negative, axis=1)  # These negatives score at least as high as the group.
        if self.name == "roc-auc":
            earned = 1 - (above - negative / 2) / above[:, -1:]
        elif self.name == "average-precision":
            found = np.cumsum(positive, axis=1)
            earned = np.nan_to_num(found / (found + above))
        else:
            earned = above < self.k
        return np.sum(positive * earned, axis=1)


def _mean(values: Shaped[np.ndarray, " rows"], weights: Weights) -> PerDraw:
    return weights @ values / weights.sum(axis=1)


def mean_defined(values: Float[np.ndarray, "first ..."]) -> Float[np.ndarray, "..."]:
    """Return the mean along the first axis of what is not NaN."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / np.sum(~np.isnan(values), axis=0)
