"""The downstream objectives and heads, against plain references."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from flax import nnx
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_sample_weight

from graphssl import load_data
from graphssl.config.finetuning import LinkSettings, TuningSettings
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.data.splits.links import links_of
from graphssl.data.targets import Target
from graphssl.evaluation.tasks.curriculum import Curriculum, difficulty, ranks
from graphssl.evaluation.tasks.link_objectives import LinkObjective
from graphssl.evaluation.tasks.negatives import LinkNegatives
from graphssl.evaluation.tasks.objective import LabelLoss, SupervisedSetup
from graphssl.inference import prediction
from graphssl.nn.snapshot import Snapshot
from graphssl.nn.task_heads import Head, HeadShape
from graphssl.training.losses import masked_mean
from tests.graphs import batch_of, inputs_of, live_edges, scramble, typed_graph
from tests.models import KEY

RNG = np.random.default_rng(0)


def task_setup(outputs=1, balanced=False, kind="linear", pairs=None):
    return SupervisedSetup(Head(HeadShape(kind, 4, outputs, 5, pairs), RNG), False, TuningSettings(), balanced, 1)


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("kind", ["classes", "multi-label", "regression"])
def test_the_loss_takes_the_training_labels_and_no_blank(kind, balanced):
    rng, train = np.random.default_rng(0), np.arange(0, 40, 2)
    outputs, values = rng.normal(size=(2, 40, 3)).astype(np.float32)
    values = (
        values.argmax(axis=1)
        if kind == "classes"
        else 1.0 * (values > 0.4)
        if kind == "multi-label"
        else 9.0 * values
    )
    if kind != "classes":
        values[::3, 1] = np.nan
    labels = LabelLoss(
        Target("y", kind, values, tuple("abc")), train, task_setup(3, balanced and kind != "regression")
    )
    loss = jax.jit(lambda outputs: masked_mean(*labels(outputs, jnp.arange(40), jnp.ones(40, bool))))(outputs)

    y, scores, how = values[train], outputs[train].astype(float), "balanced" if balanced else None
    if kind == "classes":
        shares = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
        expected = log_loss(y, shares, sample_weight=compute_sample_weight(how, y))
    elif kind == "multi-label":
        known = ~np.isnan(y.T)
        weights = np.concatenate(
            [compute_sample_weight(how, column[on]) for column, on in zip(y.T, known, strict=True)]
        )
        expected = log_loss(y.T[known], expit(scores.T[known]), sample_weight=weights)
    else:
        expected = np.nanmean((scores - (y - np.nanmean(y, axis=0)) / np.nanstd(y, axis=0)) ** 2)
    assert loss == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("pairs", ["undirected", "directed"])
@pytest.mark.parametrize("kind", ["dot", "bilinear", "concat", "mlp"])
def test_link_heads_equal_their_formulas_and_propose_their_best_pairs(kind, pairs, monkeypatch):
    monkeypatch.setattr(prediction, "SCORES_PER_BLOCK", 60)
    head = scramble(task_setup(kind=kind, pairs=pairs).head)
    w = jax.tree.map(np.float64, nnx.to_pure_dict(nnx.state(head)))
    z = np.random.default_rng(0).normal(size=(12, 4)).astype(np.float32)

    def mlp(x):
        return (
            np.maximum(x @ w["hidden"]["weight"] + w["hidden"]["bias"], 0) @ w["output"]["weight"]
            + w["output"]["bias"]
        )[0]

    def one_way(u, v):
        if kind in ("dot", "bilinear"):
            return (w["gain"] * u @ v if kind == "dot" else u @ w["form"][0] @ v) / 2 + w["bias"][0]
        return mlp(np.append(u, v) if kind == "concat" else u * (v @ w["form"][0] if pairs == "directed" else v))

    logits = np.array([[one_way(u, v) for v in z] for u in z])
    expected = expit((logits + logits.T) / 2 if pairs == "undirected" else logits)
    everything = np.argwhere(np.ones((12, 12)))
    found = prediction.predict_pairs(Snapshot.of(head), z, everything, "links")
    np.testing.assert_allclose(found.reshape(12, 12), expected, atol=1e-5)

    graphs = [nx.cycle_graph(size, nx.DiGraph if pairs == "directed" else nx.Graph) for size in (7, 5)]
    whole = nx.disjoint_union_all(graphs)
    proposed, scores = prediction.best_new_links(
        Snapshot.of(head), z, LinkCandidates(load_data(graphs)), np.arange(12), 3
    )
    np.testing.assert_allclose(scores, expected[tuple(proposed.T)], atol=1e-5)
    for node in whole:
        free = [
            other
            for other in (range(7) if node < 7 else range(7, 12))
            if other != node and other not in whole[node]
        ]
        np.testing.assert_allclose(
            scores[proposed[:, 0] == node], np.sort(expected[node, free])[::-1][:3], atol=1e-5
        )


@pytest.mark.parametrize("by_degree", [False, True])
def test_training_negatives_are_non_edges_of_the_other_side_with_the_right_odds(by_degree):
    graph = nx.bipartite.random_graph(12, 15, 0.25, seed=3)
    data = load_data(graph)
    negatives = LinkNegatives(LinkCandidates(data), links_of(data)[0], by_degree)
    drawn, found = jax.jit(negatives)(KEY, jnp.zeros(20_000, jnp.int32))
    odds = np.array(
        [(node >= 12 and node not in graph[0]) * graph.degree[node] ** (0.75 * by_degree) for node in graph]
    )
    counts = np.bincount(np.asarray(drawn)[found], minlength=27)
    assert found.mean() > 0.9
    assert not counts[odds == 0].any()
    np.testing.assert_allclose(counts / counts.sum(), odds / odds.sum(), atol=0.01)


def link_task(directed=False, **options):
    inputs = inputs_of(typed_graph(30, 0, directed), edges="types")
    data, setup = inputs.data, task_setup(kind="dot", pairs="directed" if directed else "undirected")
    return LinkObjective(setup, LinkSettings(**options), data, links_of(data)[0], LinkCandidates(data)), inputs


@pytest.mark.parametrize("directed", [False, True])
def test_a_steps_links_carry_no_message_in_any_direction_or_type_unless_asked(directed):
    task, inputs = link_task(directed)
    batch = jax.device_put(batch_of(inputs))
    visible, drawn = jax.jit(task.draw)(batch, KEY)
    hidden = {frozenset(pair) for pair in np.asarray(task.links[...])[drawn].tolist()}
    assert len(hidden) > 5
    assert live_edges(visible) == [edge for edge in live_edges(batch) if frozenset(edge) not in hidden]
    assert link_task(directed, supervision_messages=True)[0].draw(batch, KEY)[0] is batch


def test_hard_negatives_score_higher_than_uniform_ones():
    z, anchors, means = jnp.asarray(RNG.normal(size=(31, 4)), jnp.float32), jnp.arange(600) % 30, {}
    for sampling in ("uniform", "hard"):
        task, inputs = link_task(negative_sampling=sampling)
        others, found = jax.jit(task.negative_ends)(KEY, anchors, z, z[:, None])
        assert not inputs.data.adjacency()[np.asarray(anchors)[found], np.asarray(others)[found]].any()
        means[sampling] = np.sum(np.asarray(z)[anchors] * np.asarray(z)[others], axis=1).mean()
    assert means["hard"] > means["uniform"] + 1


@pytest.mark.parametrize("seed", range(3))
def test_difficulties_equal_their_definitions_and_use_no_other_label(seed):
    graph, rng = nx.gnp_random_graph(60, 0.04, seed=seed), np.random.default_rng(seed)
    codes, train = rng.choice(3, 60, p=[0.6, 0.3, 0.1]), np.sort(rng.choice(60, 20, replace=False))
    target, data = Target("y", "classes", codes, tuple("abc")), load_data(graph)
    assert difficulty("rarity", target, train, data).tolist() == [
        -np.sum(codes[train] == codes[node]) for node in train
    ]
    lengths = dict(nx.shortest_path_length(graph))
    hops = [min(lengths[node].get(other, np.inf) for other in train if other != node) for node in train]
    assert difficulty("distance", target, train, data).tolist() == hops
    for node, value in zip(train, difficulty("disagreement", target, train, data), strict=True):
        if others := [other for other in graph[node] if other in train]:
            assert value == pytest.approx(np.mean(codes[others] != codes[node]))


def test_a_curriculum_grows_from_the_easiest_share_to_all():
    losses, among = jnp.array([3.0, 0, 1, 5, 2]), jnp.array([True, False, True, True, True])
    paced, step = Curriculum("loss", 0.25, 3), nnx.jit(lambda curriculum: curriculum(losses, among)[0])
    assert [np.flatnonzero(step(paced)).tolist() for _ in range(5)] == [[2], [2, 4], [0, 2, 4], *[[0, 2, 3, 4]] * 2]
    order = jnp.asarray(ranks(np.array([9, 0, 7, 1, 8]), RNG), jnp.float32)
    assert np.flatnonzero(Curriculum("rarity", 0.5, 3)(losses, among, order)[0]).tolist() == [2, 3]
