"""Methods and baselines in the order of their validation scores, and paired test intervals for the first."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from graphssl.errors import InputError
from graphssl.evaluation.answers import Predictions
from graphssl.evaluation.comparison import Row, all_metrics
from graphssl.evaluation.metrics import Metric, mean_defined
from graphssl.evaluation.problems import EvalSet
from graphssl.evaluation.questions import best_model
from graphssl.evaluation.verdict import Answered, Best, Difference, differences

# By row and then by seed. What failed is absent.
Collected: TypeAlias = Mapping[str, Mapping[int, Predictions]]


@dataclass(frozen=True)
class Ranking:
    """`rows` has the methods, the baselines, and last the rows that lack one of the `seeds` and are not ranked."""

    seeds: list[int]
    rows: dict[str, Row]
    differences: dict[str, Difference]
    metrics: dict[str, dict[str, float]]
    test_items: int
    best: Best | None  # Unless no baseline was scored.
    best_seed: int  # Of the first row.
    answered: list[Answered]


@dataclass(frozen=True)
class LabelBudget:
    """The row "pretrained" is, for each seed, the method in `chosen`: the best by the budget's own labels."""

    labels: int
    chosen: list[str]
    rows: dict[str, Row]
    differences: dict[str, Difference]


def rank(
    collected: Collected,
    methods: Collection[str],
    metric: Metric,
    on_draws: Callable[[int, int], None] | None = None,
) -> Ranking:
    """On the seeds of the method that finished most. At least one method must have answers."""
    seeds = max((sorted(collected.get(name, {})) for name in methods), key=len)
    whole = _having(collected, seeds)
    rows = {name: _row(list(found.values()), metric) for name, found in {**collected, **whole}.items()}
    order = sorted(rows, key=lambda n: (n not in whole, n not in methods, -_merit(rows[n].validation, metric)))
    rows, best = {name: rows[name] for name in order}, order[0]
    answered = _paired(whole, seeds)
    ranked = {name: row for name, row in rows.items() if name in whole}
    found, items = differences(answered, {name: row.values for name, row in ranked.items()}, best, metric, on_draws)
    against = {name: difference for name, difference in found.items() if name not in methods}
    return Ranking(
        seeds,
        rows,
        found,
        {name: all_metrics(answered, name, metric) for name in ranked},
        items,
        best_model({name: row.validation for name, row in ranked.items()}, against, metric) if against else None,
        max(seeds, key=lambda seed: _merit(whole[best][seed].validation, metric)),
        answered,
    )


def on_budget(
    labels: int, collected: Collected, methods: Collection[str], seeds: Sequence[int], metric: Metric
) -> LabelBudget | None:
    """The study's own ranking used more labels than the budget has, so it has no say in the choice of method."""
    whole = _having(collected, seeds)
    if not (candidates := [name for name in methods if name in whole]):
        return None
    chosen = [max(candidates, key=lambda name: _merit(whole[name][seed].validation, metric)) for seed in seeds]
    whole = {"pretrained": {seed: whole[name][seed] for seed, name in zip(seeds, chosen, strict=True)}, **whole}
    rows = {name: _row(list(found.values()), metric) for name, found in whole.items()}
    compared = {name: found for name, found in whole.items() if name not in methods}
    values = {name: rows[name].values for name in compared}
    return LabelBudget(labels, chosen, rows, differences(_paired(compared, seeds), values, "pretrained", metric)[0])


def _having(collected: Collected, seeds: Sequence[int]) -> Collected:
    return {name: {s: found[s] for s in seeds} for name, found in collected.items() if found.keys() >= set(seeds)}


def _merit(validation: float, metric: Metric) -> float:
    return -np.inf if np.isnan(validation) else metric.sign * validation


def _row(answers: Sequence[Predictions], metric: Metric) -> Row:
    tests = np.array([each.test(metric) for each in answers])
    validation = float(mean_defined(np.array([each.validation for each in answers])))
    return Row(
        float(tests.mean()), float(tests.std(ddof=1)) if np.ptp(tests) > 0 else None, tests.tolist(), validation
    )


def _paired(collected: Collected, seeds: Sequence[int]) -> list[Answered]:
    answered = []
    for seed in seeds:
        for sheets in zip(*(found[seed].sheets for found in collected.values()), strict=True):
            truth, items, _ = sheets[0]
            if not all(np.array_equal(sheet.items, items) for sheet in sheets):
                raise InputError(
                    f"The saved scores of seed {seed} are of different splits, as another NumPy may draw them. "
                    "Start a new study."
                )
            outputs = {name: sheet.outputs for name, sheet in zip(collected, sheets, strict=True)}
            answered.append(Answered(seed, EvalSet(truth, items, items), outputs))
    return answered
