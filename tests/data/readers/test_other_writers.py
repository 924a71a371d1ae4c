"""Files as database clients, laboratory tools, Neo4j and NumPy write them."""

import json

import networkx as nx
import numpy as np
import pytest

from graphssl import load_data
from tests.messages import refused

RING = "source,target\n" + "".join(f"{node},{node % 12 + 1}\n" for node in range(1, 13))
MOLECULES = ["CCO", "c1ccccc1", "CC(=O)O", "CCN", "CCCl", "CCCC"]


@pytest.fixture
def write(tmp_path):
    def saved(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return saved


def column(name, cells):
    return f"id,{name}\n" + "".join(f"{node},{cell}\n" for node, cell in enumerate(cells, 1))


@pytest.mark.parametrize(
    ("name", "encoding"), [("e.csv", "utf-32"), ("e.xls", "utf-8"), ("e.xls", "utf-16"), ("e.xls", "cp1252")]
)
def test_text_is_read_whatever_its_encoding_and_ending(write, name, encoding):
    data = load_data(write(name, "From\tTo\r\nZoë\tLéa\r\nLéa\tMax\r\n", encoding))
    assert data.ids().tolist() == ["Zoë", "Léa", "Max"]


def test_a_web_page_named_xls_is_no_edge_list(write):
    with refused("not a workbook"):
        load_data(write("e.xls", "<table>\n<tr><td>a</td> <td>b</td></tr>\n</table>\n"))


@pytest.mark.parametrize("null", ["[NULL]", "<null>", "(null)"])
def test_a_database_clients_null_is_no_node_number_or_category(write, null):
    nodes = column("age,city", [f"{null},{null}", "30,Bern", "41,Rome"] * 4)
    data = load_data(write("e.csv", f"{RING}3,{null}\n5,{null}\n"), nodes=write("n.csv", nodes))
    assert (data.num_nodes, data.num_edges) == (12, 12)
    assert data.columns["city"].names == ("Bern", "Rome")
    np.testing.assert_array_equal(data.columns["age"].ravel(), [np.nan, 30, 41] * 4)


def test_minus_nine_beside_classes_is_no_label(write):
    data = load_data(write("e.csv", RING), nodes=write("n.csv", column("label", [1, 2, -9] * 4)))
    assert data.labels().tolist() == ["1", "2", ""] * 4


def test_julias_vectors_are_numbers(write):
    nodes = column("emb", [f'"Float32[{node}.5, -1.0]"' for node in range(12)])
    data = load_data(write("e.csv", RING), nodes=write("n.csv", nodes))
    assert data.columns["emb"].tolist() == [[node + 0.5, -1] for node in range(12)]


@pytest.mark.parametrize("name", ["m.smi", "m.txt"])
def test_the_rest_of_a_line_is_the_molecules_name(write, name):
    titles = ["ethanol", "benzene", "acetic acid", "ethyl amine", "", "normal butane gas"]
    data = load_data(write(name, "\n".join(map(" ".join, zip(MOLECULES, titles, strict=True)))))
    assert data.ids().tolist() == [title or smiles for smiles, title in zip(MOLECULES, titles, strict=True)]


@pytest.mark.parametrize("ends", [["0.1", "0.7", "1.2", "3.4", "2.2", "0.9"], ["active", "inactive"] * 3])
def test_a_value_is_not_made_part_of_a_molecules_name(write, ends):
    titles = ["ethanol", "benzene", "acetic acid", "ethylamine", "chloroethane", "butane"]
    with refused("line 3 has 4 cells"):
        load_data(write("m.smi", "\n".join(map(" ".join, zip(MOLECULES, titles, ends, strict=True)))))


@pytest.mark.parametrize("layout", ["lines", "array", "nodes and rels"])
def test_neo4js_json_export(write, layout):
    nodes = [
        {"type": "node", "id": "0", "labels": ["Person"], "properties": {"age": 30, "id": 2}},
        {"type": "node", "id": "1", "labels": ["Person"], "properties": {"age": 41, "id": 0}},
        {"type": "node", "id": "2", "labels": ["Movie"]},
    ]
    edges = [
        {"id": "0", "type": "relationship", "label": label, "start": {"id": "0"}, "end": {"id": end}}
        for label, end in (("KNOWS", "1"), ("SAW", "2"))
    ]
    text = {
        "lines": "\n".join(map(json.dumps, nodes + edges)),
        "array": json.dumps(nodes + edges),
        "nodes and rels": json.dumps({"nodes": nodes, "rels": edges}),
    }[layout]
    data = load_data(write("all.json", text))
    assert data.ids().tolist() == ["0", "1", "2"]
    assert np.bincount(data.edges.senders).tolist() == [2, 1, 1]
    assert set(data.columns) == {"age", "node_type"}
    assert data.edges.columns["type"].names == ("KNOWS", "SAW")


def test_a_square_npy_is_an_adjacency_matrix_and_another_is_features(tmp_path):
    graph = nx.karate_club_graph()
    np.save(tmp_path / "a.npy", nx.to_numpy_array(graph))
    data = load_data(tmp_path / "a.npy")
    assert np.bincount(data.edges.senders).tolist() == [degree for _, degree in graph.degree]
    np.save(tmp_path / "x.npy", np.ones((34, 3)))
    with refused("Give features as --features"):
        load_data(tmp_path / "x.npy")


def rows(values):
    return "".join(",".join(map(str, row)) + "\n" for row in values)


_ANSWERS = np.random.default_rng(0).integers(1, 6, (60, 3))


@pytest.mark.parametrize(
    ("text", "found"),
    [
        pytest.param(rows(_ANSWERS / 10), "holds measurements", id="rounded measurements"),
        pytest.param(f"q1,q2,q3\n{rows(_ANSWERS)}", "series of columns", id="a survey"),
        pytest.param(rows(enumerate(["cat", "dog"] * 10)), "table of labels", id="labels"),
        pytest.param("first_name,last_name\nA1,L1\nA1,R2\nB2,L1\n", "attributes", id="people's names"),
    ],
)
def test_a_table_that_is_no_edge_list_is_refused(write, text, found):
    with refused(found):
        load_data(write("t.csv", text))


def test_codes_with_a_point_are_still_nodes(write):
    data = load_data(write("e.csv", rows((f"250.{node}", f"250.{node % 9 + 1}") for node in range(1, 10))))
    assert (data.num_nodes, data.num_edges) == (9, 9)


@pytest.mark.parametrize("header", ["patient_id,doctor_id", "student,teacher"])
def test_nobody_is_their_own_doctor_or_teacher(write, header):
    pairs = [(1, 1), (1, 2), (2, 3), (3, 1), (4, 2), (5, 3)]
    assert load_data(write("e.csv", f"{header}\n{rows(pairs)}")).num_nodes == 8
    with refused("--bipartite.*--unipartite"):
        load_data(write("e.csv", f"{header}\n{rows(pairs[1:])}"))


def test_a_child_is_not_taken_for_a_school(write):
    with refused("--bipartite.*--unipartite"):
        load_data(write("e.csv", f"child_id,school_id\n{rows([(1, 1), (2, 1), (3, 2), (4, 2)])}"))
