"""Sizes, degrees, components and clustering."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from graphssl.analysis.summary.layout import SummaryStatistics, number, percent, section
from graphssl.data.dataset import Dataset
from graphssl.data.wording import counted
from graphssl.features.structure import clustering
from graphssl.runtime.text_tables import table


def weighted_adjacency(data: Dataset) -> sparse.csr_array:
    """Return the adjacency matrix of summed weights, with senders as rows. An undirected edge leaves both ends."""
    edges = data.edges
    slots = slice(None) if edges.forward is None else edges.forward
    ends = edges.senders[slots], edges.receivers[slots]
    return sparse.csr_array((edges.weights[slots].astype(np.float64), ends), (data.num_nodes,) * 2)


@dataclass(frozen=True)
class DirectionSummary:
    """The figures of a directed graph. `reciprocity` is the share of linked pairs that are also linked back."""

    in_degree: SummaryStatistics
    out_degree: SummaryStatistics
    reciprocity: float
    strong_components: int
    largest_strong_component: int

    @classmethod
    def of(cls, data: Dataset, pairs: int) -> "DirectionSummary":
        slots, matrix = data.edges.listed(), weighted_adjacency(data)
        sizes = np.bincount(csgraph.connected_components(matrix, connection="strong")[1])
        return cls(
            SummaryStatistics.of(np.bincount(data.edges.receivers[slots], minlength=data.num_nodes)),
            SummaryStatistics.of(np.bincount(data.edges.senders[slots], minlength=data.num_nodes)),
            2 * (matrix.nnz - pairs) / max(matrix.nnz, 1),
            len(sizes),
            int(sizes.max()),
        )


@dataclass(frozen=True)
class StructureSummary:
    """The sizes, degrees, components and clustering of a data set.

    All figures but `directions` disregard which way an edge points. Edges of several types add to a degree.
    """

    graphs: int
    nodes: int
    edges: int
    linked_pairs: int
    density: float
    nodes_per_graph: SummaryStatistics
    edges_per_graph: SummaryStatistics
    degree: SummaryStatistics
    isolated: int
    components: int
    largest_component: int
    disconnected_graphs: int
    edgeless_graphs: int
    clustering: float
    transitivity: float
    weights: SummaryStatistics | None
    directions: DirectionSummary | None

    @classmethod
    def of(cls, data: Dataset) -> "StructureSummary":
        adjacency = data.adjacency()
        neighbours, local = adjacency.sum(axis=1), clustering(adjacency)
        wedges = neighbours * (neighbours - 1)
        component = csgraph.connected_components(adjacency, directed=False)[1]
        _, first, sizes = np.unique(component, return_index=True, return_counts=True)
        return cls(
            graphs=data.num_graphs,
            nodes=data.num_nodes,
            edges=data.num_edges,
            linked_pairs=adjacency.nnz // 2,
            density=float(adjacency.nnz / max(np.sum(data.n_node * (data.n_node - 1.0)), 1)),
            nodes_per_graph=SummaryStatistics.of(data.n_node),
            edges_per_graph=SummaryStatistics.of(data.n_edge // 2),
            degree=SummaryStatistics.of(data.degrees),
            isolated=int(np.sum(data.degrees == 0)),
            components=len(sizes),
            largest_component=int(sizes.max()),
            disconnected_graphs=int(np.sum(np.bincount(data.graph_of_node[first]) > 1)),
            edgeless_graphs=int(np.sum(data.n_edge == 0)),
            clustering=float(local.mean()),
            transitivity=float(local @ wedges / max(wedges.sum(), 1)),
            weights=SummaryStatistics.of(data.edges.weights) if (data.edges.weights != 1).any() else None,
            directions=DirectionSummary.of(data, adjacency.nnz // 2) if data.directed else None,
        )

    def __str__(self) -> str:
        rows: list[tuple[str, object]] = []
        if self.graphs > 1:
            rows += [("nodes per graph", self.nodes_per_graph), ("edges per graph", self.edges_per_graph)]
        if self.linked_pairs != self.edges:
            rows.append(("linked pairs", f"{self.linked_pairs:,}"))
        rows.append(("density", number(self.density)))
        rows.append(("degree", self.degree))
        if way := self.directions:
            rows += [("in-degree", way.in_degree), ("out-degree", way.out_degree)]
            rows.append(("reciprocity", f"{percent(way.reciprocity)} of the edges have one that points back"))
        if self.weights:
            rows.append(("edge weight", self.weights))
        rows.append(("isolated nodes", f"{self.isolated:,}"))
        if self.graphs > 1:
            parts = f"{counted(self.disconnected_graphs, 'graph')} with more than one"
            rows += [
                ("edgeless graphs", f"{self.edgeless_graphs:,}"),
                ("components", f"{self.components:,}; {parts}"),
            ]
        else:
            rows.append(("components", self._parts(self.components, self.largest_component)))
            if way:
                rows.append(("strong components", self._parts(way.strong_components, way.largest_strong_component)))
        rows.append(("clustering", f"{self.clustering:.3f} on average, transitivity {self.transitivity:.3f}"))
        return section("Structure", table(rows))

    def _parts(self, count: int, largest: int) -> str:
        if count == 1:
            return "1"
        return f"{count:,}; the largest has {counted(largest, 'node')} ({percent(largest / self.nodes)})"
