"""The files in a run's `state/`. The state after epoch 7 is `7.safetensors`, or in format 1 Orbax's folder `7`."""

import hashlib
import re
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

import jax
import numpy as np
import safetensors.numpy

from graphssl.errors import InputError
from graphssl.runtime import files, run_files

Arrays: TypeAlias = dict[str, np.ndarray]

FORMAT_VERSION = 2
_ORBAX_PARTS = ("default", "_CHECKPOINT_METADATA", "commit_success.txt")


class DamagedStateError(InputError):
    """A saved state cannot be read, so the run cannot go on from it."""


def saved_states(folder: Path) -> dict[int, Path]:
    """Return the path of each state in `folder` by its epoch."""
    return {int(path.name.partition(".")[0]): path for path in sorted(folder.iterdir()) if _is_state(path)}


def _is_state(path: Path) -> bool:
    if re.fullmatch(r"[1-9][0-9]*", path.name):
        return any((path / part).exists() for part in _ORBAX_PARTS)
    return bool(re.fullmatch(r"[1-9][0-9]*\.safetensors", path.name))


def write_state(folder: Path, epoch: int, arrays: Arrays) -> None:
    """Save the state after `epoch`, and then remove the earlier ones."""
    earlier = [path for path in folder.iterdir() if _is_state(path) or files.is_partial(path)]
    metadata = {"format_version": str(FORMAT_VERSION), "sha256": _checksum(arrays)}
    with files.creating(folder / f"{epoch}.safetensors") as stream:
        stream.write(safetensors.numpy.save(arrays, metadata))
    for path in earlier:
        _remove(path)


def read_state(path: Path, expected: Arrays) -> Arrays:
    """Return the saved arrays, which have the names and shapes of those that are `expected`."""
    saved = _read_orbax(path, expected) if path.is_dir() else _read_safetensors(path)
    if any(name not in saved or saved[name].shape != array.shape for name, array in expected.items()):
        raise ValueError("its shapes do not match config.yaml")
    return saved


def _read_safetensors(path: Path) -> Arrays:
    with safetensors.safe_open(path, "numpy") as opened:
        metadata = opened.metadata()
    if int(metadata["format_version"]) > FORMAT_VERSION:
        raise ValueError("a newer graphssl wrote it")
    saved = safetensors.numpy.load_file(path)
    if _checksum(saved) != metadata["sha256"]:
        raise ValueError("its checksum differs")
    return saved


def _read_orbax(path: Path, expected: Arrays) -> Arrays:
    """Read a state of format 1 from a copy, because Orbax takes brackets in a path for a pattern."""
    import orbax.checkpoint as ocp  # It is slow to import.

    own = jax.process_index()  # Orbax must not wait for other processes, which read no state.
    options = ocp.CheckpointManagerOptions(
        create=False,
        enable_async_checkpointing=False,
        multiprocessing_options=ocp.options.MultiprocessingOptions(primary_host=own, active_processes={own}),
    )
    with TemporaryDirectory() as temporary:
        shutil.copytree(path, Path(temporary, path.name))
        wanted = ocp.args.StandardRestore({**expected, "format_version": np.array(1)})
        manager = ocp.CheckpointManager(Path(temporary).resolve(), options=options)
        return manager.restore(int(path.name), args=wanted)


def _checksum(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()


def remove_states(folder: Path) -> None:
    """Remove what training wrote into a `state/`, and the folder itself unless it holds anything else."""
    if not folder.is_dir():
        return
    for path in list(folder.iterdir()):
        if _is_state(path) or files.is_partial(path) or path.name in (run_files.FINGERPRINT, run_files.VERSION):
            _remove(path)
        elif (path / run_files.STATE).is_dir() and not path.is_symlink():  # A fine-tuning has one per training.
            (path / run_files.METRICS).unlink(missing_ok=True)
            remove_states(path / run_files.STATE)
            _remove_if_empty(path)
    _remove_if_empty(folder)


def _remove(path: Path) -> None:
    if path.is_symlink() or path.is_file():
        path.unlink()
        return
    shutil.rmtree(path / _ORBAX_PARTS[0], ignore_errors=True)
    for part in _ORBAX_PARTS[1:]:
        (path / part).unlink(missing_ok=True)
    _remove_if_empty(path)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
