"""Recognising the nodes and graphs of recorded data in other data."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from graphssl import load_data
from graphssl.data.recognition.alignment import match_nodes
from graphssl.data.recognition.link_index import LinkIndex
from graphssl.data.recognition.matching import NodeHashes
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.data.splits.links import link_rule, links_of, split_links
from graphssl.data.targets import Split, Target
from graphssl.features.schema import fit_schema
from graphssl.runs.checkpoint.exposure import Exposure, ExposureOverlap
from graphssl.runs.checkpoint.saved_split import SavedSplit
from graphssl.runs.checkpoint.seen_labels import SeenLabels


def match(graph, earlier):
    return match_nodes(load_data(graph), NodeHashes.of(load_data(earlier)))


def overlap(data, earlier):
    schema = fit_schema(earlier)
    return ExposureOverlap(Exposure.of(schema, earlier), schema.narrow(data))


def test_the_link_index_holds_exactly_the_links():
    graph = nx.gnm_random_graph(40, 300, 0, directed=True)
    index = LinkIndex.of(load_data(graph, directed=True))
    expected = np.pad(nx.to_numpy_array(graph.to_undirected()) > 0, (1, 0))
    np.testing.assert_array_equal(index.contains(np.indices((41, 41)).reshape(2, -1) - 1), expected.ravel())


def one_hot_ids(seed):
    graph = nx.gnm_random_graph(60, 150, seed)
    nx.set_node_attributes(graph, dict(enumerate(np.eye(60))), "x")
    return graph


def few_categories(seed):
    graph, rng = nx.gnm_random_graph(200, 500, seed), np.random.default_rng(seed)
    for _, values in graph.nodes(data=True):
        values.update(age=int(rng.integers(18, 80)), city="abcdefgh"[rng.integers(8)])
    return graph


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda seed: nx.barabasi_albert_graph(200, 3, seed), id="hubs first"),
        pytest.param(lambda seed: nx.watts_strogatz_graph(200, 6, 0.1, seed), id="ring"),
        pytest.param(lambda seed: nx.gnp_random_graph(60, 0.7, seed), id="dense"),
        pytest.param(lambda seed: nx.planted_partition_graph(3, 12, 0.7, 0.03, seed), id="blocks as a feature"),
        pytest.param(lambda seed: nx.random_labeled_tree(500, seed=seed), id="tree"),
        one_hot_ids,
        few_categories,
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_unrelated_graphs_with_the_same_numbers_share_no_node(make, seed):
    assert (match(make(2 * seed), make(2 * seed + 1)) < 0).all()


@pytest.mark.parametrize("dropped", range(0, 78, 11))
def test_a_bare_graph_is_found_with_new_ids_and_an_edge_fewer(dropped):
    earlier = nx.convert_node_labels_to_integers(nx.Graph(list(nx.karate_club_graph().edges)))
    order, graph = np.random.default_rng(0).permutation(34), nx.empty_graph(34)
    graph.add_edges_from(np.argsort(order)[np.delete(earlier.edges, dropped, axis=0)].tolist())
    found = match(graph, earlier)
    assert np.mean([earlier.has_edge(found[a], found[b]) for a, b in graph.edges]) > 0.9


def test_a_few_shared_links_show_that_numbers_mean_the_same():
    earlier, graph = (nx.gnm_random_graph(2000, 4000, seed) for seed in (0, 1))
    graph.add_edges_from(list(earlier.edges)[::30])
    assert match(graph, earlier).tolist() == list(range(2000))


def test_one_shared_name_is_a_shared_node():
    assert match(nx.path_graph(["Quentin", "Beatrix", "Ignatius"]), nx.path_graph(["Beatrix", "Cornelius"]))[1] == 0


def test_molecules_are_found_in_any_spelling():
    pytest.importorskip("rdkit")
    earlier = load_data(pd.DataFrame({"smiles": ["CCO", "c1ccccc1N", "C[C@H](N)C(=O)O", "CCCl"]}))
    data = load_data(pd.DataFrame({"smiles": ["CCN", "N[C@@H](C)C(O)=O", "NC1=CC=CC=C1", "[OH:3]CC", "CCBr"]}))
    assert overlap(data, earlier).match("graph").tolist() == [-1, 2, 1, 0, -1]


def test_of_bare_graphs_only_a_varied_one_shows_a_small_overlap():
    earlier, later = ([nx.gnm_random_graph(14, 30, start + seed) for seed in range(20)] for start in (0, 100))
    data = load_data([*later, nx.complete_graph(3), nx.relabel_nodes(earlier[7], lambda node: 13 - node)])
    found = overlap(data, load_data([*earlier, nx.complete_graph(3)])).saw("graph")
    assert np.flatnonzero(found).tolist() == [21]


def test_only_the_learned_cells_of_several_labels_are_known():
    values = np.random.default_rng(0).integers(0, 2, (200, 3)).astype(float)
    earlier = np.where((np.arange(200) < 10)[:, None] & [True, False], np.nan, values[:, :2])
    seen = SeenLabels.of("graph", Target("a, b", "multi-label", earlier, ("a", "b")), np.arange(100))
    flipped, unrelated = (Target("c", "classes", 1 - values[:, at].astype(int), ("0", "1")) for at in (0, 2))
    assert np.flatnonzero(seen.known(flipped, np.arange(200))).tolist() == list(range(10, 100))
    assert not seen.known(unrelated, np.arange(200)).any()


def test_a_shuffled_collection_keeps_its_hidden_graphs_and_learned_labels():
    graphs = [nx.gnm_random_graph(12, 24, seed) for seed in range(60)]
    labels = np.random.default_rng(0).integers(0, 3, 60)
    earlier, order = load_data(graphs), np.random.default_rng(1).permutation(60)
    held = SavedSplit.of("graph", "random:0.5,0.2", 0, Split(np.arange(30), np.arange(30, 40), np.arange(40, 60)))
    learned = SeenLabels.of("graph", Target("kind", "classes", labels, tuple("abc")), np.arange(35))
    exposure = Exposure.of(fit_schema(earlier), earlier, held, labels=learned)
    found = ExposureOverlap(exposure, load_data([graphs[at] for at in order]))
    np.testing.assert_array_equal(found.saw("graph"), order < 40)
    renamed = Target("y", "classes", 2 - labels[order], tuple("012"))
    np.testing.assert_array_equal(found.knows_labels("graph", renamed), order < 35)
    inside = np.column_stack([found.data.first_node, found.data.first_node + 1])
    np.testing.assert_array_equal(found.saw_links(inside, or_validated=False), order < 40)


def test_links_of_a_shuffled_collection_are_found_in_their_graphs():
    graphs = [nx.gnm_random_graph(12, 30, seed) for seed in range(10)]
    earlier, data = load_data(graphs), load_data(graphs[::-1])
    links = split_links(LinkCandidates(earlier), link_rule(None, earlier), 0)
    exposure = Exposure.of(fit_schema(earlier), earlier, SavedSplit.of("link", "random:0.85,0.05", 0, links))
    hidden = links.test.pairs % 12 + 12 * (9 - links.test.pairs // 12)
    found = ExposureOverlap(exposure, data)
    assert not found.saw_links(hidden, or_validated=True).any()
    assert found.saw_links(links_of(data)[0], or_validated=True).sum() == 255
