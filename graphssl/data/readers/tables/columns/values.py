"""A column's cells to numbers, dates or categories, however people spell them."""

import unicodedata
from contextlib import suppress

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Float
from pyarrow import compute as pc

from graphssl.data.columns import MISSING_WORDS, TRUTH, Categories, category_key
from graphssl.data.readers.tables.choices import Choices
from graphssl.data.readers.tables.columns.date_spellings import (
    COMPACT,
    usual_spelling,
    with_separators,
    year_first_from_words,
)
from graphssl.data.readers.tables.table import Table, as_numpy, as_text, coded, matches
from graphssl.data.unlabelled import KEEP_ALL
from graphssl.data.wording import counted
from graphssl.errors import InputError, keyword

BLANK = r"|na|n/a|n\.a\.|nan|nat|null|none|<na>|\\n|[-–—?.]|#[a-z/0]+[!?]|#n/a"  # noqa: RUF001
_UNLABELLED = r"|na|n/a|nan|null|<na>|\\n|\?|#[a-z/0]+[!?]|#n/a"
_NO_NUMBER = r"\(?(unknown|missing|undefined|nil|null|blank|not available)\)?|--+|\.\.+|k\. ?a\.|#nv|#n/[bd]"
_PLAIN = r"[+-]?(inf|infinity|({whole}({mark}\d*)?|{mark}\d+)(e[+-]?\d+)?)"
_NUMBER = {
    "point": _PLAIN.format(whole=r"(\d+|[1-9]\d{0,2}(,\d\d\d?)*,\d{3})", mark=r"\."),
    "comma": _PLAIN.format(whole=r"(\d+|[1-9]\d{0,2}(\.\d{3})+)", mark=","),
}
# Minus signs, currencies and per cent, spaces between thousands, and accountants' negative numbers.
_SPELLINGS = (
    (r"[\x{2212}\x{2013}]", "-"),
    (r"\s*[\p{Sc}%]\s*", ""),
    (r"(\d)[ '\x{2019}](\d{3})(?:[ '\x{2019}](\d{3}))?", r"\1\2\3"),
    (r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2"),
)
_CLOCK = r"([ T,]+\d\d?:\d\d.*)?"
_YEAR_FIRST = rf"\d{{4}}(-\d\d|[-/.]\d\d?[-/.]\d\d?){_CLOCK}"
_YEAR_LAST = rf"(\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d){_CLOCK}"
# A spreadsheet's count of days, for cells that lost their format among dates, and MySQL's missing date.
_SERIAL_DATE, _SERIAL_OF_1970, _NO_DATE = r"[1-6]\d{4}(\.\d+)?", 25_569, r"0000-00-00( 00:00:00)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_IN_WORDS = rf"([a-z]+, )?(\d\d?[a-z.]*[ -]{_MONTH}|{_MONTH}( \d\d?[a-z]*)?),?[ -]\d\d(\d\d)?{_CLOCK}"


def numbers(table: Table, name: str, choices: Choices, required: bool = False) -> Float[np.ndarray, " rows"] | None:
    """With NaN for a blank, or `None` for a column of text. A stray text among numbers is refused."""
    column = table.columns[name]
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    if any(is_kind(column.type) for is_kind in kinds):
        values = as_numpy(column.cast(pa.float64(), safe=False))
    else:
        codes, texts = coded(table.text(name))
        blank = np.zeros(len(texts), bool) if _are_digits(texts) else _blanks_among_numbers(texts, choices)
        try:
            values = as_numpy(pc.if_else(blank, None, texts).cast(pa.float64()))
            doubt = table.separator != "," and not _are_digits(texts)
            doubt = doubt and bool(matches(texts, r"-?[1-9]\d{0,2}\.\d{3}").any())
        except pa.ArrowInvalid:
            doubt = True
        if doubt:
            values = _spelled(table, name, pc.if_else(blank, None, texts), codes, choices)
        if _refused(table, name, "a number", texts, codes, np.isnan(values) & ~blank, ~np.isnan(values), required):
            return None
        if doubt and not choices.format_1:
            values = _in_one_unit(table, name, texts, values, choices)
        values = values[codes]
    if (infinite := np.flatnonzero(np.isinf(values))).size:
        raise InputError(
            f"{table.at(infinite[0])}: {name!r} is infinite. Values must be finite: correct it or leave it blank."
        )
    return values


def _blanks_among_numbers(texts: pa.Array, choices: Choices) -> Bool[np.ndarray, " texts"]:
    """Return which distinct texts are blanks. Words such as `unknown` are so only if all the rest are numbers."""
    blank = matches(texts, BLANK)
    if choices.format_1 or not (words := matches(texts, _NO_NUMBER)).any():
        return blank
    rest = texts.filter(~blank & ~words)
    return blank | words if len(rest) and are_numbers(rest).all() else blank


def are_numbers(texts: pa.Array) -> Bool[np.ndarray, " texts"]:
    """Return which texts are one number, with either decimal mark."""
    return matches(_plain(texts), "|".join(_NUMBER.values()))


def _plain(texts: pa.Array, any_groups: bool = False) -> pa.Array:
    texts = pc.utf8_normalize(texts.fill_null(""), "NFKC")
    if not any_groups:  # A phone or card number has groups of four digits, which are no thousands.
        texts = pc.replace_substring_regex(texts, r"\d \d{4}|^\d{4,} \d", "_")
    for pattern, replacement in _SPELLINGS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _in_one_unit(table: Table, name: str, texts: pa.Array, values: np.ndarray, choices: Choices) -> np.ndarray:
    """Return `5%` as 0.05 where the column's other numbers are fractions. Several currencies are refused."""
    given = ~np.isnan(values)
    signs = pc.extract_regex(texts.filter(given), r"(?P<sign>\p{Sc})").drop_null().field("sign").unique()
    if len(signs) > 1:
        raise InputError(
            f"{table.where}: {name!r} has amounts in {' and '.join(signs.to_pylist())}. Convert them to one "
            f"currency, or leave it out with {keyword('ignore', name)}."
        )
    per_cent = matches(texts, ".*%.*")
    bare = np.abs(values[given & ~per_cent])
    if not (per_cent & given).any() or not bare.any():
        return values
    # The bare numbers are fractions or per cent, whichever brings them nearer to those that have the sign.
    marked = np.abs(values[per_cent & given])
    if not marked.any() or np.median(bare[bare > 0]) * 10 > np.median(marked[marked > 0]):
        return values
    choices.note(table, f"{name!r} has per cent beside fractions, so 5% is read as 0.05")
    return np.where(per_cent, values / 100, values)


def _are_digits(texts: pa.Array) -> bool:
    return pc.ascii_is_decimal(texts).false_count == 0


def _refused(
    table: Table,
    name: str,
    kind: str,
    texts: pa.Array,
    codes: np.ndarray,
    bad: np.ndarray,
    good: np.ndarray,
    required: bool,
) -> bool:
    """Whether the column is of another kind. If all but a few values are of this one, those are a fault."""
    if not bad.any():
        return False
    if required or (bad.sum() <= max(1, good.sum() / 10) and bad[codes].sum() < good[codes].sum()):
        row = np.argmax(bad[codes])
        raise InputError(
            f"{table.at(row)}: {name!r} is {texts[codes[row]].as_py()[:60]!r}, which is not {kind}. "
            f"Correct it, or use {keyword('categorical', name)} or {keyword('ignore', name)}."
        )
    return True


def _spelled(table: Table, name: str, texts: pa.Array, codes: np.ndarray, choices: Choices) -> np.ndarray:
    """The number that each distinct text stands for, or NaN."""
    if len(texts) <= 16:
        words = [text and text.lower() for text in texts.to_pylist()]
        if set(words) <= {*TRUTH, None} and set(words) - {None} not in ({"f"}, {"n"}, {"t"}, {"y"}):
            return np.array([TRUTH.get(word, np.nan) for word in words], np.float64)
    texts, read = _plain(texts, any_groups=choices.format_1), {}
    for mark, thousands in (("point", ","), ("comma", ".")):
        digits = pc.replace_substring(pc.replace_substring(texts, thousands, ""), ",", ".")
        read[mark] = as_numpy(pc.if_else(matches(texts, _NUMBER[mark]), digits, None).cast(pa.float64()))
    point, comma = read.values()
    differ = (point != comma) & ~np.isnan(point) & ~np.isnan(comma)
    if not differ.any():
        return np.fmax(point, comma)
    if lead := np.isnan(comma).sum() - np.isnan(point).sum():
        return point if lead > 0 else comma
    row = np.argmax(differ[codes])
    typed = table.text(name)[row].as_py()
    chosen = choices.reading.decimal or choices.earlier.decimal or _decimal_mark(table)
    if chosen is None and "," in typed:
        raise InputError(
            f"{table.at(row)}: {name!r} is {typed!r}, which could be {point[codes[row]]:g} or "
            f"{comma[codes[row]]:g}. Give the decimal mark with `decimal='point'` or `decimal='comma'`."
        )
    if chosen is None and table.separator == ";":
        choices.note(
            table, f"{typed!r} in {name!r} is a fraction; `decimal='comma'` makes it {comma[codes[row]]:g}"
        )
    elif chosen == "comma" or "," in typed:
        choices.note(table, f"{typed!r} in {name!r} is read as {read[str(chosen)][codes[row]]:g}")
    return read[chosen or "point"]


def _decimal_mark(table: Table) -> str | None:
    """The one that the table's other numbers have."""
    marks = set()
    for column in list(table.columns.values())[:100]:
        if pa.types.is_large_string(column.type):
            texts = column[:1000].fill_null("")
            point, comma = (matches(texts, f"{pattern}|{BLANK}").all() for pattern in _NUMBER.values())
            marks |= {"point" if point else "comma"} if point != comma else set()
    return marks.pop() if len(marks) == 1 else None


def dates(table: Table, name: str, choices: Choices, required: bool = False) -> Float[np.ndarray, " rows"] | None:
    """Seconds since 1970, or `None` for other text. A date without a zone counts as UTC."""
    column = table.columns[name]
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return (as_numpy(column) - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    codes, typed = coded(table.text(name))
    texts = typed if choices.format_1 else year_first_from_words(usual_spelling(typed))
    if not choices.format_1 and matches(texts, f"{COMPACT}|{BLANK}").all():
        texts = with_separators(texts)
    dated = matches(texts, f"{_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS}")
    if not dated.any():
        return None
    import pandas as pd

    def seconds(rows: np.ndarray, texts: pa.Array, spelling: str) -> np.ndarray:
        found = pd.to_datetime(as_numpy(texts.filter(rows)), format=spelling, utc=True, errors="coerce")
        return (found.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")

    iso = _year_first(table, name, texts, codes, choices)
    values = np.full(len(texts), np.nan)
    values[dated] = seconds(dated, iso, "ISO8601")
    if (rest := dated & np.isnan(values) & ~matches(iso, r"\d{4}-\d+-\d+")).any():
        with suppress(ValueError):  # An unknown zone.
            values[rest] = seconds(rest, iso, "mixed")
    if (serial := matches(texts, _SERIAL_DATE)).any() and not choices.format_1:
        values[serial] = (as_numpy(texts.filter(serial).cast(pa.float64())) - _SERIAL_OF_1970) * 86_400
    good = ~np.isnan(values)
    return (
        None
        if _refused(
            table, name, "a date", typed, codes, ~good & ~matches(texts, f"{BLANK}|{_NO_DATE}"), good, required
        )
        else values[codes]
    )


def _year_first(table: Table, name: str, texts: pa.Array, codes: np.ndarray, choices: Choices) -> pa.Array:
    """With dates such as 31/01/2024 written as 2024-01-31. The whole column has one order."""
    if not (short := matches(texts, _YEAR_LAST)).any():
        return texts
    parts = pc.extract_regex(texts.filter(short), r"^(?P<first>\d+)(?P<mark>\D)(?P<second>\d+)")
    first, second = (as_numpy(parts.field(key).cast(pa.int64())) for key in ("first", "second"))
    order = choices.reading.date_order or choices.earlier.date_order
    if (first > 12).any() != (second > 12).any():
        order = "day-first" if (first > 12).any() else "month-first"
    elif order is None and set(parts.field("mark").to_pylist()) != {"."} and (first != second).any():
        row = np.argmax(short[codes])
        raise InputError(
            f"{table.at(row)}: in {name!r}, {texts[codes[row]].as_py()!r} could begin with the day or the month. "
            "Say which with `date_order='day-first'` or `date_order='month-first'`."
        )
    for pattern, century in (
        (r"[0-6]\d" if choices.format_1 else r"[0-4]\d", "20"),
        (r"\d\d", "19"),
        (r"\d{4}", ""),
    ):
        month_day = r"\1-\2" if order == "month-first" else r"\2-\1"
        found = rf"^(\d\d?)[-/.](\d\d?)[-/.]({pattern})($|\D)"
        texts = pc.replace_substring_regex(texts, found, rf"{century}\3-{month_day}\4")
    return texts


def times(table: Table, name: str, choices: Choices) -> Float[np.ndarray, " rows"]:
    """Numbers as they are, and dates as seconds since 1970."""
    column = table.columns[name]
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    found = dates(table, name, choices, required=True) if not is_number or are_compact_dates(table, name) else None
    return required_numbers(table, name, choices) if found is None else found


def are_compact_dates(table: Table, name: str) -> bool:
    """Return whether all its values are like 20240131."""
    column, pattern = table.columns[name], f"{COMPACT}|{BLANK}"
    if not matches(as_text(column[:100]), pattern).all():
        return False
    return bool(matches(table.text(name).unique(), pattern).all())


def required_numbers(table: Table, name: str, choices: Choices) -> Float[np.ndarray, " rows"]:
    values = numbers(table, name, choices, required=True)
    assert values is not None
    return values


def are_codes(table: Table, name: str) -> bool:
    """Whether its numbers are names, as postcodes with a zero in front or pandas' categories are."""
    kind = table.columns[name].type
    if pa.types.is_large_string(kind) or pa.types.is_string(kind):
        return any(len(text) > 1 and text.isdigit() for text in _starting(table.text(name), "0"))
    return bool(pa.types.is_dictionary(kind))


def _starting(texts: pa.Array, start: str) -> list[str]:
    found = texts.filter(pc.and_(pc.starts_with(texts, start), pc.ascii_is_decimal(texts)))
    return list(found.unique()[:2].to_pylist())


def _are_short_codes(texts: pa.Array) -> bool:
    """Return whether `NA` would be one more of its values, as among `EU` and `SA`."""
    others = texts.filter(~matches(texts, _UNLABELLED))
    return len(others) > 0 and pc.match_substring_regex(others, "^[A-Z]{2}$").false_count == 0


def _unlabelled(table: Table, name: str, texts: pa.Array, choices: Choices) -> Bool[np.ndarray, " texts"]:
    """Return which of a label's distinct texts are words for a missing value."""
    asked = choices.reading.unlabelled or choices.earlier.unlabelled
    if asked == (KEEP_ALL,):
        return matches(texts, r"\\n")
    blank = matches(texts, _UNLABELLED) & ~matches(texts, "")
    if (is_code := as_numpy(pc.equal(texts, "NA"))).any() and _are_short_codes(texts) and not choices.format_1:
        if not asked:
            raise InputError(
                f"{table.where}: in the label {name!r}, 'NA' could be a code like the others or a missing value. "
                "Say which: `unlabelled='NA'` leaves those rows unlabelled, and "
                f"`unlabelled='{KEEP_ALL}'` keeps it."
            )
        return blank & ~is_code
    return blank


def categories(table: Table, name: str, choices: Choices, is_label: bool = False) -> Categories:
    """Spellings that differ only in case or in Unicode's form are one category, named as most rows have it."""
    codes, distinct = coded(table.text(name))
    texts, counts = distinct.to_pylist(), np.bincount(codes)
    if is_label and (blank := _unlabelled(table, name, distinct, choices)).any():
        choices.note(
            table,
            f"{texts[blank.argmax()]!r} in {name!r} leaves {counted(counts[blank].sum(), 'row')} with no label",
        )
        texts = ["" if is_blank else text for text, is_blank in zip(texts, blank, strict=True)]
    elif not is_label and not choices.format_1:
        missing = MISSING_WORDS | (set() if _are_short_codes(distinct) else {"NA"})
        texts = ["" if text in missing else text for text in texts]
    texts = [unicodedata.normalize("NFC", text) for text in texts]
    usual: dict[str, str] = {}
    for code in sorted(range(len(texts)), key=lambda code: (-counts[code], texts[code])):
        usual.setdefault(category_key(texts[code]), texts[code])
    merged = [usual[category_key(text)] for text in texts]
    if changed := [(text, other) for text, other in zip(texts, merged, strict=True) if text != other]:
        example = " as ".join(repr(text[:40]) for text in changed[0])
        choices.note(table, f"{counted(len(changed), 'other spelling')} in {name!r} merged, such as {example}")
    found = Categories.of(merged)
    return Categories(found.codes[codes], found.names)
