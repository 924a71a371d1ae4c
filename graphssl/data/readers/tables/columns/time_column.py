"""Finding the column that says when each edge, node or graph appeared."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from graphssl.config.reading import ReadOptions
from graphssl.data import names
from graphssl.data.readers.tables.columns.dates import parse_dates, parse_times
from graphssl.data.readers.tables.columns.numbers import BLANK
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.table import TEXT, Table, matches
from graphssl.errors import InputError

RowKind: TypeAlias = Literal["edge", "node", "graph"]

_MOMENTS = names.word_set(
    """time timestamp datetime date ts dt at on when epoch unixtime tstamp day year
    datum zeit zeitstempel zeitpunkt jahr fecha año année anno ano tijd дата время год 时间 日期 时间戳 日付"""
)
_DATES = names.word_set("date datetime datum fecha дата 日期 日付")
_YEARS = names.word_set("year jahr año année anno ano год")
_UNITS = names.word_set("utc unix ms s sec secs seconds millis ns iso local gmt of")
_APPEARED = names.word_set(
    "created create creation published publication publish pub posted post added submitted submission erstellt"
)
# These dates describe a thing, or lie after the row's own time.
_OTHER_DATES = names.word_set(
    """birth born dob death updated update modified deleted end ended until expiry expires expiration due last
    closed release released founded"""
)
_STEPS = ("timestep", "step", "snapshot", "t")
_CLOCK = r"[+-]?\d+:\d\d(:\d\d)?([.,]\d+)?( ?[ap]m)?"
_UNIX_FROM = 10**8


def time_column(table: Table, context: ReadContext, rows: RowKind) -> str | None:
    """Return the column of times, if there is one, and mark it as used. A node's year stays a feature too."""
    if context.format_1 or context.options.time_column or context.named_columns(table, "time_column"):
        return context.take_column(table, "time_column", names.TIME)
    if usual := [name for name in context.with_usual_names(table, names.TIME) if not _holds_clocks(table, name)]:
        table.mark_used(*usual)
        return _first_of(table, usual, context)
    reserved = context.reserved(table)
    unassigned = [
        name for name in list(table.unassigned)[:200] if name not in reserved and not table.is_nested(name)
    ]
    named = [name for name in unassigned if _is_named_like_a_time(name, rows) or rows == "edge"]
    sampled = np.arange(0, len(table), len(table) // 1000 + 1)
    sample = replace(table, columns={name: table.columns[name] for name in named}).take(sampled)
    kinds = {name: kind for name in named if (kind := _kind_of_time(sample, name, rows, context))}
    kinds = {name: kind for name, kind in kinds.items() if kind == "year" or name not in context.features}
    found = [name for name, kind in kinds.items() if kind == "date"] or list(kinds)
    found = [
        name for name in found if not _APPEARED.isdisjoint(names.words(name)) or "start" in name.lower()
    ] or found
    found = [_first_of(table, found, context)] if found else []
    if found and rows == "edge" and kinds[found[0]] == "year":
        found = [_with_month_and_day(table, found[0], context)]
    if found and not (rows == "node" and kinds[found[0]] == "year") and found[0] not in context.features:
        table.mark_used(*found)
    return found[0] if found else None


def _first_of(table: Table, found: list[str], context: ReadContext) -> str:
    """Return the time among several columns that put the rows in nearly the same order.

    Of a trip's start and end that is the start, and of a date and a timestamp of that date it is the timestamp.
    """
    if len(found) == 1:
        return found[0]
    sample = table.take(np.arange(0, len(table), len(table) // 10_000 + 1))
    try:
        times = np.stack(
            [parse_times(sample, name, ReadContext(context.options, context.previous)) for name in found]
        )
    except InputError:
        raise context.ambiguity_error(table, found, "time_column") from None
    times = times[:, ~np.isnan(times).any(axis=0)]
    distinct = [len(np.unique(column)) for column in times]
    if min(distinct) < 10 or np.corrcoef(times).min() < 0.99:
        raise context.ambiguity_error(table, found, "time_column")
    return found[np.argmax(distinct) if max(distinct) > 2 * min(distinct) else np.argmin(times.mean(axis=1))]


def _with_month_and_day(table: Table, year: str, context: ReadContext) -> str:
    """Add a column of dates if `month` and perhaps `day` stand beside the year, and return the time's column."""
    month, day = (names.matching(name, table.unassigned) for name in ("month", "day"))
    parts = [year, *([] if month is None else filter(None, (month, day)))]
    if len(parts) == 1 or not all(matches(table.text(name).unique(), r"\d+").all() for name in parts):
        return year
    texts = [pc.utf8_lpad(table.text(name), 2, "0") for name in parts]
    table.columns[name := "-".join(parts)] = pc.binary_join_element_wise(*texts, pa.scalar("-", TEXT))
    if year not in context.features:
        table.mark_used(year)
    return name


def _holds_clocks(table: Table, name: str) -> bool:
    """Return whether a column holds times of day or lap times, which do not say which row came first."""
    if table.is_nested(name):
        return False
    texts = table.head(name, 1000)
    clocks = matches(texts, _CLOCK)
    return bool(clocks.any() and not matches(texts, r".*\d{4}-\d\d.*").any())


def _is_named_like_a_time(name: str, rows: RowKind) -> bool:
    """Return whether a name could be that of the time.

    Any event dates an edge, but only its making dates a node.
    """
    words = set(names.words(name)) - _UNITS
    if not words.isdisjoint(_OTHER_DATES):
        return False
    if rows == "edge":
        return (
            names.key(name) == "unix"
            or not words.isdisjoint(_MOMENTS | _APPEARED)
            or names.key(name).endswith(("time", "date", "stamp"))
        )
    return bool(words) and words <= _MOMENTS | _APPEARED | {"stamp", "step"}


def _kind_of_time(sample: Table, name: str, rows: RowKind, context: ReadContext) -> str | None:
    """Return `date`, `year` or `step` if nearly every row has one.

    A `travel_time` of 12 minutes is none of them.
    """
    words = set(names.words(name))
    if not words.isdisjoint(_OTHER_DATES) or matches(sample.text(name), BLANK).mean() > 0.1:
        return None
    is_named = _is_named_like_a_time(name, rows)
    try:
        if parse_dates(sample, name, ReadContext(context.options, context.previous)) is not None:
            return "date"
    except InputError:  # Reading the whole column settles the order of day and month, or names the fault.
        return "date" if is_named else None
    texts = sample.text(name).filter(~matches(sample.text(name), BLANK))
    if not matches(texts, r"\d+(\.\d+)?").all():
        return None
    numbers = np.array(texts.to_pylist(), np.float64)
    is_day = matches(texts, r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d").all()
    # Under the name of a date, 45322 is a spreadsheet's count of days and 202401 is a month.
    is_coarse = not words.isdisjoint(_DATES) and matches(texts, r"[2-5]\d{4}(\.\d+)?|(19|20)\d\d[01]\d").all()
    if is_named and (is_day or is_coarse or (numbers >= _UNIX_FROM).all()):
        return "date"
    if (
        is_named
        and not _YEARS.isdisjoint(words)
        and rows != "graph"
        and ((numbers >= 1500) & (numbers <= 2100)).all()
    ):
        return "year"
    is_step = names.key(name) in (_STEPS if rows == "edge" else _STEPS[:1]) or "timestamp" in names.key(name)
    return "step" if is_step else None


def time_among_texts(columns: Mapping[str, Sequence[str]], rows: RowKind, where: str) -> tuple[str | None, bool]:
    """Return which of these attributes a table would take for the time, and whether it would stay a feature too."""
    cells = {name: pa.array(texts, TEXT) for name, texts in columns.items()}
    table = Table(where, where, cells, np.arange(1, len(next(iter(cells.values()))) + 1), unit="row", separator=",")
    found = time_column(table, ReadContext(ReadOptions(), ReadOptions()), rows)
    return found, found in table.unassigned
