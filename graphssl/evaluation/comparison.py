"""One row beside its baselines, on the same splits and seeds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from graphssl.evaluation.fitting import Fit
from graphssl.evaluation.metrics import NAMES, Metric, mean_defined
from graphssl.evaluation.problems import Problem
from graphssl.evaluation.questions import best_model, effect_of_pretraining
from graphssl.evaluation.rows import Evaluator
from graphssl.evaluation.verdict import Answered, Best, Difference, Verdict, differences, outcome_of

_USUAL_K = 20


@dataclass(frozen=True)
class Row:
    """A test score for each seed: a fraction, or an error in the label's unit. No `std` if nothing varied."""

    mean: float
    std: float | None
    values: list[float]
    validation: float


class Trial(NamedTuple):
    """Seeds on one split share their problem."""

    seed: int
    fold: int
    problem: Problem


class Kept(NamedTuple):
    """The first row's fit that is best on validation data."""

    seed: int
    problem: Problem
    fit: Fit
    test: float


@dataclass(frozen=True)
class Comparison:
    rows: dict[str, Row]
    differences: dict[str, Difference]
    verdict: Verdict
    best: Best
    # Each row's mean test score by every metric that its outputs allow.
    metrics: dict[str, dict[str, float]]
    varied: list[str]
    kept: Kept
    fits: list[Fit]  # Of the first row, without their weights.
    answered: list[Answered]  # Under the kept seed, for each fold.


def compare(
    evaluator: Evaluator,
    trials: Sequence[Trial],
    control: str | None,
    on_score: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Fit and score every row. With folds, a seed's score is the mean over its folds.

    `control` is the row that differs from the first by pretraining alone, if there is one.
    """
    first = trials[0].problem
    metric, names = first.metric, evaluator.names(first)
    subject, one_split = names[0], all(trial.problem is first for trial in trials)
    fits: dict[str, list[Fit]] = {name: [] for name in names}
    answered, kept = [], None
    for seed, fold, drawn in trials:
        problem = drawn if one_split else replace(drawn)  # What a copy caches goes with it.
        for name in names:
            repeats = one_split and fits[name] and not evaluator.is_seeded(name)
            fit = fits[name][0] if repeats else evaluator.fit(name, problem, seed, fold)
            if name == subject and (
                kept is None or metric.sign * fit.validation > metric.sign * kept.fit.validation
            ):
                kept = Kept(seed, problem, fit, metric(problem.questions("test").truth, fit.outputs))
            fits[name].append(replace(fit, encoder=None, head=None))
            if on_score:
                on_score(sum(map(len, fits.values())), len(names) * len(trials))
        answered.append(Answered(seed, problem.questions("test"), {name: fits[name][-1].outputs for name in names}))
    assert kept is not None

    seeds = len({trial.seed for trial in trials})
    rows = {}
    for name in names:
        tests = _scores(answered, name, metric).reshape(seeds, -1).mean(axis=1)
        std = float(tests.std(ddof=1)) if seeds > 1 and (evaluator.is_seeded(name) or not one_split) else None
        validation = mean_defined(np.array([fit.validation for fit in fits[name]]))
        rows[name] = Row(float(tests.mean()), std, tests.tolist(), float(validation))
    values = {name: row.values for name, row in rows.items()}
    found, items = differences(answered, values, subject, metric, evaluator.progress("intervals"))
    best = best_model({name: row.validation for name, row in rows.items()}, found, metric)
    against, splits = control or best.baseline, ["splits"] * (seeds > 1 and not one_split)
    seeded = seeds > 1 and (evaluator.is_seeded(subject) or evaluator.is_seeded(against))
    covers = ["test items", *splits, *["seeds"] * seeded]
    if control:
        outcome = effect_of_pretraining(answered, subject, found[control], metric)
        verdict = Verdict(outcome, control, covers, items, "pretraining")
    else:
        verdict = Verdict(outcome_of(found[against], metric), against, covers, items)
    weights = "random weights" if evaluator.settings.trains else "untrained encoder's weights"
    varied = [*["split"] * len(splits), *[weights] * (seeds > 1)]
    metrics = {name: all_metrics(answered, name, metric) for name in names}
    of_kept = [part for part in answered if part.seed == kept.seed]
    return Comparison(rows, found, verdict, best, metrics, varied, kept, fits[subject], of_kept)


def _scores(answered: Sequence[Answered], name: str, metric: Metric) -> np.ndarray:
    return np.array([metric(part.questions.truth, part.outputs[name]) for part in answered])


def all_metrics(answered: Sequence[Answered], name: str, metric: Metric) -> dict[str, float]:
    names = list(NAMES[metric.kind])
    if metric.kind == "links":  # MRR asks other questions than the rest.
        enough = all(np.sum(part.questions.truth == 0) > _USUAL_K for part in answered)
        names = [] if metric.name == "mrr" else names[:2] + [f"hits@{_USUAL_K}"] * enough
    means = {
        other: mean_defined(_scores(answered, name, replace(metric, name=other))) for other in (*names, metric.name)
    }
    return {other: float(mean) for other, mean in means.items() if not np.isnan(mean)}
