"""Choosing the sheet of an Excel or OpenDocument workbook, and reading its cells as text."""

import codecs
import datetime
import io
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.readers.archive import AnyPath, read_bytes
from graphssl.data.readers.tables.files.folders import WORKBOOKS, named_role, role_keyword, suffix
from graphssl.data.readers.tables.files.raw_table import ROWS, RawTable, require_size, tidy
from graphssl.data.readers.tables.files.sheet_xml import (
    UNSAVED,
    Place,
    ods_odd_cells,
    xlsx_extent,
    xlsx_odd_cells,
    xlsx_sheet,
)
from graphssl.data.readers.tables.table import TEXT, Table
from graphssl.errors import InputError

MAX_SHEET_CELLS = 2**28
_NO_DATA = {"readme", "read", "about", "notes", "info", "summary", "legend", "cover", "contents", "metadata"}
_SHEET_NAMES = {"data": "Edges", "nodes": "Nodes", "features": "Features", "graph-labels": "Graph labels"}

Rows = list[list[str]]


def is_workbook(path: AnyPath) -> bool:
    """Return whether a file is named like a workbook, unless it is the plain text that many tools call `.xls`."""
    if suffix(path) != ".xls" or not path.is_file():
        return suffix(path) in WORKBOOKS
    try:
        with path.open("rb") as stream:
            start = stream.read(2**12)
    except OSError:  # Reading the workbook reports the cause.
        return True
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        start = start[2:].replace(b"\0", b"")
    is_markup = start.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"<", b"MIME"))
    return is_markup or b"\0" in start or b"\n" not in start


@contextmanager
def _opened(path: AnyPath) -> Iterator[tuple[Any, zipfile.ZipFile | None]]:
    """Yield the workbook, and its zip unless it is an .xls file. The content tells the format, not the suffix."""
    from python_calamine import CalamineError, CalamineWorkbook

    content = read_bytes(path)
    try:
        archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        if archive is not None:
            require_size(path, sum(member.file_size for member in archive.infolist()))
        yield CalamineWorkbook.from_filelike(io.BytesIO(content)), archive
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, ValueError) as error:
        raise InputError(
            f"{path} is cut off, has a password or is not a workbook ({error}). Save it again as .xlsx."
        ) from None


def _titles(book: Any) -> dict[str, bool]:
    """Return whether each worksheet is visible."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    return {sheet.name: sheet.visible == SheetVisibleEnum.Visible for sheet in sheets}


def sheet_roles(path: AnyPath) -> set[str | None]:
    with _opened(path) as (book, _):
        return set(map(named_role, _titles(book)))


def read_sheet(path: AnyPath, role: str, format_1: bool) -> RawTable:
    """Return the sheet that is named for this role, or else the only one whose columns fit it."""
    with _opened(path) as (book, archive):
        visible = _titles(book)
        roles = {title: named_role(title) for title in visible}
        titles = [title for title in roles if roles[title] == role]
        titles = titles or [title for title in roles if roles[title] != "data"] or list(roles)
        sheets = {title: _rows(path, book, archive, title, format_1) for title in titles}
    if not sheets:
        raise InputError(f"{path} has no worksheet. Check that it was saved in full.")
    title = max(sheets, key=lambda title: (_has_ends(sheets[title]) == (role == "data"), _size(sheets[title])))
    if not format_1:
        title = _only_plausible(path, sheets, visible, role) or title
    rows, several = sheets[title], len(roles) > 1
    rows = [[] if row and row[0].startswith("# ") else row for row in rows]
    where = f"{path}, sheet {title!r}" if several else str(path)
    notes = (
        [f"took the sheet {title!r} as the {role.replace('-', ' ')}, of {names.listed(roles)}"] if several else []
    )
    cells = RawTable(where, pa.array(rows, ROWS), np.arange(len(rows)) + 1, "row", notes=notes)
    cells.has_formulas = pc.starts_with(cells.rows.values, UNSAVED).true_count > 0
    return tidy(cells)


def _only_plausible(path: AnyPath, sheets: dict[str, Rows], visible: dict[str, bool], role: str) -> str | None:
    """Return the one sheet that fits the role. Each test narrows the sheets down, unless none passes it."""
    heights = {title: sum(map(any, rows)) for title, rows in sheets.items()}
    widths = {title: max((sum(map(bool, row)) for row in rows[:200]), default=0) for title, rows in sheets.items()}
    titles = [title for title in sheets if heights[title]]
    for passed in (
        {title for title in titles if visible[title]},
        {title for title in titles if _has_ends(sheets[title], molecules=True) == (role == "data")},
        {title for title in titles if _NO_DATA.isdisjoint(names.words(title))},
        {title for title in titles if heights[title] > 1 and widths[title] > 1},
    ):
        titles = [title for title in titles if title in passed] or titles
    if len(titles) > 1:
        raise InputError(
            f"The sheets {names.listed(titles)} of {path} could each be {role_keyword(role)}. Name the one to read "
            f"{_SHEET_NAMES[role]!r} and no other like that, or save it as a file of its own."
        )
    return titles[0] if titles else None


def _size(rows: Rows) -> int:
    return sum(max((place + 1 for place, cell in enumerate(row) if cell), default=0) for row in rows)


def _has_ends(rows: Rows, molecules: bool = False) -> bool:
    usual = [[cell for cell in row[:200] if names.is_usual(cell)] for row in rows[:30]]
    has_smiles = molecules and any(names.key(cell) in names.SMILES for row in usual for cell in row)
    return has_smiles or any(map(names.end_pairs, usual))


def _rows(path: AnyPath, book: Any, archive: zipfile.ZipFile | None, title: str, format_1: bool) -> Rows:
    odd: dict[Place, str] = {}
    members = [] if archive is None else archive.namelist()
    if archive is not None and "xl/workbook.xml" in members:
        xml = xlsx_sheet(archive, title)
        _require_extent(path, *xlsx_extent(xml))  # calamine sets memory aside for every cell in between.
        odd = xlsx_odd_cells(archive, xml, mark_unsaved=not format_1)
    elif archive is not None and "content.xml" in members:
        odd = ods_odd_cells(archive, title)
    sheet = book.get_sheet_by_name(title)
    ends = [*odd, sheet.end or (-1, -1)]
    height, width = (max(place[axis] for place in ends) + 1 for axis in (0, 1))
    _require_extent(path, height, width)
    rows = [[*map(_text, row), *[""] * (width - len(row))] for row in sheet.to_python(skip_empty_area=False)]
    rows += [[""] * width for _ in range(height - len(rows))]
    for (row, column), text in odd.items():
        rows[row][column] = text
    return rows


def _require_extent(path: AnyPath, rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_CELLS:
        raise InputError(f"{path} spans {rows:,} rows and {columns:,} columns. Delete the unused ones.")


def _text(value: Any) -> str:
    """Return a cell's value as text. A sheet stores integers as floats, and dates as times at midnight."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return f"{value} 00:00:00" if type(value) is datetime.date else str(value)


def require_values(table: Table, ignore: Collection[str]) -> None:
    """Refuse a formula without a stored value, unless its row was skipped or its column is ignored."""
    ignored = {names.matching(name, table.columns) for name in ignore}
    used = [name for name in table.columns if name not in ignored]
    cells = [table.columns[name].flatten() if table.is_nested(name) else table.text(name) for name in used]
    for texts in (pa.array(used, TEXT), *cells):
        if len(found := texts.filter(pc.starts_with(texts, UNSAVED))):
            raise InputError(
                f"{table.where}, cell {found[0].as_py().removeprefix(UNSAVED)} is a formula whose value was never "
                "calculated. Open the workbook in Excel or LibreOffice, recalculate and save it, or write values."
            )
