"""`graphssl.finetune`."""

import dataclasses
import logging
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jax
from msgspec.structs import asdict, replace

from graphssl.config.fields import fields_of, read_settings, to_yaml
from graphssl.config.finetuning import GROUPS, Finetuning, resolve
from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset
from graphssl.data.readers import digits
from graphssl.data.splits.rules import SplitRule
from graphssl.errors import InputError
from graphssl.evaluation.comparison import Comparison, Kept, compare
from graphssl.evaluation.fitting import Trainer
from graphssl.evaluation.leaks import has_seen, held_out_split, require_no_leak
from graphssl.evaluation.refitting import refit_on_everything
from graphssl.evaluation.results import Results
from graphssl.evaluation.rows import Evaluator, OnProgress
from graphssl.evaluation.saved_outputs import scored_outputs
from graphssl.evaluation.trials import Plan, make_plan
from graphssl.nn.encoder import Encoder
from graphssl.runs.format_1 import began_in_format_1
from graphssl.runtime import files
from graphssl.runtime.devices import DeviceMesh
from graphssl.sampling.choice import resolve_sampler
from graphssl.training.loop import OnEpoch
from graphssl.workflows.datasets import first_data, read_for, recorded_settings
from graphssl.workflows.encoder import PretrainedEncoder, load
from graphssl.workflows.holding_out import labelled_level
from graphssl.workflows.inputs import checkpoint_encoding, scratch_encoding
from graphssl.workflows.keeping import kept_model
from graphssl.workflows.model import Model
from graphssl.workflows.tuning_folder import finish, resumable, resumed_settings, run_fingerprint

logger = logging.getLogger(__name__)


def finetune(
    encoder: PretrainedEncoder | str | os.PathLike[str] | None = None,
    data: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    resume: bool = False,
    on_score: Callable[[int, int], None] | None = None,
    on_epoch: OnEpoch | None = None,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> Results:
    """Make a model for a node, link or graph task, and score it beside its baselines.

    Unless the split is the data's own, the model that is kept is then fitted again on all labels or links.

    Args:
        encoder: An encoder, or the folder of a run. Default: the config's `checkpoint`. `mode="scratch"` needs
            none, and there the name of a layer, such as "gcn", stands for `--encoder`.
        data: Anything that `graphssl.load_data` takes. Default: the data that the encoder records.
        out: A folder for the model, its results and its config. Without one, nothing is written.
        config: A YAML file of settings. Keywords win over it.
        resume: Go on with the unfinished run in `out`.
        on_score: Called with the number of scores done and their total.
        on_epoch: Called after each epoch of each training, with its metrics and the most epochs that it may take.
        on_progress: Called with how much of a step is done, its total, and its name: a row, "intervals" or
            "refitting".
        **settings: Any flag of `graphssl finetune`, such as `task="link"`, `mode="full"` or `seeds=5`.

    Raises:
        InputError: Bad data or settings, no labels for the task, a leak, or `out` already holds a run.
        DivergedError: The loss stopped being finite.
    """
    if not isinstance(encoder, PretrainedEncoder | str | os.PathLike | None):
        raise InputError(f"finetune takes an encoder first, not a {type(encoder).__name__}. Give data as data=.")
    if settings.get("mode") == "scratch" and isinstance(encoder, str) and not Path(encoder).is_dir():
        encoder, settings = None, {**settings, "encoder": encoder}
    given = read_settings(settings, config, fields_of(GROUPS))
    folder = None if out is None else Path(out).expanduser()
    return run_finetuning(encoder, data, given, folder, resume, on_score, on_epoch, on_progress)


@jax.enable_x64(False)
def run_finetuning(
    source: PretrainedEncoder | str | os.PathLike[str] | None,
    data: Any,
    given: Mapping[str, Any],
    folder: Path | None,
    resume: bool,
    on_score: Callable[[int, int], None] | None = None,
    on_epoch: OnEpoch | None = None,
    on_progress: OnProgress | None = None,
) -> Results:
    given = resumed_settings(folder, given) if resume else given
    device_mesh = DeviceMesh(given.get("devices"))
    folder = folder if device_mesh.leads else None
    if folder is not None and not resume:
        files.require_no_run(folder, "Choose another `out=`, or add `resume=True` if it is unfinished.")
    if "split" in given:
        SplitRule.parse(given["split"])
    encoder = _encoder(source or given.get("checkpoint"), given.get("mode"))
    data = given.get("data") if data is None else data
    dataset = _dataset(encoder, data, given, resume and began_in_format_1(folder))
    if not isinstance(data, Dataset):
        logger.info("%s", dataset.with_notes())
    dataset, settings, plan = prepare(encoder, dataset, given)

    main, config = settings.main, to_yaml(settings.flat())
    pretrained = encoder.network if encoder and main.mode != "scratch" else None
    trainer = Trainer(settings.tuning, main.class_weights == "balanced", on_epoch)
    state = folder and folder / files.STATE
    evaluator = Evaluator(settings, pretrained, trainer, has_fingerprints(dataset, main.task), state, on_progress)
    # What such an encoder gains over an untrained one may come from labels, and not from pretraining.
    tuned_before = bool(encoder and pretrained and encoder.manifest.training.tuned_on)
    control = None if tuned_before else {"linear": "untrained", "full": "scratch"}.get(main.mode)
    fingerprint = run_fingerprint(dataset, plan, pretrained) if folder or device_mesh.processes > 1 else ""
    with resumable(folder, config, fingerprint, resume, dataset) if folder else nullcontext():
        if settings.trains:
            shared = replace(main, checkpoint=None, data=None), replace(settings.tuning, memory=None)
            device_mesh.require_same(fingerprint, *shared, settings.links, settings.architecture)
        comparison = compare(evaluator, plan.trials, control, on_score)
        refits = comparison.kept.fit.head is not None and not (plan.rule.is_own or main.no_refit)
        refitted = refit_on_everything(evaluator, comparison) if refits else None
        model = kept_model(comparison, refitted, plan, settings, encoder, config)
        results = _results(dataset, settings, plan, comparison, _setting(encoder, dataset, settings, plan), model)
        results = dataclasses.replace(results, tuned_before=tuned_before)
        if folder is not None:
            finish(folder, results)
    return results


def _dataset(encoder: PretrainedEncoder | None, source: Any, given: Mapping[str, Any], format_1: bool) -> Dataset:
    if encoder is None:
        return first_data(digits.NAME if source is None else source, given, format_1=format_1)
    if format_1:
        return read_for(encoder.manifest, source, given, format_1=True)
    return encoder.dataset(source, given, to_train=True)


def _encoder(source: Any, mode: str | None) -> PretrainedEncoder | None:
    if source is None and mode != "scratch":
        raise InputError(
            "There is no encoder to score. Give `checkpoint=` a pretraining run's folder, or use `mode=` scratch."
        )
    return source if source is None or isinstance(source, PretrainedEncoder) else load(source)


def prepare(
    encoder: PretrainedEncoder | None, data: Dataset, given: Mapping[str, Any]
) -> tuple[Dataset, Finetuning, Plan]:
    """Settle every setting and split, and refuse what cannot work. Nothing is written."""
    held = held_out_split(encoder, data) if encoder else None
    unlabelled_links = data.links and not data.targets
    task = given.get("task") or (held.task if held else "link" if unlabelled_links else labelled_level(data))
    if held and held.task == task == "link" and encoder and data.directed != encoder.manifest.schema.directed:
        raise InputError(
            "The checkpoint held out links without directions. Leave out `directed=True`, or pretrain with it."
        )
    if (kind := given.get("label_type")) and task != "link":
        data = dataclasses.replace(data, targets={task: data.target(task).recast(kind)})
    recorded = recorded_settings(data, given) | {"task": task}
    recorded["checkpoint"] = str(encoder.folder.resolve()) if encoder and encoder.folder else None
    saved = encoder.manifest.architecture if encoder else None
    features = sum(column.shape[1] for column in data.columns.values() if not isinstance(column, Categories))
    settings = resolve({**given, **recorded}, saved, collection=data.is_collection, features=features)
    encoding = checkpoint_encoding(encoder.manifest, data, task) if encoder else scratch_encoding(data, settings)
    plan = make_plan(data, settings, encoding, held)
    first = plan.trials[0].problem
    encoding.encode(first.schema, data if plan.inductive else first.seen)
    if encoder and (settings.main.mode != "scratch" or plan.inductive):  # Its scalers are used in any mode.
        require_no_leak(encoder, data, plan)
    main = replace(settings.main, split=str(plan.rule), metric=first.metric.name, inductive=plan.inductive)
    settings = dataclasses.replace(settings, main=main)
    return data, _with_sampler(settings, plan, given) if settings.trains else settings, plan


def _with_sampler(settings: Finetuning, plan: Plan, given: Mapping[str, Any]) -> Finetuning:
    """Every row, seed and fold takes the sampler that suits the encoder on the first."""
    problem, tuning = (
        plan.trials[0].problem,
        replace(settings.tuning, devices=DeviceMesh(given.get("devices")).size),
    )
    work = problem.work(Encoder(problem.schema.shape, settings.architecture, 0))
    return dataclasses.replace(
        settings, tuning=tuning.as_in(resolve_sampler(work, tuning.run(settings.main.seed), given))
    )


def has_fingerprints(data: Dataset, task: str | None) -> bool:
    if data.smiles is None or task != "graph":
        return False
    if not (installed := find_spec("rdkit") is not None):
        logger.warning("The fingerprint baseline is left out. It needs RDKit: pip install 'graphssl-jax[chem]'")
    return installed


def _setting(encoder: PretrainedEncoder | None, data: Dataset, settings: Finetuning, plan: Plan) -> str:
    if plan.inductive:
        return "inductive"
    if encoder and has_seen(encoder, data):
        return "transductive"
    if settings.main.mode != "scratch":
        return "transfer"
    return "inductive" if settings.main.task == "graph" else "transductive"


def _results(
    data: Dataset, settings: Finetuning, plan: Plan, comparison: Comparison, setting: str, model: Model | None
) -> Results:
    main, metric = settings.main, plan.trials[0].problem.metric
    return Results(
        data=data.name,
        **{name: asdict(main)[name] for name in ("task", "mode", "metric", "probe", "split")},
        setting=setting,
        seeds=list(range(main.seed, main.seed + main.seeds)),
        varied=comparison.varied,
        rows=comparison.rows,
        kind=metric.kind,
        label=plan.target.name if plan.target else None,
        positive_class=plan.target.names[metric.positive] if plan.target and metric.positive is not None else None,
        head=settings.tuning.head if settings.trains else None,
        averaged=plan.averaged,
        undefined=plan.undefined,
        metrics=comparison.metrics,
        differences=comparison.differences,
        verdict=comparison.verdict,
        kept=None if model is None else _kept(comparison.kept, model),
        best_model=comparison.best,
        names=list(plan.target.names) if plan.target else [],
        model=model,
        outputs=scored_outputs(comparison),
    )


def _kept(kept: Kept, model: Model) -> dict[str, Any]:
    head, epoch = model.manifest, kept.fit.outcome and kept.fit.outcome.kept_epoch
    scores = {"validation": head.validation, "test": head.test}
    return {"seed": kept.seed, "epoch": epoch, **scores, "refitted": head.refitted}
