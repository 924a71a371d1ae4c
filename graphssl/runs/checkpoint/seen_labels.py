"""The record of the labels that shaped an encoder, by which they are recognised under any name or coding."""

from itertools import product
from typing import Literal, NamedTuple

import msgspec
import numpy as np
from jaxtyping import Bool, Int, UInt

from graphssl.data.columns import TRUTH
from graphssl.data.dataset import Level
from graphssl.data.recognition.hashing import plain_name, text_hashes
from graphssl.data.recognition.matching import Match
from graphssl.data.targets import Target
from graphssl.runs.checkpoint.stored_array import StoredArray

_RANKS, _COARSE_RANKS = 250, 8
_MOST_COMPARED = 2000
# Two columns hold one label if either tells this share of the other, with this many bits of evidence.
_SAME, _LEAST_BITS = 0.6, 8
# Columns of one name hold different labels if this many rows show them to tell under this share of each other.
_LEAST_ROWS_TO_DIFFER, _UNRELATED = 8, 0.25


class _Dependence(NamedTuple):
    share: float
    bits: float


class SeenLabels(msgspec.Struct, frozen=True):
    """A record of which rows share a class, or of the ranks of their values. It holds no name and no value."""

    level: Literal["node", "graph"]
    is_ranked: bool
    rows: StoredArray
    # A column for each label, with 0 for a blank.
    codes: StoredArray
    # Hashes of each label's name, and of the names of the classes if they are words.
    names: tuple[str, ...]
    classes: str

    @classmethod
    def of(cls, level: Level, target: Target, rows: Int[np.ndarray, " rows"]) -> "SeenLabels":
        codes = _codes(target, rows)
        if target.kind != "regression":  # Classes are numbered as they come, so that a code does not name one.
            for column in codes.T:
                given = column > 0
                _, first, code = np.unique(column[given], return_index=True, return_inverse=True)
                column[given] = 1 + np.argsort(np.argsort(first))[code]
        arrays = rows.astype(np.uint32), codes.astype(np.min_scalar_type(codes.max(initial=0)))
        places, values = map(StoredArray, arrays)
        return cls(level, target.kind == "regression", places, values, _names(target), _classes(target))

    def known(self, target: Target, match: Match) -> Bool[np.ndarray, " rows"]:
        """Return whether each row of other data has a label that the encoder learned. `match` finds its rows."""
        learned = self.rows.values
        place = np.full(max(match.max(), int(learned.max(initial=0))) + 2, -1)
        place[learned] = np.arange(len(learned))
        rows = np.flatnonzero((place[match] >= 0) & target.labelled)
        known, earlier, now = (
            np.zeros(len(match), bool),
            self.codes.values[place[match[rows]]],
            _codes(target, rows),
        )
        names, has_same_classes = _names(target), bool(self.classes) and self.classes == _classes(target)
        needed = _LEAST_BITS + np.log2(len(self.names) * len(names))
        for old, new in product(range(len(self.names)), range(len(names))):
            both = np.flatnonzero((earlier[:, old] > 0) & (now[:, new] > 0))
            if known[rows[both]].all():
                continue
            few = both[:: len(both) // _MOST_COMPARED + 1]
            found = _dependence(earlier[few, old], self.is_ranked, now[few, new], target.kind == "regression")
            differs = len(few) >= _LEAST_ROWS_TO_DIFFER and found.share < _UNRELATED
            is_named_alike = has_same_classes or self.names[old] == names[new]
            if (found.share >= _SAME and found.bits >= needed) or (is_named_alike and not differs):
                known[rows[both]] = True
        return known


def _hashed(text: str) -> str:
    return f"{text_hashes([text])[0]:016x}"


def _names(target: Target) -> tuple[str, ...]:
    return tuple(
        _hashed(plain_name(name)) for name in ((target.name,) if target.kind == "classes" else target.names)
    )


def _classes(target: Target) -> str:
    names = sorted(map(plain_name, target.names))
    are_words = target.kind == "classes" and any(not name.isdigit() and name not in TRUTH for name in names)
    return _hashed(" ".join(names)) if are_words else ""


def _codes(target: Target, rows: Int[np.ndarray, " rows"]) -> Int[np.ndarray, "rows labels"]:
    values = target.values[rows]
    if target.kind == "classes":
        return values[:, None] + 1
    if target.kind == "multi-label":
        return np.nan_to_num(values + 1).astype(np.int64)
    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in values.T])
    return np.where(np.isnan(values), 0, 1 + _RANKS * ranks // np.maximum(np.sum(~np.isnan(values), axis=0), 1))


def _dependence(
    first: UInt[np.ndarray, " rows"],
    first_is_ranked: bool,
    second: Int[np.ndarray, " rows"],
    second_is_ranked: bool,
) -> _Dependence:
    """Measure how much of the simpler column the other one tells, beyond chance. It is NaN if that cannot show."""
    from scipy.stats import entropy, spearmanr
    from sklearn.metrics import adjusted_mutual_info_score

    sizes = [np.unique(column, return_counts=True)[1] for column in (first, second)]
    kinds, bits = [len(each) for each in sizes], min(entropy(each, base=2) for each in sizes)
    if max(kinds) == 1:
        return _Dependence(np.nan, 0)
    if min(kinds) == 1:
        return _Dependence(0 if max(entropy(each, base=2) for each in sizes) > 0.5 else np.nan, 0)
    if first_is_ranked and second_is_ranked:  # Different measurements of one thing often correlate strongly.
        share = abs(spearmanr(first, second).statistic) ** 16
        return _Dependence(share, share * (len(first) - 3) * min(bits, 2))
    if max(kinds) == 2:
        share = np.corrcoef(first, second)[0, 1] ** 2
        return _Dependence(share, share * (len(first) - 1) * bits)
    columns = [
        np.searchsorted(np.sort(column), column) * _COARSE_RANKS // len(column) if ranked and count > 50 else column
        for column, ranked, count in zip((first, second), (first_is_ranked, second_is_ranked), kinds, strict=True)
    ]
    repeats = len(first) - max(len(np.unique(column)) for column in columns)
    share = adjusted_mutual_info_score(*columns, average_method="min") if repeats else np.nan
    return _Dependence(share, share * repeats * bits)
