"""Building the `Results` of a fine-tuning, or those of a study, from its plan and its comparison."""

from typing import Any, TypeVar

from graphssl.evaluation.comparison import Comparison
from graphssl.evaluation.plan import EvaluationPlan
from graphssl.evaluation.results import Results

ResultsT = TypeVar("ResultsT", bound=Results)


def build_results(
    kind: type[ResultsT], plan: EvaluationPlan, comparison: Comparison, *, seeds_vary: str, **fields: Any
) -> ResultsT:
    """Return results of this `kind`.

    Args:
        kind: `Results`, or a subclass.
        plan: What was evaluated.
        comparison: The scores and the verdict.
        seeds_vary: What a seed changes besides the split, in words.
        **fields: The fields that neither the plan nor the comparison gives, and any that replace theirs.
    """
    settings, metric, target = plan.settings, plan.metric, plan.target
    varied = ["split", seeds_vary] if comparison.splits_vary else [seeds_vary]
    shared: dict[str, Any] = {
        "data": plan.data.name,
        "task": plan.task.name,
        "mode": settings.main.mode,
        "metric": metric.name,
        "probe": settings.main.probe,
        "split": str(plan.rule),
        "kind": metric.kind,
        "label": target.name if target else None,
        "names": list(target.names) if target else [],
        "positive_class": target.names[metric.positive] if target and metric.positive is not None else None,
        "head": settings.tuning.head if settings.trains else None,
        "averaged": plan.averaged,
        "undefined": plan.undefined,
        "seeds": comparison.seeds,
        "varied": varied if len(comparison.seeds) > 1 else [],
        "rows": comparison.rows,
        "roles": comparison.roles,
        "metrics": comparison.metrics,
        "differences": comparison.differences,
        "verdict": comparison.verdict,
        "best_model": comparison.best_model,
    }
    return kind(**(shared | fields))
