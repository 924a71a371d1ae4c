"""Sampled neighbours and inference by layers give what the whole graph gives."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from flax import nnx

import graphssl
from graphssl.augment.views import two_views
from graphssl.config.options import ViewOptions
from graphssl.inference import embedding, layerwise
from graphssl.inference.embedding import calibrate, embed
from graphssl.nn.snapshot import Snapshot
from graphssl.runtime import memmap
from graphssl.sampling import memory, packing
from graphssl.sampling.neighbours import NeighbourSampler
from graphssl.sampling.targets import NodeTargets
from tests.graphs import batch_of, scramble, typed_graph
from tests.models import KEY, batch_at, model

pytestmark = pytest.mark.slow


# Each with whether the graph is directed, and whether its features are sparse.
ENCODERS = {
    "gcn": ({"encoder": "gcn", "norm": "batch", "residual": True}, False, False),
    "gcn directed": ({"encoder": "gcn", "jumping_knowledge": "concat", "linear_output": True}, True, True),
    "gin": ({"encoder": "gin", "norm": "layer", "jumping_knowledge": "max"}, False, False),
    "sage": ({"encoder": "sage", "depth": 3, "share_weights": True}, False, False),
    "sage max": ({"encoder": "sage", "aggregation": "max"}, True, True),
    "gat": ({"encoder": "gat", "heads": 2}, False, True),
    "appnp": ({"encoder": "appnp", "propagation_steps": 3}, True, False),
    "rgcn": ({"encoder": "rgcn", "bases": 2}, False, False),
}
WHOLE_GRAPH = {"pair, virtual": ({"norm": "pair", "virtual_node": True, "depth": 3}, False, False)}


def encoder_and_inputs(name):
    flags, directed, sparse = (ENCODERS | WHOLE_GRAPH)[name]
    graph = typed_graph(70, 3, directed, sparse)
    graph.add_edges_from((5, other, {"weight": 0.5, "type": "a"}) for other in range(30, 60))
    (encoder, _), inputs = model(graph, "graphcl", **{"depth": 2, **flags})
    return scramble(encoder), inputs


@nnx.jit
def rows_and_gradients(encoder, batch, rows):
    def loss(encoder):
        z = encoder(batch)[rows]
        return jnp.sin(z).sum(), z

    return nnx.grad(loss, has_aux=True)(encoder)


@pytest.mark.parametrize("name", ENCODERS)
def test_unlimited_fan_out_gives_the_whole_graphs_embeddings_and_gradients(name):
    encoder, inputs = encoder_and_inputs(name)
    targets = NodeTargets(inputs.data, np.array([69, 12, 3, 40]))
    batch = batch_at(NeighbourSampler(inputs, targets, 0, 1, 4, [0] * encoder.hops), level=1)
    assert jax.eval_shape(encoder, batch).shape[0] < 8 < batch.nodes.mask.sum()
    sampled = rows_and_gradients(encoder, batch, jnp.arange(4))
    whole = rows_and_gradients(encoder, batch_of(inputs), batch.nodes.rows[:4])
    for one, other in zip(jax.tree.leaves(sampled), jax.tree.leaves(whole), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", ["gcn", "gcn directed"])
def test_views_in_turn_give_the_same_rows_gradients_and_statistics(monkeypatch, name):
    encoder, inputs = encoder_and_inputs(name)
    views = two_views(KEY, batch_of(inputs), ViewOptions(augment=("edge-drop", "feature-mask")))

    def outcome(is_in_turn):
        def loss(encoder, views):
            a, b = encoder.view_rows(views, KEY, jnp.array([69, 2, 7]))
            return jnp.sin(a + 2 * b).sum(), (a, b)

        traced = jax.make_jaxpr(lambda: loss(nnx.clone(encoder), views))()
        assert ("scan" in {each.primitive.name for each in traced.eqns}) == is_in_turn
        return nnx.jit(nnx.grad(loss, has_aux=True))(own := nnx.clone(encoder), views), Snapshot.of(own).stats

    at_once = outcome(False)
    monkeypatch.setattr(memory, "_LARGE_VIEW", 0)
    for one, other in zip(jax.tree.leaves(outcome(True)), jax.tree.leaves(at_once), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-3, atol=1e-4)


@pytest.fixture
def by_layer(monkeypatch):
    """Chunks smaller than the hub's edges, and everything between the layers on disk."""

    def switch():
        monkeypatch.setattr(embedding, "MOST_VALUES_AT_ONCE", 0)
        monkeypatch.setattr(embedding, "_embed_batch", None)
        monkeypatch.setattr(embedding, "_batch_statistics", None)
        monkeypatch.setattr(layerwise, "VALUES_PER_CHUNK", 256)
        monkeypatch.setattr(memmap, "MOST_BYTES_IN_MEMORY", 64)

    return switch


@pytest.mark.parametrize("name", ENCODERS | WHOLE_GRAPH)
def test_inference_by_layers_equals_the_whole_graphs(by_layer, name):
    encoder, inputs = encoder_and_inputs(name)
    whole, rows = embed(encoder, inputs, "node"), np.array([69, 2, 7, 2])
    by_layer()
    np.testing.assert_allclose(embed(encoder, inputs, "node"), whole, rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(embed(encoder, inputs, "node", rows=rows), whole[rows], rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(embed(encoder, inputs, "graph"), whole.sum(0, keepdims=True), rtol=1e-3, atol=1e-3)


def test_calibration_by_layers_gives_the_whole_graphs_statistics(by_layer):
    (one, inputs), (other, _) = encoder_and_inputs("gcn"), encoder_and_inputs("gcn")
    calibrate(one, inputs)
    by_layer()
    calibrate(other, inputs)
    for expected, found in zip(*(jax.tree.leaves(Snapshot.of(each).stats) for each in (one, other)), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


def test_features_too_large_for_the_device_come_with_each_batch(by_layer, monkeypatch):
    encoder, inputs = encoder_and_inputs("gcn")
    whole = embed(encoder, inputs, "node")

    def sampler():
        return NeighbourSampler(inputs, NodeTargets(inputs.data), 0, 1, 8, [3, 3])

    expected = batch_at(sampler()).nodes.features
    monkeypatch.setattr(packing, "fits_on_device", lambda table: False)
    assert sampler().table.rows is None
    np.testing.assert_array_equal(batch_at(sampler()).nodes.features, expected)
    by_layer()
    np.testing.assert_allclose(embed(encoder, inputs, "node"), whole, rtol=1e-4, atol=1e-4)


def test_a_graph_without_edges_goes_by_layers_too(by_layer):
    (encoder, _), inputs = model(nx.empty_graph(5), "graphcl", node_features="identity")
    whole = embed(encoder, inputs, "node")
    by_layer()
    np.testing.assert_allclose(embed(encoder, inputs, "node"), whole, atol=1e-6)


def test_validation_and_predict_by_layers_give_the_same_model(by_layer):
    graph = nx.karate_club_graph()
    data = graphssl.load_data(graph, label="club")

    def fitted():
        flags = {"mode": "scratch", "split": "random:0.3,0.3", "epochs": 3, "norm": "batch", "width": 4}
        return graphssl.finetune(None, data, **flags).model.predict(data)["probability_Officer"]

    whole = fitted()
    by_layer()
    np.testing.assert_allclose(fitted(), whole, atol=1e-4)
