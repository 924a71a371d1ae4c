"""Columns written as a CSV file in which users' text stays text when a spreadsheet opens it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from graphssl.runtime import files, memmap

if TYPE_CHECKING:
    import pyarrow as pa

NamedColumns: TypeAlias = Mapping[str, np.ndarray | Sequence[Any]]

# Text that already has the apostrophe gets one more, so that two ids never become the same. A sign by itself,
# such as the class "+", is no formula. The escapes are the full-width forms of the four signs.
_FORMULA = r"(?s)^'*[\s\p{Z}]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]."
_NUMBER = r"^[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
_CELLS_PER_BATCH, _MOST_ROWS_PER_BATCH = 2**24, 2**20


def write_csv(path: Path, columns: NamedColumns) -> int:
    """Write a new UTF-8 file, and count the cells, names included, that got an apostrophe to keep them text.

    A float has the fewest digits that read back as the same value of its type, and NaN is an empty cell.
    """
    import pyarrow as pa
    from pyarrow import csv

    guarded = 0
    with files.creating(path) as stream:
        for index, batch in enumerate(record_batches(columns)):
            names, in_names = _as_text(pa.array(batch.schema.names, pa.string()))
            arrays, in_cells = zip(*map(_as_text, batch.columns), strict=True)
            guarded += sum(in_cells) + (0 if index else in_names)
            safe = pa.record_batch(list(arrays), names=names.to_pylist())
            csv.write_csv(safe, stream, csv.WriteOptions(include_header=index == 0))
    return guarded


def record_batches(columns: NamedColumns) -> Iterator["pa.RecordBatch"]:
    """Yield the rows in order, in at least one batch. A matrix `x` gives the columns `x_0`, `x_1` and so on."""
    import pyarrow as pa

    names: list[str] = []
    arrays = [np.asarray(column) for column in columns.values()]
    for name, values in zip(columns, arrays, strict=True):
        names += [name] if values.ndim == 1 else [f"{name}_{index}" for index in range(values.shape[1])]
    (rows,) = {len(values) for values in arrays}
    step = min(max(_CELLS_PER_BATCH // len(names), 1), _MOST_ROWS_PER_BATCH)
    for start in range(0, max(rows, 1), step):
        blocks = [values[start : start + step] for values in arrays]
        yield pa.record_batch(
            [_arrow(vector) for block in blocks for vector in np.atleast_2d(block.T)], names=names
        )
        for values in arrays:
            memmap.release(values[: start + step])


def _arrow(vector: np.ndarray) -> "pa.Array":
    import pyarrow as pa

    if vector.dtype.kind in "biuf":
        vector = np.ascontiguousarray(vector)
        return pa.array(vector, mask=np.isnan(vector))
    return pa.array([None if value is None else str(value) for value in vector.tolist()], pa.string())


def _as_text(cells: "pa.Array") -> tuple["pa.Array", int]:
    import pyarrow as pa
    from pyarrow import compute

    if not pa.types.is_string(cells.type):
        return cells, 0
    formula = compute.and_not(*(compute.match_substring_regex(cells, pattern) for pattern in (_FORMULA, _NUMBER)))
    return compute.if_else(formula, compute.binary_join_element_wise("'", cells, ""), cells), formula.true_count
