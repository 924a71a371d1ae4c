"""Statistics of a matrix of numbers, taken a block of rows at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from graphssl.data.columns import Matrix
from graphssl.errors import InputError
from graphssl.runtime import memmap

Values = Float[np.ndarray, "rows width"]


class ValueCounts(NamedTuple):
    nonzero: int
    missing: Int[np.ndarray, " width"]
    rows_with_missing: int


def count_values(values: Matrix) -> ValueCounts:
    missing = np.zeros(values.shape[1], np.int64)
    if not isinstance(values, np.ndarray):
        return ValueCounts((values != 0).sum(), missing, 0)
    nonzero = rows_with_missing = 0
    for block in memmap.sweep(values):
        nonzero += int(np.count_nonzero(values[block] != 0))
        if (gaps := np.isnan(values[block])).any():
            missing += gaps.sum(axis=0)
            rows_with_missing += int(gaps.any(axis=1).sum())
    return ValueCounts(nonzero, missing, rows_with_missing)


def fit_scaler(name: str, values: Values, centred: bool = True) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Return the centre and scale of each dimension. One that holds only 0 and 1 stays as it is."""
    binary, given = np.ones(values.shape[1], bool), np.full(values.shape[1], len(values))
    for block in memmap.sweep(values):
        missing = np.isnan(values[block])
        binary &= ((values[block] == 0) | (values[block] == 1) | missing).all(axis=0)
        given -= missing.sum(axis=0) if missing.any() else 0
    count = np.maximum(given, 1)
    with np.errstate(over="ignore", invalid="ignore"):
        centre = np.where(binary | (not centred), 0, _total(values, np.copy) / count)
        spread = np.sqrt(_total(values, lambda part: (part - centre) ** 2) / count)
    if not np.isfinite(spread).all():
        raise InputError(f"Feature {name!r} has values too large to scale. Rescale them.")
    # The spread of a constant column is rounding error, which must not be blown up.
    scale = np.where(binary | (spread <= 1e-12 * np.abs(centre)), 1, spread)
    return tuple(centre.tolist()), tuple(scale.tolist())


def _total(values: Values, terms_of: Callable[[Values], Values]) -> Float[np.ndarray, " width"]:
    """Return `np.nansum(terms_of(values), axis=0)`.

    Carrying the total into each block keeps the order of additions.
    """
    total = np.zeros(values.shape[1])
    for block in memmap.sweep(values):
        terms = terms_of(values[block])
        terms[np.isnan(terms)] = 0
        terms[0] += total.astype(terms.dtype)
        total = terms.sum(axis=0)
    return total
