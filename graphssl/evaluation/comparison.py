"""Aggregating predictions into scores, for `finetune` and `compare` alike.

A table answers two questions apart: did pretraining help this encoder, and what is the best model?
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from graphssl.evaluation.metrics import METRIC_NAMES, Metric, mean_defined
from graphssl.evaluation.predictions import FoldPredictions, Predictions, PredictionTable
from graphssl.evaluation.verdict import (
    BestModel,
    Difference,
    Effect,
    Groups,
    OnDraws,
    Role,
    Standing,
    Verdict,
    outcome_of,
    paired_differences,
)

_USUAL_K = 20
# These are in order from the worst for the first row to the best.
_STANDINGS: dict[Effect, Standing] = {
    "hurt": "worse",
    "no clear difference": "no clear difference",
    "helped": "better",
}


@dataclass(frozen=True)
class Row:
    """One predictor's scores, each of which is a fraction or an error in the label's unit.

    Attributes:
        mean: The mean of `values`.
        std: Their standard deviation, or `None` if they do not vary.
        values: The test score of each seed, which under folds is the mean over its folds.
        validation: The mean validation score.
    """

    mean: float
    std: float | None
    values: list[float]
    validation: float

    @classmethod
    def of(cls, by_seed: Mapping[int, Predictions], metric: Metric) -> Self:
        tests = np.array([predictions.score(metric) for predictions in by_seed.values()])
        validation = mean_defined(np.array([predictions.validation for predictions in by_seed.values()]))
        std = float(tests.std(ddof=1)) if np.ptp(tests) > 0 else None
        return cls(float(tests.mean()), std, tests.tolist(), float(validation))


@dataclass(frozen=True)
class Comparison:
    """The first row of a table against all others. `Results` describes the fields."""

    seeds: list[int]
    splits_vary: bool
    roles: dict[str, Role]
    rows: dict[str, Row]
    metrics: dict[str, dict[str, float]]
    differences: dict[str, Difference]
    verdict: Verdict | None
    best_model: BestModel | None


def compare_rows(
    table: PredictionTable,
    metric: Metric,
    *,
    roles: Mapping[str, Role],
    control: str | None,
    seeded: Collection[str],
    splits_vary: bool,
    groups: Groups = None,
    on_draws: OnDraws | None = None,
) -> Comparison:
    """Score every row, and judge the first against the others. Without a baseline there is no verdict.

    Args:
        table: The predictions of each row, on the same seeds and splits.
        metric: The metric of the scores and the verdict.
        roles: The role of each row. All rows but the pretrained ones are baselines.
        control: The row that differs from the first by pretraining alone, if there is one.
        seeded: The rows that another seed changes even on the same split.
        splits_vary: Whether the seeds have different splits.
        groups: The group of each item, if some are copies of others.
        on_draws: Called with the progress of the bootstrap.
    """
    subject = next(iter(table))
    seeds = list(table[subject])
    differences, test_items = paired_differences(table, subject, metric, groups, on_draws)
    rows = {name: Row.of(by_seed, metric) for name, by_seed in table.items()}
    metrics = {name: _all_metrics(by_seed, metric) for name, by_seed in table.items()}
    best = best_model(rows, differences, roles, metric)
    if best is None:
        return Comparison(seeds, splits_vary, dict(roles), rows, metrics, differences, None, None)

    baseline, covers = control or best.baseline, ["test items"]
    if len(seeds) > 1 and splits_vary:
        covers.append("splits")
    if len(seeds) > 1 and (subject in seeded or baseline in seeded):
        covers.append("seeds")
    outcome = outcome_of(differences[baseline], metric)
    if control and outcome == "helped" and not _beats_constant_guess(table[subject], metric, groups):
        outcome = "no clear difference"
    verdict = Verdict(outcome, baseline, covers, test_items, "pretraining" if control else "baselines")
    return Comparison(seeds, splits_vary, dict(roles), rows, metrics, differences, verdict, best)


def best_model(
    rows: Mapping[str, Row], differences: Mapping[str, Difference], roles: Mapping[str, Role], metric: Metric
) -> BestModel | None:
    """Choose the best row and the strongest baseline by their validation scores.

    The best of many epochs flatters a trained row's validation score. So if the strongest baseline is trained
    from scratch, the first row also meets the strongest frozen one, and the worse result stands.
    """
    ranked = sorted(rows, key=lambda name: -metric.merit(rows[name].validation))
    if not (baselines := [name for name in ranked if name in differences and roles[name] != "pretrained"]):
        return None
    frozen = [name for name in baselines if roles[name] != "scratch"]
    outcomes = {name: outcome_of(differences[name], metric) for name in (baselines[0], *frozen[:1])}
    hardest = min(outcomes, key=lambda name: list(_STANDINGS).index(outcomes[name]))
    return BestModel(ranked[0], hardest, _STANDINGS[outcomes[hardest]])


def _beats_constant_guess(by_seed: Mapping[int, Predictions], metric: Metric, groups: Groups) -> bool:
    """Return whether a row has clearly learned something. On labels that are noise, overfitting less wins too."""
    if metric.kind == "links":
        return True
    guesses = {
        seed: Predictions(np.nan, [_constant_guess(fold, metric) for fold in predictions.folds])
        for seed, predictions in by_seed.items()
    }
    differences, _ = paired_differences({"row": by_seed, "guess": guesses}, "row", metric, groups)
    return outcome_of(differences["guess"], metric) == "helped"


def _constant_guess(fold: FoldPredictions, metric: Metric) -> FoldPredictions:
    """Give every item the classes' shares, or each column's mean or, for MAE, its median."""
    if metric.kind == "classes":
        guess = np.bincount(fold.truth, minlength=fold.outputs.shape[1]) / len(fold.truth)
    else:
        middle = np.ma.median if metric.name == "mae" else np.ma.mean
        guess = middle(np.ma.masked_invalid(fold.truth), axis=0).filled(0)
    return fold._replace(outputs=np.tile(guess, (len(fold.outputs), 1)))


def _all_metrics(by_seed: Mapping[int, Predictions], metric: Metric) -> dict[str, float]:
    """Return a row's mean test score by every metric that its outputs allow."""
    folds, names = [fold for each in by_seed.values() for fold in each.folds], list(METRIC_NAMES[metric.kind])
    if metric.name == "mrr":  # It ranks other pairs than the rest.
        names = []
    elif metric.kind == "links":
        names = ["roc-auc", "average-precision"]
        if all(np.sum(fold.truth == 0) > _USUAL_K for fold in folds):
            names.append(f"hits@{_USUAL_K}")
    means = {
        name: mean_defined(np.array([replace(metric, name=name)(fold.truth, fold.outputs) for fold in folds]))
        for name in (*names, metric.name)
    }
    return {name: float(mean) for name, mean in means.items() if not np.isnan(mean)}
