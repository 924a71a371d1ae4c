"""Finding the reader for a path or for Python objects, among the formats in `registry.py`."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from graphssl.config.reading import FILES, PreviousRun, ReadOptions
from graphssl.data.dataset import Dataset
from graphssl.data.readers.archive import COMPRESSED, Archive
from graphssl.data.readers.graph_files.opening import format_suffix, graph_name, read_start
from graphssl.data.readers.options import require_labels, with_categories, with_split
from graphssl.data.readers.registry import FILE_FORMATS, FOLDER_FORMATS, OBJECT_FORMATS, FileFormat
from graphssl.data.readers.tables.files import folders
from graphssl.errors import InputError, keyword

_OF_TABLES = [f"{role}_column" for role in ("id", "source", "destination", "weight", "type", "graph", "smiles")]
_OF_ANY_FORMAT = ("ignore", "directed", "layout", "unlabelled", "header", "no_header")
# Read as tables, these would give a wrong graph.
_UNSUPPORTED = {".dot": "DOT", ".gv": "DOT", ".tgf": "TGF", ".dl": "UCINET DL", ".metis": "METIS", ".gw": "LEDA"}
_FORMATS = f"a folder or zip ({', '.join(FOLDER_FORMATS)}), or a graph file ({', '.join(FILE_FORMATS)})"

_BY_MARKER = {marker: form for form in FOLDER_FORMATS.values() for marker in form.markers}
_SUFFIXES = {suffix for form in FILE_FORMATS.values() for suffix in (*form.suffixes, *form.shared_suffixes)}
_SUFFIXES_OF_FORMAT_1 = {".graphml", ".gml", ".npz"}
_TABLES = (".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".ods")


def read_source(source: Any, reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    """Read a path, a data frame, Python objects or a `Dataset`, with the tables that `reading` names beside it."""
    if folders.is_frame(source):
        return _read_tables(source, reading, earlier)
    # Beside another format, the options for columns speak of the tables.
    has_tables = any(getattr(reading, name) is not None for name in FILES)
    own = ReadOptions(**{name: getattr(reading, name) for name in _OF_ANY_FORMAT}) if has_tables else reading
    if isinstance(source, Dataset):
        data = source
    elif not isinstance(source, Path):
        data = read_objects(source, own, earlier)
    elif (found := read_path(source, own, earlier)) is not None:
        data = found
    elif folders.is_folder_of_tables(source) and not folders.table_files(source):
        raise InputError(f"{source} holds no data set that graphssl reads. Give tables, or {_FORMATS}.")
    else:
        return _read_tables(source, reading, earlier)
    if has_tables:
        return _read_tables(data, reading, earlier)
    require_labels(data, reading)
    for setting in (*_OF_TABLES, "bipartite", "unipartite"):
        if getattr(reading, setting) and not (setting == "bipartite" and data.sides is not None):
            raise InputError(f"{keyword(setting)} is for tables, and {data.name} is none. Leave it out.")
    return with_split(with_categories(data, reading.categorical), reading.split_column)


def _read_tables(source: Any, reading: ReadOptions, earlier: PreviousRun) -> Dataset:
    from graphssl.data.readers.tables.read import read_tables  # Arrow is slow to import.

    return read_tables(source, reading, earlier)


def _by_signature(path: Path) -> FileFormat | None:
    """Return the format that a file's first lines announce, where its suffix names none."""
    if not path.is_file() or format_suffix(path.name) in (".zip", *_SUFFIXES):
        return None
    if name := _UNSUPPORTED.get(format_suffix(path.name)):
        raise InputError(
            f"{path} is in the {name} format, which graphssl does not read. Save it as GraphML or an edge list. "
            "If it is an edge list already, give `layout='edge-list'`."
        )
    if path.suffix.lower() in COMPRESSED:  # Opening it would unpack all of it, to measure its size.
        return None
    start = read_start(Archive(path), path.name).lstrip()
    return next(
        (form for form in FILE_FORMATS.values() if form.signature and re.match(form.signature, start)), None
    )


def read_path(path: Path, reading: ReadOptions, earlier: PreviousRun | None = None) -> Dataset | None:
    """Return the data set at `path`, or `None` if it is in none of these formats."""
    earlier = earlier or PreviousRun()
    if not earlier.format_1 and reading.layout != "edge-list" and (form := _by_signature(path)):
        return form.read(Archive(path), path.name, reading, earlier)
    if folders.is_table(path) or (not path.is_dir() and format_suffix(path.name) not in (".zip", *_SUFFIXES)):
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
