import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from flax import nnx

from graphssl import load_data
from graphssl.inference import calibrate, embed
from graphssl.inputs.schema import fit_schema
from graphssl.nn.dropout import dropout
from graphssl.nn.encoder import Encoder
from graphssl.nn.norm import BatchNorm
from graphssl.settings.architecture import Architecture
from tests.graphs import assert_same, batch_of, dense_features, random_graph

ARCHITECTURES = [
    Architecture("gcn", 2, 8, "none", "prelu", readout="mean"),
    Architecture("gcn", 1, 3, "batch", "elu", readout="max"),
    Architecture("gin", 2, 8, "batch", "relu", dropout=0.5, jumping_knowledge="concat"),
]


def scrambled(inputs, architecture):
    """No bias is zero and no scale one, so that a misplaced one shows."""
    encoder, rng = Encoder(inputs, architecture, 0), np.random.default_rng(1)
    noisy = jax.tree.map(lambda v: jnp.asarray(v + 0.2 * rng.random(v.shape, np.float32)), nnx.state(encoder))
    nnx.update(encoder, noisy)
    return encoder


def reference(encoder, graph, x, training):
    shape, outputs = encoder.architecture, []
    looped = nx.to_numpy_array(graph) + np.eye(len(graph))
    for block in encoder.blocks:
        w = jax.tree.map(np.asarray, nnx.to_pure_dict(nnx.state(block)))
        first = w["layer"]["linear"]
        if shape.encoder == "gcn":
            x = looped / np.sqrt(np.outer(looped.sum(1), looped.sum(1))) @ x @ first["weight"] + first["bias"]
        else:
            second = w["layer"]["output"]
            x = np.maximum(looped @ x @ first["weight"] + first["bias"], 0) @ second["weight"] + second["bias"]
        below = {
            "relu": 0,
            "elu": np.expm1(np.minimum(x, 0)),
            "prelu": x * w.get("activation", {}).get("slope", 0),
        }
        x = np.where(x > 0, x, below[shape.activation])
        if norm := w.get("norm"):
            mean, variance = (x.mean(0), x.var(0)) if training else (norm["mean"], norm["variance"])
            x = (x - mean) / np.sqrt(variance + 1e-5) * norm["scale"] + norm["bias"]
        outputs.append(x)
    return np.hstack(outputs) if shape.jumping_knowledge == "concat" else x


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize(("sparse", "training"), [(False, False), (False, True), (True, True)])
def test_encoders_equal_their_definition(architecture, sparse, training):
    graph = random_graph(12, 0, sparse=sparse)
    batch = batch_of(graph, padding=3)
    assert hasattr(batch.nodes.features, "layout") == sparse
    encoder = scrambled(batch.nodes.features.shape[1], architecture)
    expected = reference(encoder, graph, dense_features(batch)[:12], training)
    ours = nnx.jit(lambda encoder, batch: encoder(batch, training=training))(encoder, batch)
    np.testing.assert_allclose(ours[:12], expected, atol=2e-4, rtol=2e-4)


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


@pytest.fixture(params=ARCHITECTURES, scope="module")
def embedded(request):
    graphs = [random_graph(size, size) for size in (6, 2, 9, 40, 5)]
    graphs.append(nx.Graph(graphs[0].subgraph([1])))
    schema = fit_schema(load_data(graphs))
    encoder = scrambled(schema.width, request.param)

    def run(source, level, **options):
        data = load_data(source)
        return embed(encoder, data, schema.encode(data), level, **options)

    return graphs, run


@pytest.mark.parametrize("level", ["node", "graph"])
def test_an_embedding_depends_on_neither_chunks_nor_batch_mates(embedded, level):
    graphs, run = embedded
    whole = run(graphs, level)
    assert_same(whole, run(graphs, level))
    for size in (1, 4):
        np.testing.assert_allclose(run(graphs, level, graphs_per_chunk=size), whole, rtol=1e-4, atol=1e-4)
    alone = run(graphs[0], level)
    np.testing.assert_allclose(alone, whole[: len(alone)], rtol=1e-4, atol=1e-4)


def test_renumbering_permutes_nodes_and_leaves_graphs(embedded):
    graphs, run = embedded
    order = np.random.default_rng(0).permutation(6)
    renumbered = nx.Graph()
    renumbered.add_nodes_from((node, graphs[0].nodes[node]) for node in order)
    renumbered.add_edges_from(graphs[0].edges(data=True))
    np.testing.assert_allclose(run(renumbered, "node"), run(graphs[0], "node")[order], rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(run(renumbered, "graph"), run(graphs[0], "graph"), rtol=1e-4, atol=1e-4)


def test_calibration_standardises_clean_data():
    data = load_data([random_graph(20, seed) for seed in range(6)])
    features = fit_schema(data).encode(data)
    encoder = Encoder(5, Architecture("gin", 2, 8, "batch", "elu", dropout=0.5, jumping_knowledge="concat"), 0)
    calibrate(encoder, data, features)
    nodes = embed(encoder, data, features, "node")
    np.testing.assert_allclose(nodes.mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(nodes.std(axis=0), 1, atol=1e-2)
