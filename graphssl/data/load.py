"""From whatever the user has to the reader that understands it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from graphssl import files
from graphssl.data import digits, download, planetoid, tu
from graphssl.data.archive import Archive
from graphssl.data.dataset import Dataset
from graphssl.data.graphs_tuples import is_graphs_tuple, read_graphs_tuples
from graphssl.errors import InputError, unknown

_MARKERS = (planetoid.MARKER, tu.MARKER)
_FORMATS = "a Planetoid folder (ind.NAME.allx, ...), a TU folder (NAME_A.txt, ...) or a zip of either"
# What a config holds as the data of a run that has no name or path for it.
OBJECTS = "(Python objects)"


def load_data(
    source: Any = digits.NAME, *, label: str | None = None, ignore: Sequence[str] = (), directed: bool | None = None
) -> Dataset:
    """Read and check one graph or a collection.

    Args:
        source: A known name such as "cora", which is downloaded once; the path of a Planetoid or TU folder
            or zip; a networkx graph or a `jraph.GraphsTuple`, or a list of either. A path that exists
            wins over a name, unless it holds a run. Default: the built-in digits.
        label: The attribute of Python objects that holds the class. Default: `label`, `labels` or `y`.
        ignore: Node or edge features to leave out, or the edges' `weight`.
        directed: Whether an edge points from its first node to its second. Default: as a networkx graph or
            a `Dataset` says, and otherwise not.

    Raises:
        InputError: The data is missing, damaged or inconsistent.
    """
    ignore = [ignore] if isinstance(ignore, str) else list(ignore)
    data = read_data(source, label, ignore, directed)
    for name in ignore:
        if name not in data.ignored:
            raise unknown("column to ignore", name, [*data.columns, *data.edges.columns, "weight"])
    return data


def read_data(source: Any, label: str | None, ignore: Sequence[str], directed: bool | None) -> Dataset:
    """`load_data`, but the data need not have what is to be ignored."""
    if isinstance(source, str | os.PathLike):
        source = _read_named(os.fspath(source), ignore, bool(directed))
    if not isinstance(source, Dataset):
        source = _read_objects(source, label, ignore, bool(directed))
    elif label is not None and all(target.name != label for target in source.targets.values()):
        raise InputError(f"The format of {source.name} fixes its labels. Leave out label={label!r}.")
    names = [*source.columns, *source.edges.columns, "weight"]
    ignore = [name for name in ignore if name in names and name not in source.ignored]
    directed = source.directed if directed is None else directed
    if not ignore and directed == source.directed:
        return source
    if "weight" in ignore:
        source = replace(source, edges=replace(source.edges, weights=np.ones_like(source.edges.weights)))
    kept = [name for name in names if name not in ignore]
    return replace(source.narrowed(kept, kept, directed), ignored=(*source.ignored, *ignore))


def canonical_source(source: str) -> str:
    """The spelling of a name or path that finds the same data from any working directory."""
    if source == OBJECTS:
        raise InputError("These settings are those of a run on Python objects, so give the data to use (--data).")
    path, names = Path(source).expanduser(), [digits.NAME, *download.KNOWN]
    holds_run = any((path / name).exists() for name in (files.ENCODER_JSON, files.STATE, files.RESULTS))
    if source.lower() in names and (holds_run or not path.exists()):
        return source.lower()
    if source and path.exists():
        return str(path.resolve())
    close = get_close_matches(source.lower(), names, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Check the path, or use one of: {', '.join(names)}."
    raise InputError(f"There is no file, folder or known data set {source!r}. {hint}")


def _read_named(source: str, ignore: Sequence[str], directed: bool) -> Dataset:
    source = canonical_source(source)
    if source == digits.NAME:
        return replace(digits.read_digits(), source=source)
    path = download.fetch(source) if source in download.KNOWN else Path(source)
    return replace(_read_path(path, ignore, directed), source=source)


def _read_path(path: Path, ignore: Sequence[str], directed: bool) -> Dataset:
    if path.is_file() and path.suffix.lower() != ".zip":
        raise InputError(f"{path} is not in a format that graphssl reads. Give {_FORMATS}.")
    archive = Archive(path)
    found = [(marker, name) for marker in _MARKERS for name in archive.ending(marker)]
    if not found and path.is_dir():
        zips = [name for name in archive.names if name.lower().endswith(".zip") and "/" not in name]
        if len(zips) == 1:
            return _read_path(path / zips[0], ignore, directed)
    if not found:
        raise InputError(f"{path} holds no data set that graphssl reads. Give {_FORMATS}.")
    # What lies at the top wins over copies further down, such as PyTorch Geometric's `raw/`.
    top = min(len(Path(name).parts) for _, name in found)
    found = [(marker, name) for marker, name in found if len(Path(name).parts) == top]
    if len(found) > 1:
        names = ", ".join(name for _, name in found[:5])
        raise InputError(f"{path} holds several data sets ({names}). Give a folder with only one of them.")
    marker, name = found[0]
    if marker == tu.MARKER:
        return tu.read_tu(archive, name.removesuffix(marker), ignore, directed)
    return planetoid.read_planetoid(archive, name.removesuffix(marker), directed)


def _read_objects(source: Any, label: str | None, ignore: Sequence[str], directed: bool) -> Dataset:
    import networkx as nx

    from graphssl.data.networkx_graphs import read_networkx

    single = isinstance(source, nx.Graph | Mapping) or is_graphs_tuple(source) or not isinstance(source, Iterable)
    items = [source] if single else list(source)
    if not items:
        raise InputError("The list of graphs is empty. Give at least one.")
    if all(isinstance(item, nx.Graph) for item in items):
        return read_networkx(items, label, ignore)
    if all(is_graphs_tuple(item) for item in items):
        return read_graphs_tuples(items, label, ignore, directed)
    raise InputError(
        f"Cannot read graphs from this {type(source).__name__}. Give a name, a path, a networkx graph, "
        "a jraph.GraphsTuple, or a list of one of the last two."
    )
