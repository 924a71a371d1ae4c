"""The formats that graphssl reads, each with its reader. A source in none of them is read as tables.

A new format is one module with a reader, and one entry here. `detection.py` chooses among the entries.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from scipy import sparse

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.benchmarks import ogb, planetoid, ppi, tu
from graphssl.data.readers.benchmarks.npz import read_npz
from graphssl.data.readers.graph_files.adjacency_lists import read_adjacency_list
from graphssl.data.readers.graph_files.dense_matrix import read_dense_matrix
from graphssl.data.readers.graph_files.gexf import read_gexf
from graphssl.data.readers.graph_files.gml import read_gml
from graphssl.data.readers.graph_files.graphml import read_graphml
from graphssl.data.readers.graph_files.json_graphs import read_json
from graphssl.data.readers.graph_files.matrix_market import read_matrix_market
from graphssl.data.readers.graph_files.pajek import read_pajek
from graphssl.data.readers.graph_files.sif import read_sif
from graphssl.data.readers.objects.graphs_tuples import is_graphs_tuple, read_graphs_tuples
from graphssl.data.readers.objects.matrices import read_matrices
from graphssl.data.readers.objects.networkx_graphs import read_networkx
from graphssl.data.readers.objects.pyg import is_pyg_data, read_pyg

# A reader takes the name of a file, or the prefix of several. It returns `None` for content of another format.
Reader: TypeAlias = Callable[[Archive, str, ReadOptions, PreviousRun], Dataset | None]


class FileFormat(NamedTuple):
    """A format whose data set is one file, which may be compressed."""

    read: Reader
    suffixes: tuple[str, ...]
    # Suffixes that other kinds of file have too, so that only the content tells.
    shared_suffixes: tuple[str, ...] = ()
    # A pattern for the file's start in lower case, by which it is known under another suffix, such as `.txt`.
    signature: str | None = None


class FolderFormat(NamedTuple):
    """A format whose data set is several files, one of which has a name that ends in a marker."""

    read: Reader
    markers: tuple[str, ...]


class ObjectFormat(NamedTuple):
    """A kind of Python object.

    `accepts` tells whether one object is of that kind, and `read` takes a list of them.
    """

    read: Callable[[Sequence[Any], ReadOptions, PreviousRun], Dataset]
    accepts: Callable[[Any], bool]


def _is_networkx(value: object) -> bool:
    return "networkx" in sys.modules and isinstance(value, sys.modules["networkx"].Graph)


# Where a folder holds one graph in several formats, the earlier one is read.
FILE_FORMATS = {
    "GraphML": FileFormat(read_graphml, (".graphml",), (".xml",), r"(?s)<.*<graphml\b|<graphml\b"),
    "GML": FileFormat(read_gml, (".gml",), (), r"((creator|version) .*\s+)*graph\s*\["),
    "npz": FileFormat(read_npz, (), (".npz",)),
    "npy": FileFormat(read_dense_matrix, (), (".npy",)),
    "GEXF": FileFormat(read_gexf, (".gexf",), (".xml",), r"(?s)<.*<gexf\b|<gexf\b"),
    "node-link JSON": FileFormat(read_json, (".cyjs",), (".json",)),
    "Pajek": FileFormat(read_pajek, (".paj",), (".net",), r"\*(vertices +\d|network\b)"),
    "SIF": FileFormat(read_sif, (".sif",)),
    "Matrix Market": FileFormat(
        read_matrix_market, (".mtx",), (), r"%%? ?matrixmarket matrix (array|.*\s+(%.*\s+)*+\d+ +\d+ +\d+)"
    ),
    "adjacency list": FileFormat(read_adjacency_list, (".adjlist",)),
}
FOLDER_FORMATS = {
    "Planetoid": FolderFormat(planetoid.read_planetoid, (planetoid.MARKER,)),
    "TU": FolderFormat(tu.read_tu, (tu.MARKER,)),
    "PPI": FolderFormat(ppi.read_ppi, (ppi.MARKER,)),
    "OGB": FolderFormat(ogb.read_ogb, ogb.MARKERS),
}
OBJECT_FORMATS = {
    "networkx graphs": ObjectFormat(read_networkx, _is_networkx),
    "SciPy sparse matrices": ObjectFormat(lambda items, reading, _: read_matrices(items, reading), sparse.issparse),
    "jraph.GraphsTuples": ObjectFormat(read_graphs_tuples, is_graphs_tuple),
    "PyTorch Geometric's Data": ObjectFormat(read_pyg, is_pyg_data),
}
