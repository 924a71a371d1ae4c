import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from flax import nnx

from graphssl import load_data
from graphssl.config.architecture import Architecture
from graphssl.config.registry import LAYERS, import_entry
from graphssl.features.schema import fit_schema
from graphssl.graph.edit import keep_edges
from graphssl.inference.embedding import calibrate, embed
from graphssl.nn.dropout import dropout
from graphssl.nn.encoder import Encoder
from graphssl.nn.layers.gat import Attention
from graphssl.nn.norm import BatchNorm
from tests import reference
from tests.graphs import assert_same, batch_of, dense_features, inputs_of, random_graph, scramble, typed_graph

ARCHITECTURES = {
    "gcn": Architecture("gcn", 2, 8, activation="prelu", readout="mean", linear_output=True),
    "gcn-batch": Architecture("gcn", 1, 3, norm="batch", activation="elu", readout="max"),
    "gin": Architecture("gin", 2, 8, norm="batch", dropout=0.5, jumping_knowledge="concat"),
    "sage-mean": Architecture("sage", 3, 8, norm="layer", virtual_node=True, residual=True),
    "sage-sum": Architecture("sage", 3, 4, aggregation="sum", share_weights=True, norm="pair"),
    "sage-max": Architecture("sage", 2, 8, aggregation="max", jumping_knowledge="max"),
    "gat": Architecture("gat", 2, 8, heads=2, attention_dropout=0.5, activation="elu"),
    "appnp": Architecture("appnp", 2, 8, propagation_steps=3, teleport=0.2, drop_edge=0.5),
    "rgcn": Architecture("rgcn", 1, 8),
    "rgcn-bases": Architecture("rgcn", 1, 8, bases=2),
}


def built(source, architecture):
    inputs = inputs_of(source, edges=import_entry(LAYERS[architecture.encoder]).edges)
    return scramble(Encoder(inputs.schema.shape, architecture, 0)), inputs


@pytest.mark.parametrize("name", ARCHITECTURES)
@pytest.mark.parametrize("kind", ["weighted", "sparse", "directed and typed"])
def test_encoders_equal_their_definition(name, kind):
    graph = random_graph(12, 0, sparse=kind == "sparse")
    if kind == "directed and typed" or (kind == "weighted" and "rgcn" in name):
        graph = typed_graph(12, 0, directed=kind != "weighted")
    encoder, inputs = built(graph, ARCHITECTURES[name])
    batch, training = batch_of(inputs, padding=3), kind != "weighted"
    assert hasattr(batch.nodes.features, "layout") == (kind == "sparse")
    expected = reference.encode(encoder, graph, dense_features(batch)[:12], training)
    ours = nnx.jit(lambda encoder, batch: encoder(batch, training=training))(encoder, batch)
    np.testing.assert_allclose(ours[:12], expected, atol=2e-4, rtol=2e-4)


@pytest.mark.parametrize("name", ["gin", "sage-max", "gat", "rgcn"])
def test_a_masked_edge_is_as_good_as_absent(name):
    graph = random_graph(12, 0) if name == "gat" else typed_graph(12, 0)
    encoder, inputs = built(graph, ARCHITECTURES[name])
    batch = batch_of(inputs)
    masked = keep_edges(batch, (batch.senders != 2) & (batch.receivers != 2))
    assert graph.degree(2)
    graph.remove_edges_from(list(graph.edges(2)))
    expected = reference.encode(encoder, graph, dense_features(batch)[:12])
    np.testing.assert_allclose(nnx.jit(Encoder.__call__)(encoder, masked)[:12], expected, atol=2e-4, rtol=2e-4)


def test_drop_edge_needs_a_key_and_drops_both_directions_at_its_rate():
    pairs = nx.Graph([(2 * index, 2 * index + 1) for index in range(500)])
    encoder, inputs = built(pairs, Architecture("sage", 1, 2, drop_edge=0.3, linear_output=True))
    run, batch = nnx.jit(Encoder.__call__), batch_of(inputs)
    changed = np.asarray(abs(run(encoder, batch, jax.random.key(0)) - run(encoder, batch)) > 1e-5)[:1000, 0]
    assert changed.mean() == pytest.approx(0.3, abs=0.06)
    np.testing.assert_array_equal(changed[::2], changed[1::2])


@pytest.mark.parametrize(("depth", "first", "differs"), [(1, None, True), (1, 0.0, False), (2, 0.0, True)])
def test_input_dropout_is_apart_from_dropout_between_layers(depth, first, differs):
    encoder, inputs = built(random_graph(12, 0), Architecture("gcn", depth, 8, dropout=0.5, input_dropout=first))
    run, batch = nnx.jit(Encoder.__call__), batch_of(inputs)
    assert np.allclose(run(encoder, batch, jax.random.key(0)), run(encoder, batch), atol=1e-5) != differs


def test_attention_dropout_keeps_the_mean():
    batch, attention = batch_of(nx.cycle_graph(2000)), Attention(2, 2, 0.4, np.random.default_rng(0))
    total = nnx.jit(Attention.__call__)(attention, batch, jnp.ones((2001, 2)), jax.random.key(0))[:2000]
    assert total.mean() == pytest.approx(1, abs=0.03)
    assert (total == 0).mean() == pytest.approx(0.4**3, abs=0.02)


def test_batch_norm_gradient_equals_autodiff_on_the_real_rows():
    rng = np.random.default_rng(0)
    x, cotangent = jnp.asarray(rng.normal(3, 2, (2, 10, 4)), jnp.float32)
    mask = jnp.arange(10) % 3 > 0
    scale, bias = jnp.asarray(rng.normal(size=(2, 4)), jnp.float32)

    def ours(x, scale, bias):
        norm = BatchNorm(4)
        norm.scale[...], norm.bias[...] = scale, bias
        return jnp.sum((norm(x, mask, training=True) * cotangent)[mask])

    def plain(x, scale, bias):
        real = x[mask]
        normal = (real - real.mean(0, keepdims=True)) / jnp.sqrt(real.var(0, keepdims=True) + 1e-5)
        return jnp.sum((normal * scale[None] + bias[None]) * cotangent[mask])

    for one, other in zip(*(jax.grad(f, (0, 1, 2))(x, scale, bias) for f in (ours, plain)), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-4)


def test_batch_norm_of_no_rows_is_finite():
    assert np.isfinite(BatchNorm(2)(jnp.ones((3, 2)), jnp.zeros(3, bool), training=True)).all()


def test_dropout_rescales_in_training_only():
    x = jnp.ones((200, 50))
    dropped = np.asarray(dropout(jax.random.key(0), x, 0.2))
    assert set(np.unique(dropped)) == {0, 1.25}
    assert dropped.mean() == pytest.approx(1, abs=0.02)
    assert dropout(None, x, 0.2) is x


@pytest.fixture(params=["gcn-batch", "gin", "sage-mean", "sage-sum", "gat"], scope="module")
def embedded(request):
    graphs = [random_graph(size, size) for size in (6, 2, 9, 40, 5)]
    graphs.append(nx.Graph(graphs[0].subgraph([1])))
    schema = fit_schema(load_data(graphs), generated=("structural",))
    encoder = scramble(Encoder(schema.shape, ARCHITECTURES[request.param], 0))
    return graphs, lambda source, level, **options: embed(
        encoder, schema.encode(load_data(source)), level, **options
    )


def test_an_embedding_depends_on_neither_chunks_nor_batch_mates_nor_numbering(embedded):
    graphs, run = embedded
    order = np.random.default_rng(0).permutation(6)
    renumbered = nx.Graph()
    renumbered.add_nodes_from((node, graphs[0].nodes[node]) for node in order)
    renumbered.add_edges_from(graphs[0].edges(data=True))
    for level, rows in (("node", order), ("graph", [0])):
        whole = run(graphs, level)
        assert_same(whole, run(graphs, level))
        np.testing.assert_allclose(run(graphs, level, graphs_per_chunk=4), whole, rtol=1e-4, atol=1e-4)
        np.testing.assert_allclose(run(renumbered, level), whole[rows], rtol=1e-4, atol=1e-4)


def test_calibration_standardises_clean_data():
    inputs = inputs_of([random_graph(20, seed) for seed in range(6)])
    architecture = Architecture("gin", 2, 8, "batch", "elu", dropout=0.5, jumping_knowledge="concat")
    encoder = Encoder(inputs.schema.shape, architecture, 0)
    calibrate(encoder, inputs)
    nodes = embed(encoder, inputs, "node")
    np.testing.assert_allclose(nodes.mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(nodes.std(axis=0), 1, atol=1e-2)
