"""Words for a missing label, in the languages and spellings of real exports."""

import networkx as nx
import pytest

from graphssl import load_data


def labels(*values):
    graph = nx.path_graph(2 * len(values))
    nx.set_node_attributes(graph, dict(enumerate(2 * values)), "label")
    return load_data(graph).labels().tolist()[: len(values)]


@pytest.mark.parametrize("word", ["Unbekannt", "未知", "not known", "N.A.", "k.A.", "#NV", "(blank)", "-"])
def test_a_word_for_no_label_is_no_class(word):
    assert labels("a", "b", word) == ["a", "b", ""]


def test_a_minus_beside_a_plus_is_a_class():
    assert labels("+", "++", "-") == ["+", "++", "-"]
