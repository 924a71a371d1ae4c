"""Hashes of ids, feature rows and whole graphs. Checkpoints hold them, so their definitions must never change."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float, UInt64
from scipy.sparse import csgraph

from graphssl.data.atoms import ATOM, BOND
from graphssl.data.columns import Categories, Column
from graphssl.data.dataset import Dataset, Level
from graphssl.runtime import memmap

Hashes: TypeAlias = UInt64[np.ndarray, " items"]

_ROUNDS = 12
_TEXTS_PER_BLOCK = 2**16
# The chirality tag depends on the order in which a SMILES lists the atoms.
_STEREO = ("chirality", "stereo")
_MOST_NODES_FOR_DISTANCES = 500


class GraphHashes(NamedTuple):
    """Isomorphic graphs have the same hash, and so have their corresponding nodes."""

    graphs: Hashes
    nodes: Hashes


def mix(x: Hashes) -> Hashes:
    """Scramble each number with the finaliser of SplitMix64."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return x ^ x >> np.uint64(31)


def text_hashes(texts: Iterable[str]) -> Hashes:
    digests = (hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


def plain_name(name: str) -> str:
    """Return a name without its letter case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


def id_hashes(data: Dataset, level: Level) -> Hashes:
    ids = data.given_ids.get(level, np.arange(data.count(level)))
    blocks = np.split(ids, range(_TEXTS_PER_BLOCK, len(ids), _TEXTS_PER_BLOCK))
    return np.concatenate([text_hashes(block.astype(str).tolist()) for block in blocks])


def _bits(values: Float[np.ndarray, "*shape"]) -> UInt64[np.ndarray, "*shape"]:
    """Return a number for each value in single precision, and 0 for 0."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32) + np.float32(0)
    single[np.isnan(single)] = np.nan
    bits = single.view(np.uint32)
    return (bits ^ bits >> np.uint32(16)).astype(np.uint64)


def row_hashes(columns: Mapping[str, Column], rows: int) -> Hashes:
    """Hash each row's values. The order of the columns, and whether a matrix is sparse, make no difference."""
    hashes = np.zeros(rows, np.uint64)
    for name, column in columns.items():
        salt = text_hashes([plain_name(name)])
        if isinstance(column, Categories):
            of_code = mix(text_hashes((*column.names, "")) + salt)
            for block in memmap.sweep(column.codes):
                hashes[block] += of_code[column.codes[block]]
        elif isinstance(column, np.ndarray):
            factors = mix(np.arange(column.shape[1], dtype=np.uint64) + salt)
            for block in memmap.sweep(column):
                hashes[block] += _bits(column[block]) @ factors
        else:
            for block in memmap.sweep(column.data, column.indices):
                row = np.searchsorted(column.indptr, np.arange(block.start, block.stop), "right") - 1
                factors = mix(column.indices[block].astype(np.uint64) + salt)
                np.add.at(hashes, row, _bits(column.data[block]) * factors)
    return hashes


def is_molecular(data: Dataset) -> bool:
    return "atomic_number" in data.columns and (data.smiles is not None or "hybridization" in data.columns)


def _identifying(columns: Mapping[str, Column], molecular: bool, stereo: bool) -> dict[str, Column]:
    """Keep what says which molecule a graph is. Of other graphs keep all but ids, which no encoder takes."""
    if molecular:
        names = [name for name in (*ATOM, *BOND) if stereo or name not in _STEREO]
        return {name: columns[name] for name in names if name in columns}
    return {
        name: column
        for name, column in columns.items()
        if not (isinstance(column, Categories) and len(column.names) > max(0.9 * len(column.codes), 20))
    }


def graph_hashes(data: Dataset, *, features: bool = True, stereo: bool = False) -> GraphHashes:
    """Hash structure and features by Weisfeiler-Lehman refinement. Stereoisomers are equal unless `stereo`."""
    edges, molecular = data.edges, is_molecular(data)
    colours = row_hashes(_identifying(data.columns, molecular, stereo) if features else {}, data.num_nodes)
    of_edges = row_hashes(_identifying(edges.columns, molecular, stereo) if features else {}, data.num_edges)
    of_slots = of_edges[edges.row]
    if features:
        of_slots += mix(_bits(edges.weights))
    if edges.forward is not None:
        of_slots += edges.forward
    of_slots = mix(of_slots) | np.uint64(1)
    colours += _distance_colours(data, colours)
    for _ in range(_ROUNDS):
        sent = mix(colours)
        colours = mix(sent)
        for block in memmap.sweep(edges.senders, edges.receivers):
            np.add.at(colours, edges.receivers[block], sent.take(edges.senders[block]) * of_slots[block])
    graphs = mix(np.add.reduceat(mix(colours), data.first_node))
    return GraphHashes(graphs, mix(colours + np.repeat(graphs, data.n_node)))


def _distance_colours(data: Dataset, colours: Hashes) -> Hashes:
    """Hash each node's distances in regular graphs of equal nodes, which refinement alone cannot tell apart."""
    start, found = colours + data.degrees.astype(np.uint64), np.zeros(data.num_nodes, np.uint64)
    regular = np.minimum.reduceat(start, data.first_node) == np.maximum.reduceat(start, data.first_node)
    degree = data.degrees[data.first_node]
    regular &= (degree > 1) & (degree < data.n_node - 2) & (data.n_node <= _MOST_NODES_FOR_DISTANCES)
    if regular.any():
        adjacency = data.adjacency()
        for first, count in zip(data.first_node[regular], data.n_node[regular], strict=True):
            nodes = slice(first, first + count)
            distances = csgraph.shortest_path(adjacency[nodes, nodes], "D", unweighted=True)
            found[nodes] = mix(_bits(distances).ravel()).reshape(count, count).sum(axis=1)
    return found
