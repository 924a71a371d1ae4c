"""Finding the graphs and molecules that a collection lists more than once."""

import re
from importlib.util import find_spec
from weakref import WeakKeyDictionary

import numpy as np
from jaxtyping import Bool, Int

from graphssl.data.dataset import Dataset, Level
from graphssl.data.edges import EdgeList
from graphssl.data.molecules import canonical_smiles, parent_smiles, parse_molecules
from graphssl.data.recognition.hashing import GraphHashes, graph_hashes, is_molecular, text_hashes
from graphssl.data.rejected import AllRejectedError

_SALT_OR_ISOTOPE = re.compile(r"\.|\[\d+H")
# A command asks many times, with copies of a data set that share their edges and columns.
_known: WeakKeyDictionary[EdgeList, tuple[object, GraphHashes]] = WeakKeyDictionary()


def _hashes(data: Dataset) -> GraphHashes:
    if data.edges not in _known or _known[data.edges][0] is not data.columns:
        _known[data.edges] = data.columns, _with_parents(data, graph_hashes(data))
    return _known[data.edges][1]


def _with_parents(data: Dataset, hashes: GraphHashes) -> GraphHashes:
    """Give each salt and each deuterated molecule the hash of its parent molecule."""
    if data.smiles is None or not is_molecular(data) or not find_spec("rdkit"):
        return hashes
    rows = np.flatnonzero([bool(_SALT_OR_ISOTOPE.search(text)) for text in data.smiles])
    if not len(rows):
        return hashes
    try:
        parents = parse_molecules(parent_smiles(data.smiles[rows]))
    except AllRejectedError:  # A data set may bring graphs for SMILES that this RDKit cannot read.
        return hashes
    alone = Dataset(
        data.name, parents.n_node, parents.edges, parents.columns, smiles=data.smiles[rows][parents.kept]
    )
    alone = alone.narrowed(list(data.columns), list(data.edges.columns), data.directed)
    graphs = hashes.graphs.copy()
    graphs[rows[parents.kept]] = graph_hashes(alone).graphs
    return hashes._replace(graphs=graphs)


def duplicate_groups(data: Dataset, level: Level) -> Int[np.ndarray, " rows"] | None:
    """Return a number that the copies of a graph share, or those of a node, or `None` if no graph is repeated.

    Stereoisomers, salts and deuterated forms of a molecule are copies, and so are graphs that message passing
    cannot tell apart.
    """
    if not data.is_collection or data.format_1:
        return None
    hashes = _hashes(data)
    _, group, sizes = np.unique(hashes.graphs, return_inverse=True, return_counts=True)
    if len(sizes) == data.num_graphs:
        return None
    if level == "graph":
        return group
    is_repeated = (sizes[group] > 1)[data.graph_of_node]
    alike = np.unique(hashes.nodes, return_inverse=True)[1]
    return np.where(is_repeated, alike, data.num_nodes + np.arange(data.num_nodes))


def has_copy_among(
    data: Dataset, level: Level, rows: Int[np.ndarray, " rows"], others: Int[np.ndarray, " others"]
) -> Bool[np.ndarray, " rows"]:
    """Return whether each of `rows` is listed again among `others`. Here a stereoisomer or a salt differs."""
    groups = duplicate_groups(data, level)
    if groups is None:
        return np.zeros(len(rows), bool)
    found = np.isin(groups[rows], groups[others])
    if level == "node":  # Symmetric nodes of one graph are not copies.
        graph, shift = data.graph_of_node, 2 * data.num_nodes
        places = np.unique(graph[others] * shift + groups[others])
        graphs_with = np.bincount(places % shift, minlength=shift)[groups[rows]]
        return graphs_with > np.isin(graph[rows] * shift + groups[rows], places)
    if not found.any() or not is_molecular(data):
        return found
    if data.smiles is not None and find_spec("rdkit"):
        suspects = np.flatnonzero(np.isin(groups, groups[rows[found]]))
        keys = np.zeros(data.num_graphs, np.uint64)
        keys[suspects] = text_hashes(canonical_smiles(data.smiles[suspects]))
    else:
        keys = graph_hashes(data, stereo=True).graphs
    return found & np.isin(keys[rows], keys[others])
