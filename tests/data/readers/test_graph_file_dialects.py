"""Graph files in other spellings, or under other suffixes, give the graph that networkx holds."""

import json

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.io import mmwrite

from graphssl import load_data
from tests.messages import refused

GRAPH = nx.Graph([("1", "2"), ("1", "3"), ("3", "4")])
EDGES = [list(edge) for edge in GRAPH.edges]
RECORDS = {"nodes": [{"Id": node} for node in GRAPH], "edges": [{"Source": a, "Target": b} for a, b in EDGES]}
MATRIX = "%%MatrixMarket matrix coordinate pattern symmetric\n% A comment.\n4 4 3\n2 1\n3 1\n4 3\n"
SPELLINGS = {
    "arrows.adjlist": "1 -> 2 3\n3 -> 4\n2 ->\n",
    "tight-colons.adjlist": "1:2,3\n3:4\n",
    "pandas-floats.adjlist": "1,2.0,3.0\n3,4.0,\n",
    "weights.adjlist": "1 2:1 3:1\n3 4:1\n",
    "dict-of-lists.json": json.dumps(nx.to_dict_of_lists(GRAPH)),
    "dict-of-dicts.json": json.dumps(nx.to_dict_of_dicts(GRAPH)),
    "pairs.json": json.dumps(EDGES),
    "capitals.json": json.dumps(RECORDS),
    "matrix.mm": MATRIX,
    "matrix.txt": MATRIX,
    "banner-without-sizes.edges": MATRIX.replace("4 4 3\n", ""),
    "gml.txt": "\n".join(nx.generate_gml(GRAPH)),
    "pajek.txt": "\n".join(nx.generate_pajek(GRAPH)),
    "graphml.txt": "\n".join(nx.generate_graphml(GRAPH)),
    "gexf.txt": "\n".join(nx.generate_gexf(GRAPH)),
}


def read(path, text, **options):
    path.write_text(text)
    return load_data(path, **options)


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_graph(tmp_path, name):
    data = read(tmp_path / name, SPELLINGS[name])
    order = np.argsort(data.ids())
    assert data.ids()[order].tolist() == list(GRAPH)
    np.testing.assert_array_equal(data.adjacency().toarray()[order][:, order], nx.to_numpy_array(GRAPH))


def test_a_colon_gives_a_weight_unless_it_is_part_of_an_id(tmp_path):
    weighted = read(tmp_path / "a.adjlist", "a b:2 c:0.5\nb c:4\n")
    assert weighted.edges.weights[weighted.edges.listed()].tolist() == [2, 0.5, 4]
    assert read(tmp_path / "b.adjlist", "TP53 GO:5634 GO:5737\n").ids().tolist() == ["TP53", "GO:5634", "GO:5737"]


def test_lists_of_features_in_json_are_no_graph(tmp_path):
    with refused("holds no graph"):
        read(tmp_path / "features.json", json.dumps({"0": [1, 77], "1": [0, 512]}))


def test_a_format_that_would_be_misread_as_edges_is_refused(tmp_path):
    with refused("TGF format.*--layout edge-list"):
        read(tmp_path / "g.tgf", "1 A\n2 B\n#\n1 2\n")
    assert read(tmp_path / "g.tgf", "1 2\n2 3\n", layout="edge-list").num_edges == 2


def test_a_square_matrix_has_two_sides_on_request(tmp_path):
    mmwrite(tmp_path / "m.mtx", sparse.coo_array([[1, 1], [0, 1]]))
    data = load_data(tmp_path / "m.mtx", bipartite=True)
    assert (data.ids().tolist(), data.num_edges) == (["row:1", "row:2", "column:1", "column:2"], 3)


def test_a_pajek_attribute_can_be_the_label(tmp_path):
    graph = nx.karate_club_graph()
    data = read(tmp_path / "club.net", "\n".join(nx.generate_pajek(graph)), label="club")
    assert data.labels().tolist() == [club for _, club in graph.nodes(data="club")]
