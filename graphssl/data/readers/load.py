"""From whatever the user has to the reader that understands it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from graphssl.config.fields import build, convert_all, fields_of
from graphssl.config.reading import FILES, PreviousRun, ReadOptions
from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset
from graphssl.data.label_copies import without_dimensions
from graphssl.data.names import matching
from graphssl.data.notes import log_warnings
from graphssl.data.readers import digits
from graphssl.data.readers.registry import FORMATS, files_of, read_objects, read_path
from graphssl.data.readers.tables.files import folders
from graphssl.data.splits.parts import part_codes, to_split
from graphssl.data.storage import download
from graphssl.data.storage.parse_cache import parsed_before, parsed_once
from graphssl.data.unlabelled import without_unlabelled
from graphssl.errors import InputError, keyword, unknown
from graphssl.runtime import files

# What a config holds as the data of a run that has no name or path for it.
OBJECTS = "(Python objects)"
_OF_TABLES = [f"{role}_column" for role in ("id", "source", "destination", "weight", "type", "graph", "smiles")]
_OF_ANY_FORMAT = ("ignore", "directed", "layout", "unlabelled", "header", "no_header")


def load_data(
    source: Any = digits.NAME,
    *,
    label: str | Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    directed: bool | None = None,
    **reading: Any,
) -> Dataset:
    """Read and check one graph or a collection.

    Args:
        source: A known name such as "cora", which is downloaded once; the path of an edge list, a table of
            SMILES, or a file or folder in another format; a pandas frame of edges or SMILES; a networkx graph,
            a `jraph.GraphsTuple` or a PyG `Data`, or a list of them; or a SciPy matrix. A path that exists
            wins over a name, unless it holds a run. Default: the built-in digits.
        label: The columns or attributes to predict. Default: `label`, `labels` or `y`.
        ignore: Node or edge features to leave out, or the edges' `weight`.
        directed: Whether an edge points from its first node to its second. Default: as a networkx graph or
            a `Dataset` says, and otherwise not.
        **reading: Any other flag of reading, such as `id_column="account"` or `split="column:part"`.
            `nodes` and `graph_labels` take a path or a frame, and `features` also an array or a dict.

    Raises:
        InputError: The data is missing, damaged or inconsistent.
    """
    given = {"label": label, "ignore": ignore if isinstance(ignore, str) else list(ignore), "directed": directed}
    if (split := reading.pop("split", None)) is not None:
        if (column := split_column(split)) is None:
            raise InputError(f"load_data takes split='column:NAME' only. Give {split!r} to pretrain or finetune.")
        reading["split_column"] = column
    chosen = build(ReadOptions, convert_all(given | reading, fields_of([ReadOptions])))
    return require_ignored(read_data(source, chosen), chosen.ignore)


def split_column(split: Any) -> str | None:
    """The name in `--split column:NAME`."""
    kind, _, name = str(split).partition(":")
    return name.strip() if kind.strip().lower() == "column" and name.strip() else None


def require_ignored(data: Dataset, ignore: Sequence[str]) -> Dataset:
    for name in ignore:
        if name not in data.ignored:
            raise unknown("column to ignore", name, [*data.columns, *data.edges.columns, "weight"])
    return data


def read_data(source: Any, reading: ReadOptions, earlier: PreviousRun | None = None) -> Dataset:
    """Read as `load_data` does and log the warnings, but let `ignore` name features that the data lacks."""
    data = _cached_or_parsed(source, reading, earlier)
    logged = source.notes if isinstance(source, Dataset) else ()
    log_warnings(note for note in data.warnings if note not in logged)
    return data


def _cached_or_parsed(source: Any, reading: ReadOptions, earlier: PreviousRun | None) -> Dataset:
    files = {name: _found(name, file) for name in FILES if (file := getattr(reading, name)) is not None}
    reading = structs.replace(reading, **files)
    name = canonical_source(os.fspath(source)) if isinstance(source, str | os.PathLike) else None
    parse = partial(_parsed, source, name, reading, earlier)
    if name is None or name == digits.NAME or not all(isinstance(file, str) for file in files.values()):
        return parse()
    path, earlier = _path(name), earlier or PreviousRun()

    def paths() -> list[Path]:
        found = [path, *files_of(path), *map(Path, files.values())]
        return list(dict.fromkeys(part for each in found for part in folders.part_files(each) or [each]))

    if reading.directed is False:  # As a resumed run's config says, where its first command left it to the data.
        data = parsed_before(path, paths, (name, structs.replace(reading, directed=None), earlier))
        if (
            data is not None
            and not data.directed
            and all(note.kind != "mixed-directions" for note in data.warnings)
        ):
            return data
    return parsed_once(path, paths, (name, reading, earlier), parse)


def _path(name: str) -> Path:
    return download.fetch(name) if download.known(name) else Path(name)


def _parsed(source: Any, name: str | None, reading: ReadOptions, earlier: PreviousRun | None) -> Dataset:
    files = {key: file for key in FILES if (file := getattr(reading, key)) is not None}
    if isinstance(source, Dataset):
        data = _with_tables(source, reading, earlier) if files else source
        if not files and (fixed := set(reading.label) - _label_columns(data, reading)):
            raise InputError(f"The format of {source.name} fixes its labels. Leave out label={min(fixed)!r}.")
        data = replace(data, source=None, reading={}) if files else _with_split(data, reading.split_column)
    else:
        data = _read(name or source, reading, earlier)
        own = all(isinstance(file, str) for file in files.values())
        chosen = {key: value for key, value in structs.asdict(reading).items() if own or key not in FILES}
        chosen = {key: value for key, value in chosen.items() if value and key not in ("ignore", "directed")}
        data = replace(data, source=name if own else None, reading={**data.reading, **chosen})
    before = earlier or PreviousRun()
    if not before.format_1 and (reading.unlabelled or not isinstance(source, Dataset) or files):
        data = without_unlabelled(data, reading.unlabelled or before.reading.unlabelled)
    if allowed := {name: value for name in ("keep", "allow_drift") if (value := getattr(reading, name))}:
        data = replace(data, reading={**data.reading, **allowed})  # A Dataset takes these too.
    return without_dimensions(_narrowed(data, reading), reading.ignore)


def _found(name: str, file: Any) -> Any:
    """A path as it is from any working directory."""
    if not isinstance(file, str | os.PathLike):
        return file
    if file == OBJECTS:
        raise InputError(f"These settings are those of a run on Python objects, so give {keyword(name)} too.")
    if not (path := Path(file).expanduser()).is_file() and not folders.part_files(path):
        raise InputError(f"There is no file {os.fspath(file)!r} for {keyword(name)}. Check the path.")
    return str(path.resolve())


def _read(source: Any, reading: ReadOptions, earlier: PreviousRun | None) -> Dataset:
    if folders.is_frame(source):
        return _with_tables(source, reading, earlier)
    # Beside another format, the flags for columns speak of the tables.
    beside = any(getattr(reading, name) is not None for name in FILES)
    own = ReadOptions(**{name: getattr(reading, name) for name in _OF_ANY_FORMAT}) if beside else reading
    if not isinstance(source, str):
        data = read_objects(source, own, earlier)
    elif source == digits.NAME:
        data = digits.read_digits()
    else:
        path = _path(source)
        if folders.is_table(path) or (found := read_path(path, own, earlier)) is None:
            if folders.is_folder_of_tables(path) and not folders.table_files(path):
                raise InputError(f"{path} holds no data set that graphssl reads. Give tables, or {FORMATS}.")
            return _with_tables(path, reading, earlier)
        data = found
    if beside:
        return _with_tables(data, reading, earlier)
    if fixed := set(reading.label) - _label_columns(data, reading):
        raise InputError(f"The format of {data.name} fixes its labels. Leave out label={min(fixed)!r}.")
    for setting in (*_OF_TABLES, "bipartite", "unipartite"):
        if getattr(reading, setting):
            raise InputError(f"{keyword(setting)} is for tables, and {data.name} is none. Leave it out.")
    return _with_split(_with_categories(data, reading.categorical), reading.split_column)


def _with_tables(source: Any, reading: ReadOptions, earlier: PreviousRun | None) -> Dataset:
    from graphssl.data.readers.tables.read import read_tables  # Arrow is slow to import.

    return read_tables(source, reading, earlier or PreviousRun())


def _label_columns(data: Dataset, reading: ReadOptions) -> set[str]:
    """Those of the labels that were asked for which `data` has."""
    columns = [name for target in data.targets.values() for name in target.columns]
    return {name for name in reading.label if name in data.reading.get("label", ()) or matching(name, columns)}


def _with_categories(data: Dataset, names: Sequence[str]) -> Dataset:
    columns = dict(data.columns)
    for name in names:
        if name not in columns:
            raise unknown("--categorical", name, columns)
        if isinstance(column := columns[name], np.ndarray) and column.shape[1] == 1:
            columns[name] = Categories.of(column[:, 0])
    return replace(data, columns=columns) if names else data


def _with_split(data: Dataset, name: str | None) -> Dataset:
    """With the node attribute `name` as its split, unless a table's reader has seen to that."""
    if name is None:
        return data
    if (found := matching(name, data.columns)) is None:
        has_own = data.links is not None or any(target.split for target in data.targets.values())
        if name == data.reading.get("split_column") or (has_own and "split_column" not in data.reading):
            return data
        raise unknown("split column", name, data.columns)
    if not isinstance(column := data.columns[found], Categories):
        raise InputError(f"The split {name!r} holds numbers. Write train, validation or test.")
    notes = list(data.notes)
    split = to_split(part_codes(name, column, lambda row: f"{data.name}, node {data.ids('node')[row]}"), notes)
    return replace(
        data,
        columns={key: column for key, column in data.columns.items() if key != found},
        targets={key: replace(each, split=split) if key == "node" else each for key, each in data.targets.items()},
        notes=tuple(notes),
        reading={**data.reading, "split_column": name},
    )


def _narrowed(source: Dataset, reading: ReadOptions) -> Dataset:
    names = [*source.columns, *source.edges.columns, "weight"]
    ignore = [name for name in reading.ignore if name in names and name not in source.ignored]
    directed = source.directed if reading.directed is None else reading.directed
    if not ignore and directed == source.directed:
        return source
    if "weight" in ignore:
        source = replace(source, edges=replace(source.edges, weights=np.ones_like(source.edges.weights)))
    kept = [name for name in names if name not in ignore]
    return replace(source.narrowed(kept, kept, directed), ignored=(*source.ignored, *ignore))


def canonical_source(source: str) -> str:
    """The spelling of a name or path that finds the same data from any working directory."""
    if source == OBJECTS:
        raise InputError("These settings are those of a run on Python objects, so give the data to use (`data=`).")
    path, names = Path(source).expanduser(), [digits.NAME, *download.KNOWN]
    holds_run = any((path / name).exists() for name in (files.ENCODER_JSON, files.STATE, files.RESULTS))
    name = digits.NAME if source.lower() == digits.NAME else download.known(source)
    if name and (holds_run or not path.exists()):
        return name
    if source and path.exists():
        return str(path.resolve())
    close = get_close_matches(source.lower(), names, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Check the path, or use a name like {download.EXAMPLES}."
    raise InputError(f"There is no file, folder or known data set {source!r}. {hint}")
