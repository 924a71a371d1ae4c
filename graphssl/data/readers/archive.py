"""Reading a folder, a zip or a compressed file alike, within the one limit on how far an archive may unpack."""

import bz2
import errno
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeAlias

from graphssl.errors import InputError

MAX_MEMBER_BYTES = 8 * 2**30
# Past `FREE_BYTES`, a file may unpack to only `MAX_RATIO` times its packed size.
FREE_BYTES, MAX_RATIO = 512 * 2**20, 200
# How to open each kind of compressed file, and the most that it can unpack to for each of its bytes.
COMPRESSED: dict[str, tuple[Callable[[IO[bytes]], Any], int]] = {
    ".gz": (gzip.open, 1032),
    ".bz2": (bz2.open, 2**26),
    ".xz": (lzma.open, 2**13),
}
_BROKEN = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError, UnicodeDecodeError)

# A file or a folder, on disk or inside a zip.
AnyPath: TypeAlias = Path | zipfile.Path


def most_unpacked(packed: int) -> int:
    """Return the most bytes that a file of `packed` bytes may unpack to."""
    return min(MAX_MEMBER_BYTES, max(FREE_BYTES, MAX_RATIO * packed))


def require_unpackable(where: str, packed: int, unpacked: int, cure: str = "Unpack it yourself first.") -> None:
    """Refuse a file that unpacks to more than the limit for its size. Every reader of archives calls this."""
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
        """Yield the file's content, which is unpacked as it is read if the name ends in `.gz`, `.bz2` or `.xz`."""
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
            yield stack.enter_context(_decompressed(stream, where, size, packed))


def open_zip(path: Path) -> zipfile.Path:
    """Return the top folder of a zip whose files together are within the limit."""
    with _unpacking(str(path)):
        archive = zipfile.ZipFile(path)
    require_unpackable(str(path), path.stat().st_size, sum(member.file_size for member in archive.infolist()))
    return zipfile.Path(archive)


def packed_size(path: AnyPath) -> int:
    """Return the bytes that a file takes on disk."""
    return path.stat().st_size if isinstance(path, Path) else path.root.getinfo(path.at).compress_size


def read_bytes(path: AnyPath) -> bytes:
    """Return a file's content, unpacked if its name ends in `.gz`, `.bz2` or `.xz`."""
    with _unpacking(str(path)), path.open("rb") as raw:
        if (suffix := Path(path.name).suffix.lower()) not in COMPRESSED:
            return raw.read()
        content, packed = io.BytesIO(), packed_size(path)
        with COMPRESSED[suffix][0](raw) as stream:
            while content.write(stream.read(2**20)):
                require_unpackable(str(path), packed, content.tell())
        return content.getvalue()


@contextmanager
def _decompressed(stream: IO[bytes], where: str, size: int, packed: int) -> Iterator[IO[bytes]]:
    """Yield the unpacked stream. One that could pass the limit is measured first, since its header may lie."""
    if (suffix := Path(where).suffix.lower()) not in COMPRESSED:
        yield stream
        return
    decompress, best_ratio = COMPRESSED[suffix]
    with decompress(stream) as unpacked:
        if size * best_ratio > most_unpacked(packed):
            while unpacked.read(2**20):
                require_unpackable(where, packed, unpacked.tell())
            unpacked.seek(0)
        yield unpacked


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
