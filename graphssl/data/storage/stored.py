"""A `Dataset` as a folder of `.npy` arrays and JSON, which is checked in full whenever it is opened."""

import dataclasses
import heapq
import json
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from graphssl.data.columns import Categories, IdSets
from graphssl.data.dataset import Dataset
from graphssl.data.edges import EdgeList
from graphssl.data.notes import Note
from graphssl.data.readers.arrays import write_npy
from graphssl.data.targets import GivenLinks, HeldLinks, Split, Target

# A map keeps a file open, and a table may have thousands of columns. The smaller arrays are read into memory.
MOST_MAPS = 100
_CONTENT, _CHECKSUMS = "content.json", "checksums.json"
_RECORDS = {kind.__name__: kind for kind in (Dataset, EdgeList, Categories, Target, Split, GivenLinks, HeldLinks)}
_SPARSE = {kind.__name__: kind for kind in (sparse.csr_array, IdSets)}
_SEQUENCES = {"tuple": tuple, "list": list}


def write_stored(folder: Path, value: Any) -> None:
    """Write a `Dataset` into an existing folder, with a checksum of every file."""
    arrays: list[np.ndarray] = []
    (folder / _CONTENT).write_text(json.dumps(_packed(value, arrays)))
    names = [f"{number}.npy" for number in range(len(arrays))]
    for name, array in zip(names, arrays, strict=True):
        with (folder / name).open("wb") as stream:
            write_npy(stream, array)
    (folder / _CHECKSUMS).write_text(json.dumps({name: _checksum(folder / name) for name in (_CONTENT, *names)}))


def read_stored(folder: Path) -> Any:
    """Map a stored `Dataset` read-only.

    Any damage raises an exception, since the kernels trust the edges' indices.
    """
    checksums = json.loads((folder / _CHECKSUMS).read_text())
    mapped = set(heapq.nlargest(MOST_MAPS, checksums, key=lambda name: (folder / name).stat().st_size))

    def checked(name: str) -> Path:
        if _checksum(folder / name) != checksums[name]:
            raise ValueError(f"{name} has changed")
        return folder / name

    def array(number: int, writable: bool) -> np.ndarray:
        mode: Any = ("c" if writable else "r") if (name := f"{number}.npy") in mapped else None
        values = np.asarray(np.load(checked(name), mmap_mode=mode, allow_pickle=False))
        values.setflags(write=writable)
        return values

    return _unpacked(json.loads(checked(_CONTENT).read_text()), array)


def _checksum(path: Path) -> int:
    """Return the file's CRC-32. Plain reads, unlike a memory map, leave nothing in this process's memory."""
    checksum = 0
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _packed(value: Any, arrays: list[np.ndarray]) -> Any:
    """Return the value as JSON: a scalar as it is, and anything else as `[kind, content]`.

    Arrays go to `arrays`.
    """
    kind = type(value).__name__
    if isinstance(value, Note):
        return [kind, [str(value), value.kind, value.path]]
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return ["objects", [value.shape, [_packed(item, arrays) for item in value.ravel().tolist()]]]
        arrays.append(value)
        return ["array", len(arrays) - 1]
    if isinstance(value, Mapping):
        return ["dict", {key: _packed(item, arrays) for key, item in value.items()}]
    if kind in _SEQUENCES:
        return [kind, [_packed(item, arrays) for item in value]]
    if kind in _SPARSE:
        arrays += [value.data, value.indices, value.indptr]
        return [kind, [[int(size) for size in value.shape], len(arrays) - 3]]
    if kind in _RECORDS:
        return [kind, {part.name: _packed(getattr(value, part.name), arrays) for part in dataclasses.fields(value)}]
    raise TypeError(f"A {kind} cannot be stored.")


def _unpacked(packed: Any, array: Callable[[int, bool], np.ndarray]) -> Any:
    if not isinstance(packed, list):
        return packed
    kind, content = packed
    if kind == "Note":
        return Note(*content)
    if kind == "array":
        return array(content, False)
    if kind == "objects":
        return np.fromiter((_unpacked(item, array) for item in content[1]), object).reshape(content[0])
    if kind in _SEQUENCES:
        return _SEQUENCES[kind](_unpacked(item, array) for item in content)
    if kind in _SPARSE:  # SciPy sorts a matrix in place whenever it likes.
        shape, first = content
        return _SPARSE[kind](tuple(array(first + part, True) for part in range(3)), tuple(shape))
    parts = {key: _unpacked(item, array) for key, item in content.items()}
    return parts if kind == "dict" else _RECORDS[kind](**parts)
