"""The kinds of value that a node, an edge or a graph can hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

Matrix: TypeAlias = Float[np.ndarray, "rows columns"] | sparse.csr_array


@dataclass(frozen=True, eq=False)
class Categories:
    """One class per row: `names[codes[i]]`, or none where the code is -1."""

    codes: Int[np.ndarray, " rows"]
    names: tuple[str, ...]

    @classmethod
    def of(cls, values: Sequence[Any] | np.ndarray) -> "Categories":
        """From numbers or text. `None`, NaN and empty text are blanks; 1, 1.0 and "1" are one class."""
        if isinstance(values, np.ndarray) and values.dtype.kind in "iu":
            distinct, codes = np.unique(values, return_inverse=True)
            return cls(codes, tuple(map(str, distinct)))
        texts = [_class_name(value) for value in values]
        names = tuple(sorted(set(texts) - {""}))
        code = {name: index for index, name in enumerate(names)}
        return cls(np.array([code.get(text, -1) for text in texts], np.int64), names)


def _class_name(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value) if float(value).is_integer() else value)
    return "" if value is None else str(value)


Column: TypeAlias = Matrix | Categories


def dense(matrix: Matrix) -> Float[np.ndarray, "rows columns"]:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def take_rows(column: Column, rows: Int[np.ndarray, " rows"]) -> Column:
    return Categories(column.codes[rows], column.names) if isinstance(column, Categories) else column[rows]


def one_hot(codes: Int[np.ndarray, " rows"], width: int) -> sparse.csr_array:
    """A code of -1 gives a row of zeros."""
    rows = np.flatnonzero(codes >= 0)
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, codes[rows])), (len(codes), width))
