"""The training loop: it feeds the compiled epochs, logs, saves, and stops for the right reasons."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import jax
import numpy as np
from flax import nnx

from graphssl.nn.encoder import Encoder
from graphssl.sampling.samplers import Sampler
from graphssl.settings.groups import RunSettings
from graphssl.training.epochs import MOST_EPOCHS_PER_CALL, kept_weights, run_epochs, start
from graphssl.training.interrupt import deferred_interrupt
from graphssl.training.objective import Objective

if TYPE_CHECKING:
    from graphssl.training.journal import Journal

Ending: TypeAlias = Literal["finished", "stopped early", "interrupted", "diverged"]
# Called after each epoch with its line of `metrics.jsonl` and the most epochs that the run may take.
OnEpoch: TypeAlias = Callable[[dict[str, float], int], None]

# Long enough to hide the cost of a call, and short enough for the progress bar and Ctrl-C.
_SECONDS_PER_CALL = 0.5


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    epochs: int
    kept_epoch: int
    # Wall time, with logging and saving, of the epochs after the one that compiles.
    seconds_per_epoch: float | None


def train(
    encoder: Encoder,
    objective: Objective,
    sampler: Sampler,
    run: RunSettings,
    journal: "Journal | None" = None,
    on_epoch: OnEpoch | None = None,
) -> Outcome:
    """Train `encoder` in place, going on from the journal's state if it has one.

    The encoder ends with the weights after its best epoch if there is early stopping, else after the last
    epoch whose loss and weights were finite.
    """
    program, state = start(encoder, objective, run, run.epochs * sampler.steps)
    if journal:
        state = journal.begin(state)
    first_epoch = epoch = int(state.epoch)
    batches = sampler.epoch(epoch)
    count, most_per_call = 1, MOST_EPOCHS_PER_CALL if sampler.repeats else 1
    compiled_at = saved_at = time.perf_counter()
    ending: Ending = "finished"

    with deferred_interrupt() as interrupt:
        while epoch < run.epochs:
            if program.out_of_patience(epoch, int(state.best_epoch)):
                ending = "stopped early"
                break
            if interrupt.is_set():
                ending = "interrupted"
                break
            began = time.perf_counter()
            count = min(count, run.epochs - epoch)
            after, log = run_epochs(program, state, sampler.table, batches, run.seed, count)
            batches = sampler.epoch(epoch + count)  # While the device works.
            done, log = int(after.epoch) - epoch, jax.device_get(log)
            if not _is_finite((log, after.params, after.stats, after.optimizer)):
                if count == 1:
                    ending = "diverged"
                    break
                count = most_per_call = 1  # Again from the last good state, to find the epoch that fails.
                continue

            now = time.perf_counter()
            if epoch == first_epoch:
                compiled_at = now
            rows = [
                {"epoch": epoch + 1 + row, **{name: float(log[name][row]) for name in ("loss", *log)}}
                for row in range(done)
            ]
            state, epoch = after, epoch + done
            count = int(np.clip(_SECONDS_PER_CALL * done / (now - began), 1, most_per_call))
            if journal:
                journal.log(rows)
                if now - saved_at >= run.save_every:
                    journal.save(state)
                    saved_at = time.perf_counter()
            if on_epoch:
                for row in rows:
                    on_epoch(row, run.epochs)
        if journal:
            journal.save(state)

    timed = epoch - first_epoch - 1
    seconds = (time.perf_counter() - compiled_at) / timed if timed > 0 else None
    nnx.update(encoder, *kept_weights(state))
    return Outcome(ending, epoch, int(state.best_epoch) if run.patience else epoch, seconds)


def _is_finite(tree: Any) -> bool:
    return all(np.isfinite(np.asarray(leaf)).all() for leaf in jax.tree.leaves(tree))
