"""Work in blocks gives what work on whole arrays gives."""

import hashlib
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import normalize

import graphssl
from benchmarks.synthetic import power_law_graph
from graphssl.data.columns import Categories
from graphssl.data.edges import make_edges
from graphssl.data.recognition import hashing, sketch
from graphssl.data.recognition.sketch import Sketch
from graphssl.data.storage import parse_cache
from graphssl.features.schema import fit_schema
from graphssl.report.export import SUFFIXES, write_embeddings
from graphssl.runtime import memmap
from tests import graphs
from tests.report.test_export import read_back


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(memmap, "BLOCK_ITEMS", 7)
    monkeypatch.setattr(memmap, "MOST_BYTES_IN_MEMORY", 64)


def resident_kb(array):
    """Of the map that `array` lies in."""
    if not (smaps := Path("/proc/self/smaps")).exists():
        pytest.skip("only Linux tells which pages are in memory")
    for low, high, size in re.findall(r"^(\w+)-(\w+) .*?^Rss: +(\d+)", smaps.read_text(), re.M | re.S):
        if int(low, 16) <= array.ctypes.data < int(high, 16):
            return int(size)


def test_release_frees_a_map_and_keeps_every_value(small_blocks, tmp_path):
    values = np.arange(2**18, dtype=np.float32).reshape(-1, 64)
    mapped = memmap.zeros(values.shape)
    mapped[:] = values
    assert resident_kb(mapped) == 1024
    memmap.release(mapped[:, 1:].T)
    assert resident_kb(mapped) == 0
    np.save(tmp_path / "zeros.npy", np.zeros_like(values))
    private, plain = np.load(tmp_path / "zeros.npy", mmap_mode="c"), values.copy()
    private[:] = values
    for array in (mapped, private, plain):
        memmap.release(array[5:])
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


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("typed", [False, True])
def test_rows_merge_as_in_a_dict(small_blocks, directed, typed):
    rng = np.random.default_rng(0)
    (senders, receivers), weights, types = (
        rng.integers(9, size=(2, 150)),
        rng.random(150),
        rng.integers(2, size=150),
    )
    expected = {}
    for *ends, kind, weight in zip(senders, receivers, types * typed, np.float32(weights), strict=True):
        if ends[0] != ends[1]:
            key = (*(ends if directed else sorted(ends)), kind)
            expected[key] = max(weight, expected.get(key, 0))
    slots = [
        (ends[1 - back], ends[back], back, row, weight)
        for row, ((*ends, _), weight) in enumerate(sorted(expected.items()))
        for back in (0, 1)
    ]
    columns = {"type": Categories(types, ("a", "b"))} if typed else {}
    edges, _ = make_edges(senders, receivers, weights, np.array([9]), where="", columns=columns, directed=directed)
    back = ~edges.forward if directed else edges.senders > edges.receivers
    assert list(zip(edges.receivers, edges.senders, back, edges.row, edges.weights, strict=True)) == sorted(slots)
    assert (edges.row[edges.reverse] == edges.row).all() and (back[edges.reverse] != back).all()
    if typed:
        assert edges.columns["type"].codes.tolist() == [kind for *_, kind in sorted(expected)]


def test_errors_name_the_row_in_a_later_block(small_blocks):
    ends = np.arange(20)
    with pytest.raises(graphssl.InputError, match="edge 16 names node 4294967297"):
        make_edges(ends + 1, np.where(ends == 15, 2**32 + 1, 1), None, np.array([20]), where="", first_id=1)
    graph = graphs.random_graph(20, 0)
    graph.nodes[13]["x"][2] = -np.inf
    with pytest.raises(graphssl.InputError, match="of node 13 is -inf"):
        graphssl.load_data(graph)


def mixed(seed, directed=False):
    """With parallel edges, text ids, and features of each kind on nodes and edges."""
    graph, rng = graphs.typed_graph(40, seed, directed), np.random.default_rng(seed)
    for node, values in graph.nodes.items():
        values["kind"] = "abc"[node % 3]
        values["bag"] = rng.random(40) * (rng.random(40) < 0.2)
        values["gaps"] = np.where(rng.random(3) < 0.2, np.nan, rng.normal(size=3))
        values["absent"] = np.full(2, np.nan) if node % 7 == 0 else rng.normal(size=2)
    for values in graph.edges.values():
        values["length"] = rng.normal(size=2)
    return nx.relabel_nodes(graph, "n{}".format)


SOURCES = {"graph": lambda: mixed(0), "directed": lambda: mixed(1, True), "several": lambda: [mixed(2), mixed(3)]}


def first_fingerprint(data):
    """As the first checkpoints define it."""
    arrays = [data.n_node.astype(np.int64), data.edges.senders, data.edges.receivers, data.edges.weights]
    arrays += [data.edges.forward] * data.directed
    digest = hashlib.sha256()
    for name, column in (*sorted(data.columns.items()), *sorted(data.edges.columns.items())):
        digest.update(name.encode())
        if isinstance(column, Categories):
            digest.update(repr(column.names).encode())
            arrays.append(column.codes.astype(np.int64))
        elif isinstance(column, np.ndarray):
            arrays.append(column)
        else:
            arrays += [column.indptr.astype(np.int64), column.indices.astype(np.int64), column.data]
    digest.update(b"".join(array.tobytes() for array in arrays))
    return digest.hexdigest()


def first_sketch(data):
    """As the first checkpoints define it."""
    mix, of_texts = hashing.mix, hashing.text_hashes
    pairs = np.unique(np.sort([data.edges.senders, data.edges.receivers], axis=0), axis=1)

    def refined(colours):
        for _ in range(3):
            around = mix(mix(colours))
            np.add.at(around, pairs.ravel(), mix(colours)[pairs[::-1].ravel()])
            colours = around
        return mix(colours)

    colours = np.zeros(data.num_nodes, np.uint64)
    if not data.is_collection:
        items = mix(of_texts(data.ids("node").tolist())[pairs].sum(axis=0))
        return Sketch(False, f"{refined(colours).sum():016x}", np.sort(items)[: sketch.SIZE].tobytes())
    for name, column in data.columns.items():
        if isinstance(column, Categories):
            colours += of_texts(f"{name}={value}" for value in (*column.names, ""))[column.codes]
        elif isinstance(column, np.ndarray):
            colours += mix(np.nansum(column, axis=1).astype(np.float32).view(np.uint32).astype(np.uint64))
    return Sketch(True, "", np.sort(mix(np.add.reduceat(refined(colours), data.first_node))).tobytes())


@pytest.mark.parametrize("source", SOURCES)
def test_fingerprints_and_sketches_keep_their_values(small_blocks, monkeypatch, source):
    monkeypatch.setattr(sketch, "SIZE", 16)
    monkeypatch.setattr(hashing, "_TEXTS_PER_BLOCK", 9)
    data = graphssl.load_data(SOURCES[source]())
    data.columns["sparse"] = sparse.csr_array(data.columns["bag"])
    assert data.fingerprint() == first_fingerprint(data)
    assert Sketch.of(data) == Sketch.of(data) == first_sketch(data)
    data.columns["x"][0] += 1
    assert data.fingerprint() == first_fingerprint(data)


@pytest.mark.parametrize("edges", ["features", "types"])
@pytest.mark.parametrize("source", SOURCES)
def test_encoding_in_mapped_blocks_changes_no_bit(request, source, edges):
    def encoded():
        data = graphssl.load_data(SOURCES[source]())
        return fit_schema(data, generated=("degree", "random"), edges=edges).encode(data)

    whole = encoded()
    request.getfixturevalue("small_blocks")
    blocks = encoded()
    assert blocks.schema == whole.schema
    assert type(blocks.nodes) is np.ndarray and isinstance(blocks.nodes.base, np.memmap)
    for name in ("nodes", "edge_features", "edge_types"):
        np.testing.assert_array_equal(getattr(blocks, name), getattr(whole, name), strict=True)


def test_sparse_features_are_joined_in_mapped_blocks(small_blocks):
    graph = graphs.random_graph(30, 0, sparse=True)
    nx.set_node_attributes(graph, {node: "ab"[node % 2] for node in range(20)}, "kind")
    data = graphssl.load_data(graph)
    nodes = fit_schema(data).encode(data).nodes
    assert resident_kb(nodes.data) == 0
    kinds = np.eye(2)[np.arange(30) % 2] * (np.arange(30) < 20)[:, None]
    np.testing.assert_allclose(nodes.toarray(), np.hstack([kinds, normalize(data.columns["x"], "l1")]), rtol=1e-6)


def test_preparing_a_mapped_graph_leaves_none_of_it_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(memmap, "MOST_BYTES_IN_MEMORY", 2**16)
    monkeypatch.setattr(memmap, "BLOCK_ITEMS", 2**13)
    monkeypatch.setattr(parse_cache, "LEAST_BYTES", 1)
    data = graphssl.load_data(power_law_graph(tmp_path / "graph.npz", 3000, 20_000, 16))
    nodes = fit_schema(data).encode(data).nodes
    assert data.fingerprint() and Sketch.of(data).shape and data.weighted_degrees.sum() == 40_000
    assert nodes.ctypes.data % 64 == 0
    arrays = nodes, data.columns["x"], data.edges.senders, data.edges.receivers, data.edges.weights
    assert [resident_kb(array) for array in arrays] == [0] * 5


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_export_of_a_mapped_matrix_releases_it(small_blocks, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("graphssl.runtime.spreadsheet._CELLS_PER_BATCH", 4000)
    ids, values = np.arange(2000).astype(str), memmap.zeros((2000, 4))
    values[:] = np.random.default_rng(0).normal(size=values.shape)
    write_embeddings(tmp_path / f"z{suffix}", ids, values)
    assert resident_kb(values) == 0
    read_ids, read_values = read_back(tmp_path / f"z{suffix}")
    assert read_ids == ids.tolist()
    np.testing.assert_array_equal(read_values, values)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_export_to_a_disk_that_fills_up_names_the_file_and_leaves_nothing(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    ids, values = np.arange(2**16).astype(str), np.random.default_rng(0).random((2**16, 8), np.float32)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(OSError, match=f"File too large: '.*/z{suffix}'"):
            write_embeddings(tmp_path / f"z{suffix}", ids, values)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_the_generated_graph_has_its_size_hubs_and_communities(tmp_path):
    path = power_law_graph(tmp_path / "graph.npz", 5000, 40_000, 64)
    data = graphssl.load_data(path)
    assert (data.num_nodes, data.num_edges, data.notes) == (5000, 40_000, ())
    assert data.degrees.max() > 20 * np.median(data.degrees)
    assert abs(np.corrcoef(data.degrees, np.arange(5000))[0, 1]) < 0.05
    labels, x = data.targets["node"].values, data.columns["x"]
    assert np.mean(labels[data.edges.senders] == labels[data.edges.receivers]) > 0.7
    assert NearestCentroid().fit(x[:4000], labels[:4000]).score(x[4000:], labels[4000:]) > 0.1
    assert graphssl.load_data(power_law_graph(path, 100, 10, 1)).num_nodes == 5000
