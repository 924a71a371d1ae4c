"""TU sets whose files differ from the usual: label histories, and classes among the graph attributes."""

import networkx as nx
import numpy as np
import pytest

from graphssl import InputError, load_data
from graphssl.config.reading import ReadRequest
from graphssl.workflows.datasets import read_training_data
from tests.writers import names_of, write_rows


def write(folder, graphs, **parts):
    parts["A"] = np.array(nx.disjoint_union_all(graphs).edges) + 1
    parts["graph_indicator"] = np.repeat(np.arange(len(graphs)) + 1, list(map(len, graphs)))
    for part, rows in parts.items():
        write_rows(folder / f"TOY_{part}.txt", rows)
    return folder


def test_node_labels_that_change_over_time(tmp_path):
    histories = [[0, 0], [0, 0, 17, 1], [0, 1], [0, 0, 3, 1, 9, 0]]
    data = load_data(write(tmp_path, [nx.path_graph(2)] * 2, node_labels=histories, graph_labels=[0, 1]))
    assert names_of(data.columns["node_labels_first"]) == list("0010")
    assert names_of(data.columns["node_labels"]) == list("0110")
    assert data.columns["node_labels_changed"][:, 0].tolist() == [0, 17, 0, 9]
    with pytest.raises(InputError, match="line 2"):
        load_data(write(tmp_path, [nx.path_graph(2)], node_labels=[[0, 0], [0, 0, 17]]))


@pytest.mark.parametrize(("values", "kind"), [([3, 1, 3], "classes"), ([3, 1.5, 3], "regression")])
def test_graph_attributes_follow_the_rule_for_labels(tmp_path, values, kind):
    data = load_data(write(tmp_path, [nx.path_graph(2)] * 3, graph_attributes=values))
    assert data.target("graph").kind == kind and np.ravel(data.labels()).astype(float).tolist() == values


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings(tmp_path, encoding):
    clean = load_data(write(tmp_path, [nx.path_graph(3)] * 2, node_labels=range(6))).fingerprint()
    for file in tmp_path.iterdir():
        file.write_text("# Zoë's\n" + file.read_text(), encoding)
    assert load_data(tmp_path).fingerprint() == clean


def counting_task(name):
    """Graphs, node attributes and labels in the layout of COLORS-3 or TRIANGLES (Knyazev et al. 2019)."""
    rng = np.random.default_rng(0)
    graphs = [nx.gnm_random_graph(size, 2 * size, seed=seed) for seed, size in enumerate(rng.integers(6, 12, 120))]
    if name == "triangles":
        rows = [np.array(list(nx.triangles(graph).values()))[:, None] for graph in graphs]
        return graphs, np.vstack(rows), [each.sum() // 3 for each in rows]
    colours = [np.eye(4, dtype=int)[rng.integers(3, size=len(graph))] for graph in graphs]
    return graphs, np.vstack(colours)[:, [1, 0, 1, 2, 3]], [each[:, 1].sum() for each in colours]


@pytest.mark.parametrize("name", ["colours", "triangles"])
def test_the_answer_in_the_first_node_attribute_does_not_reach_the_encoder(tmp_path, name):
    graphs, attributes, labels = counting_task(name)
    data = read_training_data(
        write(tmp_path, graphs, node_attributes=attributes, graph_attributes=labels), ReadRequest.parse({})
    )
    assert data.target("graph").kind == "classes" and data.labels().tolist() == list(map(str, labels))
    if name == "triangles":
        assert not data.columns
    else:
        kept = data.columns["node_attributes"]
        assert not kept[:, :-4].any() and np.array_equal(kept[:, -4:], attributes[:, 1:])
