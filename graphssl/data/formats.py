"""Finding the reader of a data set that is not a plain table: in a folder, a zip, a file or Python objects."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from scipy import sparse

from graphssl.data import node_link, ogb, planetoid, tu
from graphssl.data.archive import Archive
from graphssl.data.assembly import assemble
from graphssl.data.dataset import Dataset
from graphssl.data.graphs_tuples import is_graphs_tuple, read_graphs_tuples
from graphssl.data.matrices import read_matrices
from graphssl.data.npz import read_npz
from graphssl.data.pyg import is_pyg_data, read_pyg
from graphssl.data.tables import folders
from graphssl.errors import InputError
from graphssl.settings.reading import Reading

FORMATS = "a Planetoid, TU, OGB or PPI folder or a zip of one, or a graph in a .npz, .graphml or .gml file"
_MARKERS = (planetoid.MARKER, tu.MARKER, node_link.MARKER, *ogb.MARKERS)
_FILES = (".npz", ".graphml", ".gml", ".graphml.gz", ".gml.gz")
_TABLES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
_LOOKED_AT = (".zip", *_FILES, *_TABLES)


def read_path(path: Path, reading: Reading) -> Dataset | None:
    """The data set at `path`, or `None` if it is in none of these formats."""
    if not path.is_dir() and not path.name.lower().endswith((".zip", *_FILES)):
        return None
    archive = Archive(path)
    found = [(marker, name) for marker in _MARKERS for name in archive.ending(marker)]
    if not found:
        return _read_only_file(archive, path, reading)
    # What lies at the top wins over copies further down, such as PyTorch Geometric's `raw/`.
    top = min(len(Path(name).parts) for _, name in found)
    by_prefix = {name.removesuffix(marker): marker for marker, name in found if len(Path(name).parts) == top}
    if len(by_prefix) > 1:
        raise _several(path, [prefix + marker for prefix, marker in by_prefix.items()])
    ((prefix, marker),) = by_prefix.items()
    if marker == tu.MARKER:
        return tu.read_tu(archive, prefix, reading.ignore, bool(reading.directed))
    if marker == planetoid.MARKER:
        return planetoid.read_planetoid(archive, prefix, bool(reading.directed))
    if marker == node_link.MARKER:
        return node_link.read_node_link(archive, prefix, reading)
    if prefix.endswith("/") and not archive.zipped:  # Its splits lie deeper than this folder was searched.
        archive, prefix = Archive(path / prefix), ""
    return ogb.read_ogb(archive, prefix, reading)


def files_of(path: Path) -> list[Path]:
    """All that reading `path` may depend on, be it in one of these formats or tables."""
    if not path.is_dir():
        return [path]
    found = folders.table_files(path)
    if not folders.is_table(path):
        names = Archive(path).names
        found += [path / name for name in names if "/" not in name and name.lower().endswith(_LOOKED_AT)]
        prefixes = {name.removesuffix(marker) for name in names for marker in _MARKERS if name.endswith(marker)}
        for folder in {path / prefix.rpartition("/")[0] for prefix in prefixes}:
            found += [folder / name for name in Archive(folder).names]
    return sorted(set(found))


def _read_only_file(archive: Archive, path: Path, reading: Reading) -> Dataset | None:
    """The file that was given, or the one graph file or zip of a folder that holds no tables."""
    names = [name for name in archive.names if archive.zipped or "/" not in name]
    files = [name for name in names if name.lower().endswith(_FILES)]
    zips = [name for name in names if name.lower().endswith(".zip")]
    if path.is_dir() and len(zips) == 1 and (data := read_path(path / zips[0], reading)) is not None:
        return data
    if any(name.lower().endswith(_TABLES) for name in names):
        return None
    if len(markup := [name for name in files if not name.lower().endswith(".npz")]) > 1:
        raise _several(path, markup)
    if markup:
        from graphssl.data.markup import read_markup

        return read_markup(archive, markup[0], reading)
    return read_npz(archive, files[0], reading, alone=archive.path != path) if len(files) == 1 else None


def _several(path: Path, names: list[str]) -> InputError:
    return InputError(f"{path} holds several data sets ({', '.join(names[:5])}). Give the path of only one.")


def read_objects(source: Any, reading: Reading) -> Dataset:
    import networkx as nx

    from graphssl.data.networkx_graphs import networkx_parts

    readers: list[tuple[Any, Any]] = [
        (lambda item: isinstance(item, nx.Graph), lambda graphs, how: assemble(networkx_parts(graphs), how)),
        (sparse.issparse, read_matrices),
        (is_graphs_tuple, read_graphs_tuples),
        (is_pyg_data, read_pyg),
    ]
    single = any(accepts(source) for accepts, _ in readers) or isinstance(source, Mapping)
    listed = isinstance(source, Iterable) or (hasattr(source, "__getitem__") and hasattr(source, "__len__"))
    items = list(source) if listed and not single else [source]
    if not items:
        raise InputError("The list of graphs is empty. Give at least one.")
    for accepts, read in readers:
        if all(map(accepts, items)):
            return read(items, reading)
    raise InputError(
        f"Cannot read graphs from this {type(source).__name__}. Give a name, a path, a pandas frame, or one or a "
        "list of: networkx graphs, SciPy sparse matrices, jraph.GraphsTuples or PyTorch Geometric's Data."
    )
