"""Virtual edges between nodes that are two hops apart."""

from dataclasses import replace

import numpy as np
from jaxtyping import Int
from scipy import sparse

from graphssl.data.dataset import Dataset
from graphssl.data.edges import make_edges


def with_two_hop_edges(data: Dataset, cap: int) -> tuple[Dataset, Int[np.ndarray, " slots"]]:
    """Return the data with the new edges, and each slot's row in the original edges, or -1 for a virtual one.

    A node of more than `cap` edges links none of its neighbours. That bounds the new edges by `cap` times the
    old, without a random choice that would depend on the numbering. A virtual edge has weight 1, and in a
    directed graph it follows a directed path.
    """
    edges, nodes = data.edges, data.num_nodes
    slots = np.arange(len(edges.row)) if edges.forward is None else edges.listed()
    step = sparse.csr_array((np.ones(len(slots)), (edges.senders[slots], edges.receivers[slots])), (nodes, nodes))
    middle = np.flatnonzero(data.degrees <= cap)
    paths = step[:, middle] @ step[middle]
    senders, receivers = (paths - paths * data.adjacency()).nonzero()

    listed = edges.listed()
    origin = np.concatenate([edges.row[listed], np.full(len(senders), -1)])
    extended, _ = make_edges(
        np.concatenate([edges.senders[listed], senders]),
        np.concatenate([edges.receivers[listed], receivers]),
        np.concatenate([edges.weights[listed], np.ones(len(senders))]),
        data.n_node,
        columns={"origin": origin[:, None]},
        directed=data.directed,
        where=f"{data.name} with its two-hop edges",
    )
    origins = np.asarray(extended.columns["origin"])[extended.row, 0]
    return replace(data, edges=replace(extended, columns={})), origins
