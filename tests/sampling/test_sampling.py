from operator import itemgetter

import jax
import jraph
import networkx as nx
import numpy as np
import pytest

from graphssl.augment.views import two_views
from graphssl.config.options import ViewOptions
from graphssl.config.registry import AUGMENTATIONS
from graphssl.sampling.packing import assemble
from graphssl.sampling.samplers import GraphBatches
from tests.graphs import adjacency, cpu_only, dense_features, inputs_of, random_graph, typed_graph


def sampler_of(graphs, batch_size, seed=0):
    inputs = inputs_of(graphs)
    return GraphBatches(inputs, batch_size, seed), inputs.data, inputs.nodes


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


@pytest.mark.parametrize("kind", ["features", "types"])
def test_weights_columns_and_directions_stay_with_their_edges_through_batches_and_views(kind):
    graphs = [typed_graph(9 + index, index, directed=True) for index in range(5)]
    sampler = GraphBatches(inputs_of(graphs, edges=kind), 3, 0)
    options = ViewOptions(tuple(AUGMENTATIONS), (0.15,))
    view_of = jax.jit(lambda packed: two_views(jax.random.key(0), assemble(sampler.table, packed), options)[0])
    for step, members in enumerate(sampler.members(1)):
        whole = nx.disjoint_union_all([graphs[member] for member in members if member >= 0])
        expected = {(a, b, np.float32(d["weight"]), "abc".index(d["type"])) for a, b, d in whole.edges(data=True)}
        view = jax.device_get(view_of(jax.tree.map(itemgetter(step), sampler.epoch(1))))
        edges = view.edges
        types = edges.types if kind == "types" else (edges.features @ [1, 2, 3] - 1).astype(int)
        source, target = np.where(
            edges.forward[None], [view.senders, view.receivers], [view.receivers, view.senders]
        )
        found = [
            row
            for row, live in zip(zip(source, target, edges.weight, types, strict=True), edges.mask, strict=True)
            if live
        ]
        assert all(found.count(row) == 2 for row in found)
        assert len(expected & set(found)) > 5
        assert {row[2:] for row in set(found) - expected} == {(1, -1)}


@cpu_only
@pytest.mark.parametrize("nodes", range(3, 9))
def test_a_cpu_holds_one_copy_of_a_collections_features(nodes):
    for graphs in ([random_graph(nodes, 0)] * 2, [nx.path_graph(nodes)] * 2):
        sampler, _, features = sampler_of(graphs, 2)
        assert sampler.table.rows.unsafe_buffer_pointer() == features.ctypes.data
