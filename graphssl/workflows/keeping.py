"""Making a `Model` of the fit that a fine-tuning keeps, with a record of what its weights have seen."""

import numpy as np
from msgspec.structs import replace

from graphssl.config.finetuning import Finetuning
from graphssl.evaluation.comparison import Comparison
from graphssl.evaluation.fitting import Fit
from graphssl.evaluation.leaks import exposure_of
from graphssl.evaluation.problems import LabelProblem, Problem
from graphssl.evaluation.saved_outputs import scored_outputs
from graphssl.evaluation.trials import Plan
from graphssl.runs.learned_rows import LearnedRows
from graphssl.runs.manifest import HeadManifest, Manifest, TrainedOn, Training, library_versions
from graphssl.runs.saved_split import SavedSplit
from graphssl.workflows.encoder import PretrainedEncoder
from graphssl.workflows.model import Model


def kept_model(
    comparison: Comparison,
    refitted: tuple[Problem, Fit] | None,
    plan: Plan,
    settings: Finetuning,
    pretrained: PretrainedEncoder | None,
    config: bytes,
) -> Model | None:
    """Make it of the `refitted` fit, or else of the scored one. A probe that only scores gives `None`."""
    kept, task = comparison.kept, settings.main.task
    problem, fit = refitted or (kept.problem, kept.fit)
    if fit.head is None or fit.encoder is None or task is None:
        return None
    data = TrainedOn.of(problem.data, problem.schema.narrow(problem.data).fingerprint())
    parts = kept.problem.split if isinstance(kept.problem, LabelProblem) else kept.problem.links
    split = SavedSplit.of(task, str(plan.rule), kept.problem.seed, parts)
    is_scored = not (refitted and len(comparison.answered) > 1)  # No one fold stands for a model of all labels.
    head = HeadManifest(
        task=task,
        kind=plan.target.kind if plan.target else "links",
        label=plan.target.name if plan.target else "link",
        names=plan.target.names if plan.target else ("link",),
        shape=fit.head.shape,
        data=data,
        split=split if is_scored else None,
        metric=problem.metric.name,
        validation=kept.fit.validation if is_scored and not np.isnan(kept.fit.validation) else None,
        test=kept.test if is_scored else None,
        bipartite=not isinstance(problem, LabelProblem) and problem.partners.sides is not None,
        refitted=refitted is not None,
        validation_messages=task == "link" and plan.rule.is_own and not settings.main.no_refit,
        learned=_learned(problem, settings) if isinstance(problem, LabelProblem) else None,
    )
    outputs = scored_outputs(comparison) if task == "link" and refitted else {}
    schema = problem.schema.profiled(problem.data)
    if pretrained and settings.main.mode == "linear":
        frozen = PretrainedEncoder(pretrained.network, replace(pretrained.manifest, schema=schema), None)
        return Model(frozen, fit.head, head, config, outputs)

    assert fit.outcome is not None
    earlier = pretrained.manifest if pretrained and settings.main.mode == "full" else None
    method = earlier.training.method if earlier else "scratch"
    manifest = Manifest(
        architecture=settings.architecture,
        schema=schema,
        data=data,
        training=Training(method, kept.seed, versions=library_versions(), tuned_on=task, **vars(fit.outcome)),
        held_out=split if (task == "link" or plan.inductive) and not refitted else None,
        seen=(*(earlier.seen if earlier else ()), exposure_of(problem)),
    )
    return Model(PretrainedEncoder(fit.encoder, manifest, None), fit.head, head, config, outputs)


def _learned(problem: LabelProblem, settings: Finetuning) -> LearnedRows:
    """The training loop may set some training rows aside for validation, and a probe does not."""
    return LearnedRows.of(problem.data, problem.level, (problem.parts if settings.trains else problem.split).train)
