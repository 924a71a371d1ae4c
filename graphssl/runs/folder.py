"""Claiming a folder for a new run, and checking that a resumed run is still the same run."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from graphssl.errors import InputError, keyword
from graphssl.runtime import files, outputs
from graphssl.study.results import STUDY
from graphssl.training.state_files import FORMAT_VERSION

# The fingerprint shows whether these hold the same.
_FILES = ("data", "nodes", "features", "graph_labels")
# The JSON files that a resumed run replaces, each with keys that graphssl always gives it.
_OWN_KEYS = {
    files.ENCODER_JSON: {"format_version", "tensors_sha256"},
    files.HEAD_JSON: {"format_version", "tensors_sha256"},
    files.METRICS: {"epoch", "loss"},
    files.RESULTS: {"task", "metric", "rows"},
    STUDY: {"task", "metric", "rows"},
}
_CURE = "Move it out of the run's folder."


def continued(
    folder: Path | None, given: Mapping[str, Any], read: Callable[[Path], dict[str, Any]], free: Sequence[str]
) -> dict[str, Any]:
    """The settings of the run in `folder`, with changes to the `free` ones, which leave it the same run."""
    if folder is None:
        raise InputError("`resume=True` needs the run's folder. Give it with `out=`.")
    if not (folder / files.CONFIG).is_file() or not (folder / files.STATE / files.FINGERPRINT).is_file():
        raise InputError(
            f"{folder} holds no run to resume: that needs its {files.CONFIG} and {files.STATE}/. "
            "Check the path, or leave out `resume=True` to start a run."
        )
    outputs.require_own(folder, _OWN_KEYS, _CURE, _is_run_file)
    saved = read(folder / files.CONFIG)
    given = {name: value for name, value in given.items() if not _came_to(name, value, saved.get(name))}
    for name, value in given.items():
        if name not in (*free, *_FILES) and value != saved.get(name):
            raise InputError(
                f"The run in {folder} has {keyword(name)} {saved.get(name)}, and cannot go on with {value}. "
                "Leave that out, or start a new run."
            )
    return {**saved, **given}


def write_scores(folder: Path, name: str, content: bytes) -> None:
    """Write a file of a pretraining's or a study's scores, in place of its own earlier one only."""
    outputs.write_own(folder, {name: content}, _CURE, _is_run_file)


def remove_scores(folder: Path) -> None:
    """Remove the files of scores that graphssl wrote into a pretraining's folder, unless they were changed."""
    outputs.remove_own(folder, [files.RESULTS, files.TEST_OUTPUTS, files.VALIDATION_OUTPUTS], _is_run_file)


def _is_run_file(name: str, content: bytes) -> bool:
    """Return whether graphssl wrote this file of a run, judging by its keys."""
    if name not in _OWN_KEYS:
        return False
    try:
        # What follows the last line break of the metrics was cut off by a crash.
        values = map(json.loads, content.split(b"\n")[:-1] if name == files.METRICS else [content])
        return all(isinstance(value, dict) and _OWN_KEYS[name] <= value.keys() for value in values)
    except ValueError:
        return name == files.ENCODER_JSON  # Resuming is the cure for a damaged encoder.


def _came_to(name: str, asked: Any, saved: Any) -> bool:
    """Whether a setting that is worked out before it is saved was worked out to this."""
    if name == "fan_out":
        return len(asked) == 1 and set(saved or ()) == set(asked)
    return (name, asked) == ("sampler", "auto")


@contextmanager
def claimed(folder: Path, fingerprint: str, *, resume: bool) -> Iterator[None]:
    """Hold `folder` against other processes while a run on data with this fingerprint writes to it."""
    folder.mkdir(parents=True, exist_ok=True)
    lock_path = folder / ".lock"
    if lock_path.is_symlink() or (lock_path.exists() and lock_path.stat().st_size):  # Locking empties the file.
        raise InputError(f"{lock_path} is not graphssl's, and is never overwritten. Choose another `out=`.")
    try:
        lock = filelock.FileLock(lock_path).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another process is training in {folder}. Wait for it, or choose another `out=`."
        ) from None
    with lock:
        record = folder / files.STATE / files.FINGERPRINT
        if not resume:
            files.require_no_run(folder)
            files.write_atomically(folder / files.STATE / files.VERSION, str(FORMAT_VERSION).encode())
            files.write_atomically(record, fingerprint.encode())
        elif record.read_bytes() != fingerprint.encode():
            raise InputError(f"The run in {folder} began on other data or weights. Give those, or start a new run.")
        yield
