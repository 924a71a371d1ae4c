import jax
import jraph
import networkx as nx
import numpy as np
import pytest

from graphssl import load_data
from graphssl.inputs.schema import fit_schema
from graphssl.sampling.packing import assemble
from graphssl.sampling.samplers import GraphBatches
from tests.graphs import adjacency, dense_features, random_graph


def sampler_of(graphs, batch_size, seed=0):
    data = load_data(graphs)
    features = fit_schema(data).encode(data)
    return GraphBatches(data, features, batch_size, seed), data, features


@pytest.mark.parametrize("sparse", [False, True])
def test_batches_hold_their_graphs_and_are_padded_as_jraph_pads(sparse):
    graphs = [random_graph(2 + index, index, sparse=sparse) for index in range(11)]
    sampler, data, features = sampler_of(graphs, 4)
    rows = np.split(features.toarray() if sparse else features, np.cumsum(data.n_node)[:-1])
    batches = sampler.epoch(3)
    for step, members in enumerate(sampler.members(3)):
        batch = assemble(
            sampler.table, jax.tree.map(lambda array, step=step: jax.numpy.asarray(array[step]), batches)
        )
        members = members[members >= 0]
        whole = nx.disjoint_union_all([graphs[member] for member in members])
        real = len(whole)
        np.testing.assert_allclose(adjacency(batch)[:real, :real], nx.to_numpy_array(whole), rtol=1e-6)
        np.testing.assert_array_equal(dense_features(batch)[:real], np.vstack([rows[member] for member in members]))
        assert not dense_features(batch)[real:].any()
        np.testing.assert_array_equal(batch.senders[batch.edges.reverse], batch.receivers)
        plain = batch._replace(nodes=batch.nodes.mask, edges=batch.edges.mask, globals=None)
        np.testing.assert_array_equal(jraph.get_node_padding_mask(plain), batch.nodes.mask)
        np.testing.assert_array_equal(jraph.get_edge_padding_mask(plain), batch.edges.mask)
        np.testing.assert_array_equal(jraph.get_graph_padding_mask(plain), batch.globals.mask)


def test_every_epoch_has_each_graph_once_in_one_shape():
    graphs = [nx.path_graph(size) for size in np.random.default_rng(0).zipf(1.5, 33).clip(1, 300)]
    sampler, _, _ = sampler_of(graphs, 8)
    assert len({str(jax.tree.map(np.shape, sampler.epoch(epoch))) for epoch in range(50)}) == 1
    for epoch in range(50):
        members = sampler.members(epoch)
        assert sorted(members[members >= 0]) == list(range(33))
        assert set((members >= 0).sum(axis=1)) == {6, 7}


def test_batches_depend_only_on_seed_and_epoch():
    graphs = [nx.path_graph(size) for size in range(1, 20)]
    used, fresh, other = (sampler_of(graphs, 4, seed)[0] for seed in (1, 1, 2))
    used.epoch(0)
    assert used.members(5).tolist() == fresh.members(5).tolist() != other.members(5).tolist()
    assert used.members(5).tolist() != used.members(6).tolist()
