"""Pretraining from start to end: read the data, resolve the settings, train, and save the encoder."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from msgspec import structs

from graphssl.config.methods import LARGE_NODES, METHODS
from graphssl.config.pretraining import PretrainRequest, PretrainSettings
from graphssl.config.registry import import_entry
from graphssl.data.dataset import Dataset, Level
from graphssl.data.readers import digits
from graphssl.errors import DivergedError, InputError
from graphssl.features.schema import Inputs, without_ids
from graphssl.inference.diagnostics import Diagnostics, diagnose, sampled_rows
from graphssl.inference.embedding import calibrate, embed
from graphssl.nn.encoder import Encoder
from graphssl.runs.checkpoint.exposure import Exposure
from graphssl.runs.checkpoint.manifest import Manifest, TrainedOn, Training, library_versions
from graphssl.runs.checkpoint.store import write_encoder
from graphssl.runs.folder import remove_scores
from graphssl.runs.lifecycle import Run, RunKind
from graphssl.runs.recorded_reading import with_recorded_reading
from graphssl.runtime import memmap
from graphssl.runtime.devices import DeviceMesh
from graphssl.sampling.choice import build_sampler, resolve_sampler
from graphssl.sampling.samplers import Sampler
from graphssl.training.checkpointer import TrainCheckpointer
from graphssl.training.loop import OnEpoch, Outcome, train
from graphssl.training.needs import sampling_spec
from graphssl.training.objective import Objective, Setup
from graphssl.workflows.datasets import read_training_data
from graphssl.workflows.encoder import PretrainedEncoder
from graphssl.workflows.holding_out import PretrainingData, hold_out
from graphssl.workflows.inputs import fit_inputs

logger = logging.getLogger(__name__)

# A pretraining keeps its state when it ends, so that it can go on for more epochs.
PRETRAINING = RunKind(command="pretrain", free_on_resume=("epochs", "no_probe"))


def prepare_pretraining(
    source: Any, request: PretrainRequest, folder: Path | None = None, resume: bool = False, *, verbose: bool = True
) -> tuple[Dataset, PretrainSettings]:
    """Read `source`, or else the request's data, and resolve every setting. Nothing is written."""
    run = Run(PRETRAINING, folder, resume)
    request = run.open(request, has_data=source is not None)
    if source is None:
        source = digits.NAME if request.data.data is None else request.data.data
    data = read_training_data(source, request, request.data.split, format_1=run.is_format_1)
    settings = resolve_pretraining(data, request)
    if verbose:
        logger.info("%s", data.with_notes())
        for warning in settings.warnings:
            logger.warning("%s", warning)
    return data, settings


def resolve_pretraining(data: Dataset, request: PretrainRequest) -> PretrainSettings:
    """Fill in what the user left unset with the method's defaults for this data."""
    is_small_graph = not data.is_collection and data.num_nodes <= LARGE_NODES
    featureless = is_small_graph and not without_ids(data, warn=False).columns
    request = with_recorded_reading(request, data)
    return request.resolve(collection=data.is_collection, featureless=featureless)


@jax.enable_x64(False)
def run_pretraining(
    data: Dataset,
    settings: PretrainSettings,
    folder: Path | None = None,
    resume: bool = False,
    on_epoch: OnEpoch | None = None,
    *,
    verbose: bool = True,
) -> PretrainedEncoder:
    """Train an encoder and save it in `folder`. Without `verbose`, the run does not describe itself in the log."""
    mesh, architecture = DeviceMesh(settings.run.devices), settings.architecture
    run = Run(PRETRAINING, folder, resume).on(mesh)
    visible = hold_out(data, settings, verbose=verbose)
    inputs = fit_inputs(visible.data, settings, visible.train_nodes, verbose=verbose)
    encoder = Encoder(inputs.schema.shape, architecture, settings.run.seed)
    settings, sampler, objective = _sampler_and_objective(encoder, inputs, settings, mesh, verbose)
    fingerprint, config = inputs.schema.narrow(data).fingerprint(), settings.to_yaml()
    mesh.require_same(
        fingerprint, settings.method, structs.replace(settings.run, memory=None), architecture, settings.options
    )
    epochs_before = _epochs_done(run, settings.run.epochs)

    with run.locked(data, fingerprint + _holding_out_fingerprint(visible, inputs), config):
        if verbose:
            size = f"{architecture.encoder.upper()} {architecture.depth}x{architecture.width}"
            logger.info("Training a %s with %s", size, settings.method)
        checkpointer = TrainCheckpointer(run.folder) if run.folder else None
        outcome = train(encoder, objective, sampler, settings.run, checkpointer, on_epoch)
        del objective, sampler  # Embedding needs their memory.
        memmap.return_freed_memory()
        calibrate(encoder, inputs)
        is_complete = outcome.ending in ("finished", "stopped early")
        manifest = Manifest(
            architecture=architecture,
            schema=inputs.schema,
            data=TrainedOn.of(data, fingerprint),
            training=Training(settings.method, settings.run.seed, versions=library_versions(), **vars(outcome)),
            diagnostics=_diagnose(encoder, inputs, data.default_level) if is_complete else None,
            held_out=visible.held_out,
            seen=(Exposure.of(inputs.schema, data, visible.held_out),),
        )
        if run.folder and outcome.epochs:
            write_encoder(run.folder, encoder, manifest)
            if outcome.epochs > epochs_before:  # Any scores there describe the encoder that was just replaced.
                remove_scores(run.folder)
    _raise_if_cut_short(outcome, run, data)
    if verbose:
        _log_outcome(outcome, run.folder)
    _log_diagnostics(manifest, verbose)
    return PretrainedEncoder(encoder, manifest, config, run.folder)


def _sampler_and_objective(
    encoder: Encoder, inputs: Inputs, settings: PretrainSettings, mesh: DeviceMesh, verbose: bool
) -> tuple[PretrainSettings, Sampler, Objective]:
    """Choose the sampler, and build it and the objective. The returned settings hold that choice."""
    spec = sampling_spec(inputs, encoder, settings)
    training = resolve_sampler(
        spec, structs.replace(settings.run, devices=mesh.size), settings.explicit, verbose=verbose
    )
    sampler, rng = build_sampler(spec, training), np.random.default_rng([training.seed, 1])
    steps, is_sampled = training.epochs * sampler.steps, training.sampler != "full"
    setup = Setup(encoder, inputs, settings.options, steps, rng, is_sampled)
    return replace(settings, run=training), sampler, import_entry(METHODS[settings.method].objective)(setup)


def _holding_out_fingerprint(visible: PretrainingData, inputs: Inputs) -> str:
    """Return a digest of what is left after holding out, or "" if nothing is held out or format 1 saved none.

    Changed labels or times can move a split, and a resumed run would then hold out what its first epochs saw.
    """
    if visible.held_out is None or visible.data.format_1:
        return ""
    return inputs.schema.narrow(visible.data).fingerprint()


def _epochs_done(run: Run, most: int) -> int:
    """Return the epochs that a resumed run has behind it, which may not be more than it is asked for."""
    done = TrainCheckpointer(run.folder).saved_epoch() if run.folder and run.resume else 0
    if done > most:
        raise InputError(f"The run in {run.folder} has done {done} epochs. Give `epochs={done}` or more.")
    return done


def _diagnose(encoder: Encoder, inputs: Inputs, level: Level) -> Diagnostics:
    return diagnose(embed(encoder, inputs, level, rows=sampled_rows(inputs.data.count(level))))


def _raise_if_cut_short(outcome: Outcome, run: Run, data: Dataset) -> None:
    if outcome.ending == "diverged":
        is_kept = run.folder and outcome.epochs
        kept = f" {run.folder} keeps the state after epoch {outcome.epochs}." if is_kept else ""
        raise DivergedError(
            f"The loss or the weights stopped being finite in epoch {outcome.epochs + 1}.{kept} "
            "Start a new run with a lower `lr=`."
        )
    if outcome.ending != "interrupted":
        return
    if run.folder:
        raise run.interruption(data, f"Saved after epoch {outcome.epochs}.")
    if jax.process_index():  # The first process says what was saved.
        raise KeyboardInterrupt
    raise KeyboardInterrupt("Nothing was saved. Give `out=` to make a run resumable.")


def _log_outcome(outcome: Outcome, folder: Path | None) -> None:
    text = f"{outcome.ending.capitalize()} after {outcome.epochs} epochs"
    if outcome.seconds_per_epoch is not None:
        waited = "" if outcome.sampler_wait is None else f", {outcome.sampler_wait:.0%} of it waiting for batches"
        text += f" ({outcome.seconds_per_epoch:.2g} s each{waited})"
    if outcome.kept_epoch != outcome.epochs:
        text += f", keeping epoch {outcome.kept_epoch}"
    logger.info("%s%s", text, f". The encoder is in {folder}" if folder else "")


def _log_diagnostics(manifest: Manifest, verbose: bool) -> None:
    """Describe the embeddings. Collapsed ones get a warning even without `verbose`."""
    if manifest.diagnostics and manifest.diagnostics.collapsed:
        logger.warning(
            "The embeddings of %s have collapsed: %s. Try features that differ between nodes, fewer layers, "
            "a lower `lr=` or another `method=`.",
            manifest.training.method,
            manifest.diagnostics,
        )
    elif verbose:
        logger.info("Embeddings: %s", manifest.diagnostics)
