import json

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC

import graphssl
from graphssl import InputError, metrics
from graphssl.data.splits import stratified_folds, stratified_split
from graphssl.evaluation import baselines, probes
from graphssl.evaluation.probes import GRIDS, Probe
from graphssl.inputs.schema import fit_schema
from tests.graphs import random_graph, two_kinds

X, Y = make_classification(300, 8, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
X = X * np.arange(1, 9)
SPLIT = stratified_split(Y, 0.3, 0.3, 0)


@pytest.mark.parametrize("kind", GRIDS)
def test_probes_equal_scikit_learn_pipelines(kind):
    def accuracy(scaling, strength, rows):
        model = SVC(C=strength, break_ties=True) if kind == "svm" else LogisticRegression(C=strength, max_iter=1000)
        pipeline = make_pipeline(Normalizer() if scaling == "unit" else StandardScaler(), model)
        return pipeline.fit(X[SPLIT.train], Y[SPLIT.train]).score(X[rows], Y[rows])

    (score,) = Probe(X, Y, kind, "accuracy").score([SPLIT], 0)
    best = max(accuracy(scaling, c, SPLIT.validation) for scaling, grid in GRIDS[kind].items() for c in grid)
    assert score.validation == pytest.approx(best)
    assert score.test == pytest.approx(accuracy(*score.choice, SPLIT.test))


@pytest.mark.parametrize("kind", GRIDS)
@pytest.mark.parametrize("split", [SPLIT, stratified_folds(Y, 3, 0)[0]], ids=["validation", "inner folds"])
def test_test_rows_change_no_choice(kind, split):
    x, y = X.copy(), Y.copy()
    y[split.test] = np.random.default_rng(0).permutation(y[split.test])
    x[split.test] *= 100
    (honest,), (changed,) = (Probe(*pair, kind, "accuracy").score([split], 0) for pair in ((X, Y), (x, y)))
    assert (honest.choice, honest.validation) == (changed.choice, changed.validation)
    assert changed.test < honest.test


@pytest.mark.parametrize("kind", GRIDS)
def test_binary_roc_auc_on_sparse_input(kind):
    labels = (X[:, 0] > 0).astype(int)
    (score,) = Probe(sparse.csr_array(X[:, :2]), labels, kind, "roc-auc").score([SPLIT], 0)
    assert score.test > 0.98


def test_roc_auc_counts_pairs_and_ties():
    rng = np.random.default_rng(0)
    labels, scores = rng.integers(3, size=50), rng.integers(4, size=(50, 4))
    wins = [np.sign(scores[labels == c, c][:, None] - scores[labels != c, c]).mean() for c in range(3)]
    assert metrics.roc_auc(labels, scores) == pytest.approx((np.mean(wins) + 1) / 2)
    assert metrics.roc_auc(labels, np.ones((50, 3))) == 0.5
    with pytest.raises(InputError, match="undefined"):
        metrics.roc_auc(np.zeros(5, int), scores[:5])


def test_the_svm_refuses_too_many_rows(monkeypatch):
    monkeypatch.setattr(probes, "SVM_MOST_ROWS", 50)
    with pytest.raises(InputError, match="--probe logistic"):
        Probe(X, Y, "svm", "accuracy").score([SPLIT], 0)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_feature_baselines_equal_their_definition(is_sparse):
    graphs = [random_graph(size, size, sparse=is_sparse) for size in (7, 9)]
    data = graphssl.load_data(graphs)
    features = fit_schema(data).encode(data).nodes
    dense = sparse.csr_array(features).toarray()
    looped = nx.to_numpy_array(nx.disjoint_union_all(graphs)) + np.eye(16)
    smoothing = looped / np.sqrt(np.outer(looped.sum(1), looped.sum(1)))
    for baseline, nodes in ((baselines.raw, dense), (baselines.propagated, smoothing @ smoothing @ dense)):
        for level, expected in (("node", nodes), ("graph", [nodes[:7].sum(0), nodes[7:].sum(0)])):
            np.testing.assert_allclose(
                sparse.csr_array(baseline(data, features, level)).toarray(), expected, atol=1e-5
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
    with pytest.raises(InputError, match=r"no node labels\. Use --task graph"):
        graphssl.finetune(run_folder, task="node")


def test_other_data_is_called_transfer():
    encoder = graphssl.pretrain(two_kinds(4), depth=1, width=4, epochs=1)
    assert graphssl.finetune(encoder, two_kinds(12), split="folds:2").setting == "transfer"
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
