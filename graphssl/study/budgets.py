"""Scores with few labels.

A budget counts every label that a predictor gets. Twenty labels to train on beside five hundred to validate on
would be a budget of 520. So strengths and epochs are chosen within the budget, and the predictor is then fitted on
all of it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from jaxtyping import Int

from graphssl.data.targets import Split
from graphssl.errors import InputError
from graphssl.evaluation.evaluator import Evaluator
from graphssl.evaluation.featurizer import Featurizer
from graphssl.evaluation.plan import Trial
from graphssl.evaluation.predictions import FoldPredictions, Predictions
from graphssl.evaluation.predictors.base import Predictor
from graphssl.evaluation.predictors.grid_search import INNER_FOLDS
from graphssl.evaluation.tasks.base import Rows
from graphssl.evaluation.tasks.labels import LabelTask

DEFAULT_BUDGETS = (20, 60, 200, 600, 2000)
_MAX_DEFAULT_BUDGETS = 4
# A study saves the outputs of each row, seed and budget, so it keeps them for at most this many test rows.
MAX_TEST_ROWS = 10_000


def choose_budgets(asked: Sequence[int], trials: Sequence[Trial]) -> tuple[int, ...]:
    """Return the budgets that were asked for, or else the default ones that the split has the labels for."""
    task = cast(LabelTask, trials[0].task)
    most = len(task.development_rows)
    if asked and max(asked) > most:
        raise InputError(
            f"`budgets={max(asked)}` is more than the {most:,} labels that the split has for training and "
            "validation. Lower it, or give `split=` larger shares."
        )
    least = 2 * len(task.target.names) if task.target.kind == "classes" else 0
    defaults = [count for count in DEFAULT_BUDGETS if least <= count <= most][:_MAX_DEFAULT_BUDGETS]
    return tuple(sorted(set(asked)) or defaults)


def labelling_order(strata: Int[np.ndarray, " rows"], pool: Rows, seed: int) -> Rows:
    """Return `pool` in the order in which budgets take its rows.

    First comes a row of each class for each inner fold, and then all classes in proportion to their sizes.
    """
    rows = np.random.default_rng([seed, 5]).permutation(pool)
    by_class = np.argsort(strata[rows], kind="stable")
    _, starts, sizes = np.unique(strata[rows][by_class], return_index=True, return_counts=True)
    rank, turn = np.arange(len(rows)) - np.repeat(starts, sizes), np.zeros(len(rows))
    turn[by_class] = np.where(rank < INNER_FOLDS, rank - INNER_FOLDS, (rank + 0.5) / np.repeat(sizes, sizes))
    return rows[np.argsort(turn, kind="stable")]


def budget_split(trials: Sequence[Trial], count: int) -> Split:
    """Return the split that trains on `count` labels, given the trials of one seed.

    The test part stays as it is. Under folds there is none to keep, and all labels outside the budget are tested.
    """
    task = cast(LabelTask, trials[0].task)
    train = np.sort(labelling_order(task.target.strata(), task.development_rows, trials[0].seed)[:count])
    others = task.constraints.without_copies(np.setdiff1d(np.flatnonzero(task.target.labelled), train), train)
    return Split(train, None, others if len(trials) > 1 else task.split.test)


def predictions_on_budget(evaluator: Evaluator, predictor: Predictor[Any], count: int) -> Predictions:
    """Fit `predictor` to `count` labels of the evaluator's one seed, and return its test predictions."""
    trials = evaluator.plan.trials
    whole, seed, split = cast(LabelTask, trials[0].task), trials[0].seed, budget_split(trials, count)
    # Scalers and vocabularies need no labels, so they stay those of the whole split.
    task = replace(whole, split=split, featurizer=Featurizer(lambda _: whole.schema, whole.featurizer.encode))
    if predictor.trains:
        inner = whole.constraints.inner_folds(split.train, whole.target.strata(), INNER_FOLDS, seed)[0]
        held = Split(inner.train, inner.test, split.test)
        validated = evaluator.fit(predictor, replace(task, split=held), seed, 0)
        task = replace(task, split=replace(held, train=split.train))  # A refit does not use the validation part.
        final = evaluator.refit(predictor, task, [validated.selected], seed)
    else:
        final = validated = evaluator.fit(predictor, task, seed, 0)
    eval_set = task.eval_set("test")
    kept = np.sort(np.random.default_rng([seed, 6]).permutation(len(split.test))[:MAX_TEST_ROWS])
    fold = FoldPredictions(eval_set.truth[kept], eval_set.items[kept], final.predict(eval_set)[kept])
    return Predictions(validated.validation, [fold])
