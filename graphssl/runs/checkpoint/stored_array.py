"""An array that a manifest names by its checksum, and that lies beside the weights in their file."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from graphssl.errors import InputError
from graphssl.runtime import files, memmap

PREFIX = "seen."
_DTYPES = {"U64": "<u8", "I64": "<i8", "F32": "<f4", "U32": "<u4", "U16": "<u2", "U8": "|u1"}
_MOST_BYTES_READ = 2**24
_DAMAGED = "The checkpoint's record of the data that it saw is damaged: its checksum differs. Copy the run again."


def _blocks(array: np.ndarray) -> Iterator[bytes]:
    for block in memmap.sweep(flat := array.reshape(-1)):
        yield flat[block].tobytes()


def _checksum(array: np.ndarray) -> str:
    digest = hashlib.sha256(f"{array.dtype.str}{array.shape}".encode())
    for block in _blocks(array):
        digest.update(block)
    return digest.hexdigest()[:32]


class StoredArray:
    """An array named by its checksum. A large one is memory-mapped on loading, and checked when it is used."""

    def __init__(self, array: np.ndarray, name: str | None = None) -> None:
        self._array, self._is_loaded = array, name is not None
        self.name = name or PREFIX + _checksum(array)

    @cached_property
    def values(self) -> np.ndarray:
        if self._is_loaded and PREFIX + _checksum(self._array) != self.name:
            raise InputError(_DAMAGED)
        return self._array

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StoredArray) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)


def write_tensors(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Write a safetensors file a block at a time. The library's own writer would copy every array in memory."""
    kinds = {dtype: kind for kind, dtype in _DTYPES.items()}
    names = sorted(arrays, key=lambda name: (-arrays[name].itemsize, not name.startswith(PREFIX), name))
    entries, end = {}, 0
    for name in names:
        array = arrays[name]
        offsets = [end, end := end + array.nbytes]
        entries[name] = {"dtype": kinds[array.dtype.str], "shape": array.shape, "data_offsets": offsets}
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    with files.replacing(path) as stream:
        stream.write(len(header).to_bytes(8, "little") + header)
        for name in names:
            stream.writelines(_blocks(arrays[name]))


def read_stored(path: Path, name: str) -> StoredArray | None:
    """Find an intact array in a file that safetensors has accepted. The library's reader cannot map one."""
    with path.open("rb") as stream:
        size = int.from_bytes(stream.read(8), "little")
        entry: dict[str, Any] = json.loads(stream.read(size)).get(name, {})
        if entry.get("dtype") not in _DTYPES:
            return None
        (start, end), dtype, shape = entry["data_offsets"], _DTYPES[entry["dtype"]], tuple(entry["shape"])
        if end - start > _MOST_BYTES_READ:
            return StoredArray(np.memmap(path, dtype, "r", 8 + size + start, shape), name)
        stream.seek(8 + size + start)
        stored = StoredArray(np.frombuffer(stream.read(end - start), dtype).reshape(shape))
    return stored if stored.name == name else None
