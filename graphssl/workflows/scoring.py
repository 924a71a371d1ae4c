"""Planning and running the evaluation of an encoder, which `finetune` and `compare` share."""

import dataclasses
import logging
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from graphssl.config.finetuning import Finetuning
from graphssl.data.dataset import Dataset
from graphssl.errors import InputError
from graphssl.evaluation.comparison import Comparison, Kept, compare
from graphssl.evaluation.fitting import Trainer
from graphssl.evaluation.leaks import has_seen, require_no_leak
from graphssl.evaluation.plan import EvaluationPlan
from graphssl.evaluation.refitting import refit_on_everything
from graphssl.evaluation.results import Results
from graphssl.evaluation.rows import Evaluator
from graphssl.evaluation.saved_outputs import scored_outputs
from graphssl.evaluation.trials import Plan, make_plan
from graphssl.runs.saved_split import SavedSplit
from graphssl.training.loop import OnEpoch
from graphssl.workflows.encoder import PretrainedEncoder
from graphssl.workflows.inputs import checkpoint_encoding, scratch_encoding
from graphssl.workflows.keeping import kept_model
from graphssl.workflows.model import Model

logger = logging.getLogger(__name__)

OnProgress = Callable[[int, int, str], None]


def plan_evaluation(
    encoder: PretrainedEncoder | None,
    data: Dataset,
    settings: Finetuning,
    held: SavedSplit | None,
    *,
    verbose: bool = True,
) -> EvaluationPlan:
    task = settings.main.task
    if held and held.task == task == "link" and encoder and data.directed != encoder.manifest.schema.directed:
        raise InputError(
            "The checkpoint held out links without directions. Leave out `directed=True`, or pretrain with it."
        )
    if (kind := settings.main.label_type) and task and task != "link":
        data = dataclasses.replace(data, targets={task: data.target(task).recast(kind)})
    encoding = checkpoint_encoding(encoder.manifest, data, task) if encoder else scratch_encoding(data, settings)
    plan = make_plan(data, settings, encoding, held)
    first = plan.trials[0].problem
    encoding.encode(first.schema, data if plan.inductive else first.seen)
    if encoder and (settings.main.mode != "scratch" or plan.inductive):  # Its scalers are used in any mode.
        require_no_leak(encoder, data, plan)
    main = replace(settings.main, split=str(plan.rule), metric=first.metric.name, inductive=plan.inductive)
    return EvaluationPlan(**vars(plan), settings=dataclasses.replace(settings, main=main))


def evaluate(
    encoder: PretrainedEncoder | None,
    plan: EvaluationPlan,
    config: bytes,
    *,
    state: Path | None = None,
    on_score: Callable[[int, int], None] | None = None,
    on_epoch: OnEpoch | None = None,
    on_progress: OnProgress | None = None,
) -> Results:
    settings, dataset, main = plan.settings, plan.data, plan.settings.main
    pretrained = encoder.network if encoder and main.mode != "scratch" else None
    trainer = Trainer(settings.tuning, main.class_weights == "balanced", on_epoch)
    evaluator = Evaluator(settings, pretrained, trainer, has_fingerprints(dataset, main.task), state, on_progress)
    tuned_before = bool(encoder and pretrained and encoder.manifest.training.tuned_on)
    control = None if tuned_before else {"linear": "untrained", "full": "scratch"}.get(main.mode)
    comparison = compare(evaluator, plan.trials, control, on_score)
    refits = comparison.kept.fit.head is not None and not (plan.rule.is_own or main.no_refit)
    refitted = refit_on_everything(evaluator, comparison) if refits else None
    model = kept_model(comparison, refitted, plan, settings, encoder, config)
    results = _results(dataset, settings, plan, comparison, _setting(encoder, dataset, settings, plan), model)
    return dataclasses.replace(results, tuned_before=tuned_before)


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
