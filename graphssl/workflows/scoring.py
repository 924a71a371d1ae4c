"""Planning the evaluation of an encoder, and running it to its `Results`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from graphssl.config.finetuning import FinetuneSettings
from graphssl.data.dataset import Dataset
from graphssl.evaluation.comparison import compare_rows
from graphssl.evaluation.evaluator import Evaluator, OnProgress, control_role
from graphssl.evaluation.plan import EvaluationPlan, make_plan
from graphssl.evaluation.refitting import refit_on_everything
from graphssl.evaluation.results import Results
from graphssl.evaluation.summary import build_results
from graphssl.runs.checkpoint.saved_split import SavedSplit
from graphssl.training.loop import OnEpoch
from graphssl.workflows.encoder import PretrainedEncoder
from graphssl.workflows.inputs import checkpoint_featurizer, scratch_featurizer
from graphssl.workflows.leak_guard import has_seen, require_no_leak
from graphssl.workflows.model_building import build_model


def plan_evaluation(
    encoder: PretrainedEncoder | None,
    data: Dataset,
    settings: FinetuneSettings,
    held: SavedSplit | None,
    *,
    verbose: bool = True,
) -> EvaluationPlan:
    """Draw the splits, and refuse what cannot work or would leak. Nothing is trained or written.

    Args:
        encoder: The checkpoint, if there is one.
        data: The data to evaluate on.
        settings: The settings, which name the task.
        held: The split that the encoder held out of this data, from `held_out_split`.
        verbose: Whether to describe the inputs, and to warn of what the encoder cannot use.
    """
    main = settings.main
    for level, target in data.targets.items():
        if main.label_type and level == main.task:
            data = replace(data, targets={level: target.recast(main.label_type)})
    if encoder:
        featurizer = checkpoint_featurizer(encoder.manifest, data, main.task, verbose=verbose)
    else:
        featurizer = scratch_featurizer(settings, verbose=verbose)
    plan = make_plan(data, settings, featurizer, held, verbose)
    if encoder and (main.mode != "scratch" or plan.inductive):  # Its scalers are used in every mode.
        require_no_leak(encoder, plan, held)
    return plan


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
    """Fit and score every predictor, and make a `Model` of the first if it can be saved.

    Args:
        encoder: The checkpoint that the plan was made for.
        plan: The splits and the settings.
        config: The content of the `config.yaml` that the model is saved with.
        state: A folder that makes each training resumable. Nothing else is written.
        on_score: Called with the number of fits done and their total.
        on_epoch: Called after each epoch of each training.
        on_progress: Called with how much of a step is done, its total, and its name.
    """
    main = plan.settings.main
    evaluator = Evaluator(plan, encoder.network if encoder else None, state, on_epoch, on_progress)
    predictors = evaluator.predictors
    trials = evaluator.run(predictors, on_score)
    # What such an encoder gains over an untrained one may come from labels, and not from pretraining.
    tuned_before = bool(encoder and main.mode != "scratch" and encoder.manifest.training.tuned_on)
    controls = [each.name for each in predictors if each.role == control_role(main.mode) and not tuned_before]
    comparison = compare_rows(
        trials.table,
        plan.metric,
        roles={each.name: each.role for each in predictors},
        control=controls[0] if controls else None,
        seeded=[each.name for each in predictors if each.is_seeded],
        splits_vary=not plan.has_one_split,
        groups=plan.task.item_groups,
        on_draws=evaluator.progress("intervals"),
    )
    model, kept, best = None, None, trials.best
    if best.fitted.model is not None:
        refitted = None if plan.rule.is_own or main.no_refit else refit_on_everything(evaluator, trials)
        model = build_model(plan, trials, refitted, encoder, config)
        head, epoch = model.manifest, best.fitted.outcome and best.fitted.outcome.kept_epoch
        kept = {
            "seed": best.seed,
            "epoch": epoch,
            "validation": head.validation,
            "test": head.test,
            "refitted": head.refitted,
        }
    return build_results(
        Results,
        plan,
        comparison,
        seeds_vary="random weights" if plan.settings.trains else "untrained encoder's weights",
        setting=_setting(encoder, plan),
        titles={each.name: each.title for each in predictors},
        kept=kept,
        tuned_before=tuned_before,
        model=model,
        outputs=trials.outputs(),
    )


def _setting(encoder: PretrainedEncoder | None, plan: EvaluationPlan) -> str:
    """Return the field's word for how much of the test data the model has seen."""
    if plan.inductive:
        return "inductive"
    if encoder and has_seen(encoder, plan.data):
        return "transductive"
    if plan.settings.main.mode != "scratch":
        return "transfer"
    return "inductive" if plan.task.level == "graph" else "transductive"
