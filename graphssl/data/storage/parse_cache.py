"""Large data sets are parsed once, and from then on mapped from the cache folder.

A source has a folder there, with an entry for each way of reading it. An entry's name holds a hash of the
source's files and the readers' code, and one of the settings. It appears by one rename and is never changed, so
only writing takes the lock.
"""

import hashlib
import json
import logging
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import graphssl
from graphssl.data.dataset import Dataset
from graphssl.data.storage.stored import read_stored, write_stored
from graphssl.runtime import memmap

logger = logging.getLogger(__name__)

# A source whose files are smaller in total is parsed in a few seconds, and is not cached.
LEAST_BYTES = 2**24
# Each source keeps this many entries, the most recently used.
MOST_ENTRIES = 3
_LIBRARIES = ("charset-normalizer", "networkx", "numpy", "pandas", "pyarrow", "python-calamine", "rdkit", "scipy")
# The `data` part of the package, and the parts that it may import.
_READING_PARTS = ("data", "config", "runtime")
_SOURCE, _LOCK, _PARTIAL = "source.json", "lock", "partial"
# These match the names that `_digest` gives to a source's folder and to the entries in it.
_OWN_FOLDER, _OWN_ENTRY = re.compile(r"[0-9a-f]{24}"), re.compile(rf"[0-9a-f]{{24}}-[0-9a-f]{{24}}|{_PARTIAL}")
_OFF = "GRAPHSSL_NO_DATA_CACHE"

Stamps = list[tuple[str, int, int, int]]


def cached_parse(
    source: Path, files: Callable[[], Sequence[Path]], settings: Any, parse: Callable[[], Dataset]
) -> Dataset:
    """Return the result of `parse`, from the cache if the `files` and the `repr` of `settings` are the same."""
    if not _is_large(stamps := _stamps(files)):
        return parse()
    try:
        if os.environ.get(_OFF):
            return parse()
        entry = _entry(source, stamps, settings)
        return _opened(entry) or _parsed_into(entry, source, parse, is_current=lambda: _stamps(files) == stamps)
    finally:
        memmap.return_freed_memory()


def cached_only(source: Path, files: Callable[[], Sequence[Path]], settings: Any) -> Dataset | None:
    """Return what `cached_parse` has stored for these files and settings, or `None`."""
    stamps = [] if os.environ.get(_OFF) else _stamps(files)
    return _opened(_entry(source, stamps, settings)) if _is_large(stamps) else None


def _is_large(stamps: Stamps) -> bool:
    return sum(size for _, size, *_ in stamps) >= LEAST_BYTES


def _entry(source: Path, stamps: Stamps, settings: Any) -> Path:
    return _home() / _digest(str(source)) / f"{_digest([_readers(), stamps])}-{_digest(repr(settings))}"


def _home() -> Path:
    return memmap.cache_home() / "datasets"


def _parsed_into(
    entry: Path, source: Path, parse: Callable[[], Dataset], is_current: Callable[[], bool]
) -> Dataset:
    with ExitStack() as stack:
        try:
            stack.enter_context(_locked(entry.parent, source))
        except (OSError, NotImplementedError) as error:  # Some file systems have no locks.
            _warn_not_kept(source, error)
            return parse()
        if (data := _opened(entry)) is not None:
            return data
        with suppress(OSError):
            _make_room(entry)
        data = parse()
        if not is_current():
            return data
        partial = entry.with_name(_PARTIAL)
        try:
            partial.mkdir()
            (entry.parent / _SOURCE).write_text(json.dumps(str(source)))
            write_stored(partial, data)
            partial.rename(entry)
            data = read_stored(entry)
            logger.info("The parsed data is kept for the next run in %s", entry.parent)
        except (OSError, ValueError) as error:
            _warn_not_kept(source, error)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        return data


def _warn_not_kept(source: Path, error: Exception) -> None:
    logger.warning(
        "%s stays in memory and will be parsed again, since it cannot be kept in %s (%s). Free some space, or set "
        "GRAPHSSL_CACHE to another folder.",
        source.name,
        memmap.cache_home(),
        getattr(error, "strerror", None) or error,
    )


def _opened(entry: Path) -> Dataset | None:
    """Return the data set of an entry, or `None` if the entry is absent or damaged."""
    try:
        data = read_stored(entry)
    except (OSError, ValueError, KeyError, TypeError):
        return None
    # A note may point to a list of rejected rows, which only a parse writes.
    if any(note.path and not Path(note.path).exists() for note in data.warnings):
        return None
    with suppress(OSError):
        os.utime(entry)
    return data


@contextmanager
def _locked(folder: Path, source: Path) -> Iterator[None]:
    """Hold the lock of a source's folder. The system frees it if the process is killed."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logger.info("Waiting for another run that is parsing %s", source)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _folders(parent: Path, names: re.Pattern[str]) -> list[Path]:
    """Return the cache's own folders. GRAPHSSL_CACHE may be a folder that also holds a user's files."""
    return [path for path in parent.glob("*/") if names.fullmatch(path.name) and not path.is_symlink()]


def _make_room(entry: Path) -> None:
    """Remove what is stale, damaged, long unused or half written. A run that has mapped it keeps its arrays."""
    from filelock import FileLock

    state = entry.name.partition("-")[0]
    entries = sorted(_folders(entry.parent, _OWN_ENTRY), key=lambda path: -path.stat().st_mtime_ns)
    kept = [path for path in entries if path.name.startswith(state) and path != entry][: MOST_ENTRIES - 1]
    for path in set(entries) - set(kept):
        shutil.rmtree(path, ignore_errors=True)
    for folder in set(_folders(_home(), _OWN_FOLDER)) - {entry.parent}:
        with suppress(OSError, ValueError), FileLock(folder / _LOCK, blocking=False):
            shutil.rmtree(folder / _PARTIAL, ignore_errors=True)
            if not Path(json.loads((folder / _SOURCE).read_text())).exists():
                for path in _folders(folder, _OWN_ENTRY):
                    shutil.rmtree(path)


def _stamps(files: Callable[[], Sequence[Path]]) -> Stamps:
    """Return each file's path, size and times, or nothing if one is unreachable, which its reader will report.

    The time of the last status change reveals an edit that kept the size and the modification time.
    """
    home = _home().resolve()

    def is_own(path: Path) -> bool:
        return home in path.parents and bool(_OWN_FOLDER.fullmatch(path.relative_to(home).parts[0]))

    try:
        found = [(str(path), path.stat()) for path in files() if path.is_file() and not is_own(path)]
    except OSError:
        return []
    return [(name, status.st_size, status.st_mtime_ns, status.st_ctime_ns) for name, status in found]


def hashed_sources() -> list[Path]:
    """Return the source files whose change makes every entry stale: all those that reading can import."""
    package = Path(graphssl.__file__).parent
    parts = [path for part in _READING_PARTS for path in sorted((package / part).rglob("*.py"))]
    return [*parts, package / "errors.py"]


@cache
def _readers() -> str:
    versions = [each.version for name in _LIBRARIES for each in metadata.distributions(name=name)]
    return _digest([versions, [path.read_text("utf-8") for path in hashed_sources()]])


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
