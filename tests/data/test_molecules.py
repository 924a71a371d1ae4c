import sys

import numpy as np
import pytest
from rdkit import Chem, DataStructs, rdBase
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from graphssl import InputError, load_data
from graphssl.data import molecules
from graphssl.data.dataset import Dataset
from graphssl.data.molecules import morgan_fingerprints, parse_molecules
from graphssl.data.splits.scaffolds import scaffold_split
from tests.writers import names_of, weights_of

RINGS = [f"C1{'C' * size}1{tail}" for size in range(2, 12) for tail in ("", "O")]


def graphs_of(smiles):
    found = parse_molecules(smiles)
    return Dataset("molecules", found.n_node, found.edges, found.columns)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHSSL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_rejects_are_explained_and_the_rest_keep_their_rows(capfd):
    found = parse_molecules(["CCO", "C1CC", "[Na+].[Cl-]", ""])
    assert (found.kept.tolist(), found.n_node.tolist()) == ([0, 2], [3, 2])
    (ring, why_ring), (blank, why_blank) = found.rejects
    assert (ring, blank) == (1, 3) and "unclosed ring" in why_ring and "blank" in why_blank
    assert names_of(found.columns["atomic_number"]) == ["6", "6", "8", "11", "17"]
    assert names_of(found.columns["formal_charge"]) == ["0", "0", "0", "1", "-1"]
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [("CC O", "space"), ("CCé", "ASCII"), ("CN(C)(C)C", "valence"), ("c1cccc1", "kekulize"), ("C" * 5001, "5,000")],
    ids=lambda text: text[:10],
)
def test_no_smiles_is_read_in_part(smiles, reason):
    ((row, why),) = parse_molecules([" C ", smiles]).rejects
    assert row == 1 and reason in why
    with pytest.raises(InputError, match=f"None of the 1 SMILES.*{reason}"):
        parse_molecules([smiles])


def test_bonds_join_their_own_atoms():
    smiles = ["C/C=C/C#N", "C", "c1ccccc1O", "*[2H]"]
    data = graphs_of(smiles)
    for text, first, count in zip(smiles, data.first_node, data.n_node, strict=True):
        block = weights_of(data)[first : first + count, first : first + count]
        np.testing.assert_array_equal(block, Chem.GetAdjacencyMatrix(Chem.MolFromSmiles(text)))
    rows = data.edges.row[data.edges.listed()][:4]
    assert np.array(names_of(data.edges.columns["edge_type"]))[rows].tolist() == [
        "SINGLE",
        "DOUBLE",
        "SINGLE",
        "TRIPLE",
    ]
    assert names_of(data.edges.columns["stereo"])[rows[1]] == "STEREOE"
    assert names_of(data.columns["atomic_number"])[-2:] == ["other", "1"]


@pytest.mark.parametrize("name", ["ogbg_molesol", "ogbg_molbbbp"])
def test_smiles_give_ogbs_graphs_and_ogbs_split(shared, name):
    folder = load_data(shared(f"ogb/{name}"))
    assert graphs_of(folder.smiles).fingerprint() == folder.fingerprint()
    ours = scaffold_split(folder.smiles, np.arange(folder.num_graphs), chiral=True)
    theirs = folder.target("graph").split
    for part in ("train", "validation", "test"):
        assert getattr(ours, part).tolist() == sorted(getattr(theirs, part))


def test_a_scaffold_stays_in_one_part():
    smiles, rows = ["c1ccccc1", "C1CC", *RINGS, "not labelled"], np.arange(2, 22)
    split = scaffold_split(smiles, rows)
    parts = split.train, split.validation, split.test
    assert list(map(len, parts)) == [16, 2, 2] and sorted(np.concatenate(parts)) == list(rows)
    assert sum(len({MurckoScaffoldSmiles(smiles[row]) for row in part}) for part in parts) == 10


def test_ringless_molecules_cannot_be_split_by_scaffold():
    with pytest.raises(InputError, match=r"10 of the 10 molecules share one scaffold \(they have no ring\).*folds"):
        scaffold_split(["C" * size for size in range(1, 11)], np.arange(10))


def test_fingerprints_are_rdkits(caplog):
    smiles = ["CC(=O)Oc1ccccc1C(=O)O", "C1CC", "CCO"]
    bits, expected = morgan_fingerprints(smiles).toarray(), np.zeros(2048)
    for row in (0, 2):
        fingerprint = GetMorganGenerator(radius=2, fpSize=2048).GetFingerprint(Chem.MolFromSmiles(smiles[row]))
        DataStructs.ConvertToNumpyArray(fingerprint, expected)
        np.testing.assert_array_equal(bits[row], expected)
    assert not bits[1].any() and "empty fingerprints" in caplog.text


@pytest.fixture
def parses(monkeypatch):
    calls, real = [], molecules._parsed
    monkeypatch.setattr(molecules, "_parsed", lambda texts: calls.append(texts) or real(texts))
    return calls


def test_the_same_smiles_are_parsed_once_for_each_rdkit(parses, monkeypatch):
    def everything(smiles):
        split = scaffold_split(smiles, np.arange(20)).test.tolist()
        bits = morgan_fingerprints(smiles).indices.tolist()
        return graphs_of(smiles).fingerprint(), parse_molecules(smiles).rejects, split, bits

    smiles = [*RINGS, "C1"]
    assert everything(smiles) == everything(np.array(smiles)) and len(parses) == 3
    assert graphs_of(smiles[::-1]).fingerprint() != graphs_of(smiles).fingerprint() and len(parses) == 4
    monkeypatch.setattr(rdBase, "rdkitVersion", "2099.01.1")
    parse_molecules(smiles)
    assert len(parses) == 5


def test_a_damaged_cache_changes_nothing(cache, parses):
    clean = graphs_of(RINGS).fingerprint()
    (entry,) = cache.iterdir()
    content, rng = entry.read_bytes(), np.random.default_rng(0)
    for place in rng.integers(len(content), size=25):
        for damaged in (content[:place], content[:place] + bytes([content[place] ^ 255]) + content[place + 1 :]):
            entry.write_bytes(damaged)
            assert graphs_of(RINGS).fingerprint() == clean
    count = len(parses)
    graphs_of(RINGS)
    assert len(parses) == count > 25


def test_a_cache_that_cannot_be_written_is_only_a_warning(cache, caplog):
    cache.write_text("a file")
    assert parse_molecules(["CCO"]).n_node.tolist() == [3]
    assert "GRAPHSSL_CACHE" in caplog.text


def test_without_rdkit_only_smiles_need_the_extra(shared, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(InputError, match=r'pip install "graphssl-jax\[chem\]"'):
        parse_molecules(["CCO"])
    assert load_data(shared("ogb/ogbg_molesol")).num_graphs == 1128
