"""Probes and baselines against scikit-learn and networkx, and the table that they make."""

import json

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC

import graphssl
from graphssl import InputError
from graphssl.data.splits.stratified import stratified_folds, stratified_split
from graphssl.data.targets import Target
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.predictors import probe
from graphssl.evaluation.predictors.estimators import ESTIMATORS
from graphssl.evaluation.predictors.grid_search import GridSearch, Hyperparameters
from graphssl.evaluation.predictors.heuristics import AdamicAdar, CommonNeighbours, ThreeStepPaths
from graphssl.evaluation.predictors.representations import PropagatedFeatures, RawFeatures, propagate
from graphssl.features.schema import fit_schema
from graphssl.inference.prediction import predict_rows
from graphssl.nn.snapshot import Snapshot
from tests.graphs import random_graph, two_kinds
from tests.messages import refused

X, Y = make_classification(300, 8, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
X = X * np.arange(1, 9)
SPLIT = stratified_split(Y, 0.3, 0.3, 0)


ACCURACY = Metric("accuracy", "classes")
VALUES = np.column_stack([X[:, 0] * 1e3 + 5e4, X[:, 1] - X[:, 2]]) + np.random.default_rng(0).normal(size=(300, 2))
FLAGS = np.column_stack([Y == 0, X[:, 0] > 3, np.zeros(300), np.ones(300)]).astype(float)
VALUES[::7, 1] = FLAGS[::5, 1] = np.nan
TARGETS = {
    "classes": (Target("y", "classes", Y, tuple("abcd")), ACCURACY),
    "binary": (Target("y", "classes", 1 * (Y == 0), tuple("ab")), Metric("roc-auc", "classes", 1)),
    "multi-label": (Target("y", "multi-label", FLAGS, tuple("abcd")), Metric("roc-auc", "multi-label")),
    "regression": (Target("y", "regression", VALUES, tuple("ab")), Metric("rmse", "regression")),
}


def select_and_test(search, split):
    """Return the best candidate, and its outputs for the test rows."""
    best = search.select(split, 0)
    return best, search.fit(split.train, best.hyperparameters, 0)[0](split.test)


def fit(x, y, kind, split):
    return select_and_test(GridSearch(x, Target("y", "classes", y, tuple("abc")), kind, ACCURACY), split)


@pytest.mark.parametrize("kind", ["logistic", "svm", "knn"])
def test_probes_equal_scikit_learn_pipelines(kind):
    def accuracy(scaling, strength, rows):
        model = {
            "logistic": LogisticRegression(C=strength, max_iter=1000),
            "svm": SVC(C=strength, break_ties=True),
            "knn": KNeighborsClassifier(int(strength), weights="distance"),
        }[kind]
        pipeline = make_pipeline(Normalizer() if scaling == "unit" else StandardScaler(), model)
        return pipeline.fit(X[SPLIT.train], Y[SPLIT.train]).score(X[rows], Y[rows])

    found, outputs = fit(X, Y, kind, SPLIT)
    best = max(
        accuracy(scaling, c, SPLIT.validation) for scaling, grid in ESTIMATORS[kind].grid.items() for c in grid
    )
    assert found.score == pytest.approx(best)
    assert ACCURACY(Y[SPLIT.test], outputs) == pytest.approx(accuracy(*found.hyperparameters, SPLIT.test))


@pytest.mark.parametrize("kind", ["logistic", "svm"])
@pytest.mark.parametrize("split", [SPLIT, stratified_folds(Y, 3, 0)[0]], ids=["validation", "inner folds"])
def test_test_rows_change_no_choice(kind, split):
    x, y = X.copy(), Y.copy()
    y[split.test] = np.random.default_rng(0).permutation(y[split.test])
    x[split.test] *= 100
    (honest, honest_outputs), (changed, changed_outputs) = fit(X, Y, kind, split), fit(x, y, kind, split)
    assert (honest.hyperparameters, honest.score) == (changed.hyperparameters, changed.score)
    assert ACCURACY(y[split.test], changed_outputs) < ACCURACY(Y[split.test], honest_outputs)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_every_probe_learns_a_binary_label_and_a_value_from_sparse_input(kind):
    x, labels, values = sparse.csr_array(X[:, :2]), 1 * (X[:, 0] > 0), VALUES[:, :1]
    auc, rmse = TARGETS["binary"][1], TARGETS["regression"][1]
    _, outputs = select_and_test(GridSearch(x, Target("y", "classes", labels, ("0", "1")), kind, auc), SPLIT)
    assert auc(labels[SPLIT.test], outputs) > 0.97
    _, outputs = select_and_test(GridSearch(x, Target("y", "regression", values, ("y",)), kind, rmse), SPLIT)
    assert rmse(values[SPLIT.test], outputs) < 0.5 * values.std()


@pytest.mark.parametrize("scaling", ["unit", "standard"])
@pytest.mark.parametrize("name", TARGETS)
def test_a_linear_probe_and_its_head_agree(name, scaling):
    """The targets have a class that never occurs, constant labels and blanks."""
    target, metric = TARGETS[name]
    predict, head = GridSearch(X, target, "logistic", metric).fit(SPLIT.train, Hyperparameters(scaling, 1), 0)
    outputs = predict(SPLIT.test)
    again = predict_rows(Snapshot.of(head), X[SPLIT.test].astype(np.float32), target.kind)
    np.testing.assert_allclose(again, outputs if name == "regression" else outputs.clip(0), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("balanced", [False, True])
def test_a_blank_label_is_left_out_and_never_zero(balanced):
    target, metric = TARGETS["multi-label"]
    search = GridSearch(X, target, "logistic", metric, balanced)
    outputs = search.fit(SPLIT.train, Hyperparameters("unit", 10), 0)[0](SPLIT.test)
    known, x = SPLIT.train[~np.isnan(FLAGS[SPLIT.train, 1])], Normalizer().transform(X)
    model = LogisticRegression(C=10, class_weight="balanced" if balanced else None).fit(x[known], FLAGS[known, 1])
    np.testing.assert_allclose(outputs[:, 1], model.predict_proba(x[SPLIT.test])[:, 1], atol=1e-3)


def test_the_svm_refuses_too_many_rows_before_anything_is_written(monkeypatch, run_folder, tmp_path):
    monkeypatch.setattr(probe, "SVM_MAX_ROWS", 5)
    with refused("--probe logistic"):
        graphssl.finetune(run_folder, probe="svm", out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_link_heuristics_equal_networkx():
    graph = nx.gnp_random_graph(30, 0.2, seed=0)
    data, pairs = graphssl.load_data(graph), np.array(list(nx.non_edges(graph)))
    common = [len(nx.common_neighbors(graph, *pair)) for pair in pairs]
    np.testing.assert_allclose(CommonNeighbours().score(data, pairs), common)
    index = [score for *_, score in nx.adamic_adar_index(graph, pairs.tolist())]
    np.testing.assert_allclose(AdamicAdar().score(data, pairs), index)
    paths = [
        sum((graph.degree[a] * graph.degree[b]) ** -0.5 for a in graph[u] for b in graph[v] if b in graph[a])
        for u, v in pairs
    ]
    np.testing.assert_allclose(ThreeStepPaths().score(data, pairs), paths)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_feature_baselines_equal_their_definition(is_sparse):
    graphs = [random_graph(size, size, sparse=is_sparse) for size in (7, 9)]
    data = graphssl.load_data(graphs)
    features = fit_schema(data).encode(data).nodes
    dense = sparse.csr_array(features).toarray()
    looped = nx.to_numpy_array(nx.disjoint_union_all(graphs)) + np.eye(16)
    smoothing = looped / np.sqrt(np.outer(looped.sum(1), looped.sum(1)))
    for baseline, nodes in ((RawFeatures, dense), (PropagatedFeatures, smoothing @ smoothing @ dense)):
        for level, expected in (("node", nodes), ("graph", [nodes[:7].sum(0), nodes[7:].sum(0)])):
            np.testing.assert_allclose(
                sparse.csr_array(propagate(data, features, level, baseline.hops)).toarray(), expected, atol=1e-5
            )


def test_one_seed_prints_no_spread(run_folder):
    results = graphssl.finetune(run_folder, split="folds:3")
    assert list(results.rows) == ["pretrained", "untrained", "raw", "propagated"]
    assert "±" not in str(results)
    assert results.setting == "transductive"
    assert json.loads(results.to_json())["rows"]["raw"]["std"] is None


def test_seeds_vary_a_random_split(run_folder):
    results = graphssl.finetune(run_folder, split="random:0.3,0.3", seeds=3)
    row = results.rows["raw"]
    assert (row.mean, row.std) == pytest.approx((np.mean(row.values), np.std(row.values, ddof=1)))
    assert row.std > 0
    assert "3 seeds, which vary the split" in str(results)
    assert graphssl.finetune(run_folder, split="random:0.3,0.3", seed=2).rows["raw"].values == row.values[2:]


def test_a_task_without_labels_names_the_one_that_has_them(run_folder):
    with refused(r"no node labels\. Use --task graph"):
        graphssl.finetune(run_folder, task="node")


def test_other_data_is_called_transfer():
    encoder = graphssl.pretrain(two_kinds(4), depth=1, width=4, epochs=1)
    assert graphssl.finetune(encoder, two_kinds(16)[4:], split="folds:2").setting == "transfer"
    assert graphssl.finetune(encoder, two_kinds(12)[::-1], split="folds:2").setting == "transductive"
    with pytest.raises(InputError, match="give the data"):
        graphssl.finetune(encoder)


def test_dgi_on_cora_beats_the_untrained_encoder(public):
    encoder = graphssl.pretrain(public("cora"), "dgi", epochs=100)
    results = graphssl.finetune(encoder, seeds=2)
    scores = {name: row.mean for name, row in results.rows.items()}
    assert scores["pretrained"] > max(0.8, scores["untrained"] + 0.04)
    assert scores["propagated"] > 0.79 > scores["untrained"] > scores["raw"] > 0.55
    # On a given split, only the untrained encoder depends on the seed.
    assert [name for name, row in results.rows.items() if row.std is not None] == ["untrained"]


def test_the_verdict_counts_a_graph_that_is_listed_twice_once():
    graphs, encoder = two_kinds(24), graphssl.pretrain(two_kinds(4), depth=1, width=4, epochs=1)
    once, twice = (graphssl.finetune(encoder, data, split="folds:2") for data in (graphs, graphs * 2))
    assert twice.verdict.test_items == once.verdict.test_items <= 24
