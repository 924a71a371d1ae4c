"""Merging the rows of an edge list into its distinct edges.

A graph may have a hundred million rows, so indices are int32 and each long array is dropped once it has served.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped
from scipy import sparse

from graphssl.data.columns import Categories, Column, dense
from graphssl.data.wording import counted
from graphssl.errors import InputError

# Weights that differ by less than this share are one number, rounded in two ways.
_ROUNDING = 1e-5


class MergedEdges(NamedTuple):
    """The distinct edges, sorted by their ends. An undirected edge has its lower node first."""

    ends: Int[np.ndarray, "2 edges"]
    first_row: Int[np.ndarray, " edges"] | None  # It is `None` if the edges have no features.
    weights: Float[np.ndarray, " edges"] | None
    times: Float[np.ndarray, " edges"] | None
    notes: list[str]


def merge_rows(
    ends: Int[np.ndarray, "2 rows"],
    weights: Shaped[np.ndarray, " rows"] | None,
    times: Shaped[np.ndarray, " rows"] | None,
    kinds: Int[np.ndarray, " rows"] | None,
    directed: bool,
    add_weights: bool = False,
) -> MergedEdges:
    """Merge the rows that have the same ends and kind into one edge, and drop self loops. `ends` is overwritten.

    An edge has the largest weight of its earliest rows. With `add_weights` it has their sum, unless the rows of
    every edge agree in weight, which makes them copies of each other.
    """
    upward = ends[0] < ends[1]
    if not directed:
        ends[0], ends[1] = np.minimum(*ends), np.maximum(*ends)
    rows = np.arange(len(upward), dtype=np.int32)[ends[0] != ends[1]]
    rows = counting_sort(rows, *ends, *(() if kinds is None else (kinds,)))
    loops, upward = len(upward) - len(rows), upward[rows]
    ends = _reordered(ends, rows)
    is_new = _changes(ends[0]) | _changes(ends[1])
    starts = np.flatnonzero(is_new)
    pairs, mutual = len(starts), _both_ways(upward, starts)
    if kinds is not None:
        is_new |= _changes(kinds[rows])
        starts = np.flatnonzero(is_new)
    # An undirected edge that is listed once each way is no repeat.
    repeats = len(rows) - len(starts) - (mutual if kinds is None else _both_ways(upward, starts))

    uneven, earliest = 0, None
    if weights is not None:
        weights = weights[rows].astype(np.float32, copy=False)
        least = np.minimum.reduceat(weights, starts) * (1 + _ROUNDING * add_weights)
        uneven = int(np.sum(np.maximum.reduceat(weights, starts) > least))
        del least
    if times is not None:
        times = times[rows].astype(np.float64, copy=False)
        earliest = np.fmin.reduceat(times, starts)
        if weights is not None:  # A later row's weight would carry the future into a split by time.
            weights[times > np.repeat(earliest, np.diff(starts, append=len(rows)))] = 0

    notes = [f"{counted(repeats, 'repeated edge')} merged"] if repeats else []
    if weights is not None and uneven and add_weights:
        totals = np.add.reduceat(weights, starts, dtype=np.float64)
        weights = np.minimum(totals, np.finfo(np.float32).max).astype(np.float32)
    elif weights is not None:
        weights = np.maximum.reduceat(weights, starts)
    if uneven:
        kept = "their sum" if add_weights else "the largest"
        kept += " is kept" if times is None else " at its earliest time is kept, as later ones are the future"
        notes.append(f"{counted(uneven, 'edge')} listed with different weights: {kept}")
    if mutual and (mutual < pairs or uneven):
        notes.append(
            f"directions dropped, with {counted(mutual, 'pair')} listed both ways and {pairs - mutual:,} "
            "one way; `directed=True` keeps them"
        )
    if loops:
        notes.append(f"{counted(loops, 'self loop')} dropped (every layer adds its own)")
    return MergedEdges(
        ends.take(starts, axis=1),
        None if kinds is None else rows[starts],
        weights,
        earliest,
        notes,
    )


def counting_sort(order: Int[np.ndarray, " kept"], *keys: Int[np.ndarray, " rows"]) -> Int[np.ndarray, " kept"]:
    """Sort the row numbers in `order` by the first key, then the second, and so on, stably and in linear time.

    SciPy transposes a matrix with a counting sort.
    """
    whole = np.array([0, len(order)], np.int32)
    for key in reversed(keys):
        order = sparse.csr_array((order, key[order], whole), (1, int(key.max(initial=0)) + 1)).tocsc().data
    return order


def _reordered(ends: Int[np.ndarray, "2 rows"], rows: Int[np.ndarray, " kept"]) -> Int[np.ndarray, "2 kept"]:
    """Keep only the given rows of `ends`, in their order, and overwrite the array to save memory."""
    for side in ends:
        side[: len(rows)] = side[rows]
    return ends[:, : len(rows)]


def _changes(values: Int[np.ndarray, " rows"]) -> Bool[np.ndarray, " rows"]:
    changes = np.ones(len(values), bool)
    changes[1:] = values[1:] != values[:-1]
    return changes


def _both_ways(upward: Bool[np.ndarray, " rows"], starts: Int[np.ndarray, " groups"]) -> int:
    return int(np.sum(np.logical_or.reduceat(upward, starts) & np.logical_or.reduceat(~upward, starts)))


def row_kinds(columns: Mapping[str, Column], rows: int, where: str, first_id: int) -> Int[np.ndarray, " rows"]:
    """Return a number for each row, which is the same for rows that agree in every column."""
    kinds = np.zeros(rows, np.int64)
    for name in sorted(columns):
        column = columns[name]
        part = column.codes[:, None] if isinstance(column, Categories) else dense(column)
        if len(part) != rows:
            raise InputError(
                f"{where}: edge feature {name!r} has {len(part):,} rows for {rows:,} edges. "
                "Give one row for each edge."
            )
        if (bad := np.flatnonzero(np.isinf(part).any(axis=1))).size:
            raise InputError(f"{where}: feature {name!r} of edge {bad[0] + first_id} is not finite. Correct it.")
        for values in part.T:
            distinct, codes = np.unique(values, return_inverse=True)
            kinds = kinds * len(distinct) + codes
            if kinds.max(initial=0) >= rows:
                kinds = np.unique(kinds, return_inverse=True)[1]
    return kinds.astype(np.int32)
