"""Lists that were saved as the text of one cell, as pandas, NumPy, PyTorch, R, JSON and SQL print them."""

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Float, Shaped
from pyarrow import compute as pc

from graphssl.data.readers.tables.columns import values
from graphssl.data.readers.tables.table import Table, as_numpy, as_text, coded, matches
from graphssl.errors import InputError, keyword

_NUMBER = r"(?:[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf)|nan|na|null|none|true|false|\.\.\.)"
_ITEMS = rf"{_NUMBER}(?:[\s,;|]+{_NUMBER})*"
_INSIDE = rf"\s*(?:{_ITEMS},?)?\s*"
# An interval such as (0, 10] is a category, and (5) is an accountant's negative number.
_BRACKETED = rf"\[+{_INSIDE}\]+|\{{{_INSIDE}\}}|\(\s*{_NUMBER}[\s,]+(?:{_ITEMS})?\s*\)"
_WRAPPERS = (
    (r"np\.\w+\(([^()]*)\)", r"\1"),
    (r"(?s)^(?:array|tensor|DenseVector|Array)\((\[.*\])(?:,\s*\w+=.*)?\)$", r"\1"),
    (r"^(?:c|list|POINT ?|WrappedArray|ArraySeq|Vector|List)\(", "("),
    (r"""['"](-?\d*\.\d+(?:e[+-]?\d+)?)['"]""", r"\1"),
    (r"\]\s*,?\s*\[", " "),
)
_QUOTED = r"""(?:'[^']*'|"[^"]*")"""
_SPARK = r"\(\d{1,9}, ?\[[\d, ]*\], ?\[[-+\d.e, ]*\]\)"
_LIBSVM, _TIMES = r"\d{1,9}:[-+\d.e]+( \d{1,9}:[-+\d.e]+)*", r"[^ ]*|\d\d?:\d\d( \d\d?:\d\d)*"
_SAMPLE = 200
_MAX_DENSE_VALUES = 2**27


def number_lists(table: Table, name: str) -> pa.Array | None:
    """Return a column of text as lists of numbers, with null for a blank, or `None` if it holds something else."""
    column = table.columns[name]
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return None
    if (lists := _bit_strings(table, name)) is not None or (lists := _sparse_vectors(table, name)) is not None:
        return lists
    if not matches(table.text(name)[: 50 * _SAMPLE], r".*\S[\s,;|].*|[\[{].*").any() and column[0].as_py():
        return None
    codes, typed = coded(table.text(name))
    blank = matches(typed, values.BLANK)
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


def _filled_like(table: Table, name: str, pattern: str) -> pa.Array | None:
    """Return a column with null for each blank if all its other cells match `pattern`, and otherwise `None`."""
    if not matches(table.head(name, _SAMPLE), pattern).any():
        return None
    blank = matches(texts := table.text(name), values.BLANK)
    return pc.if_else(blank, None, texts) if (blank | matches(texts, pattern)).all() else None


def _bit_strings(table: Table, name: str) -> pa.Array | None:
    """Return fingerprints such as `0010110100100001` as lists of their bits."""
    if (texts := _filled_like(table, name, "[01]{16,}")) is None:
        return None
    filled = texts.drop_null()
    if len(lengths := pc.binary_length(filled).unique()) > 1:
        return None
    bits = np.frombuffer("".join(filled.to_pylist()).encode(), np.uint8) - ord("0")
    return _as_lists(bits.reshape(-1, lengths[0].as_py()), as_numpy(texts.is_valid()))


def _sparse_vectors(table: Table, name: str) -> pa.Array | None:
    """Return Spark's `(5,[0,3],[1.5,2.0])` and LIBSVM's `1:1.5 4:2` as lists of all their numbers."""
    if (texts := _filled_like(table, name, _SPARK)) is not None:
        parts = pc.extract_regex(texts.drop_null(), r"\((?P<size>\d+), ?\[(?P<places>.*)\], ?\[(?P<values>.*)\]\)")
        width, places, numbers = pc.max(parts.field(0).cast(pa.int64())).as_py(), parts.field(1), parts.field(2)
    elif (texts := _filled_like(table, name, _LIBSVM)) is not None and not matches(table.text(name), _TIMES).all():
        places, numbers = (pc.replace_substring_regex(texts.drop_null(), cut, "") for cut in (r":\S+", r"\d+:"))
        width = None
    else:
        return None
    places, numbers = (
        pc.split_pattern_regex(pc.if_else(matches(part, ""), None, part), "[, ]+") for part in (places, numbers)
    )
    try:
        matrix = _scattered(places.cast(pa.list_(pa.int64())), numbers.cast(pa.list_(pa.float64())), width)
    except ValueError as error:
        raise InputError(
            f"{table.where}: cannot read the sparse vectors in {name!r} ({error}). Give them as a SciPy matrix in "
            f"`features=`, or leave them out with {keyword('ignore', name)}."
        ) from None
    return _as_lists(matrix, as_numpy(texts.is_valid()))


def spark_vectors(column: pa.StructArray) -> pa.Array:
    """Return the records in which Spark saves vectors to Parquet as lists, or as they are if they are malformed."""
    filled = column.drop_null()
    is_dense, numbers = as_numpy(filled.field("type")) == 1, filled.field("values")
    try:
        if is_dense.all():
            return column.flatten()[3]
        width = pc.max(filled.field("size")).as_py()
        sparse = _scattered(filled.field("indices").filter(~is_dense), numbers.filter(~is_dense), width)
        matrix = np.empty((len(filled), width))
        matrix[~is_dense], matrix[is_dense] = (
            sparse,
            as_numpy(numbers.filter(is_dense).flatten()).reshape(-1, width),
        )
    except (ValueError, TypeError, pa.ArrowException):
        return column
    return _as_lists(matrix, as_numpy(column.is_valid()))


def _scattered(places: pa.Array, numbers: pa.Array, width: int | None) -> Float[np.ndarray, "rows width"]:
    """Return the matrix whose rows have these lists of `numbers` at these lists of `places`."""
    rows, columns = as_numpy(pc.list_parent_indices(places)), as_numpy(places.flatten())
    width = int(columns.max(initial=0)) + 1 if width is None else width
    if len(places) * width > _MAX_DENSE_VALUES:
        raise ValueError(f"they span over {_MAX_DENSE_VALUES:,} values")
    if not pc.list_value_length(places).equals(pc.list_value_length(numbers)) or (columns >= width).any():
        raise ValueError("their positions and values do not fit")
    matrix = np.zeros((len(places), width))
    matrix[rows, columns] = as_numpy(numbers.flatten())
    return matrix


def _as_lists(matrix: Shaped[np.ndarray, "filled width"], is_filled: Bool[np.ndarray, " rows"]) -> pa.Array:
    offsets = np.append(0, np.cumsum(is_filled)) * matrix.shape[1]
    return pa.LargeListArray.from_arrays(offsets, matrix.ravel().astype(np.float64), mask=pa.array(~is_filled))


def _unwrapped(texts: pa.Array) -> pa.Array:
    for pattern, replacement in _WRAPPERS if matches(texts, r""".*\w ?\(.*|\[[\['"].*""").any() else ():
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
    return bool(is_list.all() and np.mean(~values.are_numbers(texts)) > 0.1)


def word_lists(table: Table, name: str) -> pa.Array | None:
    """Return cells such as `['a', 'b']` as lists of text, or `None` if they are something else."""
    if not matches(as_text(table.columns[name][: 50 * _SAMPLE]), r"\[.*").any():
        return None
    blank = matches(texts := table.text(name), values.BLANK)
    if blank.all() or not (blank | matches(texts, rf"\[\s*({_QUOTED}(\s*,?\s*{_QUOTED})*)?\s*\]")).all():
        return None
    inner = pc.replace_substring_regex(pc.if_else(blank, None, texts), r"""^\[\s*['"]?|['"]?\s*\]$""", "")
    return pc.split_pattern_regex(inner, r"""['"]\s*,?\s*['"]""")
