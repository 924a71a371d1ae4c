"""Encodings of the features that a data set brings, on its nodes or its edges."""

from typing import Annotated, Literal, TypeAlias

import msgspec
import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from graphssl.data.columns import Categories, Column, Matrix, dense, one_hot
from graphssl.data.dataset import Dataset
from graphssl.errors import InputError

# A matrix this wide and this empty is read as a bag of words.
_BAG_MIN_WIDTH, _BAG_MAX_DENSITY = 32, 0.5

Count = Annotated[int, msgspec.Meta(ge=0)]
Scales = tuple[Annotated[float, msgspec.Meta(gt=0)], ...]
Holder: TypeAlias = Literal["node", "edge"]
Rows: TypeAlias = slice | Int[np.ndarray, " train"]


class Given(msgspec.Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True):
    name: str
    on: Holder

    def _column(self, data: Dataset) -> Column:
        columns = data.columns if self.on == "node" else data.edges.columns
        if self.name in columns:
            return columns[self.name]
        if self.on == "node" and any(self.name in target.columns for target in data.targets.values()):
            raise InputError(
                f"The encoder took {self.name!r} as a feature, so it cannot also be the label. "
                f"Pretrain again with --ignore {self.name}."
            )
        raise InputError(
            f"The encoder needs the {'edge ' * (self.on == 'edge')}feature {self.name!r}, and {data.name} has "
            f"{', '.join(map(repr, columns)) or 'none'}. Add it, or pretrain on this data."
        )

    def require(self, data: Dataset) -> None:
        self._column(data)

    def _matrix(self, data: Dataset, width: int) -> Matrix:
        column = self._column(data)
        if isinstance(column, Categories) or column.shape[1] != width:
            found = "categories" if isinstance(column, Categories) else f"{column.shape[1]:,}"
            raise InputError(
                f"The encoder needs {width:,} numbers per {self.on} in feature {self.name!r}, and {data.name} "
                f"has {found}. Give the features it was trained on, or pretrain on this data."
            )
        return column


class Numbers(Given, frozen=True, tag="numbers"):
    """`(value - centre) / scale` for each dimension."""

    centre: tuple[float, ...]
    scale: Scales

    def __post_init__(self) -> None:
        if len(self.centre) != len(self.scale):
            raise ValueError("centre and scale differ in length")

    @property
    def width(self) -> int:
        return len(self.centre)

    def encode(self, data: Dataset) -> Matrix:
        return (dense(self._matrix(data, self.width)) - np.array(self.centre)) / np.array(self.scale)

    def __str__(self) -> str:
        return f"{self.name} ({f'{self.width:,} numbers, ' if self.width > 1 else ''}scaled)"


class Bag(Given, frozen=True, tag="bag"):
    """Mostly zeros, like a bag of words: each row is divided by the sum of its absolute values."""

    width: Count

    def encode(self, data: Dataset) -> Matrix:
        matrix = sparse.csr_array(self._matrix(data, self.width), dtype=np.float64)
        total = abs(matrix).sum(axis=1)
        return sparse.diags_array(1 / np.where(total > 0, total, 1)) @ matrix

    def __str__(self) -> str:
        return f"{self.name} ({self.width:,} sparse numbers, rows scaled to sum 1)"


class OneHot(Given, frozen=True, tag="one-hot"):
    """A dimension for each category in `values`. A blank or unseen category is all zeros."""

    values: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.values)

    def encode(self, data: Dataset) -> Matrix:
        return one_hot(self.codes(data), self.width)

    def codes(self, data: Dataset) -> Int[np.ndarray, " rows"]:
        """Each row's position in `values`, or -1."""
        column = self._column(data)
        if not isinstance(column, Categories):
            raise InputError(
                f"The encoder needs categories in feature {self.name!r}, and {data.name} has numbers. "
                "Give them as text, or pretrain on this data."
            )
        position = {value: index for index, value in enumerate(self.values)}
        known = np.array([*(position.get(name, -1) for name in column.names), -1])
        return known[column.codes]

    def __str__(self) -> str:
        return f"{self.name} ({self.width:,} categories)"


def fit_column(name: str, on: Holder, column: Column, rows: Rows) -> Numbers | Bag | OneHot:
    if isinstance(column, Categories):
        return OneHot(name, on, tuple(column.names[code] for code in np.unique(column.codes[rows]) if code >= 0))
    values = column[rows]
    count, width = values.shape
    if width >= _BAG_MIN_WIDTH and (values != 0).sum() < _BAG_MAX_DENSITY * count * width:
        return Bag(name, on, width)
    return Numbers(name, on, *fit_scaler(name, dense(values), centred=not sparse.issparse(column)))


def fit_scaler(
    name: str, values: Float[np.ndarray, "rows width"], centred: bool = True
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The centre and scale of each dimension. One that holds only 0 and 1 stays as it is."""
    binary = ((values == 0) | (values == 1)).all(axis=0)
    count = max(len(values), 1)
    with np.errstate(over="ignore", invalid="ignore"):
        centre = np.where(binary | (not centred), 0, values.sum(axis=0) / count)
        spread = np.sqrt(((values - centre) ** 2).sum(axis=0) / count)
    if not np.isfinite(spread).all():
        raise InputError(f"Feature {name!r} has values too large to scale. Rescale them.")
    # The spread of a constant column is rounding error, which must not be blown up.
    scale = np.where(binary | (spread <= 1e-12 * np.abs(centre)), 1, spread)
    return tuple(centre.tolist()), tuple(scale.tolist())
