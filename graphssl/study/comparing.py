"""A study from its design to `study.json`: run what is missing, rank the methods, and save the result."""

import logging
from pathlib import Path

import jax

from graphssl.data.wording import counted
from graphssl.runs.folder import STUDY, write_scores
from graphssl.runs.lifecycle import Run
from graphssl.study.design import COMPARISON, StudyDesign
from graphssl.study.results import Study
from graphssl.study.runner import OnFailure, OnProgress, StudyRunner
from graphssl.study.summary import StudyOutcome, summarize_study
from graphssl.workflows.tuning_folder import run_fingerprint

logger = logging.getLogger(__name__)


@jax.enable_x64(False)
def run_study(
    design: StudyDesign,
    folder: Path,
    resume: bool = False,
    on_progress: OnProgress | None = None,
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


# TRANSITIONAL
import os
from collections.abc import Sequence
from typing import Any


def compare(
    data: Any = None,
    methods: Sequence[str] | None = None,
    *,
    out: str | os.PathLike[str],
    config: str | os.PathLike[str] | None = None,
    resume: bool = False,
    tensorboard: bool = False,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> Study:
    """Pretrain with several methods and seeds, rank them on validation data, and test the best against baselines.

    Args:
        data: Anything that `graphssl.load_data` takes. Default: the config's, else the built-in digits.
        methods: Names as for `graphssl.pretrain`. Default: four that suit the data.
        out: A folder for the runs, their scores and `report.html`.
        config: A YAML file of settings. Keywords win over it.
        resume: Go on with the study in `out`, perhaps with other methods, seeds or budgets.
        tensorboard: Also write the training curves for TensorBoard.
        on_progress: Called with the number of runs done, their total, and what is being worked on.
        **settings: Any flag of `graphssl compare`, such as `seeds=5`, `task="link"` or `epochs=50`.

    Raises:
        InputError: Bad data or settings, `out` already holds a run, or every run failed.
    """
    from graphssl.config.study import StudyRequest
    from graphssl.report.curves import require_tensorboard
    from graphssl.report.publishing import require_room
    from graphssl.report.reporting import write_report
    from graphssl.study.design import design_study

    folder, request = Path(out).expanduser(), StudyRequest.parse({**settings, "methods": methods}, config)
    if tensorboard:
        require_tensorboard()
    if resume:
        require_room(folder, "Move it out of the study's folder.")
    design = design_study(data, request, folder, resume)
    study = run_study(design, folder, resume, on_progress)
    write_report(folder, design.data, tensorboard=tensorboard)
    return study
