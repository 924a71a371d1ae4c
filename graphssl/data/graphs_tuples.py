"""`jraph.GraphsTuple`s, recognised by their fields so that reading data needs no JAX."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from graphssl.data.attributes import columns_and_targets
from graphssl.data.dataset import Dataset, Level
from graphssl.data.edges import undirected_edges
from graphssl.errors import InputError


def is_graphs_tuple(value: object) -> bool:
    return all(hasattr(value, name) for name in ("nodes", "senders", "receivers", "globals", "n_node"))


def read_graphs_tuples(tuples: Sequence[Any], label: str | None, ignore: Sequence[str]) -> Dataset:
    """Unpadded tuples, each of one graph or a batch.

    `nodes` is an array (the feature `x`) or a dict of arrays, and `globals` an array (the label `y`) or a
    dict. `edges["weight"]` is the weight.
    """
    sizes, senders, receivers, weights = [], [], [], []
    offset = 0
    for position, graph in enumerate(tuples):
        n_node = np.asarray(graph.n_node).reshape(-1)
        if n_node.dtype.kind not in "iu" or (n_node < 1).any():
            raise InputError(
                f"GraphsTuple {position}: n_node must hold positive integers. Remove empty graphs, and "
                "padding with jraph.unpad_with_graphs."
            )
        weight = graph.edges.get("weight") if isinstance(graph.edges, Mapping) else None
        ends = [np.asarray([] if end is None else end) for end in (graph.senders, graph.receivers)]
        if weight is not None:
            weight = np.asarray(weight, np.float64).reshape(-1)
            if len(weight) != ends[0].size:
                raise InputError(f"GraphsTuple {position}: give one number in edges['weight'] for each edge.")
        n_node = n_node.astype(np.int64)
        part, notes = undirected_edges(ends[0], ends[1], weight, n_node, where=f"GraphsTuple {position}")
        sizes.append(n_node)
        senders.append(np.asarray(ends[0], np.int64) + offset)
        receivers.append(np.asarray(ends[1], np.int64) + offset)
        weights.append(np.ones(ends[0].size) if weight is None else weight)
        offset += int(n_node.sum())

    n_node = np.concatenate(sizes)
    if len(tuples) > 1:
        part, notes = undirected_edges(
            np.concatenate(senders),
            np.concatenate(receivers),
            np.concatenate(weights),
            n_node,
            where="graphs",
        )
    attributes: dict[Level, dict[str, Any]] = {
        "node": _joined([graph.nodes for graph in tuples], "x"),
        "graph": _joined([graph.globals for graph in tuples], "y"),
    }
    columns, targets, more = columns_and_targets(attributes, label, ignore)
    first = tuples[0].edges
    if first is not None and not (isinstance(first, Mapping) and set(first) <= {"weight"}):
        notes.append("edge features not used")
    return Dataset(
        "graphs" if len(n_node) > 1 else "graph", n_node, part, columns, targets, {}, (*more, *notes)
    )


def _joined(fields: Sequence[Any], default_name: str) -> dict[str, Any]:
    """One field of every tuple, as arrays by name."""
    named = [{} if f is None else dict(f) if isinstance(f, Mapping) else {default_name: f} for f in fields]
    if any(set(part) != set(named[0]) for part in named):
        raise InputError("The GraphsTuples have different features or labels. Give all of them the same.")
    joined = {}
    for name in named[0]:
        parts = [part[name] for part in named]
        try:
            joined[str(name)] = (
                sparse.vstack(parts)
                if sparse.issparse(parts[0])
                else np.concatenate([np.atleast_1d(np.asarray(part)) for part in parts])
            )
        except ValueError:
            raise InputError(f"{name!r} differs in width between GraphsTuples. Give it one width.") from None
    return joined
