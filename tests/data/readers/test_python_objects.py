"""Atom codes, events, padding and unlabelled rows in PyTorch Geometric's, jraph's and networkx's objects."""

import jraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest

from graphssl import InputError, load_data
from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.columns import Categories
from graphssl.data.readers.detection import read_objects
from tests.data.readers.test_formats import Data
from tests.writers import names_of, write_ogb

SMILES = ["CC(=O)Oc1ccccc1C(=O)O", "C/C=C/C#N", "N[C@@H](C)C(=O)[O-]", "[Na+].[Cl-]"]


def coded(smiles, vocabulary):
    """The fields of `torch_geometric.utils.from_smiles`, of its first releases, or of OGB's `smiles2graph`."""
    molecule = pytest.importorskip("rdkit.Chem").MolFromSmiles(smiles)
    is_ogb = vocabulary == "ogb"
    hybridizations = ["UNSPECIFIED", "S"] * (not is_ogb) + ["SP", "SP2", "SP3", "SP3D", "SP3D2", "OTHER"]
    x = [
        [
            atom.GetAtomicNum() - is_ogb,
            int(atom.GetChiralTag()),
            atom.GetTotalDegree(),
            atom.GetFormalCharge() + 5,
            atom.GetTotalNumHs(),
            atom.GetNumRadicalElectrons(),
            hybridizations.index(kind if (kind := str(atom.GetHybridization())) in hybridizations else "OTHER"),
            atom.GetIsAromatic(),
            atom.IsInRing(),
        ]
        for atom in molecule.GetAtoms()
    ]
    ends, bonds = [], []
    for bond in molecule.GetBonds():
        kind, stereo = int(bond.GetBondType()), int(bond.GetStereo())
        if vocabulary != "pyg":
            kind, stereo = min(kind, 4) - is_ogb, max(stereo - 1, 0)
        pair = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()
        ends += [pair, pair[::-1]]
        bonds += [[kind, stereo, bond.GetIsConjugated()]] * 2
    return np.array(x), np.array(ends, int).reshape(-1, 2).T, np.array(bonds, int).reshape(-1, 3)


def as_pyg(x, ends, bonds):
    return Data(x=x, edge_index=ends, edge_attr=bonds)


def as_floats(x, ends, bonds):
    return as_pyg(x.astype(np.float32), ends, bonds.astype(np.float32))


def as_jraph(x, ends, bonds):
    return jraph.GraphsTuple(x, bonds, ends[1], ends[0], None, np.array([len(x)]), np.array([len(bonds)]))


def as_networkx(x, ends, bonds):
    graph = nx.Graph()
    graph.add_nodes_from((node, {"x": row}) for node, row in enumerate(x.tolist()))
    graph.add_edges_from((*pair, {"edge_attr": row}) for pair, row in zip(ends.T, bonds.tolist(), strict=True))
    return graph


def features(data):
    return {name: names_of(column) for name, column in {**data.columns, **data.edges.columns}.items()}


@pytest.mark.parametrize("convert", [as_pyg, as_floats, as_jraph, as_networkx])
@pytest.mark.parametrize("vocabulary", ["pyg", "early pyg", "ogb"])
def test_molecule_codes_give_the_features_of_their_smiles(vocabulary, convert):
    for smiles in (SMILES, *([one] for one in SMILES[:3] if vocabulary != "early pyg")):
        data = load_data([convert(*coded(one, vocabulary)) for one in smiles])
        assert features(data) == features(load_data(pd.DataFrame({"smiles": smiles})))


@pytest.mark.parametrize("earlier", [PreviousRun(format_1=True), PreviousRun(features=("x", "edge_features"))])
def test_an_encoder_that_took_codes_as_numbers_gets_them_again(earlier):
    x, ends, bonds = coded(SMILES[0], "pyg")
    data = read_objects(as_pyg(x, ends, bonds), ReadOptions(), earlier)
    np.testing.assert_array_equal(data.columns["x"], x)
    assert list(data.edges.columns) == ["edge_features"]


PATH = np.array([[0, 1, 1, 2], [1, 0, 2, 1]])


@pytest.mark.parametrize(
    ("fields", "kinds"),
    [
        ({"x": [[0], [20], [3]], "edge_attr": [1, 1, 2, 2]}, ["0", "20", "3"]),
        ({"x": [0, 60, 3], "edge_attr": [1, 1, 4, 4]}, ["0", "60", "3"]),
        ({"x": [[5, 0], [7, 1], [5, 0]], "edge_attr": [[0, 0], [0, 0], [3, 1], [3, 1]]}, ["5", "7", "5"]),
        ({"x": [[6.0], [6.0], [8.0]]}, ["6", "6", "8"]),
        ({"x": [[90, 10029], [2, 7], [2, 8]], "node_is_attributed": [0, 1, 1]}, ["90", "2", "2"]),
    ],
    ids=["ZINC", "AQSOL", "type and chirality", "atomic numbers", "syntax tree"],
)
def test_few_columns_of_codes_are_categories(fields, kinds):
    data = load_data([Data(edge_index=PATH, **fields)] * 2)
    assert names_of(data.columns["node_type"]) == kinds * 2
    assert all(isinstance(column, Categories) for column in {**data.columns, **data.edges.columns}.values())
    assert ("edge_type" in data.edges.columns) == ("edge_attr" in fields)


@pytest.mark.parametrize(
    "fields",
    [
        {"x": [[0], [20], [3]]},
        {"x": [[1], [2], [1]], "edge_attr": [1, 1, 2, 2]},
        {"x": [[0], [2000], [3]], "edge_attr": [1, 1, 2, 2]},
        {"x": [[0.0], [20.0], [3.0]], "edge_attr": [1, 1, 2, 2]},
        {"x": np.arange(27).reshape(3, 9) % 2},
    ],
    ids=["counts", "degrees", "large counts", "floats", "nine flags"],
)
def test_counts_stay_numbers(fields):
    data = load_data([Data(edge_index=PATH, **fields)] * 2)
    np.testing.assert_array_equal(data.columns["x"], np.vstack([fields["x"]] * 2))


def test_an_ogb_folder_of_atom_and_bond_types(tmp_path):
    folder = write_ogb(tmp_path, [nx.path_graph(3)] * 2, node_feat=[0, 20, 3] * 2, edge_feat=[1, 2] * 2)
    assert features(load_data(folder)) == {"node_type": ["0", "20", "3"] * 2, "edge_type": ["1", "2"] * 2}


def test_ogbs_own_split_wins_over_one_beside_it(tmp_path):
    folder = write_ogb(tmp_path, [nx.path_graph(3)], split=[[2], [1], [0]], node_label=[0, 1, 0])
    (folder / "split" / "time").rename(folder / "split" / "random")
    write_ogb(tmp_path, [nx.path_graph(3)], split=[[0], [1], [2]])
    assert load_data(folder).target("node").split.test.tolist() == [2]


class TemporalData(Data):
    """It is a sequence of events, and has no `edge_index` among its fields."""

    def __len__(self):
        return 4

    def __getitem__(self, event):
        raise AssertionError("Events are not read one by one.")


@pytest.mark.parametrize("nodes", [4, 5], ids=["as many nodes as events", "more nodes"])
def test_temporal_data_has_its_edges_and_times(nodes):
    messages = np.arange(8.0).reshape(4, 2)
    source = TemporalData(src=[0, 0, 1, 1], dst=[2, 3, 2, nodes - 1], t=[5, 6, 7, 8], msg=messages, y=[0, 0, 1, 0])
    data = load_data(source, directed=True)
    edges, slots = data.edges, data.edges.listed()
    assert data.num_nodes == nodes and not data.targets and not data.columns and not data.times
    found = sorted(zip(edges.times[slots], edges.senders[slots], edges.receivers[slots], strict=True))
    assert found == [(5, 0, 2), (6, 0, 3), (7, 1, 2), (8, 1, nodes - 1)]
    assert list(edges.columns) == ["edge_features"]
    np.testing.assert_array_equal(edges.columns["edge_features"][edges.row], messages[edges.times.astype(int) - 5])
    assert not load_data(source, ignore="msg", time_column="t").edges.columns


def test_edge_time_is_the_edges_time():
    assert set(load_data(Data(edge_index=PATH, num_nodes=3, edge_time=[3, 3, 4, 4])).edges.times) == {3, 4}


def test_an_object_without_a_field_of_edges_is_refused():
    with pytest.raises(InputError, match="No Data has an edge_index, among its fields x, edges"):
        load_data(Data(x=np.eye(3), edges=PATH))
    assert load_data(Data(x=np.eye(3), edge_index=np.zeros((2, 0), int))).num_edges == 0


def test_padding_is_never_a_graph():
    graph = as_jraph(np.eye(3), PATH, np.ones((4, 1)))
    assert load_data(jraph.batch_np([graph] * 2)).num_graphs == 2
    with pytest.raises(InputError, match="unpad_with_graphs"):
        load_data(jraph.pad_with_graphs(graph, 8, 8))


@pytest.mark.parametrize("kind", ["networkx", "graphml", "jraph", "pyg"])
def test_a_label_of_minus_one_is_no_class(tmp_path, kind):
    graph, labels = nx.path_graph(4), [-1, 0, 1, 2]
    nx.set_node_attributes(graph, dict(enumerate(labels)), "label")
    nx.write_graphml(graph, tmp_path / "g.graphml")
    source = {
        "networkx": graph,
        "graphml": tmp_path / "g.graphml",
        "jraph": as_jraph(np.eye(4), PATH, np.ones(4))._replace(nodes={"label": np.array(labels)}),
        "pyg": Data(edge_index=PATH, num_nodes=4, y=labels),
    }[kind]
    assert load_data(source).labels().tolist() == ["", "0", "1", "2"]
    assert load_data(source, unlabelled="none").labels().tolist() == ["-1", "0", "1", "2"]
