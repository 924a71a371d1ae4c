"""Each loss against its definition, and the contract that every registered method keeps."""

import pkgutil

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from flax import nnx
from scipy.special import expit, logsumexp

import graphssl
from graphssl.graph.batch import with_features
from graphssl.graph.shuffle import random_order
from graphssl.methods import ntxent
from graphssl.nn.encoder import Encoder
from graphssl.settings.methods import METHODS
from graphssl.settings.pretraining import given_settings, resolve
from tests.graphs import assert_same, batch_of, random_graph

KEY = jax.random.key(0, impl="philox4x32")
EVERY_AUGMENTATION = ["edge-perturb", "edge-drop", "node-drop", "feature-mask", "subgraph"]


def model(batch, method, **flags):
    collection = int(batch.globals.mask.sum()) > 1
    settings = resolve(given_settings({"method": method, "width": 8, **flags}, None), collection=collection)
    encoder = Encoder(batch.nodes.features.shape[1], settings.architecture, 0)
    build = pkgutil.resolve_name(METHODS[method].objective)
    return encoder, build(encoder.width, settings.options, collection, np.random.default_rng(0))


@nnx.jit
def loss_and_gradients(pair, batch):
    return nnx.value_and_grad(lambda pair: pair[1](pair[0], batch, KEY)[0])(pair)


@nnx.jit
def training_embeddings(encoder, batch):
    return encoder(batch, training=True)


def slow_nt_xent(a, b, temperature):
    z = np.vstack([a, b]).astype(float)
    z /= np.linalg.norm(z, axis=1, keepdims=True)
    logits = z @ z.T / temperature
    return np.mean([logsumexp(np.delete(row, i)) - row[(i + len(a)) % len(z)] for i, row in enumerate(logits)])


@pytest.mark.parametrize(("block", "temperature"), [(512, 0.2), (4, 0.5), (5, 0.01)])
def test_nt_xent_and_its_gradient_equal_the_definition(monkeypatch, block, temperature):
    monkeypatch.setattr(ntxent, "BLOCK_ROWS", block)
    a, b, direction = np.random.default_rng(0).normal(size=(3, 9, 4)).astype(np.float32)
    mask = np.arange(9) % 4 != 1

    def ours(a):
        return ntxent.nt_xent(ntxent.unit_rows(a), ntxent.unit_rows(jnp.asarray(b)), jnp.asarray(mask), temperature)

    value, gradient = jax.jit(jax.value_and_grad(ours))(a)
    below, exact, above = (
        slow_nt_xent((a + step * direction.astype(float))[mask], b[mask], temperature) for step in (-1e-6, 0, 1e-6)
    )
    assert value == pytest.approx(exact, rel=1e-4)
    assert np.sum(gradient * direction) == pytest.approx((above - below) / 2e-6, rel=1e-3)
    assert not gradient[~mask].any()


def test_node_level_nt_xent_needs_memory_linear_in_the_nodes():
    def temporary_bytes(nodes):
        rows = jax.ShapeDtypeStruct((nodes, 32), np.float32)
        gradient = jax.jit(jax.grad(lambda a, b, mask: ntxent.nt_xent(a, b, mask, 0.5), (0, 1)))
        compiled = gradient.lower(rows, rows, jax.ShapeDtypeStruct((nodes,), bool)).compile()
        return compiled.memory_analysis().temp_size_in_bytes

    assert 1.5 < temporary_bytes(40_000) / temporary_bytes(20_000) < 2.5


def test_dgi_on_one_graph_equals_the_definition():
    batch = batch_of(random_graph(15, 0, width=12))
    encoder, objective = pair = model(batch, "dgi")
    order = random_order(jax.random.split(KEY)[1], batch.nodes.mask)
    positive = np.asarray(training_embeddings(encoder, batch))[:15]
    negative = np.asarray(training_embeddings(encoder, with_features(batch, batch.nodes.features[order])))[:15]
    query = np.asarray(objective.discriminator[...]) @ expit(positive.mean(axis=0))
    expected = -np.mean(np.log(np.concatenate([expit(positive @ query), 1 - expit(negative @ query)])))
    assert loss_and_gradients(pair, batch)[0] == pytest.approx(expected, rel=1e-4)


def test_dgi_on_a_collection_equals_the_definition():
    batch = batch_of([random_graph(size, size) for size in (4, 7, 5)])
    encoder, objective = pair = model(batch, "dgi")
    graphs = np.split(np.asarray(training_embeddings(encoder, batch), float)[:16], [4, 11])
    queries = [np.asarray(objective.discriminator[...]) @ expit(nodes.mean(axis=0)) for nodes in graphs]
    scores = {(i, j): expit(graphs[i] @ queries[j]) for i in range(3) for j in range(3)}
    positive = np.concatenate([score for (i, j), score in scores.items() if i == j])
    negative = np.concatenate([score for (i, j), score in scores.items() if i != j])
    expected = -(np.log(positive).mean() + np.log(1 - negative).mean()) / 2
    assert loss_and_gradients(pair, batch)[0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("sizes", [(16,), (4, 7, 5)], ids=["nodes", "graphs"])
def test_graphcl_contrasts_projected_nodes_or_graphs(sizes):
    batch = batch_of([random_graph(size, size) for size in sizes])
    encoder, objective = pair = model(batch, "graphcl", augment_rate=0, temperature=0.3, activation="elu")
    rows = training_embeddings(encoder, batch)[:16]
    if len(sizes) > 1:
        rows = jnp.stack([part.sum(axis=0) for part in jnp.split(rows, [4, 11])])
    projected = np.asarray(objective.projection(rows))
    assert loss_and_gradients(pair, batch)[0] == pytest.approx(slow_nt_xent(projected, projected, 0.3), rel=1e-3)


@pytest.mark.parametrize("collection", [False, True], ids=["one graph", "collection"])
@pytest.mark.parametrize(
    ("method", "flags"),
    [*((name, {}) for name in METHODS), ("graphcl", {"augment": EVERY_AUGMENTATION, "contrast_nodes": 6})],
)
def test_padding_reaches_no_loss_gradient_or_statistic(method, flags, collection):
    """With a zero feature row, max pooling over the empty padding graphs, dropout and garbage in the padding."""
    graphs = [random_graph(size, size, sparse=not flags) for size in ((9, 6, 12) if collection else (25,))]
    results = []
    for padding in (0, 7):
        batch = batch_of(graphs, padding)
        if flags and padding:
            batch = with_features(batch, jnp.where(batch.nodes.mask[:, None], batch.nodes.features, 1e3))
        pair = model(batch, method, depth=2, norm="batch", readout="max", dropout=0.2, **flags)
        values = loss_and_gradients(pair, batch), nnx.state(pair, nnx.BatchStat)
        results.append(np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(values)]))
    assert np.isfinite(results[0]).all()
    assert np.count_nonzero(results[0]) > 100
    np.testing.assert_allclose(*results, rtol=2e-3, atol=2e-4)


def awkward_collection():
    """33 graphs for a batch size of 32, with a lone node, an edgeless graph and a giant."""
    return [nx.empty_graph(1), nx.empty_graph(4), nx.barabasi_albert_graph(400, 2, seed=0)] + [
        nx.gnp_random_graph(5 + seed % 7, 0.4, seed=seed) for seed in range(30)
    ]


@pytest.mark.parametrize("collection", [False, True], ids=["one graph", "collection"])
@pytest.mark.parametrize("method", METHODS)
def test_the_loss_falls_and_the_encoder_survives_saving(tmp_path, method, collection):
    source, losses = awkward_collection() if collection else random_graph(60, 0), []
    encoder = graphssl.pretrain(
        source, method, width=16, depth=2, epochs=40, lr=0.01, batch_size=32,
        on_epoch=lambda row, _: losses.append(row["loss"]),
    )  # fmt: skip
    assert np.mean(losses[-5:]) < 0.95 * np.mean(losses[:3])
    embeddings = encoder.embed(source)
    assert embeddings.shape == (33 if collection else 60, encoder.width)
    assert np.isfinite(embeddings).all()
    encoder.save(tmp_path)
    assert_same(graphssl.load(tmp_path).embed(source), embeddings)
