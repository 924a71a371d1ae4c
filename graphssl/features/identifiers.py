"""Telling ids and codes from features. An id is left out, and a code is a category even if it is a number."""

import re

import numpy as np

from graphssl.data import names
from graphssl.data.columns import Categories, Column
from graphssl.data.dataset import Dataset
from graphssl.data.readers.attributes import TYPE_NAMES
from graphssl.features.text import fit_words, is_free_text
from graphssl.runtime import memmap

_CODE = re.compile(
    r"(.* )?(zip|(zip|post|postal|bar)?code|postal|plz|fips|key|sku|isbn|issn|ean|upc|asin|ssn|iban|phone|"
    r"telephone|mcc|naics|sic|pk|fk)( \d)?"
)
# These name a row only if no two rows share one: an account number does, and a core number does not.
_SERIAL = re.compile(r"(.* )?(number|no|nr|idx|index|serial)|num|row|[a-z]{1,3}id")
_JOINED_ID = re.compile(r"[a-z]{4,}id")
_WORDS_IN_ID = re.compile(r".*(aid|acid|oid|lipid|fluid|liquid|solid|valid|grid|hybrid|humid|rapid|bid|covid|mid)")


def is_code_name(name: str) -> bool:
    """Return whether a column of this name holds ids or codes, such as `resultId`, `userid` or `ZIP code`."""
    words = " ".join(names.words(name))
    is_joined = _JOINED_ID.fullmatch(words) and not _WORDS_IN_ID.fullmatch(words)
    return bool(names.is_id(name) or is_joined or (_CODE.fullmatch(words) and " of " not in words))


def as_codes(name: str, column: Column, data: Dataset) -> Column:
    """Return whole numbers as categories if their name says that they are codes, unless `keep` names them."""
    if not isinstance(column, np.ndarray) or column.shape[1] != 1 or _is_kept(name, data):
        return column
    words = " ".join(names.words(name))
    is_serial = _SERIAL.fullmatch(words) and not _WORDS_IN_ID.fullmatch(words)
    if not (is_serial or is_code_name(name)) or (column % 1 > 0).any():
        return column
    codes = Categories.of(column[:, 0])
    return codes if is_code_name(name) or len(codes.names) == len(column) > 20 else column


def _is_kept(name: str, data: Dataset) -> bool:
    return names.matching(name, data.reading.get("keep", ())) is not None


def is_id(name: str, given: Column, on: str, data: Dataset) -> bool:
    """Return whether hardly any two nodes, or edges, share a value of this column, and it is not free text."""
    column = as_codes(name, given, data)
    if not isinstance(column, Categories) or (on == "edge" and name in TYPE_NAMES) or _is_kept(name, data):
        return False
    counts = np.bincount(column.codes + 1)[1:]
    rows, distinct = counts.sum(), np.count_nonzero(counts)
    memmap.release(column.codes)
    if not (rows == distinct > 2 or distinct > max(0.9 * rows, 20)):
        return False
    return is_code_name(name) or not (is_free_text(column) and fit_words(column, 1)[0])
