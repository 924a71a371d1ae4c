"""Arrays that may be larger than memory, for as long as a command needs them."""

import os
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike
from platformdirs import user_cache_path

from graphssl.errors import InputError

# A larger array is a mapped file, which the system keeps in memory only while it has room.
MOST_BYTES_IN_MEMORY = 2**28
_ALIGNMENT = 64


def cache_home() -> Path:
    """`GRAPHSSL_CACHE`, or a folder in the user's cache. It is safe to delete."""
    if home := os.environ.get("GRAPHSSL_CACHE"):
        return Path(home).expanduser()
    return user_cache_path("graphssl") / "parsed"


def zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """It starts at a multiple of 64 bytes, so JAX on a CPU uses it without a copy.

    A large one lies in a nameless file in the cache folder, since the temporary folder is often memory itself.
    """
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    if size <= MOST_BYTES_IN_MEMORY:
        memory = np.zeros(size + _ALIGNMENT, np.uint8)
        return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % _ALIGNMENT)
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
