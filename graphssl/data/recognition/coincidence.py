"""Telling whether two data sets agree in an id or a feature row because they share the item, or by chance."""

import numpy as np
from jaxtyping import Bool, Float, Int

from graphssl.data.columns import Categories, Column, dense, take_rows
from graphssl.data.dataset import Dataset, Level
from graphssl.data.recognition.hashing import Hashes
from graphssl.runtime import memmap

_SAMPLE_ROWS, _PATTERN_ROWS = 2000, 300
_CHANCE_OF_AGREEING = 1e-4
_LONGEST_CYCLE = 32
_BITS_OF_MEASUREMENT = 20
# A match counts if chance would give one in under a thousand pairs of data sets.
_MARGIN_BITS = 10
_LAST_NUMBER = r"^(?P<stem>.*?)(?P<number>\d{1,18})?(?P<rest>\D*)$"


def id_numbering(data: Dataset, level: Level) -> tuple[float, Int[np.ndarray, " rows"]]:
    """Return the share of the possible ids of their kind that are taken, and the rows in the order of their ids.

    The share is 1 for 0, 1, 2 or user1, user2, user3, and near 0 for names, hashes and scattered numbers.
    """
    ids = data.given_ids.get(level, np.arange(data.count(level)))
    if ids.dtype.kind in "iu":
        numbers, kinds = ids.astype(np.int64), np.zeros(len(ids), np.int64)
    else:
        import pyarrow as pa  # Arrow takes 30 MB, which data without text ids does not need.
        from pyarrow import compute as pc

        texts = pc.replace_substring(pa.array(ids.astype(str)), "\n", " ")
        stem, number, rest = (pc.struct_field(pc.extract_regex(texts, _LAST_NUMBER), at) for at in range(3))
        numbers = np.asarray(pc.cast(pc.utf8_lpad(number, 1, "0"), pa.int64()))
        kinds = pc.binary_join_element_wise(stem, rest, " ")
        kinds = np.asarray(pc.index_in(kinds, pc.unique(kinds)))
    order = np.lexsort((numbers, kinds))
    gaps = np.diff(numbers[order])[np.diff(kinds[order]) == 0]
    if 2 * len(gaps) >= len(ids):
        return 1 / max(float(np.median(gaps)), 1), order
    letters = float(np.median(np.char.str_len(ids[:_SAMPLE_ROWS].astype(str))))
    return min(len(ids) / 26 ** min(letters, 12), 1), order


def _surprise(values: Float[np.ndarray, " rows"]) -> float:
    """Return the bits of evidence in two rows having the same value, if that is neither 0 nor blank."""
    distinct, counts = np.unique(values[np.nan_to_num(values) != 0], return_counts=True)
    if not len(distinct):
        return float(np.log2(len(values)))
    is_measured = len(distinct) > 0.9 * counts.sum() > 8 and (distinct != np.round(distinct, 3)).any()
    return _BITS_OF_MEASUREMENT if is_measured else float(np.log2(len(values) * counts.sum() / (counts @ counts)))


def _bits(
    column: Column, rows: int, counts: Bool[np.ndarray, " width"] | bool = True
) -> Float[np.ndarray, " rows"]:
    """Return the bits of evidence in another row having each row's values, in the dimensions where it `counts`."""
    if isinstance(column, Categories):
        return np.log2(rows / np.bincount(column.codes + 1)[column.codes + 1]) * counts
    if not isinstance(column, np.ndarray):
        rarity = np.log2(rows / np.maximum(np.bincount(column.indices, minlength=column.shape[1]), 1))
        return (column != 0) @ (rarity * counts)
    sample, bits = column[:: max(rows // _SAMPLE_ROWS, 1)], np.zeros(rows)
    surprises = np.array([_surprise(values) for values in sample.T], np.float32) * counts
    for block in memmap.sweep(column):
        bits[block] = (np.nan_to_num(column[block]) != 0) @ surprises
    return bits


def feature_evidence(data: Dataset, content: Hashes) -> Float[np.ndarray, " nodes"]:
    """Return log2 of the number of unrelated nodes that each node can be compared with, and equal none by chance.

    Where many rows repeat, the columns depend on each other, and their evidence does not add up.
    """
    if len(np.unique(content)) < 0.8 * len(content):
        return np.zeros(len(content))
    bits = sum((_bits(column, data.num_nodes) for column in data.columns.values()), np.zeros(data.num_nodes))
    return bits - np.log2(data.num_nodes) - _MARGIN_BITS


def agree_beyond_chance(
    data: Dataset, content: Hashes, compared: Bool[np.ndarray, " nodes"], agrees: Bool[np.ndarray, " nodes"]
) -> bool:
    """Return whether more nodes have the features of their earlier namesake than chance explains.

    A row of an ordinary table is too little evidence by itself, but several together are enough. Columns that
    follow the numbering of the nodes are no evidence, since unrelated data sets agree in them.
    """
    from scipy.special import pdtrc

    if not agrees.any():
        return False
    rows, first = data.num_nodes, id_numbering(data, "node")[1][:_PATTERN_ROWS]
    bits = np.zeros(rows)
    for column in data.columns.values():
        bits += _bits(column, rows, _is_irregular(column, first))
    # Columns may depend on each other, which shows in how often whole rows repeat.
    _, which, counts = np.unique(content, return_inverse=True, return_counts=True)
    chances = np.maximum(np.exp2(-bits), (counts[which] - 1) / rows)
    for most in (2**-4, 2**-10):
        telling = compared & (chances <= most)
        found, expected = np.sum(agrees & telling), chances[telling].sum()
        if found > max(5 * expected, 1) and pdtrc(found - 1, expected) < _CHANCE_OF_AGREEING:
            return True
    return False


def _is_irregular(column: Column, rows: Int[np.ndarray, " sample"]) -> Bool[np.ndarray, " width"]:
    """Return which dimensions, in the order of the ids, are not sorted, counting, cyclic or a one-hot id."""
    sample = take_rows(column, rows)
    if isinstance(sample, Categories):
        values = sample.codes[:, None].astype(float)
    else:
        at, places = (abs(sample) > 0).nonzero()
        is_one_hot = sample.shape[1] > 1 and np.array_equal(at, np.arange(len(rows)))
        is_id = is_one_hot and len(np.unique(places)) == len(rows)
        if is_id or not isinstance(sample, np.ndarray):
            return np.full(sample.shape[1], not is_id)
        values = np.nan_to_num(dense(sample)).astype(float)
    steps = np.diff(values, axis=0)
    is_regular = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    is_regular |= 4 * np.sum((steps[1:] == steps[:-1]) & (steps[1:] != 0), axis=0) > 3 * len(steps)
    for shift in range(2, min(_LONGEST_CYCLE, len(values) // 2) + 1):
        is_regular |= (values[shift:] == values[:-shift]).all(axis=0)
    return ~is_regular


def mostly_agree(first: Hashes, second: Hashes) -> bool:
    """Return whether the two agree, place by place, in over half of the places where chance would not make them.

    They come in the order of their ids. Values that come in runs or cycles there agree in any two data sets.
    """
    if len(first) < 4:
        return False
    _, codes = np.unique(np.concatenate([first, second]), return_inverse=True)
    ours, theirs = (np.bincount(half, minlength=codes.max() + 1) for half in np.split(codes, 2))
    shifts = range(1, min(_LONGEST_CYCLE, len(first) // 2) + 1)
    chance = max(ours @ theirs / len(first), *(np.sum(first == np.roll(second, shift)) for shift in shifts))
    return bool(np.sum(first == second) - chance > max((len(first) - chance) / 2, _MARGIN_BITS, len(first) / 8))
