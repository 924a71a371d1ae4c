"""A data set without some of its links, nodes or graphs. What is taken out leaves no trace in any array."""

from dataclasses import replace

import numpy as np
from jaxtyping import Int

from graphssl.data.columns import take_rows
from graphssl.data.dataset import Dataset, Level


def pair_keys(pairs: Int[np.ndarray, "*pairs 2"]) -> Int[np.ndarray, "*pairs"]:
    """Return a number for each pair of nodes, which is the same for both of its orders."""
    first, second = pairs[..., 0].astype(np.int64), pairs[..., 1].astype(np.int64)
    return np.minimum(first, second) << 32 | np.maximum(first, second)


def ends_of(data: Dataset, slots: Int[np.ndarray, " slots"] | slice = slice(None)) -> Int[np.ndarray, "slots 2"]:
    return np.column_stack([data.edges.senders[slots], data.edges.receivers[slots]])


def without_links(data: Dataset, pairs: Int[np.ndarray, "pairs 2"]) -> Dataset:
    """Return the data without any edge between the nodes of a pair, whatever its direction or type."""
    slots = data.edges.listed()
    slots = slots[~np.isin(pair_keys(ends_of(data, slots)), pair_keys(pairs))]
    edges = data.edges.rebuilt(
        slots, np.arange(data.num_nodes), data.n_node, list(data.edges.columns), data.directed
    )
    return replace(data, edges=edges)


def without_rows(data: Dataset, level: Level, rows: Int[np.ndarray, " rows"]) -> Dataset:
    """Return the data without these nodes or graphs, and without labels. The others keep their order and ids."""
    keep = ~np.isin(np.arange(data.num_nodes) if level == "node" else data.graph_of_node, rows)
    n_node = np.bincount(data.graph_of_node[keep], minlength=data.num_graphs)
    kept: dict[Level, np.ndarray] = {"node": np.flatnonzero(keep), "graph": np.flatnonzero(n_node)}
    n_node, slots = n_node[kept["graph"]], data.edges.listed()
    slots = slots[keep[ends_of(data, slots)].all(axis=1)]
    return Dataset(
        data.name,
        n_node,
        data.edges.rebuilt(slots, np.cumsum(keep) - 1, n_node, list(data.edges.columns), data.directed),
        {name: take_rows(column, kept["node"]) for name, column in data.columns.items()},
        given_ids={of: data.given_ids.get(of, np.arange(data.count(of)))[part] for of, part in kept.items()},
        reading=data.reading,
        format_1=data.format_1,
        smiles=None if data.smiles is None else data.smiles[kept["graph"]],
    )


def nodes_of(data: Dataset, level: Level, rows: Int[np.ndarray, " rows"]) -> Int[np.ndarray, " nodes"]:
    """Return the given nodes, or the nodes of the given graphs."""
    return rows if level == "node" else np.flatnonzero(np.isin(data.graph_of_node, rows))
