import collections
import functools

import jax
import networkx as nx
import numpy as np
import pytest

from graphssl.augment.views import two_views
from graphssl.config.options import ViewOptions
from graphssl.config.registry import AUGMENTATIONS
from graphssl.graph.propagate import degrees
from tests.graphs import batch_of, dense_features, live_edges, random_graph

NAMES = tuple(AUGMENTATIONS)


def views(batch, count, augment, rate, **options):
    options = ViewOptions(augment, (rate,), **options)
    draw = jax.jit(lambda batch: jax.lax.map(lambda key: two_views(key, batch, options)[0], keys))
    keys = jax.random.split(jax.random.key(0, impl="philox4x32"), count)
    stacked = jax.device_get(draw(batch))
    return [jax.tree.map(lambda array, index=index: array[index], stacked) for index in range(count)]


@functools.cache
def mixed_batch():
    graphs = [random_graph(14, 0), random_graph(9, 1), random_graph(2, 2)]
    return batch_of([*graphs, nx.Graph(graphs[0].subgraph([3]))], padding=2)


@pytest.mark.parametrize("augment", [*((name,) for name in NAMES), NAMES, NAMES[::-1]], ids="+".join)
def test_views_are_simple_undirected_graphs_on_their_own_real_nodes(augment):
    batch = mixed_batch()
    for view in views(batch, 30, augment, 0.4):
        edges, mask, owner = live_edges(view), view.nodes.mask, view.nodes.graph
        assert len(set(edges)) == len(edges)
        assert {(b, a) for a, b in edges} == set(edges)
        assert all(a != b and mask[a] and mask[b] and owner[a] == owner[b] for a, b in edges)
        assert set(owner[mask]) == {0, 1, 2, 3}
        np.testing.assert_array_equal(
            view.senders[view.edges.reverse][view.edges.mask], view.receivers[view.edges.mask]
        )
        np.testing.assert_array_equal(view.edges.weight[: len(batch.senders)], batch.edges.weight)
        assert view.n_edge.sum() == len(view.senders)


def test_rate_zero_changes_nothing():
    batch = mixed_batch()
    for view in views(batch, 5, NAMES, 0.0):
        assert live_edges(view) == live_edges(batch)
        np.testing.assert_array_equal(view.nodes.mask, batch.nodes.mask)
        np.testing.assert_array_equal(view.nodes.features, batch.nodes.features)


def test_a_dropped_node_leaves_the_degrees():
    graph = nx.gnp_random_graph(40, 0.2, seed=0)
    drawn = views(batch_of(graph), 50, ("node-drop",), 0.25)
    assert np.mean([view.nodes.mask.sum() for view in drawn]) == pytest.approx(30, abs=1)
    left = graph.subgraph(np.flatnonzero(drawn[0].nodes.mask))
    assert degrees(jax.device_put(drawn[0])).tolist() == [
        left.degree(node) if node in left else 0 for node in range(41)
    ]


def test_perturbing_a_ring_of_twenty_removes_and_adds_about_four():
    batch = batch_of([nx.cycle_graph(20), nx.complete_graph(4)])
    before = set(live_edges(batch))
    after = [set(live_edges(view)) for view in views(batch, 200, ("edge-perturb",), 0.2)]
    assert np.mean([sum(a < 20 for a, _ in before - edges) / 2 for edges in after]) == pytest.approx(4, abs=0.4)
    assert np.mean([len(edges - before) / 2 for edges in after]) == pytest.approx(4, abs=0.2)
    assert {a for edges in after for a, _ in edges - before} == set(range(20))


def test_a_subgraph_is_connected_and_stays_in_its_component():
    split = nx.disjoint_union(nx.path_graph(9), nx.empty_graph(1))
    kept_of_split = set()
    for view in views(batch_of([nx.path_graph(20), split]), 100, ("subgraph",), 0.2):
        path = np.flatnonzero(view.nodes.mask[:20])
        assert path.tolist() == list(range(path[0], path[0] + 16))
        kept_of_split.add(tuple(np.flatnonzero(view.nodes.mask[20:])))
    assert kept_of_split == {tuple(range(8)), tuple(range(1, 9)), (9,)}


def test_subgraphs_are_distributed_as_by_growing_a_frontier():
    graph = nx.lollipop_graph(3, 3)
    chances = {frozenset([node]): 1 / 6 for node in graph}
    for _ in range(2):
        grown = collections.Counter()
        for nodes, chance in chances.items():
            frontier = nx.node_boundary(graph, nodes)
            grown.update({nodes | {node}: chance / len(frontier) for node in frontier})
        chances = grown
    drawn = collections.Counter(
        frozenset(np.flatnonzero(view.nodes.mask)) for view in views(batch_of(graph), 4000, ("subgraph",), 0.5)
    )
    assert {nodes: count / 4000 for nodes, count in drawn.items()} == pytest.approx(dict(chances), abs=0.025)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("unit", "axis"), [("node", 1), ("dimension", 0)])
def test_masking_zeroes_whole_nodes_or_whole_dimensions(sparse, unit, axis):
    batch = batch_of(random_graph(60, 0, width=40, sparse=sparse))
    before, shares = dense_features(batch), []
    for view in views(batch, 20, ("feature-mask",), 0.3, mask_unit=unit):
        after = dense_features(view)
        kept = after.any(axis=axis, keepdims=True)
        np.testing.assert_array_equal(after, before * kept)
        shares.append(kept.sum() / before.any(axis=axis).sum())
    assert np.mean(shares) == pytest.approx(0.7, abs=0.05)


def test_random_mode_applies_exactly_one_augmentation():
    batch = batch_of(random_graph(60, 0))
    changes = {
        (
            bool((view.nodes.mask != batch.nodes.mask).any()),
            bool((view.nodes.features != batch.nodes.features).any()),
            bool(set(live_edges(view)) - set(live_edges(batch))),
        )
        for view in views(batch, 40, ("node-drop", "feature-mask", "edge-perturb"), 0.4, augment_mode="random")
    }
    assert changes == {(True, False, False), (False, True, False), (False, False, True)}


def test_each_view_and_augmentation_has_its_own_rate():
    batch = batch_of(random_graph(60, 0))
    options = ViewOptions(("edge-drop", "node-drop"), (0.5, 0.0), (0.0, 0.0))
    first, second = jax.jit(lambda key: two_views(key, batch, options))(jax.random.key(0))
    assert first.nodes.mask.sum() == 60
    assert len(live_edges(first)) < len(live_edges(second)) == len(live_edges(batch))
