"""Adjacency matrices and lists as text, sheets and frames, against networkx."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from graphssl import load_data
from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.readers.load import read_data
from tests.messages import refused
from tests.tables import load, values, weighted


def edges_of(graph):
    order = tuple if graph.is_directed() else lambda pair: tuple(sorted(pair))
    return {order((str(u), str(v))): weight for u, v, weight in graph.edges(data="weight", default=1)}


def example(ids, directed=False):
    """The last node has no edge."""
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from(ids)
    rows = [(0, 1, 0.5), (1, 2, 2), (2, 0, 1), (3, 0, 4), (3, 4, 1.5)]
    graph.add_weighted_edges_from((ids[u], ids[v], weight) for u, v, weight in rows)
    return graph


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path),
    "named corner": lambda frame, path: frame.rename_axis("id").to_csv(path),
    "columns in another order": lambda frame, path: frame.iloc[:, ::-1].to_csv(path),
    "no row labels": lambda frame, path: frame.to_csv(path, index=False),
    "R": lambda frame, path: frame.to_csv(path, sep=" ", index_label=False),
    "blanks and decimal commas": lambda frame, path: frame.replace(0, np.nan).to_csv(path, sep=";", decimal=","),
    "totals": lambda frame, path: pd.concat([frame, frame.sum().to_frame("Total").T]).to_csv(path),
    "trailing separator": lambda frame, path: frame.to_csv(path, lineterminator=",\n"),
    "title": lambda frame, path: path.write_text("Who knows whom\n\n" + frame.to_csv()),
    "net.xlsx": lambda frame, path: frame.to_excel(path, startrow=1),
    "net.parquet": lambda frame, path: frame.rename(columns=str).to_parquet(path),
    "frame": lambda frame, path: None,
}


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("ids", [list("abcdef"), list(range(6)), list(range(1, 7))], ids=["names", "0", "1"])
def test_a_labelled_matrix_is_its_graph(tmp_path, ids, form):
    graph = example(ids, directed=True)
    frame = nx.to_pandas_adjacency(graph)
    WRITERS[form](frame, path := tmp_path / (form if "." in form else "net.csv"))
    data = load_data(frame if form == "frame" else path, directed=True)
    assert (data.ids().tolist(), weighted(data)) == (list(map(str, ids)), edges_of(graph))


def test_a_bare_matrix_numbers_its_nodes_and_takes_a_node_table(tmp_path):
    graph = example(range(6))
    np.savetxt(tmp_path / "net.txt", matrix := nx.to_numpy_array(graph))
    nodes = pd.DataFrame({"id": range(5, -1, -1), "age": range(20, 26)})
    for source in (tmp_path / "net.txt", pd.DataFrame(matrix)):
        data = load_data(source, nodes=nodes)
        assert weighted(data) == edges_of(graph) and values(data.columns["age"]) == [25, 24, 23, 22, 21, 20]


def test_a_matrix_larger_than_the_sample_is_read_in_full(tmp_path):
    graph = nx.gnm_random_graph(230, 900, seed=0)
    nx.to_pandas_adjacency(graph, dtype=int).iloc[:, ::-1].to_csv(tmp_path / "net.csv")
    assert weighted(load_data(tmp_path / "net.csv")) == edges_of(graph)


def test_a_small_bare_matrix_could_be_edges(tmp_path):
    text = "0,1,0,1\n1,0,1,0\n0,1,0,1\n1,0,1,0\n"
    with refused("--layout adjacency-matrix or --layout edge-list"):
        load(tmp_path, text)
    assert weighted(load(tmp_path, text, layout="adjacency-matrix")) == edges_of(nx.cycle_graph(4))
    assert load(tmp_path, text, layout="edge-list").num_nodes == 2
    assert read_data(tmp_path / "edges.csv", ReadOptions(), PreviousRun(format_1=True)).num_nodes == 2
    assert (
        read_data(
            tmp_path / "edges.csv", ReadOptions(), PreviousRun(ReadOptions(layout="adjacency-matrix"))
        ).num_nodes
        == 4
    )


@pytest.mark.parametrize(
    "text",
    [
        "1,2,3\n2,3,4\n3,1,5\n",
        "source,target,weight\n0,1,1\n1,2,1\n2,0,1\n",
        ",u,v\n0,0,1\n1,1,2\n2,2,0\n",
        "u,v,w\n0,1,1\n1,2,1\n2,0,1\n",
    ],
)
def test_a_square_edge_list_stays_one(tmp_path, text):
    data = load(tmp_path, text)
    assert (data.num_nodes, data.num_edges) == (3, 3)


@pytest.mark.parametrize("margins", [False, True])
def test_rows_and_columns_of_different_things_are_two_sides(tmp_path, margins):
    visits = [("Ann", "chess"), ("Ann", "golf"), ("Bob", "golf"), ("Cy", "polo"), ("Dee", "chess")]
    frame = pd.crosstab(*map(pd.Series, zip(*visits, strict=True)), margins=margins).rename_axis(None)
    for data in (load(tmp_path, frame.to_csv()), load_data(frame)):
        assert sorted(weighted(data)) == visits and data.sides.tolist() == [False] * 4 + [True] * 3


def test_a_table_of_flags_is_a_matrix_only_if_the_user_says_so(tmp_path):
    text = "person,1,2,3\n1,1,0,0\n2,0,1,1\n3,1,0,0\n4,0,0,1\n"
    with refused("--layout adjacency-matrix"):
        load(tmp_path, text)
    data = load(tmp_path, text, layout="adjacency-matrix")
    assert (data.num_nodes, data.num_edges, data.ids()[-1]) == (7, 5, "column:3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b,c\na,0,1,0\nb,1,0,-1\nc,0,1,0\n", "line 3: a weight is -1"),
        (",a,b,c\na,0,1,0\nb,1,0,l\nc,0,1,0\n", "line 3: .* is 'l', which is not a number"),
        (",a,b,c\na,0,1,0\nb,1,0,1\n", "'a' names a row and a column"),
    ],
)
def test_a_faulty_matrix_is_refused(tmp_path, text, message):
    with refused(message):
        load(tmp_path, text)


@pytest.mark.parametrize("separator", [" ", ","])
def test_an_adjacency_list_is_told_by_its_rows(tmp_path, separator):
    graph = nx.gnm_random_graph(12, 20, seed=0)
    nx.write_adjlist(graph, tmp_path / "net.txt", delimiter=separator)
    data = load_data(tmp_path / "net.txt")
    assert (data.num_nodes, weighted(data)) == (12, edges_of(graph))


def test_rows_that_may_have_weights_are_not_taken_for_neighbours(tmp_path):
    text = "1 2\n2 3 4\n3 4\n4 5 1\n"
    with refused("--layout adjacency-list"):
        load(tmp_path, text)
    assert load(tmp_path, text, layout="adjacency-list").num_edges == 6
