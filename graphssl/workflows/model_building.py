"""Making a `Model` of the fit that a fine-tuning keeps, with a record of what its weights have seen."""

import numpy as np
from msgspec.structs import replace

from graphssl.evaluation.evaluator import TrialResults
from graphssl.evaluation.plan import EvaluationPlan
from graphssl.evaluation.predictors.base import FittedPredictor
from graphssl.evaluation.tasks.base import Task
from graphssl.runs.checkpoint.manifest import HeadManifest, Manifest, TrainedOn, Training, library_versions
from graphssl.workflows.encoder import PretrainedEncoder
from graphssl.workflows.model import Model, needs_saved_outputs


def build_model(
    plan: EvaluationPlan,
    trials: TrialResults,
    refitted: tuple[Task, FittedPredictor] | None,
    pretrained: PretrainedEncoder | None,
    config: bytes,
) -> Model:
    """Return the model of the `refitted` predictor, or else of the best scored one. It must be savable."""
    best, settings, target = trials.best, plan.settings, plan.target
    task, fitted = refitted or (best.task, best.fitted)
    assert fitted.model is not None
    data, split = TrainedOn.of(task.data, task.schema.narrow(task.data).fingerprint()), best.task.saved_split()
    has_scores = not (refitted and len(trials.best_seed.folds) > 1)  # No single fold stands for a refitted model.
    head = HeadManifest(
        task=task.name,
        kind=target.kind if target else "links",
        label=target.name if target else task.name,
        names=target.names if target else (task.name,),
        shape=fitted.model.head.shape,
        data=data,
        split=split if has_scores else None,
        metric=task.metric.name,
        validation=best.fitted.validation if has_scores and not np.isnan(best.fitted.validation) else None,
        test=best.test if has_scores else None,
        refitted=refitted is not None,
        **task.head_fields(settings),
    )
    schema = task.schema.profiled(task.data)
    if pretrained and settings.main.mode == "linear":
        encoder = PretrainedEncoder(pretrained.network, replace(pretrained.manifest, schema=schema), None)
    else:
        assert fitted.outcome is not None
        earlier = pretrained.manifest if pretrained and settings.main.mode == "full" else None
        method = earlier.training.method if earlier else "scratch"
        manifest = Manifest(
            architecture=settings.architecture,
            schema=schema,
            data=data,
            training=Training(
                method, best.seed, versions=library_versions(), tuned_on=task.name, **vars(fitted.outcome)
            ),
            held_out=split if task.hides_test_items and not refitted else None,
            seen=(*(earlier.seen if earlier else ()), task.exposure()),
        )
        encoder = PretrainedEncoder(fitted.model.encoder, manifest, None)
    return Model(encoder, fitted.model.head, head, config, trials.outputs() if needs_saved_outputs(head) else {})
