"""The TUDataset text format (Morris et al. 2020). Nodes and graphs are numbered from 1."""

from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
from jaxtyping import Int

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.columns import Categories, Column
from graphssl.data.dataset import Dataset, Level
from graphssl.data.edges import make_edges
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.numbers import open_numbers, read_numbers, read_ragged
from graphssl.data.targets import Target
from graphssl.data.wording import counted
from graphssl.errors import InputError

MARKER = "_A.txt"
_CHANGED = "node_labels_changed"


def read_tu(archive: Archive, prefix: str, reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    """Read the data set whose files are `<prefix>_A.txt`, `<prefix>_graph_indicator.txt` and so on."""

    def file(part: str) -> str:
        return f"{prefix}_{part}.txt"

    optional = {"node_labels", "node_attributes", "edge_labels", "edge_attributes"}
    present = {part for part in optional if file(part) in archive.names}
    ignored = tuple(name for name in reading.ignore if name in present)
    present -= set(ignored)

    def features(of: str) -> dict[str, Column]:
        columns: dict[str, Column] = {}
        if f"{of}_labels" in present and of == "node" and _are_histories(archive, file("node_labels"), earlier):
            columns |= _histories(archive, file("node_labels"))
        elif f"{of}_labels" in present:
            for index, values in enumerate(read_numbers(archive, file(f"{of}_labels"), np.int64).T):
                columns[f"{of}_labels" + (f"_{index + 1}" if index else "")] = Categories.of(values)
        if f"{of}_attributes" in present:
            columns[f"{of}_attributes"] = read_numbers(archive, file(f"{of}_attributes"), np.float64)
        return columns

    graph_of_node = read_numbers(archive, file("graph_indicator"), np.int64, 1)[:, 0]
    n_node = _graph_sizes(graph_of_node, archive.describe(file("graph_indicator")))
    senders, receivers = read_numbers(archive, file("A"), np.int64, 2).T
    where = archive.describe(file("A"))
    edges, notes = make_edges(
        senders,
        receivers,
        None,
        n_node,
        columns=features("edge"),
        directed=bool(reading.directed),
        where=where,
        first_id=1,
    )

    graph_ids = graph_of_node[np.cumsum(n_node) - 1]

    def of_graphs(values: np.ndarray) -> np.ndarray:
        """Drop the rows that the files keep for graphs without nodes."""
        if len(values) > len(graph_ids) and len(values) == graph_ids[-1] and graph_ids[0] >= 1:
            notes.append(f"{counted(len(values) - len(graph_ids), 'graph')} without nodes dropped")
            return values[graph_ids - 1]
        return values

    targets: dict[Level, Target] = {}
    if file("graph_labels") in archive.names:
        labels = of_graphs(read_numbers(archive, file("graph_labels"), np.int64, 1)[:, 0])
        targets["graph"] = Target.of_classes("graph_labels", Categories.of(labels), metric="accuracy")
    if file("graph_attributes") in archive.names and targets:
        notes.append("graph_attributes not used")
    elif file("graph_attributes") in archive.names:
        values = of_graphs(read_numbers(archive, file("graph_attributes"), np.float64))
        names = tuple(f"graph_attributes_{place}" for place in range(values.shape[1]))
        target = Target.infer({"graph_attributes": values[:, 0]}) if values.shape[1] == 1 else None
        if target is not None and target.kind == "classes" and not earlier.format_1:
            targets["graph"] = replace(target, metric="accuracy")
        else:
            are_flags = values.shape[1] > 1 and np.isin(values, (0, 1)).all() and not earlier.format_1
            targets["graph"] = Target(
                "graph_attributes", "multi-label" if are_flags else "regression", values, names
            )

    ids: dict[Level, np.ndarray] = {"node": np.arange(1, len(graph_of_node) + 1), "graph": graph_ids}
    name = PurePosixPath(prefix).name
    return Dataset(name, n_node, edges, features("node"), targets, ids, tuple(notes), ignored=ignored)


def _are_histories(archive: Archive, file: str, earlier: PreviousRun) -> bool:
    """Tell whether each line lists pairs of a time and a label, as in the temporal sets."""
    with open_numbers(archive, file) as text:
        widths = {line.count(",") + 1 for line in text if line.strip() and not line.startswith("#")}
    return all(width % 2 == 0 for width in widths) and (len(widths) > 1 or _CHANGED in earlier.features)


def _histories(archive: Archive, file: str) -> dict[str, Column]:
    """Return each node's last label, its first, and the time at which it got the last."""
    numbers, lengths = read_ragged(archive, file)
    ends = np.cumsum(lengths)
    return {
        "node_labels": Categories.of(numbers[ends - 1]),
        "node_labels_first": Categories.of(numbers[ends - lengths + 1]),
        _CHANGED: numbers[ends - 2, None],
    }


def _graph_sizes(graph_of_node: Int[np.ndarray, " nodes"], where: str) -> Int[np.ndarray, " graphs"]:
    if len(graph_of_node) == 0:
        raise InputError(f"{where} is empty. It needs a line for each node, with the number of its graph.")
    if (back := np.flatnonzero(np.diff(graph_of_node) < 0)).size:
        raise InputError(
            f"{where}: node {back[0] + 2} belongs to graph {graph_of_node[back[0] + 1]}, after a node of "
            f"graph {graph_of_node[back[0]]}. Number the nodes graph by graph."
        )
    return np.unique(graph_of_node, return_counts=True)[1]
