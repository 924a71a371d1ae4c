"""Fine-tuning from start to end: read the data, plan the evaluation, fit and score, and save the model."""

import dataclasses
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from msgspec.structs import replace

from graphssl.config.fields import with_fields_of
from graphssl.config.finetuning import FinetuneRequest
from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset
from graphssl.data.readers import digits
from graphssl.errors import InputError
from graphssl.evaluation.evaluator import OnProgress
from graphssl.evaluation.plan import EvaluationPlan
from graphssl.evaluation.results import Results
from graphssl.runs.lifecycle import Run, RunKind
from graphssl.runs.recorded_reading import with_recorded_reading
from graphssl.runtime import run_files
from graphssl.runtime.devices import DeviceMesh
from graphssl.sampling.choice import resolve_sampler
from graphssl.training.loop import OnEpoch
from graphssl.workflows.datasets import read_for_encoder, read_training_data, with_split
from graphssl.workflows.encoder import PretrainedEncoder, load
from graphssl.workflows.finetuning_folder import run_fingerprint, write_results
from graphssl.workflows.holding_out import labelled_level
from graphssl.workflows.leak_guard import held_out_split
from graphssl.workflows.scoring import evaluate, plan_evaluation

logger = logging.getLogger(__name__)

FINETUNING = RunKind(
    command="finetune",
    arguments="encoder, data",
    free_on_resume=("checkpoint", "no_refit"),
    final_file=run_files.RESULTS,
)


@jax.enable_x64(False)
def run_finetuning(
    checkpoint: PretrainedEncoder | str | os.PathLike[str] | None,
    source: Any,
    request: FinetuneRequest,
    folder: Path | None = None,
    resume: bool = False,
    on_score: Callable[[int, int], None] | None = None,
    on_epoch: OnEpoch | None = None,
    on_progress: OnProgress | None = None,
) -> Results:
    """Make a model, score it beside its baselines, and save both in `folder`.

    If `checkpoint` or `source` is `None`, the request's is used. Without data there either, the encoder's own is.
    """
    run = Run(FINETUNING, folder, resume)
    request = run.open(request, has_data=source is not None)
    encoder = _open_encoder(checkpoint or request.main.checkpoint, request.main.mode)
    data = _read(encoder, request.main.data if source is None else source, request, run.is_format_1)
    if not isinstance(source, Dataset):
        logger.info("%s", data.with_notes())
    plan = prepare_finetuning(encoder, data, request)

    settings, mesh = plan.settings, DeviceMesh(request.tuning.devices)
    run, config = run.on(mesh), settings.to_yaml()
    pretrained = encoder.network if encoder and settings.main.mode != "scratch" else None
    fingerprint = run_fingerprint(plan, pretrained) if run.folder or mesh.processes > 1 else ""
    with run.locked(data, fingerprint, config):
        if settings.trains:
            shared = replace(settings.main, checkpoint=None, data=None), replace(settings.tuning, memory=None)
            mesh.require_same(fingerprint, *shared, settings.links, settings.architecture)
        state = run.folder and run.folder / run_files.STATE
        results = evaluate(
            encoder, plan, config, state=state, on_score=on_score, on_epoch=on_epoch, on_progress=on_progress
        )
        if run.folder:
            write_results(run.folder, results)
        run.finish()
    return results


def _open_encoder(
    checkpoint: PretrainedEncoder | str | os.PathLike[str] | None, mode: str
) -> PretrainedEncoder | None:
    if checkpoint is None and mode != "scratch":
        raise InputError(
            "There is no encoder to score. Give `checkpoint=` a pretraining run's folder, or use `mode='scratch'`."
        )
    return checkpoint if checkpoint is None or isinstance(checkpoint, PretrainedEncoder) else load(checkpoint)


def _read(encoder: PretrainedEncoder | None, source: Any, request: FinetuneRequest, format_1: bool) -> Dataset:
    split = request.main.split
    if encoder is None:
        return read_training_data(digits.NAME if source is None else source, request, split, format_1=format_1)
    if format_1:
        return read_for_encoder(encoder.manifest, source, with_split(request, split), format_1=True)
    return encoder.dataset(source, with_split(request, split), to_train=True)


def prepare_finetuning(
    encoder: PretrainedEncoder | None, data: Dataset, request: FinetuneRequest, *, verbose: bool = True
) -> EvaluationPlan:
    """Resolve every setting and split, and refuse what cannot work. Nothing is trained or written."""
    held_out = held_out_split(encoder, data) if encoder else None
    task = request.main.task or (held_out.task if held_out else _default_task(data))
    checkpoint = str(encoder.folder.resolve()) if encoder and encoder.folder else None
    request = with_recorded_reading(request, data).updated(task=task, checkpoint=checkpoint)
    settings = request.resolve(
        encoder.manifest.architecture if encoder else None,
        collection=data.is_collection,
        features=sum(column.shape[1] for column in data.columns.values() if not isinstance(column, Categories)),
    )
    if verbose:
        for warning in settings.warnings:
            logger.warning("%s", warning)
    plan = plan_evaluation(encoder, data, settings, held_out, verbose=verbose)
    return _with_sampler(plan, request.explicit, verbose) if settings.trains else plan


def _default_task(data: Dataset) -> str:
    return "link" if data.links and not data.targets else labelled_level(data)


def _with_sampler(plan: EvaluationPlan, explicit: frozenset[str], verbose: bool) -> EvaluationPlan:
    """Choose the sampler that suits the encoder on the first split. Every row, seed and fold then takes it."""
    settings = plan.settings
    tuning = replace(settings.tuning, devices=DeviceMesh(settings.tuning.devices).size)
    training = resolve_sampler(plan.sampling_spec(), tuning.run(settings.main.seed), explicit, verbose=verbose)
    return dataclasses.replace(
        plan, settings=dataclasses.replace(settings, tuning=with_fields_of(tuning, training))
    )
