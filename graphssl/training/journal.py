"""What a run keeps on disk while it trains: `config.yaml`, `metrics.jsonl` and the state for resuming."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from graphssl import files
from graphssl.errors import InputError
from graphssl.training.epochs import TrainState

# Stored with each state. Leaves are saved by their path in `TrainState`, so a change there needs a migration.
STATE_VERSION = 1


class Journal:
    """Only the newest state is kept. Orbax removes the one before once the new one is whole."""

    def __init__(self, folder: Path, config: bytes | None = None) -> None:
        self._config_path, self._config = folder / files.CONFIG, config
        self._metrics, self._folder = folder / files.METRICS, folder / files.STATE
        self._folder.mkdir(parents=True, exist_ok=True)
        own = jax.process_index()  # Orbax must not wait for other processes, which keep no journal.
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1,
            create=False,
            enable_async_checkpointing=False,
            cleanup_tmp_directories=True,
            multiprocessing_options=ocp.options.MultiprocessingOptions(primary_host=own, active_processes={own}),
        )
        self._manager = ocp.CheckpointManager(self._folder.resolve(), options=options)

    def saved_epoch(self) -> int:
        return self._manager.latest_step() or 0

    def begin(self, fresh: TrainState) -> TrainState:
        """The newest saved state, or `fresh` if there is none. Metrics of later epochs are taken back.

        Nothing is written unless the state could be read.
        """
        state = self._read(fresh) if self.saved_epoch() else fresh
        if self._config is not None:
            files.write_atomically(self._config_path, self._config)
        if self._metrics.exists():
            lines = self._metrics.read_bytes().splitlines(keepends=True)
            files.write_atomically(self._metrics, b"".join(lines[: int(state.epoch)]))
        return state

    def _read(self, fresh: TrainState) -> TrainState:
        expected = _by_name(fresh)
        try:
            saved = self._manager.restore(self.saved_epoch(), args=ocp.args.StandardRestore(expected))
            if saved["format_version"] != STATE_VERSION:
                raise ValueError("a newer graphssl wrote it")
            if any(saved[name].shape != leaf.shape for name, leaf in expected.items()):
                raise ValueError("its shapes do not match config.yaml")
        except Exception as error:  # Orbax passes on whatever its storage raises.
            damaged = self._folder / str(self.saved_epoch())
            raise InputError(
                f"Cannot resume from {damaged} ({str(error).splitlines()[0][:200]}). "
                "Restore that folder, or delete it to train again from the first epoch."
            ) from error
        leaves = [saved[name] for name in expected if name != "format_version"]
        return jax.device_put(jax.tree.unflatten(jax.tree.structure(fresh), leaves))

    def log(self, rows: list[dict[str, float]]) -> None:
        with self._metrics.open("a", encoding="utf-8") as stream:
            stream.writelines(json.dumps(row) + "\n" for row in rows)

    def save(self, state: TrainState) -> None:
        if int(state.epoch) <= (before := self.saved_epoch()):
            return
        try:
            self._manager.save(int(state.epoch), args=ocp.args.StandardSave(_by_name(state)), force=True)
        except (OSError, ValueError) as error:  # Its storage reports a full disk as a ValueError.
            for partial in self._folder.glob("*.orbax-checkpoint-tmp*"):
                shutil.rmtree(partial, ignore_errors=True)
            cause = re.search(r"No space left on device|Disk quota exceeded|File too large|$", str(error))
            kept = f"The state after epoch {before} is whole. " if before else ""
            raise InputError(
                f"Cannot save the state in {self._folder}: {(cause and cause[0]) or str(error)[:200]}. {kept}"
                "Free some space, and go on with --resume."
            ) from error


def _by_name(state: TrainState) -> dict[str, Any]:
    """NumPy arrays, so that a state saved on one kind of device opens on another."""
    named = {
        jax.tree_util.keystr(path, simple=True, separator="-"): np.asarray(leaf)
        for path, leaf in jax.tree.leaves_with_path(state)
    }
    return {**named, "format_version": np.array(STATE_VERSION)}
