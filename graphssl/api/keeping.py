"""Making a `Model` of the fit that a fine-tuning keeps, with a record of what its weights have seen."""

import numpy as np
from msgspec.structs import replace

from graphssl.api.encoder import PretrainedEncoder
from graphssl.api.model import Model
from graphssl.api.trials import Plan
from graphssl.checkpoint.manifest import Exposure, HeadManifest, Manifest, TrainedOn, Training, library_versions
from graphssl.checkpoint.saved_split import SavedSplit, packed
from graphssl.data.sketch import Sketch
from graphssl.evaluation.comparison import Kept
from graphssl.evaluation.problems import LabelProblem, Problem
from graphssl.settings.finetuning import Finetuning


def kept_model(
    kept: Kept, plan: Plan, settings: Finetuning, pretrained: PretrainedEncoder | None, config: bytes
) -> Model | None:
    """`None` after a probe that only scores."""
    problem, fit, task = kept.problem, kept.fit, settings.main.task
    if fit.head is None or fit.encoder is None or task is None:
        return None
    data = TrainedOn.of(problem.data, problem.schema.narrow(problem.data).fingerprint())
    split = None
    if kept.test is not None:
        parts = problem.split if isinstance(problem, LabelProblem) else problem.links
        split = SavedSplit.of(task, str(plan.rule), problem.seed, parts)
    head = HeadManifest(
        task=task,
        kind=plan.target.kind if plan.target else "links",
        label=plan.target.name if plan.target else "link",
        names=plan.target.names if plan.target else ("link",),
        shape=fit.head.shape,
        data=data,
        split=split,
        metric=problem.metric.name,
        validation=None if kept.test is None or np.isnan(fit.validation) else fit.validation,
        test=kept.test,
        bipartite=not isinstance(problem, LabelProblem) and problem.partners.sides is not None,
    )
    if pretrained and settings.main.mode == "linear":
        return Model(PretrainedEncoder(pretrained.network, pretrained.manifest, None), fit.head, head, config)

    assert fit.outcome is not None
    earlier = pretrained.manifest if pretrained and settings.main.mode == "full" else None
    method = earlier.training.method if earlier else "scratch"
    manifest = Manifest(
        architecture=settings.architecture,
        schema=problem.schema,
        data=data,
        training=Training(method, kept.seed, versions=library_versions(), tuned_on=task, **vars(fit.outcome)),
        held_out=split if task == "link" or plan.inductive else None,
        seen=(*(earlier.exposures if earlier else ()), _exposure(problem, data.fingerprint)),
    )
    return Model(PretrainedEncoder(fit.encoder, manifest, None), fit.head, head, config)


def _exposure(problem: Problem, fingerprint: str) -> Exposure:
    exposure = Exposure(fingerprint, Sketch.of(problem.schema.narrow(problem.seen)))
    if not isinstance(problem, LabelProblem):
        return exposure
    rows = np.concatenate([part for part in (problem.split.train, problem.split.validation) if part is not None])
    return replace(exposure, labels=problem.target.columns, level=problem.level, rows=packed(rows))
