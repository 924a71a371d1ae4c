"""Building a `Study` from the predictions that its runs saved."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphssl.config.architecture import Architecture
from graphssl.config.study import StudySettings
from graphssl.errors import InputError
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.plan import EvaluationPlan
from graphssl.evaluation.questions import effect_of_pretraining
from graphssl.evaluation.verdict import Verdict, outcome_of
from graphssl.runs.manifest import Manifest
from graphssl.study.ranking import Collected, Ranking, on_budget, rank
from graphssl.study.results import Failure, Health, Study, encoder_title


@dataclass(frozen=True, kw_only=True)
class StudyOutcome:
    """What a study ran, and what came of it."""

    settings: StudySettings
    plan: EvaluationPlan  # This is the plan of the first seed's model from scratch.
    architectures: Mapping[str, Architecture]
    twins: Mapping[str, str]  # Each method maps to the first method that has the same encoder.
    budgets: Sequence[int]
    predictions: Callable[[int | None], Collected]  # It reads those of one budget, or of all labels for `None`.
    manifests: Mapping[str, Sequence[Manifest]]
    failures: list[Failure]
    folder: Path


def summarize_study(outcome: StudyOutcome, on_draws: Callable[[int, int], None] | None = None) -> Study:
    plan, methods, collected = outcome.plan, outcome.settings.methods, outcome.predictions(None)
    if not collected.keys() & set(methods):
        raise InputError(f"No method could be scored. The first to fail was {outcome.failures[0]}")
    metric, scoring = plan.trials[0].problem.metric, outcome.plan.settings
    ranking = rank(collected, methods, metric, on_draws)
    kept = collected[next(iter(ranking.rows))][ranking.best_seed]
    several, trains = len(ranking.seeds) > 1, outcome.settings.mode == "full" or scoring.main.probe == "head"
    drawn = several and (plan.rule.is_random or scoring.main.task == "link")
    covers = ["test items", *["splits"] * drawn, *["seeds"] * several]
    budgets = [
        on_budget(count, outcome.predictions(count), methods, ranking.seeds, metric) for count in outcome.budgets
    ]
    return Study(
        data=plan.data.name,
        task=scoring.main.task or "",
        mode=outcome.settings.mode,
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
        verdict=_verdict(outcome, ranking, covers, metric),
        best_model=ranking.best,
        kept={"seed": ranking.best_seed, "validation": kept.validation, "test": kept.test(metric)},
        methods=list(methods),
        titles=_titles(outcome),
        names=list(plan.target.names) if plan.target else [],
        unlabelled=not plan.data.targets and not plan.data.links,
        budgets=[budget for budget in budgets if budget],
        diagnostics={name: Health.of(outcome.manifests[name]) for name in ranking.rows if name in methods},
        failures=outcome.failures,
        folder=outcome.folder,
    )


def _verdict(outcome: StudyOutcome, ranking: Ranking, covers: list[str], metric: Metric) -> Verdict | None:
    """Judge the best method against its own encoder without pretraining, if that was scored."""
    method, found = next(iter(ranking.rows)), ranking.differences
    control = f"{'scratch' if outcome.settings.mode == 'full' else 'untrained'}-{outcome.twins[method]}"
    if control in found:
        effect = effect_of_pretraining(ranking.answered, method, found[control], metric)
        return Verdict(effect, control, covers, ranking.test_items, "pretraining")
    if ranking.best is None:
        return None
    strongest = ranking.best.baseline
    return Verdict(outcome_of(found[strongest], metric), strongest, covers, ranking.test_items)


def _titles(outcome: StudyOutcome) -> dict[str, str]:
    owners = {outcome.twins[method] for method in outcome.architectures}
    shapes = {method: encoder_title(shape) for method, shape in outcome.architectures.items() if method in owners}
    scratch = encoder_title(outcome.plan.settings.architecture)
    titles = {"pretrained": "best method by those labels", "scratch": f"{scratch} from scratch"}
    for method, shape in shapes.items():
        alike = list(shapes.values()).count(shape) > 1
        titles[f"untrained-{method}"] = f"untrained {shape}" + f" of {method}" * alike
        if outcome.settings.mode == "full":
            titles[f"scratch-{method}"] = f"{shape} of {method} from scratch"
    return titles
