"""A folder, a zip of that folder and a single file, read alike."""

import errno
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, cast

from graphssl.errors import InputError

MAX_MEMBER_BYTES = 8 * 2**30
# Past this size, a file may unpack to only so many times its packed size.
FREE_BYTES, MAX_RATIO = 512 * 2**20, 200
_BEST_GZIP_RATIO = 1032
_BROKEN = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, UnicodeDecodeError)


def most_unpacked(packed: int) -> int:
    return min(MAX_MEMBER_BYTES, max(FREE_BYTES, MAX_RATIO * packed))


def require_unpackable(where: str, packed: int, unpacked: int, cure: str = "Unpack it yourself first.") -> None:
    if unpacked > (most := most_unpacked(packed)):
        raise InputError(f"{where} unpacks to over {most / 2**30:.1f} GiB, the limit for its size. {cure}")


class Archive:
    """The files of a data set, by their paths inside it. Nothing is unpacked to disk.

    A folder is searched two levels down, which finds PyTorch Geometric's `Cora/raw/` layout.
    """

    def __init__(self, path: Path) -> None:
        self.zipped = not path.is_dir() and path.suffix.lower() == ".zip"
        self.path = path if self.zipped or path.is_dir() else path.parent
        if self.zipped:
            with _unpacking(str(path)), zipfile.ZipFile(path) as archive:
                names = archive.namelist()
        elif path.is_dir():
            found = (file for pattern in ("*", "*/*", "*/*/*") for file in sorted(path.glob(pattern)))
            names = [file.relative_to(path).as_posix() for file in found if file.is_file()]
        else:
            names = [path.name]
        self.names = [name for name in names if name == path.name or not PurePosixPath(name).name.startswith(".")]

    def ending(self, suffix: str) -> list[str]:
        return [name for name in self.names if name.endswith(suffix)]

    def describe(self, name: str) -> str:
        return str(self.path / name)

    def read(self, name: str) -> bytes:
        with self.open(name) as stream:
            return stream.read()

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """The file's content, unpacked as it is read if the name ends in `.gz`."""
        where = self.describe(name)
        if name not in self.names:
            raise InputError(f"{where} is missing. Add it, or get the data set again.")
        with _unpacking(str(self.path) if self.zipped else where), ExitStack() as stack:
            if self.zipped:
                archive = stack.enter_context(zipfile.ZipFile(self.path))
                member = archive.getinfo(name)
                require_unpackable(where, member.compress_size, member.file_size)
                stream, packed = stack.enter_context(archive.open(name)), member.compress_size
                size = member.file_size
            else:
                stream = stack.enter_context((self.path / name).open("rb"))
                size = packed = (self.path / name).stat().st_size
            if name.lower().endswith(".gz"):
                stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=stream)))
                # A gzip file does not state its size reliably, so one that could be too large is measured.
                if size * _BEST_GZIP_RATIO > most_unpacked(packed):
                    while stream.read(2**20):
                        require_unpackable(where, packed, stream.tell())
                    stream.seek(0)
            yield stream

    @contextmanager
    def text(self, name: str) -> Iterator[IO[str]]:
        with self.open(name) as stream:
            yield io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")


@contextmanager
def _unpacking(where: str) -> Iterator[None]:
    try:
        yield
    except _BROKEN as error:
        # A damaged zip can point before its own start. Other faults of the system are not the file's.
        if getattr(error, "errno", None) not in (None, errno.EINVAL):
            raise
        raise InputError(
            f"{where} is cut off or is not a readable archive ({error}). Delete it and download or copy it again."
        ) from None
