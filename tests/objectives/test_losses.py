"""Each method's loss, and what it draws at random, against its definition."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from flax import nnx
from scipy.special import expit, log_expit, log_softmax, logsumexp
from sklearn.preprocessing import normalize

from graphssl.augment.views import two_views
from graphssl.graph.batch import with_features
from graphssl.graph.dense import unit_rows
from graphssl.graph.shuffle import random_order
from graphssl.graph.walks import nodes_by_degree
from graphssl.objectives.graphcl import ntxent
from graphssl.objectives.masked_feature import loss as masked_feature
from graphssl.sampling.samplers import make_sampler
from tests import models, reference
from tests.graphs import batch_of, dense_features, inputs_of, live_edges, random_graph, scramble, typed_graph
from tests.models import KEY, STEPS, loss_of
from tests.reference import encode, linear, mlp, weights_of

# Nothing but the method is random, and a graph's embedding needs no batch-mates.
PLAIN = {
    "encoder": "gcn",
    "depth": 2,
    "norm": "none",
    "activation": "elu",
    "dropout": 0,
    "input_dropout": 0,
    "drop_edge": 0,
}
NODES_OR_GRAPHS = pytest.mark.parametrize("sizes", [(16,), (4, 7, 5, 6)], ids=["nodes", "graphs"])


def model(source, method, **flags):
    """The pair, a batch, its features without the padding, and the objective's weights."""
    pair, inputs = models.model(source, method, **PLAIN | flags)
    batch = batch_of(inputs)
    return scramble(pair), batch, dense_features(batch)[:-1].astype(float), weights_of(pair[1])


def called(objective, name, *arguments):
    return jax.device_get(nnx.jit(getattr(type(objective), name))(objective, *arguments))


def bce(positive, negative):
    return -(np.mean(log_expit(positive)) + np.mean(log_expit(-np.asarray(negative)))) / 2


def embedded_views(encoder, options, graphs, batch, key):
    """The reference's embeddings of the two views: of the nodes of one graph, or of a collection's graphs."""
    whole, results = nx.disjoint_union_all(graphs), []
    for view in jax.jit(two_views, static_argnums=2)(key, batch, options):
        graph = whole.copy()
        graph.remove_edges_from(set(graph.edges) - set(live_edges(view)))
        z = encode(encoder, graph, dense_features(view)[:-1])
        starts = np.cumsum([0, *map(len, graphs[:-1])])
        results.append(np.add.reduceat(z, starts) if len(graphs) > 1 else z)
    assert not np.allclose(*results)
    return results


VIEWS = {"augment": ["edge-drop", "feature-mask"], "augment_rate": 0.3}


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
        return ntxent.nt_xent(unit_rows(a), unit_rows(jnp.asarray(b)), jnp.asarray(mask), temperature)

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
    graph = random_graph(15, 0, width=12)
    pair, batch, x, w = model(graph, "dgi")
    order = np.asarray(random_order(jax.random.split(KEY)[1], batch.nodes.mask))[:15]
    positive, negative = encode(pair[0], graph, x), encode(pair[0], graph, x[order])
    query = w["discriminator"] @ expit(positive.mean(axis=0))
    assert loss_of(pair, batch) == pytest.approx(bce(positive @ query, negative @ query), rel=1e-4)


def test_dgi_on_a_collection_equals_the_definition():
    graphs = [random_graph(size, size) for size in (4, 7, 5)]
    pair, batch, x, w = model(graphs, "dgi")
    nodes = np.split(encode(pair[0], nx.disjoint_union_all(graphs), x), [4, 11])
    queries = [w["discriminator"] @ expit(rows.mean(axis=0)) for rows in nodes]
    positive = np.concatenate([nodes[i] @ queries[i] for i in range(3)])
    negative = np.concatenate([nodes[i] @ queries[j] for i in range(3) for j in range(3) if i != j])
    assert loss_of(pair, batch) == pytest.approx(bce(positive, negative), rel=1e-4)


@NODES_OR_GRAPHS
def test_graphcl_equals_the_definition(sizes):
    graphs = [random_graph(size, size) for size in sizes]
    pair, batch, _, w = model(graphs, "graphcl", temperature=0.3, **VIEWS)
    views = embedded_views(pair[0], pair[1].options, graphs, batch, jax.random.split(KEY, 3)[0])
    a, b = (mlp(w["projection"], z, "relu" if len(sizes) > 1 else "elu") for z in views)
    assert loss_of(pair, batch) == pytest.approx(slow_nt_xent(a, b, 0.3), rel=1e-3)


@NODES_OR_GRAPHS
def test_cca_ssg_equals_the_definition(sizes):
    graphs = [random_graph(size, size) for size in sizes]
    pair, batch, _, _ = model(graphs, "cca-ssg", decorrelation=0.05, **VIEWS)
    a, b = embedded_views(pair[0], pair[1].options, graphs, batch, jax.random.split(KEY)[0])
    invariance = sum(1 - np.corrcoef(one, other)[0, 1] for one, other in zip(a.T, b.T, strict=True))
    decorrelation = sum(((np.corrcoef(z.T) - np.eye(z.shape[1])) ** 2).sum() for z in (a, b))
    assert loss_of(pair, batch) == pytest.approx(invariance + 0.05 * decorrelation, rel=1e-3)


@NODES_OR_GRAPHS
def test_bgrl_equals_the_definition_and_moves_its_average(sizes):
    graphs = [random_graph(size, size) for size in sizes]
    pair, batch, _, w = model(graphs, "bgrl", momentum=0.6, predictor_width=6, **VIEWS)
    (encoder, objective), key = pair, jax.random.split(KEY, 3)[0]
    online, average = nnx.state(encoder, nnx.Param), list(w["average"].values())
    for step in range(2):
        momentum = 1 - 0.4 * (np.cos(np.pi * step / STEPS) + 1) / 2
        weights, structure = jax.tree.flatten(online)
        average = [momentum * old + (1 - momentum) * new for old, new in zip(average, weights, strict=True)]
        target = nnx.merge(nnx.graphdef(encoder), jax.tree.unflatten(structure, average))
        ours, theirs = (embedded_views(side, objective.options, graphs, batch, key) for side in (encoder, target))
        cosines = [
            (normalize(mlp(w["predictor"], z, "prelu")) * normalize(other)).sum(axis=1).mean()
            for z, other in zip(ours, theirs[::-1], strict=True)
        ]
        assert loss_of(pair, batch) == pytest.approx(2 - sum(cosines), rel=1e-3)


def mixed_graph(sparse):
    """Its features are 3 categories, and then 5 numbers or a bag of 200 words."""
    graph = random_graph(40, 0, sparse=sparse)
    nx.set_node_attributes(graph, {node: "abc"[node % 3] for node in graph if node != 7}, "kind")
    return graph


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("unit", ["node", "dimension"])
def test_masked_feature_equals_the_definition_and_hides_what_it_scores(sparse, unit):
    graph = mixed_graph(sparse)
    pair, batch, x, w = model(graph, "masked-feature", mask_unit=unit, mask_rate=0.4)
    masked, rows, scored = called(pair[1], "hide", batch, jax.random.split(KEY)[0])
    hidden = np.zeros((41, x.shape[1]), bool)
    hidden[rows] = scored
    assert not hidden[40].any()
    hidden = hidden[:40]
    assert hidden.mean() == pytest.approx(0.4, abs=0.15)
    assert (hidden == hidden[:, :1])[:, : 3 if unit == "dimension" else None].all()
    # Whatever a hidden value was, the encoder sees zero.
    np.testing.assert_array_equal(dense_features(masked)[:40], np.where(hidden, 0, x))

    predicted = linear(w["decoder"], encode(pair[0], graph, np.where(hidden, 0, x)))
    numbers = x[:, 3:] / (np.sqrt(np.mean(x[:, 3:] ** 2)) if sparse else 1)
    errors = [-log_softmax(predicted[node, :3])[node % 3] for node in graph if hidden[node, 0] and node != 7]
    errors += list(((predicted[:, 3:] - numbers) ** 2)[hidden[:, 3:]])
    assert loss_of(pair, batch) == pytest.approx(np.mean(errors), rel=1e-3)


@pytest.mark.parametrize("method", ["masked-feature", "graphmae"])
def test_reconstruction_never_makes_sparse_features_dense(monkeypatch, method):
    monkeypatch.setattr(masked_feature, "DENSE_VALUES", 2**15)
    graph = nx.cycle_graph(3000)
    nx.set_node_attributes(graph, dict(enumerate(np.eye(2000, dtype=bool)[np.arange(3000) % 2000])), "x")
    pair, inputs = models.model(graph, method)
    batch = jax.tree.map(lambda array: array[0], make_sampler(inputs, 2, 0).epoch(0))
    compiled = models.loss_and_gradients.lower(pair, batch).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 3000 * 2000 * 4 / 4


@pytest.mark.parametrize(("sparse", "layer"), [(False, "gcn"), (True, "gat")])
def test_graphmae_equals_the_definition_and_sees_no_masked_value(sparse, layer):
    graph = mixed_graph(sparse)
    flags = {"encoder": layer, "mask_rate": 0.5, "replace_rate": 0.2, "gamma": 2, "attention_dropout": 0}
    pair, batch, x, w = model(graph, "graphmae", **flags)
    rows, chosen, donors = called(pair[1], "draw", batch.nodes.mask, jax.random.split(KEY, 4)[0])
    rows, donors = rows[chosen], donors[chosen]
    assert (len(set(rows)), sum(donors >= 0)) == (20, 4)

    seen = x.copy()
    seen[rows] = np.vstack([x, w["token"]])[donors]
    codes = encode(pair[0], graph, seen) @ w["bridge"]
    codes[rows] = 0
    edges = reference.arriving(graph)
    mixed = reference.attend(w["attention"], edges, codes) if layer == "gat" else reference.smoothing(edges) @ codes
    cosines = (normalize(linear(w["output"], mixed)) * normalize(x)).sum(axis=1)[rows]
    assert loss_of(pair, batch) == pytest.approx(np.mean((1 - cosines) ** 2), rel=1e-3)

    features = batch.nodes.features
    if sparse:
        changed = features._replace(values=features.values * (1 + np.isin(features.layout.pattern.rows, rows)))
    else:
        changed = features.at[rows].add(5)
    rebuilt = [called(pair[1], "rebuild", pair[0], with_features(batch, x), KEY)[0] for x in (features, changed)]
    np.testing.assert_allclose(*rebuilt, atol=1e-6)


@pytest.mark.parametrize("directed", [False, True])
def test_masked_edge_equals_the_definition_and_hides_what_it_scores(directed):
    graphs = [typed_graph(size, size, directed) for size in (30, 20)]
    whole = nx.disjoint_union_all(graphs)
    pair, batch, x, w = model(graphs, "masked-edge", mask_rate=0.4, encoder="rgcn")
    visible, pairs = called(pair[1], "hide", batch, jax.random.split(KEY)[0])
    joined, left = ({frozenset(edge) for edge in edges} for edges in (whole.edges(), live_edges(visible)))
    positive = np.column_stack([pairs.anchor, pairs.neighbour])[pairs.is_positive]
    negative = np.column_stack([pairs.anchor, pairs.negative])[pairs.is_negative]
    assert sorted(map(sorted, positive)) == sorted(map(sorted, joined - left))
    assert len(positive) / len(joined) == pytest.approx(0.4, abs=0.15)
    assert len(negative) > 0.9 * len(positive)
    assert all(a != b and (a < 30) == (b < 30) and frozenset((a, b)) not in joined for a, b in negative)

    whole.remove_edges_from([edge for edge in whole.edges if frozenset(edge[:2]) not in left])
    z = encode(pair[0], whole, x)
    expected = bce(*(mlp(w["decoder"], z[ends[:, 0]] * z[ends[:, 1]]) for ends in (positive, negative)))
    assert loss_of(pair, batch) == pytest.approx(expected, rel=1e-3)


@NODES_OR_GRAPHS
def test_context_of_pairs_equals_the_definition(sizes):
    graphs = [random_graph(size, size) for size in sizes]
    whole = nx.disjoint_union_all(graphs)
    pair, batch, x, w = model(graphs, "context", hops=2, negatives=5)
    walks, drawn, far = called(pair[1], "draw", batch, jax.random.split(KEY)[0])
    for node in whole:
        path = [node, *walks[:, node]]
        assert nx.is_path(whole, path) if whole.degree(node) else set(path) == {node}
    near = dict(nx.all_pairs_shortest_path_length(whole, 2))
    assert far.tolist() == [
        [node in whole and other not in near[node] for other in drawn] for node in range(len(far))
    ]

    h = linear(w["head"], encode(pair[0], whole, x))
    positive = [h[node] @ h[other] + w["bias"] for node in whole for other in walks[:, node] if other != node]
    negative = (h @ h[drawn].T + w["bias"])[far[:-1]]
    assert loss_of(pair, batch) == pytest.approx(bce(positive, negative), rel=1e-3)


def test_negatives_are_drawn_by_degree():
    drawn = nodes_by_degree(KEY, batch_of(inputs_of([nx.star_graph(4), nx.empty_graph(1)]), 2), 20_000)
    chances = np.array([4**0.75, 1, 1, 1, 1])
    np.testing.assert_allclose(np.bincount(drawn) / 20_000, chances / chances.sum(), atol=0.015)


def test_context_of_rings_equals_the_definition():
    graphs = [random_graph(size, size) for size in (14, 16, 2, 18, 12)]
    whole = nx.disjoint_union_all(graphs)
    pair, batch, x, _ = model(graphs, "context", context_form="ring", ring=[1, 3])
    centres = called(pair[1], "draw", batch, jax.random.split(KEY, 3)[0])[0][:5]
    assert np.asarray(batch.nodes.graph)[centres].tolist() == [0, 1, 2, 3, 4]
    z, own, contexts = encode(pair[0], whole, x), [], []
    for centre in centres:
        hops = nx.single_source_shortest_path_length(whole, centre, 3)
        if ring := sorted(set(hops) - {centre}):
            graph = nx.relabel_nodes(whole.subgraph(ring), {node: index for index, node in enumerate(ring)})
            contexts.append(encode(pair[1].ring_encoder, graph, x[ring])[[hops[n] <= 2 for n in ring]].mean(axis=0))
            own.append(z[centre])
    assert 2 < len(own) < 5
    scores = np.array(own) @ np.array(contexts).T / np.sqrt(z.shape[1])
    expected = bce(np.diag(scores), scores[~np.eye(len(own), dtype=bool)])
    assert loss_of(pair, batch) == pytest.approx(expected, rel=1e-3)
