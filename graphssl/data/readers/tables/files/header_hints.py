"""The evidence on whether a row holds the names of columns."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from graphssl.data import names
from graphssl.data.readers.tables.files.raw_table import SAMPLE_ROWS

NUMBER_OR_DATE = re.compile(r"[+\-\u2212]?[\d.,]*\d[\d.,]*(e[+-]?\d+)?|\d+[-/]\d+[-/]\d+([ T].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class HeaderHints:
    """What is known about a file before its header is found.

    Attributes:
        role: What the file is for, such as `data` or `nodes`.
        header: Whether the settings say that it has a header.
        header_before: Whether the settings said so of the encoder's own file.
        asked: The normalised column names that the settings give.
        known: Tells whether some of these cells are ids in another file, or gives `None` if there is no other.
        ignore: The columns that are to be left out.
        format_1: Whether the file must be read as it was for a run of format 1.
    """

    role: str
    header: bool | None
    header_before: bool | None
    asked: Collection[str]
    known: Callable[[list[str]], bool | None]
    ignore: Collection[str] = ()
    format_1: bool = False


def has_column_names(row: list[str], hints: HeaderHints) -> bool:
    """Return whether a cell of the row is a name that no value is likely to be, or most cells are usual names."""
    cells = [cell for cell in row[:SAMPLE_ROWS] if cell]
    usual = [cell for cell in cells if names.is_usual(cell) or names.key(cell) in hints.asked]
    telling = any(names.is_telling(cell) or names.key(cell) in hints.asked for cell in usual)
    return telling or len(set(usual)) > max(len(cells) / 2, 1)


def has_numbers(row: list[str]) -> bool:
    return any(map(NUMBER_OR_DATE.fullmatch, row))
