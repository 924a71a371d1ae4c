"""Node features in a file of their own, which is `.npy`, `.npz` or JSON."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from graphssl.data import names
from graphssl.data.columns import Categories, Column, IdSets, Matrix, as_float64, first_infinite, take_rows
from graphssl.data.readers.tables.files.folders import suffix
from graphssl.data.readers.tables.files.raw_table import read_text, require_size
from graphssl.data.readers.tables.files.sources import from_frame
from graphssl.data.readers.tables.table import TEXT, Table, as_text
from graphssl.errors import InputError

NAME = "features"
MAX_WIDTH = 2**22


@dataclass(frozen=True, eq=False)
class FeatureFile:
    """One feature with a row for each node, and the nodes' ids if the file has them."""

    name: str
    where: str
    column: Column
    ids: pa.Array | None = None

    def __len__(self) -> int:
        return len(self.column.codes) if isinstance(self.column, Categories) else self.column.shape[0]

    def take(self, rows: np.ndarray) -> Column:
        """Return these rows, with a blank row for each -1."""
        taken, blank = take_rows(self.column, rows), rows < 0
        if isinstance(taken, Categories):
            taken.codes[blank] = -1
        elif isinstance(taken, np.ndarray):
            taken[blank] = np.nan
        else:
            taken.data[np.repeat(blank, np.diff(taken.indptr))] = 0
            taken.eliminate_zeros()
            return IdSets(taken) if isinstance(self.column, IdSets) else taken
        return taken


def read_matrix(source: Any) -> FeatureFile | Table:
    """Read features from a path, from an array, or from a dict that is shaped like the JSON file."""
    if not isinstance(source, str | Path):
        if isinstance(source, dict):
            return _from_json(NAME, NAME, source)
        return FeatureFile(NAME, NAME, _checked(NAME, source))
    path = Path(source)
    try:
        if suffix(path) == ".json":
            return _from_json(path.name, str(path), json.loads(read_text(path), object_pairs_hook=_without_repeats))
        return _from_numpy(path)
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. Give each id one flat list.") from None
    except (OSError, ValueError, EOFError, KeyError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        cause = "it holds Python objects" if "pickle" in str(error) or "objects" in str(error) else error
        raise InputError(f"Cannot read features from {path}: {cause}. Save them again.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"{next(key for key, value in pairs if found[key] is not value)!r} occurs twice")
    return found


def _from_numpy(path: Path) -> FeatureFile:
    where = str(path)
    if not zipfile.is_zipfile(path):  # The file is mapped, so a false shape takes no memory.
        return FeatureFile(path.name, where, _checked(where, np.load(path, mmap_mode="r")))
    with zipfile.ZipFile(path) as archive:
        require_size(path, sum(member.file_size for member in archive.infolist()))
    with np.load(path) as arrays:
        keys = [key for key in arrays if names.key(key) not in ("id", "ids", "nodeids", "nodes")]
        ids = next((as_text(pa.array(arrays[key].ravel())) for key in arrays if key not in keys), None)
        if {"format", "shape", "data"} <= set(keys):
            matrix = sparse.load_npz(path)
        else:
            usual = [key for key in keys if names.key(key) in ("features", "x", "embeddings", "nodefeatures")]
            if len(usual or keys) != 1:
                raise InputError(f"{path} holds {names.listed(keys)}. Save one matrix, as 'features', with 'ids'.")
            matrix = arrays[(usual or keys)[0]]
    found = FeatureFile(path.name, where, _checked(where, matrix), ids)
    if ids is not None and len(ids) != len(found):
        raise InputError(f"{path} has {len(ids):,} ids for {len(found):,} rows. Give one for each row.")
    return found


def _checked(where: str, values: Any) -> Matrix:
    try:
        if sparse.issparse(values):
            if hasattr(values, "check_format"):
                values.check_format(full_check=True)
            matrix = sparse.csr_array(values, dtype=np.float64, copy=True)
            matrix.sum_duplicates()
            infinite = matrix.tocoo().row[~np.isfinite(matrix.data)]
        else:
            matrix = as_float64(values)
            matrix = matrix[:, None] if matrix.ndim == 1 else matrix
            if matrix.ndim != 2 or not matrix.size:
                raise ValueError(f"its shape is {matrix.shape}")
            infinite = first_infinite(matrix) or ()
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{where} is not a matrix of numbers: {error}. Give one flat row for each node.") from None
    _require_width(where, matrix.shape[1])
    if len(infinite):
        raise InputError(f"{where}, row {infinite[0] + 1} has a value that is not finite. Correct it.")
    return matrix


def _require_width(where: str, width: int) -> None:
    if width > MAX_WIDTH:
        raise InputError(f"{where} has {width:,} features, and the limit is {MAX_WIDTH:,}. Number them from 0.")


def _from_json(name: str, where: str, content: Any) -> FeatureFile | Table:
    """Read a list for each node. Lists of one length are vectors, and others name the features that it has."""
    if not isinstance(content, dict | list) or not content:
        raise InputError(f'{where} holds no features. Give a list for each id, such as {{"a": [0.5, 2]}}.')
    if isinstance(content, dict):  # The order of its keys means nothing.
        content = dict(sorted(content.items(), key=lambda item: (len(str(item[0])), str(item[0]))))
    ids = pa.array(list(map(str, content)), TEXT) if isinstance(content, dict) else None
    rows = list(content.values()) if isinstance(content, dict) else content
    if all(isinstance(row, dict) for row in rows):
        import pandas as pd

        index = None if ids is None else pd.Index(ids.to_pylist(), name="id")
        return from_frame(pd.DataFrame(rows, index), name, with_index=True)
    if all(isinstance(row, str | None) for row in rows):
        return FeatureFile(name, where, Categories.of(rows), ids)
    rows = [
        [] if row is None else list(row) if isinstance(row, list | tuple | np.ndarray) else [row] for row in rows
    ]
    kinds, lengths = set(map(type, chain.from_iterable(rows))), np.array([len(row) for row in rows])
    if kinds == {str} and all(map(str.isdecimal, chain.from_iterable(rows))):
        rows = [list(map(int, row)) for row in rows]
    elif kinds == {str}:
        return FeatureFile(name, where, Categories.of([" ".join(row) for row in rows]), ids)
    if (lengths == lengths[0]).all() and lengths[0]:
        return FeatureFile(name, where, _checked(where, rows), ids)
    for place, row in enumerate(rows):
        if not all(isinstance(value, int | float | np.integer) and value >= 0 and value % 1 == 0 for value in row):
            raise InputError(
                f"{where}: the lists differ in length, and that of {place if ids is None else ids[place]} holds "
                "more than feature numbers. Give vectors of one length, or flat lists of whole numbers from 0."
            )
    _require_width(where, int(max(chain.from_iterable(rows), default=0)) + 1)
    members = np.fromiter(chain.from_iterable(rows), np.int64)
    return FeatureFile(name, where, IdSets.of(np.repeat(np.arange(len(rows)), lengths), members, len(rows)), ids)
