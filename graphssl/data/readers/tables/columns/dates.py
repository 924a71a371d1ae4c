"""Parsing a column of dates, however people spell them."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
from jaxtyping import Float
from pyarrow import compute as pc

from graphssl.data.readers.tables.columns.date_spellings import (
    COMPACT,
    usual_spelling,
    with_separators,
    year_first_from_words,
)
from graphssl.data.readers.tables.columns.numbers import BLANK, is_of_other_kind, required_numbers
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.table import Table, as_numpy, as_text, factorize, matches
from graphssl.errors import InputError

_CLOCK = r"([ T,]+\d\d?:\d\d.*)?"
_YEAR_FIRST = rf"\d{{4}}(-\d\d|[-/.]\d\d?[-/.]\d\d?){_CLOCK}"
_YEAR_LAST = rf"(\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d){_CLOCK}"
# A spreadsheet's date that lost its format is a count of days, and MySQL writes zeros for a missing date.
_SERIAL_DATE, _SERIAL_OF_1970, _NO_DATE = r"[1-6]\d{4}(\.\d+)?", 25_569, r"0000-00-00( 00:00:00)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_IN_WORDS = rf"([a-z]+, )?(\d\d?[a-z.]*[ -]{_MONTH}|{_MONTH}( \d\d?[a-z]*)?),?[ -]\d\d(\d\d)?{_CLOCK}"


def parse_dates(
    table: Table, name: str, context: ReadContext, required: bool = False
) -> Float[np.ndarray, " rows"] | None:
    """Return a column's dates as seconds since 1970, or `None` for other text. A date without a zone is in UTC."""
    column = table.columns[name]
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return (as_numpy(column) - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    codes, typed = factorize(table.text(name))
    texts = typed if context.format_1 else year_first_from_words(usual_spelling(typed))
    if not context.format_1 and matches(texts, f"{COMPACT}|{BLANK}").all():
        texts = with_separators(texts)
    dated = matches(texts, f"{_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS}")
    if not dated.any():
        return None
    import pandas as pd

    def seconds(rows: np.ndarray, texts: pa.Array, spelling: str) -> np.ndarray:
        found = pd.to_datetime(as_numpy(texts.filter(rows)), format=spelling, utc=True, errors="coerce")
        return (found.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")

    iso = _year_first(table, name, texts, codes, context)
    values = np.full(len(texts), np.nan)
    values[dated] = seconds(dated, iso, "ISO8601")
    if (rest := dated & np.isnan(values) & ~matches(iso, r"\d{4}-\d+-\d+")).any():
        with suppress(ValueError):  # The zone is unknown.
            values[rest] = seconds(rest, iso, "mixed")
    if (serial := matches(texts, _SERIAL_DATE)).any() and not context.format_1:
        values[serial] = (as_numpy(texts.filter(serial).cast(pa.float64())) - _SERIAL_OF_1970) * 86_400
    good = ~np.isnan(values)
    return (
        None
        if is_of_other_kind(
            table, name, "a date", typed, codes, ~good & ~matches(texts, f"{BLANK}|{_NO_DATE}"), good, required
        )
        else values[codes]
    )


def _year_first(table: Table, name: str, texts: pa.Array, codes: np.ndarray, context: ReadContext) -> pa.Array:
    """Return dates such as 31/01/2024 written as 2024-01-31. The whole column has one order of day and month."""
    if not (short := matches(texts, _YEAR_LAST)).any():
        return texts
    parts = pc.extract_regex(texts.filter(short), r"^(?P<first>\d+)(?P<mark>\D)(?P<second>\d+)")
    first, second = (as_numpy(parts.field(key).cast(pa.int64())) for key in ("first", "second"))
    order = context.options.date_order or context.previous.date_order
    if (first > 12).any() != (second > 12).any():
        order = "day-first" if (first > 12).any() else "month-first"
    elif order is None and set(parts.field("mark").to_pylist()) != {"."} and (first != second).any():
        row = np.argmax(short[codes])
        raise InputError(
            f"{table.at(row)}: in {name!r}, {texts[codes[row]].as_py()!r} could begin with the day or the month. "
            "Say which with `date_order='day-first'` or `date_order='month-first'`."
        )
    for pattern, century in (
        (r"[0-6]\d" if context.format_1 else r"[0-4]\d", "20"),
        (r"\d\d", "19"),
        (r"\d{4}", ""),
    ):
        month_day = r"\1-\2" if order == "month-first" else r"\2-\1"
        found = rf"^(\d\d?)[-/.](\d\d?)[-/.]({pattern})($|\D)"
        texts = pc.replace_substring_regex(texts, found, rf"{century}\3-{month_day}\4")
    return texts


def parse_times(table: Table, name: str, context: ReadContext) -> Float[np.ndarray, " rows"]:
    """Return a column of times, with numbers as they are and dates as seconds since 1970."""
    column = table.columns[name]
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    found = (
        parse_dates(table, name, context, required=True)
        if not is_number or are_compact_dates(table, name)
        else None
    )
    return required_numbers(table, name, context) if found is None else found


def are_compact_dates(table: Table, name: str) -> bool:
    """Return whether all of a column's values are like 20240131."""
    column, pattern = table.columns[name], f"{COMPACT}|{BLANK}"
    if not matches(as_text(column[:100]), pattern).all():
        return False
    return bool(matches(table.text(name).unique(), pattern).all())
