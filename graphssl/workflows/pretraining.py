"""`graphssl.pretrain`."""

import logging
import os
import shlex
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from msgspec import structs

from graphssl.config.fields import to_yaml
from graphssl.config.methods import LARGE_NODES, METHODS
from graphssl.config.pretraining import PretrainSettings, given_settings, resolve
from graphssl.config.registry import loaded
from graphssl.data.dataset import Dataset
from graphssl.data.readers import digits
from graphssl.data.readers.load import OBJECTS
from graphssl.data.splits.rules import SplitRule
from graphssl.errors import DivergedError, InputError
from graphssl.features.schema import without_ids
from graphssl.inference.diagnostics import diagnose, sampled_rows
from graphssl.inference.embedding import calibrate, embed
from graphssl.nn.encoder import Encoder
from graphssl.runs.exposure import Exposure
from graphssl.runs.folder import claimed, continued, remove_scores
from graphssl.runs.format_1 import began_in_format_1
from graphssl.runs.manifest import Manifest, TrainedOn, Training, library_versions
from graphssl.runs.store import write_encoder
from graphssl.runtime import files, memmap
from graphssl.runtime.devices import DeviceMesh
from graphssl.sampling.choice import build_sampler, resolve_sampler
from graphssl.training.checkpointer import TrainCheckpointer
from graphssl.training.loop import OnEpoch, Outcome, train
from graphssl.training.needs import sampling_spec
from graphssl.training.objective import Setup
from graphssl.workflows.datasets import first_data, recorded_settings
from graphssl.workflows.encoder import PretrainedEncoder
from graphssl.workflows.holding_out import visible_part
from graphssl.workflows.inputs import fit_inputs

logger = logging.getLogger(__name__)
# These change nothing that an epoch computes, apart from how its batches are shared out.
_FREE_ON_RESUME = ("epochs", "save_every", "no_probe", "memory", "devices")


def pretrain(
    data: Any = None,
    method: str | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    resume: bool = False,
    on_epoch: OnEpoch | None = None,
    **settings: Any,
) -> PretrainedEncoder:
    """Pretrain an encoder without labels.

    Args:
        data: Anything that `graphssl.load_data` takes. Default: the config's, else the built-in digits.
        method: "graphcl" (the default), "dgi", "masked-feature", "context", "graphmae", "masked-edge",
            "cca-ssg", "bgrl", or one registered through `graphssl.extend`.
        out: A folder for the run. Without one, nothing is written.
        config: A YAML file of settings. Keywords win over it, and it wins over the method's defaults.
        resume: Go on with the run in `out`.
        on_epoch: Called after each epoch with its metrics and the most epochs that the run may take.
        **settings: Any flag of `graphssl pretrain`, such as `epochs=50` or `augment=["subgraph"]`.

    Raises:
        InputError: Bad data or settings, or `out` already holds a run.
        DivergedError: The loss stopped being finite. `out` keeps the last good state.
    """
    folder = None if out is None else Path(out).expanduser()
    dataset, resolved = prepare(data, given_settings({**settings, "method": method}, config), folder, resume)
    return run_pretraining(dataset, resolved, folder, resume, on_epoch)


def prepare(
    data: Any, given: dict[str, Any], folder: Path | None, resume: bool
) -> tuple[Dataset, PretrainSettings]:
    """Load the data and settle every setting. Nothing is written."""
    if resume:
        given = continued(folder, given, lambda path: given_settings({}, path), _FREE_ON_RESUME)
        if data is None and given.get("data", OBJECTS) == OBJECTS:
            raise InputError(f"The run in {folder} began on Python objects. Resume it from Python, with them.")
    elif folder is not None and DeviceMesh(given.get("devices")).leads:
        files.require_no_run(folder, "Choose another `out=`, or add `resume=True` to go on with it.")
    if "split" in given:
        SplitRule.parse(given["split"])
    source = given.get("data", digits.NAME) if data is None else data
    dataset = first_data(source, given, format_1=resume and began_in_format_1(folder))
    is_small_graph = not dataset.is_collection and dataset.num_nodes <= LARGE_NODES
    bare = is_small_graph and not without_ids(dataset, warn=False).columns
    resolved = resolve(given | recorded_settings(dataset, given), collection=dataset.is_collection, bare=bare)
    logger.info("%s", dataset.with_notes())
    return dataset, resolved


@jax.enable_x64(False)
def run_pretraining(
    data: Dataset, settings: PretrainSettings, folder: Path | None, resume: bool, on_epoch: OnEpoch | None
) -> PretrainedEncoder:
    device_mesh, shape = DeviceMesh(settings.run.devices), settings.architecture
    folder = folder if device_mesh.leads else None
    visible = visible_part(data, settings)
    inputs = fit_inputs(visible.data, settings, visible.train_nodes)
    fingerprint = inputs.schema.narrow(data).fingerprint()
    encoder = Encoder(inputs.schema.shape, shape, settings.run.seed)
    work = sampling_spec(inputs, encoder, settings)
    run = resolve_sampler(work, structs.replace(settings.run, devices=device_mesh.size), settings.given)
    settings, sampler = replace(settings, run=run), build_sampler(work, run)
    rng = np.random.default_rng([run.seed, 1])
    setup = Setup(encoder, inputs, settings.options, run.epochs * sampler.steps, rng, run.sampler != "full")
    objective = loaded(METHODS[settings.method].objective)(setup)
    config = to_yaml(settings.flat())
    device_mesh.require_same(
        fingerprint, settings.method, structs.replace(run, memory=None), shape, settings.options
    )

    with ExitStack() as stack:
        checkpointer, done = None, 0
        if folder is not None:
            stack.enter_context(claimed(folder, fingerprint, resume=resume))
            checkpointer = TrainCheckpointer(folder, config)
            if (done := checkpointer.saved_epoch()) > run.epochs:
                raise InputError(f"The run in {folder} has done {done} epochs. Give `epochs={done}` or more.")
        logger.info("Training a %s %dx%d with %s", shape.encoder.upper(), shape.depth, shape.width, settings.method)
        outcome = train(encoder, objective, sampler, run, checkpointer, on_epoch)
        del setup, objective, sampler, work  # Embedding needs their memory.
        memmap.return_freed_memory()
        calibrate(encoder, inputs)
        diagnostics, level = None, data.default_level
        if outcome.ending in ("finished", "stopped early"):
            diagnostics = diagnose(embed(encoder, inputs, level, rows=sampled_rows(inputs.data.count(level))))
        manifest = Manifest(
            architecture=shape,
            schema=inputs.schema,
            data=TrainedOn.of(data, fingerprint),
            training=Training(settings.method, run.seed, versions=library_versions(), **vars(outcome)),
            diagnostics=diagnostics,
            held_out=visible.held_out,
            seen=(Exposure.of(inputs.schema, data, visible.held_out),),
        )
        if outcome.epochs and folder is not None:
            write_encoder(folder, encoder, manifest)
            if outcome.epochs > done:  # Any scores there describe the encoder that was just replaced.
                remove_scores(folder)
    _announce(outcome, folder, data)
    if diagnostics and diagnostics.collapsed:
        logger.warning(
            "The embeddings have collapsed: %s. Try features that differ between nodes, fewer layers, "
            "a lower `lr=` or another `method=`.",
            diagnostics,
        )
    else:
        logger.info("Embeddings: %s", diagnostics)
    return PretrainedEncoder(encoder, manifest, config, folder)


def _announce(outcome: Outcome, folder: Path | None, data: Dataset) -> None:
    """Say how the run ended, by an exception if it did not finish."""
    if outcome.ending == "diverged":
        kept = f" {folder} keeps the state after epoch {outcome.epochs}." if folder and outcome.epochs else ""
        raise DivergedError(
            f"The loss or the weights stopped being finite in epoch {outcome.epochs + 1}.{kept} "
            "Start a new run with a lower `lr=`."
        )
    if outcome.ending == "interrupted":
        if folder is None and jax.process_index():
            raise KeyboardInterrupt
        if folder is None:
            raise KeyboardInterrupt("Nothing was saved. Give out= to make a run resumable.")
        command = f"graphssl pretrain --resume --out {shlex.quote(str(folder))}"
        how = command if data.source else f"graphssl.pretrain(data, out={str(folder)!r}, resume=True)"
        raise KeyboardInterrupt(f"Saved after epoch {outcome.epochs}. To go on: {how}")
    text = f"{outcome.ending.capitalize()} after {outcome.epochs} epochs"
    if outcome.seconds_per_epoch is not None:
        waited = "" if outcome.sampler_wait is None else f", {outcome.sampler_wait:.0%} of it waiting for batches"
        text += f" ({outcome.seconds_per_epoch:.2g} s each{waited})"
    if outcome.kept_epoch != outcome.epochs:
        text += f", keeping epoch {outcome.kept_epoch}"
    logger.info("%s%s", text, f". The encoder is in {folder}" if folder else "")
