"""Parsing a column of numbers, however people spell them."""

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Float
from pyarrow import compute as pc

from graphssl.data.columns import TRUTH
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.table import Table, as_numpy, factorize, matches
from graphssl.errors import InputError, keyword

BLANK = r"|na|n/a|n\.a\.|nan|nat|null|[(\[<]null[)\]>]|none|<na>|\\n|[-–—?.]|#[a-z/0]+[!?]|#n/a"  # noqa: RUF001
_NO_NUMBER = r"\(?(unknown|missing|undefined|nil|null|blank|not available)\)?|--+|\.\.+|k\. ?a\.|#nv|#n/[bd]"
_PLAIN = r"[+-]?(inf|infinity|({whole}({mark}\d*)?|{mark}\d+)(e[+-]?\d+)?)"
_NUMBER = {
    "point": _PLAIN.format(whole=r"(\d+|[1-9]\d{0,2}(,\d\d\d?)*,\d{3})", mark=r"\."),
    "comma": _PLAIN.format(whole=r"(\d+|[1-9]\d{0,2}(\.\d{3})+)", mark=","),
}
# These rewrite minus signs, currencies and per cent, spaces between thousands, and accountants' negative numbers.
_SPELLINGS = (
    (r"[\x{2212}\x{2013}]", "-"),
    (r"\s*[\p{Sc}%]\s*", ""),
    (r"(\d)[ '\x{2019}](\d{3})(?:[ '\x{2019}](\d{3}))?", r"\1\2\3"),
    (r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2"),
)


def parse_numbers(
    table: Table, name: str, context: ReadContext, required: bool = False
) -> Float[np.ndarray, " rows"] | None:
    """Return a column's numbers with NaN for a blank, or `None` for text. A stray text among numbers is refused."""
    column = table.columns[name]
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    if any(is_kind(column.type) for is_kind in kinds):
        values = as_numpy(column.cast(pa.float64(), safe=False))
    else:
        codes, texts = factorize(table.text(name))
        blank = np.zeros(len(texts), bool) if _are_digits(texts) else _blanks_among_numbers(texts, context)
        try:
            values = as_numpy(pc.if_else(blank, None, texts).cast(pa.float64()))
            is_doubtful = table.separator != "," and not _are_digits(texts)
            is_doubtful = is_doubtful and bool(matches(texts, r"-?[1-9]\d{0,2}\.\d{3}").any())
        except pa.ArrowInvalid:
            is_doubtful = True
        if is_doubtful:
            values = _spelled(table, name, pc.if_else(blank, None, texts), codes, context)
        if is_of_other_kind(
            table, name, "a number", texts, codes, np.isnan(values) & ~blank, ~np.isnan(values), required
        ):
            return None
        if is_doubtful and not context.format_1:
            values = _in_one_unit(table, name, texts, values, context)
        values = values[codes]
    if (infinite := np.flatnonzero(np.isinf(values))).size:
        raise InputError(
            f"{table.at(infinite[0])}: {name!r} is infinite. Values must be finite: correct it or leave it blank."
        )
    return values


def _blanks_among_numbers(texts: pa.Array, context: ReadContext) -> Bool[np.ndarray, " texts"]:
    """Return which distinct texts are blanks. Words such as `unknown` are so only if all the rest are numbers."""
    blank = matches(texts, BLANK)
    if context.format_1 or not (words := matches(texts, _NO_NUMBER)).any():
        return blank
    rest = texts.filter(~blank & ~words)
    return blank | words if len(rest) and are_written_numbers(rest).all() else blank


def are_written_numbers(texts: pa.Array) -> Bool[np.ndarray, " texts"]:
    """Return which texts are one number, with either decimal mark."""
    return matches(_plain(texts), "|".join(_NUMBER.values()))


def _plain(texts: pa.Array, any_groups: bool = False) -> pa.Array:
    """Return texts without the signs and spaces that people write in and around numbers."""
    texts = pc.utf8_normalize(texts.fill_null(""), "NFKC")
    if not any_groups:  # A phone or card number has groups of four digits, which are no thousands.
        texts = pc.replace_substring_regex(texts, r"\d \d{4}|^\d{4,} \d", "_")
    for pattern, replacement in _SPELLINGS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _in_one_unit(table: Table, name: str, texts: pa.Array, values: np.ndarray, context: ReadContext) -> np.ndarray:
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
    context.note(table, f"{name!r} has per cent beside fractions, so 5% is read as 0.05")
    return np.where(per_cent, values / 100, values)


def _are_digits(texts: pa.Array) -> bool:
    return pc.ascii_is_decimal(texts).false_count == 0


def is_of_other_kind(
    table: Table,
    name: str,
    kind: str,
    texts: pa.Array,
    codes: np.ndarray,
    bad: np.ndarray,
    good: np.ndarray,
    required: bool,
) -> bool:
    """Return whether the column is of another kind. If all but a few values are of this kind, those are refused."""
    if not bad.any():
        return False
    if required or (bad.sum() <= max(1, good.sum() / 10) and bad[codes].sum() < good[codes].sum()):
        row = np.argmax(bad[codes])
        raise InputError(
            f"{table.at(row)}: {name!r} is {texts[codes[row]].as_py()[:60]!r}, which is not {kind}. "
            f"Correct it, or use {keyword('categorical', name)} or {keyword('ignore', name)}."
        )
    return True


def _spelled(table: Table, name: str, texts: pa.Array, codes: np.ndarray, context: ReadContext) -> np.ndarray:
    """Return the number that each distinct text stands for, or NaN."""
    if len(texts) <= 16:
        words = [text and text.lower() for text in texts.to_pylist()]
        if set(words) <= {*TRUTH, None} and set(words) - {None} not in ({"f"}, {"n"}, {"t"}, {"y"}):
            return np.array([TRUTH.get(word, np.nan) for word in words], np.float64)
    texts, read = _plain(texts, any_groups=context.format_1), {}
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
    chosen = context.options.decimal or context.previous.decimal or _decimal_mark(table)
    if chosen is None and "," in typed:
        raise InputError(
            f"{table.at(row)}: {name!r} is {typed!r}, which could be {point[codes[row]]:g} or "
            f"{comma[codes[row]]:g}. Give the decimal mark with `decimal='point'` or `decimal='comma'`."
        )
    if chosen is None and table.separator == ";":
        context.note(
            table, f"{typed!r} in {name!r} is a fraction; `decimal='comma'` makes it {comma[codes[row]]:g}"
        )
    elif chosen == "comma" or "," in typed:
        context.note(table, f"{typed!r} in {name!r} is read as {read[str(chosen)][codes[row]]:g}")
    return read[chosen or "point"]


def _decimal_mark(table: Table) -> str | None:
    """Return the decimal mark that the table's other numbers have, if they agree on one."""
    marks = set()
    for column in list(table.columns.values())[:100]:
        if pa.types.is_large_string(column.type):
            texts = column[:1000].fill_null("")
            point, comma = (matches(texts, f"{pattern}|{BLANK}").all() for pattern in _NUMBER.values())
            marks |= {"point" if point else "comma"} if point != comma else set()
    return marks.pop() if len(marks) == 1 else None


def required_numbers(table: Table, name: str, context: ReadContext) -> Float[np.ndarray, " rows"]:
    """Return a column's numbers with NaN for a blank, and refuse any other text."""
    values = parse_numbers(table, name, context, required=True)
    assert values is not None
    return values
