"""A study from its design to `study.json`: run what is missing, rank the methods, and save the result."""

import logging
from pathlib import Path

import jax

from graphssl.data.wording import counted
from graphssl.runs.folder import STUDY, write_scores
from graphssl.runs.lifecycle import Run
from graphssl.study.design import COMPARISON, StudyDesign
from graphssl.study.results import Study
from graphssl.study.runner import OnFailure, OnStudyProgress, StudyRunner
from graphssl.study.summary import StudyOutcome, summarize_study
from graphssl.workflows.finetuning_folder import run_fingerprint

logger = logging.getLogger(__name__)


@jax.enable_x64(False)
def run_study(
    design: StudyDesign,
    folder: Path,
    resume: bool = False,
    on_progress: OnStudyProgress | None = None,
    on_failure: OnFailure | None = None,
) -> Study:
    """Pretrain and score every method and seed that `folder` lacks, and rank the methods.

    A run that fails is left out and passed to `on_failure`, or logged as a warning if that is `None`.
    """
    methods = design.settings.methods
    logger.info("Comparing %s over %s", ", ".join(methods), counted(design.settings.seeds, "seed"))
    fingerprint = run_fingerprint(design.plan, None)
    with Run(COMPARISON, folder, resume).locked(design.data, fingerprint, design.request.to_yaml()):
        runner = StudyRunner(design, folder, on_progress, on_failure)
        runner.run()
        outcome = StudyOutcome(
            settings=design.settings,
            plan=design.plan,
            architectures=design.architectures,
            twins={method: design.first_with_same_encoder(method) for method in methods},
            budgets=design.budgets,
            predictions=runner.saved_predictions,
            manifests=runner.manifests,
            failures=runner.failures,
            folder=folder,
        )
        study = summarize_study(outcome, lambda done, total: runner.report(f"intervals: {done / total:.0%}"))
        write_scores(folder, STUDY, study.to_json().encode())
    return study
