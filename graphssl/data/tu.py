"""The TUDataset text format (Morris et al. 2020). Nodes and graphs are numbered from 1."""

from pathlib import PurePosixPath

import numpy as np
from jaxtyping import Int

from graphssl.data.archive import Archive
from graphssl.data.dataset import Categories, Column, Dataset, Level, Target
from graphssl.data.edges import undirected_edges
from graphssl.data.numbers import read_numbers
from graphssl.errors import InputError

MARKER = "_A.txt"
_UNUSED_PARTS = ("edge_labels", "edge_attributes", "graph_attributes")


def read_tu(archive: Archive, prefix: str) -> Dataset:
    """The data set whose files are `<prefix>_A.txt`, `<prefix>_graph_indicator.txt` and so on."""

    def file(part: str) -> str:
        return f"{prefix}_{part}.txt"

    graph_of_node = read_numbers(archive, file("graph_indicator"), np.int64, 1)[:, 0]
    n_node = _graph_sizes(graph_of_node, archive.describe(file("graph_indicator")))
    pairs = read_numbers(archive, file("A"), np.int64, 2)
    edges, notes = undirected_edges(
        pairs[:, 0], pairs[:, 1], None, n_node, where=archive.describe(file("A")), first_id=1
    )

    columns: dict[str, Column] = {}
    if file("node_labels") in archive.names:
        kinds = read_numbers(archive, file("node_labels"), np.int64)
        for index, values in enumerate(kinds.T):
            columns["node_labels" if index == 0 else f"node_labels_{index + 1}"] = Categories.of(values)
    if file("node_attributes") in archive.names:
        columns["node_attributes"] = read_numbers(archive, file("node_attributes"), np.float64)
    targets: dict[Level, Target] = {}
    if file("graph_labels") in archive.names:
        labels = read_numbers(archive, file("graph_labels"), np.int64, 1)[:, 0]
        targets["graph"] = Target("graph_labels", Categories.of(labels))
    notes += [f"{part} not used" for part in _UNUSED_PARTS if file(part) in archive.names]

    ids: dict[Level, np.ndarray] = {
        "node": np.arange(1, len(graph_of_node) + 1),
        "graph": graph_of_node[np.cumsum(n_node) - 1],
    }
    return Dataset(PurePosixPath(prefix).name, n_node, edges, columns, targets, ids, tuple(notes))


def _graph_sizes(graph_of_node: Int[np.ndarray, " nodes"], where: str) -> Int[np.ndarray, " graphs"]:
    if len(graph_of_node) == 0:
        raise InputError(f"{where} is empty. It needs a line for each node, with the number of its graph.")
    if (back := np.flatnonzero(np.diff(graph_of_node) < 0)).size:
        raise InputError(
            f"{where}: node {back[0] + 2} belongs to graph {graph_of_node[back[0] + 1]}, after a node of "
            f"graph {graph_of_node[back[0]]}. Number the nodes graph by graph."
        )
    return np.unique(graph_of_node, return_counts=True)[1]
