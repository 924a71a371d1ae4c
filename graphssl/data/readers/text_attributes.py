"""Attributes that hold numbers, dates or vectors as text, read as a table's cells are."""

from datetime import date, datetime
from typing import Any

import numpy as np

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data import names
from graphssl.data.columns import Column
from graphssl.data.readers.assembly import ParsedGraphs, named_in
from graphssl.data.readers.attributes import LABEL_NAMES, TIME_NAMES, TYPE_NAMES
from graphssl.errors import InputError

_BLANKS = {"", "\\n", "#n/a", "<na>"}
# A few small whole numbers that are stored as text were meant to be categories.
_MOST_CODES, _LARGEST_CODE = 20, 1000


def parse_texts(parsed: ParsedGraphs, reading: ReadOptions, earlier: PreviousRun) -> None:
    """Replace each feature's texts by the numbers that they spell, and find a time under a table's names for it."""
    if earlier.format_1:
        return
    where = parsed.where or parsed.name
    texts = (*reading.categorical, *earlier.reading.categorical, *TYPE_NAMES)
    for table in (parsed.nodes, parsed.edges, parsed.graphs):
        _take_time(table, reading, earlier, where)
    for table in (parsed.nodes, parsed.edges):
        # Beside an `x`, `y` may be a position.
        labels = reading.label or [name for name in LABEL_NAMES if name != "y" or "x" not in table]
        others = (*labels, *reading.ignore, *TIME_NAMES, reading.time_column, reading.split_column)
        for name, values in table.items():
            if name not in others and _holds_text(values):
                values = [None if str(value).strip().lower() in _BLANKS else value for value in values]
                table[name] = (
                    values if name in texts else _parse_numbers(name, values, name in earlier.features, where)
                )


def _holds_text(values: Any) -> bool:
    return isinstance(values, list) and any(isinstance(value, str) for value in values)


def _are_iso(values: list[Any]) -> bool:
    try:
        return all(value is None or datetime.fromisoformat(value) for value in values)
    except (TypeError, ValueError):
        return False


def _as_cells(name: str, values: list[Any], where: str) -> Column:
    from graphssl.data.readers.tables.columns.features import column_of_texts  # Arrow is slow to import.

    return column_of_texts(name, [None if value is None else str(value) for value in values], where)


def _parse_numbers(name: str, values: list[Any], were_numbers: bool, where: str) -> Any:
    are_few = len(set(map(str, values))) <= _MOST_CODES and not were_numbers
    try:
        column = _as_cells(name, values, where)
    except InputError:
        if are_few:
            return values
        raise
    if not isinstance(column, np.ndarray):
        return values
    if column.shape[1] > 1:
        return column
    numbers = column[~np.isnan(column)]
    are_codes = are_few and (numbers % 1 == 0).all() and (np.abs(numbers) < _LARGEST_CODE).all()
    if are_codes and all(isinstance(value, str | None) for value in values) and name.lower() != "weight":
        return values
    return [None if np.isnan(number) else number for number in column[:, 0].tolist()]


def _take_time(table: dict[str, Any], reading: ReadOptions, earlier: PreviousRun, where: str) -> None:
    """Read the time in any spelling that tables know, and call it `time` if it goes by another of their names."""
    wanted = TIME_NAMES if reading.time_column is None else (reading.time_column,)
    found = [name for name in wanted if name in table]
    if not found and reading.time_column is None:
        spare = [name for name in table if name not in (*named_in(reading), *earlier.features)]
        found = [name for usual in names.TIME for name in spare if names.key(name) == usual]
    if not found or found[0] in (*reading.ignore, *reading.label):
        return
    values = table[found[0]]
    if _holds_text(values) and not _are_iso(values):
        column = _as_cells(found[0], values, where)
        values = column[:, 0].tolist() if isinstance(column, np.ndarray) and column.shape[1] == 1 else values
    if found[0] in wanted:
        table[found[0]] = values
    elif _are_iso(values) or all(
        isinstance(value, int | float | date | np.number | np.datetime64 | None) for value in values
    ):
        del table[found[0]]
        table["time"] = values
