"""Reading from a sheet's XML what calamine does not tell: its extent, and the cells that calamine misreads."""

import posixpath
import re
import zipfile
from xml.etree import ElementTree

import numpy as np

# A place is a cell's row and column, counted from 0.
Place = tuple[int, int]
UNSAVED = "=no stored value in "
_CELL = re.compile(rb"<(?:\w+:)?c ([^>]*)(?<!/)>(.*?)</(?:\w+:)?c>", re.DOTALL)
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_VALUE = re.compile(rb"<(?:\w+:)?v(?: [^>]*)?>([^<]*)<")
_REFERENCE = re.compile(rb"""\br=["']([A-Z]{1,3})(\d+)""")
_FILLED = re.compile(rb""" r=["']([A-Z]{1,3})(\d+)[^>]*(?<!/)>""")
_ODD = re.compile(rb"""[<:]f[ >/]|t=["']e["']|v>-?\d{16,}<""")
_TABLE, _OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office"))


def cell_name(row: int, column: int) -> str:
    """Return `B3` for row 2 and column 1."""
    letters = ""
    while column >= 0:
        column, letter = divmod(column, 26)
        letters, column = chr(ord("A") + letter) + letters, column - 1
    return f"{letters}{row + 1}"


def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def xlsx_sheet(book: zipfile.ZipFile, title: str) -> bytes:
    """Return the XML of the sheet with this title."""
    sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    (key,) = (
        value
        for each in sheets
        if each.get("name") == title
        for name, value in each.items()
        if name.endswith("}id")
    )
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    (target,) = (link.attrib["Target"] for link in links if link.get("Id") == key)
    return book.read(posixpath.normpath(posixpath.join("/xl", target)).lstrip("/"))


def xlsx_extent(sheet: bytes) -> tuple[int, int]:
    """Return the rows and columns up to the last cell that holds something."""
    rows, letters = 0, {b"A"}
    for match in _FILLED.finditer(sheet):
        letters.add(match[1])
        rows = max(rows, int(match[2]))
    return rows, max(map(_column, letters)) + 1


def xlsx_odd_cells(book: zipfile.ZipFile, sheet: bytes, mark_unsaved: bool) -> dict[Place, str]:
    """Return the text of errors such as `#N/A`, of numbers too long for a float, and of formulas without a value.

    openpyxl stores no value for a formula. XlsxWriter stores 0 for each, and asks for them to be calculated.
    """
    texts: dict[Place, str] = {}
    results: dict[Place, bytes | None] = {}
    for match in _CELL.finditer(sheet) if _ODD.search(sheet) else ():
        attributes, content = match.groups()
        if not _ODD.search(match[0]) or not (reference := _REFERENCE.search(attributes)):
            continue
        place = int(reference[2]) - 1, _column(reference[1])
        value = found[1] if (found := _VALUE.search(content)) else b""
        kind = found[1] if (found := re.search(rb"""\bt=["'](\w+)""", attributes)) else b"n"
        if kind == b"e" or (kind == b"n" and re.fullmatch(rb"-?\d{16,}", value)):
            texts[place] = value.decode()
        if mark_unsaved and _FORMULA.search(content):
            results[place] = value if value or kind in (b"str", b"inlineStr") else None
    is_due = re.search(rb"""fullCalcOnLoad=["'](1|true)""", book.read("xl/workbook.xml"))
    are_dummies = is_due and set(results.values()) <= {b"0", None}
    unsaved = [place for place, value in results.items() if are_dummies or value is None]
    return texts | {place: UNSAVED + cell_name(*place) for place in unsaved}


def ods_odd_cells(book: zipfile.ZipFile, title: str) -> dict[Place, str]:
    """Return a text for each formula of the sheet that has no value."""
    content = book.read("content.xml")
    if not re.search(rb"<(?![^<>]*value-type)[^<>]*:formula=", content):
        return {}
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    rows = [
        row for table in tables if table.get(f"{_TABLE}name") == title for row in table.iter(f"{_TABLE}table-row")
    ]
    places = [
        (line, column)
        for line, row in zip(_starts(rows, "rows"), rows, strict=False)
        for column, cell in zip(_starts(list(row), "columns"), row, strict=False)
        if cell.get(f"{_TABLE}formula") and cell.get(f"{_OFFICE}value-type") is None and not len(cell)
    ]
    return {place: UNSAVED + cell_name(*place) for place in places}


def _starts(elements: list[ElementTree.Element], axis: str) -> list[int]:
    """Return the row or column at which each element of an .ods sheet starts. One element may stand for many."""
    return np.cumsum([0, *(int(each.get(f"{_TABLE}number-{axis}-repeated", 1)) for each in elements)]).tolist()
