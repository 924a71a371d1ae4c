"""Ordering a study's methods and baselines by their validation scores, with all labels and with few."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphssl.evaluation.comparison import Row
from graphssl.evaluation.metrics import Metric, mean_defined
from graphssl.evaluation.predictions import PredictionTable
from graphssl.evaluation.verdict import Difference, Groups, paired_differences

# Among the rows of a budget, this one holds the best method of each seed.
BEST_METHOD = "pretrained"


class Ranking(NamedTuple):
    """A study's rows in order: the methods from the best down, and then the baselines.

    Attributes:
        ranked: The rows that have every seed of the method that finished most.
        unranked: The rows that lack one of those seeds.
        best_seed: The seed on which the first row validates best.
    """

    ranked: PredictionTable
    unranked: PredictionTable
    best_seed: int


@dataclass(frozen=True)
class LabelBudget:
    """The scores with this many `labels`.

    The row "pretrained" is, for each seed, the method in `chosen`: the one that is best by the budget's own labels.
    """

    labels: int
    chosen: list[str]
    rows: dict[str, Row]
    differences: dict[str, Difference]


def rank(table: PredictionTable, methods: Collection[str], metric: Metric) -> Ranking:
    """Order the rows by their mean validation score. At least one of the `methods` must have predictions."""

    def in_order(rows: PredictionTable) -> PredictionTable:
        means = {name: mean_defined(np.array([each.validation for each in rows[name].values()])) for name in rows}
        order = sorted(rows, key=lambda name: (name not in methods, -metric.merit(float(means[name]))))
        return {name: rows[name] for name in order}

    seeds = max((sorted(table.get(name, {})) for name in methods), key=len)
    ranked = in_order(_with_all_seeds(table, seeds))
    first = next(iter(ranked.values()))
    best_seed = max(seeds, key=lambda seed: metric.merit(first[seed].validation))
    return Ranking(ranked, in_order({name: row for name, row in table.items() if name not in ranked}), best_seed)


def score_budget(
    labels: int,
    table: PredictionTable,
    methods: Collection[str],
    seeds: Sequence[int],
    metric: Metric,
    groups: Groups = None,
) -> LabelBudget | None:
    """Compare the best method with the baselines on a budget, or return `None` if no method has all `seeds`.

    The study's own ranking used more labels than the budget has, so it has no say in the choice of method.
    """
    table = _with_all_seeds(table, seeds)
    if not (candidates := [name for name in methods if name in table]):
        return None
    chosen = [max(candidates, key=lambda name: metric.merit(table[name][seed].validation)) for seed in seeds]
    table = {BEST_METHOD: {seed: table[name][seed] for seed, name in zip(seeds, chosen, strict=True)}, **table}
    compared = {name: row for name, row in table.items() if name not in methods}
    rows = {name: Row.of(row, metric) for name, row in table.items()}
    return LabelBudget(labels, chosen, rows, paired_differences(compared, BEST_METHOD, metric, groups)[0])


def _with_all_seeds(table: PredictionTable, seeds: Sequence[int]) -> PredictionTable:
    return {name: {seed: row[seed] for seed in seeds} for name, row in table.items() if row.keys() >= set(seeds)}
