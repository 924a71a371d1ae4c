"""The checked, canonical edge list. The kernels trust its indices, so nothing else may make one."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped
from scipy import sparse

from graphssl import scratch
from graphssl.data.columns import Categories, Column, dense, take_rows
from graphssl.data.wording import counted
from graphssl.errors import InputError

MAX_INDEX = 2**31 - 2


@dataclass(frozen=True, eq=False)
class EdgeList:
    """Every edge in two slots, one for each way that a message can cross it. The arrays are read-only.

    Slots are sorted by receiver and then sender, and there are no self loops. `reverse` is an edge's other
    slot, and `row` its row in the `columns`. In a directed graph, `forward` marks the slot that points as the
    edge does. Two nodes share several edges only if those differ in direction or in a column.
    """

    senders: Int[np.ndarray, " slots"]
    receivers: Int[np.ndarray, " slots"]
    weights: Float[np.ndarray, " slots"]
    reverse: Int[np.ndarray, " slots"]
    row: Int[np.ndarray, " slots"]
    forward: Bool[np.ndarray, " slots"] | None
    columns: Mapping[str, Column]
    times: Float[np.ndarray, " slots"] | None = None  # NaN where unknown.

    def __post_init__(self) -> None:
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.setflags(write=False)

    @property
    def directed(self) -> bool:
        return self.forward is not None

    @cached_property
    def is_weighted(self) -> bool:
        """Whether any weight differs from 1."""
        return any((self.weights[block] != 1).any() for block in scratch.sweep(self.weights))

    def listed(self) -> Int[np.ndarray, " edges"]:
        """One slot of each edge: the forward one, or the one from the lower node."""
        return np.flatnonzero(self.senders < self.receivers if self.forward is None else self.forward)

    def recast(self, n_node: Int[np.ndarray, " graphs"], names: list[str], directed: bool) -> "EdgeList":
        """With only these columns, and with or without directions. An undirected edge points both ways."""
        if directed == self.directed and set(names) == set(self.columns):
            return self
        slots = np.arange(len(self.row)) if directed and not self.directed else self.listed()
        return self.rebuilt(slots, np.arange(n_node.sum()), n_node, names, directed)

    def rebuilt(
        self,
        slots: Int[np.ndarray, " kept"],
        number: Int[np.ndarray, " nodes"],
        n_node: Int[np.ndarray, " graphs"],
        names: list[str],
        directed: bool,
    ) -> "EdgeList":
        """An edge for each of `slots`, with the columns in `names`, between nodes that have a new `number`."""
        return make_edges(
            number[self.senders[slots]],
            number[self.receivers[slots]],
            self.weights[slots],
            n_node,
            columns={name: take_rows(self.columns[name], self.row[slots]) for name in names},
            times=None if self.times is None else self.times[slots],
            directed=directed,
            where="graph",
        )[0]


def make_edges(
    senders: Shaped[np.ndarray, " rows"],
    receivers: Shaped[np.ndarray, " rows"],
    weights: Float[np.ndarray, " rows"] | None,
    n_node: Int[np.ndarray, " graphs"],
    *,
    where: str,
    columns: Mapping[str, Column] = {},
    times: Float[np.ndarray, " rows"] | None = None,
    directed: bool = False,
    first_id: int = 0,
) -> tuple[EdgeList, list[str]]:
    """The graph of these rows, and notes on what was merged or dropped.

    An edge listed more than once keeps its earliest time, and its largest weight of that time. Node numbers
    start at `first_id`, and messages count rows from it too.
    """
    nodes = int(n_node.sum())
    if max(nodes, 2 * len(senders)) > MAX_INDEX:
        raise InputError(f"{where} has over {MAX_INDEX:,} nodes or directed edges. Use a part of it.")
    ends = checked_ends(senders, receivers, n_node, where, first_id)
    weights = np.ones(len(senders), np.float32) if weights is None else weights
    if (bad := np.flatnonzero(~((weights >= 0) & (weights <= np.finfo(np.float32).max)))).size:
        raise InputError(
            f"{where}: edge {bad[0] + first_id} has weight {weights[bad[0]]}. "
            "Weights must be finite and not negative: correct it or remove the edge."
        )

    rows = np.flatnonzero(ends[0] != ends[1])
    loops, ends = len(senders) - len(rows), ends.astype(np.int32).take(rows, axis=1)
    keys = [*(ends if directed else (np.minimum(*ends), np.maximum(*ends)))]
    keys += [_kinds(columns, len(senders), where, first_id)[rows]] if columns else []
    by_edge = _sorted(keys)
    changes = [np.diff(key[by_edge], prepend=np.int32(-1)) != 0 for key in keys]
    starts, pairs = np.flatnonzero(np.any(changes, axis=0)), np.flatnonzero(changes[0] | changes[1])
    first = by_edge[starts]
    weights, earliest = weights[rows[by_edge]].astype(np.float32), None
    uneven = int(np.sum(np.maximum.reduceat(weights, starts) != np.minimum.reduceat(weights, starts)))
    if times is not None:  # A later row's weight would carry the future into a split by time.
        times = times[rows[by_edge]].astype(np.float64)
        earliest = np.fmin.reduceat(times, starts)
        weights[times > np.repeat(earliest, np.diff(starts, append=len(rows)))] = 0
    merged = np.maximum.reduceat(weights, starts)
    # An undirected edge that is listed once each way is no repeat.
    upward = (ends[0] < ends[1])[by_edge]
    repeats = len(rows) - sum(int(np.logical_or.reduceat(way, starts).sum()) for way in (upward, ~upward))
    mutual = int(np.sum(np.logical_or.reduceat(upward, pairs) & np.logical_or.reduceat(~upward, pairs)))

    ends = np.stack([keys[0][first], keys[1][first]])
    both_senders, both_receivers = ends.ravel(), ends[::-1].ravel()
    order = _sorted([both_receivers, both_senders])
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    row = (order % max(len(first), 1)).astype(np.int32)
    edges = EdgeList(
        both_senders[order],
        both_receivers[order],
        merged[row],
        np.roll(position, len(first))[order],
        row,
        order < len(first) if directed else None,
        {name: take_rows(column, rows[first]) for name, column in columns.items()},
        None if earliest is None else earliest[row],
    )
    notes = [f"{counted(repeats, 'repeated edge')} merged"] if repeats else []
    if uneven:
        kept = "the largest" if times is None else "that of the earliest time"
        notes.append(f"{counted(uneven, 'edge')} listed with different weights: {kept} is kept, not their sum")
    if mutual and (mutual < len(pairs) or uneven):
        notes.append(
            f"directions dropped, with {counted(mutual, 'pair')} listed both ways and {len(pairs) - mutual:,} "
            "one way; --directed keeps them"
        )
    if loops:
        notes.append(f"{counted(loops, 'self loop')} dropped (every layer adds its own)")
    return edges, notes


def _sorted(keys: list[Int[np.ndarray, " rows"]]) -> Int[np.ndarray, " rows"]:
    """The stable order by the first key, then the second, and so on, in linear time.

    SciPy transposes a matrix with a counting sort.
    """
    order = np.arange(len(keys[0]), dtype=np.int32)
    for key in reversed(keys):
        whole = np.array([0, len(order)], np.int32)
        order = sparse.csr_array((order, key[order], whole), (1, int(key.max(initial=0)) + 1)).tocsc().data
    return order


def _kinds(columns: Mapping[str, Column], rows: int, where: str, first_id: int) -> Int[np.ndarray, " rows"]:
    """A number for each row, the same for rows that agree in every column."""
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


def checked_ends(
    senders: Shaped[np.ndarray, " rows"],
    receivers: Shaped[np.ndarray, " rows"],
    n_node: Int[np.ndarray, " graphs"],
    where: str,
    first_id: int = 0,
) -> Int[np.ndarray, "2 rows"]:
    """Senders and receivers numbered from 0, once each is known to be a node of the other's graph."""
    if senders.ndim != 1 or senders.shape != receivers.shape:
        raise InputError(
            f"{where}: senders have shape {senders.shape} and receivers {receivers.shape}. "
            "Give one sender and one receiver for each edge."
        )
    typed = np.stack([senders, receivers])
    if typed.size and typed.dtype.kind not in "iu":
        raise InputError(f"{where}: edge ends are {typed.dtype}. Give node numbers as integers.")
    ends, nodes = typed.astype(np.int64) - first_id, n_node.sum()
    if (outside := (ends < 0) | (ends >= nodes)).any():
        row, side = np.argwhere(outside.T)[0]
        raise InputError(
            f"{where}: edge {row + first_id} names node {typed[side, row]}, but the nodes are numbered "
            f"{first_id} to {nodes - 1 + first_id}. Add the node or remove the edge."
        )
    if len(n_node) == 1:
        return ends
    graph = np.repeat(np.arange(len(n_node), dtype=np.int32), n_node)[ends]
    if (across := np.flatnonzero(graph[0] != graph[1])).size:
        row = across[0]
        raise InputError(
            f"{where}: edge {row + first_id} joins nodes {typed[0, row]} and {typed[1, row]}, which belong "
            "to different graphs. Correct the nodes' graphs or remove the edge."
        )
    return ends
