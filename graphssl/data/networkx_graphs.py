"""networkx graphs: one, or a list of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np

from graphssl.data.assembly import Parts
from graphssl.errors import InputError


def networkx_parts(graphs: Sequence[nx.Graph]) -> Parts:
    """Every attribute by its name, with `None` where a row lacks it. An edge without a `weight` has weight 1.

    In a collection, a node's id is `<position of its graph>:<node>`, and one directed graph makes all directed.
    """
    ids: list[str] = []
    ends: list[tuple[int, int]] = []
    of_edges: list[Mapping[Any, Any]] = []
    directed = any(graph.is_directed() for graph in graphs)
    for position, graph in enumerate(graphs):
        number = {node: len(ids) + index for index, node in enumerate(graph)}
        ids += [f"{position}:{node}" if len(graphs) > 1 else str(node) for node in graph]
        for sender, receiver, values in (graph.to_directed(as_view=True) if directed else graph).edges(data=True):
            ends.append((number[sender], number[receiver]))
            of_edges.append(values)
    if len(set(ids)) < len(ids):
        raise InputError("Two nodes have the same id as text, such as 1 and '1'. Rename one of them.")

    by_name = _by_name(of_edges)
    if "weight" in by_name:
        by_name["weight"] = [values.get("weight", 1.0) for values in of_edges]
    return Parts(
        str(graphs[0].name or "graph") if len(graphs) == 1 else "graphs",
        np.array([len(graph) for graph in graphs], np.int64),
        np.array(ends, np.int64).reshape(-1, 2),
        nodes=_by_name([values for graph in graphs for _, values in graph.nodes(data=True)]),
        edges=by_name,
        graphs=_by_name([graph.graph for graph in graphs]),
        ids={"node": np.array(ids, str)},
        directed=directed,
    )


def _by_name(rows: Sequence[Mapping[Any, Any]]) -> dict[str, list[Any]]:
    names = sorted({name for row in rows for name in row}, key=str)
    return {str(name): [row.get(name) for row in rows] for name in names}
