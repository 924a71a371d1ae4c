"""Scores of a classifier's decisions."""

import numpy as np
from jaxtyping import Float, Int
from sklearn.metrics import roc_auc_score

from graphssl.errors import InputError


def accuracy(labels: Int[np.ndarray, " rows"], scores: Float[np.ndarray, "rows classes"]) -> float:
    return float(np.mean(scores.argmax(axis=1) == labels))


def roc_auc(labels: Int[np.ndarray, " rows"], scores: Float[np.ndarray, "rows classes"]) -> float:
    """Each class against the rest, averaged over the classes in `labels`. Ties count half."""
    present = np.unique(labels)
    if len(present) < 2:
        raise InputError(
            "ROC-AUC is undefined: a validation or test part holds only one class. "
            "Use larger parts, fewer folds, or --metric accuracy."
        )
    return float(np.mean([roc_auc_score(labels == code, scores[:, code]) for code in present]))


METRICS = {"accuracy": accuracy, "roc-auc": roc_auc}
