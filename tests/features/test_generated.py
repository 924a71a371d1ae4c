"""Features and edges that are made from the graph."""

import jax
import networkx as nx
import numpy as np
import pytest

from graphssl import InputError, load_data
from graphssl.features import structure
from graphssl.features.schema import fit_schema
from graphssl.sampling.packing import assemble
from graphssl.sampling.samplers import make_sampler
from tests.graphs import dense_features, inputs_of, random_graph, typed_graph


@pytest.mark.parametrize("seed", range(3))
def test_structural_measures_equal_networkx(monkeypatch, seed):
    monkeypatch.setattr(structure, "_WEDGES_PER_BLOCK", 50)
    graphs = [nx.gnp_random_graph(30, 0.2, seed), nx.gnp_random_graph(20, 0.1, seed), nx.empty_graph(1)]
    expected = []
    for graph in graphs:
        rank, core = nx.pagerank(graph, tol=1e-12, max_iter=999), nx.core_number(graph)
        between, size = nx.betweenness_centrality(graph, normalized=False), len(graph)
        for node in graph:
            logs = np.log1p([graph.degree(node), rank[node] * size, core[node], between[node] / size])
            expected.append(np.insert(logs, 1, nx.clustering(graph, node)))
    np.testing.assert_allclose(structure.structural_measures(load_data(graphs)), expected, atol=1e-5)


def test_sampled_betweenness_follows_the_exact_one():
    graph = nx.barabasi_albert_graph(300, 2, seed=0)
    graph = nx.Graph(np.random.default_rng(0).permutation(list(graph.edges)).tolist())
    data, exact = load_data(graph), list(nx.betweenness_centrality(graph, normalized=False).values())
    sampled = structure.betweenness(data.adjacency(), data)
    assert np.corrcoef(sampled, exact)[0, 1] > 0.95
    assert sampled.sum() == pytest.approx(sum(exact), rel=0.15)


def test_generated_features_join_the_given_ones_and_are_announced():
    inputs = inputs_of(random_graph(9, 0), generated=("structural", "constant"))
    assert inputs.nodes.shape == (9, 5 + 1 + 5)
    assert (inputs.nodes[:, 5] == 1).all()
    assert "a constant, structural (degree, clustering" in str(inputs.schema)
    assert str(inputs_of(nx.path_graph(3)).schema) == "none given, so one-hot degrees up to 2"


@pytest.mark.parametrize("generated", [("random",), ("identity", "random")], ids=["dense", "sparse"])
def test_random_features_are_drawn_anew_in_training_and_seeded_when_embedding(generated):
    graph = nx.path_graph(900)
    inputs = inputs_of(graph, generated=generated, seed=3)
    sampler = make_sampler(inputs, 2, 0)
    packed = jax.tree.map(lambda array: array[0], sampler.epoch(0))
    fixed, one, other = (
        dense_features(assemble(sampler.table, packed, key))[:900]
        for key in (None, jax.random.key(0), jax.random.key(1))
    )
    np.testing.assert_allclose(fixed[:, -32:], np.random.RandomState(3).standard_normal((900, 32)), rtol=1e-6)
    np.testing.assert_array_equal(one[:, :-32], fixed[:, :-32])
    assert (one[:, -32:] != other[:, -32:]).all()
    assert one[:, -32:].std() == pytest.approx(1, abs=0.05)


def test_identity_follows_the_ids_and_refuses_unseen_nodes():
    schema = fit_schema(load_data(nx.path_graph("abcd")), generated=("identity",))
    assert schema.encode(load_data(nx.path_graph("dab"))).nodes.argmax(axis=1).tolist() == [3, 0, 1]
    with pytest.raises(InputError, match=r"none for 1 of graph, such as 'z'"):
        schema.encode(load_data(nx.path_graph("abz")))


def listed_edges(inputs):
    edges = inputs.data.edges
    return sorted(
        zip(edges.senders[edges.listed()].tolist(), edges.receivers[edges.listed()].tolist(), strict=True)
    )


def test_two_hop_edges_are_the_square_of_the_graph():
    graph = random_graph(30, 0)
    data = load_data(graph)
    assert listed_edges(fit_schema(data).encode(data, 99)) == sorted(
        map(tuple, map(sorted, nx.power(graph, 2).edges))
    )


def test_no_two_hop_edge_passes_through_a_hub():
    data = load_data([nx.star_graph(50_000), nx.star_graph(4)])
    assert fit_schema(data).encode(data, 4).data.num_edges == data.num_edges + 6


def test_two_hop_edges_follow_directions_and_have_no_type():
    graph = typed_graph(12, 0, directed=True)
    data = load_data(graph)
    inputs = fit_schema(data, edges="types").encode(data, 99)
    edges, slots = inputs.data.edges, inputs.data.edges.listed()
    found = zip(edges.senders[slots], edges.receivers[slots], inputs.edge_types[slots], strict=True)
    expected = {(a, b, "abc".index(kind)) for a, b, kind in graph.edges(data="type")}
    apart = nx.complement(nx.Graph(graph))
    expected |= {(a, c, -1) for a, b in graph.edges() for c in graph[b] if apart.has_edge(a, c)}
    assert sorted(found) == sorted(expected)
