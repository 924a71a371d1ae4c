"""The checked, canonical edge list. The kernels trust its indices, so nothing else may make one."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int, Shaped

from graphssl.errors import InputError

MAX_INDEX = 2**31 - 2


@dataclass(frozen=True, eq=False)
class EdgeList:
    """Both directions of every edge, once each, without self loops, sorted by receiver and then sender.

    `reverse[e]` is the position of the opposite direction. The arrays are read-only.
    """

    senders: Int[np.ndarray, " edges"]
    receivers: Int[np.ndarray, " edges"]
    weights: Float[np.ndarray, " edges"]
    reverse: Int[np.ndarray, " edges"]

    def __post_init__(self) -> None:
        for array in (self.senders, self.receivers, self.weights, self.reverse):
            array.setflags(write=False)


def undirected_edges(
    senders: Shaped[np.ndarray, " rows"],
    receivers: Shaped[np.ndarray, " rows"],
    weights: Float[np.ndarray, " rows"] | None,
    n_node: Int[np.ndarray, " graphs"],
    *,
    where: str,
    first_id: int = 0,
) -> tuple[EdgeList, list[str]]:
    """The simple undirected graph of these rows, and notes on what was merged or dropped.

    A pair listed more than once keeps its largest weight. Node numbers start at `first_id`, and messages
    count rows from it too.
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

    loop = ends[0] == ends[1]
    ends, weights = ends[:, ~loop], weights[~loop]
    repeats = ends.shape[1] - len(np.unique(ends[0] * nodes + ends[1]))
    pairs, pair_of_row = np.unique(ends.min(axis=0) * nodes + ends.max(axis=0), return_inverse=True)
    merged = np.zeros(len(pairs), np.float32)
    np.maximum.at(merged, pair_of_row, weights.astype(np.float32))

    low, high = np.divmod(pairs, nodes)
    both_senders, both_receivers = np.concatenate([low, high]), np.concatenate([high, low])
    order = np.argsort(both_receivers * nodes + both_senders)
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    edges = EdgeList(
        both_senders[order].astype(np.int32),
        both_receivers[order].astype(np.int32),
        np.tile(merged, 2)[order],
        np.roll(position, len(pairs))[order],
    )
    notes = [f"{repeats:,} repeated edges merged"] if repeats else []
    if loop.any():
        notes.append(f"{loop.sum():,} self loops dropped (every layer adds its own)")
    return edges, notes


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
    if (outside := np.argwhere(((ends < 0) | (ends >= nodes)).T)).size:
        row, side = outside[0]
        raise InputError(
            f"{where}: edge {row + first_id} names node {typed[side, row]}, but the nodes are numbered "
            f"{first_id} to {nodes - 1 + first_id}. Add the node or remove the edge."
        )
    graph = np.repeat(np.arange(len(n_node), dtype=np.int32), n_node)[ends]
    if (across := np.flatnonzero(graph[0] != graph[1])).size:
        row = across[0]
        raise InputError(
            f"{where}: edge {row + first_id} joins nodes {typed[0, row]} and {typed[1, row]}, which belong "
            "to different graphs. Correct the nodes' graphs or remove the edge."
        )
    return ends
