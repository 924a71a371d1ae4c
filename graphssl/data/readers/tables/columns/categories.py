"""Parsing a column of categories or classes."""

import unicodedata

import numpy as np
import pyarrow as pa
from jaxtyping import Bool
from pyarrow import compute as pc

from graphssl.data.columns import MISSING_WORDS, Categories, category_key
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.table import Table, as_numpy, factorize, matches
from graphssl.data.unlabelled import KEEP_ALL
from graphssl.data.wording import counted
from graphssl.errors import InputError

_UNLABELLED = r"|na|n/a|nan|null|<na>|\\n|\?|#[a-z/0]+[!?]|#n/a"


def are_codes(table: Table, name: str) -> bool:
    """Return whether a column's numbers are names, as postcodes with a leading zero and pandas' categories are."""
    kind = table.columns[name].type
    if pa.types.is_large_string(kind) or pa.types.is_string(kind):
        return any(len(text) > 1 and text.isdigit() for text in _starting(table.text(name), "0"))
    return bool(pa.types.is_dictionary(kind))


def _starting(texts: pa.Array, start: str) -> list[str]:
    found = texts.filter(pc.and_(pc.starts_with(texts, start), pc.ascii_is_decimal(texts)))
    return list(found.unique()[:2].to_pylist())


def _are_short_codes(texts: pa.Array) -> bool:
    """Return whether `NA` would be one more of these values, as it is among `EU` and `SA`."""
    others = texts.filter(~matches(texts, _UNLABELLED))
    return len(others) > 0 and pc.match_substring_regex(others, "^[A-Z]{2}$").false_count == 0


def _unlabelled(table: Table, name: str, texts: pa.Array, context: ReadContext) -> Bool[np.ndarray, " texts"]:
    """Return which of a label's distinct texts are words for a missing value."""
    asked = context.options.unlabelled or context.previous.unlabelled
    if asked == (KEEP_ALL,):
        return matches(texts, r"\\n")
    blank = matches(texts, _UNLABELLED) & ~matches(texts, "")
    if (is_code := as_numpy(pc.equal(texts, "NA"))).any() and _are_short_codes(texts) and not context.format_1:
        if not asked:
            raise InputError(
                f"{table.where}: in the label {name!r}, 'NA' could be a code like the others or a missing value. "
                "Say which: `unlabelled='NA'` leaves those rows unlabelled, and "
                f"`unlabelled='{KEEP_ALL}'` keeps it."
            )
        return blank & ~is_code
    return blank


def parse_categories(table: Table, name: str, context: ReadContext, is_label: bool = False) -> Categories:
    """Return a column's categories. Spellings that differ only in case or Unicode form take the commonest one."""
    codes, distinct = factorize(table.text(name))
    texts, counts = distinct.to_pylist(), np.bincount(codes)
    if is_label and (blank := _unlabelled(table, name, distinct, context)).any():
        context.note(
            table,
            f"{texts[blank.argmax()]!r} in {name!r} leaves {counted(counts[blank].sum(), 'row')} with no label",
        )
        texts = ["" if is_blank else text for text, is_blank in zip(texts, blank, strict=True)]
    elif not is_label and not context.format_1:
        missing = MISSING_WORDS | (set() if _are_short_codes(distinct) else {"NA"})
        texts = ["" if text in missing else text for text in texts]
    texts = [unicodedata.normalize("NFC", text) for text in texts]
    usual: dict[str, str] = {}
    for code in sorted(range(len(texts)), key=lambda code: (-counts[code], texts[code])):
        usual.setdefault(category_key(texts[code]), texts[code])
    merged = [usual[category_key(text)] for text in texts]
    if changed := [(text, other) for text, other in zip(texts, merged, strict=True) if text != other]:
        example = " as ".join(repr(text[:40]) for text in changed[0])
        context.note(table, f"{counted(len(changed), 'other spelling')} in {name!r} merged, such as {example}")
    found = Categories.of(merged)
    return Categories(found.codes[codes], found.names)
