"""Encodings of the features that a data set brings, on its nodes or its edges."""

from contextlib import suppress
from typing import Annotated, Literal, TypeAlias

import msgspec
import numpy as np
from jaxtyping import Int
from scipy import sparse

from graphssl.data.columns import (
    MISSING_WORDS,
    TRUTH,
    Categories,
    Column,
    IdSets,
    Matrix,
    category_key,
    dense,
    one_hot,
)
from graphssl.data.dataset import Dataset
from graphssl.data.names import listed, matching
from graphssl.data.readers.attributes import TYPE_NAMES
from graphssl.data.wording import counted
from graphssl.errors import InputError
from graphssl.features import text
from graphssl.features.identifiers import is_code_name
from graphssl.features.scaling import fit_scaler, tally
from graphssl.runtime import memmap

MAX_EDGE_TYPES = 100_000
# Past this width the rarer categories share a dimension. Edge features are dense, so they get fewer.
MAX_CATEGORIES = {"node": 256, "edge": 64}
_LEAST_ROWS_UNPOOLED = 3
# A matrix this wide and this empty is read as a bag of words.
_BAG_MIN_WIDTH, _BAG_MAX_DENSITY = 32, 0.5
_MOST_MIXED_WIDTH = 1024

Count = Annotated[int, msgspec.Meta(ge=0)]
Scales = tuple[Annotated[float, msgspec.Meta(gt=0)], ...]
Holder: TypeAlias = Literal["node", "edge"]


class InputFeature(msgspec.Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True):
    name: str
    on: Holder

    def find(self, data: Dataset) -> str | None:
        """Its name in `data`, which may be in another case."""
        columns = data.columns if self.on == "node" else data.edges.columns
        return self.name if self.name in columns else matching(self.name, columns)

    def _column(self, data: Dataset) -> Column:
        columns = data.columns if self.on == "node" else data.edges.columns
        if (name := self.find(data)) is not None:
            return columns[name]
        if self.on == "node" and any(matching(self.name, target.columns) for target in data.targets.values()):
            raise InputError(
                f"The encoder took {self.name!r} as a feature, so it cannot also be the label. "
                f"Pretrain again with `ignore={self.name!r}`."
            )
        raise InputError(
            f"The encoder needs the {'edge ' * (self.on == 'edge')}feature {self.name!r}, and {data.name} has "
            f"{listed(columns)}. Add it, or pretrain on this data."
        )

    def require(self, data: Dataset) -> None:
        self._column(data)

    def matrix(self, data: Dataset, width: int) -> Matrix:
        column = self._column(data)
        if isinstance(column, Categories):
            with suppress(ValueError):  # Such as 08, which a table takes for a code.
                column = np.array([*(float(_as_number(name)) for name in column.names), np.nan])[column.codes, None]
        if isinstance(column, np.ndarray) and column.shape[1] == 1 and np.isnan(column).all():
            return np.full((len(column), width), np.nan)
        if isinstance(column, Categories) or column.shape[1] != width:
            found = "categories" if isinstance(column, Categories) else f"{column.shape[1]:,}"
            raise InputError(
                f"The encoder needs {width:,} numbers per {self.on} in feature {self.name!r}, and {data.name} "
                f"has {found}. Give the features it was trained on, or pretrain on this data."
            )
        return column

    def categories(self, data: Dataset) -> Categories:
        """A few new rows may all look like numbers, or be blank."""
        column = self._column(data)
        if isinstance(column, Categories):
            return column
        if column.shape[1] != 1:
            raise InputError(
                f"The encoder needs categories in feature {self.name!r}, and {data.name} has numbers. "
                "Give them as text, or pretrain on this data."
            )
        return Categories.of(dense(column)[:, 0])


class Numbers(InputFeature, frozen=True, tag="numbers"):
    """`(value - centre) / scale` for each dimension, and 0 for a missing value.

    Then a flag for each dimension in `blanks`, which is 1 where its value is missing.
    """

    centre: tuple[float, ...]
    scale: Scales
    blanks: tuple[Count, ...] = ()

    def __post_init__(self) -> None:
        if len(self.centre) != len(self.scale) or max(self.blanks, default=-1) >= len(self.centre):
            raise ValueError("centre, scale and blanks differ in length")

    @property
    def width(self) -> int:
        return len(self.centre) + len(self.blanks)

    def encode(self, data: Dataset) -> Matrix:
        given = dense(self.matrix(data, len(self.centre)))
        centre, scale = np.array(self.centre), np.array(self.scale)
        encoded = memmap.zeros_anywhere((len(given), self.width))
        for block in memmap.sweep(given, encoded):
            values = (given[block] - centre) / scale
            values[missing := np.isnan(values)] = 0
            encoded[block] = np.hstack([values, missing[:, self.blanks]]) if self.blanks else values
        return encoded

    def __str__(self) -> str:
        count = f"{len(self.centre):,} numbers, " if len(self.centre) > 1 else ""
        how = "0 or 1" if set(self.centre) == {0} and set(self.scale) == {1} else "scaled"
        return f"{self.name} ({count}{how}{', with a flag where missing' * bool(self.blanks)})"


class Bag(InputFeature, frozen=True, tag="bag"):
    """Mostly zeros, like a bag of words: each row is divided by the sum of its absolute values."""

    width: Count

    def encode(self, data: Dataset) -> Matrix:
        given = self.matrix(data, self.width)
        if not isinstance(given, np.ndarray) or not len(given):
            return _rows_of_sum_one(given)
        blocks = [_rows_of_sum_one(given[block]).astype(np.float32) for block in memmap.sweep(given)]
        return sparse.vstack(blocks, format="csr")

    def __str__(self) -> str:
        return f"{self.name} ({self.width:,} sparse numbers, rows scaled to sum 1)"


def _rows_of_sum_one(given: Matrix) -> sparse.csr_array:
    matrix = sparse.csr_array(given, dtype=np.float64)
    matrix.data = np.nan_to_num(matrix.data)
    total = abs(matrix).sum(axis=1)
    return sparse.diags_array(1 / np.where(total > 0, total, 1)) @ matrix


class Members(Bag, frozen=True, tag="members"):
    """Numbered features, in rows of length 1. A number from `width` up was never seen, and is left out."""

    def members(self, data: Dataset) -> Matrix:
        """Return 1 for each number that a row has, also for those that were never seen."""
        column = self._column(data)
        if isinstance(column, np.ndarray) and column.shape[1] != self.width and not (column % 1 != 0).any():
            rows, places = np.nonzero((column >= 0) & (column < self.width))  # Lists that are all as long.
            column = IdSets.of(rows, column[rows, places].astype(np.int64), len(column))
        return column if isinstance(column, IdSets) else self.matrix(data, self.width)

    def encode(self, data: Dataset) -> Matrix:
        matrix = sparse.csr_array(self.members(data), copy=True)
        matrix.resize(matrix.shape[0], self.width)
        return text.unit_rows(matrix)

    def __str__(self) -> str:
        return f"{self.name} (sets of {self.width:,} numbered features)"


class Words(Bag, frozen=True, tag="words"):
    """Free text as TF-IDF, in rows of length 1. A word that is not among `words` is left out."""

    words: tuple[str, ...]
    idf: Scales

    def __post_init__(self) -> None:
        if not self.width == len(set(self.words)) == len(self.words) == len(self.idf):
            raise ValueError("width, words and idf differ in length")

    def encode(self, data: Dataset) -> Matrix:
        return text.tf_idf(self.categories(data), self.words, self.idf)

    def __str__(self) -> str:
        return f"{self.name} (text, TF-IDF of {counted(self.width, 'word')})"


class OneHot(InputFeature, frozen=True, tag="one-hot"):
    """A dimension for each category in `values`. A blank is all zeros.

    So is any other category, unless the rare ones were `pooled`: then all others share a last dimension.
    """

    values: tuple[str, ...]
    pooled: bool = False

    @property
    def width(self) -> int:
        return len(self.values) + self.pooled

    def encode(self, data: Dataset) -> Matrix:
        return one_hot(self.codes(data), self.width)

    def positions(self, data: Dataset) -> Int[np.ndarray, " categories"]:
        """Return the position in `values` of each of the data's categories, or -1."""
        spelled = _spelling if isinstance(self._column(data), Categories) else _as_number
        position = {value: index for index, value in enumerate(self.values)}
        alike = {spelled(value): index for value, index in position.items()}
        names = self.categories(data).names
        return np.array([position.get(name, alike.get(spelled(name), -1)) for name in names], np.int64)

    def codes(self, data: Dataset) -> Int[np.ndarray, " rows"]:
        """Return each row's dimension, or -1."""
        column, known = self.categories(data), self.positions(data)
        # Format 1 took a word such as NULL for a category, and tables now give a blank in its place.
        words = (at for at, value in enumerate(self.values) if value in MISSING_WORDS and value not in column.names)
        known = np.where(known < 0, len(self.values), known) if self.pooled else known
        codes = np.append(known, next(words, -1))[column.codes]
        memmap.release(column.codes)
        return codes

    def __str__(self) -> str:
        rest = ", and one for all rarer ones" * self.pooled
        return f"{self.name} ({counted(len(self.values), 'category', 'categories')}{rest})"


def _spelling(name: str) -> str:
    """pandas writes the code 90210 as 90210.0 in a column that has a blank."""
    return category_key(name.removesuffix(".0") if name.removesuffix(".0").isdecimal() else name)


def _as_number(name: str) -> float | str:
    try:
        return float(TRUTH.get(name.lower(), name))
    except ValueError:
        return name


Fitted: TypeAlias = Numbers | Bag | Members | Words | OneHot


def fit_column(name: str, on: Holder, column: Column, is_type: bool = False) -> Fitted:
    """Choose and fit a column's encoding. One that says nothing has no width."""
    if isinstance(column, Categories):
        fitted = _fit_categories(name, on, column, is_type or (on == "edge" and name in TYPE_NAMES))
        memmap.release(column.codes)
        return fitted
    if isinstance(column, IdSets):
        return Members(name, on, column.shape[1])
    count, width = column.shape
    found = tally(column)
    if found.missing.sum() == count * width and count:
        return Numbers(name, on, (), ())
    if (
        width >= _BAG_MIN_WIDTH
        and found.nonzero < _BAG_MAX_DENSITY * count * width
        and not _has_measurement(column)
    ):
        return Bag(name, on, width)
    blanks = np.flatnonzero(found.missing)
    if len(blanks) and (found.missing[blanks] == found.gapped_rows).all():  # A vector is missing as a whole.
        blanks = blanks[:1]
    scaler = fit_scaler(name, dense(column), centred=not sparse.issparse(column))
    return Numbers(name, on, *scaler, tuple(blanks.tolist()))


def _has_measurement(matrix: Matrix) -> bool:
    """Return whether a column, such as an income among flags, would swamp the others in a row of sum 1."""
    if matrix.shape[1] > _MOST_MIXED_WIDTH:
        return False
    sample = np.abs(dense(matrix[:: matrix.shape[0] // 500 + 1]))
    return bool((np.mean(sample > 1, axis=0) > 0.9).any())


def _fit_categories(name: str, on: Holder, column: Categories, is_type: bool) -> Words | OneHot:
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
