"""Metrics against scikit-learn and their definitions, and the verdict's error rates."""

import numpy as np
import pytest
from sklearn import metrics as reference

from graphssl.evaluation.comparison import Row, best_model
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.predictions import FoldPredictions, Predictions
from graphssl.evaluation.verdict import Difference, outcome_of, paired_differences

BINARY = {
    "accuracy": lambda y, s, **kw: reference.accuracy_score(y, s > 0.5, **kw),
    "precision": lambda y, s, **kw: reference.precision_score(y, s > 0.5, **kw),
    "recall": lambda y, s, **kw: reference.recall_score(y, s > 0.5, **kw),
    "f1": lambda y, s, **kw: reference.f1_score(y, s > 0.5, **kw),
    "roc-auc": reference.roc_auc_score,
    "average-precision": reference.average_precision_score,
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", BINARY)
def test_labels_with_ties_blanks_and_weights(name, seed):
    rng = np.random.default_rng(seed)
    truth, scores = 1.0 * (rng.random((60, 3)) < 0.4), rng.integers(1, 8, size=(60, 3)) / 7.5
    truth[rng.random(truth.shape) < 0.2] = np.nan
    weights = rng.poisson(1, (2, 60)).astype(float)
    known = ~np.isnan(truth)
    expected = [
        np.mean([BINARY[name](truth[k, c], scores[k, c], sample_weight=w[k]) for c, k in enumerate(known.T)])
        for w in weights
    ]
    np.testing.assert_allclose(Metric(name, "multi-label").weighted(truth, scores, weights), expected)
    pooled = reference.f1_score(truth[known], scores[known] > 0.5)
    assert Metric("micro-f1", "multi-label")(truth, scores) == pytest.approx(pooled)


def test_classes_average_and_two_classes_score_the_positive_one():
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(3, size=80), rng.dirichlet(np.ones(3), 80)
    assert Metric("f1", "classes")(truth, scores) == pytest.approx(
        reference.f1_score(truth, scores.argmax(1), average="macro")
    )
    assert Metric("roc-auc", "classes")(truth, scores) == pytest.approx(
        reference.roc_auc_score(truth, scores, multi_class="ovr")
    )
    truth, scores = truth % 2, scores[:, :2]
    for positive in (0, 1):
        assert Metric("precision", "classes", positive)(truth, scores) == pytest.approx(
            reference.precision_score(truth, scores.argmax(1), pos_label=positive)
        )


def test_errors_of_values():
    truth, values = np.random.default_rng(0).normal(size=(2, 40, 2))
    assert Metric("rmse", "regression")(truth, values) == pytest.approx(
        reference.root_mean_squared_error(truth, values)
    )
    assert Metric("mae", "regression")(truth, values) == pytest.approx(reference.mean_absolute_error(truth, values))


@pytest.mark.parametrize("k", [1, 5, 20])
def test_hits_counts_links_strictly_above_the_kth_non_edge(k):
    rng = np.random.default_rng(k)
    truth, scores = 1.0 * (rng.random((90, 1)) < 0.5), rng.integers(12, size=(90, 1))
    bar = np.sort(scores[truth == 0])[-k]
    assert Metric.parse(f"Hits@{k}", "links")(truth, scores) == pytest.approx(np.mean(scores[truth == 1] > bar))


def test_constant_scores_give_a_half_and_the_middle_rank_in_any_order():
    for truth in ([1, 1, 0, 0, 0], [0, 0, 0, 1, 1]):
        assert Metric("roc-auc", "links")(1.0 * np.array(truth)[:, None], np.ones((5, 1))) == 0.5
    mrr = Metric("mrr", "links")
    assert mrr(np.ones((3, 1)), np.ones((3, 11))) == pytest.approx(1 / 6)
    assert mrr(np.ones((2, 1)), np.array([[5, 1, 2, 3], [2, 3, 2, 1]])) == pytest.approx((1 + 1 / 2.5) / 2)


def test_a_label_with_one_class_or_none_is_undefined_and_not_averaged():
    truth = np.array([[1, 1, np.nan], [0, 1, np.nan], [np.nan, 1, np.nan]])
    metric = Metric("roc-auc", "multi-label")
    assert metric.defined(truth, 3).tolist() == [True, False, False]
    assert metric(truth, np.array([[0.6, 0, 0], [0.4, 1, 0], [0.9, 0, 0]])) == 1


def trial(rng, items, seeds, gain, spread=0.0):
    """Two rows that are right on an item by its own luck, the first more often by `gain` give or take `spread`."""
    truth, metric, luck = np.zeros(items, int), Metric("accuracy", "classes"), rng.random((2, items))
    table = {"a": {}, "b": {}}
    for seed in range(seeds):
        right = {"a": luck[0] < 0.6 + gain + spread * rng.normal(), "b": luck[1] < 0.6}
        for name, hit in right.items():
            table[name][seed] = Predictions(
                0, [FoldPredictions(truth, np.arange(items), np.column_stack([hit, ~hit]))]
            )
    difference = paired_differences(table, "a", metric)[0]["b"]
    return difference, outcome_of(difference, metric)


@pytest.mark.parametrize(("seeds", "spread"), [(1, 0), (5, 0), (5, 0.1)])
def test_the_interval_covers_the_true_difference(seeds, spread):
    """Seeds that share their test items must not narrow it, and seeds that differ must widen it."""
    rng = np.random.default_rng(0)
    found = [trial(rng, 150, seeds, 0.1, spread)[0] for _ in range(120)]
    assert 0.88 <= np.mean([each.low <= 0.1 <= each.high for each in found]) < 1


@pytest.mark.parametrize(
    ("low", "expected"),
    [(0.01, ("scratch", "better")), (-0.01, ("untrained", "no clear difference"))],
    ids=["holds", "does not hold"],
)
def test_a_win_over_scratch_must_hold_against_the_best_of_the_rest(low, expected):
    rows = {
        name: Row(0, None, [0], score) for name, score in {"raw": 0.7, "scratch": 0.9, "untrained": 0.8}.items()
    }
    found = {
        "raw": Difference(0, -1, 1),
        "scratch": Difference(0.1, 0.05, 0.15),
        "untrained": Difference(0.05, low, 0.1),
    }
    roles = {"raw": "baseline", "scratch": "scratch", "untrained": "untrained"}
    best = best_model(rows, found, roles, Metric("accuracy", "classes"))
    assert (best.baseline, best.outcome) == expected


def test_copies_of_the_test_items_do_not_narrow_the_interval():
    metric, right = Metric("accuracy", "classes"), np.random.default_rng(0).random((2, 200)) < 0.6

    def interval(copies, groups):
        items = np.arange(200 * copies)
        outputs = [np.tile(np.column_stack([hit, ~hit]), (copies, 1)) for hit in right]
        table = {
            name: {0: Predictions(0, [FoldPredictions(0 * items, items, each)])}
            for name, each in zip("ab", outputs, strict=True)
        }
        differences, count = paired_differences(table, "a", metric, groups)
        return differences["b"].high - differences["b"].low, count

    width = interval(1, None)[0]
    assert interval(4, np.arange(800) % 200) == pytest.approx((width, 200))
    assert interval(4, None) == pytest.approx((width / 2, 800), rel=0.15)


def test_outcomes():
    rng = np.random.default_rng(0)
    assert [trial(rng, 400, 1, gain)[1] for gain in (0.2, -0.2)] == ["helped", "hurt"]
    difference, outcome = trial(rng, 12, 1, 0.4)
    assert (difference.low, outcome) == (None, "no clear difference")
    assert outcome_of(trial(rng, 400, 1, 0.2)[0], Metric("rmse", "regression")) == "hurt"
