"""A run of format 1 that resumes gets the schema which that format fitted."""

import networkx as nx
import numpy as np

from graphssl import load_data
from graphssl.features.format_1 import fit_format_1_schema
from graphssl.features.input_features import Bag, Words
from graphssl.features.schema import fit_schema


def test_digits_count_as_words_and_any_sparse_matrix_is_a_bag():
    graph = nx.path_graph(40)
    for node, flags in enumerate(np.eye(40)):
        graph.nodes[node].update(text=f"[{node}.25, 1.{node}5, 0.75]", x=[50_000 + node, *flags])
    data = load_data(graph, categorical="text")
    old = fit_format_1_schema(data, None, generated=(), edges=None, seed=0)
    assert [type(part) for part in old.features] == [Words, Bag]
    assert not {Words, Bag} & {type(part) for part in fit_schema(data).features}
