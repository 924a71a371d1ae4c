"""Held-out links and their negatives."""

from itertools import pairwise

import jraph
import networkx as nx
import numpy as np
import pytest

from graphssl import InputError, load_data
from graphssl.data.splits.link_candidates import LinkCandidates, find_sides
from graphssl.data.splits.links import link_rule, link_types, links_of, split_links, training_graph
from graphssl.data.subsets import without_rows
from graphssl.features.schema import fit_schema
from tests.graphs import typed_graph


def split(source, seed=0, rule="random:0.6,0.2", **reading):
    data = load_data(source, **reading)
    parsed = link_rule(rule, data)
    links = split_links(LinkCandidates(data), parsed, seed)
    return data, links, training_graph(data, parsed, links)


def unordered(pairs):
    return {frozenset(pair) for pair in np.asarray(pairs).tolist()}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_a_held_out_pair_leaves_no_trace_however_often_it_is_listed(seed, directed):
    rows = np.array(list(pairwise(range(21))))
    rows = np.vstack([rows, rows[::2], rows[:, ::-1]])
    listed = jraph.GraphsTuple(None, None, *rows.T, None, np.array([21]), np.array([len(rows)]))
    _, links, training = split(listed, seed, directed=directed)
    validation, test = unordered(links.validation.pairs), unordered(links.test.pairs)
    assert (len(validation), len(test), validation & test) == (4, 4, set())

    rest = nx.path_graph(21)
    rest.remove_edges_from(map(tuple, validation | test))
    expected = load_data(rest.to_directed() if directed else rest)
    assert training.fingerprint() == expected.fingerprint()
    features = [
        fit_schema(each, generated=("degree", "structural")).encode(each).nodes for each in (training, expected)
    ]
    np.testing.assert_array_equal(*features)


@pytest.mark.parametrize("density", [0.02, 0.3, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_negatives_are_distinct_non_edges_and_the_parts_share_none(seed, density):
    graph = nx.gnp_random_graph(70, density, seed=seed, directed=seed == 2 and density < 0.9)
    data, links, _ = split(graph, seed)
    drawn = np.vstack([links.validation.negatives, links.test.negatives])
    assert len(unordered(drawn)) == len(drawn)
    assert all(len(pair) == 2 for pair in unordered(drawn))
    assert not unordered(drawn) & unordered(graph.edges)
    wanted = len(links.validation.pairs) + len(links.test.pairs)
    assert len(drawn) == min(wanted, len(list(nx.non_edges(graph.to_undirected()))))
    assert all(graph.has_edge(*pair) for pair in links.test.pairs)
    anchors = np.array([node for node in graph if graph.degree[node] < 69][:30])
    for anchor, ranking_negatives in zip(
        anchors, LinkCandidates(data).ranking_negatives(anchors, 40, np.random.default_rng(0)), strict=True
    ):
        assert not {anchor, *nx.all_neighbors(graph, anchor)} & set(ranking_negatives)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (nx.complete_graph(4), "no non-edges"),
        (nx.complete_bipartite_graph(3, 3), "no non-edges"),
        (nx.path_graph(3), "leaves a part empty"),
        (nx.empty_graph(5), "has no edges"),
    ],
)
def test_links_that_cannot_be_split(graph, message):
    with pytest.raises(InputError, match=message):
        split(graph)


@pytest.mark.parametrize("told_by", ["attribute", "direction", "colouring"])
def test_every_negative_of_a_bipartite_graph_joins_the_sides(told_by):
    graph = nx.bipartite.random_graph(30, 20, 0.05 if told_by == "attribute" else 0.3, seed=1)
    graph = nx.DiGraph([sorted(edge) for edge in graph.edges]) if told_by == "direction" else graph
    data, links, _ = split(graph, ignore=["bipartite"] * (told_by == "colouring"))
    left = data.ids().astype(int) < 30
    for first, second in np.vstack([links.validation.negatives, links.test.negatives]):
        assert left[first] != left[second]
        assert left[first] or told_by != "direction"


def test_a_tree_or_a_graph_with_an_odd_ring_has_no_sides():
    assert [find_sides(load_data(graph)) for graph in (nx.path_graph(9), nx.cycle_graph(9))] == [None, None]
    assert LinkCandidates(load_data(nx.cycle_graph(6)), bipartite=False).sides is None
    assert LinkCandidates(load_data(nx.path_graph(3)), bipartite=True).sides.tolist() == [False, True, False]


def test_negatives_of_a_collection_stay_in_one_graph():
    data, links, _ = split([nx.cycle_graph(size) for size in (7, 9, 11, 2)])
    assert (np.ptp(data.graph_of_node[links.test.negatives], axis=1) == 0).all()


def test_a_time_split_goes_by_a_pairs_first_edge():
    graph = nx.MultiGraph([(node, node + 1, {"time": f"2024-01-{node + 1:02}"}) for node in range(10)])
    graph.add_edge(9, 8, time="2023-12-31", weight=0.5)
    graph.add_edge(0, 1, time="2030-01-01", weight=50)
    _, links, training = split(graph, rule="time:0.6,0.2")
    assert set(training.edges.weights) == {0.5, 1}
    assert unordered(links.validation.pairs) == unordered([(5, 6), (6, 7)])
    assert unordered(links.test.pairs) == unordered([(7, 8), (9, 10)])


@pytest.mark.parametrize("directed", [False, True])
def test_link_types_are_multi_label_where_a_link_has_several(directed):
    graph = typed_graph(20, 0, directed)
    data = load_data(graph)
    pairs = links_of(data)[0]
    types = link_types(data, pairs if directed else pairs[:, ::-1])
    assert types.kind == ("classes" if directed else "multi-label")
    found = np.eye(3)[types.values] if directed else types.values
    for pair, flags in zip(pairs, found, strict=True):
        assert {edge["type"] for edge in graph.get_edge_data(*pair).values()} == set(
            np.array(types.names)[flags == 1]
        )


def test_absent_nodes_leave_the_induced_graph():
    graph = typed_graph(20, 0, directed=True)
    seen = without_rows(load_data(graph), "node", np.array([3, 0, 11]))
    graph.remove_nodes_from([3, 0, 11])
    assert (seen.fingerprint(), seen.ids().tolist()) == (load_data(graph).fingerprint(), list(map(str, graph)))
