"""A study's choices, on predictions whose scores are known."""

import numpy as np
import pytest

from graphssl import InputError
from graphssl.evaluation.comparison import compare_rows
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.predictions import FoldPredictions, Predictions
from graphssl.study.budgets import labelling_order
from graphssl.study.ranking import rank, score_budget

ACCURACY, ITEMS = Metric("accuracy", "classes"), np.arange(200)


def predictions(validation, test, items=ITEMS):
    """The first `test` share of the items is predicted right."""
    truth = items % 3
    said = np.where(np.arange(len(items)) < round(test * len(items)), truth, (truth + 1) % 3)
    return Predictions(validation, [FoldPredictions(truth, items, np.eye(3)[said])])


def seeds(*scores):
    return {seed: predictions(*pair) for seed, pair in enumerate(scores)}


def compared(table, methods):
    roles = {name: "scratch" if name.startswith("scratch") else "baseline" for name in table}
    roles |= dict.fromkeys(methods, "pretrained")
    ranked = rank(table, methods, ACCURACY).ranked
    return compare_rows(ranked, ACCURACY, roles=roles, control=None, seeded=ranked, splits_vary=False)


def test_the_method_the_seed_and_the_baseline_are_chosen_on_validation():
    table = {
        "a": seeds((0.6, 0.99), (0.6, 0.95)),
        "raw": seeds((0.4, 0.9), (0.4, 0.9)),
        "propagated": seeds((0.9, 0.5), (0.9, 0.5)),
        "b": seeds((0.7, 0.8), (0.8, 0.78)),
    }
    ranking, best_seed = compared(table, ["a", "b"]), rank(table, ["a", "b"], ACCURACY).best_seed
    assert list(ranking.rows) == ["b", "a", "propagated", "raw"]
    assert (best_seed, ranking.best_model.baseline, ranking.best_model.row) == (1, "propagated", "propagated")
    assert ranking.rows["b"].std == pytest.approx(np.std([0.8, 0.78], ddof=1))
    assert ranking.rows["raw"].std is None
    gain = ranking.differences["propagated"]
    assert gain.mean == pytest.approx(0.29)
    reach = 1.96 * np.sqrt(0.29 * 0.71 / 200 + 0.01**2)  # Of a paired share, and of the mean of two seeds.
    assert (gain.high - gain.low) / 2 == pytest.approx(reach, rel=0.15)


def test_the_lowest_error_ranks_first():
    fold = FoldPredictions(np.ones((30, 1)), np.arange(30), np.zeros((30, 1)))
    table = {name: {0: Predictions(error, [fold])} for name, error in {"nan": np.nan, "a": 2, "b": 1}.items()}
    assert list(rank(table, list(table), Metric("rmse", "regression")).ranked) == ["b", "a", "nan"]


def test_a_win_over_a_flattered_scratch_must_hold_against_the_rest():
    scores = {"a": (0.8, 0.8), "scratch": (0.9, 0.5), "scratch-a": (0.85, 0.5), "raw": (0.7, 0.8)}
    assert compared({name: seeds(pair) for name, pair in scores.items()}, ["a"]).best_model.baseline == "raw"


def test_a_method_that_lacks_a_seed_is_shown_and_not_ranked():
    table = {"lucky": seeds((0.99, 0.99)), "a": seeds((0.6, 0.6), (0.6, 0.6)), "raw": seeds(*[(0.5, 0.5)] * 2)}
    ranking = rank(table, ["lucky", "a", "absent"], ACCURACY)
    assert (list(ranking.ranked), list(ranking.unranked)) == (["a", "raw"], ["lucky"])
    assert list(compared(table, ["lucky", "a", "absent"]).differences) == ["raw"]


def test_scores_of_different_splits_are_never_paired():
    with pytest.raises(InputError, match="different splits"):
        compared({"a": {0: predictions(1, 1)}, "raw": {0: predictions(1, 1, ITEMS + 1)}}, ["a"])


def test_a_budget_chooses_each_seeds_method_by_its_own_labels():
    table = {
        "a": seeds((0.9, 0.5), (0.1, 0.9)),
        "b": seeds((0.5, 0.9), (0.5, 0.6)),
        "raw": seeds(*[(1, 0.4)] * 2),
    }
    budget = score_budget(20, table, ["a", "b"], [0, 1], ACCURACY)
    assert (budget.chosen, budget.rows["pretrained"].values) == (["a", "b"], [0.5, 0.6])
    assert budget.differences["raw"].mean == pytest.approx(0.15)


def test_a_budget_holds_the_rare_class_and_then_keeps_the_proportions():
    strata, pool = np.repeat([0, 1, 2], [1400, 580, 20]), np.arange(0, 2000, 2)
    order = labelling_order(strata, pool, 0)
    assert sorted(order) == list(pool)
    assert list(np.bincount(strata[order[:9]])) == [3, 3, 3]
    np.testing.assert_allclose(np.bincount(strata[order[:500]]), [350, 145, 5], atol=1)
    assert set(order[:9]) != set(labelling_order(strata, pool, 1)[:9])


def test_saved_predictions_come_back_by_fold_and_damage_is_named(tmp_path):
    path = tmp_path / "a.npz"
    Predictions(0.5, [*predictions(0, 0.5).folds, *predictions(0, 1, ITEMS[:10]).folds]).write(path)
    assert (Predictions.read(path).validation, Predictions.read(path).score(ACCURACY)) == (0.5, 0.75)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="damaged"):
        Predictions.read(path)
    np.savez(path, format_version=2)
    with pytest.raises(InputError, match="format 2"):
        Predictions.read(path)
