"""The most central nodes of a graph."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.sparse import csgraph

from graphssl.analysis.summary.layout import section
from graphssl.analysis.summary.structure import weighted_adjacency
from graphssl.data.dataset import Dataset
from graphssl.runtime.text_tables import table

SHOWN = 5
# The nodes and edges that all searches together may visit. It bounds the time that closeness takes.
SEARCH_BUDGET = 10**8
_LEAST_SOURCES, _CANDIDATES = 32, 16
_DAMPING, _TOLERANCE = 0.85, 1e-7


@dataclass(frozen=True)
class Centrality:
    """The ids of the most central nodes and their scores, highest first. A collection gives its largest `graph`.

    With `sampled_from` sources, the closeness of each listed node is exact, but a closer one may be missing.
    """

    pagerank: dict[str, float]
    closeness: dict[str, float]
    sampled_from: int | None
    graph: str | None

    @classmethod
    def of(cls, data: Dataset) -> "Centrality":
        graph = data.n_node.argmax()
        nodes = slice(data.first_node[graph], data.first_node[graph] + data.n_node[graph])
        matrix, ids = weighted_adjacency(data)[nodes, nodes], data.ids("node")[nodes]
        rank, sampled_from = _pagerank(matrix), None
        sources = max(SEARCH_BUDGET // (len(ids) + matrix.nnz), _LEAST_SOURCES)
        if sources >= len(ids):
            close = _closeness(matrix, np.arange(len(ids)))
        else:
            close, sampled_from = _sampled_closeness(matrix, sources, rank), sources
        return cls(
            {str(ids[node]): float(rank[node]) for node in _highest(rank, SHOWN)},
            {str(ids[node]): float(close[node]) for node in _highest(close, SHOWN)},
            sampled_from,
            str(data.ids("graph")[graph]) if data.is_collection else None,
        )

    def __str__(self) -> str:
        rows = [("node", "PageRank", "", "node", "closeness")]
        for (one, rank), (other, close) in zip(self.pagerank.items(), self.closeness.items(), strict=False):
            rows.append((one, f"{rank:#.3g}", "", other, f"{close:.3f}"))
        lines = table(rows, "<><<>")
        if self.sampled_from:
            lines.append(
                f"Closeness is sampled from {self.sampled_from:,} nodes: these values are exact, "
                "but a closer node may be missing."
            )
        where = "" if self.graph is None else f" of the largest graph ({self.graph})"
        return section(f"Most central nodes{where}", lines)


def _highest(scores: Float[np.ndarray, " nodes"], count: int) -> Int[np.ndarray, " count"]:
    return np.argsort(-scores, kind="stable")[:count]


def _pagerank(matrix: sparse.csr_array) -> Float[np.ndarray, " nodes"]:
    """Compute PageRank. Unlike the structural feature of this name, it follows directions and weights."""
    total = matrix.sum(axis=1)
    step = (sparse.diags_array(_DAMPING / np.where(total > 0, total, 1)) @ matrix).T.tocsr()
    rank = arriving = np.ones(len(total))
    while arriving.mean() > _TOLERANCE:
        arriving = step @ arriving
        rank = rank + arriving
    return rank / rank.sum()


def _search(matrix: sparse.csr_array, source: int) -> tuple[Int[np.ndarray, " others"], Int[np.ndarray, " others"]]:
    """Return the other nodes that `source` reaches, and the hops to each.

    SciPy's search gives only the tree, but is ten times as fast as its shortest paths. Each round here doubles
    how far up the tree a node has counted.
    """
    order, parents = csgraph.breadth_first_order(matrix, source)
    parents[source] = source
    place = np.empty(len(parents), np.intp)
    place[order] = np.arange(len(order))
    above, hops = place[parents[order]], np.minimum(np.arange(len(order)), 1)
    while above[-1]:
        hops, above = hops + hops[above], above[above]
    return order[1:], hops[1:]


def _closeness(matrix: sparse.csr_array, sources: Int[np.ndarray, " sources"]) -> Float[np.ndarray, " nodes"]:
    """Return the share of the other `sources` that reach a node, over their mean distance (Wasserman and Faust)."""
    reached, total, others = (
        np.zeros(matrix.shape[0]),
        np.zeros(matrix.shape[0]),
        np.full(matrix.shape[0], len(sources)),
    )
    others[sources] -= 1
    for source in sources:
        nodes, hops = _search(matrix, source)
        reached[nodes] += 1
        total[nodes] += hops
    return reached**2 / np.maximum(others * total, 1)


def _sampled_closeness(
    matrix: sparse.csr_array, sources: int, rank: Float[np.ndarray, " nodes"]
) -> Float[np.ndarray, " nodes"]:
    """Return the exact closeness of the nodes that a sample or PageRank puts first, and -1 for the others."""
    estimate = _closeness(matrix, np.random.default_rng(0).choice(len(rank), sources, replace=False))
    incoming, close = matrix.T.tocsr(), np.full(len(rank), -1.0)
    for node in np.union1d(_highest(estimate, max(_CANDIDATES, sources // 8)), _highest(rank, _CANDIDATES)):
        hops = _search(incoming, node)[1]
        close[node] = len(hops) ** 2 / max((len(rank) - 1.0) * hops.sum(), 1)
    return close
