"""A statistical test of whether one column of values gives a label away.

It does if it determines the label, up to a few stray rows, on more rows than chance explains. A measurement that
merely separates the classes well does not.
"""

import numpy as np
from jaxtyping import Float, Int
from scipy.special import gammaln

from graphssl.data.targets import Target

CHANCE, _CHANCE_OF_EQUAL = 1e-4, 5e-3
STRAY_SHARE = 0.002
# A copy may be blank in this share of the labelled rows.
_MOST_BLANK = 0.9

Values = Float[np.ndarray, " rows"]


def is_copy(values: Values, label: Values, target: Target, is_number: bool, trials: int = 1) -> bool:
    """Return whether `values` copy `label`, with NaN for a blank in either, as one of `trials` columns tested."""
    labelled = ~np.isnan(label)
    # A column that is filled in for one class alone, such as the date of leaving or the amount refunded, tells
    # that class by its blanks or its zeros.
    if target.kind != "regression":
        classes, own = np.unique(label[labelled], return_inverse=True)[1], values[labelled]
        for empty in (np.isnan(own), np.isnan(own) | (is_number & (own == 0))):
            is_mixed = empty.any() and not empty.all() and classes.max() == 1
            if is_mixed and _log_chance_of_pure(1 * empty, classes) < np.log(CHANCE / trials):
                return True
    given = labelled & ~np.isnan(values)
    if given.sum() < max((1 - _MOST_BLANK) * labelled.sum(), 4):
        return False
    values, label, bar = values[given], label[given], np.log(CHANCE / trials)
    groups, classes = (np.unique(each, return_inverse=True)[1] for each in (values, label))
    if groups.max() == 0 or classes.max() == 0:
        return False
    if is_number and np.array_equal(values, as_written(label, target)):
        return bool(-log_orders(np.bincount(classes)) < np.log(_CHANCE_OF_EQUAL / trials))
    if is_number and target.kind == "regression" and _is_monotone(values, label):
        return bool(np.log(2) - log_orders(np.bincount(min(groups, classes, key=np.max))) < bar)
    # Whole numbers may be codes of finer classes. Measurements that recur by chance are too many for that.
    if is_number and groups.max() > classes.max() and ((values % 1).any() or _is_ordered(values, classes)):
        return False
    return _log_chance_of_pure(groups, classes) < bar


def as_written(label: Values, target: Target) -> Values:
    """Return the numbers that classes are named by, if they are, and any other label as it is."""
    if target.kind == "classes" and all(name.removeprefix("-").isdecimal() for name in target.names):
        return np.array(target.names, float)[label.astype(int)]
    return label


def _is_ordered(values: Values, classes: Int[np.ndarray, " rows"]) -> bool:
    """Return whether many different numbers fall into classes by thresholds, as an honest measurement may."""
    turns = np.count_nonzero(np.diff(classes[np.argsort(values, kind="stable")]))
    return bool(turns <= classes.max() and len(np.unique(values)) > 2 * (classes.max() + 1))


def _is_monotone(values: Values, label: Values) -> bool:
    """Return whether the label rises or falls with the values. Either may be rounded, but not to a few steps."""
    if len(np.unique(values)) < min(len(np.unique(label)), 10):
        return False
    steps = (np.diff(label[np.lexsort((sign * label, values))]) * sign for sign in (1, -1))
    return any(np.sum(each < 0) <= STRAY_SHARE * len(label) for each in steps)


def log_orders(counts: Int[np.ndarray, " groups"]) -> float:
    """Return the log of the number of ways to order rows that fall into groups of these sizes."""
    return float(gammaln(counts.sum() + 1) - gammaln(counts + 1).sum())


def _log_chance_of_pure(groups: Int[np.ndarray, " rows"], classes: Int[np.ndarray, " rows"]) -> float:
    """Return the log of the chance that shuffled classes agree within each group, or 0 if these do not agree."""
    width = classes.max() + 1
    pairs, counts = np.unique(groups * width + classes, return_counts=True)
    sizes, largest = np.bincount(groups), np.zeros(groups.max() + 1, int)
    np.maximum.at(largest, pairs // width, counts)
    shares = np.bincount(classes) / len(classes)
    # Strays count against the rows that guessing the commonest class gets wrong, since a label may be rare.
    strays, repeats = (sizes - largest).sum(), (sizes - 1).sum()
    if strays > 10 * STRAY_SHARE * repeats * (1 - shares.max()) or 2 * repeats < len(groups):
        return 0
    distinct, times = np.unique(sizes, return_counts=True)
    with np.errstate(divide="ignore"):
        chances = np.log((shares[None] ** distinct[:, None]).sum(axis=1))
    # Both are upper bounds. The second counts the ways to give each group a class, and is lower for a rare one.
    counted = len(sizes) * np.log(width) - log_orders(np.bincount(classes))
    return float(min(times @ chances, counted) + strays * np.log(len(groups)))
