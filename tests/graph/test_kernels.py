import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from graphssl.graph.edit import fill_tail, has_edge, keep_nodes, reserve_edges
from graphssl.graph.features import matmul, pad_sparse
from graphssl.graph.kernels.backends import BACKENDS
from graphssl.graph.kernels.pool import pool
from graphssl.graph.propagate import gcn_propagate, propagate
from graphssl.graph.shuffle import shuffle_rows
from tests.graphs import adjacency, batch_of, random_graph


@pytest.fixture(params=["this platform's", "default"])
def backend(request, monkeypatch):
    """Runs a test with the backend of this platform, and again with the one that any other platform gets."""
    if request.param == "default":
        monkeypatch.setitem(BACKENDS, "spmm", {"default": BACKENDS["spmm"]["default"]})


def normal(seed, *shape):
    return jnp.asarray(np.random.default_rng(seed).normal(size=shape), jnp.float32)


def pulled_back(function, cotangent, *arguments):
    def both(*arguments):
        value, backward = jax.vjp(function, *arguments)
        return value, *backward(cotangent)

    return jax.jit(both)(*arguments)


@pytest.mark.parametrize("seed", range(3))
def test_propagate_and_its_gradients_equal_the_dense_product(backend, seed):
    batch = reserve_edges(batch_of([random_graph(9, seed), random_graph(5, seed + 9)], padding=3), 2)
    batch = fill_tail(batch, jnp.array([[8, 1], [2, 3]]), jnp.array([True, False]))
    batch = keep_nodes(batch, jnp.arange(18) != 4)
    x, cotangent, weight = normal(0, 18, 4), normal(1, 18, 4), normal(2, len(batch.senders))
    value, of_x, of_weight = pulled_back(lambda x, w: propagate(batch, x, w), cotangent, x, weight)
    dense = adjacency(batch, weight)
    assert dense[8, 1] != 0 and not np.allclose(dense, dense.T)
    np.testing.assert_allclose(value, dense @ x, atol=1e-5)
    np.testing.assert_allclose(of_x, dense.T @ cotangent, atol=1e-5)
    expected = np.asarray(cotangent @ x.T)[batch.receivers, batch.senders] * batch.edges.mask
    np.testing.assert_allclose(of_weight, expected, atol=1e-5)


def test_gcn_propagate_equals_the_normalised_adjacency_of_networkx():
    graph = random_graph(10, 0)
    looped = nx.to_numpy_array(graph) + np.eye(10)
    scale = np.diag(looped.sum(axis=1) ** -0.5)
    x = normal(0, 11, 3)
    np.testing.assert_allclose(
        jax.jit(gcn_propagate)(batch_of(graph), x)[:10], scale @ looped @ scale @ x[:10], atol=1e-5
    )


@pytest.mark.parametrize("readout", ["sum", "mean", "max"])
def test_pooling_leaves_out_masked_nodes_and_gives_zero_for_none(backend, readout):
    batch = batch_of([nx.path_graph(4), nx.empty_graph(1), nx.path_graph(3)], padding=2)
    batch = keep_nodes(batch, ~jnp.isin(jnp.arange(11), jnp.array([1, 4])))
    x, cotangent = normal(0, 11, 3), normal(1, 6, 3)

    def by_hand(x):
        first, third = (getattr(jnp, readout)(x[jnp.array(rows)], axis=0) for rows in ([0, 2, 3], [5, 6, 7]))
        return jnp.zeros((6, 3)).at[0].set(first).at[2].set(third)

    ours = pulled_back(lambda x: pool(batch, x, readout), cotangent, x)
    np.testing.assert_allclose(np.vstack(ours), np.vstack(pulled_back(by_hand, cotangent, x)), atol=1e-6)


def test_sparse_features_multiply_like_dense_ones():
    matrix = sparse.random_array((7, 12), density=0.2, format="csr", dtype=np.float32, random_state=0)
    features = jax.tree.map(jnp.asarray, pad_sparse(matrix, 9, matrix.nnz + 5))
    dense, weights, cotangent = np.pad(matrix.toarray(), ((0, 2), (0, 0))), normal(0, 12, 4), normal(1, 9, 4)
    value, gradient = pulled_back(lambda w: matmul(features, w), cotangent, weights)
    np.testing.assert_allclose(value, dense @ weights, atol=1e-5)
    np.testing.assert_allclose(gradient, dense.T @ cotangent, atol=1e-5)


def test_has_edge_equals_networkx():
    graph = random_graph(30, 1, weighted=False)
    senders, receivers = jnp.indices((30, 30))
    np.testing.assert_array_equal(
        jax.jit(has_edge)(batch_of(graph), senders, receivers), nx.to_numpy_array(graph) > 0
    )


def test_shuffle_permutes_real_rows_and_its_gradient_undoes_it():
    x, cotangent = jnp.arange(12.0)[:, None], normal(0, 12, 1)
    shuffled, gradient = pulled_back(lambda x: shuffle_rows(jax.random.key(0), x, jnp.arange(12) < 9), cotangent, x)
    order = np.asarray(shuffled[:, 0], int)
    assert sorted(order[:9]) == list(range(9)) != list(order[:9])
    assert list(order[9:]) == [9, 10, 11]
    np.testing.assert_array_equal(gradient[order], cotangent)
