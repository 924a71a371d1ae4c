"""Opening a table: text, a workbook, Parquet or a pandas frame."""

import os
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from graphssl.data.tables.cells import ROWS, Cells, require_size, text_cells, tidy
from graphssl.data.tables.folders import EXCEL, MATRICES, PARQUET, is_frame, named_role, suffix
from graphssl.data.tables.names import end_pairs, is_usual, listed
from graphssl.data.tables.table import TEXT, Table, require_width
from graphssl.errors import InputError

# Parquet packs a constant column into a few bytes, so its size says little.
MAX_PARQUET_CELLS = 2**31
_OTHER_FORMATS = ".xls .ods .zip .bz2 .xz .tar .tgz .jsonl .xml .gexf .net .mtx .mat .sdf .pkl .pt".split()  # noqa: SIM905


def label_of(source: Any, role: str) -> str:
    """What notes call a file or a frame."""
    if isinstance(source, str | os.PathLike):
        return Path(source).name
    return f"the {'data' if role == 'data' else role.replace('-', '_')} frame"


def open_source(source: Any, role: str) -> Cells | Table:
    """Text and worksheets have their header still to be found."""
    if is_frame(source):
        return from_frame(source, label_of(source, role), with_index=role != "data")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"--{role} cannot be a {type(source).__name__}. Give a path or a pandas frame.")
    path = Path(source)
    if suffix(path) in (*MATRICES, *_OTHER_FORMATS):
        cure = "Give features as --features, and save" if suffix(path) in MATRICES else "Save"
        raise InputError(f"{path} is not in a format that --{role} takes. {cure} a table as CSV, .xlsx or Parquet.")
    try:
        return (
            _sheet(path, role)
            if suffix(path) in EXCEL
            else (_parquet if suffix(path) in PARQUET else text_cells)(path)
        )
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. Check the file.") from None


def from_frame(frame: Any, name: str, with_index: bool) -> Table:
    """An index that says more than the row number is a column, and `with_index` any index is."""
    import pandas as pd

    frame = frame.to_frame(frame.name or "label") if frame.ndim == 1 else frame
    headed = not isinstance(frame.columns, pd.RangeIndex)
    titles = [str(title) if headed else f"column_{place + 1}" for place, title in enumerate(frame.columns)]
    if len(set(titles)) < len(titles):
        raise InputError(f"Two columns of {name} have the same name. Rename one of them.")
    require_width(name, len(titles))
    columns = {title: _arrow(frame.iloc[:, place]) for place, title in enumerate(titles)}
    for level, title in enumerate(frame.index.names):
        if title is not None or with_index or frame.index.dtype.kind not in "iu":
            columns.setdefault(
                "index" if title is None else str(title), _arrow(frame.index.get_level_values(level))
            )
    return _typed(name, name, columns, np.arange(len(frame)), headed)


def _arrow(values: Any) -> pa.Array:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # Several types in one column.
        blanks = values.isna()
        return pa.array([None if blank else str(value) for value, blank in zip(values, blanks, strict=True)], TEXT)


def _typed(name: str, where: str, columns: dict[str, Any], lines: np.ndarray, headed: bool = True) -> Table:
    if not len(lines):
        raise InputError(f"{where} holds no rows. Give at least one.")
    whole = {
        key: part.combine_chunks() if isinstance(part, pa.ChunkedArray) else part for key, part in columns.items()
    }
    return Table(name, where, {key.strip(): part for key, part in whole.items()}, lines, "row", headed)


def _parquet(path: Path) -> Table:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            about = file.metadata
            require_width(str(path), about.num_columns)
            groups = [about.row_group(index) for index in range(about.num_row_groups)]
            require_size(path, sum(group.total_byte_size for group in groups))
            cells = sum(group.column(at).num_values for group in groups for at in range(about.num_columns))
            if cells > MAX_PARQUET_CELLS:
                raise InputError(
                    f"{path} has {cells:,} values, and the limit is {MAX_PARQUET_CELLS:,}. Use a part."
                )
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is cut off or is not a Parquet file ({error}). Copy it again.") from None
    titles = ["index" if title == "__index_level_0__" else title for title in table.column_names]
    if len(set(titles)) < len(titles):
        raise InputError(f"Two columns of {path} have the same name. Rename one of them.")
    return _typed(path.name, str(path), dict(zip(titles, table.columns, strict=True)), np.arange(len(table)) + 1)


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            require_size(path, sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # Of styles that it lacks.
            yield openpyxl.load_workbook(stream, read_only=True, data_only=True)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, ValueError, TypeError) as error:
        raise InputError(f"{path} is cut off or is not an .xlsx workbook ({error}). Save it again.") from None


def sheet_roles(path: Path) -> set[str | None]:
    with _workbook(path) as book:
        return {named_role(sheet.title) for sheet in book.worksheets}


def _sheet(path: Path, role: str) -> Cells:
    """The sheet that is named for this role, or else the fullest of those whose columns fit it."""
    with _workbook(path) as book:
        roles = {sheet.title: named_role(sheet.title) for sheet in book.worksheets}
        titles = [title for title in roles if roles[title] == role]
        titles = titles or [title for title in roles if roles[title] != "data"] or list(roles)
        sheets = {title: _rows(book[title]) for title in titles}
    title = max(
        sheets, key=lambda title: (_has_ends(sheets[title]) == (role == "data"), sum(map(len, sheets[title])))
    )
    rows, several = sheets[title], len(roles) > 1
    width = max(map(len, rows), default=0)
    if width * len(rows) > 2**28:
        raise InputError(f"{path} spans {len(rows):,} rows and {width:,} columns. Delete the unused ones.")
    rows = [[] if row and row[0].startswith("# ") else row + [""] * (width - len(row)) for row in rows]
    where = f"{path}, sheet {title!r}" if several else str(path)
    notes = [f"took the sheet {title!r} as the {role.replace('-', ' ')}, of {listed(roles)}"] if several else []
    return tidy(Cells(where, pa.array(rows, ROWS), np.arange(len(rows)) + 1, "row", notes=notes))


def _has_ends(rows: list[list[str]]) -> bool:
    return any(end_pairs([cell for cell in row[:200] if is_usual(cell)]) for row in rows[:30])


def _rows(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    return [["" if cell is None else str(cell) for cell in row] for row in sheet.iter_rows(values_only=True)]
