"""What a run keeps on disk while it trains: `metrics.jsonl` and the state for resuming."""

import json
from pathlib import Path

import jax
import numpy as np

from graphssl.errors import InputError
from graphssl.runtime import files, run_files
from graphssl.training import state_files
from graphssl.training.epochs import TrainState

# The key under which each field of `TrainState` is saved. Saved runs hold these keys, so a field may be renamed
# and its key may not. An array's name is the key and then its path in the field, joined by dashes.
STATE_KEYS = {
    "params": "params",
    "stats": "stats",
    "optimizer": "optimizer",
    "epoch": "epoch",
    "best": "best",
    "best_loss": "best_loss",
    "best_epoch": "best_epoch",
}


class TrainCheckpointer:
    """Logs the metrics and saves the state. The state before is removed once the new one is whole."""

    def __init__(self, folder: Path) -> None:
        self._metrics, self._folder = folder / run_files.METRICS, folder / run_files.STATE
        self._folder.mkdir(parents=True, exist_ok=True)

    def saved_epoch(self) -> int:
        return max(state_files.saved_states(self._folder), default=0)

    def begin(self, fresh: TrainState) -> TrainState:
        """Return the newest saved state, or `fresh` if there is none. Metrics of later epochs are taken back.

        Nothing is written unless the state could be read.
        """
        state = self._read(fresh) if self.saved_epoch() else fresh
        if self._metrics.exists():
            lines = self._metrics.read_bytes().splitlines(keepends=True)
            files.write_atomically(self._metrics, b"".join(lines[: int(state.epoch)]))
        return state

    def _read(self, fresh: TrainState) -> TrainState:
        path, expected = state_files.saved_states(self._folder)[self.saved_epoch()], _by_name(fresh)
        try:
            saved = state_files.read_state(path, expected)
        except Exception as error:  # Orbax and safetensors pass on whatever their storage raises.
            cause = str(error).partition("\n")[0][:200]
            raise state_files.DamagedStateError(
                f"Cannot resume from {path} ({cause}). Restore it, or delete it to train from the first epoch."
            ) from error
        return jax.device_put(jax.tree.unflatten(jax.tree.structure(fresh), [saved[name] for name in expected]))

    def log(self, rows: list[dict[str, float]]) -> None:
        with self._metrics.open("a", encoding="utf-8") as stream:
            stream.writelines(json.dumps(row) + "\n" for row in rows)

    def save(self, state: TrainState) -> None:
        if (epoch := int(state.epoch)) <= (before := self.saved_epoch()):
            return
        try:
            state_files.write_state(self._folder, epoch, _by_name(state))
        except OSError as error:
            kept = f"The state after epoch {before} is whole. " if before else ""
            raise InputError(
                f"Cannot save the state in {self._folder}: {error.strerror}. {kept}"
                "Free some space, and go on with `resume=True`."
            ) from error


def _by_name(state: TrainState) -> dict[str, np.ndarray]:
    """Return the leaves in order as NumPy arrays, so that a state saved on one kind of device opens on another."""
    named = {}
    for field, part in state._asdict().items():
        for path, leaf in jax.tree.leaves_with_path(part):
            steps = [jax.tree_util.keystr((step,), simple=True) for step in path]
            named["-".join([STATE_KEYS[field], *steps])] = np.asarray(leaf, order="C")
    return named
