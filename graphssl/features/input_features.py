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
from graphssl.data.wording import counted
from graphssl.errors import InputError
from graphssl.features import text
from graphssl.runtime import memmap

Count = Annotated[int, msgspec.Meta(ge=0)]
Scales = tuple[Annotated[float, msgspec.Meta(gt=0)], ...]
FeatureLevel: TypeAlias = Literal["node", "edge"]


class InputFeature(msgspec.Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True):
    """The base of the encodings of one named column, on the nodes or on the edges.

    Checkpoints store each by its tag.
    """

    name: str
    on: FeatureLevel

    def find(self, data: Dataset) -> str | None:
        """Return this feature's name in `data`, which may be in another letter case, or `None`."""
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
            with suppress(ValueError):  # A table takes a number such as 08 for a code.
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
        """Return the column as categories. A few new rows may have been read as numbers, or all be blank."""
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
    """Standardised numbers: `(value - centre) / scale` for each dimension, and 0 for a missing value.

    They are followed by a flag for each dimension in `blanks`, which is 1 where its value is missing.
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
    """A matrix of mostly zeros, like a bag of words. Each row is divided by the sum of its absolute values."""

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
            rows, places = np.nonzero((column >= 0) & (column < self.width))  # The lists were of one length.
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
    """A one-hot encoding, with a dimension for each category in `values`.

    A blank is all zeros, and so is any other category. If the rare categories were `pooled`, all others share a
    last dimension instead.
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
    """Return a category's key. pandas writes the code 90210 as 90210.0 in a column that has a blank."""
    return category_key(name.removesuffix(".0") if name.removesuffix(".0").isdecimal() else name)


def _as_number(name: str) -> float | str:
    try:
        return float(TRUTH.get(name.lower(), name))
    except ValueError:
        return name


FittedFeature: TypeAlias = Numbers | Bag | Members | Words | OneHot
