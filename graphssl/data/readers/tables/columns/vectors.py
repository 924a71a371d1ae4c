"""Lists that were saved as the text of one cell, as pandas, NumPy, PyTorch, R, Julia, JSON and SQL print them."""

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from graphssl.data.readers.tables.columns.numbers import BLANK, are_written_numbers
from graphssl.data.readers.tables.columns.sparse_vectors import bit_strings, sparse_vectors
from graphssl.data.readers.tables.table import Table, as_text, factorize, matches
from graphssl.errors import InputError, keyword

_NUMBER = r"(?:[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf)|nan|na|null|none|true|false|\.\.\.)"
_ITEMS = rf"{_NUMBER}(?:[\s,;|]+{_NUMBER})*"
_INSIDE = rf"\s*(?:{_ITEMS},?)?\s*"
# An interval such as (0, 10] is a category, and (5) is an accountant's negative number.
_BRACKETED = rf"\[+{_INSIDE}\]+|\{{{_INSIDE}\}}|\(\s*{_NUMBER}[\s,]+(?:{_ITEMS})?\s*\)"
_WRAPPERS = (
    (r"np\.\w+\(([^()]*)\)", r"\1"),
    (r"(?s)^(?:array|tensor|DenseVector|Array)\((\[.*\])(?:,\s*\w+=.*)?\)$", r"\1"),
    (r"^(?:Float|Int)\d\d\[", "["),
    (r"^(?:c|list|POINT ?|WrappedArray|ArraySeq|Vector|List)\(", "("),
    (r"""['"](-?\d*\.\d+(?:e[+-]?\d+)?)['"]""", r"\1"),
    (r"\]\s*,?\s*\[", " "),
)
_QUOTED = r"""(?:'[^']*'|"[^"]*")"""
_SAMPLE = 200


def number_lists(table: Table, name: str) -> pa.Array | None:
    """Return a column of text as lists of numbers, with null for a blank, or `None` if it holds something else."""
    column = table.columns[name]
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return None
    if (lists := bit_strings(table, name)) is not None or (lists := sparse_vectors(table, name)) is not None:
        return lists
    if not matches(table.text(name)[: 50 * _SAMPLE], r".*\S[\s,;|].*|[\[{].*").any() and column[0].as_py():
        return None
    codes, typed = factorize(table.text(name))
    blank = matches(typed, BLANK)
    if not _are_lists(_unwrapped(typed.filter(~blank)[:_SAMPLE])):
        return None
    texts = _unwrapped(typed)
    is_cut = matches(texts, r".*\.\.\..*")
    if (bad := (~blank & ~matches(texts, f"{_BRACKETED}|{_ITEMS}")) | is_cut).any():
        row = np.argmax(bad[codes])
        fault = "a vector that was cut short with '...' when it was printed" if is_cut[codes[row]] else "no vector"
        raise InputError(
            f"{table.at(row)}: {name!r} is {typed[codes[row]].as_py()[:60]!r}, which is {fault}. "
            f"Save all its numbers, or use {keyword('categorical', name)} or {keyword('ignore', name)}."
        )
    texts = pc.utf8_trim(texts, "[](){}, \t\r\n")
    blank = blank | matches(texts, "")
    if matches(texts.filter(~blank), r"-?\d+(,\d+)?(\s*[;|]\s*-?\d+(,\d+)?)+").all():
        texts = pc.replace_substring(texts, ",", ".")
    lists = pc.split_pattern_regex(pc.if_else(blank, None, texts), r"[\s,;|]+")
    items = lists.values
    if matches(texts, r".*[ulo].*|.*na.*").any():
        for word, number in (("na|null|none", "nan"), ("true", "1"), ("false", "0")):
            items = pc.replace_substring_regex(items, f"(?i)^(?:{word})$", number)
    numbers = pa.ListArray.from_arrays(lists.offsets, items.cast(pa.float64()), mask=pa.array(blank))
    return numbers.take(codes)


def _unwrapped(texts: pa.Array) -> pa.Array:
    for pattern, replacement in _WRAPPERS if matches(texts, r""".*\w ?\(.*|\w+\[.*|\[[\['"].*""").any() else ():
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _are_lists(texts: pa.Array) -> bool:
    if not len(texts):
        return False
    if matches(texts, _BRACKETED).mean() >= 0.9:
        return True
    # `1,5` and `1 234` are single numbers, and a phone number begins with a plus or a zero, or has even groups.
    is_list = matches(texts, _ITEMS) & ~matches(texts, r"\+.*|(.*\s)?0\d.*")
    if matches(texts, r"\d{3,4}( \d{3,4})+").all():
        return False
    return bool(is_list.all() and np.mean(~are_written_numbers(texts)) > 0.1)


def word_lists(table: Table, name: str) -> pa.Array | None:
    """Return cells such as `['a', 'b']` as lists of text, or `None` if they are something else."""
    if not matches(as_text(table.columns[name][: 50 * _SAMPLE]), r"\[.*").any():
        return None
    blank = matches(texts := table.text(name), BLANK)
    if blank.all() or not (blank | matches(texts, rf"\[\s*({_QUOTED}(\s*,?\s*{_QUOTED})*)?\s*\]")).all():
        return None
    inner = pc.replace_substring_regex(pc.if_else(blank, None, texts), r"""^\[\s*['"]?|['"]?\s*\]$""", "")
    return pc.split_pattern_regex(inner, r"""['"]\s*,?\s*['"]""")
