"""Deciding which spellings are the same id, and which stand for no id at all."""

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Int
from pyarrow import compute as pc

from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.table import (
    TEXT,
    Table,
    as_numpy,
    as_text,
    factorize,
    factorize_ids,
    index_in,
    matches,
)
from graphssl.data.wording import counted
from graphssl.errors import InputError

NO_ID = r"|\\N|#N/A|<NA>|[\[<]NULL[\]>]|#(REF!|VALUE!|NAME\?|NULL!)"
# Tools write these for a blank, but they may also be names: NA is Namibia.
_MARKERS = pa.array(["NA", "N/A", "n/a", "NULL", "null", "Null", "NaN", "nan", "None", "(null)", "?", "-"], TEXT)
# Among ids that are all numbers, these words are blanks too.
_NO_NUMBER = r"na|n/a|null|nan|nat|none|nil|undefined|unknown|missing|#nv|\.|--"
_WHOLE, _ZEROS, _POWER = r"-?(0|[1-9]\d*)", r"(\.0+|,00?)", r"(\d(\.\d+)?e\+\d\d|\d\.\d+e\d\d?)"
# A spreadsheet saves a number of twelve digits or more with only its first six.
_ROUNDED = r"^[1-9]([.,]\d{1,5})?E\+(1[1-9]|[2-9]\d)$"


def _are_digits(ids: pa.Array) -> bool:
    return not pc.ascii_is_decimal(ids).false_count


def plain_numbers(ids: pa.Array) -> pa.Array:
    """Return pandas' `12.0` as `12` and R's `1e+05` as `100000`. Beside a code like `12.5`, nothing changes."""
    if _are_digits(ids) or not (floats := matches(ids, f"{_WHOLE}{_ZEROS}|{_POWER}")).any():
        return ids
    if (matches(ids, r"-?\d+\.\d+") & ~floats).any():
        return ids
    powers = as_text(pc.if_else(matches(ids, _POWER), ids, None).cast(pa.float64()))
    plain = pc.if_else(matches(powers, r"\d{1,15}"), powers, pc.replace_substring_regex(ids, f"{_ZEROS}$", ""))
    return pc.if_else(floats, plain, ids)


def are_numbers(ids: pa.Array) -> bool:
    """Return whether a tool could have taken the ids for numbers, and so have written them in its own way."""
    is_blank = matches(ids, NO_ID) | (index_in(ids, _MARKERS) >= 0)
    return bool((matches(ids, rf"-?\d+{_ZEROS}?|{_POWER}") | is_blank).all())


def find_ids(ids: pa.Array, among: pa.Array) -> Int[np.ndarray, " ids"]:
    """Return where each id is in `among`, as it is typed or else as the same number. An unknown id gives -1."""
    found = index_in(ids, among)
    if (found >= 0).all():
        return found
    plain, plain_among = plain_numbers(ids), plain_numbers(among)
    if plain is ids and plain_among is among:
        return found
    return np.where(found >= 0, found, index_in(plain, plain_among))


def spelled_as(ids: pa.Array, known: pa.Array) -> pa.Array:
    """Return `ids` with the numbers among them written as they are in `known`."""
    plain = plain_numbers(ids)
    if plain is ids and plain_numbers(known) is known:
        return ids
    found = find_ids(ids, known)
    return pc.coalesce(known.take(pa.array(found, mask=found < 0)), plain if are_numbers(ids) else ids)


def respelled(ends: Int[np.ndarray, "rows 2"], ids: pa.Array) -> tuple[Int[np.ndarray, "rows 2"], pa.Array]:
    """Return the ends and the distinct ids again, after some `ids` became equal or null. A missing end is -1."""
    numbers = np.full(len(ids) + 1, -1, ends.dtype)
    numbers[:-1][as_numpy(ids.is_valid())], distinct = factorize_ids(ids.drop_null())
    return (ends if len(distinct) == len(ids) else numbers[ends]), distinct


def require_intact(table: Table, ids: pa.Array, held: Bool[np.ndarray, "2 ids"], is_one_kind: bool) -> None:
    """Refuse ids that a spreadsheet has damaged, by rounding them or by dropping one column's leading zeros.

    `held` says which of the distinct `ids` each of the two columns holds.
    """
    if not _are_digits(ids):
        if len(rounded := ids.filter(pc.match_substring_regex(ids, _ROUNDED))):
            raise InputError(
                f"{table.where} has ids such as {rounded[0].as_py()!r}, whose last digits a spreadsheet has "
                "rounded away, so different nodes have the same id. Export the ids again as text."
            )
    elif is_one_kind and (padded := as_numpy(pc.match_substring_regex(ids, r"^0\d"))).any():
        for one, other in (held, held[::-1]):
            with_zeros = ids.filter(padded & one)
            is_found = index_in(pc.utf8_ltrim(with_zeros, "0"), ids.filter(other)) >= 0
            if not (padded & other).any() and is_found.sum() >= max(3, len(with_zeros) / 2):
                typed = with_zeros[is_found.argmax()].as_py()
                raise InputError(
                    f"{table.where} has ids such as {typed!r} in one column and {typed.lstrip('0')!r} in the "
                    "other, which seems to have lost its leading zeros. Write the ids alike in both, or if they "
                    "are different nodes, give `bipartite=True`."
                )


def stand_for_blanks(
    ids: pa.Array, degrees: Int[np.ndarray, "2 ids"], listed: pa.Array | None, has_root: bool
) -> Bool[np.ndarray, " ids"]:
    """Return which of an edge list's distinct ids are no node.

    `listed` holds the ids of the node tables, if there are any. In a tree that `has_root`, a single -1 is a blank.
    """
    if _are_digits(ids):
        return np.zeros(len(ids), bool)
    blank, marked = matches(ids, NO_ID), index_in(ids, _MARKERS) >= 0
    if (words := matches(ids, _NO_NUMBER)).any() and _are_digits(ids.filter(~(blank | marked | words))):
        marked |= words
    in_one_column = (degrees == 0).any(axis=0)
    if (sentinel := matches(ids, "-1") & in_one_column).any() and _are_digits(
        ids.filter(~(blank | marked | sentinel))
    ):
        marked |= sentinel & (has_root | (degrees.max(axis=0) > 1))
    if not marked.any():
        return blank
    if listed is not None:
        is_unlisted = find_ids(ids, listed) < 0
        marked &= is_unlisted
        if not (is_unlisted & ~blank & ~marked).any():
            return blank | marked
    others = ids.filter(~blank & ~marked)
    if matches(others, r"0\d+").any() and len(pc.utf8_length(others).unique()) > 1:
        return blank  # No tool has taken these for numbers, so they are as they were typed.
    if len(others) and matches(others, r".*\d.*").all():
        return blank | marked
    if pc.match_substring_regex(others, "^[A-Z]{2}$").true_count:
        marked &= ~matches(ids, "NA")
    # Among words, a blank may be in both columns only if it is in capitals, as a word is not.
    is_word = matches(ids, "none|null|nan") & ~as_numpy(pc.is_in(ids, pa.array(["NULL", "NaN"], TEXT)))
    is_likely = in_one_column & ((degrees[1] > 0) | (degrees[0] > 1))
    return blank | (marked & (is_likely | ~(is_word | matches(ids, "NA"))))


def in_one_case(table: Table, ids: pa.Array, listed: pa.Array | None, context: ReadContext) -> pa.Array:
    """Return an edge list's distinct ids, with `Bob` and `bob` written alike if they are one node.

    A node table settles it by listing one or both. Addresses are one node in any case, and short or random codes
    never are.
    """
    chosen = context.options.id_case or context.previous.id_case
    if chosen == "keep" or _are_digits(ids):
        return ids
    own = listed.unique() if listed is not None else ids[:0]
    both = pa.concat_arrays([own, ids])
    lower = pc.utf8_lower(both)
    codes, _ = factorize(lower)
    first = np.unique(codes, return_index=True)[1][codes[len(own) :]]
    differs = as_numpy(pc.not_equal(both.take(first), ids)) & (index_in(ids, own) < 0)
    if not differs.any():
        return ids
    if chosen is None:
        pairs = pa.concat_arrays([ids.filter(differs), both.take(first[differs])])
        is_address = matches(ids, r"\S+@\S+\.\w+|0x[\da-f]{8,}|[\da-f-]{32,36}")
        forms = pc.utf8_lower, pc.utf8_upper, pc.utf8_title, pc.utf8_capitalize
        are_words = np.any([as_numpy(pc.equal(form(pairs), pairs)) for form in forms], axis=0).mean() >= 0.5
        is_random = pc.match_substring_regex(ids, r"^[\w-]*[a-z][\w-]*[A-Z][\w-]*$").true_count > len(ids) / 3
        differs &= is_address | (matches(ids, r"(\w+:)?([^:]*\pL){3}[^:]*") & (are_words and not is_random))
        if (open_ids := np.flatnonzero(differs & ~is_address & (first >= len(own)))).size:
            one, other = both[first[open_ids[0]]].as_py()[:60], ids[open_ids[0]].as_py()[:60]
            raise InputError(
                f"{table.where} has ids that differ only in letter case, such as {one!r} and {other!r}. "
                "If they are one node, give `id_case='ignore'`, and if they are two, `id_case='keep'`."
            )
    if differs.any():
        example = f"{ids[differs.argmax()].as_py()[:40]!r} as {both[first[differs.argmax()]].as_py()[:40]!r}"
        context.note(table, f"{counted(differs.sum(), 'id')} in other letter case merged, such as {example}")
    return pc.if_else(differs, both.take(first), ids)
