"""`graphssl.compare`."""

import logging
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

from graphssl.config.fields import read_settings, to_yaml
from graphssl.config.study import FREE_ON_RESUME, study_fields
from graphssl.data.readers.load import OBJECTS
from graphssl.data.wording import counted
from graphssl.errors import InputError
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.questions import effect_of_pretraining
from graphssl.evaluation.verdict import Verdict, outcome_of
from graphssl.report.curves import require_tensorboard
from graphssl.report.publishing import require_room
from graphssl.report.reporting import write_report
from graphssl.runs.folder import claimed, continued, write_scores
from graphssl.runs.format_1 import began_in_format_1
from graphssl.runtime import files
from graphssl.study.design import Design, design_study
from graphssl.study.ranking import Ranking, on_budget, rank
from graphssl.study.results import REPORT, RUNS, SCORES, STUDY, TABLES, TENSORBOARD, Health, Study, encoder_title
from graphssl.study.runner import OnProgress, Runner
from graphssl.workflows.tuning_folder import run_fingerprint

logger = logging.getLogger(__name__)


@jax.enable_x64(False)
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
    folder, given = Path(out).expanduser(), read_settings({**settings, "methods": methods}, config, study_fields())
    if tensorboard:
        require_tensorboard()
    design = design_study(data, _checked(folder, given, resume, data), resume and began_in_format_1(folder))
    chosen = design.settings
    logger.info("Comparing %s over %s", ", ".join(chosen.methods), counted(chosen.seeds, "seed"))

    with claimed(folder, run_fingerprint(design.data, design.first.plan, None), resume=resume):
        kept = {name: value for name, value in design.given.items() if value != () or name == "node_features"}
        files.write_atomically(folder / files.CONFIG, to_yaml(kept))
        runner = Runner(design, folder, on_progress)
        try:
            runner.run()
            study = _study(design, runner)
            write_scores(folder, STUDY, study.to_json().encode())
            write_report(folder, design.data, tensorboard=tensorboard)
        except KeyboardInterrupt:
            how = f"graphssl compare --resume --out {shlex.quote(str(folder))}"
            how = how if design.data.source else f"graphssl.compare(data, out={str(folder)!r}, resume=True)"
            raise KeyboardInterrupt(f"All that was done is saved. To go on: {how}") from None
    return study


def _checked(folder: Path, given: Mapping[str, Any], resume: bool, data: Any) -> Mapping[str, Any]:
    """The settings, with those of the study that is resumed, if the folder is fit for them."""
    if not resume:
        files.require_no_run(folder, "Choose another `out=`, or add `resume=True` to go on with it.")
        for name in (STUDY, REPORT, RUNS, SCORES, TABLES, TENSORBOARD):
            if os.path.lexists(folder / name):
                raise InputError(
                    f"{folder} already has {name}, which a study would write to. Choose another `out=`."
                )
        return given
    given = continued(folder, given, lambda path: read_settings({}, path, study_fields()), FREE_ON_RESUME)
    require_room(folder, "Move it out of the study's folder.")
    if data is None and given.get("data", OBJECTS) == OBJECTS:
        raise InputError(f"The study in {folder} began on Python objects. Resume it from Python, with them.")
    return given


def _study(design: Design, runner: Runner) -> Study:
    plan, methods, collected = design.first.plan, design.settings.methods, runner.collected(None)
    if not collected.keys() & set(methods):
        raise InputError(f"No method could be scored. The first to fail was {runner.failures[0]}")
    metric, scoring = plan.trials[0].problem.metric, design.first.evaluator.settings
    ranking = rank(collected, methods, metric, lambda done, total: runner.tell(f"intervals: {done / total:.0%}"))
    kept = collected[next(iter(ranking.rows))][ranking.best_seed]
    several, trains = len(ranking.seeds) > 1, design.settings.mode == "full" or scoring.main.probe == "head"
    drawn = several and (plan.rule.is_random or design.settings.task == "link")
    covers = ["test items", *["splits"] * drawn, *["seeds"] * several]
    budgets = [
        on_budget(count, runner.collected(count), methods, ranking.seeds, metric) for count in design.budgets
    ]
    return Study(
        data=design.data.name,
        task=design.given["task"],
        mode=design.settings.mode,
        metric=metric.name,
        probe=scoring.main.probe,
        split=str(plan.rule),
        setting="inductive" if plan.inductive else "transductive",
        seeds=ranking.seeds,
        varied=[*["split"] * drawn, *["random weights of every training"] * several],
        rows=ranking.rows,
        kind=metric.kind,
        label=plan.target.name if plan.target else None,
        positive_class=plan.target.names[metric.positive] if plan.target and metric.positive is not None else None,
        head=scoring.tuning.head if trains else None,
        averaged=plan.averaged,
        undefined=plan.undefined,
        metrics=ranking.metrics,
        differences=ranking.differences,
        verdict=_verdict(design, ranking, covers, metric),
        best_model=ranking.best,
        kept={"seed": ranking.best_seed, "validation": kept.validation, "test": kept.test(metric)},
        methods=list(methods),
        titles=_titles(design),
        names=list(plan.target.names) if plan.target else [],
        unlabelled=not design.data.targets and not design.data.links,
        budgets=[budget for budget in budgets if budget],
        diagnostics={name: Health.of(runner.manifests[name]) for name in ranking.rows if name in methods},
        failures=runner.failures,
        folder=runner.folder,
    )


def _verdict(design: Design, ranking: Ranking, covers: list[str], metric: Metric) -> Verdict | None:
    """Judge the best method against its own encoder without pretraining, if that was scored."""
    method, found = next(iter(ranking.rows)), ranking.differences
    control = f"{'scratch' if design.settings.mode == 'full' else 'untrained'}-{design.twins(method)[0]}"
    if control in found:
        outcome = effect_of_pretraining(ranking.answered, method, found[control], metric)
        return Verdict(outcome, control, covers, ranking.test_items, "pretraining")
    if ranking.best is None:
        return None
    strongest = ranking.best.baseline
    return Verdict(outcome_of(found[strongest], metric), strongest, covers, ranking.test_items)


def _titles(design: Design) -> dict[str, str]:
    owners = {design.twins(method)[0] for method in design.architectures}
    shapes = {method: encoder_title(shape) for method, shape in design.architectures.items() if method in owners}
    scratch = encoder_title(design.first.evaluator.settings.architecture)
    titles = {"pretrained": "best method by those labels", "scratch": f"{scratch} from scratch"}
    for method, shape in shapes.items():
        alike = list(shapes.values()).count(shape) > 1
        titles[f"untrained-{method}"] = f"untrained {shape}" + f" of {method}" * alike
        if design.settings.mode == "full":
            titles[f"scratch-{method}"] = f"{shape} of {method} from scratch"
    return titles
