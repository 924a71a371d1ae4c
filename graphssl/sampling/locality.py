"""Renumbering the nodes of one large graph, so that a sparse product finds most neighbours' rows in the cache."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np
from jaxtyping import Int
from scipy import sparse

from graphssl.graph.batch import Graph, row_starts

# The rows of a smaller graph fit a cache in any order.
FROM_NODES = 2**15
_DIMENSIONS, _STEPS, _LEAF_NODES = 8, 16, 256


def locality_order(adjacency: sparse.csr_array) -> Int[np.ndarray, " nodes"]:
    """Order the nodes so that neighbours are mostly close: smooth random vectors, and sort them by a k-d tree.

    If the graph's own order keeps them closer, it is that one.
    """
    from scipy.spatial import KDTree

    nodes, degrees = adjacency.shape[0], np.diff(adjacency.indptr)
    joined = sparse.csr_array(
        (np.ones(adjacency.nnz, np.float32), adjacency.indices, adjacency.indptr), (nodes,) * 2
    )
    x = np.random.default_rng(0).standard_normal((nodes, _DIMENSIONS), np.float32)
    for _ in range(_STEPS):
        x = (joined @ x + x) / (degrees[:, None] + 1).astype(np.float32)
    x -= np.median(x, axis=0)
    x /= np.linalg.norm(x, axis=1, keepdims=True) + 1e-30

    def spread(order: np.ndarray) -> float:
        place = _inverse(order)
        return float(np.log1p(np.abs(np.repeat(place, degrees) - place[joined.indices]), dtype=np.float32).sum())

    return min(np.arange(nodes), KDTree(x, _LEAF_NODES, balanced_tree=False).indices, key=spread)


def renumbered(batch: Graph, order: Int[np.ndarray, " nodes"]) -> Graph:
    """Return a packed batch of one graph, without features, with its nodes in this order.

    `nodes.rows` names them.
    """
    order = np.append(order, np.arange(len(order), len(batch.nodes.mask)))
    senders, receivers = _inverse(order)[[batch.senders, batch.receivers]]
    slots = np.argsort(receivers.astype(np.int64) * len(order) + senders, kind="stable")

    def by_slot(array: Any) -> Any:
        return None if array is None else array[slots]

    edges, nodes = batch.edges, jax.tree.map(lambda array: array[order], batch.nodes)
    return batch._replace(
        nodes=nodes,
        senders=senders[slots],
        receivers=receivers[slots],
        edges=replace(
            edges,
            reverse=_inverse(slots)[edges.reverse[slots]],
            row_starts=row_starts(np.diff(edges.row_starts)[order], nodes.mask),
            **{name: by_slot(getattr(edges, name)) for name in ("weight", "mask", "features", "types", "forward")},
        ),
    )


def _inverse(order: Int[np.ndarray, " items"]) -> Int[np.ndarray, " items"]:
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order), dtype=np.int32)
    return place
