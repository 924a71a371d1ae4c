"""Reading a networkx graph, or a list of them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.assembly import ParsedGraphs, assemble
from graphssl.data.readers.atom_codes import decode_atom_codes
from graphssl.data.readers.graph_files.records import by_name
from graphssl.data.readers.text_attributes import parse_texts
from graphssl.errors import InputError

if TYPE_CHECKING:
    import networkx as nx


def read_networkx(graphs: "Sequence[nx.Graph]", reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    parsed = parse_networkx(graphs)
    parsed.add_weights = not earlier.format_1
    parse_texts(parsed, reading, earlier)
    decode_atom_codes(parsed, reading, earlier)
    return assemble(parsed, reading)


def parse_networkx(graphs: "Sequence[nx.Graph]") -> ParsedGraphs:
    """Collect every attribute by name, with `None` where a row lacks it.

    An edge without a `weight` has weight 1.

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

    edges = by_name(of_edges)
    if "weight" in edges:
        edges["weight"] = [values.get("weight", 1.0) for values in of_edges]
    return ParsedGraphs(
        str(graphs[0].name or "graph") if len(graphs) == 1 else "graphs",
        np.array([len(graph) for graph in graphs], np.int64),
        np.array(ends, np.int64).reshape(-1, 2),
        nodes=by_name([values for graph in graphs for _, values in graph.nodes(data=True)]),
        edges=edges,
        graphs=by_name([graph.graph for graph in graphs]),
        ids={"node": np.array(ids, str)},
        directed=directed,
    )
