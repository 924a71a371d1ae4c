"""Measures of a node's place in its own graph, without regard to weights, types and directions.

All graphs of a collection are measured at once, as the blocks of one sparse matrix.
"""

from weakref import WeakKeyDictionary

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from graphssl.data.dataset import Dataset
from graphssl.data.edges import EdgeList

MEASURES = ("degree", "clustering", "PageRank", "core number", "betweenness")
BETWEENNESS_SOURCES = 32
_DAMPING, _PAGERANK_STEPS = 0.85, 100
_WEDGES_PER_BLOCK = 2**23
# Fitting and encoding need the same measures.
_measured: WeakKeyDictionary[EdgeList, np.ndarray] = WeakKeyDictionary()


def structural_measures(data: Dataset) -> Float[np.ndarray, "nodes 5"]:
    """Return the `MEASURES`, all but clustering as log(1 + x).

    PageRank and betweenness are relative to graph size.
    """
    if data.edges not in _measured:
        adjacency, size = data.adjacency(), data.n_node[data.graph_of_node]
        _measured[data.edges] = np.column_stack(
            [
                np.log1p(adjacency.sum(axis=1)),
                clustering(adjacency),
                np.log1p(pagerank(adjacency, data.graph_of_node) * size),
                np.log1p(core_numbers(adjacency)),
                np.log1p(betweenness(adjacency, data) / size),
            ]
        )
    return _measured[data.edges]


def clustering(adjacency: sparse.csr_array) -> Float[np.ndarray, " nodes"]:
    """Return the clustering coefficients.

    Edges point to their end of higher degree, so no path runs through a hub.
    """
    degrees = adjacency.sum(axis=1)
    order = np.argsort(degrees, kind="stable")
    up = sparse.csr_array(sparse.triu(adjacency[order][:, order]))
    both = up + up.T
    blocks = np.cumsum(both @ up.sum(axis=1)) // _WEDGES_PER_BLOCK
    triangles = np.empty(len(degrees))
    for rows in np.split(np.arange(len(degrees)), np.flatnonzero(np.diff(blocks)) + 1):
        triangles[order[rows]] = ((both[rows] @ up) * both[rows]).sum(axis=1)
    return 2 * triangles / np.maximum(degrees * (degrees - 1), 1)


def pagerank(adjacency: sparse.csr_array, graph_of_node: Int[np.ndarray, " nodes"]) -> Float[np.ndarray, " nodes"]:
    """Return each node's PageRank, which sums to 1 over each graph."""
    degrees = np.maximum(adjacency.sum(axis=1), 1)
    rank = np.ones(len(degrees))
    for _ in range(_PAGERANK_STEPS):
        rank = _DAMPING * (adjacency @ (rank / degrees)) + 1 - _DAMPING
    return rank / np.bincount(graph_of_node, rank)[graph_of_node]


def core_numbers(adjacency: sparse.csr_array) -> Int[np.ndarray, " nodes"]:
    import networkx as nx

    graph = nx.empty_graph(adjacency.shape[0])
    graph.add_edges_from(np.column_stack(sparse.triu(adjacency).nonzero()).tolist())
    core = nx.core_number(graph)
    return np.array([core[node] for node in graph])


def betweenness(adjacency: sparse.csr_array, data: Dataset) -> Float[np.ndarray, " nodes"]:
    """Estimate Brandes' count of the shortest paths through each node from evenly spaced sources.

    It is exact for a graph of up to `BETWEENNESS_SOURCES` nodes. Ordered by distance from the source, the
    recurrences for path counts and dependencies are triangular systems.
    """
    from scipy.sparse import csgraph
    from scipy.sparse.linalg import spsolve_triangular

    sources, nodes = np.minimum(data.n_node, BETWEENNESS_SOURCES), data.num_nodes
    later, earlier = adjacency.nonzero()
    total = np.zeros(nodes)
    for turn in range(sources.max()):
        starts = (data.first_node + turn * data.n_node // sources)[turn < sources]
        distance = csgraph.dijkstra(adjacency, indices=starts, unweighted=True, min_only=True)
        place = np.argsort(np.argsort(distance))
        step = np.isfinite(distance[earlier]) & (distance[later] == distance[earlier] + 1)
        steps = sparse.csr_array((np.ones(step.sum()), (place[later[step]], place[earlier[step]])), (nodes, nodes))
        system = sparse.eye_array(nodes, format="csr") - steps
        paths = spsolve_triangular(system, 1.0 * (np.sort(distance) == 0))
        share = spsolve_triangular(system.T.tocsr(), 1 / np.maximum(paths, 1), lower=False)
        # In a huge lattice the path counts of distant nodes pass float64. They add nothing for this source.
        dependency = (np.where(np.isfinite(paths), paths, 0) * share - 1)[place]
        total += np.where(distance > 0, np.maximum(dependency, 0), 0)
    return total * (data.n_node / sources)[data.graph_of_node] / 2
