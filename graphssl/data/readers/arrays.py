"""NumPy's `.npy` and `.npz` files, without pickles and within the limits on unpacking."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import IO

import numpy as np

from graphssl.data.readers.archive import Archive, require_unpackable
from graphssl.errors import InputError
from graphssl.runtime import memmap


def read_npy(archive: Archive, name: str) -> np.ndarray:
    with archive.open(name) as stream:
        array = _array(stream, archive.describe(name))
    if array is None:
        raise InputError(f"{archive.describe(name)} holds a pickle, which is never read. Save it as numbers.")
    return array


def write_npy(stream: IO[bytes], array: np.ndarray) -> None:
    """Write numbers or text as `np.save` does, but in blocks, so that a mapped array does not stay in memory."""
    header = np.lib.format.header_data_from_array_1_0(array)
    np.lib.format.write_array_header_1_0(stream, header)
    rows = np.atleast_1d(array.T if header["fortran_order"] else array)
    for block in memmap.sweep(rows):
        stream.write(rows[block].tobytes())


class Npz:
    """The arrays of an open `.npz`, each read when it is asked for."""

    def __init__(self, members: zipfile.ZipFile, where: str) -> None:
        self.members, self.where = members, where
        self.names = [name.removesuffix(".npy") for name in members.namelist() if name.endswith(".npy")]

    def get(self, name: str) -> np.ndarray | None:
        """Return the array of this name, or `None` if there is none or if it is a pickle."""
        if name not in self.names:
            return None
        member, where = self.members.getinfo(f"{name}.npy"), f"{self.where}: {name!r}"
        if member.compress_type != zipfile.ZIP_STORED:
            require_unpackable(where, member.compress_size, member.file_size, "Save it with numpy.savez.")
        with self.members.open(member) as stream:
            return _array(stream, where)

    def __getitem__(self, name: str) -> np.ndarray:
        if (array := self.get(name)) is None:
            fault = "is a pickle, which is never read" if name in self.names else "is missing"
            raise InputError(f"{self.where}: {name!r} {fault}. Save it there as an array of numbers.")
        return array


@contextmanager
def open_npz(archive: Archive, name: str) -> Iterator[Npz]:
    with archive.open(name) as stream, zipfile.ZipFile(stream) as members:
        yield Npz(members, archive.describe(name))


def _array(stream: IO[bytes], where: str) -> np.ndarray | None:
    try:
        return np.lib.format.read_array(stream, allow_pickle=False)
    except (ValueError, MemoryError, OverflowError, SyntaxError, TokenError) as error:
        if "allow_pickle=False" in str(error):
            return None
        raise InputError(f"{where} is cut off or is not a NumPy array ({error}). Save or copy it again.") from None
