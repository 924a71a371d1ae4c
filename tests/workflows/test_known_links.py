"""Which links `predict` takes for known."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import graphssl
from graphssl import InputError
from graphssl.evaluation.predictors.heuristics import ThreeStepPaths

SMALL = {"mode": "scratch", "task": "link", "head": "bilinear", "depth": 1, "width": 4, "norm": "none", "epochs": 2}
PLAYS = [(f"user{a}", f"item{b}") for a, b in sorted(nx.bipartite.random_graph(30, 20, 0.3, seed=0).edges)]


def plays(parts):
    rows = [(*pair, parts[at % len(parts)]) for at, pair in enumerate(PLAYS)]
    return pd.DataFrame(rows, columns=["source", "target", "split"])


def proposed(model, data, **flags):
    table = model.predict(data, top_k=20, **flags)
    return dict(zip(zip(table["source"], table["destination"], strict=True), table["score"], strict=True))


@pytest.mark.parametrize(
    "parts", [["test", *["train"] * 7], ["valid", "test", *["train"] * 6]], ids=["two parts", "three parts"]
)
def test_only_the_users_test_rows_can_be_proposed_and_they_change_no_score(parts):
    table = plays(parts)
    data, is_test = graphssl.load_data(table, directed=True), (table.split == "test").tolist()
    model = graphssl.finetune("gcn", data, **SMALL).model
    found = proposed(model, data)
    assert [pair in found for pair in PLAYS] == is_test
    assert (model.predict(data, pairs=PLAYS)["linked"] == 0).tolist() == is_test
    assert not proposed(model, data, all_edges=True).keys() & set(PLAYS)

    known = graphssl.load_data(table[table.split != "test"].drop(columns="split"), directed=True)
    without = proposed(model, known)
    np.testing.assert_allclose([found[pair] for pair in without], list(without.values()), rtol=1e-5)


def test_links_that_we_held_out_are_known_and_their_scores_stay_honest(tmp_path):
    data = graphssl.load_data(plays(["train"]).drop(columns="split"), directed=True)
    steps = []
    results = graphssl.finetune("gcn", data, on_progress=lambda *step: steps.append(step), **SMALL)
    assert {"raw", "adamic-adar", "three-step-paths", "refitting"} <= {name for *_, name in steps}
    scored = graphssl.finetune("gcn", data, no_refit=True, **SMALL).model
    results.model.save(tmp_path)
    model = graphssl.load_model(tmp_path)
    assert not proposed(model, data).keys() & set(PLAYS)
    assert proposed(model, data) == proposed(model, data, all_edges=True) != proposed(scored, data, all_edges=True)
    for part in ("validation", "test"):
        table = model.predict(data, pairs=part)
        assert metrics.roc_auc_score(table["linked"], table["score"]) == pytest.approx(results.kept[part])
        np.testing.assert_allclose(table["score"], scored.predict(data, pairs=part)["score"], rtol=1e-5)

    model.predict(data, on_progress=lambda *step: steps.append(step))
    assert steps[-1] == (0, 30)
    (tmp_path / "test-outputs.npz").unlink()
    with pytest.raises(InputError, match="has learned from its test links"):
        graphssl.load_model(tmp_path).predict(data, pairs="test")


def test_three_step_paths_report_each_block_and_match_the_matrix_product():
    graph, done = nx.gnm_random_graph(3000, 9000, seed=0), []
    pairs = np.random.default_rng(0).integers(3000, size=(6000, 2))
    scores = ThreeStepPaths().score(graphssl.load_data(graph), pairs, lambda count, _: done.append(count))
    adjacency = nx.to_scipy_sparse_array(graph).astype(float)
    step = adjacency * np.maximum(adjacency.sum(axis=0), 1) ** -0.5
    np.testing.assert_allclose(scores, (step @ step @ adjacency).tocsr()[pairs[:, 0], pairs[:, 1]])
    assert done == [0, 2796, 5592]
