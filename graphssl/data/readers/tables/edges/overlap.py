"""Statistics of the ids in an edge list's two columns, which show whether equal ids are the same node."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Float, Int
from pyarrow import compute as pc

from graphssl.data.readers.tables.table import as_numpy, matches

_SAMPLE_ROWS = 200_000


@dataclass(eq=False)
class IdOverlap:
    """The ids that each column holds. `ends` has positions in `ids`, and -1 for a missing end."""

    ids: pa.Array
    ends: Int[np.ndarray, "rows 2"]

    @cached_property
    def degrees(self) -> Int[np.ndarray, "2 ids"]:
        """Return how many rows have each id in each column."""
        return np.stack([np.bincount(end + 1, minlength=len(self.ids) + 1)[1:] for end in self.ends.T])

    @cached_property
    def in_column(self) -> Bool[np.ndarray, "2 ids"]:
        return self.degrees > 0

    @cached_property
    def shared(self) -> Bool[np.ndarray, " ids"]:
        return self.in_column[0] & self.in_column[1]

    @cached_property
    def numbers(self) -> Float[np.ndarray, " ids"]:
        """Return each id as a number, and NaN for text."""
        is_number = pc.and_(pc.ascii_is_decimal(self.ids), pc.less_equal(pc.binary_length(self.ids), 30))
        return as_numpy(pc.if_else(is_number, self.ids, None).cast(pa.float64()))

    @cached_property
    def loops(self) -> int:
        return int(np.sum(self.ends[:, 0] == self.ends[:, 1]))

    def shows_one_kind(self) -> bool:
        """Return whether the columns agree as two numberings of different things would not by chance."""
        smaller = self.in_column.sum(axis=1).min()
        if np.sum(self.shared & np.isnan(self.numbers)) >= max(smaller / 20, 1):
            return True
        return self._share_scattered_numbers(smaller) or self._avoid_loops() or self._are_reciprocal()

    def share_many(self, pattern: str) -> bool:
        """Return whether a good part of the smaller column's ids match `pattern` and are in the other one too."""
        enough = max(0.3 * self.in_column.sum(axis=1).min(), 3)
        return bool(matches(self.ids.filter(self.shared & np.isnan(self.numbers)), pattern).sum() >= enough)

    def count_up_differently(self) -> bool:
        """Return whether each column repeats numbers from near 0, and one goes well beyond the other."""
        has_repeats = self.degrees.max(axis=1).min() > 1  # In a tree, each child has one row.
        return bool(has_repeats) and self.are_counted() and self.are_lopsided()

    def look_like_two_numberings(self) -> bool:
        """Return whether the columns count up to different numbers, and meet in some rows as if by chance."""
        if len(self.ends) < 20 or not (self.loops and self.count_up_differently()):
            return False
        return self.loops <= 3 * self.expected_loops + 3 and not self.shows_one_kind()

    @cached_property
    def expected_loops(self) -> float:
        """Return how many rows would have the same id twice if the columns were independent."""
        return float(np.dot(*self.degrees.astype(np.float64)) / len(self.ends))

    def _share_scattered_numbers(self, smaller: int) -> bool:
        """Return whether the columns share numbers that are far apart at uneven steps, as account numbers are."""
        if self.shared.sum() < max(0.3 * smaller, 3):
            return False
        gaps = [np.diff(np.sort(self.numbers[held & ~np.isnan(self.numbers)])) for held in self.in_column]
        return all(len(gap) > 1 and np.median(gap) >= 20 and len(np.unique(gap)) > len(gap) ** 0.5 for gap in gaps)

    def _avoid_loops(self) -> bool:
        """Return whether no row has the same id twice, although by chance user 7 would have rated item 7."""
        # Two numberings seldom end at the same number, so equal sets of ids need less further evidence.
        enough = 2.5 if self.shared.all() and len(self.ids) >= 20 else 7
        is_ordered = len(self.ends) >= 20 and len(np.unique(np.sign(np.diff(self.numbers[self.ends])))) == 1
        return bool(not self.loops and (self.expected_loops >= enough or is_ordered) and self.shared.mean() >= 0.4)

    def _are_reciprocal(self) -> bool:
        """Return whether far more rows have their reverse listed than the ids' frequencies explain."""
        pairs = self.ends[(self.ends[:, 0] != self.ends[:, 1]) & (self.ends >= 0).all(axis=1)].astype(np.int64)
        listed = np.sort(pairs[:, 0] * len(self.ids) + pairs[:, 1])
        sample = np.unique(pairs[:: len(pairs) // _SAMPLE_ROWS + 1], axis=0)
        reverse = sample[:, 1] * len(self.ids) + sample[:, 0]
        found = np.sum(listed[np.minimum(np.searchsorted(listed, reverse), len(listed) - 1)] == reverse)
        chance = self.degrees[0, sample[:, 1]] * self.degrees[1, sample[:, 0]].astype(np.float64) / len(self.ends)
        is_symmetric = found == len(sample) >= 6 and not self.loops
        return bool(is_symmetric or found >= max(3 * np.minimum(chance, 1).sum() + 6, len(sample) / 10))

    def are_counted(self) -> bool:
        """Return whether both columns hold whole numbers that begin near 0, as two numberings would."""
        if np.isnan(self.numbers).any():
            return False
        return all(self.numbers[held].min() <= max(1, self.numbers[held].max() / 20) for held in self.in_column)

    def are_lopsided(self) -> bool:
        """Return whether one column holds nearly every number up to its largest, and the other goes well beyond."""
        tops = [self.numbers[held].max() for held in self.in_column]
        low = int(np.argmin(tops))
        return bool(tops[1 - low] >= 1.25 * tops[low] and self.in_column[low].sum() >= 0.9 * tops[low])
