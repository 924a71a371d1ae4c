"""Files that a later command may replace, because their recorded checksums show that nobody has changed them."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import TypeAlias

import msgspec

from graphssl.errors import InputError
from graphssl.runtime import files

RECORD = ".graphssl-checksums.json"
# Files are named by their path below the folder, with forward slashes. Each has one checksum, or two while it is
# being replaced, so that it is still known after a crash.
Checksums: TypeAlias = dict[str, list[str]]
# A recogniser says by its name and content whether a file that has no recorded checksum is graphssl's.
Recogniser: TypeAlias = Callable[[str, bytes], bool]
_MOST_BYTES = 2**28  # A larger file is no report and no file of scores, and is not read.


def recorded(folder: Path) -> Checksums:
    """Return the checksums of the outputs in `folder`. Names that lead out of it are left out."""
    path = folder / RECORD
    try:
        record = msgspec.json.decode(path.read_bytes(), type=Checksums) if path.exists() else {}
    except ValueError:
        raise InputError(f"{path} is damaged. Delete it.") from None
    return {
        name: checksums
        for name, checksums in record.items()
        if not Path(name).anchor and ".." not in Path(name).parts and Path(name).parts
    }


def require_own(folder: Path, names: Iterable[str], cure: str, recognise: Recogniser) -> None:
    """Refuse to go on if writing any of these files would replace what is not graphssl's unchanged output."""
    record = recorded(folder)
    for name in names:
        path = folder / name
        for parent in path.parents:
            if os.path.lexists(parent) and not parent.is_dir():
                raise InputError(f"Cannot write {path}: {parent} is not a folder. {cure}")
        if os.path.lexists(path) and not _is_own(folder, name, record, recognise):
            why = "has changed since graphssl wrote it" if name in record else "was not written by graphssl"
            raise InputError(f"{path} {why}, and is never overwritten. {cure}")


def write_own(folder: Path, contents: Mapping[str, bytes], cure: str, recognise: Recogniser) -> None:
    """Write all these files and record their checksums, or write none if `require_own` refuses one."""
    require_own(folder, contents, cure, recognise)
    record, new = recorded(folder), {name: [_checksum(content)] for name, content in contents.items()}
    old = {name: [_checksum((folder / name).read_bytes())] for name in contents if (folder / name).exists()}
    _write_record(folder, record | {name: new[name] + old.get(name, []) for name in contents})
    for name, content in contents.items():
        with (files.replacing if name in old else files.creating)(folder / name) as stream:
            stream.write(content)
    _write_record(folder, record | new)


def remove_own(folder: Path, names: Iterable[str], recognise: Recogniser) -> None:
    """Remove those of these files that are graphssl's unchanged output, and the folders that this empties."""
    record = recorded(folder)
    removed = [name for name in names if _is_own(folder, name, record, recognise)]
    for name in removed:
        (folder / name).unlink()
        for parent in (folder / part for part in PurePosixPath(name).parents[:-1]):
            if not parent.is_symlink() and not any(parent.iterdir()):
                parent.rmdir()
    if record.keys() & removed:
        _write_record(folder, {name: checksums for name, checksums in record.items() if name not in removed})


def _is_own(folder: Path, name: str, record: Checksums, recognise: Recogniser) -> bool:
    path = folder / name
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _MOST_BYTES:
        return False
    content = path.read_bytes()
    return _checksum(content) in record[name] if name in record else recognise(name, content)


def _write_record(folder: Path, record: Checksums) -> None:
    files.write_atomically(folder / RECORD, msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
