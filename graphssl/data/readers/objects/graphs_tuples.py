"""`jraph.GraphsTuple`s, recognised by their fields so that reading data needs no JAX."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Int
from scipy import sparse

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.edges import checked_ends
from graphssl.data.readers.assembly import ParsedGraphs, assemble
from graphssl.data.readers.atom_codes import decode_atom_codes
from graphssl.errors import InputError


def is_graphs_tuple(value: object) -> bool:
    return all(hasattr(value, name) for name in ("nodes", "senders", "receivers", "globals", "n_node"))


def read_graphs_tuples(tuples: Sequence[Any], reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    """Read unpadded tuples, each of one graph or of a batch.

    `nodes` is an array (the feature `x`) or a dict of arrays, and `globals` an array (the label `y`) or a
    dict. `edges` is an array (the feature `edge_features`) or a dict, whose `weight` is the weight.
    """
    ignore = reading.ignore
    sizes, ends, weights = [], [], []
    offset = 0
    for position, graph in enumerate(tuples):
        where = f"GraphsTuple {position}"
        n_node = np.asarray(graph.n_node).reshape(-1)
        if n_node.dtype.kind not in "iu" or (n_node < 1).any():
            raise InputError(
                f"{where}: n_node must hold positive integers. Remove empty graphs, and padding with "
                "jraph.unpad_with_graphs."
            )
        sizes.append(n_node.astype(np.int64))
        senders, receivers = (np.asarray([] if end is None else end) for end in (graph.senders, graph.receivers))
        ends.append(checked_ends(senders, receivers, sizes[-1], where) + offset)
        if not earlier.format_1 and _ends_in_padding(graph, ends[-1] - offset):
            raise InputError(
                f"{where} ends in a graph of zeros without edges, as padding does. Remove the padding with "
                "jraph.unpad_with_graphs or, if that graph is real, give the list from jraph.unbatch."
            )
        weighted = isinstance(graph.edges, Mapping) and "weight" in graph.edges and "weight" not in ignore
        weights.append(np.ravel(graph.edges["weight"]) if weighted else np.ones(len(senders)))
        if len(weights[-1]) != len(senders) or not np.can_cast(weights[-1].dtype, np.float64):
            raise InputError(f"{where}: give one number in edges['weight'] for each edge.")
        offset += int(n_node.sum())

    n_node = np.concatenate(sizes)
    of_edges = [
        {key: values for key, values in graph.edges.items() if key != "weight"}
        if isinstance(graph.edges, Mapping)
        else graph.edges
        for graph in tuples
    ]
    by_name = _joined(of_edges, "edge_features", [part.shape[1] for part in ends], "edge")
    parsed = ParsedGraphs(
        "graphs" if len(n_node) > 1 else "graph",
        n_node,
        np.concatenate(ends, axis=1).T,
        nodes=_joined([graph.nodes for graph in tuples], "x", [size.sum() for size in sizes], "node"),
        edges=by_name | {"weight": np.concatenate(weights)},
        graphs=_joined([graph.globals for graph in tuples], "y", [len(size) for size in sizes], "graph"),
    )
    decode_atom_codes(parsed, reading, earlier)
    return assemble(parsed, reading)


def _ends_in_padding(graph: Any, ends: Int[np.ndarray, "2 edges"]) -> bool:
    """Tell whether a batch's last graph is as jraph pads: zeros, and only loops at its first node."""
    n_node = np.ravel(graph.n_node)
    first = int(n_node[:-1].sum())
    own = ends[:, ends[0] >= first]
    if len(n_node) < 2 or (own != first).any():
        return False
    last = [
        array[start:] if sparse.issparse(array) else np.asarray(array)[start:]
        for field, start in ((graph.nodes, first), (graph.globals, len(n_node) - 1))
        for array in (field.values() if isinstance(field, Mapping) else [] if field is None else [field])
    ]
    are_zeros = all(array.dtype.kind in "biuf" and not abs(array.astype(float)).sum() for array in last)
    return are_zeros and bool(last or own.size)


def _joined(fields: Sequence[Any], default_name: str, counts: Sequence[int], level: str) -> dict[str, Any]:
    """Concatenate one field of all the tuples, and return its arrays by name."""
    named = [{} if f is None else dict(f) if isinstance(f, Mapping) else {default_name: f} for f in fields]
    if any(set(part) != set(named[0]) for part in named):
        raise InputError("The GraphsTuples have different features or labels. Give all of them the same.")
    joined = {}
    for name in named[0]:
        parts = [part[name] if sparse.issparse(part[name]) else np.atleast_1d(part[name]) for part in named]
        for position, (part, count) in enumerate(zip(parts, counts, strict=True)):
            if part.shape[0] != count:
                raise InputError(
                    f"GraphsTuple {position}: {name!r} has {part.shape[0]:,} rows for {count:,} {level}s. "
                    f"Give one row for each {level}."
                )
        try:
            joined[str(name)] = sparse.vstack(parts) if sparse.issparse(parts[0]) else np.concatenate(parts)
        except ValueError:
            raise InputError(f"{name!r} differs in width between GraphsTuples. Give it one width.") from None
    return joined
