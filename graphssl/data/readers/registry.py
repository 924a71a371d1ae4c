"""Finding the reader of a data set that is not a plain table: in a folder, a zip, a file or Python objects.

A new format of one file is a module with a `Reader`, and an entry in `FILE_FORMATS`.
"""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from scipy import sparse

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.benchmarks import ogb, planetoid, ppi, tu
from graphssl.data.readers.benchmarks.npz import read_npz
from graphssl.data.readers.graph_files.adjacency_lists import read_adjacency_list
from graphssl.data.readers.graph_files.gexf import read_gexf
from graphssl.data.readers.graph_files.gml import read_gml
from graphssl.data.readers.graph_files.graphml import read_graphml
from graphssl.data.readers.graph_files.json_graphs import read_json
from graphssl.data.readers.graph_files.matrix_market import read_matrix_market
from graphssl.data.readers.graph_files.opening import format_suffix, graph_name
from graphssl.data.readers.graph_files.pajek import read_pajek
from graphssl.data.readers.graph_files.sif import read_sif
from graphssl.data.readers.objects.graphs_tuples import is_graphs_tuple, read_graphs_tuples
from graphssl.data.readers.objects.matrices import read_matrices
from graphssl.data.readers.objects.networkx_graphs import read_networkx
from graphssl.data.readers.objects.pyg import is_pyg_data, read_pyg
from graphssl.data.readers.tables.files import folders
from graphssl.errors import InputError

# It takes the name of a file, or the prefix of several. `None` means that the content is of another format.
Reader: TypeAlias = Callable[[Archive, str, ReadOptions, PreviousRun], Dataset | None]


class FileFormat(NamedTuple):
    """A format whose data set is one file, which may be compressed."""

    read: Reader
    suffixes: tuple[str, ...]
    # Suffixes that other kinds of file have too, so that only the content tells.
    shared_suffixes: tuple[str, ...] = ()


class FolderFormat(NamedTuple):
    """A format whose data set is several files, one of which has a name that ends in a marker."""

    read: Reader
    markers: tuple[str, ...]


class ObjectFormat(NamedTuple):
    read: Callable[[Sequence[Any], ReadOptions, PreviousRun], Dataset]
    accepts: Callable[[Any], bool]


def _is_networkx(value: object) -> bool:
    return "networkx" in sys.modules and isinstance(value, sys.modules["networkx"].Graph)


# Where a folder holds one graph in several formats, the earlier one is read.
FILE_FORMATS = {
    "GraphML": FileFormat(read_graphml, (".graphml",), (".xml",)),
    "GML": FileFormat(read_gml, (".gml",)),
    "npz": FileFormat(read_npz, (), (".npz",)),
    "GEXF": FileFormat(read_gexf, (".gexf",), (".xml",)),
    "node-link JSON": FileFormat(read_json, (".cyjs",), (".json",)),
    "Pajek": FileFormat(read_pajek, (".paj",), (".net",)),
    "SIF": FileFormat(read_sif, (".sif",)),
    "Matrix Market": FileFormat(read_matrix_market, (".mtx",)),
    "adjacency list": FileFormat(read_adjacency_list, (".adjlist",)),
}
FOLDER_FORMATS = {
    "Planetoid": FolderFormat(planetoid.read_planetoid, (planetoid.MARKER,)),
    "TU": FolderFormat(tu.read_tu, (tu.MARKER,)),
    "PPI": FolderFormat(ppi.read_node_link, (ppi.MARKER,)),
    "OGB": FolderFormat(ogb.read_ogb, ogb.MARKERS),
}
OBJECT_FORMATS = {
    "networkx graphs": ObjectFormat(read_networkx, _is_networkx),
    "SciPy sparse matrices": ObjectFormat(lambda items, reading, _: read_matrices(items, reading), sparse.issparse),
    "jraph.GraphsTuples": ObjectFormat(read_graphs_tuples, is_graphs_tuple),
    "PyTorch Geometric's Data": ObjectFormat(read_pyg, is_pyg_data),
}
FORMATS = f"a folder or zip ({', '.join(FOLDER_FORMATS)}), or a graph file ({', '.join(FILE_FORMATS)})"

_BY_MARKER = {marker: form for form in FOLDER_FORMATS.values() for marker in form.markers}
_SUFFIXES = {suffix for form in FILE_FORMATS.values() for suffix in (*form.suffixes, *form.shared_suffixes)}
_SUFFIXES_OF_FORMAT_1 = {".graphml", ".gml", ".npz"}
_TABLES = (".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".ods")


def read_path(path: Path, reading: ReadOptions, earlier: PreviousRun | None = None) -> Dataset | None:
    """Return the data set at `path`, or `None` if it is in none of these formats."""
    earlier = earlier or PreviousRun()
    if not path.is_dir() and format_suffix(path.name) not in (".zip", *_SUFFIXES):
        return None
    archive = Archive(path)
    found = [(marker, name) for marker in _BY_MARKER for name in archive.ending(marker)]
    if not found or not (path.is_dir() or archive.zipped):
        return _read_only_file(archive, path, reading, earlier)
    # What lies at the top wins over copies further down, such as PyTorch Geometric's `raw/`.
    top = min(len(Path(name).parts) for _, name in found)
    by_prefix = {name.removesuffix(marker): marker for marker, name in found if len(Path(name).parts) == top}
    if len(by_prefix) > 1:
        raise _several(path, [prefix + marker for prefix, marker in by_prefix.items()])
    ((prefix, marker),) = by_prefix.items()
    return _BY_MARKER[marker].read(archive, prefix, reading, earlier)


def files_of(path: Path) -> list[Path]:
    """Return all the files that reading `path` may depend on, be it in one of these formats or tables."""
    if not path.is_dir():
        return [path]
    found = folders.table_files(path)
    if not folders.is_table(path):
        names, looked_at = Archive(path).names, (".zip", *_SUFFIXES, *_TABLES)
        found += [path / name for name in names if "/" not in name and format_suffix(name) in looked_at]
        prefixes = {name.removesuffix(marker) for name in names for marker in _BY_MARKER if name.endswith(marker)}
        for folder in {path / prefix.rpartition("/")[0] for prefix in prefixes}:
            found += [folder / name for name in Archive(folder).names]
    return sorted(set(found))


def _top_files(archive: Archive) -> list[str]:
    return [name for name in archive.names if not name.endswith("/") and (archive.zipped or "/" not in name)]


def _read_only_file(archive: Archive, path: Path, reading: ReadOptions, earlier: PreviousRun) -> Dataset | None:
    """Read the file that was given, or the one graph file or zip of a folder that holds no tables."""
    names = _top_files(archive)
    zips = [name for name in names if name.lower().endswith(".zip")]
    if path.is_dir() and len(zips) == 1 and (data := read_path(path / zips[0], reading, earlier)) is not None:
        return data
    has_edge_list = any(
        format_suffix(name) in folders.TEXT_FILES and folders.named_role(name) == "data" for name in names
    )
    if (
        reading.layout == "edge-list"
        or (has_edge_list and not earlier.format_1)
        or any(format_suffix(name) in _TABLES for name in names)
    ):
        return None
    names = [name for name in names if not earlier.format_1 or format_suffix(name) in _SUFFIXES_OF_FORMAT_1]
    sure = [
        (name, form) for form in FILE_FORMATS.values() for name in names if format_suffix(name) in form.suffixes
    ]
    if sure:
        # SuiteSparse keeps `NAME_coord.mtx` and the like beside `NAME.mtx`.
        name, form = min(sure, key=lambda pair: len(graph_name(pair[0])))
        beside = (f"{graph_name(name)}_",) if format_suffix(name) == ".mtx" else ()
        if not all(
            graph_name(other) == graph_name(name) or graph_name(other).startswith(beside) for other, _ in sure
        ):
            raise _several(path, [other for other, _ in sure])
        return form.read(archive, name, reading, earlier)
    found: dict[str, Dataset] = {}
    for form in FILE_FORMATS.values():
        for name in names:
            if format_suffix(name) not in form.shared_suffixes or graph_name(name) in map(graph_name, found):
                continue
            if (data := form.read(archive, name, reading, earlier)) is not None:
                found[name] = data
            if len(found) > 1:
                raise _several(path, list(found))
    return next(iter(found.values()), None)


def _several(path: Path, names: list[str]) -> InputError:
    return InputError(f"{path} holds several data sets ({', '.join(names[:5])}). Give the path of only one.")


def read_objects(source: Any, reading: ReadOptions, earlier: PreviousRun | None = None) -> Dataset:
    """Read one Python object, or a list of one kind as a collection."""
    single = any(form.accepts(source) for form in OBJECT_FORMATS.values()) or isinstance(source, Mapping)
    listed = isinstance(source, Iterable) or (hasattr(source, "__getitem__") and hasattr(source, "__len__"))
    items = list(source) if listed and not single else [source]
    if not items:
        raise InputError("The list of graphs is empty. Give at least one.")
    for form in OBJECT_FORMATS.values():
        if all(map(form.accepts, items)):
            return form.read(items, reading, earlier or PreviousRun())
    raise InputError(
        f"Cannot read graphs from this {type(source).__name__}. Give a name, a path, a pandas frame, or one or a "
        f"list of: {', '.join(OBJECT_FORMATS)}."
    )
