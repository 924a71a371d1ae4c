"""A folder and a zip of that folder, read alike."""

import zipfile
import zlib
from pathlib import Path, PurePosixPath

from graphssl.errors import InputError

MAX_MEMBER_BYTES = 8 * 2**30
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError)


class Archive:
    """The files of a data set, by their paths inside it. Nothing is unpacked to disk.

    A folder is searched two levels down, which finds PyTorch Geometric's `Cora/raw/` layout.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.is_dir():
            found = (file for pattern in ("*", "*/*", "*/*/*") for file in sorted(path.glob(pattern)))
            names = [file.relative_to(path).as_posix() for file in found if file.is_file()]
        else:
            try:
                with zipfile.ZipFile(path) as archive:
                    names = archive.namelist()
            except _BROKEN_ZIP as error:
                raise self._damaged(error) from None
        self.names = [name for name in names if not PurePosixPath(name).name.startswith(".")]

    def ending(self, suffix: str) -> list[str]:
        return [name for name in self.names if name.endswith(suffix)]

    def describe(self, name: str) -> str:
        return str(self.path / name)

    def read(self, name: str) -> bytes:
        if name not in self.names:
            raise InputError(f"{self.describe(name)} is missing. Add it, or get the data set again.")
        if self.path.is_dir():
            return (self.path / name).read_bytes()
        try:
            with zipfile.ZipFile(self.path) as archive:
                if archive.getinfo(name).file_size > MAX_MEMBER_BYTES:
                    raise InputError(
                        f"{self.describe(name)} unpacks to over {MAX_MEMBER_BYTES // 2**30} GiB. "
                        "Unpack the archive yourself and give its folder."
                    )
                return archive.read(name)
        except _BROKEN_ZIP as error:
            raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> InputError:
        return InputError(
            f"{self.path} is cut off or is not a readable zip archive ({error}). "
            "Delete it and download or copy it again."
        )
