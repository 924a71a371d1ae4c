"""A column that says train, validation or test, as a data set's own split."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int

from graphssl.data.columns import Categories
from graphssl.data.splits.constraints import are_ordered, latest
from graphssl.data.targets import Split
from graphssl.errors import InputError

PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2, "testing": 2}


def part_codes(name: str, column: Categories, at: Callable[[int], str]) -> Int[np.ndarray, " rows"]:
    """Return 0, 1 or 2 for each row's part, and -1 for a blank. `at` gives a row's place for an error message."""
    codes = np.array([*(PARTS.get(text.lower(), -2) for text in column.names), -1])[column.codes]
    if (other := np.flatnonzero(codes == -2)).size:
        raise InputError(
            f"{at(other[0])}: the split {name!r} is {column.names[column.codes[other[0]]][:60]!r}. "
            "Write train, validation or test, or leave it blank."
        )
    return codes


def to_split(
    parts: Int[np.ndarray, " rows"], notes: list[str], times: Float[np.ndarray, " rows"] | None = None
) -> Split:
    """Return the split. If no row is for validation, the latest or else a fixed tenth of the training rows are."""
    train, validation, test = (np.flatnonzero(parts == part) for part in range(3))
    if not len(validation) and len(train) > 1:
        is_timed = times is not None and are_ordered(times[train])
        validation = train[latest(times[train], 0.1)] if times is not None and is_timed else _fixed_tenth(train)
        train = np.setdiff1d(train, validation)
        notes.append(f"the split has no validation part, so {len(validation):,} of its training rows are one")
    return Split(train, validation, test)


def has_drawn_validation(split: Split) -> bool:
    """Return whether `to_split` drew its validation part at random."""
    if split.validation is None:
        return False
    return np.array_equal(split.validation, _fixed_tenth(np.union1d(split.train, split.validation)))


def _fixed_tenth(rows: Int[np.ndarray, " rows"]) -> Int[np.ndarray, " tenth"]:
    # NumPy promises never to change the stream of `RandomState`.
    return np.sort(np.random.RandomState(0).permutation(rows)[: max(len(rows) // 10, 1)])
