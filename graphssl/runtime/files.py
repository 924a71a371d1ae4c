"""Writing files so that a crash or a full disk leaves the old content or the new, never a part."""

import errno
import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO


def replacing(path: Path) -> AbstractContextManager[BinaryIO]:
    """Return a stream whose content takes the place of `path` once the block has ended without error."""
    return _writing(path, Path.replace)


def creating(path: Path) -> AbstractContextManager[BinaryIO]:
    """Return a stream whose content becomes the new file `path` once the block has ended without error.

    Raises:
        FileExistsError: Something has that name by then. It is left as it is.
    """
    return _writing(path, _rename_to_new)


def _rename_to_new(partial: Path, path: Path) -> None:
    try:
        path.hardlink_to(partial)
    except (OSError, NotImplementedError):  # The name is taken, or the file system has no hard links.
        path.touch(exist_ok=False)
        partial.replace(path)


@contextmanager
def _writing(path: Path, rename: Callable[[Path, Path], object]) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:40]}.{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        rename(partial, path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):  # A failed write names no file.
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)


def is_partial(path: Path) -> bool:
    """Return whether this is the name of a write that is under way, or whose process was killed."""
    return bool(re.fullmatch(r"\..+\.[0-9a-f]+\.partial", path.name))


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as stream:
        stream.write(content)
