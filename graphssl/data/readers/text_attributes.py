"""Attributes that hold numbers, dates or vectors as text, read as a table's cells are."""

from datetime import date, datetime
from typing import Any, Literal

import numpy as np

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data import names
from graphssl.data.columns import Column
from graphssl.data.readers.assembly import ParsedGraphs, named_in
from graphssl.data.readers.attributes import LABEL_NAMES, TIME_NAMES, TYPE_NAMES
from graphssl.errors import InputError

_BLANKS = {"", "\\n", "#n/a", "<na>", "nat"}
# A few small whole numbers that are stored as text were meant to be categories.
_MOST_CODES, _LARGEST_CODE = 20, 1000
_SAMPLED_ROWS = 1000

_Level = Literal["node", "edge", "graph"]
_Moment = int | float | date | np.number | np.datetime64


def parse_texts(parsed: ParsedGraphs, reading: ReadOptions, earlier: PreviousRun) -> None:
    """Replace each feature's texts by the numbers that they spell, and find a time under a table's names for it."""
    if earlier.format_1:
        return
    where = parsed.where or parsed.name
    texts = (*reading.categorical, *earlier.reading.categorical, *TYPE_NAMES)
    _take_time(parsed.nodes, "node", reading, earlier, where)
    _take_time(parsed.edges, "edge", reading, earlier, where)
    _take_time(parsed.graphs, "graph", reading, earlier, where)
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
    """Return whether these values need parsing. Date objects are parsed from their text too."""
    return isinstance(values, list) and any(isinstance(value, str | date | np.datetime64) for value in values)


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


def _take_time(
    table: dict[str, Any], level: _Level, reading: ReadOptions, earlier: PreviousRun, where: str
) -> None:
    """Read the time in any spelling that tables know, and call it `time` if a table would take it for the time."""
    wanted = TIME_NAMES if reading.time_column is None else (reading.time_column,)
    name, stays_feature = next((name for name in wanted if name in table), None), False
    if name is None and reading.time_column is None:
        spare = [name for name in table if name not in (*named_in(reading), *earlier.features)]
        name = next((name for usual in names.TIME for name in spare if names.key(name) == usual), None)
        if name is None:
            name, stays_feature = _time_by_content({name: table[name] for name in spare}, level, where)
    if name is None or name in (*reading.ignore, *reading.label):
        return
    values = table[name]
    if isinstance(values, list) and any(isinstance(value, str) for value in values) and not _are_iso(values):
        column = _as_cells(name, values, where)
        values = column[:, 0].tolist() if isinstance(column, np.ndarray) and column.shape[1] == 1 else values
    if name in wanted:
        table[name] = values
    elif _are_iso(values) or all(isinstance(value, _Moment | None) for value in values):
        table["time"] = values
        if not stays_feature:
            del table[name]


def _time_by_content(table: dict[str, Any], level: _Level, where: str) -> tuple[str | None, bool]:
    """Return the attribute that a table would take for the time, and whether it would stay a feature too."""
    samples = {}
    for name, values in table.items():
        # With a month and a day beside the year, a table would make a new column, which no attribute is.
        if isinstance(values, list) and names.key(name) not in (*LABEL_NAMES, "weight", "month", "day"):
            sample = values[:: len(values) // _SAMPLED_ROWS + 1]
            if all(isinstance(value, str | _Moment | None) for value in sample):
                samples[name] = ["" if value is None or value != value else str(value) for value in sample]
    if not samples:
        return None, False
    from graphssl.data.readers.tables.columns.time_column import time_among_texts  # Arrow is slow to import.

    return time_among_texts(samples, level, where)
