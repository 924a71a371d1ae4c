"""Features from tables and files, and what a saved encoder makes of new tables."""

import json
from types import SimpleNamespace

import msgspec
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler

from graphssl import load_data
from graphssl.config.reading import ReadRequest
from graphssl.data.columns import Categories, dense
from graphssl.features.fitting import MAX_EDGE_TYPES, fit_column
from graphssl.features.schema import Schema, fit_schema, without_ids
from graphssl.runs.recorded_reading import reading_settings
from graphssl.workflows.datasets import read_for_encoder
from tests.messages import refused
from tests.tables import load, notes, values

PATH = "source,target\na,b\nb,c\n"
NODES = "who,age,plan,vip,fraud,churn\na,20,gold,yes,1,0\nb,,7,no,0,1\nc,40,gold,maybe,0,1\n"


def through_json(value, kind):
    return msgspec.json.decode(msgspec.json.encode(value), type=kind)


def saved(data):
    """Return what a checkpoint keeps of its data."""
    reading = through_json(data.reading, dict)
    record = SimpleNamespace(source=data.source, ignored=data.ignored, reading=reading, format_1=False)
    return SimpleNamespace(data=record, schema=through_json(fit_schema(without_ids(data)), Schema))


def encoded(manifest, data):
    return dense(manifest.schema.encode(data).nodes)


def folder(path, **files):
    path.mkdir()
    for name, text in files.items():
        (path / f"{name}.csv").write_text(text)
    return path


def test_a_missing_number_is_the_mean_with_a_flag_in_tables_and_objects(tmp_path):
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, {0: 20, 2: 40}, "age")
    scaled = np.nan_to_num(StandardScaler().fit_transform([[20], [np.nan], [40]]))
    for data in (load(tmp_path, PATH, nodes="id,age\na,20\nb,\nc,40\n"), load_data(graph)):
        np.testing.assert_allclose(encoded(saved(data), data), np.hstack([scaled, [[0], [1], [0]]]))


def test_edges_that_lack_the_same_number_are_merged(tmp_path):
    data = load(tmp_path, "from,to,cost\na,b,\nb,a,\nb,c,2\nb,c,4\n")
    assert values(data.edges.columns["cost"]) == [None, 2, 4]
    features = fit_schema(data, edges="features").encode(data).edge_features
    assert features[data.edges.listed()].tolist() == [[0, 1], [-1, 0], [1, 0]]


def test_free_text_is_tf_idf_as_scikit_learn_has_it():
    rng = np.random.default_rng(0)
    words = [f"word{at}" for at in range(60)]
    texts, new = ([" ".join(rng.choice(words, 7)).title() for _ in range(20)] for _ in range(2))
    texts[1], new[0], new[1] = texts[0], "", "nothing known"
    edges = pd.DataFrame({"from": range(19), "to": range(1, 20)})
    first, second = (load_data(edges, nodes=pd.DataFrame({"about": each})) for each in (texts, new))
    expected = TfidfVectorizer(min_df=2).fit(texts).transform(new).toarray()
    np.testing.assert_allclose(encoded(saved(first), second), expected, atol=1e-6)


def test_ids_and_labels_are_no_features_but_a_shared_code_is(tmp_path, caplog):
    nodes = "id,user_id,city_id,mail,class,kind\na,71,5,a@x.org,1,p\nb,72,5,b@x.org,2,q\nc,73,9,c@x.org,1,p\n"
    data = load(tmp_path, PATH, nodes=nodes, label="kind")
    assert [(part.name, part.values) for part in saved(data).schema.input_features] == [("city_id", ("5", "9"))]
    assert "'class' not used" in notes(data)
    assert "'user_id' is not used" in caplog.text


def test_an_edge_list_alone_gets_degrees_and_a_larger_one_encodes(tmp_path):
    manifest = saved(load(tmp_path, PATH))
    assert "none given, so one-hot degrees" in str(manifest.schema)
    assert encoded(manifest, load(tmp_path, "0,1\n0,2\n0,3\n0,4\n")).argmax(axis=1).tolist() == [2, 1, 1, 1, 1]


def test_new_tables_are_read_as_the_encoder_s_own_were(tmp_path):
    edges, given = "p,q,r\na,b,1\nb,c,2\n", {"source_column": "p", "destination_column": "q", "weight_column": "r"}
    data = load(tmp_path, edges, nodes=NODES, label="fraud", ignore="churn", **given)
    manifest = saved(data)
    nodes = "VIP,Plan,who,AGE\nno,7,b,\nyes,8,d,20\n"
    new = folder(tmp_path / "new", edges="r,q,p\n5,d,b\n", nodes=nodes)
    unseen = encoded(manifest, data)[[1, 0]]
    unseen[1, 2:4] = 0
    for later in (read_for_encoder(manifest, new), load_data(new, **given)):
        assert (later.ids().tolist(), later.edges.weights.tolist()) == (["b", "d"], [5, 5])
        np.testing.assert_array_equal(encoded(manifest, later), unseen)
    found = read_for_encoder(manifest, new)
    assert load_data(found.source, **found.reading).fingerprint() == found.fingerprint()
    short = folder(tmp_path / "short", edges=PATH, nodes="id,plan,vip\na,x,x\nb,x,x\nc,x,x\n")
    with refused("needs the feature 'age'"):
        encoded(manifest, read_for_encoder(manifest, short))


def test_the_recorded_data_takes_another_label_unless_that_was_a_feature(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    load(tmp_path, PATH, nodes=NODES)
    data = load_data("edges.csv", nodes="nodes.csv", label="fraud", ignore="churn")
    assert reading_settings(data)["nodes"] == str(tmp_path.resolve() / "nodes.csv")
    manifest = saved(data)
    monkeypatch.chdir(tmp_path.parent)
    for source in (None, tmp_path / "edges.csv"):
        assert read_for_encoder(manifest, source).labels().tolist() == ["1", "0", "0"]
        other = read_for_encoder(manifest, source, ReadRequest.parse({"label": ("churn",)}))
        assert (other.labels().tolist(), other.fingerprint()) == (["0", "1", "1"], data.fingerprint())
    with refused("Pretrain again with --ignore plan"):
        encoded(manifest, read_for_encoder(manifest, None, ReadRequest.parse({"label": ("PLAN",)})))


def test_new_rows_without_a_header_may_lack_the_label(tmp_path):
    data = load(tmp_path, PATH, nodes="a,1,red\nb,2,blue\nc,3,red\n")
    assert data.labels().tolist() == ["red", "blue", "red"]
    new = read_for_encoder(saved(data), folder(tmp_path / "new", edges=PATH, nodes="a,1\nb,2\nc,3\n"))
    assert new.fingerprint() == data.fingerprint()


def test_features_come_from_npy_npz_and_json(tmp_path):
    matrix = np.random.default_rng(0).normal(size=(3, 2))
    np.save(tmp_path / "rows.npy", matrix)
    np.savez(tmp_path / "ids.npz", ids=list("cab"), embeddings=matrix[[2, 0, 1]])
    sparse.save_npz(tmp_path / "sparse.npz", sparse.csr_array(matrix))
    by_id = dict(zip("cab", matrix[[2, 0, 1]].tolist(), strict=True))
    (tmp_path / "ids.json").write_text(json.dumps(by_id))
    for source in [*(tmp_path / name for name in ("rows.npy", "ids.npz", "sparse.npz", "ids.json")), matrix, by_id]:
        data = load(tmp_path, PATH, nodes="id\na\nb\nc\n", features=source)
        assert values(data.columns["features"]) == matrix.tolist()
    assert values(load_data(nx.path_graph("cab"), features=matrix).columns["features"]) == matrix.tolist()
    numbered = load(tmp_path, "1,0\n", features=matrix)
    assert (numbered.ids().tolist(), values(numbered.columns["features"])) == (list("012"), matrix.tolist())


def test_numbered_features_fit_new_nodes_of_any_width(tmp_path):
    manifest = saved(load(tmp_path, PATH, features={"a": [0, 3, 3], "b": [1], "c": []}))
    for features, expected in [
        ({"a": [3, 99], "b": [0]}, [[0, 0, 0, 1], [1, 0, 0, 0]]),
        ({"a": [1, 0], "b": [0, 7]}, [[0.5**0.5, 0.5**0.5, 0, 0], [1, 0, 0, 0]]),
    ]:
        np.testing.assert_allclose(encoded(manifest, load(tmp_path, "from,to\na,b\n", features=features)), expected)


@pytest.mark.parametrize(
    ("features", "nodes", "message"),
    [
        (np.ones((3, 2)), "id\n2\n0\n1\n", "could follow the order of the nodes or the nodes' numbers"),
        (np.ones((2, 2)), None, "has 2 rows and no ids"),
        (np.ones((4, 2)), "id\n0\n1\n2\n", "4 rows for 3 nodes"),
        (np.array([[1], [np.inf], [2]]), None, "row 2 has a value that is not finite"),
        (np.array([{}, {}, {}]), None, "it holds Python objects"),
        ('{"0": [1], "1": [2, 3]}', "id\n0\n1\n2\n", "lacks 1 node, such as '2'"),
        ('{"0": [1], "0": [2]}', None, "'0' occurs twice"),
        ('{"0": [0.5], "1": [2, 3]}', None, "differ in length"),
        ('{"0": [1, 99999999999], "1": [2]}', None, "the limit is 4,194,304"),
        ('{"0": [[1]], "1": [[2]]}', None, "not a matrix"),
        pytest.param("[" * 100_000, None, "nested too deeply", id="deep"),
    ],
)
def test_a_fault_in_a_feature_file_is_named(tmp_path, features, nodes, message):
    if isinstance(features, str):
        (path := tmp_path / "f.json").write_text(features)
    else:
        np.save(path := tmp_path / "f.npy", features)
    with refused(message):
        load(tmp_path, "0,1\n1,2\n", nodes=nodes, features=path)


def test_too_many_edge_types_are_refused():
    count = MAX_EDGE_TYPES + 1
    with refused("100,001 edge types.*--ignore type"):
        fit_column("type", "edge", Categories.of(np.arange(2 * count) // 2))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    pytest.importorskip("rdkit")
    monkeypatch.setenv("GRAPHSSL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_rejected_smiles_are_explained_and_the_labels_stay_aligned(tmp_path, cache):
    data = load(tmp_path, "name,SMILES,kind\n=a,C1CC,p\nb,CCO,q\nc,,r\nd,[Na+].[Cl-],q2\n", label="kind")
    assert (data.ids().tolist(), data.labels().tolist()) == (["b", "d"], ["q", "q2"])
    assert (data.smiles.tolist(), data.n_node.tolist()) == (["CCO", "[Na+].[Cl-]"], [3, 2])
    (path,) = cache.glob("rejected-*.csv")
    rejects = pd.read_csv(path)
    assert (rejects["line"].tolist(), rejects["id"].tolist()) == ([2, 4], ["'=a", "c"])
    assert ("unclosed ring" in rejects["reason"][0], "blank" in rejects["reason"][1]) == (True, True)
    assert "2 of 4 rows rejected" in notes(data)
    assert str(path) in notes(data)


def test_an_encoder_of_molecules_takes_other_labels_and_one_molecule(tmp_path, cache):
    manifest = saved(load(tmp_path, "mol,grade,active\nCCO,A,1\nCCN,B,0\n", smiles_column="mol", label="active"))
    other = read_for_encoder(manifest, folder(tmp_path / "other", m="smiles,logp\nCO,0.5\nCN,1.5\n"))
    assert (other.targets["graph"].kind, encoded(manifest, other).shape[0]) == ("regression", 4)
    (tmp_path / "one.smi").write_text("CCO ethanol\n")
    assert read_for_encoder(manifest, tmp_path / "one.smi").ids().tolist() == ["ethanol"]


def test_public_molecules_have_their_published_counts(shared, cache):
    bbbp = load_data(shared("molecules/BBBP"))
    assert (bbbp.num_graphs, bbbp.num_nodes, bbbp.num_edges, bbbp.targets["graph"].name) == (
        2_039,
        49_068,
        52_921,
        "p_np",
    )
    assert not {"60", "62", "393", "687"} & set(bbbp.ids())
    path, label = shared("molecules/ESOL/delaney-processed.csv"), "measured log solubility in mols per litre"
    assert not load_data(path).targets
    np.testing.assert_allclose(load_data(path, label=label).labels()[:, 0], pd.read_csv(path)[label])


@pytest.mark.parametrize(("name", "label"), [("HIV/HIV.csv", "HIV_active"), ("Tox21/tox21.csv", None)])
def test_the_start_of_a_large_public_file_has_the_labels_that_pandas_reads(shared, tmp_path, cache, name, label):
    path = tmp_path / "start.csv"
    path.write_bytes(b"\n".join(shared(f"molecules/{name}").read_bytes().split(b"\n")[:200]))
    data, frame = load_data(path, label=label), pd.read_csv(path)
    assert data.smiles.tolist() == frame["smiles"].tolist()
    np.testing.assert_array_equal(data.labels().astype(float), frame[label or list(frame.columns[:12])])
    assert "activity" not in data.columns
