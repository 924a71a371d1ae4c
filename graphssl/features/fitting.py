"""Choosing an encoding for each column of a data set, and fitting it."""

import numpy as np
from scipy import sparse

from graphssl.data.columns import (
    Categories,
    Column,
    IdSets,
    Matrix,
    dense,
)
from graphssl.data.readers.attributes import TYPE_NAMES
from graphssl.errors import InputError
from graphssl.features import text
from graphssl.features.identifiers import is_code_name
from graphssl.features.input_features import Bag, FeatureLevel, FittedFeature, Members, Numbers, OneHot, Words
from graphssl.features.scaling import count_values, fit_scaler
from graphssl.runtime import memmap

MAX_EDGE_TYPES = 100_000
# Past this width the rarer categories share a dimension. Edge features are dense, so they get fewer.
MAX_CATEGORIES = {"node": 256, "edge": 64}
_LEAST_ROWS_UNPOOLED = 3
# A matrix this wide and this empty is read as a bag of words.
_BAG_MIN_WIDTH, _BAG_MAX_DENSITY = 32, 0.5
_MOST_MIXED_WIDTH = 1024


def fit_column(name: str, on: FeatureLevel, column: Column, is_type: bool = False) -> FittedFeature:
    """Choose and fit a column's encoding. A column without information gets an encoding of width 0."""
    if isinstance(column, Categories):
        fitted = _fit_categories(name, on, column, is_type or (on == "edge" and name in TYPE_NAMES))
        memmap.release(column.codes)
        return fitted
    return fit_numbers(name, on, column)


def fit_numbers(name: str, on: FeatureLevel, column: Matrix, any_sparse_is_bag: bool = False) -> FittedFeature:
    """Fit a column of numbers. A wide one of mostly zeros is a bag of words, unless it holds a measurement."""
    if isinstance(column, IdSets):
        return Members(name, on, column.shape[1])
    count, width = column.shape
    found = count_values(column)
    if found.missing.sum() == count * width and count:
        return Numbers(name, on, (), ())
    is_sparse = width >= _BAG_MIN_WIDTH and found.nonzero < _BAG_MAX_DENSITY * count * width
    if is_sparse and (any_sparse_is_bag or not _has_measurement(column)):
        return Bag(name, on, width)
    blanks = np.flatnonzero(found.missing)
    if len(blanks) and (found.missing[blanks] == found.rows_with_missing).all():  # A vector is missing as a whole.
        blanks = blanks[:1]
    scaler = fit_scaler(name, dense(column), centred=not sparse.issparse(column))
    return Numbers(name, on, *scaler, tuple(blanks.tolist()))


def _has_measurement(matrix: Matrix) -> bool:
    """Return whether a column, such as an income among flags, would swamp the others in a row of sum 1."""
    if matrix.shape[1] > _MOST_MIXED_WIDTH:
        return False
    sample = np.abs(dense(matrix[:: matrix.shape[0] // 500 + 1]))
    return bool((np.mean(sample > 1, axis=0) > 0.9).any())


def _fit_categories(name: str, on: FeatureLevel, column: Categories, is_type: bool) -> Words | OneHot:
    if not is_type and not is_code_name(name) and text.is_free_text(column):
        words, idf = text.fit_words(column, text.MAX_WORDS[on])
        if words:
            return Words(name, on, len(words), words, idf)
    counts = np.bincount(column.codes + 1, minlength=len(column.names) + 1)[1:]
    kept = np.flatnonzero(counts)
    if is_type and len(kept) > MAX_EDGE_TYPES:
        raise InputError(
            f"Feature {name!r} has {len(kept):,} edge types, and the limit is {MAX_EDGE_TYPES:,}. "
            f"Group them, or leave it out with `ignore={name!r}`."
        )
    if pooled := not is_type and len(kept) > MAX_CATEGORIES[on]:
        commonest = np.argsort(-counts, kind="stable")[: MAX_CATEGORIES[on] - 1]
        kept = np.sort(commonest[counts[commonest] >= _LEAST_ROWS_UNPOOLED])
    return OneHot(name, on, tuple(column.names[code] for code in kept), pooled and len(kept) > 0)
