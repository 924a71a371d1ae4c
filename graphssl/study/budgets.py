"""Scores with few labels.

A budget counts every label that a row gets. Twenty labels to train on beside five hundred to validate on would
be a budget of 520, so strengths and epochs are chosen within the budget, and the row is then fitted on all of it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Int

from graphssl.data.targets import Split
from graphssl.errors import InputError
from graphssl.evaluation.answers import FoldPredictions, Predictions
from graphssl.evaluation.comparison import Trial
from graphssl.evaluation.probes import INNER_FOLDS
from graphssl.evaluation.problems import Encoding, LabelProblem, Rows
from graphssl.evaluation.rows import Evaluator
from graphssl.nn.snapshot import Snapshot

LADDER, _MOST_RUNGS = (20, 60, 200, 600, 2000), 4
# A study saves the outputs of each row, seed and budget.
MOST_TEST_ROWS = 10_000


def _first(trials: Sequence[Trial]) -> LabelProblem:
    problem = trials[0].problem
    assert isinstance(problem, LabelProblem)
    return problem


def _pool(split: Split) -> Rows:
    return split.train if split.validation is None else np.union1d(split.train, split.validation)


def choose_budgets(asked: Sequence[int], trials: Sequence[Trial]) -> tuple[int, ...]:
    """Those that were asked for, if the split has that many labels, or else the rungs of the ladder that fit."""
    problem = _first(trials)
    most = len(_pool(problem.split))
    if asked and max(asked) > most:
        raise InputError(
            f"`budgets={max(asked)}` is more than the {most:,} labels that the split has for training and "
            "validation. Lower it, or give `split=` larger shares."
        )
    least = 2 * len(problem.target.names) * (problem.target.kind == "classes")
    return tuple(sorted(set(asked)) or [count for count in LADDER if least <= count <= most][:_MOST_RUNGS])


def labelling_order(strata: Int[np.ndarray, " rows"], pool: Rows, seed: int) -> Rows:
    """Each budget is a start of this order: a row of each class for each inner fold, then all in proportion."""
    rows = np.random.default_rng([seed, 5]).permutation(pool)
    by_class = np.argsort(strata[rows], kind="stable")
    _, starts, sizes = np.unique(strata[rows][by_class], return_index=True, return_counts=True)
    rank, turn = np.arange(len(rows)) - np.repeat(starts, sizes), np.zeros(len(rows))
    turn[by_class] = np.where(rank < INNER_FOLDS, rank - INNER_FOLDS, (rank + 0.5) / np.repeat(sizes, sizes))
    return rows[np.argsort(turn, kind="stable")]


def budget_split(trials: Sequence[Trial], count: int) -> Split:
    """The test part stays as it is. Under folds there is none to keep, and all labels outside the budget test."""
    problem = _first(trials)
    train = np.sort(labelling_order(problem.target.strata(), _pool(problem.split), trials[0].seed)[:count])
    others = problem.constraints.without_copies(np.setdiff1d(np.flatnonzero(problem.target.labelled), train), train)
    return Split(train, None, others if len(trials) > 1 else problem.split.test)


def answers_on_budget(evaluator: Evaluator, name: str, trials: Sequence[Trial], count: int) -> Predictions:
    whole, seed, split = _first(trials), trials[0].seed, budget_split(trials, count)
    # Scalers and vocabularies need no labels, so they stay those of the whole split.
    problem = replace(whole, split=split, encoding=Encoding(lambda _: whole.schema, whole.encoding.encode))
    if evaluator.is_trained(name):
        inner = whole.constraints.inner_folds(split.train, whole.target.strata(), INNER_FOLDS, seed)[0]
        held = Split(inner.train, inner.test, split.test)
        fit = evaluator.fit(name, replace(problem, split=held), seed, 0)
        problem = replace(problem, split=replace(held, train=split.train))  # Refitting does not validate.
        final = evaluator.refit(name, problem, [fit], seed)
        assert final.encoder is not None and final.head is not None
        outputs = problem.answerer("test")(Snapshot.of(final.encoder), Snapshot.of(final.head))
    else:
        fit = evaluator.fit(name, problem, seed, 0)
        outputs = fit.outputs
    kept = np.sort(np.random.default_rng([seed, 6]).permutation(len(split.test))[:MOST_TEST_ROWS])
    return Predictions(
        fit.validation, [FoldPredictions(whole.target.values[split.test[kept]], split.test[kept], outputs[kept])]
    )
