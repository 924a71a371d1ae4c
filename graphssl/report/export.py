"""Embeddings and predictions as files, in the format that the name's ending asks for."""

import os
import zipfile
from collections.abc import Mapping
from itertools import chain
from pathlib import Path

import numpy as np
from jaxtyping import Float, Shaped

from graphssl.data.readers.arrays import write_npy
from graphssl.errors import InputError
from graphssl.runtime import files
from graphssl.runtime.spreadsheet import record_batches, write_csv

SUFFIXES = (".npz", ".csv", ".parquet")


def require_writable(path: Path) -> None:
    """Refuse a name that `write_table` would refuse, before the work that is to fill the file."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot tell the format of {path} by its name. End the name in .npz, .csv or .parquet.")
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is never overwritten. Choose another `out=`, or remove it.")
    folder = next(parent for parent in path.parents if parent.exists())
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: {folder} is a file, not a folder. Choose another `out=`.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: you may not write to {folder.resolve()}. Choose another `out=`.")


def write_table(path: Path, columns: Mapping[str, np.ndarray]) -> int:
    """Write a new file atomically, and count the cells that were changed to keep them text in a spreadsheet.

    A matrix `x` stays one array in an .npz file, and is the columns `x_0`, `x_1` and so on in the others.
    """
    require_writable(path)
    suffix = path.suffix.lower()
    try:
        if suffix == ".csv":
            return write_csv(path, columns)
        (_write_npz if suffix == ".npz" else _write_parquet)(path, columns)
    except FileExistsError:
        require_writable(path)  # Another program took the name meanwhile.
        raise
    return 0


def write_embeddings(
    path: Path, ids: Shaped[np.ndarray, " rows"], embeddings: Float[np.ndarray, "rows width"]
) -> int:
    """Write the arrays `ids` and `embeddings`, or the columns `id`, `embedding_0` and so on, with `write_table`."""
    plural = "s" * (path.suffix.lower() == ".npz")
    return write_table(path, {f"id{plural}": ids, f"embedding{plural}": embeddings})


def guard_notice(cells: int, path: Path) -> str:
    """Return what to tell the user when `write_table` has counted any cells."""
    return (
        f"{cells:,} cell{'s' * (cells != 1)} of {path} got an apostrophe in front, so that a spreadsheet does not "
        "take text that starts with =, +, - or @ for a formula. A .parquet or .npz file holds it as typed."
    )


def _write_npz(path: Path, columns: Mapping[str, np.ndarray]) -> None:
    """Write the arrays one by one. `np.savez` takes their names as keywords, so none could be called "file"."""
    with files.creating(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, values in columns.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                plain = np.array(values.tolist(), str) if values.dtype.kind in "OT" else values
                write_npy(member, plain)


def _write_parquet(path: Path, columns: Mapping[str, np.ndarray]) -> None:
    from pyarrow import parquet

    batches = record_batches(columns)
    first = next(batches)
    # Floats seldom repeat, and trying a dictionary on them takes most of the time.
    with files.creating(path) as stream, parquet.ParquetWriter(stream, first.schema, use_dictionary=False) as out:
        for batch in chain([first], batches):
            out.write_batch(batch)
