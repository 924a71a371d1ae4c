"""Work in blocks gives what work on whole arrays gives."""

import re
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import graphssl
from graphssl import scratch


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(scratch, "BLOCK_ITEMS", 7)
    monkeypatch.setattr(scratch, "MOST_BYTES_IN_MEMORY", 64)


def resident_kb(array):
    """Of the map that `array` lies in."""
    if not (smaps := Path("/proc/self/smaps")).exists():
        pytest.skip("only Linux tells which pages are in memory")
    for low, high, size in re.findall(r"^(\w+)-(\w+) .*?^Rss: +(\d+)", smaps.read_text(), re.M | re.S):
        if int(low, 16) <= array.ctypes.data < int(high, 16):
            return int(size)


def test_release_frees_a_map_and_keeps_every_value(small_blocks, tmp_path):
    values = np.arange(2**18, dtype=np.float32).reshape(-1, 64)
    mapped = scratch.zeros(values.shape)
    mapped[:] = values
    assert resident_kb(mapped) == 1024
    scratch.release(mapped[:, 1:].T)
    assert resident_kb(mapped) == 0
    np.save(tmp_path / "zeros.npy", np.zeros_like(values))
    private, plain = np.load(tmp_path / "zeros.npy", mmap_mode="c"), values.copy()
    private[:] = values
    for array in (mapped, private, plain):
        scratch.release(array[5:])
        np.testing.assert_array_equal(array, values)


@pytest.mark.parametrize("directed", [False, True])
def test_degrees_match_networkx(small_blocks, directed):
    graph = nx.gnm_random_graph(30, 50, seed=0, directed=directed)
    graph.add_node(30)
    assert not graphssl.load_data(graph).edges.is_weighted
    nx.set_edge_attributes(graph, {edge: 1 + place % 4 / 2 for place, edge in enumerate(graph.edges)}, "weight")
    data = graphssl.load_data(graph)
    assert data.edges.is_weighted
    assert data.row_starts.tolist() == [0, *np.cumsum([degree for _, degree in graph.degree])]
    views = [graph.in_degree, graph.out_degree] if directed else [graph.degree]
    assert data.weighted_degrees.dtype == np.float32
    assert data.weighted_degrees.tolist() == [[view(node, "weight") for view in views] for node in graph]
