import networkx as nx
import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.metrics.pairwise import cosine_similarity

import graphssl
from graphssl.inference.diagnostics import diagnose


@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
def test_the_figures_equal_their_definitions(shape):
    z = np.random.default_rng(0).normal(0.5, 1, shape)
    z[0] = 0
    found = diagnose(z)
    assert found.effective_rank == pytest.approx(np.exp(entropy(np.linalg.svd(z)[1])), rel=1e-5)
    assert found.mean_similarity == pytest.approx(cosine_similarity(z)[np.triu_indices(len(z), 1)].mean())
    assert not found.collapsed


def test_zero_embeddings_have_collapsed():
    assert diagnose(np.zeros((9, 4))).collapsed


def test_constant_features_on_a_ring_get_a_warning_with_the_rank(caplog):
    graphssl.pretrain(nx.cycle_graph(20), "dgi", width=8, epochs=2, node_features="constant")
    assert "collapsed: effective rank 1.0 of 8" in caplog.text


def test_the_checkpoint_keeps_them(run_folder):
    encoder = graphssl.load(run_folder)
    assert encoder.diagnostics.effective_rank == pytest.approx(diagnose(encoder.embed()).effective_rank, rel=1e-3)
