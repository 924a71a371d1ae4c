"""Opening a table from text, a workbook, Parquet or a pandas frame."""

import os
import uuid
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from graphssl.data import names
from graphssl.data.readers.archive import AnyPath
from graphssl.data.readers.tables.columns.sparse_vectors import spark_vectors
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.files.folders import (
    MATRICES,
    PARQUET,
    file_for,
    is_frame,
    part_files,
    role_keyword,
    suffix,
)
from graphssl.data.readers.tables.files.parquet import read_parquet
from graphssl.data.readers.tables.files.part_files import (
    is_parquet,
    join_text_parts,
    partition_values,
    require_finished,
)
from graphssl.data.readers.tables.files.raw_table import RawTable, read_lines, split_lines
from graphssl.data.readers.tables.files.workbooks import is_workbook, read_sheet
from graphssl.data.readers.tables.table import TEXT, Table, factorize, require_width
from graphssl.errors import InputError

_OTHER_FORMATS = names.word_set(
    ".zip .tar .tgz .7z .rar .jsonl .xml .gexf .net .mtx .mat .sdf .pkl .pt .orc .avro .feather .arrow .zst "
    ".sqlite .sqlite3 .duckdb"
)


def display_name(source: Any, role: str) -> str:
    """Return what notes call a file or a frame."""
    if isinstance(source, str | os.PathLike | zipfile.Path):
        return Path(str(source)).name
    return f"the {'data' if role == 'data' else role.replace('-', '_')} frame"


def open_source(source: Any, role: str, context: ReadContext | None = None) -> RawTable | Table:
    """Open the file or frame for a role. Text and worksheets come back raw, since their header is not yet known."""
    format_1 = context is not None and context.format_1
    with_index = role != "data" or (context is not None and context.options.layout == "adjacency-matrix")
    if is_frame(source):
        return from_frame(source, display_name(source, role), with_index)
    if not isinstance(source, str | os.PathLike | zipfile.Path):
        raise InputError(
            f"The value of {role_keyword(role)} cannot be a {type(source).__name__}. Give a path or a pandas frame."
        )
    try:
        path = file_for(role, source if isinstance(source, zipfile.Path) else Path(source))
        return _open_file(path, role, with_index, format_1)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror or error}. Check the file.") from None


def _open_file(path: AnyPath, role: str, with_index: bool, format_1: bool) -> RawTable | Table:
    if parts := part_files(path):
        require_finished(path)
        partitions = [partition_values(path, part) for part in parts]
        if not is_parquet(path, parts):
            return join_text_parts(path, parts, partitions)
    elif suffix(path) in PARQUET:
        parts, partitions = [path], [{}]
    elif is_workbook(path):
        return read_sheet(path, role, format_1)
    elif suffix(path) in (*MATRICES, *_OTHER_FORMATS):
        cure = "Give features as `features=`, and save" if suffix(path) in MATRICES else "Save"
        raise InputError(
            f"{path} is not in a format that {role_keyword(role)} takes. {cure} a table as CSV, .xlsx or Parquet."
        )
    else:
        notes: list[str] = []
        return split_lines(str(path), read_lines(path, notes, format_1), notes, format_1)
    columns, index = read_parquet(path, parts, partitions, with_index, format_1)
    rows = len(next(iter(columns.values()), ()))
    return _typed(display_name(path, role), str(path), columns, np.arange(rows) + 1, index=index)


def from_frame(frame: Any, name: str, with_index: bool) -> Table:
    """Return a frame as a table.

    An index that says more than the row number is a column, as is any `with_index`.
    """
    import pandas as pd

    frame = frame.to_frame(frame.name or "label") if frame.ndim == 1 else frame
    has_header = not isinstance(frame.columns, pd.RangeIndex)
    titles = [str(title) if has_header else f"column_{place + 1}" for place, title in enumerate(frame.columns)]
    if len(set(titles)) < len(titles):
        raise InputError(f"Two columns of {name} have the same name. Rename one of them.")
    require_width(name, len(titles))
    columns = {title: _arrow(frame.iloc[:, place]) for place, title in enumerate(titles)}
    is_default = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    is_matrix = has_header and len(frame) == len(titles) and set(frame.index) == set(frame.columns)
    index = None
    for level, title in enumerate(frame.index.names):
        if title is not None or with_index or is_matrix or frame.index.dtype.kind not in "iu":
            title = "index" if title is None else str(title)
            if title not in columns:
                columns[title] = _arrow(frame.index.get_level_values(level))
                index = title if frame.index.nlevels == 1 and not is_default else None
    return _typed(name, name, columns, np.arange(len(frame)), has_header, index)


def _arrow(values: Any) -> pa.Array:
    if getattr(getattr(values.dtype, "categories", values).dtype, "name", "").startswith("interval"):
        values = values.astype("string")  # The bins of `pandas.cut` are categories.
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # The column holds several types.
        blanks = values.isna()
        return pa.array([None if blank else str(value) for value, blank in zip(values, blanks, strict=True)], TEXT)


def _typed(
    name: str,
    where: str,
    columns: dict[str, Any],
    lines: np.ndarray,
    has_header: bool = True,
    index: str | None = None,
) -> Table:
    if not len(lines):
        raise InputError(f"{where} holds no rows. Give at least one.")
    whole = {
        key.strip(): _with_plain_type(part.combine_chunks() if isinstance(part, pa.ChunkedArray) else part)
        for key, part in columns.items()
    }
    return Table(name, where, whole, lines, "row", has_header, index=index and index.strip())


def _with_plain_type(column: pa.Array) -> pa.Array:
    """Return UUIDs and other bytes that are no text as hexadecimal text, and Spark's vectors as lists."""
    kind = column.type
    if pa.types.is_struct(kind) and [field.name for field in kind] == ["type", "size", "indices", "values"]:
        return spark_vectors(column)
    if getattr(kind, "extension_name", "") == "arrow.uuid":
        codes, distinct = factorize(column.storage)
        texts = [str(uuid.UUID(bytes=value)) for value in distinct.to_pylist()]
    elif pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind):
        with suppress(pa.ArrowInvalid):
            return column.cast(TEXT)
        codes, distinct = factorize(column)
        texts = [value.hex() for value in distinct.to_pylist()]
    else:
        return column
    return pa.array(texts, TEXT).take(pa.array(codes, from_pandas=True).cast(pa.int64()))
