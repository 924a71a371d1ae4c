"""From whatever the user has to the reader that understands it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from graphssl import files
from graphssl.data import digits, download
from graphssl.data.dataset import Dataset
from graphssl.data.formats import FORMATS, read_objects, read_path
from graphssl.errors import InputError, unknown
from graphssl.settings.fields import build, convert_all, fields_of
from graphssl.settings.reading import Reading

# What a config holds as the data of a run that has no name or path for it.
OBJECTS = "(Python objects)"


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
        source: A known name such as "cora", which is downloaded once; the path of a Planetoid or TU folder
            or zip; a networkx graph or a `jraph.GraphsTuple`, or a list of either. A path that exists
            wins over a name, unless it holds a run. Default: the built-in digits.
        label: The attribute or attributes of Python objects to predict. Default: `label`, `labels` or `y`.
        ignore: Node or edge features to leave out, or the edges' `weight`.
        directed: Whether an edge points from its first node to its second. Default: as a networkx graph or
            a `Dataset` says, and otherwise not.
        **reading: Any other flag of reading, such as `time_column="year"`.

    Raises:
        InputError: The data is missing, damaged or inconsistent.
    """
    given = {"label": label, "ignore": ignore if isinstance(ignore, str) else list(ignore), "directed": directed}
    chosen = build(Reading, convert_all(given | reading, fields_of([Reading])))
    return require_ignored(read_data(source, chosen), chosen.ignore)


def require_ignored(data: Dataset, ignore: Sequence[str]) -> Dataset:
    for name in ignore:
        if name not in data.ignored:
            raise unknown("column to ignore", name, [*data.columns, *data.edges.columns, "weight"])
    return data


def read_data(source: Any, reading: Reading) -> Dataset:
    """`load_data`, but the data need not have what is to be ignored."""
    if isinstance(source, str | os.PathLike):
        source = _read_named(os.fspath(source), reading)
    if not isinstance(source, Dataset):
        source = read_objects(source, reading)
    elif fixed := set(reading.label) - {name for target in source.targets.values() for name in target.columns}:
        raise InputError(f"The format of {source.name} fixes its labels. Leave out label={min(fixed)!r}.")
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


def _read_named(source: str, reading: Reading) -> Dataset:
    source = canonical_source(source)
    if source == digits.NAME:
        return replace(digits.read_digits(), source=source)
    path = download.fetch(source) if source in download.KNOWN else Path(source)
    if (data := read_path(path, reading)) is None:
        fault = "is not in a format" if path.is_file() and path.suffix.lower() != ".zip" else "holds no data set"
        raise InputError(f"{path} {fault} that graphssl reads. Give {FORMATS}.")
    return replace(data, source=source)
