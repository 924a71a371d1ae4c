import gzip
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from graphssl import InputError, load_data
from graphssl.config.reading import ReadOptions
from graphssl.data.readers import archive
from graphssl.data.readers.detection import read_path
from tests.writers import names_of, sample, weights_of, zip_of

seeds = pytest.mark.parametrize("seed", range(4))


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "classes"),
    [
        ("npz/AmazonPhoto", 7650, 119081, 8),
        ("npz/Minesweeper/minesweeper.npz", 10000, 39402, 2),
        ("tables/PoliticalBooks/political-books-network.graphml", 105, 441, 0),
    ],
)
def test_public_files_have_their_published_counts(shared, name, nodes, edges, classes):
    data = load_data(shared(name))
    assert (data.num_nodes, data.num_edges) == (nodes, edges)
    assert len(set(data.labels())) == classes if classes else not data.targets


def test_polblogs(shared):
    data = load_data(shared("tables/PolBlogs/polblogs.gml"))
    assert (data.num_nodes, data.num_edges, data.directed) == (1490, 19090 - 65 - 3, True)
    assert load_data(data, directed=False).num_edges == 16715
    assert np.unique(data.labels(), return_counts=True)[1].tolist() == [758, 732]
    assert list(data.columns) == ["source"] and np.sum(data.degrees == 0) == 266


def csr_keys(prefix, matrix):
    matrix = sparse.csr_array(matrix)
    return {prefix + part: np.array(getattr(matrix, part)) for part in ("data", "indices", "indptr", "shape")}


@seeds
def test_gnn_benchmark_comes_back(tmp_path, seed):
    graph, x, y = sample(seed, directed=True)
    matrix, ids = nx.to_numpy_array(graph), [f"{node:03}" for node in graph]
    arrays = [
        csr_keys("adj_", matrix) | csr_keys("attr_", x) | {"labels": y},
        csr_keys("adj_matrix.", matrix) | csr_keys("attr_matrix.", x) | csr_keys("labels.", np.eye(3)[y]),
        csr_keys("adj_", matrix) | csr_keys("labels_", np.eye(3)[y]) | {"attr_matrix": x},
        csr_keys("adj_matrix.", matrix) | {"attr_matrix": x, "labels": y.astype(float)},
    ][seed]
    path = tmp_path / "g.npz"
    np.savez(path, **arrays, node_names=ids, class_names=[b"c", b"a", b"b"], metadata={"a": 1}, other=y % 2)
    data = load_data(path, directed=True)
    np.testing.assert_array_equal(weights_of(data), matrix)
    np.testing.assert_array_equal(sparse.csr_array(data.columns["x"]).toarray(), x)
    assert data.ids().tolist() == ids and data.labels().tolist() == ["cab"[code] for code in y]
    assert "metadata, other not used" in data.notes
    chosen = load_data(path, label="other", ignore=["x", "weight"])
    assert chosen.labels().tolist() == list(map(str, y % 2)) and not chosen.columns
    np.testing.assert_array_equal(weights_of(chosen), matrix + matrix.T > 0)


@seeds
def test_heterophilous_comes_back(tmp_path, seed):
    graph, x, y = sample(seed)
    y, part = y % (2 + seed % 2), np.random.default_rng(seed).integers(3, size=(10, len(graph)))
    masks = {f"{name}_masks": part == code for code, name in enumerate(("train", "val", "test"))}
    np.savez_compressed(tmp_path / "g.npz", edges=graph.edges, node_features=x, node_labels=y, **masks)
    data = load_data(tmp_path)
    np.testing.assert_array_equal(weights_of(data), nx.to_numpy_array(graph, weight=None))
    np.testing.assert_array_equal(data.columns["x"], x)
    target = data.target("node")
    assert data.labels().tolist() == list(map(str, y)) and target.metric == ["roc-auc", "accuracy"][seed % 2]
    assert target.split.validation.tolist() == np.flatnonzero(part[0] == 1).tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"adj_indices": [0, 7]}, r"adj_\* is damaged"),
        ({"adj_data": np.array([{}, {}])}, "'adj_data' is a pickle"),
        ({"adj_data": [1, -1]}, "weight -1"),
        ({"adj_shape": [2, 3]}, "square"),
        ({"labels": [0, 1, 1]}, "3 rows for 2 nodes"),
        (csr_keys("attr_", np.eye(2)) | {"attr_shape": [2, 10**12]}, "over 10,000,000 features"),
        ({"attr_matrix": np.zeros((2, 2**17))}, "'attr_matrix' unpacks to over"),
    ],
)
def test_damaged_npz(tmp_path, monkeypatch, change, message):
    monkeypatch.setattr(archive, "FREE_BYTES", 2**20)
    np.savez_compressed(tmp_path / "g.npz", **csr_keys("adj_", [[0, 1], [1, 0]]) | change)
    with pytest.raises(InputError, match=message):
        load_data(tmp_path / "g.npz")


def test_a_corrupted_npz_is_refused_or_unharmed(tmp_path):
    path, rng = tmp_path / "g.npz", np.random.default_rng(0)
    np.savez(path, **csr_keys("adj_", [[0, 2], [2, 0]]))
    content, refused = path.read_bytes(), 0
    for start in rng.integers(len(content), size=40):
        path.write_bytes(content[:start] + content[start + 3 :])
        try:
            assert weights_of(load_data(path)).tolist() == [[0, 2], [2, 0]]
        except InputError:
            refused += 1
    assert refused > 30


def test_an_attribute_can_be_the_split(tmp_path):
    parts = ["train", "test", "val", "train"]
    np.savez(tmp_path / "g.npz", **csr_keys("adj_", np.ones((4, 4))), labels=[0, 1, 0, 1], part=parts)
    data = load_data(tmp_path / "g.npz", split="column:part")
    assert data.target("node").split.train.tolist() == [0, 3] and not data.columns


def test_other_files_are_left_to_other_readers(tmp_path):
    np.savez(tmp_path / "vectors.npz", ids=["a"], embeddings=[[1.0]])
    assert read_path(tmp_path / "vectors.npz", ReadOptions()) is None
    sparse.save_npz(tmp_path / "vectors.npz", sparse.eye_array(3, format="csr"))
    (tmp_path / "friends.txt").write_text("0 1\n")
    assert read_path(tmp_path, ReadOptions()) is None
    nx.write_graphml(nx.path_graph(2), tmp_path / "g.graphml")
    (tmp_path / "edges.csv").write_text("a,b\n")
    assert read_path(tmp_path, ReadOptions()) is None


@seeds
@pytest.mark.parametrize("suffix", ["graphml", "gml"])
def test_markup_comes_back(tmp_path, suffix, seed):
    graph, x, y = sample(seed, directed=seed % 2)
    for node, values in graph.nodes.items():
        values["label" if suffix == "graphml" else "y"] = int(y[node])
        values |= {"age": float(x[node, 0]) * 1e-7, "town": ["Zürich & <Co>", 'a "[b"'][node % 2]}
    ids = ["007", "7", "NA", "9007199254740993", *(f"n {node}" for node in range(4, len(graph)))]
    (folder := tmp_path / "one").mkdir()
    path = folder / f"g.{suffix}{'.gz' * (seed // 2)}"
    getattr(nx, f"write_{suffix}")(nx.relabel_nodes(graph, dict(enumerate(ids))), str(path))
    for source in (path, folder, zip_of(folder, tmp_path / "g.zip")):
        data = load_data(source)
        np.testing.assert_array_equal(weights_of(data), nx.to_numpy_array(graph))
        np.testing.assert_allclose(data.columns["age"][:, 0], x[:, 0] * 1e-7)
        assert names_of(data.columns["town"]) == [town for _, town in graph.nodes(data="town")]
        assert data.ids().tolist() == ids and data.labels().tolist() == list(map(str, y))
    chosen = load_data(path, label="town", ignore=["age", "label" if suffix == "graphml" else "y"])
    assert not chosen.columns and chosen.labels()[1] == 'a "[b"'


GRAPHML = """<graphml>
  <key id="w" for="edge" attr.name="Weight" attr.type="double"><default>2.5</default></key>
  <key id="team" for="node"><default>red</default></key> <key id="label" for="node"/>
  <graph edgedefault="undirected">
    <node id="a"><data key="label">Ann</data><data key="team">blue</data></node>
    <node id="b"><data key="label">Bob</data><graph><node id="c"/><edge source="c" target="a"/></graph></node>
    <edge id="e" source="a" target="b" directed="true"><data key="w">4</data></edge>
    <edge id="e" source="a" target="b" directed="true"><data key="w">3</data></edge>
  </graph>
</graphml>"""
GML = """Creator "graph [ by hand"
# a comment [
graph
[ directed 1 label "title"
  node [ id 5 label "é" value 1 size 1e-05 graphics [ x 1 y 2 ] ]
  node [ id 3 label "é" value 0 size 2 note "two
     lines" ]
  edge [ id 1 source 5 target 3 value 2 ] edge [ id 2 source 5 target 3 value 3 ]
]"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_graphml_as_people_write_it(tmp_path, encoding):
    (path := tmp_path / "G.GraphML").write_text(GRAPHML, encoding, newline="\r\n")
    data = load_data(path)
    assert weights_of(data).tolist() == [[0, 4 + 3, 2.5], [0, 0, 0], [2.5, 0, 0]]
    assert list(data.columns) == ["team"] and names_of(data.columns["team"]) == ["blue", "red", "red"]
    assert not data.targets and "label not used" in data.notes


def test_each_graph_of_a_graphml_file_is_read(tmp_path):
    graphs = "".join(f'<graph><data key="y">{kind}</data><node id="a"/></graph>' for kind in "pqp")
    (path := tmp_path / "g.graphml").write_text(f'<graphml><key id="y" for="graph"/>{graphs}</graphml>')
    assert load_data(path).labels().tolist() == ["p", "q", "p"]


def test_gml_as_people_write_it(tmp_path):
    (path := tmp_path / "g.gml").write_text(GML, "utf-8-sig", newline="\r\n")
    data = load_data(path, label="value", ignore="label")
    assert weights_of(data).tolist() == [[0, 2 + 3], [0, 0]] and not data.edges.columns
    assert (data.ids().tolist(), data.labels().tolist()) == (["5", "3"], ["1", "0"])
    assert data.columns["size"].tolist() == [[1e-5], [2]] and names_of(data.columns["note"]) == [None, "two lines"]
    assert list(data.targets) == ["node"] and "graphics not used" in data.notes


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("graphml", '<!DOCTYPE g [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><graphml>&b;</graphml>', "entity 'a'"),
        ("graphml", "<graphml>" + "<a>" * 100_000, "over 64 deep"),
        ("graphml", GRAPHML[:-20], "cut off"),
        ("graphml", GRAPHML.replace('source="c"', 'source="z"'), "edge 1 names node 'z'"),
        ("graphml", GRAPHML.replace('id="c"', 'id="a"'), "node 3 has no id of its own"),
        ("graphml", GRAPHML.replace(">4<", ">four<"), "'four'"),
        ("graphml", "<html/>", "no <graph>"),
        ("gml", "graph [" + "a [" * 100_000, "over 64 deep"),
        ("gml", GML[:-20], "cut off"),
        ("gml", GML.replace("target 3", "target 4"), "undefined target 4"),
        ("gml", "graph [ ]", "no nodes"),
    ],
    ids=lambda text: text[:12],
)
def test_damaged_markup(tmp_path, suffix, text, message):
    (path := tmp_path / f"g.{suffix}.gz").write_bytes(gzip.compress(text.encode()))
    with pytest.raises(InputError, match=message):
        load_data(path)


@pytest.mark.parametrize(
    "kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.dok_array, sparse.lil_matrix]
)
def test_scipy_matrices_come_back(tmp_path, kind):
    one, other = (nx.to_numpy_array(sample(seed, directed=True)[0]) for seed in range(2))
    np.testing.assert_array_equal(weights_of(load_data(kind(one), directed=True)), one)
    both = sparse.block_diag([one, other]).toarray()
    np.testing.assert_array_equal(weights_of(load_data([kind(one), kind(other)])), np.maximum(both, both.T))
    if kind(one).format in ("csr", "csc", "coo"):
        sparse.save_npz(tmp_path / "g.npz", kind(one))
        np.testing.assert_array_equal(weights_of(load_data(tmp_path / "g.npz", directed=True)), one)


def test_an_oblong_matrix_has_two_sides_and_stored_zeros_are_no_edges():
    matrix = sparse.coo_array(([1.0, 2, 0], ([0, 0, 1], [2, 2, 0])), (2, 3))
    data = load_data(matrix)
    assert data.sides.tolist() == [False, False, True, True, True] and matrix.nnz == 3
    assert (data.num_edges, weights_of(data)[0, 4], data.ids()[4]) == (1, 3, "column:2")


class Tensor:
    """Like one on a GPU, it gives its numbers only after `detach().cpu()`."""

    def __init__(self, values):
        self.detach = lambda: SimpleNamespace(cpu=lambda: SimpleNamespace(numpy=lambda: np.array(values)))


class Data:
    """As in PyTorch Geometric, it iterates over its fields and has `edge_index` even if that is unset."""

    edge_index = None

    def __init__(self, **fields):
        vars(self).update(
            {name: value if isinstance(value, int | str) else Tensor(value) for name, value in fields.items()}
        )

    def to_dict(self):
        return dict(vars(self))

    def __iter__(self):
        return iter(vars(self).items())


class Collection(list):
    """An `InMemoryDataset` shows its graphs' fields as its own."""

    edge_index = Tensor([[0], [1]])

    def indices(self):
        return range(len(self))


def as_data(graph, **fields):
    both = graph.to_directed()
    weights = [weight for *_, weight in both.edges(data="weight")]
    return Data(edge_index=np.array(both.edges, int).reshape(-1, 2).T, edge_weight=weights, **fields)


@seeds
def test_pyg_data_comes_back(seed):
    graph, x, y = sample(seed)
    part, edges = np.arange(len(graph)) % 3, graph.to_directed().edges
    masks = {f"{name}_mask": part == code for code, name in enumerate(("train", "val", "test"))}
    masks = {name: np.column_stack([mask, ~mask]) if seed % 2 else mask for name, mask in masks.items()}
    kinds = [(a + b) % 2 for a, b in edges]
    source = as_data(graph, x=x, y=y - 1, edge_type=kinds, year=np.arange(len(graph)), **masks)
    data = load_data(source)
    np.testing.assert_array_equal(weights_of(data), nx.to_numpy_array(graph))
    np.testing.assert_array_equal(data.columns["x"], x)
    assert list(data.columns) == ["x"] and data.labels().tolist() == [["", "0", "1"][code] for code in y]
    assert data.target("node").split.test.tolist() == list(range(2, len(graph), 3))
    types = np.array(names_of(data.edges.columns["edge_type"]), int)[data.edges.row]
    np.testing.assert_array_equal(types, (data.edges.senders + data.edges.receivers) % 2)
    chosen = load_data(source, time_column="year", ignore=["x", "edge_weight", "edge_type"])
    assert chosen.times["node"].tolist() == list(graph) and not chosen.columns and not chosen.edges.columns
    assert set(chosen.edges.weights) == {1}


def test_pyg_lists_data_sets_and_batches_agree():
    samples = [*(sample(seed)[:2] for seed in range(3)), (nx.empty_graph(1), np.ones((1, 3)))]
    labels = np.array([[0, 1], [1, np.nan], [1, 1], [0, 0]])
    items = [as_data(graph, x=x, y=[y], smiles="CCO") for (graph, x), y in zip(samples, labels, strict=True)]
    whole, sizes = nx.disjoint_union_all([graph for graph, _ in samples]), [len(x) for _, x in samples]
    batch = as_data(whole, x=np.vstack([x for _, x in samples]), y=labels, batch=np.repeat(range(4), sizes))
    for data in map(load_data, (batch, items, Collection(items))):
        np.testing.assert_array_equal(weights_of(data), nx.to_numpy_array(whole))
        np.testing.assert_array_equal(data.labels(), labels)
        assert data.n_node.tolist() == sizes
    assert data.smiles.tolist() == ["CCO"] * 4
    assert load_data(SimpleNamespace(edge_index=[[0], [1]], num_nodes=3, x=None)).num_nodes == 3


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Data(edge_index=[[0], [1]]), "Set its num_nodes"),
        (Data(edge_index=[[0, 1], [1, 2], [2, 0]], num_nodes=3), r"shape \(2, edges\)"),
        ([Data(edge_index=[[0], [2]], num_nodes=2), Data(num_nodes=2)], "Data 0: edge 0 names node 2"),
        (Data(x=np.eye(2), num_nodes=3), "'x' needs a row"),
        ([Data(x=np.eye(2)), Data(x=np.eye(3))], "'x' needs a row of one width"),
        (Data(x=np.eye(2), train_mask=[True, True], test_mask=[False, True]), "node 1 is in the split twice"),
        (Data(x=np.eye(2), adj_t=np.eye(2)), "ToSparseTensor"),
        (SimpleNamespace(node_types=["a"], edge_types=[]), "to_homogeneous"),
        (sparse.coo_array((10**9, 10**9)), "the limit is"),
    ],
)
def test_bad_objects(source, message):
    with pytest.raises(InputError, match=message):
        load_data(source)
