"""networkx graphs: one, or a list of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np

from graphssl.data.attributes import columns_and_targets, edge_columns, pop_times
from graphssl.data.dataset import Dataset, Level
from graphssl.data.edges import make_edges
from graphssl.errors import InputError
from graphssl.settings.reading import Reading


def read_networkx(graphs: Sequence[nx.Graph], reading: Reading) -> Dataset:
    """Attributes are features, but for labels, times and the edges' `weight`.

    In a collection, a node's id is `<position of its graph>:<node>`, and one directed graph makes all directed.
    """
    ignore = reading.ignore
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

    attributes: dict[Level, dict[str, list[Any]]] = {
        "node": _by_name([values for graph in graphs for _, values in graph.nodes(data=True)]),
        "graph": _by_name([graph.graph for graph in graphs]),
    }
    by_name, weights = _by_name(of_edges), [values.get("weight", 1.0) for values in of_edges]
    ignored = tuple(name for name in ignore if name in (*attributes["node"], *attributes["graph"], *by_name))
    try:
        strengths = None if "weight" in ignore else np.array(weights, np.float64).reshape(len(ends))
    except (TypeError, ValueError):
        raise InputError("An edge's weight is not a number. Correct it, or use ignore=['weight'].") from None
    times = pop_times(attributes, by_name, reading)
    columns, targets, notes = columns_and_targets(attributes, reading)
    features = edge_columns(by_name, ignore)

    name = str(graphs[0].name or "graph") if len(graphs) == 1 else "graphs"
    n_node = np.array([len(graph) for graph in graphs], np.int64)
    senders, receivers = np.array(ends, np.int64).reshape(-1, 2).T
    edges, merged = make_edges(
        senders,
        receivers,
        strengths,
        n_node,
        columns=features,
        times=times.pop("edge", None),
        directed=directed,
        where=name,
    )
    return Dataset(
        name,
        n_node,
        edges,
        columns,
        targets,
        {"node": np.array(ids, str)},
        (*notes, *merged),
        ignored=ignored,
        times=times,
    )


def _by_name(rows: Sequence[Mapping[Any, Any]]) -> dict[str, list[Any]]:
    names = sorted({name for row in rows for name in row}, key=str)
    return {str(name): [row.get(name) for row in rows] for name in names}
