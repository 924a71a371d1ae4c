"""Building a `Study` from the predictions that its runs saved."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from graphssl.config.architecture import Architecture
from graphssl.config.study import StudySettings
from graphssl.errors import InputError
from graphssl.evaluation.comparison import Row, compare_rows
from graphssl.evaluation.evaluator import Evaluator, control_role
from graphssl.evaluation.plan import EvaluationPlan
from graphssl.evaluation.predictions import PredictionTable
from graphssl.evaluation.summary import build_results
from graphssl.evaluation.verdict import OnDraws, Role
from graphssl.runs.checkpoint.manifest import Manifest
from graphssl.study.evaluator import row_name
from graphssl.study.ranking import BEST_METHOD, rank, score_budget
from graphssl.study.results import Failure, MethodDiagnostics, Study, encoder_title


@dataclass(frozen=True, kw_only=True)
class StudyOutcome:
    """What a study ran, and what came of it.

    Attributes:
        plan: The plan of the first seed's model from scratch.
        architectures: The encoder of each method.
        twins: For each method, the first method that has the same encoder.
        predictions: Reads the predictions on one budget, or on all labels for `None`.
        manifests: The manifests of each method's runs.
    """

    settings: StudySettings
    plan: EvaluationPlan
    architectures: Mapping[str, Architecture]
    twins: Mapping[str, str]
    budgets: Sequence[int]
    predictions: Callable[[int | None], PredictionTable]
    manifests: Mapping[str, Sequence[Manifest]]
    failures: list[Failure]
    folder: Path


def summarize_study(outcome: StudyOutcome, on_draws: OnDraws | None = None) -> Study:
    """Rank the methods, and judge the best against its baselines.

    Raises:
        InputError: No method could be scored.
    """
    plan, methods, mode, table = (
        outcome.plan,
        outcome.settings.methods,
        outcome.settings.mode,
        outcome.predictions(None),
    )
    if not table.keys() & set(methods):
        raise InputError(f"No method could be scored. The first to fail was {outcome.failures[0]}")
    metric, (titles, roles, controls) = plan.metric, _describe_rows(outcome)
    ranked, unranked, best_seed = rank(table, methods, metric)
    best = next(iter(ranked))
    comparison = compare_rows(
        ranked,
        metric,
        roles={name: roles[name] for name in (*ranked, *unranked)},
        control=controls[best] if controls[best] in ranked else None,
        seeded=ranked,
        splits_vary=plan.task.varies_with_seed,
        groups=plan.task.item_groups,
        on_draws=on_draws,
    )
    budgets = [
        score_budget(count, outcome.predictions(count), methods, comparison.seeds, metric, plan.task.item_groups)
        for count in outcome.budgets
    ]
    rows, kept = (
        comparison.rows | {name: Row.of(row, metric) for name, row in unranked.items()},
        ranked[best][best_seed],
    )
    trains = mode == "full" or plan.settings.main.probe == "head"
    return build_results(
        Study,
        plan,
        comparison,
        seeds_vary="random weights of every training",
        mode=mode,
        head=plan.settings.tuning.head if trains else None,
        setting="inductive" if plan.inductive else "transductive",
        rows=rows,
        titles=titles,
        kept={"seed": best_seed, "validation": kept.validation, "test": kept.score(metric)},
        methods=list(methods),
        unlabelled=not plan.data.targets and not plan.data.links,
        budgets=[budget for budget in budgets if budget],
        diagnostics={name: MethodDiagnostics.of(outcome.manifests[name]) for name in rows if name in methods},
        failures=outcome.failures,
        folder=outcome.folder,
    )


def _describe_rows(outcome: StudyOutcome) -> tuple[dict[str, str], dict[str, Role], dict[str, str]]:
    """Return the title and the role of each possible row, and each method's row without pretraining."""
    mode, predictors = outcome.settings.mode, Evaluator(outcome.plan, None).predictors
    by_role = {predictor.role: predictor for predictor in predictors}
    scratch, untrained = by_role["scratch"], by_role["untrained"]
    shapes = {twin: encoder_title(outcome.architectures[twin]) for twin in outcome.twins.values()}

    titles = {predictor.name: predictor.title for predictor in predictors if predictor.role == "baseline"}
    roles: dict[str, Role] = {predictor.name: predictor.role for predictor in predictors}
    titles[BEST_METHOD] = "best method by those labels"
    titles[scratch.name] = f"{encoder_title(outcome.plan.settings.architecture)} from scratch"
    for twin, shape in shapes.items():
        is_ambiguous = list(shapes.values()).count(shape) > 1
        name = row_name(untrained, twin, twin)
        titles[name], roles[name] = f"untrained {shape}" + (f" of {twin}" if is_ambiguous else ""), untrained.role
        if mode == "full":
            name = row_name(scratch, twin, twin)
            titles[name], roles[name] = f"{shape} of {twin} from scratch", scratch.role
    for method in outcome.twins:
        roles[method] = "pretrained"
    control = by_role[control_role(mode) or untrained.role]
    return titles, roles, {method: row_name(control, method, twin) for method, twin in outcome.twins.items()}
