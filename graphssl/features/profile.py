"""What each feature looked like in training, in a few numbers that a checkpoint stores."""

from typing import NamedTuple

import msgspec
import numpy as np
from jaxtyping import Bool, Float

from graphssl.data.columns import Matrix, dense
from graphssl.data.dataset import Dataset
from graphssl.features import text
from graphssl.features.input_features import Bag, Count, FeatureLevel, InputFeature, Members, Numbers, OneHot, Words
from graphssl.runtime import memmap

# The share of a dimension's magnitudes that may lie below `small`, and the share that may lie above `large`.
TAIL = 0.02
_SAMPLED_VALUES, _LEAST_SAMPLED_ROWS = 2**17, 500
_MOST_OTHERS = 256


class FeatureProfile(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    on: FeatureLevel
    rows: Count
    # The share of rows that were blank, and of the others the share that a fresh sample would have unseen.
    blank: float = 0
    unseen: float = 0
    # The categories that training had and the encoder has no dimension for, or `None` if they were many.
    others: tuple[str, ...] | None = ()
    # For each dimension of numbers: its range, and bounds on its usual magnitudes, which are 0 if it was all 0.
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    small: tuple[float, ...] = ()
    large: tuple[float, ...] = ()
    graphs: Count = 1
    # For each dimension of numbers, this is the share of its values that were 0.
    zeros: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if not len(self.low) == len(self.high) == len(self.small) == len(self.large):
            raise ValueError("low, high, small and large differ in length")
        if self.zeros and len(self.zeros) != len(self.low):
            raise ValueError("zeros and low differ in length")


class Weights(Numbers, frozen=True):
    """The edges' weights, which no schema encodes, as a feature with a row for each slot."""

    def matrix(self, data: Dataset, width: int) -> Matrix:
        return data.edges.weights[:, None]


WEIGHTS = Weights("weight", "edge", (0.0,), (1.0,))


class MissingRows(NamedTuple):
    """The rows that have no value, and those whose value the encoder has no dimension for."""

    blank: Bool[np.ndarray, " rows"]
    unseen: Bool[np.ndarray, " rows"]


def find_missing_rows(part: InputFeature, data: Dataset) -> MissingRows:
    if isinstance(part, OneHot | Words):
        column = part.categories(data)
        known = (
            part.positions(data) >= 0
            if isinstance(part, OneHot)
            else text.contains_any_word(column.names, part.words)
        )
        return MissingRows(column.codes < 0, np.append(~known, False)[column.codes])
    if isinstance(part, Members):
        blank = _empty_rows(part.members(data))
        return MissingRows(blank, _empty_rows(part.encode(data)) & ~blank)
    if isinstance(part, Bag):
        blank = _empty_rows(part.matrix(data, part.width))
    else:
        assert isinstance(part, Numbers)
        matrix = part.matrix(data, len(part.centre))
        blank = np.zeros(matrix.shape[0], bool)
        if isinstance(matrix, np.ndarray):
            for block in memmap.sweep(matrix):
                blank[block] = np.isnan(matrix[block]).any(axis=1)
    return MissingRows(blank, np.zeros_like(blank))


def _empty_rows(matrix: Matrix) -> Bool[np.ndarray, " rows"]:
    if not isinstance(matrix, np.ndarray):
        return np.asarray(matrix.count_nonzero(axis=1) == 0)
    empty = np.zeros(matrix.shape[0], bool)
    for block in memmap.sweep(matrix):
        empty[block] = ~(np.abs(matrix[block]) > 0).any(axis=1)
    return empty


def sampled(matrix: Matrix) -> Float[np.ndarray, "sample width"]:
    """Return all rows of a small matrix, and a fixed random choice of a large one's."""
    count, most = matrix.shape[0], max(_SAMPLED_VALUES // matrix.shape[1], _LEAST_SAMPLED_ROWS)
    rows = np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))
    return (memmap.take(matrix, rows) if isinstance(matrix, np.ndarray) else dense(matrix[rows])).astype(float)


def fit_profile(part: InputFeature, data: Dataset) -> FeatureProfile:
    blank, unseen = find_missing_rows(part, data)
    filled = max(int(np.sum(~blank)), 1)
    profile = FeatureProfile(
        part.name, part.on, len(blank), float(blank.mean()), int(unseen.sum()) / filled, graphs=data.num_graphs
    )
    if isinstance(part, Numbers):
        return msgspec.structs.replace(profile, **_bounds(part.matrix(data, len(part.centre))))
    if not isinstance(part, OneHot):
        return msgspec.structs.replace(profile, others=None if unseen.any() else ())
    column, known = part.categories(data), part.positions(data) >= 0
    counts = np.bincount(column.codes[~blank], minlength=len(known))
    memmap.release(column.codes)
    others = np.flatnonzero(~known & (counts > 0))
    return msgspec.structs.replace(
        profile,
        # Good and Turing's estimate: new categories are as common as those that occurred once.
        unseen=profile.unseen + int(np.sum(known & (counts == 1))) / filled,
        others=tuple(column.names[code] for code in others) if len(others) <= _MOST_OTHERS else None,
    )


def _bounds(matrix: Matrix) -> dict[str, tuple[float, ...]]:
    low = high = np.full(matrix.shape[1], np.nan)
    values = dense(matrix)
    for block in memmap.sweep(values):
        low, high = np.fmin(low, np.fmin.reduce(values[block])), np.fmax(high, np.fmax.reduce(values[block]))
    magnitudes = np.abs(sampled(values))
    zeros = np.sum(magnitudes == 0, axis=0) / np.maximum(np.sum(magnitudes >= 0, axis=0), 1)
    magnitudes = np.sort(np.where(magnitudes > 0, magnitudes, np.nan), axis=0)
    last = np.maximum(np.sum(magnitudes > 0, axis=0) - 1, 0)
    least, median, most = (
        magnitudes[place.astype(int), np.arange(len(low))]
        for place in (np.floor(TAIL * last), last // 2, np.ceil((1 - TAIL) * last))
    )
    with np.errstate(over="ignore"):
        bounds = {"small": np.minimum(least, median / 10), "large": np.maximum(most, median * 10)}
    found = {"low": low, "high": high, **bounds, "zeros": zeros}
    return {name: tuple(np.nan_to_num(each).tolist()) for name, each in found.items()}
