"""The checked, canonical edge list. The kernels trust its indices, so nothing else may make one."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from graphssl.data.columns import Column, take_rows
from graphssl.data.merging import counting_sort, merge_rows, row_kinds
from graphssl.errors import InputError
from graphssl.runtime import memmap

MAX_INDEX = 2**31 - 2


@dataclass(frozen=True, eq=False)
class EdgeList:
    """The edges of a data set, in read-only arrays.

    Each edge has two slots, one for each way that a message crosses it.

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
    times: Float[np.ndarray, " slots"] | None = None  # An unknown time is NaN.

    def __post_init__(self) -> None:
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.setflags(write=False)

    @property
    def directed(self) -> bool:
        return self.forward is not None

    @cached_property
    def is_weighted(self) -> bool:
        """True if any weight differs from 1."""
        return any((self.weights[block] != 1).any() for block in memmap.sweep(self.weights))

    def listed(self) -> Int[np.ndarray, " edges"]:
        """Return one slot of each edge: the forward one, or in an undirected graph the one from the lower node."""
        return np.flatnonzero(self.senders < self.receivers if self.forward is None else self.forward)

    def recast(self, n_node: Int[np.ndarray, " graphs"], names: list[str], directed: bool) -> "EdgeList":
        """Return the edges with only the named columns, directed or not.

        An undirected edge becomes two directed ones.
        """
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
        """Return an edge for each of `slots`, with the named columns, and its nodes renumbered by `number`."""
        number = number.astype(np.int32)
        edges, _ = make_edges(
            number[self.senders[slots]],
            number[self.receivers[slots]],
            self.weights[slots] if self.is_weighted else None,
            n_node,
            columns={name: take_rows(self.columns[name], self.row[slots]) for name in names},
            times=None if self.times is None else self.times[slots],
            directed=directed,
            where="graph",
        )
        for array in (self.senders, self.receivers, self.weights, self.row):
            memmap.release(array)
        return edges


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
    add_weights: bool = False,
) -> tuple[EdgeList, list[str]]:
    """Validate and merge the rows of an edge list. Return the edges, and notes on what was merged or dropped.

    An edge listed more than once keeps its earliest time, and its largest weight of that time or, with
    `add_weights`, their sum. Node numbers start at `first_id`, and messages count rows from it too.
    """
    nodes = int(n_node.sum())
    if max(nodes, 2 * len(senders)) > MAX_INDEX:
        raise InputError(f"{where} has over {MAX_INDEX:,} nodes or directed edges. Use a part of it.")
    ends = checked_ends(senders, receivers, n_node, where, first_id, np.int32)
    if weights is not None:
        _check_weights(weights, where, first_id)
    kinds = row_kinds(columns, len(senders), where, first_id) if columns else None
    ends, first_row, weights, times, notes = merge_rows(ends, weights, times, kinds, directed, add_weights)
    del kinds

    # Slot `i` of these is edge `i` as it points, and slot `count + i` its reverse.
    count, both_senders, both_receivers = ends.shape[1], ends.ravel(), ends[::-1].ravel()
    # Undirected edges have their lower node first, so a receiver's slots are in the order of their senders.
    keys = [both_receivers, both_senders] if directed else [both_receivers]
    order = counting_sort(np.arange(2 * count, dtype=np.int32), *keys)
    senders, receivers = both_senders[order], both_receivers[order]
    del ends, keys, both_senders, both_receivers
    position = np.empty_like(order)
    position[order] = np.arange(len(order), dtype=np.int32)
    position = np.roll(position, count)
    reverse, forward = position[order], order < count if directed else None
    del position
    row = np.remainder(order, max(count, 1), out=order)
    edges = EdgeList(
        senders,
        receivers,
        np.ones(len(row), np.float32) if weights is None else weights[row],
        reverse,
        row,
        forward,
        {} if first_row is None else {name: take_rows(column, first_row) for name, column in columns.items()},
        None if times is None else times[row],
    )
    return edges, notes


def _check_weights(weights: Shaped[np.ndarray, " rows"], where: str, first_id: int) -> None:
    if (bad := np.flatnonzero(~((weights >= 0) & (weights <= np.finfo(np.float32).max)))).size:
        raise InputError(
            f"{where}: edge {bad[0] + first_id} has weight {weights[bad[0]]}. "
            "Weights must be finite and not negative: correct it or remove the edge."
        )


def checked_ends(
    senders: Shaped[np.ndarray, " rows"],
    receivers: Shaped[np.ndarray, " rows"],
    n_node: Int[np.ndarray, " graphs"],
    where: str,
    first_id: int = 0,
    dtype: type = np.int64,
) -> Int[np.ndarray, "2 rows"]:
    """Return senders and receivers numbered from 0, after checking that each pair lies inside one graph."""
    if senders.ndim != 1 or senders.shape != receivers.shape:
        raise InputError(
            f"{where}: senders have shape {senders.shape} and receivers {receivers.shape}. "
            "Give one sender and one receiver for each edge."
        )
    if senders.size and {senders.dtype.kind, receivers.dtype.kind} - set("iu"):
        found = next(side.dtype for side in (senders, receivers) if side.dtype.kind not in "iu")
        raise InputError(f"{where}: edge ends are {found}. Give node numbers as integers.")
    ends: np.ndarray = np.empty((2, len(senders)), dtype)
    nodes = n_node.sum()
    for block in memmap.sweep(senders, receivers):
        ends[:, block] = part = np.stack([senders[block], receivers[block]], dtype=np.int64) - first_id
        if (outside := (part < 0) | (part >= nodes)).any():
            row, side = np.argwhere(outside.T)[0] + (block.start, 0)
            raise InputError(
                f"{where}: edge {row + first_id} names node {(senders, receivers)[side][row]}, but the nodes are "
                f"numbered {first_id} to {nodes - 1 + first_id}. Add the node or remove the edge."
            )
    if len(n_node) == 1:
        return ends
    graph = np.repeat(np.arange(len(n_node), dtype=np.int32), n_node)[ends]
    if (across := np.flatnonzero(graph[0] != graph[1])).size:
        row = across[0]
        raise InputError(
            f"{where}: edge {row + first_id} joins nodes {senders[row]} and {receivers[row]}, which belong "
            "to different graphs. Correct the nodes' graphs or remove the edge."
        )
    return ends
