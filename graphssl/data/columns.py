"""The kinds of value that a node, an edge or a graph can hold."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from graphssl.runtime import memmap

Matrix: TypeAlias = Float[np.ndarray, "rows columns"] | sparse.csr_array
TRUTH = {"true": 1, "yes": 1, "t": 1, "y": 1, "false": 0, "no": 0, "f": 0, "n": 0}
# How databases, spreadsheets and data frames write a missing value. `NA` may also be Namibia or North America.
MISSING_WORDS = frozenset(
    {
        r"\N",
        "NULL",
        "null",
        "(null)",
        "(NULL)",
        "[NULL]",
        "[null]",
        "<null>",
        "NaN",
        "nan",
        "<NA>",
        "#N/A",
        "N/A",
        "n/a",
    }
)


@dataclass(frozen=True, eq=False)
class Categories:
    """A categorical column. Row `i` has the category `names[codes[i]]`, or none where its code is -1."""

    codes: Int[np.ndarray, " rows"]
    names: tuple[str, ...]

    @classmethod
    def of(cls, values: Sequence[Any] | np.ndarray) -> "Categories":
        """Encode numbers or text. `None`, NaN and empty text are blanks, and 1, 1.0 and "1" are one category."""
        if isinstance(values, np.ndarray) and values.dtype.kind in "iu":
            distinct, codes = np.unique(values, return_inverse=True)
            return cls(codes, tuple(map(str, distinct)))
        if isinstance(values, np.ndarray) and values.dtype.kind == "f":
            distinct, codes = np.unique(values, return_inverse=True)
            few = cls.of(list(distinct))
            return cls(few.codes[codes], few.names)
        texts = [_class_name(value) for value in values]
        names = tuple(sorted(set(texts) - {""}))
        code = {name: index for index, name in enumerate(names)}
        return cls(np.array([code.get(text, -1) for text in texts], np.int64), names)


def _class_name(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value) if float(value).is_integer() else value)
    return "" if value is None else str(value)


def category_key(name: str) -> str:
    """Return a key that the spellings of one category share. Case counts in a short code: `Co` is not `CO`."""
    name = unicodedata.normalize("NFKC", name)
    return name.casefold().removesuffix(".") if len(name) > 2 or name.lower() == "no" else name


class IdSets(sparse.csr_array):
    """A matrix with a 1 for each numbered feature that a row has. Its width may differ between data sets."""

    @classmethod
    def of(cls, rows: Int[np.ndarray, " entries"], ids: Int[np.ndarray, " entries"], count: int) -> "IdSets":
        sets = cls((np.ones(len(ids)), (rows, ids)), (count, int(ids.max(initial=0)) + 1))
        sets.data[:] = 1
        return sets


# A dense matrix has NaN where a number is missing.
Column: TypeAlias = Matrix | Categories


def dense(matrix: Matrix) -> Float[np.ndarray, "rows columns"]:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def take_rows(column: Column, rows: Int[np.ndarray, " rows"]) -> Column:
    if isinstance(column, Categories):
        return Categories(memmap.take(column.codes, rows), column.names)
    return memmap.take(column, rows) if isinstance(column, np.ndarray) else column[rows]


def as_float64(values: Any) -> Float[np.ndarray, "..."]:
    """Return a float64 copy of the values, which is memory-mapped if it is large."""
    is_numbers = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
    if not is_numbers or 8 * values.size <= memmap.MOST_BYTES_IN_MEMORY:
        return np.array(values, np.float64)
    copy = memmap.zeros_anywhere(values.shape, np.float64)
    for block in memmap.sweep(copy, values):
        copy[block] = values[block]
    return copy


def first_infinite(matrix: Float[np.ndarray, "rows columns"]) -> tuple[int, int] | None:
    """Return the row and column of the first infinite value, or `None` if there is none."""
    for block in memmap.sweep(matrix):
        if (infinite := np.isinf(matrix[block])).any():
            row, column = np.argwhere(infinite)[0]
            return block.start + row, column
    return None


def one_hot(codes: Int[np.ndarray, " rows"], width: int) -> sparse.csr_array:
    """Return a one-hot row for each code. A code of -1 gives a row of zeros."""
    starts = np.zeros(len(codes) + 1, np.int32)
    np.cumsum(is_given := codes >= 0, out=starts[1:])
    return sparse.csr_array(
        (np.ones(starts[-1], np.float32), codes[is_given].astype(np.int32), starts), (len(codes), width)
    )
