"""A graph's attributes give the same times, and so the same split, as the same columns of a table."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from graphssl import load_data
from graphssl.data.splits.links import link_rule
from graphssl.data.splits.rules import SplitRule

COUNT = 40
DATES = list(pd.date_range("2020", periods=COUNT, freq="15D"))
TIMES = {
    "created_at": DATES,
    "published": [day.strftime("%d %b %Y") for day in DATES],
    "year": [2000 + row // 2 for row in range(COUNT)],
    "time_step": [row // 2 for row in range(COUNT)],
}


def labelled_path():
    graph = nx.path_graph(COUNT)
    nx.set_node_attributes(graph, {node: node % 2 for node in graph}, "label")
    return graph


@pytest.mark.parametrize("name", TIMES)
def test_the_latest_nodes_are_tested(name):
    graph = labelled_path()
    nx.set_node_attributes(graph, dict(enumerate(TIMES[name])), name)
    data = load_data(graph)
    (split,) = SplitRule.choose(None, data, "node").draw(data, "node", 0)
    assert split.test.tolist() == [36, 37, 38, 39]
    assert list(data.columns) == (["year"] if name == "year" else [])


@pytest.mark.parametrize("name", ["published", "year", "time_step"])
def test_the_links_of_a_file_are_split_by_time(tmp_path, name):
    graph = nx.cycle_graph(COUNT)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, TIMES[name], strict=True)), name)
    nx.write_graphml(graph, tmp_path / "g.graphml")
    data = load_data(tmp_path / "g.graphml")
    assert link_rule(None, data).kind == "time" and not data.edges.columns


def test_a_date_that_describes_a_node_is_a_number_and_no_time():
    graph = labelled_path()
    nx.set_node_attributes(graph, dict(enumerate([*DATES[:-1], pd.NaT])), "birth_date")
    data = load_data(graph)
    born = data.columns["birth_date"][:, 0]
    assert not data.times and (np.diff(born[:-1]) > 0).all() and np.isnan(born[-1])
