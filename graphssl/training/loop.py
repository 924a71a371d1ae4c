"""The training loop: it feeds the compiled epochs, logs, saves, and stops for the right reasons."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, cast

import jax
import numpy as np
from flax import nnx

from graphssl.config.groups import RunSettings
from graphssl.nn.encoder import Encoder
from graphssl.runtime.compiler import make_room_for_programs
from graphssl.runtime.devices import DeviceMesh
from graphssl.runtime.signals import deferred_interrupt
from graphssl.sampling.samplers import EpochSampler, Sampler, StreamSampler
from graphssl.training.checkpointer import TrainCheckpointer
from graphssl.training.epochs import MOST_EPOCHS_PER_CALL, PackedEpochs, TrainState, init_training
from graphssl.training.objective import Objective
from graphssl.training.stream import StreamedEpochs

Ending: TypeAlias = Literal["finished", "stopped early", "interrupted", "diverged"]
# Called after each epoch with its line of `metrics.jsonl` and the most epochs that the run may take.
OnEpoch: TypeAlias = Callable[[dict[str, float], int], None]

# A compiled call runs long enough to hide its overhead, and briefly enough for the progress bar and Ctrl-C.
_SECONDS_PER_CALL = 0.5


@dataclass(frozen=True)
class Outcome:
    """How a training run ended, and how fast it was."""

    ending: Ending
    epochs: int
    kept_epoch: int
    # Wall time, with logging and saving, of the epochs after the one that compiles.
    seconds_per_epoch: float | None
    # The share of that time in which the devices waited for a sampler that streams.
    sampler_wait: float | None = None


@dataclass(frozen=True)
class Validation:
    """Early stopping on a score, in place of the loss."""

    # It takes the `params` and `stats` of `TrainState`. It returns the score for the log, the merit by which the
    # best epoch is chosen, and the statistics to keep with these weights.
    score: Callable[[Any, Any], tuple[float, float, Any]]
    grace: int = 0  # Patience does not run down in this many first epochs.


def train(
    encoder: Encoder,
    objective: Objective,
    sampler: Sampler,
    run: RunSettings,
    checkpointer: TrainCheckpointer | None = None,
    on_epoch: OnEpoch | None = None,
    *,
    encoder_lr: float | None = None,
    validation: Validation | None = None,
    deadline: float | None = None,
) -> Outcome:
    """Train `encoder` and `objective` in place, going on from the checkpointer's state if it has one.

    With a `validation` both end as after their best epoch. Without one, early stopping does so for the encoder.
    Otherwise they end as after the last epoch whose loss and weights were finite. Once `time.monotonic()` has
    passed the `deadline`, no further epoch begins but the first.

    In a run of several processes each one calls this, and only the first has a checkpointer.
    """
    make_room_for_programs()
    program, state, constants = init_training(
        encoder, objective, run, run.epochs * sampler.steps, encoder_lr, bool(validation)
    )
    if checkpointer:
        state = checkpointer.begin(state)
    device_mesh = DeviceMesh(run.devices or 1)
    state = device_mesh.broadcast(state)
    first_epoch = epoch = int(state.epoch)
    run_epochs = (
        StreamedEpochs(program, constants, cast(StreamSampler, sampler), device_mesh, run.seed, epoch)
        if sampler.streams
        else PackedEpochs(program, constants, cast(EpochSampler, sampler), run.seed, epoch)
    )
    count, most_per_call = 1, MOST_EPOCHS_PER_CALL if sampler.repeats and not validation else 1
    compiled_at = saved_at = time.perf_counter()
    waited_before = 0.0
    ending: Ending = "finished"

    with deferred_interrupt() as interrupt, closing(run_epochs):
        while epoch < run.epochs:
            best_epoch = int(state.best_epoch)
            has_peaked = validation and 0 < run.patience <= epoch - max(best_epoch, validation.grace)
            if has_peaked or program.out_of_patience(epoch, best_epoch):
                ending = "stopped early"
                break
            if device_mesh.max_over_processes(interrupt.is_set()):
                ending = "interrupted"
                break
            if (
                deadline is not None
                and epoch > first_epoch
                and device_mesh.max_over_processes(time.monotonic() >= deadline)
            ):
                ending = "stopped early"
                break
            began = time.perf_counter()
            count = min(count, run.epochs - epoch)
            after, log = run_epochs(state, count)
            done = int(after.epoch) - epoch
            if not _is_finite((log, after.params, after.stats, after.optimizer)):
                if count == 1:
                    ending = "diverged"
                    break
                count = most_per_call = 1  # Repeat from the last good state, to find the epoch that fails.
                continue

            now = time.perf_counter()
            if epoch == first_epoch:
                compiled_at, waited_before = now, run_epochs.waited or 0.0
            rows = [
                {"epoch": epoch + 1 + row, **{name: float(log[name][row]) for name in ("loss", *log)}}
                for row in range(done)
            ]
            if validation:
                after, rows[0]["validation"] = _validated(after, validation, device_mesh)
            state, epoch = after, epoch + done
            count = int(np.clip(_SECONDS_PER_CALL * done / (now - began), 1, most_per_call))
            if checkpointer:
                checkpointer.log(rows)
                if now - saved_at >= run.save_every:
                    checkpointer.save(state)
                    saved_at = time.perf_counter()
            if on_epoch:
                for row in rows:
                    on_epoch(row, run.epochs)
        if checkpointer:
            checkpointer.save(state)

    timed = epoch - first_epoch - 1
    seconds = (time.perf_counter() - compiled_at) / timed if timed > 0 else None
    waited = (
        (run_epochs.waited - waited_before) / (seconds * timed)
        if seconds and run_epochs.waited is not None
        else None
    )
    nnx.update((encoder, objective), *(state.best if validation else state[:2]))
    if program.patience:
        nnx.update(encoder, *state.best)
    return Outcome(ending, epoch, int(state.best_epoch) if state.best else epoch, seconds, waited)


def _validated(state: TrainState, validation: Validation, device_mesh: DeviceMesh) -> tuple[TrainState, float]:
    score, merit, stats = validation.score(state.params, state.stats)
    if (loss := np.float32(device_mesh.broadcast(np.float32(-merit)))) < np.asarray(state.best_loss):
        state = state._replace(best=(state.params, stats), best_loss=jax.device_put(loss), best_epoch=state.epoch)
    return state, score


def _is_finite(tree: Any) -> bool:
    return all(np.isfinite(np.asarray(leaf)).all() for leaf in jax.tree.leaves(tree))
