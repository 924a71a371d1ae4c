"""Writing files so that a crash or a full disk leaves the old content or the new, never a part."""

import errno
import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO

from graphssl.errors import InputError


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


CONFIG = "config.yaml"
ENCODER_JSON = "encoder.json"
ENCODER_TENSORS = "encoder.safetensors"
FINGERPRINT = "data.sha256"  # In the folder `STATE`.
HEAD_JSON = "head.json"
HEAD_TENSORS = "head.safetensors"
METRICS = "metrics.jsonl"
RESULTS = "results.json"
STATE = "state"
TEST_OUTPUTS = "test-outputs.npz"
VALIDATION_OUTPUTS = "validation-outputs.npz"
VERSION = "format"  # In the folder `STATE`. A run that began in format 1 has none.


def require_no_run(folder: Path, cure: str = "Choose another folder.") -> None:
    """Refuse a folder in which a run would overwrite something."""
    for path in (folder, *folder.parents):
        if path.is_file():
            raise InputError(f"{path} is a file, and a run needs a folder. Choose another name.")
    model = ENCODER_JSON, ENCODER_TENSORS, HEAD_JSON, HEAD_TENSORS
    for name in (CONFIG, *model, METRICS, RESULTS, STATE, TEST_OUTPUTS, VALIDATION_OUTPUTS):
        if os.path.lexists(folder / name):
            raise InputError(f"{folder} already holds a run ({name}), which is never overwritten. {cure}")
