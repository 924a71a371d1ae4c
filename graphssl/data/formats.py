"""Finding the reader of a data set that is not a plain table: in a folder, a zip, a file or Python objects."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from graphssl.data import planetoid, tu
from graphssl.data.archive import Archive
from graphssl.data.dataset import Dataset
from graphssl.data.graphs_tuples import is_graphs_tuple, read_graphs_tuples
from graphssl.errors import InputError
from graphssl.settings.reading import Reading

_MARKERS = (planetoid.MARKER, tu.MARKER)
FORMATS = "a Planetoid folder (ind.NAME.allx, ...), a TU folder (NAME_A.txt, ...) or a zip of either"


def read_path(path: Path, reading: Reading) -> Dataset | None:
    """The data set at `path`, or `None` if it is in none of these formats."""
    if path.is_file() and path.suffix.lower() != ".zip":
        return None
    archive = Archive(path)
    found = [(marker, name) for marker in _MARKERS for name in archive.ending(marker)]
    if not found and path.is_dir():
        zips = [name for name in archive.names if name.lower().endswith(".zip") and "/" not in name]
        if len(zips) == 1:
            return read_path(path / zips[0], reading)
    if not found:
        return None
    # What lies at the top wins over copies further down, such as PyTorch Geometric's `raw/`.
    top = min(len(Path(name).parts) for _, name in found)
    found = [(marker, name) for marker, name in found if len(Path(name).parts) == top]
    if len(found) > 1:
        names = ", ".join(name for _, name in found[:5])
        raise InputError(f"{path} holds several data sets ({names}). Give a folder with only one of them.")
    marker, name = found[0]
    if marker == tu.MARKER:
        return tu.read_tu(archive, name.removesuffix(marker), reading.ignore, bool(reading.directed))
    return planetoid.read_planetoid(archive, name.removesuffix(marker), bool(reading.directed))


def read_objects(source: Any, reading: Reading) -> Dataset:
    import networkx as nx

    from graphssl.data.networkx_graphs import read_networkx

    single = isinstance(source, nx.Graph | Mapping) or is_graphs_tuple(source) or not isinstance(source, Iterable)
    items = [source] if single else list(source)
    if not items:
        raise InputError("The list of graphs is empty. Give at least one.")
    if all(isinstance(item, nx.Graph) for item in items):
        return read_networkx(items, reading)
    if all(is_graphs_tuple(item) for item in items):
        return read_graphs_tuples(items, reading)
    raise InputError(
        f"Cannot read graphs from this {type(source).__name__}. Give a name, a path, a networkx graph, "
        "a jraph.GraphsTuple, or a list of one of the last two."
    )
