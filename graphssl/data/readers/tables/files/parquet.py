"""Reading a Parquet file or the parts of a table, with the index that pandas keeps in the metadata."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from graphssl.data.readers.archive import COMPRESSED, AnyPath, packed_size, read_bytes, require_unpackable
from graphssl.data.readers.tables.table import TEXT, require_width
from graphssl.errors import InputError

# Parquet packs a constant column into a few bytes, so its size says little.
MAX_PARQUET_CELLS = 2**31
_UNNAMED_INDEX = "__index_level_0__"


def read_parquet(
    path: AnyPath, parts: list[AnyPath], partitions: list[dict[str, str]], with_index: bool, format_1: bool
) -> tuple[dict[str, pa.ChunkedArray], str | None]:
    """Return the columns of all parts, and the name of the one that holds an index other than 0, 1, 2.

    An index without a name that is only a range of numbers is a column only `with_index`.
    """
    tables = _read_parts(path, parts)
    ranges = [_range_index(table) for table in tables]
    stored = _stored_index(tables[0])
    for place, partition in enumerate(partitions):
        for key in [key for key in partition if key not in tables[place].column_names]:
            column = pa.repeat(pa.scalar(partition[key], TEXT), len(tables[place]))
            tables[place] = tables[place].append_column(key, column)
    try:
        table = tables[0] if len(tables) == 1 else pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"The parts of {path} are not of one table ({error}). Give each table a folder.") from None
    columns = {"index" if name == _UNNAMED_INDEX else name: table[name] for name in table.column_names}
    if len(columns) < table.num_columns:
        raise InputError(f"Two columns of {path} have the same name. Rename one of them.")
    found = [each for each in ranges if each is not None]
    if format_1:
        return columns, None
    if len(found) < len(tables):
        return columns, stored if stored in columns else None
    name, numbers = found[0][0], np.concatenate([numbers for _, numbers in found])
    is_repeated = len(found) > 1 and len(np.unique(numbers)) < len(numbers)  # Each part counts from 0.
    if (name is None and not with_index) or is_repeated or (name or "index") in columns:
        return columns, None
    columns[name or "index"] = pa.chunked_array([numbers])
    is_default = name is None and np.array_equal(numbers, np.arange(len(numbers)))
    return columns, None if is_default else name or "index"


def _read_parts(path: AnyPath, parts: list[AnyPath]) -> list[pa.Table]:
    """Read each part. The size limits hold for the parts together, and are checked before each is read."""
    from pyarrow import parquet

    tables, packed, unpacked, cells = [], sum(map(packed_size, parts)), 0, 0
    for part in parts:
        is_plain = isinstance(part, Path) and part.suffix.lower() not in COMPRESSED
        try:
            with parquet.ParquetFile(part if is_plain else pa.BufferReader(read_bytes(part))) as file:
                about = file.metadata
                require_width(str(part), about.num_columns)
                groups = [about.row_group(index) for index in range(about.num_row_groups)]
                unpacked += sum(group.total_byte_size for group in groups)
                require_unpackable(str(path), packed, unpacked, "If that is right, save it without compression.")
                cells += sum(group.column(at).num_values for group in groups for at in range(about.num_columns))
                if cells > MAX_PARQUET_CELLS:
                    raise InputError(
                        f"{path} has {cells:,} values or more, and the limit is {MAX_PARQUET_CELLS:,}. Use a part."
                    )
                tables.append(file.read())
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{part} is cut off or is not a Parquet file ({error}). Copy it again.") from None
        if max(Counter(tables[-1].column_names).values(), default=0) > 1:
            raise InputError(f"Two columns of {part} have the same name. Rename one of them.")
    return tables


def _index_entry(table: pa.Table) -> Any:
    """Return what pandas recorded of an index with one level: its column's name, or a range."""
    try:
        (entry,) = json.loads((table.schema.metadata or {})[b"pandas"])["index_columns"]
    except (KeyError, ValueError, TypeError):
        return None
    return entry


def _stored_index(table: pa.Table) -> str | None:
    entry = _index_entry(table)
    if entry == _UNNAMED_INDEX and entry in table.column_names:
        is_default = table[entry].equals(pa.chunked_array([np.arange(len(table))]))
        return None if is_default else "index"
    return entry if isinstance(entry, str) else None


def _range_index(table: pa.Table) -> tuple[str | None, np.ndarray] | None:
    """Return the name and values of a range index. One of another length is left over from a larger table."""
    entry = _index_entry(table)
    try:
        numbers = range(entry["start"], entry["stop"], entry["step"])
        name = None if entry["name"] is None else str(entry["name"])
        return (name, np.arange(numbers.start, numbers.stop, numbers.step)) if len(numbers) == len(table) else None
    except (KeyError, ValueError, TypeError, OverflowError):
        return None
