"""Arrays that may be larger than memory, for as long as a command needs them."""

import ctypes
import logging
import math
import mmap
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import DTypeLike
from platformdirs import user_cache_path

from graphssl.errors import InputError

logger = logging.getLogger(__name__)

# A larger array is a mapped file, which the system keeps in memory only while it has room.
MOST_BYTES_IN_MEMORY = 2**28
# A sweep takes about this many items at a time.
BLOCK_ITEMS = 2**20
_ALIGNMENT = 64


def cache_home() -> Path:
    """Return `GRAPHSSL_CACHE`, or a folder in the user's cache. All that is written there is safe to delete."""
    if home := os.environ.get("GRAPHSSL_CACHE"):
        return Path(home).expanduser()
    return user_cache_path("graphssl") / "parsed"


def zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Return zeros that start at a multiple of 64 bytes, so that JAX on a CPU uses them without a copy.

    A large array lies in a nameless file in the cache folder, since the temporary folder is often memory itself.
    """
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    if size <= MOST_BYTES_IN_MEMORY:
        return _aligned_zeros(shape, dtype)
    try:
        cache_home().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=cache_home()) as stream:
            if hasattr(os, "posix_fallocate"):  # On a full disk, a write to the map would kill the process.
                os.posix_fallocate(stream.fileno(), 0, size)
            return np.asarray(np.memmap(stream, dtype, "r+", shape=shape))
    except OSError as error:
        raise InputError(
            f"Cannot keep {size / 1e9:.1f} GB of working data in {cache_home()}: {error.strerror}. "
            "Free some space, or set GRAPHSSL_CACHE to a folder on another disk."
        ) from None


def zeros_anywhere(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Return `zeros`, or if the disk does not take them, warn and return zeros in memory."""
    try:
        return zeros(shape, dtype)
    except InputError as error:
        logger.warning("%s Going on in memory.", error)
    return _aligned_zeros(shape, dtype)


def _aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    memory = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % _ALIGNMENT)


def take(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return `array[rows]` for row numbers. A large result is memory-mapped."""
    if array.dtype.kind not in "biuf" or len(rows) * array[:1].nbytes <= MOST_BYTES_IN_MEMORY:
        taken = array[rows]
    else:
        taken = zeros_anywhere((len(rows), *array.shape[1:]), array.dtype)
        for block in sweep(taken, rows):
            taken[block] = array[rows[block]]
    release(array)
    return taken


def release(array: np.ndarray) -> None:
    """Give back the memory of a mapped array, or of this part of one. Its values stay, and are read again on use.

    Any other array is left alone.
    """
    mapped: object = array
    while isinstance(mapped, np.ndarray) and not isinstance(mapped.base, mmap.mmap):
        mapped = mapped.base
    # A copy-on-write map has its changes nowhere else.
    if not isinstance(mapped, np.memmap) or mapped.mode == "c" or not array.size:
        return
    if isinstance(pages := mapped.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        low, high = (bound - np.frombuffer(pages, np.uint8).ctypes.data for bound in byte_bounds(array))
        low -= low % mmap.PAGESIZE
        pages.madvise(mmap.MADV_DONTNEED, low, high - low)


def sweep(*arrays: np.ndarray) -> Iterator[slice]:
    """Yield slices over the rows of these arrays, a block at a time, and release mapped rows once they are done."""
    rows, width = len(arrays[0]), max(math.prod(array.shape[1:]) for array in arrays)
    step = max(BLOCK_ITEMS // max(width, 1), 1)
    try:
        for start in range(0, rows, step):
            yield slice(start, min(start + step, rows))
            for array in arrays:  # The system maps the pages around one that is read, so also some earlier ones.
                release(array[max(start - step, 0) : start + step])
    finally:
        for array in arrays:
            release(array)


def return_freed_memory() -> None:
    """Hand the memory that glibc and Arrow hold unused back to the system. This changes none of their settings."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
