"""Graphs that a file lists node by node and edge by edge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphssl.data.readers.assembly import ParsedGraphs
from graphssl.errors import InputError


@dataclass
class GraphRecords:
    """The nodes and edges of one graph, each with its attributes by name."""

    where: str
    attributes: Mapping[str, Any] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)
    nodes: list[Mapping[str, Any]] = field(default_factory=list)
    ends: list[tuple[int, int]] = field(default_factory=list)
    edges: list[Mapping[str, Any]] = field(default_factory=list)
    arrows: list[bool] = field(default_factory=list)

    def add_node(self, name: str | None, attributes: Mapping[str, Any]) -> None:
        if name is None or name in self.numbers:
            raise InputError(
                f"{self.where}: node {len(self.nodes) + 1} has no id of its own ({name!r}). Give each node one."
            )
        self.numbers[name] = len(self.nodes)
        self.nodes.append(attributes)

    def add_edge(self, source: str | None, target: str | None, attributes: Mapping[str, Any], arrow: bool) -> None:
        if source not in self.numbers or target not in self.numbers:
            end = target if source in self.numbers else source
            raise InputError(
                f"{self.where}: edge {len(self.edges) + 1} names node {end!r}, which is not declared. Add the node."
            )
        self.ends.append((self.numbers[source], self.numbers[target]))
        self.edges.append(attributes)
        self.arrows.append(arrow)


def parse_records(graphs: Sequence[GraphRecords], name: str) -> ParsedGraphs:
    """Join the graphs. One directed edge makes them all directed, and the other edges then point both ways."""
    directed = any(any(graph.arrows) for graph in graphs)
    ids: list[str] = []
    ends, edges = [], []
    for position, graph in enumerate(graphs):
        own = np.array(graph.ends, np.int64).reshape(-1, 2) + len(ids)
        backward = [row for row, arrow in enumerate(graph.arrows) if directed and not arrow]
        ends += [own, own[backward, ::-1]]
        edges += [*graph.edges, *(graph.edges[row] for row in backward)]
        ids += [f"{position}:{node}" if len(graphs) > 1 else node for node in graph.numbers]
    return ParsedGraphs(
        name,
        np.array([len(graph.nodes) for graph in graphs], np.int64),
        np.vstack(ends),
        nodes=by_name([node for graph in graphs for node in graph.nodes]),
        edges=by_name(edges),
        graphs=by_name([graph.attributes for graph in graphs]),
        ids={"node": np.array(ids, str)},
        directed=directed or None,
        where=graphs[0].where,
    )


def by_name(rows: Sequence[Mapping[Any, Any]]) -> dict[str, list[Any]]:
    """Return a list for each attribute, with `None` where a row lacks it."""
    names = sorted({name for row in rows for name in row}, key=str)
    if len(names) * len(rows) > max(10**8, 100 * sum(map(len, rows))):
        raise InputError(
            f"{len(rows):,} nodes or edges have {len(names):,} different attributes, and each has few of them. "
            "Give such features as a sparse matrix."
        )
    return {str(name): [row.get(name) for row in rows] for name in names}
