import gzip
import io
import shutil
import sys

import networkx as nx
import numpy as np
import pytest

from graphssl import InputError, load_data
from graphssl.cli.downloads import download_bars
from graphssl.data.readers import archive
from graphssl.data.storage import download
from tests.graphs import two_kinds, write_tu
from tests.writers import Stored, sample, torch_save, weights_of, write_ogb, write_ppi, write_rows, zip_of

SPLIT = [0, 2, 4], [1], [3, 5]


def parts_of(target):
    return [part.tolist() for part in (target.split.train, target.split.validation, target.split.test)]


@pytest.mark.parametrize(
    ("name", "counts", "split", "positives", "metric"),
    [
        ("hiv", (41127, 1049163, 1129688), [32901, 4113, 4113], [1232, 81, 130], "roc-auc"),
        ("bbbp", (2039, 49068, 52921), [1631, 204, 204], [1369, 83, 108], "roc-auc"),
        ("esol", (1128, 14991, 15428), [902, 113, 113], None, "rmse"),
    ],
)
def test_molecule_sets_have_their_published_counts(shared, name, counts, split, positives, metric):
    data = load_data(shared(f"ogb/ogbg_mol{name}"))
    target = data.target("graph")
    assert (data.num_graphs, data.num_nodes, data.num_edges) == counts
    assert (list(map(len, parts_of(target))), target.metric, len(data.smiles)) == (split, metric, counts[0])
    assert not positives or [np.sum(data.labels()[part] == "1") for part in parts_of(target)] == positives


def test_ddi_has_its_own_negatives(shared):
    data = load_data(shared("ogb/ogbl_ddi"))
    parts = data.links.validation, data.links.test
    assert (data.num_nodes, data.num_edges, data.links.metric) == (4267, 1067911, "hits@20")
    assert [(len(part.pairs), len(part.negatives)) for part in parts] == [(133489, 101882), (133489, 95599)]
    assert not data.adjacency()[*parts[1].pairs.T].any()
    assert data.ids()[0] == "DB00001"


@pytest.mark.parametrize("seed", range(4))
def test_a_node_set_comes_back(tmp_path, seed):
    graph, x, y = sample(seed, directed=seed % 2)
    weights, years = [weight for *_, weight in graph.edges(data="weight")], 2000 + np.arange(len(graph))
    files = {"node_feat": x, "node_label": y, "node_year": years, "edge_weight": weights, "node_species": y}
    folder = write_ogb(tmp_path / "root" / "mine", [graph], [".csv", ".csv.gz"][seed // 2], SPLIT, **files)
    for path in (folder, folder.parent, zip_of(folder, tmp_path / "mine.zip")):
        data = load_data(path, directed=graph.is_directed())
        np.testing.assert_array_equal(weights_of(data), nx.to_numpy_array(graph))
        np.testing.assert_array_equal(data.columns["x"], x)
        assert list(data.columns) == ["x"] and "node_species not used" in data.notes
        assert data.labels().tolist() == list(map(str, y)) and data.times["node"].tolist() == list(years)
        assert (parts_of(data.target("node")), data.target("node").metric) == (list(SPLIT), "accuracy")
    chosen = load_data(folder, label="node_species", ignore=["x", "node_year"])
    assert (chosen.columns, chosen.times, chosen.target("node").name) == ({}, {}, "node_species")
    assert parts_of(chosen.target("node")) == list(SPLIT)


@pytest.fixture
def collection(tmp_path):
    graphs = [sample(seed)[0] for seed in range(5)] + [nx.empty_graph(1)]
    labels = np.array([[0, 1], [np.nan, 0], [1, 1], [0, np.nan], [np.nan, np.nan], [1, 0]])
    folder = write_ogb(tmp_path / "ogbg_molpcba", graphs, split=SPLIT, graph_label=labels)
    write_rows(folder / "mapping/mol.csv.gz", [["tox", "sweet", "smiles", "mol_id"], *[["", "", "C ", ""]] * 6])
    return folder, graphs, labels


def test_a_graph_set_comes_back_with_its_blank_labels(collection):
    folder, graphs, labels = collection
    data = load_data(folder)
    np.testing.assert_array_equal(weights_of(data), nx.to_numpy_array(nx.disjoint_union_all(graphs), weight=None))
    np.testing.assert_array_equal(data.labels(), labels)
    target = data.target("graph")
    assert (target.names, target.metric, data.smiles[0]) == (("tox", "sweet"), "average-precision", "C")
    one = load_data(folder, label="sweet")
    assert one.labels().tolist() == ["1", "0", "1", "", "", "0"] and parts_of(one.target("graph")) == list(SPLIT)
    with pytest.raises(InputError, match="Did you mean 'sweet'"):
        load_data(folder, label="swet")
    assert load_data(folder.rename(folder.with_name("mine"))).target("graph").metric == "roc-auc"


def test_the_binary_layout(tmp_path):
    graph, x, y = sample(0)
    (tmp_path / "raw").mkdir()
    counts = {"num_nodes_list": [len(graph)], "num_edges_list": [graph.size()]}
    np.savez(tmp_path / "raw/data.npz", edge_index=np.array(graph.edges).T, node_feat=x, **counts)
    np.savez(tmp_path / "raw/node-label.npz", node_label=np.where(y == 2, np.nan, y)[:, None])
    torch_save(
        tmp_path / "split/a/split_dict.pt",
        dict(zip(("train", "valid", "test"), map(np.array, SPLIT), strict=True)),
        True,
    )
    data = load_data(tmp_path)
    np.testing.assert_array_equal(weights_of(data), nx.to_numpy_array(graph, weight=None))
    assert data.labels().tolist() == [["0", "1", ""][code] for code in y]
    assert parts_of(data.target("node")) == list(SPLIT)


@pytest.fixture
def links(tmp_path):
    folder = write_ogb(tmp_path / "anything", [nx.path_graph(6)], edge_year=[2001, 2002, 2003, 2004, 2005])
    (folder / "RELEASE_v1.txt").write_text("# Release note for ogbl-collab\n")

    def save(value, zipped=False):
        for part in ("valid", "test"):
            torch_save(folder / f"split/time/{part}.pt", value, zipped)
        return folder

    return save


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("kind", [np.array, Stored])
def test_links_in_each_of_pytorchs_formats(links, kind, zipped, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)  # Importing it fails, if it is installed too.
    pairs, negatives = [[0, 2], [5, 1], [1, 0]], [[0, 5], [3, 1]]
    data = load_data(links({"edge": kind(pairs), "edge_neg": kind(negatives), "year": np.zeros(0)}, zipped))
    assert (data.links.test.pairs.tolist(), data.links.validation.negatives.tolist()) == (pairs, negatives)
    assert (data.name, data.links.metric) == ("ogbl-collab", "hits@50")
    assert data.edges.times[data.edges.listed()].tolist() == [2001, 2002, 2003, 2004, 2005]
    assert "2 validation and test links repeat a training edge, as published" in data.notes


def test_links_with_rivals_of_their_own(links):
    ranking_negatives = [[3, 4, 5], [0, 1, 1]]
    folder = links(
        {"source_node": Stored([0, 5]), "target_node": Stored([2, 3]), "target_node_neg": Stored(ranking_negatives)}
    )
    (folder / "RELEASE_v1.txt").unlink()
    given = load_data(folder).links
    assert (given.test.pairs.tolist(), given.test.ranking_negatives.tolist(), given.metric) == (
        [[0, 2], [5, 3]],
        ranking_negatives,
        "mrr",
    )


@pytest.mark.parametrize("zipped", [False, True])
def test_damaged_links(links, tmp_path, zipped):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    for value, message in [
        ({"edge": Touch()}, "only arrays are read"),
        ({"edge": Stored([[0, 1], [2, 3]], offset=4)}, r"valid\.pt is cut off"),
        ({"edge": Stored([[0, 6]])}, "names node 6"),
        ({"edge": Stored([0, 1])}, "has shape"),
        ({"head": Stored([0]), "tail": Stored([1])}, "knowledge graphs"),
    ]:
        with pytest.raises(InputError, match=message):
            load_data(links(value, zipped))
    assert not (tmp_path / "ran").exists()
    file = links({"edge": Stored([[0, 2]])}, zipped) / "split/time/test.pt"
    file.write_bytes(file.read_bytes()[:-5])
    with pytest.raises(InputError, match=r"test\.pt is cut off"):
        load_data(file.parents[2])


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("raw/edge", lambda rows: ["0,19", *rows[1:]], "edge 0 names node 19, but those of graph 0"),
        ("raw/edge", lambda rows: rows[1:], "the lists count"),
        ("raw/edge", lambda rows: [*rows[:2], "1", *rows[3:]], r"edge\.csv\.gz, line 3"),
        ("raw/num-node-list", lambda rows: ["2000000000", *rows[1:]], "the limit is 200,000,000"),
        ("raw/graph-label", lambda rows: rows[1:], "5 rows for 6 graphs"),
        ("split/time/test", lambda rows: ["6"], "numbers from 0 to 5"),
        ("split/time/test", lambda rows: ["2"], "graph 2 is in the split twice"),
    ],
)
def test_damaged_files(collection, file, change, message):
    path = collection[0] / f"{file}.csv.gz"
    write_rows(path, change(gzip.decompress(path.read_bytes()).decode().split()))
    with pytest.raises(InputError, match=message):
        load_data(collection[0])


def test_cut_off_oversized_and_heterogeneous_folders(collection, monkeypatch):
    path = collection[0] / "raw/edge.csv.gz"
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"edge\.csv\.gz is cut off"):
        load_data(collection[0])
    monkeypatch.setattr(archive, "FREE_BYTES", 2**20)
    path.write_bytes(gzip.compress(b"0,1\n" * 2**20))
    with pytest.raises(InputError, match=r"edge\.csv\.gz unpacks to over"):
        load_data(collection[0])
    write_rows(path.with_name("triplet-type-list.csv.gz"), [["a", "b", "c"]])
    with pytest.raises(InputError, match="several types of node"):
        load_data(collection[0])


def test_ogb_names_download_once_and_an_unpacked_copy_never(server, collection, tmp_path):
    served, requests = server
    folder = collection[0].rename(tmp_path / "hiv")
    zip_of(folder, served / "graphproppred/csv_mol_download/hiv.zip")
    assert load_data("ogbg-molhiv").name == load_data("OGBG_molhiv").name == "ogbg-molhiv"
    shutil.copytree(folder, tmp_path / "home/ogb/ogbg_moltox21")
    assert load_data("ogbg-moltox21").num_graphs == 6
    assert requests == ["/graphproppred/csv_mol_download/hiv.zip"]


def test_any_tu_name_downloads_and_a_mistyped_one_does_not(server, tmp_path):
    served, requests = server
    for name in ("PTC_MR", "newSet"):
        zip_of(write_tu(tmp_path / name, two_kinds(2)), served / f"{name}.zip")
    assert load_data("ptc_mr").source == load_data("tu:PTC_MR").source == "ptc_mr"
    assert load_data(load_data("TU:newSet").source).name == "newSet"
    for name, message in [("ogbn-arxv", "Did you mean 'ogbn-arxiv'"), ("tu:../x", "no file, folder or known")]:
        with pytest.raises(InputError, match=message):
            load_data(name)
    assert requests == ["/PTC_MR.zip", "/newSet.zip"]
    with pytest.raises(InputError, match=r"HTTP 404\)\. Check the name"):
        load_data("tu:absent")


def test_ppi_holds_out_whole_graphs(server, tmp_path):
    samples, rng = [sample(seed) for seed in range(5)], np.random.default_rng(0)
    labels = [rng.integers(2, size=(len(graph), 4)) for graph, _, _ in samples]
    folder = write_ppi(tmp_path / "files", samples, labels)
    shutil.make_archive(server[0] / "ppi", "zip", folder)
    data, whole = load_data("ppi"), nx.disjoint_union_all([graph for graph, _, _ in samples])
    np.testing.assert_array_equal(weights_of(data), nx.to_numpy_array(whole, weight=None))
    np.testing.assert_array_equal(data.columns["x"], np.vstack([x for _, x, _ in samples]))
    np.testing.assert_array_equal(data.labels("node"), np.vstack(labels))
    assert [set(data.graph_of_node[part]) for part in parts_of(data.target("node"))] == [{0, 1, 2}, {3}, {4}]
    (folder / "test_graph.json").write_text('{"graph": ' + "[" * 100_000)
    with pytest.raises(InputError, match=r"test_graph\.json is cut off"):
        load_data(folder)


@pytest.mark.parametrize("terminal", [False, True])
def test_the_bar_is_only_for_a_terminal(server, monkeypatch, terminal):
    (server[0] / "DD.zip").write_bytes(bytes(200_000))
    monkeypatch.setattr(sys, "stderr", type("Screen", (io.StringIO,), {"isatty": lambda _: terminal})())
    monkeypatch.setenv("TERM", "xterm")
    with download_bars():
        download.fetch("dd")
    shown = sys.stderr.getvalue()
    assert "DD.zip" in shown and "200.0/200.0 kB" in shown if terminal else shown == ""
