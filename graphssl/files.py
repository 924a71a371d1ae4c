"""Writing files so that a crash or a full disk leaves the old content or the new, never a part."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from graphssl.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` once the block has ended without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):  # A failed write names no file.
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as stream:
        stream.write(content)


CONFIG = "config.yaml"
ENCODER_JSON = "encoder.json"
ENCODER_TENSORS = "encoder.safetensors"
HEAD_JSON = "head.json"
HEAD_TENSORS = "head.safetensors"
METRICS = "metrics.jsonl"
RESULTS = "results.json"
STATE = "state"


def require_no_run(folder: Path, cure: str = "Choose another folder.") -> None:
    """Refuse a folder in which a run would overwrite something."""
    for path in (folder, *folder.parents):
        if path.is_file():
            raise InputError(f"{path} is a file, and a run needs a folder. Choose another name.")
    for name in (CONFIG, ENCODER_JSON, ENCODER_TENSORS, HEAD_JSON, HEAD_TENSORS, METRICS, RESULTS, STATE):
        if (folder / name).exists():
            raise InputError(f"{folder} already holds a run ({name}), which is never overwritten. {cure}")
