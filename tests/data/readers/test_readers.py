import collections
import pickle
import re
import shutil
import zipfile

import jraph
import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from graphssl import InputError, load_data
from graphssl.data.readers import archive
from graphssl.features.schema import fit_schema
from tests.graphs import random_graph, two_kinds, write_tu


def listed(data):
    edges, slots = data.edges, data.edges.listed()
    return sorted(zip(edges.senders[slots], edges.receivers[slots], edges.weights[slots], strict=True))


def pairs(data):
    return set(zip(data.edges.senders.tolist(), data.edges.receivers.tolist(), strict=True))


@pytest.mark.parametrize(
    ("name", "graphs", "nodes", "edges", "classes"),
    [
        ("cora", 1, 2708, 5278, 7),
        ("citeseer", 1, 3327, 4552, 6),
        ("pubmed", 1, 19717, 44324, 3),
        ("mutag", 188, 3371, 3721, 2),
        ("proteins", 1113, 43471, 81044, 2),
        ("nci1", 4110, 122747, 132753, 2),
        ("enzymes", 600, 19580, 37282, 6),
        ("imdb-binary", 1000, 19773, 96531, 2),
        ("reddit-binary", 2000, 859254, 995508, 2),
    ],
)
def test_public_data_has_its_published_counts(public, name, graphs, nodes, edges, classes):
    data = load_data(public(name))
    assert (data.num_graphs, data.num_nodes, data.num_edges) == (graphs, nodes, edges)
    assert len(set(data.labels()) - {""}) == classes


def test_planetoid_test_rows_land_on_their_nodes(public):
    cora, citeseer = load_data(public("cora")), load_data(public("citeseer"))
    labels = cora.labels()
    assert np.mean(labels[cora.edges.senders] == labels[cora.edges.receivers]) == pytest.approx(0.81, abs=0.005)
    split = cora.target("node").split
    assert (len(split.train), len(split.validation), len(split.test)) == (140, 500, 1000)
    blank = citeseer.labels() == ""
    assert blank.sum() == 15
    assert citeseer.columns["x"][np.flatnonzero(blank)].nnz == 0


def test_digits_are_graphs_of_touching_inked_pixels():
    from sklearn.datasets import load_digits

    data, images = load_data(), load_digits().images
    assert data.n_node.tolist() == (images > 0).sum(axis=(1, 2)).tolist()
    pixels = np.argwhere(images[0])
    touching = np.abs(pixels[:, None] - pixels[None]).max(axis=2) == 1
    assert {pair for pair in pairs(data) if pair[0] < len(pixels)} == set(map(tuple, np.argwhere(touching)))
    assert len(data.target("graph").split.train) == 90


@pytest.fixture
def planetoid(tmp_path):
    x, y = sparse.csr_matrix(np.arange(12.0).reshape(6, 2)), np.eye(2, dtype=int)[[0, 1, 0, 1, 1, 0]]
    graph = collections.defaultdict(list, {0: [1, 1], 1: [0], 2: [2], 3: [5], 4: [], 5: [3]})
    parts = {"y": y[:2], "allx": x[:4], "ally": y[:4], "tx": x[[5, 4]], "ty": y[[5, 4]], "graph": graph}
    for part, value in parts.items():
        (tmp_path / f"ind.toy.{part}").write_bytes(pickle.dumps(value, protocol=4))
    (tmp_path / "ind.toy.test.index").write_text("5\n4\n")
    return tmp_path


def test_planetoid(planetoid):
    data = load_data(planetoid)
    np.testing.assert_array_equal(data.columns["x"].toarray(), np.arange(12).reshape(6, 2))
    assert "".join(data.labels()) == "010110"
    assert pairs(data) == {(0, 1), (1, 0), (3, 5), (5, 3)}
    assert data.notes == ("1 repeated edge merged", "1 self loop dropped (every layer adds its own)")


def test_a_pickle_runs_no_code(planetoid):
    class Touch:
        def __reduce__(self):
            return open, (str(planetoid / "ran"), "w")

    (planetoid / "ind.toy.graph").write_bytes(pickle.dumps(Touch()))
    with pytest.raises(InputError, match=r"ind\.toy\.graph.*only arrays are read"):
        load_data(planetoid)
    assert not (planetoid / "ran").exists()


def broken_matrix():
    matrix = sparse.csr_matrix(np.ones((4, 2)))
    matrix.indices[0] = 99
    return pickle.dumps(matrix, protocol=4)


@pytest.mark.parametrize(
    ("part", "content", "message"),
    [
        ("allx", pickle.dumps(np.ones((4, 2)), protocol=4)[:-20], "cut off"),
        ("allx", broken_matrix(), r"ind\.toy\.allx"),
        ("test.index", b"5\n", "different numbers of rows"),
        ("test.index", b"5\n99999999999\n", "graph lacks"),
        ("graph", pickle.dumps({node: [6] for node in range(6)}), "names node 6"),
        ("ty", None, "is missing"),
    ],
)
def test_damaged_planetoid(planetoid, part, content, message):
    (planetoid / f"ind.toy.{part}").unlink()
    if content is not None:
        (planetoid / f"ind.toy.{part}").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_data(planetoid)


@pytest.fixture
def tu(tmp_path):
    return write_tu(tmp_path / "TOY", two_kinds(4))


def zipped(folder, target):
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as out:
        for file in folder.iterdir():
            out.writestr(f"{folder.name}//{file.name}", file.read_bytes())
            out.writestr(f"__MACOSX/{folder.name}/._{file.name}", b"\0")
    return target


def test_tu_equals_the_graphs_it_was_written_from(tu, tmp_path):
    graphs = two_kinds(4)
    whole = nx.disjoint_union_all(graphs)
    for data in load_data(tu), load_data(zipped(tu, tmp_path / "toy.zip")):
        assert pairs(data) == set(whole.to_directed().edges)
        assert data.n_node.tolist() == list(map(len, graphs))
        assert data.labels().tolist() == ["0", "1", "0", "1"]
        assert data.ids().tolist() == ["1", "2", "3", "4"]
        kinds = data.columns["node_labels"]
        assert [kinds.names[code] for code in kinds.codes] == [kind for _, kind in whole.nodes(data="kind")]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\n \n"),
        lambda text: text.replace(b", ", b",").rstrip(),
        lambda text: re.sub(rb"-?\d+", lambda number: b"%.18e" % int(number[0]), b"# a header\n" + text),
        lambda text: re.sub(rb" ?(-?\d+)", rb'"\1"', text),
    ],
    ids=["byte-order mark", "CRLF", "blank lines", "tight", "numpy.savetxt", "quoted"],
)
def test_tu_as_editors_save_it(tu, resave):
    clean = load_data(tu).fingerprint()
    for file in tu.iterdir():
        file.write_bytes(resave(file.read_bytes()))
    assert load_data(tu).fingerprint() == clean


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("A", lambda text: "1, 999\n" + text, r"TOY_A\.txt: edge 1 names node 999"),
        ("A", lambda text: "0, 1\n" + text, "names node 0"),
        ("A", lambda text: "1, 20\n" + text, "different graphs"),
        ("A", lambda text: text + "3\n", r"TOY_A\.txt"),
        ("A", lambda text: "1; 2\n" + text, "line 1: .*'1; 2'.*comma-separated"),
        ("A", lambda text: "1, 2\n\n#N/A, 2\n" + text, "line 3: .*'#N/A'"),
        ("A", lambda text: "1, 2.5\n" + text, r"2\.5, which is not a whole number"),
        ("node_labels", lambda text: "nan\n" + text, "nan, which is not a whole number"),
        ("graph_indicator", lambda text: "9007199254740993\n" + text, r"below 2\^53"),
        ("graph_labels", lambda text: text[:-2], "3 rows for 4 graphs"),
        ("node_labels", lambda text: text + "1\n", "rows for"),
        ("graph_indicator", lambda text: text + "1\n", "graph by graph"),
        ("graph_indicator", lambda text: "", "is empty"),
    ],
)
def test_damaged_tu(tu, part, change, message):
    file = tu / f"TOY_{part}.txt"
    file.write_text(change(file.read_text()))
    with pytest.raises(InputError, match=message):
        load_data(tu)


@pytest.mark.parametrize("value", ["-inf", "inf"])
def test_features_must_be_finite(tu, value):
    nodes = load_data(tu).num_nodes
    (tu / "TOY_node_attributes.txt").write_text("1.5\n" * 2 + f"{value}\n" + "2\n" * (nodes - 3))
    with pytest.raises(InputError, match=f"'node_attributes' of node 3 is {value}"):
        load_data(tu)
    assert list(load_data(tu, ignore="node_attributes").columns) == ["node_labels"]


def test_cut_off_and_oversized_archives(tu, tmp_path, monkeypatch):
    path = zipped(tu, tmp_path / "toy.zip")
    monkeypatch.setattr(archive, "MAX_MEMBER_BYTES", 10)
    with pytest.raises(InputError, match="unpacks to over"):
        load_data(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"toy\.zip is cut off"):
        load_data(path)


def test_tu_graphs_without_nodes_lose_their_labels_too(tu):
    indicator = tu / "TOY_graph_indicator.txt"
    indicator.write_text(indicator.read_text().replace("4", "5"))
    (tu / "TOY_graph_labels.txt").write_text("1\n2\n3\n4\n5\n")
    data = load_data(tu)
    assert data.ids().tolist() == data.labels().tolist() == ["1", "2", "3", "5"]
    assert "1 graph without nodes dropped" in data.notes


def test_paths_that_hold_no_single_data_set(tu, tmp_path):
    with pytest.raises(InputError, match="Did you mean 'citeseer'"):
        load_data("citseer")
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="holds no data set"):
        load_data(tmp_path / "empty")
    write_tu(tmp_path / "OTHER", two_kinds(2))
    with pytest.raises(InputError, match="several data sets"):
        load_data(tmp_path)


def test_known_names_download_once(server, tu, planetoid):
    served, requests = server
    zipped(tu, served / "MUTAG.zip")
    for file in planetoid.glob("ind.toy.*"):
        shutil.copy(file, served / file.name.replace("toy", "cora"))
    for _ in range(2):
        assert load_data("Mutag").num_graphs == 4
        assert load_data("cora").num_nodes == 6
    assert len(requests) == len(set(requests)) == 8


@pytest.mark.parametrize("name", ["nci1", "enzymes"], ids=["not found", "cut off"])
def test_a_failed_download_leaves_nothing(server, tu, tmp_path, name):
    zipped(tu, server[0] / "ENZYMES.zip")
    with pytest.raises(InputError, match=r"Could not download.*yourself"):
        load_data(name)
    assert not [file for file in (tmp_path / "home").rglob("*") if file.is_file()]


def test_networkx_keeps_ids_weights_and_labels():
    graph = nx.MultiDiGraph()
    graph.add_nodes_from([("007", {"group": "a"}), ("7", {"group": "b"}), ("NA", {}), (9, {"group": "a"})])
    nx.set_node_attributes(graph, dict(zip(graph, [3.0, 1, 2, 5], strict=True)), "age")
    graph.add_weighted_edges_from([("007", "7", 2), ("7", "007", 3), ("007", "7", 1), ("NA", "7", 0.5)])
    data = load_data(graph, label="group")
    assert data.ids().tolist() == ["007", "7", "NA", "9"]
    assert data.labels().tolist() == ["a", "b", "", "a"]
    assert list(data.columns) == ["age"]
    assert listed(data) == [(0, 1, 2 + 1), (1, 0, 3), (2, 1, 0.5)]
    assert listed(load_data(graph, label="group", directed=False)) == [(0, 1, 3), (1, 2, 0.5)]
    assert load_data(graph, label="group", ignore=["weight"]).edges.weights.tolist() == [1] * 6


def test_tu_edge_columns_stay_with_their_edges(tu):
    (tu / "TOY_A.txt").write_text("3, 2\n1, 1\n1, 2\n2, 1\n")
    (tu / "TOY_edge_labels.txt").write_text("7\n8\n9\n9\n")
    (tu / "TOY_edge_attributes.txt").write_text("0.5\n1.5\n2.5\n2.5\n")
    for directed, expected in ((False, [(0, 1), (1, 2)]), (True, [(0, 1), (1, 0), (2, 1)])):
        data = load_data(tu, directed=directed)
        assert [edge[:2] for edge in listed(data)] == expected
        kinds, numbers = data.edges.columns["edge_labels"], data.edges.columns["edge_attributes"]
        for sender, receiver, row in zip(data.edges.senders, data.edges.receivers, data.edges.row, strict=True):
            assert (kinds.names[kinds.codes[row]], numbers[row, 0]) == {1: ("9", 2.5), 3: ("7", 0.5)}[
                sender + receiver
            ]
    (tu / "TOY_edge_labels.txt").write_text("7\n")
    with pytest.raises(InputError, match="'edge_labels' has 1 rows for 4 edges"):
        load_data(tu)


def test_y_is_a_label_beside_feature_vectors_and_a_position_beside_x():
    graph = nx.path_graph(4)
    nx.set_node_attributes(graph, {node: node % 2 for node in graph}, "y")
    nx.set_node_attributes(graph, {node: [node, 1.0] for node in graph}, "x")
    assert list(load_data(graph).columns) == ["x"]
    nx.set_node_attributes(graph, {node: float(node) for node in graph}, "x")
    assert list(load_data(graph).columns) == ["x", "y"]


@pytest.mark.parametrize("seed", range(5))
def test_edges_are_sorted_and_know_their_reverse(seed):
    graph = random_graph(12, seed)
    edges = load_data(graph).edges
    assert list(zip(edges.receivers, edges.senders, strict=True)) == sorted(graph.to_directed().edges)
    np.testing.assert_array_equal(edges.senders[edges.reverse], edges.receivers)
    np.testing.assert_array_equal(edges.receivers[edges.reverse], edges.senders)
    expected = [graph[a][b]["weight"] for a, b in zip(edges.senders, edges.receivers, strict=True)]
    np.testing.assert_allclose(edges.weights, expected, rtol=1e-6)


def graphs_tuple(senders=(0, 1), receivers=(1, 2), **fields):
    defaults = {"nodes": np.eye(3), "edges": None, "globals": np.array([1]), "n_node": np.array([3])}
    ends = {
        "senders": np.array(senders),
        "receivers": np.array(receivers),
        "n_edge": np.array([len(senders)]),
    }
    return jraph.GraphsTuple(**defaults | ends | fields)


def test_graphs_tuples_alone_listed_or_batched():
    parts = [graphs_tuple(), graphs_tuple((0,), (1,), globals=np.array([0]))]
    listed, batched = load_data(parts), load_data(jraph.batch(parts))
    assert pairs(listed) == {(0, 1), (1, 0), (1, 2), (2, 1), (3, 4), (4, 3)}
    assert listed.fingerprint() == batched.fingerprint()
    assert listed.labels().tolist() == batched.labels().tolist() == ["1", "0"]


def test_graphs_tuple_weights_can_be_ignored():
    weighted = graphs_tuple(edges={"weight": np.array([2.0, 3.0])})
    assert load_data(weighted).edges.weights.tolist() == [2, 2, 3, 3]
    assert load_data(weighted, ignore=["weight"]).edges.weights.tolist() == [1] * 4


def with_attribute(values):
    graph = nx.path_graph(len(values))
    nx.set_node_attributes(graph, {node: value for node, value in enumerate(values) if value is not None}, "a")
    return graph


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (graphs_tuple(receivers=(1, 3)), "names node 3, but the nodes are numbered 0 to 2"),
        ([graphs_tuple(receivers=(1, 3)), graphs_tuple()], "GraphsTuple 0: edge 1 names node 3"),
        (graphs_tuple(senders=(0, -1)), "names node -1"),
        (graphs_tuple(senders=(0, 0.5)), "integers"),
        (graphs_tuple(nodes=np.eye(4)), "4 rows for 3 nodes"),
        ([graphs_tuple(nodes=np.ones((4, 3))), graphs_tuple(nodes=np.ones((2, 3)))], "4 rows for 3 nodes"),
        (graphs_tuple(edges={"weight": np.array([1, -2.0])}), "weight -2"),
        (jraph.pad_with_graphs(graphs_tuple(), 5, 4, 3), "unpad_with_graphs"),
        (with_attribute([1.0, np.inf]), "'a' of node 1 is inf"),
        (with_attribute([1.0, "b"]), "mixes text and numbers"),
        (with_attribute([[1.0], [1.0, 2.0]]), "vector of one length"),
        (nx.Graph([(1, "1")]), "same id"),
        ([nx.path_graph(2), nx.Graph()], "graph 1 has no nodes"),
        ([], "empty"),
        (3, "Cannot read graphs from this int"),
    ],
)
def test_bad_objects(source, message):
    with pytest.raises(InputError, match=message):
        load_data(source)


def test_an_edgeless_graph_without_features_loads():
    data = load_data(nx.empty_graph(3))
    assert fit_schema(data).encode(data).nodes.tolist() == [[1], [1], [1]]
