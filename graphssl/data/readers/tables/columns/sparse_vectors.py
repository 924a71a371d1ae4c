"""Vectors in a compact form: strings of bits, and the sparse vectors of Spark and LIBSVM."""

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Float, Shaped
from pyarrow import compute as pc

from graphssl.data.readers.tables.columns.numbers import BLANK
from graphssl.data.readers.tables.table import Table, as_numpy, matches
from graphssl.errors import InputError, keyword

_SPARK = r"\(\d{1,9}, ?\[[\d, ]*\], ?\[[-+\d.e, ]*\]\)"
_LIBSVM, _TIMES = r"\d{1,9}:[-+\d.e]+( \d{1,9}:[-+\d.e]+)*", r"[^ ]*|\d\d?:\d\d( \d\d?:\d\d)*"
_SAMPLE = 200
_MAX_DENSE_VALUES = 2**27


def _filled_like(table: Table, name: str, pattern: str) -> pa.Array | None:
    """Return a column with null for each blank if all its other cells match `pattern`, and otherwise `None`."""
    if not matches(table.head(name, _SAMPLE), pattern).any():
        return None
    blank = matches(texts := table.text(name), BLANK)
    return pc.if_else(blank, None, texts) if (blank | matches(texts, pattern)).all() else None


def bit_strings(table: Table, name: str) -> pa.Array | None:
    """Return fingerprints such as `0010110100100001` as lists of their bits."""
    if (texts := _filled_like(table, name, "[01]{16,}")) is None:
        return None
    filled = texts.drop_null()
    if len(lengths := pc.binary_length(filled).unique()) > 1:
        return None
    bits = np.frombuffer("".join(filled.to_pylist()).encode(), np.uint8) - ord("0")
    return _as_lists(bits.reshape(-1, lengths[0].as_py()), as_numpy(texts.is_valid()))


def sparse_vectors(table: Table, name: str) -> pa.Array | None:
    """Return Spark's `(5,[0,3],[1.5,2.0])` and LIBSVM's `1:1.5 4:2` as lists of all their numbers."""
    if (texts := _filled_like(table, name, _SPARK)) is not None:
        parts = pc.extract_regex(texts.drop_null(), r"\((?P<size>\d+), ?\[(?P<places>.*)\], ?\[(?P<values>.*)\]\)")
        width, places, numbers = pc.max(parts.field(0).cast(pa.int64())).as_py(), parts.field(1), parts.field(2)
    elif (texts := _filled_like(table, name, _LIBSVM)) is not None and not matches(table.text(name), _TIMES).all():
        places, numbers = (pc.replace_substring_regex(texts.drop_null(), cut, "") for cut in (r":\S+", r"\d+:"))
        width = None
    else:
        return None
    places, numbers = (
        pc.split_pattern_regex(pc.if_else(matches(part, ""), None, part), "[, ]+") for part in (places, numbers)
    )
    try:
        matrix = _scattered(places.cast(pa.list_(pa.int64())), numbers.cast(pa.list_(pa.float64())), width)
    except ValueError as error:
        raise InputError(
            f"{table.where}: cannot read the sparse vectors in {name!r} ({error}). Give them as a SciPy matrix in "
            f"`features=`, or leave them out with {keyword('ignore', name)}."
        ) from None
    return _as_lists(matrix, as_numpy(texts.is_valid()))


def spark_vectors(column: pa.StructArray) -> pa.Array:
    """Return the records in which Spark saves vectors to Parquet as lists, or as they are if they are malformed."""
    filled = column.drop_null()
    is_dense, numbers = as_numpy(filled.field("type")) == 1, filled.field("values")
    try:
        if is_dense.all():
            return column.flatten()[3]
        width = pc.max(filled.field("size")).as_py()
        sparse = _scattered(filled.field("indices").filter(~is_dense), numbers.filter(~is_dense), width)
        matrix = np.empty((len(filled), width))
        matrix[~is_dense], matrix[is_dense] = (
            sparse,
            as_numpy(numbers.filter(is_dense).flatten()).reshape(-1, width),
        )
    except (ValueError, TypeError, pa.ArrowException):
        return column
    return _as_lists(matrix, as_numpy(column.is_valid()))


def _scattered(places: pa.Array, numbers: pa.Array, width: int | None) -> Float[np.ndarray, "rows width"]:
    """Return the matrix whose rows have these lists of `numbers` at these lists of `places`."""
    rows, columns = as_numpy(pc.list_parent_indices(places)), as_numpy(places.flatten())
    width = int(columns.max(initial=0)) + 1 if width is None else width
    if len(places) * width > _MAX_DENSE_VALUES:
        raise ValueError(f"they span over {_MAX_DENSE_VALUES:,} values")
    if not pc.list_value_length(places).equals(pc.list_value_length(numbers)) or (columns >= width).any():
        raise ValueError("their positions and values do not fit")
    matrix = np.zeros((len(places), width))
    matrix[rows, columns] = as_numpy(numbers.flatten())
    return matrix


def _as_lists(matrix: Shaped[np.ndarray, "filled width"], is_filled: Bool[np.ndarray, " rows"]) -> pa.Array:
    offsets = np.append(0, np.cumsum(is_filled)) * matrix.shape[1]
    return pa.LargeListArray.from_arrays(offsets, matrix.ravel().astype(np.float64), mask=pa.array(~is_filled))
