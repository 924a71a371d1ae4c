"""The samplers that cut up one graph."""

import logging
import re
import sys
from collections import Counter

import jax
import networkx as nx
import numpy as np
import pytest
import yaml
from flax import nnx
from scipy.stats import chisquare

import graphssl
from graphssl import InputError
from graphssl.config.methods import METHODS
from graphssl.errors import as_flags
from graphssl.graph.edit import drop_edges
from graphssl.graph.hops import hop_block, scored
from graphssl.graph.propagate import degrees, gcn_propagate, mean_neighbours
from graphssl.sampling import clusters, saint
from graphssl.sampling.clusters import ClusterSampler
from graphssl.sampling.neighbours import NeighbourSampler, neighbourhood
from graphssl.sampling.saint import SaintSampler
from graphssl.sampling.targets import LinkTargets, NodeTargets, WalkTargets
from tests.fixtures.seeded_losses import communities
from tests.graphs import adjacency, assert_same, dense_features, inputs_of, random_graph, typed_graph
from tests.messages import refused
from tests.models import KEY, batch_at, loss_and_gradients, sampled_model
from tests.objectives.test_methods import ENCODERS

SAMPLERS = ["neighbor", "cluster", "saint"]


def sampler_of(name, inputs, targets=None, seed=0, size=12, shards=1):
    common = inputs, targets or NodeTargets(inputs.data), seed, shards, size
    if name == "neighbor":
        return NeighbourSampler(*common, [3, 2])
    return ClusterSampler(*common, 8) if name == "cluster" else SaintSampler(*common, "walk", 2)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", SAMPLERS)
def test_features_weights_types_and_directions_stay_with_their_nodes_and_edges(name, sparse):
    graph = typed_graph(50, 1, directed=True, sparse=sparse)
    inputs = inputs_of(graph, edges="types")
    expected = {(a, b, "abc".index(d["type"])): d["weight"] for a, b, d in graph.edges(data=True)}
    sampler = sampler_of(name, inputs)
    for step in range(4):
        batch, drawn = jax.device_get(batch_at(sampler, step)), sampler.draw(0, step, 0)
        rows, edges, live = batch.nodes.rows, batch.edges, batch.edges.mask
        features = inputs.nodes.toarray() if sparse else inputs.nodes
        np.testing.assert_array_equal(dense_features(batch), features[rows] * batch.nodes.mask[:, None])
        ends = np.where(edges.forward[None], [batch.senders, batch.receivers], [batch.receivers, batch.senders])
        found = list(zip(*rows[ends][:, live], edges.types[live], strict=True))
        scale = 1 if drawn.scale is None else drawn.scale
        np.testing.assert_allclose(edges.weight[live] / scale, [expected[edge] for edge in found], rtol=1e-5)
        assert np.all(np.diff(batch.receivers[live] * 100 + batch.senders[live]) >= 0)
        for slot, edge in enumerate(found):  # Both slots of an edge know each other, if both are there.
            assert found[edges.reverse[slot]] == edge
            assert (edges.reverse[slot] != slot) == (found.count(edge) == 2)
        if name != "neighbor":
            assert len(found) == 2 * graph.subgraph(rows[batch.nodes.mask].tolist()).number_of_edges() > 0


def test_a_node_draws_its_fan_out_of_neighbours_uniformly_without_repeats():
    data, rng = graphssl.load_data(nx.star_graph(6)), np.random.default_rng(0)
    subsets = Counter(tuple(neighbourhood(data, np.array([0]), [3], rng).nodes[1:]) for _ in range(600))
    assert {len(set(subset)) for subset in subsets} == {3}
    assert len(subsets) == 20
    assert chisquare(list(subsets.values())).pvalue > 0.01


@pytest.mark.parametrize("by", ["node", "edge", "walk", "neighbor"])
def test_aggregation_and_loss_weights_are_unbiased_over_many_draws(by, monkeypatch):
    monkeypatch.setattr(saint, "COVERAGE", 3000)
    graph = random_graph(13, 4)
    inputs, a = inputs_of(graph), nx.to_numpy_array(graph)
    common = inputs, NodeTargets(inputs.data), 1, 1
    sampler = NeighbourSampler(*common, 13, [2]) if by == "neighbor" else SaintSampler(*common, 9, by, 2)

    def scales(drawn):
        matrix = np.zeros((13, 13))
        matrix[drawn.nodes[drawn.receivers], drawn.nodes[drawn.senders]] = drawn.scale
        return matrix

    draws = [sampler.draw(0, step, 0) for step in range(3000)]
    nodes = np.concatenate([drawn.nodes for drawn in draws])
    np.testing.assert_allclose(sum(map(scales, draws)) / np.bincount(nodes)[:, None], a > 0, atol=0.15)
    if by != "neighbor":
        weights = np.bincount(nodes, np.concatenate([drawn.weight for drawn in draws]))
        np.testing.assert_allclose(weights / len(draws), 1, atol=0.12)
        assert np.bincount(nodes).max() > 1.5 * np.bincount(nodes).min()

    # The layers take those scales under the whole graph's degrees.
    batch, drawn, count = batch_at(sampler), draws[0], len(draws[0].nodes)
    root, scaled = (a.sum(axis=1, keepdims=True) + 1) ** -0.5, a * scales(drawn)
    matrices = root * (scaled + np.eye(13)) * root.T, scaled / np.maximum(a.sum(axis=1, keepdims=True), 1e-9)
    for function, matrix in zip((gcn_propagate, mean_neighbours), matrices, strict=True):
        found = jax.jit(function)(hop_block(batch, 1), batch.nodes.features)
        np.testing.assert_allclose(found[:count], (matrix @ inputs.nodes)[drawn.nodes], atol=1e-5)
    np.testing.assert_allclose(scored(batch)[:count], 1 if drawn.weight is None else drawn.weight, rtol=1e-6)


def test_dropping_edges_lowers_the_estimated_degrees_and_takes_both_slots():
    inputs = inputs_of(nx.random_regular_graph(8, 60, seed=0))
    batch = batch_at(sampler_of("neighbor", inputs, size=30))
    view, real = drop_edges(KEY, batch, 0.5), np.asarray(batch.nodes.mask)
    np.testing.assert_allclose(np.asarray(degrees(batch))[real], 8, rtol=1e-6)
    assert np.asarray(degrees(view))[real].mean() == pytest.approx(4, abs=0.7)
    before, after = adjacency(batch) > 0, adjacency(view) > 0
    assert (before & before.T).any()
    assert not (after & before.T & ~after.T).any()


@pytest.mark.parametrize("name", ["neighbor", "cluster"])
def test_a_pass_has_each_node_once_over_all_shards(name):
    inputs = inputs_of(random_graph(50, 0))
    sampler = sampler_of(name, inputs, shards=2)
    for first in (0, sampler.steps_per_pass):
        drawn = [sampler.draw(0, first + step, shard) for step in range(sampler.steps_per_pass) for shard in (0, 1)]
        targets = [sample.nodes[: (sample.receiving or [None])[0]] for sample in drawn]
        assert sorted(np.concatenate(targets)) == list(range(50))


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_batch_depends_only_on_seed_and_step(name):
    inputs = inputs_of(random_graph(50, 0))
    used, fresh, other = (sampler_of(name, inputs, seed=seed) for seed in (1, 1, 2))
    earlier = used.draw(0, 4, 0).nodes.tolist()
    assert used.draw(0, 5, 0).nodes.tolist() == fresh.draw(0, 5, 0).nodes.tolist() != earlier
    assert other.draw(0, 4, 0).nodes.tolist() != earlier
    assert other.size == used.size


def test_a_hub_takes_a_larger_shape_and_loses_no_edge(caplog):
    graph = nx.disjoint_union(nx.star_graph(60), nx.cycle_graph(3000))
    inputs = inputs_of(graph)
    sampler = NeighbourSampler(inputs, NodeTargets(inputs.data), 0, 1, 4, [0])
    shapes = set()
    for step in range(sampler.steps_per_pass):
        drawn = sampler.draw(0, step, 0)
        packed = sampler.pack(drawn, sampler.level(drawn))
        shapes.add(packed.senders.shape)
        assert packed.edges.mask.sum() == sum(graph.degree[node] for node in drawn.nodes[: drawn.receiving[0]])
    assert len(shapes) == 2
    assert caplog.text.count("times the usual size") == 1


def test_clusters_follow_communities_and_are_cached(monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHSSL_CACHE", str(tmp_path))
    data = graphssl.load_data(nx.ring_of_cliques(4, 8))
    parts = clusters.partition(data, 4)
    assert sorted(np.unique(clique).tolist() for clique in parts.reshape(4, 8)) == [[0], [1], [2], [3]]
    monkeypatch.setitem(sys.modules, "pymetis", None)
    np.testing.assert_array_equal(clusters.partition(data, 4), parts)
    with pytest.raises(InputError, match=r"pip install 'graphssl-jax\[cluster\]'"):
        clusters.partition(data, 2)


@pytest.mark.parametrize("name", SAMPLERS)
def test_drawn_links_are_hidden_and_their_negatives_are_non_edges_of_the_other_side(name):
    graph = nx.bipartite.random_graph(20, 30, 0.25, seed=0)
    inputs, links = inputs_of(graph), np.array(sorted(graph.edges))
    targets = LinkTargets(inputs.data, tuple(links.T), 2, flip_ends=True, sides=np.arange(50) >= 20, share=0.5)
    sampler, negatives = sampler_of(name, inputs, targets, size=24), 0
    for step in range(4):
        batch = jax.device_get(batch_at(sampler, step))
        real, visible = batch.globals.items >= 0, adjacency(batch)
        assert (batch.globals.tuples[~real] == -1).all()
        for item, (first, second, *others) in zip(
            batch.globals.items[real], batch.globals.tuples[real], strict=True
        ):
            anchor = batch.nodes.rows[first]
            assert sorted([anchor, batch.nodes.rows[second]]) == links[item].tolist()
            assert visible[first, second] == visible[second, first] == 0
            for other in (batch.nodes.rows[place] for place in others if place >= 0):
                assert (anchor < 20) != (other < 20) and not graph.has_edge(anchor, other)
                negatives += 1
    assert negatives > 40


def test_drawn_walks_follow_edges_and_are_all_targets():
    graph = random_graph(40, 0)
    inputs = inputs_of(graph)
    batch = jax.device_get(batch_at(sampler_of("neighbor", inputs, WalkTargets(inputs.data, 3), size=40)))
    walks = batch.globals.tuples[batch.globals.items >= 0]
    assert len(walks) == 40 and np.asarray(scored(batch))[walks].all()
    for walk in batch.nodes.rows[walks].tolist():
        assert nx.is_path(graph, walk) if graph.degree[walk[0]] else len(set(walk)) == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow
def test_padding_of_sampled_neighbours_reaches_no_loss_gradient_or_statistic(method):
    case = list(METHODS).index(method)
    flags = {"augment": ["edge-perturb", "node-drop", "feature-mask"]} if method == "graphcl" else {}
    graph, results = typed_graph(60, 1, case % 4 == 1, case % 3 == 1), []
    for level in (0, 1):
        flags |= {"sampler": "neighbor", "fan_out": 2, "batch_size": 6, "depth": 2, **ENCODERS[case % 7]}
        pair, sampler = sampled_model(graph, method, **flags)
        values = loss_and_gradients(pair, batch_at(sampler, level=level)), nnx.state(pair, nnx.BatchStat)
        results.append(np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(values)]))
    assert np.isfinite(results[0]).all() and np.count_nonzero(results[0]) > 100
    np.testing.assert_allclose(*results, rtol=2e-3, atol=2e-4)


SAMPLED_RUN = {"method": "dgi", "depth": 2, "width": 8, "fan_out": 3, "batch_size": 16, "epoch_steps": 3}


def test_a_resumed_sampled_run_and_one_from_its_config_give_the_same_weights(tmp_path):
    data = graphssl.load_data(communities())
    whole = graphssl.pretrain(data, out=tmp_path / "whole", epochs=4, **SAMPLED_RUN).embed(data)
    graphssl.pretrain(data, out=tmp_path / "parts", epochs=1, **SAMPLED_RUN)
    resumed = graphssl.pretrain(data, out=tmp_path / "parts", resume=True, epochs=4, **SAMPLED_RUN)
    assert_same(resumed.embed(data), whole)
    assert_same(graphssl.pretrain(data, config=tmp_path / "whole/config.yaml").embed(data), whole)
    assert yaml.safe_load((tmp_path / "whole/config.yaml").read_text())["sampler"] == "neighbor"


def test_auto_samples_when_a_step_is_too_large_and_a_refusal_names_flags_that_fit(caplog, monkeypatch, tmp_path):
    monkeypatch.setattr("graphssl.sampling.memory.held", lambda: 0)
    caplog.set_level(logging.INFO, "graphssl")
    graph, flags = (
        nx.random_regular_graph(4, 3000, seed=0),
        {"method": "dgi", "encoder": "gcn", "width": 16, "epochs": 1},
    )
    graphssl.pretrain(graph, **flags)
    assert re.search(r"Sampler full: .* Expected memory: [\d.]+ GB", caplog.text)
    with pytest.raises(InputError, match="needs about") as refusal:
        graphssl.pretrain(graph, sampler="full", memory=0.001, out=tmp_path / "run", **flags)
    assert not (tmp_path / "run").exists()
    name, size = re.search(
        r"fit with --sampler (\w+) and --batch-size (\d+)", as_flags(str(refusal.value))
    ).groups()
    graphssl.pretrain(graph, memory=0.001, **flags)
    assert f"Sampler {name}: {size} targets a step" in caplog.text


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        ([nx.path_graph(5)] * 2, {"sampler": "saint"}, "is a collection. Use --sampler full"),
        (nx.path_graph(9), {"fan_out": [2, 2, 2]}, "passes messages 2 times"),
        (nx.path_graph(9), {"sampler": "full", "fan_out": 2}, "--fan-out is for --sampler neighbor"),
        (nx.path_graph(9), {"saint_by": "node", "walk_length": 2}, "no meaning for --saint-by node"),
        (nx.path_graph(9), {"clusters": 10}, "too few for --clusters 10"),
        (nx.path_graph(9), {"sampler": "cluster", "augment": "subgraph"}, "needs a connected batch"),
        (nx.path_graph(9), {"sampler": "full", "devices": 2, "depth": 2}, "Use --sampler neighbor|JAX has 1"),
        (nx.path_graph(9), {"sampler": "full", "devices": 2}, "Use --sampler saint|JAX has 1"),
        (nx.path_graph(9), {"devices": 64}, "asks for 64 here"),
        ([nx.path_graph(5)] * 2, {"memory": 0.001}, "No batch size fits"),
    ],
)
def test_a_sampler_that_cannot_serve_is_refused_before_anything_is_written(tmp_path, source, flags, message):
    with refused(message):
        graphssl.pretrain(source, out=tmp_path / "run", **flags)
    assert not list(tmp_path.iterdir())
