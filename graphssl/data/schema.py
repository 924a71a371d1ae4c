"""The feature schema: how a data set's columns become the encoder's input, fitted once and then stored."""

from typing import Annotated, Literal

import msgspec
import numpy as np
from jaxtyping import Int
from scipy import sparse

from graphssl.data.dataset import Categories, Column, Dataset, Matrix
from graphssl.errors import InputError

MAX_DEGREE = 127
# A matrix this wide and this empty is read as a bag of words.
_BAG_MIN_WIDTH, _BAG_MAX_DENSITY = 32, 0.5
# Past either bound a dense product is as fast as a sparse one.
_DENSE_UP_TO_WIDTH, _DENSE_FROM_DENSITY = 64, 1 / 16

Count = Annotated[int, msgspec.Meta(ge=0)]


class _Feature(msgspec.Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True):
    name: str

    def _column(self, data: Dataset) -> Column:
        if self.name in data.columns:
            return data.columns[self.name]
        if any(target.name == self.name for target in data.targets.values()):
            raise InputError(
                f"The encoder took {self.name!r} as a feature, so it cannot also be the label. "
                f"Pretrain again with --ignore {self.name}."
            )
        raise InputError(
            f"The encoder needs the feature {self.name!r}, and {data.name} has "
            f"{', '.join(map(repr, data.columns)) or 'none'}. Add it, or pretrain on this data."
        )

    def _matrix(self, data: Dataset, width: int) -> Matrix:
        column = self._column(data)
        if isinstance(column, Categories) or column.shape[1] != width:
            found = "categories" if isinstance(column, Categories) else f"{column.shape[1]:,}"
            raise InputError(
                f"The encoder needs {width:,} numbers per node in feature {self.name!r}, and {data.name} has "
                f"{found}. Give the features it was trained on, or pretrain on this data."
            )
        return column


class Numbers(_Feature, frozen=True, tag="numbers"):
    """`(value - centre) / scale` for each dimension."""

    centre: tuple[float, ...]
    scale: tuple[Annotated[float, msgspec.Meta(gt=0)], ...]

    def __post_init__(self) -> None:
        if len(self.centre) != len(self.scale):
            raise ValueError("centre and scale differ in length")

    @property
    def width(self) -> int:
        return len(self.centre)

    def encode(self, data: Dataset) -> Matrix:
        matrix = self._matrix(data, self.width)
        dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        return (dense - np.array(self.centre)) / np.array(self.scale)

    def __str__(self) -> str:
        return f"{self.name} ({f'{self.width:,} numbers, ' if self.width > 1 else ''}scaled)"


class Bag(_Feature, frozen=True, tag="bag"):
    """Mostly zeros, like a bag of words: each row is divided by the sum of its absolute values."""

    width: Count

    def encode(self, data: Dataset) -> Matrix:
        matrix = sparse.csr_array(self._matrix(data, self.width), dtype=np.float64)
        total = abs(matrix).sum(axis=1)
        return sparse.diags_array(1 / np.where(total > 0, total, 1)) @ matrix

    def __str__(self) -> str:
        return f"{self.name} ({self.width:,} sparse numbers, rows scaled to sum 1)"


class OneHot(_Feature, frozen=True, tag="one-hot"):
    """A dimension for each category in `values`. A blank or unseen category is all zeros."""

    values: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.values)

    def encode(self, data: Dataset) -> Matrix:
        column = self._column(data)
        if not isinstance(column, Categories):
            raise InputError(
                f"The encoder needs categories in feature {self.name!r}, and {data.name} has numbers. "
                "Give them as text, or pretrain on this data."
            )
        position = {value: index for index, value in enumerate(self.values)}
        known = np.array([*(position.get(name, -1) for name in column.names), -1])
        return _one_hot(known[column.codes], self.width)

    def __str__(self) -> str:
        return f"{self.name} ({self.width:,} categories)"


class Degrees(_Feature, frozen=True, tag="degrees"):
    """The one-hot number of neighbours. Degrees from `cap` up share the last dimension."""

    cap: Count

    @property
    def width(self) -> int:
        return self.cap + 1

    def encode(self, data: Dataset) -> Matrix:
        return _one_hot(np.minimum(data.degrees, self.cap), self.width)

    def __str__(self) -> str:
        return f"none given, so one-hot degrees up to {self.cap}"


def _one_hot(codes: Int[np.ndarray, " rows"], width: int) -> sparse.csr_array:
    rows = np.flatnonzero(codes >= 0)
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, codes[rows])), (len(codes), width))


class Schema(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The encoder's inputs, in order, and the rows that their scalers and vocabularies were fitted on."""

    features: Annotated[tuple[Numbers | Bag | OneHot | Degrees, ...], msgspec.Meta(min_length=1)]
    fitted_on: Literal["all", "train"]

    @property
    def width(self) -> int:
        return sum(feature.width for feature in self.features)

    @property
    def columns(self) -> list[str]:
        """The columns of a data set that it reads."""
        return [feature.name for feature in self.features if not isinstance(feature, Degrees)]

    def encode(self, data: Dataset) -> Matrix:
        """The float32 input of every node: sparse where that is the faster form, else dense."""
        with np.errstate(over="ignore"):
            parts = [feature.encode(data).astype(np.float32) for feature in self.features]
        for feature, part in zip(self.features, parts, strict=True):
            if not np.isfinite(part if isinstance(part, np.ndarray) else part.data).all():
                raise InputError(f"Feature {feature.name!r} has values too large for float32. Rescale them.")
        density = sum(part.size for part in parts) / (data.num_nodes * self.width)
        if self.width <= _DENSE_UP_TO_WIDTH or density >= _DENSE_FROM_DENSITY:
            return np.hstack([part if isinstance(part, np.ndarray) else part.toarray() for part in parts])
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")

    def __str__(self) -> str:
        return ", ".join(map(str, self.features))


def fit_schema(data: Dataset, train_nodes: Int[np.ndarray, " train"] | None = None) -> Schema:
    """Fit on `train_nodes`, or on all nodes. Data without features gets one-hot degrees."""
    rows = slice(None) if train_nodes is None else train_nodes
    fitted = [_fit(name, column, rows) for name, column in data.columns.items()]
    features = tuple(feature for feature in fitted if feature.width)
    degrees = Degrees("degree", min(int(data.degrees[rows].max()), MAX_DEGREE))
    return Schema(features or (degrees,), "all" if train_nodes is None else "train")


def _fit(name: str, column: Column, rows: slice | Int[np.ndarray, " train"]) -> Numbers | Bag | OneHot:
    if isinstance(column, Categories):
        return OneHot(name, tuple(column.names[code] for code in np.unique(column.codes[rows]) if code >= 0))
    values = column[rows]
    count, width = values.shape
    if width >= _BAG_MIN_WIDTH and (values != 0).sum() < _BAG_MAX_DENSITY * count * width:
        return Bag(name, width)
    dense = values if isinstance(values, np.ndarray) else values.toarray()
    binary = ((dense == 0) | (dense == 1)).all(axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        centre = np.where(binary | sparse.issparse(column), 0, dense.mean(axis=0))
        spread = np.sqrt(((dense - centre) ** 2).mean(axis=0))
    if not np.isfinite(spread).all():
        raise InputError(f"Feature {name!r} has values too large to scale. Rescale them.")
    # The spread of a constant column is rounding error, which must not be blown up.
    scale = np.where(binary | (spread <= 1e-12 * np.abs(centre)), 1, spread)
    return Numbers(name, tuple(centre.tolist()), tuple(scale.tolist()))
