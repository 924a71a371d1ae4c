"""Numbers that carry a unit in each cell, such as `68.6 kg`, `USD 82.17` or `1.2k`."""

import pyarrow as pa
from pyarrow import compute as pc

from graphssl.data.readers.tables.columns.numbers import BLANK
from graphssl.data.readers.tables.table import Table, factorize, matches
from graphssl.errors import InputError, keyword

_AMOUNT = r"[-+]?\d[\d.,]*"
_CURRENCY = r"(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|BRL|MXN|SEK|NOK|DKK|PLN|ZAR)"
_UNIT = rf"(?: [\pL°][\pL/°²³]{{0,9}}|°[CF]?|[kmµ]?g|[kcm]m|ms|[kMG]B|m[lL]|[nµu]M|{_CURRENCY})"
_MULTIPLES = {"[kK]": "e3", "M": "e6", "(?:B|bn)": "e9"}


def without_unit(table: Table, name: str) -> pa.Array | None:
    """Return a column's text without the one unit that its numbers share, or `None` if it is no such column.

    Raises:
        InputError: The amounts are in several currencies.
    """
    start = table.columns[name][:100]
    if (
        not pa.types.is_large_string(start.type)
        or not matches(start.fill_null(""), r".*\d ?[\pL°].*|[a-z]{3} ?\d.*").any()
    ):
        return None
    codes, texts = factorize(table.text(name))
    filled = texts.filter(~matches(texts, BLANK))
    if (
        _all_match(filled, rf"\p{{Sc}}?\d+(\.\d+)?({'|'.join(_MULTIPLES)})?")
        and matches(filled, r".*\..*|\d+").any()
    ):
        for letter, exponent in _MULTIPLES.items():
            texts = pc.replace_substring_regex(texts, rf"(\d){letter}$", rf"\1{exponent}")
        return texts.take(codes)
    if not _all_match(filled, rf"{_CURRENCY} ?{_AMOUNT}|{_AMOUNT}{_UNIT}"):
        return None
    units = pc.utf8_trim_whitespace(pc.replace_substring_regex(filled, _AMOUNT, "")).unique()
    if len(units) > 1 and _all_match(units, _CURRENCY):
        raise InputError(
            f"{table.where}: {name!r} has amounts in {' and '.join(units.to_pylist())}. Convert them to one "
            f"currency, or leave it out with {keyword('ignore', name)}."
        )
    if len({unit.removesuffix("s") or unit for unit in units.to_pylist()}) > 1:
        return None
    return pc.replace_substring_regex(texts, rf"^{_CURRENCY} ?|(\d){_UNIT}$", r"\1").take(codes)


def _all_match(texts: pa.Array, pattern: str) -> bool:
    """Return whether all texts match. Unlike `matches`, this minds letter case, because `5 m` is not `5M`."""
    return len(texts) > 0 and pc.match_substring_regex(texts, f"^(?:{pattern})$").false_count == 0
